//! Where something is said.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smol_str::{SmolStr, ToSmolStr};

use super::{AccountId, BadId, GroupId, UserId, raw};

/// A thread or topic. It has meaning only in its group.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(SmolStr);

impl ThreadId {
    /// The thread that its platform calls `native`.
    pub fn new(native: &str) -> Result<Self, BadId> {
        raw::escape(native).map(|written| Self(written.to_smolstr())).ok_or_else(|| BadId::new(native, "a thread's id"))
    }

    /// A constant, which must be written as it is displayed.
    pub const fn from_static(written: &'static str) -> Self {
        Self(SmolStr::new_static(written))
    }

    /// What its platform calls it.
    pub fn native(&self) -> Cow<'_, str> {
        raw::unescape(&self.0)
    }
}

/// One conversation of an account, written `group-30001`, `private-20001` or `group-telegram:-100~7`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ChatKey {
    /// A group.
    Group(GroupId),
    /// A private conversation with this person.
    Private(UserId),
    /// A thread of a group. It is a conversation of its own, under the group's settings, lists and mutes.
    Thread(GroupId, ThreadId),
}

impl ChatKey {
    /// Whether other people can read along.
    pub fn is_group(&self) -> bool {
        self.group().is_some()
    }

    /// The group, also of a thread.
    pub fn group(&self) -> Option<&GroupId> {
        match self {
            Self::Group(group) | Self::Thread(group, _) => Some(group),
            Self::Private(_) => None,
        }
    }

    /// The thread, if it is one.
    pub fn thread(&self) -> Option<&ThreadId> {
        if let Self::Thread(_, thread) = self { Some(thread) } else { None }
    }

    /// The other side of a private conversation.
    pub fn person(&self) -> Option<&UserId> {
        if let Self::Private(person) = self { Some(person) } else { None }
    }

    /// A thread's group, or else the chat itself.
    pub fn without_thread(&self) -> Self {
        self.group().map_or_else(|| self.clone(), |group| Self::Group(group.clone()))
    }
}

impl fmt::Display for ChatKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Group(group) => write!(f, "group-{group}"),
            Self::Private(user) => write!(f, "private-{user}"),
            Self::Thread(group, thread) => write!(f, "group-{group}~{}", thread.0),
        }
    }
}

impl FromStr for ChatKey {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        let parse = || match text.split_once('-')? {
            ("private", id) => id.parse().ok().map(Self::Private),
            ("group", id) => Some(match id.split_once('~') {
                Some((group, thread)) => Self::Thread(group.parse().ok()?, ThreadId::new(&raw::unescape(thread)).ok()?),
                None => Self::Group(id.parse().ok()?),
            }),
            _ => None,
        };
        parse().ok_or_else(|| BadId::new(text, "a chat key such as `group-30001` or `private-20001`"))
    }
}

impl Serialize for ChatKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ChatKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for ChatKey {
    fn schema_name() -> Cow<'static, str> {
        "ChatKey".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": "^(group|private)-([0-9]{1,18}|[a-z][a-z0-9._-]*:[A-Za-z0-9._@:%~-]+)$" })
    }
}

/// A chat: one conversation of one bot account, written `10001/group-30001`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ChatId {
    /// The bot account.
    pub account: AccountId,
    /// The conversation.
    pub key: ChatKey,
}

impl ChatId {
    /// A group's chat.
    pub const fn group(account: AccountId, group: GroupId) -> Self {
        Self { account, key: ChatKey::Group(group) }
    }

    /// A private chat.
    pub const fn private(account: AccountId, user: UserId) -> Self {
        Self { account, key: ChatKey::Private(user) }
    }
}

impl fmt::Display for ChatId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.account, self.key)
    }
}

impl FromStr for ChatId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        let (account, key) =
            text.split_once('/').ok_or_else(|| BadId::new(text, "a chat such as `10001/group-30001`"))?;
        Ok(Self { account: account.parse()?, key: key.parse()? })
    }
}
