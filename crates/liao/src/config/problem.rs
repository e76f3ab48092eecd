//! What is wrong with the settings, in words for the person who wrote them.

use std::{fmt, path::PathBuf};

use liao_core::settings::BadSetting;
use liao_models::BadProvider;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_path_to_error::Segment;

/// An error or a warning about the settings. It never holds a key or a token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The settings file.
    pub file: PathBuf,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// The key, such as `providers[0].base_url`.
    pub key: Option<String>,
    /// What is wrong.
    pub message: String,
    /// What may put it right.
    pub suggestion: Option<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        self.key.iter().try_for_each(|key| write!(f, ": `{key}`"))?;
        write!(f, ": {}", self.message)?;
        self.suggestion.iter().try_for_each(|suggestion| write!(f, "; {suggestion}"))
    }
}

impl std::error::Error for Problem {}

impl Problem {
    /// The same problem, for someone who did not write the file.
    pub(crate) fn without_place(self) -> Self {
        Self { file: self.file.file_name().unwrap_or_default().into(), line: None, ..self }
    }
}

/// The way from the top of the file to a value. A position in a list is written as its number.
pub(crate) type KeyPath = Vec<String>;

/// A [`Problem`] whose line has yet to be looked up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    pub path: KeyPath,
    pub message: String,
    pub suggestion: Option<String>,
}

impl Fault {
    /// A fault at `key`, which is written as `chat.split.enable` or `providers[0].name`.
    pub fn at(key: &str, message: impl fmt::Display) -> Self {
        let path = key.split(['.', '[', ']']).filter(|step| !step.is_empty()).map(str::to_owned).collect();
        Self { path, message: format!("{message:#}"), suggestion: None }
    }

    /// The same fault, seen from the table that holds its own under `keys`.
    pub fn within(mut self, keys: &[&str]) -> Self {
        self.path.splice(..0, keys.iter().map(|&key| key.to_owned()));
        self
    }

    pub fn suggest(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }

    /// Suggests the one of `known` that `written` is a slip of, or else lists them.
    pub fn suggest_among(self, written: &str, known: &[&str]) -> Self {
        match nearest(written, known) {
            Some(name) => self.suggest(format!("did you mean `{name}`?")),
            None if known.is_empty() => self.suggest("remove it"),
            None => self.suggest(format!("the choices are `{}`", known.join("`, `"))),
        }
    }
}

/// The one of `known` that `written` is a slip of.
pub(super) fn nearest<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let written = written.to_lowercase();
    let scored = known.iter().map(|&name| (strsim::jaro_winkler(&written, name), name));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(score, _)| score > 0.8).map(|(_, name)| name)
}

impl From<BadSetting> for Fault {
    fn from(bad: BadSetting) -> Self {
        Self::at(bad.key, bad.problem)
    }
}

impl From<BadProvider> for Fault {
    fn from(bad: BadProvider) -> Self {
        Self::at(&bad.key, bad.problem)
    }
}

/// Reads a table as a `T`.
pub(crate) fn typed<T: DeserializeOwned>(table: &Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let steps = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        explain(steps.collect(), &error.inner().to_string(), table)
    })
}

/// A top-level table, or its defaults if it is not written.
pub(super) fn table<T: DeserializeOwned + Default>(tree: &Value, name: &str) -> Result<T, Fault> {
    tree.get(name).map_or_else(|| Ok(T::default()), typed).map_err(|fault| fault.within(&[name]))
}

/// Rewords a message of serde's, which quotes the offending value and speaks of Rust's types.
fn explain(mut path: KeyPath, said: &str, table: &Value) -> Fault {
    let fault = |path, message: &str| Fault { path, message: message.to_owned(), suggestion: None };
    let (found, expected) = said.rsplit_once(", expected ").unwrap_or((said, ""));
    let written = found.split('`').nth(1).unwrap_or_default();
    let choices: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    if said.starts_with("unknown field") {
        if path.last().is_none_or(|last| last != written) {
            path.push(written.to_owned());
        }
        fault(path, "unknown key").suggest_among(written, &choices)
    } else if said.starts_with("unknown variant") {
        fault(path, "unknown value").suggest_among(written, &choices)
    } else if said.starts_with("missing field") {
        fault(path, &format!("the key `{written}` is missing")).suggest(format!("add `{written} = …`"))
    } else if said.starts_with("invalid type") || said.starts_with("invalid value") {
        let (kind, example) = kind_of(expected);
        Fault { suggestion: example.map(str::to_owned), ..fault(path, &format!("must be {kind}")) }
    } else if said == "invalid socket address syntax" {
        explain(path, "invalid value, expected socket address", table)
    } else {
        let value = path.iter().try_fold(table, |value, step| step_into(value, step));
        let secret = value.and_then(Value::as_str).filter(|text| !text.is_empty() && is_secret(&path));
        fault(path, &secret.map_or_else(|| said.to_owned(), |secret| said.replace(secret, "…")))
    }
}

fn step_into<'a>(value: &'a Value, step: &str) -> Option<&'a Value> {
    value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
}

fn is_secret(path: &[String]) -> bool {
    let words = ["key", "token", "secret", "password", "url", "webhook", "headers", "env"];
    path.iter().any(|step| words.iter().any(|word| step.contains(word)))
}

/// What serde expected, as the author of a TOML file knows it, and how that is written.
fn kind_of(expected: &str) -> (&str, Option<&'static str>) {
    match expected {
        "a string" | "path string" | "string or map" => ("text", Some("put it in quotes, as in \"text\"")),
        "a boolean" => ("true or false", Some("write it without quotes")),
        "u8" => ("a whole number from 0 to 255", None),
        "u16" => ("a whole number from 0 to 65535", None),
        "u32" | "u64" | "usize" => ("a whole number that is not negative", Some("write digits without quotes")),
        _ if expected.starts_with("a nonzero u") => ("a whole number above 0, and not too large", None),
        "i32" | "i64" => ("a whole number", Some("write digits without quotes")),
        "f32" | "f64" => ("a number", Some("write it without quotes, as in 0.5")),
        "a sequence" => ("a list", Some("write `[one, two]`; a list of tables has headers such as [[providers]]")),
        "socket address" => ("an IP address and a port", Some("write it as \"127.0.0.1:6700\"")),
        _ if expected == "a map" || expected.starts_with("struct ") => ("a table", Some("write `{ key = value }`")),
        _ => (expected, None),
    }
}
