//! Makes a packet whose room goes to code. Start at [`Filler::fill_with_code`].

use forge_rank::{Ranking, is_type};
use forge_records::{
    Result,
    graph::{File, Node, NodeKind},
};
use rayon::prelude::*;

use super::{
    Omitted, Packet,
    budget::Filler,
    checks::Checks,
    excerpts::{Code, Pin},
    flows::is_statement,
    neighbours::Link,
    selection::Selection,
};

impl Filler<'_> {
    /// Adds to `empty`. Whatever the format, the result has at most `max_chars` characters.
    pub fn fill_with_code(
        &self,
        empty: Packet,
        ranking: &Ranking,
        checks: &Checks,
        max_chars: usize,
    ) -> Result<Packet> {
        /// Less spare room than this would hold nothing.
        const LEAST_USEFUL_ROOM: usize = 200;
        let selection = self.selection;
        let mut wishes = selection.frame_wishes(checks);
        let framing = wishes.len();
        wishes.extend(selection.spare_wishes(checks));
        let least = self.fill(empty.clone(), &wishes, 0, max_chars)?.size();
        let frame = self.fill(empty.clone(), &wishes, framing, least + (max_chars - least) / 2)?;

        let is_held = |at: &usize| frame.files.iter().any(|file| file.path == selection.files[*at].file.path());
        let held: Vec<usize> = (0..selection.files.len()).filter(is_held).collect();
        let readings: Vec<_> =
            held.par_iter().with_max_len(1).map(|&at| ranking.read(selection.files[at].file)).collect();
        let mut files = Vec::new();
        for (at, reading) in held.into_iter().zip(readings) {
            let file = selection.files[at].file;
            match reading {
                Some(reading) => files.push((file, reading, pins(file, selection, ranking))),
                None => wishes.extend(selection.wishes_without_code(at)),
            }
        }
        let packet = fitted(&frame, &Code::new(files), max_chars);

        let spare = max_chars - packet.size();
        if spare < LEAST_USEFUL_ROOM {
            return Ok(packet);
        }
        let mut fuller = self.fill(empty, &wishes, wishes.len(), frame.size() + spare)?;
        for file in &mut fuller.files {
            let shown = packet.files.iter().find(|shown| shown.path == file.path);
            file.source = shown.map(|shown| shown.source.clone()).unwrap_or_default();
        }
        fuller.count_files_without_code();
        Ok(if fuller.size() <= max_chars { fuller } else { packet })
    }
}

/// The frame with as much of the code as fits. Costs are estimates, so only the printed packet is proof.
fn fitted(frame: &Packet, code: &Code, max_chars: usize) -> Packet {
    /// So much unused room is worth one more try.
    const MOST_SLACK: usize = 40;
    let (mut room, mut may_grow) = (max_chars - frame.size(), true);
    loop {
        let mut packet = frame.clone();
        for (file, excerpts) in code.excerpts(room) {
            for shown in packet.files.iter_mut().filter(|shown| shown.path == file.path()) {
                shown.source.clone_from(&excerpts);
            }
        }
        packet.count_files_without_code();
        let size = packet.size();
        if size > max_chars && room == 0 {
            return frame.clone();
        } else if size > max_chars {
            room = (room * max_chars / size).min(room.saturating_sub(size - max_chars + MOST_SLACK / 2));
        } else if may_grow && size + MOST_SLACK < max_chars {
            room += max_chars - size - MOST_SLACK / 2;
        } else {
            return packet;
        }
        may_grow = false;
    }
}

impl Packet {
    fn count_files_without_code(&mut self) {
        self.omitted.excerpts = self.files.iter().filter(|file| file.source.is_empty()).count();
        self.truncated = self.omitted != Omitted::default();
    }
}

/// What the task points at in a file, and where a link from a leading symbol arrives in it.
fn pins(file: File, selection: &Selection, ranking: &Ranking) -> Vec<Pin> {
    const AROUND_A_LINE: u32 = 6;
    const MOST_NAMED_LINES: u32 = 15;
    const MOST_OVERLOADS: usize = 6;
    let mut pins = Vec::new();
    for (mention, nth) in ranking.mentions().iter().zip(1_u8..50).filter(|(mention, _)| is_in(mention.node, file)) {
        let price = Pin::NAMED / f32::from(nth);
        if let Some(line) = mention.line {
            let [first, last] = start_of(mention.node, u32::MAX).unwrap_or([1, u32::MAX]);
            let around = [line.saturating_sub(AROUND_A_LINE).max(first), line.saturating_add(AROUND_A_LINE).min(last)];
            pins.extend([Pin { lines: around, price: price / 2.0 }, Pin { lines: [line; 2], price }]);
        } else if !is_type(mention.node) {
            let overloads =
                file.nodes().filter(|node| node.kind() == mention.node.kind() && node.is_named(mention.node.name()));
            let starts = overloads.take(MOST_OVERLOADS).filter_map(|node| start_of(node, MOST_NAMED_LINES));
            pins.extend(starts.map(|lines| Pin { lines, price: Pin::LINKED }));
            pins.extend(start_of(mention.node, 3).map(|lines| Pin { lines, price }));
        }
    }
    let crossings = selection.links.iter().filter(|link| link.is_beyond_search()).take(2);
    let links = selection.related_to_show().chain(crossings);
    for link in links.filter(|link| is_in(link.node, file)) {
        let price = if link.is_beyond_search() { Pin::LINKED } else { Pin::NEIGHBOUR };
        pins.extend(arrival(link).map(|lines| Pin { lines, price }));
    }
    let holders = selection.holders.iter().filter(|holder| holder.file.id == file.id);
    pins.extend(holders.map(|holder| Pin { lines: [holder.line; 2], price: Pin::LINKED }));
    pins
}

/// The line that uses the leading symbol, or else the start of the handler, statement or callee.
fn arrival(link: &Link) -> Option<[u32; 2]> {
    let most_lines = if is_statement(link.node) { 20 } else { 8 };
    let edge = link.edges.last().filter(|edge| link.node.file().is_some_and(|file| is_in(edge.from(), file)));
    let line =
        edge.filter(|edge| edge.to().index != link.node.index).and_then(|edge| edge.position()).map(|at| at.line);
    let [first, last] = start_of(link.node, u32::MAX).unwrap_or([1, u32::MAX]);
    match line {
        _ if last - first < most_lines => Some([first, last]),
        Some(line) => Some([line.saturating_sub(1).max(first), (line + 1).min(last)]),
        None => start_of(link.node, most_lines),
    }
}

/// The first lines of a declaration.
fn start_of(node: Node, most_lines: u32) -> Option<[u32; 2]> {
    let location = node.location().filter(|_| node.kind() != NodeKind::File)?;
    let last = location.end_line.min(location.line.saturating_add(most_lines - 1));
    Some([location.start_line, last.max(location.start_line)])
}

fn is_in(node: Node, file: File) -> bool {
    node.file().is_some_and(|own| own.id == file.id)
}
