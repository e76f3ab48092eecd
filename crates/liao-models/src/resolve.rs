//! What follows from a provider's settings, its preset and the environment.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::{
    bad_provider::{BadProvider, require},
    presets::{DEFAULT_CONTEXT_WINDOW, Preset},
    protocol::Protocol,
    settings::{ModelSettings, ProviderSettings, Secret},
};

const DEFAULT_MAX_TOKENS: u64 = 8192;
/// Thinking comes out of the same limit as the answer.
const THINKING_MAX_TOKENS: u64 = 32_000;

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

    pub(crate) fn named_preset(&self) -> Option<&'static Preset> {
        self.preset.as_deref().and_then(Preset::named)
    }

    /// The service that it is, by `preset` or by its address.
    pub(crate) fn service(&self) -> Option<&'static Preset> {
        self.named_preset().or_else(|| Preset::at(&self.url().ok()?))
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
        let thinks = self.service().is_some_and(|preset| preset.thinks(&model.name));
        let max_tokens = if thinks { THINKING_MAX_TOKENS } else { DEFAULT_MAX_TOKENS };
        (window, model.max_tokens.unwrap_or(max_tokens.min(window / 4)))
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
