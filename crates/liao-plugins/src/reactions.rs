//! Reacting to a message with an emoji.

use std::{collections::VecDeque, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use liao_core::{
    Timestamp, async_trait,
    bot::Bot,
    ids::{ChatId, ShortId},
    message::Message,
    permissions::Rule,
    pipeline::Scope,
    platform::PlatformError,
    plugin::{Configurable, Plugin, PluginContext},
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

/// For each chat. Reactions do not pass the outbox, which paces all else.
const PER_MINUTE: usize = 5;
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

/// `[plugins.reactions]`.
#[derive(Debug, Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReactionsSettings {
    /// Whether an assistant is offered `react` too. A companion always is.
    pub for_assistants: bool,
}

/// The plugin `reactions`.
pub struct Reactions(ReactionsSettings);

impl Configurable for Reactions {
    const NAME: &str = "reactions";
    const OFFERS: &[&str] = &["react"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = ReactionsSettings;

    fn new(settings: ReactionsSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self(settings))
    }
}

#[async_trait]
impl Plugin for Reactions {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        Ok(context.registrar.tool(React { bot: context.bot, settings: self.0, recent: Mutex::default() })?)
    }
}

struct React {
    bot: Arc<Bot>,
    settings: ReactionsSettings,
    /// Those of the last hour, oldest first.
    recent: Mutex<VecDeque<Reaction>>,
}

struct Reaction {
    at: Timestamp,
    chat: ChatId,
    unprompted: bool,
}

#[derive(Deserialize, JsonSchema)]
struct ReactArgs {
    message_id: ShortId,
    emoji: String,
}

#[async_trait]
impl Tool for React {
    type Args = ReactArgs;

    fn spec(&self) -> ToolSpec {
        let description = "When an emoji says it all: puts one such as 👍❤😂🎉 on a message.";
        ToolSpec::new::<ReactArgs>("react", description).kind(ToolKind::Action).allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        let is_wanted = self.settings.for_assistants || !scope.options.policies().plain_text_answers;
        is_wanted && scope.agent.is_none() && !self.emoji_in(&scope.chat).is_empty()
    }

    async fn call(&self, scope: &Scope, args: ReactArgs) -> anyhow::Result<ToolOutput> {
        let chat = &scope.chat;
        let platform = self.bot.accounts.platform(&chat.account).ok_or(PlatformError::NotConnected)?;
        let known = self.emoji_in(chat);
        // The variation selector, a skin tone or a second emoji follows the one that counts.
        let Some(emoji) = known.iter().filter(|emoji| args.emoji.trim().starts_with(**emoji)).max() else {
            bail!("`emoji` must be one of {}", known.concat());
        };
        let message = self.bot.log.message_called(chat, args.message_id).await?.filter(Message::is_visible);
        let id = message.and_then(|it| it.id).with_context(|| format!("there is no message #{}", args.message_id))?;
        if scope.settings.limits.enable {
            self.take_turn(scope)?;
        }
        match platform.react(&chat.key, &id, emoji, true).await {
            Ok(()) | Err(PlatformError::Unconfirmed(_)) => Ok(ToolOutput::default()),
            Err(error) => Err(error.into()),
        }
    }
}

impl React {
    fn emoji_in(&self, chat: &ChatId) -> &'static [&'static str] {
        let platform = self.bot.accounts.platform(&chat.account);
        platform.map(|platform| platform.capabilities().reactions_in(&chat.key)).unwrap_or_default()
    }

    fn take_turn(&self, scope: &Scope) -> anyhow::Result<()> {
        let clock = self.bot.clock;
        let mut recent = self.recent.lock();
        recent.retain(|reaction| clock.since(reaction.at) < HOUR);
        let here = || recent.iter().filter(|reaction| reaction.chat == scope.chat);
        let lately = here().filter(|reaction| clock.since(reaction.at) < MINUTE).count();
        ensure!(lately < PER_MINUTE, "a chat gets at most {PER_MINUTE} reactions a minute");
        let unprompted = !scope.triggers.iter().any(|message| message.addressed);
        let allowed = scope.options.talkativeness.unprompted_per_hour as usize;
        let has_room = here().filter(|reaction| reaction.unprompted).count() < allowed;
        ensure!(has_room || !unprompted, "you have reacted enough unprompted for this hour");
        recent.push_back(Reaction { at: clock.now(), chat: scope.chat.clone(), unprompted });
        Ok(())
    }
}
