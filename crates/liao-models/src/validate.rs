//! Checks of `[[providers]]` and `[tasks]`, and what follows from a provider's preset.

use std::collections::HashSet;

use liao_core::Task;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::{
    Input, ModelSettings, Preset, Protocol, ProviderSettings, Secret, TaskSettings, presets,
    presets::DEFAULT_CONTEXT_WINDOW,
};

const DEFAULT_MAX_TOKENS: u64 = 8192;
/// Body fields that carry the request itself.
const RESERVED_FIELDS: [&str; 6] = ["messages", "input", "system", "instructions", "tools", "stream"];

/// A fault in `[[providers]]` or `[tasks]`. It never quotes a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {problem}")]
pub struct BadProvider {
    /// The key's path from the root of the settings, such as `providers[0].models[1].max_tokens`.
    pub key: String,
    /// What is wrong with it.
    pub problem: String,
}

impl BadProvider {
    pub(crate) fn new(key: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { key: key.into(), problem: problem.into() }
    }

    fn within(self, table: &str, position: usize) -> Self {
        Self { key: format!("{table}[{position}].{}", self.key), ..self }
    }
}

fn require(holds: bool, key: &str, problem: &str) -> Result<(), BadProvider> {
    if holds { Ok(()) } else { Err(BadProvider::new(key, problem)) }
}

/// Finds the first fault in the settings. Having no provider at all is not one.
pub fn validate(providers: &[ProviderSettings], tasks: &TaskSettings) -> Result<(), BadProvider> {
    let mut names = HashSet::new();
    for (position, provider) in providers.iter().enumerate() {
        require(names.insert(&provider.name), "name", "is the name of an earlier provider")
            .and_then(|()| provider.check())
            .map_err(|bad| bad.within("providers", position))?;
    }
    let models: Vec<_> = providers.iter().flat_map(|p| p.models.iter().map(move |m| (p.full_name(m), m))).collect();
    for (task, listed) in &tasks.0 {
        require(!task.as_str().contains('/'), &format!("tasks.{task}"), "is not a task's name, which has no slash")?;
        for (position, name) in listed.iter().enumerate() {
            let key = format!("tasks.{task}[{position}]");
            let Some((_, model)) = models.iter().find(|(known, _)| known == name) else {
                let known = models.iter().map(|(known, _)| known.as_str()).collect::<Vec<_>>().join(", ");
                return Err(BadProvider::new(key, format!("names `{name}`, which is not among the models: [{known}]")));
            };
            let sees = model.inputs.as_ref().is_none_or(|inputs| inputs.contains(&Input::Image));
            require(*task != Task::Vision || sees, &key, "names a model whose `inputs` lacks \"image\"")?;
        }
    }
    Ok(())
}

impl ProviderSettings {
    /// Where it is reached: its `base_url`, or else its preset's.
    pub fn address(&self) -> Option<&str> {
        self.base_url.as_deref().map(str::trim).or(self.named_preset().map(|preset| preset.base_url))
    }

    /// The API that it speaks.
    pub fn protocol(&self) -> Protocol {
        // OpenAI's address alone means Chat Completions, as it does to every other client.
        let by_address = self.service().map(|preset| preset.protocol).filter(|p| *p == Protocol::AnthropicMessages);
        self.protocol.or(self.named_preset().map(|preset| preset.protocol)).or(by_address).unwrap_or_default()
    }

