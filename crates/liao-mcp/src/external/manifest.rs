//! `plugin.toml`.

use std::{num::NonZeroU32, path::Path, time::Duration};

use anyhow::{Context, anyhow, ensure};
use liao_core::{
    permissions::Level,
    pipeline::{Event, Priority},
    plugin::{ComponentKind, Signature},
    services::ApiScope,
};
use serde::{
    Deserialize, Deserializer,
    de::{Error, IntoDeserializer},
};
use serde_json::Value;

use super::protocol::API_VERSION;
use crate::{
    client::{PREFIX_RULE, is_prefix},
    text::read_text,
};

const CORE_VERSION: &str = env!("CARGO_PKG_VERSION");

/// A plugin's `plugin.toml`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The plugin's name.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// This and the next are checked as [`Needs`].
    api_version: Value,
    min_core_version: Option<String>,
    pub(super) command: Vec<String>,
    #[serde(default)]
    pub(super) api: Vec<ApiScope>,
    /// For its tools, and for its commands as far as the engine allows.
    #[serde(default = "Millis::of::<60_000>")]
    pub(super) timeout_ms: Millis,
    #[serde(default)]
    pub(super) hooks: Vec<HookEntry>,
    #[serde(default)]
    pub(super) parsers: Vec<ParserEntry>,
    #[serde(default)]
    pub(super) commands: Vec<CommandEntry>,
    /// The tool that erases what the plugin keeps.
    pub(super) eraser: Option<String>,
}

/// Read first, so that a manifest for a later liao is told so, and not that its keys are unknown.
#[derive(Deserialize)]
struct Needs {
    api_version: Value,
    min_core_version: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookEntry {
    pub event: Point,
    pub tool: String,
    #[serde(default, deserialize_with = "priority")]
    pub priority: Priority,
    #[serde(default)]
    pub guard: bool,
    #[serde(default = "Millis::of::<5000>")]
    pub timeout_ms: Millis,
    /// How many earlier entries of the transcript its view holds.
    #[serde(default, deserialize_with = "history")]
    pub history: usize,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParserEntry {
    pub segment: String,
    pub tool: String,
    #[serde(default = "Millis::of::<5000>")]
    pub timeout_ms: Millis,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandEntry {
    pub name: String,
    pub tool: String,
    pub help: Option<String>,
    pub help_zh: Option<String>,
    pub level: Option<Level>,
}

/// Where a hook runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Point {
    Message,
    Run(Event),
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Millis(NonZeroU32);

impl Millis {
    fn of<const MILLIS: u32>() -> Self {
        Self(const { NonZeroU32::new(MILLIS).expect("a timeout is not zero") })
    }

    pub fn get(self) -> Duration {
        Duration::from_millis(self.0.get().into())
    }
}

/// Refuses a name that a plugin cannot have.
pub fn check_plugin_name(name: &str) -> anyhow::Result<()> {
    ensure!(is_prefix(name), "`{name}` cannot be a plugin's name, which has {PREFIX_RULE}");
    Ok(())
}

impl Manifest {
    /// The name of the file.
    pub const FILE: &str = "plugin.toml";

    /// Reads and checks the manifest in `folder`.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        Self::parse(&read_text(&folder.join(Self::FILE))?).context(Self::FILE)
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        toml_edit::de::from_str::<Needs>(text)?.check()?;
        let manifest: Self = toml_edit::de::from_str(text)?;
        check_plugin_name(&manifest.name)?;
        ensure!(!manifest.command.is_empty(), "`command` is empty; it takes a program and its arguments");
        for CommandEntry { name, .. } in &manifest.commands {
            let is_word = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '/');
            ensure!(is_word, "the command `{name}` must be one word, without the slash");
        }
        Ok(manifest)
    }

    /// The signatures of its hooks, parsers, commands and eraser. Its tools are known only once it runs.
    pub fn signatures(&self) -> Vec<String> {
        let hooks = self.hooks.iter().map(|hook| (ComponentKind::Hook, hook.name()));
        let parsers = self.parsers.iter().map(|parser| (ComponentKind::Parser, parser.segment.clone()));
        let commands = self.commands.iter().map(|command| (ComponentKind::Command, command.name.clone()));
        let eraser = self.eraser.iter().map(|_| (ComponentKind::Eraser, "erase".to_owned()));
        let signature =
            |(kind, name): (ComponentKind, String)| Signature { plugin: (*self.name).into(), kind, name: name.into() };
        hooks.chain(parsers).chain(commands).chain(eraser).map(|component| signature(component).to_string()).collect()
    }

    /// The tools that liao calls, which are not offered to the model.
    pub(super) fn named_tools(&self) -> impl Iterator<Item = &String> {
        let hooks = self.hooks.iter().map(|it| &it.tool);
        let parsers = self.parsers.iter().map(|it| &it.tool);
        hooks.chain(parsers).chain(self.commands.iter().map(|it| &it.tool)).chain(&self.eraser)
    }

    /// The longest that any call may take.
    pub(super) fn longest_call(&self) -> Duration {
        let limits = self.hooks.iter().map(|it| it.timeout_ms).chain(self.parsers.iter().map(|it| it.timeout_ms));
        limits.map(Millis::get).fold(self.timeout_ms.get(), Duration::max)
    }
}

impl HookEntry {
    /// Its name in its signature. One tool can serve several events.
    pub fn name(&self) -> String {
        match self.event {
            Point::Message => format!("{}@message", self.tool),
            Point::Run(event) => format!("{}@{event}", self.tool),
        }
    }
}

impl Needs {
    fn check(&self) -> anyhow::Result<()> {
        let wanted = self.api_version.as_str().map_or_else(|| self.api_version.to_string(), str::to_owned);
        ensure!(wanted == API_VERSION, "`api_version` is {wanted}, but this liao has version {API_VERSION}");
        if let Some(least) = &self.min_core_version {
            let is_met = numbers(least).context("`min_core_version`")? <= numbers(CORE_VERSION)?;
            ensure!(is_met, "`min_core_version` is {least}, but this is liao {CORE_VERSION}");
        }
        Ok(())
    }
}

/// The numbers of a version such as `1.2` or `1.2.0-beta`.
fn numbers(version: &str) -> anyhow::Result<Vec<u64>> {
    let release = version.split(['-', '+']).next().unwrap_or_default();
    let numbers = release.split('.').map(str::parse).collect::<Result<_, _>>();
    numbers.map_err(|_| anyhow!("`{version}` is not a version such as 0.1.0"))
}

impl<'de> Deserialize<'de> for Point {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "message" => Ok(Self::Message),
            name => Event::deserialize(name.into_deserializer())
                .map(Self::Run)
                .map_err(|error: serde::de::value::Error| Error::custom(format!("{error}, `message`"))),
        }
    }
}

