//! Counts the lines that blame gives to a task's commits. Start at [`Work::of`].

use forge_recorder::{events::Survival, store::Fallible};
use gix::{
    ObjectId, Repository,
    bstr::{BStr, BString},
    diff::{
        Rewrites,
        blob::{Algorithm, Platform, pipeline::Mode},
        tree_with_rewrites::{Change, Options},
    },
    objs::TreeRefIter,
    worktree::stack::state::attributes::Source,
};

use super::branch::date;

/// Git takes a file for binary if it has a NUL within this many bytes.
const SNIFFED: usize = 8000;

/// What one task committed.
pub struct Work<'a> {
    repository: &'a Repository,
    differ: Platform,
    reviewed: ObjectId,
    /// Where it parted from the integration branch.
    base: ObjectId,
    pub commits: Vec<ObjectId>,
}

impl<'a> Work<'a> {
    /// The commits that `merge` brought in with the `reviewed` one.
    pub fn of(repository: &'a Repository, reviewed: ObjectId, merge: ObjectId) -> Fallible<Self> {
        let before = repository.find_commit(merge)?.parent_ids().next().ok_or("the merge has no parent")?.detach();
        let walk = repository.rev_walk([reviewed]).with_hidden([before]).all()?;
        let commits = walk.map(|info| Ok(info?.id)).collect::<Fallible<_>>()?;
        let base = repository.merge_base(before, reviewed)?.ok_or("the task has no merge base")?.detach();
        // With an empty index no `.gitattributes` applies, so what is checked out today does not change a count.
        let attributes = repository.attributes_only(&gix::index::State::new(reviewed.kind()), Source::IdMapping)?;
        let differ = gix::diff::resource_cache(repository, Mode::ToGit, attributes.detach(), Default::default())?;
        Ok(Self { repository, differ, reviewed, base, commits })
    }

    /// The text files to which it added lines. `chain` runs along the branch from the integration to the horizon, and
    /// none of the commits that it brought in is dated before `earliest`.
    pub fn survival(&mut self, chain: &[ObjectId], earliest: i64) -> Fallible<Vec<Survival>> {
        // Blame need look at nothing that is older than the task's commits and those since.
        let commits = self.commits.iter().filter_map(|&id| self.repository.find_commit(id).ok());
        let began = commits.map(|commit| date(&commit)).min().unwrap_or(earliest);
        let mut files = Vec::new();
        for change in self.changes(self.base, self.reviewed)? {
            let (path, before) = match &change {
                Change::Addition { location, .. } => (location, None),
                Change::Modification { location, .. } => (location, Some(location)),
                Change::Rewrite { location, source_location, .. } => (location, Some(source_location)),
                Change::Deletion { .. } => continue,
            };
            if before.map_or(Ok(None), |before| self.is_text(self.base, before.as_ref()))? == Some(false) {
                continue;
            }
            let added = self.own_lines(self.reviewed, path.as_ref(), began)?;
            if added > 0 {
                let surviving = match (self.follow(path.clone(), chain)?, chain.last()) {
                    (Some(path), Some(&horizon)) => self.own_lines(horizon, path.as_ref(), earliest.min(began))?,
                    _ => 0,
                };
                // A line that one of its commits added and the next took out can come back in a merge.
                files.push(Survival { path: path.to_string(), added, surviving: surviving.min(added) });
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// The file's path at the end of the chain, through any renames. `None` if it was deleted.
    fn follow(&mut self, mut path: BString, chain: &[ObjectId]) -> Fallible<Option<BString>> {
        let mut previous = self.reviewed;
        for &next in chain {
            if self.entry(next, path.as_ref())?.is_none() {
                let renamed = self.changes(previous, next)?.into_iter().find_map(|change| match change {
                    Change::Rewrite { source_location, location, .. } if source_location == path => Some(location),
                    _ => None,
                });
                let Some(renamed) = renamed else { return Ok(None) };
                path = renamed;
            }
            previous = next;
        }
        Ok(Some(path))
    }

    fn own_lines(&mut self, commit: ObjectId, path: &BStr, earliest: i64) -> Fallible<u64> {
        if self.is_text(commit, path)? != Some(true) {
            return Ok(0);
        }
        let options = gix::blame::Options {
            diff_algorithm: Algorithm::Myers,
            since: Some(gix::date::Time::new(earliest, 0)),
            rewrites: Some(Rewrites::default()),
            ..Default::default()
        };
        let start = gix::blame::Start::Commit(commit);
        let blame = gix::blame::file(&self.repository.objects, start, None, &mut self.differ, path, options)?;
        self.differ.clear_resource_cache_keep_allocation();
        let own = blame.entries.iter().filter(|entry| self.commits.contains(&entry.commit_id));
        Ok(own.map(|entry| u64::from(entry.len.get())).sum())
    }

    /// `None` if the commit has no regular file there.
    fn is_text(&self, commit: ObjectId, path: &BStr) -> Fallible<Option<bool>> {
        let blob = self.entry(commit, path)?.map(|id| self.repository.find_blob(id)).transpose()?;
        Ok(blob.map(|blob| !blob.data.iter().take(SNIFFED).any(|&byte| byte == 0)))
    }

    /// The content's id, if the commit has a regular file there.
    fn entry(&self, commit: ObjectId, path: &BStr) -> Fallible<Option<ObjectId>> {
        let entry = self.repository.find_commit(commit)?.tree()?.lookup_entry(path.split(|&byte| byte == b'/'))?;
        Ok(entry.filter(|entry| entry.mode().is_blob()).map(|entry| entry.object_id()))
    }

    fn changes(&mut self, from: ObjectId, to: ObjectId) -> Fallible<Vec<Change>> {
        let (old, new) = (self.repository.find_commit(from)?.tree()?, self.repository.find_commit(to)?.tree()?);
        let options =
            Options { location: Some(gix::diff::tree::recorder::Location::Path), rewrites: Some(Rewrites::default()) };
        let mut changes = Vec::new();
        gix::diff::tree_with_rewrites(
            TreeRefIter::from_bytes(&old.data, from.kind()),
            TreeRefIter::from_bytes(&new.data, to.kind()),
            &mut self.differ,
            &mut Default::default(),
            &self.repository.objects,
            |change| -> gix::Result<_> {
                changes.push(change.into_owned());
                Ok(std::ops::ControlFlow::Continue(()))
            },
            options,
        )?;
        Ok(changes)
    }
}
