//! A shell and files for admins, confined to the workspace.

mod bash;
mod files;
mod settings;

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use liao_core::plugin::{Configurable, Plugin, PluginContext};

pub use self::settings::SystemToolsSettings;
use self::{
    bash::Bash,
    files::{Files, ReadFile, ReadImage, Replace, Write},
};

/// The plugin `system_tools`.
pub struct SystemTools {
    settings: SystemToolsSettings,
}

impl Configurable for SystemTools {
    const NAME: &str = "system_tools";
    const OFFERS: &[&str] = &["bash", "read_file", "write", "replace", "read_image"];
    const ON_BY_DEFAULT: bool = false;
    const IN_DASHBOARD: bool = false;
    type Settings = SystemToolsSettings;

    fn new(settings: SystemToolsSettings, _home: &Path) -> anyhow::Result<Self> {
        let least = [
            ("timeout_seconds", settings.timeout_seconds, 1),
            ("max_timeout_seconds", settings.max_timeout_seconds, settings.timeout_seconds),
            ("max_memory_mb", settings.max_memory_mb, 16),
            ("max_processes", settings.max_processes, 1),
            ("max_output_kb", settings.max_output_kb, 1),
        ];
        for (key, value, least) in least {
            anyhow::ensure!(value >= least, "`{key}` must be at least {least}, not {value}");
        }
        Ok(Self { settings })
    }
}

#[async_trait]
impl Plugin for SystemTools {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, host, loader, .. } = context;
        let files = Arc::new(Files::new(host.sandbox.clone()));
        registrar.tool(ReadFile(files.clone()))?;
        registrar.tool(Write(files.clone()))?;
        registrar.tool(Replace(files.clone()))?;
        registrar.tool(ReadImage(files, host.media))?;

        let sandbox = host.sandbox.clone();
        match tokio::task::spawn_blocking(move || sandbox.shell_support()).await? {
            Ok(()) => registrar.tool(Bash {
                sandbox: host.sandbox,
                registry: bot.registry.clone(),
                limits: self.settings.clone(),
            })?,
            Err(why) => {
                let problem = format!("there is no `bash`, as it cannot be confined here: {why}");
                tracing::warn!("{problem}");
                loader.report(Self::NAME, Some(problem));
            }
        }
        Ok(())
    }
}
