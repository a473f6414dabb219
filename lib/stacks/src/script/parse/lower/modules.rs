//! Every way to load a module or to export from one.

use forge_records::graph::SymbolKind;
use oxc_ast::ast::{
    self, Argument, ExportDefaultDeclarationKind, Expression, ImportDeclarationSpecifier, ModuleDeclaration,
    ModuleExportName, TSModuleReference,
};
use oxc_span::{GetSpan, Span};

use super::{functions::is_function, *};

/// Each pattern of a glob carries the negated ones.
const MOST_NEGATED: usize = 16;

impl Lowerer<'_, '_> {
    pub(super) fn module_declaration(&mut self, declaration: &ModuleDeclaration) {
        self.is_module = true;
        match declaration {
            ModuleDeclaration::ImportDeclaration(it) => self.import_declaration(it),
            ModuleDeclaration::ExportDeclaration(it) => {
                self.declaration(&it.declaration, it.span);
                for binding in self.declared_names(&it.declaration) {
                    self.export(self.script[binding].name, self.binding_expr(binding));
                }
            }
            ModuleDeclaration::ExportNamedDeclaration(it) => {
                for specifier in &it.specifiers {
                    let local = match &specifier.local {
                        ModuleExportName::IdentifierReference(name) => self.name(name),
                        other => self.outer_name(&other.name()),
                    };
                    self.export_as(&specifier.exported.name(), local);
                }
            }
            ModuleDeclaration::ExportFromDeclaration(it) => {
                let types = it.specifiers.iter().map(|specifier| specifier.export_kind.is_type());
                let import = self.import_of(&it.source, it.export_kind.is_type() || all_of_some(types));
                for specifier in &it.specifiers {
                    let value = self.imported(import, &specifier.local.name());
                    self.export_as(&specifier.exported.name(), value);
                }
            }
            ModuleDeclaration::ExportAllDeclaration(it) => {
                let import = self.import_of(&it.source, it.export_kind.is_type());
                match &it.exported {
                    Some(name) => {
                        let module = self.push(Expr::Module(import));
                        self.export_as(&name.name(), module);
                    }
                    None => self.script.star_exports.extend(self.namespace.is_none().then_some(import)),
                }
            }
            ModuleDeclaration::ExportDefaultDeclaration(it) => {
                let value = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(inner) => {
                        self.function_declaration(inner, it.span)
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(inner) => self.class_declaration(inner, it.span),
                    ExportDefaultDeclarationKind::TSInterfaceDeclaration(inner) => self.interface(inner, it.span),
                    other => self.default_value(other.to_expression(), it.span),
                };
                self.export_as("default", value);
            }
            ModuleDeclaration::TSExportAssignment(it) => {
                let value = self.default_value(&it.expression, it.span);
                if self.namespace.is_none() {
                    self.script.assigned_export = value;
                }
            }
            ModuleDeclaration::TSNamespaceExportDeclaration(_) => {}
        }
    }

    /// A default export that is more than another name is a symbol, named after its file.
    fn default_value(&mut self, value: &Expression, extent: Span) -> ExprId {
        if let Some(name) = value.get_inner_expression().get_identifier_reference() {
            return self.name(name);
        }
        if self.is_vue_component() {
            return self.expression(value);
        }
        let kind = if is_function(value) { SymbolKind::Function } else { SymbolKind::Variable };
        let declaration = Some(self.declare_function(kind, "export default ", "", extent.start, extent, value));
        let value = self.named_value("", value, declaration);
        let binding = self.new_binding(Binding { is_top_level: true, value, declaration, ..Binding::default() });
        self.binding_expr(binding)
    }

    pub fn export_as(&mut self, name: &str, value: ExprId) {
        let name = self.builder.intern(name);
        self.export(name, value);
    }

    fn export(&mut self, name: Str, value: ExprId) {
        match &mut self.namespace {
            Some(members) => members.push(Member { name, value, ..Member::default() }),
            None => self.script.exports.push((name, value)),
        }
    }

    fn import_declaration(&mut self, it: &ast::ImportDeclaration) {
        use ImportDeclarationSpecifier::*;
        let specifiers = || it.specifiers.iter().flatten();
        let types = specifiers().map(|it| matches!(it, ImportSpecifier(it) if it.import_kind.is_type()));
        let import = self.import_of(&it.source, it.import_kind.is_type() || all_of_some(types));
        for specifier in specifiers() {
            let value = match specifier {
                ImportSpecifier(it) => self.imported(import, &it.imported.name()),
                ImportDefaultSpecifier(_) => self.imported(import, "default"),
                ImportNamespaceSpecifier(_) => self.push(Expr::Module(import)),
            };
            let binding = self.binding(specifier.local());
            self.script[binding].value = self.script[binding].value.or(value);
        }
    }

    pub(super) fn import_equals(&mut self, it: &ast::TSImportEqualsDeclaration) {
        let value = match &it.module_reference {
            TSModuleReference::ExternalModuleReference(module) => {
                self.is_module = true;
                let kind = if it.import_kind.is_type() { ImportKind::TypeOnly } else { ImportKind::Require };
                let import = self.import(kind, &module.expression.value, module.expression.span.start);
                self.push(Expr::Module(import))
            }
            TSModuleReference::IdentifierReference(name) => self.name(name),
            TSModuleReference::QualifiedName(name) => self.qualified_name(name).0,
        };
        let binding = self.binding(&it.id);
        self.script[binding].value = value;
    }

