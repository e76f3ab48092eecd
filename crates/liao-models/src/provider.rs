//! Providers and models as they are in use: their settings resolved, and their health.

use std::{sync::Arc, time::Duration};

use liao_core::{
    host::MediaKind,
    model::{AssistantEntry, ModelInfo, ModelRequest},
};
use parking_lot::Mutex;
use reqwest::{RequestBuilder, header::HeaderMap, multipart::Form};
use serde_json::Value;
use tokio::{sync::Semaphore, time::Instant};
use url::Url;

use crate::{
    bad_provider::BadProvider,
    fault::{Fault, Kind},
    http::Clients,
    limits::Limits,
    media::MediaHistory,
    protocol::Protocol,
    quirks::{Quirk, Quirks},
    settings::{ModelSettings, ProviderSettings, Secret},
    thinking::Thinking,
    tools::ToolHistory,
};

const ANTHROPIC_VERSION: &str = "anthropic-version";
const ERROR_CHARACTERS: usize = 300;
/// Anything shorter is a stand-in such as `none`, and hiding it would garble the message.
const SHORTEST_SECRET: usize = 6;

pub(crate) struct Provider {
    pub(crate) settings: ProviderSettings,
    pub(crate) protocol: Protocol,
    /// Never empty: a provider without keys has one key without a secret.
    pub(crate) keys: Vec<Key>,
    url: Url,
    clients: Arc<Clients>,
}

pub(crate) struct Key {
    secret: Option<Secret>,
    pub(crate) health: Health,
}

impl Provider {
    pub(crate) fn new(settings: &ProviderSettings, clients: Arc<Clients>) -> Result<Self, BadProvider> {
        let mut secrets: Vec<_> = settings.keys()?.into_iter().map(Some).collect();
        secrets.resize(secrets.len().max(1), None);
        let keys = secrets.into_iter().map(|secret| Key { secret, health: Health::default() }).collect();
        Ok(Self { settings: settings.clone(), protocol: settings.protocol(), keys, url: settings.url()?, clients })
    }

    pub(crate) fn endpoint(&self, path: &str) -> Url {
        // People paste the whole address from the provider's examples.
        let base = self.url.path().trim_end_matches('/').trim_end_matches(self.protocol.path());
        let mut url = self.url.clone();
        url.set_path(&format!("{base}{path}"));
        url
    }

    /// An address of the service's own API, for a `base_url` that ends in the `suffix` of its copy of OpenAI's.
    pub(crate) fn beside(&self, suffix: &str, path: &str) -> Url {
        let mut url = self.endpoint("");
        let root = url.path().trim_end_matches('/').trim_end_matches(suffix);
        url.set_path(&format!("{root}{path}"));
        url
    }

    /// The name of the preset that it is, if it is one.
    pub(crate) fn service_name(&self) -> &'static str {
        self.settings.service().map_or("", |preset| preset.name)
    }
}

pub(crate) struct Model {
    pub(crate) provider: Arc<Provider>,
    pub(crate) settings: ModelSettings,
    pub(crate) info: Arc<ModelInfo>,
    pub(crate) quirks: Mutex<Quirks>,
    pub(crate) media: MediaHistory,
    pub(crate) tools: ToolHistory,
    pub(crate) limits: Limits,
    pub(crate) health: Health,
    thinking: Thinking,
    headers: HeaderMap,
    /// Each model has its own, so that one that hangs cannot starve the others.
    slots: Semaphore,
}

impl Model {
    pub(crate) fn describe(provider: &ProviderSettings, model: &ModelSettings, is_vision: bool) -> ModelInfo {
        let known = provider.service().and_then(|preset| preset.model(&model.name));
        let sees = is_vision || known.is_some_and(|known| known.images);
        let media = match &model.inputs {
            Some(inputs) => inputs.iter().filter_map(|input| input.media()).collect(),
            None => Vec::from_iter(sees.then_some(MediaKind::Image)),
        };
        let (context_window, max_tokens) = provider.token_limits(model);
        ModelInfo { name: provider.full_name(model), context_window, max_tokens, media, price: model.price }
    }

    pub(crate) fn new(provider: Arc<Provider>, settings: &ModelSettings, info: ModelInfo) -> Result<Self, BadProvider> {
        let service = provider.settings.service();
        Ok(Self {
            settings: settings.clone(),
            info: Arc::new(info),
            quirks: Mutex::new(Quirks::guess(service, provider.protocol, settings)),
            media: MediaHistory::default(),
            tools: ToolHistory::default(),
            limits: Limits::default(),
            thinking: service.map_or(Thinking::OnRequest, |preset| preset.thinking_of(&settings.name)),
            health: Health::default(),
            headers: settings.header_map()?,
            slots: Semaphore::new(provider.settings.max_concurrent as usize),
            provider,
        })
    }

    /// Its description, less the media and the tokens that it has turned out not to take.
    pub(crate) fn current_info(&self) -> Arc<ModelInfo> {
        let (context_window, max_tokens) = self.limits.of(&self.info);
        let text_only = self.media.is_text_only();
        if !text_only && context_window == self.info.context_window && max_tokens == self.info.max_tokens {
            return self.info.clone();
        }
        let media = if text_only { Vec::new() } else { self.info.media.clone() };
        Arc::new(ModelInfo { context_window, max_tokens, media, ..(*self.info).clone() })
    }

