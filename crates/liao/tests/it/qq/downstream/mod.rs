//! Bots behind liao.

mod actions;
mod answers;
mod connections;
mod tools;

use liao_core::{outcome::Outcome, platform::DownstreamState};
use liao_testkit::downstream::{Downstream, Session, TOKEN};
use serde_json::{Value, json};

use crate::live::{Live, eventually};

/// No machine is so slow that the fake bot misses this wait.
const LONG_WAIT: &str = "chat.debounce_ms = 60000";

/// The table of a bot called `name`, with more `keys`.
fn table(bot: &Downstream, name: &str, keys: &str) -> String {
    format!("[[onebot.downstream]]\nname = '{name}'\nurl = '{}'\ntoken = '{TOKEN}'\n{keys}\n", bot.url())
}

/// liao with these `settings`, and a bot called `games` with these `keys` connected behind it.
async fn behind(settings: &str, keys: &str) -> (Live, Session) {
    let bot = Downstream::listen().await;
    let live = super::start(&format!("{settings}\n{}", table(&bot, "games", keys))).await;
    (live, bot.accept().await)
}

async fn until_state(live: &Live, state: DownstreamState) {
    let has_it =
        async || (live.app().bot().accounts.statuses().first()?.downstream.first()?.state == state).then_some(());
    eventually("the downstream bot has that state", has_it).await;
}

fn answered_by(bot: &str) -> Outcome {
    Outcome::AnsweredBy { bot: bot.into() }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "data": {"text": text}})
}

fn sent_texts(live: &Live) -> Vec<String> {
    live.gateway.sent().iter().map(|sent| sent.text()).collect()
}

/// Why liao refused an action.
fn refusal(reply: &Value) -> &str {
    assert_eq!(reply["status"], "failed", "{reply}");
    reply["message"].as_str().unwrap()
}
