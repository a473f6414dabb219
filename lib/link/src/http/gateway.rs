//! The routes by which an application forwards requests to others.

use serde::{Deserialize, Serialize};

use super::{
    Method,
    url::{self, Origin},
};

#[derive(Serialize, Deserialize)]
pub struct GatewayRoute {
    /// The patterns of the paths that it takes, written as an endpoint's are.
    pub paths: Vec<String>,
    /// Empty for all.
    pub methods: Vec<Method>,
    /// Whether it also tests what a URL does not show, such as a header.
    pub is_conditional: bool,
    pub target: Origin,
    /// In the order in which they are made.
    pub changes: Vec<PathChange>,
}

#[derive(Serialize, Deserialize)]
pub enum PathChange {
    /// Drops this many segments from the start.
    Strip(usize),
    Prefix(String),
    Set(String),
    /// Swaps one start for another, if the path has it.
    Swap {
        from: String,
        to: String,
    },
    Unknown,
}

impl GatewayRoute {
    /// The path that the target is asked for. `None` if that is not known.
    pub(super) fn forwarded(&self, mut path: String) -> Option<String> {
        for change in &self.changes {
            path = match change {
                PathChange::Strip(count) => url::join(url::segments(&path).skip(*count)),
                PathChange::Prefix(prefix) => url::join([&**prefix, &path]),
                PathChange::Set(fixed) => fixed.clone(),
                PathChange::Swap { from, to } => match path.strip_prefix(from) {
                    Some(rest) => url::join([to, rest]),
                    None => path,
                },
                PathChange::Unknown => return None,
            };
        }
        Some(path)
    }
}
