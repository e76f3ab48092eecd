//! Pictures, voice and video in requests; transcription and embeddings.

use std::sync::Arc;

use liao_core::all::*;
use liao_models::Protocol;
use liao_testkit::model::{Answer, FakeModel, Hold, Request, Role};
use serde_json::{Value, json};

use crate::rig::*;

fn file(name: &str) -> MediaRef {
    let kind = match name.rsplit('.').next() {
        Some("wav" | "silk") => MediaKind::Audio,
        Some("mp4") => MediaKind::Video,
        _ => MediaKind::Image,
    };
    MediaRef { hash: name.into(), kind }
}

fn shown(name: &str) -> Entry {
    Entry::User(vec![Part::Text("look".into()), Part::Media(file(name))])
}

async fn seeing(protocol: Protocol) -> Rig {
    taking(protocol, json!({ "name": "m", "inputs": ["text", "image"] })).await
}

async fn taking(protocol: Protocol, model: Value) -> Rig {
    Rig::with(protocol, false, json!({ "models": [model] })).await
}

fn refuse_jpeg(request: &Request) -> Answer {
    let refusal = json!({ "error": { "code": "convert_request_failed", "message": "bad picture" } });
    if request.media().contains(&"image/jpeg") { Answer::json(500, refusal) } else { Answer::text("ok") }
}

#[tokio::test]
async fn a_picture_goes_to_a_model_that_takes_it_and_to_no_other() {
    for protocol in PROTOCOLS {
        let rig = seeing(protocol).await;
        rig.ask(&[shown("a.png")]).await.unwrap();
        assert_eq!((rig.fake.last().media(), rig.fake.last().last_user()), (vec!["image/png"], "look"));
        assert!(rig.fake.last().body.to_string().contains("YS5wbmc=\""));

        let blind = Rig::new(protocol, false).await;
        blind.ask(&[shown("a.png"), Entry::User(vec![Part::Media(file("a.wav"))])]).await.unwrap();
        assert_eq!(
            (blind.fake.last().media().len(), blind.fake.last().last_user()),
            (0, "look\n[voice not available]")
        );
    }
}

#[tokio::test]
async fn voice_and_video_go_to_a_model_that_takes_them() {
    for protocol in [CHAT, RESPONSES] {
        let rig = taking(protocol, json!({ "name": "m", "inputs": ["text", "audio", "video"] })).await;
        rig.ask(&["a.wav", "a.mp4", "a.png", "a.silk"].map(shown)).await.unwrap();
        assert_eq!(rig.fake.last().media(), ["audio/wav", "video/mp4"]);
    }
}

#[tokio::test]
async fn a_missing_picture_or_a_gif_is_a_placeholder() {
    for protocol in PROTOCOLS {
        let rig = seeing(protocol).await;
        rig.ask(&[shown("evicted"), shown("a.gif")]).await.unwrap();
        assert_eq!(rig.fake.last().last_user(), "look\n[image not available]\nlook\n[image not available]");
    }
}

#[tokio::test]
async fn a_refused_picture_stays_a_placeholder_and_spares_the_others() {
    for protocol in PROTOCOLS {
        let mut rig = seeing(protocol).await;
        rig.fake.script(refuse_jpeg);
        let entries = [shown("a.png"), Entry::assistant("a"), shown("b.jpeg"), Entry::assistant("b"), shown("c.png")];
        for turns in [1, 3, 5] {
            rig.ask(&entries[..turns]).await.unwrap();
        }
        assert_eq!((rig.count(), rig.fake.last().media()), (4, vec!["image/png"; 2]));
        assert_eq!(rig.fake.last().texts(Role::User)[1], "look\n[image not available]");

        rig.restart();
        rig.ask(&entries).await.unwrap();
        assert_eq!(rig.fake.last().messages[5].media, ["image/png"], "the picture in question is still shown");
    }
}

#[tokio::test]
async fn a_picture_is_not_blamed_for_another_fault() {
    let rig = seeing(CHAT).await;
    rig.fake.push(Answer::error(400, "no")).push(Answer::error(400, "no")).push(Answer::error(503, "busy"));
    rejection(rig.ask(&[shown("a.png")]).await);
    rig.ask(&[shown("a.png")]).await.unwrap();
    assert_eq!(rig.fake.last().media(), ["image/png"]);
}

#[tokio::test]
async fn a_model_that_turns_out_text_only_is_known_as_such() {
    let rig = seeing(CHAT).await;
    rig.fake.push(Answer::json(400, json!({ "code": 20041, "message": "The model is not a VLM" })));
    rig.ask(&[shown("a.png")]).await.unwrap();
    rig.ask(&[shown("b.png")]).await.unwrap();
    assert_eq!((rig.count(), rig.fake.last().media().len()), (3, 0));
    assert_eq!(rig.router.model(&Task::Actor).unwrap().media, []);
}

#[tokio::test]
async fn the_vision_task_never_describes_a_picture_that_it_did_not_see() {
    let fake = FakeModel::start().await;
    fake.script(refuse_jpeg);
    let router = router(&[provider("p", fake.url(), CHAT, json!({}))], json!({ "vision": ["p/m"] }));
    let seen = Seen::default();
    let describe = async |name| router.complete(&ModelRequest::single(Task::Vision, "", shown(name)), &seen).await;
    describe("a.png").await.unwrap();
    assert!(rejection(describe("b.jpeg").await).contains("bad picture"));
    assert!(rejection(describe("evicted").await).contains("missing"));
    assert_eq!(seen.attempts.lock().iter().map(|attempt| attempt.billable).collect::<Vec<_>>(), [true, false, false]);
    assert!(fake.requests().iter().all(|request| request.media().len() == 1));
}

