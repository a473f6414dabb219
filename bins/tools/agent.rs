use std::{
    env,
    fmt::Display,
    fs::File,
    io::{self, BufReader, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{CommandFactory, Parser, builder::NonEmptyStringValueParser};
use forge_agent::{
    Goal, Image, Task, Workspace,
    config::{self, Api, Config, Grants, Layer, Limit, Policy, Thinking},
    events::{Record, Trace},
    gate::{Decision, Risk},
    inspect, keyring, session, terminal,
};
use forge_cli::{Console, Invocation, OutputArgs, PlainFormat};
use forge_records::{
    Error, Exit, Result,
    text::printable,
    typed::Document,
    values::{Name, Word},
};
use forge_store::Observer;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

const LONGEST_PROMPT: u64 = 16 << 20;

/// A coding agent: a conversation at a terminal, and one bounded run through a pipe; this is no sandbox
#[derive(Parser)]
#[command(
    name = "forge-agent",
    disable_help_subcommand = true,
    mut_args = |argument| if argument.is_positional() { argument } else { argument.global(true) },
    after_help = "\
Each option of the model and the limits is also read from the environment: --base-url from
FORGE_AGENT_BASE_URL, and so on. Both override $FORGE_HOME/agent.json and .forge/agent.json.

Examples:
  forge agent --model MODEL
  forge agent --last
  echo 'Where are loans renewed?' | forge agent --model MODEL --read-only
  forge agent --provider deepseek --model MODEL --allow write --allow-command npm \\
    --verify 'npm test' < task.md
  forge agent --base-url http://127.0.0.1:8080/v1 --model local --session notes < task.md"
)]
pub struct Args {
    #[command(subcommand)]
    errand: Option<Errand>,

    /// The first prompt; standard input is added to it, unless that is a terminal
    prompt: Option<String>,

    /// Attach a PNG, JPEG, GIF or WebP image to the prompt: up to 8, of 5 MiB and 8000 pixels a side
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,

    /// The workspace, which the built-in tools never leave
    #[arg(short = 'C', long, value_name = "DIR", default_value = ".")]
    directory: PathBuf,

    /// Run this shell command once the model has finished, and fail if it does
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    verify: Option<String>,

    /// Begin or continue the conversation of this name
    #[arg(long, value_name = "ID")]
    session: Option<String>,

    /// Continue the workspace's latest session
    #[arg(long, conflicts_with = "session")]
    last: bool,

    /// At a terminal, do not offer the map's tools
    #[arg(long)]
    no_map: bool,

    /// Also give each piece of a reply as an event, as it arrives
    #[arg(long)]
    deltas: bool,

    /// Also write the events to FILE, as they happen
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// [default: text on a terminal, jsonl elsewhere]
    #[arg(long)]
    format: Option<PlainFormat>,

    #[command(flatten)]
    settings: Settings,

    #[command(flatten)]
    permissions: Permissions,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::Subcommand)]
enum Errand {
    /// List the workspace's sessions, from the latest on
    Sessions,
    /// Sum up each run of a trace [default: that of --session, or of the latest session]
    Inspect { file: Option<PathBuf> },
    /// Let the hooks, extensions and verification of this project start from now on
    Trust,
    /// Store a key for the provider's server; it is asked for, or read from standard input
    Login,
    /// Remove the key that is stored for the provider's server
    Logout,
}

// The options that the environment can set too. A documentation comment would become the description of the tool.
#[derive(Parser)]
#[command(next_help_heading = "The model and the limits")]
struct Settings {
    /// The model's name at the provider
    #[arg(short, long, value_name = "NAME")]
    model: Option<String>,

    /// openai, deepseek, gemini, openrouter, or a route of your agent.json [default: openai]
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,

    /// chat or responses [default: responses for OpenAI's own server, or else chat]
    #[arg(long, value_name = "API", value_parser = word::<Api>)]
    api: Option<Api>,

    /// The tokens that the model can hold; without it, only an overflow starts a compaction
    #[arg(long, value_name = "N")]
    context_window: Option<u32>,

    /// The URL to which /chat/completions or /responses is added
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,

    /// The variable that holds the key [default: the provider's, such as OPENAI_API_KEY; none with --base-url]
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,

    /// How hard the model is to reason [default: high with thinking, or else none]
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,

    /// enabled or disabled: DeepSeek's thinking mode
    #[arg(long, value_name = "MODE", value_parser = word::<Thinking>)]
    thinking: Option<Thinking>,

    /// A further field of each request, such as temperature=0.2; or a JSON object of them
    #[arg(long, value_name = "NAME=VALUE", value_parser = fields)]
    setting: Vec<serde_json::Map<String, Value>>,

