//! The `qq_tools` plugin: sending, poking, looking up and recalling messages, and moving files.

mod access;
mod files;
mod messages;

use std::path::Path;

use async_trait::async_trait;
use liao_core::plugin::{Configurable, Plugin, PluginContext};
use schemars::JsonSchema;
use serde::Deserialize;

use self::access::ChatAccess;

/// `[plugins.qq_tools]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QqToolsSettings {
    /// The largest file that is sent or downloaded, in megabytes. It is held in memory meanwhile.
    pub max_file_mb: u16,
}

impl Default for QqToolsSettings {
    fn default() -> Self {
        Self { max_file_mb: 30 }
    }
}

/// Tools that act in QQ.
pub struct QqTools(QqToolsSettings);

impl Configurable for QqTools {
    const NAME: &str = "qq_tools";
    const OFFERS: &[&str] = &[
        "send_message_to_qq",
        "query_qq_message_id",
        "delete_qq_message",
        "send_poke",
        "send_file_to_qq",
        "download_qq_file",
    ];
    const ON_BY_DEFAULT: bool = true;
    type Settings = QqToolsSettings;

    fn new(settings: QqToolsSettings, _home: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!((1..=1024).contains(&settings.max_file_mb), "`max_file_mb` must be between 1 and 1024");
        Ok(Self(settings))
    }
}

#[async_trait]
impl Plugin for QqTools {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, PluginContext { registrar, bot, host, .. }: PluginContext) -> anyhow::Result<()> {
        let access = ChatAccess { bot };
        registrar.tool(messages::SendMessage(access.clone()))?;
        registrar.tool(messages::Query(access.clone()))?;
        registrar.tool(messages::Delete(access.clone()))?;
        registrar.tool(messages::Poke::new(access.clone()))?;
        let files = files::Files { access, host, max_bytes: usize::from(self.0.max_file_mb) * 1_000_000 };
        registrar.tool(files::SendFile(files.clone()))?;
        Ok(registrar.tool(files::DownloadFile(files))?)
    }
}
