//! The strings of one file's facts, each kept once.

use std::{hash::BuildHasher, ops::Index};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A string of one file. Within that file, equal strings are equal numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Str(pub u32);

impl Str {
    pub const EMPTY: Self = Self(0);
}

/// All strings joined, so that loading them takes two allocations however many there are.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Strings {
    text: String,
    /// The byte offset at which each string starts, then the length of the text.
    #[serde(serialize_with = "save_steps", deserialize_with = "load_steps")]
    starts: Vec<u32>,
}

/// The steps from each offset to the next are small, and so take half the room.
fn save_steps<S: Serializer>(starts: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
    let mut previous = 0;
    serializer.collect_seq(starts.iter().map(|&start| start - std::mem::replace(&mut previous, start)))
}

fn load_steps<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
    let mut starts = Vec::<u32>::deserialize(deserializer)?;
    for index in 1..starts.len() {
        starts[index] = starts[index].saturating_add(starts[index - 1]);
    }
    Ok(starts)
}

impl Strings {
    /// One more than the highest [`Str`], for tables that have an entry for each string.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Index<Str> for Strings {
    type Output = str;

    #[inline]
    fn index(&self, Str(index): Str) -> &str {
        &self.text[self.starts[index as usize] as usize..self.starts[index as usize + 1] as usize]
    }
}

pub(crate) struct Interner {
    pub strings: Strings,
    known: HashTable<Str>,
}

impl Interner {
    /// `source_length` is a hint for how many strings will come.
    pub fn new(source_length: usize) -> Self {
        let strings = Strings { text: String::new(), starts: vec![0] };
        let mut interner = Self { strings, known: HashTable::with_capacity(source_length / 48) };
        interner.intern("");
        interner
    }

    pub fn intern(&mut self, text: &str) -> Str {
        let Self { strings, known } = self;
        let hash = |text: &str| FxBuildHasher.hash_one(text);
        let entry = known.entry(hash(text), |&id| &strings[id] == text, |&id| hash(&strings[id]));
        let entry = entry.or_insert_with(|| {
            strings.text.push_str(text);
            strings.starts.push(strings.text.len() as u32);
            Str(strings.starts.len() as u32 - 2)
        });
        *entry.get()
    }
}