    /// Requests to the model [default: 50]
    #[arg(long, value_name = "N")]
    max_steps: Option<u32>,

    /// [default: 200]
    #[arg(long, value_name = "N")]
    max_tool_calls: Option<u32>,

    /// For the whole run [default: 2700]
    #[arg(long, value_name = "N")]
    max_run_seconds: Option<u32>,

    /// For one command, hook or call of an extension [default: 120]
    #[arg(long, value_name = "N")]
    max_command_seconds: Option<u32>,

    /// Of one tool result [default: 65536]
    #[arg(long, value_name = "N")]
    max_result_bytes: Option<u32>,

    /// Of silence from the provider [default: 600]
    #[arg(long, value_name = "N")]
    max_idle_seconds: Option<u32>,

    /// Of one request [default: 3]
    #[arg(long, value_name = "N")]
    max_retries: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Permissions")]
struct Permissions {
    /// Approve a whole risk in advance: write, process (every program), network, model or read
    #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = word::<Risk>)]
    allow: Vec<Risk>,

    /// Approve this program in advance, with any arguments
    #[arg(long, value_name = "PROGRAM")]
    allow_command: Vec<String>,

    /// Approve this tool in advance; a final * stands for any ending
    #[arg(long, value_name = "NAME")]
    allow_tool: Vec<String>,

    /// Let the built-in tools use this path although it has the name of a secret
    #[arg(long, value_name = "PATH")]
    allow_secret: Vec<String>,

    /// Let commands have this environment variable although it holds a credential; its value is still blanked
    #[arg(long, value_name = "NAME")]
    pass_env: Vec<String>,

    /// Ask this shell command about what is not granted; it reads the proposal as JSON, and exits 0 to approve
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    approver: Option<String>,

    /// Also ask this shell command for a decision on each call; it can only tighten
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    hook: Vec<String>,

    /// Deny, and do not offer, every tool that writes or starts a process
    #[arg(long)]
    read_only: bool,

    /// Start the hooks, extensions and verification that the project's own configuration names
    #[arg(long)]
    trust_workspace: bool,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run_serial(invocation, run)
}

fn run(args: Args, console: &Console) -> Result<Exit> {
    let warn = |message: &str| console.warn(message);
    let workspace = Workspace::open(&args.directory)?;
    let is_trusted = args.permissions.trust_workspace;
    let flags = args.permissions.add_to(Layer { verify: args.verify.map(Word), ..args.settings.into_layer() });
    let layers = [Settings::of_environment()?.into_layer(), flags];
    let session = if args.last { Some(session::last(&workspace, &warn)?) } else { args.session };
    let wants_text = args.output.wants_text(args.format);
    if let Some(errand) = args.errand {
        let config = || Config::load(&workspace, layers, is_trusted, &|_| {});
        let mut output = args.output.open()?;
        let text = errand.perform(&workspace, session, config, wants_text, &warn)?;
        output.text(&text)?;
        return output.finish().map(|()| Exit::Done);
    }
    let mut images = Vec::new();
    Image::attach(&mut images, &args.image)?;
    if io::stdin().is_terminal() && args.output.is_for_people() && args.format.is_none() {
        let own = env::current_exe().map_err(|cause| Error::unreadable("this program's path", &cause))?;
        let programs = own.parent().filter(|_| !args.no_map).map(PathBuf::from);
        let (trace, has_colors) = (args.trace, args.output.has_colors());
        let options = terminal::Options { workspace, layers, is_trusted, session, trace, images, programs, has_colors };
        return terminal::converse(options, args.prompt.as_deref());
    }

    let config = Config::load(&workspace, layers, is_trusted, &warn)?;
    let mut output = args.output.open()?.as_gate(true);
    let goal = Goal::Answer { prompt: &read_prompt(args.prompt)?, images: &images };
    let trace = args.trace.as_deref().map(|path| Trace { path, appends: false });
    let task = Task { goal, session: session.as_deref(), trace, wants_deltas: args.deltas };
    let mut has_started = false;
    let mut show = |_: &Record, event: &Value, line: &str| {
        has_started = true;
        if wants_text { output.text(&forge_agent::text::event(event)) } else { output.text(line) }?;
        output.flush().map_err(Error::output)
    };
    let result = forge_agent::run(&task, workspace, &config, &mut show, &warn);
    // The events of a run that went wrong are the ones most wanted.
    let finished = if has_started { output.finish() } else { Ok(()) };
    result.and(finished).map(|()| Exit::Done)
}

fn read_prompt(argument: Option<String>) -> Result<String> {
    let mut parts = Vec::from_iter(argument);
    if parts.is_empty() || !io::stdin().is_terminal() {
        forge_cli::check_stdin(["-"], "the prompt")?;
        parts.push(Document::read("-".as_ref(), LONGEST_PROMPT)?.text().to_owned());
    }
    parts.retain(|part| !part.trim().is_empty());
    if parts.is_empty() { Err(Error::input("the prompt on standard input is empty")) } else { Ok(parts.join("\n\n")) }
}

impl Errand {
    /// Gives what is to be printed.
    fn perform(
        self,
        workspace: &Workspace,
        session: Option<String>,
        config: impl FnOnce() -> Result<Config>,
        wants_text: bool,
        warn: &dyn Fn(&str),
    ) -> Result<String> {
        match self {
            Self::Sessions => Ok(lines(&session::list(workspace, warn)?, wants_text)),
            Self::Inspect { file } => {
                let of_session = || session::trace_path(&session.map_or_else(|| session::last(workspace, warn), Ok)?);
                let path = file.map_or_else(of_session, Ok)?;
                let file = File::open(&path).map_err(|cause| Error::unreadable(path.display(), &cause))?;
                Ok(lines(&inspect::digests(&path.to_string_lossy(), BufReader::new(file), warn)?, wants_text))
            }
            Self::Trust => Ok(printable(&config::trust(workspace)?).into_owned()),
            Self::Login if io::stdin().is_terminal() => {
                let config = config()?;
                keyring::login(&config, &terminal::ask_secret(&format!("Key for {}: ", config.address()))?)
            }
            Self::Login => keyring::login(&config()?, Document::read("-".as_ref(), LONGEST_PROMPT)?.text()),
            Self::Logout => keyring::logout(&config()?),
        }
    }
}

fn lines(records: &[impl Display + Serialize], wants_text: bool) -> String {
    records.iter().map(|it| if wants_text { format!("{it}\n") } else { format!("{}\n", json!(it)) }).collect()
}

impl Settings {
    /// Reads each variable as its flag would be read. They are kept apart so that each value knows its source.
    fn of_environment() -> Result<Self> {
        let mut flags = vec!["forge-agent".to_owned()];
        for name in Self::command().get_arguments().filter_map(clap::Arg::get_long) {
            let variable = format!("FORGE_AGENT_{}", name.to_uppercase().replace('-', "_"));
            let Some(value) = env::var(&variable).ok().filter(|value| !value.is_empty()) else { continue };
            flags.push(format!("--{name}={value}"));
            if let Err(error) = Self::try_parse_from(&flags) {
                let cause = std::error::Error::source(&error).map_or(error.kind().to_string(), ToString::to_string);
                return Err(Error::input(format!("{variable} is not valid: {cause}")));
            }
        }
        Ok(Self::parse_from(flags))
    }

