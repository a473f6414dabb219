//! Input that would select too little is read as it was meant, or refused with its cause.

use serde_json::json;

use super::select;
use crate::support::Repo;

#[test]
fn a_build_file_that_cannot_be_read_fails_by_name() {
    let cases: [(&str, &[u8]); 9] = [
        ("web/package.json", b"{\"scripts\": {\"test\": \"vitest\",}}"),
        ("web/package.json", b"// The front end\n{}"),
        ("web/package.json", b"{\n<<<<<<< HEAD\n}"),
        ("web/package.json", b""),
        ("web/package.json", b"{\0}\0\n\0"),
        ("server/pom.xml", b"<project>"),
        ("tool/Cargo.toml", b"[package"),
        ("tool/Tool.csproj", b"<Project>"),
        ("nx.json", b"{\"plugins\": ["),
    ];
    for (path, content) in cases {
        let repo = Repo::sample();
        repo.write(path, content);
        for arguments in ["--changed - <<< web/src/dates.ts", "--tests --changed - <<< web/src/dates.ts", "--scope web"]
        {
            repo.sh(&format!("forge-select-checks {arguments}")).fails(1, &[path, "correct the file"]);
        }
        repo.sh("forge-select-checks --changed - <<< README.md").ok();
    }
    let repo = Repo::sample();
    repo.write("web/tests/fixtures/package.json", "{");
    repo.write("templates/app/package.json", "{\"name\": {{name}}}");
    repo.sh("forge-select-checks --scope .").ok();
}

#[test]
fn a_pom_in_utf_16_keeps_its_modules() {
    let repo = Repo::new(&[("core/pom.xml", "<project/>")]);
    let text = "\u{feff}<?xml version=\"1.0\" encoding=\"UTF-16\"?><project><modules><module>core</module></modules></project>";
    repo.write("pom.xml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    let checks = repo.sh("forge-select-checks --changed - <<< core/A.java").records();
    assert_eq!(checks[0]["argv"], json!(["mvn", "--batch-mode", "--projects=core", "--also-make", "test"]));
}

#[test]
fn a_list_is_read_as_it_was_meant() {
    let repo = Repo::sample();
    let select = |list: &str| repo.sh_with_input("forge-select-checks --changed - --jq .id", list).ok();
    let (web, both) = (select("web/src/dates.ts"), select("web/src/dates.ts\nserver/pom.xml"));
    assert!(!web.is_empty() && web != both);
    for list in [r"web\src\dates.ts", r".\web\src\gone.ts", "  web/src/dates.ts ", "web/src/a note.ts"] {
        assert_eq!(select(list), web, "{list}");
    }
    for list in [
        "web/src/dates.ts server/pom.xml",
        "web/src/gone.ts\tserver/Gone.java",
        "web/src/dates.ts,server/pom.xml",
        "web/src/dates.ts\rserver/pom.xml\r",
        r#"["web/src/dates.ts","server/pom.xml"]"#,
    ] {
        assert_eq!(select(list), both, "{list}");
    }
}

#[test]
fn a_question_that_means_nothing_is_refused_with_its_cause() {
    let repo = Repo::sample();
    repo.commit("Start");
    for (script, phrases) in [
        ("forge-select-checks", ["--since", "--scope"]),
        ("forge-select-checks --capability docker", ["--since", "--scope"]),
        ("forge-select-checks --task - <<< {}", ["--since", "--scope"]),
        ("forge-select-checks --scope Web", ["\"web\"", "letter case"]),
        ("forge-select-checks --scope 'web/SRC/**' --tests", ["\"web/src\"", "letter case"]),
        ("forge-select-checks --scope wbe/src", ["\"wbe\"", "from the root"]),
        ("forge-select-checks --changed - <<< Web/src/dates.ts", ["\"web/src/dates.ts\"", "letter case"]),
        (r"forge-select-checks --changed - <<< 'C:\work\web\a.ts'", ["standard input:1", "outside"]),
        ("cd web; forge-select-checks --changed - <<< src/dates.ts", ["\"web/src/dates.ts\"", "from the root"]),
        ("forge-select-checks --root web --changed - <<< web/src/dates.ts", ["\"src/dates.ts\"", "from the root"]),
    ] {
        repo.sh(script).fails(2, &phrases);
    }
    repo.sh("forge-select-checks --changed - <<< $'web/src/Dates.ts\\nweb/src/dates.ts'").ok();
}

fn with_manifest(root: &str, files: &str) -> Repo {
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository",
        "components": [{"id": "web", "root": root, "adapters": ["vue"]}],
        "checks": [{"id": "unit", "component": "web", "argv": ["true"], "files": [files]}]});
    Repo::new(&[("forge.manifest.json", &manifest.to_string()), ("web/src/deep/a.ts", ""), ("web/other.ts", "")])
}

#[test]
fn files_take_braces_and_directories() {
    for files in ["src/**/*.{ts,vue}", "src", "./src/", "{lib,src/{deep,wide}}", "*/deep"] {
        let repo = with_manifest("web", files);
        assert_eq!(repo.sh("forge-scan --validate").stderr, "", "{files}");
        assert_eq!(select(&repo, "--changed - <<< web/src/deep/a.ts").len(), 1, "{files}");
        assert_eq!(select(&repo, "--scope web/src/deep/new.ts").len(), 1, "{files}");
        assert_eq!(select(&repo, "--changed - <<< web/other.ts").len(), 0, "{files}");
    }
}

#[test]
fn what_a_manifest_names_and_the_tree_lacks_is_reported() {
    for tool in ["forge-scan --validate", "forge-select-checks --changed - <<< web/other.ts"] {
        with_manifest("wbe", "src").sh(tool).fails(2, &["\"wbe\"", "no such directory"]);
        with_manifest("web", "web/src/**").sh(tool).fails(0, &["\"web/src/**\"", "\"unit\"", "matches no file"]);
    }
}

#[test]
fn a_map_of_only_some_files_cannot_tell() {
    let map = "forge-scan | grep -v dates.test.ts | forge-parse | forge-link > ../map";
    let run = Repo::sample().sh(&format!("{map}; forge-select-checks --graph ../map --changed - <<< web/src/dates.ts"));
    run.fails(1, &["only some of the files"]);
}

#[test]
fn an_incomplete_selection_says_so_in_every_format() {
    let repo = Repo::new(&[("lib/cart.rb", ""), ("spec/cart_spec.rb", "")]);
    let run = |options: &str| repo.sh(&format!("forge-select-checks --changed - {options} <<< lib/cart.rb"));
    for (options, printed) in [("--format text", "incomplete"), ("", r#""code":"tests-not-run","severity":"error""#)] {
        run(options).fails(1, &["lib/cart.rb", "spec/cart_spec.rb", "unchecked"]);
        assert!(run(options).stdout.contains(printed), "{options}");
    }
    let matrix = run("--format github-matrix");
    assert_eq!((matrix.status, &*matrix.stdout), (1, ""));
}
