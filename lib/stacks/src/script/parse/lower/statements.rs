//! Statements. Those that only steer control are left to oxc's own walk, which comes back here for what they hold.

use forge_records::graph::SymbolKind;
use oxc_ast::ast::{self, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::*;

impl<'a> Visit<'a> for Lowerer<'_, '_> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        self.nested(|lowerer| {
            lowerer.flow.enter(statement);
            if statement.is_iteration_statement() {
                lowerer.repeatedly(|lowerer| lowerer.statement(statement));
            } else {
                lowerer.statement(statement);
            }
            lowerer.flow.now.is_unreachable |= statement.is_jump_statement();
            ExprId::NONE
        });
    }

    fn visit_block_statement(&mut self, block: &ast::BlockStatement<'a>) {
        self.statements(&block.body);
    }

    fn visit_expression(&mut self, expression: &ast::Expression<'a>) {
        self.expression(expression);
    }

    fn visit_ts_type(&mut self, annotation: &ast::TSType<'a>) {
        self.type_expression(annotation);
    }

    fn visit_variable_declaration(&mut self, declaration: &ast::VariableDeclaration<'a>) {
        self.variables(declaration, declaration.span, ExprId::NONE);
    }

    fn visit_catch_parameter(&mut self, parameter: &ast::CatchParameter<'a>) {
        self.pattern(&parameter.pattern, ExprId::UNKNOWN, None);
    }
}

