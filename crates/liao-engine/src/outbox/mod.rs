//! The way out: each chat's messages in order, typed, paced, and sent at most once.

mod closing;
mod holds;
mod lateness;
mod offers;
mod pacing;
mod postponed;
mod posts;
mod queue;
mod quotas;
mod sender;
mod unsaved;
mod voice;
mod withdrawals;

use liao_core::{
    erasure::Sources,
    ids::{ChatId, Seq},
    message::{Message, Outgoing},
    platform::InReplyTo,
    store::OutboxItem,
};

pub use self::{
    holds::Verdict,
    lateness::LATE,
    offers::Offers,
    posts::Post,
    queue::{Committed, Outbox},
    sender::OutboxParts,
    unsaved::UnsavedSteps,
    voice::Voice,
    withdrawals::OverheardLine,
};

/// A message that no run wrote and that takes no time to type. It gets its id when it is queued.
pub fn item(chat: &ChatId, message: Outgoing) -> OutboxItem {
    OutboxItem {
        chat: chat.clone(),
        id: Seq::default(),
        message,
        typing_ms: 0,
        answers: None,
        in_reply_to: None,
        continues: false,
        run: None,
        sources: Sources::default(),
        marked: false,
        housekeeping: false,
        timer: None,
        shadow: false,
        quotes_if_late: None,
        aloud: None,
        figures: Vec::new(),
        relayed: None,
        postponed: None,
    }
}

/// Like [`item`], caused by the message `to`.
pub fn reply(to: &Message, message: Outgoing) -> OutboxItem {
    OutboxItem { in_reply_to: in_reply_to(to), ..item(&to.chat, message) }
}

/// One of liao's own short lines about the message `to`, which the model need not see.
pub fn notice(to: &Message, message: Outgoing) -> OutboxItem {
    OutboxItem { housekeeping: true, ..reply(to, message) }
}

pub fn in_reply_to(message: &Message) -> Option<InReplyTo> {
    message.id.clone().map(|id| InReplyTo { id, at: message.at })
}
