//! What happens in a chat beside its messages.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{ChatId, MessageId, UserId},
    message::Segment,
};

/// A join, a leave, a request or an edit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// The chat that it concerns. For a friend request, that is the private chat that it would open.
    pub chat: ChatId,
    /// When it happened.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// Who joined, left, asks or edited. It may be the bot itself.
    pub person: UserId,
    /// Their name, if the platform tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The group's name, if the platform tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat_title: Option<String>,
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

/// What happened to a member of a group, as a line of its log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum MemberEvent {
    /// They joined.
    Joined {
        /// Who invited them or let them in.
        by: Option<UserId>,
    },
    /// They left.
    Left {
        /// Who removed them, unless they left by themselves.
        by: Option<UserId>,
    },
    /// The bot muted them.
    Muted {
        /// For how long. 0 lifted a mute.
        minutes: u32,
        /// Who asked for it.
        asked_by: UserId,
    },
    /// The bot removed them.
    Removed {
        /// Who asked for it.
        asked_by: UserId,
    },
    /// The bot took back a message of theirs.
    TakenBack {
        /// Who asked for it.
        asked_by: UserId,
    },
}

impl MemberEvent {
    /// What a model reads after the member's name.
    pub fn describe(&self) -> String {
        let at_request = |what: &str, asker: &UserId| format!("{what} at the request of {}", asker.short());
        match self {
            Self::Joined { by: None } => "joined the group".into(),
            Self::Joined { by: Some(by) } => format!("joined the group through {}", by.short()),
            Self::Left { by: None } => "left the group".into(),
            Self::Left { by: Some(by) } => format!("was removed from the group by {}", by.short()),
            Self::Muted { minutes: 0, asked_by } => at_request("was unmuted", asked_by),
            Self::Muted { minutes, asked_by } => at_request(&format!("was muted for {minutes} min"), asked_by),
            Self::Removed { asked_by } => at_request("was removed", asked_by),
            Self::TakenBack { asked_by } => at_request("had a message taken back", asked_by),
        }
    }
}
