//! Makes a new run out of others: [`split`] moves tasks into one, and [`combine`] joins finished ones.
//!
//! A directory is a run once it has its state file. That is written last, and a failure before it removes the rest.

mod combine;
mod split;

use std::path::{Path, PathBuf};

use forge_records::{Error, Result};
use forge_store::Observer;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::{combine::combine, split::split};
use super::{clean, run::Run};
use crate::{directory::RunDirectory, registry};

/// The run that `split` or `combine` made, or would make.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Regrouped {
    /// False for a preview.
    pub done: bool,
    pub from: Vec<PathBuf>,
    pub run_dir: PathBuf,
    pub tasks: Vec<String>,
    pub next: String,
}

/// Makes the run that `fill` gives in `path`, unless the same request has made it already.
fn establish(
    path: &Path,
    request: &str,
    observer: &dyn Observer,
    fill: impl FnOnce(&Path) -> Result<Run>,
) -> Result<(RunDirectory, Run)> {
    require_free(path, request)?;
    let lock = RunDirectory::open(path)?;
    let run = match Run::load(lock.path())? {
        Some(run) => run,
        None => {
            let made = fill(lock.path()).and_then(|mut run| {
                run.state.made_by = Some(request.to_owned());
                lock.replace_settings(&run.settings)?;
                run.save_with_tasks().map(|()| run)
            });
            made.inspect_err(|_| {
                if let Err(error) = clean::remove_directory(lock.path()) {
                    observer.warn(&error.message);
                }
            })?
        }
    };
    registry::register(&run.directory, &run.settings.root, observer);
    Ok((lock, run))
}

fn require_free(path: &Path, request: &str) -> Result<()> {
    let is_taken = match Run::load(path)? {
        Some(run) => run.state.made_by.as_deref() != Some(request),
        None => crate::bench::summary(path)?.is_some(),
    };
    if is_taken {
        return Err(Error::input(format!("{} holds another run; name a new directory", path.display())));
    }
    Ok(())
}
