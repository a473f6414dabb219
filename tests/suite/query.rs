//! What each verb of `forge-query` answers.

mod changes;
mod doubts;
mod page;

use serde_json::{Value, json};

use crate::support::{Repo, of_type};

fn ask(repo: &Repo, arguments: &str) -> Vec<Value> {
    repo.sh(&format!("forge-query {arguments}")).records()
}

/// One text field of the records of one type. Of an id, only what follows the file.
fn column(records: &[Value], kind: &str, field: &str) -> Vec<String> {
    let short = |text: &str| text.rsplit('#').next().unwrap().to_owned();
    of_type(records, kind).map(|record| short(record[field].as_str().unwrap())).collect()
}

fn names(repo: &Repo, arguments: &str) -> Vec<String> {
    column(&ask(repo, arguments), "node", "name")
}

fn ids(repo: &Repo, arguments: &str) -> Vec<String> {
    column(&ask(repo, arguments), "node", "id")
}

fn shapes() -> Repo {
    Repo::new(&[
        ("src/Shape.java", "interface Shape { int area(); }"),
        ("src/Square.java", "class Square implements Shape { public int area() { return Maths.times(2); } }"),
        ("src/Circle.java", "class Circle implements Shape { public int area() { return 3; } }"),
        (
            "src/Maths.java",
            "class Maths {\n static int times(int a) { return a; }\n static int other() { return 1; }\n}",
        ),
        (
            "src/Use.java",
            "class Use {\n int any(Shape s) { return s.area(); }\n int circle(Circle c) { return c.area(); }\n \
             int square(Square s) { return s.area(); }\n int sibling() { return Maths.other(); }\n}",
        ),
    ])
}

#[test]
fn a_target_has_many_spellings() {
    let repo = Repo::sample();
    let service = "server/src/main/java/toolshed/loans/LoanService.java";
    let borrow = format!("{service}#LoanService.borrow");
    let line = repo.read(service).lines().position(|line| line.contains("orElseThrow")).unwrap() + 1;
    let give_back = "server/src/main/java/toolshed/loans/LoanController.java#DELETE /members/{memberId}/loans/{loanId}";
    for (spelling, id) in [
        (borrow.clone(), &*borrow),
        ("LoanService.borrow".into(), &borrow),
        ("toolshed.loans.LoanService#borrow(long, long)".into(), &borrow),
        ("LoanService::borrow".into(), &borrow),
        ("LoanService.java#borrow".into(), &borrow),
        (format!("{service}:{line}"), &borrow),
        (format!("loans/LoanService.java:{line}:9"), &borrow),
        ("LoanService".into(), &format!("{service}#LoanService")),
        (format!("./{service}"), service),
        (format!("{}/{service}", repo.root.display()), service),
        ("dates.daysLeft".into(), "web/src/dates.ts#daysLeft"),
        ("component:web".into(), "component:web"),
        ("DELETE /members/{memberId}/loans/{loanId}".into(), give_back),
        ("delete /members/:a/loans/:b".into(), give_back),
        ("/members/7/loans/12?force=1".into(), give_back),
    ] {
        assert_eq!(ask(&repo, &format!("symbol '{spelling}'"))[0]["targets"], json!([id]), "{spelling}");
    }
}

#[test]
fn a_target_that_is_not_one_node_says_what_to_try() {
    let repo = Repo::sample();
    repo.sh("forge-query symbol borrow").fails(1, &["#LoanController.borrow", "#LoanService.borrow"]);
    repo.sh("forge-query symbol /members/7/loans").fails(1, &["#GET /members", "#POST /members"]);
    repo.sh("forge-query symbol daysLfet").fails(1, &["near", "web/src/dates.ts#daysLeft"]);
    repo.sh("forge-query symbol web/src/date.ts").fails(1, &["near", "web/src/dates.ts"]);
    repo.sh("forge-query symbol CaptchaService.borrow").fails(1, &["nothing in the map"]);
    repo.sh("forge-query symbol web/src/dates.ts:999").fails(1, &["nothing in the map"]);
    repo.sh("forge-query symbol qqqqqq").fails(1, &["locate"]);
}

#[test]
fn overloads_are_told_apart_by_their_parameters() {
    let repo = Repo::new(&[("A.java", "class A {\n void put(int a) {}\n void put(String a, int b) {}\n}")]);
    repo.sh("forge-query symbol A.put").fails(1, &["2 nodes"]);
    assert_eq!(ask(&repo, "symbol 'A.put(String, int)'")[1]["location"]["line"], 3);
}

