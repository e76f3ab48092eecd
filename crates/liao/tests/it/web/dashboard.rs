//! What an operator does in the dashboard, and how many steps it takes.

use liao::{App, Home};
use liao_testkit::{
    gateway::Gateway,
    model::{Answer, FakeModel},
};
use serde_json::json;

use super::{Client, browser::Browser};
use crate::live::{BOT, GROUP, Live, USER, WEB_TOKEN};

const CLIPBOARD: &str = "navigator.clipboard.readText()";

#[tokio::test]
async fn set_up_takes_eight_steps_at_most() {
    let home = tempfile::tempdir().unwrap();
    let model = FakeModel::start().await;
    let gateway = Gateway::new(BOT);
    let only_free_ports = "[onebot]\nlisten = '127.0.0.1:0'\n[web]\nlisten = '127.0.0.1:0'\n";
    std::fs::write(home.path().join("liao.toml"), only_free_ports).unwrap();
    let app = App::builder(Home::at(home.path()).unwrap()).start().await.unwrap();
    let mut browser = Browser::start("en");

    browser.open(&app.web().unwrap().login_link()).await;
    browser.press("DeepSeek").await;
    // Only the test needs this step: a preset brings its address.
    browser.fill("role=textbox[name='Address']", model.url()).await;
    browser.fill("input[type=password]", "sk-pasted").await;
    browser.press("Test and save").await;
    browser.text(".steps > .done:nth-child(1)").await;
    assert_eq!(model.last().key(), "sk-pasted");

    browser.press("Copy URL").await;
    let url = browser.evaluate(CLIPBOARD).await;
    assert_eq!(url, format!("ws://{}/onebot/v11/ws", app.onebot_addr().unwrap()));
    browser.press("Copy Token").await;
    gateway.connect(url.as_str().unwrap(), browser.evaluate(CLIPBOARD).await.as_str().unwrap()).await;
    browser.text(".steps > .done:nth-child(2)").await;

    model.push(Answer::text("Hello there"));
    gateway.whisper(USER, "hello");
    browser.steps += 1;
    assert_eq!(gateway.next_sent().await.text(), "Hello there");
    browser.text(".steps > .done:nth-child(3)").await;
    assert!(browser.steps <= 8, "{} steps", browser.steps);
    browser.close().await;
    app.shutdown().await;
}

#[tokio::test]
async fn the_reason_for_silence_is_two_clicks_away() {
    let live = Live::prepare("").await.start().await;
    live.model.script(|_| Answer::error(402, "Insufficient Balance"));
    live.gateway.group(GROUP, USER).at(BOT).text("在吗").with("group_name", "爬山群").push();
    Client::operator(&live).until("/runs", "/0/outcome/kind", "provider_failed").await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;

    browser.click("a.row:has-text('爬山群') >> nth=0").await;
    browser.click(".message.person button").await;
    let why = browser.text(".why").await;
    assert!(["模型调用失败", "Insufficient Balance", "tasks", "fake/actor"].iter().all(|it| why.contains(it)), "{why}");
    assert_eq!(browser.steps, 2);
    browser.close().await;
}

#[tokio::test]
async fn shadow_mode_is_a_switch_and_its_remarks_are_marked() {
    let eager = "chat.mode = 'companion'\nchat.gate = { pause_seconds = 0, base_bypass_probability = 1 }";
    let live = Live::prepare(eager).await.start().await;
    live.model.script(|_| Answer::call("pass_and_wait", json!({})));
    live.gateway.group(GROUP, USER).text("早").with("group_name", "爬山群").push();
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.click("a.row:has-text('爬山群') >> nth=0").await;
    browser.click("role=switch[name=/影子模式/]").await;
    browser.click("form:has(select) >> role=button[name='保存']").await;
    browser.text(".toast.good").await;
    assert_eq!(live.settings()["chats"]["group-30001"]["shadow"], true);

    live.model.push(Answer::call("send_text", json!({ "content": "记得带伞" })));
    live.gateway.group(GROUP, USER).text("明天去爬山").push();
    let remark = browser.text(".message.shadow").await;
    assert!(remark.contains("记得带伞") && remark.contains("群里看不到"), "{remark}");
    browser.click(".message.person button:has-text('影子模式')").await;
    assert!(browser.text(".why:visible").await.contains("chats.group-30001.shadow"));
    assert!(live.gateway.sent().is_empty());
    browser.close().await;
}

