//! The page of stickers, in Chinese.

use serde_json::json;

use super::{Client, browser::Browser, scene::busy_bot};

const STICKERS: &str = "/plugins/memes/stickers";
const DESCRIPTION: &str = "role=textbox[name='描述']";
const TAGS: &str = "role=textbox[name='标签']";
const TYPED: &str = "document.querySelector('figure textarea').value";

#[tokio::test]
async fn a_collected_sticker_shows_its_sources_and_is_edited_shared_and_removed() {
    let live = busy_bot().await;
    let client = Client::operator(&live);
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    let page = format!("http://{}/#/stickers", live.web_addr());
    browser.open(&page).await;
    browser.fill("input[type=search]", "#难过").await;
    browser.click("summary:has-text('自动收集')").await;
    let sources = browser.text("figure details").await;
    assert!(sources.contains("<b>老周 (20002)") && sources.contains("群 30001"), "{sources}");

    browser.fill(DESCRIPTION, "写错了").await;
    browser.run(json!(["key", DESCRIPTION, "Escape"])).await;
    assert_eq!(browser.evaluate(TYPED).await, "委屈");
    browser.fill(DESCRIPTION, "装委屈").await;
    browser.open(&page.replace("stickers", "plugins")).await;
    browser.text(".tiles").await;
    browser.open(&page).await;
    browser.text("figure .tag:has-text('未保存')").await;
    if let Ok(folder) = std::env::var("LIAO_SCREENSHOTS") {
        browser.click("summary:has-text('自动收集')").await;
        browser.run(json!(["screenshot", format!("{folder}/sticker-draft.png")])).await;
    }
    browser.fill("input[type=search]", "#难过").await;
    assert_eq!(browser.evaluate(TYPED).await, "装委屈");

    browser.fill(TAGS, "一 二 三 四 五 六").await;
    browser.press("保存").await;
    assert!(browser.text("figure .warning").await.contains("最多 5 个标签"));
    browser.fill(TAGS, "#难过 #撒娇").await;
    browser.run(json!(["key", TAGS, "Enter"])).await;
    browser.text(".toast.good").await;
    assert_eq!(client.get(STICKERS).await[0]["description"], "装委屈");
    // Another tab's change to another field stays.
    let id = client.get(STICKERS).await[0]["id"].as_str().unwrap().to_owned();
    client.ok("PATCH", &format!("{STICKERS}/{id}"), json!({ "description": "别处改的" })).await;
    browser.click("role=switch[name='所有会话可用']").await;
    browser.press("保存").await;
    let sticker = &client.until(STICKERS, "/0/shared", true).await[0];
    assert!(sticker["description"] == "别处改的" && sticker["tags"] == json!(["难过", "撒娇"]), "{sticker}");

    browser.run(json!(["gone", "figure .tag"])).await;
    browser.press("删除").await;
    browser.text(".empty:has-text('没有符合的表情')").await;
    assert_eq!(client.get(STICKERS).await.as_array().unwrap().len(), 2);
    browser.close().await;
}