    pub(super) fn dynamic_import(&mut self, it: &ast::ImportExpression) -> ExprId {
        let module = self.load(ImportKind::Import, &it.source);
        self.push(Expr::Promise(module))
    }

    /// Lowers a call that is only a way to load a module. Other calls that name modules are noted and left.
    pub(super) fn loading_call(&mut self, it: &ast::CallExpression) -> Option<ExprId> {
        let specifier = it.arguments.first().and_then(Argument::as_expression)?;
        let member = match &it.callee {
            Expression::Identifier(name) if name.name == "require" && self.is_module_loader(name) => {
                return Some(self.load(ImportKind::Require, specifier));
            }
            Expression::StaticMemberExpression(member) => member,
            _ => return None,
        };
        let object = match &member.object {
            Expression::ImportMeta(_) => "import.meta",
            Expression::Identifier(name) => name.name.as_str(),
            _ => return None,
        };
        match (object, member.property.name.as_str(), specifier) {
            ("import.meta", "glob" | "globEager", Expression::ArrayExpression(patterns)) => {
                let patterns = patterns.elements.iter().filter_map(|pattern| pattern.as_expression());
                let patterns = patterns.filter_map(|it| Some((literal_text(it)?, it.span().start)));
                let (negated, wanted): (Vec<_>, Vec<_>) = patterns.partition(|(text, _)| text.starts_with('!'));
                let negated: String = negated.iter().take(MOST_NEGATED).flat_map(|&(text, _)| ["\n", text]).collect();
                wanted
                    .into_iter()
                    .for_each(|(text, at)| _ = self.import(ImportKind::Glob, &[text, &negated].concat(), at));
            }
            ("import.meta", "glob" | "globEager", _) => self.note_import(ImportKind::Glob, specifier),
            ("require", "resolve", _) => self.note_import(ImportKind::Require, specifier),
            ("require", "context", Expression::StringLiteral(directory)) => {
                self.import(ImportKind::Glob, &[&directory.value, "/**"].concat(), directory.span.start);
            }
            ("vi" | "vitest" | "jest", "mock" | "doMock" | "unstable_mockModule", _) => {
                self.note_import(ImportKind::Import, specifier);
            }
            ("vi" | "vitest", "importActual" | "importMock", _) => {
                let module = self.load(ImportKind::Import, specifier);
                return Some(self.push(Expr::Promise(module)));
            }
            ("jest", "requireActual" | "requireMock", _) => return Some(self.load(ImportKind::Require, specifier)),
            _ => {}
        }
        None
    }

    /// Whether `require` is the global one, or one that `createRequire` made.
    fn is_module_loader(&mut self, name: &IdentifierReference) -> bool {
        let name = self.name(name);
        match self.script[name] {
            Expr::Binding(binding) => matches!(self.script[self.script[binding].value], Expr::Call(_)),
            _ => true,
        }
    }

    fn load(&mut self, kind: ImportKind, specifier: &Expression) -> ExprId {
        let at = specifier.span().start;
        if let Some(text) = literal_text(specifier) {
            let import = self.import(kind, text, at);
            return self.push(Expr::Module(import));
        }
        let computed = self.expression(specifier);
        // A bundler takes a path with holes to mean every file that fits it.
        let parts = if let Expr::Joined(parts) = self.script[computed] { &self.script[parts] } else { &[][..] };
        let part_text =
            |&part: &ExprId| if let Expr::String(text) = self.script[part] { &self.builder[text] } else { "**" };
        let pattern: String = parts.iter().map(part_text).collect();
        match pattern.split_once("**") {
            Some((start, _)) if start.contains('/') => self.import(ImportKind::Glob, &pattern, at),
            _ => self.import(ImportKind::Computed, "", at),
        };
        ExprId::UNKNOWN
    }

    fn note_import(&mut self, kind: ImportKind, specifier: &Expression) {
        if let Some(text) = literal_text(specifier) {
            self.import(kind, text, specifier.span().start);
        }
    }

    pub(super) fn import_of(&mut self, source: &ast::StringLiteral, is_type_only: bool) -> ImportId {
        let kind = if is_type_only { ImportKind::TypeOnly } else { ImportKind::Import };
        self.import(kind, &source.value, source.span.start)
    }

    /// `at` is where the specifier starts in the current block.
    pub fn import(&mut self, kind: ImportKind, specifier: &str, at: u32) -> ImportId {
        // A URL may hold credentials, and a `data:` URL anything. Neither is a file of the repository.
        let is_url = specifier.contains("://") || specifier.starts_with("data:");
        let specifier = self.builder.intern(if is_url { "url:" } else { specifier });
        let Position { line, column } = self.position(at);
        self.script.imports.push(Import { kind, specifier, line, column });
        ImportId(self.script.imports.len() as u32 - 1)
    }

    pub(super) fn imported(&mut self, import: ImportId, name: &str) -> ExprId {
        let name = self.builder.intern(name);
        self.push(Expr::Import(import, name))
    }
}

fn literal_text<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression.get_inner_expression() {
        Expression::StringLiteral(text) => Some(text.value.as_str()),
        Expression::TemplateLiteral(template) => template.single_quasi().map(|text| text.as_str()),
        _ => None,
    }
}

fn all_of_some(conditions: impl Iterator<Item = bool>) -> bool {
    conditions.reduce(|a, b| a && b).unwrap_or(false)
}
