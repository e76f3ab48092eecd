//! `[limits]`: who may talk to the bot, how fast, and at what cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BadSetting, check_range};
use crate::{
    ids::{ChatId, GroupId, UserId},
    model::Amount,
};

/// `[limits]`. For every number, 0 means no limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// False lifts rate limits, pacing, budgets, talkativeness caps and the loop guard. The lists still hold.
    pub enable: bool,
    /// The most answers that one person gets in a minute, and as many commands. Further messages wait and are merged.
    pub user_per_minute: u32,
    /// The most answers that one chat gets in a minute.
    pub chat_per_minute: u32,
    /// The most messages that one account sends in a minute. Further ones wait.
    pub sends_per_minute: u32,
    /// After this many answers to one sender without a minute's break, answers no longer quote or @ them.
    pub loop_guard_turns: u32,
    /// A message older than this many minutes is closed instead of being answered.
    pub max_age_minutes: u32,
    /// If not empty, the only groups that are served.
    pub allow_groups: Vec<GroupId>,
    /// Groups that are never served.
    pub deny_groups: Vec<GroupId>,
    /// If not empty, the only people beside the admins who are heard.
    pub allow_users: Vec<UserId>,
    /// If not empty, the only people beside the admins who are heard in private. Groups are not affected.
    pub allow_private: Vec<UserId>,
    /// People who are never heard.
    pub deny_users: Vec<UserId>,
    /// A message that holds one of these words is never sent.
    pub blocked_words: Vec<String>,
    /// Input and output tokens in a day, in all.
    pub daily_tokens: u64,
    /// The same for one chat.
    pub chat_daily_tokens: u64,
    /// The same for one person.
    pub user_daily_tokens: u64,
    /// Money in a day, in all, in the currency of the models' prices.
    pub daily_cost: f64,
    /// The same for one chat.
    pub chat_daily_cost: f64,
    /// The same for one person.
    pub user_daily_cost: f64,
    /// Pictures drawn in a day, in all.
    pub daily_pictures: u64,
    /// The same for one person, and for what a chat gets unasked.
    pub user_daily_pictures: u64,
    /// Characters spoken in a day, in all. Beyond that, the bot types.
    pub daily_speech_chars: u64,
    /// The same for one person, and for what a chat gets unasked.
    pub user_daily_speech_chars: u64,
    /// The share of the whole budget, and of each chat's, that learning may use. Here 0 means none.
    pub learning_share: f64,
    /// The share of the whole budgets that strangers on QQ's official API, Telegram and Satori may use together. A chat is
    /// theirs unless it has a table under `[chats]`, is in an allow list or is an admin's. Here 0 means none.
    pub strangers_share: f64,
    /// How many days traces of runs are kept.
    pub trace_days: u32,
    /// How many days messages are kept.
    pub retention_days: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            enable: true,
            user_per_minute: 15,
            chat_per_minute: 45,
            sends_per_minute: 60,
            loop_guard_turns: 12,
            max_age_minutes: 60,
            allow_groups: Vec::new(),
            deny_groups: Vec::new(),
            allow_users: Vec::new(),
            allow_private: Vec::new(),
            deny_users: Vec::new(),
            blocked_words: Vec::new(),
            daily_tokens: 20_000_000,
            chat_daily_tokens: 5_000_000,
            user_daily_tokens: 2_000_000,
            daily_cost: 40.0,
            chat_daily_cost: 10.0,
            user_daily_cost: 4.0,
            daily_pictures: 100,
            user_daily_pictures: 10,
            daily_speech_chars: 100_000,
            user_daily_speech_chars: 3000,
            learning_share: 0.1,
            strangers_share: 0.25,
            trace_days: 7,
            retention_days: 0,
        }
    }
}

impl Limits {
    /// Checks that each value is in its range.
    pub fn validate(&self) -> Result<(), BadSetting> {
        check_range("learning_share", self.learning_share, 1.0)?;
        check_range("strangers_share", self.strangers_share, 1.0)?;
        let costs = [
            ("daily_cost", self.daily_cost),
            ("chat_daily_cost", self.chat_daily_cost),
            ("user_daily_cost", self.user_daily_cost),
        ];
        costs.into_iter().try_for_each(|(key, cost)| check_range(key, cost, 1e9))
    }

    /// The setting that shuts out `sender` in `chat`, if one does. The lists do not apply to made-up groups and people.
    pub fn shut_out_by(&self, chat: &ChatId, sender: &UserId, is_admin: bool) -> Option<&'static str> {
        match chat.key.group() {
            _ if chat.account.is_local() => None,
            Some(group) if self.deny_groups.contains(group) => Some("limits.deny_groups"),
            Some(group) if !self.allow_groups.is_empty() && !self.allow_groups.contains(group) => {
                Some("limits.allow_groups")
            }
            _ if self.deny_users.contains(sender) => Some("limits.deny_users"),
            _ if !is_admin && !self.allow_users.is_empty() && !self.allow_users.contains(sender) => {
                Some("limits.allow_users")
            }
            None if !is_admin && !self.allow_private.is_empty() && !self.allow_private.contains(sender) => {
                Some("limits.allow_private")
            }
            _ => None,
        }
    }

    /// Whether a message of this age is past `max_age_minutes`.
    pub fn is_too_old(&self, age: std::time::Duration) -> bool {
        self.max_age_minutes > 0 && age.as_secs() > u64::from(self.max_age_minutes) * 60
    }

    /// Whether `texts`, read as one, hold a blocked word, in any case. Markdown's marks do not hide one, since a
    /// platform may show none of them.
    pub fn blocks<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> bool {
        if self.blocked_words.is_empty() {
            return false;
        }
        let text = texts.into_iter().collect::<String>().to_lowercase();
        let unmarked = text.replace(['*', '_', '~', '`'], "");
        let mut words = self.blocked_words.iter().map(|word| word.trim().to_lowercase());
        words.any(|word| !word.is_empty() && (text.contains(&word) || unmarked.contains(&word)))
    }

    /// What strangers may use of a `whole` budget.
    pub(super) fn for_strangers(&self, whole: Amount) -> Amount {
        let share = |whole: i64| match whole {
            i64::MAX if !self.enable || self.strangers_share > 0.0 => whole,
            _ => (whole as f64 * self.strangers_share) as i64,
        };
        Amount { tokens: share(whole.tokens), micros: share(whole.micros) }
    }

    /// A budget of so many tokens and so much money. No limit is `i64::MAX`.
    pub(super) fn amount(&self, tokens: u64, cost: f64) -> Amount {
        let limit = |most: f64| if self.enable && most > 0.0 { most as i64 } else { i64::MAX };
        Amount { tokens: limit(tokens as f64), micros: limit(cost * 1e6) }
    }
}
