//! What a replay finds.

use jiff::Timestamp;
use liao_core::{
    catalogue::{Language, Localize},
    message::{Message, clip, describe},
    outcome::Cause,
};
use schemars::JsonSchema;
use serde::Serialize;

const SHOWN_CHARS: usize = 80;

/// How the bot would have behaved.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Replay")]
pub struct Report {
    /// How many lines of people were replayed.
    pub lines: usize,
    /// The days that they span; at least 1.
    pub days: f64,
    /// How many hours of the clock had any talk.
    pub hours_with_talk: usize,
    /// The lines that addressed the bot.
    pub answers: usize,
    /// The follow-ups that it would have answered.
    pub follow_ups: usize,
    /// The remarks that it would have made unprompted.
    pub remarks: usize,
    /// Those remarks, for each hour with talk.
    pub remarks_per_hour: f64,
    /// How often the judge would have been asked.
    pub judgings: usize,
    /// How many of its verdicts were guessed, since the judge was not asked and the log had none.
    pub guesses: usize,
    /// The estimated tokens a day.
    pub tokens_per_day: i64,
    /// The estimated cost a day, in millionths of the operator's currency; 0 if the models have no prices.
    pub micros_per_day: i64,
    /// Where it would have spoken without being addressed, oldest first.
    pub moments: Vec<Moment>,
}

/// Why the bot speaks without being addressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Spoken {
    /// It answers a follow-up.
    FollowUp,
    /// It makes a remark.
    Remark,
}

/// A line at which the bot would have spoken.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "ReplayMoment")]
pub struct Moment {
    /// When it was written.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// Its writer's name.
    pub speaker: String,
    /// Its start.
    pub text: String,
    /// How the bot would have spoken.
    pub kind: Spoken,
    /// Why, in words.
    pub reason: String,
}

impl Moment {
    pub(super) fn new(line: &Message, kind: Spoken, reason: &Cause, language: Language) -> Self {
        Self {
            at: line.at,
            speaker: line.sender.name.clone(),
            text: clip(&describe(&line.segments), SHOWN_CHARS).into(),
            kind,
            reason: reason.localize(language),
        }
    }
}
