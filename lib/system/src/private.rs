//! Directories and files that only their owner can open. Prompts, diffs and logs may hold secrets.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    path::Path,
};

use tempfile::NamedTempFile;

use crate::unix;

/// Creates the directory and those above it, unless they exist.
pub fn create_directory(path: &Path) -> io::Result<()> {
    unix::directory_with(0o700).recursive(true).create(path)
}

/// Fails if the directory exists, so it cannot be one that another user put there.
pub fn create_new_directory(path: &Path) -> io::Result<()> {
    unix::directory_with(0o700).create(path)
}

pub fn file() -> OpenOptions {
    unix::file_with(0o600)
}

/// A temporary file with `bytes`, beside `path`, which it is to become.
pub fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    create_directory(directory)?;
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(bytes).map(|()| file)
}

/// Replaces a file as a whole, with bytes that outlast a crash of the machine.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = draft(path, bytes)?;
    file.as_file().sync_data()?;
    Ok(file.persist(path).map(drop)?)
}
