//! Bodies as providers and relays really send them.

use liao_core::all::*;
use liao_testkit::model::{Answer, Hold};
use serde_json::{Value, json};

use crate::rig::*;

/// The events of a stream that says `你好`, in each protocol.
fn greeting(protocol: liao_models::Protocol) -> Vec<Value> {
    let message = json!({ "type": "message", "content": [{ "text": "你好" }] });
    match protocol {
        CHAT => vec![json!({ "choices": [{ "delta": { "content": "你好" }, "finish_reason": "stop" }] })],
        RESPONSES => vec![
            json!({ "type": "response.output_text.delta", "delta": "你" }),
            json!({ "type": "response.completed", "response": { "status": "completed", "output": [message] } }),
        ],
        MESSAGES => vec![
            json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "你好" } }),
            json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
        ],
    }
}

#[tokio::test]
async fn text_arrives_intact_in_every_framing_wherever_the_split_falls() {
    let framings: [fn(&Value) -> String; 5] = [
        |event| format!("data: {event}\n\n"),
        |event| format!("data:{event}\r\n\r\n"),
        |event| format!("\n: OPENROUTER PROCESSING\n\nid: 1\nevent: x\ndata: ping\n\ndata: {event}\n\n"),
        |event| format!("\ndata: {event}"),
        |event| format!("{event:#}").lines().map(|line| format!("data: {line}\n")).collect::<String>() + "\n",
    ];
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, true).await;
        for framing in framings {
            let body = greeting(protocol).iter().map(framing).collect::<String>().into_bytes();
            for chunks in [vec![body.clone()], body.chunks(1).map(<[u8]>::to_vec).collect()] {
                assert_eq!(rig.read(Answer::raw(200, chunks)).await.unwrap().said.text, "你好");
                assert_eq!(rig.seen.take_text(), "你好");
            }
        }
    }
}

#[tokio::test]
async fn deltas_arrive_while_the_model_is_still_writing() {
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, true).await;
        let hold = Hold::new();
        // The first reply shows that the model does not start with unopened reasoning.
        rig.greet().await.unwrap();
        rig.seen.take_text();
        let release_after_the_first = async {
            rig.seen.text.subscribe().wait_for(|text| text == "One.\n\n").await.map(drop).unwrap();
            hold.release();
        };
        let answer = Answer::deltas(["One.\n\n", "Two."]).paused_after(1, &hold);
        let (reply, ()) = tokio::join!(rig.read(answer), release_after_the_first);
        assert_eq!(reply.unwrap().said.text, "One.\n\nTwo.");
    }
}

#[tokio::test]
async fn a_cut_off_body_is_never_taken_for_an_answer() {
    for (protocol, stream) in wires() {
        let rig = Rig::trusting(protocol, stream).await;
        let cut = Answer::text("half").and_call("weather", json!({})).cut_off();
        assert_eq!(
            rig.read(cut.clone()).await.unwrap().said,
            AssistantEntry { text: "ok".into(), ..AssistantEntry::default() }
        );
        assert_eq!(rig.seen.take_text(), if stream { "half⟲ok" } else { "" });
        rig.fake.script(move |_| cut.clone());
        assert!(failure(rig.greet().await).contains("cut off"));
    }
}

#[tokio::test]
async fn nulls_empty_lists_and_lists_of_parts_are_tolerated() {
    let chunks = [
        json!({ "choices": [], "usage": null, "error": null }),
        json!({ "choices": null }),
        json!({ "choices": [{ "delta": null, "finish_reason": "" }] }),
        json!({ "choices": [{ "delta": { "content": null, "tool_calls": null, "reasoning_content": null } }] }),
        json!({ "choices": [{ "delta": { "content": [{ "type": "text", "text": "a" }, { "type": "thinking", "text": "x" }] } }] }),
        json!({ "choices": [{ "delta": { "content": "b" }, "finish_reason": "a_new_word" }] }),
        json!({ "choices": [{ "message": { "content": "ab" } }], "usage": { "prompt_tokens": 5, "completion_tokens": null } }),
    ];
    let reply = Rig::new(CHAT, true).await.read(events(chunks)).await.unwrap();
    assert_eq!((reply.said.text.as_str(), reply.usage.input), ("ab", 5));
}

