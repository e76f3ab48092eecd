//! Tools on offer, and calls as they really arrive.

use std::sync::Arc;

use liao_core::all::*;
use liao_testkit::model::Answer;
use serde_json::{Value, json};

use crate::rig::*;

fn arguments(reply: &Reply) -> Vec<Value> {
    reply.said.calls.iter().map(|call| call.parsed_arguments().unwrap()).collect()
}

#[tokio::test]
async fn parallel_calls_and_their_results_make_a_loop() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        let two = Answer::text("Looking.").and_call("weather", json!({ "city": "北京" })).and_call("clock", json!({}));
        let reply = rig.read(two).await.unwrap();
        assert_eq!(arguments(&reply), [json!({ "city": "北京" }), json!({})]);
        let mut entries = vec![Entry::user("hi")];
        add_turn(&mut entries, &reply.said);
        rig.send(&ModelRequest { tail: "It is noon.".into(), ..rig.request(&entries) }).await.unwrap();
        let sent = rig.fake.last();
        assert_eq!((sent.tools(), sent.tool_results().len(), sent.last_user()), (vec!["weather"], 2, "It is noon."));
        assert_eq!((sent.messages[2].text.as_str(), sent.messages[2].calls[1].name.as_str()), ("Looking.", "clock"));
    }
}

#[tokio::test]
async fn fragments_form_the_right_calls() {
    let part = |id: &str, index: Option<u8>, name: &str, arguments: &str| {
        let function = json!({ "name": name, "arguments": arguments });
        json!({ "tool_calls": [{ "id": id, "type": "", "index": index, "function": function }] })
    };
    let start = r#"{"n""#;
    let end = ":1}";
    let whole = r#"{"n":1}"#;
    let none = None;
    let zero = Some(0);
    let one = Some(1);
    let cases = [
        (1, vec![part("a", zero, "weather", ""), part("", none, "", start), part("", none, "", end)]),
        (1, vec![part("a", zero, "weather", start), part("a", zero, "weather", end)]),
        (1, vec![part("a", zero, "weather", "{}"), part("", zero, "", start), part("", zero, "", end)]),
        (1, vec![part("a", zero, "weather", start), part("b", zero, "", end)]),
        (1, vec![part("a", zero, "", ""), part("", zero, "weather", whole)]),
        (2, vec![part("a", none, "weather", whole), part("b", none, "weather", start), part("", none, "", end)]),
        (2, vec![part("a", zero, "weather", whole), part("b", zero, "weather", start), part("", zero, "", end)]),
        (2, vec![part("a", zero, "weather", start), part("b", one, "weather", whole), part("", zero, "", end)]),
        (2, vec![part("", zero, "weather", whole), part("", one, "weather", whole)]),
        (2, vec![part("", none, "weather", whole), part("", none, "weather", whole)]),
    ];
    let rig = Rig::new(CHAT, true).await;
    for (count, deltas) in cases {
        let reply = rig.read(chat_stream(deltas.clone())).await.unwrap();
        assert_eq!(arguments(&reply), vec![json!({ "n": 1 }); count], "{deltas:#?}");
        let calls = &reply.said.calls;
        assert!(calls.iter().all(|call| call.name == "weather" && !call.id.is_empty()));
        assert!(count == 1 || calls[0].id != calls[1].id);
    }
}

#[tokio::test]
async fn arguments_may_be_empty_null_or_an_object() {
    let rig = Rig::new(CHAT, false).await;
    let forms = [json!(""), json!(null), json!("null"), json!({ "n": 1 })];
    let calls = forms.map(|arguments| json!({ "function": { "name": "weather", "arguments": arguments } }));
    let reply = rig.read(chat_message(json!({ "tool_calls": calls }), "stop")).await.unwrap();
    assert_eq!(arguments(&reply), [json!({}), json!({}), json!({}), json!({ "n": 1 })]);
}

