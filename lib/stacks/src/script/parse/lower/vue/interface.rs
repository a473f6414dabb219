//! The names of a component's props and emits, as far as its own file gives them.

use forge_records::graph::Metadata;

use super::*;

/// Bounds the search through types that refer to each other.
const MOST_PARTS: usize = 1_000;

impl Lowerer<'_, '_> {
    /// `options` is the literal of the component's options, if it has one.
    pub(super) fn describe_interface(&mut self, component: DeclarationId, options: ExprId) {
        let declared = |option: &str, macro_name: &str| {
            let from_options = self.members_of(options).iter().filter(|it| &self.builder[it.name] == option);
            let from_macros = self.macro_calls(macro_name).filter_map(|call| {
                let Call { type_arguments, arguments, .. } = self.script[call];
                self.script[type_arguments].iter().chain(&self.script[arguments]).next().copied()
            });
            self.names_in(from_options.map(|it| it.value).chain(from_macros).collect())
        };
        let (mut props, mut emits) = (declared("props", "defineProps"), declared("emits", "defineEmits"));
        for call in self.script.call_ids() {
            let first = self.script[self.script[call].arguments].first().map(|&it| self.script[it]);
            let name = if let Some(Expr::String(name)) = first { Some(&self.builder[name]) } else { None };
            match self.script[self.script[call].callee] {
                // Vue 2 has no way to declare an event but to emit it.
                Expr::Member(object, method)
                    if &self.builder[method] == "$emit" && matches!(self.script[object], Expr::This(_)) =>
                {
                    emits.extend(name.map(str::to_owned));
                }
                _ if self.library_name(self.script[call].callee) == "defineModel" => {
                    let name = name.unwrap_or("modelValue");
                    props.push(name.to_owned());
                    emits.push(format!("update:{name}"));
                }
                _ => {}
            }
        }
        let entry = |(key, mut names): (&str, Vec<String>)| {
            let mut seen = FxHashSet::default();
            names.retain(|name| seen.insert(name.clone()));
            (key.to_owned(), names.into())
        };
        let metadata = Metadata::from_iter([("props", props), ("emits", emits)].map(entry));
        self.builder.set_metadata(component, metadata);
    }

    /// The names that arrays, objects and types list, in the order of the source.
    fn names_in(&self, mut pending: Vec<ExprId>) -> Vec<String> {
        let (script, mut names) = (&self.script, Vec::new());
        for _ in 0..MOST_PARTS {
            let Some(expr) = pending.pop() else { break };
            let (start, mut members) = (pending.len(), Members::default());
            match script[expr] {
                Expr::String(name) => names.push(name),
                Expr::Array(parts) | Expr::All(parts) | Expr::Either(parts) => pending.extend(&script[parts]),
                Expr::Type(inner, _) | Expr::Cast(inner, _) | Expr::Spread(inner) => pending.push(inner),
                Expr::Binding(it) => pending.push(script[it].as_type.map_or(script[it].value, |it| script[it].body)),
                // The signature of an event takes its name first.
                Expr::Function(it) => pending.extend(script[script[it].parameters].first().map(|it| it.annotation)),
                Expr::Object(listed) => members = listed,
                Expr::Instance(class) => {
                    members = script[class].members;
                    pending.extend(&script[script[class].supertypes]);
                }
                _ => {}
            }
            for member in &script[members] {
                match member.kind {
                    MemberKind::Property => names.push(member.name),
                    MemberKind::Call | MemberKind::Spread => pending.push(member.value),
                    _ => {}
                }
            }
            pending[start..].reverse();
        }
        names.into_iter().map(|name| self.builder[name].to_owned()).collect()
    }
}
