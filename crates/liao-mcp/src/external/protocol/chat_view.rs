//! What a plugin is shown outside a run.

use liao_core::{
    bot::Bot,
    ids::{ChatId, UserId},
};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::view::MessageView;
use crate::external::manifest::API_VERSION;

/// What every view outside a run holds.
#[derive(Serialize, JsonSchema)]
pub struct Basics<'a> {
    /// The version of this protocol.
    api_version: &'static str,
    /// The time in the bot's time zone, such as `2027-01-02T21:00:00+08:00`.
    now: String,
    /// The plugin's settings.
    settings: &'a JsonObject,
}

impl<'a> Basics<'a> {
    pub fn new(bot: &Bot, settings: &'a JsonObject) -> Self {
        let now = bot.clock.now().to_zoned_datetime(bot.settings().time_zone.clone());
        Self { api_version: API_VERSION, now: now.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(), settings }
    }
}

/// A message, and what the plugin keeps about its sender.
#[derive(Serialize, JsonSchema)]
pub struct Heard {
    /// The message, which no model has seen yet.
    pub message: MessageView,
    /// What the plugin last returned as `state` for this sender in this chat, or null.
    pub state: Value,
}

/// The arguments of a hook at `message`.
#[derive(Serialize, JsonSchema)]
pub struct MessageHookView<'a> {
    #[serde(flatten)]
    pub basics: Basics<'a>,
    /// Always `message`.
    pub event: &'static str,
    /// The chat.
    pub chat: &'a ChatId,
    #[serde(flatten)]
    pub heard: Heard,
}

/// The arguments of a command. It returns a `ChatReply`, or else its text, pictures and sound are the reply.
#[derive(Serialize, JsonSchema)]
pub struct CommandView<'a> {
    #[serde(flatten)]
    pub basics: Basics<'a>,
    /// Always `command`.
    pub event: &'static str,
    /// The chat.
    pub chat: &'a ChatId,
    /// The command's name.
    pub command: &'a str,
    /// The text after the name.
    pub args: &'a str,
    #[serde(flatten)]
    pub heard: Heard,
}

/// The arguments of a hook at `notice`.
#[derive(Serialize, JsonSchema)]
pub struct NoticeView<'a> {
    #[serde(flatten)]
    pub basics: Basics<'a>,
    /// Always `notice`.
    pub event: &'static str,
    /// The chat.
    pub chat: &'a ChatId,
    /// What happened.
    pub notice: &'a ShownNotice,
}

/// Something that happened in a chat, beside its messages.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Notice")]
pub struct ShownNotice {
    /// One of the `kinds` that a manifest can name.
    pub kind: String,
    /// The chat that it concerns.
    pub chat: ChatId,
    /// Whom it is about.
    pub person: UserId,
    /// The fields of its kind, such as `by`, `asks`, `comment` and `handle`; for `onebot:TYPE`, the event as `data`.
    #[serde(flatten)]
    pub details: JsonObject,
}

/// The arguments of a cron entry.
#[derive(Serialize, JsonSchema)]
pub struct CronView<'a> {
    #[serde(flatten)]
    pub basics: Basics<'a>,
    /// Always `cron`.
    pub event: &'static str,
    /// One of the entry's `chats`; null if it has none.
    pub chat: Option<&'a ChatId>,
    /// What people have written there since the entry's previous time, oldest first, as a model should read it.
    pub lines: Vec<String>,
}

/// The arguments of a tool whose `wait` has ended. It returns what it would otherwise.
#[derive(Serialize, JsonSchema)]
pub struct AnswerView<'a> {
    #[serde(flatten)]
    pub basics: Basics<'a>,
    /// `answer`, or `timeout` if none came.
    pub event: &'static str,
    /// The chat.
    pub chat: &'a ChatId,
    /// The command that began the exchange, if one did.
    pub command: Option<&'a str>,
    /// The notice that began it, if one did.
    pub notice: Option<&'a ShownNotice>,
    /// The answer's text; empty after a timeout.
    pub args: String,
    /// The wait's `data`.
    pub data: &'a Value,
    #[serde(flatten)]
    pub heard: Option<Heard>,
}
