//! A branch as its first-parent chain, with the commits that each link brought in. Start at [`Branch::read`].
//!
//! Order comes from the chain and never from dates, which rebases and wrong clocks disturb.

use std::{collections::HashMap, ops::RangeInclusive};

use gix::{ObjectId, Repository};

pub struct Branch {
    /// Oldest first.
    pub links: Vec<Link>,
    /// For each commit of the branch, the first link that has it.
    positions: HashMap<ObjectId, usize>,
}

pub struct Link {
    pub id: ObjectId,
    /// The committer's date, in seconds.
    pub time: i64,
    /// The earliest date of itself and the commits that it brought in.
    earliest: i64,
    /// Those of them whose message reverts something, with the start of the id that it names.
    reverts: Vec<(ObjectId, String)>,
}

impl Branch {
    /// Reads the history of `tip`, as far as the clone has it.
    pub fn read(repository: &Repository, tip: ObjectId) -> Self {
        let parent = |commit: &gix::Commit| repository.find_commit(commit.parent_ids().next()?).ok();
        let chain = std::iter::successors(repository.find_commit(tip).ok(), parent);
        let chain: Vec<(ObjectId, i64)> = chain.map(|commit| (commit.id, date(&commit))).collect();
        let mut branch = Self { links: Vec::new(), positions: HashMap::new() };
        for (position, (id, time)) in chain.into_iter().rev().enumerate() {
            let (mut link, mut waiting) = (Link { id, time, earliest: time, reverts: Vec::new() }, vec![id]);
            while let Some(id) = waiting.pop() {
                let unseen = (!branch.positions.contains_key(&id)).then(|| repository.find_commit(id).ok());
                let Some(commit) = unseen.flatten() else { continue };
                branch.positions.insert(id, position);
                link.earliest = link.earliest.min(date(&commit));
                let message = String::from_utf8_lossy(commit.message_raw_sloppy());
                link.reverts.extend(reverted(&message).into_iter().map(|target| (id, target)));
                waiting.extend(commit.parent_ids().map(gix::Id::detach));
            }
            branch.links.push(link);
        }
        branch
    }

    /// The first link that has the commit.
    pub fn position(&self, commit: ObjectId) -> Option<usize> {
        self.positions.get(&commit).copied()
    }

    /// The last link after `position` that is dated by `deadline`, or else `position` itself.
    pub fn horizon(&self, position: usize, deadline: i64) -> usize {
        position + self.links[position..].iter().rposition(|link| link.time <= deadline).unwrap_or(0)
    }

    /// The earliest date of any commit that these links brought in.
    pub fn earliest(&self, links: RangeInclusive<usize>) -> i64 {
        self.links[links].iter().map(|link| link.earliest).min().unwrap_or(0)
    }

    /// The commits that these links brought in and whose message reverts one of `targets`.
    pub fn reverts(&self, links: RangeInclusive<usize>, targets: &[ObjectId]) -> Vec<String> {
        let targets: Vec<String> = targets.iter().map(ObjectId::to_string).collect();
        let all = self.links[links].iter().flat_map(|link| &link.reverts);
        let matching = all.filter(|(_, named)| targets.iter().any(|target| target.starts_with(named)));
        let mut reverts: Vec<String> = matching.map(|(id, _)| id.to_string()).collect();
        reverts.dedup();
        reverts
    }
}

pub fn date(commit: &gix::Commit) -> i64 {
    commit.time().map_or(0, |time| time.seconds)
}

/// The ids, perhaps shortened, that a message says it reverts: Git's "This reverts commit ID", or a person's "Revert ID".
/// Git names a merge's first parent further on, and that one is not reverted.
fn reverted(message: &str) -> Vec<String> {
    const SHORTEST_ID: usize = 7;
    let message = message.to_ascii_lowercase();
    let words = message.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !matches!(*word, "" | "commit" | "merge")).collect();
    let is_id = |word: &str| word.len() >= SHORTEST_ID && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let pairs = words.windows(2).filter(|pair| matches!(pair[0], "revert" | "reverts") && is_id(pair[1]));
    pairs.map(|pair| pair[1].to_owned()).collect()
}
