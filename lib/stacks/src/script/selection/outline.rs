//! A module as a bundler sees it when it shakes a tree: its imports, its exports, and which top-level statement
//! mentions which name. Start at [`Outline::of`].

use std::{borrow::Cow, ops::Range};

use forge_records::paths;
use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};
use rustc_hash::FxHashMap;

use super::mentions::{JSX, Mentions, Moment};
use crate::script::parse::{is_too_deep, vue::markup::Markup};

pub const DEFAULT: &str = "default";

/// The libraries' functions that keep what they are given, and call none of it.
const KEEPERS: [(&str, &[&str]); 4] = [
    ("react", &["forwardRef", "memo", "lazy", "createContext"]),
    ("preact/compat", &["forwardRef", "memo", "lazy", "createContext"]),
    ("vue", &["defineComponent", "defineAsyncComponent", "markRaw"]),
    ("pinia", &["defineStore"]),
];
const JSX_FACTORIES: [&str; 6] = ["React", "h", "jsx", "createElement", "Fragment", "preact"];

#[derive(Default)]
pub struct Outline {
    pub imports: Vec<Import>,
    /// Each exported name with its local one.
    pub exports: Vec<(String, String)>,
    pub parts: Vec<Part>,
    pub by_name: FxHashMap<String, Vec<Site>>,
    /// Any string may be the specifier of an `import()`, a `require` or a mock.
    pub by_literal: FxHashMap<String, Vec<Site>>,
    /// The strings that are sure to be.
    pub specifiers: Vec<String>,
    /// The names that it calls with arguments as it loads, each with its offset.
    pub callees: Vec<(u32, String)>,
    /// Without imports and exports, what it declares may be global.
    pub is_module: bool,
}

pub struct Import {
    pub specifier: String,
    pub at: u32,
    pub bindings: Vec<Binding>,
    /// It is `export * from`.
    pub is_star: bool,
    pub is_type_only: bool,
    /// Whether the module is loaded even by a compiler that drops the imports of types.
    pub is_needed: bool,
    /// What follows the specifier, such as `with { type: "json" }`.
    pub attributes: String,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Binding {
    /// For what is only exported again, a name that no code can mention.
    pub local: String,
    /// `None` is the whole module.
    pub imported: Option<String>,
}

/// A top-level statement other than an import or a list of exports.
pub struct Part {
    /// Its place among the program's statements. The template of a component has none.
    pub statement: Option<usize>,
    pub declares: Vec<String>,
    pub is_type: bool,
    pub running: Vec<Span>,
    pub hidden: Vec<Span>,
}

#[derive(Clone)]
pub struct Site {
    pub part: usize,
    pub member: Option<String>,
    pub moment: Moment,
    pub at: u32,
}

/// The code of a file. In a single-file component, all else is blanked.
pub struct Source<'t> {
    pub code: Cow<'t, str>,
    source_type: SourceType,
    /// Present in a component: the code that runs for each instance.
    setup: Option<Range<usize>>,
}

impl<'t> Source<'t> {
    pub fn new(path: &str, text: &'t str) -> Option<Self> {
        if paths::extension(path) != "vue" {
            let source_type = SourceType::from_path(path).ok()?;
            let source_type = if source_type.is_javascript() { SourceType::jsx() } else { source_type };
            return Some(Self { code: text.into(), source_type: source_type.with_unambiguous(true), setup: None });
        }
        let (mut code, mut source_type, mut setup) = (vec![b' '; text.len()], SourceType::jsx(), 0..0);
        for block in Markup::read(text).blocks.iter().filter(|block| block.element.name.text == "script") {
            code[block.content.clone()].copy_from_slice(text[block.content.clone()].as_bytes());
            // A line of comment ends with its block.
            *code.get_mut(block.content.end)? = b'\n';
            match block.element.attribute("lang").map(|lang| lang.text) {
                Some("ts") => source_type = SourceType::ts(),
                Some("tsx") => source_type = SourceType::tsx(),
                _ => {}
            }
            if block.element.attribute("setup").is_some() {
                setup = block.content.clone();
            }
        }
        let code = String::from_utf8(code).ok()?.into();
        Some(Self { code, source_type: source_type.with_module(true), setup: Some(setup) })
    }

