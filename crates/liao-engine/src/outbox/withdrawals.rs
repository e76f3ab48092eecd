//! Which of the queued messages must no longer be sent.

use std::collections::HashMap;

use liao_core::{
    erasure::Erased,
    ids::{ChatId, Seq},
    message::{Message, describe},
    outcome::Outcome,
    store::OutboxItem,
    wording::Wording,
};
use parking_lot::Mutex;

/// A line that was taken back, and that the bot had only overheard. An answer that has begun to arrive goes on in spite
/// of it, since a new answer would say the beginning twice.
pub struct OverheardLine {
    seq: Seq,
    text: String,
}

impl OverheardLine {
    /// Nothing if the message is meant for the bot, or has a picture, which an answer's wording would not give away.
    pub fn of(message: &Message) -> Option<Self> {
        let has_only_words = message.attachments().all(|attachment| attachment.sticker);
        let is_overheard = message.is_from_person() && !message.addressed;
        (is_overheard && has_only_words).then(|| Self { seq: message.seq, text: describe(&message.segments) })
    }

    fn concerns(&self, item: &OutboxItem) -> bool {
        let line = Wording::of(&self.text);
        item.answers == Some(self.seq) || item.message.texts().any(|text| line.is_found_in(&Wording::of(text)))
    }
}

/// What runs that began before a position have yet to send is dropped.
struct Withdrawal {
    before: Seq,
    /// The outcome of what it answers.
    outcome: Outcome,
    /// If these are the only cause, an answer that has begun is spared until it repeats one of them.
    only_for: Option<Vec<OverheardLine>>,
}

#[derive(Default)]
struct Lane {
    withdrawal: Option<Withdrawal>,
    /// The last run that has had a message on the wire.
    speaking: Option<Seq>,
    /// Erasures, each with the position at which it was carried out.
    erased: Vec<(Seq, Erased)>,
}

/// Kept for the chats that have something to send.
#[derive(Default)]
pub struct Withdrawals(Mutex<HashMap<ChatId, Lane>>);

impl Withdrawals {
    pub fn withdraw(&self, chat: &ChatId, before: Seq, outcome: Outcome, only_for: Option<OverheardLine>) {
        let mut lanes = self.0.lock();
        let lane = lanes.entry(chat.clone()).or_default();
        let earlier = lane.withdrawal.take().map_or(Some(Vec::new()), |earlier| earlier.only_for);
        let only_for = earlier.zip(only_for).map(|(lines, line)| lines.into_iter().chain([line]).collect());
        lane.withdrawal = Some(Withdrawal { before, outcome, only_for });
    }

    /// Drops what was queued outside a run before `now` and came from the erased words, such as a plugin's reply.
    pub fn withdraw_derived(&self, now: Seq, erased: &Erased) {
        self.0.lock().entry(erased.chat.clone()).or_default().erased.push((now, erased.clone()));
    }

    pub fn note_sending(&self, item: &OutboxItem) {
        if item.run.is_some() && !item.housekeeping {
            self.0.lock().entry(item.chat.clone()).or_default().speaking = item.run;
        }
    }

    /// The chat has nothing left to send.
    pub fn forget(&self, chat: &ChatId) {
        self.0.lock().remove(chat);
    }

    /// The outcome of a message that is withdrawn.
    pub fn outcome_of(&self, item: &OutboxItem) -> Option<Outcome> {
        let mut lanes = self.0.lock();
        let Lane { withdrawal, speaking, erased } = lanes.get_mut(&item.chat)?;
        let is_derived = |(when, erased): &(Seq, Erased)| item.id < *when && erased.reaches(&item.sources);
        if item.run.is_none() && erased.iter().any(is_derived) {
            return Some(Outcome::TakenBack);
        }
        let withdrawal = withdrawal.as_mut().filter(|it| item.run.is_some_and(|run| run < it.before))?;
        let is_unrelated = |lines: &Vec<OverheardLine>| !lines.iter().any(|line| line.concerns(item));
        if item.run == *speaking && withdrawal.only_for.as_ref().is_some_and(is_unrelated) {
            return None;
        }
        // What follows a hole would make no sense.
        withdrawal.only_for = None;
        Some(withdrawal.outcome.clone())
    }
}
