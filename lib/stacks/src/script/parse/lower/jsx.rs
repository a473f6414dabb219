//! JSX. A component's tag is a call whose argument is the object of its attributes.

use oxc_ast::ast::{self, JSXAttributeItem, JSXAttributeValue, JSXChild, JSXElementName, JSXMemberExpressionObject};
use oxc_span::GetSpan;

use super::*;

impl Lowerer<'_, '_> {
    pub(super) fn jsx_element(&mut self, it: &ast::JSXElement) -> ExprId {
        let tag = &it.opening_element;
        let component = match &tag.name {
            JSXElementName::IdentifierReference(name) => Some((self.name(name), name.span.start)),
            JSXElementName::MemberExpression(member) => Some((self.jsx_member(member), member.property.span.start)),
            _ => None,
        };
        let type_arguments = self.type_arguments(&tag.type_arguments);
        let mut attributes: SmallVec<[Member; 8]> = tag.attributes.iter().map(|it| self.jsx_attribute(it)).collect();
        self.note_handed_attributes(tag, &mut attributes, component.is_some());
        let first_route = self.script.routes.len();
        let children = self.jsx_children(&it.children);
        let Some((callee, at)) = component else {
            // The handlers of an HTML element get the platform's events.
            let platform = self.outer_name("HTMLElement");
            attributes.iter().for_each(|attribute| _ = self.give_context(attribute.value, Context::Like(platform)));
            return ExprId::PRIMITIVE;
        };
        self.note_route_tag(it, &attributes, first_route);
        if children != ExprId::PRIMITIVE {
            attributes.push(Member { name: self.builder.intern("children"), value: children, ..Member::default() });
        }
        let object = self.push(Expr::Unknown);
        self.fill_object(object, &attributes);
        self.add_call(Call { kind: CallKind::Tag, callee, type_arguments, ..Call::default() }, &[object], at, it.span);
        ExprId::PRIMITIVE
    }

    /// Keeps the text of each attribute that holds a URL, and of the method beside it.
    fn note_handed_attributes(&mut self, tag: &ast::JSXOpeningElement, members: &mut [Member], is_component: bool) {
        let written = |index: usize| tag.attributes[index].as_attribute();
        let mut handed = Vec::new();
        for (index, member) in members.iter().enumerate() {
            let name = &self.builder[member.name];
            handed.extend(Handing::of_attribute(self.text(tag.name.span()), name, is_component).map(|it| (index, it)));
        }
        if handed.is_empty() {
            return;
        }
        let method = members.iter().position(|it| &self.builder[it.name] == "method");
        for index in handed.iter().map(|&(index, _)| index).chain(method) {
            if let Some(JSXAttributeValue::StringLiteral(text)) = written(index).and_then(|it| it.value.as_ref()) {
                members[index].value = self.string(&text.value);
            }
        }
        for (index, kind) in handed {
            let name = written(index).map(|it| it.name.span()).unwrap_or_default();
            let values = [members[index].value, self.stated_method(members)];
            self.hand_url(kind, self.text(name), values, name.start);
        }
    }

    /// Gives the child that is a function, if there is one.
    pub(super) fn jsx_children(&mut self, children: &[JSXChild]) -> ExprId {
        let mut function = ExprId::PRIMITIVE;
        for child in children {
            let value = self.nested(|lowerer| match child {
                JSXChild::Text(_) => ExprId::PRIMITIVE,
                JSXChild::Element(it) => lowerer.jsx_element(it),
                JSXChild::Fragment(it) => lowerer.jsx_children(&it.children),
                JSXChild::ExpressionContainer(it) => lowerer.jsx_expression(it),
                JSXChild::Spread(it) => lowerer.expression(&it.expression),
            });
            if matches!(self.script[value], Expr::Function(_)) {
                function = value;
            }
        }
        function
    }

    fn jsx_attribute(&mut self, it: &JSXAttributeItem) -> Member {
        let it = match it {
            JSXAttributeItem::Attribute(it) => it,
            JSXAttributeItem::SpreadAttribute(it) => return self.spread_member(&it.argument),
        };
        let value = self.nested(|lowerer| match &it.value {
            Some(JSXAttributeValue::ExpressionContainer(it)) => lowerer.jsx_expression(it),
            Some(JSXAttributeValue::Element(it)) => lowerer.jsx_element(it),
            Some(JSXAttributeValue::Fragment(it)) => lowerer.jsx_children(&it.children),
            Some(JSXAttributeValue::StringLiteral(_)) | None => ExprId::PRIMITIVE,
        });
        Member { name: self.builder.intern(self.text(it.name.span())), value, ..Member::default() }
    }

    fn jsx_expression(&mut self, it: &ast::JSXExpressionContainer) -> ExprId {
        it.expression.as_expression().map_or(ExprId::NOTHING, |expression| self.expression(expression))
    }

    fn jsx_member(&mut self, it: &ast::JSXMemberExpression) -> ExprId {
        let object = self.nested(|lowerer| match &it.object {
            JSXMemberExpressionObject::IdentifierReference(name) => lowerer.name(name),
            JSXMemberExpressionObject::MemberExpression(inner) => lowerer.jsx_member(inner),
            JSXMemberExpressionObject::ThisExpression(_) => lowerer.this,
        });
        self.record_use(UseKind::Value, object, it.object.span().start);
        self.member_of(object, &it.property.name)
    }
}
