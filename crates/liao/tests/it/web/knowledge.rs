//! The knowledge bases in the API and in the dashboard.

use serde_json::{Value, json};

use super::{Client, browser::Browser};
use crate::live::Live;

const FILES: &str = "/plugins/knowledge/bases/faq/files";

#[tokio::test]
async fn an_upload_chooses_no_path_and_replaces_nothing_unasked() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let settings = live.read("liao.toml");
    let hello = |name: &str| json!({ "name": name, "data": "aGVsbG8=" });
    assert_eq!(client.ok("POST", FILES, hello("../../liao.toml")).await["name"], "liao.toml");
    assert_eq!((live.read("knowledge/faq/liao.toml"), live.read("liao.toml")), ("hello".into(), settings));

    let refused = [
        (FILES, hello("liao.toml"), 409),
        (FILES, hello(".."), 400),
        ("/plugins/knowledge/bases/..%2F/files", hello("a.md"), 400),
        (FILES, json!({ "name": "a.md", "data": "!" }), 400),
        (FILES, json!({ "name": "a.md", "data": "aGVsbG8=", "size": 10, "offset": 5, "upload": 1 }), 400),
        (FILES, json!({ "name": "a.md", "data": "", "size": 100_000_001 }), 400),
    ];
    for (path, body, status) in refused {
        assert_eq!(client.call("POST", path, body.clone()).await.0, status, "{body}");
    }
    client.until("/plugins/knowledge/bases", "/bases/0/files", 1).await;
    assert_eq!(Client::with_token(&live, "wrong").call("GET", FILES, Value::Null).await.0, 401);
}

#[tokio::test]
async fn a_base_is_made_filled_tried_and_attached_in_chinese() {
    let live = Live::prepare("").await.start().await;
    let outside = tempfile::tempdir().unwrap();
    let path = |name: &str| outside.path().join(name);
    std::fs::write(path("问答.md"), "# 售后\n问：怎么退款？\n答：<b>七天</b>内找客服。\n\n问：能开票吗？\n答：能。")
        .unwrap();
    // It takes three requests.
    let long = format!("{}\n结尾的暗号是芝麻开门。", "\n".repeat(1_500_000));
    std::fs::write(path("长.txt"), &long).unwrap();
    std::fs::write(path("照片.png"), b"\x89PNG\r\n\x1a\n\0\0\0\0").unwrap();
    let mut browser = Browser::logged_in(&live, "zh-CN").await;

    browser.click("role=link[name='知识库']").await;
    browser.fill("role=textbox[name='名字']", "售后 FAQ").await;
    browser.press("新建").await;
    let files = ["问答.md", "长.txt", "照片.png"].map(path);
    browser.run(json!(["upload", "input[type=file]", files])).await;
    assert_eq!(browser.text(".file:has-text('问答.md') .chip.good").await, "2 段");
    assert!(browser.text(".file:has-text('照片.png') .chip.bad").await.contains("不是能读的文档"));
    browser.click(".file:has-text('长.txt') b").await;
    assert_eq!(browser.text(".file .passage p").await, "结尾的暗号是芝麻开门。");
    assert_eq!(live.read("knowledge/售后 FAQ/长.txt"), long);

    browser.fill("role=textbox[name='问题']", "我要退款").await;
    browser.press("搜索").await;
    assert!(browser.text(".passage:has(.chip.good)").await.contains("<b>七天</b>"));
    browser.click("role=switch").await;
    browser.text("text=默认用于所有会话").await;
    assert_eq!(live.settings()["chat"]["knowledge"], json!(["售后 FAQ"]));
    for (width, height, theme) in [(375, 760, "dark"), (1360, 860, "light")] {
        browser.run(json!(["view", width, height, theme])).await;
        if let Ok(folder) = std::env::var("LIAO_SCREENSHOTS") {
            browser.run(json!(["screenshot", format!("{folder}/{width}-knowledge.png")])).await;
        }
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth").await, width);
    }

    browser.click(".file:has-text('照片.png') >> role=button[name='删除']").await;
    browser.run(json!(["gone", ".file:has-text('照片.png')"])).await;
    browser.press("删除这个知识库").await;
    browser.text("text=还没有知识库").await;
    assert!(!live.home().join("knowledge/售后 FAQ").exists());
    browser.close().await;
}