#[test]
fn misuse_is_refused_before_anything_is_mapped() {
    let repo = Repo::new(&[]);
    for (arguments, phrase) in [
        ("impact", "needs a target"),
        ("locate ' '", "needs some words"),
        ("trace a", "two targets"),
        ("coverage a", "takes no target"),
        ("calls a --unmatched", "routes"),
        ("routes --depth 2", "impact"),
        ("impact a --kind pages", "page"),
        ("routes --limit 0", "--limit"),
        ("routes --format csv --jq .", "--jq"),
    ] {
        repo.sh(&format!("forge-query {arguments}")).fails(2, &[phrase]);
    }
    assert!(!repo.cache().exists());
}

#[test]
fn every_verb_answers_on_an_empty_repository() {
    let repo = Repo::new(&[]);
    for verb in ["overview", "locate x", "routes", "infrastructure", "coverage"] {
        repo.sh(&format!("for f in text json csv dot mermaid html; do forge-query {verb} --format $f; done")).ok();
    }
}

#[test]
fn the_overview_has_components_entry_points_and_central_files() {
    let records = ask(&Repo::sample(), "");
    let web = of_type(&records, "component").find(|it| it["name"] == "web").unwrap();
    assert_eq!((&web["pages"], &web["tests"], &web["requests"]), (&json!(3), &json!(2), &json!(["component:server"])));
    let with_role = |role: &str| -> Vec<Value> { records.iter().filter(|it| it["role"] == role).cloned().collect() };
    assert!(column(&with_role("entry-point"), "node", "id").iter().any(|id| id.starts_with("ToolshedApplication")));
    assert!(column(&with_role("central"), "node", "id").contains(&"web/src/api/client.ts".to_owned()));
    assert_eq!(records.last().unwrap()["errors"], 0);
}

#[test]
fn locate_ranks_nodes_with_reasons() {
    let repo = Repo::sample();
    let records = ask(&repo, "locate captcha has expired");
    assert_eq!(records[1]["name"], "hasExpired");
    assert!(!records[1]["reasons"].as_array().unwrap().is_empty());
    assert_eq!(ask(&repo, "locate zzzzzz").len(), 1);
}

#[test]
fn symbol_gives_an_outline_and_checked_source() {
    let repo = Repo::sample();
    assert_eq!(names(&repo, "symbol web/src/dates.ts"), ["dates.ts", "DAY", "daysLeft", "describeDue"]);
    let source = &ask(&repo, "symbol daysLeft --source")[1]["source"];
    let lines: Vec<String> = repo.read("web/src/dates.ts").lines().skip(2).take(3).map(str::to_owned).collect();
    assert_eq!(source, &json!({"startLine": 3, "text": lines.join("\n"), "omittedLines": 0}));

    repo.sh("sed -i '1i // later' web/src/dates.ts").ok();
    assert_eq!(ask(&repo, "symbol daysLeft --no-verify")[0]["freshness"], "unverified");
    repo.sh("forge-query symbol daysLeft --no-verify --source").fails(3, &["web/src/dates.ts"]);
}

#[test]
fn source_hides_configuration_values() {
    let repo = Repo::new(&[
        ("application.yml", "spring:\n  datasource:\n    password: hunter2\n"),
        ("compose.yaml", "services:\n  db:\n    image: postgres\n    environment:\n      POSTGRES_PASSWORD: hunter2\n"),
    ]);
    let text = repo.sh("forge-query symbol application.yml --source; forge-query infrastructure --source").ok();
    assert!(text.contains("datasource") && text.contains("POSTGRES_PASSWORD") && !text.contains("hunter2"), "{text}");
}

#[test]
fn references_go_through_overrides_but_not_to_other_implementations() {
    let repo = shapes();
    let users = |target: &str| {
        let calls: Vec<Value> = ask(&repo, target).into_iter().filter(|it| it["kind"] == "calls").collect();
        column(&calls, "edge", "from")
    };
    assert_eq!(users("references Square.area"), ["Use.any", "Use.square"]);
    assert_eq!(users("references Shape.area"), ["Use.any", "Use.circle", "Use.square"]);
    let overriders = |target| ask(&repo, target).iter().filter(|it| it["kind"] == "overrides").count();
    assert_eq!((overriders("references Square.area"), overriders("references Shape.area")), (0, 2));
}

