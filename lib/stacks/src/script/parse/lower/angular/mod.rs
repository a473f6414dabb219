//! Notes Angular's decorated classes, and lowers their templates as code in which a free name is a member of the class.

mod expressions;
mod template;

use forge_records::graph::Severity;
use oxc_ast::ast::{Expression, ObjectPropertyKind};
use oxc_span::GetSpan;

use self::template::Template;
use super::*;
use crate::script::parse::angular::{Angular, Decorated, INSTANCE, Kind, Tag};

impl Lowerer<'_, '_> {
    pub(super) fn note_angular_class(&mut self, class: ClassId, decorators: &[ast::Decorator]) {
        for decorator in decorators {
            let Expression::CallExpression(call) = &decorator.expression else { continue };
            let kind = match call.callee_name() {
                Some("Component") => Kind::Component,
                Some("Directive") => Kind::Directive,
                Some("Pipe") => Kind::Pipe,
                Some("NgModule") => Kind::Module,
                _ => continue,
            };
            if let Some(ast::Argument::ObjectExpression(options)) = call.arguments.first()
                && self.script.imports.iter().any(|import| &self.builder[import.specifier] == "@angular/core")
            {
                let decorated = self.decorated(class, kind, options);
                self.angular().classes.push(decorated);
            }
        }
    }

    fn decorated(&mut self, class: ClassId, kind: Kind, options: &ast::ObjectExpression) -> Decorated {
        let mut decorated = Decorated { class, kind, selector: Str::EMPTY, template: None };
        for option in options.properties.iter().filter_map(ObjectPropertyKind::as_property) {
            if !matches!(option.value, Expression::StringLiteral(_) | Expression::TemplateLiteral(_)) {
                continue;
            }
            let inside = option.value.span().shrink(1);
            match self.key_text(&option.key) {
                "selector" | "name" => decorated.selector = self.builder.intern(self.text(inside)),
                "template" => self.inline_templates.push((class, self.range(inside))),
                "templateUrl" => {
                    decorated.template = Some(self.import(ImportKind::Url, self.text(inside), inside.start));
                }
                _ => {}
            }
        }
        decorated
    }

    fn angular(&mut self) -> &mut Angular {
        self.script.angular.get_or_insert_default()
    }

    pub(super) fn inline_templates(&mut self) {
        for (class, range) in mem::take(&mut self.inline_templates) {
            let instance = self.binding_expr(self.script[class].this);
            self.inside(self.script[class].declaration, |lowerer| {
                lowerer.angular_template(range, Some(class), instance)
            });
        }
    }

    pub fn template_file(&mut self) {
        let instance = self.outer_name(INSTANCE);
        self.angular_template(0..self.builder.text.len(), None, instance);
        // A bundler gives the text to whoever imports the file.
        self.script.assigned_export = ExprId::PRIMITIVE;
    }

    fn angular_template(&mut self, range: Range<usize>, class: Option<ClassId>, instance: ExprId) {
        let template = Template::read(self.builder.text, range);
        let outer_names = mem::take(&mut self.outer_names);
        for (names, value) in [(&["$event", "$any"][..], ExprId::PRIMITIVE), (&template.references, ExprId::UNKNOWN)] {
            for name in names {
                let name = self.builder.intern(name);
                let binding = self.new_binding(Binding { name, value, ..Binding::default() });
                self.outer_names.insert(name, binding);
            }
        }
        if let Err(Fault::Syntax(at)) = self.template_steps(&template.steps, instance)
            && (class.is_some() || template.has_bindings)
        {
            let message = "an expression of the template is not understood, so it is not read";
            self.builder.problem(Severity::Warning, "unsupported-block", Some(template.steps.locate(at)), message);
        }
        (self.outer_names, self.template_instance) = (outer_names, None);

        let elements = template.elements.iter().map(|(name, attributes)| (false, name, attributes.join(" ")));
        for (is_pipe, name, attributes) in elements.chain(template.pipes.iter().map(|name| (true, name, String::new())))
        {
            let at = self.builder.lines.position(name.at);
            let (name, attributes) = (self.builder.intern(name.text), self.builder.intern(&attributes));
            self.angular().tags.push(Tag { class, is_pipe, name, attributes, at });
        }
    }
}
