//! The entry points that a package's build configuration lists, which say what each output is made from.

use forge_records::{graph::FileId, paths};

use super::configures;
use crate::script::link::{Evaluator, Program, Scope, Value};

pub struct Entry<'a> {
    /// The directory of the configuration.
    pub directory: &'a str,
    /// The output's path in the output directory, without its extension.
    pub name: String,
    pub source: FileId,
}

pub fn build_entries<'a>(program: &Program<'_, 'a>) -> Vec<Entry<'a>> {
    const BUILDERS: &[&str] = &["tsup", "tsdown", "rollup", "rolldown", "vite", "build", "webpack", "rslib"];
    let mut entries = Vec::new();
    for file in program.files_where("builders", |file| configures(program.repository.path(file), BUILDERS)) {
        let (mut evaluator, scope) = (Evaluator::new(program), Scope::of(file));
        let directory = paths::parent(program.repository.path(file));
        for member in &program.script(file).members {
            if matches!(program.text(file, member.name), "entry" | "entries" | "entryPoints" | "input") {
                let listed = evaluator.constant(scope, member.value);
                let sources = sources(&mut evaluator, file, listed);
                entries.extend(sources.into_iter().map(|(name, source)| Entry { directory, name, source }));
            }
        }
    }
    entries
}

/// An object names its outputs. Other entries keep their paths from the directory that holds them all.
fn sources<'a>(evaluator: &mut Evaluator<'_, 'a>, config: FileId, listed: Value<'a>) -> Vec<(String, FileId)> {
    let program = evaluator.program;
    let source = |evaluator: &mut Evaluator<'_, 'a>, value| {
        let file = program.resolver.module_at(&evaluator.path(config, value)?)?;
        (!program.script(file).exprs.is_empty()).then_some(file)
    };
    let mut found = Vec::new();
    for (scope, member) in evaluator.literal_members(listed, None) {
        let value = evaluator.constant(scope, member.value);
        found.extend(source(evaluator, value).map(|file| (evaluator.name(scope, member.name).to_owned(), file)));
    }
    let unnamed = if matches!(listed, Value::Array(..)) { evaluator.items(listed) } else { vec![listed] };
    let files: Vec<FileId> = unnamed.into_iter().filter_map(|value| source(evaluator, value)).collect();
    let all = || files.iter().map(|&file| program.repository.path(file));
    let holds_all = |directory: &&str| all().all(|path| paths::within(directory, path).is_some());
    let common = all().next().and_then(|first| paths::ancestors(first).find(holds_all)).unwrap_or_default();
    let names = all().filter_map(|path| Some(paths::within(common, path)?.rsplit_once('.')?.0.to_owned()));
    found.extend(names.zip(files.iter().copied()));
    found
}
