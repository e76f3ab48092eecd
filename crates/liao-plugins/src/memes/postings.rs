//! The messages in which a sticker was posted.

use std::collections::HashSet;

use liao_core::{
    Timestamp,
    erasure::Erased,
    ids::{Seq, UserId},
    message::Message,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many are kept for one sticker.
pub const MOST_POSTINGS: usize = 8;
/// One person alone must not be able to put a picture into the bot's hands.
pub const LEAST_PEOPLE: usize = 2;

/// A message that holds a sticker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Posting {
    /// Its position in the chat's log.
    pub seq: Seq,
    /// When it was written.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// Who wrote it.
    pub sender: UserId,
    /// Their name in the chat at that time.
    pub name: String,
}

impl Posting {
    pub(super) fn of(message: &Message) -> Self {
        Self { seq: message.seq, at: message.at, sender: message.sender.id.clone(), name: message.sender.name.clone() }
    }
}

/// The latest messages that hold one sticker, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Postings(pub Vec<Posting>);

impl Postings {
    /// Whoever has posted it most makes room, so that one person's flood does not push out the others.
    pub(super) fn add(&mut self, posting: Posting) {
        if self.0.iter().any(|known| known.seq == posting.seq) {
            return;
        }
        self.0.push(posting);
        if self.0.len() > MOST_POSTINGS {
            let count = |place: &usize| self.0.iter().filter(|other| other.sender == self.0[*place].sender).count();
            let oldest_of_most = (0..self.0.len()).rev().max_by_key(count);
            self.0.remove(oldest_of_most.unwrap_or_default());
        }
    }

    pub(super) fn latest(&self) -> Option<&Posting> {
        self.0.last()
    }

    /// Whether they show that the group uses the sticker.
    pub(super) fn are_enough(&self, times: usize) -> bool {
        let people: HashSet<_> = self.0.iter().map(|posting| &posting.sender).collect();
        self.0.len() >= times && people.len() >= LEAST_PEOPLE
    }

    /// Drops those that an erasure takes, and says whether there were any.
    pub(super) fn erase(&mut self, erased: &Erased) -> bool {
        let before = self.0.len();
        let is_theirs = |posting: &Posting| erased.person() == Some(&posting.sender) && posting.seq <= erased.until;
        self.0.retain(|posting| !erased.removes(posting.seq) && !is_theirs(posting));
        self.0.len() < before
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{LIN, ZHOU, message};

    #[test]
    fn one_persons_flood_pushes_out_only_their_own() {
        let mut postings = Postings::default();
        postings.add(Posting::of(&message(1, ZHOU, "")));
        (2..=20).for_each(|seq| postings.add(Posting::of(&message(seq, LIN, ""))));
        let kept: Vec<_> = postings.0.iter().map(|posting| posting.seq.0).collect();
        assert_eq!(kept, [1, 14, 15, 16, 17, 18, 19, 20]);
    }
}