#[test]
fn no_callers_differs_from_callers_unknown() {
    let repo = Repo::new(&[
        ("a.js", "export class Cart {\n  total() {}\n  unused() {}\n}\nexport function sum(it) { return it.total() }"),
        ("Other.java", "class Other { void total() {} }"),
        ("run.rb", "print(1)"),
    ]);
    for (target, unresolved, phrase) in [
        ("references Cart.unused", 0, "No references"),
        ("references Other.total", 0, "No references"),
        ("references Cart.total", 1, "unknown"),
        ("references run.rb", 1, "not analysed"),
        ("calls Cart.total", 0, "calls nothing"),
        ("calls sum", 1, "unknown"),
        ("impact Cart.total", 1, "might lead further"),
    ] {
        let answer = &ask(&repo, target)[0];
        assert_eq!(answer["unresolved"], unresolved, "{target}");
        assert!(answer["summary"].as_str().unwrap().contains(phrase), "{target}: {answer}");
    }
}

#[test]
fn impact_says_when_the_callers_of_an_endpoint_are_unknown() {
    let server = "const app = require('express')()\nfunction save() {}\nfunction load() {}\n\
                  app.post('/a', () => save())\napp.get('/a', () => load())";
    let repo = Repo::new(&[("server.js", server), ("web.js", "fetch(window.link, { method: 'POST' })")]);
    for (question, unresolved) in [("impact save", 1), ("impact save --kind page", 1), ("impact load", 0)] {
        let answer = &ask(&repo, question)[0];
        assert_eq!(answer["unresolved"], unresolved, "{question}");
        assert_eq!(answer["summary"].as_str().unwrap().contains("1 unresolved request"), unresolved == 1, "{answer}");
    }
}

#[test]
fn the_overview_names_only_the_stacks_in_use() {
    let repo = Repo::new(&[
        ("plain/pom.xml", "<project/>"),
        ("plain/A.java", "// Not org.springframework.\nclass A {}"),
        ("parent/pom.xml", "<project/>"),
        ("service/pom.xml", "<project/>"),
        ("service/B.java", "import org.springframework.stereotype.Service;\n@Service class B {}"),
    ]);
    let records = ask(&repo, "overview");
    let stacks = |root: &str| of_type(&records, "component").find(|it| it["root"] == root).unwrap()["stacks"].clone();
    assert_eq!(stacks("plain"), json!(["java", "maven"]));
    assert_eq!(stacks("parent"), json!(["maven"]));
    assert_eq!(stacks("service"), json!(["java", "spring", "maven"]));
}

#[test]
fn the_overview_tells_lost_requests_from_those_that_were_not_followed() {
    let page = "fetch('/users')\nfetch('/gone')\nfetch(window.link)\nfetch('https://example.com/feed')";
    let repo = Repo::new(&[("server.js", "require('express')().get('/users', () => {})"), ("page.js", page)]);
    let answer = &ask(&repo, "overview")[0];
    let sentences =
        "Linked to an endpoint: 1 of 3 requests (33%). Served by nothing here: 1. Not followed: 1 (1 unknown-url).";
    assert!(answer["summary"].as_str().unwrap().contains(sentences), "{answer}");
}

#[test]
fn calls_include_requests() {
    let repo = Repo::sample();
    assert_eq!(column(&ask(&repo, "calls describeDue"), "edge", "to"), ["daysLeft"]);
    assert_eq!(column(&ask(&repo, "calls searchTools"), "edge", "to"), ["GET /tools"]);
}

#[test]
fn dependencies_go_both_ways() {
    let repo = Repo::sample();
    let pairs = |target: &str| -> Vec<(String, String)> {
        let records = ask(&repo, &format!("dependencies {target}"));
        column(&records, "dependency", "from").into_iter().zip(column(&records, "dependency", "to")).collect()
    };
    let has = |target, from: &str, to: &str| pairs(target).iter().any(|it| it.0.ends_with(from) && it.1.ends_with(to));
    assert!(has("api/tools.ts", "tools.ts", "client.ts") && has("api/tools.ts", "ToolsPage.vue", "tools.ts"));
    assert!(has("searchTools", "tools.ts", "ToolController.java"));
    assert!(has("component:server", "component:web", "component:server"));
    assert!(has("pom.xml", "pom.xml", "spring-boot-starter-web"));
    assert!(has("compose.yaml#server", "web", "server") && has("compose.yaml#server", "server", "logs"));
}

