//! The time zone, lists of words and a damaged database, in the dashboard.

use serde_json::json;

use super::{Client, browser::Browser};
use crate::{
    app::damage::{damage, root_of},
    live::{Live, USER},
};

#[tokio::test]
async fn set_up_asks_for_the_time_zone() {
    let live = Live::prepare("bot.time_zone = 'Asia/Shanghai'").await.start().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.open(&format!("http://{}/#/setup", live.web_addr())).await;
    assert!(browser.text(".card:has-text('哪个时区')").await.contains("Asia/Shanghai"));
    browser.fill("role=textbox[name='时区']", "Europe/Berlin").await;
    browser.press("用这个时区").await;
    Client::operator(&live).until("/status", "/time_zone", "Europe/Berlin").await;
    browser.close().await;
}

#[tokio::test]
async fn words_typed_on_one_line_become_items_and_a_stored_phrase_stays() {
    let live = Live::prepare("bot.aliases = ['喂，你']").await.start().await;
    let mut browser = Browser::logged_in(&live, "en").await;
    browser.open(&format!("http://{}/#/settings", live.web_addr())).await;
    browser.fill("[title='bot.aliases'] textarea", "喂，你\n聊聊，小助手、阿聊").await;
    browser.save("[title='bot.aliases']").await;
    browser.text("text=Saved, and in force").await;
    assert_eq!(live.settings()["bot"]["aliases"], json!(["喂，你", "聊聊", "小助手", "阿聊"]));
    browser.close().await;
}

#[tokio::test]
async fn the_overview_tells_of_damage_and_its_remedy() {
    let mut live = Live::prepare("").await.start().await;
    live.stop().await;
    damage(&live, &root_of("transcript"));
    let live = live.start().await;
    live.gateway.whisper(USER, "hello");
    Client::operator(&live).until("/status", "/store_damaged", true).await;
    let mut browser = Browser::logged_in(&live, "en").await;
    let warning = browser.text("[role=alert]:has-text('damaged')").await;
    assert!(warning.contains("liao backup") && warning.contains("liao restore"), "{warning}");
    browser.close().await;
}
