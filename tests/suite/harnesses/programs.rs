//! What a scripted model must say to each shipped agent: its wire format, and the names of its tools.

use std::path::Path;

use serde_json::{Value, json};

use crate::model::{Model, Reply, Request, Response};

/// What each reply reports: its input tokens, its output tokens, and the cached part of the input.
pub const TOKENS: [u64; 3] = [1200, 34, 500];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    ForgeAgent,
    Codex,
    Claude,
    OpenCode,
}

/// One reply of a model.
#[derive(Clone)]
pub enum Turn {
    Read(&'static str),
    /// The path and the text of a new file, less its last line feed.
    Create(&'static str, &'static str),
    Say(String),
}

impl Program {
    pub const ALL: [Self; 4] = [Self::ForgeAgent, Self::Codex, Self::Claude, Self::OpenCode];

    pub fn name(self) -> &'static str {
        ["forge-agent", "codex", "claude", "opencode"][self as usize]
    }

    /// The shipped harness with the pinned program of the `project`, a dummy key, and no way past `server`: it is
    /// also the proxy, so a request for any other host ends there and shows among its requests.
    pub fn harness(self, project: &Path, server: &Model) -> Value {
        let program = match self {
            Self::ForgeAgent => env!("CARGO_BIN_EXE_forge-agent").into(),
            _ => project.join("tests/outside/agents/node_modules/.bin").join(self.name()),
        };
        let environment = json!({
            "HTTP_PROXY": server.origin(), "HTTPS_PROXY": server.origin(), "NO_PROXY": "127.0.0.1",
            "http_proxy": null, "https_proxy": null, "no_proxy": null,
            "OPENAI_API_KEY": "dummy", "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_MAX_RETRIES": "1",
            // In a new home, opencode would fetch a package of its own.
            "npm_config_offline": "true",
        });
        // Otherwise codex's sandbox makes a `/tmp/.git` for a while, which other tests would take for their root.
        let files = json!({".codex/config.toml": {"sandbox_workspace_write": {"exclude_slash_tmp": true}}});
        json!({"extends": self.name(), "command": [program], "environment": environment, "files": files})
    }

    pub fn model(self, name: &str, server: &Model) -> Value {
        let base_url = if self == Self::Claude { server.origin() } else { server.url() };
        json!({"provider": self.name(), "name": name, "settings": {"baseUrl": base_url}})
    }

    /// The turn of the `script` that the conversation has come to.
    pub fn reply(self, request: &Request, script: &[Turn]) -> Response {
        let step = match self {
            Self::Codex => {
                let items = request.body["input"].as_array().into_iter().flatten();
                items.filter(|item| item["type"] == "function_call").count()
            }
            _ => request.step(),
        };
        let Some(turn) = script.get(step).filter(|_| request.path.starts_with("/v1/")) else {
            return Response::error(400, "script_ended", "the script has no such reply");
        };
        let (text, id) = (if let Turn::Say(text) = turn { text.as_str() } else { "" }, format!("step_{step}"));
        match (self, self.call(turn)) {
            (Self::Codex, call) => responses(&id, text, call),
            (Self::Claude, call) => messages(&id, text, call, &request.body["model"]),
            (_, call) => {
                let reply = call.map_or_else(|| Reply::text(text), |(tool, arguments)| Reply::call(tool, arguments));
                reply.usage(TOKENS[0], TOKENS[1], TOKENS[2]).into()
            }
        }
    }

    fn call(self, turn: &Turn) -> Option<(&'static str, Value)> {
        Some(match *turn {
            Turn::Read(path) => match self {
                Self::ForgeAgent => ("read_file", json!({"path": path})),
                Self::Codex => ("exec_command", json!({"cmd": format!("cat {path}"), "login": false})),
                Self::Claude => ("Read", json!({"file_path": path})),
                Self::OpenCode => ("read", json!({"filePath": path})),
            },
            Turn::Create(path, line) => match (self, format!("{line}\n")) {
                (Self::ForgeAgent, content) => ("create_file", json!({"path": path, "content": content})),
                (Self::Codex, _) => {
                    ("exec_command", json!({"cmd": format!("cat > {path} <<'END'\n{line}\nEND"), "login": false}))
                }
                (Self::Claude, content) => ("Write", json!({"file_path": path, "content": content})),
                (Self::OpenCode, content) => ("write", json!({"filePath": path, "content": content})),
            },
            Turn::Say(_) => return None,
        })
    }
}

/// A streamed reply of OpenAI's Responses API.
fn responses(id: &str, text: &str, call: Option<(&str, Value)>) -> Response {
    let [input, output, cached] = TOKENS;
    let item = match call {
        Some((name, arguments)) => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
        }
        None => {
            json!({"type": "message", "id": id, "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
    };
    let usage = json!({
        "input_tokens": input, "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": output, "output_tokens_details": {"reasoning_tokens": 4}, "total_tokens": input + output,
    });
    named_events([
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

/// A streamed reply of Anthropic's Messages API, which counts the input in three parts.
fn messages(id: &str, text: &str, call: Option<(&str, Value)>, model: &Value) -> Response {
    let ([input, output, cached], written) = (TOKENS, 70);
    let usage = json!({
        "input_tokens": input - cached - written, "cache_read_input_tokens": cached,
        "cache_creation_input_tokens": written, "output_tokens": 1,
    });
    let message =
        json!({"id": id, "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage});
    let (block, delta, reason) = match call {
        Some((name, arguments)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn"),
    };
    named_events([
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": output}}),
        json!({"type": "message_stop"}),
    ])
}

fn named_events(events: impl IntoIterator<Item = Value>) -> Response {
    events.into_iter().fold(Response::events(), |response, event| {
        response.chunk(format!("event: {}\n", event["type"].as_str().unwrap())).data(event)
    })
}