#[test]
fn impact_crosses_http_to_just_the_pages_concerned() {
    let repo = Repo::sample();
    for (target, pages) in [
        ("ShelfCatalog.search", &["/"][..]),
        ("LoanService.giveBack", &["/loans"]),
        ("LoanService.borrow", &["/"]),
        ("CaptchaService.issue", &["/sign-up"]),
        ("Captcha.hasExpired", &["/sign-up"]),
        ("daysLeft", &["/loans"]),
    ] {
        assert_eq!(names(&repo, &format!("impact {target} --kind page")), pages, "{target}");
    }
    let page = &ask(&repo, "impact ShelfCatalog.search --kind page")[1];
    let relations = page["relations"].as_array().unwrap();
    assert_eq!(relations[relations.len() - 4..], ["requests", "handled-by", "calls", "dispatches-to"]);
    assert_eq!(page["distance"], relations.len());
    assert_eq!(page["path"].as_array().unwrap().len(), relations.len() + 1);
}

#[test]
fn impact_spares_siblings_and_other_implementations() {
    let repo = shapes();
    assert_eq!(ids(&repo, "impact Maths.times"), ["Square.area", "Shape.area", "Use.square", "Use.any"]);
    assert_eq!(ids(&repo, "impact Maths.times --depth 1"), ["Square.area"]);
    assert!(ids(&repo, "impact Maths").contains(&"Use.sibling".to_owned()));
    assert!(ids(&repo, "impact Shape.area").contains(&"Use.circle".to_owned()));
}

