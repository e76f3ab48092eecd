//! The model and the platform's actions through the API, also under `liao chat`.

use super::*;
use crate::live::{ADMIN, BOT, GROUP, Output};

fn post(path: &str, body: Value) -> String {
    format!("/do api {}", json!(["POST", path, body]))
}

async fn status_of(live: &Live, path: &str, body: Value) -> Value {
    ask(live, &post(path, body)).await;
    records(live, "plugin-data/puppet/api").pop().unwrap()
}

#[tokio::test]
async fn a_plugin_calls_the_actions_that_it_lists_and_no_token_calls_another() {
    let more = format!("actions = ['group_poke', 'delete_msg']\n{COMMAND}");
    let live = with_puppet("[limits]\nblocked_words = ['禁词']", &more).await.start().await;
    let path = |action| format!("/accounts/{BOT}/actions/{action}");
    let poke = json!({ "group_id": GROUP, "user_id": USER });
    assert_eq!(status_of(&live, &path("group_poke"), poke.clone()).await, 200);
    assert_eq!(status_of(&live, &path("delete_msg"), json!({ "message_id": 424242 })).await, 422);
    assert_eq!(status_of(&live, &path("get_cookies"), json!({})).await, 403);
    assert_eq!(status_of(&live, &path("group_poke"), json!({ "words": ["一个禁词"] })).await, 403);
    assert_eq!(status_of(&live, "/accounts/10002/actions/group_poke", poke.clone()).await, 503);
    let by_operator = live.request(reqwest::Method::POST, &format!("/api/v1{}", path("group_poke"))).json(&poke);
    assert_eq!(by_operator.send().await.unwrap().status(), 403);
    assert_eq!((live.gateway.calls("group_poke"), live.gateway.calls("get_cookies")), (vec![poke], Vec::new()));
}

#[tokio::test]
async fn a_model_call_has_no_history_and_is_held_to_the_budgets() {
    let live = with_puppet("", &format!("api = ['model']\n{COMMAND}")).await.start().await;
    ask(&live, "an earlier line").await;
    let path = format!("/chats/{BOT}/private-{USER}/completions");
    let question = json!({ "text": "a question", "task": "fake/helper", "person": USER });
    assert_eq!(status_of(&live, &path, question.clone()).await, 200);
    let request = live.model.last();
    assert_eq!((request.model(), request.text().trim(), request.tools()), ("helper", "a question", Vec::new()));
    assert_eq!(status_of(&live, &path, json!({ "text": "hi", "task": "none" })).await, 422);

    live.edit("[limits]\nenable = true\nuser_daily_tokens = 10");
    live.app().reload().await.unwrap();
    assert_eq!(status_of(&live, &path, question).await, 429);
    assert_eq!(live.model.requests().len(), 2);
}

#[tokio::test]
async fn liao_chat_serves_the_api_beside_a_running_bot() {
    let mut live = with_puppet("", &format!("api = ['send']\n{COMMAND}")).await.spawn().await;
    live.edit(&format!("[web]\nlisten = '{}'", live.web_addr()));
    let input = post(&format!("/chats/1/private-{ADMIN}/messages"), json!({ "text": "from inside" }));
    let output = Output::of(&mut live.command(&["chat"]), &input).await;
    assert_eq!((output.success, &*output.stdout), (true, "from inside\ncommand first\n"), "{}", output.stderr);
    live.stop().await;
}
