//! Where MCP servers have many tools, a request lists a search in their place, and the few that the model has found.
//!
//! What was found is read from the view, so the list changes only when the model searches, and nothing is stored.

use std::{collections::BTreeMap, sync::Arc};

use liao_core::{
    async_trait,
    message::clip,
    model::Entry,
    permissions::Rule,
    pipeline::{Run, Scope},
    search::{self, Query},
    tool::{AnyTool, Tool, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const NAME: &str = "search_tools";
/// Up to this many bytes, listing the tools costs little more than the search and its extra call.
const MOST_LISTED_BYTES: usize = 4000;
const FOUND_AT_ONCE: usize = 4;
/// How many of the tools that were found or called last stay listed.
const MOST_KEPT: usize = 8;
/// Some providers refuse a description of more than 1024 characters.
const INDEX_CHARS: usize = 800;

/// Puts the search in place of the MCP tools among `tools`, if those are many. Returns the ones that it took out.
pub fn fold(tools: &mut Vec<AnyTool>, run: &Run) -> Vec<AnyTool> {
    let remote = || tools.iter().map(|tool| &tool.spec).filter(|spec| spec.mcp_server.is_some());
    let bytes = |spec: &Arc<ToolSpec>| spec.name.len() + spec.description.len() + spec.parameters.get().len();
    if remote().map(bytes).sum::<usize>() <= MOST_LISTED_BYTES {
        return Vec::new();
    }
    let searched: Vec<_> = remote().cloned().collect();
    let kept = lately_used(&run.view, &searched);
    let search = AnyTool::new(SearchTools(searched));
    if !run.scope.permits(&search.spec) {
        return Vec::new();
    }
    let unlisted = tools.extract_if(.., |tool| tool.spec.mcp_server.is_some() && !kept.contains(&tool.spec.name));
    let unlisted = unlisted.collect();
    tools.insert(tools.partition_point(|tool| tool.spec.name.as_str() < NAME), search);
    unlisted
}

/// The names of those of `tools` that were last found or called.
fn lately_used(view: &[Arc<Entry>], tools: &[Arc<ToolSpec>]) -> Vec<String> {
    let mut names = Vec::new();
    let mut calls = &[][..];
    for entry in view {
        match &**entry {
            Entry::Assistant(said) => {
                calls = &said.calls[..];
                names.extend(calls.iter().map(|call| call.name.clone()));
            }
            Entry::ToolResult(result) if calls.iter().any(|call| call.id == result.call_id && call.name == NAME) => {
                let content: Value = serde_json::from_str(&result.content).unwrap_or_default();
                names.extend(Vec::<String>::deserialize(&content["result"]["found"]).unwrap_or_default());
            }
            _ => {}
        }
    }
    let mut kept = Vec::new();
    for name in names.into_iter().rev() {
        if kept.len() < MOST_KEPT && !kept.contains(&name) && tools.iter().any(|tool| tool.name == name) {
            kept.push(name);
        }
    }
    kept
}

struct SearchTools(Vec<Arc<ToolSpec>>);

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Keywords or a name, in the language of the names
    query: String,
}

#[async_trait]
impl Tool for SearchTools {
    type Args = Args;

    fn spec(&self) -> ToolSpec {
        let mut servers = BTreeMap::<&str, Vec<&str>>::new();
        for tool in &self.0 {
            let (server, name) = tool.name.split_once("__").unwrap_or(("", &tool.name));
            servers.entry(server).or_default().push(name);
        }
        let room = INDEX_CHARS / servers.len();
        let lines = servers.iter().map(|(server, names)| format!("{server}: {}", clip(&names.join(" "), room)));
        let index = lines.collect::<Vec<_>>().join("\n");
        let description = format!("Find more tools, which you can then call. There are:\n{}", clip(&index, 950));
        ToolSpec::new::<Args>(NAME, description).allowed(Rule::ANYONE).essential()
    }

    async fn call(&self, _: &Scope, Args { query }: Args) -> anyhow::Result<ToolOutput> {
        let words = |text: &str| text.replace(['_', '-'], " ");
        let texts: Vec<_> = self.0.iter().map(|tool| words(&format!("{} {}", tool.name, tool.description))).collect();
        let is_named = |tool: &&Arc<ToolSpec>| {
            let own_name = tool.name.split_once("__").map(|(_, name)| name);
            query.split([' ', ',']).any(|word| word == tool.name) || own_name == Some(query.trim())
        };
        let mut found: Vec<_> = self.0.iter().filter(is_named).map(|tool| &tool.name).collect();
        if found.is_empty() {
            let ranking = search::rank(&Query::new(&words(&query)), &texts);
            found.extend(ranking.pick(&self.0).map(|tool| &tool.name));
        }
        found.truncate(FOUND_AT_ONCE);
        Ok(ToolOutput::new(match found.is_empty() {
            true => json!({ "found": [], "search_by_name": Vec::from_iter(self.0.iter().map(|tool| &tool.name)) }),
            false => json!({ "found": found }),
        }))
    }
}
