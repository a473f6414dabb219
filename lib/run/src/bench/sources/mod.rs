//! Where cases with a base and an oracle come from, and what a plan needs of them. Start at [`Origin`].

mod candidates;
mod mining;
mod swe_bench;

use std::path::Path;

use forge_experiment::{baseline::Baseline, plan::Guidance};
use forge_pack::{Packer, cases::Case};
use forge_process::Interrupt;
use forge_rank::history::History;
use forge_records::{Error, ErrorKind, Result, typed::Document, values::Word};
use forge_store::{Store, Tree};

pub use self::mining::{Mined, Mining};
use super::{baseline::commit_named, grading::in_case, runners::Choice};
use crate::{directory, git::Git, launch::Launcher};

/// The repository that cases are about.
pub struct Origin<'a> {
    pub root: &'a Path,
    pub interrupt: &'a Interrupt,
    pub choice: &'a Choice,
}

impl Origin<'_> {
    /// Reads forge's cases, or SWE-bench's instances. Each comes with the full ids of its commits. A case is refused if
    /// its fix is in its base, or its oracle does not fit there.
    pub fn cases(&self, document: &Document) -> Result<Vec<Case>> {
        let mut cases = match swe_bench::holds_instances(document) {
            true => swe_bench::cases(self, document)?,
            false => Case::all_in(document)?,
        };
        for case in &mut cases {
            self.settle(case).map_err(|error| in_case(&case.id, error))?;
        }
        Ok(cases)
    }

    /// The packet and checks of a case, from a map of its base and the history up to there.
    pub fn guidance(&self, case: &Case, base: &str, store: &Store, request: Guide) -> Result<Guidance> {
        let scratch = scratch()?;
        // A component may be named after its directory.
        let root = scratch.path().join(self.root.file_name().unwrap_or("repository".as_ref()));
        self.git().clone_to(&root, None, base)?;
        let root = root.canonicalize().map_err(|cause| Error::unreadable(root.display(), &cause))?;
        let withheld = Baseline::of(&root, None, &[])?.withheld;
        let map =
            store.current(&Tree { withheld, manifest: request.manifest.map(Path::to_owned), ..Tree::at(root) })?;
        let history = if request.with_history { History::of(&map, store.observer) } else { History::off() };
        Guidance::of(case, &map, &Packer::new(&map, &history).without_runtime_facts(), request.packets)
    }

    fn settle(&self, case: &mut Case) -> Result<()> {
        let git = self.git();
        for name in [&mut case.base, &mut case.fix].into_iter().flatten() {
            *name = Word(commit_named(&git, self.root, name)?);
        }
        if let Some(fix) = &case.fix
            && git.is_ancestor(fix, case.base.as_deref().unwrap_or("HEAD"))?
        {
            return Err(Error::input(format!("its fix {fix} is already in its base; give an earlier base")));
        }
        if let (Some(commit), Some(patch)) = (&case.base, case.oracle.as_ref().and_then(|it| it.patch.as_ref()))
            && !self.applies(patch, commit, &[])?
        {
            return Err(Error::input("its oracle's patch does not apply to its base"));
        }
        Ok(())
    }

    /// Whether `git apply` with these `options` takes the patch. Nothing is written to the repository.
    fn applies(&self, patch: &str, commit: &str, options: &[&str]) -> Result<bool> {
        let scratch = scratch()?;
        let git = self.git().with_index(&scratch.path().join("index"));
        git.command(&["read-tree", "--no-sparse-checkout", commit]).run()?;
        let arguments = [&["apply", "--cached", "--check", "--whitespace=nowarn"], options].concat();
        match git.command(&arguments).input(patch).run() {
            Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
            result => Ok(result.is_ok()),
        }
    }

    fn git(&self) -> Git<'_> {
        Git::at(self.launcher(), self.root)
    }

    fn launcher(&self) -> Launcher<'_> {
        Launcher { interrupt: self.interrupt, lock: None }
    }
}

/// How the packets of a plan are made.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    pub packets: forge_pack::Options,
    pub with_history: bool,
    /// The absolute path of a manifest to use in place of each base's own.
    pub manifest: Option<&'a Path>,
}

fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|cause| directory::unwritable(&std::env::temp_dir(), &cause))
}
