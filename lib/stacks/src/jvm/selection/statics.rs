//! A Java file as its static methods and all the rest. Start at [`Statics::read`].
//!
//! A static method has no overrides, so it runs only where its name is written. One that a library may look for, by an
//! annotation or as a factory of its class, counts among the rest.

use std::collections::{BTreeMap, BTreeSet};

use crate::selection::tokens;

const TYPES: [&str; 4] = ["class", "interface", "enum", "record"];
/// No framework calls a method because it has one of these.
const IDLE_ANNOTATIONS: [&str; 7] =
    ["Deprecated", "SuppressWarnings", "SafeVarargs", "Nullable", "NonNull", "Nonnull", "NotNull"];

/// How much of a file a change affects.
pub enum Extent {
    Whole,
    /// Only the static methods with these names.
    Methods(BTreeSet<String>),
}

impl Extent {
    pub const NONE: Self = Self::Methods(BTreeSet::new());
}

/// The tokens of a file.
#[derive(Default)]
pub struct Statics<'t> {
    /// The package and the imports.
    head: Vec<&'t str>,
    /// Those of the static methods of its top-level types. Overloads count as one.
    methods: BTreeMap<&'t str, Vec<&'t str>>,
    rest: Vec<&'t str>,
}

impl<'t> Statics<'t> {
    pub fn read(text: &'t str) -> Self {
        let tokens: Vec<&str> = tokens::of_code(text).map(|(_, token)| token).collect();
        let declarations = tokens.windows(2).filter(|pair| TYPES.contains(&pair[0]));
        let types: Vec<&str> =
            declarations.map(|pair| pair[1]).filter(|it| it.starts_with(char::is_alphabetic)).collect();
        let (mut statics, mut depth, mut start) = (Self::default(), 0usize, 0);
        for (at, &token) in tokens.iter().enumerate() {
            match token {
                "{" | "(" => depth += 1,
                "}" | ")" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > 1 || !matches!(token, "{" | "}" | ";") {
                continue;
            }
            let piece = &tokens[std::mem::replace(&mut start, at + 1)..=at];
            match static_method(piece, &types).filter(|_| token == "}" && depth == 1) {
                Some(name) => statics.methods.entry(name).or_default().extend(piece),
                None if depth == 0 && matches!(piece[0], "package" | "import") => statics.head.extend(piece),
                None => statics.rest.extend(piece),
            }
        }
        statics.rest.extend(&tokens[start..]);
        statics
    }

    pub fn changed_since(&self, before: &Self) -> Extent {
        if self.head != before.head || self.rest != before.rest {
            return Extent::Whole;
        }
        let names = self.methods.keys().chain(before.methods.keys()).copied();
        let changed: Vec<&str> = names.filter(|name| self.methods.get(name) != before.methods.get(name)).collect();
        let mut extent = self.mentioning(changed.iter().copied());
        // A method that is gone does not mention its name.
        if let Extent::Methods(names) = &mut extent {
            names.extend(changed.into_iter().map(str::to_owned));
        }
        extent
    }

    /// What mentions one of the names, in code or in a string, and what mentions that.
    pub fn mentioning<'n>(&'n self, names: impl IntoIterator<Item = &'n str>) -> Extent {
        let (mut sought, mut affected) = (BTreeSet::from_iter(names), BTreeSet::new());
        while !sought.is_empty() {
            let is_mention = |token: &&str| {
                sought.contains(token) || (token.starts_with('"') && sought.iter().any(|name| token.contains(name)))
            };
            if self.rest.iter().any(is_mention) {
                return Extent::Whole;
            }
            let unaffected = self.methods.iter().filter(|(name, _)| !affected.contains(**name));
            sought = unaffected.filter(|(_, body)| body.iter().any(is_mention)).map(|(&name, _)| name).collect();
            affected.extend(sought.iter().map(|&name| name.to_owned()));
        }
        Extent::Methods(affected)
    }
}

/// The name of a member, if it is a static method that only its name leads to.
fn static_method<'t>(mut member: &[&'t str], own_types: &[&str]) -> Option<&'t str> {
    let mut head = Vec::new();
    loop {
        member = match member {
            ["@", name, "(", rest @ ..] if IDLE_ANNOTATIONS.contains(name) => {
                &rest[rest.iter().position(|token| *token == ")")? + 1..]
            }
            ["@", name, rest @ ..] if IDLE_ANNOTATIONS.contains(name) => rest,
            [name, "(", ..] => {
                return (head.contains(&"static") && !matches!(*name, "main" | "premain")).then_some(name);
            }
            [token, rest @ ..] => {
                if token.contains(['@', '=', '{']) || TYPES.contains(token) || own_types.contains(token) {
                    return None;
                }
                head.push(*token);
                rest
            }
            [] => return None,
        }
    }
}
