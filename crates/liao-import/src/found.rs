//! What a source has, in liao's terms.

use std::{ops::Range, path::PathBuf};

use jiff::Timestamp;
use liao_core::{
    ids::{AccountId, ChatId, ChatKey, GroupId, Seq, UserId},
    message::Sender,
};
use serde_json::{Value, json};

use crate::{
    left::{Left, Why},
    values::Loose,
};

/// All that a source has.
#[derive(Default)]
pub struct Found {
    /// Its models. Settings name one as `provider/model`.
    pub models: Vec<Model>,
    /// Its accounts on platforms other than OneBot.
    pub platforms: Vec<Platform>,
    /// Keys for `liao.toml`.
    pub settings: Vec<Setting>,
    /// MCP servers by name, each as its table.
    pub servers: Vec<(String, Value)>,
    /// Its personas.
    pub personas: Vec<Persona>,
    /// Its knowledge.
    pub documents: Vec<Document>,
    /// Its chats.
    pub conversations: Vec<Conversation>,
    /// Facts and slang, the most important first.
    pub notes: Vec<Note>,
    /// Its stickers, the most used first.
    pub stickers: Vec<Sticker>,
    /// What liao cannot take.
    pub left: Vec<Left>,
}

/// An account on a platform.
pub struct Platform {
    /// The name of its table, such as `telegram`.
    pub key: &'static str,
    /// The account.
    pub account: AccountId,
    /// Its table, which holds a secret.
    pub table: Value,
}

/// A model.
pub struct Model {
    /// Its provider's table, without `models`.
    pub provider: Value,
    /// Its own table.
    pub table: Value,
}

impl Model {
    /// Its name in `[tasks]`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider["name"].text(), self.table["name"].text())
    }
}

/// A key for `liao.toml`.
pub struct Setting {
    /// Its tables, and then its name.
    pub path: Vec<String>,
    /// Its value.
    pub value: Value,
    /// What becomes of a value that is there.
    pub merge: Merge,
}

/// How a setting meets one that `liao.toml` has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// It gives way.
    IfUnset,
    /// It is a list, and its items are added.
    Add,
}

/// A persona.
pub struct Persona {
    /// What its file is named after.
    pub name: String,
    /// Its text.
    pub text: String,
    /// Whether it is the bot's.
    pub is_default: bool,
    /// The chats that use it in place of the bot's.
    pub chats: Vec<ChatKey>,
}

/// A document of a knowledge base.
pub struct Document {
    /// The name of the base's folder.
    pub base: String,
    /// What its file is named after.
    pub name: String,
    /// Its text.
    pub text: String,
}

/// A chat's past. Its lines are read a few at a time, since there may be millions.
pub struct Conversation {
    /// The chat.
    pub chat: ChatId,
    /// The group's name.
    pub title: Option<String>,
    /// Where in the log each line goes. They rise, and stay the same when the source gains lines.
    pub positions: Vec<Seq>,
    /// How many lines are from before the conversation was last begun anew.
    pub closed: usize,
    /// Reads some of the lines.
    pub lines: Box<dyn Fn(Range<usize>) -> anyhow::Result<Vec<Line>>>,
}

/// A position for each of these times.
pub(crate) fn positions_at(times: impl Iterator<Item = Timestamp>) -> Vec<Seq> {
    let raise = |last: &mut Seq, at| {
        *last = Seq::at(at).max(Seq(last.0 + 1));
        Some(*last)
    };
    times.scan(Seq(0), raise).collect()
}

/// What someone said.
#[derive(Clone)]
pub struct Line {
    /// When.
    pub at: Timestamp,
    /// Who, unless it was the bot.
    pub sender: Option<Sender>,
    /// What.
    pub text: String,
    /// Whether it was said to the bot.
    pub addressed: bool,
}

/// Something that the source has learned.
pub struct Note {
    /// The chats in which it holds.
    pub chats: Vec<ChatId>,
    /// What it is about.
    pub subject: Subject,
    /// The fact, or the term's meaning.
    pub text: String,
    /// When it was learned, if that is known.
    pub at: Option<Timestamp>,
}

/// What a note is about.
pub enum Subject {
    /// A person.
    Person(UserId),
    /// A word of slang.
    Term(String),
}

/// A sticker that every chat may use.
pub struct Sticker {
    /// A chat to book it to.
    pub chat: ChatId,
    /// Its picture.
    pub file: PathBuf,
    /// What it shows.
    pub description: String,
    /// Words to find it by.
    pub tags: Vec<String>,
}

