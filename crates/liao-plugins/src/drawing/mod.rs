//! Pictures that the bot posts: those that it draws, and those that its tools return.

mod from_tools;
mod jobs;
mod tool;

use std::{path::Path, sync::Arc};

use liao_core::{
    async_trait,
    pipeline::{Event, Priority},
    plugin::{Configurable, Plugin, PluginContext},
    tool::Tool,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use self::{
    from_tools::{ListPictures, SendPicture, ToolPictures},
    jobs::Jobs,
    tool::Draw,
};

/// `[plugins.drawing]`, which has nothing to set.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DrawingSettings {}

/// The plugin `drawing`.
pub struct Drawing {
    closed: CancellationToken,
}

impl Configurable for Drawing {
    const NAME: &str = "drawing";
    const OFFERS: &[&str] = &["draw", "send_picture"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = DrawingSettings;

    fn new(_: DrawingSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self { closed: CancellationToken::new() })
    }
}

#[async_trait]
impl Plugin for Drawing {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, host, .. } = context;
        let jobs = Jobs::new(Self::NAME, &bot, self.closed.clone());
        registrar.tool(Draw::new(&bot, host.media, jobs.clone()))?;
        registrar.timer_handler(jobs.clone())?;
        registrar.eraser(jobs)?;

        let pictures = Arc::new(ToolPictures::default());
        let send = SendPicture { pictures: pictures.clone() };
        let list = ListPictures { pictures, accounts: bot.accounts.clone(), tool: send.spec() };
        registrar.tool(send)?;
        // Before the built-in step, which settles the tools.
        Ok(registrar.hook("tool_pictures", Event::BeforeRequest, Priority::HIGH, list)?)
    }

    async fn close(&self) {
        self.closed.cancel();
    }
}
