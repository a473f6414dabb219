//! The calls that only Unix has, but for process groups (`lib/process`) and the agent's terminal.

use std::{
    ffi::OsStr,
    fs::{DirBuilder, File, Metadata, OpenOptions, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{self, DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::Path,
    sync::Arc,
};

use rustix::process::{Resource, getrlimit};

/// A path that was stored, or that Git printed, as bytes. They need not be UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn symlink(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    fs::symlink(original, link)
}

/// The bits that `chmod` sets, and those of the file's type.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode()
}

pub fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

pub(crate) fn directory_with(mode: u32) -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(mode);
    builder
}

pub(crate) fn file_with(mode: u32) -> OpenOptions {
    let mut options = File::options();
    options.mode(mode);
    options
}

/// Gives `file` the owner and group that `other` has.
pub fn copy_owner(other: &Metadata, file: &File) -> io::Result<()> {
    fs::fchown(file, Some(other.uid()), Some(other.gid()))
}

/// What is equal for all paths that lead to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub device: u64,
    pub inode: u64,
}

#[inline]
pub fn identity(metadata: &Metadata) -> Identity {
    Identity { device: metadata.dev(), inode: metadata.ino() }
}

/// A time as the file system keeps it, counted from 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileTime {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl FileTime {
    /// As one number, which stops at its bounds for a time that is centuries away.
    pub fn as_nanoseconds(self) -> i64 {
        self.seconds.saturating_mul(1_000_000_000).saturating_add(self.nanoseconds)
    }
}

/// When the content was last written. A program can set this.
#[inline]
pub fn modified(metadata: &Metadata) -> FileTime {
    FileTime { seconds: metadata.mtime(), nanoseconds: metadata.mtime_nsec() }
}

/// When anything about the file last changed. No program can set this.
#[inline]
pub fn changed(metadata: &Metadata) -> FileTime {
    FileTime { seconds: metadata.ctime(), nanoseconds: metadata.ctime_nsec() }
}

/// The bytes of address space that `ulimit` allows, if it sets a limit.
pub fn address_space_limit() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

/// Makes a limit on the size of files act as a full disk does.
pub fn catch_file_limit() {
    // Once the signal is caught, the write fails instead of killing the process.
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

/// Keeps other processes of the same user from reading this one's environment in Linux's `/proc`.
pub fn hide_environment() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

/// Whether standard input is a terminal or `/dev/null`, and so neither a file nor a pipe.
pub fn is_stdin_a_device() -> bool {
    use std::os::fd::AsFd;
    let metadata = io::stdin().as_fd().try_clone_to_owned().and_then(|stdin| File::from(stdin).metadata());
    metadata.is_ok_and(|metadata| fs::FileTypeExt::is_char_device(&metadata.file_type()))
}