/// Who is heard, as a source's lists say. A list that is none does not limit.
#[derive(Default)]
pub(crate) struct Lists {
    pub groups: Option<Vec<GroupId>>,
    pub private: Option<Vec<UserId>>,
    pub denied_groups: Vec<GroupId>,
    pub denied_people: Vec<UserId>,
}

impl Found {
    /// Sets a key such as `bot.name`, unless the value is empty.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.push_setting(key.split('.').map(str::to_owned).collect(), value.into(), Merge::IfUnset);
    }

    /// Adds to a list such as `bot.admins`.
    pub(crate) fn add(&mut self, key: &str, items: impl Into<Value>) {
        self.push_setting(key.split('.').map(str::to_owned).collect(), items.into(), Merge::Add);
    }

    /// Sets a key of one chat. An empty list counts, since it replaces that of `[chat]`.
    pub(crate) fn set_in(&mut self, chat: &ChatKey, key: &str, value: Value) {
        let path = ["chats", &chat.to_string()].into_iter().chain(key.split('.')).map(str::to_owned).collect();
        self.settings.push(Setting { path, value, merge: Merge::IfUnset });
    }

    fn push_setting(&mut self, path: Vec<String>, value: Value, merge: Merge) {
        if !(value.is_null() || value == "" || value == json!([])) {
            self.settings.push(Setting { path, value, merge });
        }
    }

    pub(crate) fn set_lists(&mut self, lists: Lists) {
        // In liao an empty list lets all in, so one that lets none in names an id that nobody has.
        let allowed = |ids: Value| if ids == json!([]) { json!([0]) } else { ids };
        self.add("limits.allow_groups", allowed(json!(lists.groups)));
        self.add("limits.allow_private", allowed(json!(lists.private)));
        self.add("limits.deny_groups", json!(lists.denied_groups));
        self.add("limits.deny_users", json!(lists.denied_people));
    }

    /// Adds a model and returns its name. One that is set up twice in different ways gets a second provider.
    pub(crate) fn add_model(&mut self, mut provider: Value, table: Value) -> String {
        let wanted = provider["name"].text().replace('/', "-");
        for number in 1.. {
            provider["name"] = if number == 1 { wanted.clone() } else { format!("{wanted}-{number}") }.into();
            let mut others = self.models.iter().filter(|other| other.provider["name"] == provider["name"]);
            let fits = |other: &Model| {
                other.provider == provider && (other.table["name"] != table["name"] || other.table == table)
            };
            if others.all(fits) {
                break;
            }
        }
        let model = Model { provider, table };
        let name = model.name();
        if self.models.iter().all(|other| other.name() != name) {
            self.models.push(model);
        }
        name
    }

    /// Adds an MCP server that is written as most clients do.
    pub(crate) fn add_server(&mut self, name: &str, server: &Value, is_on: bool) {
        let keys: &[&str] = match server["transport"].or_else(&server["type"]).text() {
            "sse" => return self.leave(format!("MCP {name}"), Why::Sse),
            "streamable_http" => &["url", "headers"],
            _ if server["command"].text().is_empty() => &["url", "headers"],
            _ => &["command", "args", "env"],
        };
        let mut table = json!({ "enable": (!is_on).then_some(false) });
        keys.iter().for_each(|key| table[*key] = filled(&server[*key]));
        self.servers.push((name.into(), table));
    }

    pub(crate) fn leave(&mut self, what: impl Into<String>, why: Why) {
        let left = Left { what: what.into(), why };
        let is_nothing = matches!(left.why, Why::Entries(0) | Why::NoChat(0) | Why::NotText(0));
        if !is_nothing && !self.left.contains(&left) {
            self.left.push(left);
        }
    }
}

/// `value`, or null if it is empty or zero, which leaves its key out of the settings.
pub(crate) fn filled(value: &Value) -> Value {
    let is_empty = value == "" || *value == json!([]) || *value == json!({}) || value.as_f64() == Some(0.0);
    if is_empty { Value::Null } else { value.clone() }
}

/// Where Gemini, whose own API is at `base`, speaks OpenAI's.
pub(crate) fn gemini_address(base: &str) -> String {
    let base = if base.is_empty() { "https://generativelanguage.googleapis.com" } else { base };
    format!("{}/v1beta/openai", base.trim_end_matches('/').trim_end_matches("/v1beta"))
}
