//! `[[hooks]]`, `[[parsers]]` and `[[commands]]`.

use std::{num::NonZeroU32, time::Duration};

use anyhow::ensure;
use liao_core::{
    message::NoticeKind,
    permissions::Level,
    pipeline::{Event, Priority},
    tool::schema_of,
};
use rmcp::model::JsonObject;
use serde::{
    Deserialize, Deserializer,
    de::{Error, IntoDeserializer},
};
use serde_json::Value;

use super::{filter::TextFilter, settings::Given};

/// Leads the kind of a notice that liao does not know, and hands over as the gateway wrote it.
pub const RAW_NOTICE: &str = "onebot:";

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
    pub keywords: Option<Given>,
    pub regex: Option<Given>,
    /// The notices that it wants; if none, all that liao knows.
    pub kinds: Option<Vec<String>>,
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
    pub timeout_ms: Option<Millis>,
}

/// Where a hook runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Point {
    Message,
    Notice,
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

impl HookEntry {
    /// Its name in its signature. One tool can serve several events.
    pub fn name(&self) -> String {
        match self.event {
            Point::Message => format!("{}@message", self.tool),
            Point::Notice => format!("{}@notice", self.tool),
            Point::Run(event) => format!("{}@{event}", self.tool),
        }
    }

    /// Which messages it wants, unless that is all.
    pub fn filter(&self, settings: &JsonObject) -> anyhow::Result<Option<TextFilter>> {
        let keywords = self.keywords.as_ref().map(|given| given.read("keywords", settings)).transpose()?;
        let regex = self.regex.as_ref().map(|given| given.read::<String>("regex", settings)).transpose()?;
        TextFilter::new(keywords, regex.as_deref())
    }

    /// Whether it is called for every message, or in every run.
    pub fn runs_for_everything(&self) -> bool {
        self.event != Point::Notice && !self.is_filtered()
    }

    pub fn check(&self) -> anyhow::Result<()> {
        let at_notice = self.event == Point::Notice;
        ensure!(
            self.event == Point::Message || !self.is_filtered(),
            "`keywords` and `regex` are for a hook at `message`"
        );
        ensure!(at_notice || self.kinds.is_none(), "`kinds` is for a hook at `notice`");
        ensure!(!at_notice || !self.guard, "a hook at `notice` cannot be a guard");
        for kind in self.kinds.iter().flatten().filter(|kind| !kind.starts_with(RAW_NOTICE)) {
            let known = notice_kinds();
            ensure!(
                known.contains(kind),
                "`{kind}` is no kind of notice; there are `{}` and `{RAW_NOTICE}TYPE`",
                known.join("`, `")
            );
        }
        Ok(())
    }

    fn is_filtered(&self) -> bool {
        self.keywords.is_some() || self.regex.is_some()
    }
}

fn notice_kinds() -> Vec<String> {
    let schema = schema_of::<NoticeKind>();
    let variants = schema["oneOf"].as_array().into_iter().flatten();
    let kinds = variants.filter_map(|variant| variant["properties"]["kind"]["const"].as_str());
    kinds.chain(["bot_joined", "bot_left"]).map(str::to_owned).collect()
}

impl<'de> Deserialize<'de> for Point {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "message" => Ok(Self::Message),
            "notice" => Ok(Self::Notice),
            name => Event::deserialize(name.into_deserializer())
                .map(Self::Run)
                .map_err(|error: serde::de::value::Error| Error::custom(format!("{error}, `message`, `notice`"))),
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
