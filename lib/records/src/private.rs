//! Directories and files that only their owner can open. Prompts, diffs and logs may hold secrets.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use tempfile::NamedTempFile;

pub fn create_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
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
