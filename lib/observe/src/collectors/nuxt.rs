//! The declarations that `nuxi prepare` writes, such as `.nuxt/components.d.ts` and `.nuxt/imports.d.ts`.

use std::path::Path;

use forge_records::paths;
use oxc_allocator::Allocator;
use oxc_ast::ast;
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_span::SourceType;

use super::{Outcome, Sink};
use crate::runtime::{Details, FactKind};

pub(super) fn components(text: &str, sink: &mut Sink) -> Outcome {
    for Provided { name, specifier, .. } in provided(text)? {
        if let source_path @ Some(_) = sink.source_file(&specifier) {
            sink.add(FactKind::NuxtComponent, &name, Details { source_path, ..Details::default() });
        }
    }
    Ok(())
}

pub(super) fn imports(text: &str, sink: &mut Sink) -> Outcome {
    for Provided { name, specifier, export } in provided(text)? {
        if let source_path @ Some(_) = sink.source_file(&specifier) {
            sink.add(FactKind::NuxtImport, &name, Details { source_path, export_name: export, ..Details::default() });
        }
    }
    Ok(())
}

impl Sink<'_> {
    /// The repository's file that a specifier in the export names. Packages and aliases name none.
    pub(super) fn source_file(&self, specifier: &str) -> Option<String> {
        match Path::new(specifier).strip_prefix(self.place.root) {
            Ok(path) => self.mapped_file(path.to_str()?),
            Err(_) if specifier.starts_with('.') => self.mapped_file(&paths::join(self.directory, specifier)?),
            Err(_) => None,
        }
    }

    /// Nuxt leaves out the extension of a script, and its name if that is `index`.
    pub(super) fn mapped_file(&self, path: &str) -> Option<String> {
        let endings = ["", ".ts", ".js", ".mts", ".mjs", ".tsx", ".jsx", ".vue", ".d.ts", "/index.ts", "/index.js"];
        endings.iter().map(|ending| format!("{path}{ending}")).find(|path| self.place.graph.file_at(path).is_some())
    }
}

/// A name, and the module that provides it.
struct Provided {
    name: String,
    specifier: String,
    export: Option<String>,
}

fn provided(text: &str) -> Outcome<Vec<Provided>> {
    if forge_stacks::script::parse::is_too_deep(text) {
        return Err("it is nested too deeply".to_owned());
    }
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, text, SourceType::d_ts()).parse();
    if parsed.panicked {
        return Err("it is not a TypeScript declaration file".to_owned());
    }
    let mut finder = Finder::default();
    finder.visit_program(&parsed.program);
    Ok(finder.found)
}

#[derive(Default)]
struct Finder {
    /// The constant or property whose type is being read, until its first `import(…)`.
    name: Option<String>,
    found: Vec<Provided>,
}

impl<'a> Visit<'a> for Finder {
    fn visit_export_from_declaration(&mut self, declaration: &ast::ExportFromDeclaration<'a>) {
        self.found.extend(declaration.specifiers.iter().map(|specifier| Provided {
            name: specifier.exported.name().to_string(),
            specifier: declaration.source.value.to_string(),
            export: Some(specifier.local.name().to_string()),
        }));
    }

    fn visit_variable_declarator(&mut self, declarator: &ast::VariableDeclarator<'a>) {
        self.name = declarator.id.get_identifier_name().map(|name| name.to_string());
        walk::walk_variable_declarator(self, declarator);
        self.name = None;
    }

    fn visit_ts_property_signature(&mut self, property: &ast::TSPropertySignature<'a>) {
        self.name = property.key.static_name().map(Into::into);
        walk::walk_ts_property_signature(self, property);
        self.name = None;
    }

    /// `import("…").a`
    fn visit_ts_import_type(&mut self, import: &ast::TSImportType<'a>) {
        let export = match &import.qualifier {
            Some(ast::TSImportTypeQualifier::Identifier(identifier)) => Some(identifier.name.to_string()),
            _ => None,
        };
        self.found.extend(self.name.take().map(|name| Provided {
            name,
            specifier: import.source.value.to_string(),
            export,
        }));
    }

    /// `import("…")["a"]`
    fn visit_ts_indexed_access_type(&mut self, access: &ast::TSIndexedAccessType<'a>) {
        let count = self.found.len();
        self.visit_ts_type(&access.object_type);
        if let (Some(provided), ast::TSType::TSLiteralType(index)) = (self.found.get_mut(count), &access.index_type)
            && let ast::TSLiteral::StringLiteral(export) = &index.literal
        {
            provided.export.get_or_insert_with(|| export.value.to_string());
        }
    }
}
