use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::message::describe;
use liao_onebot::read_segments;
use serde_json::{Value, json};

use crate::parsers;

fn shown(card: Value) -> String {
    describe(&read_segments(&json!([{"type": "json", "data": {"data": card.to_string()}}]), &parsers()))
}

fn announcement(view: Value) -> String {
    shown(json!({"app": "com.tencent.mannounce", "prompt": "[群公告]", "meta": {"mannounce": view}}))
}

#[test]
fn an_announcement_shows_all_its_words() {
    let words = "周六八点集合。".repeat(80);
    let view = json!({"encode": 1, "title": "576k5YWs5ZGK", "text": BASE64_STANDARD.encode(&words)});
    assert_eq!(announcement(view), format!("[card: 群公告 - {words}]"));
    assert_eq!(announcement(json!({"encode": "1", "title": "576k5YWs\n5ZGK", "text": "aGk"})), "[card: 群公告 - hi]");
    assert_eq!(announcement(json!({"encode": 0, "title": "note", "text": "集合"})), "[card: note - 集合]");
    assert_eq!(announcement(json!({"encode": 1, "title": "%%%"})), "[card: [群公告]]");
}

#[test]
fn cards_with_other_names_for_their_fields_show_them() {
    let place =
        json!({"app": "com.tencent.map", "meta": {"Location.Search": {"name": "西站", "address": "莲花池东路"}}});
    assert_eq!(shown(place), "[card: 西站 - 莲花池东路]");
    let person = json!({"prompt": "推荐联系人", "meta": {"contact": {"nickname": "小满", "contact": "账号：20001"}}});
    assert_eq!(shown(person), "[card: 小满 - 账号：20001]");
}
