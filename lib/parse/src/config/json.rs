//! What may be shown of a JSON file: its keys, and the messages among translations. Elsewhere
//! prose is hidden too, since a passphrase reads the same.

use forge_records::secrets::may_name_credential;
use jsonc_parser::{Scanner, ScannerOptions, tokens::Token};

use super::{Page, is_plain_value};

pub fn reveal_keys(page: &mut Page) {
    reveal(page, |_, _| false);
}

pub(crate) fn reveal_messages(page: &mut Page) {
    reveal(page, |key, value| !may_name_credential(key) && is_prose(value));
}

/// Shows the keys, and each string that `is_harmless` accepts with its key.
pub fn reveal(page: &mut Page, is_harmless: fn(&str, &str) -> bool) {
    let mut scanner = Scanner::new(page.text, &ScannerOptions::default());
    let mut key = std::borrow::Cow::default();
    // A string, until the next token says whether it is a key.
    let mut pending = None;
    while let Ok(Some(token)) = scanner.scan() {
        let span = scanner.token_start()..scanner.token_end();
        match token {
            Token::String(text) => pending = Some((text, span)),
            Token::Word(text) => pending = Some((text.into(), span)),
            Token::Colon => {
                if let Some((name, name_span)) = pending.take().filter(|(name, _)| is_plain_value(name)) {
                    key = name;
                    page.show(name_span);
                }
                page.show(span);
            }
            Token::Comma | Token::CloseBrace | Token::CloseBracket => {
                if let Some((value, value_span)) = pending.take()
                    && is_harmless(&key, &value)
                {
                    page.show(value_span);
                }
                page.show(span);
            }
            Token::OpenBrace | Token::OpenBracket => page.show(span),
            _ => {}
        }
    }
}

fn is_prose(value: &str) -> bool {
    let is_sign = |byte: &u8| matches!(byte, b'0'..=b'9' | b'=' | b'@' | b'/' | b'\\' | b'_');
    let is_word = |word: &[u8]| word.len() < 4 || !(word[0] == b'-' || word.iter().any(is_sign));
    (value.contains(' ') || !value.is_ascii()) && value.as_bytes().split(|&byte| byte == b' ').all(is_word)
}
