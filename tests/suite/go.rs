//! What the Go cases cannot say: which text stays out of the facts, and that damaged and hostile code is survived.

use forge_parse::Parsed;
use forge_records::graph::Graph;
use forge_scan::{Survey, Tree};
use forge_stacks::{format_of, link};
use proptest::{prelude::*, sample::Index};

use crate::{
    graph_cases::all_cases,
    support::{Repo, of_type, seeded},
};

#[test]
fn only_the_parts_of_urls_reach_the_facts() {
    let source = r#"package shop
        const password = "quietotter"
        const apiToken, account = "/plum9xQ+zz", "Zk81mmQ0pp"
        const base = "https://admin:lanternfish@billing.internal/v1?signature=marmoset"
        var settings = Settings{Secret: "/walnutgrove", Name: "tangerine"}
        type Row struct { Key string `default:"heronbay"` }
        func send() { connect("pelican"); os.Setenv("KEY", "/ibisnest") /* badgerhill */ }"#;
    let facts = Repo::new(&[("shop.go", source)]).sh("forge-scan | forge-parse").ok();
    let secrets = "quietotter plum9xQ Zk81mmQ0pp lanternfish marmoset walnutgrove tangerine heronbay pelican ibisnest";
    for secret in secrets.split(' ').chain(["badgerhill"]) {
        assert!(!facts.contains(secret), "{secret}");
    }
    assert!(facts.contains("https://billing.internal/v1?"));
}

