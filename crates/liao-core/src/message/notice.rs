//! What happens in a chat beside its messages.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{ChatId, MessageId, UserId},
    message::Segment,
};

/// A join, a leave, a request or an edit. Plugins get it as a [`BotEvent`](crate::bot::BotEvent).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// The chat that it concerns. For a friend request, that is the private chat that it would open.
    pub chat: ChatId,
    /// When it happened.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// Who joined, left, asks or edited. It may be the bot itself.
    pub person: UserId,
    /// What happened.
    #[serde(flatten)]
    pub kind: NoticeKind,
}

/// What a [`Notice`] is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum NoticeKind {
    /// They joined the group.
    Joined {
        /// Who invited them or let them in.
        by: Option<UserId>,
    },
    /// They left the group.
    Left {
        /// Who removed them, unless they left by themselves.
        by: Option<UserId>,
    },
    /// They wait for a decision.
    Request {
        /// What they ask for.
        asks: RequestKind,
        /// What they wrote with it.
        comment: String,
        /// The platform's handle for answering it.
        handle: String,
    },
    /// They changed a message.
    Edited {
        /// The message.
        id: MessageId,
        /// What it says now.
        segments: Vec<Segment>,
    },
}

/// What a request asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestKind {
    /// To become the bot's friend.
    Friend,
    /// To join a group that the bot looks after.
    Join,
    /// That the bot join a group.
    Invitation,
}
