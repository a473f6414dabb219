//! A harness as people write it. Start at [`Definition`].
//!
//! The least one is `{"command": ["./agent.sh"]}`, for a script that reads its prompt from standard input, works in
//! the current directory, and prints `{"answer": "…"}`.

use std::collections::BTreeMap;

use forge_jq::Jq;
use forge_records::{
    typed::{Check, Problems},
    values::{RelativePath, SettingName},
};
use serde_json::Value;

use crate::{
    harness,
    launch::{COMMON_PLACEHOLDERS, VALUE_PLACEHOLDER},
    timeout,
};

forge_records::object! {
    /// How to start a coding agent and read its events.
    ///
    /// In arguments, variables and files, `{model}`, `{role}`, `{directory}`, `{home}` (a private directory of the call)
    /// and `{here}` (the directory of the models file) are replaced.
    Definition {;
        /// The shipped harness that this one adds to.
        extends: String,
        /// The program and its first arguments, for no shell. With `extends`, it takes the place of the program alone.
        command: Vec<String>,
        /// An object is passed as JSON.
        environment: BTreeMap<String, Value>,
        /// Written under `{home}`. An object is written as TOML if the name ends in `.toml`, and else as JSON.
        files: BTreeMap<RelativePath, Value>,
        /// Added for a worker.
        worker: Part,
        /// Added for a reviewer or a planner, which should not be able to write.
        reviewer: Part,
        /// Added last, when the user turns the agent's sandbox off.
        bypass: Part,
        /// Added for each variable that the user lets commands have. `{value}` stands for its name.
        pass_env: Part,
        /// Added for the program of each check that a worker may run. `{value}` stands for the program.
        check: Part,
        /// The name of a model that leaves the choice to the agent. Each argument that ends in `{model}`, and each field
        /// that is only `{model}`, is then left out.
        own_model: String,
        /// The models that `init` writes, each as `MODEL[:EFFORT]`.
        suggested: Suggested,
        /// The settings of a model that the harness can apply. Any other is refused.
        settings: BTreeMap<SettingName, Setting>,
        /// The variables from which the agent takes a key.
        credentials: Vec<String>,
        /// The files and directories from which the agent takes instructions, skills or settings, at any depth.
        instructions: Vec<RelativePath>,
        /// The file in which the agent keeps its login, from the home directory.
        login: RelativePath,
        /// The exit codes of a run that came to its end. The default is `[0]`.
        completed_exits: Vec<u8>,
        probe: Probe,
        /// Without any, an event's own `session`, `model`, `answer`, `usage`, `read`, `tool`, `refusal` and `failure` are
        /// taken.
        filters: Filters,
    }
}

forge_records::object! {
    /// An addition to the command line. Objects are merged with earlier ones, field by field.
    Part {;
        arguments: Vec<String>,
        environment: BTreeMap<String, Value>,
        files: BTreeMap<RelativePath, Value>,
    }
}

forge_records::object! {
    /// How one setting is applied. `{value}` stands for its value.
    Setting {;
        arguments: Vec<String>,
        environment: BTreeMap<String, Value>,
        files: BTreeMap<RelativePath, Value>,
        /// The only values that the agent honours.
        values: Vec<Value>,
        /// Another setting, without which this one would have no effect.
        needs: SettingName,
        /// Whether its value is the name of a variable that holds a key.
        names_credential: bool,
        /// The variable in which the agent expects the key that this setting names, if it cannot be told another.
        key_goes_to: String,
        /// Whether its value is the URL of another server, which gets neither the `credentials` nor the `login`.
        names_server: bool,
    }
}

forge_records::object! {
    /// A worker for each tier, and a model that plans and reviews.
    Suggested {
        low: String,
        medium: String,
        high: String,
        reviewer: String;
    }
}

forge_records::object! {
    /// How the program is tested before any work starts.
    Probe {;
        /// The arguments that print its version.
        version: Vec<String>,
        /// The arguments that print its help, which must name each `--flag` of the command line.
        help: Vec<String>,
        /// The version that the harness is known to work with.
        tried: String,
    }
}

