//! Chat platforms: what each can do, the port to it and the way in from it.

mod bookmark;
mod capabilities;
mod downstream;
mod files;
mod presence;
mod recent;
mod trouble;

use std::{fmt, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{bookmark::*, capabilities::*, downstream::*, files::*, presence::*, recent::*, trouble::*};
use crate::{
    bot::Receipt,
    host::{MediaError, NetworkError},
    ids::{AccountId, ChatId, ChatKey, GroupId, MessageId, Seq, UserId},
    message::{Attachment, DrawnFigure, Excerpt, Notice, Outgoing, RequestKind, Role, Segment, Sender},
    plugin::Components,
    store::StoreError,
};

/// A message as a platform hands it over.
#[derive(Debug, Clone, PartialEq)]
pub struct Incoming {
    /// Where it was said.
    pub chat: ChatId,
    /// The group's name, if the event carries it.
    pub chat_title: Option<String>,
    /// The platform's id, if it gives one.
    pub id: Option<MessageId>,
    /// When it was written, on our clock. A platform whose clock differs converts it.
    pub at: Timestamp,
    /// Who wrote it.
    pub sender: Sender,
    /// What it says.
    pub segments: Vec<Segment>,
    /// Whether the platform knows that it is meant for the bot, as a poke of the bot is. The engine itself sees that of a
    /// private message, an @ and a reply.
    pub addressed: bool,
    /// Whether parts of it must be fetched with [`Platform::complete`].
    pub incomplete: bool,
    /// Whether the sender is made up, as in the playground.
    pub simulated: bool,
}

/// A group's ban on the bot's speech.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mute {
    /// The bot alone is muted until then. A time in the past lifts it.
    BotUntil(Timestamp),
    /// Everyone is muted, or no longer is.
    Everyone(bool),
}

/// How many seconds a gateway's clock is ahead of this machine's. It is negative when that is behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClockSkew(pub i64);

impl ClockSkew {
    /// The difference, to the nearest minute and without its sign.
    pub fn size(self) -> SignedDuration {
        SignedDuration::from_mins(self.0.saturating_abs().saturating_add(30) / 60)
    }
}

impl fmt::Display for ClockSkew {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.0 > 0 { "ahead of" } else { "behind" };
        write!(out, "the gateway's clock is {:#} {direction} this machine's", self.size())
    }
}

/// Something that happened on a platform.
#[derive(Debug, Clone, PartialEq)]
pub enum PlatformEvent {
    /// Someone wrote. The bot's own messages and repeats are ignored by the engine.
    Message(Incoming),
    /// A message was taken back.
    TakenBack {
        /// Its chat.
        chat: ChatId,
        /// Its id.
        id: MessageId,
    },
    /// Someone joined, left, asks for something or edited a message.
    Notice(Notice),
    /// A group muted the bot, or lifted that.
    Muted {
        /// The group's chat.
        chat: ChatId,
        /// The change.
        mute: Mute,
    },
    /// The gateway reported whether the account is logged in.
    Online {
        /// The account.
        account: AccountId,
        /// Whether it is.
        online: bool,
    },
    /// The gateway told the account's nickname.
    Named {
        /// The account.
        account: AccountId,
        /// Its nickname.
        nickname: String,
    },
    /// The gateway's clock was found to differ from ours, or no longer does.
    ClockSkew {
        /// The account.
        account: AccountId,
        /// The difference, if there is one.
        skew: Option<ClockSkew>,
    },
    /// The gateway showed whether it is set to hand over the bytes of pictures and voice.
    MediaWithheld {
        /// The account.
        account: AccountId,
        /// Whether it kept them back.
        withheld: bool,
    },
    /// Something keeps the account from working as it should, or no longer does. It need never have connected.
    Trouble {
        /// The account.
        account: AccountId,
        /// What it is.
        trouble: Option<Trouble>,
    },
    /// The account is no longer in use, so its absence is no fault.
    Retired {
        /// The account.
        account: AccountId,
    },
    /// The connection to a downstream bot has a new state.
    Downstream {
        /// The account.
        account: AccountId,
        /// The bot, and the state.
        status: DownstreamStatus,
    },
}

