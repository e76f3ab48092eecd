//! Reminders and scheduled tasks, once or by cron.

mod firing;
mod routes;
mod settings;
mod store;
mod tools;
mod when;

use std::path::Path;

use anyhow::ensure;
use liao_core::{
    async_trait,
    plugin::{Configurable, Plugin, PluginContext},
};

use self::{firing::FireSchedules, store::ScheduleStore};
pub use self::{settings::SchedulingSettings, store::Schedule};

/// The `schedules` plugin.
pub struct Scheduling {
    settings: SchedulingSettings,
}

impl Configurable for Scheduling {
    const NAME: &str = settings::PLUGIN;
    const OFFERS: &[&str] = &["schedule", "list_schedules", "cancel_schedule"];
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
        let PluginContext { registrar, bot, .. } = context;
        let store = ScheduleStore { timers: bot.timers.clone() };
        registrar.tool(tools::Add {
            store: store.clone(),
            log: bot.log.clone(),
            clock: bot.clock,
            settings: self.settings,
            adding: Default::default(),
        })?;
        registrar.tool(tools::List(store.clone()))?;
        registrar.tool(tools::Cancel(store.clone()))?;
        registrar.timer_handler(FireSchedules { settings: bot.settings.clone(), clock: bot.clock })?;
        let settings = bot.settings.clone();
        let api = routes::Api { store: store.clone(), own_settings: self.settings, settings, clock: bot.clock };
        registrar.routes(routes::routes(api))?;
        Ok(registrar.eraser(store)?)
    }
}
