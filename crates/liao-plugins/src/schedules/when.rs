//! Reads when a schedule is to fire.

use anyhow::{Context, bail, ensure};
use croner::{
    Cron,
    parser::{CronParser, Seconds, Year},
};
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime, civil::Time};

use crate::local_time;

/// More than a day's worth of any pattern that keeps a sensible interval. A pattern's gaps repeat from day to day.
const CHECKED_OCCURRENCES: usize = 300;

/// The first time that `text` names after `now`, and its cron pattern if it repeats.
pub(super) fn first(
    text: &str,
    now: &ZonedDateTime,
    least_minutes: u32,
) -> anyhow::Result<(Timestamp, Option<String>)> {
    let text = text.trim();
    let shown_now = || local_time::show(now.timestamp(), now.time_zone());
    if let Some(due) = once(text, now) {
        ensure!(due > now.timestamp(), "that time has passed; it is now {}", shown_now());
        return Ok((due, None));
    }
    if text.split_whitespace().count() != 5 {
        bail!("`when` must be like \"{}\", \"1h30m\" or the five-field cron \"0 9 * * 1-5\"", shown_now());
    }
    let times: Vec<_> =
        cron(text)?.iter_after(now.clone()).take(CHECKED_OCCURRENCES).map(|time| time.timestamp()).collect();
    let least = SignedDuration::from_mins(least_minutes.into());
    let spaced = times.windows(2).all(|pair| pair[1].duration_since(pair[0]) >= least);
    ensure!(spaced, "a schedule may repeat at most every {least_minutes} minutes");
    Ok((*times.first().context("that cron pattern never fires")?, Some(text.to_owned())))
}

/// The first time that `pattern` names after `moment`.
pub(super) fn next(pattern: &str, moment: &ZonedDateTime) -> Option<Timestamp> {
    Some(cron(pattern).ok()?.find_next_occurrence(moment, false).ok()?.timestamp())
}

fn cron(pattern: &str) -> anyhow::Result<Cron> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
    parser.parse(pattern).map_err(|error| anyhow::anyhow!("bad cron pattern: {error}"))
}

/// A date and time, the next time of day, or a delay.
fn once(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let zone = now.time_zone();
    let time_of_day = || {
        let time = Time::strptime("%H:%M", text).or_else(|_| Time::strptime("%H:%M:%S", text)).ok()?;
        let day = if time > now.time() { now.date() } else { now.date().tomorrow().ok()? };
        Some(day.to_datetime(time).to_zoned_datetime(zone.clone()).ok()?.timestamp())
    };
    let delay = || Some(now.checked_add(text.trim_start_matches("in ").parse::<Span>().ok()?).ok()?.timestamp());
    local_time::parse(text, zone).or_else(time_of_day).or_else(delay)
}

#[cfg(test)]
mod tests {
    use jiff::tz::{self, TimeZone};

    use super::*;

    fn saturday_at_20() -> ZonedDateTime {
        jiff::civil::date(2027, 1, 2).at(20, 0, 0, 0).to_zoned_datetime(TimeZone::fixed(tz::offset(8))).unwrap()
    }

    #[test]
    fn times_are_read_in_the_bots_zone() {
        let now = saturday_at_20();
        let cases = [
            ("2027-03-01 08:00", "2027-03-01 08:00"),
            ("2027-03-01T08:00:00Z", "2027-03-01 16:00"),
            ("21:30", "2027-01-02 21:30"),
            ("8:00", "2027-01-03 08:00"),
            ("1h30m", "2027-01-02 21:30"),
            ("in 2 days", "2027-01-04 20:00"),
            ("0 9 * * 1-5", "2027-01-04 09:00"),
            ("*/15 * * * *", "2027-01-02 20:15"),
        ];
        for (when, expected) in cases {
            let (due, cron) = first(when, &now, 15).unwrap();
            assert_eq!(local_time::show(due, now.time_zone()), expected, "{when}");
            assert_eq!(cron.is_some(), when.contains('*'), "{when}");
        }
    }

    #[test]
    fn bad_times_are_refused_with_their_cause() {
        let cases = [
            ("2026-01-01 08:00", "it is now 2027-01-02 20:00"),
            ("-5m", "has passed"),
            ("明天早上", "must be like"),
            ("99999 years", "must be like"),
            ("* * * * * *", "must be like"),
            ("61 * * * *", "bad cron"),
            ("0 0 30 2 *", "never fires"),
            ("* * * * *", "at most every 15 minutes"),
            ("0,59 0,23 * * *", "at most every 15 minutes"),
        ];
        for (when, cause) in cases {
            let error = first(when, &saturday_at_20(), 15).unwrap_err();
            assert!(error.to_string().contains(cause), "{when}: {error}");
        }
    }
}
