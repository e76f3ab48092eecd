//! The tool `web_search`, over any of the services.

use std::{marker::PhantomData, sync::Arc};

use anyhow::{bail, ensure};
use async_trait::async_trait;
use liao_core::{
    host::{FetchRequest, Fetcher},
    message::clip,
    permissions::Rule,
    pipeline::Scope,
    tool::{Tool, ToolOutput, ToolSpec},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};
use url::Url;

use super::{
    backends::{Backend, Query},
    links::ShownLinks,
};

const MAX_ANSWER_BYTES: usize = 4_000_000;
const MAX_COMPLAINT_CHARS: usize = 200;
/// What the model reads of a result: each field, its most characters, and the services' names for it, best first.
const KEPT: [(&str, usize, &[&str]); 4] = [
    ("title", 100, &["title", "name"]),
    ("url", 500, &["url"]),
    ("text", 400, &["summary", "snippet", "content", "text"]),
    ("date", 30, &["date", "datePublished", "publishedDate", "published_date"]),
];

/// A search service as the operator set it up.
pub struct Service {
    pub backend: Backend,
    pub url: Url,
    pub key: Option<SecretString>,
    pub max_results: u8,
}

impl Service {
    fn request(&self, mut fields: Map<String, Value>) -> FetchRequest {
        fields.retain(|_, value| !value.is_null());
        let mut url = self.url.clone();
        let json = if self.backend == Backend::Searxng {
            url.query_pairs_mut().extend_pairs(fields.iter().filter_map(|(name, value)| Some((name, value.as_str()?))));
            None
        } else {
            Some(fields.into())
        };
        let headers = self.key.iter().map(|key| ("authorization".into(), format!("Bearer {}", key.expose_secret())));
        FetchRequest { json, headers: headers.collect(), configured: true, ..FetchRequest::get(url, MAX_ANSWER_BYTES) }
    }

    /// Why a search failed. The model reads it, and services quote the key that they refuse.
    fn complaint(&self, status: u64, answer: &Value) -> String {
        let said = ["/detail/error", "/error/message", "/error", "/message", "/msg"]
            .into_iter()
            .find_map(|place| answer.pointer(place)?.as_str())
            .unwrap_or("it gave no reason");
        let said = self.key.as_ref().map_or(said.into(), |key| said.replace(key.expose_secret(), "[key]"));
        let why = match status {
            403 if self.backend == Backend::Searxng => "add `json` to `search.formats` in SearXNG's settings",
            401 => "it refused the key",
            _ => &said,
        };
        format!("the search service answered {status}: {}", clip(why, MAX_COMPLAINT_CHARS))
    }
}

pub struct Search<Q> {
    service: Arc<Service>,
    fetcher: Arc<dyn Fetcher>,
    shown: ShownLinks,
    query: PhantomData<fn(Q)>,
}

impl<Q> Search<Q> {
    pub fn new(service: Arc<Service>, fetcher: Arc<dyn Fetcher>, shown: ShownLinks) -> Self {
        Self { service, fetcher, shown, query: PhantomData }
    }
}

#[async_trait]
impl<Q: Query> Tool for Search<Q> {
    type Args = Q;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<Q>("web_search", Q::DESCRIPTION).allowed(Rule::ANYONE)
    }

    async fn call(&self, scope: &Scope, query: Q) -> anyhow::Result<ToolOutput> {
        let service = &self.service;
        let words = query.words();
        let fits = !words.trim().is_empty() && words.chars().count() <= Q::MAX_CHARS;
        ensure!(fits, "`query` must have 1 to {} characters", Q::MAX_CHARS);
        let fields = serde_json::from_value(query.fields(service.max_results))?;
        let fetched = self.fetcher.fetch(service.request(fields)).await?;
        let answer: Value = serde_json::from_slice(&fetched.body).unwrap_or_default();
        // LangSearch reports failures inside an answer of status 200.
        let status = answer["code"].as_u64().filter(|&code| code >= 400).unwrap_or(fetched.status.into());
        ensure!(status == 200, service.complaint(status, &answer));
        let Some(results) = answer.pointer(Q::RESULTS).and_then(Value::as_array) else {
            bail!("the search service's answer has no list of results");
        };
        let results: Vec<_> = results.iter().take(service.max_results.into()).map(trimmed).collect();
        results.iter().filter_map(|result| result["url"].as_str()).for_each(|url| self.shown.note(&scope.chat, url));
        Ok(ToolOutput::new(results))
    }
}

fn trimmed(result: &Value) -> Value {
    let fields = KEPT.into_iter().filter_map(|(field, chars, names)| {
        let text = names.iter().find_map(|name| result[name].as_str().filter(|text| !text.trim().is_empty()))?;
        Some((field, clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), chars).into_owned()))
    });
    fields.collect()
}
