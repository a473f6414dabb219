//! No secret reaches a command, a model, a commit or a record.

use serde_json::json;

use super::{Project, SOLO, TASKS, assert_holds, manifest, words};

const TOKEN: &str = "hunter2-hunter2";
const KEY: &str = "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAA\n-----END OPENSSH PRIVATE KEY-----\n";

impl Project {
    /// Nothing that was sent, kept or committed has the text. A worktree is the worker's own.
    #[track_caller]
    fn assert_nowhere(&self, text: &str) {
        let script = format!(
            "set +e; grep -rla '{text}' ../run ../prompts ../home --exclude-dir=worktrees
            find ../run ../home -name '*.gz' | xargs zgrep -l '{text}'
            git log -p --branches='forge/*' --not main | grep '{text}'; true"
        );
        assert_eq!(self.sh(&script).ok(), "");
    }
}

#[test]
fn commands_get_only_the_credentials_that_are_named_and_no_record_has_one() {
    let show = "echo github=$GITHUB_TOKEN named=$LICENCE key=$KEY plain=$PLAIN; cat ~/../leaked";
    let project = Project::new(&[("forge.manifest.json", &manifest(&[(".", &format!("{show}; false"))]))]);
    project.write("../leaked", TOKEN);
    project.tasks(json!([{"id": "t", "prompt": format!("job t\nUse {TOKEN}.")}]));
    project.job("t.worker", &format!(r#"touch new; ({show}) >&2; answer "\"$(cat ~/../leaked)\"""#));
    let environment = format!("GITHUB_TOKEN={TOKEN} LICENCE=registry-pass KEY=own PLAIN=kept");
    let options = format!("--allow-checks --setup '{show}' --verify '{show}' --pass-env LICENCE");
    project.expect(&format!("{environment} {TASKS} {options}"), 0);
    project.expect(&format!("{environment} forge-run integrate --run-dir ../run --execute"), 0);
    let seen = "github= named=[redacted] key= plain=kept\n[redacted]";
    let logs = project
        .sh("cd ../run; for log in tasks/t/setup.log tasks/t/*/check-1.log verify/*/try-1.log; do cat $log; done");
    assert_eq!(logs.ok(), seen.repeat(4));
    assert_eq!(project.read("../run/tasks/t/attempt-1/worker/1/stderr.log"), seen.replace("key=", "key=own"));
    assert_holds(&project.prompt("t.reviewer.1"), &[seen, "Use [redacted]."]);
    project.assert_nowhere(TOKEN);
    project.assert_nowhere("registry-pass");

    let refused = project.sh(&format!("{environment} {TASKS} --verify 'curl -u {TOKEN}'"));
    refused.fails(2, &["--verify holds the value of a credential"]);
    project.sh(&format!("{TASKS} --pass-env {TOKEN}")).fails(2, &["must name a variable that is set"]);
}

#[test]
fn work_that_adds_a_secret_is_not_committed_reviewed_or_deleted() {
    let cases = [
        ("id_rsa", KEY, "b3BlbnNzaC1"),
        (".env", "PASSWORD=correct-horse\n", "correct-horse"),
        ("deploy/plain", KEY, "b3BlbnNzaC1"),
        ("a.txt", KEY, "b3BlbnNzaC1"),
        ("config.js", &format!("login('{TOKEN}');\n"), TOKEN),
    ];
    for (path, content, secret) in cases {
        let worker = format!(r#"mkdir -p deploy; touch new; [ $call = 2 ] || cp "$here/content" {path}"#);
        let project = Project::with_task(&[], &worker);
        project.write("../content", content);
        // The second attempt leaves the file, which is no better.
        let printed = project.expect(&format!("GITHUB_TOKEN={TOKEN} {TASKS} --max-attempts 2"), 1);
        assert_eq!(words(printed.task("t"), "status attempt changed"), r#"FAIL 2 ["new"]"#);
        assert_holds(&words(printed.task("t"), "reason"), &["adds secrets", path]);
        assert_eq!(project.read(&format!("../run/worktrees/t/{path}")), content);
        assert_eq!(project.calls(), ["t worker usual"; 2]);
        project.assert_nowhere(secret);
    }
}

#[test]
fn an_accepted_task_merges_without_its_secret_which_is_kept() {
    let project = Project::with_task(&[], "touch new; echo PASSWORD=mine > .env");
    project.run("", 1);
    assert_holds(&words(project.verb("accept t", 0).task("t"), "status notes"), &["MERGED", "left-out: .env"]);
    assert_eq!(project.read("../run/tasks/t/left-out/.env"), "PASSWORD=mine\n");
}

#[test]
fn the_users_own_secret_files_stay_out_of_diffs_and_of_the_reviewers_copy() {
    let project =
        Project::with_task(&[(".env.production", "A=tracked-value\n")], "touch new; echo B=1 >> .env.production");
    project.write(".env", "A=untracked-value\n");
    project.write(".env.production", "A=tracked-value-edited\n");
    project.job("t.reviewer", r#"ls -A > "$here/seen""#);
    let printed = project.expect(SOLO, 0);
    assert_holds(&words(printed.task("solo"), "notes"), &["secret files that Git tracks", ".env.production"]);
    assert_eq!(project.read("../seen"), ".git\na.txt\nnew\n");
    project.assert_nowhere("tracked-value");
}

#[test]
fn only_the_models_file_says_where_a_key_goes() {
    let project = Project::new(&[]);
    let model = |settings| json!({"provider": "forge-agent", "name": "m", "settings": settings});
    let known = json!({"baseUrl": "http://127.0.0.1:9/v1", "keyVariable": "LOCAL_KEY"});
    project.write(
        "../models.json",
        json!({"reviewer": model(known.clone()), "tiers": {"medium": {"worker": model(json!({}))}}}).to_string(),
    );
    let cases = [
        (
            "worker",
            json!({"baseUrl": "http://127.0.0.1:9/v1", "keyVariable": "GITHUB_TOKEN"}),
            "sets baseUrl and keyVariable",
        ),
        ("reviewer", json!({"baseUrl": "http://127.0.0.1:10/v1"}), "sets baseUrl for its reviewer"),
        ("worker", json!({"keyVariable": "GITHUB_TOKEN"}), "sets keyVariable"),
        ("worker", json!({"baseUrl": "http://models.invalid/v1"}), "plain http is only for loopback"),
        ("worker", known, "the input is valid"),
    ];
    for (role, settings, phrase) in cases {
        project.tasks(json!([{"id": "t", role: model(settings)}]));
        project.sh(&TASKS.replace(" --execute", "")).fails(2, &[phrase]);
    }
}

#[test]
fn a_provider_key_or_login_goes_to_no_other_server_unless_it_is_named() {
    let project = Project::new(&[]);
    project.write("../home/.codex/auth.json", "{}");
    project.tasks(json!([{"id": "t"}]));
    let witness = r#"case "$*" in *--version|*--help) exec cat ~/../flags;; esac
        echo "$OPENAI_API_KEY,$ANTHROPIC_API_KEY,$OWN,$(ls "$CODEX_HOME" 2>&1 | grep auth)" > ~/got; exit 1"#;
    crate::harnesses::write_script(&project, "witness", witness);
    // Its help names each flag of each shipped harness.
    project.sh(&format!("cat '{}'/* > ../flags", crate::support::project_path("lib/harness/shipped").display())).ok();
    let url = "http://127.0.0.1:9";
    let cases = [
        ("codex", json!({}), "a,,c,auth.json"),
        ("codex", json!({"baseUrl": url}), ",,c,"),
        ("codex", json!({"baseUrl": url, "keyVariable": "OPENAI_API_KEY"}), "a,,c,"),
        ("claude", json!({}), ",b,c,"),
        ("claude", json!({"baseUrl": url}), ",none,c,"),
        ("claude", json!({"baseUrl": url, "keyVariable": "OWN"}), ",c,c,"),
        ("opencode", json!({"baseUrl": url}), ",,c,"),
        ("forge-agent", json!({"baseUrl": url}), ",,c,"),
    ];
    for (number, (harness, settings, expected)) in cases.into_iter().enumerate() {
        let model = json!({"provider": "own", "name": "m", "settings": settings});
        let own = json!({"extends": harness, "command": ["./witness"]});
        project.write(
            "../models.json",
            json!({"harnesses": {"own": own}, "reviewer": model, "tiers": {"medium": {"worker": model}}}).to_string(),
        );
        project.expect(
            &format!(
                "OPENAI_API_KEY=a ANTHROPIC_API_KEY=b OWN=c {}",
                TASKS.replace("../run", &format!("../run{number}"))
            ),
            1,
        );
        assert_eq!(project.read("../home/got").trim_end(), expected, "{harness} {settings}");
    }
}

#[test]
fn a_forgotten_run_leaves_no_trace_in_the_store_and_does_not_come_back() {
    let project = Project::with_task(&[], "echo pasted-secret > new");
    project.job("t.reviewer", r#"answer '{"verdict": "FAIL", "findings": [{"text": "pasted-secret is a secret"}]}'"#);
    let name = words(project.run("", 1).one("run"), "name");
    project.expect(
        &format!(
            "echo '{{\"id\": \"other\", \"prompt\": \"job other\"}}' | {}",
            TASKS.replace("../tasks.json", "-").replace("../run", "../other")
        ),
        0,
    );
    let traces = || {
        let script = "set +e; grep -rla pasted-secret ~; find ~ -name '*.gz' | xargs zgrep -l pasted-secret; true";
        project.sh(script).ok()
    };
    project.sh("forge-dataset export").ok();
    assert_holds(&traces(), &["dataset.sqlite", "cases.jsonl", ".gz"]);
    // An open connection keeps the write-ahead log from being removed.
    let _reader = forge_dataset::Dataset::open(&project.outside("home/.local/share/forge/dataset")).unwrap();
    let others = project.sh("forge-dataset dump --task other").ok();

    let forgotten = project.sh(&format!("forge-dataset forget {name}")).records().remove(0);
    assert_eq!(words(&forgotten, "events blobsShared"), "7 2");
    assert_eq!(traces(), "");
    project.verb("retry --execute", 1);
    let imported = project.sh("forge-dataset import --include-temp ../run").records().remove(0);
    assert!(imported["added"] == 0 && imported["skipped"]["forgotten"].as_u64() > Some(7), "{imported}");
    assert_eq!((traces(), project.sh("forge-dataset dump --task other").ok()), (String::new(), others));
    project.assert_no_gaps();
    assert_holds(&project.sh(&format!("forge-dataset forget {name} --format text")).ok(), &["0 events"]);
    project.sh("forge-dataset forget nobody").fails(2, &["has no run"]);
}
