//! The packages of npm and its relatives, and the checks among their scripts.

use forge_records::{Adapter, manifest::Category, paths};
use rayon::prelude::*;
use serde_json::Value;

use super::{Command, Listing, Module, upward};

const MANAGERS: [(&str, &[&str]); 4] = [
    ("pnpm", &["pnpm-lock.yaml", "pnpm-workspace.yaml"]),
    ("yarn", &["yarn.lock"]),
    ("bun", &["bun.lock", "bun.lockb"]),
    ("npm", &[]),
];

pub(super) fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let directories = listing.directories_with(|path| paths::file_name(path) == "package.json");
    let packages: Vec<Value> = (directories.par_iter())
        .map(|directory| serde_json::from_str(&listing.read(directory, "package.json")).unwrap_or_default())
        .collect();
    let manager_at = |directory: &str| {
        let package = directories.binary_search(&directory).ok().map(|index| &packages[index]);
        let declared = package.and_then(|package| package["packageManager"].as_str()?.split('@').next());
        let by_name = MANAGERS.iter().find(|(name, _)| declared == Some(name));
        by_name.or_else(|| MANAGERS.iter().find(|(_, files)| files.iter().any(|file| listing.has(directory, file))))
    };
    let module = |(&directory, package): (&&'a str, &Value)| {
        let depends_on =
            |name| ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some());
        let mut adapters = vec![Adapter::TypeScript];
        adapters.extend((depends_on("vue") || depends_on("nuxt")).then_some(Adapter::Vue));
        adapters.extend(depends_on("nuxt").then_some(Adapter::Nuxt));

        let manager = upward(directory).find_map(manager_at).map_or("npm", |(name, _)| name);
        let commands = package["scripts"].as_object().into_iter().flatten().filter_map(|(name, script)| {
            // Beside a plain `build`, its variants are steps of it or builds of the same code for other places.
            let is_repeated =
                |it: &Category| *it == Category::Build && name != "build" && package["scripts"]["build"].is_string();
            let category = category(name, script.as_str()?).filter(|category| !is_repeated(category))?;
            let argv = vec![manager.to_owned(), "run".to_owned(), name.clone()];
            Some(Command { name: name.clone(), category, cwd: directory, argv })
        });
        let name = package["name"].as_str().map(|name| paths::file_name(name).to_owned());
        Module { directory, name, adapters, commands: commands.collect() }
    };
    directories.iter().zip(&packages).map(module).collect()
}

/// `None` for a script that checks nothing, never ends, or edits files.
fn category(name: &str, script: &str) -> Option<Category> {
    let words: Vec<&str> = name.split([':', '-', '_', '.']).collect();
    let says = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let keeps_running = says(&["watch", "dev", "debug", "open", "serve", "inspect", "headed"])
        || script.split(' ').any(|word| matches!(word, "--watch" | "--watchAll" | "--ui"))
        || ["cypress open", "vitest watch", "vitest dev"].iter().any(|command| script.contains(command));
    if name.len() > 80
        || keeps_running
        || says(&["fix", "update", "write", "staged", "report", "install", "publish", "deploy", "release"])
        || script.contains("no test specified")
    {
        return None;
    }
    match words[..] {
        ["typecheck" | "tsc", ..] | ["type" | "types" | "ts", "check", ..] => Some(Category::Typecheck),
        ["check" | "test" | "lint", "types" | "typecheck" | "tsc", ..] => Some(Category::Typecheck),
        ["test" | "e2e", ..] if says(&["e2e", "integration"]) => Some(Category::Integration),
        ["cy" | "cypress", "run", ..] | ["playwright"] => Some(Category::Integration),
        ["test" | "tests" | "unit" | "vitest" | "jest" | "mocha", ..] => Some(Category::Test),
        ["lint" | "eslint" | "stylelint", ..] => Some(Category::Lint),
        ["format" | "fmt" | "prettier", "check"] | ["check", "format" | "lint"] => Some(Category::Lint),
        ["build", ..] => Some(Category::Build),
        ["check", ..] => Some(Category::Other),
        _ => None,
    }
}
