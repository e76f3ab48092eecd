//! Reasoning goes back to the model that wrote it, and nowhere else.

use liao_core::all::*;
use liao_testkit::model::{Answer, Request, Role};
use serde_json::{Value, json};

use crate::rig::*;

fn echoed(request: &Request) -> Vec<Option<&str>> {
    let turns = request.messages.iter().filter(|message| message.role == Role::Assistant);
    turns.map(|message| message.reasoning.as_deref()).collect()
}

async fn after_one_turn(rig: &Rig, answer: Answer) -> Vec<Entry> {
    let mut entries = vec![Entry::user("go")];
    rig.turn(&mut entries, answer).await;
    entries.push(Entry::user("more"));
    entries
}

async fn replay_of(rig: &Rig, answer: Answer) -> Value {
    rig.ask(&after_one_turn(rig, answer).await).await.unwrap();
    (*rig.fake.last().body).clone()
}

#[tokio::test]
async fn it_is_echoed_verbatim_on_later_turns_and_after_a_restart() {
    for (protocol, stream) in wires() {
        let mut rig = Rig::new(protocol, stream).await;
        let mut entries = vec![Entry::user("go")];
        rig.turn(&mut entries, weather().reasoning(" 先查\n天气 ")).await;
        rig.turn(&mut entries, Answer::text("Sunny.").reasoning("done")).await;
        assert_eq!(rig.seen.take_text(), if stream { "Sunny." } else { "" });
        rig.restart();
        entries.push(Entry::user("thanks"));
        rig.ask(&entries).await.unwrap();
        assert_eq!(echoed(&rig.fake.last()), [Some(" 先查\n天气 "), Some("done")]);
    }
}

#[tokio::test]
async fn deepseek_and_kimi_get_an_empty_one_where_none_exists() {
    let entries = [Entry::user("go"), called(&[("a", "weather", "{}")]), result("a")];
    for (preset, protocol) in PROTOCOLS.map(|protocol| ("deepseek", protocol)).into_iter().chain([("kimi", CHAT)]) {
        let rig = Rig::with(protocol, false, json!({ "preset": preset })).await;
        rig.ask(&entries).await.unwrap();
        assert_eq!(echoed(&rig.fake.last()), [Some("")]);
    }
}

#[tokio::test]
async fn behind_a_relay_that_need_is_learned_once() {
    let rig = Rig::new(CHAT, false).await;
    rig.fake.script(|request| match echoed(request)[0] {
        None => Answer::error(400, "The reasoning_content in the thinking mode must be passed back to the API."),
        _ => Answer::text("ok"),
    });
    let entries = [Entry::user("go"), Entry::assistant("yes"), Entry::user("more")];
    rig.ask(&entries).await.unwrap();
    rig.ask(&entries).await.unwrap();
    assert_eq!(rig.count(), 3);
}

#[tokio::test]
async fn a_model_that_takes_empty_for_missing_gets_a_space() {
    let rig = Rig::with(CHAT, false, json!({ "preset": "kimi" })).await;
    rig.fake.push(Answer::error(400, "thinking is enabled but reasoning_content is missing in assistant tool call"));
    rig.ask(&[Entry::user("go"), called(&[("a", "weather", "{}")])]).await.unwrap();
    assert_eq!(echoed(&rig.fake.last()), [Some(" ")]);
}

#[tokio::test]
async fn a_gemini_signature_returns_on_the_same_call() {
    let signature = json!({ "google": { "thought_signature": "c2ln+/==" } });
    let call = |id: &str| json!({ "id": id, "function": { "name": "weather", "arguments": "{}" } });
    let calls = |calls: Value| json!({ "tool_calls": calls });
    let mut signed = call("");
    let alone = json!({ "extra_content": signature });
    signed["extra_content"] = signature.clone();
    let answers = [
        chat_message(calls(json!([signed, call("")])), "stop"),
        chat_stream([calls(json!([signed])), calls(json!([call("")]))]),
        chat_stream([calls(json!([call("a")])), calls(json!([alone])), calls(json!([call("b")]))]),
        chat_stream([calls(json!([alone])), calls(json!([call("a")])), calls(json!([call("b")]))]),
        chat_stream([calls(json!([call("a"), call("b")])), alone.clone()]),
    ];
    for answer in answers {
        let replayed = &replay_of(&Rig::new(CHAT, true).await, answer).await["messages"][2]["tool_calls"];
        assert_eq!(replayed[0]["extra_content"], signature);
        assert!(replayed[1].is_object() && replayed[1].get("extra_content").is_none());
    }
}

#[tokio::test]
async fn gemini_is_told_to_skip_the_signatures_of_other_models() {
    let known = Rig::with(CHAT, false, json!({ "preset": "gemini" })).await;
    let relayed = Rig::new(CHAT, false).await;
    relayed.fake.push(Answer::error(400, "Function call is missing a thought_signature in functionCall parts."));
    for rig in [known, relayed] {
        rig.ask(&[Entry::user("go"), called(&[("a", "weather", "{}")])]).await.unwrap();
        let call = &rig.fake.last().body["messages"][2]["tool_calls"][0];
        assert_eq!(call["extra_content"]["google"]["thought_signature"], "skip_thought_signature_validator");
    }
}

