//! Where each agent keeps its MCP servers and skills, for the user as a whole. Start at [`all`].

use std::{
    env,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

pub const NAMES: [&str; 5] = ["claude", "codex", "opencode", "cursor", "vscode"];

pub struct Agent {
    pub name: &'static str,
    program: &'static str,
    /// The agent makes it when it first starts.
    directory: PathBuf,
    pub settings: PathBuf,
    /// The object of the settings that holds the servers.
    pub table: &'static str,
    pub server: Value,
    pub skills: PathBuf,
}

/// `forge` is the program that the agents are to start.
pub fn all(home: &Path, forge: &str) -> [Agent; 5] {
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let claude = named("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude"));
    let codex = named("CODEX_HOME").unwrap_or_else(|| home.join(".codex"));
    let opencode = named("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("opencode");
    let vscode = dirs::config_dir().unwrap_or_else(|| home.join(".config")).join("Code/User");
    let commented = Some(opencode.join("opencode.jsonc")).filter(|path| path.exists());
    // An editor need not start a server in the folder that it has open.
    let in_editor = json!({"type": "stdio", "command": forge, "args": ["mcp", "--root", "${workspaceFolder}"]});
    [
        Agent {
            name: "claude",
            program: "claude",
            settings: named("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.to_owned()).join(".claude.json"),
            table: "mcpServers",
            server: json!({"type": "stdio", "command": forge, "args": ["mcp"]}),
            skills: claude.join("skills"),
            directory: claude,
        },
        Agent {
            name: "codex",
            program: "codex",
            settings: codex.join("config.toml"),
            table: "mcp_servers",
            server: json!({"command": forge, "args": ["mcp"]}),
            skills: home.join(".agents/skills"),
            directory: codex,
        },
        Agent {
            name: "opencode",
            program: "opencode",
            settings: commented.unwrap_or_else(|| opencode.join("opencode.json")),
            table: "mcp",
            server: json!({"type": "local", "command": [forge, "mcp"]}),
            skills: opencode.join("skills"),
            directory: opencode,
        },
        Agent {
            name: "cursor",
            program: "cursor",
            directory: home.join(".cursor"),
            settings: home.join(".cursor/mcp.json"),
            table: "mcpServers",
            server: in_editor.clone(),
            skills: home.join(".cursor/skills"),
        },
        Agent {
            name: "vscode",
            program: "code",
            settings: vscode.join("mcp.json"),
            table: "servers",
            server: in_editor,
            skills: home.join(".copilot/skills"),
            directory: vscode,
        },
    ]
}

impl Agent {
    pub fn is_present(&self) -> bool {
        let path = env::var_os("PATH").unwrap_or_default();
        self.directory.is_dir()
            || self.settings.exists()
            || env::split_paths(&path).any(|directory| directory.join(self.program).is_file())
    }
}
