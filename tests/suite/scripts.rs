//! What map cases cannot say of TypeScript and JavaScript: extreme shapes, broken text, and what the facts leave out.

use std::fs;

use forge_records::graph::FileStatus;
use proptest::prelude::*;

use crate::support::{Repo, of_type, project_path, seeded};

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn deep_nesting_costs_only_its_file() {
    let nest = |open: &str, close: &str| format!("{}a{}", open.repeat(100_000), close.repeat(100_000));
    let shapes = [
        nest("(\n", ")\n"),
        nest("[\n", "]\n"),
        nest("!\n", ""),
        nest("a =>\n", ""),
        nest("a ? b :\n", ""),
        nest("a +\n", ""),
        nest("", "\n.b()"),
        nest("new\n", ""),
        nest("if (a)\n", ""),
        nest("if (a) b;\nelse ", ""),
        nest("<a>b,\n", "</a>\n"),
        format!("let a: {}", nest("A<B,\n", ">")),
        format!("{}/\"/ + {}", "a\n".repeat(5_000), nest("(", ")")),
    ];
    let repo = Repo::new(&[("fine.ts", "function a() {}\na()")]);
    shapes.iter().enumerate().for_each(|(index, shape)| repo.write(format!("{index}.tsx"), shape));
    let graph = repo.graph();
    let refused = of_type(&graph, "diagnostic").filter(|it| it["code"] == "too-deep").count();
    let minified = of_type(&graph, "skipped").filter(|it| it["reason"] == "minified").count();
    assert_eq!(refused + minified, shapes.len());
    assert_eq!(of_type(&graph, "edge").filter(|edge| edge["kind"] == "calls").count(), 1);
}

#[test]
fn long_flat_code_is_linked_whole() {
    const COUNT: usize = 3_000;
    let repo = Repo::new(&[
        ("object.ts", &format!("export const table = {{\n{}}}", numbered(COUNT, |it| format!("m{it}() {{}},\n")))),
        ("named.ts", &numbered(COUNT, |it| format!("export function f{it}(): void {{}}\n"))),
        ("barrel.ts", &numbered(COUNT, |it| format!("export {{ f{it} }} from './named'\n"))),
        ("star.ts", "export * from './barrel'\nexport * from './object'"),
        (
            "user.ts",
            &format!(
                "import * as all from './star'\n{}",
                numbered(COUNT, |it| format!("all.f{it}()\nall.table.m{it}()\n"))
            ),
        ),
        (
            "fluent.ts",
            &format!(
                "declare const it: Chain<1>\ninterface Chain<T> {{ next(): Chain<T> }}\nit{}",
                "\n.next()".repeat(500)
            ),
        ),
    ]);
    let graph = repo.graph();
    assert_eq!(of_type(&graph, "edge").filter(|edge| edge["kind"] == "calls").count(), 2 * COUNT + 500);
    assert_eq!(of_type(&graph, "diagnostic").count(), 0);
}

#[test]
fn types_that_unfold_without_end_are_given_up() {
    let doubling = numbered(60, |it| format!("interface I{}<T> extends I{it}<[T]>, I{it}<T[]> {{}}\n", it + 1));
    let source = format!("interface I0<T> {{}}\n{doubling}declare const a: I60<1>\na.missing()");
    let graph = Repo::new(&[("a.ts", &source)]).graph();
    assert_eq!(of_type(&graph, "unresolved").map(|it| &it["name"]).collect::<Vec<_>>(), ["missing"]);
}

