//! Running observations, and the life of their report.

use serde_json::{Value, json};

use crate::support::Repo;

const RUN: &str = "mkdir -p ../tmp; TMPDIR=$PWD/../tmp forge-observe run --execute";
const EXPORT: &str = r#"echo '{"facts": [{"kind": "spring-bean", "name": "loanService"}]}' > out.json"#;

/// A repository with one observation for each script, whose first line may give a timeout as `#200`.
fn with_scripts(scripts: &[&str]) -> Repo {
    let repo = Repo::new(&[("app/loans.ts", "export const loanService = 1"), ("app/logo.png", "png"), (".env", "A=1")]);
    let observations = scripts.iter().enumerate().map(|(index, script)| {
        repo.write(format!("app/{index}.sh"), script.replace("OUTSIDE", &repo.outside("").to_string_lossy()));
        let timeout = script.strip_prefix('#').map_or(60_000, |rest| rest.lines().next().unwrap().parse().unwrap());
        json!({"id": format!("o{index}"), "component": "app",
               "commands": [{"argv": ["bash", "-e", format!("{index}.sh")], "timeoutMs": timeout}],
               "artifacts": [{"path": "app/out.json", "format": "forge-runtime"}]})
    });
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository",
        "components": [{"id": "app", "root": "app", "adapters": ["typescript"]}],
        "runtime": {"observations": observations.collect::<Vec<_>>()}});
    repo.write("forge.manifest.json", manifest.to_string());
    repo
}

