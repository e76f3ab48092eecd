//! The commands of the chat. They cost no tokens.
//!
//! Whatever changes a whole group, or the settings file, takes one of the bot's admins. Others act only on what is
//! their own.

mod control;
mod reports;
mod settings;

use std::{path::Path, sync::Arc};

use liao_core::{
    Bot, Command, CommandSpec, Configurable, Level, Message, Plugin, PluginContext, Settings, async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// `[plugins.commands]`, which has nothing to set.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandsSettings {}

/// `/help`, `/why`, `/usage`, `/reset`, `/stop`, `/quiet`, `/mode`, `/model` and `/persona`.
pub struct Commands;

impl Configurable for Commands {
    const NAME: &str = "commands";
    const ON_BY_DEFAULT: bool = true;
    type Settings = CommandsSettings;

    fn new(_: CommandsSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[derive(Clone, Copy)]
enum Name {
    Help,
    Why,
    Usage,
    Reset,
    Stop,
    Quiet,
    Mode,
    Model,
    Persona,
}

const ALL: [(Name, &str, Level, &str, &str); 9] = [
    (Name::Help, "help", Level::Anyone, "列出命令", "list the commands"),
    (
        Name::Why,
        "why",
        Level::Anyone,
        "引用的或最近一条消息是怎么处理的",
        "what became of the quoted or latest message",
    ),
    (Name::Usage, "usage", Level::Anyone, "今天的用量", "what today has cost"),
    (Name::Reset, "reset", Level::Anyone, "重新开始对话", "start the conversation afresh"),
    (Name::Stop, "stop", Level::Anyone, "取消正在进行的回答", "cancel the answer in progress"),
    (
        Name::Quiet,
        "quiet",
        Level::Anyone,
        "安静一段时间，如 /quiet 1h；/quiet off 恢复",
        "keep quiet, as in /quiet 1h; /quiet off ends it",
    ),
    (
        Name::Mode,
        "mode",
        Level::Admin,
        "查看或切换模式：assistant 或 companion",
        "show or set the mode: assistant or companion",
    ),
    (Name::Model, "model", Level::Admin, "查看或切换这里用的模型", "show or set this chat's model"),
    (
        Name::Persona,
        "persona",
        Level::Admin,
        "查看或设置这里的人设：写一段描述，或 personas/ 里的文件名；/persona default 恢复",
        "show or set this chat's persona: a description, or a file in personas/; /persona default restores it",
    ),
];

#[async_trait]
impl Plugin for Commands {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        for (name, word, default_level, help_zh, help_en) in ALL {
            let spec =
                CommandSpec { name: word.into(), help_zh: help_zh.into(), help_en: help_en.into(), default_level };
            context.registrar.command(BuiltInCommand { name, spec, bot: context.bot.clone() })?;
        }
        Ok(())
    }
}

struct BuiltInCommand {
    name: Name,
    spec: CommandSpec,
    bot: Arc<Bot>,
}

/// One use of a command.
struct Call<'a> {
    bot: &'a Bot,
    settings: Arc<Settings>,
    message: &'a Message,
    args: &'a str,
}

impl Call<'_> {
    fn by_admin(&self) -> bool {
        self.message.is_from_admin(&self.settings)
    }

    fn in_group(&self) -> bool {
        self.message.chat.key.is_group()
    }

    fn local_time(&self, moment: liao_core::Timestamp) -> String {
        self.settings.time_zone.to_datetime(moment).strftime("%m-%d %H:%M").to_string()
    }

    fn words(&self, chinese: impl Into<String>, english: impl Into<String>) -> String {
        self.settings.bot.language.pick(chinese.into(), english.into())
    }
}

#[async_trait]
impl Command for BuiltInCommand {
    fn spec(&self) -> CommandSpec {
        self.spec.clone()
    }

    fn is_housekeeping(&self) -> bool {
        true
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let call = Call { bot: &self.bot, settings: self.bot.settings(), message, args };
        Ok(Some(match self.name {
            Name::Help => call.help(),
            Name::Why => call.why().await?,
            Name::Usage => call.usage().await?,
            Name::Reset => call.reset().await?,
            Name::Stop => call.stop().await?,
            Name::Quiet => call.quiet().await?,
            Name::Mode => call.mode().await?,
            Name::Model => call.model().await?,
            Name::Persona => call.persona().await?,
        }))
    }
}
