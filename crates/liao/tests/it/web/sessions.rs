//! The chat core, driven over HTTP.

use liao_core::services::ApiScope;
use liao_testkit::model::{Answer, Hold};
use serde_json::{Value, json};

use super::{Client, api_access, column};
use crate::live::Live;

struct Session<'a> {
    client: &'a Client,
    path: String,
}

impl<'a> Session<'a> {
    async fn open(client: &'a Client, body: Value) -> Self {
        let opened = client.ok("POST", "/sessions", body).await;
        Self { client, path: format!("/sessions/{}", opened["id"].as_str().unwrap()) }
    }

    async fn post(&self, message: Value) {
        self.client.ok("POST", &format!("{}/messages", self.path), message).await;
    }

    async fn try_step(&self, body: Value) -> (u16, Value) {
        self.client.call("POST", &format!("{}/step", self.path), body).await
    }

    async fn step(&self) -> Value {
        self.client.ok("POST", &format!("{}/step", self.path), Value::Null).await
    }

    async fn say(&self, text: &str) -> Value {
        self.post(json!({ "text": text })).await;
        self.step().await
    }
}

#[tokio::test]
async fn a_step_returns_all_that_the_bot_said_and_only_once() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let session = Session::open(&client, json!({ "persona": "You are a lighthouse keeper." })).await;
    assert_eq!(session.step().await, json!({ "step": "wait", "at_most_ms": null, "said": [] }));

    live.model.push(Answer::text("one\n\ntwo\n\nthree"));
    session.post(json!({ "text": "count", "name": "Ann" })).await;
    assert!(live.model.requests().is_empty(), "the scheduler leaves the chat to the session");
    let step = session.step().await;
    assert_eq!(
        (&step["step"], column(&step["said"], "/text")),
        (&json!("success"), ["one", "two", "three"].map(Value::from).into())
    );
    assert!(live.model.last().system().contains("lighthouse") && live.model.last().last_user().contains("|Ann|"));
    assert_eq!(session.step().await["said"], json!([]));

    assert_eq!(session.try_step(json!({ "resume": { "note": "a ship" } })).await.1["step"], "success");
    assert!(live.model.last().last_user().contains("a ship"));

    live.model.script(|_| Answer::error(400, "no such model"));
    let step = session.say("again").await;
    assert!(step["step"] == "failure" && step["error"].as_str().unwrap().contains("no such model"), "{step}");
}

#[tokio::test]
async fn a_companion_waits_and_stops() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let options = json!({ "mode": "companion", "enable_cooldown": true });
    let session = Session::open(&client, json!({ "group": true, "options": options })).await;

    let wait =
        Answer::call("send_text", json!({ "content": "稍等" })).and_call("pass_and_wait", json!({ "seconds": 600 }));
    live.model.push(wait).push(Answer::call("stop_conversation", json!({ "minutes": 5 })));
    session.post(json!({ "text": "在吗", "mention": true, "sender": 7 })).await;
    let step = session.step().await;
    assert!(step["step"] == "wait" && step["at_most_ms"].as_u64().is_some_and(|ms| ms <= 600_000), "{step}");
    assert_eq!(column(&step["said"], "/text"), ["稍等"]);

    // A step that waits is ended by the next message.
    let goodbye = json!({ "text": "再见", "mention": true });
    let ((_, step), ()) = tokio::join!(session.try_step(json!({ "wait_seconds": 60 })), session.post(goodbye));
    assert_eq!(step, json!({ "step": "stop", "rest_ms": 300_000, "said": [] }));
}

#[tokio::test]
async fn a_name_keeps_its_conversation_and_belongs_to_its_caller() {
    let mut live = Live::prepare("").await.start().await;
    let named = json!({ "name": "kitchen" });
    Session::open(&Client::operator(&live), named.clone()).await.say("the oven is on").await;
    live.stop().await;
    let live = live.start().await;

    let operator = Client::operator(&live);
    Session::open(&operator, named.clone()).await;
    let mine = Session::open(&operator, named.clone()).await;
    assert_eq!(column(&mine.say("is it?").await["said"], "/text"), ["ok"]);
    assert!(live.model.last().text().contains("the oven is on"));

    let plugin = Client::with_token(&live, &api_access(&live).grant("mood", &[ApiScope::Sessions]));
    Session::open(&plugin, named).await.say("is it?").await;
    assert!(!live.model.last().text().contains("the oven is on"));
    assert_eq!(Session { client: &plugin, path: mine.path.clone() }.try_step(Value::Null).await.0, 404);
}

#[tokio::test]
async fn a_run_outlives_a_client_that_hangs_up() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let hold = Hold::new();
    let session = Session::open(&client, Value::Null).await;
    live.model.push(Answer::text("late").held(&hold));
    tokio::select! {
        step = session.say("hi") => panic!("the model has not answered: {step}"),
        _ = live.model.request(0) => {}
    }
    assert_eq!(session.try_step(Value::Null).await.0, 409);
    hold.release();
    let next = async || Some(session.try_step(Value::Null).await).filter(|(status, _)| *status == 200);
    let (_, step) = crate::live::eventually("the run has ended", next).await;
    assert_eq!(column(&step["said"], "/text"), ["late"]);
    assert_eq!(live.model.requests().len(), 1);
}

#[tokio::test]
async fn sessions_are_bounded_in_number_and_idle_time() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    for (options, cause) in
        [(json!({ "max_turns": 0 }), "max_turns"), (json!({ "persona_file": "liao.toml" }), "persona")]
    {
        let (status, answer) = client.call("POST", "/sessions", json!({ "options": options })).await;
        assert!(status == 400 && answer["error"].as_str().unwrap().contains(cause), "{answer}");
    }
    let first = Session::open(&client, Value::Null).await;
    for _ in 1..100 {
        Session::open(&client, Value::Null).await;
    }
    assert_eq!(client.call("POST", "/sessions", Value::Null).await.0, 429);
    client.ok("DELETE", &first.path, Value::Null).await;
    let last = Session::open(&client, Value::Null).await;

    tokio::time::pause();
    tokio::time::sleep(std::time::Duration::from_secs(31 * 60)).await;
    tokio::time::resume();
    assert_eq!(last.try_step(Value::Null).await.0, 404);
    Session::open(&client, Value::Null).await;
}

#[tokio::test]
async fn the_allow_lists_shut_out_neither_sessions_nor_the_playground() {
    let live = Live::prepare("limits = { enable = true, allow_groups = [30001], allow_users = [20001] }").await;
    let live = live.start().await;
    let client = Client::operator(&live);
    let mention = json!({ "text": "hi", "mention": true });
    for group in [false, true] {
        let session = Session::open(&client, json!({ "group": group })).await;
        session.post(mention.clone()).await;
        assert_eq!(column(&session.step().await["said"], "/origin/kind"), ["bot"]);
    }
    client.ok("POST", "/playground/group-1001", mention).await;
    client.until("/chats/0/group-1001/messages", "/0/origin/kind", "bot").await;
}

#[tokio::test]
async fn the_description_says_that_a_step_does_not_wait_unasked() {
    let live = Live::prepare("").await.start().await;
    let described = Client::operator(&live).get("/openapi.json").await;
    let body = &described["paths"]["/sessions/{id}/step"]["post"]["requestBody"]["content"]["application/json"];
    let wait = &body["schema"]["properties"]["wait_seconds"];
    assert_eq!((&wait["default"], &wait["maximum"]), (&json!(0), &json!(60)));
}
