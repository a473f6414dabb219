//! Which components, directives and pipes a template can use: those that its component imports or, if that is not
//! standalone, those of the module that declares it.

use forge_records::graph::FileId;
use rustc_hash::FxHashSet;

use super::decorated;
use crate::script::{
    link::{Evaluator, Scope, Value, offers},
    parse::{
        ClassId, Expr,
        angular::{Decorated, Kind},
    },
};

pub type Class = (FileId, ClassId);

pub fn visible_to<'a>(evaluator: &mut Evaluator<'_, 'a>, component: Class) -> Vec<(Class, &'a Decorated)> {
    let mut pending = classes_in(evaluator, component, "imports");
    if option(evaluator, component, "imports") == Value::Nothing
        && option(evaluator, component, "standalone") != Value::Boolean(true)
        && let Some(module) = declaring_module(evaluator, component)
    {
        pending.extend(["declarations", "imports"].into_iter().flat_map(|list| classes_in(evaluator, module, list)));
    }
    pending.push(component);

    let (mut visible, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(class) = pending.pop() {
        match decorated(evaluator.program, class).filter(|_| seen.insert(class)) {
            Some(Decorated { kind: Kind::Module, .. }) => pending.extend(classes_in(evaluator, class, "exports")),
            Some(it) => visible.push((class, it)),
            None => {}
        }
    }
    visible
}

/// A module most often names what it declares. One that takes a list from another file is sought among all.
fn declaring_module(evaluator: &mut Evaluator, component: Class) -> Option<Class> {
    let program = evaluator.program;
    let (repository, file) = (program.repository, component.0);
    let name = program.text(file, repository.facts(file)[program.script(file)[component.1].declaration?].name);
    let is_for_tests = |other: FileId| other != file && repository.path(other).contains(".spec.");
    let files = [name, ""].into_iter().flat_map(|name| repository.offers(offers::angular_modules(name)));
    let modules = files.map(|offer| offer.file).filter(|&other| !is_for_tests(other)).flat_map(|other| {
        let classes = program.script(other).angular.iter().flat_map(|angular| &angular.classes);
        classes.filter(|it| it.kind == Kind::Module).map(move |it| (other, it.class))
    });
    modules.into_iter().find(|&module| classes_in(evaluator, module, "declarations").contains(&component))
}

/// An option of the class's decorator.
fn option<'a>(evaluator: &mut Evaluator<'_, 'a>, (file, class): Class, name: &'a str) -> Value<'a> {
    let (scope, script) = (Scope::of(file), evaluator.program.script(file));
    for decorator in script.decorators_of(script[class].expr) {
        if let Expr::Call(call) = script[decorator]
            && let Value::Library(callee) = evaluator.value(scope, script[call].callee)
            && let Some(("@angular/core", "Component" | "NgModule")) = evaluator.library_export(callee)
        {
            let options = evaluator.argument(scope, call, 0);
            return evaluator.property(options, name);
        }
    }
    Value::Nothing
}

/// The items of a module's `imports`.
pub fn imports_of<'a>(evaluator: &mut Evaluator<'_, 'a>, module: Class) -> Vec<Value<'a>> {
    let imports = option(evaluator, module, "imports");
    evaluator.items(imports)
}

/// The classes in a list, in the lists inside it, and behind `SharedModule.forRoot()` and `forwardRef`.
fn classes_in<'a>(evaluator: &mut Evaluator<'_, 'a>, holder: Class, list: &'a str) -> Vec<Class> {
    let (mut classes, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![option(evaluator, holder, list)];
    while let Some(item) = pending.pop() {
        match item {
            _ if !seen.insert(item) => {}
            Value::Class(scope, class) => classes.push((scope.file, class)),
            Value::Array(..) => pending.extend(evaluator.items(item)),
            Value::Object(..) => pending.push(evaluator.property(item, "ngModule")),
            Value::Function(scope, function) => pending.push(evaluator.returned(scope, function)),
            _ if let Some(((_, "forwardRef"), scope, call)) = evaluator.made_by(item) => {
                pending.push(evaluator.argument(scope, call, 0));
            }
            _ => {}
        }
    }
    classes
}
