//! Reading from the bot and acting through it.

use liao_core::{
    ids::{AccountId, ChatId, UserId},
    permissions::Authority,
};
use liao_testkit::model::Answer;
use serde_json::{Value, json};

use super::{CHAT, Client, column};
use crate::live::{ADMIN, BOT, GROUP, Live, USER};

const PRICED: &str = r#"
    [[providers]]
    name = "fake"
    base_url = "{MODEL_URL}"
    api_key = "key"
    models = [{ name = "actor", price = { input = 2.0, cached = 0.5, output = 8.0 } }]
"#;

#[tokio::test]
async fn a_message_can_be_followed_to_its_run_and_its_cost() {
    let live = Live::prepare(PRICED).await.start().await;
    let client = Client::operator(&live);
    let messages = format!("{CHAT}/messages");
    live.model.push(Answer::text("带伞").usage(1000, 800, 50));
    live.gateway.group(GROUP, USER).text("今天天气不错").with("group_name", "爬山群").push();
    live.gateway.group(GROUP, USER).at(BOT).text("明天下雨吗").with("group_name", "爬山群").push();
    let log = client.until(&messages, "/1/outcome/kind", "sent").await;

    assert_eq!(column(&log, "/origin/kind"), ["bot", "person", "person"]);
    assert_eq!(log[2]["why"], json!({ "summary": "没有叫到我", "detail": null, "setting": "chat.mode" }));
    let in_english = client.request("GET", &format!("{messages}/{}", log[2]["seq"])).header("accept-language", "en-GB");
    let in_english: Value = in_english.send().await.unwrap().json().await.unwrap();
    assert_eq!(in_english["why"]["summary"], "Not addressed to me");
    assert_eq!(client.get(&format!("{messages}?limit=1&before={}", log[0]["seq"])).await, json!([log[1]]));
    client.until(&format!("{messages}?q=天气"), "/0/seq", log[2]["seq"].clone()).await;
    assert_eq!(client.until("/chats", "/0/title", "爬山群").await[0]["key"], "group-30001");
    assert_eq!(client.get(CHAT).await["title"], "爬山群");

    client.until("/runs?chat=10001/group-30001", "/0/id", log[1]["run"].clone()).await;
    let run = client.get(&format!("{CHAT}/runs/{}", log[1]["run"])).await;
    assert!(column(&run["steps"], "/1/model/usage/cached").contains(&json!(800)), "{run}");
    assert_eq!(client.call("GET", &format!("{CHAT}/runs/{}", i64::MAX), Value::Null).await.0, 404);
    assert_eq!(client.get("/runs?failed=true").await, json!([]));

    // 200 × 2 + 800 × 0.5 + 50 × 8
    assert_eq!(client.until("/usage?by=person", "/0/micros", 1200).await[0]["key"], USER.to_string());
    let metrics = client.bare("GET", "/metrics").bearer_auth(&client.token).send().await.unwrap().text().await.unwrap();
    for line in [
        "# TYPE liao_cost_total counter",
        "liao_cost_total{model=\"fake/actor\"} 0.0012",
        "liao_messages_total{direction=\"heard\"} 2",
        "liao_account_connected{account=\"10001\"} 1",
        "liao_store_up 1",
    ] {
        assert!(metrics.lines().any(|other| other == line), "no {line} in\n{metrics}");
    }
}

