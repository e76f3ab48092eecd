//! Downstream bots: other programs that hear and speak on one of liao's accounts, through liao.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PlatformError;
use crate::{
    ids::{ChatId, MessageId, Seq},
    message::{Message, Segment},
};

/// Lets downstream bots have a message that neither a list nor a message hook has kept from them.
pub trait Offer: Send + Sync {
    /// Who would get it, if anyone would. `command` is the name of the command of liao's own that it holds.
    fn takers(&self, message: &Message, command: Option<&str>) -> Option<Takers>;
}

/// The downstream bots that get a message.
pub struct Takers {
    /// The name of the one that the operator has left such messages to. No model then answers it.
    pub left_to: Option<String>,
    /// Gives them the message. It never waits.
    pub hand_over: Box<dyn FnOnce() + Send>,
}

/// A message that a downstream bot wants sent.
pub struct Relayed {
    /// Where it goes.
    pub chat: ChatId,
    /// What the log holds of it.
    pub line: RelayedLine,
    /// All the text that people would read in it, which is checked for blocked words.
    pub words: String,
    /// The message that caused it, as far as can be told. It is erased with that one.
    pub cause: Option<Seq>,
    /// Whether it came in time to be that message's answer.
    pub is_answer: bool,
    /// Sends it in the form that its bot gave it.
    pub carrier: Box<dyn Carrier>,
}

/// A downstream bot's message as the log holds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RelayedLine {
    /// The bot's name.
    pub bot: String,
    /// What it says.
    pub segments: Vec<Segment>,
}

/// Holds a downstream bot's message until its turn comes. It does not outlive a restart.
#[async_trait]
pub trait Carrier: Send + Sync {
    /// Sends the message now, and returns its id. It may add to `segments`, such as stored copies of pictures.
    async fn send(&self, segments: &mut [Segment]) -> Result<Option<MessageId>, PlatformError>;
}

/// [Attached](crate::pipeline::Update::Attach) to a run by a tool that had the downstream bot of this name answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AnsweredBy(pub String);

/// How an account's connection to a downstream bot is doing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DownstreamStatus {
    /// The bot's name.
    pub name: String,
    /// The state of the connection.
    pub state: DownstreamState,
}

/// The state of a connection to a downstream bot. liao dials again after each failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DownstreamState {
    /// It is not dialled while the account is not connected.
    Waiting,
    /// It works.
    Connected,
    /// Nothing listens at its address, or the connection has ended.
    Unreachable,
    /// It turned the connection down, mostly for a wrong token or path.
    Refused,
    /// It stopped reading or answering.
    Stalled,
}
