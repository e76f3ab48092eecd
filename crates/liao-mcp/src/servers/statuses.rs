//! How each MCP server is doing.

use std::{collections::BTreeMap, sync::Arc};

use liao_core::{
    catalogue::Language,
    plugin::Registry,
    routes::{ApiError, Audience, Nothing, Routes},
    services::ApiScope,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub(super) struct Statuses {
    registry: Registry,
    /// What is wrong with each server; nothing while it starts.
    problems: Arc<Mutex<BTreeMap<String, Option<Vec<String>>>>>,
}

impl Statuses {
    pub fn new<'a>(registry: Registry, servers: impl Iterator<Item = &'a String>) -> Self {
        Self { registry, problems: Arc::new(Mutex::new(servers.map(|name| (name.clone(), None)).collect())) }
    }

    /// Notes what is wrong with one server, and returns what is wrong with all.
    pub fn note(&self, server: &str, problems: Vec<String>) -> Option<String> {
        let mut known = self.problems.lock();
        known.insert(server.to_owned(), Some(problems));
        let named = known.iter().flat_map(|(name, own)| own.iter().flatten().map(move |it| format!("{name}: {it}")));
        let lines: Vec<_> = named.collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    pub fn routes(self) -> Routes<Self> {
        Routes::of_plugin("servers", self).get(
            "",
            Audience::Scope(ApiScope::Read),
            "How each MCP server is doing",
            list,
        )
    }
}

#[derive(Deserialize, JsonSchema)]
struct Wording {
    /// The language of the problems; English if unset.
    language: Option<Language>,
}

/// An MCP server.
#[derive(Serialize, JsonSchema)]
struct ServerStatus {
    /// Its name in the settings.
    name: String,
    /// Whether the first attempt to connect is under way.
    starting: bool,
    /// The tools that it offers.
    tools: Vec<String>,
    /// What is wrong with it.
    problem: Option<String>,
}

async fn list(statuses: Statuses, _: Nothing, wording: Wording) -> Result<Vec<ServerStatus>, ApiError> {
    let language = wording.language.unwrap_or(Language::En);
    let components = statuses.registry.snapshot();
    let status = |(name, problems): (&String, &Option<Vec<String>>)| {
        let own = components.tools.iter().filter(|tool| tool.item.spec.mcp_server.as_ref() == Some(name));
        ServerStatus {
            name: name.clone(),
            starting: problems.is_none(),
            tools: own.map(|tool| tool.item.spec.name.clone()).collect(),
            problem: problems.as_ref().filter(|all| !all.is_empty()).map(|all| language.translate(&all.join("\n"))),
        }
    };
    Ok(statuses.problems.lock().iter().map(status).collect())
}