    /// The field of a request that says how much it thinks, if liao has a say.
    pub(crate) fn thinking_field(&self, request: &ModelRequest, quirks: Quirks) -> Option<(&'static str, Value)> {
        if quirks.has(Quirk::NoEffortWithTools) && !request.tools.is_empty() {
            return Some(("reasoning_effort", "none".into()));
        }
        let field = self.thinking.field(&request.task, self.provider.protocol, &self.settings.extra_body);
        field.filter(|_| !quirks.has(Quirk::FixedThinking))
    }

    /// The echo of a turn, if this model made it.
    pub(crate) fn own_echo<'a>(&self, said: &'a AssistantEntry) -> Option<&'a Value> {
        said.echo.as_ref().filter(|echo| echo.model == self.info.name).map(|echo| &echo.data)
    }

    pub(crate) fn is_resting(&self) -> bool {
        self.health.is_resting() || self.provider.keys.iter().all(|key| key.health.is_resting())
    }

    /// A POST with the key and the operator's headers, and no body yet.
    pub(crate) async fn post(&self, path: &str, key: &Key) -> Result<RequestBuilder, Fault> {
        let anthropic = path == Protocol::AnthropicMessages.path();
        let request = self.post_to(self.provider.endpoint(path), key, anthropic.then_some("x-api-key")).await?;
        let lacks_version = anthropic && !self.headers.contains_key(ANTHROPIC_VERSION);
        Ok(if lacks_version { request.header(ANTHROPIC_VERSION, "2023-06-01") } else { request })
    }

    /// Likewise, to any of the provider's addresses. The key goes into `key_header`, or else as a bearer token.
    pub(crate) async fn post_to(&self, url: Url, key: &Key, key_header: Option<&str>) -> Result<RequestBuilder, Fault> {
        let request = self.provider.clients.for_url(&url).await?.post(url);
        let request = match (key.secret.as_ref().map(Secret::expose), key_header) {
            (Some(key), Some(header)) => request.header(header, key),
            (Some(key), None) => request.bearer_auth(key),
            (None, _) => request,
        };
        Ok(request.headers(self.headers.clone()))
    }

    /// A GET without a key.
    pub(crate) async fn get(&self, url: Url) -> Result<RequestBuilder, Fault> {
        Ok(self.provider.clients.for_url(&url).await?.get(url))
    }

    /// A form with its name and the operator's fields.
    pub(crate) fn form(&self) -> Form {
        let mut form = Form::new().text("model", self.settings.name.clone());
        for (name, value) in &self.settings.extra_body {
            form = form.text(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        form
    }

    /// Runs one exchange within the bounds on time and on concurrent calls.
    pub(crate) async fn bounded<T>(&self, exchange: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let limit = Duration::from_secs_f64(self.provider.settings.timeout_seconds);
        let in_turn = async {
            let _slot = self.slots.acquire().await;
            exchange.await
        };
        let late = |_| Fault::new(Kind::TimedOut, format!("no answer within {limit:?} (`timeout_seconds`)"));
        tokio::time::timeout(limit, in_turn).await.map_err(late)?
    }

    /// `message` as one short line without secrets.
    pub(crate) fn redact(&self, message: &str) -> String {
        let keys = self.provider.keys.iter().filter_map(|key| key.secret.as_ref());
        let headers = self.settings.headers.values().flat_map(|value| value.expose().split(' ').next_back());
        let query = self.provider.url.query().into_iter().flat_map(|query| query.split('&'));
        let secrets = keys.map(Secret::expose).chain(headers).chain(query.flat_map(|pair| pair.split('=').nth(1)));
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET);
        let clean = secrets.fold(message.to_owned(), |message, secret| message.replace(secret, "***"));
        clean.chars().take(ERROR_CHARACTERS).map(|c| if c.is_control() { ' ' } else { c }).collect()
    }
}

/// Whether a model or a key is being passed over, and whether the admin knows of its trouble.
#[derive(Default)]
pub(crate) struct Health(Mutex<Trouble>);

#[derive(Default)]
struct Trouble {
    rests_until: Option<Instant>,
    /// The model whose failure was reported. A key may go on working for a free model, which is no recovery.
    reported_for: Option<String>,
}

impl Health {
    pub(crate) fn is_resting(&self) -> bool {
        self.0.lock().rests_until.is_some_and(|end| end > Instant::now())
    }

    pub(crate) fn rest(&self, duration: Duration) {
        self.0.lock().rests_until = Some(Instant::now() + duration);
    }

    /// Whether the trouble is news.
    pub(crate) fn report(&self, model: &str) -> bool {
        let mut trouble = self.0.lock();
        let news = trouble.reported_for.is_none();
        trouble.reported_for.get_or_insert_with(|| model.to_owned());
        news
    }

    pub(crate) fn recover(&self, model: &str) {
        let mut trouble = self.0.lock();
        trouble.rests_until = None;
        trouble.reported_for.take_if(|reported| reported == model);
    }
}
