//! Files as JSON values, and the few things that are asked of such a value.

use std::{fs, io, path::Path};

use anyhow::{Context, anyhow};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use liao_core::message::without_bom;
use serde_json::Value;

/// A JSON or TOML file; null if there is none.
pub fn read(path: &Path) -> anyhow::Result<Value> {
    let parse = || match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Value::Null),
        text if path.extension().is_some_and(|it| it == "toml") => parse_toml(without_bom(&text?)),
        text => Ok(serde_json::from_str(without_bom(&text?))?),
    };
    parse().with_context(|| path.display().to_string())
}

/// The parser's own display quotes the line, which may hold a key.
fn parse_toml(text: &str) -> anyhow::Result<Value> {
    toml_edit::de::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("{} (line {})", error.message().trim(), before.matches('\n').count() + 1)
    })
}

/// The names in a folder, in order, less hidden ones and Python's own.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.flat_map(|entry| entry.file_name().into_string()).collect();
    names.retain(|name| !name.starts_with(['.', '_']));
    names.sort();
    names
}

pub fn positive(text: &str) -> Option<i64> {
    text.trim().parse().ok().filter(|number| *number > 0)
}

/// `name` as that of one file or folder, on every system.
pub fn file_name(name: &str) -> String {
    const MOST_CHARS: usize = 50;
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|it| !it.is_empty()).collect();
    if words.is_empty() { "unnamed".into() } else { words.join("_").chars().take(MOST_CHARS).collect() }
}

/// Reads a value leniently: one of another type counts as empty.
pub trait Loose {
    /// The text, trimmed.
    fn text(&self) -> &str;
    /// The first of this and `other` that is not empty.
    fn or_else<'a>(&'a self, other: &'a Value) -> &'a Value;
    fn items(&self) -> &[Value];
    /// The texts of a list that are not empty.
    fn texts(&self) -> Vec<&str>;
    /// A QQ number, bare or quoted.
    fn number(&self) -> Option<i64>;
    /// Whether it is true, or SQLite's 1.
    fn is_on(&self) -> bool;
    /// The JSON in a text.
    fn parsed(&self) -> Value;
    /// Seconds since the epoch, or a date and time in `zone`.
    fn moment(&self, zone: &TimeZone) -> Option<Timestamp>;
}

impl Loose for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default().trim()
    }

    fn or_else<'a>(&'a self, other: &'a Value) -> &'a Value {
        if self.is_null() || self == "" { other } else { self }
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> Vec<&str> {
        self.items().iter().map(Loose::text).filter(|text| !text.is_empty()).collect()
    }

    fn number(&self) -> Option<i64> {
        self.as_i64().filter(|number| *number > 0).or_else(|| positive(self.text()))
    }

    fn is_on(&self) -> bool {
        *self == true || *self == 1
    }

    fn parsed(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    fn moment(&self, zone: &TimeZone) -> Option<Timestamp> {
        match self.as_f64() {
            Some(seconds) => Timestamp::from_microsecond((seconds * 1e6) as i64).ok(),
            None => zone.to_timestamp(self.text().parse::<DateTime>().ok()?).ok(),
        }
    }
}
