//! Reminders and scheduled tasks, once or by cron.

mod book;
mod tools;
mod when;

use std::{path::Path, sync::Arc};

use anyhow::ensure;
use liao_core::{Configurable, Plugin, PluginContext, SchedulesService, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use self::book::Book;

/// `[plugins.schedules]`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SchedulingSettings {
    /// The most schedules in one chat.
    pub per_chat: usize,
    /// The most that one person has in a chat.
    pub per_person: usize,
    /// The least time between two firings of a repeating schedule, while `limits.enable` is on.
    pub min_interval_minutes: u32,
}

impl Default for SchedulingSettings {
    fn default() -> Self {
        Self { per_chat: 50, per_person: 10, min_interval_minutes: 15 }
    }
}

/// The `schedules` plugin.
pub struct Scheduling {
    settings: SchedulingSettings,
}

impl Configurable for Scheduling {
    const NAME: &str = "schedules";
    const ON_BY_DEFAULT: bool = true;
    type Settings = SchedulingSettings;

    fn new(settings: SchedulingSettings, _home: &Path) -> anyhow::Result<Self> {
        ensure!(settings.per_chat > 0 && settings.per_person > 0, "`per_chat` and `per_person` must be at least 1");
        Ok(Self { settings })
    }
}

#[async_trait]
impl Plugin for Scheduling {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let (book, registrar) = (Book { bot: context.bot }, context.registrar);
        registrar.tool(tools::Add { book: book.clone(), settings: self.settings, adding: Default::default() })?;
        registrar.tool(tools::List(book.clone()))?;
        registrar.tool(tools::Cancel(book.clone()))?;
        registrar.timer_handler(book.clone())?;
        registrar.service::<SchedulesService>("schedules", Arc::new(book.clone()))?;
        Ok(registrar.eraser(book)?)
    }
}
