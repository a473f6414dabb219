//! What documents say of an API, and what code says of the operations in such documents.

use forge_records::graph::{FileId, Location, NodeId};
use serde::{Deserialize, Serialize};

use super::{Endpoint, Method};

#[derive(Default, Serialize, Deserialize)]
pub struct Descriptions {
    pub operations: Vec<Operation>,
    pub named_routes: Vec<NamedRoute>,
    pub implementations: Vec<Implementation>,
}

/// One method and path of a document.
#[derive(Serialize, Deserialize)]
pub struct Operation {
    pub file: FileId,
    pub location: Location,
    pub method: Method,
    /// What the document puts before all its paths.
    pub base: String,
    pub path: String,
    /// Empty if it has none.
    pub name: String,
    /// The kind of document, as answers name it.
    pub format: String,
}

/// The name of the operation that a reported endpoint is.
#[derive(Serialize, Deserialize)]
pub struct NamedRoute {
    pub file: FileId,
    pub method: Method,
    pub path: String,
    pub name: String,
}

/// A handler whose route is in code that a build generates from a document.
#[derive(Serialize, Deserialize)]
pub struct Implementation {
    /// That of the operation, apart from letter case and punctuation.
    pub name: String,
    /// Its path is what the code puts before the operation's, and its method means nothing.
    pub endpoint: Endpoint,
}

impl Descriptions {
    pub(super) fn absorb(&mut self, Self { operations, named_routes, implementations }: Self) {
        self.operations.extend(operations);
        self.named_routes.extend(named_routes);
        self.implementations.extend(implementations);
    }

    pub(super) fn renumber(&mut self, file: &impl Fn(FileId) -> FileId, node: &impl Fn(NodeId) -> NodeId) {
        let Self { operations, named_routes, implementations } = self;
        operations.iter_mut().for_each(|operation| operation.file = file(operation.file));
        named_routes.iter_mut().for_each(|route| route.file = file(route.file));
        implementations.iter_mut().for_each(|implementation| implementation.endpoint.renumber(file, node));
    }
}
