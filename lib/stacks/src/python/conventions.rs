//! How Python code is used without an edge.

use forge_records::{
    Adapter,
    graph::{EdgeKind, File, Node, NodeKind, SymbolKind},
    paths,
};

use crate::conventions::{self, Conventions, Imports, Spelling};

pub static CONVENTIONS: Conventions = Conventions {
    extensions: &["py", "pyi", "pyx"],
    linked_adapters: &[Adapter::Python],
    component_files: &[],
    is_resolved_by_types: false,
    imports: Some(Imports {
        index_stem: "__init__",
        declarations_mark: None,
        is_export: |line| line.starts_with("__all__"),
    }),
    is_named_in: |path| NAMING_EXTENSIONS.contains(&paths::extension(path)),
    spellings,
    is_loaded_by_place,
    may_be_called,
    derived_marks: &[],
    signs: &[],
};

/// Templates, notebooks and scripts.
const NAMING_EXTENSIONS: [&str; 8] = ["htm", "html", "ipynb", "j2", "jinja", "jinja2", "mako", "sh"];

/// Django and Celery import these from each application, or by a name in a setting.
const LOADED_MODULES: [&str; 8] = ["admin", "apps", "asgi", "models", "settings", "tasks", "urls", "wsgi"];
const LOADED_FOLDERS: [&str; 3] = ["management", "migrations", "templatetags"];

/// These neither call nor keep what they decorate.
const INERT_DECORATORS: [&str; 17] = [
    "abstractmethod",
    "asynccontextmanager",
    "cache",
    "cached_property",
    "classmethod",
    "contextmanager",
    "dataclass",
    "deleter",
    "final",
    "lru_cache",
    "overload",
    "override",
    "property",
    "runtime_checkable",
    "setter",
    "staticmethod",
    "total_ordering",
];

fn spellings(target: Node, file: File) -> Vec<Spelling> {
    let name = if target.kind() == NodeKind::File { conventions::module_name(file.path()) } else { target.name() };
    vec![Spelling::Word(name.to_owned())]
}

fn is_loaded_by_place(path: &str) -> bool {
    matches!(paths::stem(path), "conftest" | "__main__") || is_loaded_by_django(path)
}

pub fn is_loaded_by_django(path: &str) -> bool {
    let mut folders = paths::parent(path).split('/');
    LOADED_MODULES.contains(&paths::stem(path))
        || folders
            .any(|folder| LOADED_FOLDERS.contains(&folder) || LOADED_MODULES.contains(&folder) && folder != "apps")
}

pub fn is_inert_decorator(dotted: &str) -> bool {
    INERT_DECORATORS.contains(&dotted.rsplit('.').next().unwrap_or(dotted))
}

fn may_be_called(target: Node, head: &[&str]) -> bool {
    let (name, owner) = (target.name(), target.parent().filter(|parent| parent.kind() != NodeKind::File));
    let is_special =
        name.starts_with("__") && name.ends_with("__") && target.symbol_kind() != Some(SymbolKind::Constructor);
    is_special
        || conventions::annotations(head).any(|decorator| !is_inert_decorator(decorator))
        || owner.is_some_and(|class| !library_bases(class).is_empty())
        || owner.is_none() && target.file().is_some_and(|file| is_loaded_by_place(file.path()))
}

/// The bases and metaclasses that a class and its ancestors take from libraries, as they are written. One that cannot be
/// read is `…`.
pub fn library_bases(class: Node<'_>) -> Vec<&str> {
    let mut found = Vec::new();
    for class in with_ancestors(class) {
        let Some((_, list)) = class.signature().strip_prefix("class ").and_then(|head| head.split_once('(')) else {
            continue;
        };
        let (own, mut depth): (Vec<&str>, _) = (bases(class).map(Node::name).collect(), 0);
        let parts = list.split(|mark| {
            depth += i32::from(mark == '[') - i32::from(mark == ']');
            mark == ',' && depth == 0
        });
        for part in parts {
            let name = part.trim_matches([' ', ')']).split('[').next().unwrap_or_default();
            let name = if part.contains('…') { "…" } else { name.rsplit('.').next().unwrap_or(name) };
            found.extend(
                (!own.contains(&name) && !matches!(name, "ABC" | "Generic" | "Protocol" | "object")).then_some(name),
            );
        }
    }
    found
}

pub fn with_ancestors(class: Node<'_>) -> Vec<Node<'_>> {
    let (mut all, mut next) = (vec![class], 0);
    while let Some(&class) = all.get(next) {
        for base in bases(class) {
            if all.iter().all(|known| known.index != base.index) {
                all.push(base);
            }
        }
        next += 1;
    }
    all
}

fn bases(class: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    class.outgoing().filter(|edge| edge.kind() == EdgeKind::Extends).map(|edge| edge.to())
}
