//! The arguments by which every reader is given its map.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use forge_records::{Error, Result, graph::Graph, stream::Stream};
use forge_store::{Cache, Freshness, Map, Observer, Store, Tree};

use crate::{Console, STDIN, stdin_stream};

#[derive(clap::Args)]
#[command(next_help_heading = "The map")]
pub struct MapArgs {
    /// The repository [default: the nearest directory upward with a manifest or .git]
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,

    /// Answer from a graph stream, after checking it against the tree; - is standard input
    #[arg(long, value_name = "FILE")]
    pub graph: Option<PathBuf>,

    /// Use this manifest in place of the root's forge.manifest.json
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,

    /// Exit 3 if the saved map is stale, instead of updating it
    #[arg(long, conflicts_with = "no_verify")]
    pub frozen: bool,

    /// Answer without looking at the tree, and mark the result as unverified
    #[arg(long)]
    pub no_verify: bool,

    /// Exit 3 unless the map has this snapshot id
    #[arg(long, value_name = "ID")]
    pub snapshot_id: Option<String>,

    #[command(flatten)]
    pub cache: CacheArgs,
}

#[derive(clap::Args)]
pub struct CacheArgs {
    /// Where maps are saved [default: $FORGE_CACHE_DIR, or forge/ in the user's cache directory]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,

    /// Read and write no cache
    #[arg(long)]
    no_cache: bool,
}

impl CacheArgs {
    pub fn store<'a>(&self, observer: &'a dyn Observer) -> Store<'a> {
        let cache = Cache::locate(self.cache_dir.as_deref());
        Store { cache: cache.filter(|_| !self.no_cache), is_read_only: false, observer }
    }
}

/// The tree that `--root` and `--manifest` name.
pub fn tree(root: Option<&Path>, manifest: Option<&Path>) -> Result<Tree> {
    // The file itself is left unresolved, so that a link is seen and refused.
    let resolve = |path: &Path| {
        let absolute = std::path::absolute(path)?;
        Ok(absolute.parent().unwrap_or(&absolute).canonicalize()?.join(absolute.file_name().unwrap_or_default()))
    };
    let manifest = manifest.map(|path| resolve(path).map_err(|cause| Error::unreadable(path.display(), &cause)));
    let tree = Tree::at(forge_scan::find_root(root)?);
    Ok(Tree { manifest: manifest.transpose()?, ..tree })
}

impl MapArgs {
    /// The map to answer from. Unless `--no-verify` is given, it is that of the tree as it is now.
    pub fn open(&self, console: &Console) -> Result<Map> {
        self.open_in(&self.cache.store(console), |_| Ok(Vec::new()))
    }

    /// Like [`Self::open`], for a tool that promises to write nothing, not even the cache.
    pub fn open_read_only(&self, console: &Console) -> Result<Map> {
        self.open_without(console, |_| Ok(Vec::new()))
    }

    /// Like [`Self::open_read_only`]. `withheld` is given the root, and names the files to treat as absent.
    pub fn open_without(&self, console: &Console, withheld: impl FnOnce(&Path) -> Result<Vec<String>>) -> Result<Map> {
        self.open_in(&Store { is_read_only: true, ..self.cache.store(console) }, withheld)
    }

    fn open_in(&self, store: &Store, withheld: impl FnOnce(&Path) -> Result<Vec<String>>) -> Result<Map> {
        let narrow = |tree: Tree| Ok(Tree { withheld: withheld(&tree.root)?, ..tree });
        let map = match &self.graph {
            Some(path) => self.with_graph(store, read_graph(path)?, narrow)?,
            None => {
                let tree = narrow(tree(self.root.as_deref(), self.manifest.as_deref())?)?;
                match (self.frozen, self.no_verify) {
                    (true, _) => store.frozen(&tree)?,
                    (_, true) => store.unverified(&tree)?,
                    _ => store.current(&tree)?,
                }
            }
        };
        let found = &map.graph.header().snapshot_id;
        match &self.snapshot_id {
            Some(wanted) if wanted != found => {
                Err(Error::stale(format!("the map is {found}, not {wanted}; the tree has changed since that snapshot")))
            }
            _ => Ok(map),
        }
    }

    fn with_graph(&self, store: &Store, graph: Graph, narrow: impl FnOnce(Tree) -> Result<Tree>) -> Result<Map> {
        let origin = &graph.header().origin;
        let root = self.root.clone().unwrap_or_else(|| origin.root.clone().into());
        if self.no_verify {
            return Ok(Map {
                graph,
                root,
                freshness: Freshness::Unverified,
                cache_directory: None,
                is_cache_read_only: true,
                stamps: Default::default(),
            });
        }
        if self.root.is_none() && !root.is_dir() {
            return Err(Error::stale(format!(
                "the graph's tree, {}, is gone; name a copy with --root, or pass --no-verify to use the graph alone",
                origin.root
            )));
        }
        let manifest = self.manifest.clone().or_else(|| Some(root.join(origin.manifest_path.as_ref()?)));
        store.verified(graph, &narrow(tree(Some(&root), manifest.as_deref())?)?)
    }
}

fn read_graph(path: &Path) -> Result<Graph> {
    if path == Path::new("-") {
        return Graph::read(&mut stdin_stream(Stream::Graph)?, STDIN);
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| Error::unreadable(&name, &cause))?;
    Graph::read(&mut BufReader::with_capacity(1 << 16, file), &name)
}

/// The values of `--since` as the one list that the readers take.
pub fn revisions(given: &[String]) -> Option<String> {
    (!given.is_empty()).then(|| given.join(","))
}
