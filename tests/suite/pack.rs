//! `forge-pack`: what a packet holds, its budget, its formats and its other modes.

mod code;

use forge_pack::{Options, Packer, Task, render};
use forge_rank::history::History;
use forge_records::graph::Graph;
use forge_store::{Freshness, Map};
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    freshness::Listener,
    support::{Repo, seeded},
};

const LOAN_SERVICE: &str = "server/src/main/java/toolshed/loans/LoanService.java";
const LOAN_CONTROLLER: &str = "server/src/main/java/toolshed/loans/LoanController.java";

/// The packet for a task, which is given on standard input so that no shell reads it.
pub fn packet(repo: &Repo, options: &str, task: &str) -> Value {
    repo.sh_with_input(&format!("forge-pack {options} -"), task).records().remove(0)
}

/// The text in `field` of each entry of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap()).collect()
}

pub fn paths(packet: &Value) -> Vec<&str> {
    each(&packet["files"], "path")
}

#[track_caller]
pub fn file<'a>(packet: &'a Value, path: &str) -> &'a Value {
    let found = packet["files"].as_array().unwrap().iter().find(|file| file["path"] == path);
    found.unwrap_or_else(|| panic!("{path} is not in {:?}", paths(packet)))
}

#[track_caller]
fn assert_relations_are_held(packet: &Value) {
    let mut held: Vec<String> = paths(packet).into_iter().map(str::to_owned).collect();
    for path in paths(packet) {
        for symbol in file(packet, path)["symbols"].as_array().into_iter().flatten() {
            held.push(format!("{path}#{}", symbol.get("key").unwrap_or(&symbol["name"]).as_str().unwrap()));
        }
    }
    for end in [each(&packet["relations"], "from"), each(&packet["relations"], "to")].concat() {
        assert!(held.iter().any(|id| id == end), "{end} is not in {held:?}");
    }
}

#[test]
fn a_task_on_the_sample_gets_its_files_symbols_tests_and_checks() {
    let packet = packet(&Repo::sample(), "--phase prepared-input", "the captcha never expires");
    let captcha = "server/src/main/java/toolshed/members/Captcha.java";
    assert!(paths(&packet)[..2].contains(&captcha), "{packet:#}");
    assert!(each(&file(&packet, captcha)["symbols"], "name").contains(&"hasExpired"));
    assert!(each(&packet["relations"], "to").contains(&&*format!("{captcha}#Captcha.hasExpired")));
    assert!(each(&packet["tests"], "name").contains(&"acceptsTheRightAnswerOnce"));
    assert!(each(&packet["checks"], "execution").contains(&"not-executed"));
    assert!(!paths(&packet).contains(&LOAN_SERVICE));
    assert_eq!(packet["writeScope"], json!(["."]));
    assert_eq!((&packet["freshness"], &packet["phase"]), (&json!("current"), &json!("prepared-input")));
    assert_relations_are_held(&packet);
}

#[test]
fn a_symbol_brings_its_users_and_its_own_tests_but_not_their_siblings() {
    let packet = packet(&Repo::sample(), "", "fix LoanService.giveBack");
    assert_eq!(paths(&packet)[0], LOAN_SERVICE);
    assert_eq!(file(&packet, LOAN_CONTROLLER)["symbols"][0]["name"], "giveBack");
    assert_eq!(each(&packet["tests"], "name"), ["aReturnedToolLeavesTheList"]);
}

#[test]
fn the_other_side_of_a_request_comes_in_both_ways() {
    let repo = Repo::sample();
    let from_client = packet(&repo, "--scope web", "returnLoan");
    assert_eq!(file(&from_client, LOAN_CONTROLLER)["access"], "read-only");
    assert!(each(&from_client["relations"], "kind").contains(&"requests"));
    assert_relations_are_held(&from_client);

    let from_server = packet(&repo, "--scope server", "LoanService.borrow");
    assert!(each(&file(&from_server, "web/src/api/loans.ts")["symbols"], "name").contains(&"borrowTool"));
    // The page is a third hop away.
    assert!(!paths(&from_server).contains(&"web/src/pages/ToolsPage.vue"));
}

