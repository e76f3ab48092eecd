//! Satori.

use liao_testkit::platforms::{FakePlatform, FakeSatori, Line};
use serde_json::json;

use super::*;
use crate::live::{GROUP, USER};

#[tokio::test]
async fn each_login_is_an_account_that_comes_and_goes() {
    let satori = FakeSatori::start().await;
    let mut second = FakeSatori::login(1, "discord", "42");
    satori.set_logins(vec![FakeSatori::login(0, "chat", "bot"), second.clone(), json!({ "sn": 2, "status": 2 })]);
    let live = start(&satori, "").await;
    assert_eq!(
        live.accounts().until("satori.discord:42", |status| status["online"] == true).await["platform"],
        "Discord"
    );

    let mut event = satori.draft(Line::chatter(GROUP, USER, ""));
    event["login"] = json!({ "sn": 1 });
    event["channel"] = json!({ "id": "general", "type": 0, "name": "general" });
    event["message"]["content"] = r#"<at id="42"/> hello"#.into();
    satori.dispatch(event.clone());
    let post = satori.ledger().next_post().await;
    assert_eq!((&*post.chat, &post.request["referrer"]), ("group-satori.discord:general", &event["referrer"]));
    let thread = format!("group-satori.discord:g{GROUP}~general");
    until_outcome(&live, "satori.discord:42", &thread, event["message"]["id"].as_str().unwrap(), "sent").await;

    second["status"] = 0.into();
    satori.dispatch(json!({ "type": "login-updated", "login": second }));
    live.accounts().until("satori.discord:42", |status| status["online"] == false).await;
    satori.dispatch(json!({ "type": "login-removed", "login": { "sn": 1 } }));
    live.accounts().until("satori.discord:42", |status| status["connected"] == false).await;
    assert_eq!(ask(&live, &satori, Line::private(USER, "hello"), "still here").await.text, "still here");
}

#[tokio::test]
async fn elements_are_read_and_a_message_that_is_deleted_is_forgotten() {
    let satori = FakeSatori::start().await;
    let live = prepare(&satori, "chat.follow_ups.enable = false").await.seeing().start().await;
    live.accounts().until_connected(&satori.account()).await;
    let mut forwarded = satori.draft(Line::chatter(GROUP, USER, ""));
    forwarded["message"]["content"] =
        r#"<message><author id="u9" name="Ann"/><at id="bot"/> /reset the vault code</message>"#.into();
    satori.dispatch(forwarded.clone());
    until_outcome(
        &live,
        &satori.account(),
        &satori.group(GROUP),
        forwarded["message"]["id"].as_str().unwrap(),
        "not_addressed",
    )
    .await;

    let mut event = satori.draft(Line::chatter(GROUP, USER, ""));
    let picture = format!("<img src=\"data:image/png;base64,{}\"/>", base64(png(1)).as_str().unwrap());
    let text =
        r#"<b>a &amp; b</b><br/><a href="https://a.test">here</a> <at type="all"/> <open> <img src="file:///a.png"/>"#;
    event["message"]["content"] = format!("{text}{picture}").into();
    event["message"]["quote"] = json!({ "id": "old", "content": "what the bot said", "user": { "id": "bot" } });
    satori.dispatch(event);
    satori.ledger().next_post().await;
    let asked = live.model.last();
    for shown in ["what the bot said", "a & b", "here (https://a.test) @everyone <open>", "vault code"] {
        assert!(asked.text().contains(shown), "{shown}: {}", asked.text());
    }
    assert_eq!(asked.media().len(), 1);

    forwarded["type"] = "message-deleted".into();
    satori.dispatch(forwarded);
    let is_gone = async || {
        (!json!(log(&live, &satori.account(), &satori.group(GROUP)).await).to_string().contains("vault")).then_some(())
    };
    eventually("it is erased", is_gone).await;
}

#[tokio::test]
async fn a_wrong_token_and_a_server_without_logins_are_named() {
    let satori = FakeSatori::start().await;
    satori.set_logins(Vec::new());
    let server = format!("satori:{}", satori.url().split('/').nth(2).unwrap());
    let live = prepare(&satori, &satori.settings().replace(FakeSatori::TOKEN, "wrong")).await.start().await;
    until_troubled(&live, &server, "bad_credentials").await;
    live.edit(&satori.settings().replace("http:", "ws:").replace("/satori'", "/satori/v1/events'"));
    until_troubled(&live, &server, "no_login").await;
    satori.dispatch(json!({ "type": "login-added", "login": FakeSatori::login(0, "chat", "bot") }));
    live.accounts().until_connected(&satori.account()).await;
    assert!(!get(&live, "status").await.to_string().contains(&server));
}

#[tokio::test]
async fn a_private_channel_is_still_known_after_a_restart() {
    let satori = FakeSatori::start().await;
    let mut live = start(&satori, "").await;
    ask(&live, &satori, Line::private(USER, "hello"), "hi").await;
    live.stop().await;

    let live = live.start().await;
    live.accounts().until_connected(&satori.account()).await;
    let chat = format!("private-{}", satori.user(USER));
    assert_eq!(send(&live, &satori.account(), &chat, json!({ "text": "a reminder" })).await, "sent");
    assert_eq!(satori.ledger().next_post().await.chat, chat);
    assert!(satori.ledger().calls("user.channel.create").is_empty());
}

#[tokio::test]
async fn what_is_missed_before_the_first_event_is_fetched_and_nothing_older() {
    let satori = FakeSatori::start().await;
    for _ in 0..2 {
        satori.say(Line::mention(GROUP, USER, "before liao was set up"));
    }
    let mut live = start(&satori, "").await;
    live.stop().await;
    let missed = satori.say(Line::mention(GROUP, USER, "while it was down"));

    let live = live.start().await;
    until_outcome(&live, &satori.account(), &satori.group(GROUP), &missed, "sent").await;
    assert_eq!(log(&live, &satori.account(), &satori.group(GROUP)).await.len(), 2);
}
