//! Seeded properties of the parsers. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn them into a fuzzer.

use std::sync::Arc;

use liao_core::{
    message::{Segment, describe},
    platform::{Parsed, PlatformEvent},
    plugin::Components,
};
use liao_onebot::{read_json, read_segments};
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::RngSeed,
};
use serde_json::{Value, json};

use crate::{BOT, parsers};

const KINDS: [&str; 17] = [
    "text", "at", "reply", "face", "image", "mface", "record", "video", "file", "json", "xml", "share", "forward",
    "markdown", "location", "dice", "node",
];
const KEYS: [&str; 32] = [
    "type",
    "data",
    "text",
    "qq",
    "name",
    "id",
    "raw",
    "faceText",
    "file",
    "url",
    "summary",
    "sub_type",
    "file_id",
    "file_hash",
    "file_size",
    "content",
    "message",
    "sender",
    "user_id",
    "card",
    "role",
    "app",
    "meta",
    "detail",
    "resid",
    "title",
    "desc",
    "jumpUrl",
    "prompt",
    "result",
    "online",
    "emoji_id",
];
const PIECES: [&str; 30] = [
    "[CQ:",
    "[CQ:at,qq=",
    "[CQ:json,data=",
    "[",
    "]",
    ",",
    "=",
    "&",
    "&amp;",
    "&#91;",
    "&#93;",
    "&#44;",
    "#91;",
    "amp;",
    "10001",
    "all",
    "-1",
    "@",
    " ",
    "\n",
    "聊",
    "😀",
    "\\",
    "\\ud83d",
    "\\ude00",
    "\"",
    "https://a.test/",
    "<title>",
    " brief=\"",
    "com.tencent.multimsg",
];

fn config() -> ProptestConfig {
    let from_env = ProptestConfig::default();
    let rng_seed = if from_env.rng_seed == RngSeed::Random { RngSeed::Fixed(11) } else { from_env.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..from_env }
}

fn tricky_text() -> impl Strategy<Value = String> + Clone {
    vec(prop_oneof![8 => select(&PIECES[..]).prop_map(String::from), 1 => any::<char>().prop_map(String::from)], 0..12)
        .prop_map(|pieces| pieces.concat())
}

fn leaf() -> impl Strategy<Value = Value> {
    prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        select(vec![0, 1, -1, 10001, 20001, 253_402_207_200, i64::MAX, i64::MIN]).prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        Just(json!(0.5)),
        select(&KINDS[..]).prop_map(Value::from),
        tricky_text().prop_map(Value::from),
    ]
}

fn object(value: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    btree_map(select(&KEYS[..]), value, 0..8).prop_map(Value::from_iter)
}

/// JSON made of the words that the parsers look for, with cards, segments and forwards in it.
fn wire_value() -> impl Strategy<Value = Value> {
    leaf().prop_recursive(5, 60, 5, |inner| {
        let segment =
            (select(&KINDS[..]), object(inner.clone())).prop_map(|(kind, data)| json!({"type": kind, "data": data}));
        let card =
            |view: Value| json!({"app": view["app"], "prompt": view["prompt"], "meta": {"detail": view}}).to_string();
        prop_oneof![
            vec(segment, 0..4).prop_map(Value::from),
            object(inner.clone()),
            object(inner.clone()).prop_map(move |view| json!([{"type": "json", "data": {"data": card(view)}}])),
            vec(object(inner), 0..3).prop_map(|content| json!([{"type": "forward", "data": {"content": content}}])),
        ]
    })
}

