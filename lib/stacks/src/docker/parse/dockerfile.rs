//! The stages of a Dockerfile.

use forge_parse::{FactsBuilder, Str, config::is_plain_value};
use forge_records::graph::{Location, Position};
use parse_dockerfile::{Flag, FromInstruction, Instruction, Source, UnescapedString};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{interpolate, is_name_character};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dockerfile {
    pub stages: Vec<Stage>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Stage {
    /// In lower case, or empty.
    pub name: Str,
    pub location: Location,
    /// An image, or the name of an earlier stage.
    pub base: (Str, Position),
    pub ports: Vec<Str>,
    /// The stages, by name or number, and the images that it takes files from.
    pub copied_stages: Vec<(Str, Position)>,
    /// The paths and patterns in the build context that it takes.
    pub copied_paths: Vec<(Str, Position)>,
}

struct Reader<'a, 'text> {
    builder: &'a mut FactsBuilder<'text>,
    stages: Vec<Stage>,
    /// Values of `ARG` and `ENV`. One reaches the facts only as part of an image or a port.
    variables: FxHashMap<String, String>,
    /// Those from before the first stage, which are all that `FROM` sees.
    global_variables: FxHashMap<String, String>,
}

pub(super) fn read(builder: &mut FactsBuilder) -> Dockerfile {
    let instructions = parse_dockerfile::parse_iter(builder.text);
    let (variables, global_variables) = Default::default();
    let mut reader = Reader { builder, stages: Vec::new(), variables, global_variables };
    let outcome = instructions.and_then(|mut all| all.try_for_each(|it| it.map(|it| reader.read(&it))));
    reader.end_stage(reader.builder.text.len());
    if let Err(error) = outcome {
        // The parser's own message can quote the file.
        reader.builder.error(
            "syntax-error",
            None,
            &format!("line {}: the instruction is malformed", error.line().max(1)),
        );
    }
    Dockerfile { stages: reader.stages }
}

impl Reader<'_, '_> {
    fn read(&mut self, instruction: &Instruction) {
        match instruction {
            Instruction::From(from) => self.start_stage(from),
            Instruction::Arg(it) => self.assign(&it.arguments.value),
            Instruction::Env(it) => self.assign(&it.arguments.value),
            Instruction::Copy(it) => self.copy(&it.options, &it.src),
            Instruction::Add(it) => self.copy(&it.options, &it.src),
            Instruction::Run(it) => flag_values(&it.options, "mount").for_each(|mount| self.mount(mount)),
            Instruction::Expose(expose) => {
                for port in &expose.arguments {
                    let value = expand(&port.value, &self.variables);
                    let value =
                        if value.starts_with(|first: char| first.is_ascii_digit()) { &*value } else { &*port.value };
                    let (port, _) = self.placed(value.trim_end_matches("/tcp"), port);
                    self.stages.last_mut().into_iter().for_each(|stage| stage.ports.push(port));
                }
            }
            _ => {}
        }
    }

    fn start_stage(&mut self, from: &FromInstruction) {
        self.end_stage(from.from.span.start);
        let name = from.as_.as_ref().map(|(_, name)| name);
        let stage = Stage {
            name: self.builder.intern(&name.map(|name| name.value.to_lowercase()).unwrap_or_default()),
            location: self.builder.lines.location(name.unwrap_or(&from.image).span.start, from.from.span.clone()),
            base: self.placed(&expand(&from.image.value, &self.global_variables), &from.image),
            ports: Vec::new(),
            copied_stages: Vec::new(),
            copied_paths: Vec::new(),
        };
        self.stages.push(stage);
    }

    fn end_stage(&mut self, end: usize) {
        if let Some(stage) = self.stages.last_mut() {
            stage.location.end_line = self.builder.lines.line(self.builder.text[..end].trim_end().len());
        }
    }

    fn assign(&mut self, arguments: &str) {
        let variables = if self.stages.is_empty() { &mut self.global_variables } else { &mut self.variables };
        for (name, value) in assignments(arguments) {
            let Some(value) = value else { continue };
            variables.insert(name.to_owned(), expand(value.trim_matches(['"', '\'']), variables));
        }
    }

    fn copy(&mut self, options: &[Flag], sources: &[Source]) {
        if let Some(from) = flag_values(options, "from").next() {
            return self.take_stage(&from.value, from);
        }
        for source in sources {
            if let Source::Path(path) = source {
                self.take_path(&path.value, path);
            }
        }
    }

    fn mount(&mut self, mount: &UnescapedString) {
        let option = |name: &str| mount.value.split(',').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        if let Some(from) = option("from") {
            self.take_stage(from, mount);
        } else if option("type").is_none_or(|kind| kind == "bind") {
            self.take_path(option("source").or_else(|| option("src")).unwrap_or("."), mount);
        }
    }

    fn take_stage(&mut self, name: &str, at: &UnescapedString) {
        let source = self.placed(name, at);
        self.stages.last_mut().into_iter().for_each(|stage| stage.copied_stages.push(source));
    }

    fn take_path(&mut self, path: &str, at: &UnescapedString) {
        // A URL is no file of the repository, and can hold a token.
        if !path.contains([':', '$']) {
            let source = self.placed(path, at);
            self.stages.last_mut().into_iter().for_each(|stage| stage.copied_paths.push(source));
        }
    }

    fn placed(&mut self, value: &str, at: &UnescapedString) -> (Str, Position) {
        let value = if is_plain_value(value) { value } else { "" };
        (self.builder.intern(value), self.builder.lines.position(at.span.start))
    }
}

fn flag_values<'a, 't>(options: &'a [Flag<'t>], name: &str) -> impl Iterator<Item = &'a UnescapedString<'t>> {
    options.iter().filter(move |flag| flag.name.value == name).filter_map(|flag| flag.value.as_ref())
}

/// Fills in both `$NAME` and `${NAME}`.
fn expand(text: &str, variables: &FxHashMap<String, String>) -> String {
    let mut pieces = text.trim_matches('"').split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find(|it| !is_name_character(it)).unwrap_or(piece.len()));
        braced.extend(if name.is_empty() { ["$", "", "", rest] } else { ["${", name, "}", rest] });
    }
    interpolate(&braced, &|name| variables.get(name).cloned())
}

/// The names that the arguments of `ENV`, `ARG` or `LABEL` assign, each with its value as written.
pub(crate) fn assignments(arguments: &str) -> Vec<(&str, Option<&str>)> {
    let mut words = Vec::new();
    let (mut start, mut quote, mut is_escaped, mut is_comment) = (0, None, false, false);
    for (at, character) in arguments.char_indices().chain([(arguments.len(), '\n')]) {
        is_comment = (is_comment || (character == '#' && start == at)) && character != '\n';
        let ends_word = character == '\n' || (character.is_whitespace() && !is_escaped);
        if is_comment || (quote.is_none() && ends_word) {
            words.push(arguments[start..at].trim_end_matches(['\\', '\r']));
            start = at + character.len_utf8();
        } else if !is_escaped && matches!(character, '"' | '\'') && quote.is_none_or(|open| open == character) {
            quote = quote.xor(Some(character));
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    words.retain(|word| !word.is_empty());
    match words.first() {
        // In the older form, all that follows the name is its value.
        Some(&name) if !name.contains('=') => vec![(name, None)],
        _ => words.iter().filter_map(|word| word.split_once('=')).map(|(name, value)| (name, Some(value))).collect(),
    }
}