#[tokio::test]
async fn one_groups_persona_changes_in_three_steps() {
    let live = Live::prepare("").await.start().await;
    live.gateway.group(GROUP, USER).text("早").with("group_name", "爬山群").push();
    let mut browser = Browser::logged_in(&live, "zh-CN").await;

    browser.click("a.row:has-text('爬山群')").await;
    browser.fill("role=textbox[name='人设']", "你是一只登山猫。").await;
    browser.press("保存人设").await;
    browser.text(".toast.good").await;
    assert_eq!(browser.steps, 3);
    live.gateway.mention(GROUP, USER, "你是谁");
    assert!(live.model.request(0).await.system().contains("登山猫"));
    live.gateway.mention(GROUP + 1, USER, "你是谁");
    assert!(!live.model.request(1).await.system().contains("登山猫"));

    // The other settings beside the conversation are this chat's alone too.
    browser.choose("role=combobox[name='模式']", "companion").await;
    browser.click("form:has(select) >> role=button[name='保存']").await;
    let chats = async || Some(()).filter(|()| live.settings()["chats"]["group-30001"]["mode"] == "companion");
    crate::live::eventually("the mode is saved", chats).await;
    assert_eq!(live.settings()["chats"]["group-30001"].as_object().unwrap().len(), 2, "only what was changed");
    browser.close().await;
}

#[tokio::test]
async fn markup_in_a_message_or_a_name_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script><b id=made>";
    let live = Live::prepare("").await.start().await;
    live.model.script(|_| Answer::error(400, MARKUP));
    let draft = || live.gateway.group(GROUP, USER).with("sender.card", MARKUP).with("group_name", MARKUP);
    let first = draft().text(MARKUP).push();
    let mut browser = Browser::logged_in(&live, "en").await;
    let made = "document.querySelectorAll('#made, body script, img[src=x]').length";

    assert!(browser.text("a.row").await.contains(MARKUP));
    assert_eq!(browser.evaluate(made).await, 0);
    browser.click("a.row").await;
    assert_eq!(browser.text(".room h1").await, MARKUP);
    assert_eq!(browser.text(".message bdi").await, MARKUP);
    assert_eq!(browser.text(".message .bubble").await, MARKUP);

    // It arrives while the page is open, as a quote and as a provider's error.
    draft().reply(first).at(BOT).text("and?").push();
    assert!(browser.text(".bubble blockquote").await.contains(MARKUP));
    browser.click(".message:has-text('and?') .chip.bad").await;
    assert!(browser.text(".why").await.contains(MARKUP));
    assert_eq!(browser.evaluate(made).await, 0);
    browser.close().await;
}

#[tokio::test]
async fn the_token_logs_in_and_the_playground_answers_a_group() {
    let live = Live::prepare("").await.start().await;
    let mut browser = Browser::start("en");
    browser.open(&format!("http://{}/#/playground/group", live.web_addr())).await;
    browser.fill("input[type=password]", WEB_TOKEN).await;
    browser.press("Log in").await;

    browser.click("role=switch[name='@ the bot']").await;
    browser.fill(".composer textarea", "I like tea").await;
    browser.press("Send").await;
    browser.text(".message:has-text('I like tea'):has-text('Not addressed')").await;
    assert_eq!(browser.evaluate("document.cookie").await, "");

    live.model.push(Answer::text("Tea, I hear"));
    browser.choose("role=combobox[name='Speaker']", "Blue whale").await;
    browser.click("role=switch[name='@ the bot']").await;
    browser.fill(".composer textarea", "What does the fox like?").await;
    browser.press("Send").await;
    let answer = browser.text(".message.bot .bubble").await;
    assert!(answer.starts_with("Blue whale: @小聊") && answer.ends_with("like?\nTea, I hear"), "{answer}");
    let shown = live.model.last().text();
    assert!(shown.contains("|Red fox|1001|") && shown.contains("|Blue whale|1002|"), "{shown}");
    assert!(live.gateway.sent().is_empty());

    browser.press("Log out").await;
    browser.text(".login").await;
    browser.close().await;
}

#[tokio::test]
async fn a_refused_key_shows_although_a_fallback_answers() {
    let refusing = FakeModel::start().await;
    refusing.script(|_| Answer::error(401, "Incorrect API key"));
    let live = Live::prepare("").await.start().await;
    let mut browser = Browser::logged_in(&live, "en").await;
    browser.open(&format!("http://{}/#/settings/models", live.web_addr())).await;
    browser.press("Other").await;
    let new = "form:has-text('Save untested')";
    browser.fill(&format!("{new} >> role=textbox[name='Address']"), refusing.url()).await;
    browser.fill(&format!("{new} >> .model input >> nth=0"), "big").await;
    browser.press("Save untested").await;
    browser.text(".toast.good").await;
    assert!(refusing.requests().is_empty());

    live.edit("tasks.actor = ['custom/big', 'fake/actor']");
    live.app().reload().await.unwrap();
    live.gateway.whisper(USER, "hello");
    live.gateway.next_sent().await;
    browser.open(&format!("http://{}/#/overview", live.web_addr())).await;
    let row = browser.text(".row:has-text('Last call failed')").await;
    assert!(row.contains("custom/big") && row.contains("Incorrect API key"), "{row}");
    browser.close().await;
}
