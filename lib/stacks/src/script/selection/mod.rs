//! The tests, packages and routes of scripts, as selection needs them.

mod blind_spots;
mod computed;
mod difference;
mod extent;
mod imports;
mod libraries;
mod lockfiles;
mod mentions;
mod outline;
mod routes;
mod runners;
mod settings;
mod tracer;
mod unread;
mod wrappers;

use forge_records::{
    Adapter,
    graph::{Edge, EdgeKind, File},
    manifest::{Category, ProjectCheck},
    paths,
};

use super::formats;
use crate::selection::{Family, FormerRoutes, Role, Rules, Runner, Scene, Tracer, has_cases, role, words::Words};

pub static FAMILY: Family = Family {
    sources: &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "vue", "svelte", "astro"],
    programs: &["npm", "npx", "pnpm", "yarn", "bun", "bunx", "node", "deno", "vitest", "jest"],
    reads: is_build_file,
    subject,
    is_test: |_| false,
    rules: Some(&Scripts),
    ..Family::PLAIN
};

const BUILD_FILES: [&str; 13] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    ".npmrc",
    ".nvmrc",
    ".node-version",
    ".yarnrc.yml",
    "turbo.json",
    "nx.json",
    "biome.json",
];

static BROWSERS: Words = Words::new(&["playwright", "puppeteer", "cypress", "webdriverio", "selenium-webdriver"]);
static PROCESSES: Words = Words::new(&["child_process", "execa", "tinyexec", "worker_threads", "nuxt test-utils"]);
static LOADERS: Words = Words::new(&["new Worker", "readFile", "createReadStream", "piscina", "tinypool", "jiti"]);
static LISTING: Words = Words::new(&["readdir", "opendir", "glob", "globby", "tinyglobby", "cpSync", "fdir", "klaw"]);
static ASSERTIONS: Words = Words::new(&["expect", "assert"]);
static IN_SOURCE: Words = Words::new(&["import.meta.vitest"]);
static UNIT_RUNNERS: Words = Words::new(&["vitest", "jest", "mocha"]);

struct Scripts;

impl Rules for Scripts {
    fn role(&self, path: &str) -> Option<Role> {
        is_build_file(path).then_some(Role::Build)
    }

