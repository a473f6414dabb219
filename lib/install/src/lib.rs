//! Adds the MCP server and the skills to coding agents, and takes them out again. Start at [`plan`].
//!
//! A receipt says what was added to each file, so that removal takes that and nothing else.

mod agents;
mod settings;

use std::{
    collections::BTreeMap,
    env, fs, io,
    path::{Path, PathBuf},
};

use forge_records::{Error, Result, digest::Hash};
use forge_system::{homes, private, unix};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::agents::NAMES;
use crate::{agents::Agent, settings::Settings};

const SKILLS: [(&str, &str); 2] = [
    ("forge", include_str!("../../../docs/skill/SKILL.md")),
    ("forge-run", include_str!("../../../docs/skill/forge-run/SKILL.md")),
];

/// What is done, or would be, to one file of one agent.
#[derive(Serialize, JsonSchema)]
pub struct Step {
    pub agent: &'static str,
    pub action: Action,
    /// Null if the agent is absent.
    pub path: Option<PathBuf>,
    /// Why it is kept or refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Update,
    Remove,
    /// It is as it should be.
    None,
    /// The user has written or edited it.
    Keep,
    /// The agent is not installed.
    Skip,
    /// The file cannot be read or edited.
    Refuse,
}

/// What was added to one file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    /// Of the server's entry, or of the skill's text.
    hash: Hash,
    /// The text that was put into a settings file.
    piece: Option<String>,
    is_new_file: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Receipts {
    files: BTreeMap<PathBuf, Receipt>,
    /// Those that had to be made.
    directories: Vec<PathBuf>,
}

pub struct Plan {
    pub steps: Vec<Step>,
    writes: Vec<Write>,
    receipts: Receipts,
    receipts_path: PathBuf,
    removes: bool,
}

struct Write {
    path: PathBuf,
    /// `None` stands for no file.
    before: Option<String>,
    after: Option<String>,
    receipt: Option<Receipt>,
}

/// What is to become of a file.
enum Decision {
    Leave(Action, Option<&'static str>),
    Write(Action, Option<String>, Option<Receipt>),
}

/// Reads the agents' files and writes nothing. An agent among the `names` is taken to be there; with none, all that
/// are there are meant.
pub fn plan(names: &[String], removes: bool) -> Result<Plan> {
    let homeless = || Error::input("there is no home directory");
    let receipts_path = homes::data().ok_or_else(homeless)?.join("installed.json");
    let receipts = match read(&receipts_path).map_err(|cause| Error::unreadable(receipts_path.display(), &cause))? {
        Some(text) => serde_json::from_str(&text)
            .map_err(|cause| Error::input(format!("{} is damaged ({cause}); remove it", receipts_path.display())))?,
        None => Receipts::default(),
    };
    let program = env::current_exe().map_err(|cause| Error::failed(format!("cannot find this program: {cause}")))?;
    let program = program.to_str().ok_or_else(|| Error::input("the path of this program is not UTF-8"))?;
    let mut plan = Plan { steps: Vec::new(), writes: Vec::new(), receipts, receipts_path, removes };
    for agent in agents::all(&env::home_dir().ok_or_else(homeless)?, program) {
        if names.iter().any(|name| name == agent.name) || (names.is_empty() && (removes || agent.is_present())) {
            plan.add_agent(&agent);
        } else if names.is_empty() {
            plan.steps.push(Step { agent: agent.name, action: Action::Skip, path: None, reason: None });
        }
    }
    Ok(plan)
}

impl Plan {
    pub fn has_changes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// A receipt is saved before its file is written and dropped after that is cleared, so a kill loses none.
    pub fn carry_out(&mut self) -> Result<()> {
        for Write { path, before, after, receipt } in std::mem::take(&mut self.writes) {
            if let Some(receipt) = receipt {
                let absent = path.ancestors().skip(1).take_while(|directory| !directory.exists());
                self.receipts.directories.extend(absent.map(Path::to_owned));
                self.receipts.files.insert(path.clone(), receipt);
                self.save_receipts()?;
            }
            if read(&path).ok() != Some(before) {
                return Err(Error::stale(format!("{} has just changed; repeat the command", path.display())));
            }
            write(&path, after.as_deref()).map_err(|cause| unwritable(&path, &cause))?;
            if self.removes {
                self.receipts.files.remove(&path);
                for directory in path.ancestors().skip(1) {
                    // One that holds anything else cannot be removed.
                    if self.receipts.directories.iter().any(|it| it == directory) && fs::remove_dir(directory).is_ok() {
                        self.receipts.directories.retain(|it| it != directory);
                    }
                }
                self.save_receipts()?;
            }
        }
        Ok(())
    }

