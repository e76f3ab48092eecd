//! The books of model calls.

use std::{cmp::Reverse, collections::BTreeMap};

use liao_core::{
    model::{Usage, UsageRecord},
    store::{UsageBy, UsageQuery, UsageRow},
};

use super::{
    budget_scopes::sane,
    hours::{hour_of, start_of},
};
use crate::sql::{Result, Row, Sql, Value, params};

/// What a call is booked under. These are also the dimensions of `usage_days`.
const KEYS: [&str; 5] = ["hour", "chat", "person", "task", "model"];
const COUNTS: [&str; 6] = ["calls", "failures", "input", "cached", "output", "micros"];

#[derive(Clone, Copy, Default)]
struct Counts([i64; 6]);

impl Counts {
    fn read(row: &dyn Row, first: usize) -> Self {
        Self(std::array::from_fn(|n| row.int(first + n)))
    }

    fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum = sum.saturating_add(count));
    }
}

pub(crate) fn book(sql: &mut dyn Sql, record: &UsageRecord) -> Result<()> {
    let UsageRecord { at, payer, task, model, usage, micros, failed } = record;
    sql.execute(
        "INSERT INTO pending_calls (hour, chat, person, task, model, calls, failures, input, cached, output, micros)
         VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?7, ?8, ?9, ?10)",
        params![
            hour_of(*at),
            &payer.chat,
            payer.person.as_ref().map(|person| person.to_string()).unwrap_or_default(),
            task.as_str(),
            model,
            *failed,
            sane(usage.input),
            sane(usage.cached),
            sane(usage.output),
            sane(*micros),
        ],
    )
}

/// Works up to `limit` pending calls into the sums, and says how many there were.
pub(crate) fn digest(sql: &mut dyn Sql, limit: usize) -> Result<usize> {
    let columns = format!("{}, {}", KEYS.join(", "), COUNTS.join(", "));
    let calls = sql.take_first(("pending_calls", "id"), &columns, limit, |row| {
        Some((row.int(0), [1, 2, 3, 4].map(|column| row.text(column).into_owned()), Counts::read(row, 5)))
    })?;
    let mut hours = BTreeMap::<_, Counts>::new();
    let mut days = BTreeMap::<_, Counts>::new();
    for (hour, names, counts) in &calls {
        hours.entry((*hour, names)).or_default().add(*counts);
        for (dimension, name) in KEYS.into_iter().zip([hour.to_string()].iter().chain(names)) {
            days.entry((dimension, hour.div_euclid(24), name.clone())).or_default().add(*counts);
        }
    }
    let hours = hours.into_iter().map(|((hour, [chat, person, task, model]), counts)| {
        (params![chat, hour, person, task, model].to_vec(), counts)
    });
    add_all(sql, "usage_hours", &["chat", "hour", "person", "task", "model"], hours)?;
    let days =
        days.into_iter().map(|((dimension, day, name), counts)| (params![dimension, day, name].to_vec(), counts));
    add_all(sql, "usage_days", &["dimension", "day", "name"], days)?;
    Ok(calls.len())
}

fn add_all<'a>(
    sql: &mut dyn Sql,
    table: &str,
    keys: &[&str],
    mut rows: impl Iterator<Item = (Vec<Value<'a>>, Counts)>,
) -> Result<()> {
    let slots: Vec<_> = (1..=keys.len() + COUNTS.len()).map(|n| format!("?{n}")).collect();
    let additions = COUNTS.map(|count| format!("{count} = {table}.{count} + excluded.{count}")).join(", ");
    let keys = keys.join(", ");
    let counts = COUNTS.join(", ");
    let slots = slots.join(", ");
    let upsert = format!(
        "INSERT INTO {table} ({keys}, {counts}) VALUES ({slots}) ON CONFLICT ({keys}) DO UPDATE SET {additions}"
    );
    rows.try_for_each(|(mut params, counts)| {
        params.extend(counts.0.map(Value::Int));
        sql.execute(&upsert, &params)
    })
}

pub(crate) fn sum(sql: &mut dyn Sql, query: &UsageQuery) -> Result<Vec<UsageRow>> {
    let by = match query.by {
        UsageBy::Hour => "hour",
        UsageBy::Chat => "chat",
        UsageBy::Person => "person",
        UsageBy::Task => "task",
        UsageBy::Model => "model",
    };
    let since = hour_of(query.since);
    let hourly = format!("SELECT CAST({by} AS TEXT) AS name, {} FROM usage_hours WHERE hour >= ?1", COUNTS.join(", "));
    let mut params = vec![Value::Int(since)];
    let source = match (query.chat.as_ref(), query.person.as_ref().map(|person| person.to_string())) {
        (None, None) => {
            // Whole days come from their sums, and only the hours before the first of them one by one.
            let day = (since + 23).div_euclid(24);
            params.extend([Value::Int(day * 24), Value::Int(day)]);
            let daily = format!("SELECT name, {} FROM usage_days WHERE dimension = '{by}'", COUNTS.join(", "));
            format!("{hourly} AND hour < ?2 UNION ALL {daily} AND day >= ?3")
        }
        (chat, person) => {
            let filters = [("chat", chat.map(|chat| chat.to_string())), ("person", person)];
            filters.into_iter().filter_map(|(column, value)| Some((column, value?))).fold(hourly, |source, filter| {
                params.push(filter.1.into());
                format!("{source} AND {} = ?{}", filter.0, params.len())
            })
        }
    };
    let sums = COUNTS.map(|count| format!("CAST(sum({count}) AS BIGINT)")).join(", ");
    let mut rows = sql.rows(&format!("SELECT name, {sums} FROM ({source}) parts GROUP BY name"), &params, |row| {
        let Counts(counts @ [.., micros]) = Counts::read(row, 1);
        let [calls, failures, input, cached, output, _] = counts.map(|count| count as u64);
        let name = row.text(0);
        let key = if query.by == UsageBy::Hour { start_of(name.parse().ok()?)?.to_string() } else { name.into() };
        Some(UsageRow { key, calls, failures, usage: Usage { input, cached, output }, micros })
    })?;
    rows.sort_by(|a, b| a.key.cmp(&b.key));
    if query.by != UsageBy::Hour {
        rows.sort_by_key(|row| Reverse((row.micros, row.usage.input + row.usage.output)));
    }
    rows.truncate(query.limit);
    Ok(rows)
}
