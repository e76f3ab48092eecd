//! `[plugins.memory]`.

use schemars::JsonSchema;
use serde::Deserialize;

/// The name of the plugin, which its timers carry.
pub(super) const PLUGIN: &str = "memory";

/// `[plugins.memory]`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemorySettings {
    /// The most messages that `recall` returns.
    pub recall_results: usize,
    /// The most tokens of old lines that a run is shown unasked. 0 switches that off.
    pub earlier_tokens: u64,
    /// The least cosine similarity at which `recall` finds a message by its meaning.
    pub min_similarity: f32,
    /// The most messages that are embedded in the background after a run.
    pub embed_per_run: usize,
    /// The most notes in a chat that come from one person's messages.
    pub notes_per_person: usize,
    /// The most characters of notes that a run is shown. `recall` finds the others.
    pub shown_note_chars: usize,
    /// How many seconds a chat has to be quiet before its new talk is read for learning.
    pub lull_seconds: u64,
    /// The most facts that are learned about one person in a chat. The oldest give way, and allergies last.
    pub facts_per_person: usize,
}

impl Default for MemorySettings {
    fn default() -> Self {
        Self {
            recall_results: 12,
            earlier_tokens: 240,
            min_similarity: 0.35,
            embed_per_run: 500,
            notes_per_person: 50,
            shown_note_chars: 1000,
            lull_seconds: 120,
            facts_per_person: 30,
        }
    }
}
