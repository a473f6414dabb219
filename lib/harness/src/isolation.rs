//! Keeps a call apart from the user's configuration, history and keys, and from forge's own tools.
//!
//! This holds runs equal. It is no sandbox: an agent with a shell can still reach whatever the user can.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use forge_system::unix;

use crate::harness::search_path;

/// The name of the credential that is a harness's login file.
pub const LOGIN: &str = "login";

/// What describes the machine, its network and its toolchains, and not its user.
const KEPT: &str = "LANG LC_ALL LC_CTYPE TZ TERM SHELL USER LOGNAME TMPDIR JAVA_HOME HTTP_PROXY HTTPS_PROXY NO_PROXY \
    http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

/// A new home, and an environment with next to nothing in it.
#[derive(Clone, Debug)]
pub struct Isolation {
    /// Made for the call, and removed after it.
    pub home: PathBuf,
    /// The variables to pass on, and [`LOGIN`] for the harness's login file.
    pub credentials: Vec<String>,
}

impl Isolation {
    pub(crate) fn apply(&self, command: &mut Command) -> io::Result<()> {
        let names = KEPT.split(' ').chain(self.credentials.iter().map(String::as_str));
        command.env_clear().envs(names.filter_map(|name| Some((name, env::var_os(name)?))));
        let directories = search_path().into_iter().enumerate();
        let directories =
            directories.map(|(index, directory)| without_forge(directory, &self.home.join(format!(".path/{index}"))));
        let path = env::join_paths(directories.collect::<io::Result<Vec<_>>>()?).map_err(io::Error::other)?;
        command.env("HOME", &self.home).env("PATH", path);
        Ok(())
    }
}

/// For a call in the user's own home: Git reads the user's settings, but `git config --global` writes under `home`.
pub(crate) fn shield_git_configuration(command: &mut Command, home: &Path) -> io::Result<()> {
    const VARIABLE: &str = "GIT_CONFIG_GLOBAL";
    let shared = env::var("XDG_CONFIG_HOME").ok().filter(|path| !path.is_empty());
    let usual = || vec![format!("{}/git/config", shared.as_deref().unwrap_or("~/.config")), "~/.gitconfig".to_owned()];
    let mut text = "[include]\n".to_owned();
    for path in env::var(VARIABLE).map_or_else(|_| usual(), |path| vec![path]) {
        if !path.is_empty() && (!path.starts_with('~') || env::var_os("HOME").is_some()) {
            text += &format!("path = \"{}\"\n", path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
        }
    }
    let path = home.join("gitconfig");
    command.env(VARIABLE, &path);
    fs::write(path, text)
}

/// The `directory` if it holds none of forge's tools, and else a `substitute` with links to all else in it.
fn without_forge(directory: PathBuf, substitute: &Path) -> io::Result<PathBuf> {
    let names = fs::read_dir(&directory).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let (tools, others): (Vec<_>, Vec<_>) =
        names.partition(|name| name == "forge" || name.as_encoded_bytes().starts_with(b"forge-"));
    if tools.is_empty() {
        return Ok(directory);
    }
    fs::create_dir_all(substitute)?;
    others.iter().try_for_each(|name| unix::symlink(directory.join(name), substitute.join(name)))?;
    Ok(substitute.to_owned())
}
