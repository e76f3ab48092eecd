use liao_core::{
    message::{Attachment, Segment, describe},
    pipeline::Priority,
};
use liao_onebot::{MAX_FORWARD_DEPTH, MAX_SEGMENTS, MAX_TEXT_CHARS, read_segments};
use serde_json::{Value, json};

use crate::{parsers, registry};

fn segment(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

fn text(text: &str) -> Value {
    segment("text", json!({"text": text}))
}

fn shown(message: Value) -> String {
    describe(&read_segments(&message, &parsers()))
}

fn attachment(kind: &str, data: Value) -> Attachment {
    match read_segments(&json!([segment(kind, data)]), &parsers()).pop() {
        Some(Segment::Media(attachment)) => attachment,
        other => panic!("{other:?}"),
    }
}

#[test]
fn each_kind_becomes_something_readable() {
    let card = |card: Value| json!({"data": card.to_string()});
    let cases = [
        ("text", json!({"text": "a &amp; [CQ:at,qq=1]"}), "a &amp; [CQ:at,qq=1]"),
        ("text", json!({"text": 42}), "42"),
        ("at", json!({"qq": "4294967296"}), "@4294967296"),
        ("at", json!({"qq": 20002, "name": "@大川"}), "@大川(20002)"),
        ("at", json!({"qq": "all"}), "@everyone"),
        ("at", json!({"qq": "0", "name": "@全体成员"}), "@everyone"),
        ("reply", json!({"id": "-17"}), "[reply to #-17]"),
        ("reply", json!({"id": "0"}), "[reply to an unknown message]"),
        ("face", json!({"id": "1"}), "[emoji 撇嘴]"),
        ("face", json!({"id": 179}), "[emoji doge]"),
        ("face", json!({"id": "17"}), "[emoji 17]"),
        ("face", json!({"id": "999", "raw": {"faceText": "/新表情"}}), "[emoji 新表情]"),
        ("image", json!({"file": "a.jpg", "summary": "[图片]", "subType": 0}), "[image]"),
        ("image", json!({"file": "a.gif", "summary": "[动画表情]", "subType": 1}), "[sticker]"),
        ("image", json!({"file": "a.gif", "summary": "[哭]", "emoji_id": "ab"}), "[sticker: 哭]"),
        ("image", json!({"file": "a.jpg", "sub_type": 7}), "[image]"),
        ("mface", json!({"summary": "[笑]", "key": "5eed"}), "[sticker: 笑]"),
        ("mface", json!({}), "[sticker]"),
        ("record", json!({"file": "a.amr"}), "[voice]"),
        ("video", json!({"file": "a.mp4"}), "[video]"),
        ("file", json!({"file": "a.xlsx", "file_size": "20"}), "[file: a.xlsx, 20 bytes]"),
        ("file", json!({"file_name": "b.txt", "file_id": "x", "file_size": -1}), "[file: b.txt]"),
        ("file", json!({}), "[file: unnamed]"),
        (
            "json",
            card(
                json!({"prompt": "[分享]", "meta": {"news": {"title": "题", "desc": "述", "jumpUrl": "https://a.test/"}}}),
            ),
            "[card: 题 - 述 - https://a.test/]",
        ),
        (
            "json",
            card(json!({"meta": {"detail_1": {"title": "应用", "desc": "视频", "qqdocurl": "https://b.test/"}}})),
            "[card: 应用 - 视频 - https://b.test/]",
        ),
        ("json", card(json!({"prompt": "[群公告]", "meta": 3})), "[card: [群公告]]"),
        ("json", json!({"data": "{broken"}), "[json]"),
        (
            "xml",
            json!({"data": r#"<msg brief="短" url="https://c.test/?a&amp;b"><title>题</title></msg>"#}),
            "[card: 题 - https://c.test/?a&b]",
        ),
        ("share", json!({"title": "题", "url": "https://d.test/"}), "[card: 题 - https://d.test/]"),
        ("forward", json!({"id": "76"}), "[forwarded messages, unavailable]"),
        ("markdown", json!({"content": "**粗**"}), "[markdown: **粗**]"),
        ("location", json!({"title": "北坡", "lat": 1}), "[location: 北坡]"),
        ("dice", json!({"result": "4"}), "[dice: 4]"),
        ("hologram", json!({"secret": "x"}), "[hologram]"),
    ];
    for (kind, data, expected) in cases {
        assert_eq!(shown(json!([segment(kind, data)])), expected);
    }
}

#[test]
fn strings_are_split_first_and_decoded_once() {
    assert_eq!(shown("a&amp;#91;b &#44; &#91;CQ:at,qq=1&#93;".into()), "a&#91;b &#44; [CQ:at,qq=1]");
    assert_eq!(shown("[CQ:at,qq=2,name=a&#44;b=c]x[CQ:face,id=14]".into()), "@a,b=c(2)x[emoji 微笑]");
    assert_eq!(shown("x[CQ:at,qq=2".into()), "x[CQ:at,qq=2");
    assert_eq!(shown(r#"[CQ:json,data={"prompt":"&#91;题&#93;"&#44;"app":"x"}]"#.into()), "[card: [题]]");
    let picture = read_segments(&"[CQ:image,file=a.jpg,url=https://a.test/?a=1&amp;rkey=2]".into(), &parsers());
    assert!(
        matches!(&picture[..], [Segment::Media(media)] if media.url.as_deref() == Some("https://a.test/?a=1&rkey=2"))
    );
}

#[test]
fn only_http_links_are_kept() {
    for path in ["/gateway/a.amr", "file:///etc/passwd", r"C:\a.amr", ""] {
        assert_eq!(attachment("record", json!({"file": "a.amr", "url": path})).url, None);
    }
    let lagrange = attachment("image", json!({"file": "https://a.test/1"}));
    assert_eq!((lagrange.url.as_deref(), lagrange.file), (Some("https://a.test/1"), None));
}

#[test]
fn forwards_keep_their_ids_as_strings() {
    let card = json!({"app": "com.tencent.multimsg", "meta": {"detail": {"resid": "a/b+c"}}}).to_string();
    let message =
        json!([segment("json", json!({"data": card})), segment("forward", json!({"id": 7600000000000000123_u64}))]);
    let forward = |id: &str| Segment::Forward { id: Some(id.into()), messages: Vec::new() };
    assert_eq!(read_segments(&message, &parsers()), [forward("a/b+c"), forward("7600000000000000123")]);
}

#[test]
fn a_caption_is_not_said_twice() {
    assert_eq!(
        shown(json!([segment("mface", json!({"summary": "[笑]"})), text("[笑]"), text("好")])),
        "[sticker: 笑]好"
    );
}

#[test]
fn a_broken_segment_costs_only_itself() {
    let message = json!([text("前"), null, 3, {"type": 5}, {"type": "at"}, segment("text", json!([])), text("后")]);
    assert_eq!(shown(message), "前[at][text]后");
}

#[test]
fn a_plugins_parser_goes_first_and_may_panic() {
    let registry = registry();
    let own = |kind: &str, _: &Value| {
        assert_ne!(kind, "face", "a faulty parser");
        (kind == "dice").then(|| Segment::text("🎲"))
    };
    registry.registrar("games").segment_parser("dice", Priority::NORMAL, own).unwrap();
    let message = json!([segment("dice", json!({"result": 1})), segment("face", json!({"id": 14}))]);
    assert_eq!(describe(&read_segments(&message, &registry.snapshot())), "🎲[emoji 微笑]");
}

#[test]
fn text_is_cut_at_the_limit_and_a_later_mention_survives() {
    let most = "长".repeat(MAX_TEXT_CHARS);
    assert_eq!(shown(json!([text(&most)])), most);
    let message = json!([text(&format!("{most}多")), text("多"), segment("at", json!({"qq": "10001"}))]);
    assert_eq!(shown(message), format!("{most}…@10001"));
}

#[test]
fn segments_are_counted_in_both_formats() {
    let many = [json!(vec![text("x"); MAX_SEGMENTS + 1]), "[CQ:face,id=1]".repeat(MAX_SEGMENTS + 1).into()];
    for message in many {
        assert_eq!(read_segments(&message, &parsers()).len(), MAX_SEGMENTS);
    }
}

#[test]
fn forwards_are_read_to_a_depth() {
    let wrap =
        |inner, _| json!([segment("forward", json!({"content": [{"sender": {"nickname": "甲"}, "message": inner}]}))]);
    let nested = |depth| shown((0..depth).fold(json!([text("芯")]), wrap));
    assert!(nested(MAX_FORWARD_DEPTH).contains("甲: 芯"));
    let too_deep = nested(MAX_FORWARD_DEPTH + 1);
    assert!(too_deep.contains("unavailable") && !too_deep.contains('芯'), "{too_deep}");
}

#[test]
fn an_unknown_segment_keeps_its_fields_unless_they_are_too_big_to_store() {
    let kept = |data: Value| match read_segments(&json!([segment("new", data)]), &parsers()).pop() {
        Some(Segment::Unknown { data, .. }) => data,
        other => panic!("{other:?}"),
    };
    assert_eq!(kept(json!({"a": [1]})), json!({"a": [1]}));
    assert_eq!(kept((0..120).fold(json!(1), |inner, _| json!([inner]))), Value::Null);
    assert_eq!(kept("x".repeat(1 << 20).into()), Value::Null);
}
