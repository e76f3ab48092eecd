//! The settings that an external plugin declares.

use serde_json::json;

use super::{Client, browser::Browser};
use crate::live::Live;

const MANIFEST: &str = "name = 'shop'\nversion = '1'\napi_version = '1'\ncommand = ['no-such-program']
[settings]
greeting = { type = 'string', default = 'hi', description = 'What it says', description_zh = '它说的话' }
size = { type = 'string', default = 'small', enum = ['small', 'large'] }
price = { type = 'integer', maximum = 9 }
groups.type = 'chats'
pin = { type = 'string', secret = true }
address = { type = 'string', file_only = true }";

async fn with_shop(table: &str) -> Live {
    Live::prepare(&format!("[plugins.shop]\n{table}")).await.file("plugins/shop/plugin.toml", MANIFEST)
}

#[tokio::test]
async fn the_dashboard_makes_a_form_of_them() {
    let live = with_shop("pin = 'old-secret'").await.start().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.open(&format!("http://{}/#/plugins", live.web_addr())).await;
    let field = |key: &str| format!("[title='plugins.shop.{key}']");
    browser.click(&format!("details:has({}) summary", field("size"))).await;
    assert!(browser.text(&field("greeting")).await.contains("它说的话"));
    browser.fill(&(field("greeting") + " input"), "你好").await;
    browser.fill(&(field("groups") + " input"), "30001, private-20001").await;
    browser.choose(&(field("size") + " select"), "large").await;
    browser.save(&field("size")).await;
    browser.text("text=已保存").await;
    let saved = json!({ "greeting": "你好", "groups": [30001, "private-20001"], "size": "large", "pin": "old-secret" });
    assert_eq!(live.settings()["plugins"]["shop"], saved);
    browser.close().await;
}

#[tokio::test]
async fn the_web_reads_no_secret_and_saves_only_what_the_manifest_allows() {
    let live = with_shop("pin = 'old-secret'\naddress = 'old-address'").await.start().await;
    let client = Client::operator(&live);
    assert!(!client.get("/settings").await.to_string().contains("old-"));
    let cases = [
        ("pin", json!("new"), 204),
        ("price", json!(10), 422),
        ("address", json!("elsewhere"), 403),
        ("enable", json!(false), 403),
        ("other", json!(1), 403),
    ];
    for (key, value, status) in cases {
        let edits = json!({ "edits": [{ "path": ["plugins", "shop", key], "value": value }] });
        assert_eq!(client.call("PATCH", "/settings", edits).await.0, status, "{key}");
    }
    assert_eq!(live.settings()["plugins"]["shop"], json!({ "pin": "new", "address": "old-address" }));
}

#[tokio::test]
async fn liao_check_names_a_wrong_one() {
    let output = with_shop("price = 'cheap'").await.cli(&["check"]).await;
    assert!((output.stdout + &output.stderr).contains("`plugins.shop.price` must be a whole number"));
}
