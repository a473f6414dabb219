//! What each collector keeps of an export. Every value that must not survive says `LEAK`.

use serde_json::{Value, json};

use crate::support::{Repo, project_path};

fn facts(repo: &Repo, format: &str, file: &str) -> Vec<String> {
    let records = repo.sh(&format!("forge-observe collect --format {format} {file}")).records();
    let line = |fact: &Value| format!("{} {}", fact["name"], fact["details"]).replace('"', "");
    let lines: Vec<String> = records.iter().map(line).collect();
    assert!(!lines.concat().contains("LEAK"), "{lines:?}");
    lines
}

#[track_caller]
fn check(format: &str, export: Value, expected: &[&str]) {
    let repo = Repo::sample();
    std::fs::write(repo.outside("export"), format!("\u{feff}{export:#}").replace('\n', "\r\n")).unwrap();
    assert_eq!(facts(&repo, format, "../export"), expected);
}

#[test]
fn actuator_mappings_and_openapi() {
    let mapping = |patterns, methods| {
        json!({"handler": "LEAK", "details": {"requestMappingConditions":
            {"patterns": patterns, "methods": methods, "headers": [{"name": "LEAK"}]}}})
    };
    let servlet = json!([mapping(json!(["/a/{id:\\d{2}}", "/auth/token"]), json!(["GET"])), {"predicate": "/**", "details": null}]);
    let functional = json!({"predicate": "(PUT && /b/{id})", "details": {"handlerFunction": {"className": "LEAK"}}});
    let reactive =
        json!([mapping(json!(["/error"]), json!([])), functional, {"details": {"requestMappingConditions": null}}]);
    check(
        "spring-mappings",
        json!({"contexts": {"LEAK": {"mappings": {"dispatcherServlets": {"dispatcherServlet": servlet},
            "dispatcherHandlers": {"webHandler": reactive}, "servletFilters": [{"name": "LEAK"}]}, "parentId": null}}}),
        &[
            "GET /a/{id} {method:GET,path:/a/{id}}",
            "GET /auth/token {method:GET,path:/auth/token}",
            "ANY /error {method:ANY,path:/error}",
            "PUT /b/{id} {method:PUT,path:/b/{id}}",
        ],
    );
    let openapi =
        json!({"servers": [{"url": "https://LEAK"}], "paths": {"/a": {"put": {}, "parameters": []}, "x-note": 1}});
    check("spring-mappings", openapi, &["PUT /a {method:PUT,path:/a}"]);
}

#[test]
fn actuator_beans() {
    let bean = json!({"aliases": ["LEAK"], "scope": "singleton", "type": "shop.Oauth2TokenService", "resource": "file:/LEAK",
        "dependencies": ["jackson2ObjectMapperBuilder", "jdbc://LEAK", "pool-9f86d081884c7d659a2f"]});
    check(
        "spring-beans",
        json!({"contexts": {"application": {"beans": {"tokenService": bean}}}}),
        &[
            "tokenService {type:shop.Oauth2TokenService,scope:singleton,dependencies:[jackson2ObjectMapperBuilder,[redacted],pool-[redacted]]}",
        ],
    );
}

#[test]
fn docker_inspect() {
    let container = json!({"Name": "/shed-web-1", "State": {"Status": "running", "Running": true}, "Mounts": [{"Source": "/LEAK"}],
        "Config": {"Hostname": "LEAK", "Env": ["A=LEAK"], "Labels": {"com.docker.compose.service": "web", "other": "LEAK"}},
        "NetworkSettings": {"Networks": {"shed_default": {"IPAddress": "LEAK"}}}});
    let expected = ["shed-web-1 {state:running,running:true,service:web,networks:[shed_default]}"];
    check("docker-inspect", json!([container, container]), &expected);
    check("docker-inspect", container, &expected);
}

#[test]
fn recorded_paths_lose_their_values() {
    for (url, path) in [
        ("https://LEAK:LEAK@LEAK.example/loans/731?x=LEAK#LEAK", "/loans/{id}"),
        ("/api/members/LEAK/loans;jsessionid=LEAK", "/api/members/{memberId}/loans"),
        ("/v2/loans/LEAK@example.org/due", "/v2/loans/{id}/due"),
        ("/session/leak/captcha", "/session/{id}/captcha"),
        ("/loans/123e4567-e89b-12d3-a456-426614174000/xK9pQ2mLEAKz7RtV3nB8", "/loans/{id}/{id}"),
        ("http://LEAK", "/"),
    ] {
        let expected = format!("GET {path} {{method:GET,path:{path},status:200}}");
        check("http-trace", json!([{"method": "get", "url": url, "status": 200}]), &[&expected]);
    }
    let entry = |url| json!({"request": {"method": "GET", "url": url, "headers": ["LEAK"]}, "response": {"status": 0}});
    check("http-trace", json!({"entries": [entry("data:,LEAK"), entry("/a")]}), &["GET /a {method:GET,path:/a}"]);
}

