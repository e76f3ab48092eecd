//! What is stored of a chat between runs.

use std::collections::BTreeMap;

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{bot::PinnedText, ids::Seq, permissions::Authority, pipeline::Ending};

/// A chat's session state. It never holds a client or a key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatState {
    /// The last log position that a model has read and replied to.
    pub cursor: Seq,
    /// The transcript position at which the view starts.
    pub view_from: Seq,
    /// The log position at which the conversation was last reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reset_at: Option<Seq>,
    /// See [`Run::left_out_before`](crate::pipeline::Run::left_out_before).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out_before: Option<Seq>,
    /// What hooks did to the system prompt, by section key.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sections: BTreeMap<String, SectionEdit>,
    /// The run that has committed a step and has not ended. After a crash it goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_run: Option<OpenRun>,
    /// The timer of a wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<TimedWait>,
    /// The cool-down after a stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resting: Option<Cooldown>,
    /// When the messages that no model answered are tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    /// The texts that plugins have pinned, by name.
    #[serde(rename = "reminders", skip_serializing_if = "BTreeMap::is_empty")]
    pub pinned_texts: BTreeMap<String, PinnedText>,
    /// The budgets that the chat has been told are spent, each with the day on which it was told.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub told_of_budget: BTreeMap<String, Date>,
    /// Reported input tokens divided by estimated ones.
    pub token_ratio: Option<f64>,
    /// Whether a provider refused the last run, for its content or as invalid.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
    /// How much the bot has been talking.
    pub talk: TalkStats,
}

impl ChatState {
    /// When the chat must be looked at even if nobody writes.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let interrupted = self.open_run.as_ref().map(|_| Timestamp::UNIX_EPOCH);
        let waited = self.waiting.as_ref().map(|wait| wait.until);
        [interrupted, waited, self.retry.map(|retry| retry.at)].into_iter().flatten().min()
    }
}

/// A hook's change to a lasting section.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SectionEdit {
    /// The plugin that made it. It holds only while that is loaded.
    pub plugin: String,
    /// The new text, or none if the section is deleted.
    pub text: Option<String>,
}

/// What a run needs to go on after a crash without repeating itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenRun {
    /// Its rights.
    pub authority: Authority,
    /// How many replies it has had.
    pub turns: u32,
    /// The messages that caused it.
    pub triggers: Vec<Seq>,
    /// Fingerprints of the actions that succeeded.
    pub done: Vec<u64>,
    /// Fingerprints of the messages that it has put into the outbox.
    pub said: Vec<u64>,
    /// The trigger that it last answered.
    pub answered: Option<Seq>,
    /// How it has asked to end.
    pub ending: Option<Ending>,
    /// Whether its last calls ended it, so that only sending was left.
    pub concluded: bool,
}

/// A wait that ends by itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimedWait {
    /// When.
    pub until: Timestamp,
    /// The rights of the run that set it, which the next run inherits.
    pub authority: Authority,
}

/// The next try at messages that no model answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    /// When it is due.
    pub at: Timestamp,
    /// How many runs have failed so far.
    pub failures: u32,
    /// Whether the chat has been told.
    pub apologised: bool,
}

/// A cool-down.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cooldown {
    /// Its end.
    pub until: Timestamp,
    /// The last message that has had its chance to end it early.
    pub rolled: Seq,
}

/// How much the bot has been talking in a chat.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TalkStats {
    /// When it last said something.
    pub last_spoke: Option<Timestamp>,
    /// When it sent each unprompted message of the last hour.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unprompted: Vec<Timestamp>,
    /// How often it has spoken unprompted since anyone last addressed it.
    pub ignored: u32,
    /// By how many the latest unprompted runs that said nothing outnumber those that spoke.
    pub passes: u32,
    /// Whether nobody asked for its last run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uninvited: bool,
    /// Whether a run in shadow mode began the chat's wait.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shadow_wait: bool,
    /// How many runs in a row its own timers and sub-agents caused.
    pub self_wakes: u32,
}

impl TalkStats {
    const MOST_PASSES: u32 = 4;

    /// Counts a message that nobody asked for.
    pub fn count_unprompted(&mut self, now: Timestamp) {
        self.unprompted = self.unprompted_in_last_hour(now).chain([now]).collect();
    }

    /// Counts a run that the gate started, and that `spoke` or passed.
    pub fn count_gated_run(&mut self, spoke: bool) {
        self.ignored += u32::from(spoke);
        self.passes = if spoke { self.passes.saturating_sub(1) } else { (self.passes + 1).min(Self::MOST_PASSES) };
    }

    /// When it sent each of the unprompted messages that still count against the hour's allowance.
    pub fn unprompted_in_last_hour(&self, now: Timestamp) -> impl Iterator<Item = Timestamp> {
        self.unprompted.iter().copied().filter(move |&at| now.duration_since(at).as_secs() < 3600)
    }
}
