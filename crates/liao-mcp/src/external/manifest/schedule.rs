//! `[[cron]]`: tools that are called at set times.

use std::fmt;

use anyhow::{anyhow, ensure};
use croner::{
    Cron,
    parser::{CronParser, Year},
};
use jiff::{Timestamp, tz::TimeZone};
use rmcp::model::JsonObject;
use serde::Deserialize;

use super::{
    entries::Millis,
    settings::{ChatName, Given},
};

const MOST_LINES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CronEntry {
    pub when: Given,
    pub tool: String,
    chats: Option<Given>,
    /// How many of the chat's latest lines its view holds.
    #[serde(default)]
    pub lines: usize,
    pub timeout_ms: Option<Millis>,
}

impl CronEntry {
    /// Its name in its signature.
    pub fn name(&self) -> String {
        format!("{}@cron", self.tool)
    }

    pub fn schedule(&self, settings: &JsonObject) -> anyhow::Result<Schedule> {
        Schedule::parse(&self.when.read::<String>("when", settings)?)
    }

    /// The chats for each of which the tool is called. None if it is called once, for no chat.
    pub fn chats(&self, settings: &JsonObject) -> anyhow::Result<Option<Vec<ChatName>>> {
        ensure!(self.lines == 0 || self.chats.is_some(), "`lines` needs `chats`");
        ensure!(self.lines <= MOST_LINES, "`lines` is {MOST_LINES} at most");
        self.chats.as_ref().map(|chats| chats.read("chats", settings)).transpose()
    }
}

/// The times that a cron pattern names.
pub struct Schedule(Cron);

impl Schedule {
    fn parse(pattern: &str) -> anyhow::Result<Self> {
        let parsed = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true).build().parse(pattern);
        let bad = |error| anyhow!("`{pattern}` is not a cron pattern such as \"0 21 * * *\": {error}");
        let schedule = Self(parsed.map_err(bad)?);
        ensure!(schedule.after(Timestamp::UNIX_EPOCH, &TimeZone::UTC).is_some(), "`{pattern}` never fires");
        Ok(schedule)
    }

    /// The first of them after `moment`.
    pub fn after(&self, moment: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        Some(self.0.find_next_occurrence(&moment.to_zoned_datetime(zone.clone()), false).ok()?.timestamp())
    }

    /// The last of them that is not after `moment`, and the one before that.
    pub fn latest_two(&self, moment: Timestamp, zone: &TimeZone) -> Option<(Timestamp, Timestamp)> {
        let latest = self.0.find_previous_occurrence(&moment.to_zoned_datetime(zone.clone()), true).ok()?;
        Some((latest.timestamp(), self.0.find_previous_occurrence(&latest, false).ok()?.timestamp()))
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(moment: &str) -> Timestamp {
        moment.parse().unwrap()
    }

    #[test]
    fn times_are_those_of_the_zone_also_across_a_change_of_its_clocks() {
        let evening = Schedule::parse("0 21 * * *").unwrap();
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let (saturday, sunday) = (at("2027-03-27T20:00:00Z"), at("2027-03-28T19:00:00Z"));
        assert_eq!(evening.after(saturday, &zone), Some(sunday));
        assert_eq!(evening.after(at("2027-03-27T20:00:00.3Z"), &zone), Some(sunday));
        assert_eq!(evening.latest_two(at("2027-03-28T19:00:00.3Z"), &zone), Some((sunday, saturday)));
    }
}