    fn into_layer(self) -> Layer {
        let limits = [
            (Limit::Steps, self.max_steps),
            (Limit::ToolCalls, self.max_tool_calls),
            (Limit::RunSeconds, self.max_run_seconds),
            (Limit::CommandSeconds, self.max_command_seconds),
            (Limit::ResultBytes, self.max_result_bytes),
            (Limit::IdleSeconds, self.max_idle_seconds),
            (Limit::Retries, self.max_retries),
        ];
        Layer {
            provider: self.provider.map(Name),
            api: self.api,
            context_window: self.context_window,
            base_url: self.base_url,
            api_key_env: self.api_key_env.map(Name),
            model: self.model.map(Name),
            effort: self.effort.map(Name),
            thinking: self.thinking,
            settings: Some(self.setting.into_iter().flatten().collect()),
            limits: Some(limits.into_iter().filter_map(|(limit, value)| Some((limit, value?))).collect()),
            ..Layer::default()
        }
    }
}

impl Permissions {
    fn add_to(self, layer: Layer) -> Layer {
        let denied = [Risk::Write, Risk::Process].map(|risk| (risk, Decision::Deny));
        Layer {
            policy: self.read_only.then(|| Policy { risks: Some(denied.into()), ..Policy::default() }),
            grants: Some(Grants {
                risks: Some(self.allow),
                tools: Some(self.allow_tool),
                commands: Some(self.allow_command),
                secrets: Some(self.allow_secret),
                variables: Some(self.pass_env),
            }),
            approver: self.approver.map(Word),
            hooks: Some(self.hook.into_iter().map(Word).collect()),
            ..layer
        }
    }
}

/// Reads a word as the configuration file would.
fn word<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.into())
}

/// A value that is not JSON is a string.
fn fields(text: &str) -> Result<serde_json::Map<String, Value>, String> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).map_err(|cause| cause.to_string());
    }
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE or a JSON object")?;
    Ok([(name.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into()))].into_iter().collect())
}
