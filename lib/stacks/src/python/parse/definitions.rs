//! Declares and lowers functions and classes.

use forge_parse::{DeclarationId, NewDeclaration, Str};
use forge_records::graph::{Metadata, NodeKind, SymbolKind};
use ruff_python_ast as ast;
use ruff_text_size::{Ranged, TextRange};

use super::{
    Place, Reader,
    ir::{Class, ClassId, Expr, ExprId, Flavor, Function, FunctionId, List, Member, Parameter, Passing, Role},
    literals::{self, Keep},
    scopes::{Key, Kind, Scope},
    syntax, test_cases,
};

/// These take the class, though no decorator says so.
const IMPLICIT_CLASS_METHODS: [&str; 3] = ["__new__", "__init_subclass__", "__class_getitem__"];

impl<'t> Reader<'_, '_, 't> {
    pub(super) fn function(&mut self, it: &'t ast::StmtFunctionDef) {
        let name = it.name.as_str();
        let is_decorated = |wanted: &dyn Fn(&str) -> bool| {
            it.decorator_list.iter().any(|decorator| wanted(syntax::last_name(&decorator.expression)))
        };
        let class = self.open_class();
        let flavor = match class {
            None => Flavor::Free,
            _ if is_decorated(&|name| name == "staticmethod") => Flavor::Free,
            _ if is_decorated(&|name| name.ends_with("property") || name == "reify") => Flavor::Property,
            _ if is_decorated(&|name| name == "classmethod") => Flavor::ClassMethod,
            _ if IMPLICIT_CLASS_METHODS.contains(&name) => Flavor::ClassMethod,
            _ => Flavor::Method,
        };
        let fixture = test_cases::fixture_name(it).map(|name| self.name(name));
        let is_test = fixture.is_none() && flavor != Flavor::Property && self.is_test(name, class);
        let symbol_kind = match class {
            None => SymbolKind::Function,
            Some(_) if name == "__init__" => SymbolKind::Constructor,
            Some(_) => SymbolKind::Method,
        };
        let kind = if is_test { NodeKind::Test } else { NodeKind::Symbol };
        let declaration = self.declare(kind, symbol_kind, &it.name, it.range(), &signature(self.builder.text, it));
        self.describe(declaration, &it.decorator_list, fixture);
        if let Some(suite) = class.filter(|_| is_test).map(|class| self.module[class].declaration) {
            self.builder.declarations[suite.index()].kind = NodeKind::TestSuite;
        }

        let key = Key::Name(self.name(name));
        let overload = self.scope().get(key).and_then(|before| match self.module[before] {
            Expr::Function(before) if self.module[before].is_overload => Some(before),
            _ => None,
        });
        let id = FunctionId(self.module.functions.len() as u32);
        self.at(Place { owner: Some(declaration), ..self.place }, |reader| {
            let decorators = reader.decorators(&it.decorator_list);
            reader.with_type_parameters(it.type_params.as_deref(), |reader, _| {
                let mut parameters = reader.parameters(&it.parameters);
                if is_test || fixture.is_some() {
                    reader.mark_fixture_requests(it, flavor, &mut parameters);
                }
                let annotation = it.returns.as_deref().map_or(ExprId::NONE, |returns| reader.annotation(returns));
                reader.module.functions.push(Function {
                    declaration,
                    class,
                    flavor,
                    is_generator: false,
                    is_context_manager: is_decorated(&|name| name.ends_with("contextmanager")),
                    is_overload: is_decorated(&|name| name == "overload"),
                    overload,
                    fixture,
                    decorators,
                    parameters,
                    annotation,
                    result: ExprId::NONE,
                });
                match reader.scopes.iter().rposition(|scope| matches!(scope.kind, Kind::Function(_))) {
                    Some(outer) => reader.scopes[outer].deferred.push((it, id)),
                    None => reader.function_body(it, id),
                }
            });
        });
        // The name of a property stays its getter's.
        if class.is_none() || !is_decorated(&|name| matches!(name, "setter" | "deleter" | "expression")) {
            let (name, value) = (self.name(name), self.add(Expr::Function(id)));
            self.bind(name, value);
        }
    }

    /// Importing the module does not run it, so it is declared as a function is.
    pub(super) fn main_block(&mut self, it: &'t ast::StmtIf) {
        let name = ast::Identifier::new(syntax::MAIN, it.test.range());
        let owner = Some(self.declare(NodeKind::Symbol, SymbolKind::Function, &name, it.range(), ""));
        self.at(Place { owner, is_on_import: false, ..self.place }, |reader| reader.conditional(it));
    }

