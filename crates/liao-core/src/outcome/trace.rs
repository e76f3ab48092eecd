//! What happened in a run.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{ChatId, Seq},
    model::Usage,
    outcome::Outcome,
    pipeline::Event,
    tool::ToolStatus,
};

/// The record of one run. It holds no message text, so erasing a person need not reach it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunTrace {
    /// The chat.
    pub chat: ChatId,
    /// The run's id.
    pub id: Seq,
    /// When it began.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// How long it took, in milliseconds.
    pub ms: u64,
    /// How it ended.
    pub outcome: Outcome,
    /// What happened, in order, each with its milliseconds from the start.
    pub steps: Vec<(u64, TraceStep)>,
}

/// One thing that happened in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TraceStep {
    /// The pipeline reached an event.
    Event(Event),
    /// A hook changed something, or failed.
    Hook {
        /// Its signature.
        hook: String,
        /// What it did.
        changes: Vec<String>,
    },
    /// An attempt at a model call ended.
    Model {
        /// The model, as `provider/model`.
        model: String,
        /// Its tokens and cache hits.
        usage: Usage,
        /// How long it took, in milliseconds.
        ms: u64,
        /// Why it failed, if it did.
        error: Option<String>,
    },
    /// A tool call ended.
    Tool {
        /// The tool.
        name: String,
        /// How it went.
        status: ToolStatus,
        /// How long it took, in milliseconds.
        ms: u64,
    },
}
