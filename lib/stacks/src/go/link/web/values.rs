//! What is known of a value before the program runs.

use forge_parse::literals::says;
use forge_records::graph::NodeId;

use super::{machine::FrameId, routers::RouterId};
use crate::go::link::{
    check::Target,
    types::{At, Ty},
};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// `nil`, or a variable that has been given nothing yet.
    Unset,
    Unknown,
    /// A string from the program's settings.
    Setting,
    Number(usize),
    /// It may have holes. The depth is that of the call whose code wrote it.
    Text(&'a str, usize),
    Router(RouterId),
    /// A struct, a list or a map, by its place among the machine's objects.
    Object(usize),
    /// With the receiver of a method.
    Function(&'a Target<'a>, &'a Value<'a>),
    Closure(At<'a>, FrameId),
    /// What the function of this node made, to answer requests.
    Handler(NodeId),
    Tuple(&'a [Value<'a>]),
    /// One that a test has made, by its place among the machine's requests.
    Request(usize),
    /// That of `httptest.NewServer`. A stub has a function of the test's in the place of a router.
    TestServer {
        is_stub: bool,
    },
    Client,
}

pub struct Object<'a> {
    pub ty: Ty<'a>,
    /// The key of a field is its name, and that of an element its place.
    pub entries: Vec<(Value<'a>, Value<'a>)>,
}

impl<'a> Value<'a> {
    /// The value of a variable that holds this or the other.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, only) | (only, Self::Unset) => only,
            // A query that is added at times leaves the path as it is.
            (Self::Text(one, _), Self::Text(longer, _))
                if longer.strip_prefix(one).is_some_and(|rest| rest.is_empty() || rest.starts_with(['?', '&'])) =>
            {
                self
            }
            (Self::Text("" | "/", _), Self::Setting | Self::Unknown) => Self::Setting,
            (Self::Setting, Self::Setting | Self::Text(..)) => Self::Setting,
            (Self::Text(..), _) | (_, Self::Text(..)) => Self::Unknown,
            (Self::Router(_), Self::Router(_)) => other,
            (Self::Router(_) | Self::Object(_), Self::Unknown | Self::Handler(_) | Self::Closure(..)) => self,
            (Self::Function(..) | Self::Closure(..), Self::Function(..) | Self::Closure(..)) => Self::Unknown,
            _ => other,
        }
    }

    /// The same, as code at a depth of calls has it.
    pub fn at_depth(self, depth: usize) -> Self {
        if let Self::Text(text, own) = self { Self::Text(text, own.min(depth)) } else { self }
    }

    pub fn is_key(self, other: Self) -> bool {
        match (self, other) {
            (Self::Text(one, _), Self::Text(other, _)) => one == other,
            (Self::Number(one), Self::Number(other)) => one == other,
            _ => false,
        }
    }

    /// What a field or function of this name gives, where its code does not say.
    pub fn named(name: &str) -> Self {
        const WORDS: [&str; 7] = ["prefix", "basepath", "baseurl", "rootpath", "subpath", "suburl", "contextpath"];
        let name = name.replace('_', "");
        if name.eq_ignore_ascii_case("getenv") || says(&name, &WORDS) { Self::Setting } else { Self::Unknown }
    }
}
