//! Whether declaring a function or class hands it to code that never names it. Start at [`is_used_unnamed`].

use forge_records::graph::{EdgeKind, File, Node, NodeKind};

use crate::{
    python::{
        conventions::{is_inert_decorator, library_bases, with_ancestors},
        parse::syntax::MAIN,
    },
    selection::{Scene, role},
};

/// Of the bases that libraries offer, these keep no list of their subclasses.
const INERT_BASES: [&str; 20] = [
    "BaseModel",
    "BaseSettings",
    "Enum",
    "Flag",
    "IntEnum",
    "IntFlag",
    "Mapping",
    "MutableMapping",
    "NamedTuple",
    "Sequence",
    "StrEnum",
    "Thread",
    "TypedDict",
    "UserDict",
    "dict",
    "int",
    "list",
    "metaclass=ABCMeta",
    "str",
    "tuple",
];
const INERT_BASE_ENDINGS: [&str; 4] = ["Error", "Exception", "TestCase", "Warning"];
/// The libraries of such bases make instances themselves, even of a class that the repository's code makes too.
const DECLARATIVE_WORDS: [&str; 10] =
    ["Abstract", "Declarative", "Document", "Entity", "Model", "Schema", "Table", "Task", "metaclass=", "…"];

/// Plugins of pytest ask for the fixtures whose names start so.
const PLUGIN_FIXTURES: [&str; 9] =
    ["anyio_", "app", "base_url", "browser_", "celery_", "django_", "docker_", "event_loop", "vcr"];

/// For a unit at the top of a module.
pub fn is_used_unnamed(scene: &Scene, file: File, unit: Node) -> bool {
    let (name, metadata) = (unit.name(), unit.metadata());
    // Such as a module's `__getattr__`, and the hooks of pytest.
    if name.starts_with("__") && name != MAIN || name.starts_with("pytest_") {
        return true;
    }
    if let Some(fixture) = metadata.get("fixture") {
        // One fixture stands in for another of its name, in all that ask for that.
        let overrides = |other: Node| {
            other.index != unit.index
                && other.metadata().contains_key("fixture")
                && other.file().is_some_and(|it| !scene.is_test(it))
        };
        return metadata.contains_key("autouse")
            || fixture != name
            || PLUGIN_FIXTURES.iter().any(|start| name == *start || start.ends_with('_') && name.starts_with(start))
            || unit.incoming().all(|edge| edge.kind() == EdgeKind::Contains)
            || scene.graph.nodes_named(name).any(overrides);
    }
    if matches!(unit.kind(), NodeKind::Test | NodeKind::TestSuite) && scene.is_test(file) {
        return false;
    }
    has_active_decorator(unit) || unit.signature().starts_with("class ") && is_registered_class(scene, unit)
}

fn has_active_decorator(node: Node) -> bool {
    let metadata = node.metadata();
    let mut decorators = metadata.get("decorators").and_then(|it| it.as_array()).into_iter().flatten();
    decorators.any(|decorator| !decorator.as_str().is_some_and(is_inert_decorator))
}

fn is_registered_class(scene: &Scene, class: Node) -> bool {
    let is_inert = |base: &&str| INERT_BASES.contains(base) || INERT_BASE_ENDINGS.iter().any(|end| base.ends_with(end));
    let is_validator = |member: Node| {
        member
            .metadata()
            .get("decorators")
            .is_some_and(|it| ["validator", "serializer"].iter().any(|word| it.to_string().contains(word)))
    };
    let is_declarative =
        |base: &str| base.ends_with("Base") || DECLARATIVE_WORDS.iter().any(|word| base.contains(word));
    let may_register = |base: &&str| !is_inert(base) && (is_declarative(base) || !is_made_by_name(scene, class));
    library_bases(class).iter().any(may_register)
        || with_ancestors(class).into_iter().flat_map(members).any(|member| member.name() == "__init_subclass__")
        || members(class).any(|member| has_active_decorator(member) && !is_validator(member))
}

/// Whether the repository calls or extends a class, and so does not count on a library to find it. That a test makes a
/// class of the product says nothing.
fn is_made_by_name(scene: &Scene, class: Node) -> bool {
    let is_for_tests = |node: Node| node.file().is_some_and(|it| scene.is_test(it) || role::is_test_path(it.path()));
    class.incoming().any(|edge| {
        matches!(edge.kind(), EdgeKind::Calls | EdgeKind::TestExercises | EdgeKind::Extends)
            && (!is_for_tests(edge.from()) || is_for_tests(class))
    })
}

fn members(class: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    class.outgoing().filter(|edge| edge.kind() == EdgeKind::Contains).map(|edge| edge.to())
}
