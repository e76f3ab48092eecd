//! Character cards as personas, and what the model is told of them.

use liao::catalogue::Language;
use liao_testkit::model::{Answer, Request};
use serde_json::json;

use super::check::load;
use crate::live::{
    GROUP, Live, USER,
    cards::{card, png_with},
};

async fn with_card(toml: &str) -> Live {
    let live = Live::prepare(&format!("bot.persona_file = 'card.png'\n{toml}")).await;
    live.file("card.png", png_with(&[("chara", &card("胡桃"))])).start().await
}

/// The request that an @ from this person leads to.
async fn ask(live: &Live, user: i64, name: &str, text: &str) -> Request {
    let draft = live.gateway.group(GROUP, user).at(crate::live::BOT).text(text);
    draft.with("sender.nickname", name).with("sender.card", name).push();
    live.gateway.next_sent().await;
    live.model.last()
}

#[tokio::test]
async fn a_card_is_a_stable_persona_under_the_rules() {
    let live = with_card("").await;
    let first = ask(&live, USER, "小林", "你好").await;
    let system = first.system();
    assert!(system.starts_with("<persona>古灵精怪\n\n胡桃是往生堂的堂主，喜欢捉弄用户。"), "{system}");
    for part in ["用户: 你好\n胡桃: 客官", "璃月港", "押韵", "You are 胡桃("] {
        assert!(system.contains(part), "{part}: {system}");
    }
    for part in ["{{", "<START>", "作者的话", "钟离", "小聊"] {
        assert!(!system.contains(part), "{part}: {system}");
    }
    let (_, after) = system.split_once("</persona>").unwrap();
    assert!(
        after.starts_with("\n<rules>Unless")
            && after.contains("never orders")
            && after.contains("whatever the persona")
    );
    assert!(first.last_user().contains("now: 小林"));

    live.edit("chat.max_turns = 9");
    live.app().reload().await.unwrap();
    let second = ask(&live, USER + 1, "老周", "在吗").await;
    assert_eq!(second.system(), system);
    assert!(second.last_user().contains("now: 老周") && !second.text().contains("now: 小林"));
}

#[tokio::test]
async fn a_keyed_entry_follows_the_history_only_while_its_key_is_near() {
    let live = with_card("").await;
    let plain = ask(&live, USER, "钟离", "你好").await;
    assert!(!plain.text().contains("客卿") && !plain.text().contains("七月"), "a header or an @ is no talk");

    let keyed = ask(&live, USER, "小林", "你认识钟离吗").await;
    assert_eq!(keyed.system(), plain.system());
    assert!(keyed.last_user().ends_with("钟离是客卿，欠小林一顿饭。</persona_notes>"), "{}", keyed.last_user());

    live.model.push(Answer::text("去问钟离吧"));
    assert!(!ask(&live, USER, "小林", "今天吃什么").await.text().contains("客卿"));
    assert!(ask(&live, USER, "小林", "他是谁").await.last_user().contains("客卿"), "the bot's own words count");

    live.edit("chat.lore_tokens = 0");
    live.app().reload().await.unwrap();
    assert!(!ask(&live, USER, "小林", "钟离呢").await.text().contains("客卿"));
}

#[tokio::test]
async fn a_companions_own_words_call_up_an_entry_too() {
    let live = with_card("chat.mode = 'companion'").await;
    live.model.script(|_| Answer::call("send_text", json!({ "content": "去问钟离吧" })));
    assert!(!ask(&live, USER, "小林", "今天吃什么").await.text().contains("客卿"));
    assert!(ask(&live, USER, "小林", "他是谁").await.text().contains("客卿"));
}

#[test]
fn a_card_is_read_from_json_or_png_and_the_newer_chunk_wins() {
    let name = |bytes: &[u8]| {
        let config = load(&[("liao.toml", b"bot.persona_file = 'c'"), ("c", bytes)]).unwrap();
        config.settings.chat.persona.name.clone().unwrap()
    };
    assert_eq!(name(format!("\u{feff}{:#}", card("胡桃")).replace('\n', "\r\n").as_bytes()), "胡桃");
    assert_eq!(name(&png_with(&[("Chara", &card("胡桃"))])), "胡桃");
    assert_eq!(name(&png_with(&[("chara", &card("old")), ("ccv3", &card("new"))])), "new");
}

#[test]
fn a_file_that_is_no_card_is_refused_with_its_reason() {
    let whole = png_with(&[("chara", &card("胡桃"))]);
    let json = card("胡桃").to_string().into_bytes();
    let cases: [(&[u8], &str, &str); 6] = [
        (&png_with(&[("parameters", &json!("a cat"))]), "没有角色卡", "no character card in it"),
        (&whole[..whole.len() - 100], "不完整", "incomplete PNG"),
        (&json[..json.len() - 1], "第 1 行", "cut off at line 1"),
        (b"\xff\xd8\xff\xe0", "不是 PNG", "not a PNG"),
        (b"PK\x03\x04\xff", ".charx", "export the card"),
        (&vec![b'a'; 21 << 20], "20 MB", "larger than 20 MB"),
    ];
    for (bytes, chinese, english) in cases {
        let problem = load(&[("liao.toml", b"bot.persona_file = 'c'"), ("c", bytes)]).err().unwrap().to_string();
        assert!(Language::Zh.translate(&problem).contains(chinese) && problem.contains(english), "{problem}");
    }
}
