//! How much of one module a change affects, given how much of its imports it does. Start at [`Extent::of`].

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{
    mentions::Moment,
    outline::{DEFAULT, Outline, Site},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aspect {
    Values,
    Types,
}

/// What is affected in a module, whatever it imports.
#[derive(Clone, Default)]
pub struct Seeds {
    pub is_whole: bool,
    /// The names that it declares, imports or just mentions.
    pub names: Vec<String>,
    pub exports: Vec<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Extent {
    /// Loading the module may do something else, so all of it is affected.
    pub is_whole: bool,
    pub exports: BTreeMap<String, Members>,
    /// Whether any of its own code is.
    pub has_code: bool,
}

/// The affected members of a value. `None` is all of it; only a module's namespace is taken apart.
pub type Members = Option<BTreeSet<String>>;

impl Seeds {
    pub fn whole() -> Self {
        Self { is_whole: true, ..Self::default() }
    }

    pub fn of_name(name: &str) -> Self {
        Self { names: vec![name.to_owned()], ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_whole && self.names.is_empty() && self.exports.is_empty()
    }
}

impl Extent {
    pub fn whole() -> Self {
        Self { is_whole: true, exports: BTreeMap::new(), has_code: true }
    }

    /// `imported` has the specifier and extent of each affected module that this one loads. If the compiler
    /// `keeps_imports`, one of types alone loads its module too.
    pub fn of(
        outline: &Outline,
        aspect: Aspect,
        seeds: &Seeds,
        imported: &[(&str, &Self)],
        keeps_imports: bool,
    ) -> Self {
        let mut flow =
            Flow { outline, aspect, extent: Self::default(), bound: FxHashMap::default(), pending: Vec::new() };
        flow.extent.is_whole = seeds.is_whole;
        flow.extent.exports.extend(seeds.exports.iter().map(|name| (name.clone(), None)));
        for name in &seeds.names {
            flow.bind(name, None);
        }
        let mut by_specifier: FxHashMap<&str, Vec<&Self>> = FxHashMap::default();
        for &(specifier, extent) in imported.iter().filter(|(_, extent)| extent.is_visible()) {
            by_specifier.entry(specifier).or_default().push(extent);
            for site in outline.by_literal.get(specifier).into_iter().flatten() {
                flow.reach(site);
            }
        }
        for import in outline.imports.iter().filter(|import| aspect == Aspect::Types || !import.is_type_only) {
            for extent in by_specifier.get(&*import.specifier).into_iter().flatten() {
                let is_all_passed_on = match aspect {
                    Aspect::Values => import.is_needed || keeps_imports,
                    Aspect::Types => import.is_star || import.bindings.is_empty(),
                };
                flow.extent.is_whole |= extent.is_whole && is_all_passed_on;
                // What it imports may be gone, even if nothing uses that.
                flow.extent.has_code |= extent.is_whole && aspect == Aspect::Types;
                for (name, members) in extent.exports.iter().filter(|(name, _)| import.is_star && *name != DEFAULT) {
                    flow.export(name, members.clone());
                }
                for binding in &import.bindings {
                    match &binding.imported {
                        _ if extent.is_whole => flow.bind(&binding.local, None),
                        Some(name) if let Some(members) = extent.exports.get(name) => {
                            flow.bind(&binding.local, members.clone())
                        }
                        Some(_) => {}
                        None => flow.bind(&binding.local, Some(extent.exports.keys().cloned().collect())),
                    }
                }
            }
        }
        flow.finish()
    }

    /// Whether a module that imports this one can tell.
    pub fn is_visible(&self) -> bool {
        self.is_whole || !self.exports.is_empty()
    }
}

struct Flow<'o> {
    outline: &'o Outline,
    aspect: Aspect,
    extent: Extent,
    /// The affected names of the module's top level.
    bound: FxHashMap<&'o str, Members>,
    pending: Vec<&'o str>,
}

impl<'o> Flow<'o> {
    fn bind(&mut self, name: &'o str, members: Members) {
        let before = self.bound.get(name);
        let after = before.map_or(members.clone(), |before| union(before.clone(), members));
        if before != Some(&after) {
            self.bound.insert(name, after);
            self.pending.push(name);
        }
    }

    fn export(&mut self, name: &str, members: Members) {
        let members = self.extent.exports.remove(name).map_or(members.clone(), |before| union(before, members));
        self.extent.exports.insert(name.to_owned(), members);
    }

    fn reach(&mut self, site: &Site) {
        if self.aspect == Aspect::Values && site.moment == Moment::Never {
            return;
        }
        let part = &self.outline.parts[site.part];
        self.extent.has_code = true;
        self.extent.is_whole |= match self.aspect {
            Aspect::Values => site.moment == Moment::Loading,
            // It adds to the types of another module, or to the global ones.
            Aspect::Types => part.is_type && part.declares.is_empty(),
        };
        for name in &part.declares {
            self.bind(name, None);
        }
    }

    fn finish(mut self) -> Extent {
        while let Some(name) = self.pending.pop().filter(|_| !self.extent.is_whole) {
            let members = self.bound[name].clone();
            for site in self.outline.by_name.get(name).into_iter().flatten() {
                if members.as_ref().zip(site.member.as_ref()).is_none_or(|(members, used)| members.contains(used)) {
                    self.reach(site);
                }
            }
        }
        if self.extent.is_whole || (!self.outline.is_module && !self.bound.is_empty()) {
            return Extent::whole();
        }
        for (name, local) in &self.outline.exports {
            if let Some(members) = self.bound.get(&**local) {
                self.export(name, members.clone());
            }
        }
        self.extent
    }
}

fn union(first: Members, second: Members) -> Members {
    first.zip(second).map(|(first, second)| &first | &second)
}
