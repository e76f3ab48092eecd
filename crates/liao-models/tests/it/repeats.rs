//! Relays that repeat parts of a streamed call, and calls that the provider could not parse.

use liao_core::model::Reply;
use liao_testkit::model::Answer;
use serde_json::{Value, json};

use crate::rig::*;

const START: &str = r#"{"n""#;
const END: &str = ":1}";
const WHOLE: &str = r#"{"n":1}"#;

fn part(id: &str, index: impl Into<Option<u8>>, name: &str, arguments: &str) -> Value {
    let function = json!({ "name": name, "arguments": arguments });
    json!({ "tool_calls": [{ "id": id, "index": index.into(), "function": function }] })
}

fn pieces(arguments: &[&str]) -> Vec<Value> {
    arguments.iter().map(|piece| part("a", 0, "weather", piece)).collect()
}

fn calls(reply: &Reply) -> Vec<(&str, Option<Value>)> {
    reply.said.calls.iter().map(|call| (call.name.as_str(), call.parsed_arguments().ok())).collect()
}

#[tokio::test]
async fn a_call_whose_parts_are_repeated_is_read_once() {
    let cases = [
        pieces(&[WHOLE, WHOLE]),
        pieces(&[START, END, WHOLE]),
        pieces(&[START, END, r#"{"n": 1}"#]),
        pieces(&["{", START, r#"{"n":"#, WHOLE, WHOLE]),
        pieces(&["{", "{", r#""n""#, r#""n""#, END, END]),
        pieces(&[START, END, END]),
        pieces(&[START, END, START, END]),
        pieces(&[WHOLE, "{}"]),
        vec![part("a", 0, "weather", START), part("b", 0, "weather", END)],
        vec![part("a", 0, "weather", ""), part("b", 0, "weather", START), part("c", 0, "weather", END)],
        vec![part("a", 0, "weather", START), part("a", 1, "weather", END)],
        vec![part("a", 0, "weather", WHOLE), part("a", 1, "weather", r#"{"n": 1}"#)],
        vec![part("a", 0, "weather", WHOLE), part("b", 0, "weather", "")],
        vec![part("", None, "weather", WHOLE), part("", None, "weather", "")],
    ];
    let rig = Rig::new(CHAT, true).await;
    for deltas in cases {
        let reply = rig.read(chat_stream(deltas.clone())).await.unwrap();
        assert_eq!(calls(&reply), [("weather", Some(json!({ "n": 1 })))], "{deltas:#?}");
    }
}

#[tokio::test]
async fn the_other_protocols_repeats_are_read_once_too() {
    let block = json!({ "type": "tool_use", "id": "a", "name": "weather", "input": { "n": 1 } });
    let start = json!({ "type": "content_block_start", "index": 0, "content_block": block });
    let delta = json!({ "type": "input_json_delta", "partial_json": WHOLE });
    let delta = json!({ "type": "content_block_delta", "index": 0, "delta": delta });
    let messages = events([start.clone(), delta, start, json!({ "type": "message_stop" })]);
    let item = json!({ "type": "function_call", "call_id": "a", "name": "weather", "arguments": WHOLE });
    let done = json!({ "type": "response.output_item.done", "item": item });
    let responses = events([done.clone(), done, json!({ "type": "response.completed", "response": {} })]);
    for (protocol, answer) in [(MESSAGES, messages), (RESPONSES, responses)] {
        let reply = Rig::new(protocol, true).await.read(answer).await.unwrap();
        assert_eq!(calls(&reply), [("weather", Some(json!({ "n": 1 })))]);
    }
}

#[tokio::test]
async fn arguments_that_only_look_repeated_stay_as_they_are() {
    let cases = [
        (pieces(&[r#"{"t":""#, "哈", "哈", r#""}"#]), Some(json!({ "t": "哈哈" }))),
        (pieces(&[r#"{"n":"#, r#"{"n":"#, "1", "}", "}"]), Some(json!({ "n": { "n": 1 } }))),
        (pieces(&[r#"{"outer":"#, WHOLE]), None),
        (pieces(&[WHOLE, r#"{"n":2}"#]), None),
    ];
    let rig = Rig::new(CHAT, true).await;
    for (deltas, arguments) in cases {
        assert_eq!(calls(&rig.read(chat_stream(deltas)).await.unwrap()), [("weather", arguments)]);
    }
}

#[tokio::test]
async fn different_calls_that_share_an_id_both_run() {
    let deltas = [part("a", 0, "weather", WHOLE), part("a", 1, "weather", r#"{"n":2}"#)];
    let reply = Rig::new(CHAT, true).await.read(chat_stream(deltas)).await.unwrap();
    assert_eq!(calls(&reply), [1, 2].map(|n| ("weather", Some(json!({ "n": n })))));
    assert_ne!(reply.said.calls[0].id, reply.said.calls[1].id);
}

#[tokio::test]
async fn a_call_that_gemini_could_not_parse_is_retried_and_then_left_to_the_fallback() {
    for reason in ["function_call_filter: MALFORMED_FUNCTION_CALL", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"] {
        let rig = Rig::new(CHAT, false).await;
        let models = json!({ "models": [{ "name": "a" }, { "name": "b" }] });
        let router = router(&[provider("p", rig.fake.url(), CHAT, models)], json!({ "actor": ["p/a", "p/b"] }));
        rig.fake.script(move |request| match request.model() {
            "a" => chat_message(json!({ "content": null }), reason),
            _ => Answer::text("ok"),
        });
        let reply = liao_core::model::Models::complete(&router, &request(&[]), &()).await.unwrap();
        assert_eq!((reply.said.text.as_str(), rig.count()), ("ok", 3));
    }
}
