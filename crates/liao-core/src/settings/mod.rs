//! The settings that the engine and every plugin can see. Providers, platforms and plugins own theirs.

mod chat;
mod joining;
mod limits;
mod persona;
mod welcome;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use arc_swap::ArcSwap;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{chat::*, joining::*, limits::*, persona::*, welcome::*};
use crate::{
    catalogue::{ChatLine, Language, Localize},
    ids::{ChatKey, UserId},
    model::{Amount, BudgetScope},
    permissions::{Permissions, Rule},
    tool::ToolSpec,
};

/// The share of the whole budget that one group may use if its own budget is no smaller than the whole.
const GROUP_SHARE: f64 = 0.75;

/// The settings in force at one moment, with files read and chats' tables laid over `[chat]`.
#[derive(Debug, Clone)]
pub struct Settings {
    /// `[bot]`.
    pub bot: BotSettings,
    /// The zone that `bot.time_zone` names.
    pub time_zone: TimeZone,
    /// `[chat]`.
    pub chat: Arc<ChatSettings>,
    /// `[chats]`.
    pub chats: HashMap<ChatKey, Arc<ChatSettings>>,
    /// `[limits]`.
    pub limits: Limits,
    /// `[permissions]`.
    pub permissions: Permissions,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            bot: BotSettings::default(),
            time_zone: TimeZone::UTC,
            chat: Arc::default(),
            chats: HashMap::new(),
            limits: Limits::default(),
            permissions: Permissions::default(),
        }
    }
}

impl Settings {
    /// The settings of one chat. A thread without a table of its own has its group's.
    pub fn for_chat(&self, key: &ChatKey) -> &Arc<ChatSettings> {
        let of_group = || key.thread().and_then(|_| self.chats.get(&key.without_thread()));
        self.chats.get(key).or_else(of_group).unwrap_or(&self.chat)
    }

    /// What the bot is called in a chat.
    pub fn names_in(&self, chat: &ChatKey) -> Names<'_> {
        self.for_chat(chat).names(&self.bot)
    }

    /// The rule in `chat` for a tool: that of the nearest table with an entry for it, or else its default.
    pub fn tool_rule<'a>(&'a self, chat: &ChatKey, tool: &'a ToolSpec) -> Option<&'a Rule> {
        self.permissions_in(chat).find_map(|table| table.entry_for(tool)).or(tool.default_rule.as_ref())
    }

    /// The entry in `chat` for a command such as `/reset`. No pattern stands for a command.
    pub fn command_rule(&self, chat: &ChatKey, command: &str) -> Option<&Rule> {
        self.permissions_in(chat).find_map(|table| table.named(command))
    }

    /// A thread's permissions, its group's, those of `[chat]` and `[permissions]`, in that order.
    fn permissions_in<'a>(&'a self, chat: &ChatKey) -> impl Iterator<Item = &'a Permissions> + use<'a> {
        let of_group = chat.thread().and_then(|_| self.chats.get(&chat.without_thread()));
        let tables = [self.chats.get(chat), of_group, Some(&self.chat)].into_iter().flatten();
        tables.map(|table| &table.permissions).chain([&self.permissions])
    }

    /// The most that `budget_scope` may spend in a day. No limit is `i64::MAX`.
    pub fn budget(&self, budget_scope: &BudgetScope) -> Amount {
        let limits = &self.limits;
        match budget_scope {
            BudgetScope::All => limits.amount(limits.daily_tokens, limits.daily_cost),
            BudgetScope::Person(_) => limits.amount(limits.user_daily_tokens, limits.user_daily_cost),
            BudgetScope::Strangers => limits.for_strangers(self.budget(&BudgetScope::All)),
            BudgetScope::Pictures(of) if **of == BudgetScope::Strangers => {
                limits.for_strangers(limits.amount(limits.daily_pictures, 0.0))
            }
            BudgetScope::Speech(of) if **of == BudgetScope::Strangers => {
                limits.for_strangers(limits.amount(limits.daily_speech_chars, 0.0))
            }
            BudgetScope::Pictures(of) if **of == BudgetScope::All => limits.amount(limits.daily_pictures, 0.0),
            BudgetScope::Pictures(_) => limits.amount(limits.user_daily_pictures, 0.0),
            BudgetScope::Speech(of) if **of == BudgetScope::All => limits.amount(limits.daily_speech_chars, 0.0),
            BudgetScope::Speech(_) => limits.amount(limits.user_daily_speech_chars, 0.0),
            BudgetScope::Chat(chat) => {
                let own = self.for_chat(&chat.key);
                let tokens = own.daily_tokens.unwrap_or(limits.chat_daily_tokens);
                limits.amount(tokens, own.daily_cost.unwrap_or(limits.chat_daily_cost))
            }
        }
    }

    /// Like [`budget`](Self::budget), but a group whose own is no smaller than the whole leaves some of that to others.
    pub fn budget_in_force(&self, budget_scope: &BudgetScope) -> Amount {
        let own = self.budget(budget_scope);
        if !matches!(budget_scope, BudgetScope::Chat(chat) if chat.key.is_group()) {
            return own;
        }
        let whole = self.budget(&BudgetScope::All);
        let limit =
            |own, whole| if (whole..i64::MAX).contains(&own) { (whole as f64 * GROUP_SHARE) as i64 } else { own };
        Amount { tokens: limit(own.tokens, whole.tokens), micros: limit(own.micros, whole.micros) }
    }

    /// The name of a setting in the table that sets it for this chat: `chat.mode` may be `chats.group-30001.mode`.
    pub fn locate(&self, chat: &ChatKey, setting: &str) -> String {
        let Some(key) = setting.strip_prefix("chat.") else { return setting.to_owned() };
        let sets_it =
            |name: &ChatKey| self.chats.get(name).is_some_and(|table| table.own_keys.iter().any(|own| own == key));
        let table = [chat.clone(), chat.without_thread()].into_iter().find(sets_it);
        table.map_or_else(|| setting.to_owned(), |name| format!("chats.{name}.{key}"))
    }

    /// Whether this id is one of the bot's admins. To judge a message, ask its `authority()`: a sender can be simulated.
    pub fn is_admin(&self, user: &UserId) -> bool {
        self.bot.admins.contains(user)
    }

    /// Whether the operator has named this chat or this person anywhere but in a deny list.
    pub fn knows(&self, chat: &ChatKey, person: Option<&UserId>) -> bool {
        let is_named = |person: &UserId| self.is_admin(person) || self.limits.allow_users.contains(person);
        self.chats.contains_key(chat)
            || self.chats.contains_key(&chat.without_thread())
            || chat.group().is_some_and(|group| self.limits.allow_groups.contains(group))
            || chat.person().or(person).is_some_and(is_named)
    }

    /// A refusal for want of rights, followed by the way to get them while the bot has no admin.
    pub fn refusal(&self, why: &impl Localize) -> String {
        let mut refusal = why.localize(self.bot.language);
        if self.bot.admins.is_empty() {
            refusal += &ChatLine::NoAdminYet.localize(self.bot.language);
        }
        refusal
    }
}

