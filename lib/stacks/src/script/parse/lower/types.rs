//! Types. Start at [`Lowerer::type_expression`].

use forge_records::graph::SymbolKind;
use oxc_allocator::Box;
use oxc_ast::ast::{self, TSLiteral, TSSignature, TSTupleElement, TSType, TSTypeName};
use oxc_ast_visit::walk;
use oxc_span::{GetSpan, Span};

use super::{
    functions::{Head, head},
    *,
};

impl Lowerer<'_, '_> {
    pub(super) fn annotation(&mut self, it: &Option<Box<ast::TSTypeAnnotation>>) -> ExprId {
        it.as_ref().map_or(ExprId::NONE, |it| self.type_expression(&it.type_annotation))
    }

    pub(super) fn type_expression(&mut self, it: &TSType) -> ExprId {
        self.nested(|lowerer| lowerer.lower_type(it, false))
    }

    /// With `declares`, the members of type literals are symbols.
    fn lower_type(&mut self, it: &TSType, declares: bool) -> ExprId {
        use TSType::*;
        match it {
            TSStringKeyword(_) | TSNumberKeyword(_) | TSBooleanKeyword(_) | TSBigIntKeyword(_) | TSSymbolKeyword(_) => {
                ExprId::PRIMITIVE
            }
            TSNullKeyword(_) | TSUndefinedKeyword(_) | TSVoidKeyword(_) | TSNeverKeyword(_) => ExprId::NOTHING,
            TSLiteralType(it) => match &it.literal {
                TSLiteral::StringLiteral(text) => self.string(&text.value),
                TSLiteral::NumericLiteral(number) => self.number(number.value),
                TSLiteral::BooleanLiteral(flag) => self.share(Expr::Boolean(flag.value)),
                _ => ExprId::PRIMITIVE,
            },
            TSTypeReference(it)
                if declares
                    && self.text(it.type_name.span()) == "Readonly"
                    && let Some(inner) = it.type_arguments.as_ref().and_then(|it| it.params.first()) =>
            {
                self.nested(|lowerer| lowerer.lower_type(inner, true))
            }
            TSTypeReference(it) => self.type_reference(UseKind::Type, &it.type_name, &it.type_arguments),
            TSThisType(_) => {
                self.enclosing.class.map_or(ExprId::UNKNOWN, |class| self.binding_expr(self.script[class].this))
            }
            TSArrayType(it) => {
                let element = self.type_expression(&it.element_type);
                self.share(Expr::ArrayOf(element))
            }
            TSTupleType(it) => {
                let elements: List = it.element_types.iter().map(|element| self.tuple_element(element)).collect();
                let elements = self.list(&elements);
                self.push(Expr::Array(elements))
            }
            TSNamedTupleMember(it) => self.tuple_element(&it.element_type),
            TSUnionType(it) => self.combined_type(Expr::Either, &it.types, declares),
            TSIntersectionType(it) => self.combined_type(Expr::All, &it.types, declares),
            TSParenthesizedType(it) => self.type_expression(&it.type_annotation),
            TSTypeLiteral(it) => {
                let members = self.signatures(&it.members, declares);
                self.push(Expr::Object(members))
            }
            TSFunctionType(it) => {
                let return_type = Some(&*it.return_type);
                self.function_type(
                    Head { type_parameters: &it.type_parameters, parameters: &it.params, return_type },
                    None,
                )
            }
            TSConstructorType(it) => {
                let return_type = Some(&*it.return_type);
                let head = Head { type_parameters: &it.type_parameters, parameters: &it.params, return_type };
                let signature = self.unnamed_signature(MemberKind::Construct, head);
                self.object_of(&[signature])
            }
            TSIndexedAccessType(it) => {
                let (object, key) = (self.type_expression(&it.object_type), self.type_expression(&it.index_type));
                self.index_of(object, key)
            }
            TSTypeOperatorType(it) => match (it.operator, self.type_expression(&it.type_annotation)) {
                (ast::TSTypeOperatorOperator::Keyof, operand) => self.share(Expr::KeyOf(operand)),
                (_, operand) => operand,
            },
            TSTypeQuery(it) => {
                self.type_arguments(&it.type_arguments);
                let (value, at) = match (&it.expr_name, it.expr_name.as_ts_type_name()) {
                    (ast::TSTypeQueryExprName::TSImportType(import), _) => self.import_type(import),
                    (_, name) => name.map_or((ExprId::UNKNOWN, 0), |name| self.type_name(name)),
                };
                self.record_use(UseKind::Value, value, at);
                value
            }
            TSImportType(it) => {
                let name = self.import_type(it);
                self.applied_type(UseKind::Type, name, &it.type_arguments)
            }
            TSMappedType(it) => {
                let key = self.next_binding(Some(&it.key), BindingKind::TypeParameter);
                let keys = self.type_expression(&it.constraint);
                it.name_type.iter().for_each(|renamed| _ = self.type_expression(renamed));
                let template = it.type_annotation.as_ref().map_or(ExprId::UNKNOWN, |it| self.type_expression(it));
                self.push(Expr::Mapped(key, keys, template))
            }
            TSConditionalType(it) => {
                let start = self.inferred.len();
                let mut parts: List =
                    [&it.check_type, &it.extends_type].into_iter().map(|it| self.type_expression(it)).collect();
                let inferred: List = self.inferred.drain(start..).collect();
                parts.extend([&it.true_type, &it.false_type].map(|branch| self.type_expression(branch)));
                parts.extend(inferred);
                let parts = self.list(&parts);
                self.push(Expr::Conditional(parts))
            }
            TSInferType(it) => {
                let binding = self.binding(&it.type_parameter.name);
                self.script[binding].kind = BindingKind::TypeParameter;
                self.bound_type_parameter(binding, &it.type_parameter);
                self.inferred.push(self.binding_expr(binding));
                self.binding_expr(binding)
            }
            TSTypePredicate(it) => self.predicate(it),
            TSTemplateLiteralType(it) => {
                it.types.iter().for_each(|part| _ = self.type_expression(part));
                ExprId::PRIMITIVE
            }
            _ => {
                walk::walk_ts_type(self, it);
                ExprId::UNKNOWN
            }
        }
    }

