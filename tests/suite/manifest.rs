//! Loading, refusing and discovering manifests.

use serde_json::{Value, json};

use crate::support::Repo;

fn full() -> Value {
    json!({
        "$schema": "manifest.schema.json", "forgeProtocol": "2.0", "kind": "repository",
        "components": [
            {"id": "kiosk", "root": "apps/kiosk", "adapters": ["nuxt"], "files": [],
             "analysis": {"aliases": {"@shelf": "lib/shelf"}, "nuxt": {"srcDir": "app", "imports": ["stores/**"]}}},
            {"id": "loans", "root": "svc/loans", "adapters": ["spring", "gradle"], "dependsOn": ["kiosk"]}],
        "exclude": ["docs/"], "unchecked": ["examples"], "services": ["svc/loans/service.json"],
        "httpClients": [{"id": "$desk", "component": "kiosk", "basePath": "/v2", "apiComponent": "loans"}],
        "checks": [{"id": "unit", "component": "loans", "argv": ["./gradlew", "test"], "cost": "low", "requires": ["jdk"]}],
        "scenario": {"id": "dev", "composeFiles": ["compose.yaml"], "profiles": ["*"]},
        "runtime": {"observations": [{"id": "routes", "component": "loans",
            "commands": [{"argv": ["./export", "--max-tokens=3", "/auth/token"], "timeoutMs": 1000.0}],
            "artifacts": [{"path": "out/mappings.json", "format": "spring-mappings"}]}]},
    })
}

fn with_manifest(text: &str) -> Repo {
    Repo::new(&[("forge.manifest.json", text), ("apps/kiosk/a.ts", "")])
}

