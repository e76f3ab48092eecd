//! The search services. Each is the arguments that a model may give it, and their form on the wire.

use anyhow::{Context, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;

/// A search service.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// LangSearch.
    Langsearch,
    /// DeepSeek's search, with an ordinary DeepSeek key.
    Deepseek,
    /// A SearXNG server with JSON among its `search.formats`.
    Searxng,
    /// Tavily.
    Tavily,
}

impl Backend {
    /// Where searches go, below `base` or the service's usual address.
    pub(super) fn endpoint(self, base: Option<&Url>) -> anyhow::Result<Url> {
        let (usual, path) = match self {
            Self::Langsearch => (Some("https://api.langsearch.com/v1"), "/web-search"),
            Self::Deepseek => (Some("https://api.deepseek.com/v1"), "/tools/search"),
            Self::Searxng => (None, "/search"),
            Self::Tavily => (Some("https://api.tavily.com"), "/search"),
        };
        let mut url = Url::parse(base.map(Url::as_str).or(usual).context("this backend needs `base_url`")?)?;
        ensure!(matches!(url.scheme(), "http" | "https"), "`base_url` must start with http:// or https://");
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/').trim_end_matches(path)));
        Ok(url)
    }
}

/// A search as one service takes it.
pub trait Query: DeserializeOwned + JsonSchema + Send + 'static {
    /// What the model is told about the tool.
    const DESCRIPTION: &str = "Search the web when facts are recent or you are unsure.";
    /// The longest query that the service takes, in characters.
    const MAX_CHARS: usize = 400;
    /// Where the results lie in its answer, as a JSON pointer.
    const RESULTS: &str = "/results";

    /// The words to search for.
    fn words(&self) -> &str;

    /// The request's fields, for `count` results. Those that are null are left out.
    fn fields(&self, count: u8) -> Value;
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Period {
    Day,
    Week,
    Month,
    Year,
}

#[derive(Deserialize, JsonSchema)]
pub struct LangSearch {
    query: String,
    freshness: Option<Freshness>,
    include_domains: Option<Vec<String>>,
    exclude_domains: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Freshness {
    NoLimit,
    OneDay,
    OneWeek,
    OneMonth,
    OneYear,
}

impl Query for LangSearch {
    const DESCRIPTION: &str = "Search the web when facts are recent or you are unsure. English queries work best.";
    const RESULTS: &str = "/data/webPages/value";

    fn words(&self) -> &str {
        &self.query
    }

    fn fields(&self, count: u8) -> Value {
        json!({
            "query": self.query, "count": count, "freshness": self.freshness, "summary": true,
            "includeDomains": self.include_domains, "excludeDomains": self.exclude_domains,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeepSeek {
    query: String,
    /// The user's own question, to rank by.
    question: Option<String>,
}

impl Query for DeepSeek {
    const MAX_CHARS: usize = 128;

    fn words(&self) -> &str {
        &self.query
    }

    fn fields(&self, count: u8) -> Value {
        let question = self.question.as_deref().map(str::trim).filter(|question| !question.is_empty());
        let question = question.map(|question| question.chars().take(Self::MAX_CHARS).collect::<String>());
        json!({ "query": self.query, "count": count, "ori_question": question })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SearXng {
    query: String,
    time_range: Option<Period>,
    /// Such as zh-CN.
    language: Option<String>,
    /// Such as news, it or science.
    categories: Option<String>,
}

impl Query for SearXng {
    fn words(&self) -> &str {
        &self.query
    }

    fn fields(&self, _count: u8) -> Value {
        json!({
            "q": self.query, "format": "json", "time_range": self.time_range, "language": self.language,
            "categories": self.categories,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Tavily {
    query: String,
    topic: Option<Topic>,
    time_range: Option<Period>,
    include_domains: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Topic {
    General,
    News,
    Finance,
}

impl Query for Tavily {
    fn words(&self) -> &str {
        &self.query
    }

    fn fields(&self, count: u8) -> Value {
        json!({
            "query": self.query, "max_results": count, "topic": self.topic, "time_range": self.time_range,
            "include_domains": self.include_domains,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_have_the_path_already() {
        for base in ["https://search.test/a", "https://search.test/a/", "https://search.test/a/search"] {
            let endpoint = Backend::Searxng.endpoint(Some(&base.parse().unwrap())).unwrap();
            assert_eq!(endpoint.as_str(), "https://search.test/a/search");
        }
    }
}
