//! A form shows what is in force, marks what is unsaved, keeps a draft, sends only what changed, and does not lie.

use serde_json::{Value, json};

use super::{CHAT, Client, browser::Browser, status};
use crate::live::{ADMIN, API_KEY, GROUP, Live, WEB_TOKEN};

const TWO_PROVIDERS: &str = "providers = [
    { name = 'fake', base_url = '{MODEL_URL}', api_key = 'sk-key-of-the-test', models = [{ name = 'actor' }] },
    { name = 'spare', base_url = '{MODEL_URL}', api_key = 'sk-spare', models = [{ name = 'big' }] },
]";
const PERSONA: &str = "[aria-label='人设']";

fn named(name: &str) -> String {
    format!("[name='{name}']")
}

async fn unfold(browser: &mut Browser, name: &str) {
    browser.click(&format!("details:has({}) > summary", named(name))).await;
}

async fn save(browser: &mut Browser, selector: &str) {
    browser.save(selector).await;
    browser.settled(selector).await;
}

#[tokio::test]
async fn saving_one_provider_harms_no_other_draft_and_no_newer_change() {
    let live = Live::prepare(TWO_PROVIDERS).await.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/settings/models").await;
    let [first, second] = ["input:=actor", "input:=big"];
    for (name, price) in [(first, "2"), (second, "3")] {
        unfold(&mut browser, name).await;
        browser.fill(&named(name), price).await;
    }
    save(&mut browser, &named(first)).await;
    browser.shows(".toast", "还有别的修改没保存").await;
    browser.holds(&named(second), "3").await;
    browser.screenshot("unsaved-provider").await;

    // Another tab adds a model and a price.
    let models = json!([{ "name": "big", "price": { "input": 0, "output": 8 } }, { "name": "new" }]);
    Client::operator(&live).ok("POST", "/providers", json!({ "name": "spare", "models": models })).await;
    save(&mut browser, &named(second)).await;
    let providers = &live.settings()["providers"];
    assert_eq!(providers[0]["models"][0]["price"]["input"], 2.0);
    let both = json!([{ "name": "big", "price": { "input": 3.0, "output": 8.0 } }, { "name": "new" }]);
    assert_eq!(providers[1]["models"], both);

    let before = live.read("liao.toml");
    let form = format!("form:has({})", named(first));
    let wrong =
        [("key", " ", "不能只有空格"), ("context_window:=actor", "128", "128000"), (first, "-1", "输入：不能小于 0")];
    for (name, typed, complaint) in wrong {
        let control = format!("{form} {}", named(name));
        browser.fill(&control, typed).await;
        unfold(&mut browser, first).await;
        browser.save(&named(first)).await;
        browser.shows(&format!("{form} .warning"), complaint).await;
        browser.text(&control).await;
        browser.click(&format!("{form} >> text=放弃修改")).await;
        browser.evaluate("document.querySelector('.model details').open = true").await;
    }
    assert!(live.read("liao.toml") == before && before.contains(API_KEY));
    browser.close().await;
}

#[tokio::test]
async fn settings_show_what_is_in_force_and_keep_what_is_typed() {
    let live = Live::prepare("limits.daily_cost = 5.0").await.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/settings/limits").await;
    let cost = named("limits.daily_cost");
    browser.fill(&cost, "").await;
    save(&mut browser, &cost).await;
    browser.holds(&cost, "40").await;

    browser.visit(&live, "/plugins").await;
    let results = "plugins.memory.recall_results";
    unfold(&mut browser, results).await;
    browser.fill(&named(results), "99").await;
    browser.click("role=switch[name='schedules']").await;
    browser.shows(".card:has([aria-label=schedules]) .chip", "已关闭").await;
    browser.holds(&named(results), "99").await;
    browser.save(&named(results)).await;
    browser.shows(".tiles .warning", "必须在 1 到 50 之间").await;

    browser.visit(&live, "/plugins/tools").await;
    let level = "[aria-label=recall]";
    let row = format!("form:has({level})");
    browser.key(level, "ArrowDown").await;
    browser.shows(&format!("{row} .tag"), "未保存").await;
    browser.choose(level, "white_list").await;
    browser.fill(&format!("{row} [name=ids]"), "20001 老王").await;
    browser.click(&format!("{row} [name=alone]")).await;
    browser.save(level).await;
    browser.shows(&format!("{row} .warning"), "不是有效的 QQ 号").await;
    browser.holds(&format!("{row} [name=ids]"), "20001 老王").await;
    assert_eq!(live.settings()["permissions"], Value::Null);
    browser.fill(&format!("{row} [name=ids]"), "20001 20002").await;
    save(&mut browser, level).await;
    let rule = json!({ "level": "white_list", "private_only": true, "white_list": [20001, 20002] });
    assert_eq!(live.settings()["permissions"]["recall"], rule);
    browser.close().await;
}

