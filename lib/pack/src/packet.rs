//! The packet, as it is printed and read back.

use forge_rank::history::HistorySummary;
use forge_records::graph::{Assurance, EdgeKind, FileStatus, NodeKind, Resolution};
use forge_select::checks::Suggestion;
use forge_store::Freshness;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::observed::PacketRuntime;

/// What to read for one task, within a budget of characters.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Packet {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The task. A long one is cut, and ends with `…`.
    pub task: String,
    pub snapshot_id: String,
    pub freshness: Freshness,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    pub history: HistorySummary,
    /// The files, directories and globs that may be edited.
    pub write_scope: Vec<String>,
    /// Says so when nothing matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Best first.
    pub files: Vec<PacketFile>,
    /// Ways through the leading symbols, such as from a page to a handler. Each step runs the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<Vec<String>>,
    /// Empty in a packet with code.
    pub relations: Vec<Relation>,
    pub tests: Vec<PacketTest>,
    pub checks: Vec<Suggestion>,
    /// Present while a runtime report holds for the tree, if there is room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<PacketRuntime>,
    pub verification: Verification,
    pub coverage: PacketCoverage,
    pub omitted: Omitted,
    /// Whether anything was omitted.
    pub truncated: bool,
}

/// Which tree a packet describes, when work happens in clones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Phase {
    Source,
    PreparedInput,
}

/// A packet suggests tests and checks, and runs none.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verification {
    NotExecuted,
}

/// An outline gives `access`, `reasons` and `symbols` for every file. A packet with code leaves out what says nothing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PacketFile {
    pub path: String,
    /// Absent means `write-scope`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// Absent for a file that was analyzed whole. Beside code, only `error` is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<FileStatus>,
    /// Beside code, only those that the path and the code do not show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasons: Option<Vec<String>>,
    /// Beside code, only for a file whose own cannot be shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbols: Option<Vec<PacketSymbol>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<Excerpt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    WriteScope,
    ReadOnly,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PacketSymbol {
    pub name: String,
    /// What follows `#` in its id, where that is not the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Absent for a plain declaration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<NodeKind>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub signature: String,
    /// The first and the last.
    pub lines: [u32; 2],
}

/// Text of a file, checked against the map's hash. The values of a configuration file are blanked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// The first and the last.
    pub lines: [u32; 2],
    /// The function that it starts in, if that is declared further up.
    #[serde(default, rename = "in", skip_serializing_if = "Option::is_none")]
    pub inside: Option<String>,
    /// One line for each of the file's. An import or a block comment is left empty, and each level of indentation is
    /// one space.
    pub text: String,
}

/// An edge of the map. Each end is the id of a file or symbol of the packet.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Relation {
    pub kind: EdgeKind,
    pub from: String,
    pub to: String,
    pub assurance: Assurance,
    /// Absent when it is complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
}

/// A test case with an edge to one of the leading symbols. That is no proof of coverage.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PacketTest {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub kind: EdgeKind,
    /// The name of what it reaches.
    pub target: String,
    pub assurance: Assurance,
}

/// How much of the repository the map covers. `forge-query coverage` has the details.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PacketCoverage {
    pub found: usize,
    pub analyzed: usize,
    pub unsupported: usize,
    pub errors: usize,
    pub ignored: usize,
    /// The uses in the packet's files whose target is not known, and which so give no relation.
    pub unresolved_uses: usize,
}

/// What bears on the task and found no room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Omitted {
    pub files: usize,
    pub symbols: usize,
    pub relations: usize,
    pub tests: usize,
    pub checks: usize,
    /// The packet's files that show no code, though code was asked for.
    pub excerpts: usize,
}
