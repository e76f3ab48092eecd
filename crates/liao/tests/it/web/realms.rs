//! An account, a group, a thread and a person that are not QQ's.

use std::sync::Arc;

use liao::{
    Timestamp, async_trait,
    ids::{ChatId, MessageId},
    message::{Notice, NoticeKind, Role, Segment, Sender},
    platform::{Capabilities, Delivery, Incoming, Platform, PlatformError, PlatformEvent},
};
use liao_testkit::model::Answer;
use serde_json::{Value, json};

use super::{Client, browser::Browser};
use crate::live::{ADMIN, Live, eventually};

/// The group's own id is `-100~a/b`, which has to be escaped.
const THREAD: &str = "telegram:777/group-telegram:-100%7Ea%2Fb~7";
const THREAD_PATH: &str = "/chats/telegram:777/group-telegram:-100%257Ea%252Fb~7";
const THREAD_QUERY: &str = "chat=telegram:777/group-telegram:-100%257Ea%252Fb~7";
/// The digits are those of QQ's admin.
const PERSON: &str = "telegram:20000";

struct Telegram;

#[async_trait]
impl Platform for Telegram {
    fn capabilities(&self) -> Capabilities {
        Capabilities::named("Telegram")
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        Ok(format!("sent.{}", delivery.outbox_id).parse().ok())
    }
}

fn thread() -> ChatId {
    THREAD.parse().unwrap()
}

fn say(live: &Live, id: &str, text: &str) {
    live.app().inbox().receive(PlatformEvent::Message(Incoming {
        chat: thread(),
        chat_title: Some("Hikers".into()),
        id: id.parse().ok(),
        at: Timestamp::now(),
        sender: Sender { id: PERSON.parse().unwrap(), name: "Ann".into(), role: Role::Member },
        segments: vec![Segment::text(text)],
        addressed: true,
        incomplete: false,
        simulated: false,
    }));
}

/// A bot that has answered once in the thread, and made a note of the person.
async fn answered_in_a_thread() -> Live {
    let live = Live::prepare("").await.start().await;
    live.app().inbox().connected(thread().account, Arc::new(Telegram)).await.unwrap();
    live.model.push(Answer::call("remember", json!({ "about": 20000, "text": "has a bad knee" })));
    live.model.push(Answer::text("Take the east trail").usage(100, 0, 10));
    say(&live, "m.1", "Which trail? My knee is bad");
    Client::operator(&live).until(&format!("{THREAD_PATH}/messages"), "/1/outcome/kind", "sent").await;
    live
}

#[tokio::test]
async fn ids_of_another_realm_are_strings_in_paths_queries_bodies_and_metrics() {
    let live = answered_in_a_thread().await;
    let client = Client::operator(&live);
    let messages = format!("{THREAD_PATH}/messages");
    let asked = &client.get(&format!("{messages}?speaker={PERSON}")).await[0];
    assert_eq!(asked["chat"], json!({ "account": "telegram:777", "key": "group-telegram:-100%7Ea%2Fb~7" }));
    assert_eq!([&asked["id"], &asked["sender"]["id"]], ["m.1", PERSON]);
    assert_eq!(client.get(&format!("{messages}?speaker={ADMIN}")).await, json!([]));
    assert_eq!(client.get(&format!("{THREAD_PATH}/notes")).await[0]["about"], PERSON);
    client.until(&format!("/runs?{THREAD_QUERY}"), "/0/id", asked["run"].clone()).await;
    client.until(&format!("/usage?by=person&{THREAD_QUERY}"), "/0/key", PERSON).await;
    client.until(&format!("/usage?by=chat&person={PERSON}"), "/0/key", THREAD).await;

    client.ok("POST", &messages, json!({ "text": "Mind the mud", "at": PERSON, "reply_to": "m.1" })).await;
    let sent = client.until(&messages, "/0/segments/0/id", "m.1").await;
    assert_eq!(sent[0]["segments"][1]["user"], PERSON);

    let accounts = super::column(&client.get("/status").await["accounts"], "/id");
    assert!(accounts.contains(&json!(10001)) && accounts.contains(&json!("telegram:777")), "{accounts:?}");
    let metrics = client.bare("GET", "/metrics").bearer_auth(&client.token).send().await.unwrap().text().await.unwrap();
    assert!(metrics.contains("liao_account_connected{account=\"telegram:777\"} 1"), "{metrics}");
}

