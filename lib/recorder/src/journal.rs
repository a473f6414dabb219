//! The copy of a run's events that stays in its directory, under `journal/`. An import reads it.

use std::{
    fs,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use forge_records::digest::Hash;
use forge_system::private;
use jiff::Timestamp;

use crate::blobs::Blobs;

pub const DIRECTORY: &str = "journal";
pub const EVENTS: &str = "events.jsonl";
pub const BLOBS: &str = "blobs";

pub struct Journal {
    directory: PathBuf,
    pub blobs: Blobs,
}

impl Journal {
    pub fn of(run_directory: &Path) -> Self {
        let directory = run_directory.join(DIRECTORY);
        Self { blobs: Blobs(directory.join(BLOBS)), directory }
    }

    pub fn events(&self) -> PathBuf {
        self.directory.join(EVENTS)
    }

    /// The id of the run. The first to ask draws it, and it travels with the directory.
    pub fn run_id(&self) -> io::Result<String> {
        let path = self.directory.join("run-id");
        if !path.exists() {
            let seed = format!("{path:?} {} {} {}", Timestamp::now(), std::process::id(), fastrand::u128(..));
            let id = Hash::of(seed.as_bytes()).to_string();
            match private::draft(&path, &id.as_bytes()[..32])?.persist_noclobber(&path) {
                Err(cause) if cause.error.kind() != io::ErrorKind::AlreadyExists => return Err(cause.error),
                _ => {}
            }
        }
        fs::read_to_string(path)
    }

    /// Appends a line. If a writer was killed in the middle of the last one, that is ended first.
    pub fn append(&self, line: &str) -> io::Result<()> {
        let mut file = private::file().read(true).append(true).create(true).open(self.events())?;
        file.lock()?;
        let mut last = [b'\n'];
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        let written = file.write_all([if last == [b'\n'] { "" } else { "\n" }, line, "\n"].concat().as_bytes());
        // Closing would not free the lock while a child that another thread is starting shares the file.
        written.and(file.unlock())
    }
}