#[test]
fn each_component_of_the_files_gets_a_check_before_any_gets_a_second() {
    let repo = Repo::new(&[("web/cart.ts", "export function cartTotal() {}"), ("api/sum.ts", "// rounding")]);
    let scripts = json!({"scripts": {"test": "vitest run", "lint": "eslint .", "build": "vite build"}}).to_string();
    repo.write("web/package.json", &scripts);
    repo.write("api/package.json", &scripts);
    let whole = packet(&repo, "", "rounding in cartTotal");
    let directories = each(&whole["checks"], "cwd");
    assert_eq!(directories[..4], ["web", "api", "web", "api"], "{whole:#}");

    let small = packet(&repo, "--max-chars 2048", "rounding in cartTotal");
    let held = each(&small["checks"], "cwd");
    assert_eq!(held[..2], ["web", "api"], "{small:#}");
    assert_eq!(small["omitted"]["checks"], directories.len() - held.len());
}

#[test]
fn a_file_that_does_not_lead_still_brings_the_other_side_of_its_request() {
    let controller = "import org.springframework.web.bind.annotation.*;\n@RestController class Pictures {\n\
        @GetMapping(\"/picture\") String draw() {\n// captcha\nreturn null; } }";
    let repo =
        Repo::new(&[("Pictures.java", controller), ("api.ts", "export function load() { return fetch('/picture') }")]);
    for name in ["a", "b", "c"] {
        repo.write(format!("{name}/captcha.ts"), "export function captcha() {}");
    }
    let packet = packet(&repo, "", "the captcha is blurred");
    assert_eq!(paths(&packet)[3], "Pictures.java");
    assert_eq!(file(&packet, "api.ts")["reasons"][0], "requests:GET /picture");
    assert!(each(&packet["relations"], "kind").contains(&"requests"));
}

#[test]
fn a_file_that_does_not_lead_still_brings_the_tests_of_a_matching_name() {
    let tests = "import { test } from 'vitest'\nimport { drawCaptcha, send } from './mail'\n\
        test('draws', () => { drawCaptcha() })\ntest('posts', () => { send() })";
    let repo =
        Repo::new(&[("mail.ts", "export function drawCaptcha() {}\nexport function send() {}"), ("a.test.ts", tests)]);
    for name in ["a", "b", "c"] {
        repo.write(format!("{name}/captcha.ts"), "export function captcha() {}");
    }
    let packet = packet(&repo, "", "the captcha is blurred");
    assert_eq!(paths(&packet)[3], "mail.ts");
    assert_eq!(each(&packet["tests"], "name"), ["draws"]);
}

#[test]
fn prose_does_not_crowd_out_code() {
    let repo = Repo::new(&[]);
    for number in 0..20 {
        repo.write(format!("refunds/refund{number}.md"), "A refund is late.");
        repo.write(format!("job{number}.ts"), "export const run = () => 'refund'");
    }
    let packet = packet(&repo, "", "refunds are late");
    assert!(paths(&packet).iter().filter(|path| path.ends_with(".ts")).count() >= 10, "{packet:#}");
}

#[test]
fn users_come_before_callees_and_a_utility_takes_no_room() {
    let cart = "import { log } from './log'\nimport { tax } from './tax'\nexport function cartTotal() { log(); tax() }";
    let repo =
        Repo::new(&[("cart.ts", cart), ("log.ts", "export function log() {}"), ("tax.ts", "export function tax() {}")]);
    for number in 0..20 {
        repo.write(format!("job{number}.ts"), "import { log } from './log'\nexport function run() { log() }");
    }
    for number in 0..4 {
        repo.write(
            format!("till{number}.ts"),
            "import { cartTotal } from './cart'\nexport function ring() { cartTotal() }",
        );
    }
    let packet = packet(&repo, "", "cart.ts");
    assert_eq!(paths(&packet), ["cart.ts", "till0.ts", "till1.ts", "till2.ts", "till3.ts", "tax.ts"]);
}

