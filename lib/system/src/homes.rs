//! Where forge keeps a user's files. Each is `None` for a user who has no home and has named no directory.

use std::{
    env,
    path::{self, PathBuf},
};

/// What the user writes, and the agent's sessions: `$FORGE_HOME`, else `~/.forge`.
pub fn config() -> Option<PathBuf> {
    named_by("FORGE_HOME").or_else(|| Some(dirs::home_dir()?.join(".forge")))
}

/// What cannot be made again, such as runs and the dataset: `$FORGE_DATA_HOME`, else `$XDG_DATA_HOME/forge`, else
/// `~/.local/share/forge`.
pub fn data() -> Option<PathBuf> {
    let directory = match named_by("FORGE_DATA_HOME") {
        Some(named) => named,
        None => match named_by("XDG_DATA_HOME") {
            Some(shared) if shared.is_absolute() => shared.join("forge"),
            _ => dirs::home_dir()?.join(".local/share/forge"),
        },
    };
    path::absolute(directory).ok()
}

/// What only saves time: `$FORGE_CACHE_DIR`, else `forge` in the system's directory for caches.
pub fn cache() -> Option<PathBuf> {
    named_by("FORGE_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("forge")))
}

fn named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
