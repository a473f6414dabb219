//! What a `pom.xml` says of its reactor and its tests.

use forge_records::paths;
use roxmltree::Node;

/// The settings of Surefire and Failsafe under which a failing test does not fail the build, each with the property
/// that stands for it.
const EXCUSES: [(&str, &str); 3] =
    [("skipTests", "skipTests"), ("skip", "maven.test.skip"), ("testFailureIgnore", "maven.test.failure.ignore")];

#[derive(Default)]
pub(super) struct Pom {
    pub artifact: String,
    pub parent: Option<String>,
    pub dependencies: Vec<String>,
    /// Each directory as it is written, with the profile that lists it.
    pub modules: Vec<(String, Option<String>)>,
    /// Maven drops these as soon as another profile of the file is named.
    pub default_profiles: Vec<String>,
    pub late_tests: Vec<LateTests>,
    /// The properties that are true, and would excuse a failing test.
    pub excuses: Vec<String>,
    /// Whether Surefire's own configuration excuses them, which no argument overrides.
    pub is_excused: Option<bool>,
}

/// A plugin that runs tests after the `test` phase.
pub(super) struct LateTests {
    pub profile: Option<String>,
    /// Under `pluginManagement` it only configures whoever declares it.
    pub is_managed: bool,
    pub is_failsafe: bool,
    pub goals: Vec<String>,
}

impl Pom {
    pub fn read(project: Node) -> Self {
        let mut pom = Self { artifact: field(project, "artifactId").to_owned(), ..Self::default() };
        pom.parent = children(project, "parent").next().map(|parent| field(parent, "artifactId").to_owned());
        pom.add_section(project, None);
        for profile in children(project, "profiles").flat_map(|list| children(list, "profile")) {
            let id = Some(field(profile, "id")).filter(|id| !id.is_empty()).unwrap_or("default");
            if children(profile, "activation").any(|activation| field(activation, "activeByDefault") == "true") {
                pom.default_profiles.push(id.to_owned());
            }
            pom.add_section(profile, Some(id));
        }
        pom
    }

    fn add_section(&mut self, section: Node, profile: Option<&str>) {
        let is_active = profile.is_none_or(|id| self.default_profiles.iter().any(|it| it == id));
        let lists = children(section, "modules").chain(children(section, "subprojects"));
        for module in lists.flat_map(|list| list.children()).filter(Node::is_element) {
            let path = text(module).replace('\\', "/");
            let directory = if path.ends_with(".xml") { paths::parent(&path) } else { &path };
            self.modules.push((directory.to_owned(), profile.map(str::to_owned)));
        }
        for dependency in children(section, "dependencies").flat_map(|list| children(list, "dependency")) {
            self.dependencies.push(field(dependency, "artifactId").to_owned());
        }
        let is_true = |name: &str| is_active && children(section, "properties").any(|it| field(it, name) == "true");
        let properties = EXCUSES.iter().map(|(_, property)| *property).chain(["skipITs"]);
        self.excuses.extend(properties.filter(|name| is_true(name)).map(str::to_owned));

        for plugin in children(section, "build").flat_map(|it| it.descendants()).filter(|it| is(*it, "plugin")) {
            let is_failsafe = match field(plugin, "artifactId") {
                "maven-failsafe-plugin" => true,
                "maven-surefire-plugin" => false,
                _ => continue,
            };
            let values = |name: &'static str| plugin.descendants().filter(move |it| is(*it, name)).map(text);
            let is_late = values("phase").any(|phase| phase.ends_with("integration-test") || phase == "verify");
            if is_failsafe || is_late {
                self.late_tests.push(LateTests {
                    profile: profile.map(str::to_owned),
                    is_managed: plugin.ancestors().any(|above| is(above, "pluginManagement")),
                    is_failsafe,
                    goals: values("goal").map(str::to_owned).collect(),
                });
            }
            // An execution of its own may undo what the plugin's configuration says.
            let has_executions = children(plugin, "executions").next().is_some();
            for configuration in children(plugin, "configuration").filter(|_| is_active) {
                for value in EXCUSES.map(|(name, _)| field(configuration, name)) {
                    if let Some(property) = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
                        self.excuses.extend(is_true(property).then(|| property.to_owned()));
                    }
                    if !is_failsafe && !value.is_empty() {
                        *self.is_excused.get_or_insert_default() |= value == "true" && !has_executions;
                    }
                }
            }
        }
    }
}

fn is(element: Node, name: &str) -> bool {
    element.tag_name().name() == name
}

fn children<'a, 't>(parent: Node<'a, 't>, name: &str) -> impl Iterator<Item = Node<'a, 't>> {
    parent.children().filter(move |child| is(*child, name))
}

fn field<'a>(parent: Node<'a, '_>, name: &str) -> &'a str {
    children(parent, name).next().map_or("", text)
}

fn text<'a>(element: Node<'a, '_>) -> &'a str {
    let mut texts = element.children().filter(Node::is_text).filter_map(|child| child.text()).map(str::trim);
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}
