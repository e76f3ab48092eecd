//! What the dashboard says of the bot is true.

use liao_testkit::{
    gateway::{Gateway, Handling},
    model::Answer,
};
use serde_json::json;

use super::{CHAT, Client, browser::Browser};
use crate::live::{ADMIN, BOT, GROUP, Live, USER};

const COMPOSER: &str = ".composer textarea";

async fn say(browser: &mut Browser, text: &str) {
    browser.fill(COMPOSER, text).await;
    browser.key(COMPOSER, "Enter").await;
}

#[tokio::test]
async fn set_up_tells_of_a_wrong_token_and_a_refused_key_and_remembers_an_answer() {
    let mut live = Live::prepare("").await.spawn().await;
    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/setup").await;
    let hint = browser.shows(".steps .hint", "Docker").await;
    assert!(hint.split('"').nth(1).unwrap().parse::<std::net::SocketAddr>().is_ok(), "{hint}");
    let headers = [("authorization", "Bearer mistyped"), ("x-self-id", "10002")];
    assert!(Gateway::new(BOT + 1).dial(&live.gateway_url(), &headers).await.is_err());
    browser.shows(".steps .warning", "它的 Token 不对").await;

    live.model.script(|_| Answer::error(401, "Incorrect API key"));
    live.gateway.whisper(USER, "hello");
    live.gateway.sent_containing("抱歉").await;
    browser.shows(".steps > :nth-child(3):not(.done) a.row", "密钥被拒绝").await;
    browser.screenshot("setup-troubles").await;

    live.model.script(|_| Answer::text("你好"));
    live.gateway.whisper(USER, "hello again");
    browser.text(".steps > .done:nth-child(3)").await;
    live.stop().await;
    let _live = live.spawn().await;
    browser.run(json!(["reload"])).await;
    browser.shows(".steps > .done:nth-child(3)", "它回答了").await;
    browser.gone(".steps .warning:visible").await;
    browser.close().await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn plugins_and_servers_show_their_state_as_it_changes() {
    use crate::mcp::{fixture, hook, python, with_puppet};

    let servers = format!(
        "[plugins.mcp.servers]\ntypo.command = 'no-such-program'\ngood = {{ command = {:?}, args = ['-S', {:?}] }}",
        python(),
        fixture("puppet.py")
    );
    let live = with_puppet(&servers, &hook("before_request", "")).await.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/plugins").await;
    browser.shows(".row:has-text('typo'):has(.chip.bad)", "无法启动 `no-such-program`").await;
    browser.shows(".row:has(.chip.good)", "good__act").await;
    let card = ".tiles .card:has(h2:has-text('puppet'))";
    browser.shows(&format!("{card} .chip.good"), "运行中").await;

    live.gateway.whisper(USER, "fail");
    browser.shows(&format!("{card}:has(.chip.bad) .warning"), "最近一次调用 `hook` 失败了").await;
    browser.screenshot("plugin-troubles").await;
    live.gateway.whisper(USER, "hello");
    browser.text(&format!("{card} .chip.good")).await;
    live.write("plugin-data/puppet/broken", "");
    live.gateway.whisper(USER, "crash");
    browser.shows(&format!("{card}:has(.chip.bad) .warning"), "last words").await;
    live.edit("plugins.puppet.enable = false");
    browser.shows(&format!("{card} .chip"), "已关闭").await;
    browser.close().await;
}

#[tokio::test]
async fn the_overview_tells_a_mistake_from_a_change_that_awaits_a_restart() {
    let live = Live::prepare("").await.spawn().await;
    let client = Client::operator(&live);
    live.edit("onebot.catch_up = false");
    client.until("/settings/problems", "/awaiting_restart/0", "onebot.catch_up").await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.shows(".warning.warn", "重启 liao 后生效：onebot.catch_up").await;
    assert!(!browser.text("main").await.contains("有错"));

    live.edit("chat.moed = 'companion'");
    live.process().logged("chat.moed").await;
    browser.run(json!(["reload"])).await;
    browser.shows("[role=alert]", "`chat.moed`: 没有这个设置项；是不是 `mode`？").await;
    browser.close().await;
}

#[tokio::test]
async fn every_model_is_tested_a_test_is_cancelled_and_a_fallback_is_chosen() {
    let live = Live::prepare("tasks.actor = []").await.spawn().await;
    live.model.script(|request| match request.model() {
        "actor" => Answer::text("OK"),
        "judge" => Answer::error(401, "Incorrect API key"),
        _ => Answer::hang(),
    });
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/settings/models").await;
    browser.press("测试").await;
    browser.shows(".tested:has-text('actor')", "能用").await;
    browser.shows(".tested:has-text('judge')", "服务商 `fake` 的密钥被拒绝了").await;
    browser.shows(".tested:has-text('helper')", "测试中").await;
    browser.press("取消测试").await;
    browser.shows(".tested:has-text('helper')", "已取消").await;

    let talking = "[title='tasks.actor']";
    for model in ["fake/judge", "fake/helper"] {
        browser.choose(&format!("{talking} select"), model).await;
    }
    browser.press("fake/helper 往前排").await;
    browser.screenshot("fallbacks").await;
    browser.save(talking).await;
    browser.settled(talking).await;
    assert_eq!(live.settings()["tasks"]["actor"], json!(["fake/actor", "fake/helper", "fake/judge"]));
    browser.close().await;
}

#[tokio::test]
async fn a_line_that_is_said_is_sent_once_or_stays_in_sight() {
    let live = Live::prepare("").await.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, CHAT).await;
    live.gateway.script("send_msg", |_| Handling::Withhold);
    for line in ["一", "二"] {
        say(&mut browser, line).await;
        browser.holds(COMPOSER, "").await;
    }
    live.gateway.sent_containing("一").await;
    live.gateway.script("send_msg", |_| Handling::Usual);
    live.gateway.release();
    browser.shows(".message.bot:last-child .bubble", "二").await;

    live.gateway.disconnect();
    Client::operator(&live).until("/status", "/accounts/0/connected", false).await;
    say(&mut browser, "三").await;
    browser.shows(".queued:has-text('三')", "等待发送").await;
    browser.screenshot("queued").await;
    live.gateway.connect(&live.gateway_url(), crate::live::GATEWAY_TOKEN).await;
    browser.shows(".message.bot .bubble", "三").await;
    browser.gone(".queued").await;

    live.gateway.mute(GROUP, BOT, 600);
    live.gateway.mention(GROUP, USER, "还在吗");
    browser.shows(".message .chip", "禁言").await;
    say(&mut browser, "四").await;
    browser.shows(".toast.bad", "没有发出").await;
    browser.holds(COMPOSER, "四").await;
    assert_eq!(live.gateway.sent().iter().map(|sent| sent.text()).collect::<Vec<_>>(), ["一", "二", "三"]);
    browser.close().await;
}

