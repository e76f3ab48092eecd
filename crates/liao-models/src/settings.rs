//! The tables `[[providers]]` and `[tasks]`.

use std::{borrow::Cow, collections::BTreeMap};

use liao_core::{
    host::MediaKind,
    model::{Price, Task},
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::protocol::Protocol;

/// One of `[[providers]]`: a service and the models that liao uses on it. Serialising it leaves the secrets out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
    /// The name that `[tasks]` writes before the slash.
    pub name: String,
    /// A known service, which supplies `protocol` and `base_url`.
    pub preset: Option<String>,
    /// The API that it speaks. The preset's if unset, or else `openai-completions`.
    pub protocol: Option<Protocol>,
    /// The address that `/chat/completions`, `/responses` or `/messages` is appended to.
    pub base_url: Option<String>,
    /// Its key, or a list of keys of which the first that works is used.
    #[serde(skip_serializing)]
    pub api_key: Keys,
    /// An environment variable that holds its key, or several separated by commas.
    pub api_key_env: Option<String>,
    /// How long one attempt may take, in seconds.
    pub timeout_seconds: f64,
    /// How long a stream may be silent, in seconds.
    pub idle_timeout_seconds: f64,
    /// How often a passing fault is retried. While another model stands ready, once at most.
    pub retries: u32,
    /// The wait before the first retry, in milliseconds. It doubles each time.
    pub retry_delay_ms: u64,
    /// The most calls that each of its models has in flight.
    pub max_concurrent: u32,
    /// Its models.
    pub models: Vec<ModelSettings>,
}

impl Default for ProviderSettings {
    fn default() -> Self {
        Self {
            name: String::new(),
            preset: None,
            protocol: None,
            base_url: None,
            api_key: Keys::default(),
            api_key_env: None,
            timeout_seconds: 180.0,
            idle_timeout_seconds: 60.0,
            retries: 3,
            retry_delay_ms: 500,
            max_concurrent: 256,
            models: Vec::new(),
        }
    }
}

impl ProviderSettings {
    pub(crate) fn full_name(&self, model: &ModelSettings) -> String {
        format!("{}/{}", self.name, model.name)
    }
}

/// A model of a provider.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// Its name at the provider.
    pub name: String,
    /// The most tokens that a request and its answer may have together. 128000 if unset, or 4096 on Ollama.
    pub context_window: Option<u64>,
    /// The most tokens that it may write, reasoning included. If unset: 8192, or 32000 for a preset's model that
    /// thinks, and at most a quarter of the window.
    pub max_tokens: Option<u64>,
    /// What it takes. If unset: text, and images too for a `vision` model or one that its preset knows to take them.
    pub inputs: Option<Vec<Input>>,
    /// What it costs.
    pub price: Price,
    /// For the `speech` task: the voice that it uses where the persona names none. The service's usual one if unset.
    pub voice: Option<String>,
    /// Whether it takes attachments inside tool results. If unset, only on `anthropic-messages`.
    pub attachments_in_tool_results: Option<bool>,
    /// What stays in a tool result whose attachments move to the next user message.
    pub replace_text: String,
    /// Whether its reasoning comes in the text with only a closing `</think>`, so that a stream must wait for that tag.
    /// If unset, a stream waits until a reply has shown that it does not.
    pub unopened_think: Option<bool>,
    /// Fields added to each request's body. They replace liao's own.
    pub extra_body: Map<String, Value>,
    /// Headers added to each request. They replace liao's own.
    #[serde(skip_serializing)]
    pub headers: BTreeMap<String, Secret>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            name: String::new(),
            context_window: None,
            max_tokens: None,
            inputs: None,
            price: Price::default(),
            voice: None,
            attachments_in_tool_results: None,
            replace_text: "[attached to the next message]".into(),
            unopened_think: None,
            extra_body: Map::new(),
            headers: BTreeMap::new(),
        }
    }
}

/// Something that a model takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// Text.
    Text,
    /// Pictures.
    Image,
    /// Voice messages.
    Audio,
    /// Short videos.
    Video,
}

impl Input {
    pub(crate) fn media(self) -> Option<MediaKind> {
        match self {
            Self::Text => None,
            Self::Image => Some(MediaKind::Image),
            Self::Audio => Some(MediaKind::Audio),
            Self::Video => Some(MediaKind::Video),
        }
    }
}

/// `[tasks]`: for each task its models as `provider/model`. The first is used, and the rest are fallbacks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TaskSettings(#[schemars(with = "BTreeMap<String, Vec<String>>")] pub BTreeMap<Task, Vec<String>>);

impl TaskSettings {
    /// The models that talk: those under `actor`, or else the first that has no task that rules talking out.
    pub fn actors(&self, providers: &[ProviderSettings]) -> Vec<String> {
        if let Some(listed) = self.0.get(&Task::Actor).filter(|listed| !listed.is_empty()) {
            return listed.clone();
        }
        let mut names =
            providers.iter().flat_map(|provider| provider.models.iter().map(|model| provider.full_name(model)));
        Vec::from_iter(names.find(|name| self.0.keys().all(|task| task.converses() || !self.lists(task, name))))
    }

    pub(crate) fn lists(&self, task: &Task, model: &str) -> bool {
        self.0.get(task).is_some_and(|models| models.iter().any(|listed| listed == model))
    }
}

/// Text that is never printed.
#[derive(Debug, Clone, Deserialize)]
#[serde(transparent)]
pub struct Secret(SecretString);

impl Secret {
    /// The text, without the blanks that pasting adds.
    pub fn expose(&self) -> &str {
        self.0.expose_secret().trim()
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// A provider's keys.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them")]
pub enum Keys {
    /// One key.
    One(Secret),
    /// Any number of keys.
    Many(Vec<Secret>),
}

impl Keys {
    /// The keys as a list.
    pub fn as_slice(&self) -> &[Secret] {
        match self {
            Self::One(key) => std::slice::from_ref(key),
            Self::Many(keys) => keys,
        }
    }
}

impl Default for Keys {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl From<&str> for Keys {
    fn from(key: &str) -> Self {
        Self::One(key.into())
    }
}
