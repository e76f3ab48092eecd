//! What an operator meets: set-up, codes, `doctor`, alerts and the budget of strangers.

use std::process::Stdio;

use liao_testkit::platforms::{FakePlatform, FakeQq, FakeSatori, FakeTelegram, Line};
use serde_json::{Value, json};

use super::*;
use crate::{
    app::{alerts::webhook, check::problem},
    live::{ADMIN, GROUP, Process, USER},
};

async fn reply(fake: &dyn FakePlatform, line: Line) -> String {
    fake.say(line);
    fake.ledger().next_post().await.text
}

#[tokio::test]
async fn all_four_run_at_once_and_each_has_its_own_code() {
    let fakes: [Box<dyn FakePlatform>; 3] =
        [Box::new(FakeQq::start().await), Box::new(FakeTelegram::start().await), Box::new(FakeSatori::start().await)];
    let live = prepare(&*fakes[0], &(fakes[1].settings() + &fakes[2].settings())).await.spawn().await;
    let printed = live.process().output();
    let codes: Vec<_> = printed.split_whitespace().filter(|word| word.starts_with("liao-admin-")).collect();
    assert_eq!(codes.len(), 3, "OneBot has an admin: {printed}");
    for (place, fake) in fakes.iter().enumerate() {
        live.accounts().until_connected(&fake.account()).await;
        assert!(reply(&**fake, Line::private(USER, codes[(place + 1) % 3])).await.contains("wrong"));
        assert!(reply(&**fake, Line::private(ADMIN, codes[place])).await.contains("now an admin"));
    }
    live.gateway.whisper(USER, "hello");
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    assert_eq!(
        live.settings()["bot"]["admins"],
        json!([ADMIN, fakes[0].user(ADMIN), fakes[1].user(ADMIN), fakes[2].user(ADMIN)])
    );

    // In a group of QQ's the same person may have another openid.
    let qq = &*fakes[0];
    assert!(!reply(qq, Line::mention(GROUP, ADMIN, "/admin")).await.contains("liao-admin-"));
    assert!(!reply(qq, Line::private(USER, "/admin")).await.contains("liao-admin-"));
    let invitation = reply(qq, Line::private(ADMIN, "/admin")).await;
    let code = invitation.lines().last().unwrap();
    assert!(reply(qq, Line::mention(GROUP, 777, code)).await.contains("now an admin"));
    assert!(reply(qq, Line::mention(GROUP, 778, code)).await.contains("spent"));
    reply(qq, Line::private(ADMIN, "hello")).await;
    assert!(!format!("{:?}", live.model.requests()).contains("liao-admin"));
}

#[tokio::test]
async fn strangers_together_get_a_share_of_the_budget_and_those_who_are_named_the_rest() {
    let telegram = FakeTelegram::start().await;
    let named =
        format!("bot.admins = ['{}']\nchats.'{}'.mode = 'assistant'", telegram.user(ADMIN), telegram.group(GROUP));
    let live = start(&telegram, &format!("{named}\nlimits.enable = true")).await;
    live.model.script(|_| Answer::text("ok").usage(1_900_000, 0, 0));
    for stranger in 1..=3 {
        assert_eq!(reply(&telegram, Line::private(stranger, "hello")).await, "ok");
    }
    let refused = telegram.say(Line::mention(999, 4, "hello"));
    let outcome = until_outcome(&live, &telegram.account(), &telegram.group(999), &refused, "over_budget").await;
    assert_eq!(outcome["outcome"]["setting"], "limits.strangers_share");
    telegram.ledger().next_post().await;
    for line in [Line::private(ADMIN, "hello"), Line::mention(GROUP, USER, "hello")] {
        assert_eq!(reply(&telegram, line).await, "ok");
    }
    live.gateway.whisper(USER, "hello");
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
}

#[tokio::test]
async fn doctor_and_alerts_name_privacy_mode_a_second_poller_and_a_webhook() {
    let telegram = FakeTelegram::start().await;
    telegram.world().privacy = true;
    let (url, mut alerts) = webhook("ok").await;
    let live = start(&telegram, &format!("plugins.alerts = {{ webhook = '{url}', after_seconds = 1 }}")).await;
    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    let finding = async || {
        let report: Value =
            serde_json::from_str(&live.cli(&["doctor", "--json", "--skip-models"]).await.stdout).unwrap();
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|check| check["check"] == "platform telegram:7001").unwrap_or_else(|| panic!("{report}")).clone()
    };
    let privacy = finding().await;
    assert!(privacy["state"] == "warn" && privacy["fix"].as_str().unwrap().contains("/setprivacy"), "{privacy}");

    telegram.world().conflict = Some("Conflict: terminated by other getUpdates request");
    telegram.end_poll();
    let alert = alerts.recv().await.unwrap();
    assert!(
        alert["state"] == "troubled" && alert["text"].as_str().unwrap().contains("another program polls"),
        "{alert}"
    );
    let conflict = finding().await;
    assert!(conflict["state"] == "fail" && conflict["fix"].as_str().unwrap().contains("/revoke"), "{conflict}");
    telegram.world().conflict = Some("Conflict: can't use getUpdates method while webhook is active");
    until_troubled(&live, &telegram.account(), "webhook_set").await;

    live.edit("telegram = []");
    while alerts.recv().await.unwrap()["state"] != "working" {}
    assert!(!get(&live, "status").await.to_string().contains("telegram"));
}

