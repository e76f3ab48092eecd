//! The port to a chat platform, and the way in from it.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Attachment, ChatId, ChatKey, Components, Excerpt, GroupId, MessageId, Outgoing, Segment, Sender, StoreError, UserId,
};

/// A message as a platform hands it over.
#[derive(Debug, Clone, PartialEq)]
pub struct Incoming {
    /// Where it was said.
    pub chat: ChatId,
    /// The group's name, if the event carries it.
    pub chat_title: Option<String>,
    /// The platform's id. A poke has none.
    pub id: Option<MessageId>,
    /// When it was written, on our clock. A platform whose clock differs converts it.
    pub at: Timestamp,
    /// Who wrote it.
    pub sender: Sender,
    /// What it says.
    pub segments: Vec<Segment>,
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
    /// Someone wrote, or poked. The bot's own messages and repeats are ignored by the engine.
    Message(Incoming),
    /// A message was taken back.
    Recalled {
        /// Its chat.
        chat: ChatId,
        /// Its id.
        id: MessageId,
    },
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
        account: UserId,
        /// Whether it is.
        online: bool,
    },
    /// The gateway told the account's nickname.
    Named {
        /// The account.
        account: UserId,
        /// Its nickname.
        nickname: String,
    },
    /// The gateway's clock was found to differ from ours, or no longer does.
    ClockSkew {
        /// The account.
        account: UserId,
        /// The difference, if there is one.
        skew: Option<ClockSkew>,
    },
    /// The gateway showed whether it is set to hand over the bytes of pictures and voice.
    MediaWithheld {
        /// The account.
        account: UserId,
        /// Whether it kept them back.
        withheld: bool,
    },
}

/// The way into the engine.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// An account can be reached through `platform`. Await this before handing over the account's events.
    async fn connected(&self, account: UserId, platform: Arc<dyn Platform>) -> Result<(), StoreError>;

    /// `platform` is gone. Nothing happens if the account has connected anew since.
    fn disconnected(&self, account: UserId, platform: &Arc<dyn Platform>);

    /// Hands over an event. It never waits.
    fn receive(&self, event: PlatformEvent);
}

/// Why a platform did not do something, by what the caller may do next.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PlatformError {
    /// Nothing went on the wire, so it is safe to try again.
    #[error("the gateway is not connected")]
    NotConnected,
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

/// Where the bytes of an attachment or a file can be had.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Download {
    /// At this HTTP link.
    Url(String),
    /// Right here.
    Bytes(Bytes),
}

/// One account's connection to a chat platform. Only sending is required.
#[async_trait]
pub trait Platform: Send + Sync {
    /// Sends a message now, and returns its id. Plugins use [`Bot::send`](crate::Bot::send), which goes through the outbox.
    async fn send(&self, chat: ChatKey, message: &Outgoing) -> Result<Option<MessageId>, PlatformError>;

    /// A message that the platform still knows, with its chat where the platform names it.
    async fn message(&self, _id: MessageId) -> Result<(Option<ChatKey>, Excerpt), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// The messages of a merged forward.
    async fn forward(&self, _id: &str) -> Result<Vec<Excerpt>, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// A member of a group.
    async fn member(&self, _group: GroupId, _user: UserId) -> Result<Sender, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Takes a message back.
    async fn delete(&self, _id: MessageId) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Pokes someone.
    async fn poke(&self, _chat: ChatKey, _user: UserId) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Sends a file.
    async fn upload(&self, _chat: ChatKey, _name: &str, _content: Bytes) -> Result<(), PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Where a file of this chat can be had.
    async fn locate_file(&self, _chat: ChatKey, _file_id: &str) -> Result<Download, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// A fresh source for an attachment. Voice comes as WAV.
    async fn locate_media(&self, _attachment: &Attachment) -> Result<Download, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// What the platform can tell of the bot's mutes in a group now.
    async fn mutes(&self, _group: GroupId) -> Result<Vec<Mute>, PlatformError> {
        Err(PlatformError::Unsupported)
    }

    /// Any other action of the platform, by its own name.
    async fn call(&self, _action: &str, _params: Value) -> Result<Value, PlatformError> {
        Err(PlatformError::Unsupported)
    }
}

/// What an event parser made of an event.
#[derive(Debug, Clone, PartialEq)]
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
    fn parse(&self, account: UserId, event: &Value, parsers: &Components) -> Parsed;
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
