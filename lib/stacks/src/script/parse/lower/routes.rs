//! Notes the records of client-side routers, which only their shape tells: objects, and React Router's `<Route>`.

use oxc_ast::ast::{self, Expression, JSXAttributeValue, JSXChild, JSXElementName};
use oxc_span::GetSpan;

use super::*;

impl Lowerer<'_, '_> {
    pub(super) fn note_route_object(&mut self, record: ExprId, it: &ast::ObjectExpression) {
        let (mut path, mut view, mut has_children) = (None, None, false);
        for property in it.properties.iter().filter_map(ast::ObjectPropertyKind::as_property) {
            match self.key_text(&property.key) {
                "path" => path = Some(property.span.start),
                "index" if matches!(property.value, Expression::BooleanLiteral(_)) => {
                    path = path.or(Some(property.span.start));
                }
                "component" | "components" | "loadComponent" | "Component" | "element" | "lazy" => {
                    view = Some(&property.value);
                }
                "children" | "loadChildren" => has_children = true,
                _ => {}
            }
        }
        // A layout has no path of its own.
        let is_route = if path.is_some() { view.is_some() || has_children } else { view.is_some() && has_children };
        if is_route {
            let mut tags = List::new();
            view.into_iter().for_each(|view| self.add_tags_in(view, &mut tags));
            let at = path.unwrap_or(it.span.start);
            self.add_route(record, (at, it.span), view.map_or(at, |view| view.span().start), &tags);
        }
    }

    /// `attributes` are those of the tag, lowered. The routes from `first_inner` on are inside it.
    pub(super) fn note_route_tag(&mut self, it: &ast::JSXElement, attributes: &[Member], first_inner: usize) {
        let tag = &it.opening_element;
        if !matches!(&tag.name, JSXElementName::IdentifierReference(name) if name.name.ends_with("Route")) {
            return;
        }
        let (mut members, mut tags, mut view_at) = (Vec::new(), List::new(), None);
        for (written, &member) in tag.attributes.iter().zip(attributes) {
            let Some(written) = written.as_attribute() else { continue };
            match (self.text(written.name.span()), &written.value) {
                ("path", Some(JSXAttributeValue::StringLiteral(path))) => {
                    members.push(Member { value: self.string(&path.value), ..member });
                }
                ("path" | "index", _) => members.push(member),
                (
                    "element" | "render" | "component" | "Component" | "lazy",
                    Some(JSXAttributeValue::ExpressionContainer(value)),
                ) => {
                    value.expression.as_expression().into_iter().for_each(|value| self.add_tags_in(value, &mut tags));
                    members.push(member);
                    view_at = Some(written.span.start);
                }
                _ => {}
            }
        }
        let inner: List = self.script.routes[first_inner..].iter().map(|route| route.record).collect();
        if !inner.is_empty() {
            let inner = self.list(&inner);
            let (name, value) = (self.builder.intern("children"), self.push(Expr::Array(inner)));
            members.push(Member { name, value, ..Member::default() });
        } else if view_at.is_none() {
            self.add_tags_among(&it.children, &mut tags);
        }
        if !members.is_empty() {
            let (record, at) = (self.object_of(&members), tag.name.span().start);
            self.add_route(record, (at, it.span), view_at.unwrap_or(at), &tags);
        }
    }

    fn add_route(&mut self, record: ExprId, (at, extent): (u32, Span), view_at: u32, tags: &[ExprId]) {
        let location = self.builder.lines.location(self.offset + at as usize, self.range(extent));
        let (component_at, tags) = (self.position(view_at), self.list(tags));
        self.script.routes.push(Route { record, location, component_at, tags });
    }

    /// Adds the components that an element is made of. Those in attributes, such as a fallback, are not the page's.
    fn add_tags_in(&mut self, value: &Expression, tags: &mut List) {
        match value {
            Expression::JSXElement(it) => self.add_tags_of(it, tags),
            Expression::JSXFragment(it) => self.add_tags_among(&it.children, tags),
            Expression::ConditionalExpression(it) => {
                [&it.consequent, &it.alternate].into_iter().for_each(|branch| self.add_tags_in(branch, tags));
            }
            Expression::ArrowFunctionExpression(it) if let Some(result) = it.get_expression() => {
                self.add_tags_in(result, tags);
            }
            _ => {}
        }
    }

    fn add_tags_of(&mut self, it: &ast::JSXElement, tags: &mut List) {
        match &it.opening_element.name {
            JSXElementName::IdentifierReference(name) => tags.push(self.name(name)),
            JSXElementName::MemberExpression(member)
                if let ast::JSXMemberExpressionObject::IdentifierReference(object) = &member.object =>
            {
                let object = self.name(object);
                tags.push(self.member_of(object, &member.property.name));
            }
            _ => {}
        }
        self.add_tags_among(&it.children, tags);
    }

    fn add_tags_among(&mut self, children: &[JSXChild], tags: &mut List) {
        for child in children {
            match child {
                JSXChild::Element(it) => self.add_tags_of(it, tags),
                JSXChild::Fragment(it) => self.add_tags_among(&it.children, tags),
                _ => {}
            }
        }
    }
}