fn statuses(report: &Value) -> Vec<&str> {
    report["observations"].as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_nothing_is_left(repo: &Repo) {
    let alive = "for pid in $(cat ../pids); do if kill -0 $pid 2> /dev/null; then echo $pid; fi; done";
    assert_eq!(repo.sh(&format!("test -s ../pids; ls -A ../tmp; {alive}")).ok(), "");
}

#[test]
fn nothing_runs_or_is_written_without_being_asked() {
    let repo = with_scripts(&["touch OUTSIDE/ran"]);
    let plan = repo.sh("forge-observe plan").records().remove(0);
    assert_eq!([&plan["kind"], &plan["execution"]], ["repository-runtime-plan", "not-executed"]);
    assert!(plan["limitations"].to_string().contains("no sandbox"));
    let digest = r"find . -type f ! -name .env -printf '%P\n' | LC_ALL=C sort | xargs sha256sum --zero | sha256sum";
    assert_eq!(plan["inputDigest"], format!("sha256:{}", &repo.sh(digest).ok()[..64]));
    repo.sh("forge-observe run").fails(2, &["--execute"]);
    repo.sh("forge-observe plan --observation other").fails(2, &["the manifest has o0"]);
    Repo::sample().sh("forge-observe plan").fails(2, &["declares no"]);
    assert!(!repo.outside("ran").exists() && !repo.cache().exists());
}

#[test]
fn commands_see_a_private_copy_and_a_bare_environment() {
    let look = r#"test -f logo.png -a ! -e ../.env -a ! -e out.json -a -x run -a -z "$HIDDEN" -a "$SHOWN$CI" = 11
        test "$(stat -c %a ../..)" = 700 -a -d "$HOME" -a "$HOME" != OUTSIDE/home; echo changed > loans.ts; echo chatter"#;
    let repo = with_scripts(&[&format!("{look}\n{EXPORT}")]);
    let run = repo.sh(&format!(
        "touch app/run; chmod +x app/run; echo old > app/out.json; export HIDDEN=1 SHOWN=1; {RUN} --pass-env SHOWN"
    ));
    assert!(!run.stdout.contains("chatter"));
    let fact = json!({"kind": "spring-bean", "name": "loanService", "component": "app", "details": {}});
    assert_eq!(run.records()[0]["observations"][0]["facts"], json!([fact]));
    assert_eq!(repo.read("app/loans.ts"), "export const loanService = 1");
    repo.sh("forge-observe context").fails(3, &["no runtime report"]);
}

#[test]
fn each_way_to_fail_costs_only_its_observation_and_leaves_nothing() {
    let repo = with_scripts(&[
        &format!("{EXPORT}; echo the cause; exit 7"),
        "#500\nsleep 100 & echo $! $$ >> OUTSIDE/pids; wait",
        "true",
        "echo '{' > out.json",
        &format!(
            "{EXPORT}; mv out.json real.json; ln -s real.json ../link; mkdir locked; touch locked/a; chmod 500 locked"
        ),
        &format!("sleep 100 & echo $! >> OUTSIDE/pids; {EXPORT}"),
        "ln -s real.json out.json",
    ]);
    let run = repo.sh(RUN);
    run.fails(1, &["the cause", "no regular file", "symbolic link"]);
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(statuses(&report), ["failed", "timed-out", "failed", "failed", "failed", "completed", "failed"]);
    assert_eq!(report["observations"][0]["commands"][0]["exitCode"], 7);
    assert_eq!(report["observations"][0]["facts"], json!([]));
    assert_nothing_is_left(&repo);
}

#[test]
fn an_interrupt_cancels_and_cleans_up() {
    let repo = with_scripts(&["sleep 100 & echo $! $$ > OUTSIDE/pids; kill -TERM $PPID; wait", EXPORT]);
    let run = repo.sh(&format!("{RUN} --write"));
    assert_eq!(run.status, 130);
    assert_eq!(statuses(&serde_json::from_str(&run.stdout).unwrap()), ["cancelled", "cancelled"]);
    assert_nothing_is_left(&repo);
    repo.sh("forge-observe context").fails(3, &["no runtime report"]);
}

#[test]
fn a_command_that_ignores_signals_dies_with_a_killed_forge() {
    let repo = with_scripts(&["trap '' TERM; sleep 100 & echo $! $$ > OUTSIDE/pids; kill -KILL $PPID; wait"]);
    assert_eq!(repo.sh(&format!("{RUN} || exit")).status, 137);
    let is_alive = "grep -qsE '^State:.[^Z]' $(printf '/proc/%s/status ' $(cat ../pids))";
    repo.sh(&format!("for _ in {{1..600}}; do {is_alive} || exit 0; sleep 0.1; done; exit 1")).ok();
}

#[test]
fn a_tree_that_changes_during_the_run_gets_no_report() {
    let run = with_scripts(&[&format!("echo new > OUTSIDE/repo/app/logo.png; {EXPORT}")]).sh(RUN);
    run.fails(1, &["changed during the run"]);
    assert_eq!(run.stdout, "");
}

#[test]
fn a_stale_report_is_never_served() {
    let repo = with_scripts(&[EXPORT]);
    let packet = || repo.sh("forge-pack 'loan service'").records().remove(0);
    repo.sh(&format!("{RUN} --write > ../report")).ok();
    assert_eq!(repo.sh("forge-observe context loan").records()[0]["facts"][0]["observationId"], "o0");
    assert_eq!(packet()["runtime"]["facts"][0]["name"], "loanService");
    repo.sh("forge-observe context --max-chars 256").fails(2, &["header alone"]);
    repo.sh("forge-observe context --environment-id staging").fails(3, &["environment local"]);
    repo.sh("sed s/loanService/other/ ../report | forge-observe context --report -").fails(2, &["digest"]);

    let saved: forge_observe::runtime::Report = serde_json::from_str(&repo.sh("cat ../report").ok()).unwrap();
    for (hours, phrase) in [(-1, "expired"), (1, "future")] {
        let (mut moved, shift) = (saved.clone(), jiff::SignedDuration::from_hours(hours));
        (moved.created_at, moved.expires_at) = (saved.created_at + shift, saved.expires_at + shift);
        moved.digest = moved.computed_digest();
        repo.sh_with_input("forge-observe context --report -", &json!(moved).to_string()).fails(3, &[phrase]);
    }
    repo.write("app/logo.png", "not even mapped");
    repo.sh("forge-observe context").fails(3, &["other files"]);
    assert_eq!(packet().get("runtime"), None);
}

#[test]
fn a_saved_report_outlives_the_cache_and_one_that_lies_in_the_cache_is_read() {
    let repo = with_scripts(&[EXPORT]);
    let saved = repo.sh(&format!("{RUN} --write")).records().remove(0);
    let read = |before: &str| repo.sh(&format!("{before}; forge-observe context")).records().remove(0);
    assert_eq!(read("rm -r ../cache")["reportId"], saved["reportId"]);
    let as_in_the_first_version =
        "mv ~/.local/share/forge/runtime-reports/*.json $(echo ../cache/roots/*/)runtime-report.json";
    assert_eq!(read(as_in_the_first_version)["reportId"], saved["reportId"]);
    let newer = repo.sh(&format!("{RUN} --write")).records().remove(0);
    assert_ne!(newer["reportId"], saved["reportId"]);
    assert_eq!(read("true")["reportId"], newer["reportId"]);
}

#[test]
fn running_one_observation_keeps_the_others_and_the_earliest_expiry() {
    let repo = with_scripts(&[EXPORT, EXPORT]);
    let first = repo.sh(&format!("{RUN} --write --observation o1 --valid-for 5m")).records().remove(0);
    let second = repo.sh(&format!("{RUN} --write --observation o0")).records().remove(0);
    assert_eq!(statuses(&second), ["completed", "completed"]);
    assert_eq!(second["expiresAt"], first["expiresAt"]);
}

#[test]
fn an_agent_may_observe_only_if_the_user_allows_it() {
    let repo = with_scripts(&[EXPORT]);
    let call = |flags: &str, name: &str, arguments: Value| {
        let client =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let messages = [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}}),
        ];
        let input = messages.map(|message| format!("{message}\n")).concat();
        repo.sh_with_input(&format!("forge-mcp {flags}"), &input).records()[1].to_string()
    };
    assert!(call("", "observe", json!({"execute": true})).contains("no such tool"));
    assert!(call("--allow-execute", "observe", json!({"execute": false})).contains("unless `execute` is true"));
    assert!(call("", "runtime", json!({"verb": "plan"})).contains("0.sh"));
    assert!(call("--allow-execute", "observe", json!({"execute": true})).contains("o0: completed, 1 facts"));
    assert!(call("", "runtime", json!({"query": "loan"})).contains("spring-bean loanService"));
}