#[tokio::test]
async fn openrouter_gets_its_details_whole_and_ollama_its_field() {
    let rig = Rig::new(CHAT, true).await;
    let detail =
        |text, signature| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let sealed = json!({ "type": "reasoning.encrypted", "index": 0, "data": "x" });
    let deltas = [
        json!({ "reasoning": "a", "reasoning_details": [detail("a", "")] }),
        json!({ "reasoning": "b", "reasoning_details": [detail("b", "sig"), sealed] }),
        json!({ "content": "hi" }),
    ];
    let expected = json!({ "role": "assistant", "content": "hi", "reasoning_details": [detail("ab", "sig"), sealed] });
    assert_eq!(replay_of(&rig, chat_stream(deltas)).await["messages"][2], expected);
    let local = chat_message(json!({ "content": "hi", "reasoning": "hm" }), "stop");
    assert_eq!(replay_of(&rig, local).await["messages"][2]["reasoning"], "hm");
}

fn said_item(text: &str, phase: &str) -> Value {
    let content = json!([{ "type": "output_text", "text": text }]);
    json!({ "type": "message", "id": "msg", "role": "assistant", "phase": phase, "content": content })
}

fn thought_item() -> Value {
    let summary = json!([{ "text": "short" }]);
    let content = json!([{ "type": "reasoning_text", "text": "long" }]);
    json!({ "type": "reasoning", "id": "rs_1", "summary": summary, "content": content })
}

fn response(output: Value) -> Answer {
    Answer::json(200, json!({ "status": "completed", "output": output }))
}

#[tokio::test]
async fn responses_items_are_replayed_whole_and_in_order() {
    let call = json!({ "type": "function_call", "id": "fc_1", "call_id": "a", "name": "weather", "arguments": "{}" });
    let output = [said_item("One.", "commentary"), thought_item(), said_item("Two.", "final_answer"), call];
    let dangling = [&output[..], &[thought_item()]].concat();
    let body = replay_of(&Rig::new(RESPONSES, false).await, response(dangling.into())).await;
    assert_eq!(body["input"].as_array().unwrap()[1..5], output);
    assert_eq!(body["input"][5]["type"], "function_call_output");
}

#[tokio::test]
async fn responses_items_give_way_to_a_bare_id_or_an_edited_transcript() {
    let rig = Rig::new(RESPONSES, false).await;
    let bare = json!({ "type": "reasoning", "id": "rs_1", "summary": [] });
    assert!(!replay_of(&rig, response(json!([bare, said_item("Hi.", "x")]))).await.to_string().contains("rs_1"));

    let mut entries = after_one_turn(&rig, response(json!([thought_item(), said_item("Secret.", "x")]))).await;
    let Entry::Assistant(said) = &mut entries[1] else { panic!() };
    said.text = "Edited.".into();
    rig.ask(&entries).await.unwrap();
    assert_eq!(rig.fake.last().texts(Role::Assistant), ["Edited."]);
}

#[tokio::test]
async fn thinking_blocks_are_replayed_unchanged_and_in_place() {
    let content = json!([
        { "type": "redacted_thinking", "data": "sealed" },
        { "type": "thinking", "thinking": "", "signature": "one" },
        { "type": "text", "text": "Let me see." },
        { "type": "thinking", "thinking": "", "signature": "two" },
        { "type": "tool_use", "id": "a", "name": "weather", "input": { "city": "北京" } },
    ]);
    let answer = Answer::json(200, json!({ "content": content, "stop_reason": "tool_use" }));
    assert_eq!(replay_of(&Rig::new(MESSAGES, false).await, answer).await["messages"][1]["content"], content);
    let streamed = replay_of(&Rig::new(MESSAGES, true).await, weather().reasoning("hm")).await;
    assert_eq!(streamed["messages"][1]["content"][0]["signature"], "signed:hm");
}

const BOUND: &str = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

#[tokio::test]
async fn bound_thinking_is_dropped_by_the_provider_from_then_on() {
    let rig = Rig::new(MESSAGES, false).await;
    let entries = after_one_turn(&rig, Answer::text("hi").reasoning("hm")).await;
    rig.fake.push(Answer::error(400, BOUND));
    rig.ask(&entries).await.unwrap();
    rig.ask(&entries).await.unwrap();
    let last = rig.fake.last();
    assert_eq!((rig.count(), echoed(&last)), (4, vec![Some("hm")]));
    assert_eq!(last.header("anthropic-beta"), "thinking-binding-controls-2026-08-01");
    let thinking = json!({ "type": "adaptive", "block_binding": { "prefix_mismatch_behavior": "drop_block" } });
    assert_eq!(last.body["thinking"], thinking);
}

