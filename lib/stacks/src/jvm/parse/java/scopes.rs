//! Nested scopes, in which finding a name costs the same however many are declared.

use forge_parse::Str;

pub struct Scopes<T> {
    /// What each of the file's strings means now.
    meanings: Vec<Option<T>>,
    /// Each declaration in scope, with the meaning that it hides.
    hidden: Vec<(Str, Option<T>)>,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        Self { meanings: Vec::new(), hidden: Vec::new() }
    }
}

impl<T: Copy> Scopes<T> {
    #[inline]
    pub fn get(&self, name: Str) -> Option<T> {
        *self.meanings.get(name.0 as usize)?
    }

    pub fn declare(&mut self, name: Str, meaning: T) {
        let index = name.0 as usize;
        if self.meanings.len() <= index {
            self.meanings.resize(index + 1, None);
        }
        self.hidden.push((name, self.meanings[index].replace(meaning)));
    }

    pub fn mark(&self) -> usize {
        self.hidden.len()
    }

    /// Forgets what was declared since `mark`.
    pub fn leave(&mut self, mark: usize) {
        for (name, meaning) in self.hidden.drain(mark..).rev() {
            self.meanings[name.0 as usize] = meaning;
        }
    }
}
