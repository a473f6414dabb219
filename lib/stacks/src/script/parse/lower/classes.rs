//! Classes and interfaces.

use forge_records::graph::SymbolKind;
use oxc_ast::ast::{self, ClassElement, Expression, MethodDefinitionKind};
use oxc_span::{GetSpan, Span};

use super::{
    functions::{head, is_function},
    *,
};

impl Lowerer<'_, '_> {
    pub(super) fn class_declaration(&mut self, it: &ast::Class, extent: Span) -> ExprId {
        let declaration = self.declare_class(it, extent);
        let binding = self.binding_or_anonymous(it.id.as_ref());
        self.bound_class(it, Some(declaration), Some(binding));
        self.binding_expr(binding)
    }

    /// A class expression that is given no declaration is declared under its own name, if it has one.
    pub(super) fn class(&mut self, it: &ast::Class, declaration: Option<DeclarationId>) -> ExprId {
        let declaration = declaration.or_else(|| it.id.is_some().then(|| self.declare_class(it, it.span)));
        let binding = it.id.as_ref().map(|name| self.binding(name));
        self.bound_class(it, declaration, binding)
    }

    fn declare_class(&mut self, it: &ast::Class, extent: Span) -> DeclarationId {
        let (name, at) = it.id.as_ref().map_or(("", extent.start), |name| (name.name.as_str(), name.span.start));
        // A base class may be made by a call, whose arguments are left out.
        let head = it.id.as_ref().map_or("", |name| self.text(Span::new(name.span.start, it.body.span.start)));
        let prefix = if it.r#abstract { "abstract class " } else { "class " };
        let signature = [prefix, head.split('(').next().unwrap_or_default()].concat();
        let extent = it.decorators.iter().fold(extent, |extent, decorator| extent.merge(decorator.span));
        self.declare(SymbolKind::Class, name, at, extent, &signature)
    }

    fn bound_class(
        &mut self,
        it: &ast::Class,
        declaration: Option<DeclarationId>,
        binding: Option<BindingId>,
    ) -> ExprId {
        let (outer, outer_this, fields_start) = (self.enclosing, self.this, self.assigned_fields.len());
        let id = self.inside(declaration, |lowerer| {
            let id = lowerer.open_class(declaration, false, &it.type_parameters);
            lowerer.decorate(lowerer.script[id].expr, &it.decorators);
            lowerer.note_angular_class(id, &it.decorators);
            if let Some(heritage) = &it.heritage {
                let (base, at) = lowerer.callee(&heritage.expression);
                lowerer.record_use(UseKind::ExtendsClass, base, at);
                lowerer.script[id].base = base;
                lowerer.script[id].base_arguments = lowerer.type_arguments(&heritage.type_arguments);
            }
            let supertypes: List = (it.implements.iter())
                .map(|it| lowerer.type_reference(UseKind::Implements, &it.expression, &it.type_arguments))
                .collect();
            lowerer.script[id].supertypes = lowerer.list(&supertypes);

            let mut members = Vec::with_capacity(it.body.body.len());
            it.body.body.iter().for_each(|element| lowerer.class_element(id, element, &mut members));
            lowerer.add_assigned_fields(id, fields_start, &mut members);
            lowerer.script[id].members = lowerer.members(&members);
            id
        });
        (self.enclosing, self.this) = (outer, outer_this);
        let Class { expr, type_parameters, .. } = self.script[id];
        if let (Some(binding), Some(declaration)) = (binding, declaration) {
            let instance = self.share(Expr::Instance(id));
            self.merge_value(binding, expr, declaration);
            self.define_type(binding, Some(declaration), type_parameters, instance);
        }
        expr
    }