    fn named_preset(&self) -> Option<&'static Preset> {
        self.preset.as_deref().and_then(Preset::named)
    }

    /// The service that it is, by `preset` or by its address.
    pub(crate) fn service(&self) -> Option<&'static Preset> {
        self.named_preset().or_else(|| Preset::at(&self.url().ok()?))
    }

    pub(crate) fn full_name(&self, model: &ModelSettings) -> String {
        format!("{}/{}", self.name, model.name)
    }

    pub(crate) fn url(&self) -> Result<Url, BadProvider> {
        let address = self.address().ok_or(BadProvider::new("base_url", "is missing; set it or a `preset`"))?;
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or(BadProvider::new("base_url", "must be an address that starts with https:// or http://"))
    }

    pub(crate) fn keys(&self) -> Result<Vec<Secret>, BadProvider> {
        let mut keys = self.api_key.as_slice().to_vec();
        let mut source = "api_key";
        if let Some(variable) = &self.api_key_env {
            source = "api_key_env";
            require(keys.iter().all(|key| key.expose().is_empty()), source, "cannot be set beside `api_key`")?;
            let value = std::env::var(variable).unwrap_or_default();
            require(!value.trim().is_empty(), source, "names an environment variable that is not set")?;
            keys = value.split(',').map(Secret::from).collect();
        }
        keys.retain(|key| !key.expose().is_empty());
        let printable = keys.iter().all(|key| key.expose().bytes().all(|byte| byte.is_ascii_graphic()));
        require(printable, source, "has a space or a non-ASCII character, which no key has")?;
        Ok(keys)
    }

    /// A model's `context_window` and `max_tokens`.
    pub(crate) fn token_limits(&self, model: &ModelSettings) -> (u64, u64) {
        let usual = || self.service().map_or(DEFAULT_CONTEXT_WINDOW, |preset| preset.context_window);
        let window = model.context_window.unwrap_or_else(usual);
        (window, model.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS.min(window / 4)))
    }

    fn check(&self) -> Result<(), BadProvider> {
        require(!self.name.is_empty() && !self.name.contains('/'), "name", "must be set, and have no slash")?;
        if self.preset.is_some() && self.named_preset().is_none() {
            let known = presets().iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ");
            return Err(BadProvider::new("preset", format!("must be one of: {known}")));
        }
        self.url()?;
        self.keys()?;
        let timeouts = [("timeout_seconds", self.timeout_seconds), ("idle_timeout_seconds", self.idle_timeout_seconds)];
        for (key, seconds) in timeouts {
            require(seconds > 0.0 && seconds <= 3600.0, key, "must be above 0 and at most 3600")?;
        }
        require(self.retries <= 10, "retries", "must be at most 10")?;
        require(self.retry_delay_ms <= 30_000, "retry_delay_ms", "must be at most 30000")?;
        require((1..=10_000).contains(&self.max_concurrent), "max_concurrent", "must be between 1 and 10000")?;
        let mut names = HashSet::new();
        self.models.iter().enumerate().try_for_each(|(position, model)| {
            require(names.insert(&model.name), "name", "is the name of an earlier model")
                .and_then(|()| self.check_model(model))
                .map_err(|bad| bad.within("models", position))
        })
    }

    fn check_model(&self, model: &ModelSettings) -> Result<(), BadProvider> {
        require(!model.name.is_empty(), "name", "must be set")?;
        let (window, max_tokens) = self.token_limits(model);
        require(window >= 4, "context_window", "is too small to hold a request")?;
        let fits = (1..window).contains(&max_tokens);
        require(fits, "max_tokens", &format!("must be above 0 and below `context_window`, which is {window}"))?;
        let plays = model.inputs.iter().flatten().any(|input| matches!(input, Input::Audio | Input::Video));
        let can_play = self.protocol() != Protocol::AnthropicMessages;
        require(can_play || !plays, "inputs", "lists audio or video, which `anthropic-messages` cannot carry")?;
        let prices = [model.price.input, model.price.cached.unwrap_or_default(), model.price.output];
        require(prices.iter().all(|price| price.is_finite() && *price >= 0.0), "price", "must be 0 or more")?;
        for field in RESERVED_FIELDS {
            require(!model.extra_body.contains_key(field), &format!("extra_body.{field}"), "is liao's to set")?;
        }
        model.header_map().map(drop)
    }
}

impl ModelSettings {
    pub(crate) fn header_map(&self) -> Result<HeaderMap, BadProvider> {
        let header = |(name, value): (&String, &Secret)| {
            let valid = HeaderName::try_from(name).ok().zip(HeaderValue::from_str(value.expose()).ok());
            valid.ok_or_else(|| BadProvider::new(format!("headers.{name}"), "is not a valid HTTP header"))
        };
        self.headers.iter().map(header).collect()
    }
}
