//! `[plugins.compaction]`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

/// `[plugins.compaction]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CompactionSettings {
    /// The context is compacted when it passes this many tokens; with 0, only when the model's window is full.
    pub compact_at: u64,
    /// How many of the newest messages stay as they are.
    pub keep_count: usize,
    /// The share of the room for the conversation that summaries may take.
    pub summary_share: f64,
    /// How tokens are counted.
    pub counter: Counting,
    /// The summariser's instructions, in place of the built-in ones.
    pub prompt_file: Option<PathBuf>,
    /// Whether the summariser also sees the persona.
    pub with_persona: bool,
    /// Whether summaries are prepared between runs, before they are needed.
    pub ahead: bool,
}

impl Default for CompactionSettings {
    fn default() -> Self {
        Self {
            compact_at: 16_000,
            keep_count: 10,
            summary_share: 0.25,
            counter: Counting::Base,
            prompt_file: None,
            with_persona: false,
            ahead: true,
        }
    }
}

/// How tokens are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Counting {
    /// A cheap estimate, corrected by the usage that the provider reports.
    Base,
    /// OpenAI's `o200k_base` vocabulary, which takes tens of megabytes of memory.
    Tiktoken,
}
