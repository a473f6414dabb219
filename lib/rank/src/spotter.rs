//! Finds a task's words in the tokens of one file, and stems only what could be one of them.

use forge_parse::words::{self, Parts};
use forge_records::graph::File;

use super::wording::{Word, Wording};

pub struct Spotter<'a> {
    wording: &'a Wording,
    /// The indexes of the words that the file holds.
    held: Vec<usize>,
    /// Their roots. None starts with another.
    pub roots: Vec<&'a str>,
}

#[derive(Default)]
pub struct Spotted {
    /// Indexes of the task's words, each once, in the order of the text.
    pub words: Vec<usize>,
    /// How much of the text they are.
    pub tightness: f32,
}

impl<'a> Spotter<'a> {
    pub fn new(wording: &'a Wording, file: File) -> Self {
        let held = wording.found_in(file.terms()).chain(wording.found_in(file.path_terms()));
        let held: Vec<usize> = held.map(|(word, _)| word).collect();
        let mut roots: Vec<&str> = held.iter().map(|&word| wording.words[word].root()).collect();
        roots.sort_unstable();
        roots.dedup_by(|longer, shorter| longer.starts_with(*shorter));
        Self { wording, held, roots }
    }

    pub fn words_in(&self, text: &str) -> Spotted {
        let (mut found, mut all) = (Vec::new(), 0);
        if self.may_be_in(text) {
            words::tokens(text, |token| {
                for spelling in Parts::of(token).spellings() {
                    all += 1;
                    if self.roots.iter().any(|root| spelling.starts_with(root)) {
                        self.add_words(spelling, &mut found);
                    }
                }
            });
        }
        Spotted { tightness: (found.len() as f32 / all.max(1) as f32).min(1.0), words: found }
    }

    fn add_words(&self, spelling: &str, found: &mut Vec<usize>) {
        /// The most letters by which one form of a word outgrows another, as `validations` does `valid`.
        const LONGEST_ENDING: usize = 6;
        let held = || self.held.iter().map(|&index| (index, &self.wording.words[index]));
        let may_be =
            |word: &Word| spelling.starts_with(word.root()) && spelling.len() <= word.text.len() + LONGEST_ENDING;
        let mut add = |word: usize| {
            if !found.contains(&word) {
                found.push(word);
            }
        };
        if held().any(|(_, word)| word.text == spelling) {
            for (index, _) in held().filter(|(_, word)| word.text == spelling) {
                add(index);
            }
        } else if held().any(|(_, word)| may_be(word)) {
            let (stem, inflection) = words::terms_of(spelling);
            [stem].into_iter().chain(inflection).filter_map(|term| self.wording.index_of(term)).for_each(add);
        }
    }

    /// Most names lack even the first letters of every word, which is quicker to see than to split them.
    fn may_be_in(&self, text: &str) -> bool {
        let starts_a_root = |pair: &[u8]| {
            let pair = [pair[0].to_ascii_lowercase(), pair[1].to_ascii_lowercase()];
            self.roots.iter().any(|root| root.as_bytes().starts_with(&pair))
        };
        !text.is_ascii() || text.as_bytes().windows(2).any(starts_a_root)
    }
}