#[tokio::test]
async fn the_stream_tells_of_a_chats_notices() {
    let live = answered_in_a_thread().await;
    let mut stream = Client::operator(&live).request("GET", &format!("/events?{THREAD_QUERY}")).send().await.unwrap();
    let at = Timestamp::now();
    for chat in ["telegram:777/group-telegram:-200".parse().unwrap(), thread()] {
        let notice = Notice {
            chat,
            at,
            person: PERSON.parse().unwrap(),
            name: None,
            chat_title: None,
            kind: NoticeKind::Joined { by: None },
        };
        live.app().inbox().receive(PlatformEvent::Notice(notice));
    }
    let mut text = String::new();
    while !(text.contains(r#""type":"notice""#) && text.ends_with("\n\n")) {
        text += &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap());
    }
    let line = text.lines().find(|line| line.contains(r#""type":"notice""#)).unwrap();
    let event: Value = serde_json::from_str(line.strip_prefix("data: ").unwrap()).unwrap();
    assert_eq!(event["notice"], json!({ "chat": thread(), "at": at, "person": PERSON, "kind": "joined", "by": null }));
}

#[tokio::test]
async fn a_made_up_sender_of_another_realm_is_whom_the_model_means() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    live.model.push(Answer::call("remember", json!({ "about": 20000, "text": "likes tea" })));
    client.ok("POST", "/playground/group-1001", json!({ "text": "tea", "sender": PERSON, "mention": true })).await;
    client.until("/chats/0/group-1001/notes", "/0/about", PERSON).await;
}

#[tokio::test]
async fn the_dashboard_shows_and_edits_a_thread_of_another_realm() {
    let live = answered_in_a_thread().await;
    let mut browser = Browser::logged_in(&live, "en").await;
    browser.text(".account:has-text('telegram:777')").await;
    assert!(!browser.text("main").await.contains("QQ"));
    assert!(!browser.text(".card:has-text('Recent chats')").await.contains("local"));

    browser.click(".card:has-text('Costliest') a.row:has-text('Hikers')").await;
    assert_eq!(browser.text(".room h1").await, "Hikers › thread 7");
    assert_eq!(browser.text(".room header small").await, THREAD);
    assert_eq!(browser.text(&format!("bdi[title='{PERSON}']")).await, "Ann");
    browser.text(&format!(".sidebar small:has-text('About Ann ({PERSON})')")).await;
    browser.click(".message.person .chip").await;
    browser.text(".timeline .tool").await;

    say(&live, "m.2", "Is it steep?");
    browser.text(".message:has-text('Is it steep?')").await;
    browser.fill(".composer textarea", "Mind the mud").await;
    browser.press("Send").await;
    browser.text(".message.bot:has-text('Mind the mud')").await;

    browser.fill("role=textbox[name='Persona']", "You are a mountain guide.").await;
    browser.press("Save persona").await;
    browser.text(".toast.good").await;
    browser.choose("role=combobox[name='Mode']", "companion").await;
    browser.click("form:has(select) >> role=button[name='Save']").await;
    let key = thread().key;
    let mode = async || (live.settings()["chats"][key.to_string()]["mode"] == "companion").then_some(());
    eventually("the mode is saved", mode).await;
    let settings = live.app().bot().settings();
    assert!(settings.for_chat(&key).persona.text.contains("mountain guide"));
    assert!(!settings.for_chat(&key.without_thread()).persona.text.contains("mountain guide"));
    browser.close().await;
}

#[tokio::test]
async fn forms_take_ids_with_and_without_a_realm() {
    let live = Live::prepare("permissions.recall = { level = 'white_list', white_list = [20001] }").await.start().await;
    let mut browser = Browser::logged_in(&live, "en").await;
    let page = |address: &str| format!("http://{}/#{address}", live.web_addr());
    let saved = async |pointer: &str, wanted: Value| {
        eventually(pointer, async || (live.settings().pointer(pointer) == Some(&wanted)).then_some(())).await;
    };
    for (table, key, id) in [("bot", "admins", "telegram:12345"), ("limits", "deny_groups", "telegram:-100")] {
        browser.open(&page(&format!("/settings/{table}"))).await;
        browser.fill(&format!("[title='{table}.{key}'] input"), &format!("20000, {id}")).await;
        browser.save(&format!("[title='{table}.{key}']")).await;
        saved(&format!("/{table}/{key}"), json!([20000, id])).await;
    }

    browser.open(&page("/plugins/tools")).await;
    browser.fill(".rule:has([aria-label=recall]) > input", "20001 telegram:12345").await;
    browser.save("[aria-label=recall]").await;
    saved("/permissions/recall/white_list", json!([20001, "telegram:12345"])).await;
    browser.close().await;
}