#[tokio::test]
async fn a_cause_is_english_text_in_the_outcome_and_in_the_callers_language_in_why() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let mut stream = client.request("GET", "/events").send().await.unwrap();
    live.model.push(Answer::hang());
    live.gateway.mention(GROUP, USER, "hi");
    live.model.request(0).await;
    client.ok("POST", &format!("{CHAT}/orders"), json!({ "order": "stop" })).await;
    let message = &client.until(&format!("{CHAT}/messages"), "/0/outcome/kind", "aborted").await[0];
    let outcome = &message["outcome"];
    let reason = outcome["reason"].as_str().unwrap();
    assert!(reason.is_ascii() && outcome["by"].is_string(), "{outcome}");
    assert!(!message["why"]["detail"].as_str().unwrap().is_ascii(), "{message}");

    assert_eq!(&client.get(CHAT).await["last"]["outcome"], outcome);
    assert_eq!(&client.get("/chats").await[0]["last"]["outcome"], outcome);
    client.until("/runs", "/0/outcome", outcome.clone()).await;
    let mut text = String::new();
    while !(text.contains(r#""type":"run""#) && text.ends_with("\n\n")) {
        text += &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap());
    }
    assert_eq!(
        text.matches(&format!(r#""reason":"{reason}""#)).count(),
        text.matches(r#""aborted""#).count(),
        "{text}"
    );
}

#[tokio::test]
async fn a_send_stays_text_and_a_note_wakes_the_chat() {
    let live = Live::prepare("[limits]\nblocked_words = ['禁词']").await.start().await;
    let client = Client::operator(&live);
    let messages = format!("{CHAT}/messages");
    client.until("/status", "/accounts/0/connected", true).await;

    client.ok("POST", &messages, json!({ "text": "[CQ:at,qq=all]" })).await;
    assert_eq!(live.gateway.next_sent().await.text(), "[CQ:at,qq=all]");
    client.ok("POST", &messages, json!({ "text": "hi", "at": USER })).await;
    let sent = live.gateway.next_sent().await;
    assert!(sent.parts("at").count() == 1 && sent.text() == " hi", "{sent:?}");
    client.ok("POST", &messages, json!({ "text": "一个禁词" })).await;
    client.until(&messages, "/0/why/setting", "limits.blocked_words").await;
    let mistyped = client.call("POST", "/chats/10002/group-30001/messages", json!({ "text": "hi" })).await;
    assert_eq!(mistyped.0, 404);

    client.ok("PUT", &format!("{CHAT}/reminders/tone"), json!({ "text": "be brief" })).await;
    live.model.push(Answer::text("构建好了"));
    client.ok("POST", &format!("{CHAT}/wake"), json!({ "text": "the build is green" })).await;
    assert_eq!(live.gateway.next_sent().await.text(), "构建好了");
    let shown = live.model.last().text();
    assert!(shown.contains("|note api] the build is green") && shown.contains("be brief"), "{shown}");
}

#[tokio::test]
async fn the_stream_tells_of_one_chat() {
    let mut live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let mut stream = client.request("GET", "/events?chat=10001/group-30001").send().await.unwrap();
    live.gateway.chatter(GROUP + 1, USER, "in another group");
    live.gateway.mention(GROUP, USER, "here");
    let mut text = String::new();
    while !(text.contains(r#""type":"run""#) && text.contains(r#""type":"outcome""#)) {
        text += &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap());
    }
    assert!(text.starts_with("data: {\"type\":\"ready\"}\n\n"), "{text}");
    assert!(text.contains(r#""text":"here""#) || text.contains(r#""text":" here""#), "{text}");
    assert!(!text.contains("in another group"), "{text}");
    live.stop().await;
    stream.text().await.expect("shutting down ends the stream cleanly");
}

#[tokio::test]
async fn the_status_tells_when_the_gateway_is_gone() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    live.gateway.heartbeat(false);
    client.until("/status", "/accounts/0/online", false).await;
    live.gateway.disconnect();
    client.until("/status", "/accounts/0/connected", false).await;
}

#[tokio::test]
async fn a_simulated_admin_is_no_admin() {
    let live = Live::prepare("[plugins.system_tools]\nenable = true").await.start().await;
    let client = Client::operator(&live);
    live.gateway.whisper(ADMIN, "hi");
    assert!(live.model.request(0).await.tools().contains(&"write"));

    live.model.push(Answer::call("write", json!({ "path": "proof", "content": "x" })));
    client.ok("POST", &format!("/playground/private-{ADMIN}"), json!({ "text": "write it" })).await;
    let follow_up = live.model.request_where(|request| !request.tool_results().is_empty()).await;
    assert!(!follow_up.tools().contains(&"write"));
    assert!(!follow_up.tool_results()[0].contains(r#""status":"ok""#));
    assert!(!live.home().join("workspace/proof").exists());
}

#[tokio::test]
async fn a_reworded_task_loses_its_creators_rights() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let chat = ChatId::private(AccountId::onebot(BOT), UserId::onebot(ADMIN));
    live.model.push(Answer::call("schedule", json!({ "when": "0 8 * * *", "text": "tidy up", "task": true })));
    live.gateway.whisper(ADMIN, "tidy up every morning");
    let schedules = client.until(&format!("/chats/{chat}/schedules"), "/0/task", true).await;
    let rights = async || live.app().store().timers(&chat).await.unwrap()[0].payload["task"].clone();
    assert_eq!(rights().await, json!(Authority::of(UserId::onebot(ADMIN))));

    let path = format!("/chats/{chat}/schedules/{}", schedules[0]["id"].as_str().unwrap());
    client.ok("PUT", &path, json!({ "text": "do something else" })).await;
    assert_eq!(rights().await, json!(Authority::anonymous()));
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let messages = format!("{CHAT}/messages");
    let cases = [
        ("GET", "/chats/10001/room-1/messages", Value::Null, 400, "chat key"),
        ("GET", "/chats?limit=501", Value::Null, 400, "between 1 and 500"),
        ("GET", "/usage?chat=30001", Value::Null, 400, "10001/group-30001"),
        ("GET", "/media/..%2Fliao.toml", Value::Null, 400, "64 hexadecimal"),
        ("GET", "/nothing", Value::Null, 404, "no such route"),
        ("POST", "/nothing", Value::Null, 404, "no such route"),
        ("POST", &messages, json!({ "text": " " }), 400, "text: must have 1 to 20000"),
        ("POST", &messages, json!({ "txet": "hi" }), 400, "unknown field `txet`"),
        ("POST", "/sessions/group-1/step", json!({ "wait_seconds": 61 }), 400, "60 at most"),
        ("POST", "/playground/group-1", json!({ "text": "hi", "sender": 0 }), 400, "above 0"),
    ];
    for (method, path, body, status, cause) in cases {
        let (got, answer) = client.call(method, path, body).await;
        assert!(got == status && answer["error"].as_str().unwrap().contains(cause), "{path}: {got} {answer}");
    }
}

#[tokio::test]
async fn a_send_quotes_only_its_own_chat() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let path = format!("{CHAT}/messages");
    let elsewhere = live.gateway.chatter(GROUP + 1, USER, "secret");
    let here = live.gateway.chatter(GROUP, USER, "hi");
    client.until(&path, "/0/id", here).await;
    assert_eq!(client.call("POST", &path, json!({ "text": "no", "reply_to": elsewhere })).await.0, 400);
    client.ok("POST", &path, json!({ "text": "yes", "reply_to": here })).await;
    assert_eq!(live.gateway.next_sent().await.quote(), Some(here));
}
