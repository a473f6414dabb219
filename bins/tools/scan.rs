use std::{fs::File, io::Write, path::PathBuf, process::ExitCode};

use clap::Parser;
use forge_cli::{Console, Invocation, OutputArgs};
use forge_records::{
    Error, Exit, Result,
    digest::Hash,
    graph::Severity,
    manifest::{self, System},
    scan::Shard,
};
use forge_scan::{Inputs, Survey, Tree};
use forge_store::Observer;

/// Lists the files of a repository, with their hashes, as a scan stream
#[derive(Parser)]
#[command(
    name = "forge-scan",
    after_help = "\
Examples:
  forge scan | forge parse | forge link > map.jsonl
  forge scan --jq 'select(.type == \"skipped\")'
  forge scan --shard 1/4 | forge parse > facts-1.jsonl
  forge scan --discover --write"
)]
pub struct Args {
    /// The repository [default: the nearest directory upward with a manifest or .git]
    #[arg(value_name = "ROOT")]
    directory: Option<PathBuf>,

    /// The same as ROOT
    #[arg(long, value_name = "DIR", conflicts_with = "directory")]
    root: Option<PathBuf>,

    /// Use this manifest in place of the root's forge.manifest.json
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,

    /// Print only slice I of N, counted from 1
    #[arg(long, value_name = "I/N", group = "mode")]
    shard: Option<Shard>,

    /// Check the manifest and do nothing else
    #[arg(long, group = "mode")]
    validate: bool,

    /// Print the digest of all files that a copy of the tree would hold, which plans and reports are bound to
    #[arg(long, group = "mode")]
    input_digest: bool,

    /// Print the manifest that forge uses when there is none
    #[arg(long, group = "mode", conflicts_with = "manifest")]
    discover: bool,

    /// Save the discovered manifest in the root, unless that file exists
    #[arg(long, requires = "discover", conflicts_with_all = ["shard", "validate", "input_digest"])]
    write: bool,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        let tree = forge_cli::tree(args.directory.or(args.root).as_deref(), args.manifest.as_deref())?;
        let mut output = args.output.open()?;
        if args.validate {
            let hash = validate(&tree, console)?;
            let status = if hash.is_some() { "valid" } else { "absent" };
            output.record("manifest", &serde_json::json!({"status": status, "manifestHash": hash}))?;
        } else if args.input_digest {
            output.text(&(Inputs::of(&tree.root)?.digest() + "\n"))?;
        } else if args.discover {
            let proposal = forge_scan::discover(&tree.root)?;
            proposal.discovery_faults.iter().for_each(|fault| console.warn(&fault.to_string()));
            let manifest = if proposal.is_system() {
                serde_json::json!(System::of(proposal.repository_directories()))
            } else {
                serde_json::json!(proposal.manifest)
            };
            if args.write {
                save(&tree, &format!("{manifest:#}\n"), console)?;
            }
            output.text(&if args.output.is_for_people() {
                format!("{manifest:#}\n")
            } else {
                format!("{manifest}\n")
            })?;
        } else {
            let (mut scan, _) = forge_scan::scan(&tree, &Survey::default())?;
            if scan.files.is_empty() {
                let skipped = scan.skipped.iter().map(|skipped| (&*skipped.path, skipped.reason));
                console.warn(&forge_store::notices::empty(&scan.header.origin.root, skipped));
            }
            if let Some(shard) = args.shard {
                scan = scan.shard(shard);
            }
            scan.skipped.iter().filter_map(|skipped| skipped.warning()).for_each(|it| console.warn(&it.to_string()));
            scan.write(&mut output)?;
        }
        output.finish().map(|()| Exit::Done)
    })
}

/// Reports the paths of the manifests that name nothing, and fails if a component is among them. `None` without a manifest.
fn validate(tree: &Tree, console: &Console) -> Result<Option<Hash>> {
    let (scan, _) = forge_scan::scan(tree, &Survey::default())?;
    let listed = scan.files.iter().map(|file| &*file.path).chain(scan.skipped.iter().map(|skipped| &*skipped.path));
    let (origin, mut errors) = (&scan.header.origin, Vec::new());
    for diagnostic in origin.unmatched(&tree.root, listed) {
        match diagnostic.severity {
            Severity::Error => errors.push(diagnostic.to_string()),
            _ => console.warn(&diagnostic.to_string()),
        }
    }
    if !errors.is_empty() {
        return Err(Error::input(errors.join("\n")));
    }
    Ok((!origin.manifest_discovered).then(|| origin.manifest.hash()))
}

fn save(tree: &Tree, text: &str, console: &Console) -> Result<()> {
    let path = tree.root.join(manifest::FILE_NAME);
    File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        Error::input(format!("cannot create {}: {cause}; leave out --write to see the proposal", path.display()))
    })?;
    console.say(&format!("wrote {}", path.display()));
    Ok(())
}
