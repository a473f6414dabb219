//! Whether a declaration is one that a framework or library may call, with no use in the repository.

use forge_lookup::source;
use forge_records::graph::{Node, NodeKind, SymbolKind};
use forge_stacks::conventions::{self, conventions_of};
use forge_store::Map;

pub fn may_call(map: &Map, target: Node) -> bool {
    let Some((file, at)) = target.file().zip(target.location()) else { return false };
    let own = conventions_of(file.path());
    if target.kind() == NodeKind::File || target.kind() == NodeKind::UiComponent && target.key() == "<default>" {
        // Any stack may load a file that is in the languages of none.
        let mut loaders = conventions::all().filter(|stack| own.is_none_or(|own| own == *stack));
        return loaders.any(|stack| (stack.is_loaded_by_place)(file.path()));
    }
    if target.metadata().contains_key("entryPoint") || is_handed_over(target) {
        return true;
    }
    let Some(own) = own else { return false };
    let text = source::text(map, file).unwrap_or_default();
    let head: Vec<&str> = source::lines(&text, at.start_line..=at.line).collect();
    (own.may_be_called)(target, &head)
}

/// Whether it is a method of an object that is written where it is passed.
fn is_handed_over(target: Node) -> bool {
    let Some(owner) = target.parent().filter(|_| target.symbol_kind() == Some(SymbolKind::Method)) else {
        return false;
    };
    match owner.kind() {
        NodeKind::File => target.receiver().is_none(),
        NodeKind::UiComponent => false,
        _ => matches!(owner.symbol_kind(), Some(SymbolKind::Function | SymbolKind::Method)),
    }
}
