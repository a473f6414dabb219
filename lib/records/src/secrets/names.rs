//! What the name of a variable, flag or key says about its value.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

const ENDINGS: [&str; 8] =
    ["token", "password", "passwd", "secret", "apikey", "privatekey", "credential", "credentials"];

/// Whether a name surely stands for a credential, in any spelling: `DB_PASSWORD`, `--api-key`, `authToken`.
pub fn names_credential(name: &str) -> bool {
    ends_with_any(name, &ENDINGS)
}

/// Whether a name is that of an HTTP header which carries a credential.
pub fn names_credential_header(name: &str) -> bool {
    ends_with_any(name, &["authorization", "cookie", "cookies"])
}

/// Whether a name might stand for a credential. It is for places where hiding too much costs nothing.
pub fn may_name_credential(name: &str) -> bool {
    const WORDS: [&str; 16] = [
        "pass",
        "pwd",
        "secret",
        "token",
        "key",
        "credential",
        "private",
        "salt",
        "signature",
        "hook",
        "authorization",
        "cookie",
        "dsn",
        "mnemonic",
        "seed",
        "cert",
    ];
    static SEARCH: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::builder().ascii_case_insensitive(true).build(WORDS).expect("the words are few"));
    SEARCH.is_match(name)
}

/// Whether a literal that code assigns to this name is a credential. `key` and `pass` alone are everyday names there.
pub(super) fn names_literal(name: &str) -> bool {
    const MORE: [&str; 8] =
        ["secretkey", "accesskey", "signingkey", "encryptionkey", "passphrase", "pwd", "_pass", "authorization"];
    names_credential(name) || ends_with_any(name, &MORE)
}

/// Whether an environment variable of this name holds a credential, or the way to one.
pub(super) fn names_variable(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_qualified = last_word(&name).len() < name.len();
    name.split('_').any(|word| names_credential(word) || word == "passphrase")
        || (is_qualified && matches!(last_word(&name), "key" | "pass" | "pwd" | "pat" | "auth" | "dsn" | "jwt"))
        || ends_with_any(&name, &["accesskeyid", "webhook", "webhookurl", "connectionstring", "sshauthsock"])
        || names_credential_header(&name)
}

pub(super) fn last_word(name: &str) -> &str {
    name.rsplit(['_', '-', '.']).next().unwrap_or(name)
}

/// Compares without regard to case, and passes over `_`, `-` and `.` unless the ending has them.
fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    let last = name.bytes().rfind(|letter| !matches!(letter, b'_' | b'-' | b'.')).map(|it| it.to_ascii_lowercase());
    endings.iter().filter(|ending| ending.as_bytes().last() == last.as_ref()).any(|ending| {
        let mut letters = name.bytes().rev();
        ending.bytes().rev().all(|wanted| {
            let letter = letters.find(|letter| *letter == wanted || !matches!(letter, b'_' | b'-' | b'.'));
            letter.is_some_and(|letter| letter.to_ascii_lowercase() == wanted)
        })
    })
}
