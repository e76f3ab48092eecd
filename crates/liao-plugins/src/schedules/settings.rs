//! `[plugins.schedules]`.

use schemars::JsonSchema;
use serde::Deserialize;

/// The name of the plugin, which its timers carry.
pub(super) const PLUGIN: &str = "schedules";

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
