//! The values that `runtimeConfig` starts with. The environment may replace them, but they are what the project
//! itself runs with.

use super::{Application, config};
use crate::script::link::{Evaluator, Library, LibraryId, Value};

/// What the configuration gives to a member of `useRuntimeConfig()` or `$config`, if that is a text with something
/// in it. An empty one only holds the place for a value from the environment.
pub fn runtime_setting<'a>(evaluator: &mut Evaluator<'_, 'a>, mut id: LibraryId) -> Option<Value<'a>> {
    let (program, mut names) = (evaluator.program, Vec::new());
    let nuxt = Some(&program.frameworks.nuxt).filter(|nuxt| !nuxt.applications.is_empty())?;
    let own = loop {
        match evaluator.origin(id) {
            Library::Global("$config") | Library::Member(_, "$config") => break None,
            Library::Member(owner, name) => {
                names.push(name);
                id = owner;
            }
            Library::Result(callee, scope, _) => {
                evaluator.library_export(callee).filter(|&(_, name)| name == "useRuntimeConfig")?;
                break Some(nuxt.application(program, scope.file)?);
            }
            _ => return None,
        }
    };
    // `$config` does not say whose it is, so all applications with such a setting must agree.
    let applications = own.map_or(&nuxt.applications[..], std::slice::from_ref);
    let values: Vec<Value> = applications.iter().filter_map(|it| stated(evaluator, it, &names)).collect();
    let is_text =
        |option: &Value| matches!(option, Value::Joined(..)) || matches!(option, Value::String(it) if !it.is_empty());
    let first = values.first().copied().filter(|&first| values.iter().all(|&other| other == first))?;
    evaluator.options(first).iter().any(is_text).then_some(first)
}

/// The strongest layer wins, and in a layer the settings for development do. `names` has the innermost first.
fn stated<'a>(evaluator: &mut Evaluator<'_, 'a>, application: &Application, names: &[&'a str]) -> Option<Value<'a>> {
    application.layers.iter().filter_map(|layer| layer.config).find_map(|file| {
        let config = config::exported(evaluator, file);
        [evaluator.property(config, "$development"), config].into_iter().find_map(|config| {
            let mut path = names.iter().chain(&["runtimeConfig"]).rev();
            path.try_fold(config, |object, name| {
                Some(evaluator.property(object, name)).filter(|&it| it != Value::Nothing)
            })
        })
    })
}
