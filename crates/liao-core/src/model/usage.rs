//! Tokens, money and budgets.

use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{ChatId, UserId},
    model::Task,
};

/// The tokens of a call, or of many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// All input tokens, cached ones included.
    pub input: u64,
    /// The input tokens that the provider's cache served.
    pub cached: u64,
    /// Output tokens, reasoning included.
    pub output: u64,
}

/// What a call makes that is not paid for by the token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// One picture.
    Picture,
    /// Speech of this many characters.
    Speech(u64),
}

/// What a million tokens cost, in the operator's currency. Pictures and speech have prices of their own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Price {
    /// Input that missed the cache.
    pub input: f64,
    /// Input that hit the cache. The input price if unset.
    pub cached: Option<f64>,
    /// Output.
    pub output: f64,
    /// One picture, for the `image` task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<f64>,
    /// A million characters, for the `speech` task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub characters: Option<f64>,
}

impl Price {
    /// What `output` comes to, beside the tokens of its call.
    pub fn of_output(&self, output: Output) -> Amount {
        let micros = match output {
            Output::Picture => self.picture.unwrap_or_default() * 1e6,
            Output::Speech(characters) => self.characters.unwrap_or_default() * characters as f64,
        };
        Amount { tokens: 0, micros: micros.round() as i64 }
    }

    /// What `usage` comes to.
    pub fn of(&self, usage: Usage) -> Amount {
        let missed = usage.input.saturating_sub(usage.cached) as f64 * self.input;
        let hit = usage.cached as f64 * self.cached.unwrap_or(self.input);
        let micros = (missed + hit + usage.output as f64 * self.output).round() as i64;
        Amount { tokens: usage.input.saturating_add(usage.output).min(i64::MAX as u64) as i64, micros }
    }
}

/// Tokens and money. Negative amounts give back what was reserved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Amount {
    /// Input and output tokens.
    pub tokens: i64,
    /// Millionths of the operator's currency.
    pub micros: i64,
}

impl std::ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_add(other.tokens), micros: self.micros.saturating_add(other.micros) }
    }
}

impl std::ops::Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_sub(other.tokens), micros: self.micros.saturating_sub(other.micros) }
    }
}

/// Whom a call is booked to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payer {
    /// The chat.
    pub chat: ChatId,
    /// The person who caused it, if one did.
    pub person: Option<UserId>,
}

/// One attempt at a model call, as it is booked.
#[derive(Debug, Clone, PartialEq)]
pub struct UsageRecord {
    /// When it ended.
    pub at: Timestamp,
    /// Whom it is booked to.
    pub payer: Payer,
    /// Its task.
    pub task: Task,
    /// Its model, as `provider/model`.
    pub model: String,
    /// Its tokens.
    pub usage: Usage,
    /// Its cost, in millionths of the operator's currency.
    pub micros: i64,
    /// Whether it failed.
    pub failed: bool,
}

/// Whose spending a daily budget covers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BudgetScope {
    /// Everyone's.
    All,
    /// One chat's.
    Chat(ChatId),
    /// One person's, in all chats.
    Person(UserId),
    /// That of all chats on public platforms which the settings do not name.
    Strangers,
    /// The pictures that are drawn for those in the inner scope, each counted as a token.
    Pictures(Box<BudgetScope>),
    /// The characters that are spoken for them, likewise.
    Speech(Box<BudgetScope>),
}

/// A request to set an amount aside in several budget scopes, in all of them or in none.
#[derive(Debug, Clone, PartialEq)]
pub struct Reservation {
    /// The day, in the bot's time zone.
    pub day: Date,
    /// What to add to each budget scope's spending.
    pub amount: Amount,
    /// The budget scopes, each with the most that it may reach.
    pub limits: Vec<(BudgetScope, Amount)>,
}
