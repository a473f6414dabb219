//! Files that are secret as a whole. None is mapped, copied, committed or given to a model.

use super::{holds_private_key, names::last_word, names_credential};
use crate::{FileType, paths};

const DIRECTORIES: [&str; 9] =
    [".aws", ".azure", ".env", ".gnupg", ".kube", ".oci", ".password-store", ".secrets", ".ssh"];

const NAMES: [&str; 31] = [
    ".authinfo",
    ".boto",
    ".bash_profile",
    ".bashrc",
    ".dockercfg",
    ".envrc",
    ".flaskenv",
    ".gitconfig",
    ".gitcookies",
    ".htdigest",
    ".htpasswd",
    ".my.cnf",
    ".mylogin.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".terraformrc",
    ".viminfo",
    ".zshenv",
    ".zshrc",
    "_netrc",
    "app.config",
    "htpasswd",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
    "rclone.conf",
    "web.config",
];

const EXTENSIONS: [&str; 16] = [
    "env",
    "jks",
    "kdbx",
    "key",
    "keystore",
    "keytab",
    "kubeconfig",
    "ovpn",
    "p12",
    "p8",
    "pem",
    "pfx",
    "ppk",
    "publishsettings",
    "tfstate",
    "tfvars",
];

/// Where programs keep their logins under a name that says nothing alone.
const PLACES: [&str; 7] = [
    ".codex/auth.json",
    ".composer/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".docker/config.json",
    ".m2/settings.xml",
    "opencode/auth.json",
];

/// Whether a file is a secret, by its path from the root or by its content.
pub fn is_secret_file(path: &str, bytes: &[u8]) -> bool {
    is_secret_path(path) || is_secret_content(path, bytes)
}

/// Whether a file is there to hold a private key. Code and documents that quote one are not, and [`mask`](super::mask)
/// hides the key in those.
pub fn is_secret_content(path: &str, bytes: &[u8]) -> bool {
    holds_private_key(bytes) && !is_written_work(path)
}

/// Whether the path of a file, from the root, is known to hold secrets. Such a file is never opened.
pub fn is_secret_path(path: &str) -> bool {
    is_secret_entry(path) || paths::ancestors(path).any(is_secret_directory)
}

/// Like [`is_secret_path`], for a walk that has kept out of the secret directories.
pub fn is_secret_entry(path: &str) -> bool {
    let says_secret = |directory| ["secret", "secrets", "credentials"].iter().any(|name| is_named(directory, name));
    // A package called `credentials` is source, but `secrets/db.txt` and `secrets/prod/db` are secrets.
    let is_filed_as_secret = paths::ancestors(path).take(2).any(says_secret);
    is_secret_name(path) || is_place(path) || (is_filed_as_secret && !is_written_work(path) && !is_build_or_asset(path))
}

/// Whether a directory is known to hold nothing but secrets.
pub fn is_secret_directory(path: &str) -> bool {
    DIRECTORIES.iter().any(|name| is_named(path, name)) || is_place(path)
}

/// Whether the last name of a path is that of a secret, wherever the file lies.
pub fn is_secret_name(path: &str) -> bool {
    let name = paths::file_name(path).to_ascii_lowercase();
    let extension = paths::extension(&name);
    // `.env.local`, `.env-prod` and `.dev.vars.staging`, but not `.environment`.
    let variant = [".env", ".dev.vars"].iter().find_map(|start| name.strip_prefix(start));
    if let Some(variant) = variant.filter(|rest| !rest.starts_with(char::is_alphabetic)) {
        return !["example", "sample", "template"].iter().any(|ending| variant.ends_with(ending));
    }
    NAMES.contains(&&*name)
        || DIRECTORIES.contains(&&*name)
        || EXTENSIONS.contains(&extension)
        || name.contains(".tfstate.")
        || name.ends_with(".tfvars.json")
        || (name.starts_with("web.") && extension == "config")
        || (name.starts_with('.') && name.ends_with("history"))
        || (says_secret(&name) && !is_written_work(&name) && !is_build_or_asset(&name))
}

fn says_secret(name: &str) -> bool {
    // A secretary or a secretariat keeps no secrets in its file name.
    let letters = || name.replace(['-', '_', '.', ' '], "").replace("secretar", "");
    if ["cred", "secret", "private", "kube"].iter().any(|word| name.contains(word))
        && ["credential", "secret", "privatekey", "kubeconfig"].iter().any(|word| letters().contains(word))
    {
        return true;
    }
    // `db_password`, `.vault-token` and `deploy_key` hold one bare value. `reset-password.txt` is a letter.
    let bare = name.strip_suffix(".txt").unwrap_or(name).trim_start_matches('.');
    !bare.contains('.')
        && (names_credential(bare.trim_end_matches('s')) || matches!(last_word(bare), "key" | "pass" | "rsa"))
        && !["reset", "forgot", "change"].iter().any(|word| bare.contains(word))
}

fn is_written_work(path: &str) -> bool {
    FileType::of(path).is_some_and(|file_type| file_type.is_code() || file_type == FileType::Prose)
}

/// What a module or a page that is about secrets consists of, beside its code.
fn is_build_or_asset(path: &str) -> bool {
    crate::file_types::describes_build(path)
        || matches!(paths::file_name(path), "Cargo.toml" | "gradle.properties")
        || matches!(paths::extension(path), "png" | "jpg" | "gif" | "svg" | "webp" | "class" | "jar" | "map" | "pyc")
}

fn is_named(path: &str, name: &str) -> bool {
    paths::file_name(path).eq_ignore_ascii_case(name)
}

fn is_place(path: &str) -> bool {
    PLACES.iter().any(|place| path.strip_suffix(place).is_some_and(|rest| rest.is_empty() || rest.ends_with('/')))
}
