//! Lowers statements, other than definitions and assignments.

use ruff_python_ast::{self as ast, Stmt};
use ruff_text_size::{Ranged, TextSize};

use super::{
    Place, Reader,
    conditions::Findings,
    ir::{Binds, Expr, ExprId, Import, ImportId},
    scopes::{Changes, Key, Kind},
    syntax,
};

impl<'t> Reader<'_, '_, 't> {
    pub(super) fn block(&mut self, statements: &'t [Stmt]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &'t Stmt) {
        match statement {
            Stmt::FunctionDef(it) => self.function(it),
            Stmt::ClassDef(it) => self.class(it),
            Stmt::Assign(it) => self.assignment(it),
            Stmt::AnnAssign(it) => self.annotated_assignment(it),
            Stmt::AugAssign(it) => self.augmented_assignment(it),
            Stmt::TypeAlias(it) => self.type_alias(it),
            Stmt::Expr(it) => self.expression_statement(&it.value),
            Stmt::Import(it) => self.import_modules(it),
            Stmt::ImportFrom(it) => self.import_names(it),
            Stmt::If(it) if self.place.owner.is_none() && syntax::is_main_guard(it) => self.main_block(it),
            Stmt::If(it) => self.conditional(it),
            Stmt::Try(it) => self.attempt(it),
            Stmt::Match(it) => self.choice(it),
            Stmt::For(it) => {
                let items = self.expression(&it.iter);
                let element = self.add(Expr::Element(items));
                self.repeat(|reader| {
                    reader.assign(&it.target, element);
                    reader.block(&it.body);
                });
                self.optional_block(&it.orelse);
            }
            Stmt::While(it) => {
                let (_, findings) = self.condition(&it.test);
                self.repeat(|reader| {
                    reader.assume(&findings.if_true);
                    reader.block(&it.body);
                });
                self.optional_block(&it.orelse);
            }
            Stmt::With(it) => {
                for item in &it.items {
                    let manager = self.expression(&item.context_expr);
                    if let Some(target) = &item.optional_vars {
                        let entered = self.add(Expr::Entered(manager));
                        self.assign(target, entered);
                    }
                }
                self.block(&it.body);
            }
            Stmt::Return(it) => {
                if let Some(value) = &it.value {
                    let value = self.expression(value);
                    self.give(value, false);
                }
                self.scope().has_ended = true;
            }
            Stmt::Raise(it) => {
                self.expressions([&it.exc, &it.cause].into_iter().flatten().map(|it| &**it));
                self.scope().has_ended = true;
            }
            Stmt::Break(_) | Stmt::Continue(_) => self.scope().has_ended = true,
            Stmt::Assert(it) => {
                let (_, findings) = self.condition(&it.test);
                self.expressions(it.msg.as_deref());
                self.assume(&findings.if_true);
            }
            Stmt::Delete(it) => {
                self.expressions(&it.targets);
            }
            Stmt::Global(it) => {
                for name in &it.names {
                    let name = self.name(name.as_str());
                    self.scope().globals.push(name);
                }
            }
            Stmt::Nonlocal(_) | Stmt::Pass(_) | Stmt::IpyEscapeCommand(_) => {}
        }
    }

    /// Notes what the function that is being read returns or yields.
    pub(super) fn give(&mut self, value: ExprId, is_yielded: bool) {
        let Kind::Function(id) = self.scope().kind else { return };
        let function = &self.module[id];
        let result = match (function.is_generator, is_yielded) {
            (true, false) => return,
            (false, true) => value,
            _ => self.either(function.result, value),
        };
        let function = &mut self.module.functions[id.0 as usize];
        (function.result, function.is_generator) = (result, is_yielded);
    }

    fn optional_block(&mut self, statements: &'t [Stmt]) {
        if !statements.is_empty() {
            let taken = self.branch(|reader| reader.block(statements));
            self.merge(vec![taken, Some(Changes::new())]);
        }
    }

    pub(super) fn conditional(&mut self, it: &'t ast::StmtIf) {
        let others = it.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let (mut branches, mut has_else) = (Vec::new(), false);
        // What the tests bind holds from there on, but that they failed holds only in the later clauses.
        let mut failed = Changes::new();
        for (test, body) in [(Some(&*it.test), &it.body[..])].into_iter().chain(others) {
            has_else |= test.is_none();
            let (findings, changes) = self.apart(|reader| {
                reader.assume(&failed);
                test.map_or_else(Findings::default, |test| reader.condition(test).1)
            });
            let bound: Changes = changes.into_iter().filter(|change| !failed.contains(change)).collect();
            failed.retain(|&(key, _)| bound.iter().all(|&(other, _)| other != key));
            self.assume(&bound);
            let is_type_only = test.is_some_and(|test| syntax::last_name(test) == "TYPE_CHECKING");
            let place = Place { is_type_only: self.place.is_type_only || is_type_only, ..self.place };
            branches.push(self.branch(|reader| {
                reader.assume(&failed);
                reader.assume(&findings.if_true);
                reader.at(place, |reader| reader.block(body));
            }));
            for (key, value) in findings.if_false.into_iter().take(Findings::MOST.saturating_sub(failed.len())) {
                failed.retain(|&(other, _)| other != key);
                failed.push((key, value));
            }
        }
        if !has_else {
            branches.push(self.branch(|reader| reader.assume(&failed)));
        }
        self.merge(branches);
    }

