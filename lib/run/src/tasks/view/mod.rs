//! Shows all that a run holds: one task with [`show`], and the whole run as a page with [`report`].

mod detail;
mod diff;
mod page;
mod text;

use std::{
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use forge_process::Interrupt;
use forge_records::{Error, Exit, Result, text::printable_line};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::detail::Detail;
use super::{
    report::{self as records, Report},
    run::Run,
};
use crate::directory::{self, RunDirectory};

/// Where `report` wrote its page.
#[derive(Serialize, JsonSchema)]
pub struct Page {
    pub file: PathBuf,
}

/// A run of one task needs no `id`.
pub fn show(path: &Path, id: Option<&str>, report: &mut Report) -> Result<Exit> {
    let run = Run::require(path)?;
    let index = match id {
        Some(id) => run.index_of(id)?,
        None if run.settings.tasks.len() == 1 => 0,
        None => return Err(Error::input("name a task; `forge run status` lists them")),
    };
    let status = records::statuses(&run, RunDirectory::is_in_use(&run.directory))[index];
    report.print("detail", &Detail::of(&run, index, status)?, text::detail).map(|()| Exit::Done)
}

/// With an interrupt to `watch` for, the page is kept current until that comes, and reloads itself meanwhile.
pub fn report(path: &Path, file: Option<PathBuf>, watch: Option<&Interrupt>, report: &mut Report) -> Result<Exit> {
    let path = Run::require(path)?.directory;
    let file = file.unwrap_or_else(|| path.join("report.html"));
    // The page is replaced by a rename, which must not take the place of a link or a device.
    if file == Path::new("-") || (file.exists() && !file.is_file()) {
        return Err(Error::input(format!("{} is no regular file; name one for the page", file.display())));
    }
    let file = forge_recorder::resolved(&file);
    let mut written = String::new();
    let mut write = |reloads: bool| {
        let page = page::of(&Run::require(&path)?, reloads)?;
        if page != written {
            directory::write(&file, page.as_bytes())?;
            written = page;
        }
        Ok::<_, Error>(())
    };
    write(watch.is_some())?;
    report.print("report", &Page { file: file.clone() }, |page| {
        format!("{}\n", printable_line(&page.file.to_string_lossy()))
    })?;
    let Some(interrupt) = watch else { return Ok(Exit::Done) };
    report.progress.say("keeping the page current; Ctrl-C ends that");
    while !interrupt.is_requested() {
        thread::sleep(Duration::from_secs(1));
        if !RunDirectory::is_at(&path) || path.join(super::clean::REMOVING).exists() {
            return Ok(Exit::Done);
        }
        write(true)?;
    }
    write(false).map(|()| Exit::Done)
}
