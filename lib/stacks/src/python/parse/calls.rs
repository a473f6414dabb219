//! Lowers calls. Those that name code in a string become what they stand for: `getattr(a, "b")` is `a.b`.

use ruff_python_ast as ast;
use ruff_text_size::{Ranged, TextRange};

use super::{
    Place, Reader,
    expressions::Items,
    ir::{Binds, Call, CallId, Expr, ExprId, List, Role},
    scopes::Kind,
    syntax,
};

/// Their first argument is the dotted name of a module, or of something in one.
const TAKING_CODE: [&str; 6] = ["delattr", "import_string", "include", "patch", "run_module", "setattr"];
/// They load modules that they are not given the names of.
const LOADING_ANY: [&str; 4] = ["exec_module", "import_string", "iter_modules", "walk_packages"];

impl Reader<'_, '_, '_> {
    pub(super) fn call(&mut self, it: &ast::ExprCall) -> ExprId {
        let name = if it.func.is_call_expr() { "" } else { syntax::last_name(&it.func) };
        let place = Place { is_annotation: false, names_code: false, ..self.place };
        let callee = self.at(place, |reader| reader.expression_as(&it.func, Role::Callee));
        let arguments = self.at(place, |reader| reader.arguments(name, &it.arguments));
        match self.reflection(name, it, &arguments) {
            Some(meant) => meant,
            None => {
                let arguments = self.list(&arguments);
                self.add_call(&it.func, callee, arguments, it.range())
            }
        }
    }

    fn arguments(&mut self, callee: &str, written: &ast::Arguments) -> Items {
        let (mut arguments, mut place) = (Items::new(), self.place);
        for (index, argument) in written.args.iter().enumerate() {
            let own = Place {
                is_annotation: index == 0 && callee == "cast",
                names_code: index == 0 && TAKING_CODE.contains(&callee),
                keep: place.keep.in_argument(callee, index),
                ..place
            };
            arguments.push(self.at(own, |reader| reader.expression(argument)));
            // As in `getenv("TOKEN", "…")`.
            if let Some(key) = syntax::string(argument).filter(|key| !key.contains(['/', '.', ':', '^'])) {
                place.keep = place.keep.under_name(key);
            }
        }
        for keyword in &written.keywords {
            let key = keyword.arg.as_ref().map(|key| key.as_str());
            let keep = place.keep.in_keyword(callee, key.unwrap_or_default());
            let own = Place { keep, is_annotation: callee == "TypeVar" && key == Some("bound"), ..place };
            let value = self.at(own, |reader| reader.expression(&keyword.value));
            let argument = key.map_or(Expr::Spread(value), |key| Expr::Keyword(self.name(key), value));
            arguments.push(self.add_shared(argument));
        }
        arguments
    }

    /// Notes what a call reaches by a name in a string. Gives what stands for the call, if it need not be kept.
    fn reflection(&mut self, name: &str, it: &ast::ExprCall, lowered: &[ExprId]) -> Option<ExprId> {
        let (written, is_bare) = (&it.arguments.args[..], it.func.is_name_expr());
        match (name, written) {
            ("super", _) if is_bare => return Some(self.parent(written.first())),
            ("import_module", [module, ..]) if it.arguments.len() == 2 && may_be_relative(module) => {
                let package = written.get(1).or(it.arguments.find_keyword("package").map(|it| &it.value));
                let start = match package.map(|it| (syntax::string(it), syntax::last_name(it))) {
                    Some((Some(package), _)) if package.split('.').all(is_name) => format!("{package}."),
                    Some((_, "__name__" | "__package__")) => ".".to_owned(),
                    _ => String::new(),
                };
                self.computed_import(&start, module);
            }
            ("import_module", [module, ..]) => {
                let import = self.import_by_name(module);
                return Some(self.add(import));
            }
            ("__import__", [module, ..]) => _ = self.import_by_name(module),
            ("getattr", [_, member, ..]) if is_bare => match syntax::string(member).filter(|it| is_name(it)) {
                Some(name) => {
                    let found = self.attribute_of(lowered[0], name, Role::Value, member.start());
                    return Some(self.either(found, lowered.get(2).copied().unwrap_or(ExprId::NONE)));
                }
                None => self.mention(lowered[0], Role::Searched, member.start()),
            },
            // As in `patch.object(Cart, "total")`.
            ("object" | "setattr" | "spy", [_, member, ..]) if !is_bare => {
                if let Some(name) =
                    syntax::string(member).filter(|it| is_name(it) && syntax::string(&written[0]).is_none())
                {
                    self.attribute_of(lowered[0], name, Role::Target, member.start());
                }
            }
            ("globals" | "eval" | "exec", _) if is_bare => self.mention(ExprId::NONE, Role::Searched, it.start()),
            ("locals" | "vars", []) if is_bare && self.scope().kind == Kind::Module => {
                self.mention(ExprId::NONE, Role::Searched, it.start());
            }
            ("getfixturevalue" | "lazy_fixture" | "lf" | "usefixtures", _) => {
                for fixture in written {
                    let name = syntax::string(fixture).filter(|it| is_name(it)).map(|name| Expr::Text(self.name(name)));
                    let name = name.map_or(ExprId::UNKNOWN, |name| self.add_shared(name));
                    self.mention(name, Role::Fixture, fixture.start());
                }
            }
            _ if LOADING_ANY.contains(&name) && written.first().and_then(syntax::string).is_none() => {
                self.mention(ExprId::UNKNOWN, Role::ModulePrefix, it.start());
            }
            _ => {}
        }
        None
    }

    /// The module that an expression gives the name of.
    pub(super) fn import_by_name(&mut self, written: &ast::Expr) -> Expr {
        let start = syntax::string_start(written);
        let is_plain = !start.starts_with('.') && start.split('.').all(|part| part.is_empty() || is_name(part));
        if is_plain && !start.is_empty() && syntax::string(written) == Some(start) {
            return Expr::Import(self.import(start, Binds::Module, written.start()));
        }
        if syntax::last_name(written) == "__name__" && written.is_name_expr() {
            self.mention(ExprId::NONE, Role::Searched, written.start());
        } else {
            self.computed_import(if is_plain { start } else { "" }, written);
        }
        Expr::Unknown
    }

    fn computed_import(&mut self, start: &str, written: &ast::Expr) {
        let start = Expr::Text(self.name(start));
        let start = self.add_shared(start);
        self.mention(start, Role::ModulePrefix, written.start());
    }

    pub(super) fn add_call(&mut self, written: &ast::Expr, callee: ExprId, arguments: List, all: TextRange) -> ExprId {
        let at = match written {
            ast::Expr::Name(name) => name.range(),
            ast::Expr::Attribute(attribute) => attribute.attr.range(),
            other => TextRange::empty(other.end()),
        };
        let location = self.builder.lines.location(at.start().to_usize(), all.into());
        let name_length = self.position(at.end()).column.saturating_sub(location.column);
        let Place { owner, is_on_import, .. } = self.place;
        self.module.calls.push(Call { callee, arguments, owner, location, name_length, is_on_import });
        self.add(Expr::Call(CallId(self.module.calls.len() as u32 - 1)))
    }

    /// `super()`, or `super(Class, self)` for the method's own class.
    fn parent(&mut self, named: Option<&ast::Expr>) -> ExprId {
        let method = self.scopes.iter().rev().find_map(|scope| match scope.kind {
            Kind::Function(id) => Some((id, self.module[id].class?)),
            _ => None,
        });
        let Some((method, class)) = method else { return ExprId::UNKNOWN };
        let own = &self.builder[self.builder.declarations[self.module[class].declaration.index()].name];
        if named.is_some_and(|named| syntax::last_name(named) != own) {
            return ExprId::UNKNOWN;
        }
        self.add_shared(Expr::Super(method))
    }
}

/// Whether a module that is imported relative to a package is taken to lie in that.
fn may_be_relative(module: &ast::Expr) -> bool {
    let start = syntax::string_start(module);
    start.is_empty() || start.starts_with('.') && !start.starts_with("..")
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}