#[test]
fn a_shared_helper_or_test_file_is_no_bridge() {
    let repo = Repo::new(&[
        ("log.ts", "export function log() {}"),
        ("cart.ts", "import { log } from './log'\nexport function cartTotal() { log() }"),
        ("mail.ts", "import { log } from './log'\nexport function send() { log() }"),
        (
            "all.test.ts",
            "import { test } from 'vitest'\nimport { cartTotal } from './cart'\nimport { send } from './mail'\n\
             test('sums', () => { cartTotal() })\ntest('posts', () => { send() })",
        ),
    ]);
    let packet = packet(&repo, "", "cartTotal");
    assert!(!paths(&packet).contains(&"mail.ts"), "{packet:#}");
    assert_eq!(each(&packet["tests"], "name"), ["sums"]);
}

#[test]
fn outside_a_scope_only_edges_and_exact_mentions_bring_files() {
    let repo = Repo::new(&[
        ("shop/cart.ts", "export function discount() {}"),
        ("pay/till.ts", "import { discount } from '../shop/cart'\nexport function ring() { discount() }"),
        ("pay/discount-notes.ts", "// discount discount"),
        ("pay/named.ts", ""),
    ]);
    for scope in ["shop", "./shop/", "shop/cart.ts", "'shop/*.ts'", "'**/cart.ts'"] {
        let packet = packet(&repo, &format!("--scope {scope}"), "wrong discount, see pay/named.ts");
        let mut found: Vec<_> = paths(&packet).into_iter().zip(each(&packet["files"], "access")).collect();
        found.sort_unstable();
        let wanted = [("pay/named.ts", "read-only"), ("pay/till.ts", "read-only"), ("shop/cart.ts", "write-scope")];
        assert_eq!(found, wanted, "{scope}");
        assert_eq!(packet["writeScope"].as_array().unwrap().len(), 1);
    }
    assert_eq!(paths(&packet(&repo, "--scope pay/named.ts", "zebra")), ["pay/named.ts"]);
}

#[test]
fn nothing_is_padded_when_nothing_matches() {
    let repo = Repo::sample();
    for (options, task) in
        [("", "quantum zebra"), ("", "add a zebra"), ("", "???"), ("--scope nowhere", "captchas expire")]
    {
        let packet = packet(&repo, options, task);
        assert!(paths(&packet).is_empty(), "{task}: {packet:#}");
        assert!(packet["note"].as_str().unwrap().starts_with("Nothing"));
        assert_eq!(packet["truncated"], false);
    }
}

#[test]
fn the_default_budget_holds_twelve_files_with_long_paths() {
    let repo = Repo::new(&[]);
    let directory = "application/src/main/java/org/example/platform/core/attachment/thumbnail/endpoint/implementation";
    for number in 0..40 {
        let name = format!("DefaultReactiveThumbnailAttachmentGenerator{number}");
        let other = format!("DefaultReactiveThumbnailAttachmentGenerator{}", (number + 1) % 40);
        let method =
            format!("public String generateThumbnail({other} next) {{ return next.generateThumbnail(null); }}");
        repo.write(format!("{directory}/{name}.java"), format!("public class {name} {{ {method} }}"));
    }
    let packet = packet(&repo, "", "thumbnails are generated twice");
    assert!(paths(&packet).len() >= 12);
    assert_eq!(paths(&packet).len() as u64 + packet["omitted"]["files"].as_u64().unwrap(), 40);
    assert_eq!(packet["truncated"], true);
}

