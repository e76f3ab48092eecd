//! The bot's time zone. The binary carries a copy of the tz database for hosts that have none.

use std::{fs, path::Path};

use jiff::{Timestamp, tz::TimeZone};
use liao_core::{catalogue::Language, settings::BotSettings};

use super::problem::Fault;

const HOSTS_ZONES: &str = "/usr/share/zoneinfo";

pub(super) fn resolve(bot: &BotSettings) -> Result<TimeZone, Fault> {
    let Some(name) = &bot.time_zone else { return Ok(default_time_zone(bot.language)) };
    time_zone_named(name).ok_or_else(|| {
        Fault::at("bot.time_zone", format!("there is no time zone `{name}`"))
            .suggest("write a name such as \"Asia/Shanghai\"")
    })
}

/// The zone of this name. The host's rules may be newer, but a slim image has few zones or none.
pub fn time_zone_named(name: &str) -> Option<TimeZone> {
    TimeZone::get(name).ok().map(with_hosts_rules)
}

fn with_hosts_rules(zone: TimeZone) -> TimeZone {
    let read = |name| TimeZone::tzif(name, &fs::read(Path::new(HOSTS_ZONES).join(name)).ok()?).ok();
    zone.iana_name().and_then(read).unwrap_or(zone)
}

/// The zone of a bot that names none. Servers and containers come set to UTC, which says nothing of where people live.
pub fn default_time_zone(language: Language) -> TimeZone {
    let system = TimeZone::try_system().map_or(TimeZone::UTC, with_hosts_rules);
    if language == Language::Zh && is_utc(&system) {
        time_zone_named("Asia/Shanghai").unwrap_or(system)
    } else {
        system
    }
}

/// London in winter and Reykjavik are places, and not UTC.
fn is_utc(zone: &TimeZone) -> bool {
    let now = Timestamp::now();
    let is_a_place = zone.iana_name().is_some_and(|name| name.contains('/') && !name.starts_with("Etc/"));
    !is_a_place && zone.to_offset(now).is_zero() && zone.following(now).next().is_none()
}
