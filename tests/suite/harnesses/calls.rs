//! What a harness's definition makes of a call, with a script in the agent's place.

use std::{fs, time::Duration};

use forge_harness::{Ending, Health, Role, preflight};
use forge_process::Interrupt;
use proptest::{collection::vec, sample::select, strategy::Strategy};
use serde_json::{Value, json};

use super::{agent, call, write_script};
use crate::support::{Repo, seeded};

/// Saves what it was given in its directory.
const WITNESS: &str = r#"printf '%s\0' "$@" > arguments; cat > prompt; printf %s "$CONFIG" > variable
    cp -R "$PRIVATE/." .; echo '{"answer": "done"}'"#;

fn arguments(repo: &Repo) -> Vec<String> {
    repo.read("arguments").split_terminator('\0').map(str::to_owned).collect()
}

#[test]
fn parts_are_added_by_role_setting_and_bypass() {
    let repo = Repo::new(&[]);
    write_script(&repo, "witness", WITNESS);
    let part = |word: &str| json!({"arguments": [word], "environment": {"CONFIG": {"by": {word: true}, "last": word}}});
    let harness = json!({
        "command": ["./witness", "{role}", "${model}", "x{unknown}"], "environment": {"PRIVATE": "{home}"},
        "worker": part("writes"), "reviewer": part("reads"), "bypass": part("free"),
        "settings": {"depth": {"arguments": ["-d{value}"], "files": {"a/b.json": {"depth": "{value}"}}}, "unset": part("no")},
    });
    let model = || ("large", json!({"depth": 3, "unset": null, "timeout": "5m"}));
    call(&repo, &agent(&repo, harness.clone(), model(), Role::Worker, false).unwrap());
    assert_eq!(arguments(&repo), ["worker", "${model}", "x{unknown}", "writes", "-d3"]);
    assert_eq!([repo.read("prompt"), repo.read("a/b.json")], ["the task", r#"{"depth":3}"#]);
    assert!(!repo.outside("records/home").exists());

    call(&repo, &agent(&repo, harness, model(), Role::Reviewer, true).unwrap());
    assert_eq!(arguments(&repo)[3..], ["reads", "-d3", "free"]);
    assert_eq!(repo.read("variable"), r#"{"by":{"reads":true,"free":true},"last":"free"}"#);
}

#[test]
fn names_and_settings_stay_text() {
    let repo = Repo::new(&[]);
    write_script(&repo, "witness", WITNESS);
    let config = json!({"{model}": {"value": "<{value}>"}});
    let harness = json!({
        "command": ["./witness", "--model={model}"], "environment": {"PRIVATE": "{home}"},
        "settings": {"any": {"arguments": ["{value}"], "environment": {"CONFIG": config}, "files": {"c.toml": config}}},
    });
    let pieces =
        ["\"", "'", "\\", " ", "$(id)", "{model}", "{value}", "{env:HOME}", "]", "#", "=", ".", "é", "\u{7f}", "-"];
    let text = || vec(select(pieces.to_vec()), 1..6).prop_map(|pieces| pieces.concat());
    seeded(20, (text(), text()), |(name, value)| {
        call(&repo, &agent(&repo, harness.clone(), (&name, json!({"any": value})), Role::Worker, false).unwrap());
        let wanted = json!({&name: {"value": format!("<{value}>")}});
        assert_eq!(arguments(&repo), [format!("--model={name}"), value]);
        assert_eq!(repo.read("variable").parse::<Value>().unwrap(), wanted);
        assert!(!repo.read("variable").contains("{env:"));
        assert_eq!(toml::from_str::<Value>(&repo.read("c.toml")).unwrap(), wanted);
    });
}

#[test]
fn what_cannot_be_applied_is_refused() {
    let repo = Repo::new(&[]);
    let extends = |name| json!({"extends": name});
    let cases = [
        (
            extends("claude"),
            json!({"temperature": 0}),
            "settings.temperature: own cannot apply this setting; it has baseUrl",
        ),
        (extends("claude"), json!({"effort": "minimal"}), "cannot apply \"minimal\"; it takes low, medium"),
        (extends("opencode"), json!({"effort": "high"}), "only together with baseUrl"),
        (extends("codex"), json!({"timeout": "soon"}), "settings.timeout: must be seconds"),
        (extends("nobody"), json!({}), "models.json:1: harnesses.own.extends: must be one of forge-agent, codex"),
        (json!({}), json!({}), "harnesses.own: needs a `command`"),
        (json!({"command": []}), json!({}), "harnesses.own.command: must start with a program"),
        (json!({"command": ["x"], "files": {"../up": ""}}), json!({}), "harnesses.own.files.../up: must be"),
        (json!({"command": ["x"], "filters": {"answer": ".a |"}}), json!({}), "harnesses.own.filters.answer: the jq"),
        (json!({"command": ["x"], "filter": {}}), json!({}), "unknown field `filter`"),
    ];
    for (harness, settings, phrase) in cases {
        let message = agent(&repo, harness, ("large", settings), Role::Worker, false).unwrap_err().message;
        assert!(message.contains(phrase), "{phrase:?} is not in {message:?}");
    }
}

#[test]
fn a_timeout_comes_from_the_flag_the_model_or_the_role() {
    let repo = Repo::new(&[]);
    let minutes = |settings, role, flag: Option<u64>| {
        let agent = agent(&repo, json!({"extends": "claude"}), ("large", settings), role, false).unwrap();
        agent.timeout(flag.map(Duration::from_mins)).unwrap().as_secs() / 60
    };
    assert_eq!(minutes(json!({"effort": "xhigh"}), Role::Worker, None), 45);
    assert_eq!(minutes(json!({"effort": "high"}), Role::Reviewer, None), 45);
    assert_eq!(minutes(json!({"effort": "xhigh"}), Role::Reviewer, None), 60);
    assert_eq!(minutes(json!({"effort": "xhigh", "timeout": 120}), Role::Reviewer, None), 2);
    assert_eq!(minutes(json!({"timeout": "1.5h"}), Role::Worker, None), 90);
    assert_eq!(minutes(json!({"timeout": "1.5h"}), Role::Worker, Some(7)), 7);
}

#[test]
fn a_reply_is_recalled_only_if_its_stream_came_to_an_end() {
    let repo = Repo::new(&[]);
    write_script(&repo, "agent", r#"echo '{"session": "s"}'; echo '{"answer": "done"}'; sleep 600 &"#);
    let agent = agent(&repo, json!({"command": ["./agent"]}), ("large", json!({})), Role::Worker, false).unwrap();
    let recall = || agent.recall(&repo.outside("records"), &repo.root).unwrap();
    assert_eq!(recall(), None);
    assert!(call(&repo, &agent).left_processes);

    // As a caller leaves it that is killed before the agent exits.
    fs::write(repo.outside("records/process.json"), "").unwrap();
    let reply = recall().unwrap();
    assert_eq!((reply.ending, reply.answer.unwrap(), reply.duration_ms), (Ending::Completed, "done".into(), None));
    fs::write(repo.outside("records/stream.jsonl"), "{\"session\": \"s\"}\n{\"answer\": \"do").unwrap();
    assert_eq!(recall(), None);
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_leaves_the_group_is_stopped_too() {
    let repo = Repo::new(&[]);
    let escape = "setsid sh -c 'echo $$ > escaped; exec sleep 600' & until test -s escaped; do sleep 0.01; done";
    write_script(&repo, "agent", &format!(r#"{escape}; echo '{{"answer": "done"}}'"#));
    let agent = agent(&repo, json!({"command": ["./agent"]}), ("large", json!({})), Role::Worker, false).unwrap();
    assert!(call(&repo, &agent).left_processes);
    assert!(fs::read_link(format!("/proc/{}/cwd", repo.read("escaped").trim())).is_err());
}

#[test]
fn the_preflight_finds_a_missing_program_or_flag() {
    let repo = Repo::new(&[]);
    write_script(
        &repo,
        "old",
        r#"case $1 in -V) echo 'old 0.9';; -h) echo '[--json] --free-for-all' >&2;; *) exit 9;; esac"#,
    );
    let health = |program: &str, version: &str, bypass| {
        let probe = json!({"version": [version], "help": ["-h"], "tried": "1.0"});
        let harness =
            json!({"command": [program, "--json={model}"], "bypass": {"arguments": ["--free"]}, "probe": probe});
        let agent = agent(&repo, harness, ("large", json!({})), Role::Worker, bypass).unwrap();
        preflight(&[agent.clone(), agent], &Interrupt::catch().unwrap()).unwrap()
    };
    let ready = health("./old", "-V", false);
    assert_eq!((ready.len(), ready[0].version.as_deref(), Health::require(&ready).is_ok()), (1, Some("old 0.9"), true));
    assert_eq!(health("./old", "-V", true)[0].problems, ["its help does not name --free; version 1.0 has it"]);
    assert!(health("./old", "--version", false)[0].problems[0].contains("--version` failed"));
    assert!(health("no-such-agent", "-V", false)[0].problems[0].contains("no-such-agent is not on PATH"));
}

#[test]
fn a_script_that_cannot_start_or_prints_no_json_is_told_why() {
    let repo = Repo::new(&[]);
    write_script(&repo, "script", "echo; echo Done.");
    let own = agent(&repo, json!({"command": ["./script"]}), ("any", json!({})), Role::Worker, false).unwrap();
    let Ending::Infrastructure(stop) = call(&repo, &own).ending else { panic!("the reply is not empty") };
    assert!(stop.message.contains("JSON lines are expected, and line 2"), "{}", stop.message);

    for (line, cause) in [("/bin/sh\r", "CRLF"), ("/usr/bin/env sh\r", "CRLF"), ("/absent/sh -e", "names /absent/sh")] {
        repo.write("../script", format!("#!{line}\n"));
        repo.sh("forge-run doctor --models ../models.json >&2").fails(1, &["interpreter line", cause]);
    }
}

#[test]
fn an_unknown_placeholder_is_refused_as_a_whole_word() {
    let repo = Repo::new(&[]);
    let read = |harness| agent(&repo, harness, ("any", json!({})), Role::Worker, false);
    let cases = [
        (json!({"command": ["sh", "{modle}"]}), "command[1]: {modle} is no placeholder"),
        (json!({"command": ["sh"], "worker": {"arguments": ["{value}"]}}), "worker.arguments[0]: {value}"),
        (json!({"command": ["sh"], "settings": {"depth": {"arguments": ["{valeu}"]}}}), "depth.arguments[0]: {valeu}"),
    ];
    for (harness, phrase) in cases {
        let message = read(harness).unwrap_err().message;
        assert!(message.contains(phrase), "{message}");
    }
    read(json!({"command": ["sh", "{}", "{a: 1}"], "settings": {"depth": {"arguments": ["{value}"]}}})).unwrap();
}
