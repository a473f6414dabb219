//! What the functions of Vue and Pinia give, where a declaration in the prelude cannot say it.

use forge_records::graph::FileId;

use super::{Made, tags};
use crate::script::{
    link::{Evaluator, Library, LibraryId, Meaning, Scope, Slot, Value},
    parse::{
        CallId, ExprId,
        vue::{TagKind, pascal_case},
    },
};

/// The packages that the prelude describes, and whose exports a build may import unasked.
const DESCRIBED: [&str; 4] = ["vue", "pinia", "#app", "@vueuse/core"];

/// The package and the prelude's declaration of a name that a Vue application uses without importing it.
pub fn described(evaluator: &Evaluator, file: FileId, name: &str) -> Option<(&'static str, ExprId)> {
    let (program, prelude) = (evaluator.program, Scope::of(evaluator.program.prelude));
    program.frameworks.vue.registry(program, file)?;
    let declared_in =
        |package| Some((package, evaluator.own_member(prelude, program.prelude_module(package)?, name)?.value));
    DESCRIBED.into_iter().find_map(declared_in).filter(|_| program.globals(file, name).next().is_none())
}

/// Such a name means what its import would.
pub fn unbound<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &'a str) -> Option<Meaning<'a>> {
    let (package, _) = described(evaluator, file, name)?;
    let package = evaluator.library(Library::Module(package));
    Some(evaluator.member(package, name))
}

pub fn library_call<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    callee: LibraryId,
    scope: Scope,
    call: CallId,
) -> Option<Value<'a>> {
    if let Library::Result(maker, scope, call) = evaluator.origin(callee) {
        return (function_name(evaluator, maker)? == "defineStore").then(|| store(evaluator, scope, call));
    }
    let script = evaluator.script(scope);
    Some(match function_name(evaluator, callee)? {
        "defineComponent" | "defineNuxtComponent" | "extend" => evaluator.argument(scope, call, 0),
        "defineAsyncComponent" => {
            let source = evaluator.argument(scope, call, 0);
            let loader = if let Value::Object(..) = source { evaluator.property(source, "loader") } else { source };
            tags::loaded(evaluator, loader)?
        }
        "defineProps" => match (&script[script[call].type_arguments], &script[script[call].arguments]) {
            (&[declared], _) => evaluator.value(scope, declared),
            (_, &[options]) => Made::Props(scope, options).into(),
            _ => return None,
        },
        "mapActions" | "mapState" | "mapWritableState" | "mapGetters" | "mapMutations" => {
            Made::Mapped(scope, call).into()
        }
        "resolveComponent" => {
            let Value::String(name) = evaluator.argument(scope, call, 0) else { return Some(Value::Unknown) };
            let [only] = tags::named(evaluator, scope.file, TagKind::Component, &pascal_case(name))[..] else {
                return None;
            };
            only.value
        }
        "useTemplateRef" => {
            let Value::String(name) = evaluator.argument(scope, call, 0) else { return None };
            template_ref(evaluator, scope.file, name)?
        }
        // The template fills an empty ref that has the name in a tag's `ref`.
        "ref" | "shallowRef" if matches!(script[script[call].arguments], [] | [ExprId::NOTHING]) => {
            let variable = evaluator.program.repository.facts(scope.file)[script[call].owner?].name;
            template_ref(evaluator, scope.file, evaluator.name(scope, variable))?
        }
        _ => return None,
    })
}

/// The name of a function that is global or comes from Vue, Nuxt or a store's library.
fn function_name<'a>(evaluator: &Evaluator<'_, 'a>, callee: LibraryId) -> Option<&'a str> {
    match evaluator.library_export(callee)? {
        ("", "extend") => None,
        ("" | "vue" | "vue-demi" | "@vue/composition-api" | "pinia" | "vuex" | "#app", name) => Some(name),
        _ => None,
    }
}

/// The store that a call of `defineStore` defines.
fn store<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Value<'a> {
    match [1, 0].map(|index| evaluator.argument(scope, call, index)) {
        [Value::Function(scope, setup), _] => Made::SetupStore(scope, setup).into(),
        [Value::Object(scope, options), _] | [_, Value::Object(scope, options)] => {
            Made::Instance(scope, options).into()
        }
        _ => Value::Unknown,
    }
}

fn template_ref<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str) -> Option<Value<'a>> {
    let instance = tags::referenced(evaluator, file, name)?;
    Some(evaluator.standard("VueRef", Slot::Value(instance)))
}
