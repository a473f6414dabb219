//! What a running application exported, set beside the map. Start at [`Report::current`].
//!
//! Reading runs nothing, and observed facts never change the map or what it is sure of.

mod compare;
mod report;

use forge_records::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    compare::{Comparison, KnownTo, compare},
    report::*,
};

/// The budgets that a context may be asked for, in characters.
pub const BUDGETS: std::ops::RangeInclusive<usize> = 256..=16_000;
pub const DEFAULT_BUDGET: usize = 4000;
const LONGEST_QUERY: usize = 8192;

/// The facts of a report that bear on a question, within a budget.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub report_id: String,
    pub environment_id: String,
    #[schemars(with = "String")]
    pub created_at: jiff::Timestamp,
    #[schemars(with = "String")]
    pub expires_at: jiff::Timestamp,
    pub assurance: Observed,
    pub completeness: Completeness,
    pub identities_authenticated: bool,
    pub facts: Vec<ObservedFact>,
    pub limitations: Vec<String>,
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub enum Observed {
    #[serde(rename = "observed-artifact")]
    Artifact,
}

/// A fact, with where it comes from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObservedFact {
    pub kind: FactKind,
    pub name: String,
    pub component: String,
    pub details: Details,
    pub observation_id: String,
    pub artifact_evidence: Vec<ArtifactEvidence>,
}

impl std::fmt::Display for ObservedFact {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.details.describe(self.kind, &self.name))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ArtifactEvidence {
    pub path: String,
    pub digest: String,
}

/// A fact of a report, and how many words of a query it has.
pub struct Match<'a> {
    pub words: usize,
    fact: &'a Fact,
    observation: &'a Observation,
}

impl Report {
    /// The facts of `components`, or of all, sorted by the query's words that they have and then by name.
    pub fn matches(&self, query: &str, components: &[String]) -> Vec<Match<'_>> {
        let query = stems(query);
        let is_wanted =
            |observation: &&Observation| components.is_empty() || components.contains(&observation.component);
        let mut matches = Vec::new();
        for observation in self.observations.iter().filter(is_wanted) {
            matches.extend(observation.facts.iter().map(|fact| {
                let Details { source_path, r#type, service, .. } = &fact.details;
                let texts = [Some(&fact.name), source_path.as_ref(), r#type.as_ref(), service.as_ref()];
                let own: Vec<u32> = texts.into_iter().flatten().flat_map(|text| stems(text)).collect();
                Match { words: query.iter().filter(|word| own.contains(word)).count(), fact, observation }
            }));
        }
        matches.sort_by(|a, b| b.words.cmp(&a.words).then_with(|| a.fact.name.cmp(&b.fact.name)));
        matches
    }

    /// `max_chars` bounds the context as one JSON line.
    pub fn context(&self, query: &str, components: &[String], max_chars: usize) -> Result<Context> {
        if !BUDGETS.contains(&max_chars) || query.chars().count() > LONGEST_QUERY {
            let (least, most) = BUDGETS.into_inner();
            return Err(Error::input(format!(
                "the budget must be {least} to {most} characters, and the query at most {LONGEST_QUERY}"
            )));
        }
        let own =
            self.observations.iter().flat_map(|it| it.limitations.iter().map(|text| format!("{}: {text}", it.id)));
        let mut context = Context {
            report_id: self.report_id.clone(),
            environment_id: self.environment_id.0.clone(),
            created_at: self.created_at,
            expires_at: self.expires_at,
            assurance: Observed::Artifact,
            completeness: self.completeness,
            identities_authenticated: false,
            facts: Vec::new(),
            limitations: self.limitations.iter().cloned().chain(own).collect(),
            truncated: false,
        };
        let header = length(&context) + "\"type\":\"context\",\n".len();
        let mut room = max_chars.checked_sub(header).ok_or_else(|| {
            Error::input(format!("the context's header alone takes {header} characters; raise the budget"))
        })?;
        for fact in self.matches(query, components).iter().map(Match::fact) {
            let Some(rest) = room.checked_sub(length(&fact) + 1) else {
                context.truncated = true;
                break;
            };
            room = rest;
            context.facts.push(fact);
        }
        Ok(context)
    }
}

impl Match<'_> {
    pub fn fact(&self) -> ObservedFact {
        let Fact { kind, name, component, details } = self.fact.clone();
        let artifacts = self.observation.artifacts.iter().filter(|artifact| kind.may_come_from(artifact.format));
        let evidence = artifacts.map(|it| ArtifactEvidence { path: it.path.clone(), digest: it.digest.clone() });
        let observation_id = self.observation.id.clone();
        ObservedFact { kind, name, component, details, observation_id, artifact_evidence: evidence.collect() }
    }
}

fn length(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |text| text.chars().count())
}

fn stems(text: &str) -> Vec<u32> {
    forge_parse::words::text_terms(text).iter().map(|term| term.0).collect()
}
