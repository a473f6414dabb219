//! The change from a revision's merge base to the working tree.

use std::{fs::File, io::Read, path::Path};

use forge_git::Git;
use forge_records::{Error, Result, paths, scan::SkipReason};
use forge_store::{Freshness, Map};
use gix::{ObjectId, Repository, index::entry::Stat};
use rustc_hash::FxHashSet;

use super::{Base, Change, work_tree};

impl Change {
    /// All that differs between the working tree and the commit at which `HEAD` parted from `revision`: committed,
    /// staged, unstaged and untracked. No program, filter or helper is run, and nothing is fetched.
    pub fn since(map: &Map, revision: &str) -> Result<Self> {
        if map.graph.header().origin.is_system() {
            Self::of_system(map, revision)
        } else {
            Self::of_repository(map, "", revision)
        }
    }

    /// The change of the repository in a `directory` of the map, in paths that start there.
    pub(super) fn of_repository(map: &Map, directory: &str, revision: &str) -> Result<Self> {
        let (graph, root) =
            (&map.graph, &if directory.is_empty() { map.root.clone() } else { map.root.join(directory) });
        let git = Git::require(root).map_err(|error| {
            Error::input(format!("{error}; list the paths with --changed, as `git diff --name-only` prints them"))
        })?;
        let base = merge_base(&git.repository, revision)?;
        let prefix = git.prefix.to_string_lossy();
        let generated: Vec<String> = (graph.skipped().filter(|(_, reason)| *reason == SkipReason::Generated))
            .filter_map(|(path, _)| Some(paths::child(&prefix, paths::within(directory, path)?)))
            .collect();
        let strays = Strays::of(map, directory, &git);
        let is_wanted = |directory: &str| {
            paths::within(&prefix, directory).or(paths::within(directory, &prefix)).is_some()
                && generated.binary_search_by(|path| (**path).cmp(directory)).is_err()
                && strays
                    .as_ref()
                    .zip(paths::within(&prefix, directory))
                    .is_none_or(|(it, inside)| it.may_lie_in(inside))
        };
        let matches = map.stamps.matcher();
        let has_stamp = |path: &str, stat: &Stat| {
            let times = [stat.mtime, stat.ctime].map(|it| i64::from(it.secs) * 1_000_000_000 + i64::from(it.nsecs));
            paths::within(&prefix, path).is_some_and(|path| match directory {
                "" => matches(path, [stat.size, stat.ino], times),
                _ => matches(&paths::child(directory, path), [stat.size, stat.ino], times),
            })
        };
        let differences = work_tree::compare(&git.repository, base, &is_wanted, &has_stamp).map_err(|cause| {
            Error::input(format!("cannot compare the working tree with {revision}: {cause}; try --changed"))
        })?;
        let is_own_output = |path: &String| paths::within(&prefix, path).is_some_and(|it| is_output(&root.join(it)));
        let untracked = differences.untracked.into_iter().filter(|path| !is_own_output(path));

        let (mut inside, mut above_root, mut beside_root) = (Vec::new(), Vec::new(), Vec::new());
        for path in Self::new(differences.tracked.into_iter().chain(untracked)).paths {
            match paths::within(&prefix, &path) {
                Some(relative) => inside.push(relative.to_owned()),
                None if paths::within(paths::parent(&path), &prefix).is_some() => above_root.push(path),
                None => beside_root.push(path),
            }
        }
        let base = Base::Commit(Box::new(git), base);
        Ok(Self { paths: inside, above_root, beside_root, base, diagnostics: Vec::new() })
    }
}

/// Where untracked files may lie. A current map lists every entry of the tree, so most directories need no second walk.
struct Strays<'a> {
    /// The entries that Git does not track as files. The map did not look into those that are directories.
    entries: FxHashSet<&'a str>,
    above: FxHashSet<&'a str>,
}

impl<'a> Strays<'a> {
    fn of(map: &'a Map, directory: &str, git: &Git) -> Option<Self> {
        let (graph, prefix) = (&map.graph, git.prefix.to_string_lossy());
        if map.freshness != Freshness::Current || graph.header().origin.filtered {
            return None;
        }
        let index = git.repository.index_or_empty().ok()?;
        let tracked = index.entries().iter().filter(|entry| !entry.mode.is_submodule());
        let tracked: FxHashSet<&str> =
            tracked.filter_map(|entry| paths::within(&prefix, str::from_utf8(entry.path(&index)).ok()?)).collect();
        let listed = graph.files().map(|file| file.path()).chain(graph.skipped().map(|(path, _)| path));
        let listed = listed.filter_map(|path| paths::within(directory, path));
        let entries: FxHashSet<&str> = listed.filter(|path| !tracked.contains(path)).collect();
        Some(Self { above: entries.iter().flat_map(|path| paths::ancestors(path)).collect(), entries })
    }

    fn may_lie_in(&self, directory: &str) -> bool {
        self.above.contains(directory)
            || paths::ancestors(directory).chain([directory]).any(|it| self.entries.contains(it))
    }
}

fn merge_base(repository: &Repository, revision: &str) -> Result<ObjectId> {
    const DEEPEN: &str = "this clone is shallow, so deepen it with `git fetch --unshallow` \
        (in GitHub Actions, check out with `fetch-depth: 0`)";
    let refuse = |problem: String, advice: &str| {
        let is_shallow = repository.shallow_commits().is_ok_and(|ends| ends.is_some());
        Error::input(format!("{problem}; {}", if is_shallow { DEEPEN } else { advice }))
    };
    let commit = |name: &str| Some(repository.rev_parse_single(name).ok()?.object().ok()?.peel_to_commit().ok()?.id);
    let other = commit(revision).ok_or_else(|| {
        refuse(format!("Git knows no commit called {revision:?}"), "check the name, or get it with `git fetch`")
    })?;
    let head = commit("HEAD").ok_or_else(|| Error::input("HEAD has no commit yet; list the paths with --changed"))?;
    repository.merge_base(head, other).ok().flatten().map(gix::Id::detach).ok_or_else(|| {
        refuse(format!("HEAD and {revision:?} have no merge base"), "name a revision that shares history with HEAD")
    })
}

/// Whether an untracked file holds forge's own records, or is about to: a shell makes the target of `>` first.
fn is_output(path: &Path) -> bool {
    const STARTS: [&str; 5] = [
        r#"{"type":"header","#,
        r#"{"type":"check","#,
        r#"{"type":"test","#,
        r#"{"type":"diagnostic","#,
        r#"{"include":["#,
    ];
    let mut start = Vec::new();
    path.extension().is_some_and(|extension| ["json", "jsonl", "out"].iter().any(|known| extension == *known))
        && !forge_records::secrets::is_secret_name(&path.to_string_lossy())
        && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && File::open(path).and_then(|file| file.take(32).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || STARTS.iter().any(|known| start.starts_with(known.as_bytes())))
}
