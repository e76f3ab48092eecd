//! Strict fakes of QQ's official API, Telegram and a Satori server, on loopback ports of their own.
//!
//! Each answers a request that breaks its platform's rules as the platform would, and fails the test when it is dropped.

mod ledger;
mod qq;
mod satori;
mod socket;
mod telegram;

pub use self::{
    ledger::{Ledger, Mishap, Post},
    qq::{FakeQq, World as QqWorld},
    satori::FakeSatori,
    telegram::{FakeTelegram, World as TelegramWorld},
};

/// What a member writes.
#[derive(Debug, Clone, Default)]
pub struct Line {
    /// The group, unless it is private.
    pub group: Option<i64>,
    /// Who writes it.
    pub user: i64,
    /// Whether it starts with an @ of the bot.
    pub mentions_bot: bool,
    /// Its text.
    pub text: String,
    /// The id of the message that it quotes.
    pub quotes: Option<String>,
    /// A file's name and bytes. One that ends in `.png` is a picture.
    pub file: Option<(String, Vec<u8>)>,
}

impl Line {
    /// A private message.
    pub fn private(user: i64, text: &str) -> Self {
        Self { user, text: text.into(), ..Self::default() }
    }

    /// Talk in a group.
    pub fn chatter(group: i64, user: i64, text: &str) -> Self {
        Self { group: Some(group), ..Self::private(user, text) }
    }

    /// An @ of the bot in a group.
    pub fn mention(group: i64, user: i64, text: &str) -> Self {
        Self { mentions_bot: true, ..Self::chatter(group, user, text) }
    }

    /// The same, quoting a message.
    pub fn quoting(self, id: &str) -> Self {
        Self { quotes: Some(id.into()), ..self }
    }

    /// The same, with a file.
    pub fn with_file(self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { file: Some((name.into(), bytes.into())), ..self }
    }
}

/// What a test can do on any of the platforms. People and groups are numbers, which each spells in its own way.
pub trait FakePlatform: Send + Sync {
    /// The table of `liao.toml` that connects to it.
    fn settings(&self) -> String;

    /// The bot's account, as liao writes it.
    fn account(&self) -> String;

    /// A person's id, as liao writes it.
    fn user(&self, user: i64) -> String;

    /// A group's chat key, as liao writes it.
    fn group(&self, group: i64) -> String;

    /// Delivers a line, now or when the bot is back, and returns its id.
    fn say(&self, line: Line) -> String;

    /// Delivers a line once more.
    fn repeat(&self, id: &str);

    /// Breaks the connection over which events come.
    fn drop_connection(&self);

    /// What the bot has done.
    fn ledger(&self) -> &Ledger;
}