#[test]
fn hostile_shapes_cost_no_other_use() {
    let each = |line: fn(usize, usize) -> String| (1..60).map(|n| line(n, n - 1)).collect::<Vec<_>>().join("\n");
    let declarations = [
        format!("var brackets = {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
        format!("func chain() {{ A{{}}{} }}", ".self()".repeat(5000)),
        format!("const c0 = \"/a\"\n{}", each(|n, last| format!("const c{n} = c{last} + c{last}"))),
        format!("type T0 = int\n{}", each(|n, last| format!("type T{n} = map[T{last}]T{last}"))),
        each(|n, last| format!("func f{n}(r *http.ServeMux) {{ f{last}(r); f{last}(r) }}")),
        "func same[T any](a, b T) T\nfunc doubled(a T59) { same(a, a).self() }".to_owned(),
        "const x, y = y, x\ntype B B\ntype C struct{ *C }\nfunc cyclic(b B, c C) { b.self(); c.self() }".to_owned(),
        "func main() { http.Handle(c59, nil); f59(http.NewServeMux()) }\nfunc init() { http.Handle(x, nil) }"
            .to_owned(),
    ];
    let head = "package main\nimport \"net/http\"\ntype A struct{}\nfunc (a A) self() A { return a }";
    let graph = Repo::new(&[("a.go", &format!("{head}\n{}", declarations.join("\n")))]).graph();
    let chained = of_type(&graph, "edge").filter(|edge| edge["from"] == "a.go#chain" && edge["kind"] == "calls");
    assert_eq!(chained.count(), 5000);
    assert_eq!(of_type(&graph, "diagnostic").map(|it| &it["code"]).collect::<Vec<_>>(), ["syntax-error"]);
    assert_eq!(of_type(&graph, "unresolved").filter(|it| it["reason"] == "computed-route").count(), 2);
}

fn shop() -> Repo {
    Repo::new(&[
        ("api/go.mod", "module example.org/shop/v2"),
        ("api/server.go", "package shop\n\nfunc Serve() {}"),
        ("api/cart/cart.go", "package cart\n\ntype Cart struct{}\ntype Bag struct{}\nfunc (Bag) Total() {}"),
        ("api/cart/sums.go", "package cart\n\nfunc (*Cart) Total() {}"),
    ])
}

#[test]
fn a_method_belongs_to_its_type_wherever_it_stands() {
    let repo = shop();
    for name in ["Cart.Total", "cart.Cart.Total", "cart.(*Cart).Total", "Cart"] {
        let answer = repo.sh(&format!("forge-query symbol '{name}'")).ok();
        assert!(answer.contains("sums.go#Cart.Total") && !answer.contains("Bag"), "{name}: {answer}");
    }
}

#[test]
fn a_panic_names_the_files_of_its_own_module_alone() {
    let repo = shop();
    for (place, expected) in [
        ("/home/me/shop/cart/sums.go:3 +0x1d", "api/cart/sums.go\n"),
        ("/go/pkg/mod/example.org/shop/v2@v2.1.0/server.go:3 +0x1d", "api/server.go\n"),
        ("example.org/shop/v2@v2.1.0/cart/sums.go:3", "api/cart/sums.go\n"),
        ("/go/pkg/mod/example.org/other@v1.0.0/cart/sums.go:3 +0x1d", ""),
        ("/usr/local/go/src/api/server.go:3 +0x1d", ""),
    ] {
        let task = format!("panic in the cart\n\ngoroutine 1 [running]:\nmain.run(0xc000010000)\n\t{place}\n");
        let filter = r#".files[] | select(.reasons | index("stack-frame:line 3")) | .path"#;
        assert_eq!(repo.sh_with_input(&format!("forge-pack - | jq -r '{filter}'"), &task).ok(), expected, "{place}");
    }
}

#[test]
fn a_document_that_is_out_of_date_hides_no_lost_route() {
    let server = r#"package main
        import ("net/http"; "os")
        func main() { http.Handle("GET /users", nil); http.Handle("GET /roles", nil); http.Handle(os.Args[1], nil) }"#;
    let repo = Repo::new(&[
        ("api/go.mod", "module shop"),
        ("api/main.go", server),
        ("api/swagger.json", r#"{"swagger": "2.0", "paths": {"/users": {"get": {}}, "/roles": {"get": {}}}}"#),
        ("web/package.json", r#"{"scripts": {"test": "vitest run"}}"#),
        ("web/a.js", "fetch('/users')"),
    ]);
    repo.commit("Start");
    repo.write("api/main.go", server.replace("/users", "/members"));
    let records = repo.sh("forge-query changes --since HEAD").records();
    let routes: Vec<_> = of_type(&records, "route").map(|it| format!("{} {}", it["change"], it["name"])).collect();
    assert_eq!(routes, [r#""removed" "GET /users""#, r#""added" "GET /members""#]);
    assert_eq!(of_type(&records, "broken-request").count(), 1);
    assert!(repo.sh("forge-select-checks --since HEAD").ok().contains("web-test"));
}

#[test]
fn code_is_compiled_though_the_command_builds_none_of_its_tests() {
    let repo = shop();
    let test = "//go:build slow\npackage cart\nimport \"testing\"\nfunc TestSlow(t *testing.T) { Bag{}.Total() }";
    repo.write("api/cart/slow_test.go", test);
    repo.commit("Start");
    repo.sh("sed -i 's/Total() {}/Total() { print() }/' api/cart/cart.go").ok();
    let command = repo.sh(r#"forge-select-checks --since HEAD --commands -r --jq '.argv | join(" ")'"#).ok();
    assert_eq!(command, "go test -run ^$ . ./cart\n");
}

#[test]
#[ignore = "needs Go"]
fn a_narrowed_command_runs_the_affected_test_and_the_compiler_agrees_with_the_map() {
    let test = |name: &str| format!("package shop\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ {name}() }}");
    let repo = Repo::new(&[
        ("go.mod", "module shop"),
        ("shop.go", "package shop\nfunc One() { print(1) }\nfunc Two() { panic(2) }"),
        ("one_test.go", &test("One")),
        ("two_test.go", &test("Two")),
    ]);
    repo.commit("Start");
    repo.sh("sed -i 's/print(1)/panic(1)/' shop.go").ok();
    let output = repo.sh("forge-select-checks --since HEAD --tests --commands -r --jq '.argv | @sh' | sh || true").ok();
    assert!(output.contains("FAIL: TestOne") && !output.contains("TestTwo"), "{output}");
    let command = crate::support::project_path("tests/bench/accuracy.py");
    let report = repo.sh(&format!(r#"'{}' . --forge "$(dirname "$(command -v forge-link)")""#, command.display())).ok();
    assert!(report.contains("| Go | 2 | 0 | 1.000 | 2 | 0 | 1.000 |"), "{report}");
}

/// `FORGE_DAMAGES` sets how many are tried.
#[test]
fn code_with_pieces_moved_about_causes_no_panic() {
    let cases = all_cases().into_iter().filter(|case| case.name.starts_with("go/"));
    let repos: Vec<Repo> =
        cases.map(|case| Repo::new(&case.files.iter().map(|it| (&*it.0, &*it.1)).collect::<Vec<_>>())).collect();
    let scan = |repo: &Repo| forge_scan::scan(&Tree::at(repo.root.clone()), &Survey::default()).unwrap().0;
    let scans: Vec<_> = repos.iter().map(|repo| (repo, scan(repo))).collect();
    let count = std::env::var("FORGE_DAMAGES").map_or(500, |count| count.parse().unwrap());
    let moves = prop::collection::vec((any::<[Index; 2]>(), 0..3usize, 0..4usize), 1..5);
    seeded(count, (any::<Index>(), moves), |(case, moves)| {
        let (repo, scan) = case.get(&scans);
        let parse = |path: &str| {
            let text = repo.read(path);
            let mut pieces: Vec<&str> = text.split_inclusive(|letter: char| !letter.is_alphanumeric()).collect();
            for &([from, to], removed, copied) in moves.iter().filter(|_| path.ends_with(".go")) {
                let (from, to) = (from.index(pieces.len() + 1), to.index(pieces.len() + 1));
                let copy: Vec<&str> = pieces[from..].iter().take(copied).copied().collect();
                pieces.splice(to..pieces.len().min(to + removed), copy);
            }
            format_of(path).parse(pieces.concat().as_bytes())
        };
        let graph = link(&Parsed::new(scan, scan.files.iter().map(|file| parse(&file.path)).collect()));
        assert!(graph.diagnostics().iter().all(|it| it.code == "syntax-error"), "{:?}", graph.diagnostics());
        let mut stream = Vec::new();
        graph.write(&mut stream).unwrap();
        Graph::read(&mut &stream[..], "the map").unwrap();
    });
}
