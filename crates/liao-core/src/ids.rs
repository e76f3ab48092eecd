//! Identifiers. Gateways, people and models write numbers both bare and quoted, so both are read.

use std::{borrow::Cow, fmt, str::FromStr};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Text that is not the identifier it should be.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct BadId {
    text: String,
    expected: &'static str,
}

struct NumberVisitor(&'static str);

impl de::Visitor<'_> for NumberVisitor {
    type Value = i64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<i64, E> {
        Ok(number)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<i64, E> {
        number.try_into().map_err(|_| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<i64, E> {
        parse_number(text, self.0).map_err(E::custom)
    }
}

fn parse_number(text: &str, expected: &'static str) -> Result<i64, BadId> {
    // Speaker lines show message ids as `#123`, and models copy that.
    text.trim().trim_start_matches('#').parse().map_err(|_| BadId { text: text.into(), expected })
}

macro_rules! number_id {
    ($(#[$doc:meta])* $name:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
        #[serde(transparent)]
        #[schemars(inline, description = "")]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                parse_number(text, $expected).map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(NumberVisitor($expected)).map(Self)
            }
        }
    };
}

number_id!(
    /// A QQ number, of a person or of a bot account.
    UserId, "a QQ number"
);
number_id!(
    /// A group's number.
    GroupId, "a group number"
);
number_id!(
    /// The platform's id of a message. It may be negative, has no order and can repeat over time.
    MessageId, "a message id"
);
number_id!(
    /// A position in a chat's log, transcript or outbox, or the id of a run.
    ///
    /// It is the microsecond at which it was issued, raised where needed so that each is above the last.
    Seq, "a position"
);

impl UserId {
    /// The account that serves the chats of the HTTP API and the playground.
    pub const LOCAL: Self = Self(0);
    /// The account that serves `liao chat`.
    pub const TERMINAL: Self = Self(1);

    /// Whether this account stands for the API or the terminal rather than for QQ.
    pub fn is_local(self) -> bool {
        self == Self::LOCAL || self == Self::TERMINAL
    }
}

impl Seq {
    /// The position that would be issued at `moment`.
    pub fn at(moment: Timestamp) -> Self {
        Self(moment.as_microsecond())
    }

    /// When it was issued. That is finer than a message's own time, and on our clock.
    pub fn issued_at(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::UNIX_EPOCH)
    }
}

/// One conversation of an account, written `group-30001` or `private-20001`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ChatKey {
    /// A group.
    Group(GroupId),
    /// A private conversation with this person.
    Private(UserId),
}

impl ChatKey {
    /// Whether other people can read along.
    pub fn is_group(self) -> bool {
        matches!(self, Self::Group(_))
    }
}

impl fmt::Display for ChatKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Group(group) => write!(f, "group-{group}"),
            Self::Private(user) => write!(f, "private-{user}"),
        }
    }
}

impl FromStr for ChatKey {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        let key = match text.split_once('-') {
            Some(("group", id)) => id.parse().ok().map(Self::Group),
            Some(("private", id)) => id.parse().ok().map(Self::Private),
            _ => None,
        };
        key.ok_or_else(|| BadId { text: text.into(), expected: "a chat key such as `group-30001` or `private-20001`" })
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
        json_schema!({ "type": "string", "pattern": "^(group|private)-[0-9]{1,18}$" })
    }
}

/// A chat: one conversation of one bot account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ChatId {
    /// The bot account.
    pub account: UserId,
    /// The conversation.
    pub key: ChatKey,
}

impl ChatId {
    /// A group's chat.
    pub fn group(account: UserId, group: GroupId) -> Self {
        Self { account, key: ChatKey::Group(group) }
    }

    /// A private chat.
    pub fn private(account: UserId, user: UserId) -> Self {
        Self { account, key: ChatKey::Private(user) }
    }
}

impl fmt::Display for ChatId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.account, self.key)
    }
}
