//! Prompt caching, where it must be asked for.

use liao_core::all::*;
use liao_testkit::model::Answer;
use serde_json::json;

use crate::rig::*;

fn markers(rig: &Rig) -> usize {
    rig.fake.last().body.to_string().matches("cache_control").count()
}

#[tokio::test]
async fn each_turn_hits_anthropics_cache_although_its_tail_changes() {
    let rig = Rig::new(MESSAGES, false).await;
    let many_calls = (0..15).fold(weather(), |answer, _| answer.and_call("weather", json!({})));
    let mut entries = Vec::new();
    for (turn, answer) in [Answer::text("a"), weather(), many_calls, Answer::text("b")].into_iter().enumerate() {
        entries.push(Entry::user("x".repeat(40_000)));
        rig.fake.push(answer);
        let reply =
            rig.send(&ModelRequest { tail: format!("It is {turn} o'clock."), ..request(&entries) }).await.unwrap();
        assert_eq!(reply.usage.cached / 10_000, turn as u64, "every earlier turn is read from the cache");
        add_turn(&mut entries, &reply.said);
    }
    assert_eq!(markers(&rig), 3);
}

#[tokio::test]
async fn a_one_off_request_pays_for_caching_only_its_instructions() {
    let rig = Rig::new(MESSAGES, false).await;
    rig.send(&ModelRequest::single(Task::Utility, "Summarise.", Entry::user("text"))).await.unwrap();
    assert_eq!(markers(&rig), 1);
    assert_eq!(rig.fake.last().body["system"][0]["cache_control"], json!({ "type": "ephemeral" }));
}

#[tokio::test]
async fn claude_behind_a_relay_is_marked_until_the_relay_objects() {
    let rig = Rig::with(CHAT, false, json!({ "models": [{ "name": "anthropic/claude-sonnet" }] })).await;
    rig.send(&ModelRequest { tail: "now".into(), ..request(&[Entry::user("hi")]) }).await.unwrap();
    let marked = json!({ "type": "text", "text": "hi", "cache_control": { "type": "ephemeral" } });
    assert_eq!(rig.fake.last().body["messages"][1]["content"], json!([marked, { "type": "text", "text": "now" }]));
    rig.read(Answer::error(400, "cache_control: Extra inputs are not permitted")).await.unwrap();
    rig.greet().await.unwrap();
    assert_eq!((rig.count(), markers(&rig)), (4, 0));
}

#[tokio::test]
async fn openai_gets_a_stable_key_for_each_chat_that_hides_its_numbers() {
    for protocol in [CHAT, RESPONSES] {
        let mut rig = Rig::with(protocol, false, json!({ "preset": "openai" })).await;
        rig.greet().await.unwrap();
        rig.restart();
        rig.greet().await.unwrap();
        let chat = Some(ChatId::private(AccountId::onebot(10001), UserId::onebot(20001)));
        rig.send(&ModelRequest { chat, ..request(&[]) }).await.unwrap();
        let keys: Vec<_> = rig.fake.requests().iter().map(|sent| sent.body["prompt_cache_key"].to_string()).collect();
        assert!(keys[0] == keys[1] && keys[0] != keys[2] && !keys[0].contains("30001"), "{keys:?}");

        let other = Rig::new(protocol, false).await;
        other.greet().await.unwrap();
        assert_eq!((other.fake.last().body.get("prompt_cache_key"), markers(&other)), (None, 0));
    }
}
