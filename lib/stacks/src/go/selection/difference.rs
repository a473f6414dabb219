//! How two texts of a file differ, declaration by declaration. Start at [`Difference::between`].

use std::ops::RangeInclusive;

use forge_parse::{Facts, Lines, Str};
use rustc_hash::FxHashSet;

use crate::go::{
    SOURCE,
    link::usual_name,
    parse::{
        Unit,
        tokens::{self, Kind},
    },
};

pub enum Difference {
    /// The lines of the functions, types and constants that are new or differ. None do if only comments and layout differ.
    Declarations(Vec<Changed>),
    /// It may bear on all code that is built with the package.
    Package,
}

pub struct Changed {
    pub lines: RangeInclusive<u32>,
    /// Whether it is a function that only has another body.
    pub has_same_head: bool,
}

/// One declaration at the top of a file, or a group of them.
struct Piece<'t> {
    kind: Kind,
    /// Its tokens, and the comments that the tools read.
    words: Vec<&'t str>,
    head_length: usize,
    lines: RangeInclusive<u32>,
}

impl Difference {
    pub fn between(before: &str, after: &str) -> Self {
        let [old, new] = [before, after].map(|text| SOURCE.parse(text.as_bytes()));
        let keys: FxHashSet<&str> = top_keys(&new).collect();
        // What used a declaration that is gone has no edge to it. The comments of cgo are code.
        if !old.problems.is_empty()
            || !new.problems.is_empty()
            || top_keys(&old).any(|key| !keys.contains(key))
            || surroundings(&old) != surroundings(&new)
            || after.contains("import \"C\"")
        {
            return Self::Package;
        }
        let (old, new) = (pieces(before), pieces(after));
        // Variables are given their values in their order, as a program starts.
        if !words_of(&old, Kind::Var).eq(words_of(&new, Kind::Var)) {
            return Self::Package;
        }
        let wholes: FxHashSet<&[&str]> = old.iter().map(|piece| &piece.words[..]).collect();
        let heads: FxHashSet<&[&str]> = old.iter().map(Piece::head).collect();
        let differs =
            |piece: &&Piece| !matches!(piece.kind, Kind::Import | Kind::Package) && !wholes.contains(&piece.words[..]);
        let changed = |piece: &Piece| Changed {
            lines: piece.lines.clone(),
            has_same_head: piece.kind == Kind::Func && heads.contains(piece.head()),
        };
        let mut all: Vec<Changed> = new.iter().filter(differs).map(changed).collect();
        // An import that is unused or missing stops the package from compiling.
        if !words_of(&old, Kind::Import).eq(words_of(&new, Kind::Import))
            && (all.is_empty() || has_lost_a_used_import(&old, &new))
        {
            all = new.iter().map(changed).collect();
        }
        Self::Declarations(all)
    }
}

/// Whether code that is unchanged may now mean another package by a name, as after a move from `math/rand` to `crypto/rand`.
fn has_lost_a_used_import(old: &[Piece], new: &[Piece]) -> bool {
    let kept: FxHashSet<&str> = new.iter().flat_map(|piece| piece.words.iter().copied()).collect();
    let mut lost = words_of(old, Kind::Import).filter(|word| word.starts_with('"') && !kept.contains(word));
    lost.any(|path| kept.contains(usual_name(path.trim_matches('"'))))
}

fn words_of<'t>(pieces: &[Piece<'t>], kind: Kind) -> impl Iterator<Item = &'t str> {
    pieces.iter().filter(move |piece| piece.kind == kind).flat_map(|piece| piece.words.iter().copied())
}

impl<'t> Piece<'t> {
    fn head(&self) -> &[&'t str] {
        &self.words[..self.head_length]
    }
}

fn top_keys(facts: &Facts) -> impl Iterator<Item = &str> {
    facts.declarations.iter().filter(|it| it.parent.is_none()).map(|it| &facts[it.key])
}

/// The package, the constraint, and the imports whose own start may register something.
fn surroundings(facts: &Facts) -> Vec<&str> {
    let Some(unit) = facts.body::<Unit>() else { return Vec::new() };
    let imports = unit.imports.iter().filter(|it| it.name != Str::EMPTY || !is_inert(&facts[it.path]));
    let mut words: Vec<&str> = imports.flat_map(|import| [&facts[import.name], &facts[import.path]]).collect();
    words.extend([&facts[unit.package], &facts[unit.constraint]]);
    words
}

/// Whether a path is that of a common standard package, which changes nothing by being imported.
fn is_inert(path: &str) -> bool {
    const ROOTS: &str = "bufio bytes cmp context encoding errors fmt io iter log maps math net os path reflect regexp runtime \
        slices sort strconv strings sync testing time unicode";
    path != "net/http/pprof" && ROOTS.split_whitespace().any(|root| path.split('/').next() == Some(root))
}

fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (tokens, lines) = (tokens::read(text), Lines::new(text));
    let (mut pieces, mut first) = (Vec::new(), 0);
    while tokens[first].kind != Kind::End {
        let (mut end, mut body) = (first, first);
        while !matches!(tokens[end].kind, Kind::Semicolon | Kind::End) {
            (body, end) = (end, tokens[end].partner as usize + 1);
        }
        let (mut words, mut head_length) = (Vec::new(), 0);
        for place in first..end {
            let gap =
                &text[place.checked_sub(1).map_or(0, |last| tokens[last].end as usize)..tokens[place].start as usize];
            let is_read =
                |line: &&str| line.starts_with("//go:") || tokens[first + 1].text(text).starts_with("Example");
            words.extend(gap.lines().map(str::trim).filter(|line| !line.is_empty()).filter(is_read));
            if place == body {
                head_length = words.len();
            }
            words.push(if tokens[place].kind == Kind::Semicolon { ";" } else { tokens[place].text(text) });
        }
        let span = lines.line(tokens[first].start as usize)..=lines.line(tokens[end].start as usize);
        pieces.push(Piece { kind: tokens[first].kind, words, head_length, lines: span });
        first = end + usize::from(tokens[end].kind != Kind::End);
    }
    pieces
}