/// Resolves once an event is in the store. After an error it is not, and may be handed over again.
pub type Stored = BoxFuture<'static, Result<(), StoreError>>;

/// The way into the engine.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// An account can be reached through `platform`. Await this before handing over the account's events.
    async fn connected(&self, account: AccountId, platform: Arc<dyn Platform>) -> Result<(), StoreError>;

    /// `platform` is gone. Nothing happens if the account has connected anew since.
    fn disconnected(&self, account: &AccountId, platform: &Arc<dyn Platform>);

    /// Hands over an event. It never waits.
    fn receive(&self, event: PlatformEvent);

    /// Like [`receive`](Self::receive), for a platform that delivers an event again until it is acknowledged. Do that only
    /// once the result has resolved. The event is handed over by this call, not by awaiting it.
    fn receive_and_store(&self, account: &AccountId, event: PlatformEvent) -> Stored;

    /// Like [`receive`](Self::receive), for a message. With an `offer`, downstream bots may answer it in liao's place.
    fn receive_message(&self, message: Incoming, offer: Option<Box<dyn Offer>>);

    /// Queues a downstream bot's message at once. It is paced, checked and logged like one of liao's own.
    fn relay(&self, message: Relayed) -> Result<Receipt, StoreError>;
}

/// Why a platform did not do something, by what the caller may do next.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PlatformError {
    /// Nothing went on the wire, so it is safe to try again.
    #[error("the gateway is not connected")]
    NotConnected,
    /// It did not happen, and may be tried again after this long.
    #[error("the platform asks to wait {0:?}")]
    RetryAfter(Duration),
    /// It did not happen, since the bot may write in this chat only in reply. The outbox waits for a message there.
    #[error("the platform allows only replies in this chat")]
    OnlyReplies,
    /// It did not happen.
    #[error("the gateway refused: {0}")]
    Refused(String),
    /// It may have happened. Do not repeat it.
    #[error("the gateway did not confirm: {0}")]
    Unconfirmed(String),
    /// This platform cannot do it.
    #[error("this platform cannot do that")]
    Unsupported,
}

impl From<NetworkError> for PlatformError {
    fn from(error: NetworkError) -> Self {
        match error {
            NetworkError::Unreachable(_) => Self::NotConnected,
            NetworkError::Broken(cause) => Self::Unconfirmed(cause),
        }
    }
}

impl From<MediaError> for PlatformError {
    fn from(error: MediaError) -> Self {
        Self::Refused(error.to_string())
    }
}

impl PlatformError {
    /// The same error, of a message whose beginning has arrived and must not be sent again.
    pub fn after_a_part(self) -> Self {
        Self::Unconfirmed(format!("only its beginning is known to have arrived: {self}"))
    }
}

/// Where the bytes of an attachment or a file can be had.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Download {
    /// At this HTTP link.
    Url(String),
    /// Right here.
    Bytes(Bytes),
}

/// The message that caused a send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InReplyTo {
    /// Its id.
    pub id: MessageId,
    /// When it was written.
    pub at: Timestamp,
}

/// One message on its way to a platform. It fits the platform's [`Capabilities`].
#[derive(Debug, Clone, Copy)]
pub struct Delivery<'a> {
    /// Where it goes.
    pub chat: &'a ChatKey,
    /// The message.
    pub message: &'a Outgoing,
    /// Whether a model wrote its text. Any other text is to be shown as it is, on a platform that renders Markdown too.
    pub is_markdown: bool,
    /// Pictures for lines of its text, if the platform [shows them](Capabilities::shows_figures).
    /// [`stretches`](crate::message::stretches) tells where each goes.
    pub figures: &'a [DrawnFigure],
    /// Its id in the outbox, which stays the same if it is tried again, and grows from one message to the next.
    pub outbox_id: Seq,
    /// The message that caused it, quoted or not. None if none did, or if that one's [`ReplyQuota`]
    /// is used up.
    pub in_reply_to: Option<&'a MessageId>,
}

/// The decision on a request that came as a [`Notice`].
#[derive(Debug, Clone, Copy)]
pub struct RequestAnswer<'a> {
    /// The notice's chat.
    pub chat: &'a ChatKey,
    /// Who asked.
    pub person: &'a UserId,
    /// What they asked for.
    pub asks: RequestKind,
    /// The notice's handle.
    pub handle: &'a str,
    /// Whether it is accepted.
    pub accept: bool,
}