    pub(super) fn interface(&mut self, it: &ast::TSInterfaceDeclaration, extent: Span) -> ExprId {
        let signature = ["interface ", self.text(Span::new(it.id.span.start, it.body.span.start))].concat();
        let declaration = Some(self.declare(SymbolKind::Interface, &it.id.name, it.id.span.start, extent, &signature));
        let outer = self.enclosing;
        let id = self.inside(declaration, |lowerer| {
            let id = lowerer.open_class(declaration, true, &it.type_parameters);
            let supertypes: List = (it.extends.iter())
                .map(|it| lowerer.type_reference(UseKind::ExtendsType, &it.type_name, &it.type_arguments))
                .collect();
            lowerer.script[id].supertypes = lowerer.list(&supertypes);
            lowerer.script[id].members = lowerer.signatures(&it.body.body, true);
            id
        });
        self.enclosing = outer;
        let (binding, instance) = (self.binding(&it.id), self.share(Expr::Instance(id)));
        self.define_type(binding, declaration, self.script[id].type_parameters, instance);
        self.binding_expr(binding)
    }

    fn open_class(
        &mut self,
        declaration: Option<DeclarationId>,
        is_interface: bool,
        type_parameters: &Option<oxc_allocator::Box<ast::TSTypeParameterDeclaration>>,
    ) -> ClassId {
        let id = ClassId(self.script.classes.len() as u32);
        let (expr, value) = (self.push(Expr::Class(id)), self.share(Expr::Instance(id)));
        let this = self.new_binding(Binding { kind: BindingKind::This, value, ..Binding::default() });
        self.script.classes.push(Class { expr, declaration, is_interface, this, ..Class::default() });
        self.enclosing.class = Some(id);
        self.script[id].type_parameters = self.type_parameters(type_parameters);
        id
    }

