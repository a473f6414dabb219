//! `forge-select-checks`: what a task or a change selects, and how that is printed.

mod builds;
mod commands;
mod doubts;
mod scripts;

use std::{collections::BTreeSet, fs};

use forge_records::glob::{Globs, overlap};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{
    graph_cases::{Case, read_text},
    support::{Repo, of_type, project_path},
};

#[test]
fn selections_are_those_of_the_cases() {
    let wanted = std::env::var("FORGE_CASE").unwrap_or_default();
    let paths = fs::read_dir(project_path("tests/selection")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt"));
    let cases =
        paths.flat_map(|path| read_text(path.file_name().unwrap().as_ref(), &fs::read_to_string(&path).unwrap()));
    let cases: Vec<Case> = cases.filter(|case| case.name.contains(&wanted)).collect();
    assert!(!cases.is_empty(), "no case has {wanted:?} in its name");
    let faults: Vec<String> = cases.iter().flat_map(faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn faults(case: &Case) -> Vec<String> {
    let repo = Repo::new(&[]);
    case.files.iter().for_each(|(path, text)| repo.write(path, text));
    if case.expectations.iter().any(|line| line.contains(" | ")) {
        repo.commit("Start");
    }
    let fault = |line: &String| {
        let (question, expected) = line.split_once(" ->").unwrap();
        let (kind, paths) = question.split_once(' ').unwrap();
        if matches!(kind, "edit" | "due" | "run") {
            let (found, expected) = after_edit(&repo, kind, paths, expected);
            return (found != expected).then(|| format!("{}\n  wanted {line}\n  found {found:?}", case.name));
        }
        let options = match kind {
            "checks" | "fails" => r#"--jq 'select(.type == "check") | .id, .covers[]?'"#,
            "commands" => r#"--jq 'select(.type == "check") | .cwd + ": " + (.argv | join(" "))'"#,
            _ => r#"--tests --jq 'select(.type == "test" and .name == null) | .file + ":" + .reason'"#,
        };
        let run =
            repo.sh_with_input(&format!("forge-select-checks --changed - -r {options}"), &paths.replace(' ', "\n"));
        let found: BTreeSet<&str> = run.stdout.lines().collect();
        let is_met = match kind {
            "fails" => run.status == 1 && expected.split_whitespace().all(|word| run.stderr.contains(word)),
            "commands" => run.status == 0 && found == expected.split(" | ").map(str::trim).collect(),
            _ => run.status == 0 && found == expected.split_whitespace().collect(),
        };
        (!is_met)
            .then(|| format!("{}\n  wanted {line}\n  found {found:?}, exit {}\n{}", case.name, run.status, run.stderr))
    };
    case.expectations.iter().filter_map(fault).collect()
}

/// The words that are found and those that are expected, after an edit that is given as `path | old | new`.
fn after_edit(repo: &Repo, kind: &str, edit: &str, expected: &str) -> (Vec<String>, Vec<String>) {
    let [path, old, new] = edit.split(" | ").collect::<Vec<_>>()[..] else { panic!("{edit} is no edit") };
    let text = repo.read(path);
    assert!(text.contains(old), "{path} lacks {old}");
    repo.write(path, text.replacen(old, new, 1));
    let options = match kind {
        "run" => "--tests --commands --format text | tail -n +2",
        "due" => "-r --jq .id",
        _ => "--tests -r --jq .file | uniq",
    };
    let found = repo.sh(&format!("forge-select-checks --since HEAD {options}")).ok();
    repo.write(path, text);
    let words = |text: &str| {
        let mut words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
        if kind != "run" {
            words.sort();
        }
        words
    };
    (words(&found), words(expected))
}

#[test]
fn a_route_is_lost_only_if_the_base_had_one() {
    let spring = "import org.springframework.web.bind.annotation.*;\n";
    let cases = [
        ("java/src/main/java/Text.java", "import org.springframework.util.Assert; class Text {}", false),
        ("java/src/main/java/Text.java", "/** Not a controller. */ @org.mapstruct.Mapping class Text {}", false),
        ("java/src/main/java/Text.java", &format!("{spring}class Text {{ @GetMapping void get() {{}} }}"), true),
        ("java/src/main/java/Text.java", "@Served class Text extends Thread {}", true),
        ("java/src/main/java/Text.java", "import org.springframework.web.servlet.function.*; class Text {}", true),
        ("java/src/main/java/Text.java", "class Text { void broken( }", false),
        ("node/text.js", "module.exports = (text) => text.trim()", false),
        ("node/text.js", "module.exports = (app) => app.get('/posts', () => {})", true),
        ("node/text.js", "require('express')()", true),
    ];
    for (path, before, is_lost) in cases {
        let repo = Repo::new(&[
            ("java/pom.xml", "<project><groupId>g</groupId><artifactId>java</artifactId></project>"),
            ("java/src/main/java/Served.java", &format!("{spring}@RestController @interface Served {{}}")),
            ("node/package.json", r#"{"dependencies": {"express": "4"}}"#),
            ("web/package.json", r#"{"scripts": {"test": "vitest"}}"#),
            ("web/api.ts", "export const posts = () => fetch('/posts')"),
            (path, before),
        ]);
        repo.commit("Start");
        let selects_web = || select(&repo, "--since HEAD").iter().any(|check| check.starts_with("web-test"));
        repo.write(path, "class Text {}");
        assert_eq!(selects_web(), is_lost, "edited: {before}");
        fs::remove_file(repo.root.join(path)).unwrap();
        // A deleted file that could not be read may have held anything.
        assert_eq!(selects_web(), is_lost || before.contains("broken"), "deleted: {before}");
    }
}

#[test]
fn a_link_into_another_component_is_a_use() {
    let package = r#"{"scripts": {"test": "vitest"}}"#;
    let repo = Repo::new(&[("core/package.json", package), ("core/src/rate.ts", ""), ("shop/package.json", package)]);
    repo.sh("ln -s ../core/src shop/common; touch core/other.ts").ok();
    assert_eq!(select(&repo, "--changed - <<< core/src/rate.ts")[1], "shop-test dependent-component:shop");
    assert_eq!(select(&repo, "--changed - <<< core/other.ts").len(), 1);
}

fn shop() -> Repo {
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository",
        "components": [
            {"id": "root", "root": ".", "adapters": ["docker"]},
            {"id": "lib", "root": "lib", "adapters": ["typescript"]},
            {"id": "web", "root": "apps/web", "adapters": ["typescript"]}],
        "checks": [
            {"id": "root-all", "component": "root", "argv": ["true"]},
            {"id": "lib-unit", "component": "lib", "argv": ["true"]},
            {"id": "web-e2e", "component": "web", "argv": ["run", "a b;\u{1b}[2J"], "cwd": "apps/web", "cost": "high",
             "category": "integration", "requires": ["docker", "browser"]},
            {"id": "web-unit", "component": "web", "argv": ["true"], "files": ["src/**/*.ts"]},
            {"id": "web-styles", "component": "web", "argv": ["true"], "files": ["**/*.css"], "cost": "low"}]});
    Repo::new(&[
        ("forge.manifest.json", &manifest.to_string()),
        ("lib/money.ts", "export function round() {}\nexport function unused() {}\n"),
        ("apps/web/src/cart.ts", "import { round } from '../../../lib/money';\nexport function total() { round(); }\n"),
        (
            "apps/web/cart.test.ts",
            "import { total } from './src/cart';\nit('totals', () => { total(); });\nit('is empty', () => {});\n",
        ),
    ])
}

/// Each check as its id and reasons.
fn select(repo: &Repo, arguments: &str) -> Vec<String> {
    let filter = r#"select(.type == "check") | [.id] + .reasons | join(" ")"#;
    repo.sh(&format!("forge-select-checks -r --jq '{filter}' {arguments}")).ok().lines().map(str::to_owned).collect()
}

#[test]
fn a_task_selects_for_the_stated_reasons_and_cheapest_first() {
    let repo = shop();
    let (scope, both) = ("task-scope-overlaps-component", "task-scope-overlaps-component check-files-overlap-scope");
    let cases = [
        (
            "--component web",
            ["web-styles", "web-unit", "web-e2e"].map(|id| format!("{id} task-component:web")).to_vec(),
        ),
        ("--node unused", vec!["lib-unit task-node-component:lib".to_owned()]),
        (
            "--node lib/money.ts#round",
            vec![
                "lib-unit task-node-component:lib".to_owned(),
                "web-unit related-node-component:web check-files-match-task".to_owned(),
                "web-e2e related-node-component:web".to_owned(),
            ],
        ),
        ("--scope apps/web/src/new.ts", vec![format!("web-unit {both}"), format!("web-e2e {scope}")]),
        ("--scope ./apps/web/themes/", vec![format!("web-styles {both}"), format!("web-e2e {scope}")]),
        ("--scope 'apps/*/*.md'", vec![format!("root-all {scope}"), format!("web-e2e {scope}")]),
        ("--scope library", vec![format!("root-all {scope}")]),
    ];
    for (arguments, expected) in cases {
        assert_eq!(select(&repo, arguments), expected, "{arguments}");
    }
}

#[test]
fn a_task_is_the_same_as_flags_or_json() {
    let repo = shop();
    let task = "\u{feff}{\"scope\": [\"lib\"], \"nodes\": [\"total\"],\r\n\"components\": [\"root\"], \"capabilities\": [\"docker\"]}";
    let flags = repo.sh("forge-select-checks --scope lib --node total --component root --capability docker").ok();
    assert_eq!(flags.lines().count(), 4);
    assert_eq!(repo.sh_with_input("forge-select-checks --task -", task).ok(), flags);
    repo.sh_with_input("forge-select-checks --task -", "{\n\"scopes\": []}").fails(2, &[":2:", "scopes"]);
    repo.sh_with_input("forge-select-checks --task -", "{\"scope\":\n[\"../x\"]}").fails(2, &[":2:", "scope[0]"]);
}

#[test]
fn missing_capabilities_mark_a_check_and_never_remove_it() {
    let repo = shop();
    let last =
        |arguments: &str| repo.sh(&format!("forge-select-checks --component web {arguments}")).records().pop().unwrap();
    let expected = json!({"type": "check", "id": "web-e2e", "component": "web", "argv": ["run", "a b;\u{1b}[2J"],
        "cwd": "apps/web", "category": "integration", "cost": "high", "requires": ["docker", "browser"],
        "reasons": ["task-component:web"], "requirements": {"status": "unknown"}, "assurance": "declared",
        "execution": "not-executed"});
    assert_eq!(last(""), expected);
    assert_eq!(last("--capability docker")["requirements"], json!({"status": "missing", "missing": ["browser"]}));
    assert_eq!(last("--capability docker --capability browser")["requirements"], json!({"status": "satisfied"}));
}

#[test]
fn an_unknown_subject_or_an_unsafe_path_is_bad_input() {
    let repo = shop();
    let unknown = "forge-select-checks --component lib --component gone --node nothing";
    repo.sh(unknown).fails(2, &["gone", "nothing"]);
    let records = repo.sh(&format!("{unknown} || true")).records();
    assert_eq!(of_type(&records, "check").count(), 1);
    let codes: Vec<&Value> = of_type(&records, "diagnostic").map(|record| &record["code"]).collect();
    assert_eq!(codes, ["unknown-component", "unknown-node"]);
    repo.write("apps/web/src/other.ts", "export function unused() {}");
    let records = repo.sh("forge-select-checks --node unused").records();
    let codes: Vec<&Value> = of_type(&records, "diagnostic").map(|record| &record["code"]).collect();
    assert_eq!((of_type(&records, "check").count(), codes), (3, vec![&json!("ambiguous-node")]));
    for scope in ["../x", "/etc", "a/../..", "C:/x", "''"] {
        repo.sh(&format!("forge-select-checks --scope {scope}")).fails(2, &["unsafe", "repository root"]);
    }
    repo.sh_with_input("forge-select-checks --changed -", "a.ts\n../b.ts\n").fails(2, &["standard input:2", "outside"]);
    repo.sh("forge-select-checks --since HEAD --scope lib").fails(2, &["cannot be used with"]);
}

#[test]
fn a_list_of_paths_is_read_as_git_prints_it() {
    let repo = shop();
    repo.write("lib/café.ts", "");
    let absolute = format!("{}/lib/café.ts", repo.root.display());
    for list in ["\u{feff}\r\n./lib/café.ts\r\n\r\n", r#""lib/caf\303\251.ts""#, "lib/café.ts\0", &absolute] {
        let records = repo.sh_with_input("forge-select-checks --changed -", list).records();
        let web = records.iter().find(|record| record["id"] == "web-unit").unwrap();
        assert_eq!(web["reasons"], json!(["dependent-component:web"]), "{list:?}");
        assert_eq!(web["via"], json!(["lib/café.ts", "component:lib", "component:web"]), "{list:?}");
    }
}

#[test]
fn a_test_file_is_followed_by_the_cases_that_reach_the_change() {
    let repo = shop();
    let (file, cart) = ("apps/web/cart.test.ts", "apps/web/src/cart.ts");
    let records = repo.sh("forge-select-checks --tests --changed - <<< lib/money.ts").records();
    let whole = json!({"type": "test", "file": file, "component": "web", "reason": "uses", "via": ["lib/money.ts", cart, file]});
    assert_eq!((records.len(), &records[0]), (2, &whole));
    assert_eq!(records[1]["name"], "totals");
    assert_eq!(
        records[1]["via"].as_array().unwrap()[..2],
        [json!("lib/money.ts#round"), json!(format!("{cart}#total"))]
    );
    assert_eq!(repo.sh("forge-select-checks --tests --scope lib").records(), records);
}

#[test]
fn java_tests_have_their_class_and_the_nearest_comes_first() {
    let changed = "server/src/main/java/toolshed/loans/LoanService.java";
    let records = Repo::sample().sh_with_input("forge-select-checks --tests --changed -", changed).records();
    let mut classes: Vec<&Value> = records.iter().map(|record| &record["className"]).collect();
    classes.dedup();
    assert_eq!(classes, ["toolshed.loans.LoanServiceTest", "toolshed.tools.ToolControllerTest"]);
}

#[test]
fn a_matrix_is_one_line_even_when_empty() {
    let repo = shop();
    let matrix = |arguments: &str| repo.sh(&format!("forge-select-checks --format github-matrix {arguments}"));
    assert_eq!(matrix("--changed /dev/null").ok(), "{\"include\":[]}\n");
    assert_eq!(matrix("--component lib").records()[0]["include"][0]["argv"], json!(["true"]));
    assert_eq!(matrix("--tests --scope lib").records()[0]["include"].as_array().unwrap().len(), 1);
}

#[test]
fn text_shows_where_each_argument_ends_and_no_control_code() {
    let text = shop().sh("forge-select-checks --format text --scope apps/web/a.md --capability docker").ok();
    let expected = "web-e2e (integration, high, declared)\n  run    run 'a b;\\u{1b}[2J'\n  in     apps/web\n  \
        why    task-scope-overlaps-component\n  lacks  browser\n\n1 check selected; nothing was run\n";
    assert_eq!(text, expected);
}

#[test]
fn an_unverified_answer_says_so() {
    let script = "forge-scan | forge-parse | forge-link | forge-select-checks --graph - --no-verify --component lib";
    assert_eq!(shop().sh(script).records()[0]["freshness"], "unverified");
}

#[test]
fn checks_are_discovered_from_scripts_and_modules() {
    let scripts = json!({"scripts": {"dev": "vite", "test": "vitest", "test:watch": "vitest", "test:e2e": "playwright test",
        "e2e": "cypress open", "lint": "eslint .", "lint:fix": "eslint --fix .", "type-check": "tsc", "build": "vite build",
        "build:docs": "vitepress build"}});
    let repo = Repo::new(&[
        ("web/package.json", &scripts.to_string()),
        ("web/pnpm-lock.yaml", ""),
        ("web/test/fixtures/broken/package.json", r#"{"scripts": {"test": "false"}}"#),
        ("old/package.json", r#"{"scripts": {"test": "echo no test specified", "build:prod": "webpack"}}"#),
        ("m/mvnw", ""),
        ("m/pom.xml", "<project><modules><module>core</module></modules></project>"),
        ("m/core/pom.xml", "<project/>"),
        ("m/core/src/test/java/StoreIT.java", ""),
        ("g/settings.gradle", ""),
        ("g/api/build.gradle", ""),
        ("g/api/src/integrationTest/java/A.java", ""),
    ]);
    let filter = r#"[.assurance, .category, .cwd] + .argv | join(" ")"#;
    let found = repo.sh(&format!("forge-select-checks --scope . -r --jq '{filter}'")).ok();
    let expected = [
        "test g gradle --project-dir=api test",
        "integration g gradle --project-dir=api integrationTest",
        "test g gradle test",
        "integration m ./mvnw --batch-mode verify failsafe:integration-test failsafe:verify",
        "build old npm run build:prod",
        "build web pnpm run build",
        "lint web pnpm run lint",
        "test web pnpm run test",
        "integration web pnpm run test:e2e",
        "typecheck web pnpm run type-check",
    ];
    assert_eq!(found.lines().collect::<Vec<_>>(), expected.map(|line| format!("inferred {line}")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn braces_match_what_their_choices_do(
        choices in [r"(a|b|\*|a/b|)"; 2],
        paths in prop::collection::vec("[ab]{1,2}(/[ab]{1,2}){0,2}", 40),
    ) {
        let pattern = format!("a{{{},{}}}", choices[0], choices[1]);
        let (braced, spelled) = (Globs::new([&pattern]).unwrap(), Globs::new(choices.map(|it| format!("a{it}"))).unwrap());
        for path in paths {
            prop_assert_eq!(braced.matches(&path), spelled.matches(&path), "{}", path);
            prop_assert_eq!(overlap(&pattern, &path), spelled.matches(&path), "{}", path);
        }
    }

    #[test]
    fn patterns_that_match_one_path_overlap(
        patterns in [r"(a|b|\*|\*\*|a\*|\?|\*b)(/(a|b|\*|\*\*|\?b)){0,2}"; 2],
        paths in prop::collection::vec("[ab]{1,2}(/[ab]{1,2}){0,2}", 40),
    ) {
        // A final `**` also matches its own directory, which is no file.
        let matches = patterns.clone().map(|pattern| Globs::new([pattern.strip_suffix("**").map_or(pattern.clone(), |it| format!("{it}**/*"))]).unwrap());
        for path in paths {
            prop_assert_eq!(overlap(&patterns[0], &path), matches[0].matches(&path), "{}", path);
            prop_assert!(overlap(&patterns[0], &patterns[1]) || !matches.iter().all(|it| it.matches(&path)), "{}", path);
        }
    }
}
