//! The `drift` slice: does a task need to edit a file that it did not declare?

use std::collections::BTreeSet;

use forge_recorder::{Blob, blobs::Blobs};
use forge_records::paths;

use super::case::{Ask, Draft, Drafts, Dropped, Slice, Source};
use crate::{runs::Runs, seeded::Seeded};

/// The paths of a commit, sorted by directory and then by name.
#[derive(Default)]
struct Tree {
    blob: Option<Blob>,
    paths: Vec<String>,
}

/// For each true case, and once for a task without any, there is an untouched neighbour and a random untouched file.
pub fn undeclared_files<'a>(runs: &'a Runs, blobs: &Blobs, seed: u32) -> Drafts<'a> {
    let (mut drafts, mut tree) = (Drafts::default(), Tree::default());
    for (_, _, task) in runs.real_tasks() {
        let Some((accepted, pass)) = task.accepted() else { continue };
        let Some(start) = accepted.start else {
            drafts.leave_out(Dropped::MissingStart);
            continue;
        };
        if tree.blob != start.tree {
            let Some(next) = Tree::read(start.tree, blobs) else {
                drafts.leave_out(Dropped::MissingBlob);
                continue;
            };
            tree = next;
        }
        let declared: BTreeSet<String> = start.declared.iter().filter_map(|path| paths::join("", path)).collect();
        let changed: BTreeSet<&str> = accepted.end.changed.iter().map(String::as_str).collect();
        let is_undeclared =
            |path: &str| !declared.contains(path) && !paths::ancestors(path).any(|it| declared.contains(it));
        let is_untouched = |path: &&String| is_undeclared(path) && !changed.contains(path.as_str());

        let source = |path| if tree.lacks(path) { Source::Created } else { Source::Edited };
        let drift = changed.iter().filter(|path| is_undeclared(path));
        let mut files: Vec<(&str, Source)> = drift.map(|&path| (path, source(path))).collect();
        let count = files.len().max(1);
        let draws = |source: Source| Seeded::new(&(seed, accepted.end.envelope.rid, source));

        let directories = declared.iter().map(String::as_str).chain(changed.iter().copied()).map(paths::parent);
        let beside: Vec<&String> =
            directories.collect::<BTreeSet<_>>().into_iter().flat_map(|it| tree.inside(it)).collect();
        let neighbours: BTreeSet<_> =
            draws(Source::Neighbour).shuffled(&beside).copied().filter(is_untouched).take(count).collect();
        let picks =
            draws(Source::Random).shuffled(&tree.paths).filter(|path| is_untouched(path) && !neighbours.contains(path));
        files.extend(picks.take(count).map(|path| (path.as_str(), Source::Random)));
        files.extend(neighbours.iter().map(|path| (path.as_str(), Source::Neighbour)));

        for (path, source) in files {
            let mut draft = Draft::new(Slice::Drift, &accepted.end.envelope, path, Some(pass)).about(start);
            draft.case.state.file = Some(path.to_owned());
            draft.ask(
                Ask::NeedsEdit,
                "Does the task need to edit this undeclared file?",
                changed.contains(path),
                source,
            );
            drafts.cases.push(draft);
        }
    }
    drafts
}

impl Tree {
    fn read(blob: Option<Blob>, blobs: &Blobs) -> Option<Self> {
        let Some(blob) = blob else { return Some(Self::default()) };
        let kept = blobs.read(blob.sha).ok()?;
        let (start, end) = blob.ends(&kept);
        // The paths at the two edges of a cut are not whole.
        let pieces = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == 0);
        let whole = pieces(start).chain(pieces(end).skip(1)).filter_map(|path| path.strip_suffix(&[0]));
        let mut paths: Vec<String> = whole.map(|path| String::from_utf8_lossy(path).into_owned()).collect();
        paths.sort_by(|a, b| place(a).cmp(&place(b)));
        Some(Self { blob: Some(blob), paths })
    }

    /// Whether the commit is known not to have the path.
    fn lacks(&self, path: &str) -> bool {
        self.blob.is_some_and(|blob| blob.cut == 0)
            && self.paths.binary_search_by(|it| place(it).cmp(&place(path))).is_err()
    }

    fn inside(&self, directory: &str) -> &[String] {
        let rest = &self.paths[self.paths.partition_point(|path| paths::parent(path) < directory)..];
        &rest[..rest.partition_point(|path| paths::parent(path) == directory)]
    }
}

fn place(path: &str) -> (&str, &str) {
    (paths::parent(path), path)
}
