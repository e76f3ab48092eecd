//! Why something was decided or went wrong, as a value. The catalogue puts it into words when it is shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{model::ModelError, platform::PlatformError};

/// The reason in a [`Decision`](crate::session::Decision) or an [`Outcome`](crate::outcome::Outcome). It displays in English.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "code", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant's line explains its fields")]
pub enum Cause {
    /// The message is addressed to the bot.
    Addressed,
    /// The batch holds only stickers, laughter or talk aimed at others.
    NoOpenTalk,
    /// It is within the quiet `hours`, which are written as in the settings.
    QuietHours { hours: String },
    /// The bot has `said` as many unprompted messages in the last hour as are `allowed`.
    HourlyCap { said: usize, allowed: u32 },
    /// The bot's `own` messages, `of` the group's latest, reach `max_share`.
    ShareCap { own: usize, of: usize, max_share: f64 },
    /// The bot's last remarks were `ignored`, so it waits.
    BackingOff { ignored: u32, seconds_left: u64 },
    /// What is left of a budget is kept for those who ask.
    BudgetLow,
    /// A budget is spent.
    BudgetSpent,
    /// The die `rolled` less than the `chance` to skip the judge.
    LetThrough { chance: f64, rolled: f64 },
    /// The die `rolled` no less than the `chance` to skip the judge, and then `cause` decided.
    AfterRoll { cause: Box<Cause>, chance: f64, rolled: f64 },
    /// The line goes on from what the bot said.
    FollowUp,
    /// A plugin can answer a question in the batch.
    CanAnswer,
    /// The line was a follow-up to the bot with the chance `for_bot`, and then `cause` decided.
    AfterEstimate { cause: Box<Cause>, for_bot: f64 },
    /// Its sender has gone on so long without a break that they may be a bot, so only an addressed line is answered.
    LongExchange,
    /// The judge decided, and gave this `reason`.
    Judged { reason: String },
    /// The judge's model call failed.
    JudgeFailed,
    /// The judge's answer was not a verdict.
    NoVerdict,
    /// The gate panicked or ran out of time. `error` completes "the gate …".
    GateFailed { error: String },
    /// More than `waiting` messages wait.
    MovedOn { waiting: usize },
    /// The run that read the message did not finish.
    RunUnfinished,
    /// The chat was told to stop.
    Stopped,
    /// The chat was reset.
    Reset,
    /// liao stopped while a downstream bot's message was waiting to be sent.
    Restarted,
    /// The store failed.
    StoreFailed,
    /// The stored outcome cannot be read.
    Unreadable,
    /// No model is set for this `task`.
    NoModel { task: String },
    /// The context is too long, as the provider says in these `words`.
    ContextTooLong { words: String },
    /// The gateway refused, in these `words`.
    GatewayRefused { words: String },
    /// The platform cannot do it.
    Unsupported,
    /// A provider's, platform's or plugin's own words. In JSON this is a bare string.
    #[serde(untagged)]
    Other(String),
}

impl Cause {
    /// What decided in the end, without the chances that led there.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::AfterRoll { cause, .. } | Self::AfterEstimate { cause, .. } => cause.innermost(),
            cause => cause,
        }
    }
}

impl From<String> for Cause {
    fn from(words: String) -> Self {
        Self::Other(words)
    }
}

impl From<&str> for Cause {
    fn from(words: &str) -> Self {
        Self::Other(words.to_owned())
    }
}

impl From<&ModelError> for Cause {
    fn from(error: &ModelError) -> Self {
        match error {
            ModelError::NoModel(task) => Self::NoModel { task: task.to_string() },
            ModelError::Overflow(words) => Self::ContextTooLong { words: words.clone() },
            error => Self::Other(error.to_string()),
        }
    }
}

impl From<&PlatformError> for Cause {
    fn from(error: &PlatformError) -> Self {
        match error {
            PlatformError::Refused(words) => Self::GatewayRefused { words: words.clone() },
            PlatformError::Unsupported => Self::Unsupported,
            error => Self::Other(error.to_string()),
        }
    }
}

/// What ended a run early. In JSON it is one string, the same that it displays as.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AbortedBy {
    /// An order to stop.
    #[serde(rename = "/stop")]
    Stop,
    /// An order to reset the chat.
    #[serde(rename = "/reset")]
    Reset,
    /// A panic.
    Panic,
    /// The store, which cannot read what really ended it.
    Store,
    /// The hook with this signature.
    #[serde(untagged)]
    Hook(String),
}

impl fmt::Display for AbortedBy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// What took a message, so that no model saw it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(from = "ConsumerFields", into = "ConsumerFields")]
pub enum ConsumedBy {
    /// The command with this signature.
    Command(String),
    /// The message hook with this signature.
    Hook(String),
}

impl ConsumedBy {
    /// The signature of the command or hook.
    pub fn signature(&self) -> &str {
        let (Self::Command(signature) | Self::Hook(signature)) = self;
        signature
    }
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
struct ConsumerFields {
    /// The signature of the command or hook.
    by: String,
    /// Whether it is a command.
    command: Option<bool>,
}

impl From<ConsumerFields> for ConsumedBy {
    fn from(ConsumerFields { by, command }: ConsumerFields) -> Self {
        // Schema 1 stored the signature alone.
        let is_command = command.unwrap_or_else(|| by.split(':').nth(1) == Some("command"));
        if is_command { Self::Command(by) } else { Self::Hook(by) }
    }
}

impl From<ConsumedBy> for ConsumerFields {
    fn from(consumer: ConsumedBy) -> Self {
        match consumer {
            ConsumedBy::Command(by) => Self { by, command: Some(true) },
            ConsumedBy::Hook(by) => Self { by, command: Some(false) },
        }
    }
}