fn event() -> impl Strategy<Value = Value> {
    let kinds = (
        select(vec!["message", "message", "notice", "notice", "meta_event"]),
        select(vec!["group", "private"]),
        select(vec!["group_recall", "friend_recall", "group_ban", "notify"]),
        select(vec!["ban", "lift_ban", "poke"]),
    );
    let id = prop_oneof![2 => select(vec![json!(10001), json!("20001"), json!(0)]), 1 => leaf()];
    (kinds, vec(id, 7), wire_value(), object(leaf())).prop_map(|((post, chat, notice, sub), ids, message, details)| {
        json!({
            "post_type": post, "message_type": chat, "notice_type": notice, "sub_type": sub, "message": message,
            "user_id": ids[0], "group_id": ids[1], "target_id": ids[2], "sender_id": ids[3], "message_id": ids[4],
            "time": ids[5], "duration": ids[6], "sender": details, "status": details,
        })
    })
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('[', "&#91;").replace(']', "&#93;")
}

/// The chain contains a parser's panic. Here one must show, so the parser is called directly as well.
fn checked(message: &Value, parsers: &Arc<Components>) -> Vec<Segment> {
    for segment in message.as_array().into_iter().flatten() {
        parsers.segment_parsers[0].item.1.parse(segment["type"].as_str().unwrap_or_default(), &segment["data"]);
    }
    let segments = read_segments(message, parsers);
    let stored = serde_json::to_string(&segments).unwrap();
    assert_eq!(describe(&serde_json::from_str::<Vec<Segment>>(&stored).unwrap()), describe(&segments));
    segments
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn both_formats_read_alike(before in tricky_text(), name in tricky_text(), after in tricky_text()) {
        let string = format!("{}[CQ:at,qq=7,name={}]{}", escape(&before), escape(&name).replace(',', "&#44;"), escape(&after));
        let array = json!([
            {"type": "text", "data": {"text": before}}, {"type": "at", "data": {"qq": "7", "name": name}},
            {"type": "text", "data": {"text": after}},
        ]);
        prop_assert_eq!(checked(&string.into(), &parsers()), checked(&array, &parsers()));
    }

    #[test]
    fn text_stays_text(text in tricky_text()) {
        let expected = Vec::from_iter((!text.is_empty()).then(|| Segment::text(&text)));
        prop_assert_eq!(&checked(&json!([{"type": "text", "data": {"text": text}}]), &parsers()), &expected);
        prop_assert_eq!(&checked(&escape(&text).into(), &parsers()), &expected);
    }

    #[test]
    fn junk_never_costs_the_text_before_it(junk in wire_value(), codes in tricky_text()) {
        let mut array = vec![json!({"type": "text", "data": {"text": "先"}})];
        array.extend(junk.as_array().cloned().unwrap_or(vec![junk]));
        for message in [array.into(), format!("先{codes}").into()] {
            prop_assert!(describe(&checked(&message, &parsers())).starts_with('先'));
        }
    }

    #[test]
    fn any_event_stays_in_its_account_and_is_never_the_bots_own(event in event()) {
        let parsers = parsers();
        if let Parsed::Event(PlatformEvent::Message(message)) = parsers.event_parsers[0].item.1.parse(&BOT, &event, &parsers) {
            prop_assert_eq!(message.chat.account, BOT);
            prop_assert!(!BOT.is(&message.sender.id) && message.sender.id.as_onebot() > Some(0));
            prop_assert!(message.chat.key.is_group() || message.chat.key == liao_core::ids::ChatKey::Private(message.sender.id));
        }
    }

    #[test]
    fn any_utf16_is_read_as_javascript_meant_it(units in vec(prop_oneof![0xD7FFu16..0xE001, Just(0x5C), any::<u16>()], 0..8)) {
        let escaped: String = units.iter().map(|&unit| if unit == 0x5C { r"\\".into() } else { format!("\\u{unit:04X}") }).collect();
        prop_assert_eq!(read_json(format!("\"{escaped}\"").as_bytes()).unwrap(), String::from_utf16_lossy(&units));
    }

    #[test]
    fn repair_changes_nothing_that_was_valid(text in tricky_text()) {
        let frame = format!("\"{text}\"");
        let read = read_json(frame.as_bytes()).ok();
        prop_assert!(serde_json::from_str::<Value>(&frame).ok().is_none_or(|strict| Some(strict) == read));
    }
}
