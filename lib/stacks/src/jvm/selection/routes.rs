//! Whether a class may have declared a route before it changed.

use std::cell::LazyCell;

use forge_parse::Facts;
use forge_records::{
    Adapter,
    graph::{File, Graph},
};
use rustc_hash::FxHashMap;

use super::by_stem;
use crate::{
    format_of,
    jvm::parse::java::{self, Type, Unit},
    selection::{FormerRoutes, words::Names},
};

pub fn former_routes(graph: &Graph) -> FormerRoutes<'_> {
    let web_types = LazyCell::new(|| WebTypes::new(graph));
    Box::new(move |changed, before| {
        let facts = before.map(|bytes| format_of(changed.path).parse(bytes));
        if let Some(facts) = facts.filter(|facts| facts.problems.is_empty())
            && let Some(unit) = facts.body()
        {
            return serves(&facts, unit, &web_types);
        }
        // The change may have been to put the mappings in a comment.
        let file = changed.file.filter(|file| file.adapter() == Adapter::Java);
        file.is_none_or(|file| Names::new(["springframework", "controller"]).occur_anywhere_in(file))
    })
}

/// Whether a class is a controller or an application, has a mapping, or builds functional routes.
fn serves(facts: &Facts, unit: &Unit, web_types: &WebTypes) -> bool {
    let is_web_type = |name: &str| {
        let name = name.rsplit('.').next().unwrap_or(name);
        // MapStruct has an annotation that is called just `Mapping`.
        name != "Mapping"
            && ["Mapping", "Exchange", "Controller", "SpringBootApplication"].iter().any(|end| name.ends_with(end))
            || web_types.contains(name)
    };
    let annotations = unit.annotations.iter().map(|annotation| annotation.0);
    let supertypes = unit.type_uses.iter().filter(|it| it.1 != java::Role::Mention).map(|it| it.0);
    let names_web_type = |id| {
        let raw = if let Type::Generic(raw, _) = unit[id] { raw } else { id };
        matches!(unit[raw], Type::Named(name, _) if is_web_type(&facts[name]))
    };
    let is_router =
        |name: &str| name.contains("Route") || name.ends_with(".function") || name.ends_with(".function.server");
    annotations.chain(supertypes).any(names_web_type)
        || unit.imports.iter().any(|import| facts[import.1].starts_with("org.spring") && is_router(&facts[import.1]))
}

/// The repository's own annotations and base classes that may make a controller, by their simple names.
struct WebTypes<'a> {
    by_name: FxHashMap<&'a str, Vec<File<'a>>>,
    marks: Names,
}

impl<'a> WebTypes<'a> {
    fn new(graph: &'a Graph) -> Self {
        Self {
            by_name: by_stem(graph),
            marks: Names::new(["Controller", "RequestMapping", "GetMapping", "PostMapping"]),
        }
    }

    fn contains(&self, name: &str) -> bool {
        self.by_name.get(name).into_iter().flatten().any(|&file| self.marks.occur_in(file))
    }
}
