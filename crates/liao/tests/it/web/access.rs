//! Who gets in.

use liao_core::services::ApiScope;
use serde_json::{Value, json};

use super::{CHAT, Client, api_access, status};
use crate::live::{Live, WEB_TOKEN};

/// Each operation of the description: method, a path that fits it, and whom it is for.
async fn operations(operator: &Client) -> Vec<(String, String, String)> {
    let document = operator.get("/openapi.json").await;
    let mut operations = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let description = operation["description"].as_str().unwrap().to_owned();
            operations.push((method.to_uppercase(), path.replace(['{', '}'], ""), description));
        }
    }
    assert!(operations.len() > 40);
    operations
}

#[tokio::test]
async fn no_route_opens_without_the_token() {
    let live = Live::prepare("").await.start().await;
    let operator = Client::operator(&live);
    let stranger = Client::with_token(&live, "wrong");
    for (method, path, _) in operations(&operator).await {
        assert_eq!(status(operator.bare(&method, &format!("/api/v1{path}"))).await, 401, "{method} {path}");
        assert_eq!(status(stranger.request(&method, &path)).await, 401, "{method} {path}");
    }
    assert_eq!(status(operator.bare("GET", "/metrics")).await, 401);
    assert_eq!(status(operator.bare("GET", "/healthz")).await, 200);
    assert_eq!(operator.get("/chats").await, json!([]), "one stale token, however often sent, locks nobody out");
}

#[tokio::test]
async fn a_plugin_reaches_what_its_scopes_name_and_nothing_else() {
    use ApiScope::*;
    let live = Live::prepare("").await.start().await;
    let access = api_access(&live);
    let operations = operations(&Client::operator(&live)).await;
    assert_eq!(access.url(), format!("http://{}/api/v1", live.web_addr()));
    for scope in [Read, Send, Wake, Kv, Sessions, Model] {
        // The paths have `plugin` where a plugin's name goes.
        let plugin = Client::with_token(&live, &access.grant("plugin", &[scope]));
        for (method, path, whom) in &operations {
            let allowed = whom.contains("any token") || whom.contains(&json!(scope).to_string());
            assert_eq!(status(plugin.request(method, path)).await != 403, allowed, "{scope:?}: {method} {path}");
        }
    }
}

#[tokio::test]
async fn a_plugin_has_only_its_own_values_and_only_while_its_token_lasts() {
    let live = Live::prepare("").await.start().await;
    let access = api_access(&live);
    let token = access.grant("mood", &[ApiScope::Kv, ApiScope::Read]);
    let plugin = Client::with_token(&live, &token);
    let operator = Client::operator(&live);

    plugin.ok("PUT", "/plugins/mood/kv/a%2F天", json!({ "sunny": true })).await;
    let listed = json!([{ "key": "a/天", "value": { "sunny": true } }]);
    assert_eq!(operator.get("/plugins/mood/kv?prefix=a").await, listed);
    assert_eq!(plugin.call("GET", "/plugins/memory/kv", Value::Null).await.0, 403);
    for own in ["default_chatter", "onebot", "memory"] {
        assert_eq!(operator.call("PUT", &format!("/plugins/{own}/kv/a"), json!(1)).await.0, 403);
    }
    plugin.ok("DELETE", "/plugins/mood/kv/a%2F天", Value::Null).await;
    assert_eq!(plugin.call("GET", "/plugins/mood/kv/a%2F天", Value::Null).await.0, 404);

    let stream = plugin.request("GET", "/events").send().await.unwrap();
    access.revoke(&token);
    stream.text().await.expect("the stream ends with its token");
    assert_eq!(plugin.call("GET", "/chats", Value::Null).await.0, 401);
}

#[tokio::test]
async fn a_login_link_works_once_and_its_cookie_only_from_this_origin() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let link = live.app().web().unwrap().login_link();
    let login = json!({ "token": link.strip_prefix(&format!("{}/#login=", client.origin)).unwrap() });
    let log_in = |origin: &str| client.bare("POST", "/login").header("origin", origin).json(&login);

    assert_eq!(status(log_in("http://127.0.0.1:1")).await, 403);
    let response = log_in(&client.origin).send().await.unwrap();
    let set_cookie = response.headers()["set-cookie"].to_str().unwrap();
    assert!(set_cookie.contains("; HttpOnly; SameSite=Strict") && !set_cookie.contains(WEB_TOKEN), "{set_cookie}");
    assert_eq!(status(log_in(&client.origin)).await, 401);

    let cookie = set_cookie.split(';').next().unwrap();
    let with_cookie = |method, path: &str| client.bare(method, path).header("cookie", format!("other=1; {cookie}"));
    let wake = || with_cookie("POST", &format!("/api/v1{CHAT}/wake")).json(&json!({ "text": "hi" }));
    assert_eq!(status(with_cookie("GET", "/api/v1/chats")).await, 200);
    assert_eq!(status(with_cookie("GET", "/api/v1/chats").header("sec-fetch-site", "same-site")).await, 403);
    assert_eq!(status(wake()).await, 403);
    assert_eq!(status(wake().header("origin", "http://127.0.0.1:1")).await, 403);
    assert_eq!(status(wake().header("origin", "null")).await, 403);
    assert_eq!(status(wake().header("origin", &client.origin)).await, 204);

    assert_eq!(status(with_cookie("POST", "/logout").header("origin", &client.origin)).await, 204);
    assert_eq!(status(with_cookie("GET", "/api/v1/chats")).await, 401);
}

#[tokio::test]
async fn ten_wrong_tokens_end_the_guessing_on_every_door() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let plugin = Client::with_token(&live, &api_access(&live).grant("mood", &[ApiScope::Read]));
    let log_in =
        |token: &str| client.bare("POST", "/login").header("origin", &client.origin).json(&json!({ "token": token }));
    for guess in 0..5 {
        assert_eq!(status(log_in(&format!("a{guess}"))).await, 401);
        assert_eq!(status(Client::with_token(&live, &format!("b{guess}")).request("GET", "/chats")).await, 401);
    }
    assert_eq!(status(log_in(WEB_TOKEN)).await, 429);
    assert_eq!(status(client.request("GET", "/chats")).await, 429);
    assert_eq!(status(plugin.request("GET", "/chats")).await, 200);
    assert_eq!(status(log_in(live.app().web().unwrap().login_link().split_once('=').unwrap().1)).await, 204);
}

#[tokio::test]
async fn pages_come_with_a_strict_policy_and_are_not_sent_twice() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let page = client.bare("GET", "/").send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(status(client.bare("GET", "/").header("if-none-match", &page.headers()["etag"])).await, 304);
    assert_eq!(status(client.bare("GET", "/liao.toml")).await, 404);
}
