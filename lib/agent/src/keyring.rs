//! The keys that the user has stored, each under the base URL that alone is sent it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use forge_records::{Error, Result};
use forge_system::{private, unix};

use crate::{config::Config, workspace::read_start};

const LARGEST_FILE: u64 = 1 << 20;

pub(crate) struct Keyring {
    path: PathBuf,
    pub keys: BTreeMap<String, String>,
}

impl Keyring {
    pub fn open(home: &Path) -> Result<Self> {
        // With this name it is a secret file, which neither the map nor a built-in tool opens.
        let path = home.join("credentials.json");
        let Ok(metadata) = path.metadata() else { return Ok(Self { path, keys: BTreeMap::new() }) };
        let name = path.display();
        if unix::mode(&metadata) & 0o077 != 0 {
            return Err(Error::input(format!("other users can open {name}; run `chmod 600` on it")));
        }
        let bytes = read_start(&path, LARGEST_FILE).map_err(|cause| Error::unreadable(&name, &cause))?;
        // A parser's message could quote a key.
        let keys = serde_json::from_slice(&bytes)
            .map_err(|_| Error::input(format!("{name} is not a JSON object of URLs and keys; mend or remove it")))?;
        Ok(Self { path, keys })
    }

    fn save(&self) -> Result<()> {
        let write = || private::replace(&self.path, &serde_json::to_vec_pretty(&self.keys)?);
        write().map_err(|cause| Error::failed(format!("cannot save {}: {cause}", self.path.display())))
    }
}

/// Stores a key for the configured server, and says so.
pub fn login(config: &Config, key: &str) -> Result<String> {
    let (key, server) = (key.trim(), &config.connection.server);
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::input("a key is one word of visible ASCII characters; nothing was stored"));
    }
    let mut keyring = Keyring::open(&config.home)?;
    keyring.keys.insert(server.address(), key.to_owned());
    keyring.save()?;
    let rival = server.key_variable.as_ref().filter(|name| std::env::var(name).is_ok_and(|it| !it.trim().is_empty()));
    let note = rival.map(|name| format!(" While {name} is set, that is sent instead.")).unwrap_or_default();
    Ok(format!("Stored the key for {}.{note}\n", server.address()))
}

/// Forgets the key of the configured server, and says so.
pub fn logout(config: &Config) -> Result<String> {
    let (mut keyring, address) = (Keyring::open(&config.home)?, config.connection.server.address());
    if keyring.keys.remove(&address).is_none() {
        return Ok(format!("No key is stored for {address}.\n"));
    }
    keyring.save().map(|()| format!("Removed the key for {address}.\n"))
}
