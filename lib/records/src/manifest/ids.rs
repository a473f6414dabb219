use rustc_hash::FxHashSet;

use crate::values::Id;

/// Hands out ids that are valid and unique.
#[derive(Default)]
pub struct Ids(FxHashSet<String>);

impl Ids {
    /// The first of the names that is free, or else the first with a number.
    pub fn take(&mut self, names: impl IntoIterator<Item = String>) -> Id {
        let ids: Vec<String> = names.into_iter().filter_map(|name| Self::tidy(&name)).collect();
        let first = ids.first().map_or("component", String::as_str).to_owned();
        let numbered = (1..).map(|number| if number == 1 { first.clone() } else { format!("{first}-{number}") });
        let id = ids.into_iter().chain(numbered).find(|id| self.0.insert(id.clone()));
        Id(id.expect("the numbers do not run out"))
    }

    /// Leaves room for a number after the id.
    fn tidy(name: &str) -> Option<String> {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)).filter(|word| !word.is_empty());
        let id = words.collect::<Vec<_>>().join("-");
        let id = id[id.len().saturating_sub(74)..].trim_start_matches(['.', '_', '-']);
        (!id.is_empty()).then(|| id.to_owned())
    }
}