    fn attempt(&mut self, it: &'t ast::StmtTry) {
        let had_ended = std::mem::replace(&mut self.scope().has_ended, false);
        self.block(&it.body);
        let body_has_ended = std::mem::replace(&mut self.scope().has_ended, had_ended);
        let mut branches = vec![self.branch(|reader| {
            reader.scope().has_ended = body_has_ended;
            reader.block(&it.orelse);
        })];
        for ast::ExceptHandler::ExceptHandler(handler) in &it.handlers {
            branches.push(self.branch(|reader| {
                let classes = handler.type_.as_deref().map_or(ExprId::UNKNOWN, |it| reader.expression(it));
                if let Some(name) = &handler.name {
                    let (name, caught) = (reader.name(name.as_str()), Expr::Narrowed(ExprId::UNKNOWN, classes, true));
                    let caught = reader.add(caught);
                    reader.scope().set(Key::Name(name), caught);
                }
                reader.block(&handler.body);
            }));
        }
        self.merge(branches);
        self.block(&it.finalbody);
    }

    fn choice(&mut self, it: &'t ast::StmtMatch) {
        let subject = self.expression(&it.subject);
        let key = self.key_of_expression(&it.subject);
        let mut branches = vec![Some(Changes::new())];
        for case in &it.cases {
            branches.push(self.branch(|reader| {
                let matched = reader.pattern(&case.pattern, subject);
                if let Some(key) = key.filter(|&key| reader.scope().get(key) == Some(subject)) {
                    reader.scope().set(key, matched);
                }
                if let Some(guard) = &case.guard {
                    let (_, findings) = reader.condition(guard);
                    reader.assume(&findings.if_true);
                }
                reader.block(&case.body);
            }));
        }
        self.merge(branches);
    }

    /// Binds the names of a pattern, and gives what the subject is if it matches.
    fn pattern(&mut self, pattern: &ast::Pattern, subject: ExprId) -> ExprId {
        let (mut matched, mut captured, mut inner) = (subject, None, Vec::new());
        match pattern {
            ast::Pattern::MatchValue(it) => _ = self.expression(&it.value),
            ast::Pattern::MatchSingleton(_) => {}
            ast::Pattern::MatchSequence(it) => inner.extend(it.patterns.iter()),
            ast::Pattern::MatchMapping(it) => {
                self.expressions(it.keys.iter());
                inner.extend(it.patterns.iter());
                captured = it.rest.as_ref();
            }
            ast::Pattern::MatchClass(it) => {
                let class = self.expression(&it.cls);
                matched = self.add(Expr::Narrowed(subject, class, true));
                inner.extend(it.arguments.patterns.iter().chain(it.arguments.keywords.iter().map(|it| &it.pattern)));
            }
            ast::Pattern::MatchStar(it) => captured = it.name.as_ref(),
            ast::Pattern::MatchAs(it) => {
                matched = it.pattern.as_deref().map_or(subject, |pattern| self.pattern(pattern, subject));
                captured = it.name.as_ref();
            }
            ast::Pattern::MatchOr(it) => {
                matched = ExprId::NONE;
                for pattern in it.patterns.iter() {
                    let alternative = self.pattern(pattern, subject);
                    matched = self.either(matched, alternative);
                }
            }
        }
        for pattern in inner {
            self.pattern(pattern, ExprId::UNKNOWN);
        }
        if let Some(name) = captured {
            let name = self.name(name.as_str());
            self.bind(name, matched);
        }
        matched
    }

    fn import_modules(&mut self, it: &ast::StmtImport) {
        for alias in &it.names {
            let module = alias.name.as_str();
            let (binds, name) = match &alias.asname {
                Some(name) => (Binds::Module, name.as_str()),
                None => (Binds::Top, module.split('.').next().unwrap_or(module)),
            };
            let import = self.import(module, binds, alias.start());
            self.bind_import(name, import);
        }
    }

    fn import_names(&mut self, it: &ast::StmtImportFrom) {
        let module = ".".repeat(it.level as usize) + it.module.as_ref().map_or("", |module| module.as_str());
        for alias in &it.names {
            if alias.name.as_str() == "*" {
                let import = self.import(&module, Binds::Module, it.start());
                self.module.stars.push(import);
            } else {
                let binds = Binds::Name(self.name(alias.name.as_str()));
                let import = self.import(&module, binds, it.start());
                self.bind_import(alias.asname.as_ref().unwrap_or(&alias.name).as_str(), import);
            }
        }
    }

    pub(super) fn import(&mut self, module: &str, binds: Binds, at: TextSize) -> ImportId {
        let (module, position) = (self.name(module), self.position(at));
        self.module.imports.push(Import { module, binds, is_type_only: self.place.is_type_only, position });
        ImportId(self.module.imports.len() as u32 - 1)
    }

    fn bind_import(&mut self, name: &str, import: ImportId) {
        let (name, value) = (self.name(name), self.add(Expr::Import(import)));
        self.bind(name, value);
    }
}