#[tokio::test]
async fn attachments_stay_in_their_result_or_follow_all_the_results() {
    let attached =
        |id| ToolResult { attachments: vec![file("a.png")], ..ToolResult::new(id, ToolStatus::Ok, &Value::Null) };
    let calls = called(&[("a", "weather", "{}"), ("b", "weather", "{}")]);
    let entries = [Entry::user("go"), calls, Entry::ToolResult(attached("a")), Entry::ToolResult(attached("b"))];
    for protocol in PROTOCOLS {
        for setting in [None, Some(true), Some(false)] {
            let model = json!({ "name": "m", "inputs": ["image"], "attachments_in_tool_results": setting, "replace_text": "below" });
            let rig = taking(protocol, model).await;
            rig.ask(&entries).await.unwrap();
            let sent = rig.fake.last();
            let media: Vec<_> = sent.messages[3..].iter().map(|message| message.media.len()).collect();
            let inline = setting.unwrap_or(protocol == MESSAGES);
            assert_eq!(media, if inline { &[1, 1][..] } else { &[0, 0, 2] });
            assert_eq!(sent.tool_results()[0].ends_with("}\nbelow"), !inline);
        }
        let blind = Rig::new(protocol, false).await;
        blind.ask(&entries).await.unwrap();
        assert_eq!(blind.fake.last().tool_results()[1], "{\"status\":\"ok\"}\n[image not available]");
    }
}

#[tokio::test]
async fn older_media_gives_way_when_a_request_is_full() {
    let rig = seeing(CHAT).await;
    let many: Vec<_> = (0..60).map(|n| shown(&format!("{n}.{}", if n < 10 { "jpeg" } else { "png" }))).collect();
    rig.ask(&many).await.unwrap();
    assert_eq!(rig.fake.last().media(), ["image/png"; 50]);
    rig.ask(&["a.jpeg", "big.jpeg", "big1.png", "big2.png"].map(shown)).await.unwrap();
    assert_eq!(rig.fake.last().media(), ["image/png"; 2]);
}

#[tokio::test]
async fn large_pictures_wait_their_turn_and_text_does_not_wait_for_them() {
    let rig = Arc::new(seeing(CHAT).await);
    let hold = Hold::new();
    let held = Answer::text("seen").held(&hold);
    rig.fake.script(move |request| if request.media().is_empty() { Answer::text("prompt") } else { held.clone() });
    let mut pictures = tokio::task::JoinSet::new();
    for rig in vec![rig.clone(); 7] {
        pictures.spawn(async move { rig.ask(&[shown("big.png")]).await });
    }
    rig.fake.request(4).await;
    assert_eq!((rig.greet().await.unwrap().said.text.as_str(), rig.count()), ("prompt", 6));
    hold.release();
    assert!(pictures.join_all().await.iter().all(Result::is_ok));
}

#[tokio::test]
async fn voice_is_transcribed() {
    let fake = FakeModel::start().await;
    let model = json!({ "models": [{ "name": "whisper", "extra_body": { "language": "zh" } }] });
    let router = router(&[provider("p", fake.url(), CHAT, model)], json!({ "voice": ["p/whisper"] }));
    fake.push(Answer::error(503, "busy")).push(Answer::text(" 你好 "));
    assert_eq!(router.transcribe(&file("a.wav"), &()).await.unwrap(), "你好");
    let form = String::from_utf8(fake.last().bytes.into()).unwrap();
    assert!(["\r\nwhisper\r\n", "\r\nzh\r\n", "\r\na.wav\r\n"].iter().all(|part| form.contains(part)), "{form}");
    assert!(router.transcribe(&file("a.silk"), &()).await.unwrap_err().to_string().contains("audio/silk"));
    assert_eq!(fake.requests().len(), 2);
}

#[tokio::test]
async fn embeddings_come_in_order_from_batches_that_are_paid_for_once() {
    let fake = FakeModel::start().await;
    let seen = Seen::default();
    let router = router(&[provider("p", fake.url(), CHAT, json!({}))], json!({ "embedding": ["p/m"] }));
    let lengths = |request: &Request| request.inputs().iter().map(|text| vec![text.len() as f32]).collect();
    let mut requests = 0;
    fake.script(move |request| {
        requests += 1;
        if requests == 2 { Answer::error(503, "busy") } else { Answer::vectors(lengths(request)).usage(7, 0, 0) }
    });
    let texts: Vec<_> = (0..23).map(|length| "x".repeat(length)).collect();
    let vectors = (0..23).map(|length| vec![length.max(1) as f32]).collect();
    assert_eq!(router.embed(&texts, &seen).await.unwrap(), Embeddings { model: "p/m".into(), vectors });
    let paid: Vec<_> = seen.attempts.lock().iter().map(|attempt| attempt.usage.unwrap().input).collect();
    assert_eq!((paid, fake.last().body.get("dimensions")), (vec![7, 14], None));

    let unindexed = json!({ "data": [{ "embedding": [2] }, { "embedding": [1] }] });
    fake.push(Answer::vectors(vec![vec![1.0]])).push(Answer::json(200, unindexed));
    assert_eq!(router.embed(&texts[..2], &()).await.unwrap().vectors, [[2.0], [1.0]]);
}

#[tokio::test]
async fn vectors_of_two_models_are_never_mixed() {
    let fake = FakeModel::start().await;
    let providers = ["p", "q"].map(|name| provider(name, fake.url(), CHAT, json!({})));
    let router = router(&providers, json!({ "embedding": ["p/m", "q/m"] }));
    fake.push(Answer::vectors(vec![vec![9.0]; 10])).push(Answer::error(401, "no"));
    let embedded = router.embed(&vec!["a".into(); 11], &()).await.unwrap();
    assert!(embedded.model == "q/m" && embedded.vectors == vec![embedded.vectors[10].clone(); 11]);
}
