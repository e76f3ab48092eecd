//! What is learned in a lull, with the default limits, debounce and typing.

mod erasing;
mod people;
mod reading;
mod ways;

use super::*;

const LULL: u64 = 120;
const ALLERGY: &str = "对花生过敏";

/// A companion with `memory` at its defaults, which joins in only when it is addressed.
async fn companion() -> Sim {
    let sim = assistant().await;
    sim.options(|chat| {
        chat.mode = Mode::Companion;
        chat.talkativeness.unprompted_per_hour = 0;
    });
    sim
}

async fn assistant() -> Sim {
    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Memory>(json!({})).await;
    finds(&sim, &[("我对花生过敏", json!({ "fact": ALLERGY }))]);
    sim
}

/// The answer of a model that finds each item in the line that has its cue. `replaces` is the text of a known note.
fn findings(asked: &Asked, items: &[(String, Value)]) -> Value {
    let text = asked.news();
    let (known, chat) = text.split_once("Chat:\n").unwrap();
    let number_of = |lines: &str, cue: &str| {
        lines.lines().find(|line| line.contains(cue)).map(|line| line.split(' ').next().unwrap().to_owned())
    };
    let found = items.iter().filter_map(|(cue, item)| {
        let mut item = item.clone();
        item["line"] = number_of(chat, cue)?.parse::<usize>().unwrap().into();
        if let Some(old) = item["replaces"].as_str() {
            item["replaces"] = number_of(known, old).into();
        }
        Some(item)
    });
    found.collect()
}

fn finds(sim: &Sim, items: &[(&str, Value)]) {
    finds_after(sim, 0, items);
}

fn finds_after(sim: &Sim, seconds: u64, items: &[(&str, Value)]) {
    let items: Vec<_> = items.iter().map(|(cue, item)| (cue.to_string(), item.clone())).collect();
    sim.model.script(move |asked| match asked.task {
        Task::Learning => Turn::say(findings(asked, &items).to_string()).after(secs(seconds)),
        _ if asked.tool_names().contains(&"pass_and_wait") => Turn::call("pass_and_wait", json!({})),
        _ => Turn::say("ok"),
    });
}

async fn lull(sim: &Sim) {
    sim.pass(secs(LULL + 10)).await;
}

/// Long enough for any reading that was put off.
async fn long_lull(sim: &Sim) {
    sim.pass(secs(2 * 3600)).await;
}

/// The chat's lines in each request for learning so far.
fn readings(sim: &Sim) -> Vec<String> {
    let asked = sim.model.asked_for(&Task::Learning);
    asked.iter().map(|asked| asked.news().split_once("Chat:\n").unwrap().1.to_owned()).collect()
}

async fn entries(sim: &Sim, chat: &ChatId) -> Vec<Value> {
    let page = sim.api("GET", chat, "learned", Value::Null).await.unwrap();
    page["entries"].as_array().unwrap().iter().rev().cloned().collect()
}

/// The texts of what was learned in `GROUP`, oldest first.
async fn learned(sim: &Sim) -> Vec<String> {
    entries(sim, &GROUP).await.iter().map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
}

async fn first_id(sim: &Sim) -> String {
    entries(sim, &GROUP).await[0]["id"].as_str().unwrap().to_owned()
}

/// The notes that come along when `user` says `text` to the bot.
async fn shown(sim: &Sim, chat: impl Borrow<ChatId>, user: UserId, text: &str) -> String {
    sim.address(chat, user, text);
    sim.pass(secs(10)).await;
    let tail = sim.model.asked_for(&Task::Actor).pop().unwrap().tail.clone();
    let notes = tail.split_once("<notes>").and_then(|(_, rest)| rest.split_once("</notes>"));
    notes.map(|(notes, _)| notes.to_owned()).unwrap_or_default()
}

async fn command(sim: &Sim, user: UserId, text: &str) -> String {
    sim.chat(user, text);
    sim.pass(secs(10)).await;
    sim.sent().pop().unwrap()
}

/// Lines that differ, a second apart, from a dozen members.
async fn chatter(sim: &Sim, numbers: std::ops::Range<i64>) {
    for number in numbers {
        sim.chat(person(21000 + number % 12), &format!("第{number}句闲话"));
        sim.pass(secs(1)).await;
    }
}
