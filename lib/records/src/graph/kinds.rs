//! The closed sets of names in a graph.

use forge_wording::words;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

words! {
    NodeKind in "kebab-case" {
        Component,
        File,
        Package,
        Dependency,
        Symbol,
        Store,
        UiComponent,
        Page,
        Endpoint,
        HttpCall,
        Test,
        TestSuite,
        BuildStage,
        Image,
        ContainerService,
        Network,
        Volume,
        Event,
    }
}

words! {
    /// What a declaration is in its own language.
    SymbolKind in "kebab-case" {
        Class,
        Interface,
        Enum,
        EnumMember,
        Record,
        Annotation,
        TypeAlias,
        Namespace,
        Function,
        Method,
        Constructor,
        Field,
        Variable,
        /// A statement of a MyBatis mapper.
        Statement,
    }
}

words! {
    EdgeKind in "kebab-case" {
        Contains,
        Imports,
        References,
        Calls,
        Extends,
        Implements,
        Overrides,
        Renders,
        RoutesTo,
        Requests,
        HandledBy,
        DependsOn,
        TestExercises,
        TestReferences,
        TestFileDependsOn,
        Builds,
        BuildsFrom,
        CopiesFrom,
        ConnectsTo,
        Mounts,
        Publishes,
    }
}

words! {
    /// How a node or edge is known.
    Assurance in "kebab-case" {
        /// Configuration says so.
        Declared,
        /// It was read from code.
        Syntactic,
        /// A binding or a type was followed.
        Resolved,
        /// A convention suggests it.
        Inferred,
    }
}

words! {
    Resolution in "kebab-case" { Complete, Partial, Unresolved }
}

words! {
    FileStatus in "kebab-case" {
        Analyzed,
        /// The file gives only its words.
        Unsupported,
        /// The file gives what could be read of it, and a diagnostic.
        Error,
    }
}

words! {
    Severity in "kebab-case" { Error, Warning, Info }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub assurance: Assurance,
    pub resolution: Resolution,
}

impl Evidence {
    pub const DECLARED: Self = Self::complete(Assurance::Declared);
    pub const SYNTACTIC: Self = Self::complete(Assurance::Syntactic);
    pub const RESOLVED: Self = Self::complete(Assurance::Resolved);
    pub const INFERRED: Self = Self::complete(Assurance::Inferred);

    const fn complete(assurance: Assurance) -> Self {
        Self { assurance, resolution: Resolution::Complete }
    }

    pub const fn with(self, resolution: Resolution) -> Self {
        Self { resolution, ..self }
    }
}
