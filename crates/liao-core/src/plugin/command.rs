//! Commands such as `/help`, which cost no tokens.

use async_trait::async_trait;

use crate::{
    message::Message,
    permissions::{Level, Rule},
    settings::Settings,
};

/// What the engine and `/help` know about a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandSpec {
    /// Its name, without the slash.
    pub name: String,
    /// One line of help in Chinese.
    pub help_zh: String,
    /// One line of help in English.
    pub help_en: String,
    /// Who may use it, unless `[permissions]` or the chat's own has an entry for `"/name"`.
    pub default_level: Level,
}

impl CommandSpec {
    /// Whether the sender of `message` may use it there.
    pub fn allows(&self, message: &Message, settings: &Settings) -> bool {
        let default = Rule { level: self.default_level, ..Rule::ANYONE };
        let rule = settings.command_rule(&message.chat.key, &format!("/{}", self.name)).unwrap_or(&default);
        rule.allows(&message.authority(), &message.chat.key, &settings.bot.admins)
    }
}

/// A command.
///
/// ```
/// use liao_core::prelude::*;
///
/// struct Shout;
///
/// #[async_trait]
/// impl Command for Shout {
///     fn spec(&self) -> CommandSpec {
///         CommandSpec {
///             name: "shout".into(),
///             help_zh: "用大写重复一遍".into(),
///             help_en: "Repeat it in capitals".into(),
///             default_level: Level::Anyone,
///         }
///     }
///
///     async fn run(&self, _: &Message, args: &str) -> anyhow::Result<Option<String>> {
///         Ok(Some(args.to_uppercase()))
///     }
/// }
/// ```
#[async_trait]
pub trait Command: Send + Sync + 'static {
    /// Describes it. Called once, when it is registered.
    fn spec(&self) -> CommandSpec;

    /// Whether it is about the bot rather than part of the talk, as `/help` is. The model is not shown its replies.
    fn is_housekeeping(&self) -> bool {
        false
    }

    /// Runs it with the text after its name, and returns the reply, if any. An error is logged, never posted.
    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>>;
}