    fn combined_type(&mut self, kind: fn(Exprs) -> Expr, parts: &[TSType], declares: bool) -> ExprId {
        let parts: List = parts.iter().map(|part| self.nested(|lowerer| lowerer.lower_type(part, declares))).collect();
        self.combine(kind, &parts)
    }

    fn tuple_element(&mut self, it: &TSTupleElement) -> ExprId {
        match it {
            TSTupleElement::TSOptionalType(it) => self.type_expression(&it.type_annotation),
            TSTupleElement::TSRestType(it) => {
                let rest = self.type_expression(&it.type_annotation);
                self.share(Expr::Spread(rest))
            }
            _ => self.type_expression(it.to_ts_type()),
        }
    }

    fn predicate(&mut self, it: &ast::TSTypePredicate) -> ExprId {
        let asserted = self.annotation(&it.type_annotation);
        let (ast::TSTypePredicateName::Identifier(name), Some(function)) =
            (&it.parameter_name, self.enclosing.function)
        else {
            return ExprId::PRIMITIVE;
        };
        let parameters = &self.script[self.script[function].parameters];
        match parameters.iter().position(|parameter| name.name.as_str() == &self.builder[parameter.name]) {
            Some(index) => self.push(Expr::Predicate(index as u16, asserted)),
            None => ExprId::PRIMITIVE,
        }
    }

    pub(super) fn type_reference(
        &mut self,
        kind: UseKind,
        name: &TSTypeName,
        arguments: &Option<Box<ast::TSTypeParameterInstantiation>>,
    ) -> ExprId {
        let name = self.type_name(name);
        match self.script[name.0] {
            Expr::Binding(binding) if self.script[binding].kind == BindingKind::TypeParameter => name.0,
            _ => self.applied_type(kind, name, arguments),
        }
    }

    fn applied_type(
        &mut self,
        kind: UseKind,
        (name, at): (ExprId, u32),
        arguments: &Option<Box<ast::TSTypeParameterInstantiation>>,
    ) -> ExprId {
        self.record_use(kind, name, at);
        let arguments = self.type_arguments(arguments);
        self.share(Expr::Type(name, arguments))
    }

    /// Also gives where the last name starts.
    fn type_name(&mut self, it: &TSTypeName) -> (ExprId, u32) {
        match it {
            TSTypeName::IdentifierReference(name) => (self.name(name), name.span.start),
            TSTypeName::QualifiedName(name) => self.qualified_name(name),
            TSTypeName::ThisExpression(this) => (self.this, this.span.start),
        }
    }

    pub(super) fn qualified_name(&mut self, it: &ast::TSQualifiedName) -> (ExprId, u32) {
        let left = self.nested(|lowerer| {
            let (left, at) = lowerer.type_name(&it.left);
            lowerer.record_use(UseKind::Value, left, at);
            left
        });
        (self.member_of(left, &it.right.name), it.right.span.start)
    }

    fn import_type(&mut self, it: &ast::TSImportType) -> (ExprId, u32) {
        let import = self.import_of(&it.source, true);
        let module = self.push(Expr::Module(import));
        let Some(qualifier) = &it.qualifier else { return (module, it.span.start) };
        let names = self.text(qualifier.span()).split('.');
        (names.fold(module, |object, name| self.member_of(object, name.trim())), qualifier.span().start)
    }

    pub(super) fn type_arguments(&mut self, it: &Option<Box<ast::TSTypeParameterInstantiation>>) -> Exprs {
        let arguments: List = it.iter().flat_map(|it| &it.params).map(|it| self.type_expression(it)).collect();
        self.list(&arguments)
    }