    pub fn is_component(&self) -> bool {
        self.setup.is_some()
    }

    /// `None` if it has any error.
    pub fn parse<'s>(&'s self, allocator: &'s Allocator) -> Option<Program<'s>> {
        if is_too_deep(&self.code) {
            return None;
        }
        let options =
            ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
        let parsed = Parser::new(allocator, &self.code, self.source_type).with_options(options).parse();
        (!parsed.panicked && parsed.diagnostics.errors().next().is_none()).then_some(parsed.program)
    }
}

impl Outline {
    /// `None` if the code does not show what uses what. `wrappers` are the names by which it calls
    /// [functions that call nothing](super::wrappers).
    pub fn of(source: &Source, program: &Program, wrappers: &[String]) -> Option<Self> {
        let mut outline = Self { is_module: source.is_component(), ..Self::default() };
        for declaration in program.body.iter().filter_map(Statement::as_module_declaration) {
            outline.is_module = true;
            outline.add_links(declaration, &source.code);
        }
        let keepers = outline.keepers();
        let keepers: Vec<&str> = keepers.iter().chain(wrappers).map(String::as_str).collect();
        for (index, statement) in program.body.iter().enumerate() {
            let is_setup = source.setup.as_ref().is_some_and(|it| it.contains(&(statement.span().start as usize)));
            outline.add_statement(index, statement, &keepers, is_setup);
        }
        if source.is_component() {
            outline.add_template();
        }
        outline.add_jsx_factories(program);
        let is_value = |local: &String| {
            outline.by_name.get(local).is_some_and(|sites| sites.iter().any(|site| site.moment != Moment::Never))
        };
        let exported: rustc_hash::FxHashSet<&String> = outline.exports.iter().map(|(_, local)| local).collect();
        let is_used = |binding: &Binding| is_value(&binding.local) || exported.contains(&binding.local);
        let used: Vec<bool> = outline.imports.iter().map(|import| import.bindings.iter().any(is_used)).collect();
        for (import, is_used) in outline.imports.iter_mut().zip(used) {
            import.is_needed =
                !import.is_type_only && (is_used || import.bindings.is_empty() || !source.source_type.is_typescript());
        }
        (!outline.by_name.contains_key("eval")).then_some(outline)
    }

    /// Each specifier and other string, with its offset.
    pub fn literals(&self) -> impl Iterator<Item = (u32, &str)> {
        let written = self.by_literal.iter().flat_map(|(text, sites)| sites.iter().map(move |site| (site.at, &**text)));
        self.imports.iter().map(|import| (import.at, &*import.specifier)).chain(written)
    }

    /// Whether the name may mean something that a framework or another script provides without an import.
    pub fn is_free(&self, name: &str) -> bool {
        let is_imported = |binding: &Binding| binding.local == name || binding.imported.as_deref() == Some(name);
        let has_template = self.parts.last().is_some_and(|part| part.statement.is_none());
        (has_template || self.by_name.contains_key(name))
            && !self.imports.iter().flat_map(|import| &import.bindings).any(is_imported)
    }

