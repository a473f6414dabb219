//! Finds the fixture that pytest gives for a name. Start at [`Evaluator::fixture`].

use forge_records::paths;

use super::{Evaluator, FunctionRef, Source, Value, Values};
use crate::python::{
    link::{offers, program::Target},
    parse::ir::{Binds, ClassId, FunctionId, ImportId},
};

impl<'a> Evaluator<'a> {
    /// Looks in the class of the function that asks, in its module, in each `conftest.py` above that, and in their
    /// plugins. A fixture that asks for its own name gets the next one.
    pub fn fixture(&mut self, source: Source<'a>, asker: Option<FunctionId>, name: &str) -> Option<FunctionRef> {
        let (program, repository) = (self.program, self.program.repository);
        if !repository.is_offered(offers::fixture(name)) {
            return None;
        }
        let is_other = |found: &FunctionRef| asker.is_none_or(|asker| *found != (source.file, asker));
        if let Some(class) = asker.and_then(|asker| source.module[asker].class) {
            let ancestors = self.lineage((source.file, class)).order.0.iter();
            let mut found = ancestors.filter_map(|ancestor| match *ancestor {
                Value::Instance((file, class), _) => own_fixture(program.source(file)?, Some(class), name),
                _ => None,
            });
            if let Some(found) = found.find(is_other) {
                return Some(found);
            }
        }
        let conftests = paths::ancestors(repository.path(source.file))
            .filter_map(|directory| program.source(repository.file_at(&paths::child(directory, "conftest.py"))?));
        let mut modules: Vec<Source> = [source].into_iter().chain(conftests).collect();
        let mut next = 0;
        while let Some(&module) = modules.get(next) {
            if let Some(found) =
                own_fixture(module, None, name).or_else(|| self.imported_fixture(module, name)).filter(is_other)
            {
                return Some(found);
            }
            for (id, _) in (0..).zip(&module.module.imports).filter(|(_, import)| import.binds == Binds::Plugin) {
                if let Target::Module(plugin) = program.target(module, ImportId(id))
                    && modules.iter().all(|known| known.file != plugin)
                {
                    modules.extend(program.source(plugin));
                }
            }
            next += 1;
        }
        None
    }

    fn imported_fixture(&mut self, module: Source<'a>, name: &str) -> Option<FunctionRef> {
        let Value::Function((file, id), _) = self.value_in(module, name)? else { return None };
        self.program.source(file)?.module[id].fixture.map(|_| (file, id))
    }

    /// What a parameter gets from a fixture.
    pub(super) fn fixture_value(&mut self, source: Source<'a>, asker: Option<FunctionId>, name: &str) -> Value<'a> {
        let Some((file, id)) = self.fixture(source, asker, name) else {
            // Those of pytest-django and pytest-flask.
            let is_client = matches!(name, "client" | "admin_client" | "async_client");
            let is_own = || self.program.repository.is_offered(offers::fixture(name));
            return if is_client && !is_own() { Value::Object("django.test.Client") } else { Value::Unknown };
        };
        let Some(source) = self.program.source(file) else { return Value::Unknown };
        let function = &source.module[id];
        let actual = |this: &mut Self| this.value(source, function.result);
        let declared = match self.annotated(source, function.annotation) {
            Value::None => return actual(self),
            generator @ Value::Sequence(Values(&[_])) if function.is_generator => self.element(generator),
            declared => declared,
        };
        self.refined(declared, actual)
    }
}

/// Of two with one name, the later counts.
fn own_fixture(source: Source, class: Option<ClassId>, name: &str) -> Option<FunctionRef> {
    let place = source.module.functions.iter().rposition(|function| {
        function.class == class && function.fixture.is_some_and(|fixture| source.text(fixture) == name)
    })?;
    Some((source.file, FunctionId(place as u32)))
}
