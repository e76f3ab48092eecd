//! What the presets know about their models.

use liao_core::all::*;
use liao_models::{Protocol, presets};
use liao_testkit::model::{Answer, Endpoint, FakeModel};
use serde_json::{Value, json};

use crate::rig::*;

async fn rig_of(preset: &str, model: Value) -> Rig {
    let protocol = presets().iter().find(|known| known.name == preset).unwrap().protocol;
    Rig::with(protocol, false, json!({ "preset": preset, "models": [model] })).await
}

/// The fields about thinking in a request for `task`.
async fn thinking(rig: &Rig, task: Task) -> Value {
    rig.send(&ModelRequest { task, ..request(&[]) }).await.unwrap();
    let mut body = rig.fake.last().body.as_object().unwrap().clone();
    body.retain(|field, _| ["thinking", "reasoning", "_config", "_kwargs"].iter().any(|word| field.contains(word)));
    body.into()
}

#[tokio::test]
async fn models_that_take_pictures_are_known_to() {
    let seeing = [("kimi", "kimi-k3"), ("glm", "glm-5.3-flash"), ("qwen", "qwen3.7-plus"), ("openai", "gpt-5.2")];
    for (preset, name) in seeing {
        let rig = rig_of(preset, json!({ "name": name })).await;
        assert_eq!(rig.router.model(&Task::Actor).unwrap().media, [MediaKind::Image], "{name}");
    }
    let rig = rig_of("glm", json!({ "name": "glm-5.3" })).await;
    assert_eq!(rig.router.model(&Task::Actor).unwrap().media, []);
}

#[tokio::test]
async fn a_model_that_thinks_has_room_for_it_and_the_gate_pays_for_as_little_as_it_can() {
    let off = json!({ "thinking": { "type": "disabled" } });
    let low = json!({ "reasoning_effort": "low" });
    let template = json!({ "chat_template_kwargs": { "enable_thinking": false } });
    let cases = [
        ("deepseek", "deepseek-flash", 32_000, json!({}), off.clone()),
        ("qwen", "qwen3.7-plus", 32_000, json!({}), json!({ "enable_thinking": false })),
        ("kimi", "kimi-k3", 32_000, low.clone(), low.clone()),
        ("glm", "glm-5.3-flash", 32_000, low.clone(), low.clone()),
        ("glm", "glm-4.6", 8192, json!({}), off),
        ("gemini", "gemini-flash-latest", 32_000, json!({}), low),
        ("openai", "gpt-6.1-terra", 32_000, json!({}), json!({ "reasoning": { "effort": "none" } })),
        ("anthropic", "claude-opus-5-5", 32_000, json!({}), json!({ "output_config": { "effort": "low" } })),
        ("vllm", "any", 8192, json!({}), template),
    ];
    for (preset, name, max_tokens, for_actor, for_gate) in cases {
        let rig = rig_of(preset, json!({ "name": name })).await;
        assert_eq!(rig.router.model(&Task::Actor).unwrap().max_tokens, max_tokens, "{name}");
        assert_eq!(thinking(&rig, Task::Actor).await, for_actor, "{name}");
        assert_eq!(thinking(&rig, Task::Gate).await, for_gate, "{name}");
    }
}

#[tokio::test]
async fn a_caption_is_written_without_thinking() {
    let fake = FakeModel::start().await;
    let table = json!({ "preset": "deepseek", "models": [{ "name": "deepseek-flash" }] });
    let router = router(&[provider("p", fake.url(), CHAT, table)], json!({ "vision": ["p/deepseek-flash"] }));
    let picture = Part::Media(MediaRef { hash: "a.png".into(), kind: MediaKind::Image });
    router.complete(&ModelRequest::single(Task::Vision, "Describe.", Entry::User(vec![picture])), &()).await.unwrap();
    assert_eq!(fake.last().body["thinking"], json!({ "type": "disabled" }));
}

#[tokio::test]
async fn the_operators_word_on_thinking_is_the_only_one() {
    let chosen = json!({ "reasoning_effort": "max" });
    let rig = rig_of("deepseek", json!({ "name": "deepseek-flash", "extra_body": chosen })).await;
    assert_eq!(thinking(&rig, Task::Gate).await, chosen);
}

#[tokio::test]
async fn a_model_that_refuses_the_switch_is_asked_without_it_from_then_on() {
    for words in ["This model always engages in thinking and cannot be disabled", "参数有误"] {
        let rig = rig_of("glm", json!({ "name": "glm-next" })).await;
        rig.fake.push(Answer::error(400, words));
        for _ in 0..2 {
            assert_eq!(thinking(&rig, Task::Gate).await, json!({}));
        }
        assert_eq!(rig.count(), 3);
    }
}

async fn transcribe_twice(fake: &FakeModel, table: Value, model: &str) {
    let provider = provider("p", fake.url(), Protocol::OpenaiCompletions, table);
    let router = router(&[provider], json!({ "voice": [format!("p/{model}")] }));
    fake.script(|request| match request.endpoint {
        Endpoint::Chat => Answer::text("你好"),
        _ => Answer::raw(404, [""]),
    });
    for _ in 0..2 {
        let voice = MediaRef { hash: "a.wav".into(), kind: MediaKind::Audio };
        assert_eq!(router.transcribe(&voice, &()).await.unwrap(), "你好");
    }
}

#[tokio::test]
async fn qwen_transcribes_through_chat_completions() {
    let fake = FakeModel::start().await;
    let table = json!({ "preset": "qwen", "models": [{ "name": "qwen3-asr-flash" }] });
    transcribe_twice(&fake, table, "qwen3-asr-flash").await;
    let audio = json!({ "data": "data:audio/wav;base64,YS53YXY=", "format": "wav" });
    let only_audio = json!([{ "role": "user", "content": [{ "type": "input_audio", "input_audio": audio }] }]);
    assert_eq!(fake.last().body["messages"], only_audio);
    assert_eq!(fake.requests().len(), 2);
}

#[tokio::test]
async fn a_service_without_transcriptions_has_its_chat_model_write_the_words_down() {
    let fake = FakeModel::start().await;
    transcribe_twice(&fake, json!({}), "m").await;
    assert!(fake.last().last_user().contains("word for word"));
    assert_eq!(fake.last().media(), ["audio/wav"]);
    assert_eq!(fake.requests().len(), 3);
}
