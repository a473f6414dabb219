//! How many requests reach an endpoint, and why the others do not.

use std::{cmp::Reverse, collections::BTreeMap};

use forge_records::graph::Node;
use forge_wording::count;

/// The reasons for which a request is known to have no handler. With any other it might have one.
pub const CERTAIN: [&str; 3] = ["no-route", "wrong-method", "wrong-slash"];
const MOST_REASONS: usize = 3;

#[derive(Default)]
pub struct Requests<'a> {
    linked: usize,
    unserved: usize,
    /// By reason.
    unfollowed: BTreeMap<&'a str, usize>,
}

impl<'a> Requests<'a> {
    pub fn add(&mut self, request: Node<'a>) {
        match request.unresolved().next().map(|it| it.reason()) {
            None => self.linked += 1,
            Some("foreign-host") => {}
            Some(reason) if CERTAIN.contains(&reason) => self.unserved += 1,
            Some(reason) => *self.unfollowed.entry(reason).or_default() += 1,
        }
    }

    /// Each starts with a space. Requests to other sites are left out.
    pub fn sentences(&self) -> String {
        let unfollowed: usize = self.unfollowed.values().sum();
        let total = self.linked + self.unserved + unfollowed;
        if total == 0 {
            return String::new();
        }
        let mut text = format!(
            " Linked to an endpoint: {} of {} ({}%).",
            self.linked,
            count(total, "request"),
            self.linked * 100 / total
        );
        if self.unserved > 0 {
            text += &format!(" Served by nothing here: {}.", self.unserved);
        }
        if unfollowed > 0 {
            let mut reasons = Vec::from_iter(&self.unfollowed);
            reasons.sort_by_key(|&(_, number)| Reverse(number));
            let reasons: Vec<_> =
                reasons.iter().take(MOST_REASONS).map(|(reason, number)| format!("{number} {reason}")).collect();
            text += &format!(" Not followed: {unfollowed} ({}).", reasons.join(", "));
        }
        text
    }
}