    fn add_links(&mut self, declaration: &ModuleDeclaration, code: &str) {
        let binding =
            |local: &str, imported: Option<&str>| Binding { local: local.into(), imported: imported.map(Into::into) };
        let mut bindings = Vec::new();
        let mut export_again = |name: &str, imported: Option<&str>| {
            self.exports.push((name.to_owned(), format!("<{name}")));
            bindings.push(binding(&format!("<{name}"), imported));
        };
        let (source, kind) = match declaration {
            ModuleDeclaration::ImportDeclaration(it) => {
                for specifier in it.specifiers.iter().flatten() {
                    let imported = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(it) => Some(it.imported.name().as_str()),
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some(DEFAULT),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    bindings.push(binding(&specifier.local().name, imported));
                }
                (&it.source, it.import_kind)
            }
            ModuleDeclaration::ExportFromDeclaration(it) => {
                for specifier in &it.specifiers {
                    export_again(&specifier.exported.name(), Some(&specifier.local.name()));
                }
                (&it.source, it.export_kind)
            }
            ModuleDeclaration::ExportAllDeclaration(it) => {
                if let Some(name) = &it.exported {
                    export_again(&name.name(), None);
                }
                (&it.source, it.export_kind)
            }
            ModuleDeclaration::ExportNamedDeclaration(it) => {
                let pairs =
                    it.specifiers.iter().map(|it| (it.exported.name().to_string(), it.local.name().to_string()));
                return self.exports.extend(pairs);
            }
            _ => return,
        };
        let attributes = &code[source.span.end as usize..declaration.span().end as usize];
        self.imports.push(Import {
            specifier: source.value.to_string(),
            at: source.span.start,
            is_star: bindings.is_empty() && matches!(declaration, ModuleDeclaration::ExportAllDeclaration(_)),
            bindings,
            is_type_only: kind.is_type(),
            is_needed: true,
            attributes: attributes.chars().filter(|letter| letter.is_alphanumeric()).collect(),
        });
    }

    /// The names under which the module knows [`KEEPERS`].
    fn keepers(&self) -> Vec<String> {
        let mut names = Vec::new();
        for import in &self.imports {
            let Some((_, keepers)) = KEEPERS.iter().find(|(library, _)| *library == import.specifier) else { continue };
            for Binding { local, imported } in &import.bindings {
                match imported.as_deref() {
                    None | Some(DEFAULT) => names.extend(keepers.iter().map(|name| format!("{local}.{name}"))),
                    Some(name) if keepers.contains(&name) => names.push(local.clone()),
                    Some(_) => {}
                }
            }
        }
        names
    }

