//! Chooses among the routes of one backend that fit a path, as their router would. Start at [`winners`].

use std::cmp::Reverse;

use super::routes::EndpointId;
use crate::http::{
    Endpoint, Method, Precedence,
    url::{self, HOLES},
};

/// Each is compared with each other, so more than this are taken to tie.
const MOST_RIVALS: usize = 64;

/// An endpoint whose path fits.
#[derive(Clone, Copy)]
pub struct Rival<'e> {
    pub id: EndpointId,
    pub endpoint: &'e Endpoint,
    /// How closely its method fits, where less is closer. `None` if it does not.
    pub method_rank: Option<u8>,
    /// Whether its path has any text, without which it would have fitted any path of this length.
    pub has_literal: bool,
    /// Whether a pattern limits one of its variables.
    pub is_limited: bool,
    /// Whether such a pattern met a value that is known only at run time.
    pub is_assumed: bool,
    /// Whether it fits only because its router overlooks a final slash.
    pub differs_in_slash: bool,
}

/// From the most specific to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Literal,
    Mixed,
    Variable,
    Wildcard,
}

/// The rivals that may get the request. There are several if it cannot be told which does.
pub fn winners(mut rivals: Vec<Rival>, is_method_known: bool) -> Vec<Rival> {
    if !(2..=MOST_RIVALS).contains(&rivals.len()) {
        return rivals;
    }
    // The order of declaration comes first, so that a route which never runs cannot beat another.
    for by_order in [true, false] {
        let all = rivals.clone();
        rivals.retain(|loser| {
            !all.iter().any(|winner| {
                let is_sure = winner.surely_fits_with(loser, is_method_known);
                if by_order { is_sure && winner.shadows(loser) } else { winner.outranks(loser, is_sure) }
            })
        });
        if rivals.is_empty() {
            return all;
        }
    }
    rivals
}

impl Rival<'_> {
    /// Whether this one fits whenever the other does.
    fn surely_fits_with(&self, other: &Self, is_method_known: bool) -> bool {
        (is_method_known || [Method::Any, other.endpoint.method].contains(&self.endpoint.method))
            && (!self.is_assumed || self.kinds() < other.kinds())
    }

    fn shadows(&self, other: &Self) -> bool {
        self.is_declared_before(other) && !self.endpoint.rules.may_pass
    }

    fn is_declared_before(&self, other: &Self) -> bool {
        let mut pairs = self.endpoint.turns.iter().zip(&other.endpoint.turns);
        [self, other].iter().all(|it| it.endpoint.rules.precedence == Precedence::Declared)
            && pairs
                .find(|(own, other)| own != other)
                .is_some_and(|(own, other)| own.list == other.list && own.place < other.place)
    }

    fn outranks(&self, other: &Self, is_sure: bool) -> bool {
        if other.shadows(self) {
            return false;
        }
        let precedence = self.endpoint.rules.precedence;
        let is_comparable = is_sure && precedence == other.endpoint.rules.precedence;
        match precedence {
            Precedence::Specific if is_comparable => self.specificity() < other.specificity(),
            Precedence::Leftmost | Precedence::LeftmostPath if is_comparable => self.leftmost() < other.leftmost(),
            // A route that may pass a request on is taken to pass what another was written for.
            Precedence::Declared
                if is_comparable && (self.is_declared_before(other) || other.is_declared_before(self)) =>
            {
                self.leftmost() < other.leftmost()
            }
            // Where nothing else is known, a wildcard is there for what no other route takes.
            _ => other.is_open() && (!self.is_open() || self.kinds() < other.kinds()),
        }
    }

    fn is_open(&self) -> bool {
        url::segments(&self.endpoint.path).next_back().is_some_and(url::is_wildcard)
    }

    fn kinds(&self) -> Vec<Kind> {
        let kind = |segment| match url::open_template(segment).replace(HOLES, "*") {
            _ if url::is_wildcard(segment) => Kind::Wildcard,
            shape if shape == "*" => Kind::Variable,
            shape if shape.contains('*') => Kind::Mixed,
            _ => Kind::Literal,
        };
        url::segments(&self.endpoint.path).map(kind).collect()
    }

    fn leftmost(&self) -> impl Ord + use<> {
        (self.kinds(), !self.is_limited, self.differs_in_slash, self.method_rank.unwrap_or(u8::MAX))
    }

    /// Less is more specific. A variable counts as one character, and a `*` as a hundred variables.
    fn specificity(&self) -> impl Ord + use<> {
        let shape = url::open_template(&self.endpoint.path.replace("**", "{}"));
        let score = shape.matches(HOLES).count() + 100 * shape.matches('*').count();
        let is_open = self.is_open();
        let has_gap = self.kinds().contains(&Kind::Wildcard);
        let length = Reverse(shape.len());
        (is_open, is_open.then_some(length), has_gap, score, length, self.differs_in_slash, self.method_rank)
    }
}
