//! Which classes Surefire and Failsafe run in a module, by the patterns of its POM and of the parents in the repository.

use forge_records::{
    glob,
    graph::{EdgeKind, File, Node, NodeKind},
    paths,
};

use crate::selection::Scene;

/// Parents can name each other in a cycle.
const MOST_PARENTS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Plugin {
    Surefire,
    Failsafe,
}

#[derive(Default)]
pub struct Patterns {
    includes: Vec<String>,
    excludes: Vec<String>,
    /// Those of profiles and executions, which may or may not hold.
    doubtful_includes: Vec<String>,
    doubtful_excludes: Vec<String>,
    /// Whether something else chooses the tests, such as a suite file.
    is_unknown: bool,
    /// What a parent outside the repository may have added to the defaults is not known.
    may_include_more: bool,
    /// The default names of the other plugin.
    foreign: &'static [&'static str],
}

impl Plugin {
    fn artifact(self) -> &'static str {
        match self {
            Self::Surefire => "maven-surefire-plugin",
            Self::Failsafe => "maven-failsafe-plugin",
        }
    }

    fn defaults(self) -> &'static [&'static str] {
        match self {
            Self::Surefire => &["**/Test*", "**/*Test", "**/*Tests", "**/*TestCase"],
            Self::Failsafe => &["**/IT*", "**/*IT", "**/*ITCase"],
        }
    }
}

impl Patterns {
    pub fn of(scene: &Scene, test: File, plugin: Plugin) -> Self {
        let other = if plugin == Plugin::Surefire { Plugin::Failsafe } else { Plugin::Surefire };
        let mut patterns = Self { foreign: other.defaults(), ..Self::default() };
        let own = paths::ancestors(test.path()).find_map(|above| scene.graph.file_at(&paths::child(above, "pom.xml")));
        for pom in std::iter::successors(own, |&pom| parent(pom)).take(MOST_PARENTS) {
            match scene.text(pom).and_then(|text| roxmltree::Document::parse(text).ok()) {
                Some(document) => patterns.add(&document, plugin, parent(pom).is_none()),
                None => patterns.is_unknown = true,
            }
        }
        if patterns.includes.is_empty() {
            patterns.includes.extend(plugin.defaults().iter().map(|&pattern| pattern.to_owned()));
        } else {
            patterns.may_include_more = false;
        }
        patterns
    }

    /// Whether the plugin runs a class, if that is known.
    pub fn take(&self, class: &str) -> Option<bool> {
        let path = class.replace('.', "/");
        let matches = |patterns: &[String]| patterns.iter().any(|pattern| glob::overlap(pattern, &path));
        if self.is_unknown || matches(&self.doubtful_excludes) {
            None
        } else if matches(&self.excludes) {
            // An execution may take what the plugin as a whole leaves out.
            (!matches(&self.doubtful_includes)).then_some(false)
        } else if matches(&self.includes) {
            Some(true)
        } else {
            let is_foreign = self.foreign.iter().any(|pattern| glob::overlap(pattern, &path));
            (!matches(&self.doubtful_includes) && (is_foreign || !self.may_include_more)).then_some(false)
        }
    }

    /// A module's own list replaces that of its parent, so the nearest POM comes first.
    fn add(&mut self, document: &roxmltree::Document, plugin: Plugin, is_last: bool) {
        let artifact = |node: roxmltree::Node| {
            let id = node.children().find(|child| child.has_tag_name("artifactId"));
            id.and_then(|id| id.text()).unwrap_or_default().trim().to_owned()
        };
        if is_last && let Some(parent) = document.root_element().children().find(|it| it.has_tag_name("parent")) {
            self.may_include_more = artifact(parent) != "spring-boot-starter-parent";
        }
        let uses = document.descendants().filter(|it| it.has_tag_name("plugin") && artifact(*it) == plugin.artifact());
        for setting in uses.flat_map(|node| node.descendants()) {
            let name = setting.tag_name().name();
            self.is_unknown |=
                matches!(name, "suiteXmlFiles" | "includesFile" | "excludesFile" | "test" | "dependenciesToScan");
            if !matches!(name, "includes" | "excludes") {
                continue;
            }
            let texts = setting.descendants().filter(|node| node.is_text()).filter_map(|node| node.text());
            let written: Vec<&str> =
                texts.flat_map(|it| it.split(',')).map(str::trim).filter(|it| !it.is_empty()).collect();
            self.is_unknown |= written.iter().any(|pattern| pattern.contains(['%', '!', '#', '{']));
            let is_doubtful = setting.ancestors().any(|it| it.has_tag_name("profile") || it.has_tag_name("execution"))
                || setting.attributes().len() > 0;
            let (sure, doubtful) = match name {
                "includes" => (&mut self.includes, &mut self.doubtful_includes),
                _ => (&mut self.excludes, &mut self.doubtful_excludes),
            };
            if is_doubtful {
                doubtful.extend(written.into_iter().map(as_glob));
            } else if sure.is_empty() {
                sure.extend(written.into_iter().map(as_glob));
            }
        }
    }
}

/// `**/shop/*Test` for `shop/*Test.java`, and for `shop.*Test`.
fn as_glob(pattern: &str) -> String {
    let bare = [".java", ".class", ".*"].iter().find_map(|end| pattern.strip_suffix(end)).unwrap_or(pattern);
    format!("**/{}", bare.trim_start_matches("**/").replace('.', "/"))
}

fn parent(pom: File<'_>) -> Option<File<'_>> {
    let packages = pom.nodes().filter(|node| node.kind() == NodeKind::Package);
    let mut needs = packages.flat_map(Node::outgoing).filter(|edge| edge.kind() == EdgeKind::DependsOn);
    needs.find(|edge| edge.metadata().get("relation").is_some_and(|relation| relation == "parent"))?.to().file()
}
