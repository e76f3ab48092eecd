//! The tool `send_voice`. The outbox does the speaking, and types the words if that fails.

use std::{path::Path, sync::Arc};

use anyhow::ensure;
use liao_core::{
    async_trait,
    bot::{Accounts, MeteredModels},
    message::Outgoing,
    model::Task,
    permissions::Rule,
    pipeline::{Scope, Update},
    platform::PartKind,
    plugin::{Configurable, Plugin, PluginContext},
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::platform_media;

/// `[plugins.speech]`, which has nothing to set.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpeechSettings {}

/// The plugin `speech`.
pub struct Speech;

impl Configurable for Speech {
    const NAME: &str = "speech";
    const OFFERS: &[&str] = &["send_voice"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = SpeechSettings;

    fn new(_: SpeechSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[async_trait]
impl Plugin for Speech {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, .. } = context;
        Ok(registrar.tool(SendVoice { models: bot.models.clone(), accounts: bot.accounts.clone() })?)
    }
}

struct SendVoice {
    models: Arc<dyn MeteredModels>,
    accounts: Arc<dyn Accounts>,
}

#[derive(Deserialize, JsonSchema)]
struct SendVoiceArgs {
    /// Under a minute of plain words; no links or code
    text: String,
}

#[async_trait]
impl Tool for SendVoice {
    type Args = SendVoiceArgs;

    fn spec(&self) -> ToolSpec {
        let description = "Post a voice message when asked to speak, or when a voice says it better. It is typed if speech fails, so do not type it too.";
        ToolSpec::new::<SendVoiceArgs>("send_voice", description)
            .kind(ToolKind::Action)
            .only_updates()
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.agent.is_none()
            && self.models.model(&Task::Speech).is_some()
            && platform_media::takes(&*self.accounts, scope, PartKind::Voice)
    }

    async fn call(&self, _: &Scope, args: SendVoiceArgs) -> anyhow::Result<ToolOutput> {
        ensure!(!args.text.trim().is_empty(), "`text` is empty");
        Ok(ToolOutput::doing(Update::SayAloud(Outgoing::text(args.text))))
    }
}
