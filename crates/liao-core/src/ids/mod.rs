//! Who is who, and where.
//!
//! Accounts, people and groups have ids that are opaque text within a [`Realm`]. A bare number is OneBot's, and stays a
//! number in JSON. Any other id is written with its realm in front, so equal digits in two realms are two people:
//!
//! ```
//! use liao_core::ids::{ChatKey, Realm, UserId};
//!
//! let telegram: Realm = "telegram".parse()?;
//! let person = UserId::new(&telegram, "20000")?;
//! assert_eq!(person.to_string(), "telegram:20000");
//! assert_ne!(person, UserId::onebot(20000));
//! assert_eq!(ChatKey::Private(person).to_string(), "private-telegram:20000");
//! # Ok::<(), liao_core::ids::BadId>(())
//! ```

mod chat;
mod raw;

use std::{borrow::Cow, fmt, str::FromStr};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};
use smol_str::SmolStr;

pub use self::chat::{ChatId, ChatKey, ThreadId};
use self::raw::{NumberOrText, Raw};

/// Text that is not the identifier it should be.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct BadId {
    text: String,
    expected: &'static str,
}

impl BadId {
    fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.into(), expected }
    }
}

/// A space in which ids mean something: OneBot, Telegram, or one app of a platform whose ids differ for each app.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Realm(SmolStr);

impl Realm {
    /// The realm of bare numbers.
    pub const ONEBOT: Self = Self(SmolStr::new_static("onebot"));

    /// Its name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Realm {
    type Err = BadId;

    fn from_str(name: &str) -> Result<Self, BadId> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
        let is_name = name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_lowercase());
        match is_name && name.chars().all(is_allowed) {
            true => Ok(Self(name.into())),
            false => Err(BadId::new(name, "a realm's name, made of lower-case letters, digits, `.`, `_` and `-`")),
        }
    }
}

macro_rules! realm_id {
    ($(#[$doc:meta])* $name:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(transparent)]
        pub struct $name(Raw);

        impl $name {
            /// The id that a platform of `realm` calls `native`.
            pub fn new(realm: &Realm, native: &str) -> Result<Self, BadId> {
                Raw::in_realm(realm, native).map(Self).ok_or_else(|| BadId::new(native, $expected))
            }

            /// One of OneBot's.
            pub const fn onebot(number: i64) -> Self {
                Self(Raw::Number(number))
            }

            /// A constant of another realm, which must be written as it is displayed: `realm:id`.
            pub const fn from_static(written: &'static str) -> Self {
                Self(Raw::Text(SmolStr::new_static(written)))
            }

            /// Its realm.
            pub fn realm(&self) -> Realm {
                self.0.realm()
            }

            /// What its platform calls it.
            pub fn native(&self) -> Cow<'_, str> {
                self.0.native()
            }

            /// Its number, if it is OneBot's.
            pub fn as_onebot(&self) -> Option<i64> {
                self.0.number()
            }

            /// What a model is shown of it.
            pub fn short(&self) -> ShortId {
                self.0.short()
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                Raw::parse_with_realm(text).map(Self).ok_or_else(|| BadId::new(text, $expected))
            }
        }

        number_or_text!($name, $expected, Self::onebot);
    };
}

/// Gateways, people and models write numbers both bare and quoted, so both are read.
macro_rules! number_or_text {
    ($name:ident, $expected:literal, $from_number:expr) => {
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(NumberOrText { expected: $expected, from_number: $from_number })
            }
        }
    };
}

macro_rules! integer_or_string_schema {
    ($($name:ident),*) => {$(
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": ["integer", "string"], "format": "int64" })
            }
        }
    )*};
}

realm_id!(
    /// One of the bot's own accounts.
    AccountId, "a QQ number, or an id with its realm such as `telegram:12345`"
);
realm_id!(
    /// A person, or the bot as a member of a chat.
    UserId, "a QQ number, or an id with its realm such as `telegram:12345`"
);
realm_id!(
    /// A group.
    GroupId, "a group number, or an id with its realm such as `telegram:-12345`"
);
integer_or_string_schema!(AccountId, UserId, GroupId, MessageId);

impl AccountId {
    /// The account that serves the chats of the HTTP API and the playground.
    pub const LOCAL: Self = Self::onebot(0);
    /// The account that serves `liao chat`.
    pub const TERMINAL: Self = Self::onebot(1);

