//! Random draws that are the same on every machine and in every release, which libraries do not promise.

use forge_records::digest::Hash;
use serde::Serialize;

/// The SplitMix64 generator.
pub struct Seeded(u64);

impl Seeded {
    /// Starts from the first eight bytes, most significant first, of the hash of the key's canonical JSON.
    pub fn new(key: &impl Serialize) -> Self {
        Self(Hash::of_json(key).0[..8].iter().fold(0, |state, &byte| state << 8 | u64::from(byte)))
    }

    pub fn number(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// An index into `length` entries.
    pub fn index(&mut self, length: usize) -> usize {
        ((u128::from(self.number()) * length as u128) >> 64) as usize
    }

    /// The entries in a random order, shuffled only as far as they are taken.
    pub fn shuffled<T>(mut self, entries: &[T]) -> impl Iterator<Item = &T> {
        let mut moved = std::collections::HashMap::new();
        (0..entries.len()).map(move |next| {
            let chosen = next + self.index(entries.len() - next);
            let displaced = moved.get(&next).copied().unwrap_or(next);
            &entries[moved.insert(chosen, displaced).unwrap_or(chosen)]
        })
    }
}