#[tokio::test]
async fn without_onebot_its_port_stays_closed() {
    let telegram = FakeTelegram::start().await;
    let live = start(&telegram, "").await;
    let address = live.app().onebot_addr().unwrap();
    live.edit("onebot.enable = false");
    live.gateway.closed().await;
    eventually("the port is free", async || std::net::TcpListener::bind(address).ok()).await;

    let other = FakeTelegram::start().await;
    let home = Live::prepare("").await.file("liao.toml", other.settings() + "web.listen = '127.0.0.1:0'");
    let app = liao::App::builder(liao::Home::at(home.home()).unwrap()).start().await.unwrap();
    assert_eq!((app.onebot_addr(), &home.settings()["onebot"]), (None, &Value::Null));
    app.shutdown().await;
}

#[test]
fn a_wrong_table_is_explained_without_its_secret() {
    for (toml, key, message) in [
        ("[[telegram]]\ntoken = 'SECRET'", "telegram[0].token", "@BotFather"),
        ("[[telegram]]\ntoken = '1:SECRET'\nproxy = 'SECRET:1080'", "telegram[0].proxy", "socks5h://"),
        ("[telegram]\ntoken = '1:SECRET'", "telegram", "[[telegram]]"),
        ("telegram = [{ token = '1:SECRET' }, { token = '1:SECRET2' }]", "telegram[1]", "same account"),
        ("[[qq_official]]\napp_id = 'x'\nsecret = 'SECRET'", "qq_official[0].app_id", "digits"),
        ("[[qq_official]]\napp_id = 1\nsecrte = 'SECRET'", "qq_official[0].secrte", "`secret`"),
        ("[[satori]]\nurl = 'localhost:5140'", "satori[0].url", "http://"),
    ] {
        let problem = problem(toml);
        assert_eq!(problem.key.as_deref(), Some(key));
        assert!(problem.to_string().contains(message) && !problem.to_string().contains("SECRET"), "{problem}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn set_up_at_a_terminal_asks_for_the_platform_and_ends_with_an_admin() {
    use tokio::io::AsyncWriteExt;

    let telegram = FakeTelegram::start().await;
    let live = Live::prepare("").await.file("liao.toml", "[web]\nlisten = '127.0.0.1:0'\n");
    let mut terminal = tokio::process::Command::new("python3");
    live.set_env(
        terminal.args(["-c", crate::app::first_start::TERMINAL]).arg(Live::binary()).arg("run").env("TERM", "xterm"),
    );
    let mut process = Process::spawn(terminal.stdin(Stdio::piped()));
    let other = (liao::models::presets().len() + 1).to_string();
    let dialogue = [
        ("(provider)", &*other),
        ("(base URL)", live.model.url()),
        ("API key", "sk-typed"),
        ("(model)", "big"),
        ("(platform)", "3"),
        ("Token", FakeTelegram::TOKEN),
        ("(proxy", ""),
        ("(API address)", telegram.url()),
        ("time zone", "Asia/Tokyo"),
    ];
    for (question, answer) in dialogue {
        process.printed(question).await;
        process.child.stdin.as_mut().unwrap().write_all(format!("{answer}\r").as_bytes()).await.unwrap();
    }
    let printed = process.printed("(Dashboard)").await;
    assert!(!printed.contains("SECRET-of") && !printed.contains("/onebot/v11/ws"), "{printed}");
    let code = printed.split_whitespace().find(|word| word.starts_with("liao-admin-")).unwrap();
    reply(&telegram, Line::private(ADMIN, &format!("/start {code}"))).await;
    assert_eq!(live.settings()["bot"]["admins"], json!([telegram.user(ADMIN)]));
    assert!(live.read("liao.toml").contains("[[telegram]]"));
    assert_eq!(reply(&telegram, Line::private(ADMIN, "hello")).await, "ok");
}
