//! Spring.
pub fn brings_context(_: &super::model::Model, _: super::model::ClassId, _: forge_parse::java::Role) -> bool {
    false
}
