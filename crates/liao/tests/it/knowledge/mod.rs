//! Knowledge bases: what the model is shown, how folders are followed, and the command line.

mod answering;
mod cli;
mod folders;
mod models;
mod nodes;

use liao_testkit::model::{Answer, Request};
use serde_json::Value;

use crate::live::{Live, USER, eventually};

const FAQ: &str = include_str!("faq.md");
const REFUND: &str = "七天内可以无理由退款";
const ATTACHED: &str = "chat.knowledge = ['faq']";

async fn with_faq(toml: &str) -> Live {
    Live::prepare(toml).await.file("knowledge/faq/常见问题.md", FAQ).start().await
}

/// The request that a mention in `group` leads to.
async fn ask_in(live: &Live, group: i64, text: &str) -> Request {
    live.model.script(|_| Answer::text("好的"));
    live.gateway.mention(group, USER, text);
    live.gateway.next_sent().await;
    live.model.requests().into_iter().rfind(|request| request.model() == "actor").unwrap()
}

/// The passages that come along with a question in a new group.
async fn shown_for(live: &Live, text: &str) -> String {
    passages_in(&ask_in(live, 40_000 + live.model.requests().len() as i64, text).await)
}

fn passages_in(request: &Request) -> String {
    let section = request.last_user().split_once("<knowledge>").and_then(|(_, rest)| rest.split_once("</knowledge>"));
    section.map(|(passages, _)| passages.to_owned()).unwrap_or_default()
}

async fn until_shown(live: &Live, question: &str, words: &str, is_shown: bool) {
    let look = async || (shown_for(live, question).await.contains(words) == is_shown).then_some(());
    eventually(&format!("showing {words} is {is_shown}"), look).await;
}

/// What `liao knowledge ARGS --json` prints.
async fn json(live: &Live, args: &[&str]) -> Value {
    let output = live.cli(&[&["knowledge"], args, &["--json"]].concat()).await;
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

async fn file_names(live: &Live, base: &str) -> Vec<String> {
    let files = json(live, &["list", base]).await;
    files.as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap().to_owned()).collect()
}
