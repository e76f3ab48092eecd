//! What a schedule does when it is due.

use std::time::Duration;

use liao_core::{
    async_trait,
    bot::{Clock, Wakeup},
    catalogue::Localize,
    message::{Outgoing, WakeupSource},
    plugin::{Timer, TimerEffects, TimerHandler},
    settings::LiveSettings,
};
use serde::Deserialize;

use super::{settings::PLUGIN, store::StoredSchedule, when};
use crate::catalogue::Line;

/// One that fires later than this says when it was due.
const LATE: Duration = Duration::from_secs(300);

pub(super) struct FireSchedules {
    pub(super) settings: LiveSettings,
    pub(super) clock: Clock,
}

#[async_trait]
impl TimerHandler for FireSchedules {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        let stored = StoredSchedule::deserialize(&timer.payload)?;
        let sources = stored.sources();
        let StoredSchedule { creator, mut text, cron, task, .. } = stored;
        let settings = self.settings.get();
        // From now, so that all the times missed while the bot was down make one firing.
        let now = self.clock.now().max(timer.due).to_zoned_datetime(settings.time_zone.clone());
        let mut fired =
            TimerEffects { again: cron.and_then(|cron| when::next(&cron, &now)), sources, ..TimerEffects::default() };
        if settings.limits.shut_out_by(&timer.chat, &creator, settings.is_admin(&creator)).is_some() {
            return Ok(fired);
        }
        if self.clock.since(timer.due) > LATE {
            text += &Line::WasDue(settings.time_zone.to_datetime(timer.due)).localize(settings.bot.language);
        }
        match task {
            Some(authority) => {
                let text = format!("A task that {} scheduled is due. Do it now: {text}", creator.short());
                fired.wake = Some(Wakeup { source: WakeupSource::Plugin(PLUGIN.into()), text, authority });
            }
            None => {
                let mentioned = timer.chat.key.is_group().then_some(creator);
                fired.send = Some(Outgoing::text(format!("⏰ {text}")).mentioning(mentioned));
            }
        }
        Ok(fired)
    }
}