#[tokio::test]
async fn the_last_usage_counts_wherever_it_is_and_whatever_it_is_called() {
    let early = json!({ "choices": [{ "delta": { "content": "a" } }], "usage": { "prompt_tokens": 1 } });
    let finish = json!({ "choices": [{ "finish_reason": "stop" }] });
    let usages = [
        json!({ "prompt_tokens": 90, "completion_tokens": 9, "prompt_tokens_details": { "cached_tokens": 64 } }),
        json!({ "prompt_tokens": 90, "completion_tokens": 9, "prompt_cache_hit_tokens": 64 }),
        json!({ "prompt_tokens": 90, "completion_tokens": 2, "total_tokens": 99, "cached_tokens": 64 }),
    ];
    let rig = Rig::new(CHAT, true).await;
    for usage in usages {
        let endings = [
            vec![finish.clone(), json!({ "choices": [], "usage": usage })],
            vec![json!({ "choices": [{ "finish_reason": "stop" }], "usage": usage }), json!({ "usage": {} })],
            vec![json!({ "choices": [{ "finish_reason": "stop", "usage": usage }] })],
        ];
        for ending in endings {
            let reply = rig.read(events([early.clone()].into_iter().chain(ending))).await.unwrap();
            assert_eq!(reply.usage, Usage { input: 90, cached: 64, output: 9 });
        }
    }
}

#[tokio::test]
async fn done_ends_a_stream_that_has_no_finish_reason_and_stays_open() {
    let chunks = ["data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n", "data: [DONE]\n\n"];
    let answer = Answer::raw(200, chunks).paused_after(2, &Hold::new());
    assert_eq!(Rig::new(CHAT, true).await.read(answer).await.unwrap().said.text, "a");
}

#[tokio::test]
async fn a_whole_answer_is_read_even_if_a_stream_was_asked_for_or_it_is_wrapped() {
    let bodies = [
        json!({ "choices": [{ "message": { "content": "whole" } }] }),
        json!({ "output": [{ "type": "message", "content": [{ "text": "whole" }] }] }),
        json!({ "content": [{ "type": "text", "text": "whole" }] }),
    ];
    for (protocol, body) in PROTOCOLS.into_iter().zip(bodies) {
        let rig = Rig::new(protocol, true).await;
        for body in [json!({ "code": 0, "message": "success", "data": body }), body] {
            let keep_alives = ["\n".to_owned(), ": keep-alive\n\n".into(), format!("{body:#}")];
            let answer = Answer::raw(200, keep_alives).header("content-type", "text/event-stream");
            assert_eq!(rig.read(answer).await.unwrap().said.text, "whole");
            assert_eq!(rig.seen.take_text(), "whole");
        }
        let unasked = Rig::new(protocol, false).await;
        assert_eq!(unasked.read(events(greeting(protocol))).await.unwrap().said.text, "你好");
    }
}

#[tokio::test]
async fn a_success_without_a_reply_is_retried() {
    let bodies =
        ["", "\n\n\n", "<!doctype html><p>Welcome", "{}", "null", "[]", "{\"choices\":[]}", "data: [DONE]\n\n"];
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        for body in bodies {
            assert_eq!(rig.read(Answer::raw(200, [body])).await.unwrap().said.text, "ok", "{body}");
        }
        rig.fake.script(|_| Answer::raw(200, ["<html>"]));
        assert!(failure(rig.greet().await).contains("check `base_url`"));
    }
}

