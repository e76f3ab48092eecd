//! The webhook that tells of a lost account.

use liao_testkit::{gateway::Gateway, serve};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::live::{BOT, GATEWAY_TOKEN, Live};

/// A webhook that gives this answer, and the bodies that are posted to it.
pub async fn webhook(answer: &'static str) -> (String, mpsc::UnboundedReceiver<Value>) {
    let (post, posts) = mpsc::unbounded_channel();
    let receive = async move |axum::Json(body): axum::Json<Value>| {
        post.send(body).unwrap();
        answer
    };
    (serve(axum::Router::new().route("/hook", axum::routing::post(receive))).await + "/hook", posts)
}

#[tokio::test]
async fn each_loss_and_each_recovery_is_posted_once() {
    let (url, mut posts) = webhook("ok").await;
    let settings = format!("bot.language = 'en'\nplugins.alerts = {{ webhook = '{url}', after_seconds = 0 }}");
    let live = Live::prepare(&settings).await.start().await;
    live.gateway.heartbeat(false);
    live.gateway.heartbeat(false);
    let logged_out = json!({ "account": BOT, "state": "logged_out", "text": "liao: QQ 10001 is logged out" });
    assert_eq!(posts.recv().await.unwrap(), logged_out);
    live.gateway.heartbeat(true);
    assert_eq!(posts.recv().await.unwrap()["state"], "working");
    live.gateway.disconnect();
    assert_eq!(posts.recv().await.unwrap()["state"], "disconnected");
}

#[tokio::test]
async fn each_account_is_watched_and_the_body_suits_the_service() {
    let (url, mut posts) = webhook(r#"{"errcode":0}"#).await;
    let settings = format!("plugins.alerts = {{ webhook = '{url}', after_seconds = 1, format = 'wecom' }}");
    let live = Live::prepare(&settings).await.start().await;
    let second = Gateway::new(10002);
    second.connect(&live.gateway_url(), GATEWAY_TOKEN).await;
    second.disconnect();
    let body = json!({ "msgtype": "text", "text": { "content": "liao: QQ 10002 的网关已断开" } });
    assert_eq!(posts.recv().await.unwrap(), body);
}

#[tokio::test]
async fn a_refusal_in_the_body_of_a_200_is_a_failed_post() {
    let answers = [
        ("dingtalk", r#"{"errcode":310000,"errmsg":"keywords not in content"}"#, r#"310000 "keywords not"#),
        ("feishu", r#"{"code":19024,"msg":"Key Words Not Found"}"#, r#"19024 "Key Words"#),
    ];
    for (format, answer, cause) in answers {
        let (url, _posts) = webhook(answer).await;
        let settings = format!("plugins.alerts = {{ webhook = '{url}', after_seconds = 0, format = '{format}' }}");
        let live = Live::prepare(&settings).await.spawn().await;
        live.gateway.heartbeat(false);
        assert!(live.process().logged(cause).await.contains("is tried again"));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn an_account_that_another_node_takes_over_works_again() {
    let (database, (url, mut posts)) = (liao_testkit::postgres::Postgres::start(), webhook("ok").await);
    let store = format!("store.url = '{}'", database.url());
    let settings = format!("{store}\nplugins.alerts = {{ webhook = '{url}', after_seconds = 0 }}");
    let first = Live::prepare(&settings).await.start().await;
    first.gateway.heartbeat(false);
    assert_eq!(posts.recv().await.unwrap()["state"], "logged_out");
    first.gateway.disconnect();
    assert_eq!(posts.recv().await.unwrap()["state"], "disconnected");

    let _second = Live::prepare(&store).await.start().await;
    assert_eq!(posts.recv().await.unwrap()["state"], "working");
    first.edit(&format!("web.listen = '{}'", first.web_addr()));
    let doctor = first.cli(&["doctor", "--skip-models"]).await;
    assert!(doctor.success && doctor.stdout.contains("another node serves"), "{doctor:?}");
}

#[tokio::test]
async fn an_account_that_does_not_come_back_after_a_start_is_missed() {
    let (url, mut posts) = webhook("ok").await;
    let mut live = Live::prepare("").await.spawn().await;
    live.gateway.whisper(crate::live::USER, "hello");
    live.gateway.next_sent().await;
    live.stop().await;

    live.edit(&format!("plugins.alerts = {{ webhook = '{url}', after_seconds = 0 }}"));
    let _alone = crate::live::Process::spawn(live.command(&["run"]).stdin(std::process::Stdio::null()));
    let post = tokio::time::timeout(liao_testkit::PATIENCE, posts.recv()).await.expect("an alert comes").unwrap();
    assert!(post["account"] == BOT && post["state"] == "disconnected", "{post}");
}
