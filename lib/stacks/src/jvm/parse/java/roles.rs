//! Recognises test cases, test suites and the places where a program starts.

use forge_records::graph::{Metadata, NodeKind};

use super::{syntax::*, *};

/// Whether a class annotation of this name makes Spring's test framework load an application context. Every test
/// slice of Spring Boot is named like `WebMvcTest`, and projects name their own compositions the same way.
pub fn loads_spring_context(annotation: &str) -> bool {
    const OTHERS: [&str; 4] = ["ContextConfiguration", "ContextHierarchy", "SpringJUnitConfig", "SpringJUnitWebConfig"];
    let name = simple_name(annotation);
    OTHERS.contains(&name) || name.ends_with("Test") && annotation.starts_with("org.springframework.")
}

impl Reader<'_, '_> {
    pub(super) fn is_test(&self, class: Node, method: Node, name: &str, modifiers: Modifiers) -> bool {
        if modifiers.has(Modifiers::STATIC | Modifiers::PRIVATE | Modifiers::ABSTRACT) {
            return false;
        }
        let returns_nothing = || method.types().next().is_some_and(|returns| self.text(returns) == "void");
        let is_marked = self.annotation_names(method).any(|annotation| match simple_name(annotation) {
            "Test" | "TestFactory" | "TestTemplate" | "Theory" => {
                self.is_from(annotation, "org.junit.") || self.is_from(annotation, "org.testng.")
            }
            "BeforeTest" | "AfterTest" => false,
            // JUnit's `ParameterizedTest` and `RepeatedTest`, and the annotations that projects compose from them.
            name => name.ends_with("Test") && returns_nothing(),
        });
        let is_plain = || modifiers.has(Modifiers::PUBLIC) && returns_nothing();
        let is_junit_3 = || {
            let superclass = class.child(Kind::Superclass).and_then(Node::first).map(|it| self.text(it));
            superclass.is_some_and(|it| it.ends_with("TestCase"))
        };
        let is_in_testng_class = || {
            self.annotation_names(class).any(|it| simple_name(it) == "Test" && self.is_from(it, "org.testng."))
                && self.annotation_names(method).next().is_none()
        };
        is_marked || is_plain() && (name.starts_with("test") && is_junit_3() || is_in_testng_class())
    }

    pub(super) fn mark_main(&mut self, declaration: DeclarationId, method: Node, modifiers: Modifiers) {
        let parameter = method.child(Kind::FormalParameters).and_then(Node::first).map(|it| self.text(it));
        let takes_arguments = parameter.is_some_and(|it| it.contains("String") && it.contains(['[', '.']));
        let is_compact = parameter.is_none() && self.place.owner.is_none();
        if takes_arguments && !modifiers.has(Modifiers::PRIVATE) || is_compact {
            self.builder.set_metadata(declaration, Metadata::from_iter([("entryPoint".to_owned(), true.into())]));
        }
    }

    /// Looks at a class that has been read whole.
    pub(super) fn assign_roles(&mut self, index: ClassIndex, node: Node) {
        let class = self.unit[index];
        let Some(declaration) = class.declaration else { return };
        let mut metadata = Metadata::new();
        if self.annotation_names(node).any(|name| simple_name(name) == "SpringBootApplication") {
            metadata.insert("entryPoint".to_owned(), true.into());
        }
        let has_tests = self.builder.declarations[declaration.index()..]
            .iter()
            .any(|it| it.parent == Some(declaration) && matches!(it.kind, NodeKind::Test | NodeKind::TestSuite));
        // A class that build tools would run by its name may have all its cases from its superclass.
        let inherits_tests = class.outer.is_none()
            && node.child(Kind::Superclass).is_some()
            && !class.modifiers.has(Modifiers::ABSTRACT)
            && ["Test", "Tests", "IT"].iter().any(|end| self.builder[class.name].ends_with(end));
        if has_tests || inherits_tests {
            self.builder.declarations[declaration.index()].kind = NodeKind::TestSuite;
            metadata.insert("className".to_owned(), self.binary_name(index).into());
            if self.annotation_names(node).any(|name| loads_spring_context(self.imported(name))) {
                metadata.insert("springContext".to_owned(), true.into());
            }
        }
        if !metadata.is_empty() {
            self.builder.set_metadata(declaration, metadata);
        }
    }

    fn binary_name(&self, index: ClassIndex) -> String {
        let (class, package) = (&self.unit[index], &self.builder[self.unit.package]);
        match class.outer {
            Some(outer) => format!("{}${}", self.binary_name(outer), &self.builder[class.name]),
            None if package.is_empty() => self.builder[class.name].to_owned(),
            None => format!("{package}.{}", &self.builder[class.name]),
        }
    }

    /// The qualified name if an import gives it, and else the name as it is.
    fn imported<'s>(&'s self, name: &'s str) -> &'s str {
        let mut imports = self.unit.imports.iter().map(|&Import(_, path, _)| &self.builder[path]);
        imports.find(|path| path.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'))).unwrap_or(name)
    }

    /// Whether a type's name may be of a package that starts with `prefix`.
    fn is_from(&self, name: &str, prefix: &str) -> bool {
        let is_whole_package = |&Import(kind, path, _)| {
            kind == ImportKind::Types && prefix.strip_suffix('.').is_some_and(|it| self.builder[path].starts_with(it))
        };
        match self.imported(name) {
            qualified if qualified.contains('.') => qualified.starts_with(prefix),
            _ => self.unit.imports.iter().any(is_whole_package),
        }
    }
}
