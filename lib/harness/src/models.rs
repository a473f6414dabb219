//! The file that `--models` names. Start at [`Models::read`].

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use forge_provider::Usage;
use forge_records::{
    Error, Result,
    typed::{Check, Document, Problems},
    values::{Name, Provider},
};
use forge_roles::{LARGEST_DEFINITION, Model};
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Role,
    definition::Definition,
    harness::{self, Harness},
};

forge_records::object! {
    /// Who works and who reviews. A model's `provider` names a harness.
    ModelsFile {;
        /// The user's own, by name.
        harnesses: BTreeMap<Provider, Definition>,
        /// Short names that `--worker`, `--reviewer` and `--planner` take.
        aliases: BTreeMap<Name, Model>,
        /// The model that plans. It is the reviewer by default.
        planner: Model,
        reviewer: Model,
        tiers: Tiers,
        /// By the name of the model. A benchmark reports the cost of each run whose worker has one.
        prices: BTreeMap<Name, Price>,
    }
}

forge_records::object! {
    /// US dollars for a million tokens.
    Price {
        input: f64,
        output: f64;
        /// That of `input` by default.
        cached_input: f64,
    }
}

impl Price {
    /// In US dollars. `None` if a count that it depends on is unknown.
    pub fn of(&self, usage: &Usage) -> Option<f64> {
        let (input, output) = (usage.input_tokens?, usage.output_tokens?);
        let mut cost = input as f64 * self.input + output as f64 * self.output;
        if let Some(price) = self.cached_input {
            cost -= usage.cached_input_tokens.filter(|cached| *cached <= input)? as f64 * (self.input - price);
        }
        Some(cost / 1e6)
    }
}

forge_records::object! {
    Tiers {;
        low: Tier,
        medium: Tier,
        high: Tier,
    }
}

forge_records::object! {
    Tier {
        worker: Model;
        /// More workers, which take turns with the first.
        pool: Vec<Model>,
        /// In place of the file's.
        reviewer: Model,
        /// The model to try in the worker's place.
        neighbour: Model,
    }
}

/// A models file, with the directory that its paths start from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Models {
    pub file: ModelsFile,
    pub here: PathBuf,
}

impl Models {
    /// Where `init` writes the user's own file.
    pub fn default_file() -> Option<PathBuf> {
        Some(forge_system::homes::config()?.join("models.json"))
    }

    /// With no file, there are the shipped harnesses and no models.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let file = path.map(|path| Document::read(path, LARGEST_DEFINITION)?.value()).transpose()?;
        // A pipe has no directory of its own.
        let is_descriptor = |path: &Path| ["/dev/stdin", "/dev/fd"].iter().any(|name| path.starts_with(name));
        let directory = path.filter(|path| path.is_file() && !is_descriptor(path)).and_then(Path::parent);
        let here = Path::new(".").join(directory.unwrap_or(Path::new("")));
        let here = here.canonicalize().map_err(|cause| Error::unreadable(here.display(), &cause))?;
        Ok(Self { file: file.unwrap_or_else(ModelsFile::new), here })
    }

    /// Refuses a model whose harness is unknown, or cannot apply one of its settings. With `bypass`, the agent runs
    /// without its own sandbox.
    pub fn agent(&self, model: &Model, role: Role, bypass: bool) -> Result<Agent> {
        let mut problems = Vec::new();
        match self.file.harness_of(model, &self.here, |field, problem| problems.push(format!("{field}: {problem}"))) {
            Some(harness) if problems.is_empty() => Ok(Agent::new(harness, model.clone(), role, bypass)),
            _ => Err(Error::input(format!("the {role} {} cannot be used: {}", model.name, problems.join("; ")))),
        }
    }

    /// The names of the shipped harnesses, then those of the user's.
    pub fn harness_names(&self) -> Vec<&str> {
        self.file.harness_names()
    }
}

impl Tier {
    /// The worker and its pool, in the order of their turns.
    pub fn workers(&self) -> Vec<&Model> {
        let mut workers = vec![&self.worker];
        workers.extend(self.pool.iter().flatten());
        workers
    }
}

