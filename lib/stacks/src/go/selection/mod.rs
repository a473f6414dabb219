//! The tests and builds of Go, as selection needs them.

mod difference;
mod neighbours;
mod packages;
mod runner;
mod tracer;

use forge_records::{
    graph::{File, Node, NodeKind},
    manifest::Category,
    paths,
};

use super::{is_test_file, parse::STARTS_PROGRAMS};
use crate::selection::{Family, FormerRoutes, Role, Rules, Runner, Scene, Tracer, role, words::Words};

pub static FAMILY: Family = Family {
    sources: &["go"],
    programs: &["go", "gotestsum"],
    reads: is_build_file,
    subject: |path| paths::file_name(path).strip_suffix("_test.go"),
    is_test: |_| false,
    is_import,
    rules: Some(&Go),
    ..Family::PLAIN
};

static PROGRAMS: Words = Words::new(&["testscript", "testcontainers"]);
static LISTING: Words = Words::new(&["ReadDir", "WalkDir", "filepath Walk", "Glob", "ParseGlob", "DirFS"]);
static SOURCE_READERS: Words = Words::new(&["go parser", "go packages", "exec Command", "ReadFile"]);

struct Go;

impl Rules for Go {
    fn role(&self, path: &str) -> Option<Role> {
        if is_build_file(path) {
            Some(Role::Build)
        } else {
            (path.ends_with(".go") && is_input_of_tests(path)).then_some(Role::Data)
        }
    }

    fn descriptor(&self) -> &'static str {
        "go.mod"
    }

    fn is_test(&self, _: &Scene, _: File) -> bool {
        false
    }

    fn starts_programs(&self, test: File) -> bool {
        let used = test.nodes().flat_map(Node::outgoing).filter_map(|edge| edge.to().file());
        let mut helpers: Vec<File> = used.filter(|file| role::is_test_path(file.path())).chain([test]).collect();
        helpers.sort_by_key(|file| file.id);
        helpers.dedup_by_key(|file| file.id);
        helpers
            .into_iter()
            .any(|file| PROGRAMS.occur_in(file) || file.nodes().any(|it| it.metadata_text().contains(STARTS_PROGRAMS)))
    }

    fn lists_directories(&self, file: File) -> bool {
        LISTING.occur_in(file)
    }

    fn may_name_paths(&self, file: File) -> bool {
        SOURCE_READERS.occur_in(file)
    }

    fn names_of(&self, scene: &Scene, path: &str) -> Vec<String> {
        let declared = scene.graph.file_at(path).into_iter().flat_map(File::nodes);
        let names = declared.filter(|node| node.kind() == NodeKind::Symbol && node.name() != "_").map(Node::name);
        names.chain([paths::file_name(paths::parent(path))]).filter(|name| !name.is_empty()).map(String::from).collect()
    }

    fn only_locates(&self, line: &str) -> bool {
        line.contains("=>")
    }

    fn reads_prose(&self, category: Option<Category>, _: &str) -> bool {
        !matches!(category, Some(Category::Test | Category::Integration | Category::Build))
    }

    fn former_routes<'a>(&self, _: &'a Scene<'a>) -> FormerRoutes<'a> {
        Box::new(|changed, before| {
            before.is_none_or(|bytes| !is_test_file(changed.path) && super::link::may_add_routes(bytes))
        })
    }

    fn tracer<'a>(&self, scene: &'a Scene<'a>) -> Box<dyn Tracer<'a> + 'a> {
        Box::new(tracer::SymbolTracer::new(scene))
    }

    fn runner<'a>(&self, scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Box<dyn Runner<'a> + 'a>> {
        Some(Box::new(runner::GoTest::of(scene, directory, argv)?))
    }
}

fn is_build_file(path: &str) -> bool {
    matches!(paths::file_name(path), "go.mod" | "go.sum" | "go.work" | "go.work.sum")
}

/// `gofmt` puts a comma after any other string that has a line to itself, or indents it further.
fn is_import(line: &str) -> bool {
    let Some(rest) = line.strip_prefix("import ").or(line.strip_prefix('\t')) else { return false };
    let is_name =
        |name: &str| name != "return" && name.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '.');
    match rest.split('"').collect::<Vec<_>>()[..] {
        [name, _, end] => is_name(name.trim_end_matches(' ')) && (end.trim().is_empty() || end.starts_with(" //")),
        _ => false,
    }
}

/// The `go` command builds nothing in these directories.
fn is_input_of_tests(path: &str) -> bool {
    paths::parent(path).split('/').any(|name| name == "testdata")
}

/// The Go files of a directory, tests too.
fn files_in<'a>(scene: &Scene<'a>, directory: &str) -> Vec<File<'a>> {
    scene.graph.files_in(directory).filter(|file| file.path().ends_with(".go")).collect()
}