    fn function_body(&mut self, it: &'t ast::StmtFunctionDef, id: FunctionId) {
        self.scopes.push(Scope::new(Kind::Function(id)));
        for (index, parameter) in (0..u16::MAX).zip(self.module[id].parameters.clone()) {
            let value = self.add(Expr::Parameter(id, index));
            if parameter.annotation != ExprId::NONE {
                self.scope().declared.insert(parameter.name, value);
            }
            self.bind(parameter.name, value);
        }
        let owner = Some(self.module[id].declaration);
        self.at(Place { owner, is_on_import: false, keep: Keep::Paths, ..self.place }, |reader| reader.block(&it.body));
        for (inner, id) in std::mem::take(&mut self.scope().deferred) {
            self.function_body(inner, id);
        }
        self.scopes.pop();
    }

    fn parameters(&mut self, parameters: &ast::Parameters) -> Vec<Parameter> {
        let mut lowered = Vec::new();
        for (parameter, passing, default) in each_parameter(parameters) {
            let annotation = parameter.annotation.as_deref().map_or(ExprId::NONE, |it| self.annotation(it));
            let place = Place { keep: self.place.keep.under_name(parameter.name.as_str()), ..self.place };
            let has_default = default.is_some();
            let default = default.map_or(ExprId::NONE, |it| self.at(place, |reader| reader.expression(it)));
            let name = self.name(parameter.name.as_str());
            lowered.push(Parameter { name, passing, annotation, default, has_default, fixture_at: None });
        }
        lowered
    }

    pub(super) fn class(&mut self, it: &'t ast::StmtClassDef) {
        let (bases, keywords) = match it.arguments.as_deref() {
            Some(arguments) => (&arguments.args[..], &arguments.keywords[..]),
            None => (&[][..], &[][..]),
        };
        let text = self.builder.text;
        let mut head: Vec<String> = bases.iter().map(|base| literals::shown(text, base).into_owned()).collect();
        let metaclass = keywords.iter().find(|it| it.arg.as_ref().is_some_and(|name| name.as_str() == "metaclass"));
        head.extend(metaclass.map(|it| format!("metaclass={}", literals::shown(text, &it.value))));
        let name = it.name.as_str();
        let signature =
            if head.is_empty() { format!("class {name}") } else { format!("class {name}({})", head.join(", ")) };
        let symbol_kind = match bases.iter().map(syntax::last_name).next_back() {
            Some("Protocol") => SymbolKind::Interface,
            Some("Enum" | "IntEnum" | "StrEnum" | "Flag" | "IntFlag") => SymbolKind::Enum,
            _ => SymbolKind::Class,
        };
        // Its cases may all be inherited.
        let is_suite = self.is_test_file && !bases.is_empty() && test_cases::is_named_as_suite(name);
        let kind = if is_suite { NodeKind::TestSuite } else { NodeKind::Symbol };
        let declaration = self.declare(kind, symbol_kind, &it.name, it.range(), &signature);
        self.describe(declaration, &it.decorator_list, None);

        let id = ClassId(self.module.classes.len() as u32);
        self.at(Place { owner: Some(declaration), ..self.place }, |reader| {
            let decorators = reader.decorators(&it.decorator_list);
            reader.with_type_parameters(it.type_params.as_deref(), |reader, type_parameters| {
                let bases: Vec<ExprId> = bases.iter().map(|base| reader.expression_as(base, Role::Base)).collect();
                reader.expressions(keywords.iter().map(|keyword| &keyword.value));
                let bases = reader.list(&bases);
                reader.module.classes.push(Class {
                    declaration,
                    decorators,
                    bases,
                    type_parameters,
                    members: Vec::new(),
                });
                reader.scopes.push(Scope::new(Kind::Class));
                reader.open_classes.push((id, it));
                reader.block(&it.body);
                reader.open_classes.pop();
                let members = reader.leave_scope();
                reader.module.classes[id.0 as usize].members = members;
            });
        });
        let (name, value) = (self.name(name), self.add(Expr::Class(id)));
        self.bind(name, value);
    }

    /// The class whose own body is being read.
    fn open_class(&mut self) -> Option<ClassId> {
        let is_in_class = self.scope().kind == Kind::Class;
        self.open_classes.last().map(|&(id, _)| id).filter(|_| is_in_class)
    }

