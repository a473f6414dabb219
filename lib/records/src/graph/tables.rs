//! The rows of a graph, as they lie in memory and on disk.

use std::{fmt, marker::PhantomData, ops::Deref};

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Assurance, Evidence, FileId, Location, NodeId, Position, Resolution, Term};
use crate::{digest::Hash, scan::SkipReason};

/// Stands for an absent index.
pub const NONE: u32 = u32::MAX;

/// Rows that are owned or memory-mapped, without readers knowing which.
#[derive(Clone)]
pub struct Table<T>(Bytes, PhantomData<T>);

impl<T: Pod + Send> From<Vec<T>> for Table<T> {
    fn from(rows: Vec<T>) -> Self {
        struct Owner<T>(Vec<T>);
        impl<T: Pod> AsRef<[u8]> for Owner<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        Self(Bytes::from_owner(Owner(rows)), PhantomData)
    }
}

impl<T: Pod> Table<T> {
    /// `None` unless the bytes are whole rows, and aligned for them.
    pub fn from_bytes(bytes: Bytes) -> Option<Self> {
        (bytes.is_empty() || bytemuck::try_cast_slice::<u8, T>(&bytes).is_ok()).then_some(Self(bytes, PhantomData))
    }

    pub fn bytes(&self) -> Bytes {
        self.0.clone()
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Bytes::new(), PhantomData)
    }
}

impl<T: Pod> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // Only an empty table can be misaligned.
        bytemuck::try_cast_slice(&self.0).unwrap_or_default()
    }
}

/// Defines a struct of tables, which are saved as one section each.
#[macro_export]
macro_rules! tables {
    ($(#[$about:meta])* $visibility:vis struct $type:ident { $($(#[$doc:meta])* $name:ident: $row:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Default)]
        $visibility struct $type { $($(#[$doc])* pub(crate) $name: $crate::graph::Table<$row>,)* }

        impl $type {
            pub fn to_sections(&self) -> Vec<::bytes::Bytes> {
                vec![$(self.$name.bytes(),)*]
            }

            /// Takes its own sections from the front.
            pub fn from_sections(sections: &mut impl Iterator<Item = ::bytes::Bytes>) -> Option<Self> {
                Some(Self { $($name: $crate::graph::Table::from_bytes(sections.next()?)?,)* })
            }
        }
    };
}

tables! {
    /// One layer of a graph. Its rows name files and nodes by the ids that they had when it was built.
    pub struct Tables {
        pool: u8,
        /// For the columns that most rows leave empty, which hold an index into this or [`NONE`].
        rare_texts: Span,
        files: FileRow,
        skipped: SkippedRow,
        terms: Term,
        path_terms: Term,
        nodes: NodeRow,
        /// Sorted by `from`.
        edges: EdgeRow,
        /// For each node, and once more, where its edges start in `edges`.
        outgoing_starts: u32,
        /// Indexes into `edges`, sorted by `to`.
        incoming: u32,
        incoming_starts: u32,
        /// The ids of `nodes`, sorted by file.
        members: NodeId,
        member_starts: u32,
        /// Sorted by `from`.
        unresolved: UnresolvedRow,
        candidates: NodeId,
    }
}

impl Tables {
    /// The path, hash and number of declarations of each file of a base.
    pub fn contents(&self) -> impl ExactSizeIterator<Item = (&[u8], Hash, usize)> {
        let declarations = |index| Span::group(&self.member_starts, index).length as usize - 1;
        self.files.iter().enumerate().map(move |(index, row)| (self.bytes(row.path), row.hash, declarations(index)))
    }

    /// The path, hash and terms of a file of a base.
    pub fn words_of(&self, file: FileId) -> Option<(&str, Hash, Table<Term>)> {
        let row = self.files.get(file.index())?;
        let terms = self.terms.0.slice_ref(bytemuck::cast_slice(row.terms.of(&self.terms)));
        Some((self.text(row.path), row.hash, Table(terms, PhantomData)))
    }

    /// The index in the manifest of the component that owns a file of a base.
    pub fn component_of(&self, file: FileId) -> Option<usize> {
        let component = self.nodes[file.index()].component;
        (component != u16::MAX).then_some(component.into())
    }

    /// How many nodes its rows may refer to.
    pub fn node_count(&self) -> usize {
        self.outgoing_starts.len().saturating_sub(1)
    }

    #[inline]
    pub(super) fn bytes(&self, span: Span) -> &[u8] {
        span.of(&self.pool)
    }

    #[inline]
    pub(super) fn text(&self, span: Span) -> &str {
        str::from_utf8(self.bytes(span)).unwrap_or_default()
    }
}

/// A run of rows in another table, or of bytes in the pool.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    start: u32,
    length: u32,
}

impl Span {
    #[inline]
    pub fn append<T: Copy>(table: &mut Vec<T>, rows: &[T]) -> Self {
        let span = Self { start: table.len() as u32, length: rows.len() as u32 };
        table.extend_from_slice(rows);
        span
    }

    /// A part of the run, counted from its start.
    pub fn part(self, range: std::ops::Range<usize>) -> Self {
        Self { start: self.start + range.start as u32, length: range.len() as u32 }
    }

    /// The run of group `index`, given where each group starts. It is empty if there is no such group.
    #[inline]
    pub fn group(starts: &[u32], index: usize) -> Self {
        match starts.get(index..index + 2) {
            Some(&[start, end]) => Self { start, length: end - start },
            _ => Self::default(),
        }
    }

    #[inline]
    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.start as usize..][..self.length as usize]
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FileRow {
    pub path: Span,
    pub terms: Span,
    pub path_terms: Span,
    pub field_lengths: [u32; 4],
    pub hash: Hash,
    pub size: u32,
    pub adapter: u8,
    pub status: u8,
    pub padding: [u8; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SkippedRow {
    pub path: Span,
    pub reason: u32,
}

impl SkippedRow {
    pub fn reason(&self) -> SkipReason {
        SkipReason::from_repr(self.reason as u8).expect("written from the enum")
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct NodeRow {
    pub key: Span,
    pub name: Span,
    pub signature: Span,
    pub metadata: u32,
    /// All zero when absent.
    pub location: Location,
    pub file: u32,
    pub component: u16,
    pub kind: u8,
    pub symbol_kind: u8,
    pub evidence: EvidenceRow,
    pub padding: [u8; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct EdgeRow {
    pub from: NodeId,
    pub to: NodeId,
    /// All zero when absent.
    pub position: Position,
    pub metadata: u32,
    pub evidence: EvidenceRow,
    pub kind: u8,
    pub padding: u8,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct UnresolvedRow {
    pub from: NodeId,
    pub name: Span,
    pub reason: Span,
    pub candidates: Span,
    pub count: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct EvidenceRow([u8; 2]);

impl From<Evidence> for EvidenceRow {
    fn from(evidence: Evidence) -> Self {
        Self([evidence.assurance as u8, evidence.resolution as u8])
    }
}

impl From<EvidenceRow> for Evidence {
    fn from(EvidenceRow([assurance, resolution]): EvidenceRow) -> Self {
        Self {
            assurance: Assurance::from_repr(assurance).expect("written from the enum"),
            resolution: Resolution::from_repr(resolution).expect("written from the enum"),
        }
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Table<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(formatter)
    }
}

impl<T: Pod + Serialize> Serialize for Table<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}

impl<'de, T: Pod + Send + Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from)
    }
}
