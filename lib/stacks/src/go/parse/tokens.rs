//! Cuts Go source into tokens, with the semicolons that the language implies. Start at [`read`].

use memchr::{memchr, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Name,
    /// A number or a rune.
    Number,
    String,
    OpenRound,
    CloseRound,
    OpenSquare,
    CloseSquare,
    OpenCurly,
    CloseCurly,
    Comma,
    Semicolon,
    Colon,
    Dot,
    Ellipsis,
    Define,
    Assign,
    AddAssign,
    OtherAssign,
    /// `++` or `--`.
    Step,
    Arrow,
    Star,
    Ampersand,
    Plus,
    /// `-` or `^`, which take one operand or two.
    Minus,
    Pipe,
    Tilde,
    Not,
    /// Any other operator whose result has the type of its operands.
    Arithmetic,
    /// An operator whose result is true or false.
    Comparison,
    Case,
    Chan,
    Const,
    Default,
    /// `defer` or `go`.
    Defer,
    Else,
    For,
    Func,
    If,
    Import,
    Interface,
    /// `break`, `continue`, `fallthrough` or `goto`.
    Jump,
    Map,
    Package,
    Range,
    Return,
    Struct,
    /// `switch` or `select`.
    Switch,
    Type,
    Var,
    Illegal,
    End,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// For an opening bracket, the place among the tokens of the one that closes it. Otherwise its own place.
    pub partner: u32,
}

/// The last token is [`Kind::End`]. Comments are left out.
pub fn read(text: &str) -> Vec<Token> {
    let bytes = text.as_bytes();
    let (mut tokens, mut open) = (Vec::<Token>::with_capacity(bytes.len() / 5 + 2), Vec::new());
    let (mut at, mut may_end_statement) = (0, false);
    while at < bytes.len() {
        let rest = &bytes[at..];
        let (kind, length) = match rest {
            [b'\n', ..] if may_end_statement => (Kind::Semicolon, 1),
            [b' ' | b'\t' | b'\r' | b'\n', ..] => {
                at += 1;
                continue;
            }
            [b'/', b'/', ..] => {
                at += memchr(b'\n', rest).unwrap_or(rest.len());
                continue;
            }
            [b'/', b'*', inside @ ..] => match memmem::find(inside, b"*/") {
                Some(end) if may_end_statement && inside[..end].contains(&b'\n') => (Kind::Semicolon, end + 4),
                Some(end) => {
                    at += end + 4;
                    continue;
                }
                None => (Kind::Illegal, rest.len()),
            },
            _ => first_token(rest),
        };
        let place = tokens.len() as u32;
        match kind {
            Kind::OpenRound | Kind::OpenSquare | Kind::OpenCurly => open.push(tokens.len()),
            Kind::CloseRound | Kind::CloseSquare | Kind::CloseCurly => {
                if let Some(opening) = open.pop() {
                    tokens[opening].partner = place;
                }
            }
            _ => {}
        }
        tokens.push(Token { kind, start: at as u32, end: (at + length) as u32, partner: place });
        may_end_statement = kind.may_end_statement();
        at += length;
    }
    for kind in [Kind::Semicolon, Kind::End] {
        tokens.push(Token { kind, start: at as u32, end: at as u32, partner: tokens.len() as u32 });
    }
    tokens
}

impl Token {
    pub fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

impl Kind {
    fn may_end_statement(self) -> bool {
        use Kind::*;
        matches!(self, Name | Number | String | CloseRound | CloseSquare | CloseCurly | Step | Jump | Return)
    }
}

#[inline]
fn first_token(bytes: &[u8]) -> (Kind, usize) {
    match bytes {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => {
            let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte >= 0x80;
            let length = bytes.iter().position(|byte| !is_letter(byte)).unwrap_or(bytes.len());
            (word(&bytes[..length]), length)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            // The sign of an exponent is read as an operator between two numbers, which has the same type.
            let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
            (Kind::Number, bytes.iter().position(|byte| !is_digit(byte)).unwrap_or(bytes.len()))
        }
        [b'"', ..] => quoted(bytes, Kind::String),
        [b'\'', ..] => quoted(bytes, Kind::Number),
        [b'`', inside @ ..] => memchr(b'`', inside).map_or((Kind::Illegal, 1), |end| (Kind::String, end + 2)),
        [b'(', ..] => (Kind::OpenRound, 1),
        [b')', ..] => (Kind::CloseRound, 1),
        [b'[', ..] => (Kind::OpenSquare, 1),
        [b']', ..] => (Kind::CloseSquare, 1),
        [b'{', ..] => (Kind::OpenCurly, 1),
        [b'}', ..] => (Kind::CloseCurly, 1),
        [b',', ..] => (Kind::Comma, 1),
        [b';', ..] => (Kind::Semicolon, 1),
        [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
        [b'.', ..] => (Kind::Dot, 1),
        [b':', b'=', ..] => (Kind::Define, 2),
        [b':', ..] => (Kind::Colon, 1),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'&', b'^', b'=', ..] => (Kind::OtherAssign, 3),
        [b'<', b'<', ..] | [b'>', b'>', ..] | [b'&', b'^', ..] => (Kind::Arithmetic, 2),
        [b'<', b'-', ..] => (Kind::Arrow, 2),
        [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => (Kind::Comparison, 2),
        [b'<' | b'>', ..] => (Kind::Comparison, 1),
        [b'+', b'+', ..] | [b'-', b'-', ..] => (Kind::Step, 2),
        [b'+', b'=', ..] => (Kind::AddAssign, 2),
        [b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..] => (Kind::OtherAssign, 2),
        [b'=', ..] => (Kind::Assign, 1),
        [b'*', ..] => (Kind::Star, 1),
        [b'&', ..] => (Kind::Ampersand, 1),
        [b'+', ..] => (Kind::Plus, 1),
        [b'-' | b'^', ..] => (Kind::Minus, 1),
        [b'|', ..] => (Kind::Pipe, 1),
        [b'~', ..] => (Kind::Tilde, 1),
        [b'!', ..] => (Kind::Not, 1),
        [b'/' | b'%', ..] => (Kind::Arithmetic, 1),
        _ => (Kind::Illegal, 1),
    }
}

fn word(text: &[u8]) -> Kind {
    match text {
        b"case" => Kind::Case,
        b"chan" => Kind::Chan,
        b"const" => Kind::Const,
        b"default" => Kind::Default,
        b"defer" | b"go" => Kind::Defer,
        b"else" => Kind::Else,
        b"for" => Kind::For,
        b"func" => Kind::Func,
        b"if" => Kind::If,
        b"import" => Kind::Import,
        b"interface" => Kind::Interface,
        b"break" | b"continue" | b"fallthrough" | b"goto" => Kind::Jump,
        b"map" => Kind::Map,
        b"package" => Kind::Package,
        b"range" => Kind::Range,
        b"return" => Kind::Return,
        b"struct" => Kind::Struct,
        b"switch" | b"select" => Kind::Switch,
        b"type" => Kind::Type,
        b"var" => Kind::Var,
        _ => Kind::Name,
    }
}

/// A literal that its line does not close is illegal up to the end of that line.
fn quoted(bytes: &[u8], kind: Kind) -> (Kind, usize) {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[0] {
            return (kind, at + 1);
        }
        at += if bytes[at] == b'\\' && bytes.get(at + 1) != Some(&b'\n') { 2 } else { 1 };
    }
    (Kind::Illegal, at.min(bytes.len()))
}