    fn add_statement<'s>(&mut self, index: usize, statement: &Statement<'s>, keepers: &'s [&'s str], is_setup: bool) {
        let (declaration, is_exported) = match statement {
            Statement::ExportDeclaration(it) => (Some(&it.declaration), true),
            Statement::ImportDeclaration(_) | Statement::ExportNamedDeclaration(_) | Statement::EmptyStatement(_) => {
                return;
            }
            Statement::ExportFromDeclaration(_) | Statement::ExportAllDeclaration(_) => return,
            other => (other.as_declaration(), false),
        };
        let mut declares = declaration.map(declared_names).unwrap_or_default();
        if is_exported {
            self.exports.extend(declares.iter().map(|name| (name.clone(), name.clone())));
        }
        let mut is_type = declaration.is_some_and(|it| it.is_type() || it.declare());
        let mut assigned = None;
        match statement {
            Statement::ExportDefaultDeclaration(it) => {
                let own = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => function.id.as_ref(),
                    ExportDefaultDeclarationKind::ClassDeclaration(class) => class.id.as_ref(),
                    ExportDefaultDeclarationKind::TSInterfaceDeclaration(interface) => Some(&interface.id),
                    _ => None,
                };
                is_type = matches!(it.declaration, ExportDefaultDeclarationKind::TSInterfaceDeclaration(_));
                declares.extend(own.map(|own| own.name.to_string()).into_iter().chain([DEFAULT.to_owned()]));
                self.exports.push((DEFAULT.to_owned(), DEFAULT.to_owned()));
            }
            Statement::ExpressionStatement(it) if let Some((owner, value)) = self.added_property(&it.expression) => {
                declares.push(owner);
                assigned = Some(value);
            }
            _ => {}
        }
        let is_inert = match declaration {
            Some(Declaration::TSNamespaceDeclaration(_) | Declaration::TSImportEqualsDeclaration(_)) => false,
            _ => !declares.is_empty(),
        };
        let mentions = Mentions::of(keepers, |mentions| match assigned {
            _ if is_type => mentions.at(Moment::Never, |it| it.visit_statement(statement)),
            _ if is_setup || holds_tests(statement) => mentions.at(Moment::Later, |it| it.visit_statement(statement)),
            Some(value) => mentions.visit_expression(value),
            None if is_inert => mentions.visit_statement(statement),
            None => mentions.running(statement.span(), |it| it.visit_statement(statement)),
        });
        if is_setup && !is_type {
            declares.push(DEFAULT.to_owned());
        }
        let part = self.parts.len();
        for mention in mentions.all {
            let site = Site { part, member: mention.member.map(Into::into), moment: mention.moment, at: mention.at };
            let sites = if mention.is_literal { &mut self.by_literal } else { &mut self.by_name };
            match sites.get_mut(mention.name) {
                Some(sites) => sites.push(site),
                None => _ = sites.insert(mention.name.to_owned(), vec![site]),
            }
        }
        self.specifiers.extend(mentions.specifiers.iter().map(|&specifier| specifier.to_owned()));
        self.callees.extend(mentions.callees.iter().map(|&(at, name)| (at, name.to_owned())));
        let Mentions { running, hidden, .. } = mentions;
        self.parts.push(Part { statement: Some(index), declares, is_type, running, hidden });
    }

    /// `Button.displayName = value` adds to the declaration of `Button`. Any other object may be shared under another
    /// name, so only the names of components and classes count.
    fn added_property<'e, 's>(&self, expression: &'e Expression<'s>) -> Option<(String, &'e Expression<'s>)> {
        let Expression::AssignmentExpression(assignment) = expression else { return None };
        let AssignmentTarget::StaticMemberExpression(member) = &assignment.left else { return None };
        let name = member.object.get_identifier_reference()?.name.as_str();
        let is_own =
            self.parts.last().is_some_and(|part| part.declares.iter().any(|it| it == name) && part.running.is_empty());
        (is_own && assignment.right.is_literal()).then(|| (name.to_owned(), &assignment.right))
    }

    /// A template may use anything that its scripts import or declare.
    fn add_template(&mut self) {
        let imported = self.imports.iter().flat_map(|import| &import.bindings).map(|binding| &binding.local);
        let names: Vec<String> = imported.chain(self.parts.iter().flat_map(|part| &part.declares)).cloned().collect();
        let site = Site { part: self.parts.len(), member: None, moment: Moment::Later, at: 0 };
        for name in names {
            self.by_name.entry(name).or_default().push(site.clone());
        }
        let declares = vec![DEFAULT.to_owned()];
        self.parts.push(Part { statement: None, declares, is_type: false, running: Vec::new(), hidden: Vec::new() });
        self.exports.push((DEFAULT.to_owned(), DEFAULT.to_owned()));
    }

    /// JSX may be compiled to calls of a function that a pragma or a setting names, and that nothing else mentions.
    fn add_jsx_factories(&mut self, program: &Program) {
        let Some(mut sites) = self.by_name.get(JSX).cloned() else { return };
        sites.dedup_by_key(|site| (site.part, site.moment));
        let comments = program.comments.iter().map(|comment| comment.span.source_text(program.source_text));
        let pragmas = comments.filter(|text| text.contains("@jsx")).flat_map(|text| text.split([' ', '.', '*', '\n']));
        let imports = self.imports.iter().filter(|import| !import.is_type_only);
        let imported = imports.flat_map(|import| &import.bindings).map(|binding| &*binding.local);
        let unmentioned = imported.filter(|name| !name.starts_with('<') && !self.by_name.contains_key(*name));
        let names: Vec<String> = unmentioned.chain(pragmas).chain(JSX_FACTORIES).map(str::to_owned).collect();
        for name in names {
            self.by_name.entry(name).or_default().extend(sites.iter().cloned());
        }
    }
}

fn declared_names(declaration: &Declaration) -> Vec<String> {
    match declaration {
        Declaration::VariableDeclaration(variables) => {
            let names = variables.declarations.iter().flat_map(|variable| variable.id.get_binding_identifiers());
            names.map(|name| name.name.to_string()).collect()
        }
        other => other.id().map(|name| name.name.to_string()).into_iter().collect(),
    }
}

/// The block under `if (import.meta.vitest)` runs only when its own file is the test.
fn holds_tests(statement: &Statement) -> bool {
    let Statement::IfStatement(branch) = statement else { return false };
    matches!(&branch.test, Expression::StaticMemberExpression(member)
        if member.property.name == "vitest" && matches!(member.object, Expression::ImportMeta(_)))
        && branch.alternate.is_none()
}
