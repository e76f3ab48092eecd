//! Erasing for good: what derived data came from, what goes, and how a plugin takes part.

mod sources;

use std::collections::BTreeSet;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::sources::*;
use crate::{
    ids::{ChatId, MessageId, Seq, UserId},
    message::{Message, Segment},
};

/// Why words are erased.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErasureCause {
    /// This person is to be forgotten.
    Person(UserId),
    /// The message of this id was taken back.
    TakenBack(MessageId),
    /// What was written before this moment is past its retention.
    Expired(#[schemars(with = "String")] Timestamp),
}

/// What one erasure takes from one chat. [`Erasing::trace`](crate::store::Erasing::trace) fills in the lists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erased {
    /// The chat.
    pub chat: ChatId,
    /// Why.
    pub cause: ErasureCause,
    /// The position of the order. What a person writes later stays.
    pub until: Seq,
    /// The messages that go. Those from before an expiry are not listed; ask [`removes`](Self::removes).
    pub removed: BTreeSet<Seq>,
    /// The messages that stay, and lose what they quote or forward.
    pub redacted: BTreeSet<Seq>,
    /// Those of both kinds that held the words themselves, rather than what a model made of them.
    pub first_hand: BTreeSet<Seq>,
    /// The lines to which the bot said something that goes.
    pub answered: BTreeSet<Seq>,
    /// The hashes of the media that the listed messages lose.
    pub media: BTreeSet<String>,
}

impl Erased {
    /// An erasure that has yet to be traced.
    pub fn new(chat: ChatId, cause: ErasureCause, until: Seq) -> Self {
        Self {
            chat,
            cause,
            until,
            removed: BTreeSet::new(),
            redacted: BTreeSet::new(),
            first_hand: BTreeSet::new(),
            answered: BTreeSet::new(),
            media: BTreeSet::new(),
        }
    }

    /// The person who is forgotten, if that is the cause.
    pub fn person(&self) -> Option<&UserId> {
        if let ErasureCause::Person(person) = &self.cause { Some(person) } else { None }
    }

    /// Whether the chat is that person's private one, in which everything is about them.
    pub fn takes_whole_chat(&self) -> bool {
        self.person().is_some() && self.person() == self.chat.key.person()
    }

    /// Whether the message at this position goes.
    pub fn removes(&self, seq: Seq) -> bool {
        self.has_expired(seq) || self.removed.contains(&seq)
    }

    /// Whether something that came from `sources` must go.
    pub fn reaches(&self, sources: &Sources) -> bool {
        let meets =
            |listed: &BTreeSet<Seq>, span: &Span| listed.range(span.0..).next().is_some_and(|&seq| seq <= span.1);
        let lists = [&self.removed, &self.redacted, &self.answered];
        sources.from.iter().any(|span| self.has_expired(span.0) || lists.iter().any(|listed| meets(listed, span)))
            || sources.seen.iter().any(|span| meets(&self.first_hand, span))
            || self.person().is_some_and(|person| sources.people.contains(person))
            || sources.reply_to.is_some_and(|seq| self.removes(seq))
    }

    /// Takes the erased words out of one of the `redacted` messages.
    pub fn redact(&self, message: &mut Message) {
        message.unquote();
        if let Some(person) = self.person() {
            drop_excerpts_by(person, &mut message.segments);
        }
    }

    fn has_expired(&self, seq: Seq) -> bool {
        matches!(self.cause, ErasureCause::Expired(moment) if seq < Seq::at(moment))
    }
}

fn drop_excerpts_by(person: &UserId, segments: &mut [Segment]) {
    for segment in segments {
        match segment {
            Segment::Quote(quote) => drop(quote.original.take_if(|quoted| quoted.sender.id == *person)),
            Segment::Forward { messages, .. } => messages.retain(|excerpt| excerpt.sender.id != *person),
            _ => {}
        }
        segment.excerpts_mut().iter_mut().for_each(|excerpt| drop_excerpts_by(person, &mut excerpt.segments));
    }
}

/// The moment before which something that is kept for `days` has expired. With 0, it is kept for ever.
pub fn expiry(days: u32, now: Timestamp) -> Option<Timestamp> {
    now.checked_sub(SignedDuration::from_hours(24 * i64::from(days))).ok().filter(|_| days > 0)
}

/// Erases what a plugin keeps.
///
/// ```
/// use std::sync::Mutex;
///
/// use liao_core::prelude::*;
///
/// struct Favourites(Mutex<Vec<Message>>);
///
/// #[async_trait]
/// impl Eraser for Favourites {
///     async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
///         let loses_words = |message: &Message| erased.removes(message.seq) || erased.redacted.contains(&message.seq);
///         self.0.lock().unwrap().retain(|message| message.chat != erased.chat || !loses_words(message));
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait Eraser: Send + Sync + 'static {
    /// Called once the chat's runs have let go of the words. The erasure is not done, and nobody is told that it is,
    /// until this has succeeded. After an error, a panic, 10 seconds or a crash it is called again.
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()>;
}