/// One account's connection to a chat platform. Only the first two methods are required.
///
/// ```
/// use liao_core::{async_trait, ids::MessageId, platform::{Capabilities, Delivery, Platform, PlatformError}};
///
/// struct Printer;
///
/// #[async_trait]
/// impl Platform for Printer {
///     fn capabilities(&self) -> Capabilities {
///         Capabilities::named("a printer")
///     }
///
///     async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
///         delivery.message.texts().for_each(|text| println!("{}: {text}", delivery.chat));
///         Ok(None)
///     }
/// }
/// ```
#[async_trait]
pub trait Platform: Send + Sync {
    /// What it can do. Asked once, when it connects.
    fn capabilities(&self) -> Capabilities;

    /// Sends a message now, and returns its id. Plugins use the [`Outbox`](crate::bot::Outbox) instead.
    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError>;

    /// A message that the platform still knows, and knows to be this chat's.
    async fn message(&self, _chat: &ChatKey, _id: &MessageId) -> Result<Excerpt, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Fills in what `segments` only refer to, at any depth and within a few seconds. What it cannot get stays as it is.
    async fn complete(&self, _segments: &mut [Segment]) {}

    /// A member of a group.
    async fn member(&self, _group: &GroupId, _user: &UserId) -> Result<Sender, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// A member's role right now. A platform whose [`member`](Self::member) may be out of date asks anew here.
    async fn role(&self, group: &GroupId, user: &UserId) -> Result<Role, PlatformError> {
        Ok(self.member(group, user).await?.role)
    }

    /// Keeps a member from writing for this long, which is 30 days at most. No time at all lifts a mute.
    async fn mute_member(&self, _group: &GroupId, _user: &UserId, _length: Duration) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Removes a member, who may ask to join again.
    async fn remove_member(&self, _group: &GroupId, _user: &UserId) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Accepts or rejects a request.
    async fn answer_request(&self, _answer: RequestAnswer<'_>) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Puts one of [`Capabilities::reactions`] on a message, or takes that one off again.
    async fn react(&self, _chat: &ChatKey, _id: &MessageId, _emoji: &str, _on: bool) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Shows the bot as typing for a few seconds. It is `Unsupported` in a kind of chat that has no such sign.
    async fn show_typing(&self, _chat: &ChatKey) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Takes a message back.
    async fn delete(&self, _chat: &ChatKey, _id: &MessageId) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Where a file of this chat can be had.
    async fn locate_file(&self, _chat: &ChatKey, _file_id: &str) -> Result<Download, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// A fresh source for an attachment. Voice comes as WAV.
    async fn locate_media(&self, _attachment: &Attachment) -> Result<Download, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// What the platform can tell of the bot's mutes in a group now.
    async fn mutes(&self, _group: &GroupId) -> Result<Vec<Mute>, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Any other action of the platform, by its own name.
    async fn call(&self, _action: &str, _params: Value) -> Result<Value, PlatformError> {
        Err(PlatformError::Unsupported)
    }
}

/// What an event parser made of an event.
#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "it is only returned, and a box would cost every event an allocation")]
pub enum Parsed {
    /// Not this parser's kind; the next one is asked.
    Unknown,
    /// Known, and of no interest.
    Ignored,
    /// Known.
    Event(PlatformEvent),
}

/// A link in the chain that reads a platform's events. It runs on the socket's reader, so it must not block.
pub trait EventParser: Send + Sync + 'static {
    /// Reads an event of `account`. `parsers` holds the chain for its segments.
    fn parse(&self, account: &AccountId, event: &Value, parsers: &Components) -> Parsed;
}

/// A link in the chain that reads a message's segments. It must not block; slow work belongs in a message hook.
pub trait SegmentParser: Send + Sync + 'static {
    /// Reads a segment, or leaves it to the next parser.
    fn parse(&self, kind: &str, data: &Value) -> Option<Segment>;
}

impl<F: Fn(&str, &Value) -> Option<Segment> + Send + Sync + 'static> SegmentParser for F {
    fn parse(&self, kind: &str, data: &Value) -> Option<Segment> {
        self(kind, data)
    }
}
