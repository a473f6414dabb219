//! The map as a web page: the data that it holds, and what two browsers make of it.

use serde_json::{Value, json};

use crate::support::{Repo, project_path};

/// The text of the element with this id.
fn data<'a>(page: &'a str, id: &str) -> &'a str {
    let (_, element) = page.split_once(&format!("<script id=\"{id}\"")).unwrap();
    element.split_once('>').unwrap().1.split_once("</script>").unwrap().0
}

fn parsed(page: &str, id: &str) -> Value {
    serde_json::from_str(data(page, id)).unwrap()
}

#[test]
fn the_page_holds_the_records_of_the_answer() {
    let repo = Repo::sample();
    let command = "forge-query references daysLeft --source --limit 2";
    let (records, page) = (repo.sh(command).records(), repo.sh(&format!("{command} --format html")).ok());
    let mut rows = parsed(&page, "answer");
    for row in rows.as_array_mut().unwrap() {
        assert_eq!(row.as_object_mut().unwrap().remove("heading").unwrap(), row["file"]);
    }
    assert_eq!(rows, json!(records[1..3]));
    let question = &parsed(&page, "summary")["question"];
    assert_eq!(question["summary"], records[0]["summary"]);
    assert!(question["omitted"].as_str().unwrap().contains(records[3]["cursor"].as_str().unwrap()));

    let overview = repo.sh("forge-query --format html").ok();
    assert_eq!((parsed(&overview, "answer"), &parsed(&overview, "summary")["question"]), (json!([]), &Value::Null));
}

#[test]
fn the_page_holds_every_node_in_few_bytes() {
    let calls = (1..5000).map(|number| format!("export function step{number}() {{ step{}() }}\n", number - 1));
    let repo = Repo::new(&[("steps.ts", &format!("function step0() {{}}\n{}", calls.collect::<String>()))]);
    let page = repo.sh("forge-query --format html").ok();
    let parts: Vec<Value> = data(&page, "graph").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let total = |field: &str| parts.iter().map(|part| part[field].as_u64().unwrap() as usize).sum::<usize>();
    let nodes = repo.graph().iter().filter(|record| record["type"] == "node").count();
    assert_eq!((total("nodes"), total("links")), (nodes, 4999));
    assert!(data(&page, "graph").len() < 24 * nodes, "{}", data(&page, "graph").len());
}

#[test]
fn a_parent_is_no_dependency_of_a_component() {
    let id = |name: &str| format!("<groupId>g</groupId><artifactId>{name}</artifactId><version>1</version>");
    let module =
        |name: &str, rest: &str| format!("<project><parent>{}</parent>{}{rest}</project>", id("all"), id(name));
    let modules = "<packaging>pom</packaging><modules><module>app</module><module>core</module></modules>";
    let repo = Repo::new(&[
        ("pom.xml", &format!("<project>{}{modules}</project>", id("all"))),
        ("core/pom.xml", &module("core", "")),
        (
            "app/pom.xml",
            &module("app", &format!("<dependencies><dependency>{}</dependency></dependencies>", id("core"))),
        ),
    ]);
    let rows = repo.sh("forge-query overview").records();
    let needs =
        |root: &str| &rows.iter().find(|row| row["type"] == "component" && row["root"] == root).unwrap()["dependsOn"];
    assert_eq!([needs("."), needs("core"), needs("app")], [&json!([]), &json!([]), &json!(["component:core"])]);
}

#[test]
fn the_page_has_every_script_once() {
    let page = Repo::new(&[("a.txt", "")]).sh("forge-query --format html").ok();
    assert!(!page.lines().any(|line| line.starts_with("import ") || line.starts_with("} from ")));
    for entry in walkdir::WalkDir::new(project_path("lib/query/src/render/html/script")) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let text = std::fs::read_to_string(&path).unwrap();
            let opening = text.lines().next().unwrap();
            assert_eq!(page.matches(opening).count(), 1, "{}", path.display());
        }
    }
}

fn explore_in(browser: &str) {
    let script = project_path("tests/outside/map/explore.js");
    Repo::sample().sh(&format!("node '{}' \"$(command -v {browser})\" >&2", script.display())).ok();
}

#[test]
#[ignore = "needs chromium, and `npm ci` in tests/outside"]
fn the_page_is_explored_in_chromium() {
    explore_in("chromium");
}

#[test]
#[ignore = "needs firefox-esr, and `npm ci` in tests/outside"]
fn the_page_is_explored_in_firefox() {
    explore_in("firefox-esr");
}
