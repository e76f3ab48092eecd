//! Commands.

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::{
    message::Message,
    permissions::Level,
    plugin::{Command, CommandSpec},
};

use super::{
    dialogue::{Dialogue, Occasion},
    remote::Remote,
    waits::Asker,
};
use crate::external::{manifest::CommandEntry, protocol::CommandView};

#[derive(Clone)]
pub struct RemoteCommand {
    dialogue: Arc<Dialogue>,
    asker: Asker,
    spec: CommandSpec,
}

impl RemoteCommand {
    pub fn new(dialogue: Arc<Dialogue>, remote: Remote, entry: &CommandEntry) -> Self {
        let CommandEntry { name, help, help_zh, level, .. } = entry.clone();
        let asker = Asker { command: Some(name.clone()), ..remote.into() };
        let spec = CommandSpec {
            name,
            help_zh: help_zh.clone().or(help.clone()).unwrap_or_default(),
            help_en: help.or(help_zh).unwrap_or_default(),
            default_level: level.unwrap_or(Level::Anyone),
        };
        Self { dialogue, asker, spec }
    }

    async fn work(self, message: Message, args: String) -> anyhow::Result<Option<String>> {
        let Self { dialogue, asker, spec } = &self;
        let call = async {
            let view = CommandView {
                basics: dialogue.basics(),
                event: "command",
                chat: &message.chat,
                command: &spec.name,
                args: &args,
                heard: dialogue.heard(&message).await?,
            };
            dialogue.respond(asker, Occasion::Message(&message), asker.remote.call(view).await?).await
        };
        dialogue.in_turn(&asker.remote, &message, call).await
    }
}

#[async_trait]
impl Command for RemoteCommand {
    fn spec(&self) -> CommandSpec {
        self.spec.clone()
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let work = Box::pin(self.clone().work(message.clone(), args.to_owned()));
        self.dialogue.common.slow.run(message, self.asker.remote.deadline(), work).await
    }
}