    pub(super) fn with_type_parameters<T>(
        &mut self,
        parameters: Option<&ast::TypeParams>,
        work: impl FnOnce(&mut Self, List) -> T,
    ) -> T {
        let (outer, mut own) = (self.type_parameters.len(), Vec::new());
        for parameter in parameters.into_iter().flat_map(|it| &it.type_params) {
            let bound = match parameter {
                ast::TypeParam::TypeVar(variable) => variable.bound.as_deref(),
                _ => None,
            };
            let bound = bound.map_or(ExprId::NONE, |bound| self.annotation(bound));
            let (name, value) = (self.name(parameter.name().as_str()), self.add(Expr::TypeParameter(bound)));
            self.type_parameters.push(Member { name, value });
            own.push(value);
        }
        let own = self.list(&own);
        let result = work(self, own);
        self.type_parameters.truncate(outer);
        result
    }

    fn decorators(&mut self, decorators: &[ast::Decorator]) -> List {
        let mut calls = Vec::new();
        for decorator in decorators {
            calls.push(match &decorator.expression {
                ast::Expr::Call(_) => self.expression(&decorator.expression),
                bare => {
                    let callee = self.expression_as(bare, Role::Callee);
                    self.add_call(bare, callee, List::default(), bare.range())
                }
            });
        }
        self.list(&calls)
    }

    fn declare(
        &mut self,
        kind: NodeKind,
        symbol_kind: SymbolKind,
        name: &ast::Identifier,
        extent: TextRange,
        signature: &str,
    ) -> DeclarationId {
        self.builder.declare(NewDeclaration {
            kind,
            symbol_kind: Some(symbol_kind),
            name: name.as_str(),
            suffix: "",
            parent: self.place.owner,
            at: name.start().to_usize(),
            extent: extent.start().to_usize()..extent.end().to_usize(),
            signature,
        })
    }

    /// Lists the decorators of a declaration in its metadata.
    fn describe(&mut self, declaration: DeclarationId, decorators: &[ast::Decorator], fixture: Option<Str>) {
        if decorators.is_empty() {
            return;
        }
        let names = decorators.iter().map(|it| syntax::dotted_name(&it.expression));
        let mut metadata = Metadata::from_iter([("decorators".to_owned(), names.collect())]);
        if decorators.iter().any(test_cases::is_automatic_fixture) {
            metadata.insert("autouse".to_owned(), true.into());
        }
        metadata.extend(fixture.map(|name| ("fixture".to_owned(), self.builder[name].into())));
        self.builder.set_metadata(declaration, metadata);
    }
}

/// In the order in which they are written, each with its default.
pub(super) fn each_parameter(all: &ast::Parameters) -> Vec<(&ast::Parameter, Passing, Option<&ast::Expr>)> {
    let by_place = all.posonlyargs.iter().chain(all.args.iter());
    let mut each: Vec<_> = by_place.map(|it| (&it.parameter, Passing::ByPlace, it.default.as_deref())).collect();
    each.extend(all.vararg.as_deref().map(|it| (it, Passing::Rest, None)));
    each.extend(all.kwonlyargs.iter().map(|it| (&it.parameter, Passing::ByName, it.default.as_deref())));
    each.extend(all.kwarg.as_deref().map(|it| (it, Passing::NamedRest, None)));
    each
}

/// The head of a function without its defaults, which may be secrets.
fn signature(text: &str, it: &ast::StmtFunctionDef) -> String {
    let mut signature = [if it.is_async { "async def " } else { "def " }, it.name.as_str(), "("].concat();
    let mut before = None;
    for (parameter, passing, default) in each_parameter(&it.parameters) {
        signature.push_str(if before.is_some() { ", " } else { "" });
        signature.push_str(match (passing, before) {
            (Passing::Rest, _) => "*",
            (Passing::NamedRest, _) => "**",
            (Passing::ByName, None | Some(Passing::ByPlace)) => "*, ",
            _ => "",
        });
        signature.push_str(parameter.name.as_str());
        if let Some(annotation) = parameter.annotation.as_deref() {
            signature.extend([": ", &*literals::shown(text, annotation)]);
        }
        signature.push_str(if default.is_some() { "=…" } else { "" });
        before = Some(passing);
    }
    signature.push(')');
    if let Some(returns) = it.returns.as_deref() {
        signature.extend([" -> ", &*literals::shown(text, returns)]);
    }
    signature
}
