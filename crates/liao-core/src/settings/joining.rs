//! The tables of `[chat]` that say when the bot speaks in a group without an @.

use jiff::civil::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// When a line without an @ is taken for a follow-up to the bot, by the estimated chance that it is one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FollowUps {
    /// Whether follow-ups are answered at all.
    pub enable: bool,
    /// Above this chance the line is answered at once.
    pub answer_over: f64,
    /// Above this chance the judge is asked whether it is meant for the bot.
    pub judge_over: f64,
}

impl Default for FollowUps {
    fn default() -> Self {
        Self { enable: true, answer_over: 0.7, judge_over: 0.3 }
    }
}

/// When a companion considers a group's talk, and the chance that it skips the judge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// A batch closes when the group pauses this long.
    pub pause_seconds: f64,
    /// Or at the latest this long after its first message.
    pub max_wait_seconds: f64,
    /// After the judge has said no, small talk waits until this many pauses have passed.
    pub rest_pauses: f64,
    /// How many earlier lines the judge sees with one new line. Each further new line replaces one, down to one.
    pub context_lines: usize,
    /// The chance that any batch passes without a judge.
    pub base_bypass_probability: f64,
    /// Added when the batch has the bot's name.
    pub name_bonus: f64,
    /// Added when it has an alias.
    pub alias_bonus: f64,
    /// Added for each message in it.
    pub unread_bonus: f64,
    /// Added when the bot has just spoken.
    pub just_spoke_bonus: f64,
    /// How long "just" is.
    pub just_spoke_seconds: f64,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            pause_seconds: 4.0,
            max_wait_seconds: 12.0,
            rest_pauses: 8.0,
            context_lines: 4,
            base_bypass_probability: 0.01,
            name_bonus: 0.7,
            alias_bonus: 0.4,
            unread_bonus: 0.0,
            just_spoke_bonus: 0.0,
            just_spoke_seconds: 15.0,
        }
    }
}

/// How much a companion may say unprompted. Addressed messages are answered however low it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Talkativeness {
    /// The most unprompted messages in an hour; 0 means none.
    pub unprompted_per_hour: u32,
    /// It does not join in while this share of a group's latest messages, or more, are its own unprompted ones.
    /// Unless this is 0, it still takes up a question that its knowledge base has something on.
    pub max_share: f64,
    /// The time of day during which it does not join in.
    pub quiet_hours: Option<QuietHours>,
}

impl Default for Talkativeness {
    fn default() -> Self {
        Self { unprompted_per_hour: 12, max_share: 0.25, quiet_hours: None }
    }
}

/// A time of day, written `23:00-07:00`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct QuietHours {
    from: Time,
    to: Time,
}

impl QuietHours {
    /// Whether `time` lies within it, which may be across midnight.
    pub fn contains(self, time: Time) -> bool {
        if self.from <= self.to { (self.from..self.to).contains(&time) } else { time >= self.from || time < self.to }
    }
}

impl TryFrom<String> for QuietHours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = |text: &str| {
            if text.trim() == "24:00" { Some(Time::MAX) } else { Time::strptime("%H:%M", text.trim()).ok() }
        };
        let hours = text.split_once('-').and_then(|(from, to)| Some(Self { from: time(from)?, to: time(to)? }));
        hours.ok_or_else(|| format!("`{text}` is not a time of day such as \"23:00-07:00\""))
    }
}

impl From<QuietHours> for String {
    fn from(hours: QuietHours) -> Self {
        let text = |time: Time| if time == Time::MAX { "24:00".into() } else { time.strftime("%H:%M").to_string() };
        format!("{}-{}", text(hours.from), text(hours.to))
    }
}