    fn descriptor(&self) -> &'static str {
        "package.json"
    }

    fn has_workspaces(&self) -> bool {
        true
    }

    fn is_test(&self, scene: &Scene, file: File) -> bool {
        let path = file.path();
        if !is_script(path) {
            return path.ends_with(".feature") && blind_spots::uses_cucumber(scene, file);
        }
        // The cases may all be made by a helper.
        let has_checks =
            || ASSERTIONS.occur_in(file) || imported(file).any(|it| has_cases(it) || is_checking_helper(it));
        (role::is_in_test_directory(path) && !is_imported(file) && !is_setup_name(path) && has_checks())
            || (scene.spells(file, &IN_SOURCE) && !is_build_file(path) && !paths::stem(path).ends_with(".d"))
    }

    fn is_unit_test(&self, file: File) -> bool {
        let path = file.path().to_ascii_lowercase();
        !["e2e", "integration", "cypress", "playwright"].iter().any(|word| path.contains(word))
            && !self.drives_browser(file)
            && (path.split('/').any(|name| matches!(name, "src" | "unit")) || UNIT_RUNNERS.occur_in(file))
    }

    fn drives_browser(&self, file: File) -> bool {
        let path = file.path();
        // A test of that name which loads the code itself needs no running application.
        let is_outside =
            || imported(file).all(|it| role::is_test_path(it.path())) || imported(file).any(|it| BROWSERS.occur_in(it));
        paths::stem(path).ends_with(".cy")
            || (role::is_test_name(path)
                && (BROWSERS.occur_in(file) || (path.split('/').any(|name| name == "e2e") && is_outside())))
    }

    fn starts_programs(&self, test: File) -> bool {
        let is_helper = |file: &File| role::is_test_path(file.path());
        let starts = |file: File| PROCESSES.occur_in(file) || (is_helper(&file) && BROWSERS.occur_in(file));
        self.drives_browser(test) || PROCESSES.occur_in(test) || imported(test).filter(is_helper).any(starts)
    }

    fn lists_directories(&self, file: File) -> bool {
        LISTING.occur_in(file)
    }

    fn may_name_paths(&self, file: File) -> bool {
        // A component's style sheet imports others.
        let has_styles = matches!(paths::extension(file.path()), "vue" | "svelte" | "astro");
        has_styles
            || role::is_test_path(file.path())
            || [&PROCESSES, &LOADERS, &LISTING].iter().any(|words| words.occur_in(file))
    }

    fn has_types_in_comments(&self, path: &str) -> bool {
        !matches!(paths::extension(path), "ts" | "tsx" | "mts" | "cts")
    }

    fn runs_by_path(&self) -> bool {
        true
    }

    fn only_locates(&self, line: &str) -> bool {
        // The map has an import as an edge, and knows how much of it is used.
        line.contains(" from ") && ["import ", "export ", "} from "].iter().any(|it| line.trim_start().starts_with(it))
    }

    /// Jest and Vitest keep the snapshots of `a.test.ts` in `__snapshots__/a.test.ts.snap`, and Playwright in
    /// `a.test.ts-snapshots/`.
    fn test_of_snapshot(&self, path: &str) -> Option<String> {
        let directory = paths::parent(path);
        match directory.strip_suffix("__snapshots__") {
            Some(beside) => Some([beside, paths::file_name(path).strip_suffix(".snap")?].concat()),
            None => directory.strip_suffix("-snapshots").map(str::to_owned),
        }
    }

    fn is_extended_by_path(&self, path: &str) -> bool {
        formats::of(path).is_some_and(|format| format.name == "tsconfig")
    }

    fn relocked(&self, scene: &Scene, path: &str, before: &str, after: &str) -> Option<Vec<String>> {
        lockfiles::relocked(scene, path, before, after)
    }

    fn reads_prose(&self, category: Option<Category>, _path: &str) -> bool {
        !matches!(category, Some(Category::Test | Category::Typecheck))
    }

    fn former_routes<'a>(&self, scene: &'a Scene<'a>) -> FormerRoutes<'a> {
        Box::new(|changed, before| routes::may_have_served(scene, changed, before))
    }

    fn tracer<'a>(&self, scene: &'a Scene<'a>) -> Box<dyn Tracer<'a> + 'a> {
        Box::new(tracer::NameTracer::new(scene))
    }

    fn only_gathers(&self, scene: &Scene, check: &ProjectCheck, all: &[&ProjectCheck], only_tests: bool) -> bool {
        runners::only_gathers(scene, check, all, only_tests)
    }

    fn runner<'a>(&self, scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Box<dyn Runner<'a> + 'a>> {
        Some(Box::new(runners::Command::of(scene, directory, argv)?))
    }
}

fn subject(path: &str) -> Option<&str> {
    let ends = [".test", ".spec", ".test-d", ".spec-d", ".e2e-spec", ".e2e", ".cy", "_test"];
    ends.iter().find_map(|end| paths::stem(path).strip_suffix(end))
}

fn is_build_file(path: &str) -> bool {
    let name = paths::file_name(path);
    if !is_script(path) {
        return BUILD_FILES.contains(&name)
            || formats::of(path).is_some_and(|it| it.is_build_file() && it.adapter == Adapter::TypeScript);
    }
    name.split('.').skip(1).any(|part| matches!(part, "config" | "conf" | "workspace"))
        && subject(path).is_none()
        && !paths::parent(path).split('/').any(|directory| directory == "src")
}

fn is_script(path: &str) -> bool {
    FAMILY.sources.contains(&paths::extension(path))
}

fn is_setup_name(path: &str) -> bool {
    let stem = paths::stem(path).to_ascii_lowercase();
    ["setup", "teardown", "polyfill"].iter().any(|word| stem.contains(word))
}

fn is_checking_helper(file: File) -> bool {
    ASSERTIONS.occur_in(file) && (role::is_test_path(file.path()) || UNIT_RUNNERS.occur_in(file))
}

fn is_import(edge: &Edge) -> bool {
    matches!(edge.kind(), EdgeKind::Imports | EdgeKind::TestFileDependsOn)
}

fn imported(file: File<'_>) -> impl Iterator<Item = File<'_>> {
    file.node().outgoing().filter(is_import).filter_map(|edge| edge.to().file())
}

fn importers(file: File<'_>) -> impl Iterator<Item = File<'_>> {
    file.node().incoming().filter(is_import).filter_map(|edge| edge.from().file())
}

fn is_imported(file: File) -> bool {
    importers(file).next().is_some()
}