forge_records::object! {
    /// jq filters, each run on every event. A result of `null` or `false` says nothing.
    Filters {;
        /// The id of the session.
        session: String,
        /// The name that the model resolved to.
        model: String,
        /// The agent's words. The last counts.
        answer: String,
        /// `{inputTokens, outputTokens, cachedInputTokens}`. The results are summed.
        usage: String,
        /// `{path, chars}`, for each file that a read tool gave to the model.
        read: String,
        /// `"shell"` or `"search"` if such a tool ran, and any other word for another tool.
        tool: String,
        /// A few words on each call of a tool that the agent was not allowed to make.
        refusal: String,
        /// `{message, status, class, retryAfter}`, each optional. `status` is the provider's HTTP status.
        failure: String,
        /// True for an event which shows that the agent got over an earlier failure. Its exit code then does not count.
        recovery: String,
        /// True for the last event of a run.
        end: String,
    }
}

impl Filters {
    /// Each filter under the name of its field.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("session", &self.session),
            ("model", &self.model),
            ("answer", &self.answer),
            ("usage", &self.usage),
            ("read", &self.read),
            ("tool", &self.tool),
            ("refusal", &self.refusal),
            ("failure", &self.failure),
            ("recovery", &self.recovery),
            ("end", &self.end),
        ];
        all.into_iter().filter_map(|(name, filter)| Some((name, filter.as_deref()?)))
    }
}

impl Definition {
    /// What every call has, whatever its role and settings.
    pub(crate) fn part(&self) -> Part {
        let arguments = self.command.as_ref().and_then(|command| command.get(1..)).map(<[_]>::to_vec);
        Part { arguments, environment: self.environment.clone(), files: self.files.clone() }
    }
}

impl Setting {
    pub(crate) fn part(&self) -> Part {
        Part { arguments: self.arguments.clone(), environment: self.environment.clone(), files: self.files.clone() }
    }
}

impl Check for Definition {
    fn check(&self, problems: &mut Problems) {
        let is_known = self.extends.as_deref().is_none_or(|name| harness::shipped_names().any(|known| known == name));
        let known = harness::shipped_names().collect::<Vec<_>>().join(", ");
        problems.require("extends", is_known, &format!("must be one of {known}"));
        match &self.command {
            None if self.extends.is_none() => problems.add("needs a `command`, or a harness that it `extends`"),
            None => {}
            Some(words) => {
                problems.require(
                    "command",
                    words.first().is_some_and(|it| !it.is_empty()),
                    "must start with a program",
                );
            }
        }
        self.part().check(problems);
        check_placeholders("command", self.command.as_deref(), &COMMON_PLACEHOLDERS, problems);
        for (name, part) in [("worker", &self.worker), ("reviewer", &self.reviewer), ("bypass", &self.bypass)] {
            problems.field(name, part);
            let arguments = part.as_ref().and_then(|part| part.arguments.as_deref());
            problems
                .inside(name, |problems| check_placeholders("arguments", arguments, &COMMON_PLACEHOLDERS, problems));
        }
        problems.field("passEnv", &self.pass_env);
        problems.field("check", &self.check);
        problems.field("login", &self.login);
        problems.each("instructions", self.instructions.as_deref().unwrap_or_default(), Check::check);
        problems.inside("settings", |problems| {
            for (name, setting) in self.settings.iter().flatten() {
                problems.field(name, name);
                problems.require(name, name.0 != timeout::SETTING, "is applied by forge itself");
                problems.field(name, &setting.part());
                let (arguments, known) =
                    (setting.arguments.as_deref(), [&COMMON_PLACEHOLDERS[..], &[VALUE_PLACEHOLDER]].concat());
                problems.inside(&**name, |problems| check_placeholders("arguments", arguments, &known, problems));
            }
        });
        problems.inside("filters", |problems| {
            for (name, filter) in self.filters.iter().flat_map(Filters::named) {
                if let Err(error) = Jq::compile("jq", filter, false) {
                    problems.require(name, false, &error.message);
                }
            }
        });
    }
}

/// Refuses a word that is one name in braces, and none of the `known`. Braces within a word may be a script's own.
fn check_placeholders(field: &str, words: Option<&[String]>, known: &[&str], problems: &mut Problems) {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
    };
    problems.each(field, words.unwrap_or_default(), |word, problems| {
        let name = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        if name.is_some_and(is_name) && !known.contains(&word.as_str()) {
            problems.add(format!("{word} is no placeholder; use one of {}", known.join(", ")));
        }
    });
}

impl Check for Part {
    fn check(&self, problems: &mut Problems) {
        problems.inside("environment", |problems| {
            for name in self.environment.iter().flat_map(BTreeMap::keys) {
                problems.require(name, !name.is_empty() && !name.contains(['=', '\0']), "is no name of a variable");
            }
        });
        problems.inside("files", |problems| {
            self.files.iter().flat_map(BTreeMap::keys).for_each(|path| problems.field(path, path));
        });
    }
}
