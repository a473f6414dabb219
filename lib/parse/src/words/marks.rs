//! Terms that count in no field. They tell a reader of the map which files it need not open. Start at [`Marks::of`].

use forge_records::graph::Term;
use xxhash_rust::xxh3::xxh3_64;

use super::Field;

/// The hashes of marks lie below this, so they are among the first terms of a file.
const LIMIT: u32 = 1 << 24;
const TEXT_BLOCK: &str = r#"""""#;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mark(u32);

impl Mark {
    /// The text has no `../`.
    const NO_WAY_UP: Self = Self(0);
    /// Each two words that a dot joins in a string have their mark.
    const HAS_PAIRS: Self = Self(1);

    /// That of two words with a dot between them, as in the name of a file or the end of a qualified name.
    pub fn of_pair(before: &str, after: &str) -> Option<Self> {
        let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let (left, right) = (before.rsplit(is_gap).next()?, after.split(is_gap).next()?);
        let hash = xxh3_64(left.as_bytes()) ^ xxh3_64(right.as_bytes()).rotate_left(1);
        (!left.is_empty() && !right.is_empty()).then_some(Self((hash as u32 % LIMIT).max(Self::HAS_PAIRS.0 + 1)))
    }
}

/// Those of one file. A file without marks may hold anything.
#[derive(Clone, Copy)]
pub struct Marks<'a>(&'a [Term]);

impl<'a> Marks<'a> {
    pub fn of(terms: &'a [Term]) -> Self {
        Self(&terms[..terms.iter().take_while(|term| term.0 < LIMIT).count()])
    }

    /// Whether a path in the file may lead out of its directory.
    pub fn may_lead_up(self) -> bool {
        !self.has(Mark::NO_WAY_UP)
    }

    /// Whether one of its [`strings`] may hold a pair that is wanted.
    pub fn may_quote(self, is_wanted: impl Fn(Mark) -> bool) -> bool {
        !self.has(Mark::HAS_PAIRS) || self.0.iter().any(|term| is_wanted(Mark(term.0)))
    }

    fn has(self, mark: Mark) -> bool {
        self.0.iter().any(|term| term.0 == mark.0 && term.1 == [0; 4])
    }
}

/// Pieces of code that together hold all its strings in double quotes, and its text blocks.
///
/// An escaped quote makes it unsure which parts of a line are strings, so all between its first and last quote counts.
pub fn strings(code: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), code);
    while let Some(quote) = memchr::memchr(b'"', rest.as_bytes()) {
        let start = memchr::memrchr(b'\n', &rest.as_bytes()[..quote]).unwrap_or(0);
        let end = memchr::memchr(b'\n', &rest.as_bytes()[quote..]).map_or(rest.len(), |length| quote + length);
        let quoted = &rest[quote..end];
        if Field::of(&rest[start..end]) != Field::Comment {
            pieces.push(quoted.trim_end_matches(|mark| mark != '"'));
        }
        rest = &rest[end..];
    }
    if let Some(first) = memchr::memmem::find(code.as_bytes(), TEXT_BLOCK.as_bytes()) {
        let blocks = code[first..].rsplit_once(TEXT_BLOCK).map_or("", |(blocks, _)| blocks);
        pieces.extend(blocks.lines().filter(|line| Field::of(line) != Field::Comment));
    }
    pieces
}

/// Adds the marks of a file to its sorted terms. Pairs come only from `shown`, which is the text without its secrets.
pub(super) fn add(terms: &mut Vec<Term>, text: &str, shown: &str, with_pairs: bool) {
    let mut marks = Vec::new();
    if memchr::memmem::find(text.as_bytes(), b"../").is_none() {
        marks.push(Mark::NO_WAY_UP);
    }
    if with_pairs {
        marks.push(Mark::HAS_PAIRS);
        for string in strings(shown) {
            let dots = memchr::memchr_iter(b'.', string.as_bytes());
            marks.extend(dots.filter_map(|dot| Mark::of_pair(&string[..dot], &string[dot + 1..])));
        }
    }
    let known = Marks::of(terms).0;
    let mut first: Vec<Term> = known.iter().copied().chain(marks.iter().map(|mark| Term(mark.0, [0; 4]))).collect();
    // The sort is stable, so a word keeps its counts if a mark has the same hash.
    first.sort_by_key(|term| term.0);
    first.dedup_by_key(|term| term.0);
    terms.splice(..known.len(), first);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_is_marked_wherever_a_string_may_hold_it() {
        let cases = [
            (r#"load("shop.Cart");"#, true),
            (r#"load('"', "a\"b", "org.shop.Cart$Line");"#, true),
            ("load(\"\"\"\n  import org.shop.Cart;\n  \"\"\");", true),
            ("/* \"é\" */ load(\"\\n\" + \"é-shop.Cart\");\r\n", true),
            (r#"load("workshop.Cart", "shop.Carts", "Cart.shop");"#, false),
            (r#"shop.Cart.load("", ""); shop.Cart.save();"#, false),
            ("/**\n * \"shop.Cart\"\n */", false),
        ];
        for (code, is_marked) in cases {
            let mut terms = crate::words::text_terms(code);
            assert!(Marks::of(&terms).may_quote(|_| false) && Marks::of(&terms).may_lead_up());
            add(&mut terms, code, code, true);
            assert!(terms.is_sorted_by(|a, b| a.0 < b.0));
            assert_eq!(
                Marks::of(&terms).may_quote(|it| Some(it) == Mark::of_pair("shop", "Cart")),
                is_marked,
                "{code}"
            );
        }
    }
}
