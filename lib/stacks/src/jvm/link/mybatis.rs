//! Joins the methods of a MyBatis mapper interface to the statements that carry them out.

use forge_link::Fragment;
use forge_parse::DeclarationId;
use forge_records::graph::{EdgeKind, Evidence};

use super::model::Model;
use crate::jvm::parse::mybatis::Mapper;

pub fn link<'f>(model: &Model) -> Fragment<'f> {
    let (repository, mut fragment) = (model.repository, Fragment::default());
    for file in repository.files_with::<Mapper>() {
        let facts = repository.facts(file);
        let Some(mapper) = facts.body::<Mapper>() else { continue };
        let namespace = facts[mapper.namespace].replace('$', ".");
        let Some(interface) = model.qualified(file, &namespace).and_then(|it| it.class()) else { continue };
        for (statement, id) in facts.declarations.iter().zip((0..).map(DeclarationId)) {
            let owners = model.ancestry(interface).known.iter();
            let mut methods = owners.map(|&(owner, _)| model.members(owner).methods_named(&facts[statement.name]));
            for method in methods.find(|methods| !methods.is_empty()).unwrap_or_default() {
                if let (Some((source, _)), Some(declared), Some(from)) =
                    (model.source_of(method.owner), method.declared, method.node)
                {
                    let at = source.facts[declared.declaration].location.position();
                    fragment.edge(EdgeKind::Calls, from, repository.node(file, id), at, Evidence::DECLARED);
                }
            }
        }
    }
    fragment
}
