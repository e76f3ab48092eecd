//! Whatever is stored, the request is one that providers accept. The fake fails a test in which it refuses one.

use liao_core::all::*;
use liao_testkit::model::{Answer, FakeModel, Role};
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn a_plain_exchange_has_its_text_key_and_usage() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        let reply = rig.read(Answer::deltas(["你", "好"]).usage(100, 60, 7)).await.unwrap();
        let usage = Usage { input: 100, cached: 60, output: 7 };
        assert_eq!(
            reply,
            Reply {
                said: AssistantEntry { text: "你好".into(), ..AssistantEntry::default() },
                cut_short: false,
                usage
            }
        );
        let sent = rig.fake.last();
        assert_eq!((sent.model(), sent.key(), sent.system(), sent.last_user()), ("m", KEY, "Be brief.", "hi"));
        assert_eq!(sent.streams(), stream);
        assert!(sent.body.get("temperature").is_none());
        assert_eq!(rig.seen.take_text(), if stream { "你好" } else { "" });
    }
}

#[tokio::test]
async fn every_cut_of_a_tool_loop_is_accepted() {
    let entries = [
        Entry::user("weather?"),
        called(&[("a", "weather", "{}"), ("b", "weather", "{}")]),
        result("a"),
        result("b"),
        called(&[("c", "weather", "{}")]),
        result("c"),
        Entry::assistant("Sunny."),
    ];
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, false).await;
        for start in 0..entries.len() {
            for end in start..=entries.len() {
                assert_eq!(rig.ask(&entries[start..end]).await.unwrap().said.text, "ok");
                assert_eq!(rig.fake.last().messages[1].role, Role::User);
            }
        }
    }
}

#[tokio::test]
async fn an_empty_reply_is_never_replayed() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        let mut entries = vec![Entry::user("one")];
        rig.turn(&mut entries, Answer::text(" \n").reasoning("nothing to say")).await;
        entries.push(Entry::user("two"));
        assert_eq!(rig.ask(&entries).await.unwrap().said.text, "ok");
        assert_eq!(rig.fake.last().text(), "Be brief.\none\ntwo");
    }
}

#[tokio::test]
async fn neighbours_are_merged_and_blank_parts_left_out() {
    let parts = ["a", " ", "b"].map(|text| Part::Text(text.into())).into();
    let entries =
        [Entry::User(parts), Entry::user("c"), Entry::assistant("d"), Entry::assistant("e"), Entry::user("f")];
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, false).await;
        rig.send(&ModelRequest { system: " ".into(), tail: "g".into(), ..request(&entries) }).await.unwrap();
        let texts: Vec<_> = rig.fake.last().messages.into_iter().map(|message| message.text).collect();
        assert_eq!(texts, ["a\nb\nc", "d\ne", "f\ng"]);
    }
}

#[tokio::test]
async fn call_ids_become_legal_and_unique_and_keep_their_results() {
    let long = "x".repeat(200);
    let ids = ["call_0", "call_0", "functions.weather:0", &long, "call_2", "调用"];
    let mut entries = vec![Entry::user("go")];
    for (number, id) in ids.into_iter().enumerate() {
        entries.push(called(&[(id, "weather", "{}")]));
        entries.push(Entry::ToolResult(ToolResult::new(id, ToolStatus::Ok, &number.into())));
    }
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, false).await;
        rig.ask(&entries[..9]).await.unwrap();
        rig.ask(&entries).await.unwrap();
        let [before, after] = rig.fake.requests().try_into().unwrap();
        assert_eq!(after.tool_results()[5], r#"{"status":"ok","result":5}"#);
        assert!(after.messages.starts_with(&before.messages), "new ids must not change the cached prefix");
    }
}

#[tokio::test]
async fn a_model_gets_its_own_odd_ids_back() {
    let rig = Rig::new(CHAT, false).await;
    let call = json!({ "id": "functions.weather:0", "function": { "name": "weather", "arguments": "{}" } });
    let mut entries = vec![Entry::user("go")];
    rig.turn(&mut entries, chat_message(json!({ "tool_calls": [call] }), "tool_calls")).await;
    rig.ask(&entries).await.unwrap();
    assert_eq!(rig.fake.last().messages[3].call_id, "functions.weather:0");
}

#[tokio::test]
async fn calls_in_the_history_need_no_tools_on_offer() {
    let entries = [Entry::user("go"), called(&[("a", "weather", "{}")]), result("a")];
    let bare = ModelRequest { tools: Vec::new(), ..request(&entries) };
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, false).await;
        rig.send(&bare).await.unwrap();
        assert!(rig.fake.last().text().contains("sunny"));
    }
    let relay = Rig::new(CHAT, false).await;
    relay.fake.push(Answer::error(400, "The toolConfig field must be defined when using toolUse and toolResult"));
    relay.send(&bare).await.unwrap();
    assert!(relay.fake.last().tool_results().is_empty() && relay.fake.last().last_user().contains("sunny"));
}

