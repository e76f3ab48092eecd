//! MCP servers and external plugins, as real processes beside the whole bot.
#![cfg(target_os = "linux")]

mod arguments;
mod calls;
mod cli;
mod cron;
mod dialogue;
mod erasers;
mod examples;
mod faults;
mod folders;
mod guards;
mod hooks;
mod install;
mod notices;
mod on_demand;
mod protocol;
mod real_servers;
mod realms;
mod servers;
mod slow;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use liao::{
    outcome::{Outcome, RunTrace},
    pipeline::Event,
    plugin::PluginStatus,
};
use liao_testkit::model::{Answer, Request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::live::{Live, USER, eventually};

const PUPPET: &str = include_str!("fixtures/puppet.py");
const ALLOW_ALL: &str = "[permissions]\n'*__*' = { level = 'anyone' }\n";
const CALLS: &str = "plugin-data/puppet/calls";
const PROCESSES: &str = "plugin-data/puppet/processes";
/// A picture of one pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// A path among the packages that `scripts/install-test-tools` installs.
pub fn test_tool(path: &str) -> PathBuf {
    let standard = || env::home_dir().unwrap().join(".cache/liao-test-tools");
    let path = env::var_os("LIAO_TEST_TOOLS").map_or_else(standard, PathBuf::from).join(path);
    assert!(path.exists(), "{} is missing: run scripts/install-test-tools", path.display());
    path
}

pub fn python() -> PathBuf {
    test_tool("venv/bin/python")
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/mcp/fixtures").join(name)
}

/// The manifest of a puppet, with `more` after its required keys.
fn manifest(name: &str, more: &str) -> String {
    format!(
        "name = '{name}'\nversion = '0.1.0'\napi_version = '1'\ncommand = [{:?}, '-S', 'main.py']\n{more}",
        python()
    )
}

/// A manifest's entry for the puppet's hook, patient enough for a loaded machine unless `more` has a timeout.
pub fn hook(event: &str, more: &str) -> String {
    let timeout = if more.contains("timeout_ms") { "" } else { "timeout_ms = 30000" };
    format!("[[hooks]]\nevent = '{event}'\ntool = 'hook'\n{timeout}\n{more}\n")
}

/// The table that has the puppet's hook return these replies, by event.
fn replies(by_event: Value) -> String {
    format!("[plugins.puppet]\nreplies = '''{by_event}'''\n")
}

/// The order that has the puppet return this as structured content.
fn returning(reply: Value) -> String {
    format!("return {}", json!({ "content": [], "structuredContent": reply }))
}

const COMMAND: &str = "[[commands]]\nname = 'do'\ntool = 'command'\n";

/// A home with the plugin `puppet`.
pub async fn with_puppet(toml: &str, more_manifest: &str) -> Live {
    let live = Live::prepare(toml).await;
    live.file("plugins/puppet/main.py", PUPPET).file("plugins/puppet/plugin.toml", manifest("puppet", more_manifest))
}

/// What a puppet has recorded in a file.
fn records(live: &Live, path: &str) -> Vec<Value> {
    let lines = fs::read_to_string(live.home().join(path)).unwrap_or_default();
    lines
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The arguments of the puppet's calls at `event`, once there are `count`.
async fn views(live: &Live, event: &str, count: usize) -> Vec<Value> {
    let all = || records(live, CALLS).into_iter().map(|mut call| call["arguments"].take());
    let found = || all().filter(|view| view["event"] == event).collect::<Vec<_>>();
    eventually(&format!("{count} calls at {event}"), async || Some(found()).filter(|it| it.len() >= count)).await
}

/// Waits until every process that a puppet recorded has ended: its own, its helper and its group's leader.
async fn no_process_left(live: &Live, path: &str) {
    let ids: Vec<_> = records(live, path).iter().flat_map(|ids| ids.as_array().unwrap().clone()).collect();
    assert!(!ids.is_empty());
    let runs = |id: &Value| fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    eventually("the processes end", async || (!ids.iter().any(runs)).then_some(())).await;
}

async fn get<T: DeserializeOwned>(live: &Live, path: &str) -> T {
    let response = live.request(reqwest::Method::GET, &format!("/api/v1{path}")).send().await.unwrap();
    response.error_for_status().unwrap().json().await.unwrap()
}

async fn statuses(live: &Live) -> Vec<PluginStatus> {
    get(live, "/plugins").await
}

async fn status(live: &Live, name: &str) -> Option<PluginStatus> {
    statuses(live).await.into_iter().find(|status| status.name == name)
}

/// Waits for a problem of `name` that contains `text`.
async fn problem(live: &Live, name: &str, text: &str) -> String {
    let what = format!("{name} has the problem {text:?}");
    eventually(&what, async || status(live, name).await?.problem.filter(|problem| problem.contains(text))).await
}

fn signatures(live: &Live) -> Vec<String> {
    live.app().bot().registry.snapshot().signatures().into_iter().map(ToString::to_string).collect()
}

async fn has_tool(live: &Live, name: &str) -> bool {
    statuses(live).await.iter().flat_map(|status| &status.components).any(|it| it.ends_with(&format!(":tool:{name}")))
}

async fn tool_appears(live: &Live, name: &str) {
    eventually(&format!("{name} appears"), async || has_tool(live, name).await.then_some(())).await;
}

async fn tool_disappears(live: &Live, name: &str) {
    eventually(&format!("{name} disappears"), async || (!has_tool(live, name).await).then_some(())).await;
}

/// Writes to the bot in private, and returns its reply.
async fn ask(live: &Live, text: &str) -> String {
    live.gateway.whisper(USER, text);
    live.gateway.next_sent().await.text()
}

/// Writes to the bot in private, and returns the outcome of the run.
async fn outcome_of(live: &Live, text: &str) -> Outcome {
    let latest = async || get::<Vec<RunTrace>>(live, "/runs?limit=1").await.pop();
    let before = latest().await.map(|run| run.id);
    live.gateway.whisper(USER, text);
    eventually("the run ends", async || latest().await.filter(|run| Some(run.id) != before)).await.outcome
}

/// Has the model call a tool, and returns the result with the request that showed it.
async fn call_with_request(live: &Live, tool: &str, arguments: Value) -> (Value, Request) {
    (live.obey(USER, tool, arguments).await, live.model.last())
}

fn ok(result: impl Into<Value>) -> Value {
    json!({ "status": "ok", "result": result.into() })
}
