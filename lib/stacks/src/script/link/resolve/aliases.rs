//! The import aliases of Vite, Vitest, Vue CLI, webpack and the manifest.

use forge_records::{graph::FileId, paths};

use super::configures;
use crate::script::{
    link::{Evaluator, Program, Scope, Value},
    parse::{CallId, Expr, MemberKind, NpmPackage},
};

pub struct Alias {
    pub name: String,
    /// From the root of the repository.
    pub target: String,
    /// Whether it stands only for the whole specifier, and not for the start of a path.
    pub is_exact: bool,
}

impl Alias {
    pub fn new(name: &str, target: String) -> Self {
        Self { name: name.trim_end_matches(['/', '$']).to_owned(), target, is_exact: name.ends_with('$') }
    }

    pub fn apply(&self, specifier: &str) -> Option<String> {
        let rest = paths::within(&self.name, specifier).filter(|rest| rest.is_empty() || !self.is_exact)?;
        paths::join(&self.target, rest).filter(|_| !self.name.is_empty())
    }
}

/// Each alias with the directory that it holds in, those of bundlers before those of the manifest.
pub fn bundler_aliases<'a>(program: &Program<'_, 'a>) -> Vec<(&'a str, Alias)> {
    const BUNDLERS: &[&str] = &["vite", "vitest", "vue", "webpack", "rsbuild", "rspack"];
    let (repository, mut aliases) = (program.repository, Vec::new());
    for file in program.files_where("bundlers", |file| configures(repository.path(file), BUNDLERS)) {
        let path = repository.path(file);
        let mut reader = ConfigReader { evaluator: Evaluator::new(program), file, aliases: Vec::new() };
        reader.read();
        // A configuration that is kept in a folder of its own, as webpack's often is, is that of the folder above.
        let mut directory = paths::parent(path);
        if program.resolver.packages.at(directory).is_none()
            && matches!(paths::file_name(directory), "build" | "config" | "configs" | "scripts" | "webpack" | "tools")
        {
            directory = program.resolver.package_directory(file);
        }
        aliases.extend(reader.aliases.into_iter().map(|alias| (directory, alias)));
    }
    for file in repository.files_with::<NpmPackage>() {
        let (path, packages) = (repository.path(file), &program.resolver.packages);
        let has_config = repository.file_at(&paths::child(paths::parent(path), "vue.config.js")).is_some();
        if has_config || packages.is_declared(path, "@vue/cli-service") {
            aliases.push((paths::parent(path), Alias::new("@", paths::child(paths::parent(path), "src"))));
        }
    }
    for component in repository.manifest.components.iter() {
        if component.analysis.is_none() {
            continue;
        }
        let root = component.root.normalized();
        let Some(first) = repository.files_starting_with(&paths::child(&root, "")).next() else { continue };
        for (name, target) in component.analysis.iter().flat_map(|analysis| analysis.aliases.iter().flatten()) {
            let alias = paths::join(&root, &target.0).map(|target| Alias::new(&name.0, target));
            aliases.extend(alias.map(|alias| (&repository.path(first)[..root.len()], alias)));
        }
    }
    aliases
}

struct ConfigReader<'p, 'a> {
    evaluator: Evaluator<'p, 'a>,
    file: FileId,
    aliases: Vec<Alias>,
}

impl<'a> ConfigReader<'_, 'a> {
    /// Takes every `alias` in the file, since the object around it may be built in any number of ways.
    fn read(&mut self) {
        let scope = Scope::of(self.file);
        let script = self.evaluator.script(scope);
        for member in &script.members {
            if self.evaluator.name(scope, member.name) == "alias" {
                let table = self.evaluator.constant(scope, member.value);
                self.evaluator.options(table).into_iter().for_each(|table| self.read_table(table));
            }
        }
        script.call_ids().for_each(|call| self.read_chained(scope, call));
    }

    fn read_table(&mut self, table: Value<'a>) {
        for (scope, member) in self.evaluator.literal_members(table, None) {
            if member.kind == MemberKind::Property {
                let target = self.evaluator.constant(scope, member.value);
                self.add(Value::String(self.evaluator.name(scope, member.name)), target);
            }
        }
        for entry in self.evaluator.items(table) {
            let (name, target) =
                (self.evaluator.property(entry, "find"), self.evaluator.property(entry, "replacement"));
            self.add(name, target);
        }
    }

    /// `config.resolve.alias.set(name, target)`, and any `set` chained to that.
    fn read_chained(&mut self, scope: Scope, call: CallId) {
        const LONGEST_CHAIN: usize = 200;
        let script = self.evaluator.script(scope);
        let mut callee = script[call].callee;
        for _ in 0..LONGEST_CHAIN {
            let Expr::Member(receiver, name) = script[callee] else { return };
            match (self.evaluator.name(scope, name), script[receiver]) {
                ("set", Expr::Call(earlier)) => callee = script[earlier].callee,
                ("set", Expr::Member(_, table)) if self.evaluator.name(scope, table) == "alias" => {
                    let (name, target) =
                        (self.evaluator.argument(scope, call, 0), self.evaluator.argument(scope, call, 1));
                    return self.add(name, target);
                }
                _ => return,
            }
        }
    }

    fn add(&mut self, name: Value<'a>, target: Value<'a>) {
        let name = match name {
            Value::Regex(pattern) => {
                Some(pattern[1..].replace("\\/", "/")).filter(|it| !it.contains(['(', '[', '*', '+', '\\', '|']))
            }
            _ => self.evaluator.text(name),
        };
        // A target that is neither a path nor computed from one is the name of another library.
        let is_library = matches!(target, Value::String(text) if !text.starts_with(['.', '/']));
        if let (Some(name), Some(target), false) = (name, self.evaluator.path(self.file, target), is_library) {
            self.aliases.push(Alias::new(&name, target));
        }
    }
}