#[test]
fn no_packet_exceeds_its_budget_in_any_format() {
    let repo = Repo::sample();
    let awkward = format!("export function loanTool() {{\n{}}}", "  // ```` \u{7f}\u{202e}\"\\ 借用\n\n".repeat(60));
    repo.write("web/src/`loan` \u{7f}\u{7f}\u{7f} 借用.ts", awkward);
    repo.write(format!("web/src/{}/loan.ts", ["very-long-directory"; 40].join("/")), "export const loan = 1");
    let stream = repo.sh("forge-scan | forge-parse | forge-link").ok();
    let graph = Graph::read(&mut stream.as_bytes(), "the graph").unwrap();
    let map = Map {
        graph,
        root: repo.root.clone(),
        freshness: Freshness::Current,
        cache_directory: None,
        is_cache_read_only: false,
        stamps: Default::default(),
    };
    let history = History::of(&map, &Listener::default());
    let packer = Packer::new(&map, &history);

    let known = ["loan", "tool", "captcha", "loanTool", "借用", "GET /api/tools", "dates.ts:4", "\u{1}\"\\", "\nat ("];
    let words = vec(prop_oneof![select(known.to_vec()).prop_map(str::to_owned), "\\PC{1,40}"], 0..60);
    let scope = vec(select(vec!["web", "server/**", "web/src/*.ts", "."]).prop_map(str::to_owned), 0..3);
    let budget = prop_oneof![2048..4000_usize, 2048..=50_000_usize];
    seeded(300, (words, scope, budget, any::<bool>()), |(words, scope, max_chars, with_source)| {
        let task = Task { id: Some("case".to_owned()), query: format!("loan {}", words.join(" ")), scope };
        let packet = packer.pack(&task, Options { max_chars, with_source, phase: None }).unwrap();
        let record = serde_json::to_value(&packet).unwrap();
        let json = format!("{{\"type\":\"packet\",{}\n", &record.to_string()[1..]);
        for text in [json, packet.to_text(), render::prompt("", Some(&packet))] {
            assert!(text.chars().count() <= max_chars, "{} > {max_chars}", text.chars().count());
        }
        assert_relations_are_held(&record);
        assert_eq!(packet.truncated, record["omitted"].as_object().unwrap().values().any(|count| count != 0));
    });
}

#[test]
fn a_saved_packet_or_run_line_renders_as_markdown_did() {
    let repo = Repo::sample();
    let markdown = repo.sh("forge-pack --source --format markdown 'loans are listed twice'").ok();
    assert!(markdown.starts_with("# Task\n\nloans are listed twice\n\n# Repository context\n"));
    assert_eq!(repo.sh("forge-pack --source loans are listed twice | forge-pack --render -").ok(), markdown);

    let saved = packet(&repo, "--source", "loans are listed twice");
    let run = |input: Value| json!({"type": "run", "arm": "with-maps", "workerInput": input}).to_string();
    let with_maps = run(json!({"prompt": "loans are listed twice", "repositoryContext": saved}));
    assert_eq!(repo.sh_with_input("forge-pack --render -", &with_maps).ok(), markdown);
    assert_eq!(repo.sh_with_input("forge-pack --render -", &run(json!({"prompt": "x"}))).ok(), "# Task\n\nx\n");
    repo.sh_with_input("forge-pack --render -", "{}").fails(2, &["standard input:1", "missing field"]);
}

#[test]
fn a_long_task_is_whole_in_markdown_and_outside_the_budget() {
    let (repo, task) = (Repo::sample(), "the captcha never expires. ".repeat(2000));
    let markdown = repo.sh_with_input("forge-pack --max-chars 2048 --format markdown -", &task).ok();
    assert!(markdown.replace(task.trim(), "").chars().count() <= 2048);
    assert!(packet(&repo, "--max-chars 2048", &task)["task"].as_str().unwrap().ends_with('…'));
}

#[test]
fn text_from_the_repository_stays_text() {
    let repo = Repo::new(&[("cart`\u{1b}[31m.ts", "export function cart() {\n// ```\n// \u{1b}]0;title\u{7}\n}")]);
    for format in ["text", "markdown"] {
        let text = repo.sh(&format!("forge-pack --source --format {format} cart")).ok();
        assert!(text.contains("title") && !text.contains(['\u{1b}', '\u{7}']), "{text}");
        assert!(format == "text" || text.contains("\n````\n1|export function"), "{text}");
    }
}