    pub(super) fn type_parameters(&mut self, it: &Option<Box<ast::TSTypeParameterDeclaration>>) -> Bindings {
        let Some(it) = it else { return Bindings::default() };
        let bindings = Bindings(self.script.bindings.len() as u32, it.params.len() as u32);
        it.params.iter().for_each(|parameter| _ = self.next_binding(Some(&parameter.name), BindingKind::TypeParameter));
        bindings.ids().zip(&it.params).for_each(|(binding, parameter)| self.bound_type_parameter(binding, parameter));
        bindings
    }

    fn bound_type_parameter(&mut self, binding: BindingId, it: &ast::TSTypeParameter) {
        self.script[binding].annotation = it.constraint.as_ref().map_or(ExprId::NONE, |it| self.type_expression(it));
        self.script[binding].value = it.default.as_ref().map_or(ExprId::NONE, |it| self.type_expression(it));
    }

    pub(super) fn type_alias(&mut self, it: &ast::TSTypeAliasDeclaration, extent: Span) {
        let parameters = it.type_parameters.as_ref().map_or("", |it| self.text(it.span));
        let signature = ["type ", &it.id.name, parameters].concat();
        let declaration = Some(self.declare(SymbolKind::TypeAlias, &it.id.name, it.id.span.start, extent, &signature));
        let (parameters, body) = self.inside(declaration, |lowerer| {
            (lowerer.type_parameters(&it.type_parameters), lowerer.lower_type(&it.type_annotation, true))
        });
        let binding = self.binding(&it.id);
        self.define_type(binding, declaration, parameters, body);
    }

    pub(super) fn define_type(
        &mut self,
        binding: BindingId,
        declaration: Option<DeclarationId>,
        parameters: Bindings,
        body: ExprId,
    ) {
        let id = TypeId(self.script.types.len() as u32);
        let merged = self.script[binding].as_type.replace(id);
        self.script.types.push(TypeDefinition { declaration, parameters, body, merged });
    }

    /// The members of an interface or type literal. Those that can be called are symbols in any case.
    pub(super) fn signatures(&mut self, signatures: &[TSSignature], declares: bool) -> Members {
        let mut members: Vec<Member> = Vec::with_capacity(signatures.len());
        for signature in signatures {
            let member = match signature {
                TSSignature::TSPropertySignature(it) => {
                    let ((name, kind), shown) = (self.key(&it.key), self.key_text(&it.key));
                    let is_callable = it
                        .type_annotation
                        .as_ref()
                        .is_some_and(|it| matches!(it.type_annotation, TSType::TSFunctionType(_)));
                    let declaration = (declares || is_callable)
                        .then(|| self.declare_field(shown, it.key.span(), it.span, &it.type_annotation));
                    let annotation = self.inside(declaration, |lowerer| lowerer.annotation(&it.type_annotation));
                    // Like a method, it stays itself when a selector or any other function hands it on.
                    if is_callable && let Expr::Function(function) = self.script[annotation] {
                        self.script[function].declaration = declaration;
                    }
                    Member { name, kind, is_optional: it.optional, annotation, declaration, ..Member::default() }
                }
                TSSignature::TSMethodSignature(it) => self.method_signature(it, &mut members),
                TSSignature::TSIndexSignature(it) => self.index_signature(it),
                TSSignature::TSCallSignatureDeclaration(it) => self.unnamed_signature(MemberKind::Call, head!(it)),
                TSSignature::TSConstructSignatureDeclaration(it) => {
                    self.unnamed_signature(MemberKind::Construct, head!(it))
                }
            };
            members.push(member);
        }
        self.members(&members)
    }

    /// An overload takes the place of the member before it.
    fn method_signature(&mut self, it: &ast::TSMethodSignature, members: &mut Vec<Member>) -> Member {
        let (name, kind) = self.key(&it.key);
        let kind = match it.kind {
            ast::TSMethodSignatureKind::Get => MemberKind::Getter,
            ast::TSMethodSignatureKind::Set => MemberKind::Setter,
            ast::TSMethodSignatureKind::Method => kind,
        };
        let earlier = members.pop_if(|last| (last.name, last.kind) == (name, kind)).unwrap_or_default();
        let declaration = earlier.declaration.or_else(|| {
            let shown = self.key_text(&it.key);
            let signature = self.signature(shown, head!(it));
            Some(self.declare(SymbolKind::Method, shown, it.key.span().start, it.span, &signature))
        });
        let function = self.function_type(head!(it), declaration);
        Member {
            name,
            kind,
            is_optional: it.optional,
            value: self.merged(earlier.value, function),
            declaration,
            ..Member::default()
        }
    }

    fn unnamed_signature(&mut self, kind: MemberKind, head: Head) -> Member {
        Member { kind, value: self.function_type(head, None), ..Member::default() }
    }

    pub(super) fn index_signature(&mut self, it: &ast::TSIndexSignature) -> Member {
        let annotation = self.type_expression(&it.type_annotation.type_annotation);
        Member { kind: MemberKind::Index, annotation, ..Member::default() }
    }
}
