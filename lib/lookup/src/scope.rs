//! The files, directories and globs that a task may edit. Start at [`Scope::new`].

use forge_records::{
    Error, Result,
    glob::{self, Globs},
    paths,
    values::RelativePath,
};

/// Paths that are known to stay inside the repository. They need not exist.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    entries: Vec<String>,
    globs: Globs,
}

impl Scope {
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut tidy = Vec::new();
        for entry in entries {
            let entry = RelativePath::from(entry.as_ref());
            if !RelativePath::is_valid(&entry) {
                return Err(Error::input(format!(
                    "the scope {:?} is unsafe; give a path or glob from the repository root, \
                     with no leading '/' and no '..', '\\' or ':'",
                    entry.0
                )));
            }
            let entry = Some(entry.normalized()).filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned());
            if !tidy.contains(&entry) {
                tidy.push(entry);
            }
        }
        Ok(Self { globs: Globs::new(tidy.iter().filter(|entry| glob::has_wildcard(entry)))?, entries: tidy })
    }

    /// In the order given, without empty and `.` segments. The root is `.`.
    pub fn entries(&self) -> &[String] {
        &self.entries
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether an entry names the file or a directory above it, or matches it. An empty scope holds nothing.
    pub fn contains(&self, path: &str) -> bool {
        self.entries.iter().any(|entry| entry == "." || paths::within(entry, path).is_some())
            || self.globs.matches(path)
    }
}
