//! What derived data was made from. Erasure follows these links.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{Seq, UserId},
    model::{Entry, Part},
};

/// Beyond this many, the closest spans are joined. That can only make an erasure take more.
const MOST_SPANS: usize = 16;

/// The messages of a chat's log from one position to another, both included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Span(pub Seq, pub Seq);

impl Span {
    /// The shortest span that holds all of `positions`, if there are any.
    pub fn around(positions: impl IntoIterator<Item = Seq>) -> Option<Self> {
        let spans = positions.into_iter().map(|seq| Self(seq, seq));
        spans.reduce(|left, right| Self(left.0.min(right.0), left.1.max(right.1)))
    }
}

/// The messages and people of a chat that something came from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sources {
    /// What it was made from. It goes when any of that does, for whatever cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<Span>,
    /// What else the model had before it. It goes with a person's words there, but does not expire with them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Span>,
    /// Those whose things it holds, other than their messages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub people: Vec<UserId>,
    /// For one of the bot's messages: the command that it replies to, or the last line that the model had read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<Seq>,
}

impl Sources {
    /// Of something that was made from these messages.
    pub fn messages(positions: impl IntoIterator<Item = Seq>) -> Self {
        Self { from: joined(positions.into_iter().map(|seq| Span(seq, seq)).collect()), ..Self::default() }
    }

    /// Of something that these people keep with the bot.
    pub fn people(people: impl IntoIterator<Item = UserId>) -> Self {
        Self::default().and(&Self { people: people.into_iter().collect(), ..Self::default() })
    }

    /// Of something that does not say, and so may have been made from anything.
    pub fn unknown() -> Self {
        Self { from: vec![Span(Seq(0), Seq(i64::MAX))], ..Self::default() }
    }

    /// Of whatever a model says after reading `view`.
    pub fn of_view(view: &[Arc<Entry>]) -> Self {
        let parts = || view.iter().flat_map(|entry| entry.parts());
        let lines = Span::around(parts().filter_map(Part::position));
        let mut all = Self { seen: lines.into_iter().collect(), reply_to: lines.map(|span| span.1), ..Self::default() };
        for part in parts() {
            if let Part::Summary { sources, .. } = part {
                all = all.and(&sources.clone().into_seen());
            }
        }
        for entry in view {
            if let Entry::ToolResult(result) = &**entry {
                all = all.and(&result.sources);
            }
        }
        all
    }

    /// Whether it names nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// These and the others together.
    pub fn and(mut self, other: &Self) -> Self {
        self.from.extend(&other.from);
        self.seen.extend(&other.seen);
        self.people.extend_from_slice(&other.people);
        self.people.sort();
        self.people.dedup();
        Self { from: joined(self.from), seen: joined(self.seen), ..self }
    }

    /// The same, for something that a model only had before it.
    pub fn into_seen(self) -> Self {
        Self { seen: joined([self.seen, self.from].concat()), from: Vec::new(), ..self }
    }

    /// The same, for something that is made from all of it.
    pub fn into_origin(self) -> Self {
        Self { from: joined([self.seen, self.from].concat()), seen: Vec::new(), reply_to: None, ..self }
    }

    /// The same, for something made at `now`, which holds nothing later.
    pub fn until(mut self, now: Seq) -> Self {
        for span in self.from.iter_mut().chain(&mut self.seen) {
            span.1 = span.1.min(now);
        }
        self
    }
}

/// `spans` in order, without overlaps, and no more than [`MOST_SPANS`].
fn joined(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort();
    spans.dedup_by(|next, kept| {
        let overlaps = next.0 <= kept.1;
        if overlaps {
            kept.1 = kept.1.max(next.1);
        }
        overlaps
    });
    while spans.len() > MOST_SPANS {
        let gap = |&place: &usize| spans[place].0.0.saturating_sub(spans[place - 1].1.0);
        let closest = (1..spans.len()).min_by_key(gap).unwrap_or(1);
        spans[closest - 1].1 = spans.remove(closest).1;
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_sources_stay_few_and_none_is_lost() {
        let positions: Vec<_> = (1..200).map(|n| Seq(n * n)).collect();
        let spans = Sources::messages(positions.clone()).from;
        assert_eq!(spans.len(), MOST_SPANS);
        assert!(positions.iter().all(|seq| spans.iter().any(|span| (span.0..=span.1).contains(seq))));
    }
}