#[test]
fn own_facts_keep_only_the_details_of_their_kind() {
    let details = json!({"state": "up", "type": "queue", "password": "LEAK", "path": "/LEAK"});
    let fact = |kind| json!({"kind": kind, "name": "mail\u{1b}", "details": details});
    let export = json!({"facts": [fact("runtime-resource"), fact("spring-bean")]});
    check("forge-runtime", export, &["mail {type:queue,state:up}", "mail {type:queue}"]);
}

#[test]
fn an_export_of_another_kind_is_refused() {
    for format in ["spring-mappings", "spring-beans", "docker-inspect", "http-trace", "forge-runtime", "nuxt-imports"] {
        let script = format!("echo '{{\"status\": 404}}' > export; forge-observe collect --format {format} export");
        Repo::new(&[]).sh(&script).fails(2, &["export is not the export"]);
    }
}

#[test]
fn a_run_is_compared_with_the_map() {
    let repo = Repo::sample();
    repo.write(
        "routes.json",
        json!({"paths": {"/members/{id}/loans": {"get": {}}, "/health": {"get": {}}}}).to_string(),
    );
    let mut manifest = repo.sh("forge-scan --discover").records().remove(0);
    manifest["runtime"] = json!({"observations": [{"id": "api", "component": "server",
        "commands": [{"argv": ["cp", "../routes.json", "out.json"]}],
        "artifacts": [{"path": "server/out.json", "format": "spring-mappings"}]}]});
    repo.write("forge.manifest.json", manifest.to_string());
    let rows =
        repo.sh("forge-observe run --execute --write > /dev/null; forge-observe context --compare --format text").ok();
    for row in ["run-only GET /health", "both     GET /members/{id}/loans", "map-only POST /captchas"] {
        assert!(rows.contains(row), "{row} is not in {rows}");
    }
    assert!(!rows.contains("service"), "the run saw no container, so it says nothing of services");
}

#[test]
#[ignore = "needs Node.js, and `npm ci` in tests/outside"]
fn what_nuxi_prepare_writes() {
    let repo = Repo::new(&[
        ("package.json", r#"{"type": "module", "dependencies": {"nuxt": "3"}}"#),
        ("components/shop/Cart.vue", "<template><p /></template>"),
        ("composables/cart.ts", "export const useCart = () => 1"),
        ("composables/useTill.ts", "export default () => 1"),
    ]);
    let modules = project_path("tests/outside/node_modules");
    repo.sh(&format!("ln -s '{}' .; NUXT_TELEMETRY_DISABLED=1 node_modules/.bin/nuxi prepare", modules.display())).ok();
    assert_eq!(
        facts(&repo, "nuxt-components", ".nuxt/components.d.ts"),
        ["ShopCart", "LazyShopCart"].map(|name| format!("{name} {{sourcePath:components/shop/Cart.vue}}"))
    );
    let imports = [
        "useCart {sourcePath:composables/cart.ts,exportName:useCart}",
        "useTill {sourcePath:composables/useTill.ts,exportName:default}",
    ];
    assert_eq!(facts(&repo, "nuxt-imports", ".nuxt/imports.d.ts"), imports);
    assert_eq!(facts(&repo, "nuxt-imports", ".nuxt/types/imports.d.ts"), imports);
}

#[test]
#[ignore = "needs Chromium, and `npm ci` in tests/outside"]
fn what_a_browser_records() {
    let (repo, helper) = (Repo::sample(), project_path("tests/outside/record.js"));
    repo.sh(&format!(
        "node '{}' \"$(command -v chromium)\" ../session.har; grep -q LEAK ../session.har",
        helper.display()
    ))
    .ok();
    let expected = "POST /api/members/{memberId}/loans {method:POST,path:/api/members/{memberId}/loans,status:200}";
    assert!(facts(&repo, "http-trace", "../session.har").contains(&expected.to_owned()));
}