#[test]
fn formatting_changes_neither_hash_nor_snapshot() {
    let mut reordered = full();
    reordered.sort_all_objects();
    let typed =
        format!("\u{feff}\r\n{}\r\n", format!("{reordered:#}").replace('\n', "\r\n\r\n").replace("1000.0", "1000"));
    let [plain, typed] = [full().to_string(), typed].map(|text| with_manifest(&text).graph().remove(0));
    assert_eq!(plain["manifest"], full());
    for field in ["snapshotId", "manifestHash", "scenarioHash"] {
        assert_eq!(plain[field], typed[field]);
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_field() {
    let command = "/runtime/observations/0/commands/0";
    for (pointer, value, message) in [
        ("/forgeProtocol", json!("3.0"), "forgeProtocol: unknown variant"),
        ("/components", json!([]), "components: must have 1 to 65000"),
        ("/components/0/id", json!("-kiosk"), "components[0].id: must be"),
        ("/components/0/files", json!(null), "components[0].files: invalid type: null"),
        ("/components/0/adapters/0", json!("cobol"), "components[0].adapters[0]: unknown variant"),
        ("/components/0/analysis/nuxt", json!({"src": "app"}), "unknown field `src`"),
        ("/components/0/analysis/aliases", json!({"__proto__": "a"}), "aliases.__proto__: must be"),
        ("/components/1/root", json!("./apps//kiosk/"), "components[1]: repeats the root"),
        ("/components/1/root", json!("../loans"), "components[1].root: must be"),
        ("/components/1/adapters/1", json!("spring"), "adapters[1]: repeats"),
        ("/components/1/dependsOn/0", json!("desk"), "components[1].dependsOn: no component has the id \"desk\""),
        ("/unchecked/0", json!("/docs"), "unchecked[0]: must be"),
        ("/exclude/0", json!("C:\\docs"), "exclude[0]: must be"),
        ("/scenario", json!([]), "scenario: invalid type"),
        ("/checks/0/component", json!("loan"), "checks[0].component: no component has the id \"loan\""),
        ("/httpClients/0/basePath", json!("//host"), "httpClients[0].basePath: must be"),
        (&format!("{command}/timeoutMs"), json!(99), "timeoutMs: must be"),
        (&format!("{command}/argv/1"), json!("--token"), "no credential"),
        (&format!("{command}/argv/1"), json!("DB_PASSWORD=x"), "no credential"),
        (&format!("{command}/argv/1"), json!("https://me@host/"), "no credential"),
        ("/runtime/observations/0/artifacts/0/path", json!(".ssh/out.json"), "name of a secret"),
    ] {
        let mut manifest = full();
        *manifest.pointer_mut(pointer).unwrap() = value;
        let repo = with_manifest(&format!("{manifest:#}"));
        repo.sh("forge-scan --validate").fails(2, &["forge.manifest.json:", message]);
    }
}

#[test]
fn all_broken_references_and_bounds_are_listed_by_every_tool() {
    let repo = with_manifest(
        r#"{"forgeProtocol": "2.0", "kind": "repository",
            "components": [{"id": "a b", "root": ".", "adapters": ["vue"]}],
            "checks": [{"id": "x", "argv": [],
                        "component": "web"}]}"#,
    );
    for tool in ["forge-scan", "forge-query", "forge-pack task"] {
        let expected =
            [":2: components[0].id", ":3: checks[0].argv", ":4: checks[0].component", "correct the manifest"];
        repo.sh(tool).fails(2, &expected);
    }
}

#[test]
fn the_file_itself_must_be_sound() {
    with_manifest("{\n\"kind\": \"repository\",\n}").sh("forge-scan").fails(2, &["forge.manifest.json:3"]);
    let repo = Repo::new(&[("real.json", &full().to_string())]);
    repo.sh("mkdir -p apps/kiosk svc/loans; forge-scan --manifest missing.json").fails(2, &["missing.json"]);
    assert_eq!(repo.sh("forge-scan --validate --manifest real.json").records()[0]["status"], "valid");
    repo.sh("ln -s real.json forge.manifest.json; forge-scan").fails(2, &["regular file"]);
}

#[test]
fn a_service_manifest_counts_as_absent_and_is_left_alone() {
    let text = r#"{"forgeProtocol": "1.0", "service": "till"}"#;
    let repo = with_manifest(text);
    assert_eq!(repo.sh("forge-scan --validate").records()[0]["status"], "absent");
    assert_eq!(repo.graph()[0]["manifestDiscovered"], true);
    repo.sh("forge-scan --discover --write").fails(2, &["exists"]);
    assert_eq!(repo.read("forge.manifest.json"), text);
}

#[test]
fn discovery_finds_components_and_a_saved_proposal_changes_nothing() {
    let repo = Repo::new(&[
        ("apps/shop/package.json", r#"{"name": "@acme/front", "devDependencies": {"nuxt": "4"}}"#),
        ("apps/broken/package.json", "{"),
        ("a/api/pom.xml", "<project/>"),
        ("a/api/Dockerfile", "FROM scratch"),
        ("b/api/build.gradle.kts", ""),
        ("b/api/ui/A.vue", ""),
        ("repository/package.json", "{}"),
        ("工具/package.json", "{}"),
    ]);
    let components = |manifest: &Value| -> Vec<String> {
        let components = manifest["components"].as_array().unwrap().iter();
        components.map(|it| format!("{} {} {}", it["id"], it["root"], it["adapters"]).replace('"', "")).collect()
    };
    let before = repo.sh("forge-scan . | forge-parse | forge-link").records().remove(0);
    assert_eq!(
        components(&before["manifest"]),
        [
            "repository . [docker]",
            "api a/api [java,spring,maven,docker]",
            "broken apps/broken [typescript]",
            "front apps/shop [typescript,vue,nuxt]",
            "b-api b/api [vue,java,spring,gradle]",
            "repository-2 repository [typescript]",
            "component 工具 [typescript]",
        ]
    );
    repo.sh("forge-scan --discover").fails(0, &["apps/broken/package.json", "line 1"]);
    repo.sh("forge-scan --discover; test ! -e forge.manifest.json; forge-scan --discover --write").ok();
    assert_eq!(repo.graph()[0]["snapshotId"], before["snapshotId"]);
    assert_eq!(components(&Repo::new(&[]).graph()[0]["manifest"]), ["repository . [typescript]"]);
}
