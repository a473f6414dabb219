//! A conversation at a terminal. Start at [`converse`].
//!
//! Each prompt is a run like any other. This module follows its events, answers its gate, and cancels it on Ctrl+C.
//! A finished line is never touched again, so the scrollback is the transcript and a resize has nothing to redraw.

mod approval;
mod commands;
mod completion;
mod editor;
mod markdown;
mod prompt_files;
mod screen;
mod tty;
mod wrap;

use std::{
    cell::RefCell,
    collections::HashSet,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use forge_records::{Error, ErrorKind, Exit, Result};
use forge_system::private;

pub use self::tty::ask_secret;
use self::{approval::Person, editor::Editor, screen::Screen, tty::Tty};
use crate::{
    Goal, Image, Task, Workspace,
    config::{Config, Layer},
    events::{Record, Trace},
    key::Key,
    run::{Audience, run_before},
    session,
};

pub struct Options {
    pub workspace: Workspace,
    /// The environment and the flags. The files are read anew for each prompt.
    pub layers: [Layer; 2],
    pub is_trusted: bool,
    pub session: Option<String>,
    /// In place of the session's own.
    pub trace: Option<PathBuf>,
    /// For the next prompt.
    pub images: Vec<Image>,
    /// The directory of `forge-mcp` and `forge-query`, unless the map is not wanted.
    pub programs: Option<PathBuf>,
    pub has_colors: bool,
}

struct Terminal {
    options: Options,
    session: String,
    tty: Tty,
    screen: RefCell<Screen>,
    /// Each run finds the same problems again.
    warnings: RefCell<HashSet<String>>,
    /// Whether the last run ended with a refusal standing.
    is_denied: bool,
}

/// Takes prompts and commands until the user leaves.
pub fn converse(options: Options, first_prompt: Option<&str>) -> Result<Exit> {
    let mut terminal = Terminal {
        session: options.session.clone().unwrap_or_else(new_session),
        tty: Tty::open()?,
        screen: RefCell::new(Screen::new(options.has_colors)),
        warnings: RefCell::default(),
        is_denied: false,
        options,
    };
    let config = terminal.config()?;
    let mut editor = Editor::new(&config, &terminal.options.workspace, terminal.options.has_colors)?;
    terminal.greet(&config);
    if terminal.options.session.is_some() {
        terminal.recall(&terminal.session)?;
    }
    if let Some(prompt) = first_prompt {
        terminal.screen.borrow_mut().prompt(prompt);
    }
    let mut pending = first_prompt.map(String::from);
    while !terminal.tty.is_ending() {
        let line = match pending.take() {
            Some(prompt) => Some(prompt),
            None => terminal.tty.while_editing(|| editor.read())?,
        };
        let Some(line) = line else { break };
        if let Ok(key) = terminal.config().and_then(|config| Key::read(&config)) {
            editor.save(&line, &key);
        }
        match terminal.take(line.trim()) {
            Ok(ControlFlow::Break(())) => break,
            Ok(ControlFlow::Continue(())) => {}
            Err(error) => terminal.screen.borrow_mut().problem(&error.message),
        }
    }
    if session::path(&config.home, &terminal.session).exists() {
        terminal.screen.borrow_mut().note(&format!("Resume with: forge-agent --session {}", terminal.session));
    }
    Ok(match (terminal.tty.is_ending(), terminal.is_denied) {
        (true, _) => Exit::Interrupted,
        (_, true) => Exit::Denied,
        _ => Exit::Done,
    })
}

fn new_session() -> String {
    format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%d"), &uuid::Uuid::new_v4().simple().to_string()[..8])
}

impl Terminal {
    fn config(&self) -> Result<Config> {
        self.config_with(self.options.layers.clone())
    }

    fn config_with(&self, layers: [Layer; 2]) -> Result<Config> {
        let Options { workspace, is_trusted, programs, .. } = &self.options;
        let config = Config::load(workspace, layers, *is_trusted, &|message| self.warn(message))?;
        Ok(Config { map_server: programs.as_ref().map(|directory| directory.join("forge-mcp")), ..config })
    }

    fn warn(&self, message: &str) {
        if self.warnings.borrow_mut().insert(message.to_owned()) {
            self.screen.borrow_mut().problem(&format!("warning: {message}"));
        }
    }

    fn say(&self, text: &str) {
        self.screen.borrow_mut().plain(text);
    }

    fn person(&self) -> Person<'_> {
        Person { tty: &self.tty, screen: &self.screen }
    }

    fn greet(&self, config: &Config) {
        let (mut screen, connection) = (self.screen.borrow_mut(), &config.connection);
        screen.title(&format!("forge-agent in {}", self.options.workspace.root().display()));
        screen.note(&match &connection.model {
            Some(model) => format!("{model} at {}", connection.server.address()),
            None => "No model is named yet. /model chooses one, and /login stores its key.".into(),
        });
        if self.options.programs.is_some() {
            screen.plain(
                "\nThe model has a map of this repository, from page to request to handler to test.\n\
                 Ask what a change would break, or which tests reach it. /map shows you the map.",
            );
        }
        screen.note("\n/ lists the commands, @ names a file, Ctrl+C stops a run, Ctrl+D leaves.\n");
    }

    /// Shows where a session stands, if it has begun.
    fn recall(&self, id: &str) -> Result<()> {
        let session = session::Session::open(&crate::config::home()?, id, self.options.workspace.root())?;
        if let Some(turn) = session.turns().last() {
            let mut screen = self.screen.borrow_mut();
            screen.note(&format!("Resumed {id} at turn {}:", session.turns().len()));
            screen.prompt(&turn.user);
            screen.answer(&turn.assistant);
        }
        Ok(())
    }

    fn take(&mut self, line: &str) -> Result<ControlFlow<()>> {
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match word.strip_prefix('/') {
            // A prompt may begin with a path or a route.
            Some(name) if !name.contains('/') => return self.command(name, rest.trim()),
            _ if line.is_empty() => {}
            _ => self.ask(line)?,
        }
        Ok(ControlFlow::Continue(()))
    }

    fn ask(&mut self, prompt: &str) -> Result<()> {
        let ending = self.run(Goal::Answer { prompt, images: &self.options.images })?;
        self.options.images.clear();
        self.is_denied = ending == Exit::Denied;
        Ok(())
    }

    /// Fails only if the run cannot start. How it ends is on the screen.
    fn run(&self, goal: Goal) -> Result<Exit> {
        let config = self.config()?;
        let own_trace = session::trace_path(&self.session)?;
        let path = self.options.trace.as_deref().unwrap_or(&own_trace);
        let directory = own_trace.parent().unwrap_or(Path::new("."));
        private::create_directory(directory)
            .map_err(|cause| Error::failed(format!("cannot make {}: {cause}", directory.display())))?;
        let trace = Some(Trace { path, appends: true });
        let task = Task { goal, session: Some(&self.session), trace, wants_deltas: true };
        let show = &mut |record: &Record, _: &_, _: &str| {
            self.screen.borrow_mut().show(record);
            Ok(())
        };
        let (warn, person) = (&|message: &str| self.warn(message), self.person());
        let audience = Audience { show, warn, person: Some(&person), interrupt: self.tty.interrupt() };
        let exit = match run_before(audience, &task, self.options.workspace.clone(), &config) {
            Ok(()) => Exit::Done,
            Err(error) if error.kind == ErrorKind::BadInput => return Err(error),
            Err(error) => {
                if error.kind != ErrorKind::Interrupted {
                    self.screen.borrow_mut().problem(&error.message);
                }
                error.kind.into()
            }
        };
        self.say("");
        Ok(exit)
    }
}
