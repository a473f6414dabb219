//! The closed sets of names in a graph.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Defines an enum that is one byte in a table and a kebab-case word everywhere else.
macro_rules! kinds {
    ($(#[$doc:meta])* $name:ident { $($variants:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[derive(strum::Display, strum::FromRepr, strum::IntoStaticStr)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        #[repr(u8)]
        pub enum $name { $($variants)* }
    };
}

kinds!(NodeKind {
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
});

kinds!(
    /// What a declaration is in its own language.
    SymbolKind {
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
);

kinds!(EdgeKind {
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
});

kinds!(
    /// How a node or edge is known.
    Assurance {
        /// Configuration says so.
        Declared,
        /// It was read from code.
        Syntactic,
        /// A binding or a type was followed.
        Resolved,
        /// A convention suggests it.
        Inferred,
    }
);

kinds!(Resolution { Complete, Partial, Unresolved });

kinds!(FileStatus {
    Analyzed,
    /// The file gives only its words.
    Unsupported,
    /// The file gives what could be read of it, and a diagnostic.
    Error,
});

kinds!(Severity { Error, Warning, Info });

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
