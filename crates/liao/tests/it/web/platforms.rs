//! Setting a platform up in the dashboard.

use liao_testkit::platforms::{FakePlatform, FakeQq, FakeTelegram, Line};
use reqwest::Method;
use serde_json::{Value, json};

use super::browser::Browser;
use crate::live::{ADMIN, Live};

#[tokio::test]
async fn set_up_connects_telegram_names_its_troubles_and_makes_an_admin() {
    let telegram = FakeTelegram::start().await;
    telegram.world().privacy = true;
    let live = Live::prepare("").await;
    let app = liao::App::builder(liao::Home::at(live.home()).unwrap()).start().await.unwrap();
    let mut browser = Browser::start("zh-CN");
    browser.open(&app.web().unwrap().login_link()).await;
    browser.click(".menu a:has-text('设置')").await;
    browser.click(".tabs a:has-text('平台')").await;
    browser.press("Telegram").await;
    let attempts = [("no token", "@BotFather 给的"), ("7001:wrong", "平台不接受"), (FakeTelegram::TOKEN, "隐私模式")];
    for (token, warning) in attempts {
        browser.fill("input[name=api_url]", telegram.url()).await;
        browser.fill("input[name=token]", token).await;
        browser.press("连接").await;
        browser.shows(".steps .warning", warning).await;
        if token != "no token" {
            browser.settled("input[name=token]").await;
        }
    }
    browser.text(".steps > .done:nth-child(2)").await;
    assert_eq!((live.settings()["telegram"].as_array().unwrap().len(), app.onebot_addr()), (1, None));
    browser.screenshot("setup-telegram").await;

    let code = browser.evaluate("document.querySelector('.steps > :nth-child(3) input').value").await;
    telegram.say(Line::private(ADMIN, code.as_str().unwrap()));
    assert!(telegram.ledger().next_post().await.text.contains("管理员了"));
    telegram.say(Line::private(ADMIN, "你好"));
    browser.text(".steps > .done:nth-child(3)").await;
    browser.gone(".steps > :nth-child(3) input").await;

    browser.run(json!(["reload"])).await;
    browser.press("删除 telegram:7001").await;
    browser.gone(".steps .account").await;
    assert_eq!(live.settings()["telegram"], Value::Null);
    browser.close().await;
    app.shutdown().await;
}

#[tokio::test]
async fn the_web_gets_no_token_opens_no_port_and_makes_no_admin_who_has_a_shell() {
    let qq = FakeQq::start().await;
    let live = Live::prepare(&qq.settings().replace(" }]", ", webhook_listen = '127.0.0.1:0' }]")).await.start().await;
    let save = async |values: &Value| {
        let draft = json!({ "kind": "qq_official", "values": values });
        live.request(Method::POST, "/api/v1/platforms").json(&draft).send().await.unwrap().status().as_u16()
    };
    let listed = async || live.request(Method::GET, "/api/v1/platforms").send().await.unwrap().text().await.unwrap();
    let mut values = json!({ "app_id": FakeQq::APP_ID, "secret": "another-secret", "api_url": qq.url() });
    assert_eq!(save(&values).await, 204);
    assert_eq!(live.settings()["qq_official"][0]["webhook_listen"], "127.0.0.1:0");
    assert!(listed().await.contains("liao-admin-") && !listed().await.contains("another-secret"));
    values["webhook_listen"] = "127.0.0.1:0".into();
    assert_eq!(save(&values).await, 422);

    live.edit("plugins.system_tools.enable = false");
    live.app().reload().await.unwrap();
    assert_eq!(save(&values).await, 403);
    assert!(!listed().await.contains("liao-admin-"));
}
