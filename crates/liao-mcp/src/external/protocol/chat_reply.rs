//! What a plugin returns outside a run.

use liao_core::message::Segment;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::speech::{Speech, present};

/// What a command, a cron entry or a hook at `notice` returns. Every field is optional. If one is wrong, none applies.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChatReply {
    /// Sends at most 20 messages to the chat.
    #[serde(default)]
    pub send: Vec<Speech>,
    /// Has the next message go to this tool.
    pub wait: Option<NewWait>,
    /// Replaces what liao keeps for the plugin about the sender in this chat, in up to 16 KiB; null deletes it.
    #[serde(default, deserialize_with = "present")]
    pub state: Option<Value>,
}

/// What a hook at `message` returns. Every field is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageHookReply {
    /// Keeps the message from later hooks and from every model.
    #[serde(default)]
    pub consume: bool,
    /// Replaces what the message says.
    pub segments: Option<Vec<Segment>>,
    /// Sets whether it is meant for the bot.
    pub addressed: Option<bool>,
    /// Sends at most 20 messages to the chat.
    #[serde(default)]
    send: Vec<Speech>,
    /// Has the next message go to this tool.
    wait: Option<NewWait>,
    /// Replaces what liao keeps for the plugin about the sender in this chat, in up to 16 KiB; null deletes it.
    #[serde(default, deserialize_with = "present")]
    state: Option<Value>,
}

impl MessageHookReply {
    /// Takes out what any tool may return.
    pub fn take_chat_reply(&mut self) -> ChatReply {
        ChatReply { send: std::mem::take(&mut self.send), wait: self.wait.take(), state: self.state.take() }
    }
}

/// A wait for the person's next message, which no model then sees.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Wait")]
pub struct NewWait {
    /// How long it lasts: 120 seconds if unset, and 3600 at most.
    pub seconds: Option<u32>,
    /// Only a message that holds one of these, or matches `regex`, is taken.
    pub keywords: Option<Vec<String>>,
    /// Only a message that matches this, or holds one of `keywords`, is taken.
    pub regex: Option<String>,
    /// Whether anyone in the chat may answer.
    #[serde(default)]
    pub anyone: bool,
    /// Whether the tool is also called when the time runs out.
    #[serde(default)]
    pub call_on_timeout: bool,
    /// Up to 16 KiB that the tool gets back.
    #[serde(default)]
    pub data: Value,
}
