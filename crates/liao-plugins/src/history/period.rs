//! Reads the span of time that a model means, however it writes that.

use anyhow::{Context, ensure};
use jiff::{
    SignedDuration, Span, Timestamp, ZonedDateTime,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};

use crate::local_time;

/// Whoever asks about "today" at one in the morning means the day that is ending.
const SMALL_HOURS: SignedDuration = SignedDuration::from_hours(4);
const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const DAYS_AGO: [(&str, i64); 5] = [("today", 0), ("今天", 0), ("yesterday", 1), ("昨天", 1), ("前天", 2)];
const CHINESE_UNITS: [(&str, &str); 6] =
    [("分钟", "m"), ("小时", "h"), ("天", "d"), ("周", "w"), ("个月", "mo"), ("前", "")];

/// A span of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Period {
    pub(super) since: Timestamp,
    /// The first moment after it, unless it reaches the present.
    pub(super) until: Option<Timestamp>,
}

/// What an argument names, on the bot's clocks.
#[derive(Clone, Copy)]
enum Named {
    Day(Date),
    Minute(DateTime),
    TimeOfDay(Time),
}

impl Period {
    /// The day or the minute that `until` names is included. Without `since`, the period starts with its last day.
    pub(super) fn parse(since: Option<&str>, until: Option<&str>, now: &ZonedDateTime) -> anyhow::Result<Self> {
        let zone = now.time_zone();
        let example = local_time::show(now.timestamp(), zone);
        let read = |name: &str, text: Option<&str>| {
            let named = text.map(|text| Named::parse(text, now).ok_or(()));
            named.transpose().ok().with_context(|| format!("`{name}` must be like \"{example}\", a date, or \"2h\""))
        };
        let since = read("since", since)?;
        let until = read("until", until)?;
        let period = Self::between(since, until, now.datetime(), zone).context("that time is out of range")?;
        ensure!(period.since <= now.timestamp(), "that lies ahead; it is now {example}");
        ensure!(period.until.is_none_or(|until| period.since < until), "`until` lies before `since`");
        Ok(period)
    }

    fn between(
        since: Option<Named>,
        until: Option<Named>,
        now: DateTime,
        zone: &TimeZone,
    ) -> Result<Self, jiff::Error> {
        let start = match (since, until) {
            (Some(Named::Day(day)), _) | (None, Some(Named::Day(day))) => day.into(),
            (Some(Named::Minute(minute)), _) => minute,
            (Some(Named::TimeOfDay(time)), _) if time > now.time() => now.date().yesterday()?.to_datetime(time),
            (Some(Named::TimeOfDay(time)), _) => now.date().to_datetime(time),
            (None, Some(Named::Minute(minute))) => minute.checked_sub(SMALL_HOURS)?.date().into(),
            (None, _) => now.checked_sub(SMALL_HOURS)?.date().into(),
        };
        let end = match until {
            None => None,
            Some(Named::Day(day)) => Some(day.tomorrow()?.into()),
            Some(Named::Minute(minute)) => Some(minute.checked_add(MINUTE)?),
            Some(Named::TimeOfDay(time)) => {
                let day = if time < start.time() { start.date().tomorrow()? } else { start.date() };
                Some(day.to_datetime(time).checked_add(MINUTE)?)
            }
        };
        let moment = |local: DateTime| zone.to_timestamp(local.date().at(local.hour(), local.minute(), 0, 0));
        Ok(Self { since: moment(start)?, until: end.map(moment).transpose()? })
    }
}

impl Named {
    fn parse(text: &str, now: &ZonedDateTime) -> Option<Self> {
        let zone = now.time_zone();
        let text = text.trim().to_lowercase().replace('/', "-");
        if text == "now" || text == "现在" {
            return Some(Self::Minute(now.datetime()));
        }
        let (day, time) = text.split_once(' ').unwrap_or((&text, ""));
        if let Some(day) = day_called(day, now.date()) {
            match time_of_day(time) {
                Some(time) => return Some(Self::Minute(day.to_datetime(time))),
                None if time.is_empty() => return Some(Self::Day(day)),
                None => {}
            }
        }
        let moment = local_time::parse(&text, zone).or_else(|| ago(&text, now));
        moment.map(|moment| Self::Minute(zone.to_datetime(moment))).or_else(|| time_of_day(&text).map(Self::TimeOfDay))
    }
}

fn day_called(text: &str, today: Date) -> Option<Date> {
    match DAYS_AGO.iter().find(|(word, _)| *word == text) {
        Some((_, days)) => today.checked_sub(Span::new().days(*days)).ok(),
        None => Date::strptime("%Y-%m-%d", text).ok(),
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    Time::strptime("%H:%M", text).or_else(|_| Time::strptime("%H:%M:%S", text)).ok()
}

/// The moment that lies a duration such as `2h` or `3 days ago` back.
fn ago(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    // jiff would read a time of day with seconds as a duration.
    if text.contains(':') {
        return None;
    }
    let text = CHINESE_UNITS.iter().fold(text.to_owned(), |text, (unit, short)| text.replace(unit, short));
    let span: Span = text.trim_start_matches("last ").parse().ok()?;
    Some(now.checked_sub(span.abs()).ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use jiff::{civil::date, tz};

    use super::*;

    fn read(since: &str, until: &str, hour: i8) -> String {
        let zone = TimeZone::fixed(tz::offset(8));
        let now = date(2027, 1, 2).at(hour, 10, 30, 0).to_zoned_datetime(zone.clone()).unwrap();
        let given = |text| Some(text).filter(|text: &&str| !text.is_empty());
        match Period::parse(given(since), given(until), &now) {
            Ok(Period { since, until }) => {
                let shown = [since].into_iter().chain(until).map(|moment| local_time::show(moment, &zone));
                shown.collect::<Vec<_>>().join(" to ")
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_period_is_read_as_a_model_may_write_it() {
        for (since, until, meant) in [
            ("", "", "2027-01-02 00:00"),
            ("Today", "now", "2027-01-02 00:00 to 2027-01-02 20:11"),
            ("昨天", "昨天", "2027-01-01 00:00 to 2027-01-02 00:00"),
            ("", "2026/12/30", "2026-12-30 00:00 to 2026-12-31 00:00"),
            ("2027-1-1", "2027-01-01T23:59:59", "2027-01-01 00:00 to 2027-01-02 00:00"),
            ("2027-01-02T01:00:00Z", "", "2027-01-02 09:00"),
            ("yesterday 9:30", "12:00", "2027-01-01 09:30 to 2027-01-01 12:01"),
            ("22:00", "02:00:00", "2027-01-01 22:00 to 2027-01-02 02:01"),
            ("2h", "30 minutes ago", "2027-01-02 18:10 to 2027-01-02 19:41"),
            ("3天前", "", "2026-12-30 20:10"),
            ("last 1 year", "", "2026-01-02 20:10"),
            ("soon", "", "`since` must be like \"2027-01-02 20:10\", a date, or \"2h\""),
            ("2027-01-03", "", "that lies ahead; it is now 2027-01-02 20:10"),
            ("today", "yesterday", "`until` lies before `since`"),
            ("today", "9999-12-31", "that time is out of range"),
        ] {
            assert_eq!(read(since, until, 20), meant, "{since} to {until}");
        }
    }

    #[test]
    fn in_the_small_hours_the_day_that_is_ending_comes_along() {
        assert_eq!(read("", "", 1), "2027-01-01 00:00");
        assert_eq!(read("", "", 4), "2027-01-02 00:00");
    }
}
