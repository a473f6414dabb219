//! Maven's `pom.xml`.

use forge_parse::{
    Body, FactsBuilder, Str,
    config::{is_plain_value, is_version_setting, xml},
};
use forge_records::graph::{Location, Position};
use roxmltree::Node;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// Any of its strings may hold `${property}` placeholders.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pom {
    pub coordinates: Coordinates,
    pub location: Location,
    pub packaging: Str,
    /// Where the parent's POM is. Empty if it is only to be found by its coordinates.
    pub parent_path: Str,
    pub modules: Vec<Str>,
    /// Only those that can be part of coordinates.
    pub properties: Vec<(Str, Str)>,
    /// With those of every profile.
    pub artifacts: Vec<Artifact>,
}

/// A part that is not stated is empty.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Coordinates {
    pub group: Str,
    pub artifact: Str,
    pub version: Str,
}

/// Another artifact that the POM names.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub coordinates: Coordinates,
    pub role: Role,
    pub scope: Str,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Parent,
    Dependency,
    /// Only gives a version to whoever depends on it.
    Managed,
    Plugin,
    /// An imported bill of materials, an extension, or what a plugin needs.
    Tool,
}

/// No section of a POM holds an artifact further down than this.
const DEEPEST_SECTION: usize = 16;

pub(crate) fn parse(builder: &mut FactsBuilder) {
    let document = xml::parse(builder.text);
    let Some(project) = document.as_ref().map(|it| it.root_element()).filter(|it| it.tag_name().name() == "project")
    else {
        builder.error("syntax-error", None, "the POM is malformed");
        return;
    };
    let elements = |name: &'static str| project.descendants().filter(move |it| it.tag_name().name() == name);
    let parent = xml::children(project, "parent").next();
    let parent_path = match parent.and_then(|parent| xml::children(parent, "relativePath").next()) {
        Some(path) => text(path),
        None => "..",
    };
    let name_offset = xml::children(project, "artifactId").next().map_or(project.range().start, text_offset);
    let modules = elements("module").filter(|it| is_child_of(*it, "modules"));
    let modules = modules.chain(elements("subproject").filter(|it| is_child_of(*it, "subprojects")));
    let pom = Pom {
        coordinates: coordinates(builder, project),
        location: builder.lines.location(name_offset, project.range()),
        packaging: builder.intern(field(project, "packaging")),
        parent_path: builder.intern(parent_path),
        modules: modules.map(|module| builder.intern(text(module))).collect(),
        properties: properties(builder, project),
        artifacts: project.descendants().skip(1).filter_map(|element| artifact(builder, project, element)).collect(),
    };
    builder.set_body(pom);
}

fn artifact(builder: &mut FactsBuilder, project: Node, element: Node) -> Option<Artifact> {
    let name = xml::children(element, "artifactId").next()?;
    let is_within =
        |outer: &str| element.ancestors().take(DEEPEST_SECTION).any(|ancestor| ancestor.tag_name().name() == outer);
    let scope = field(element, "scope");
    let role = match element.tag_name().name() {
        "exclusion" | "exclude" | "relocation" => return None,
        "parent" if element.parent() == Some(project) => Role::Parent,
        "dependency" if scope == "import" => Role::Tool,
        "dependency" if is_within("dependencyManagement") => Role::Managed,
        "dependency" if !is_within("plugin") => Role::Dependency,
        "plugin" if is_within("pluginManagement") => Role::Tool,
        "plugin" => Role::Plugin,
        _ => Role::Tool,
    };
    let mut coordinates = coordinates(builder, element);
    if coordinates.group == Str::EMPTY && element.tag_name().name() == "plugin" {
        coordinates.group = builder.intern("org.apache.maven.plugins");
    }
    Some(Artifact {
        coordinates,
        role,
        scope: builder.intern(scope),
        position: builder.lines.position(text_offset(name)),
    })
}

/// A property can hold a password, so one is kept only if its name or its use says that it is part of coordinates.
fn properties(builder: &mut FactsBuilder, project: Node) -> Vec<(Str, Str)> {
    let is_coordinate = |it: &Node| matches!(it.tag_name().name(), "groupId" | "artifactId" | "version");
    let coordinates = project.descendants().filter(is_coordinate).map(text);
    let used: FxHashSet<&str> =
        coordinates.flat_map(|text| text.split("${").skip(1)).filter_map(|rest| rest.split('}').next()).collect();
    let is_kept = |(name, value): &(&str, &str)| {
        let lower = name.to_ascii_lowercase();
        let is_name = [".group", "groupid", "artifactid"].iter().any(|end| lower.ends_with(end));
        used.contains(name)
            || is_version_setting(name, value)
            || (is_name && !forge_records::secrets::may_name_credential(name))
    };
    let all = xml::children(project, "properties").flat_map(|it| it.children()).filter(Node::is_element);
    let kept = all.map(|property| (property.tag_name().name(), text(property))).filter(is_kept);
    kept.map(|(name, value)| (builder.intern(name), builder.intern(value))).collect()
}

fn coordinates(builder: &mut FactsBuilder, element: Node) -> Coordinates {
    let [group, artifact, version] = ["groupId", "artifactId", "version"].map(|it| builder.intern(field(element, it)));
    Coordinates { group, artifact, version }
}

fn is_child_of(element: Node, name: &str) -> bool {
    element.parent().is_some_and(|parent| parent.tag_name().name() == name)
}

fn field<'a>(element: Node<'a, '_>, name: &str) -> &'a str {
    xml::children(element, name).next().map_or("", text)
}

fn text<'a>(element: Node<'a, '_>) -> &'a str {
    let texts = element.children().filter(Node::is_text).filter_map(|child| child.text()).map(str::trim);
    texts.filter(|text| is_plain_value(text)).find(|text| !text.is_empty()).unwrap_or_default()
}

fn text_offset(element: Node) -> usize {
    element.first_child().unwrap_or(element).range().start
}

impl Body for Pom {
    const KIND: &'static str = "maven";
}