#[tokio::test]
async fn a_chats_own_settings_follow_commands_and_can_be_put_back() {
    let live = Live::prepare("").await.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, CHAT).await;
    let mode = named("chats.group-30001.mode");
    browser.holds(&mode, "assistant").await;
    browser.gone(".own:visible").await;
    live.gateway.mention(GROUP, ADMIN, "/mode companion");
    live.gateway.next_sent().await;
    browser.choose(&mode, "assistant").await;
    browser.save(&mode).await;
    browser.shows(".toast", "已保存").await;
    assert_eq!(live.settings()["chats"]["group-30001"]["mode"], "assistant");

    live.gateway.mention(GROUP, ADMIN, "/mode companion");
    browser.holds(&mode, "companion").await;
    browser.screenshot("own-setting").await;
    browser.press("恢复默认").await;
    browser.holds(&mode, "assistant").await;
    browser.gone(".own:visible").await;
    assert_eq!(live.settings()["chats"], Value::Null);
    browser.save(&mode).await;
    browser.shows(".toast", "没有改动").await;
    browser.close().await;
}

#[tokio::test]
async fn a_login_and_a_draft_outlive_a_restart_and_the_draft_outlives_the_login() {
    let mut live = Live::prepare("").await.spawn().await;
    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/settings").await;
    browser.fill(PERSONA, "一只猫").await;
    browser.fill(&named("bot.name"), "阿聊").await;
    save(&mut browser, &named("bot.name")).await;
    browser.shows(".toast", "还有别的修改没保存").await;
    browser.visit(&live, "/chats").await;
    browser.run(json!(["view", 375, 760, "light"])).await;
    browser.text(".drafts").await;
    assert_eq!(browser.evaluate("document.querySelector('.toolbar').getBoundingClientRect().right <= 375").await, true);
    browser.click(".drafts a").await;
    browser.run(json!(["reload"])).await;
    browser.holds(PERSONA, "一只猫").await;

    live.stop().await;
    browser.save(PERSONA).await;
    browser.shows(".persona .warning", "连不上 liao").await;
    let mut live = live.spawn().await;
    save(&mut browser, PERSONA).await;
    assert_eq!(live.read("personas/bot.md"), "一只猫\n");

    // A new token ends every login.
    browser.fill(PERSONA, "一只狗").await;
    live.stop().await;
    live.edit("web.token = 'another'");
    let live = live.spawn().await;
    browser.evaluate("document.querySelector('form.persona')?.requestSubmit()").await;
    browser.fill(".login input", WEB_TOKEN).await;
    browser.press("登录").await;
    browser.shows(".toast.bad", "令牌不对").await;
    browser.fill(".login input", "another").await;
    browser.press("登录").await;
    browser.holds(PERSONA, "一只狗").await;
    save(&mut browser, PERSONA).await;
    assert_eq!(live.read("personas/bot.md"), "一只狗\n");
    browser.close().await;
}

#[tokio::test]
async fn a_login_that_was_ended_stays_ended_after_a_restart() {
    let mut live = Live::prepare("").await.start().await;
    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    let client = Client::operator(&live);
    let from_page = |method, path| client.bare(method, path).header("sec-fetch-site", "same-origin");
    let mut cookies = Vec::new();
    for _ in 0..2 {
        let answer = from_page("POST", "/login").json(&json!({ "token": WEB_TOKEN })).send().await.unwrap();
        cookies.push(answer.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned());
    }
    assert_eq!(status(from_page("POST", "/logout").header("cookie", &cookies[0])).await, 204);
    live.stop().await;
    let live = live.start().await;
    let client = Client::operator(&live);
    for (cookie, expected) in cookies.iter().zip([401, 200]) {
        assert_eq!(status(client.bare("GET", "/api/v1/status").header("cookie", cookie)).await, expected);
    }
}

#[tokio::test]
async fn a_refusal_names_its_field_and_wide_characters_are_understood() {
    let live = Live::prepare("").await.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, CHAT).await;
    let hours = named("chats.group-30001.talkativeness.quiet_hours");
    browser.fill(&hours, "23：00～7：00").await;
    save(&mut browser, &hours).await;
    browser.holds(&hours, "23:00-07:00").await;

    browser.visit(&live, "/settings/limits").await;
    let groups = named("limits.allow_groups");
    browser.fill(&groups, "３０００１；30002").await;
    save(&mut browser, &groups).await;
    assert_eq!(live.settings()["limits"]["allow_groups"], json!([30001, 30002]));
    browser.fill(&groups, "爬山群").await;
    browser.key(&groups, "Enter").await;
    browser.shows("form .warning", "只服务这些群：`爬山群` 不是有效的群号").await;
    assert_eq!(browser.evaluate("document.querySelectorAll('.toast.good').length").await, 0);
    browser.close().await;
}

#[tokio::test]
async fn a_provider_keeps_a_change_that_crosses_its_save() {
    let live = Live::prepare(TWO_PROVIDERS).await.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/settings/models").await;
    unfold(&mut browser, "input:=big").await;
    browser.fill(&named("input:=big"), "3").await;
    // Another tab's save arrives just before this one's.
    let cross = "const plain = fetch;
        const models = [{ name: 'big', price: { output: 8 } }, { name: 'new' }];
        window.fetch = async (url, options) => {
            if (options.method === 'POST') await plain(url, { ...options, body: JSON.stringify({ name: 'spare', models }) });
            return plain(url, options);
        };
        0";
    browser.evaluate(cross).await;
    save(&mut browser, &named("input:=big")).await;
    let both = json!([{ "name": "big", "price": { "input": 3.0, "output": 8.0 } }, { "name": "new" }]);
    assert_eq!(live.settings()["providers"][1]["models"], both);
    browser.close().await;
}