    fn add_agent(&mut self, agent: &Agent) {
        let is_toml = agent.settings.extension().is_some_and(|extension| extension == "toml");
        let (settings, removes) = (Settings { is_toml, table: agent.table }, self.removes);
        self.add_file(agent, &agent.settings, |text, receipt| {
            if removes {
                remove_server(settings, &agent.server, text.unwrap_or_default(), receipt)
            } else {
                add_server(settings, &agent.server, text, receipt)
            }
        });
        for (name, skill) in SKILLS {
            let path = agent.skills.join(name).join("SKILL.md");
            self.add_file(agent, &path, |text, receipt| Ok(decide_skill(skill, removes, text, receipt)));
        }
    }

    fn add_file(
        &mut self,
        agent: &Agent,
        path: &Path,
        decide: impl FnOnce(Option<&str>, Option<&Receipt>) -> Result<Decision, String>,
    ) {
        let decided = read(path).map_err(|cause| format!("it cannot be read: {cause}")).and_then(|before| {
            let decision = decide(before.as_deref(), self.receipts.files.get(path))?;
            Ok((before, decision))
        });
        let (action, reason) = match decided {
            Err(reason) => (Action::Refuse, Some(reason)),
            Ok((_, Decision::Leave(action, reason))) => (action, reason.map(str::to_owned)),
            Ok((before, Decision::Write(action, after, receipt))) => {
                self.writes.push(Write { path: path.to_owned(), before, after, receipt });
                (action, None)
            }
        };
        self.steps.push(Step { agent: agent.name, action, path: Some(path.to_owned()), reason });
    }

    fn save_receipts(&self) -> Result<()> {
        let text = serde_json::to_vec_pretty(&self.receipts).map_err(io::Error::from);
        let saved = match text {
            Ok(_) if self.receipts.files.is_empty() => write(&self.receipts_path, None),
            text => text.and_then(|text| private::replace(&self.receipts_path, &text)),
        };
        saved.map_err(|cause| unwritable(&self.receipts_path, &cause))
    }
}

fn add_server(
    settings: Settings,
    server: &Value,
    text: Option<&str>,
    receipt: Option<&Receipt>,
) -> Result<Decision, String> {
    let old = text.unwrap_or_default();
    let (action, start, is_new_file) = match (settings.server(old)?, receipt) {
        (None, _) => (Action::Add, old.to_owned(), text.is_none()),
        (Some(found), _) if found == *server => return Ok(Decision::Leave(Action::None, None)),
        (Some(found), Some(receipt)) if receipt.hash == Hash::of_json(&found) => {
            (Action::Update, settings.remove(old, receipt.piece.as_deref())?, receipt.is_new_file)
        }
        (Some(_), _) => return Ok(Decision::Leave(Action::Keep, Some("it has a server named forge of your own"))),
    };
    let (edited, piece) = settings.add(&start, server)?;
    let receipt = Receipt { hash: Hash::of_json(server), piece: Some(piece), is_new_file };
    Ok(Decision::Write(action, Some(edited), Some(receipt)))
}

fn remove_server(
    settings: Settings,
    server: &Value,
    text: &str,
    receipt: Option<&Receipt>,
) -> Result<Decision, String> {
    let Some(found) = settings.server(text)? else { return Ok(Decision::Leave(Action::None, None)) };
    if receipt.is_none() && found != *server {
        return Ok(Decision::Leave(Action::Keep, Some("its server named forge is your own")));
    }
    let edited = settings.remove(text, receipt.and_then(|receipt| receipt.piece.as_deref()))?;
    let is_gone = edited.is_empty() && receipt.is_some_and(|receipt| receipt.is_new_file);
    Ok(Decision::Write(Action::Remove, if is_gone { None } else { Some(edited) }, None))
}

fn decide_skill(skill: &str, removes: bool, text: Option<&str>, receipt: Option<&Receipt>) -> Decision {
    let is_ours = |text: &str| text == skill || receipt.is_some_and(|it| it.hash == Hash::of(text.as_bytes()));
    let receipt = Some(Receipt { hash: Hash::of(skill.as_bytes()), piece: None, is_new_file: true });
    match text {
        Some(text) if !is_ours(text) => Decision::Leave(Action::Keep, Some("you have written or edited it")),
        Some(_) if removes => Decision::Write(Action::Remove, None, None),
        None if removes => Decision::Leave(Action::None, None),
        Some(text) if text == skill => Decision::Leave(Action::None, None),
        Some(_) => Decision::Write(Action::Update, Some(skill.to_owned()), receipt),
        None => Decision::Write(Action::Add, Some(skill.to_owned()), receipt),
    }
}

fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        text => text.map(Some),
    }
}

/// Replaces the file as a whole, or removes it. A link stays one, and the owner and permissions stay.
fn write(path: &Path, text: Option<&str>) -> io::Result<()> {
    let Some(text) = text else { return if path.exists() { fs::remove_file(path) } else { Ok(()) } };
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let draft = private::draft(&path, text.as_bytes())?;
    if let Ok(metadata) = path.metadata() {
        unix::copy_owner(&metadata, draft.as_file())?;
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.as_file().sync_data()?;
    Ok(draft.persist(path).map(drop)?)
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::failed(format!("cannot write {}: {cause}", path.display()))
}