impl Lowerer<'_, '_> {
    pub fn statements(&mut self, statements: &[Statement]) {
        let (known, tests, followed) = (self.narrowed.len(), self.branches.len(), self.flow.count());
        statements.iter().for_each(|statement| self.visit_statement(statement));
        self.narrowed.truncate(known);
        self.branches.truncate(tests);
        self.flow.keep(followed);
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::ReturnStatement(it) => {
                if let Some(argument) = &it.argument {
                    let value = self.expression(argument);
                    let value = self.text_of_branch(value);
                    self.returned.push(value);
                }
            }
            Statement::IfStatement(it) => self.if_statement(it),
            Statement::SwitchStatement(it) => self.switch_statement(it),
            Statement::TryStatement(it) => {
                self.in_part(|lowerer| lowerer.visit_block_statement(&it.block));
                it.handler.iter().for_each(|clause| self.in_part(|lowerer| lowerer.visit_catch_clause(clause)));
                it.finalizer.iter().for_each(|block| self.visit_block_statement(block));
            }
            Statement::LabeledStatement(it) => self.in_part(|lowerer| lowerer.visit_statement(&it.body)),
            Statement::ForOfStatement(it) => {
                let iterable = self.expression(&it.right);
                let element = self.share(Expr::Element(iterable));
                let element = if it.r#await { self.share(Expr::Await(element)) } else { element };
                self.loop_over(&it.left, element, &it.body);
            }
            Statement::ForInStatement(it) => {
                self.expression(&it.right);
                self.loop_over(&it.left, ExprId::PRIMITIVE, &it.body);
            }
            _ => match (statement.as_declaration(), statement.as_module_declaration()) {
                (Some(declaration), _) => self.declaration(declaration, declaration.span()),
                (_, Some(declaration)) => self.module_declaration(declaration),
                _ => walk::walk_statement(self, statement),
            },
        }
    }

    fn loop_over(&mut self, variable: &ast::ForStatementLeft, element: ExprId, body: &Statement) {
        if let ast::ForStatementLeft::VariableDeclaration(declaration) = variable {
            self.variables(declaration, declaration.span, element);
        }
        self.visit_statement(body);
    }

    /// `extent` includes a leading `export`.
    pub(super) fn declaration(&mut self, declaration: &ast::Declaration, extent: Span) {
        use ast::Declaration::*;
        match declaration {
            VariableDeclaration(it) => self.variables(it, extent, ExprId::NONE),
            FunctionDeclaration(it) => _ = self.function_declaration(it, extent),
            ClassDeclaration(it) => _ = self.class_declaration(it, extent),
            TSInterfaceDeclaration(it) => _ = self.interface(it, extent),
            TSTypeAliasDeclaration(it) => self.type_alias(it, extent),
            TSEnumDeclaration(it) => self.enumeration(it, extent),
            TSNamespaceDeclaration(it) => self.namespace(it, extent),
            TSImportEqualsDeclaration(it) => self.import_equals(it),
            TSExternalModuleDeclaration(it) => {
                let import = self.import(ImportKind::Ambient, &it.id.value, it.id.span.start);
                let members = self.namespace_members(it.body.as_ref().map_or(&[], |block| &block.body), true);
                let content = self.object_of(&members);
                self.script.ambient_modules.push((import, content));
            }
            TSGlobalDeclaration(it) => {
                let members = self.namespace_members(&it.body.body, true);
                self.script.globals.extend(members.iter().map(|member| (member.name, member.value)));
            }
        }
    }

    /// The bindings that a declaration makes in its scope.
    pub(super) fn declared_names(&mut self, declaration: &ast::Declaration) -> SmallVec<[BindingId; 2]> {
        match declaration {
            ast::Declaration::VariableDeclaration(it) => {
                let names = it.declarations.iter().flat_map(|declarator| declarator.id.get_binding_identifiers());
                names.map(|name| self.binding(name)).collect()
            }
            _ => declaration.id().map(|name| self.binding(name)).into_iter().collect(),
        }
    }

    fn enumeration(&mut self, it: &ast::TSEnumDeclaration, extent: Span) {
        let signature = ["enum ", &it.id.name].concat();
        let declaration = self.declare(SymbolKind::Enum, &it.id.name, it.id.span.start, extent, &signature);
        let members: Vec<Member> = self.inside(Some(declaration), |lowerer| {
            let member = |member: &ast::TSEnumMember| {
                let name = member.id.static_name();
                let declaration = lowerer.declare(SymbolKind::EnumMember, &name, member.span.start, member.span, "");
                let value = member.initializer.as_ref().map(|value| lowerer.named_value(&name, value, None));
                let (name, value) = (lowerer.builder.intern(&name), value.unwrap_or(ExprId::PRIMITIVE));
                Member { name, value, declaration: Some(declaration), ..Member::default() }
            };
            it.body.members.iter().map(member).collect()
        });
        let (binding, value) = (self.binding(&it.id), self.object_of(&members));
        self.merge_value(binding, value, declaration);
        self.define_type(binding, Some(declaration), Bindings::default(), ExprId::PRIMITIVE);
    }

    fn namespace(&mut self, it: &ast::TSNamespaceDeclaration, extent: Span) {
        let signature = ["namespace ", &it.id.name].concat();
        let declaration = self.declare(SymbolKind::Namespace, &it.id.name, it.id.span.start, extent, &signature);
        let value = self.inside(Some(declaration), |lowerer| {
            lowerer.nested(|lowerer| {
                let members = match &it.body {
                    ast::TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                        lowerer.namespace_members(&block.body, it.declare)
                    }
                    ast::TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                        lowerer.namespace(inner, inner.span);
                        let binding = lowerer.binding(&inner.id);
                        vec![lowerer.member_for(binding)]
                    }
                };
                lowerer.object_of(&members)
            })
        });
        let binding = self.binding(&it.id);
        self.merge_value(binding, value, declaration);
    }

    /// What a block exports. An ambient one exports all that it declares.
    fn namespace_members(&mut self, statements: &[Statement], is_ambient: bool) -> Vec<Member> {
        let (outer, was_module) = (self.namespace.replace(Vec::new()), self.is_module);
        self.statements(statements);
        self.is_module = was_module;
        let mut members = mem::replace(&mut self.namespace, outer).unwrap_or_default();
        for declaration in statements.iter().filter_map(Statement::as_declaration).filter(|_| is_ambient) {
            members.extend(self.declared_names(declaration).into_iter().map(|binding| self.member_for(binding)));
        }
        members.dedup_by_key(|member| member.name);
        members
    }

    fn member_for(&self, binding: BindingId) -> Member {
        Member { name: self.script[binding].name, value: self.binding_expr(binding), ..Member::default() }
    }

    /// Gives a binding its value, or one more part of it where declarations merge.
    pub(super) fn merge_value(&mut self, binding: BindingId, value: ExprId, declaration: DeclarationId) {
        self.script[binding].value = self.merged(self.script[binding].value, value);
        self.script[binding].declaration.get_or_insert(declaration);
    }

    pub(super) fn merged(&mut self, earlier: ExprId, later: ExprId) -> ExprId {
        if earlier.is_some() { self.combine(Expr::All, &[earlier, later]) } else { later }
    }
}
