//! Models as people name them on a command line. Start at [`Models::choose`].

use std::collections::BTreeMap;

use forge_records::{Error, Result, values::Name};
use forge_roles::{Model, Setting};
use serde::{Deserialize, Serialize};

use crate::{Models, Role, Tier, Tiers};

/// A model's own name may hold a colon, as `qwen3:8b` does, so only one of these at its end is an effort.
const EFFORTS: [&str; 8] = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"];

/// What the user asks for in place of the models file's choices. Each is `HARNESS:MODEL[:EFFORT]` or an alias.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choice {
    pub worker: Option<String>,
    pub reviewer: Option<String>,
    pub planner: Option<String>,
}

impl Choice {
    /// With `earlier`'s choice for each role that has none here.
    pub fn or(self, earlier: &Self) -> Self {
        let Self { worker, reviewer, planner } = earlier.clone();
        Self { worker: self.worker.or(worker), reviewer: self.reviewer.or(reviewer), planner: self.planner.or(planner) }
    }
}

impl Models {
    /// A chosen worker or reviewer is that of every tier.
    pub fn choose(&mut self, choice: &Choice) -> Result<()> {
        if let Some(name) = &choice.worker {
            let worker = self.named(name, Role::Worker)?;
            let Tiers { low, medium, high } = self.file.tiers.get_or_insert_with(Tiers::new);
            for tier in [low, medium, high] {
                let reviewer = tier.take().and_then(|earlier| earlier.reviewer);
                *tier = Some(Tier { reviewer, ..Tier::new(worker.clone()) });
            }
        }
        if let Some(name) = &choice.reviewer {
            self.file.reviewer = Some(self.named(name, Role::Reviewer)?);
            if let Some(Tiers { low, medium, high }) = &mut self.file.tiers {
                for tier in [low, medium, high].into_iter().flatten() {
                    tier.reviewer = None;
                }
            }
        }
        if let Some(name) = &choice.planner {
            self.file.planner = Some(self.named(name, Role::Planner)?);
        }
        Ok(())
    }

    /// The model of an alias, or of `HARNESS:MODEL[:EFFORT]`. It is refused unless its harness can run it.
    pub fn named(&self, name: &str, role: Role) -> Result<Model> {
        let model = self.parse(name, role)?;
        self.agent(&model, role, false)?;
        Ok(model)
    }

    /// Like [`Self::named`], for a model that is still to get further settings.
    pub fn parse(&self, name: &str, role: Role) -> Result<Model> {
        if let Some(model) = self.alias(name) {
            return Ok(model.clone());
        }
        let model = name.split_once(':').and_then(|(harness, rest)| model_of(harness, rest));
        model.ok_or_else(|| {
            let aliases: Vec<&str> = self.file.aliases.iter().flat_map(BTreeMap::keys).map(|name| &**name).collect();
            let known = if aliases.is_empty() { String::new() } else { format!(", or one of {}", aliases.join(", ")) };
            Error::input(format!(
                "the {role} {name:?} is no model; write HARNESS:MODEL[:EFFORT], such as claude:opus:high{known}"
            ))
        })
    }

    pub fn alias(&self, name: &str) -> Option<&Model> {
        self.file.aliases.as_ref()?.get(&name.into())
    }

    /// The tiers and the reviewer that a harness suggests, if it does.
    pub fn suggested_by(&self, name: &str) -> Option<(Tiers, Model)> {
        let any_model = model_of(name, "model")?;
        let harness = self.file.harness_of(&any_model, &self.here, |_, _| {})?;
        let suggested = harness.field(|layer| layer.suggested.as_ref())?;
        let tier = |model: &str| model_of(name, model).map(Tier::new);
        let tiers = Tiers { low: tier(&suggested.low), medium: tier(&suggested.medium), high: tier(&suggested.high) };
        Some((tiers, model_of(name, &suggested.reviewer)?))
    }
}

/// `text` is `MODEL[:EFFORT]`.
fn model_of(harness: &str, text: &str) -> Option<Model> {
    let (mut name, mut settings) = (text, BTreeMap::new());
    if let Some((start, effort)) = text.rsplit_once(':')
        && EFFORTS.contains(&effort)
    {
        name = start;
        settings.insert("effort".into(), Setting(effort.into()));
    }
    if harness.is_empty() || !Name::is_valid(name) {
        return None;
    }
    Some(Model::new(harness.into(), name.into(), settings))
}
