//! Whether a declaration is one that a framework or library may call, with no use in the repository.

use forge_lookup::source;
use forge_records::{
    graph::{EdgeKind, Node, NodeKind, SymbolKind},
    paths,
};
use forge_store::Map;

/// Annotations that only the compiler or a reader cares for.
const INERT: [&str; 7] =
    ["Deprecated", "FunctionalInterface", "NonNull", "NotNull", "Nullable", "Override", "SuppressWarnings"];
/// The folders whose files Next, Nuxt and their like load by their places.
const LOADED_FOLDERS: [&str; 7] = ["app", "layouts", "middleware", "modules", "pages", "plugins", "routes"];

pub fn may_call(map: &Map, target: Node) -> bool {
    let Some((file, at)) = target.file().zip(target.location()) else { return false };
    let path = file.path();
    let is_loaded = || {
        paths::stem(path).ends_with(".config")
            || paths::stem(path) == "middleware"
            || paths::parent(path).split('/').any(|folder| LOADED_FOLDERS.contains(&folder))
    };
    if target.kind() == NodeKind::File || target.kind() == NodeKind::UiComponent && target.key() == "<default>" {
        return !path.ends_with(".java") && is_loaded();
    }
    if target.metadata().contains_key("entryPoint") || is_expected_of_its_owner(target) {
        return true;
    }
    let Ok(text) = source::text(map, file) else { return false };
    source::lines(&text, at.start_line..=at.line).any(|line| {
        let mut annotations = line.split_whitespace().filter_map(|word| word.strip_prefix('@')?.split('(').next());
        annotations.any(|name| !INERT.contains(&name)) || line.starts_with("export default") && is_loaded()
    })
}

/// Whether it is a method that a library's supertype may declare, a hook of a component, or part of an object that is
/// written where it is passed.
fn is_expected_of_its_owner(target: Node) -> bool {
    let Some(owner) = target.parent().filter(|_| target.symbol_kind() == Some(SymbolKind::Method)) else {
        return false;
    };
    let head = owner.signature();
    match owner.symbol_kind() {
        _ if owner.kind() == NodeKind::UiComponent => is_vue_hook(target.name()),
        Some(SymbolKind::Class | SymbolKind::Enum) if target.signature().split(' ').any(|it| it == "private") => false,
        Some(SymbolKind::Class | SymbolKind::Enum) => {
            let stated = head.matches(" extends ").count()
                + head.split_once(" implements ").map_or(0, |(_, list)| list.split(',').count());
            let known = owner.outgoing().filter(|edge| matches!(edge.kind(), EdgeKind::Extends | EdgeKind::Implements));
            stated > known.count() || matches!(target.name(), "toString" | "equals" | "hashCode" | "toJSON")
        }
        Some(SymbolKind::Function | SymbolKind::Method) => true,
        _ => owner.kind() == NodeKind::File,
    }
}

fn is_vue_hook(name: &str) -> bool {
    const HOOKS: [&str; 12] = [
        "activated",
        "asyncData",
        "created",
        "data",
        "deactivated",
        "destroyed",
        "errorCaptured",
        "mounted",
        "render",
        "setup",
        "unmounted",
        "updated",
    ];
    HOOKS.contains(&name) || name.starts_with("before")
}