#[tokio::test]
async fn a_conversation_moves_between_models_and_protocols() {
    let fake = FakeModel::start().await;
    let model = |protocol: liao_models::Protocol| json!({ "models": [{ "name": protocol }] });
    let providers = PROTOCOLS.map(|protocol| provider(protocol.as_str(), fake.url(), protocol, model(protocol)));
    let router = router(&providers, json!({}));
    let mut entries = vec![Entry::user("go")];
    for (step, protocol) in [CHAT, RESPONSES, MESSAGES, CHAT, MESSAGES, RESPONSES, CHAT].into_iter().enumerate() {
        fake.push(weather().and_call("weather", json!({})).reasoning(&format!("thought {step}")));
        let task = Task::Named(format!("{0}/{0}", protocol.as_str()));
        let next = ModelRequest { task, stream: step % 2 == 0, ..request(&entries) };
        add_turn(&mut entries, &router.complete(&next, &()).await.unwrap().said);
    }
    let echoed: Vec<_> = fake.last().messages.into_iter().filter_map(|message| message.reasoning).collect();
    assert_eq!(echoed, ["thought 0", "thought 3"]);
    assert_eq!(fake.last().tool_results().len(), 12);
}

#[tokio::test]
async fn random_histories_are_accepted() {
    let mut random = fastrand::Rng::with_seed(7);
    let deep = format!("{}1{}", r#"{"a":"#.repeat(200), "}".repeat(200));
    let arguments = ["{}", "", "null", "[1]", "{\"a\":", " {\n\"a\": 1}", r#"{"a":"\ud83d"}"#, "\"text\"", &deep];
    let ids = ["a", "b", "", "call_1", "f.x:0"];
    let names = ["weather", "a.b", "", "search", "天气"];
    let texts = ["", " ", "text", "\"引\"\n\u{0}"];
    for protocol in PROTOCOLS {
        let rig = Rig::with(protocol, false, json!({ "models": [{ "name": "m", "inputs": ["image"] }] })).await;
        for _ in 0..150 {
            let entry = |random: &mut fastrand::Rng| {
                let text = random.choice(texts).unwrap();
                let id = random.choice(ids).unwrap();
                let hash = random.choice(["a.png", "a.gif", "gone"]).unwrap().into();
                let media = MediaRef { hash, kind: random.choice([MediaKind::Image, MediaKind::Audio]).unwrap() };
                let attachments = Vec::from_iter(random.bool().then(|| media.clone()));
                let mut call = || (ids[random.usize(..5)], names[random.usize(..5)], arguments[random.usize(..9)]);
                let choices = [
                    Entry::user(text),
                    Entry::User(vec![Part::Text(text.into()), Part::Media(media)]),
                    Entry::assistant(text),
                    called(&[call(), call()]),
                    Entry::ToolResult(ToolResult {
                        sources: Default::default(),
                        call_id: id.into(),
                        status: ToolStatus::Error,
                        content: text.into(),
                        attachments,
                    }),
                ];
                random.choice(choices).unwrap()
            };
            let entries: Vec<_> = (0..random.usize(..10)).map(|_| entry(&mut random)).collect();
            let mut next = ModelRequest { tail: random.choice(texts).unwrap().into(), ..request(&entries) };
            next.tools.truncate(random.usize(..2));
            assert!(rig.send(&next).await.is_ok(), "{entries:#?}");
        }
    }
}

#[tokio::test]
async fn the_fake_refuses_what_providers_refuse() {
    let user = || std::sync::Arc::new(Entry::user("hi"));
    let invalid = [
        vec![user(), result("orphan").into()],
        vec![user(), called(&[("a", "weather", "{}")]).into(), user()],
        vec![Entry::assistant("hi").into(), user()],
        vec![user(), Entry::assistant("hi").into()],
    ];
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, false).await;
        for history in invalid.clone() {
            assert!(rejection(rig.send(&ModelRequest { history, ..request(&[]) }).await).contains("HTTP 400"));
            assert!(!rig.fake.take_faults().is_empty());
        }
        let mut said = rig.read(weather().reasoning("hm")).await.unwrap().said;
        said.echo = None;
        assert!(rejection(rig.ask(&[Entry::user("hi"), Entry::Assistant(said)]).await).contains("HTTP 400"));
        assert!(rig.fake.take_faults()[0].contains("must be passed back"));
    }
}
