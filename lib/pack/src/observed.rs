//! The facts of a runtime report in a packet. They get only the room that the map's own answer leaves.

use forge_observe::runtime::{ObservedFact, Report};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Packet;

const MOST_FACTS: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PacketRuntime {
    pub report_id: String,
    pub environment_id: String,
    pub phase: RuntimePhase,
    /// Those with most words of the task first.
    pub facts: Vec<ObservedFact>,
    /// How many more have some.
    pub omitted: usize,
}

/// The report was made from files equal to those that the packet describes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RuntimePhase {
    SourceObservedMatchingInput,
}

pub fn add(packet: &mut Packet, report: &Report, task: &str, max_chars: usize) {
    let mut matches = report.matches(task, &[]);
    matches.retain(|found| found.words > 0);
    for count in (0..=matches.len().min(MOST_FACTS)).rev() {
        packet.runtime = Some(PacketRuntime {
            report_id: report.report_id.clone(),
            environment_id: report.environment_id.0.clone(),
            phase: RuntimePhase::SourceObservedMatchingInput,
            facts: matches[..count].iter().map(|found| found.fact()).collect(),
            omitted: matches.len() - count,
        });
        if packet.size() <= max_chars {
            return;
        }
    }
    packet.runtime = None;
}
