//! The change of several repositories, each from a revision of its own. Start at [`Change::of_system`].

use std::collections::BTreeMap;

use forge_git::Git;
use forge_records::{Error, Result, graph::Diagnostic, paths};
use forge_store::Map;

use super::{Base, Change};

impl Change {
    /// `revisions` is a list with commas, of `NAME=REV` for one repository and at most one `REV` for all others. Without the
    /// latter, the others count from `HEAD`.
    pub(super) fn of_system(map: &Map, revisions: &str) -> Result<Self> {
        let names = map.graph.header().origin.repository_directories();
        let revisions = by_repository(revisions, &names)?;
        let (mut all, mut bases) = (Self::default(), Vec::new());
        for name in names {
            if !revisions.contains_key(name) && Git::open(&map.root.join(name)).is_none() {
                let message = "it has no Git history, so all of it counts as changed";
                all.diagnostics.push(Diagnostic::warning("no-history", message).below(name));
                all.paths.push(name.to_owned());
                continue;
            }
            let revision = revisions.get(name).or(revisions.get("")).unwrap_or(&"HEAD");
            let mut own = Self::of_repository(map, name, revision).map_err(|error| {
                Error::input(format!("in {name}: {error}\nto give it a revision of its own, add {name}=REV"))
            })?;
            own.forget_other_members(map);
            all.paths.extend(own.paths.iter().map(|path| paths::below(name, path)));
            all.above_root.extend(own.above_root);
            all.beside_root.extend(own.beside_root);
            bases.push((name.to_owned(), own.base));
        }
        for list in [&mut all.paths, &mut all.above_root, &mut all.beside_root] {
            list.sort_unstable();
            list.dedup();
        }
        Ok(Self { base: Base::Several(bases), ..all })
    }

    /// Roots may be directories of one work tree, and each then tells its own changes.
    fn forget_other_members(&mut self, map: &Map) {
        let Base::Commit(git, _) = &self.base else { return };
        let Some(top) = git.repository.workdir().and_then(|top| top.canonicalize().ok()) else { return };
        self.beside_root.retain(|path| {
            let absolute = top.join(path);
            let from_root = absolute.strip_prefix(&map.root).ok().and_then(|path| path.to_str());
            from_root.is_none_or(|path| map.graph.header().origin.member_at(path).is_none())
        });
    }
}

/// The revision for all others has the empty name.
fn by_repository<'a>(list: &'a str, names: &[&str]) -> Result<BTreeMap<&'a str, &'a str>> {
    let mut revisions = BTreeMap::new();
    for entry in list.split(',').map(str::trim) {
        let (name, revision) = entry.split_once('=').unwrap_or(("", entry));
        let (name, revision) = (name.trim().trim_start_matches("./").trim_end_matches('/'), revision.trim());
        if entry.contains('=') && !names.contains(&name) {
            return Err(Error::input(format!("there is no repository {name:?}; the system has {}", names.join(", "))));
        }
        let whom = if name.is_empty() { "all repositories" } else { name };
        if revision.is_empty() || revisions.insert(name, revision).is_some() {
            return Err(Error::input(format!("give one revision for {whom}, as in main,{}=HEAD~2", names[0])));
        }
    }
    Ok(revisions)
}
