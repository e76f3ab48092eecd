//! Reading a span of a chat's past, by page or as a digest.

mod allowance;
mod digest;
mod digest_store;
mod gap;
mod lines;
mod passage;
mod period;
mod pieces;
mod tool;

use std::path::Path;

use liao_core::{
    async_trait,
    pipeline::{Event, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};
use schemars::JsonSchema;
use serde::Deserialize;

use self::{allowance::Allowances, digest::Digester, digest_store::DigestStore, tool::ReadHistory};

/// `[plugins.history]`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySettings {
    /// The most tokens of talk that are newly digested in one chat in a day; with 0, none are. A person who is not one
    /// of the bot's admins may use half.
    pub digest_daily_tokens: u64,
}

impl Default for HistorySettings {
    fn default() -> Self {
        Self { digest_daily_tokens: 300_000 }
    }
}

/// The `history` plugin.
pub struct History {
    settings: HistorySettings,
}

impl Configurable for History {
    const NAME: &str = "history";
    const ON_BY_DEFAULT: bool = true;
    const OFFERS: &[&str] = &[tool::NAME];
    type Settings = HistorySettings;

    fn new(settings: HistorySettings, _home: &Path) -> anyhow::Result<Self> {
        Ok(Self { settings })
    }
}

#[async_trait]
impl Plugin for History {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, kv, .. } = context;
        let store = DigestStore::new(kv.clone());
        let allowances = Allowances::new(&bot, kv, self.settings.digest_daily_tokens);
        registrar.tool(ReadHistory {
            log: bot.log.clone(),
            models: bot.models.clone(),
            clock: bot.clock,
            digester: Digester::new(&bot, store.clone(), allowances),
        })?;
        // After new messages have entered the view.
        registrar.hook("gap", Event::TurnStart, Priority::LOW, gap::point_to_the_tool)?;
        registrar.eraser(store)?;
        Ok(())
    }
}
