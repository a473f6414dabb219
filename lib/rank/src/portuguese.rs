//! Lets a task in Portuguese find English identifiers. Words arrive in lower case and without accents.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const STOP_WORDS: &str = "ao aos apos as com como da das de depois deve do dos ela ele em entre essa esse esta estao \
    este foi isso mais mas na nao nas no nos nunca onde os ou para pela pelo por porque quando que se sem sempre ser \
    seu sobre sua tem um uma";

/// Each line is Portuguese words, a colon, and their English. No word on the left is common in English.
static ENGLISH: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("portuguese.txt").lines().filter_map(|line| line.split_once(": "));
    lines.flat_map(|(words, english)| words.split(' ').map(move |word| (word, english))).collect()
});

/// One known word is enough, since tasks often mix the two languages.
pub fn is_language_of<'a>(mut words: impl Iterator<Item = &'a str>) -> bool {
    words.any(|word| english(word).is_some())
}

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|stop| stop == word)
}

/// The English words for a word, its plural, or a common form of a verb.
pub fn english(word: &str) -> Option<&'static str> {
    /// Shorter stems would make Portuguese of English words.
    const SHORTEST_STEM: usize = 4;
    const ENDINGS: [(&str, &str); 17] = [
        ("s", ""),
        ("es", ""),
        ("oes", "ao"),
        ("ns", "m"),
        ("is", "l"),
        ("a", "ar"),
        ("am", "ar"),
        ("ou", "ar"),
        ("ado", "ar"),
        ("ada", "ar"),
        ("ados", "ar"),
        ("adas", "ar"),
        ("ando", "ar"),
        ("acao", "ar"),
        ("acoes", "ar"),
        ("ido", "ir"),
        ("indo", "ir"),
    ];
    let uninflected = |(ending, plain): &(&str, &str)| {
        let stem = word.strip_suffix(ending).filter(|stem| stem.len() >= SHORTEST_STEM)?;
        ENGLISH.get([stem, plain].concat().as_str())
    };
    ENGLISH.get(word).or_else(|| ENDINGS.iter().find_map(uninflected)).copied()
}
