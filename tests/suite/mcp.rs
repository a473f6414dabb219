//! `forge-mcp`, spoken to as a client would.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::support::{Repo, project_path};

struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    next_id: u32,
}

impl Client {
    fn start(repo: &Repo, arguments: &[&str]) -> Self {
        let mut command = repo.command("forge-mcp");
        let mut server = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server, next_id: 0 };
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "forge");
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.next_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": parameters}).to_string());
        let mut replies = self.replies.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies.find(|reply| reply["id"] == self.next_id).unwrap()
    }

    /// The text of a result, as an error if it is marked as one.
    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned();
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }
}

impl Drop for Client {
    /// Waiting closes the server's input, which must be enough to end it.
    fn drop(&mut self) {
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking());
    }
}

#[test]
fn the_tools_are_few_and_read_only() {
    let repo = Repo::new(&[]);
    let reply = Client::start(&repo, &[]).request("tools/list", json!({}));
    let tools = reply["result"]["tools"].as_array().unwrap();
    assert_eq!(
        tools.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(),
        ["pack", "query", "select_checks", "runtime"]
    );
    assert!(tools.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
    assert!(!reply.to_string().contains("$ref") && !reply.to_string().contains("uint"));
}

#[test]
fn a_system_is_one_root() {
    let repo = crate::systems::sample();
    repo.write("web/src/added.ts", "export const added = () => 1;");
    let mut client = Client::start(&repo, &[]);
    let reply = client.call("query", json!({"verb": "trace", "target": "/loans", "to": "LoanService"})).unwrap();
    assert!(reply.contains("web/src/") && reply.contains("server/src/"), "{reply}");
    let reply = client.call("select_checks", json!({"since": "server=HEAD,web=main"})).unwrap();
    assert!(reply.contains("web-test") && !reply.contains("server-test"), "{reply}");
}

#[test]
fn replies_are_those_of_the_commands() {
    let repo = Repo::sample();
    let mut client = Client::start(&repo, &[]);
    let reply = client.call("query", json!({"verb": "trace", "target": "/loans", "to": "LoanService", "cursor": null}));
    assert_eq!(reply.unwrap(), repo.sh("forge-query trace /loans LoanService --format text").ok());
    repo.commit("Start");
    repo.write("web/src/added.ts", "export const added = () => 1;");
    let reply = client.call("query", json!({"verb": "changes", "since": "HEAD"})).unwrap();
    assert!(reply.contains("added added") && reply == repo.sh("forge query changes --since HEAD --format text").ok());
    let reply = client.call("select_checks", json!({"since": "HEAD", "commands": true})).unwrap();
    assert!(reply.starts_with(&repo.sh("forge select-checks --since HEAD --commands --format text").ok()), "{reply}");
    let reply = client.call("pack", json!({"task": "the captcha never expires", "scope": ["server"]})).unwrap();
    assert!(repo.sh("forge-pack --format markdown --scope server the captcha never expires").ok().ends_with(&reply));
}

#[test]
fn checks_and_tests_are_selected_for_a_task_or_a_change() {
    let repo = Repo::sample();
    repo.commit("Start");
    repo.sh("echo 'console.log(7)' >> web/src/dates.ts").ok();
    let mut client = Client::start(&repo, &[]);
    for arguments in [json!({"since": "HEAD"}), json!({"changed": ["web/src/dates.ts"]}), json!({"scope": ["web/src"]})]
    {
        let reply = client.call("select_checks", arguments).unwrap();
        assert!(reply.contains("npm") && !reply.contains("mvn"), "{reply}");
    }
    let reply = client.call("select_checks", json!({"since": "HEAD", "tests": true})).unwrap();
    assert!(reply.contains("web/tests/dates.test.ts") && !reply.contains("LoanServiceTest"), "{reply}");
    let reply = client.call("select_checks", json!({"components": ["web", "server"], "limit": 1})).unwrap();
    assert!(reply.contains("more"), "{reply}");
    let reply = client.call("select_checks", json!({"since": "HEAD", "cases": true})).unwrap();
    assert!(reply.starts_with(&repo.sh("forge-select-checks --since HEAD --tests --format text").ok()), "{reply}");
}

#[test]
fn a_selection_that_leaves_tests_unrun_is_an_error_that_still_lists_the_checks() {
    let repo = Repo::new(&[("package.json", r#"{"scripts": {"lint": "eslint ."}}"#), ("cart.test.ts", "")]);
    let error = Client::start(&repo, &[]).call("select_checks", json!({"changed": ["cart.test.ts"]})).unwrap_err();
    assert!(error.contains("no selected check runs its tests") && error.contains("npm run lint"), "{error}");
}

#[test]
fn capabilities_mark_the_checks_that_need_more() {
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository",
        "components": [{"id": "all", "root": ".", "adapters": ["typescript"]}],
        "checks": [{"id": "smoke", "component": "all", "argv": ["true"], "requires": ["docker", "browser"]}]});
    let repo = Repo::new(&[("forge.manifest.json", &manifest.to_string())]);
    let mut client = Client::start(&repo, &[]);
    let reply = client.call("select_checks", json!({"changed": ["a.ts"], "capabilities": ["docker"]})).unwrap();
    assert!(reply.contains("lacks  browser\n"), "{reply}");
    let error = client.call("select_checks", json!({"changed": ["a.ts"], "capabilities": ["a=b"]})).unwrap_err();
    assert!(error.contains("no name"), "{error}");
}

#[test]
fn each_reply_is_of_the_tree_as_it_is_then() {
    let repo = Repo::new(&[("a.ts", "export function first() {}")]);
    let mut client = Client::start(&repo, &[]);
    let question = json!({"verb": "references", "target": "first"});
    assert!(client.call("query", question.clone()).unwrap().starts_with("No references"));
    repo.write("b.ts", "import { first } from './a'\nexport function second() { first() }");
    assert!(client.call("query", question).unwrap().contains("second"));
}

#[test]
fn replies_are_bounded() {
    let code: String =
        (0..300).map(|number| format!("export function f{number}() {{ {} }}\n", "1;".repeat(200))).collect();
    let repo = Repo::new(&[("a.ts", &code)]);
    let mut client = Client::start(&repo, &[]);
    let first = client.call("query", json!({"verb": "symbol", "target": "a.ts"})).unwrap();
    let cursor = first.split_once("271 more; continue with the cursor ").unwrap().1.lines().next().unwrap();
    let second = client.call("query", json!({"verb": "symbol", "target": "a.ts", "cursor": cursor})).unwrap();
    assert!(first.contains("f28(") && !first.contains("f29(") && second.contains("f29("));
    let source = client.call("query", json!({"verb": "symbol", "target": "a.ts", "source": true})).unwrap();
    assert!((8000..=16_000).contains(&source.chars().count()));
    let error = client.call("query", json!({"verb": "symbol", "target": "x".repeat(60_000)})).unwrap_err();
    assert!(error.chars().count() <= 16_000);
}

#[test]
fn only_the_roots_given_at_the_start_are_served() {
    let repo = Repo::new(&[("one/a.ts", "export let a"), ("two/b.ts", "export let b"), ("three/c.ts", "export let c")]);
    let mut client = Client::start(&repo, &["--root", "one", "--root", "two"]);
    let mut find =
        |name: &str, root: Value| client.call("query", json!({"verb": "symbol", "target": name, "root": root}));
    assert!(
        find("a", Value::Null).is_ok()
            && find("b", json!("two")).is_ok()
            && find("b", json!(repo.root.join("two"))).is_ok()
    );
    for root in [json!("three"), json!(repo.root), json!(repo.root.join("one/../three")), json!("")] {
        assert!(find("c", root).unwrap_err().contains("roots"));
    }
    assert!(find("../three/c.ts", Value::Null).is_err());
    repo.sh("forge-mcp --root missing").fails(2, &["missing"]);
}

#[test]
fn a_bad_call_gets_advice_and_the_session_goes_on() {
    let repo = Repo::sample();
    let mut client = Client::start(&repo, &[]);
    for (tool, arguments, phrase) in [
        ("query", json!({"verb": "symbol", "target": "borrow"}), "#LoanService.borrow"),
        ("query", json!({"verb": "callers"}), "references"),
        ("query", json!({"verb": "routes", "limit": 101}), "1 to 100"),
        ("query", json!({"verb": "routes", "maxChars": 50_001}), "50000"),
        ("query", json!({"verb": "routes", "graph": "map.jsonl"}), "unknown field"),
        ("pack", json!({"task": "x", "scope": ["../elsewhere"]}), "scope"),
        ("pack", json!({}), "task"),
        ("select_checks", json!({}), "since"),
        ("select_checks", json!({"since": "nowhere"}), "Git"),
    ] {
        let error = client.call(tool, arguments).unwrap_err();
        assert!(error.contains(phrase), "{error}");
    }
    assert_eq!(client.request("tools/call", json!({"name": "observe"}))["error"]["code"], -32602);
    client.send("this is not JSON");
    assert!(client.call("query", json!({"verb": "overview"})).is_ok());
}

#[test]
fn the_server_ends_when_its_input_does() {
    assert_eq!(Repo::new(&[]).sh("forge-mcp < /dev/null").ok(), "");
}

#[test]
#[ignore = "needs node, and `npm ci` in tests/outside"]
fn the_official_client_can_use_every_tool() {
    let calls = json!([
        {"name": "pack", "arguments": {"task": "the captcha never expires", "maxChars": 4000}},
        {"name": "query", "arguments": {"verb": "impact", "target": "Captcha.hasExpired", "kinds": ["page"]}},
        {"name": "select_checks", "arguments": {"changed": ["server/pom.xml"]}},
        {"name": "query", "arguments": {"verb": "routes", "limit": 0}},
    ]);
    let script = format!("node '{}'", project_path("tests/outside/mcp-client.js").display());
    let results = Repo::sample().sh_with_input(&script, &calls.to_string()).records();
    assert_eq!(results[0], json!({"server": "forge", "tools": ["pack", "query", "select_checks", "runtime"]}));
    let expected = [("Captcha.java", true), ("/sign-up", true), ("mvn", true), ("limit", false)];
    for (result, (phrase, is_valid)) in results[1..].iter().zip(expected) {
        assert!(result["content"][0]["text"].as_str().unwrap().contains(phrase), "{result}");
        assert_eq!((&result["fitsSchema"], &result["isError"]), (&json!(is_valid), &json!(!is_valid)));
    }
    assert_eq!(results.len(), 5);
}
