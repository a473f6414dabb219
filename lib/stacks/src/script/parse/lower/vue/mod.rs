//! Lowers a single-file component. Start at [`Lowerer::vue_component`].

mod definitions;
mod interface;
pub(super) mod steps;
mod template;

use forge_records::graph::Severity;

use super::*;
use crate::script::parse::vue::{
    EXPOSED, PROPS, Vue,
    markup::{Block, Markup},
};

impl<'t> Lowerer<'_, 't> {
    /// Adds the whole file as one component, which owns all that its scripts and its template declare and use.
    pub fn vue_component(&mut self) {
        let text = self.builder.text;
        let markup = Markup::read(text);
        if let Some(at) = markup.unclosed {
            self.builder.error("syntax-error", Some(at), "the block has no end tag");
        }
        let component = self.declare_node(NodeKind::UiComponent, None, "", 0, Span::new(0, text.len() as u32), "");
        let definition = self.push(Expr::Unknown);
        self.owner = Some(component);
        self.vue().definition = definition;
        self.vue().components.push((definition, component));
        self.vue().receivers.push((definition, definition));

        // Wherever it stands, `<script setup>` sees the names of the other script.
        let is_setup =
            |block: &&Block| block.element.name.text == "script" && block.element.attribute("setup").is_some();
        let (setup, others): (Vec<_>, Vec<_>) = markup.blocks.iter().partition(is_setup);
        others.iter().chain(&setup).for_each(|block| self.vue_block(block));
        let options = self.define_component(definition, component);
        if setup.is_empty() {
            self.outer_names.clear();
        }
        self.vue_template(&markup.template, definition);
        self.describe_interface(component, options);
    }

    fn vue(&mut self) -> &mut Vue {
        self.script.vue.get_or_insert_default()
    }

    /// Whether the file is a single-file component, whose default export is declared already.
    pub(super) fn is_vue_component(&self) -> bool {
        self.script.vue.as_ref().is_some_and(|vue| vue.definition.is_some())
    }

    fn vue_block(&mut self, Block { element, content }: &Block<'t>) {
        self.offset = 0;
        let source = element.attribute("src").map(|path| self.import(ImportKind::Import, path.text, path.at as u32));
        let mut leave_out = |message| {
            self.builder.problem(Severity::Warning, "unsupported-block", Some(element.name.at), message);
        };
        match (element.name.text, source) {
            ("script", Some(import)) => {
                let options = self.imported(import, "default");
                self.export_as("default", options);
                self.script.star_exports.push(import);
            }
            ("script", None) => match element.attribute("lang").map_or("js", |lang| lang.text) {
                "js" | "jsx" | "javascript" | "babel" | "" => self.block(content.clone(), SourceType::jsx()),
                "ts" | "typescript" => self.block(content.clone(), SourceType::ts().with_module(true)),
                "tsx" => self.block(content.clone(), SourceType::tsx().with_module(true)),
                _ => leave_out("the script is neither JavaScript nor TypeScript, so it is not read"),
            },
            ("template", Some(_)) => leave_out("the template is in another file, so it is not read"),
            ("template", None) if !element.is_html() => leave_out("the template is not HTML, so it is not read"),
            _ => {}
        }
    }

    /// Fills the definition with the options and with what the compiler's macros add, and exports it. Gives the
    /// literal of the options.
    fn define_component(&mut self, definition: ExprId, component: DeclarationId) -> ExprId {
        let default = self.builder.intern("default");
        let exported = self.script.exports.iter().rfind(|&&(name, _)| name == default).map(|&(_, value)| value);
        let options = exported.or_else(|| Some(self.script.assigned_export).filter(|it| it.is_some()));
        let spreads = options.into_iter().chain(self.macro_argument("defineOptions"));
        let mut members: Vec<Member> =
            spreads.map(|value| Member { kind: MemberKind::Spread, value, ..Member::default() }).collect();

        let literal = options.map_or(ExprId::NONE, |options| self.options_literal(options));
        self.note_receivers(literal, definition);
        let instance = if let Expr::Class(class) = self.script[literal] { Some(Expr::Instance(class)) } else { None };
        let exposed = self.macro_argument("defineExpose").or_else(|| Some(self.push(instance?)));
        let props = self.macro_calls("defineProps").next().map(Expr::Call);
        for (name, value) in [(PROPS, props.map(|call| self.push(call))), (EXPOSED, exposed)] {
            members.extend(value.map(|value| Member { name: self.builder.intern(name), value, ..Member::default() }));
        }
        self.script[definition] = Expr::Object(self.members(&members));

        let declaration = Some(component);
        let binding =
            self.new_binding(Binding { is_top_level: true, value: definition, declaration, ..Binding::default() });
        self.export_as("default", self.binding_expr(binding));
        literal
    }

    fn macro_calls(&self, name: &str) -> impl Iterator<Item = CallId> {
        self.script.call_ids().filter(move |&call| self.library_name(self.script[call].callee) == name)
    }

    fn macro_argument(&self, name: &str) -> Option<ExprId> {
        self.script[self.script[self.macro_calls(name).next()?].arguments].first().copied()
    }
}
