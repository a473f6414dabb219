//! New repositories that hold a benchmark's baseline and nothing else. Start at [`checkout`].

use std::{
    fs,
    path::{Path, PathBuf},
};

use forge_experiment::{baseline::Baseline, plan::RunLine};
use forge_process::Interrupt;
use forge_records::{Error, Result, text::printable_line};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{directory, git::Git, launch::Launcher};

/// A fixed date gives equal baselines the same commit.
const DATE: &str = "2000-01-01T00:00:00Z";

/// A checkout that was made.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Copied {
    pub path: PathBuf,
    /// Its only commit.
    pub commit: String,
    /// What a plan's binding has, if this is its baseline.
    pub input_digest: String,
    /// The benchmark's own files, which were left out.
    pub withheld: Vec<String>,
}

/// Copies the baseline under `root` to a new `destination`. With a `run`, it must be the one that the run is bound to.
pub fn checkout(root: &Path, run: Option<&RunLine>, destination: &Path, interrupt: &Interrupt) -> Result<Copied> {
    let path = std::path::absolute(destination).map_err(|cause| directory::unwritable(destination, &cause))?;
    let existed = path.symlink_metadata().is_ok();
    if existed && !fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::input(format!("{} is not an empty directory; name a new one", path.display())));
    }
    let baseline = run.map_or_else(|| Baseline::of(&source(root)?, None, &[]), |run| bound(root, run, &[]))?;
    let commit = copy(&baseline, &path, Launcher { interrupt, lock: None }).inspect_err(|_| {
        // Half a checkout must not pass for a whole one.
        _ = directory::remove(&path).and_then(|()| if existed { directory::create(&path) } else { Ok(()) });
    })?;
    Ok(Copied { path, commit, input_digest: baseline.inputs.digest(), withheld: baseline.withheld })
}

/// The baseline under `root`, which is stale unless the run is bound to it. The `named` files are no part of it.
pub(super) fn bound(root: &Path, run: &RunLine, named: &[&Path]) -> Result<Baseline> {
    let baseline = Baseline::of(&source(root)?, Some(&run.worker_input.model), named)?;
    let (found, wanted) = (baseline.inputs.digest(), &run.binding.input_digest);
    if found == *wanted {
        return Ok(baseline);
    }
    Err(Error::stale(format!(
        "{} is not the plan's baseline: its inputDigest is {found}, not {wanted}\n\
         undo what was changed or added since the plan was made, or make a new plan",
        root.display()
    )))
}

fn source(root: &Path) -> Result<PathBuf> {
    let found = root.canonicalize().ok().filter(|root| root.is_dir());
    found.ok_or_else(|| Error::input(format!("{} is no directory here; name the source with --root", root.display())))
}

/// Makes a repository whose one commit is the baseline, and gives that commit. The source's history stays behind,
/// since it may hold the answers.
pub(super) fn copy(baseline: &Baseline, destination: &Path, launcher: Launcher) -> Result<String> {
    directory::create(destination)?;
    baseline.inputs.copy_to(destination)?;
    let git = Git::at(launcher, destination).without_configuration();
    git.command(&["init", "--quiet", "--template=", "--initial-branch=main"]).run()?;
    git.command(&["add", "--all", "--force"]).run()?;
    let commit = git.command(&["commit", "--quiet", "--allow-empty", "--message=Baseline"]);
    commit.variable("GIT_AUTHOR_DATE", DATE).variable("GIT_COMMITTER_DATE", DATE).run()?;
    git.command(&["rev-parse", "HEAD"]).text()
}

impl Copied {
    pub fn to_text(&self) -> String {
        let left_out = self.withheld.iter().map(|path| format!("left out: {path}"));
        let lines = [format!("{} holds {}", self.path.display(), self.input_digest)].into_iter().chain(left_out);
        lines.map(|line| format!("{}\n", printable_line(&line))).collect()
    }
}