#[test]
fn many_tasks_give_their_packets_in_order_on_any_number_of_threads() {
    let repo = Repo::sample();
    let tasks =
        "\u{feff}{\"id\":\"b\",\"query\":\"loans\",\"scope\":[\"web\"]}\r\n\r\n{\"id\":\"a\",\"query\":\"captcha\"}";
    let packets = repo.sh_with_input("forge-pack --tasks -", tasks).records();
    assert_eq!(each(&json!(packets), "id"), ["b", "a"]);
    assert_eq!(packets[0]["writeScope"], json!(["web"]));
    assert_eq!(repo.sh_with_input("RAYON_NUM_THREADS=1 forge-pack --no-cache --tasks -", tasks).records(), packets);
}

#[test]
fn cases_report_what_is_missing_and_what_is_forbidden() {
    let repo = Repo::sample();
    let good = json!({"id": "good", "query": "LoanService.giveBack", "expectedFiles": [LOAN_SERVICE],
        "expectedTests": ["aReturnedToolLeavesTheList"], "forbiddenTests": ["lendsAToolToOneMemberAtATime"]});
    let bad = json!({"id": "bad", "query": "LoanService.giveBack", "expectedFiles": [LOAN_SERVICE, "gone.ts"],
        "forbiddenFiles": [LOAN_CONTROLLER], "expectedTests": ["none"]});
    assert_eq!(repo.sh_with_input("forge-pack --cases -", &good.to_string()).records()[1]["passed"], 1);

    let run = repo.sh_with_input("forge-pack --cases -", &json!([good, bad]).to_string());
    let lines: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((run.status, &lines[2]["type"], &lines[2]["failed"]), (1, &json!("summary"), &json!(1)));
    let wanted = json!({"missingFiles": ["gone.ts"], "missingTests": ["none"], "forbiddenFiles": [LOAN_CONTROLLER],
        "expectedFileRecall": 0.5, "passed": false});
    wanted.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&lines[1][field], value));
}

#[test]
fn bad_input_exits_2_and_says_what_is_wrong() {
    let repo = Repo::new(&[("a.ts", "")]);
    let case = r#"{"id":"a","query":"q","expectedFiles":["a.ts"]}"#;
    let wide_scope = format!("--max-chars 2048 x --scope {}", "a/".repeat(1500));
    for (arguments, input, phrase) in [
        ("--max-chars 2047 x", "", "2048"),
        ("--max-chars 50001 x", "", "50000"),
        ("--scope ../up x", "", "unsafe"),
        ("--scope /etc x", "", "unsafe"),
        (&wide_scope, "", "raise the budget"),
        ("-", " \n", "the task is empty"),
        ("--graph - -", "", "only one input"),
        ("--phase late x", "", "prepared-input"),
        ("--format text --jq . x", "", "--jq filters JSON"),
        ("--tasks -", r#"{"id":"a"}"#, "missing field `query`"),
        ("--tasks -", r#"{"id":"a","query":"q","scope":[".."]}"#, ":1: scope[0]"),
        ("--tasks -", "\n", "holds no task"),
        ("--tasks -", "[]", "holds no task"),
        ("--cases -", "[]", "1 to 100 cases"),
        ("--cases -", &format!("{case}\n{case}"), ":2: id: repeats"),
        ("--cases -", &case.replace("\"a.ts\"", "\"a.ts\",\"./a.ts\""), "expectedFiles[1]: repeats"),
        ("--cases -", &case.replace('}', r#","expect":1}"#), "unknown field `expect`"),
        ("--mine-cases HEAD~1", "", "no Git history"),
    ] {
        repo.sh_with_input(&format!("forge-pack {arguments}"), input).fails(2, &[phrase]);
    }
}
