//! Several repositories that are mapped as one system.

use std::{collections::BTreeSet, os::unix::fs::MetadataExt, path::PathBuf};

use forge_records::graph::{EdgeKind, Graph, Node, NodeKind};
use forge_store::{Store, Tree};
use serde_json::{Value, json};

use crate::{
    freshness::{Listener, files_below, refresh, settle},
    graph_cases::all_cases,
    pack::{packet, paths},
    support::{Repo, of_type},
};

const CONTROLLER: &str = "server/src/main/java/toolshed/loans/LoanController.java";

/// Makes each directory of the root a repository with one commit.
fn with_clones(repo: Repo) -> Repo {
    repo.sh("for it in */; do git -C $it init -q -b main; git -C $it add -A; git -C $it commit -qm Start; done").ok();
    repo
}

/// The sample application, with `server` and `web` in repositories of their own.
pub fn sample() -> Repo {
    with_clones(Repo::sample())
}

fn pom(name: &str, needs: &[&str]) -> String {
    let coordinates =
        |name: &str| format!("<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>");
    let needs: String = needs.iter().map(|name| format!("<dependency>{}</dependency>", coordinates(name))).collect();
    format!("<project>{}<dependencies>{needs}</dependencies></project>", coordinates(name))
}

/// `till` needs the package of `money`. `other` has classes of the same names, and needs nothing.
fn packages() -> Repo {
    let money = "package shop; public class Money { public static int round(int it) { return it; } }";
    let till = "package shop; class Till { int total() { return Money.round(1); } }";
    let test = "package shop; class TillTest { @org.junit.jupiter.api.Test void adds() { new Till().total(); } }";
    with_clones(Repo::new(&[
        ("money/pom.xml", &pom("money", &[])),
        ("money/src/main/java/shop/Money.java", money),
        ("till/pom.xml", &pom("till", &["money"])),
        ("till/src/main/java/shop/Till.java", till),
        ("till/src/test/java/shop/TillTest.java", test),
        ("other/pom.xml", &pom("other", &[])),
        ("other/src/main/java/shop/Money.java", money),
        ("other/src/main/java/shop/Till.java", till),
        ("other/src/test/java/shop/TillTest.java", test),
    ]))
}

fn graph(root: PathBuf) -> Graph {
    Store { cache: None, is_read_only: false, observer: &Listener::default() }.current(&Tree::at(root)).unwrap().graph
}

/// The edges between two repositories.
fn crossings(repo: &Repo) -> BTreeSet<String> {
    let (graph, mut found) = (graph(repo.root.clone()), BTreeSet::new());
    let repository = |node: Node| node.file().map(|file| graph.header().origin.repository_at(file.path()));
    for edge in graph.edges() {
        if repository(edge.from()).zip(repository(edge.to())).is_some_and(|(from, to)| from != to) {
            found.insert(format!("{} {} -> {}", <&str>::from(edge.kind()), edge.from().id(), edge.to().id()));
        }
    }
    found
}

fn lines(repo: &Repo, script: &str) -> Vec<String> {
    repo.sh(script).ok().lines().map(str::to_owned).collect()
}

fn system(more: Value) -> String {
    let mut manifest = json!({"forgeProtocol": "2.0", "kind": "system"});
    manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    manifest.to_string()
}

#[test]
fn requests_cross_as_they_do_in_one_repository() {
    let requests = |repo: &Repo| -> BTreeSet<String> {
        let records = repo.graph();
        let edges = of_type(&records, "edge").filter(|edge| edge["kind"] == "requests");
        edges.map(|edge| format!("requests {} -> {}", edge["from"], edge["to"]).replace('"', "")).collect()
    };
    let repo = sample();
    assert_eq!(requests(&repo), requests(&Repo::sample()));
    let from_web: BTreeSet<String> = requests(&repo).into_iter().filter(|it| it.starts_with("requests web/")).collect();
    assert!(from_web.len() > 3);
    assert_eq!(crossings(&repo), from_web);
}

#[test]
fn a_repository_has_the_same_edges_in_a_system_as_alone() {
    let rows = |graph: &Graph, prefix: &str| -> BTreeSet<String> {
        let id = |node: Node| match node.kind() {
            NodeKind::Component => format!("component {:?}", node.component_index()),
            _ => node.id().strip_prefix(prefix).map_or_else(|| node.id(), str::to_owned),
        };
        let edges =
            graph.edges().map(|it| format!("{:?} {} {} {:?}", it.kind(), id(it.from()), id(it.to()), it.position()));
        edges.chain(graph.unresolved().map(|it| format!("{} {} {}", it.reason(), id(it.from()), it.name()))).collect()
    };
    for case in all_cases() {
        let repo = Repo::new(&[("forge.manifest.json", &system(json!({"roots": ["one"]})))]);
        case.files.iter().for_each(|(path, text)| repo.write(format!("one/{path}"), text));
        let (alone, within) = (rows(&graph(repo.root.join("one")), ""), rows(&graph(repo.root.clone()), "one/"));
        assert!(alone == within, "{}: {:#?}", case.name, Vec::from_iter(alone.symmetric_difference(&within)));
    }
}

