//! The rules of `docs/architecture.md` that the compiler does not check.

use std::fs;

use forge_parse::words::{self, Parts};

use crate::support::project_path;

/// The crates that must ask `forge_stacks`, or the graph, for all that is particular to a stack.
const NEUTRAL_CRATES: [&str; 7] = ["link", "lookup", "pack", "query", "rank", "select", "store"];

const STACK_WORDS: &str = "\
    angular astro cypress django docker dockerfile dotnet fastify golang gradle groovy hono java javascript jest jsx \
    junit jvm koa kotlin lombok maven mjs mocha mybatis nestjs nitro npm nuxt playwright pnpm pom py pytest python \
    react scala spring springframework svelte ts tsconfig tsx typescript vite vitest vue webpack yarn";
const STACK_PHRASES: [&str; 7] =
    ["Adapter::", "::script::", "::cargo::", "::go::", "node_modules", "package.json", "src/main"];

/// These have such a word, and are no rule about a stack.
const INNOCENT: [&str; 4] = [
    // That of the files which belong to no stack.
    "Adapter::Text",
    // The address of the machine itself.
    "host.docker.internal",
    // Words that mean the same in a task.
    "js javascript,",
    "ts typescript,",
];

/// Each line of Rust below a directory, with its place. Comments are left out, since they give examples.
fn code_lines(directory: &str) -> Vec<(String, String)> {
    let mut lines = Vec::new();
    for entry in walkdir::WalkDir::new(project_path(directory)).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(project_path("")).unwrap().display().to_string();
            for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
                if !line.trim_start().starts_with("//") {
                    lines.push((format!("{name}:{number}"), line.to_owned()));
                }
            }
        }
    }
    assert!(!lines.is_empty(), "{directory} has no code");
    lines
}

fn names_a_stack(line: &str) -> bool {
    let line = INNOCENT.iter().fold(line.to_owned(), |line, phrase| line.replace(phrase, ""));
    let is_stack_word = |word: &str| STACK_WORDS.split(' ').any(|known| known == word);
    let mut has_word = false;
    words::tokens(&line, |token| {
        let parts = Parts::of(token);
        has_word |= parts.words().any(is_stack_word) || is_stack_word(parts.joined());
    });
    has_word || STACK_PHRASES.iter().any(|phrase| line.contains(phrase))
}

#[test]
fn the_store_the_join_and_the_readers_name_no_stack() {
    for line in ["let is_java = true;", r#"path.ends_with(".d.ts")"#, "enum A { TypeScript }", "Adapter::Any"] {
        assert!(names_a_stack(line), "{line}");
    }
    let lines = NEUTRAL_CRATES.iter().flat_map(|name| code_lines(&format!("lib/{name}/src")));
    let faults: Vec<_> = lines.filter(|(_, line)| names_a_stack(line)).collect();
    assert!(faults.is_empty(), "move what these lines know to a folder of lib/stacks: {faults:#?}");
}

#[test]
fn what_only_unix_has_lies_in_three_places() {
    const PLACES: [&str; 3] = ["lib/system/src/unix.rs", "lib/process/", "lib/agent/src/terminal/"];
    const SIGNS: [&str; 6] = ["os::unix", "unix::fs", "unix::ffi", "rustix", "signal_hook", "target_os"];
    let mut faults = code_lines("lib");
    faults.retain(|(place, line)| {
        SIGNS.iter().any(|sign| line.contains(sign)) && !PLACES.iter().any(|allowed| place.starts_with(allowed))
    });
    assert!(faults.is_empty(), "call `forge_system::unix` instead: {faults:#?}");
}

#[test]
fn the_page_has_every_crate_after_those_that_it_depends_on() {
    let page = fs::read_to_string(project_path("docs/architecture.md")).unwrap();
    let place = |name: &str| page.find(&format!("**`lib/{name}`**")).unwrap_or_else(|| panic!("the page lacks {name}"));
    let names: Vec<_> = fs::read_dir(project_path("lib"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect();
    assert_eq!(page.matches("**`lib/").count(), names.len());
    for directory in names {
        let name = directory.file_name().unwrap().to_str().unwrap();
        let manifest: toml::Table = fs::read_to_string(directory.join("Cargo.toml")).unwrap().parse().unwrap();
        let (own_place, dependencies) = (place(name), manifest["dependencies"].as_table().unwrap());
        for dependency in dependencies.keys().filter_map(|key| key.strip_prefix("forge-")) {
            assert!(place(dependency) < own_place, "{name} depends on {dependency}, which the page has after it");
        }
    }
}
