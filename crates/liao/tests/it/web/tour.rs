//! Every page, wide and narrow, with realistic data. With `LIAO_SCREENSHOTS` set to a folder, each is saved there.

use serde_json::json;

use super::{CHAT, Client, browser::Browser, scene::busy_bot};

/// A name, an address, what to click there, and something that is then visible.
const STOPS: [(&str, &str, &str, &str); 19] = [
    ("overview", "/overview", "", ".chart"),
    ("week", "/overview/7", "", "[href='#/overview/7'][aria-current]"),
    ("chats", "/chats", "", ".slim a.row"),
    ("chat", CHAT, "", ".bubble img"),
    ("why", CHAT, ".person:has-text('老周') .chip", ".timeline .tool"),
    ("beside", CHAT, ":is(.narrow-only, .sidebar summary):visible >> nth=0", ".sidebar textarea.bare"),
    ("notes", CHAT, ".sidebar .card >> nth=-1 >> h2", ".sidebar .row .tag"),
    ("search", "/chats/10001/group-30002", "header:has-text('Rust') .tools > button >> nth=0", ".filters input"),
    ("setup", "/setup", "", ".steps .done"),
    ("playground", "/playground/group", "", ".composer select"),
    ("plugins", "/plugins", ".tiles details:has(form) > summary >> nth=1", ".tiles form"),
    ("tools", "/plugins/tools", "", ".rule"),
    ("knowledge", "/knowledge", "", ".slim form"),
    ("stickers", "/stickers", "", ".gallery img"),
    ("bot", "/settings/bot", "", "[title='bot.name']"),
    ("models", "/settings/models", ".choices button >> nth=0", ".choices + div form"),
    ("behaviour", "/settings/chat", "", "[title='chat.mode']"),
    ("limits", "/settings/limits", "", "[title='limits.enable']"),
    ("login", "/settings/limits", ".toolbar button >> nth=2", ".login"),
];
const TOO_WIDE: &str = "[document.documentElement, ...document.querySelectorAll('.log, .sidebar')]
    .some((element) => element.scrollWidth > element.clientWidth)";
/// A switch is tapped by its label, and a link within a sentence is as large as its words.
const TOO_SMALL: &str = "[...document.querySelectorAll('button, input, select, textarea, summary, nav a, a.row')]
    .filter((control) => control.checkVisibility())
    .map((control) => (control.role === 'switch' ? control.closest('label') : control))
    .filter((control) => Math.min(control.offsetWidth, control.offsetHeight) < 40)
    .map((control) => control.outerHTML)";
const PICTURES_LOAD: &str = "Promise.all([...document.images].map((image) => image.decode())).then(() => true)";

async fn tour(locale: &str) {
    let live = busy_bot().await;
    for (width, height) in [(1360, 860), (375, 760)] {
        let mut browser = Browser::logged_in(&live, locale).await;
        browser.run(json!(["view", width, height, "light"])).await;
        for (name, address, click, visible) in STOPS {
            browser.visit(&live, address).await;
            if !click.is_empty() {
                browser.click(click).await;
            }
            browser.text(visible).await;
            browser.evaluate(PICTURES_LOAD).await;
            for theme in ["dark", "light"].into_iter().filter(|_| std::env::var_os("LIAO_SCREENSHOTS").is_some()) {
                browser.run(json!(["view", width, height, theme])).await;
                browser.screenshot(&format!("{locale}-{width}-{theme}-{name}")).await;
            }
            assert_eq!(browser.evaluate(TOO_WIDE).await, false, "{name} scrolls sideways");
            if width < 760 {
                assert_eq!(browser.evaluate(TOO_SMALL).await, json!([]), "{name} has controls that are hard to tap");
            }
        }
        browser.close().await;
    }
}

#[tokio::test]
async fn every_page_fits_a_desk_and_a_phone_in_chinese() {
    tour("zh-CN").await;
}

#[tokio::test]
async fn every_page_fits_a_desk_and_a_phone_in_english() {
    tour("en").await;
}

#[tokio::test]
async fn notes_schedules_agents_stickers_and_permissions_are_edited_in_place() {
    let live = busy_bot().await;
    let client = Client::operator(&live);
    let mut browser = Browser::logged_in(&live, "en").await;
    let page = |address: &str| format!("http://{}/#{address}", live.web_addr());

    browser.open(&page(CHAT)).await;
    browser.fill("role=textbox[name='Note']", "膝盖已经好了").await;
    browser.fill("role=textbox[name='Schedule']", "改到七点").await;
    browser.save("[aria-label=Note]").await;
    client.until(&format!("{CHAT}/notes"), "/0/text", "膝盖已经好了").await;
    browser.save("[aria-label=Schedule]").await;
    client.until(&format!("{CHAT}/schedules"), "/0/text", "改到七点").await;
    browser.press("Cancel").await;
    client.until(&format!("{CHAT}/schedules"), "", json!([])).await;
    browser.press("End").await;
    client.until(&format!("{CHAT}/agents"), "", json!([])).await;

    browser.fill(".tools input", "日出").await;
    browser.click(".room h1").await;
    browser.run(json!(["gone", ".message.bot"])).await;
    assert!(browser.text(".bubble").await.contains("日出"));

    browser.open(&page("/stickers")).await;
    browser.click("figure:has-text('Collected') footer button").await;
    browser.run(json!(["gone", "figure:has-text('Collected')"])).await;
    assert_eq!(client.get("/plugins/memes/kv?prefix=sticker:").await.as_array().unwrap().len(), 2);

    browser.open(&page("/plugins/tools")).await;
    browser.choose("role=combobox[name='recall']", "admin").await;
    browser.save("[aria-label=recall]").await;
    browser.text(".toast.good").await;
    assert_eq!(live.settings()["permissions"]["recall"]["level"], "admin");

    browser.open(&page("/plugins")).await;
    browser.click("role=switch[name='memes']").await;
    browser.text(".card:has([aria-label=memes]:not(:checked)) .chip:has-text('Off')").await;
    assert_eq!(live.settings()["plugins"]["memes"]["enable"], false);
    browser.close().await;
}

#[tokio::test]
async fn a_long_chat_is_paged_and_a_price_is_set_without_the_key() {
    let live = busy_bot().await;
    let mut browser = Browser::logged_in(&live, "en").await;
    let page = |address: &str| format!("http://{}/#{address}", live.web_addr());

    browser.open(&page("/chats/10001/group-30002")).await;
    browser.press("Earlier messages").await;
    browser.text(".message:nth-child(100)").await;
    live.gateway.chatter(30002, 20001, "one more");
    assert!(browser.text(".message:nth-child(101):last-child").await.contains("one more"));

    browser.open(&page("/settings/models")).await;
    browser.click(".model summary").await;
    browser.fill("role=spinbutton[name='Output']", "9.5").await;
    browser.click("form:has(.model) >> role=button[name='Save']").await;
    browser.text(".toast.good").await;
    let provider = &live.settings()["providers"][0];
    assert_eq!(provider["models"][0]["price"], json!({ "input": 2.0, "cached": 0.2, "output": 9.5 }));
    assert_eq!(provider["api_key"], "key");
    browser.close().await;
}