#[test]
fn packages_cross_and_equal_class_names_do_not() {
    let repo = packages();
    let dependency = "depends-on till/pom.xml#package:till -> money/pom.xml#package:money";
    assert_eq!(Vec::from_iter(crossings(&repo)), [dependency]);

    let leads = r#"select(.type == "lead") | "\(.reason) \(.file)""#;
    let leads = lines(
        &repo,
        &format!("forge query references money/src/main/java/shop/Money.java#Money.round -r --jq '{leads}'"),
    );
    assert_eq!(leads, ["other-repository till/src/main/java/shop/Till.java"]);

    repo.sh("sed -i 's/return it/return -it/' money/src/main/java/shop/Money.java").ok();
    let tests = lines(&repo, r#"forge select-checks --since HEAD --tests -r --jq 'select(.type == "test") | .file'"#);
    assert_eq!(tests, ["till/src/test/java/shop/TillTest.java"]);
}

#[test]
fn a_package_that_may_be_a_namesake_gets_no_edge() {
    let named = r#"{"name": "kit"}"#;
    let cases = [
        (&[("b/package.json", named)][..], 1, 0),
        (&[("b/package.json", named), ("c/package.json", named)], 0, 1),
        (&[("b/package.json", r#"{"name": "kit", "dependencies": {"kit": "1"}}"#)], 0, 1),
        (&[("b/kit/package.json", "{}")], 0, 0),
        (&[("b/examples/kit/package.json", named)], 0, 0),
        (&[("b/fixtures/kit/package.json", named)], 0, 0),
    ];
    for (files, edges, unresolved) in cases {
        let repo =
            with_clones(Repo::new(&[files, &[("a/package.json", r#"{"dependencies": {"kit": "1"}}"#)]].concat()));
        assert_eq!(
            (crossings(&repo).len(), graph(repo.root.clone()).unresolved().count()),
            (edges, unresolved),
            "{files:?}"
        );
    }
}

#[test]
fn unrelated_products_keep_their_requests() {
    let calls = |start: &str, paths: &[&str]| -> String {
        let calls: String = paths.iter().map(|path| format!("api.get('/{path}');")).collect();
        format!("import axios from 'axios'; const api = axios.create({{baseURL: {start}}}); {calls}")
    };
    let server = |paths: &[&str]| -> String {
        let routes: String = paths.iter().map(|path| format!("app.get('/{path}', () => {{}});")).collect();
        format!("import express from 'express'; const app = express(); {routes} app.listen(8080);")
    };
    let repo = with_clones(Repo::new(&[
        ("a/server/package.json", "{}"),
        ("a/server/main.js", &server(&["login", "one", "two", "three", "four"])),
        ("a/web/package.json", "{}"),
        ("a/web/stated.js", &calls("'http://localhost:8080'", &["login", "one"])),
        ("a/web/unknown.js", &calls("process.env.API", &["one", "two", "three", "four", "stale"])),
        ("b/package.json", "{}"),
        ("b/main.js", &server(&["login", "stale"])),
        ("b/Dockerfile", "FROM node\nCOPY . ."),
        ("b/compose.yaml", "services: {app: {build: ., ports: ['8080:8080']}}"),
    ]));
    let linked = |root: PathBuf| graph(root).edges().filter(|edge| edge.kind() == EdgeKind::Requests).count();
    assert_eq!((crossings(&repo), linked(repo.root.clone())), (BTreeSet::new(), 6));
}

#[test]
fn an_edit_in_one_repository_saves_nothing_of_another() {
    let repo = sample();
    let saved_of = |name: &str| -> Vec<(PathBuf, u64)> {
        let (files, root) = (files_below(repo.cache()), repo.root.join(name));
        let is_label =
            |path: &&PathBuf| std::fs::read_to_string(path).is_ok_and(|it| it.trim() == root.to_str().unwrap());
        let own = files_below(files.iter().find(is_label).unwrap().parent().unwrap().to_owned());
        own.into_iter().map(|path| (path.clone(), path.metadata().unwrap().ino())).collect()
    };
    refresh(&repo);
    for (edit, changed, other) in [
        ("echo 'export const more = 1' >> web/src/dates.ts", "web", "server"),
        ("echo 'fetch(\"/api/loans\")' > web/src/new.ts", "web", "server"),
        ("sed -i 's/\"dev\"/\"lint\"/' web/package.json", "web", "server"),
        (&format!("sed -i 's,/loans,/lendings,' {CONTROLLER}"), "server", "web"),
    ] {
        let before = [changed, other].map(saved_of);
        repo.sh(edit).ok();
        refresh(&repo);
        assert!(saved_of(changed) != before[0] && saved_of(other) == before[1], "{edit}");
    }
}

#[test]
fn the_map_follows_repositories_that_come_and_go() {
    let repo = sample();
    let names = r#"select(.type == "header") | [.repositories[]?.name] | join(" ")"#;
    for (step, expected) in [
        ("true", "server web"),
        ("git clone -q web web-2; mkdir notes; echo x > notes/a.ts", "web-2 server web"),
        ("git -C notes init -q", "notes web-2 server web"),
        ("rm -rf notes web-2 web/.git", "server web"),
        ("forge scan --root web --discover --write", "server web"),
        ("mv web front; ln -s front link", "front server"),
        ("git init -q", ""),
    ] {
        settle();
        refresh(&repo);
        repo.sh(step).ok();
        refresh(&repo);
        let found = repo.sh(&format!("forge link --current -r --jq '{names}'")).ok();
        assert_eq!(BTreeSet::from_iter(found.split_whitespace()), expected.split_whitespace().collect(), "{step}");
    }
}

#[test]
fn a_project_with_a_clone_in_it_is_no_system() {
    for own in ["package.json", "src/a.ts", "a.py"] {
        let repo = Repo::new(&[(own, "{}"), ("tool/b.ts", "")]);
        repo.sh("git -C tool init -q").ok();
        assert_eq!(Vec::from_iter(graph(repo.root.clone()).files().map(|file| file.path())), [own]);
    }
}

#[test]
fn the_stages_make_the_same_map() {
    let repo = sample();
    let current = repo.sh("forge link --current --no-cache").ok();
    assert_eq!(repo.sh("for i in 1 2; do forge scan --shard $i/2 | forge parse; done | forge link").ok(), current);
    repo.sh("forge scan | forge parse | forge link --write > ../graph").ok();
    assert_eq!(repo.sh("forge query --frozen > /dev/null; forge link --current").ok(), current);
    assert_eq!(repo.sh("forge query routes --graph ../graph").ok(), repo.sh("forge query routes").ok());
    let filtered = repo.sh("forge scan | grep -v '\"path\":\"server/' | forge parse | forge link").records();
    assert!(of_type(&filtered, "file").all(|file| file["path"].as_str().unwrap().starts_with("web/")));
    repo.sh("forge scan | sed '1s/\"name\":\"web\"/\"name\":\"net\"/' | forge parse | forge link")
        .fails(2, &["repositories"]);
    repo.sh("echo >> web/src/dates.ts; forge query --graph ../graph").fails(3, &["web/src/dates.ts"]);
}

#[test]
fn a_manifest_lists_roots_and_settles_requests() {
    let repo = sample();
    repo.sh("mkdir back; git clone -q server back/v2; rm web/vite.config.ts").ok();
    let served_by = |more: Value| -> BTreeSet<String> {
        repo.write("forge.manifest.json", system(more));
        crossings(&repo)
            .iter()
            .map(|it| it.split(" -> ").nth(1).unwrap().split("/src/").next().unwrap().to_owned())
            .collect()
    };
    assert_eq!(Vec::from_iter(served_by(json!({"roots": ["web", "./back/v2/"]}))), ["back/v2"]);
    let roots = ["web", "server", "back/v2"];
    assert!(served_by(json!({"roots": roots})).is_empty());
    let hint = json!([{"id": "client", "component": "web", "apiComponent": "back-v2"}]);
    assert_eq!(Vec::from_iter(served_by(json!({"roots": roots, "httpClients": hint}))), ["back/v2"]);

    repo.sh("rm forge.manifest.json; forge scan --discover --write; forge scan --validate").ok();
    let discovered: Value = serde_json::from_str(&repo.read("forge.manifest.json")).unwrap();
    assert_eq!(discovered.to_string(), system(json!({"roots": ["server", "web"]})));
}

#[test]
fn a_mistake_in_a_manifest_of_roots_is_named() {
    let repo = sample();
    repo.sh("ln -s web link; mkdir inner").ok();
    repo.write("inner/forge.manifest.json", system(json!({"roots": ["a"]})));
    let unknown = json!([{"id": "client", "component": "front"}]);
    for (more, phrase) in [
        (json!({"roots": []}), "roots"),
        (json!({"roots": ["."]}), "below the system's root"),
        (json!({"roots": ["../web"]}), "roots[0]"),
        (json!({"roots": ["web", "web/"]}), "roots[1]"),
        (json!({"roots": ["web", "web/src"]}), "cannot nest"),
        (json!({"roots": ["w*"]}), "no glob"),
        (json!({"roots": ["gone"]}), "no directory \"gone\""),
        (json!({"roots": ["link"]}), "through a link"),
        (json!({"roots": ["inner"]}), "cannot hold another"),
        (json!({"roots": ["web"], "components": []}), "components"),
        (json!({"roots": ["web"], "httpClients": unknown}), "no component has the id \"front\"; there are web"),
    ] {
        repo.write("forge.manifest.json", system(more));
        repo.sh("forge query").fails(2, &[phrase]);
    }
}

#[test]
fn a_repository_keeps_its_own_manifest_and_checks_run_in_it() {
    let repo = sample();
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository", "exclude": ["tests"],
        "components": [{"id": "app", "root": ".", "adapters": ["vue"]}],
        "checks": [{"id": "all", "component": "app", "argv": ["make"]}]});
    repo.write("web/forge.manifest.json", manifest.to_string());
    assert!(graph(repo.root.clone()).files_below("web/tests").len() == 0);
    let filter = r#"select(.type == "check") | "\(.id) \(.cwd) \(.assurance)""#;
    let checks =
        lines(&repo, &format!("echo {CONTROLLER} | forge select-checks --changed - -r --jq '{filter}' | sort"));
    assert_eq!(checks, ["server-maven server inferred", "web.all web declared"]);
    repo.sh("echo src/dates.ts | forge select-checks --changed -").fails(2, &["there is \"web/src/dates.ts\""]);
}

#[test]
fn each_repository_has_its_own_revision() {
    let repo = sample();
    repo.sh("echo 'export const a = 1' > web/src/a.ts; echo 'class B {}' > server/src/main/java/B.java
        for it in web server; do git -C $it add -A; git -C $it commit -qm More; done
        git -C web tag first HEAD~1; echo 'export const c = 1' > web/src/c.ts")
        .ok();
    for (since, expected) in [
        ("HEAD", "c"),
        ("HEAD~1", "B a c"),
        ("web=first", "a c"),
        ("HEAD~1 --since web=HEAD", "B c"),
        ("server=HEAD~1,web=first", "B a c"),
    ] {
        let added = lines(&repo, &format!("forge query changes --since {since} -r --jq '.name // empty'"));
        assert_eq!(BTreeSet::from_iter(added.iter().map(String::as_str)), expected.split(' ').collect(), "{since}");
    }
    for (since, phrase) in [
        ("first", "add server=REV"),
        ("front=HEAD", "the system has server, web"),
        ("web=HEAD,web=first", "one revision for web"),
        ("web=", "one revision for web"),
    ] {
        repo.sh(&format!("forge select-checks --since {since}")).fails(2, &[phrase]);
    }
}

#[test]
fn a_route_that_one_repository_drops_breaks_the_request_of_another() {
    let repo = sample();
    repo.sh(&format!("forge query changes --since HEAD --check; sed -i 's,/loans,/lendings,' {CONTROLLER}")).ok();
    let run = repo.sh("forge query changes --since HEAD --check --format text");
    assert!(run.status == 1 && run.stdout.contains("web/src/api/loans.ts"), "{run:?}");
}

#[test]
fn packets_use_the_history_of_each() {
    let repo = sample();
    repo.sh(&format!(
        "echo >> web/src/dates.ts; git -C web commit -qam 'Stop the flicker'
        echo >> {CONTROLLER}; git -C server commit -qam 'End the deadlock'"
    ))
    .ok();
    for (task, path) in [("flicker", "web/src/dates.ts"), ("deadlock", CONTROLLER)] {
        let found = packet(&repo, "", task);
        assert_eq!((paths(&found)[0], &found["history"]), (path, &json!({"status": "read", "commits": 4})));
        assert_eq!(found, packet(&repo, "--no-cache", task));
    }
    repo.sh("rm -rf web/.git").ok();
    assert_eq!(packet(&repo, "", "deadlock")["history"]["status"], "partial");
    assert!(repo.sh("forge select-checks --since HEAD").ok().contains("no-history"));
}

#[test]
fn what_needs_one_work_tree_refuses() {
    let repo = sample();
    for command in ["scan --input-digest", "pack --mine-cases HEAD", "run solo task", "observe plan --environment-id a"]
    {
        repo.sh(&format!("forge {command}")).fails(2, &["holds several repositories", "such as server"]);
    }
}