#[tokio::test]
async fn if_a_relay_refuses_that_all_thinking_is_stripped() {
    let rig = Rig::new(MESSAGES, false).await;
    let entries = after_one_turn(&rig, Answer::text("hi").reasoning("hm")).await;
    rig.fake.push(Answer::error(400, BOUND)).push(Answer::error(400, "Extra inputs are not permitted"));
    rig.ask(&entries).await.unwrap();
    rig.ask(&entries).await.unwrap();
    let last = rig.fake.last();
    assert_eq!((rig.count(), echoed(&last), last.header("anthropic-beta")), (5, vec![None], ""));
    assert!(last.body.get("thinking").is_none());
}

#[tokio::test]
async fn a_refused_echo_cannot_wedge_a_chat_nor_cost_other_chats_theirs() {
    let refusals = ["Corrupted signature.", "The encrypted content could not be verified.", "Invalid `signature`"];
    for (protocol, refusal) in PROTOCOLS.into_iter().zip(refusals) {
        let rig = Rig::new(protocol, false).await;
        let entries = after_one_turn(&rig, Answer::text("hi").reasoning("hm")).await;
        rig.fake.push(Answer::error(400, refusal));
        rig.ask(&entries).await.unwrap();
        assert_eq!(echoed(&rig.fake.last()), [None]);
        rig.ask(&entries).await.unwrap();
        assert_eq!(echoed(&rig.fake.last()), [Some("hm")]);
    }
}

#[tokio::test]
async fn leaked_reasoning_and_markup_are_removed_however_they_are_split() {
    let cases = [
        ("<think>秘密</think>\n\n答案", "答案"),
        ("\n <thinking>a < b</thinking><think></think>答案", "答案"),
        ("<think>秘密, never closed", ""),
        ("秘密\n</think>\n\n答案", "答案"),
        ("秘密</think>答案", "答案"),
        ("</think>答案", "答案"),
        ("Wrap it in <think>this</think> tag.", "Wrap it in <think>this</think> tag."),
        ("It ends at `</think>`, or </think> bare.", "It ends at `</think>`, or </think> bare."),
        ("<think>秘密</think>用</think>结束", "用</think>结束"),
        ("好<tool_call>{\"name\":\"秘密\"}</tool_call>的", "好的"),
        ("好<tool_call>{\"name\":\"秘密", "好"),
        ("好<｜DSML｜function_calls><｜DSML｜invoke name=\"秘密\"></｜DSML｜function_calls>的", "好的"),
        ("好<｜DSML｜invoke name=\"秘密\">", "好"),
        ("Write `<tool_call>` if 1 < 2 <t", "Write `<tool_call>` if 1 < 2 <t"),
    ];
    for (protocol, stream) in wires() {
        let rig = Rig::with(protocol, stream, json!({ "models": [{ "name": "DeepSeek-R1" }] })).await;
        for (leaked, clean) in cases {
            for answer in [Answer::text(leaked), Answer::deltas(leaked.chars())] {
                assert_eq!(rig.read(answer).await.unwrap().said.text, clean);
                assert_eq!(rig.seen.take_text(), if stream { clean } else { "" });
            }
        }
    }
}

#[tokio::test]
async fn a_model_that_starts_to_leak_without_an_opening_tag_is_held_back_from_then_on() {
    let rig = Rig::new(CHAT, true).await;
    let leak = || Answer::deltas(["秘密", "</think>", "答案"]);
    rig.greet().await.unwrap();
    rig.read(leak()).await.unwrap();
    assert_eq!(rig.seen.take_text(), "ok秘密⟲答案");
    rig.read(leak()).await.unwrap();
    assert_eq!(rig.seen.take_text(), "答案");

    let told = Rig::with(CHAT, true, json!({ "models": [{ "name": "m", "unopened_think": true }] })).await;
    told.greet().await.unwrap();
    told.read(leak()).await.unwrap();
    assert_eq!(told.seen.take_text(), "ok答案");
}

#[tokio::test]
async fn a_closing_tag_is_text_when_the_reasoning_came_apart() {
    let text = "结束标签是</think>。";
    for (protocol, stream) in wires() {
        // The fake's own stream of Responses tells of no item before the text.
        let answer = match (protocol, stream) {
            (RESPONSES, true) => events([
                json!({ "type": "response.output_item.added", "item": { "type": "reasoning" } }),
                json!({ "type": "response.output_text.delta", "delta": text }),
                json!({ "type": "response.completed", "response": { "output": [] } }),
            ]),
            _ => Answer::text(text).reasoning("秘密"),
        };
        assert_eq!(Rig::new(protocol, stream).await.read(answer).await.unwrap().said.text, text);
    }
}

#[tokio::test]
async fn a_reply_of_nothing_but_markup_is_asked_for_again() {
    let rig = Rig::new(CHAT, false).await;
    assert_eq!(rig.read(Answer::text("<tool_call>{}</tool_call>")).await.unwrap().said.text, "ok");
}

#[tokio::test]
async fn a_model_that_does_not_reason_is_not_asked_for_reasoning_again() {
    let rig = Rig::new(RESPONSES, false).await;
    rig.read(Answer::error(400, "Encrypted content is not supported with this model.")).await.unwrap();
    rig.greet().await.unwrap();
    assert_eq!((rig.count(), rig.fake.last().body.get("include")), (3, None));
}