/// The settings as they change. Clones share them.
#[derive(Clone)]
pub struct LiveSettings(Arc<ArcSwap<Settings>>);

impl LiveSettings {
    /// Starts with these.
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(settings)))
    }

    /// Those in force.
    pub fn get(&self) -> Arc<Settings> {
        self.0.load_full()
    }

    /// Puts others in force.
    pub fn set(&self, settings: Settings) {
        self.0.store(Arc::new(settings));
    }
}

/// `[bot]`: who the bot is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BotSettings {
    /// Its name, unless the persona has one of its own.
    pub name: String,
    /// Other names that people call it.
    pub aliases: Vec<String>,
    /// The ids of its admins.
    pub admins: Vec<UserId>,
    /// What it calls its admins.
    #[schemars(with = "BTreeMap<String, String>")]
    pub admin_nicknames: BTreeMap<UserId, String>,
    /// The text file or character card that describes its character. Without one it has the built-in persona.
    pub persona_file: Option<PathBuf>,
    /// The language of commands and of its own notices.
    pub language: Language,
    /// An IANA name such as `Europe/Berlin`. If unset, the system's zone, or `Asia/Shanghai` if that is UTC and
    /// `language` is `zh`.
    pub time_zone: Option<String>,
}

impl Default for BotSettings {
    fn default() -> Self {
        Self {
            name: "小聊".into(),
            aliases: Vec::new(),
            admins: Vec::new(),
            admin_nicknames: BTreeMap::new(),
            persona_file: None,
            language: Language::Zh,
            time_zone: None,
        }
    }
}

/// A setting whose value is out of range.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {problem}")]
pub struct BadSetting {
    /// Its dotted path within its table.
    pub key: &'static str,
    /// What it must be.
    pub problem: String,
}

impl BadSetting {
    /// Fails with `problem` unless the value under `key` is as it must be.
    pub fn unless(holds: bool, key: &'static str, problem: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { key, problem: problem.into() }) }
    }
}

fn check_range(key: &'static str, value: f64, most: f64) -> Result<(), BadSetting> {
    if (0.0..=most).contains(&value) {
        return Ok(());
    }
    Err(BadSetting { key, problem: format!("must be between 0 and {most}, not {value}") })
}

/// Lays `top` on `base` key by key, in nested tables too.
pub fn lay_over(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter().for_each(|(key, value)| lay_over(base.entry(key).or_insert(Value::Null), value));
        }
        (base, top) => *base = top,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_tables(tables: &[(&str, u32)]) -> Settings {
        let table = |&(key, max_turns): &(&str, u32)| {
            let own_keys = ["max_turns".to_owned()].into();
            (key.parse().unwrap(), Arc::new(ChatSettings { max_turns, own_keys, ..ChatSettings::default() }))
        };
        Settings { chats: tables.iter().map(table).collect(), ..Settings::default() }
    }

    #[test]
    fn a_thread_has_its_own_table_or_else_its_groups() {
        let settings = with_tables(&[("group-forum:a", 101), ("group-forum:a~1", 102)]);
        let max_turns = |chat: &str| settings.for_chat(&chat.parse().unwrap()).max_turns;
        let chats = ["group-forum:a", "group-forum:a~1", "group-forum:a~2", "group-forum:b~1"];
        assert_eq!(chats.map(max_turns), [101, 102, 101, settings.chat.max_turns]);
    }

    #[test]
    fn a_setting_is_named_by_the_table_that_sets_it() {
        let mut settings = with_tables(&[("group-30001", 101), ("group-30001~1", 102)]);
        settings.chats.insert("group-30001~3".parse().unwrap(), Arc::default());
        let max_turns = |chat: &str| settings.locate(&chat.parse().unwrap(), "chat.max_turns");
        assert_eq!(max_turns("group-30001~1"), "chats.group-30001~1.max_turns");
        assert_eq!(max_turns("group-30001~3"), "chats.group-30001.max_turns");
        let thread = "group-30001~2".parse().unwrap();
        assert_eq!(settings.locate(&thread, "chat.max_turns"), "chats.group-30001.max_turns");
        assert_eq!(settings.locate(&thread, "chat.mode"), "chat.mode");
        assert_eq!(settings.locate(&thread, "limits.enable"), "limits.enable");
    }
}