#[tokio::test]
async fn broken_arguments_stay_broken_for_the_engine_and_are_replayed_empty() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        let said = rig.read(Answer::call("no.such tool", json!("{\"city\": \"北")).reasoning("hm")).await.unwrap().said;
        assert!(said.calls[0].parsed_arguments().is_err());
        rig.ask(&[Entry::user("hi"), Entry::Assistant(said)]).await.unwrap();
        let replayed = &rig.fake.last().messages[2].calls[0];
        assert_eq!((replayed.name.as_str(), replayed.arguments.as_str()), ("no_such_tool", "{}"));
    }
}

#[tokio::test]
async fn a_call_that_the_output_limit_cut_cannot_run_even_if_it_parses() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        for rest in [json!(""), json!({ "path": "/" })] {
            let reply = rig.read(weather().and_call("delete", rest).cut_short()).await.unwrap();
            let runnable: Vec<_> = reply.said.calls.iter().map(|call| call.parsed_arguments().is_ok()).collect();
            assert_eq!((reply.cut_short, runnable), (true, vec![true, false]));
        }
    }
}

#[tokio::test]
async fn an_mcp_servers_names_and_schemas_are_accepted() {
    let schema = json!({
        "$schema": "draft-07", "additionalProperties": false,
        "$defs": { "day": { "type": ["string", "null"], "format": "date" } },
        "properties": {
            "day": { "$ref": "#/$defs/day" }, "tags": { "type": "array" },
            "either": { "type": "string", "anyOf": [{ "const": "a" }, { "type": "integer" }] },
        },
    });
    let tools: Vec<_> =
        ["files.read", "search", "3d"].map(|name| Arc::new(ToolSpec::with_schema(name, "x", &schema))).into();
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, false).await;
        rig.send(&ModelRequest { tools: tools.clone(), ..request(&[]) }).await.unwrap();
        assert_eq!(rig.fake.last().tools(), ["files_read", "tool_search", "tool_3d"]);
    }
}

#[tokio::test]
async fn only_gemini_gets_no_empty_parameters() {
    let mut offer = request(&[]);
    offer.tools.push(Arc::new(ToolSpec::with_schema("wait", "Waits.", &json!({}))));
    for (preset, kept) in [("gemini", false), ("kimi", true)] {
        let rig = Rig::with(CHAT, false, json!({ "preset": preset })).await;
        rig.send(&offer).await.unwrap();
        let has_parameters = |tool: usize| rig.fake.last().body["tools"][tool]["function"].get("parameters").is_some();
        assert_eq!((has_parameters(0), has_parameters(1)), (true, kept));
    }
}

#[tokio::test]
async fn a_newer_openai_model_teaches_its_fields_once() {
    let rig = Rig::new(CHAT, false).await;
    rig.fake.script(|request| {
        if request.body.get("max_tokens").is_some() {
            Answer::error(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        } else if request.body["reasoning_effort"] != "none" {
            Answer::error(400, "Function tools with reasoning_effort are not supported in /v1/chat/completions.")
        } else {
            Answer::text("ok")
        }
    });
    rig.greet().await.unwrap();
    rig.greet().await.unwrap();
    let requests = rig.fake.requests();
    assert_eq!((requests.len(), &requests[0].body["max_tokens"]), (4, &json!(8192)));
    assert_eq!(requests[3].body["max_completion_tokens"], 8192);
}

#[tokio::test]
async fn a_change_that_did_not_help_is_forgotten() {
    let rig = Rig::new(CHAT, false).await;
    let refusal = Answer::error(400, "max_tokens or max_completion_tokens is out of range");
    rig.fake.push(refusal.clone());
    rejection(rig.read(refusal).await);
    rig.greet().await.unwrap();
    assert_eq!(rig.fake.last().body["max_tokens"], 8192);
}

#[tokio::test]
async fn a_flood_of_calls_is_refused() {
    let flood = (0..300).fold(Answer::default(), |answer, _| answer.and_call("weather", json!({})));
    assert!(failure(Rig::new(CHAT, false).await.read(flood).await).contains("over 256 tool calls"));
}
