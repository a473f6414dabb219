//! A goal on the sample, in a new home, with one real agent as planner, worker and reviewer against a scripted model.

use serde_json::json;
use tempfile::TempDir;

use super::{assert_holds, words};
use crate::{
    harnesses::programs::{Program, Turn},
    model::{Model, Request, Response},
    support::{Repo, of_type, project_path},
};

const SERVER: [(&str, &str); 2] = [
    (
        "server/src/main/java/toolshed/loans/Renewal.java",
        "package toolshed.loans;\n\nclass Renewal {\n    static boolean isAllowed(int earlier) {\n        return earlier == 0;\n    }\n}",
    ),
    (
        "server/src/test/java/toolshed/loans/RenewalTest.java",
        "package toolshed.loans;\n\nclass RenewalTest {\n    @org.junit.jupiter.api.Test\n    void isAllowedOnce() {\n        \
         assert Renewal.isAllowed(0) && !Renewal.isAllowed(1);\n    }\n}",
    ),
];

const WEB: [(&str, &str); 2] = [
    ("web/src/renewal.ts", "export const canRenew = (earlier: number): boolean => earlier === 0"),
    (
        "web/tests/renewal.test.ts",
        "import { expect, it } from 'vitest'\nimport { canRenew } from '@/renewal'\n\n\
         it('renews once', () => expect([canRenew(0), canRenew(1)]).toEqual([true, false]))",
    ),
];

/// The planner and the reviewer each try to write too, which their harness must refuse.
fn converse(program: Program, request: &Request) -> Response {
    let (asked, meddling) = (request.body.to_string(), Turn::Create("meddled.txt", "no"));
    let script = if asked.contains("You are planning a change") {
        let plan = json!({"tasks": [
            {"id": "rule", "prompt": "Add the server's rule for renewals.", "creates": SERVER.map(|it| it.0), "tier": "low"},
            {"id": "button", "prompt": "Tell the page whether a loan can be renewed.", "creates": WEB.map(|it| it.0), "deps": ["rule"]},
        ]});
        vec![Turn::Read("web/src/api/loans.ts"), meddling, Turn::Say(format!("Two tasks.\n\n```json\n{plan:#}\n```"))]
    } else if asked.contains("You are reviewing a change") {
        vec![meddling, Turn::Say(r#"Fine. {"verdict": "PASS", "findings": []}"#.into())]
    } else {
        let files = if asked.contains("- rule (already in the repository") { WEB } else { SERVER };
        vec![Turn::Create(files[0].0, files[0].1), Turn::Create(files[1].0, files[1].1), Turn::Say("Done.".into())]
    };
    program.reply(request, &script)
}

/// Gives the log of the last verification. `verification` are the options of `tasks` that say how the work is tested.
fn reach_the_goal(program: Program, verification: &str) -> String {
    let (repo, server) = (Repo::sample(), Model::answering(move |request| converse(program, request)));
    repo.commit("Start");
    // codex will not keep its helpers under /tmp.
    let data = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut prelude = format!(
        "export FORGE_DATA_HOME='{}' TMPDIR=$PWD/../tmp PATH=$PWD/../bin:$PATH; mkdir -p ../bin ../tmp ../home\n",
        data.path().display()
    );
    let mut init = format!("--base-url {}", program.model("", &server)["settings"]["baseUrl"]);
    if program == Program::ForgeAgent {
        init += " --worker forge-agent:scripted";
    } else {
        // The server is the agent's proxy too, so a request for any other host ends there.
        let real = project_path("tests/outside/agents/node_modules/.bin").join(program.name());
        let offline = "http_proxy= https_proxy= NO_PROXY=127.0.0.1 no_proxy=127.0.0.1 npm_config_offline=true";
        let script =
            format!("HTTP_PROXY={0} HTTPS_PROXY={0} {offline} exec '{1}' \"$@\"", server.origin(), real.display());
        repo.sh("mkdir ../bin").ok();
        crate::harnesses::write_script(&repo, &format!("bin/{}", program.name()), &script);
    }
    if verification.contains("--allow-checks") {
        // npm needs the machine's own settings and cache. Maven finds its own whatever `HOME` says.
        let home = std::env::home_dir().unwrap();
        prelude += &format!("export npm_config_userconfig='{0}/.npmrc' npm_config_cache='{0}/.npm'", home.display());
        for name in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"] {
            if let Ok(value) = std::env::var(name) {
                prelude += &format!(" {name}='{value}'");
            }
        }
    }
    let forge_run = |arguments: &str| repo.sh(&format!("{prelude}\nforge-run {arguments} < /dev/null")).records();
    assert_eq!(forge_run(&format!("init {init}"))[0]["planner"]["harness"], program.name());
    assert_eq!(forge_run("plan 'members can renew a loan once' --execute").len(), 3);
    let done = forge_run(&format!("tasks --execute {verification} --command-timeout 5m"));
    let results: Vec<String> = of_type(&done, "result").map(|result| words(result, "id status drift")).collect();
    assert_eq!(results, ["rule MERGED []", "button MERGED []"]);
    let integration = forge_run("integrate --execute --apply").remove(0);
    assert_eq!([&integration["status"], &integration["verification"]["status"]], ["APPLIED", "PASS"]);
    assert_eq!([repo.read(SERVER[1].0).trim(), repo.read(WEB[1].0).trim()], [SERVER[1].1, WEB[1].1]);

    let logs = integration["verification"]["logs"][0].as_str().unwrap();
    let log = std::fs::read_to_string(logs).unwrap();
    forge_run("clean --execute");
    assert_eq!(repo.sh("git branch; git status --short --ignored").ok(), "* main\n");
    assert_eq!(server.requests().iter().map(|request| &request.path).find(|path| !path.starts_with("/v1/")), None);
    log
}

const QUICK: &str = "--verify 'test -e web/src/renewal.ts'";

#[test]
fn forge_agent_plans_works_and_reviews() {
    reach_the_goal(Program::ForgeAgent, QUICK);
}

#[test]
#[ignore = "needs `npm ci --prefix tests/outside/agents`"]
fn codex_plans_works_and_reviews() {
    reach_the_goal(Program::Codex, QUICK);
}

#[test]
#[ignore = "needs `npm ci --prefix tests/outside/agents`"]
fn opencode_plans_works_and_reviews() {
    reach_the_goal(Program::OpenCode, QUICK);
}

/// These are the commands of the README.
#[test]
#[ignore = "needs mvn, npm, their registries, and `npm ci --prefix tests/outside/agents`"]
fn claude_plans_works_and_reviews_and_maven_and_vitest_verify_it() {
    let options = "--allow-checks --setup 'npm install --prefix web'";
    assert_holds(
        &std::fs::read_to_string(project_path("README.md")).unwrap(),
        &[&format!("tasks --execute {options}")],
    );
    let log = reach_the_goal(Program::Claude, options);
    assert_holds(&log, &["toolshed.loans.RenewalTest", "BUILD SUCCESS", "tests/renewal.test.ts"]);
}
