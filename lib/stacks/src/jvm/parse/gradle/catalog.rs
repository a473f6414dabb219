//! Version catalogs, such as `gradle/libs.versions.toml`.

use std::collections::BTreeMap;

use forge_parse::{FactsBuilder, config::is_plain_value};
use toml::de::{DeTable, DeValue};

use super::Catalog;

pub(super) fn read(builder: &mut FactsBuilder) -> Catalog {
    let root = match DeTable::parse(builder.text) {
        Ok(root) => DeValue::Table(root.into_inner()),
        Err(error) => {
            builder.error("syntax-error", error.span().map(|span| span.start), "the TOML is malformed");
            return Catalog::default();
        }
    };
    let section = |name: &str| {
        let entries = field(&root, name).and_then(DeValue::as_table).into_iter().flatten();
        entries.map(|(alias, value)| (accessor(alias.get_ref()), value.get_ref()))
    };
    let libraries: BTreeMap<String, String> =
        section("libraries").filter_map(|(alias, library)| Some((alias, coordinates(&root, library)?))).collect();
    let mut entries: Vec<(String, &str)> = libraries.iter().map(|(alias, it)| (alias.clone(), &**it)).collect();
    for (alias, bundle) in section("bundles") {
        let members = bundle.as_array().into_iter().flatten().filter_map(|member| member.get_ref().as_str());
        let members = members.filter_map(|member| libraries.get(&accessor(member)));
        entries.extend(members.map(|library| (format!("bundles.{alias}"), &**library)));
    }
    for (alias, plugin) in section("plugins") {
        let id = text(plugin, "id").or_else(|| plugin.as_str()?.split(':').next());
        entries.extend(id.map(|id| (format!("plugins.{alias}"), id)));
    }
    entries.retain(|(_, value)| is_plain_value(value));
    entries.sort();
    Catalog { entries: entries.iter().map(|(alias, value)| (builder.intern(alias), builder.intern(value))).collect() }
}

fn accessor(alias: &str) -> String {
    alias.replace(['-', '_'], ".")
}

fn coordinates(root: &DeValue, library: &DeValue) -> Option<String> {
    let module = match library.as_str().or_else(|| text(library, "module")) {
        Some(module) => module.to_owned(),
        None => format!("{}:{}", text(library, "group")?, text(library, "name")?),
    };
    let version = field(library, "version").and_then(|version| {
        let version = text(version, "ref").map_or(Some(version), |name| field(field(root, "versions")?, name))?;
        version.as_str().or_else(|| ["strictly", "require", "prefer"].iter().find_map(|rule| text(version, rule)))
    });
    Some(version.map_or_else(|| module.clone(), |version| format!("{module}:{version}")))
}

fn field<'a, 't>(table: &'a DeValue<'t>, name: &str) -> Option<&'a DeValue<'t>> {
    Some(table.get(name)?.get_ref())
}

fn text<'a>(table: &'a DeValue, name: &str) -> Option<&'a str> {
    field(table, name)?.as_str()
}
