//! A harness that is ready for use: its definition on top of the one that it extends.

use std::{
    env,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use forge_records::{Error, Result};
use forge_system::unix;

use crate::definition::{Definition, Setting};

const SHIPPED: [(&str, &str); 4] = [
    ("forge-agent", include_str!("../shipped/forge-agent.json")),
    ("codex", include_str!("../shipped/codex.json")),
    ("claude", include_str!("../shipped/claude.json")),
    ("opencode", include_str!("../shipped/opencode.json")),
];

pub(crate) fn shipped_names() -> impl Iterator<Item = &'static str> {
    SHIPPED.into_iter().map(|(name, _)| name)
}

fn shipped(name: &str) -> Option<Definition> {
    let (_, text) = SHIPPED.into_iter().find(|(known, _)| *known == name)?;
    Some(serde_json::from_str(text).expect("the tests read each shipped harness"))
}

/// A script of the user's may wrap any agent, so every harness is taken to read what a shipped one does.
pub(crate) fn shipped_instructions() -> Vec<String> {
    let definitions = shipped_names().filter_map(shipped);
    definitions.flat_map(|it| it.instructions.unwrap_or_default()).map(|path| path.normalized()).collect()
}

#[derive(Clone, Debug)]
pub(crate) struct Harness {
    /// The one that is extended comes first.
    pub layers: Vec<Definition>,
    /// The directory of the models file.
    pub here: PathBuf,
}

impl Harness {
    /// The user's `own` definition displaces a shipped one of the same name.
    pub fn named(name: &str, own: Option<&Definition>, here: &Path) -> Option<Self> {
        let base = own.map_or(Some(name), |own| own.extends.as_deref()).and_then(shipped);
        let layers: Vec<Definition> = base.into_iter().chain(own.cloned()).collect();
        (!layers.is_empty()).then(|| Self { layers, here: here.to_owned() })
    }

    /// The field of the topmost layer that has it.
    pub fn field<'a, T>(&'a self, field: impl Fn(&'a Definition) -> Option<T>) -> Option<T> {
        self.layers.iter().rev().find_map(field)
    }

    pub fn settings(&self) -> impl Iterator<Item = (&str, &Setting)> {
        let all = self.layers.iter().rev().flat_map(|layer| layer.settings.iter().flatten());
        all.map(|(name, setting)| (&**name, setting))
    }

    pub fn setting(&self, name: &str) -> Option<&Setting> {
        self.settings().find_map(|(known, setting)| (known == name).then_some(setting))
    }

    /// Finds the program here and not in the call's directory, where a worker could have put another.
    pub fn program(&self) -> Result<PathBuf> {
        let name = self.field(|layer| layer.command.as_ref()?.first()).map_or("", String::as_str);
        let (places, advice) = if name.contains('/') {
            (vec![self.here.clone()], "is no executable file, taken from the directory of the models file")
        } else {
            // One installation's tools belong together, whether or not it is on the path.
            let beside = env::current_exe().ok().filter(|_| name.starts_with("forge-"));
            let beside = beside.and_then(|program| program.parent().map(Path::to_owned));
            (beside.into_iter().chain(search_path()).collect(), "is not on PATH; install it")
        };
        let is_executable =
            |path: &PathBuf| fs::metadata(path).is_ok_and(|it| it.is_file() && unix::mode(&it) & 0o111 != 0);
        let found = places.iter().map(|place| place.join(name.trim_start_matches("{here}/"))).find(is_executable);
        let program = found.ok_or_else(|| Error::input(format!("the program {name} {advice}")))?;
        match interpreter_fault(&program) {
            Some(fault) => Err(Error::input(format!("the interpreter line (#!) of {name} {fault}"))),
            None => Ok(program),
        }
    }
}

/// Why a script cannot start. The system would say only "No such file or directory", as if of the script itself.
fn interpreter_fault(program: &Path) -> Option<String> {
    const LONGEST_LINE: u64 = 512;
    let mut start = Vec::new();
    File::open(program).ok()?.take(LONGEST_LINE).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let (line, _) = start.strip_prefix("#!")?.split_once('\n')?;
    // After an option, the carriage return is no part of a program's name, and some interpreters put up with it.
    if line.ends_with('\r') && !line.contains(" -") {
        return Some("ends in CRLF; save the script with LF line ends".to_owned());
    }
    let interpreter = Path::new(line.split_whitespace().next()?);
    (interpreter.is_absolute() && !interpreter.exists())
        .then(|| format!("names {}, which does not exist", interpreter.display()))
}

/// The directories of `PATH` that mean the same wherever a command starts.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let directories = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&directories).filter_map(|directory| std::path::absolute(directory).ok()).collect()
}
