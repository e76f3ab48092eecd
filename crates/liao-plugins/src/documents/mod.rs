//! Files that people post: read when they are asked about, and shown to the model as far as they fit.

mod asking;
mod library;
mod posted;
mod show;
mod tool;

use std::{path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::{
    pipeline::{Event, HookOptions, Priority},
    plugin::{Configurable, Plugin, PluginContext},
    tool::Tool,
};
use schemars::JsonSchema;
use serde::Deserialize;

use self::{
    asking::AnnouncedFiles,
    library::{EraseTexts, Library},
    show::ShowFiles,
    tool::ReadDocument,
};
use crate::offered_in::OfferedIn;

/// A hook that overruns loses all its work, so the library gives up by itself before the engine would.
const DEADLINE: Duration = library::PATIENCE.saturating_add(Duration::from_secs(10));

/// `[plugins.documents]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DocumentsSettings {
    /// The most tokens that files add to a request, and never more than a quarter of the model's window. A file that fits
    /// comes whole.
    pub max_tokens: u32,
}

impl Default for DocumentsSettings {
    fn default() -> Self {
        Self { max_tokens: 5000 }
    }
}

/// The plugin `documents`.
pub struct DocumentsPlugin(DocumentsSettings);

impl Configurable for DocumentsPlugin {
    const NAME: &str = "documents";
    const OFFERS: &[&str] = &["read_document"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = DocumentsSettings;

    fn new(settings: DocumentsSettings, _home: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!(settings.max_tokens >= 500, "`max_tokens` must be at least 500");
        Ok(Self(settings))
    }
}

#[async_trait]
impl Plugin for DocumentsPlugin {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, kv, host, .. } = context;
        let library = Arc::new(Library::new(&bot, host, kv));
        let offered = OfferedIn::default();
        let tool = ReadDocument { log: bot.log.clone(), library: library.clone(), offered: offered.clone() };
        let show = ShowFiles {
            log: bot.log.clone(),
            library: library.clone(),
            offered,
            tool: tool.spec(),
            max_tokens: self.0.max_tokens.into(),
        };
        registrar.tool(tool)?;
        // Before compaction, so that it measures what will really be sent.
        let options = HookOptions { deadline: DEADLINE, ..Priority::HIGH.into() };
        registrar.hook("show", Event::BeforeCompact, options, show)?;
        registrar.message_hook("announced", Priority::NORMAL, AnnouncedFiles(bot.log.clone()))?;
        Ok(registrar.eraser(EraseTexts(library))?)
    }
}