impl Tiers {
    pub fn all_of(worker: &Model) -> Self {
        let tier = Some(Tier::new(worker.clone()));
        Self { low: tier.clone(), medium: tier.clone(), high: tier }
    }

    /// The tiers that are there, each under its name.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &Tier)> {
        let all = [("low", &self.low), ("medium", &self.medium), ("high", &self.high)];
        all.into_iter().filter_map(|(name, tier)| Some((name, tier.as_ref()?)))
    }
}

impl ModelsFile {
    /// `name` is `low`, `medium` or `high`.
    pub fn tier(&self, name: &str) -> Option<&Tier> {
        self.tiers.as_ref()?.named().find_map(|(known, tier)| (known == name).then_some(tier))
    }

    /// Every model that the file names.
    pub fn models(&self) -> Vec<&Model> {
        let mut models = Vec::new();
        for (_, tier) in self.tiers.iter().flat_map(Tiers::named) {
            models.extend(tier.workers());
            models.extend(&tier.neighbour);
            models.extend(&tier.reviewer);
        }
        models.extend(&self.reviewer);
        models.extend(&self.planner);
        models.extend(self.aliases.iter().flat_map(BTreeMap::values));
        models
    }

    fn harness_names(&self) -> Vec<&str> {
        let own = self.harnesses.iter().flat_map(BTreeMap::keys).map(|name| &**name);
        let own = own.filter(|name| harness::shipped_names().all(|shipped| shipped != *name));
        harness::shipped_names().map(|name| -> &str { name }).chain(own).collect()
    }

    /// Passes each field of the model that cannot be applied to `refuse`, with the reason.
    pub(crate) fn harness_of(&self, model: &Model, here: &Path, mut refuse: impl FnMut(&str, &str)) -> Option<Harness> {
        let own = self.harnesses.as_ref().and_then(|own| own.get(&model.provider));
        let Some(harness) = Harness::named(&model.provider, own, here) else {
            let known = self.harness_names().join(", ");
            refuse("provider", &format!("{} names no harness; use one of {known}, or define it", model.provider));
            return None;
        };
        for (name, value) in &model.settings {
            if let Some(reason) = crate::launch::refusal(&harness, model, name, &value.0) {
                refuse(&format!("settings.{name}"), &reason);
            }
        }
        Some(harness)
    }

    fn check_model(&self, name: &str, model: Option<&Model>, problems: &mut Problems) {
        if let Some(model) = model {
            problems.inside(name, |problems| self.check_applies(model, problems));
        }
    }

    fn check_applies(&self, model: &Model, problems: &mut Problems) {
        model.check(problems);
        self.harness_of(model, Path::new(""), |field, problem| problems.require(field, false, problem));
    }
}

impl Check for ModelsFile {
    fn check(&self, problems: &mut Problems) {
        problems.inside("harnesses", |problems| {
            for (name, definition) in self.harnesses.iter().flatten() {
                problems.field(name, name);
                problems.field(name, definition);
            }
        });
        problems.inside("prices", |problems| {
            for (name, price) in self.prices.iter().flatten() {
                let rates = [price.input, price.output, price.cached_input.unwrap_or_default()];
                problems.require(name, rates.iter().all(|rate| *rate >= 0.0), "must not be negative");
            }
        });
        self.check_model("reviewer", self.reviewer.as_ref(), problems);
        self.check_model("planner", self.planner.as_ref(), problems);
        problems.inside("aliases", |problems| {
            for (name, model) in self.aliases.iter().flatten() {
                problems.field(name, name);
                self.check_model(name, Some(model), problems);
            }
        });
        problems.inside("tiers", |problems| {
            for (name, tier) in self.tiers.iter().flat_map(Tiers::named) {
                problems.inside(name, |problems| {
                    self.check_model("worker", Some(&tier.worker), problems);
                    self.check_model("neighbour", tier.neighbour.as_ref(), problems);
                    self.check_model("reviewer", tier.reviewer.as_ref(), problems);
                    problems.each("pool", tier.pool.as_deref().unwrap_or_default(), |model, problems| {
                        self.check_applies(model, problems);
                    });
                });
            }
        });
    }
}
