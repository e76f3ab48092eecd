//! Times as a model reads and writes them, in the bot's zone.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

/// How a moment is shown.
pub(crate) const FORMAT: &str = "%Y-%m-%d %H:%M";

/// `moment` on the clocks of `zone`.
pub(crate) fn show(moment: Timestamp, zone: &TimeZone) -> String {
    moment.to_zoned_datetime(zone.clone()).strftime(FORMAT).to_string()
}

/// A date with an optional time, which is in `zone` unless it names an offset.
pub(crate) fn parse(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let local = || text.parse::<DateTime>().ok()?.to_zoned_datetime(zone.clone()).ok();
    text.parse().ok().or_else(|| Some(local()?.timestamp()))
}