    fn class_element(&mut self, id: ClassId, element: &ClassElement, members: &mut Vec<Member>) {
        let (class, is_static) =
            (self.script[id], element.r#static() || matches!(element, ClassElement::StaticBlock(_)));
        (self.this, self.enclosing.base) = match is_static {
            true => (class.expr, class.base),
            false => (self.binding_expr(class.this), self.share(Expr::Super(id))),
        };
        let member = match element {
            ClassElement::StaticBlock(it) => return self.statements(&it.body),
            ClassElement::MethodDefinition(it) => return self.method(it, members),
            ClassElement::PropertyDefinition(it) => {
                self.field(&it.key, it.span, &it.decorators, &it.type_annotation, it.value.as_ref())
            }
            ClassElement::AccessorProperty(it) => {
                self.field(&it.key, it.span, &it.decorators, &it.type_annotation, it.value.as_ref())
            }
            ClassElement::TSIndexSignature(it) => self.index_signature(it),
        };
        let is_optional = matches!(element, ClassElement::PropertyDefinition(it) if it.optional);
        members.push(Member { is_static, is_optional, ..member });
    }

    fn method(&mut self, it: &ast::MethodDefinition, members: &mut Vec<Member>) {
        let (name, kind) = self.key(&it.key);
        let (kind, symbol_kind) = match it.kind {
            MethodDefinitionKind::Constructor => (MemberKind::Construct, SymbolKind::Constructor),
            MethodDefinitionKind::Get if kind == MemberKind::Property => (MemberKind::Getter, SymbolKind::Method),
            MethodDefinitionKind::Set if kind == MemberKind::Property => (MemberKind::Setter, SymbolKind::Method),
            _ => (kind, SymbolKind::Method),
        };
        let at = it.key.span().start;
        let overloaded = members.last().copied().filter(|last| {
            (last.name, last.kind, last.is_static) == (name, kind, it.r#static) && self.is_signature(last.value)
        });
        let declaration = match overloaded.and_then(|earlier| earlier.declaration) {
            Some(declaration) => self.extend_overloads(declaration, &it.value, at, it.span),
            None => {
                let shown = self.key_text(&it.key);
                let signature = self.signature(shown, head!(it.value));
                self.declare(symbol_kind, shown, at, it.span, &signature)
            }
        };
        let declaration = Some(declaration);
        let function = self.function(&it.value, declaration, self.this);
        self.inside(declaration, |lowerer| lowerer.decorate(function, &it.decorators));
        let mut value = function;
        if let Some(earlier) = overloaded {
            members.pop();
            value = if it.value.body.is_some() { earlier.value } else { self.merged(earlier.value, function) };
        }
        members.push(Member { name, kind, is_static: it.r#static, value, declaration, ..Member::default() });

        let Expr::Function(function) = self.script[function] else { return };
        for (parameter, binding) in it.value.params.items.iter().zip(self.script[function].parameters.ids()) {
            if let Some(name) = parameter.pattern.get_binding_identifier().filter(|_| parameter.has_modifier()) {
                let declaration =
                    Some(self.declare_field(&name.name, name.span, parameter.span, &parameter.type_annotation));
                let Binding { name, annotation, value, .. } = self.script[binding];
                members.push(Member { name, annotation, value, declaration, ..Member::default() });
            }
        }
    }

    fn field(
        &mut self,
        key: &ast::PropertyKey,
        extent: Span,
        decorators: &[ast::Decorator],
        annotation: &Option<oxc_allocator::Box<ast::TSTypeAnnotation>>,
        value: Option<&Expression>,
    ) -> Member {
        let ((name, kind), shown) = (self.key(key), self.key_text(key));
        let declaration = Some(match value.filter(|value| is_function(value)) {
            Some(value) => self.declare_function(SymbolKind::Method, shown, shown, key.span().start, extent, value),
            None => self.declare_field(shown, key.span(), extent, annotation),
        });
        let annotation = self.inside(declaration, |lowerer| {
            lowerer.decorate(ExprId::NONE, decorators);
            lowerer.annotation(annotation)
        });
        let value = value.map_or(ExprId::NONE, |value| self.named_value(shown, value, declaration));
        self.give_context(value, Context::Like(annotation));
        Member { name, kind, annotation, value, declaration, ..Member::default() }
    }

    pub(super) fn declare_field(
        &mut self,
        name: &str,
        at: Span,
        extent: Span,
        annotation: &Option<oxc_allocator::Box<ast::TSTypeAnnotation>>,
    ) -> DeclarationId {
        let signature = [name, annotation.as_ref().map_or("", |it| self.text(it.span))].concat();
        self.declare(SymbolKind::Field, name, at.start, extent, &signature)
    }

    /// A field with neither type nor value, or one that is not declared at all, is what is first assigned to it.
    fn add_assigned_fields(&mut self, class: ClassId, start: usize, members: &mut Vec<Member>) {
        if self.assigned_fields.len() == start {
            return;
        }
        let instance_members = members.iter().enumerate().filter(|(_, member)| !member.is_static);
        let mut places: FxHashMap<Str, usize> = instance_members.map(|(index, member)| (member.name, index)).collect();
        for field in self.assigned_fields.drain(start..).filter(|field| field.value != ExprId::NOTHING) {
            match places.get(&field.name).map(|&index| &mut members[index]) {
                Some(member) if matches!(member.value, ExprId::NONE | ExprId::NOTHING) => member.value = field.value,
                Some(_) => {}
                None => {
                    places.insert(field.name, members.len());
                    // The base class may declare it, and then that declaration holds.
                    let kind = if self.script[class].base.is_some() { MemberKind::Assigned } else { field.kind };
                    members.push(Member { kind, ..field });
                }
            }
        }
    }

    pub(super) fn decorate(&mut self, target: ExprId, decorators: &[ast::Decorator]) {
        for decorator in decorators {
            let (expr, at) = self.callee(&decorator.expression);
            if !matches!(self.script[expr], Expr::Call(_)) {
                self.record_use(UseKind::Applied, expr, at);
            }
            self.script.decorators.extend(target.is_some().then_some((target, expr)));
        }
    }
}
