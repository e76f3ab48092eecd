//! The bot in QQ: the OneBot connection, and the plugins `qq_tools` and `memes`.

mod cases;
mod catch_up;
mod clocks;
mod connections;
mod downstream;
mod files;
mod formulas;
mod frames;
mod group;
mod memes;
mod memes_collected;
mod messages;
mod missed;
mod moderation;
mod notices;
mod platform;
mod qq_tools;
mod sending;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{Router, extract::Path, http::StatusCode, routing::get};
use liao_core::{
    ids::{AccountId, ChatId, ChatKey, GroupId, MessageId, Seq, UserId},
    message::{Message, OutFile, OutPart, Outgoing},
    outcome::Outcome,
    platform::{Delivery, Platform, PlatformError},
    store::MessageQuery,
};
use liao_testkit::{
    gateway::{Flavor, Gateway},
    model::{Answer, Request},
    serve,
};
use serde_json::Value;

use crate::live::{BOT, GROUP, Live, USER, eventually};

const OTHER_GROUP: i64 = 30002;
const OTHER_USER: i64 = 20002;
const IN_GROUP: ChatKey = ChatKey::Group(GroupId::onebot(GROUP));
const IN_PRIVATE: ChatKey = ChatKey::Private(UserId::onebot(USER));

async fn start(toml: &str) -> Live {
    start_as(Flavor::NapCat, toml).await
}

/// The bot, once it has taken the connection.
async fn start_as(flavor: Flavor, toml: &str) -> Live {
    let mut live = Live::prepare(toml).await;
    live.gateway = Gateway::playing(flavor, BOT);
    let live = live.start().await;
    platform(&live).await;
    live
}

/// A bot that is not started yet, with the default limits, debounce and typing.
async fn with_defaults(flavor: Flavor) -> Live {
    let mut live = Live::prepare("").await;
    let mut settings = live.settings();
    settings.as_object_mut().unwrap().retain(|table, _| table != "chat" && table != "limits");
    live.write("liao.toml", toml_edit::ser::to_string_pretty(&settings).unwrap());
    live.gateway = Gateway::playing(flavor, BOT);
    live
}

/// What `liao doctor` prints about the running bot.
async fn doctor(live: &Live) -> String {
    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    live.cli(&["doctor", "--skip-models"]).await.stdout
}

async fn platform(live: &Live) -> Arc<dyn Platform> {
    eventually("the account is connected", async || live.app().bot().accounts.platform(&AccountId::onebot(BOT))).await
}

/// Sends past the outbox.
async fn send(
    platform: &Arc<dyn Platform>,
    chat: ChatKey,
    message: &Outgoing,
) -> Result<Option<MessageId>, PlatformError> {
    platform
        .send(Delivery { chat: &chat, message, is_markdown: true, figures: &[], outbox_id: Seq(1), in_reply_to: None })
        .await
}

async fn stored_file(live: &Live, name: &str, content: Vec<u8>) -> OutPart {
    let hash = live.app().host().media.store_file(content.into()).await.unwrap();
    OutPart::File(OutFile { name: name.into(), hash })
}

/// Sends a file past the outbox.
async fn upload(live: &Live, chat: ChatKey, name: &str, content: Vec<u8>) -> Result<(), PlatformError> {
    let message = Outgoing { reply_to: None, parts: vec![stored_file(live, name, content).await] };
    send(&platform(live).await, chat, &message).await.map(drop)
}

/// Drops the connection, and waits until the bot has noticed.
async fn disconnect(live: &Live) {
    live.gateway.disconnect();
    eventually("the account is gone", async || {
        live.app().bot().accounts.platform(&AccountId::onebot(BOT)).is_none().then_some(())
    })
    .await;
}

async fn reconnect(live: &Live) {
    live.gateway.connect(&live.gateway_url(), crate::live::GATEWAY_TOKEN).await;
}

fn chat(key: ChatKey) -> ChatId {
    ChatId { account: AccountId::onebot(BOT), key }
}

/// A chat's log, oldest first.
async fn log(live: &Live, key: ChatKey) -> Vec<Message> {
    let query = MessageQuery { include_hidden: true, ..MessageQuery::latest(&chat(key), 1000) };
    live.app().bot().log.messages(query).await.unwrap().into_iter().rev().collect()
}

/// Waits until a message has an outcome for which no more is to come.
async fn settled(live: &Live, key: ChatKey, id: i64) -> Outcome {
    let chat = chat(key);
    eventually("a message is settled", async || {
        let outcome = live.app().bot().log.message(&chat, &MessageId::number(id)).await.unwrap()?.outcome;
        (!outcome.is_open()).then_some(outcome)
    })
    .await
}

/// Waits until the bot has logged all that was pushed before.
async fn drained(live: &Live) {
    const ELSEWHERE: i64 = 39999;
    let id = live.gateway.chatter(ELSEWHERE, USER, "…");
    settled(live, ChatKey::Group(GroupId::onebot(ELSEWHERE)), id).await;
}

/// Has `trigger` start a run that ends with `answers` and a last word, and returns the run's last request.
async fn run(live: &Live, trigger: impl FnOnce(&Gateway) -> i64, answers: impl IntoIterator<Item = Answer>) -> Request {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let last_word = format!("done {}.", RUNS.fetch_add(1, Ordering::Relaxed));
    for answer in answers {
        live.model.push(answer);
    }
    live.model.push(Answer::text(&last_word));
    let id = trigger(&live.gateway);
    let key = live.gateway.sent_containing(&last_word).await.chat;
    settled(live, key, id).await;
    live.model.last()
}

/// What the model is shown for `trigger`.
async fn shown(live: &Live, trigger: impl FnOnce(&Gateway) -> i64) -> String {
    run(live, trigger, []).await.text()
}

/// Has the model obey `user` in `group`, or in private, by calling a tool, and returns the result.
async fn obey(live: &Live, group: Option<i64>, user: i64, tool: &str, arguments: Value) -> Value {
    let order = |gateway: &Gateway| match group {
        Some(group) => gateway.mention(group, user, "照做"),
        None => gateway.whisper(user, "照做"),
    };
    run(live, order, [Answer::call(tool, arguments)]).await.last_result()
}

/// A picture of one pixel, different for each `shade`.
fn gif(shade: u8) -> Vec<u8> {
    [b"GIF89a\x01\0\x01\0\x80\0\0", &[shade; 3][..], b"\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;"].concat()
}

/// QQ's file servers: `/gif/<shade>` is a [`gif`], and any other link has expired.
struct Cdn {
    url: String,
}

impl Cdn {
    async fn start() -> Self {
        let pictures = Router::new().route("/gif/{shade}", get(async |Path(shade)| gif(shade)));
        Self { url: serve(pictures.fallback(StatusCode::BAD_REQUEST)).await }
    }

    fn gif(&self, shade: u8) -> String {
        format!("{}/gif/{shade}", self.url)
    }

    fn expired(&self) -> String {
        format!("{}/download?rkey=STALE", self.url)
    }
}
