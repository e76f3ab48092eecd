//! Uploading, choosing and writing personas.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{CHAT, Client, browser::Browser, column};
use crate::live::{
    GROUP, Live, USER,
    cards::{card, png_with},
};

async fn upload(client: &Client, name: &str, bytes: impl AsRef<[u8]>) -> (u16, Value) {
    client.call("POST", "/personas", json!({ "name": name, "data": STANDARD.encode(bytes) })).await
}

#[tokio::test]
async fn an_upload_names_no_path_and_replaces_nothing() {
    let live = Live::prepare("").await.file("personas/胡桃.json", "mine").start().await;
    let client = Client::operator(&live);
    let named = |name: &str| card(name).to_string().into_bytes();
    let settings = live.read("liao.toml");
    for (name, bytes, file) in [
        ("a.json", named("胡桃"), "胡桃_2.json"),
        ("again.json", named("胡桃"), "胡桃_2.json"),
        ("a.json", png_with(&[("ccv3", &card("胡桃"))]), "胡桃.png"),
        ("a.json", named("../../liao"), "liao.json"),
        ("../liao.toml", b"a text".to_vec(), "liao.md"),
        ("group-30001.md", b"a text".to_vec(), "group_30001.md"),
        ("bot.md", b"a text".to_vec(), "persona_bot.md"),
        ("..", b"a text".to_vec(), "persona.md"),
    ] {
        assert_eq!(upload(&client, name, bytes).await.1["file"], file);
        assert!(live.home().join("personas").join(file).is_file());
    }
    assert_eq!([live.read("personas/胡桃.json"), live.read("liao.toml")], ["mine", &settings]);
    assert_eq!(column(&client.get("/personas").await, "/file").len(), 8);
}

#[tokio::test]
async fn a_bad_upload_gets_its_reason_and_leaves_nothing() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    for (bytes, reason) in
        [(png_with(&[]), "只是一张图片"), (br#"{"entries": {}}"#.to_vec(), "不是角色卡"), (Vec::new(), "没有任何")]
    {
        let (status, answer) = upload(&client, "a.png", bytes).await;
        assert!(status == 422 && answer["error"].as_str().unwrap().contains(reason), "{answer}");
    }
    assert!(!live.home().join("personas").exists());
    for file in ["../liao.toml", "gone.md"] {
        assert_eq!(client.call("PUT", "/persona/file", json!({ "file": file })).await.0, 422);
        assert_eq!(client.call("POST", "/personas/copies", json!({ "file": file })).await.0, 422);
    }
}

#[tokio::test]
async fn writing_a_persona_harms_no_card_and_nothing_in_the_library() {
    let card = png_with(&[("chara", &card("胡桃"))]);
    for (file, bytes) in [("card.png", &card[..]), ("personas/card.png", &card), ("personas/cat.md", b"a cat")] {
        let live = Live::prepare(&format!("bot.persona_file = '{file}'")).await.file(file, bytes).start().await;
        let client = Client::operator(&live);
        client.ok("PUT", "/persona", json!({ "text": "a cook", "name": "阿厨", "aliases": ["大厨"] })).await;
        assert_eq!(client.call("PUT", "/persona", json!({ "text": "{\"first_mes\": " })).await.0, 422);
        let form = client.get(&format!("{CHAT}/settings")).await;
        assert_eq!(
            json!([form["persona"], form["persona_name"], form["persona_aliases"]]),
            json!(["a cook", "阿厨", ["大厨"]])
        );
        assert_eq!(fs::read(live.home().join(file)).unwrap(), bytes);
    }
}

#[tokio::test]
async fn a_large_uploaded_card_comes_back_from_a_backup() {
    let mut live = Live::prepare("").await.spawn().await;
    let client = Client::operator(&live);
    let bytes = png_with(&[("chara", &card("胡桃")), ("padding", &json!("x".repeat(2 << 20)))]);
    assert_eq!(upload(&client, "a.png", &bytes).await.0, 200);
    live.stop().await;
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("backup.tar").display().to_string();
    assert!(live.cli(&["backup", &archive]).await.success);
    let home = folder.path().join("home");
    let restored = live.cli(&["--home", home.to_str().unwrap(), "restore", &archive]).await;
    assert!(restored.success, "{restored:?}");
    assert_eq!(fs::read(home.join("personas/胡桃.png")).unwrap(), bytes);
}

#[tokio::test]
async fn a_sessions_options_cannot_widen_its_rights_or_its_budget() {
    let live = Live::prepare("").await.start().await;
    for options in [json!({ "permissions": { "bash": "anyone" } }), json!({ "daily_cost": 0 })] {
        assert_eq!(Client::operator(&live).call("POST", "/sessions", json!({ "options": options })).await.0, 400);
    }
}

#[tokio::test]
async fn a_card_is_uploaded_and_given_to_one_group_in_the_browser() {
    let live = Live::prepare("").await.file("plain.png", png_with(&[]));
    let live = live.file("card.png", png_with(&[("chara", &card("胡桃"))])).start().await;
    live.gateway.group(GROUP, USER).text("早").with("group_name", "爬山群").push();
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.click("a.row:has-text('爬山群')").await;

    browser.run(json!(["upload", ".persona [type=file]", live.home().join("plain.png")])).await;
    assert!(browser.text(".toast.bad").await.contains("里面没有角色卡"));
    browser.run(json!(["upload", ".persona [type=file]", live.home().join("card.png")])).await;
    browser.text(".persona .hint:has-text('叫它：胡桃')").await;
    browser.text(".persona .tag:has-text('未保存')").await;
    assert!(live.settings()["chats"].is_null());
    browser.press("保存人设").await;
    browser.text(".toast:has-text('已保存')").await;
    live.gateway.chatter(GROUP, USER, "胡桃，在吗");
    assert!(live.model.request(0).await.system().contains("往生堂"));

    // A draft outlasts the page, and Escape goes back to what is in force.
    let name = "role=textbox[name='人设的名字']";
    let shown = "document.querySelector('.persona input').value";
    browser.fill(name, "堂主").await;
    browser.click(".menu a[href='#/settings']").await;
    browser.text("[title='bot.name']").await;
    assert_eq!(browser.evaluate(shown).await, "");
    browser.evaluate("history.back()").await;
    browser.text(".sidebar .persona .tag:has-text('未保存')").await;
    assert_eq!(browser.evaluate(shown).await, "堂主");
    browser.run(json!(["key", name, "Escape"])).await;
    assert_eq!(browser.evaluate(shown).await, "胡桃");

    browser.fill(name, "堂主").await;
    browser.run(json!(["key", name, "Enter"])).await;
    browser.run(json!(["gone", ".persona .tag"])).await;
    live.gateway.chatter(GROUP, USER + 1, "堂主，钟离是谁");
    let renamed = live.model.request(1).await;
    assert!(
        renamed.system().contains("堂主是往生堂的") && renamed.last_user().contains("客卿"),
        "it keeps its lorebook"
    );

    browser.fill("role=textbox[name='人设']", "一只猫").await;
    browser.press("保存人设").await;
    browser.run(json!(["gone", ".persona .tag"])).await;
    assert_eq!(live.read("personas/group-30001.md"), "---\nname: 堂主\n---\n一只猫\n");
    browser.choose("role=combobox[name='从人设库选择']", "胡桃.png").await;
    browser.press("保存人设").await;
    browser.run(json!(["gone", ".persona .tag"])).await;
    assert_eq!(live.settings()["chats"]["group-30001"]["persona_file"], "personas/胡桃.png");
    browser.close().await;
}