#[tokio::test]
async fn budgets_and_failures_are_told_as_they_are() {
    let toml = "limits = { enable = true, daily_cost = 1.0 }\ntasks.gate = ['fake/judge']
        chat = { mode = 'companion', enable_programmatic_controller = false, gate.pause_seconds = 0 }";
    let live = Live::prepare(toml).await.spawn().await;
    let client = Client::operator(&live);
    live.model.script(|request| match request.model() {
        "judge" => Answer::error(400, "no such model"),
        _ => Answer::call("send_text", json!({ "content": "发不出的话" })),
    });
    live.gateway.script("send_msg", |_| Handling::Fail("风控".into()));
    live.gateway.chatter(GROUP, USER, "明天去爬山吧");
    client.until("/failures", "/0/why/setting", "tasks.gate").await;
    live.gateway.mention(GROUP, USER, "在吗");
    // The model tries until it has used up its steps, which is a failure too.
    client.until("/failures", "/2/why/setting", "tasks.gate").await;

    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.shows(".card:has-text('今日额度') .warning", "fake/actor、fake/judge 没有填价格").await;
    browser.click(".tabs >> text=今天").await;
    browser.shows("h2:has-text('花费最多')", "今天").await;
    browser.shows("a.row:has-text('发送被平台拒绝')", "风控").await;
    browser.screenshot("failures").await;
    browser.click("a.row:has-text('没能判断是否插话')").await;
    browser.shows(".target:has-text('明天去爬山吧') .why", "判断模型调用失败").await;
    browser.shows(".sidebar .budget", "/ 0.75").await;
    browser.shows(".sidebar .hint", "四分之三").await;
    browser.close().await;
}

#[tokio::test]
async fn the_playground_says_why_it_joined_in_resets_fully_and_alerts_nobody() {
    let toml =
        "limits.enable = true\ntasks.gate = ['fake/judge']\n[chat]\nmode = 'companion'\nfollow_ups.enable = false
        enable_programmatic_controller = false\ngate.pause_seconds = 0\ntalkativeness.unprompted_per_hour = 1";
    let live = Live::prepare(toml).await.spawn().await;
    live.model.script(|request| match request.model() {
        "judge" => Answer::text(r#"{"should_respond": true, "reason": "有人问路"}"#),
        _ => Answer::call("send_text", json!({ "content": "走东线" })),
    });
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/playground/group").await;
    browser.click("role=switch[name='@ 机器人']").await;
    say(&mut browser, "哪条路好走").await;
    browser.click(".message.bot .chip").await;
    browser.shows(".message.bot .why", "为什么插话：判断模型：有人问路").await;
    say(&mut browser, "还有别的路吗").await;
    browser.shows(".message:has-text('还有别的路吗')", "不插话").await;

    browser.press("重置").await;
    browser.shows(".toast", "已重新开始").await;
    live.model.script(|request| match request.model() {
        "judge" => Answer::text(r#"{"should_respond": true}"#),
        _ => Answer::error(401, "Incorrect API key"),
    });
    say(&mut browser, "那西线呢").await;
    browser.shows(".message:has-text('那西线呢')", "模型调用失败").await;
    assert!(live.gateway.sent().is_empty());
    // The alert was kept for the first real chat to meet the problem.
    live.gateway.whisper(USER, "hello");
    let alert = live.gateway.sent_containing("服务商 `fake` 的密钥被拒绝了").await;
    assert_eq!(alert.chat.to_string(), format!("private-{ADMIN}"));
    browser.close().await;
}
