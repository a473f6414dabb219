//! How each router matches a path.

use forge_records::graph::Position;
use serde::{Deserialize, Serialize};

/// How one route is matched, and how it competes with the others that fit.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rules {
    pub precedence: Precedence,
    pub ignores_case: bool,
    pub final_slash: FinalSlash,
    pub wildcard: Wildcard,
    /// Whether `/users/` fits `/users/:id`.
    pub last_variable_may_be_empty: bool,
    /// Whether it may leave a request to a later route, as a handler that calls `next()` does.
    pub may_pass: bool,
}

/// Which of the routes that fit gets a request.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Precedence {
    /// The one that was registered first, by its [`Turn`]s.
    Declared,
    /// From the left, text beats a variable, and that a wildcard.
    Leftmost,
    /// As `Leftmost`, but the path is chosen before the method is looked at.
    LeftmostPath,
    /// The fewest wildcards and variables, then the longest pattern.
    Specific,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FinalSlash {
    Ignored,
    /// `/a` also serves `/a/`, but not the other way round.
    MayBeAdded,
    Exact,
}

/// The least that the wildcard of `/files/*` takes.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wildcard {
    /// `/files`.
    Nothing,
    /// `/files/`.
    Slash,
    /// `/files/a`.
    Segment,
}

/// One step on the way from an application to a route: where a router is mounted, or the route is added.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// Names the code that adds to one router. Only the turns of one list are known to run in the order of their places.
    pub list: u64,
    pub place: (Position, usize),
}

impl FinalSlash {
    pub(super) fn admits(self, route_has_one: bool, request_has_one: bool) -> bool {
        match self {
            Self::Ignored => true,
            Self::MayBeAdded => request_has_one || !route_has_one,
            Self::Exact => request_has_one == route_has_one,
        }
    }
}

impl Turn {
    /// `list` is any value that tells the code which adds to one router from all other such code.
    pub fn new(list: impl std::hash::Hash, at: Position, index: usize) -> Self {
        Self { list: std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, list), place: (at, index) }
    }
}