    /// Whether it stands for the API or the terminal rather than for a chat platform.
    pub fn is_local(&self) -> bool {
        *self == Self::LOCAL || *self == Self::TERMINAL
    }

    /// The bot as a member of its chats.
    pub fn as_user(&self) -> UserId {
        UserId(self.0.clone())
    }

    /// Whether `user` is the bot itself.
    pub fn is(&self, user: &UserId) -> bool {
        self.0 == user.0
    }
}

/// What a platform calls a message. It has meaning only in its chat, has no order and can repeat over time.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct MessageId(Raw);

impl MessageId {
    /// An id that is a number.
    pub const fn number(number: i64) -> Self {
        Self(Raw::Number(number))
    }

    /// Its number, if it is one.
    pub fn as_number(&self) -> Option<i64> {
        self.0.number()
    }

    /// What a model is shown of it.
    pub fn short(&self) -> ShortId {
        match &self.0 {
            Raw::Number(number) => ShortId(*number),
            Raw::Text(text) => raw::digest(text),
        }
    }
}

impl FromStr for MessageId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        Raw::parse_opaque(text).map(Self).ok_or_else(|| BadId::new(text, "a message id"))
    }
}

number_or_text!(MessageId, "a message id", Self::number);

macro_rules! number_id {
    ($(#[$doc:meta])* $name:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
        #[serde(transparent)]
        #[schemars(inline, description = "")]
        pub struct $name(pub i64);

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                raw::parse_number(text).map(Self).ok_or_else(|| BadId::new(text, $expected))
            }
        }

        number_or_text!($name, $expected, Self);
    };
}

number_id!(
    /// A person's or a message's id as a model reads and writes it: a number of a few digits, which has meaning only in
    /// its chat. The [`Log`](crate::store::Log) finds what it stands for. An id that is a short number is its own.
    ShortId, "an id"
);
number_id!(
    /// A position in a chat's log, transcript or outbox, or the id of a run.
    ///
    /// It is the microsecond at which it was issued, raised where needed so that each is above the last.
    Seq, "a position"
);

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn realm(name: &str) -> Realm {
        name.parse().unwrap()
    }

    #[test]
    fn a_bare_number_is_onebots_however_it_is_written() {
        for written in [json!(20000), json!("20000"), json!(" 20000 "), json!("onebot:20000")] {
            let person: UserId = serde_json::from_value(written).unwrap();
            assert_eq!(json!(person), json!(20000));
            assert_eq!(person.realm(), Realm::ONEBOT);
        }
        for bad in ["", "lin", "Telegram:1", "telegram:", ":1", "onebot:lin", "1.5"] {
            assert!(bad.parse::<UserId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn any_native_id_comes_back_from_a_chats_name() {
        for native in ["20000", "-100", "@lin:example.org", "a/b~c%2F d", "林"] {
            let account = AccountId::new(&realm("satori.matrix"), native).unwrap();
            let group = GroupId::new(&account.realm(), native).unwrap();
            let key = ChatKey::Thread(group.clone(), ThreadId::new(native).unwrap());
            let written = ChatId { account: account.clone(), key: key.clone() }.to_string();
            assert_eq!(written.matches('/').count(), 1, "{written}");
            assert_eq!(written.parse(), Ok(ChatId { account, key: key.clone() }));
            assert_eq!(group.native(), native);
            assert_eq!(key.thread().unwrap().native(), native);
        }
    }

    #[test]
    fn short_ids_are_short_and_never_change() {
        let short = |native| UserId::new(&realm("qq.1"), native).unwrap().short();
        assert_eq!(short("20000"), ShortId(20000));
        assert_eq!(short("a"), ShortId(855_641_996));
        assert!((100_000_000..1_000_000_000).contains(&short("E4F5A1B2C3D4E5F60718293A4B5C6D7E").0));
    }

    #[test]
    fn a_message_id_keeps_its_spelling() {
        for text in ["7", "-7", "007", "+7", "#7", "ROBOT1.0_a.b!", "1712345678.000100"] {
            assert_eq!(text.parse::<MessageId>().unwrap().to_string(), text);
        }
        assert_eq!("7".parse(), Ok(MessageId::number(7)));
    }
}
