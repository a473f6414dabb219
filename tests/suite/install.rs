//! `forge install` adds to the agents' files, and takes out just what it added.

use serde_json::Value;

use crate::{
    model::{Model, Response},
    support::{Repo, project_path},
};

const FILES: [&str; 5] = [
    ".claude.json",
    ".codex/config.toml",
    ".config/opencode/opencode.jsonc",
    ".cursor/mcp.json",
    ".config/Code/User/mcp.json",
];

/// Runs the tool with no agent on its path.
fn install(repo: &Repo, options: &str, status: i32) -> Vec<String> {
    let run = repo
        .sh(&format!("FORGE_DATA_HOME=$PWD/../data PATH=/nowhere '{}' install {options}", env!("CARGO_BIN_EXE_forge")));
    assert_eq!(run.status, status, "{run:?}");
    let steps = run.stdout.lines().map(|line| line.parse::<Value>().unwrap());
    steps.map(|step| format!("{} {}", step["agent"].as_str().unwrap(), step["action"].as_str().unwrap())).collect()
}

fn home(repo: &Repo) -> String {
    repo.sh("mkdir -p ~; cd ~; find . -printf '%p %y %m\\n' | sort; find . -type f | sort | xargs -r cksum").ok()
}

#[test]
fn whatever_a_file_looks_like_removal_leaves_it_byte_for_byte() {
    let json = [
        "",
        "{}",
        "{\n}\n",
        "// only a comment",
        "\u{feff}{\r\n\t\"theme\": \"dark\" // mine\r\n}\r\n",
        r#"{"TABLE":{},"n":1.50}"#,
        "{ /* a */ \"TABLE\": { // b\n \"other\": {\"command\": \"é\"}, }, }",
    ];
    let toml = [
        "",
        "model = 'm'",
        "# mine\r\n[mcp_servers.other]\r\ncommand = \"x\"\r\n",
        "[mcp_servers]\n\n[tui]\nsince = 2020-01-01\n",
    ];
    for (number, json) in json.iter().enumerate() {
        let repo = Repo::new(&[]);
        for (file, table) in FILES.iter().zip(["mcpServers", "", "mcp", "mcpServers", "servers"]) {
            let text =
                if table.is_empty() { toml[number % toml.len()].to_owned() } else { json.replace("TABLE", table) };
            repo.write(format!("../home/{file}"), text);
        }
        repo.sh("cd ~; mv .cursor/mcp.json linked.json; ln -s ../linked.json .cursor/mcp.json; chmod 640 .claude.json")
            .ok();
        let before = home(&repo);
        let previewed = install(&repo, "", 0);
        assert_eq!((previewed.len(), home(&repo)), (15, before.clone()));
        assert_eq!(install(&repo, "--write", 0), previewed);
        assert!(FILES.iter().all(|file| repo.read(&format!("../home/{file}")).contains(env!("CARGO_BIN_EXE_forge"))));
        let installed = home(&repo);
        assert!(install(&repo, "--write", 0).iter().all(|step| step.ends_with("none")));
        install(&repo, "--remove", 0);
        assert_eq!(home(&repo), installed);
        install(&repo, "--remove --write", 0);
        assert_eq!(home(&repo), before, "{json}");
    }
}

#[test]
fn an_absent_agent_is_skipped_and_what_had_to_be_made_goes_again() {
    let repo = Repo::new(&[]);
    let before = home(&repo);
    assert_eq!(
        install(&repo, "--write", 0),
        ["claude", "codex", "opencode", "cursor", "vscode"].map(|it| format!("{it} skip"))
    );
    assert_eq!(home(&repo), before);
    install(&repo, "--write opencode vscode", 0);
    assert!(repo.read("../home/.config/opencode/skills/forge-run/SKILL.md").contains("name: forge-run"));
    install(&repo, "--remove --write", 0);
    assert_eq!(home(&repo), before);
}

#[test]
fn what_is_the_users_own_or_unreadable_is_left_alone() {
    let repo = Repo::new(&[]);
    repo.write("../home/.claude.json", r#"{"mcpServers": {"forge": {"command": "mine"}}}"#);
    repo.write("../home/.claude/skills/forge/SKILL.md", "mine");
    repo.write("../home/.codex/config.toml", "mcp_servers = { other = { command = 'x' } }");
    repo.write("../home/.cursor/mcp.json", "{\"mcpServers\": ");
    let before = home(&repo);
    let steps = install(&repo, "--write", 1);
    assert_eq!(
        [&steps[0], &steps[1], &steps[3], &steps[7]],
        ["claude keep", "claude keep", "codex refuse", "cursor refuse"]
    );
    install(&repo, "--remove --write", 1);
    assert_eq!(home(&repo), before);
}

#[test]
fn removal_keeps_what_was_written_since() {
    let repo = Repo::new(&[]);
    install(&repo, "--write claude codex", 0);
    let mut settings: Value = repo.read("../home/.claude.json").parse().unwrap();
    let forge = settings["mcpServers"]["forge"].take();
    settings["mcpServers"] = serde_json::json!({"other": {"command": "x"}, "forge": forge});
    repo.write("../home/.claude.json", settings.to_string());
    let edited = repo.read("../home/.codex/config.toml").replace("command", "enabled = false\ncommand");
    repo.write("../home/.codex/config.toml", edited + "[mcp_servers.forge.env]\nA = 'b'\n# mine\n[tui]\n");
    install(&repo, "--remove --write", 0);
    assert_eq!(repo.read("../home/.claude.json"), r#"{"mcpServers":{"other":{"command":"x"}}}"#);
    assert_eq!(repo.read("../home/.codex/config.toml"), "# mine\n[tui]\n");
}

#[test]
#[ignore = "needs `npm ci --prefix tests/outside/agents`"]
fn the_real_programs_list_the_server_and_get_their_files_back() {
    let (repo, proxy) = (Repo::sample(), Model::answering(|_| Response::status(403)));
    repo.commit("Start");
    let prelude = format!(
        "mkdir -p ~; export PATH='{}':$PATH HTTPS_PROXY={1} HTTP_PROXY={1} npm_config_offline=true \
         OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
        project_path("tests/outside/agents/node_modules/.bin").display(),
        proxy.origin()
    );
    let sh = |script: &str| repo.sh(&format!("{prelude}\n{{ {script}; }} < /dev/null 2>&1")).ok();
    // Each first writes its own file, as it would have on a machine where it is used.
    sh("claude mcp add --scope user other -- true; claude mcp list; codex mcp add other -- true; opencode mcp list");
    let files = || {
        sh(
            "cat ~/.claude.json ~/.codex/config.toml; find ~/.config/opencode -maxdepth 1 -name 'opencode.json*' -exec cat {} +",
        )
    };
    let before = files();
    sh("forge install --write");
    let line = |command: &str| {
        let listed = sh(command);
        listed.lines().find(|line| line.contains("forge")).unwrap_or_else(|| panic!("{listed}")).to_lowercase()
    };
    // Claude Code starts no server in a folder that nobody has trusted at its prompt, so it only lists this one.
    assert!(line("claude mcp list").contains("/forge mcp"));
    assert!(line("opencode mcp list").contains("connected"));
    assert!(line("codex mcp list").contains("enabled"));
    assert!(sh("opencode debug skill").contains("Hands a goal or a list of tasks"));
    let prompt = sh("codex debug prompt-input");
    assert!(prompt.contains("forge-run/SKILL.md") && prompt.contains("mcp__forge: forge maps"));
    sh("forge install --remove --write");
    assert_eq!(files(), before);
    assert!(!sh("claude mcp list; codex mcp list; opencode mcp list").contains("forge"));
}
