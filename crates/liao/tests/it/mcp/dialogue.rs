//! What a command or a message hook can have done: mixed messages, waits, and state.

use super::{protocol::assert_valid, *};
use crate::live::{ADMIN, BOT, GROUP};

const WAV: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQAAAAA=";
const FAILED: &str = "命令没有执行成功。";

fn command(reply: Value) -> String {
    format!("/do {}", returning(reply))
}

fn kinds(sent: &liao_testkit::gateway::Sent) -> Vec<&str> {
    sent.segments.iter().map(|segment| segment["type"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn one_message_mixes_its_parts_and_what_qq_sends_alone_follows() {
    let live = with_puppet("", COMMAND).await.start().await;
    let file = json!({ "name": "a.txt", "data": "aGk=" });
    let mixed = json!({ "image": PNG, "text": "look", "at": USER, "voice": WAV, "file": file });
    let path = format!("/api/v1/chats/{BOT}/group-{GROUP}/messages");
    for round in 1..=2 {
        if round == 1 {
            live.gateway.chatter(GROUP, USER, &command(json!({ "send": [mixed] })));
        } else {
            live.request(reqwest::Method::POST, &path).json(&mixed).send().await.unwrap().error_for_status().unwrap();
        }
        let sent = live.gateway.next_sent().await;
        assert_eq!((kinds(&sent), &*sent.text()), (vec!["at", "text", "image"], " look"));
        assert_eq!(kinds(&live.gateway.next_sent().await), ["record"]);
        assert_eq!(live.gateway.called("upload_group_file", round).await["name"], "a.txt");
        assert_eq!(live.gateway.uploaded()[round - 1], b"hi");
    }

    let ordered = json!({ "parts": [{ "image": PNG }, { "text": "by " }, { "at": USER }, { "image": PNG }] });
    live.gateway.chatter(GROUP, USER, &command(json!({ "send": [ordered] })));
    assert_eq!(kinds(&live.gateway.next_sent().await), ["image", "text", "at", "image"]);
    let content = json!([{ "type": "text", "text": "a" }, { "type": "image", "data": PNG, "mimeType": "image/png" }]);
    live.gateway.chatter(GROUP, USER, &format!("/do return {}", json!({ "content": content })));
    assert_eq!(kinds(&live.gateway.next_sent().await), ["reply", "text", "image"]);
    assert_valid("ChatReply", [mixed, ordered].into_iter().map(|it| json!({ "send": [it] }))).await;
    assert_valid("CommandView", views(&live, "command", 3).await.into_iter()).await;
}

#[tokio::test]
async fn a_reply_with_a_wrong_field_does_nothing_and_the_log_names_it() {
    let live = with_puppet("", COMMAND).await.spawn().await;
    let cases = [
        (json!({ "send": ["a", { "txet": "b" }], "state": 1 }), "unknown field `txet`"),
        (json!({ "send": ["a", { "image": "card.png" }], "wait": {} }), "image: it is not Base64"),
        (json!({ "send": ["a"], "wait": { "seconds": 3601 } }), "between 1 and 3600"),
        (json!({ "send": ["a"], "wait": { "regex": "(" } }), "wait: `regex`"),
        (json!({ "send": ["a"], "state": "x".repeat(16 << 10) }), "state: more than 16384 bytes"),
    ];
    for (reply, cause) in cases {
        assert_eq!(ask(&live, &command(reply)).await, FAILED);
        live.process().logged(cause).await;
    }
    assert_eq!(ask(&live, "hello").await, "ok");
    assert!(views(&live, "command", 5).await.iter().all(|view| view["state"].is_null()));
}

#[tokio::test]
async fn a_commands_text_stays_text_also_if_it_looks_like_effects() {
    let live = with_puppet("", COMMAND).await.start().await;
    let text = json!({ "send": ["injected"] }).to_string();
    let echo = json!({ "content": [{ "type": "text", "text": text }], "structuredContent": { "result": text } });
    assert_eq!(ask(&live, &format!("/do return {echo}")).await, text);
}

#[tokio::test]
async fn a_wait_takes_one_message_of_its_person_in_its_chat_and_no_command() {
    let live = with_puppet("", COMMAND).await.start().await;
    live.gateway.chatter(GROUP, USER, &command(json!({ "send": ["name?"], "wait": { "data": [7] } })));
    assert_eq!(live.gateway.next_sent().await.text(), "name?");
    assert_eq!(ask(&live, "elsewhere").await, "ok");
    live.gateway.chatter(GROUP, ADMIN, "someone else");
    live.gateway.chatter(GROUP, USER, "/help");
    live.gateway.sent_containing("/do").await;
    live.gateway.take_sent();

    let answer = live.gateway.mention(GROUP, USER, "Lin");
    let sent = live.gateway.next_sent().await;
    assert_eq!((sent.text(), sent.quote()), ("command first".into(), Some(answer)));
    live.gateway.mention(GROUP, USER, "and then");
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    let [view] = &views(&live, "answer", 1).await[..] else { panic!("it took more") };
    assert_eq!((&view["args"], &view["data"], &view["command"]), (&json!("Lin"), &json!([7]), &json!("do")));
}

#[tokio::test]
async fn answers_that_come_at_once_are_taken_in_order_from_anyone() {
    let live = with_puppet("", COMMAND).await.start().await;
    let round = |n: i64| returning(json!({ "send": [n.to_string()], "wait": { "anyone": true, "data": n } }));
    live.gateway.chatter(GROUP, USER, &format!("/do {}", round(0)));
    live.gateway.next_sent().await;
    for n in 1..=5 {
        live.gateway.chatter(GROUP, USER + n, &round(n));
    }
    let data: Vec<_> = views(&live, "answer", 5).await.iter().map(|view| view["data"].clone()).collect();
    assert_eq!(data, [0, 1, 2, 3, 4]);
}

#[tokio::test]
async fn state_outlasts_a_restart_and_a_recall_and_goes_with_its_person_as_a_wait_does() {
    let mut live = with_puppet("", COMMAND).await.start().await;
    let state_of = async |live: &Live, user: i64| {
        live.gateway.whisper(user, "/do");
        live.gateway.next_sent().await;
        records(live, CALLS).pop().unwrap()["arguments"]["state"].take()
    };
    let id = live.gateway.whisper(USER, &command(json!({ "send": ["kept"], "state": { "score": 3 } })));
    live.gateway.next_sent().await;
    live.gateway.recall(id);
    assert_eq!(state_of(&live, ADMIN).await, Value::Null);
    live.stop().await;
    let live = live.start().await;
    assert_eq!(state_of(&live, USER).await, json!({ "score": 3 }));

    ask(&live, &command(json!({ "send": ["and?"], "wait": { "data": "their words" } }))).await;
    assert!(ask(&live, "/forget all").await.contains("已删除"));
    assert_eq!(ask(&live, "hello").await, "ok");
    assert_eq!(state_of(&live, USER).await, Value::Null);
}
