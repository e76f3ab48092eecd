//! Compaction, recall, notes, intents and schedules.

mod chinese_chat;
mod commands;
mod compaction;
mod earlier;
mod failing_summariser;
mod history;
mod intents;
mod learning;
mod notes;
mod other_platforms;
mod real_embeddings;
mod recall;
mod schedules;
mod wired;

use std::borrow::Borrow;

use liao_core::{all::*, routes::ApiError};
use liao_plugins::{
    memory::{KeptNote, Memory},
    schedules::{Schedule, Scheduling},
};
use serde_json::{Value, json};

use crate::sim::*;

const OTHER_GROUP: ChatId = ChatId::group(BOT, GroupId::onebot(30002));
const DAY: u64 = 24 * 3600;

/// A bot with `memory` and `schedules` at their defaults.
async fn remembering() -> Sim {
    let sim = Sim::start().await;
    sim.load_built_in::<Memory>(json!({})).await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim
}

/// Has `user` ask for something for which the model calls `tool`, and returns what the model reads of that.
async fn call(sim: &Sim, chat: impl Borrow<ChatId>, user: impl Borrow<UserId>, tool: &str, args: Value) -> Value {
    sim.model.then([Turn::call(tool, args)]);
    ask(sim, chat, user, "麻烦你了").await;
    last_result(sim)
}

fn last_result(sim: &Sim) -> Value {
    serde_json::from_str(&sim.model.asked_for(&Task::Actor).last().unwrap().results()[0].content).unwrap()
}

/// The lines that `recall` returns.
async fn recall(sim: &Sim, chat: impl Borrow<ChatId>, args: Value) -> Vec<String> {
    let user = chat.borrow().key.person().cloned().unwrap_or(ADMIN);
    let output = call(sim, chat, user, "recall", args).await;
    assert_eq!(output["status"], "ok", "{output}");
    output["result"].as_array().into_iter().flatten().map(|line| line.as_str().unwrap().to_owned()).collect()
}

/// Keeps a note and returns its id.
async fn remember(
    sim: &Sim,
    chat: impl Borrow<ChatId>,
    user: impl Borrow<UserId>,
    about: impl Borrow<UserId>,
    text: &str,
) -> String {
    let output = call(sim, chat, user, "remember", json!({ "about": about.borrow().short(), "text": text })).await;
    output["result"]["id"].as_str().unwrap_or_else(|| panic!("{output}")).to_owned()
}

/// The time that a quick person takes between two messages, which keeps them within the default limits.
async fn pause(sim: &Sim) {
    sim.pass(secs(5)).await;
}

/// Addresses the bot, and returns the last request that this led to.
async fn ask(sim: &Sim, chat: impl Borrow<ChatId>, user: impl Borrow<UserId>, text: &str) -> Asked {
    pause(sim).await;
    sim.address(chat, user, text);
    sim.settle().await;
    sim.model.asked_for(&Task::Actor).pop().unwrap()
}

/// Has Lin say `text` again and again, until the model is asked something that `is_enough`.
async fn repeat_until(sim: &Sim, chat: impl Borrow<ChatId>, text: &str, is_enough: impl Fn(&Asked) -> bool) {
    for _ in 0..200 {
        if is_enough(&ask(sim, chat.borrow(), LIN, text).await) {
            return;
        }
    }
    panic!("it never happened");
}

async fn notes_of(sim: &Sim, chat: &ChatId) -> Vec<KeptNote> {
    serde_json::from_value(sim.api("GET", chat, "notes", Value::Null).await.unwrap()).unwrap()
}

async fn schedules_of(sim: &Sim, chat: &ChatId) -> Vec<Schedule> {
    serde_json::from_value(sim.api("GET", chat, "schedules", Value::Null).await.unwrap()).unwrap()
}

async fn note_texts(sim: &Sim, chat: impl Borrow<ChatId>) -> Vec<String> {
    notes_of(sim, chat.borrow()).await.into_iter().map(|note| note.text).collect()
}

/// A tool that returns as many characters as it is asked for.
struct Lookup;

#[async_trait]
impl Tool for Lookup {
    type Args = Value;

    fn spec(&self) -> ToolSpec {
        ToolSpec::with_schema("lookup", "Looks up.", &json!({})).allowed(Rule::ANYONE).repeatable()
    }

    async fn call(&self, _: &Scope, args: Value) -> anyhow::Result<ToolOutput> {
        Ok(ToolOutput::new(format!(
            "found {} {}",
            args["n"],
            "料".repeat(args["chars"].as_u64().unwrap_or(0) as usize)
        )))
    }
}

async fn add_lookup(sim: &Sim) {
    sim.plugin("lookup", |context| context.registrar.tool(Lookup).unwrap()).await;
}

fn picture() -> Segment {
    let stored = MediaRef { hash: "0".repeat(64), kind: MediaKind::Image };
    Segment::Media(Attachment { stored: Some(stored), ..Attachment::default() })
}

/// Vectors by topic: texts about one of these lie together, and apart from all others.
fn by_topic(text: &str) -> Vec<f32> {
    let topics = [["猫", "宠物"], ["下雨", "天气"]];
    let mut vector: Vec<f32> = topics.iter().map(|words| words.iter().any(|word| text.contains(word)).into()).collect();
    vector.push(0.1);
    vector
}