fn priority<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Priority, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let named = |name: &str| Priority::NAMED.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let priority = value.as_i64().map(Priority).or_else(|| Some(named(value.as_str()?)?.1));
    let names = Priority::NAMED.map(|(name, _)| name);
    priority.ok_or_else(|| Error::custom(format!("expected a whole number or one of {}", names.join(", "))))
}

fn history<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    match Value::deserialize(deserializer)? {
        all if all == "all" => Ok(usize::MAX),
        count => usize::deserialize(count).map_err(|_| Error::custom("expected a number of entries or \"all\"")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUIRED: &str = "name = 'mood'\nversion = '1'\napi_version = '1'\ncommand = ['run']\n";

    #[test]
    fn a_hook_takes_its_priority_by_name_or_number() {
        for (written, priority) in [("'High'", Priority::HIGH), ("-3", Priority(-3))] {
            let hook = format!("[[hooks]]\nevent = 'message'\ntool = 't'\nhistory = 'all'\npriority = {written}");
            let manifest = Manifest::parse(&format!("{REQUIRED}{hook}")).unwrap();
            assert_eq!((manifest.hooks[0].priority, manifest.hooks[0].history), (priority, usize::MAX));
            assert_eq!(manifest.signatures(), ["mood:hook:t@message"]);
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let cases = [
            (REQUIRED.replace("api_version = '1'", "api_version = 2\nlater_key = 1"), "`api_version` is 2"),
            (REQUIRED.replace("mood", "a__b"), "cannot be a plugin's name"),
            (REQUIRED.replace("['run']", "[]"), "`command` is empty"),
            (format!("{REQUIRED}min_core_version = '999.0-beta'"), "`min_core_version` is 999"),
            (format!("{REQUIRED}min_core_version = 'new'"), "not a version"),
            (format!("{REQUIRED}[[commands]]\nname = '/a'\ntool = 't'"), "without the slash"),
            (format!("{REQUIRED}[[hooks]]\nevent = 'start'\ntool = 't'"), "`message`"),
        ];
        for (text, cause) in cases {
            let error = format!("{:#}", Manifest::parse(&text).unwrap_err());
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
