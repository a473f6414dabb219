//! Finds the components and stores that any script defines.

use super::*;

/// The options whose own methods get the instance as `this`.
const SECTIONS: &[&str] = &["methods", "computed", "watch", "actions", "getters"];
const LONGEST_ALIAS_CHAIN: usize = 16;

impl Lowerer<'_, '_> {
    /// Runs when all blocks are lowered.
    pub(in super::super) fn note_vue_definitions(&mut self) {
        let mut holders = None;
        for call in self.script.call_ids() {
            let Call { callee, arguments, .. } = self.script[call];
            let kind = match self.library_name(callee) {
                "defineStore" => Some(NodeKind::Store),
                "defineComponent" | "defineNuxtComponent" | "Vue.extend" => Some(NodeKind::UiComponent),
                "Vue" | "Vue.component" | "Vue.mixin" | "createApp" => None,
                _ => continue,
            };
            let is_literal = |it: &ExprId| matches!(self.script[*it], Expr::Object(_));
            let options = self.script[arguments].iter().take(2).copied().find(is_literal);
            options.into_iter().for_each(|options| self.note_receivers(options, options));
            if let Some((kind, &declaration)) = kind.zip(holders.get_or_insert_with(|| self.call_holders()).get(&call))
            {
                let declared = &mut self.builder.declarations[declaration.index()];
                (declared.kind, declared.symbol_kind) = (kind, None);
                let component = options.filter(|_| kind == NodeKind::UiComponent);
                self.vue().components.extend(component.map(|options| (options, declaration)));
            }
        }
        if let Some(vue) = &mut self.script.vue {
            vue.components.sort_unstable();
            // A single-file component's definition has more than its options, and comes before any of them.
            vue.receivers.sort_unstable();
            vue.receivers.dedup_by_key(|&mut (object, _)| object);
        }
    }

    /// Notes an object literal that only its shape can tell to be a mixin.
    pub(in super::super) fn note_vue_object(&mut self, object: ExprId, it: &ast::ObjectExpression) {
        let mut has_sections = false;
        for property in it.properties.iter().filter_map(ast::ObjectPropertyKind::as_property) {
            match self.key_text(&property.key) {
                "methods" | "computed" => {
                    has_sections |= matches!(property.value, ast::Expression::ObjectExpression(_))
                }
                "mixins" => has_sections = true,
                _ => {}
            }
        }
        if has_sections {
            self.note_receivers(object, object);
        }
    }

    /// Notes that `this` is an instance of `definition` throughout `options`.
    pub(super) fn note_receivers(&mut self, options: ExprId, definition: ExprId) {
        let mut objects = vec![options];
        for member in self.members_of(options).iter().filter(|it| SECTIONS.contains(&&self.builder[it.name])) {
            objects.push(member.value);
            // These have the long forms `{ get, set }` and `{ handler }`.
            if matches!(&self.builder[member.name], "computed" | "watch") {
                objects.extend(self.members_of(member.value).iter().map(|it| it.value));
            }
        }
        objects.retain(|&object| self.shared_exprs.contains_key(&Expr::This(object)));
        if !objects.is_empty() {
            self.vue().receivers.extend(objects.into_iter().map(|object| (object, definition)));
        }
    }

    pub(super) fn members_of(&self, object: ExprId) -> &[Member] {
        if let Expr::Object(members) = self.script[object] { &self.script[members] } else { &[] }
    }

    /// What is written behind names, casts and `defineComponent`.
    pub(super) fn options_literal(&self, options: ExprId) -> ExprId {
        let step = |&expr: &ExprId| match self.script[expr] {
            Expr::Binding(binding) => Some(self.script[binding].value),
            Expr::Cast(inner, _) => Some(inner),
            Expr::All(parts) => self.script[parts].first().copied(),
            Expr::Call(call) => self.script[self.script[call].arguments].first().copied(),
            _ => None,
        };
        std::iter::successors(Some(options), step).take(LONGEST_ALIAS_CHAIN).last().unwrap_or(options)
    }

    /// The name of a callee that is global or comes from Vue, Nuxt or Pinia. It is empty for any other.
    pub(super) fn library_name(&self, callee: ExprId) -> &str {
        let name = |expr: ExprId| match self.script[expr] {
            Expr::Unbound(name) => &self.builder[name],
            Expr::Binding(binding) if let Expr::Import(import, name) = self.script[self.script[binding].value] => {
                match (&self.builder[self.script[import].specifier], &self.builder[name]) {
                    ("vue", "default") => "Vue",
                    ("vue" | "vue-demi" | "@vue/composition-api" | "pinia" | "#imports" | "#app", name) => name,
                    _ => "",
                }
            }
            _ => "",
        };
        match self.script[callee] {
            Expr::Member(object, member) if name(object) == "Vue" => match &self.builder[member] {
                "extend" => "Vue.extend",
                "component" => "Vue.component",
                "mixin" => "Vue.mixin",
                other => other,
            },
            _ => name(callee),
        }
    }

    /// Each call that is the whole value of a module variable, with that variable.
    fn call_holders(&self) -> FxHashMap<CallId, DeclarationId> {
        let held = |binding: &Binding| match self.script[binding.value] {
            Expr::Call(call) => Some((call, binding.declaration?)),
            _ => None,
        };
        self.script.bindings.iter().filter_map(held).collect()
    }
}
