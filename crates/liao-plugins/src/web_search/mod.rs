//! Searching the web, and reading its pages.

mod backends;
mod links;
mod page;
mod search;

use std::{path::Path, sync::Arc};

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use liao_core::{
    pipeline::{Effects, Event, Priority, Run},
    plugin::{Configurable, Plugin, PluginContext},
};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

pub use self::backends::Backend;
use self::{
    backends::{DeepSeek, LangSearch, SearXng, Tavily},
    links::ShownLinks,
    page::ReadPage,
    search::{Search, Service},
};
use crate::offered_in::OfferedIn;

/// `[plugins.web_search]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebSearchSettings {
    /// The search service. Without one there is only `read_page`.
    pub backend: Option<Backend>,
    /// Its key. SearXNG needs none.
    #[schemars(with = "Option<String>")]
    pub api_key: Option<SecretString>,
    /// The environment variable that holds the key, in place of `api_key`.
    pub api_key_env: Option<String>,
    /// The address of a SearXNG server, or of a relay for one of the others.
    #[schemars(with = "Option<String>")]
    pub base_url: Option<Url>,
    /// How many results the model gets, from 1 to 20.
    pub max_results: u8,
    /// Whether `read_page` is offered. It reads the links that people post, and those that pages and searches show.
    pub read_page: bool,
    /// Whether it also reads addresses that the model makes up. A page or a member can then have the model put the chat's
    /// words into one.
    pub read_any_address: bool,
}

impl Default for WebSearchSettings {
    fn default() -> Self {
        Self {
            backend: None,
            api_key: None,
            api_key_env: None,
            base_url: None,
            max_results: 5,
            read_page: true,
            read_any_address: false,
        }
    }
}

impl WebSearchSettings {
    fn key(&self) -> anyhow::Result<Option<SecretString>> {
        let key = match (&self.api_key, &self.api_key_env) {
            (Some(_), Some(_)) => bail!("set `api_key` or `api_key_env`, not both"),
            (Some(key), None) => key.clone(),
            (None, Some(name)) => std::env::var(name).ok().context("the variable in `api_key_env` is not set")?.into(),
            (None, None) => return Ok(None),
        };
        Ok(Some(key.expose_secret().trim()).filter(|key| !key.is_empty()).map(Into::into))
    }

    fn service(&self) -> anyhow::Result<Option<Service>> {
        let key = self.key()?;
        let Some(backend) = self.backend else {
            ensure!(
                key.is_none() && self.base_url.is_none(),
                "set `backend` to langsearch, deepseek, searxng or tavily"
            );
            return Ok(None);
        };
        ensure!(key.is_some() || backend == Backend::Searxng, "this backend needs `api_key` or `api_key_env`");
        ensure!((1..=20).contains(&self.max_results), "`max_results` must be between 1 and 20");
        Ok(Some(Service {
            backend,
            url: backend.endpoint(self.base_url.as_ref())?,
            key,
            max_results: self.max_results,
        }))
    }
}

/// The plugin `web_search`.
pub struct WebSearch {
    service: Option<Arc<Service>>,
    read_page: bool,
    read_any_address: bool,
}

impl Configurable for WebSearch {
    const NAME: &str = "web_search";
    const OFFERS: &[&str] = &["web_search", "read_page"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = WebSearchSettings;

    fn new(settings: WebSearchSettings, _home: &Path) -> anyhow::Result<Self> {
        Ok(Self {
            service: settings.service()?.map(Arc::new),
            read_page: settings.read_page,
            read_any_address: settings.read_any_address,
        })
    }
}

#[async_trait]
impl Plugin for WebSearch {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, host, .. } = context;
        let fetcher = host.fetcher.clone();
        let shown = ShownLinks::default();
        if self.read_page {
            let needs_posted_link = self.service.is_none() && !self.read_any_address;
            let offered = needs_posted_link.then(OfferedIn::default);
            if let Some(offered) = offered.clone() {
                let notice_links = move |run: &Run| {
                    offered.look_at(run, links::may_be_in);
                    Effects::default()
                };
                registrar.hook("links", Event::BeforeRequest, Priority::HIGHEST, notice_links)?;
            }
            let shown = Some(shown.clone()).filter(|_| !self.read_any_address);
            registrar.tool(ReadPage::new(host, bot.log.clone(), shown, offered))?;
        }
        let Some(service) = self.service.clone() else { return Ok(()) };
        Ok(match service.backend {
            Backend::Langsearch => registrar.tool(Search::<LangSearch>::new(service, fetcher, shown)),
            Backend::Deepseek => registrar.tool(Search::<DeepSeek>::new(service, fetcher, shown)),
            Backend::Searxng => registrar.tool(Search::<SearXng>::new(service, fetcher, shown)),
            Backend::Tavily => registrar.tool(Search::<Tavily>::new(service, fetcher, shown)),
        }?)
    }
}
