//! The commands of the chat. They cost no tokens.
//!
//! Whatever changes a whole group, or the settings file, takes one of the bot's admins. Others act only on what is
//! their own.

mod call;
mod control;
mod persona;
mod reports;
mod settings;

use std::{path::Path, sync::Arc};

use futures::future::BoxFuture;
use liao_core::{
    async_trait,
    bot::Bot,
    message::Message,
    permissions::Level,
    plugin::{Command, CommandSpec, Configurable, Plugin, PluginContext},
};
use schemars::JsonSchema;
use serde::Deserialize;

use self::call::Call;
use crate::catalogue::BuiltInCommand;

/// `[plugins.commands]`, which has nothing to set.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandsSettings {}

/// `/help`, `/why`, `/usage`, `/reset`, `/stop`, `/quiet`, `/mode`, `/model` and `/persona`.
pub struct Commands;

impl Configurable for Commands {
    const NAME: &str = "commands";
    const OFFERS: &[&str] = &["/help", "/why", "/usage", "/reset", "/stop", "/quiet", "/mode", "/model", "/persona"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = CommandsSettings;

    fn new(_: CommandsSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[async_trait]
impl Plugin for Commands {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let add = |command: BuiltInCommand, level, handler: Handler| {
            context.registrar.command(HandlerCommand { spec: command.spec(level), handler, bot: context.bot.clone() })
        };
        use BuiltInCommand::*;
        add(Help, Level::Anyone, |call, bot| Box::pin(async { Ok(reports::help(call, &bot.registry)) }))?;
        add(Why, Level::Anyone, |call, bot| Box::pin(reports::why(call, &*bot.log)))?;
        add(Usage, Level::Anyone, |call, bot| Box::pin(reports::usage(call, &*bot.reports)))?;
        add(Reset, Level::Anyone, |call, bot| Box::pin(control::reset(call, &*bot.chats)))?;
        add(Stop, Level::Anyone, |call, bot| Box::pin(control::stop(call, &*bot.chats, &*bot.log)))?;
        add(Quiet, Level::Anyone, |call, bot| Box::pin(control::quiet(call, &*bot.chats)))?;
        add(Mode, Level::Admin, |call, bot| Box::pin(settings::mode(call, &bot.registry)))?;
        add(Model, Level::Admin, |call, bot| {
            Box::pin(settings::model(call, &bot.registry, &bot.settings, &*bot.models))
        })?;
        add(Persona, Level::Admin, |call, bot| Box::pin(persona::persona(call, &bot.registry)))?;
        Ok(())
    }
}

/// Hands a command the ports that it needs, and resolves to its reply.
type Handler = for<'a> fn(&'a Call<'a>, &'a Bot) -> BoxFuture<'a, anyhow::Result<String>>;

struct HandlerCommand {
    spec: CommandSpec,
    handler: Handler,
    bot: Arc<Bot>,
}

#[async_trait]
impl Command for HandlerCommand {
    fn spec(&self) -> CommandSpec {
        self.spec.clone()
    }

    fn is_housekeeping(&self) -> bool {
        true
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let call = Call { settings: self.bot.settings(), now: self.bot.clock.now(), message, args };
        (self.handler)(&call, &self.bot).await.map(Some)
    }
}