#[test]
fn a_url_with_endless_branches_is_unknown() {
    for appends in [30, 1_000] {
        let source = format!("let url = '/a'\n{}fetch(url)", "if (x) url += '/b'\n".repeat(appends));
        let map = Repo::new(&[("a.ts", &source)]).sh("forge-scan | forge-parse | forge-link").ok();
        assert_eq!((map.matches(r#""kind":"http-call""#).count(), map.contains("unknown-url")), (1, true));
    }
}

#[test]
fn secrets_in_source_stay_out_of_the_facts() {
    let source = r#"
        export const dbPassword = 'hunter1'
        export const API_KEY = process.env.API_KEY ?? 'hunter2'
        export const options = { headers: { 'X-Auth-Token': 'hunter3' }, resetPassword: 'users/reset' }
        export const address = 'postgres://admin:hunter4@db/shop?password=hunter5'
        export const filled = (user: string) => `postgres://${user}:hunter6@db`
        export function connect(secret = 'hunter7') { use('hunter8a1b2c3d4e5f6a7b8c9d0', 'hunter-AKIAQWERTY7UIOPASDFG') }
        export class Client { private token = 'hunter9' }
    "#;
    let facts = Repo::new(&[("a.ts", source)]).sh("forge-scan | forge-parse").ok();
    assert!(!facts.contains("hunter"), "{facts}");
    assert!(facts.contains("postgres://db/shop") && facts.contains("users/reset"));
}

#[test]
fn damaged_source_never_faults() {
    let cases = fs::read_to_string(project_path("tests/cases/typescript/members.txt")).unwrap();
    let sources: Vec<&str> = cases.split("\n--- ").filter_map(|part| part.split_once('\n')).map(|it| it.1).collect();
    let damage = (0..sources.len(), any::<prop::sample::Index>(), 0..40_usize, "[(){}<>`'\"é,;=.\n]{0,3}");
    seeded(2_000, damage, |(source, start, length, inserted)| {
        let bytes = sources[source].as_bytes();
        let start = start.index(bytes.len());
        let damaged = [&bytes[..start], inserted.as_bytes(), &bytes[bytes.len().min(start + length)..]].concat();
        let facts = forge_stacks::script::formats::TSX.parse(&damaged);
        assert_ne!(facts.status(), FileStatus::Unsupported);
        assert!(facts.problems.iter().all(|problem| problem.code == "syntax-error"), "{:?}", facts.problems);
    });
}

#[test]
fn only_the_host_of_another_site_is_kept() {
    let script = "
        import axios from 'axios'
        const ORIGIN = 'https://hooks.example.com'
        fetch('https://hooks.example.com/services/T0/plumcake', { method: 'POST' })
        fetch(`https://hooks.example.com/services/${window.team}/quincejam`)
        fetch(`https://${window.team}.example.com/services/figroll`)
        fetch(ORIGIN + '/services/T0/limetart')
        axios.post('//hooks.example.com/services/datebar')
        const names = { 'https://hooks.example.com/services/pearpie': 1 }
        export function send(to: 'https://hooks.example.com/services/nutloaf') {}
        test('posts to https://hooks.example.com/services/oatbun', () => {})";
    let java = r#"
        import org.springframework.web.client.RestTemplate;
        class A {
          static final String ORIGIN = "https://hooks.example.com";
          @Value("${alerts:https://hooks.example.com/services/ryeroll}") String alerts;
          void send(RestTemplate rest, String team) {
            rest.postForObject("https://hooks.example.com/services/T0/teacake", null, String.class);
            rest.postForObject("https://hooks.example.com/services/" + team + "/jamtart", null, String.class);
            rest.postForObject(ORIGIN + "/services/eggpie", null, String.class);
            rest.postForObject(alerts, null, String.class);
          }
        }"#;
    let repo = Repo::new(&[("a.ts", script), ("A.java", java)]);
    let shown =
        repo.sh("forge-scan | forge-parse | tee ../facts | forge-link; cat ../facts; forge-query --format html").ok();
    let mut kept = shown.clone().into_bytes();
    for entry in walkdir::WalkDir::new(repo.cache()) {
        kept.extend(fs::read(entry.unwrap().path()).unwrap_or_default());
    }
    let kept = String::from_utf8_lossy(&kept);
    let secrets = "plumcake quincejam figroll limetart datebar pearpie nutloaf oatbun ryeroll teacake jamtart eggpie";
    assert_eq!(secrets.split(' ').filter(|secret| kept.contains(secret)).collect::<Vec<_>>(), [""; 0]);
    assert!(shown.contains("POST //hooks.example.com"));
}

#[test]
fn a_path_that_another_file_sends_to_another_site_stays_out_of_the_graph() {
    let repo = Repo::new(&[
        (
            "hooks.ts",
            "import axios from 'axios'\nexport default axios.create({ baseURL: 'https://hooks.example.com' })",
        ),
        ("a.ts", "import hooks from './hooks'\nhooks.post('/services/T0/plumcake')"),
    ]);
    let graph = repo.graph();
    let calls = of_type(&graph, "node").filter(|node| node["kind"] == "http-call");
    assert_eq!(calls.map(|call| &call["name"]).collect::<Vec<_>>(), ["POST //hooks.example.com"]);
    assert!(!format!("{graph:?}").contains("plumcake"));
}