#[tokio::test]
async fn an_error_inside_a_success_is_an_error() {
    let busy = json!({ "code": 502, "message": "busy" });
    let errors = [
        (CHAT, json!({ "error": busy })),
        (CHAT, json!({ "choices": [{ "delta": { "content": "" }, "error": busy }] })),
        (RESPONSES, json!({ "type": "error", "code": "server_error", "message": "busy" })),
        (RESPONSES, json!({ "type": "response.failed", "response": { "status": "failed", "error": busy } })),
        (MESSAGES, json!({ "type": "error", "error": { "type": "overloaded_error", "message": "busy" } })),
    ];
    for (protocol, error) in errors {
        let rig = Rig::trusting(protocol, true).await;
        let begun = match protocol {
            CHAT => json!({ "choices": [{ "delta": { "content": "你" } }] }),
            _ => greeting(protocol).remove(0),
        };
        assert_eq!(rig.read(events([begun, error])).await.unwrap().said.text, "ok");
        assert!(rig.seen.take_text().ends_with("⟲ok"));
        assert!(rig.seen.attempts.lock()[0].error.as_ref().unwrap().contains("busy"));
        let filtered = Answer::json(200, json!({ "error": { "code": "data_inspection_failed" } }));
        assert!(matches!(rig.read(filtered).await, Err(ModelError::Filtered(_))));
    }
}

#[tokio::test]
async fn responses_takes_its_items_from_the_final_event_if_it_has_any() {
    let message = |text| json!({ "type": "message", "content": [{ "text": text }] });
    let delta = |text| json!({ "type": "response.output_text.delta", "delta": text });
    let done = |text| json!({ "type": "response.output_item.done", "item": message(text) });
    let end = |output: Value| json!({ "type": "response.completed", "response": { "output": output } });
    let rig = Rig::trusting(RESPONSES, true).await;
    rig.read(events([delta("draft"), end(json!([message("final")]))])).await.unwrap();
    assert_eq!(rig.seen.take_text(), "draft⟲final");
    rig.read(events([delta("a"), done("a"), delta("b"), done("b"), end(json!([]))])).await.unwrap();
    assert_eq!(rig.seen.take_text(), "a\n\nb");
}

#[tokio::test]
async fn silence_and_slowness_have_deadlines() {
    for protocol in PROTOCOLS {
        let rig = Rig::with(protocol, true, json!({ "idle_timeout_seconds": 0.05, "retries": 1 })).await;
        rig.fake.script(|_| Answer::deltas(["a", "b"]).paused_after(1, &Hold::new()));
        assert!(failure(rig.greet().await).contains("idle_timeout_seconds"));
        assert_eq!(rig.seen.attempts.lock().len(), 2);

        let rig = Rig::with(protocol, false, json!({ "timeout_seconds": 0.05 })).await;
        rig.fake.script(|_| Answer::raw(200, ["\n", "\n"]).paused_after(1, &Hold::new()));
        assert!(failure(rig.greet().await).contains("(`timeout_seconds`)"));
        assert_eq!(rig.seen.attempts.lock().len(), 1);
    }
}

#[tokio::test]
async fn an_endless_body_is_given_up() {
    let megabyte = bytes::Bytes::from(vec![b'['; 1 << 20]);
    let outcome = Rig::new(CHAT, false).await.read(Answer::raw(200, vec![megabyte; 40])).await;
    assert!(failure(outcome).contains("over 32 MiB"));
}

#[tokio::test]
async fn a_model_that_only_streams_is_streamed_without_deltas_to_the_caller() {
    let rig = Rig::new(CHAT, false).await;
    rig.fake.script(|request| match (request.streams(), request.body.get("stream_options")) {
        (false, _) => Answer::error(400, "This model only support stream mode, please enable the stream parameter"),
        (_, Some(_)) => Answer::error(422, "Unknown field: stream_options"),
        _ => Answer::text("streamed"),
    });
    rig.greet().await.unwrap();
    assert_eq!(rig.greet().await.unwrap().said.text, "streamed");
    assert_eq!((rig.count(), rig.seen.take_text().as_str()), (4, ""));
}