#[test]
fn impact_tells_apart_the_routes_that_one_function_lists() {
    let routes = "import org.springframework.web.servlet.function.*;
        class Routes {
            RouterFunction<ServerResponse> all() {
                return RouterFunctions.route()
                    .GET(\"/one\", request -> one())
                    .GET(\"/two\", request -> two())
                    .GET(\"/three\", this::three)
                    .build();
            }
            ServerResponse one() { return null; }
            ServerResponse two() { return null; }
            ServerResponse three(ServerRequest request) { return null; }
        }";
    let repo = Repo::new(&[("Routes.java", routes)]);
    for name in ["one", "two", "three"] {
        assert_eq!(names(&repo, &format!("impact {name} --kind endpoint")), [format!("GET /{name}")]);
    }
}

#[test]
fn only_the_impact_of_a_file_follows_its_imports() {
    let repo = Repo::new(&[
        ("a.ts", "export function one() {}\nexport function two() {}"),
        ("b.ts", "import { one } from './a'\none()"),
        ("c.ts", "import './b'\nimport './a'"),
        ("d.ts", "import './c'"),
    ]);
    assert_eq!(ids(&repo, "impact one"), ["b.ts"]);
    assert_eq!(ids(&repo, "impact a.ts"), ["b.ts", "c.ts"]);
}

#[test]
fn trace_gives_the_shortest_paths() {
    let repo = Repo::sample();
    let records = ask(&repo, "trace /sign-up Captcha.hasExpired");
    let relations: Vec<&Value> = records[1]["hops"].as_array().unwrap().iter().map(|hop| &hop["relation"]).collect();
    assert_eq!((records.len(), relations[0]), (2, &json!("routes-to")));
    assert_eq!(relations[relations.len() - 4..], ["requests", "handled-by", "calls", "calls"]);
    assert!(ask(&repo, "trace Captcha.hasExpired /sign-up")[0]["summary"].as_str().unwrap().contains("other way"));
    assert_eq!(ask(&repo, "trace /loans Captcha.hasExpired").len(), 1);
}

#[test]
fn trace_shows_every_hop_of_paths_too_many_to_list() {
    let level = |at| format!("function a{at}() {{ a{0}(); b{0}() }}\nfunction b{at}() {{ a{0}(); b{0}() }}\n", at + 1);
    let code = (0..40).map(level).collect::<String>() + "function a40() { a0() }\nfunction b40() {}";
    let records = ask(&Repo::new(&[("a.js", &code)]), "trace a0 a40");
    assert!(of_type(&records, "path").all(|path| path["length"] == 40) && records.len() < 200);
    let hops = of_type(&records, "path").flat_map(|path| path["hops"].as_array().unwrap());
    assert_eq!(hops.map(Value::to_string).collect::<std::collections::BTreeSet<_>>().len(), 2 + 38 * 4 + 2);
}

#[test]
fn tests_are_listed_without_their_siblings() {
    let repo = Repo::sample();
    assert_eq!(names(&repo, "tests describeDue"), ["says when a loan is overdue"]);
    assert_eq!(names(&repo, "tests daysLeft"), ["counts the days that are left", "says when a loan is overdue"]);
    assert_eq!(names(&repo, "tests LoanService.giveBack"), ["aReturnedToolLeavesTheList"]);
    assert_eq!(names(&repo, "tests Tool.matches"), ["searchIgnoresCase"]);
}

#[test]
fn a_component_is_preferred_to_its_package() {
    let repo = Repo::new(&[("cart/package.json", r#"{"name": "cart"}"#), ("shop/package.json", "{}")]);
    assert_eq!(ask(&repo, "symbol cart")[1]["id"], "component:cart");
}

#[test]
fn routes_have_their_other_sides() {
    let repo = Repo::sample();
    let endpoint = &ask(&repo, "routes captchas --kind endpoint")[1];
    let links: Vec<&Value> = endpoint["links"].as_array().unwrap().iter().map(|link| &link["relation"]).collect();
    assert_eq!(links, ["handled-by", "requests"]);
    assert_eq!(names(&repo, "routes --kind page"), ["/", "/loans", "/sign-up"]);
    assert_eq!(names(&repo, "routes DELETE /members/1/loans/2").len(), 2);
    assert_eq!(names(&repo, "routes --unmatched"), [""; 0]);
    assert!(names(&repo, "routes post").is_empty() && !names(&repo, "routes POST").is_empty());

    repo.sh("sed -i 's|/captchas|/riddles|' web/src/api/members.ts").ok();
    let records = ask(&repo, "routes --unmatched");
    assert_eq!(column(&records, "node", "kind"), ["endpoint", "http-call"]);
    assert_eq!(records[2]["unresolved"], json!(["no-route"]));
}

#[test]
fn infrastructure_lists_what_is_declared() {
    let repo = Repo::sample();
    assert_eq!(names(&repo, "infrastructure --kind container-service,volume"), ["web", "server", "logs"]);
    assert_eq!(names(&repo, "infrastructure ALPINE"), ["node:22-alpine"]);
}

#[test]
fn calls_go_on_to_a_depth_and_through_implementations() {
    let repo = shapes();
    let reached = |depth: u32| column(&ask(&repo, &format!("calls Use.any --depth {depth}")), "edge", "to");
    assert_eq!(reached(1), ["Shape.area"]);
    assert_eq!(reached(2).last().unwrap(), "Maths.times");
    assert_eq!(reached(9), reached(2));
}

#[test]
fn queries_cross_an_event() {
    let desk = "class Desk {\n org.springframework.context.ApplicationEventPublisher events;\n \
                void lend() { events.publishEvent(new Lent()); }\n void any(Object it) { events.publishEvent(it); }\n}";
    let mail = "class Mail {\n @org.springframework.context.event.EventListener void on(Lent it) { send(); }\n \
                void send() {}\n}";
    let repo = Repo::new(&[("Lent.java", "record Lent() {}"), ("Desk.java", desk), ("Mail.java", mail)]);
    assert_eq!(ids(&repo, "impact Mail.send"), ["Mail.on", "event:spring:Lent", "Desk.lend"]);
    assert_eq!(column(&ask(&repo, "calls Desk.lend --depth 3"), "edge", "to").last().unwrap(), "Mail.send");
    let text =
        repo.sh("forge-query trace Desk.lend Mail.send --format text; forge-query impact Mail.on --format text").ok();
    assert!(text.contains("1 path of 3 hops") && text.contains("1 publisher of an unknown event"), "{text}");
}

#[test]
fn coverage_names_the_frameworks_that_are_not_followed() {
    let repo = Repo::new(&[("package.json", r#"{"dependencies": {"svelte": "5", "express": "5"}}"#)]);
    let mut messages = column(&ask(&repo, "coverage"), "limitation", "message");
    messages.retain(|message| message.contains("is in use"));
    assert_eq!(messages, ["Svelte is in use (svelte), and its components and pages are not followed."]);
}

#[test]
fn coverage_accounts_for_every_entry() {
    let repo = Repo::new(&[("a.ts", "export {}"), ("b.ts", "let = ;"), ("c.rb", "nil"), (".env", "A=1")]);
    let records = ask(&repo, "coverage");
    assert_eq!(
        records[1],
        json!({"type": "coverage", "found": 3, "analyzed": 1, "unsupported": 1, "errors": 1, "ignored": 1})
    );
    assert_eq!(column(&records, "file", "path"), ["b.ts", "c.rb"]);
    assert_eq!(column(&records, "skipped", "path"), [".env"]);
    assert_eq!(column(&records, "diagnostic", "file")[0], "b.ts");
    assert!(of_type(&records, "limitation").count() > 0);
}
