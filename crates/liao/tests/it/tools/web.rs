use axum::{
    Json, Router,
    extract::Request,
    http::StatusCode,
    routing::{any, get},
};
use liao_testkit::serve;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::assert_fails;
use crate::live::{LOOPBACK_ALLOWED, Live, USER};

const KEY: &str = "search-key-of-the-test";

/// A bot whose search service always gives this answer, and what that service is sent.
async fn searching(backend: &str, status: u16, answer: Value) -> (Live, mpsc::UnboundedReceiver<Value>) {
    let (record, requests) = mpsc::unbounded_channel();
    let service = async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = serde_json::from_slice(&axum::body::to_bytes(body, 10_000).await.unwrap()).unwrap_or(Value::Null);
        assert_eq!(head.headers["authorization"], format!("Bearer {KEY}"));
        record.send(json!([format!("{} {}", head.method, head.uri), body])).unwrap();
        (StatusCode::from_u16(status).unwrap(), Json(answer))
    };
    let url = serve(Router::new().fallback(any(service))).await;
    let table = format!("backend = '{backend}'\nbase_url = '{url}/'\napi_key = '{KEY}'\nmax_results = 2");
    (Live::prepare(&format!("[plugins.web_search]\n{table}")).await.start().await, requests)
}

#[tokio::test]
async fn nothing_is_offered_until_it_is_set_up() {
    for (toml, expected) in [("", vec![]), ("plugins.web_search.read_any_address = true", vec!["read_page"])] {
        let live = Live::prepare(toml).await.start().await;
        live.gateway.whisper(USER, "hi");
        let request = live.model.request(0).await;
        let offered = request.tools().into_iter().filter(|tool| ["read_page", "web_search"].contains(tool));
        assert_eq!(offered.collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn each_backend_is_asked_in_its_own_words_and_trimmed_alike() {
    let long = "长".repeat(3500);
    let three = |title: &str, text: &str| vec![json!({ title: "猫", "url": "u", text: long, "score": 0.5 }); 3];
    let cases = [
        (
            "langsearch",
            json!({ "query": "cats", "freshness": "oneDay", "include_domains": ["a.test"] }),
            json!(["POST /web-search",
                { "query": "cats", "count": 2, "freshness": "oneDay", "includeDomains": ["a.test"], "summary": true }]),
            json!({ "code": 200, "data": { "webPages": { "value": three("name", "snippet") } } }),
        ),
        (
            "deepseek",
            json!({ "query": "猫", "question": long }),
            json!(["POST /tools/search", { "query": "猫", "count": 2, "ori_question": "长".repeat(128) }]),
            json!({ "results": three("title", "summary") }),
        ),
        (
            "searxng",
            json!({ "query": "a&b=c", "time_range": "day" }),
            json!(["GET /search?format=json&q=a%26b%3Dc&time_range=day", null]),
            json!({ "results": three("title", "content") }),
        ),
        (
            "tavily",
            json!({ "query": "cats", "topic": "news" }),
            json!(["POST /search", { "query": "cats", "max_results": 2, "topic": "news" }]),
            json!({ "results": three("title", "content") }),
        ),
    ];
    let found = json!({ "title": "猫", "url": "u", "text": "长".repeat(400) + "…" });
    for (backend, arguments, request, answer) in cases {
        let (live, mut requests) = searching(backend, 200, answer).await;
        assert_eq!(live.obey(USER, "web_search", arguments).await["result"], json!([found, found]), "{backend}");
        assert_eq!(requests.recv().await.unwrap(), request);
        assert_eq!(live.model.last().body["tools"].to_string().contains("English"), backend == "langsearch");
    }
}

#[tokio::test]
async fn a_failed_search_names_its_cause_and_never_the_key() {
    let cases = [
        ("tavily", 432, json!({ "detail": { "error": format!("{KEY} is spent") } }), "432: [key] is spent"),
        ("langsearch", 200, json!({ "code": 429, "msg": "slow down" }), "429: slow down"),
        ("searxng", 403, Value::Null, "search.formats"),
        ("deepseek", 200, json!("<html>"), "no list of results"),
    ];
    for (backend, status, answer, cause) in cases {
        let (live, _requests) = searching(backend, status, answer).await;
        assert_fails(&live.obey(USER, "web_search", json!({ "query": "cats" })).await, cause);
        assert_fails(&live.obey(USER, "web_search", json!({ "query": " " })).await, "`query` must have");
    }
}

#[tokio::test]
async fn a_backend_that_lacks_something_is_reported() {
    let cases = [("backend = 'tavily'", "api_key"), ("backend = 'searxng'", "base_url"), ("api_key = 'k'", "backend")];
    for (table, missing) in cases {
        let live = Live::prepare(&format!("[plugins.web_search]\n{table}")).await;
        let problem = liao::App::builder(liao::Home::at(live.home()).unwrap()).start().await.err().unwrap();
        assert!(format!("{problem:#}").contains(&format!("`{missing}`")), "{problem:#}");
    }
}

#[tokio::test]
async fn the_operator_can_let_the_model_read_any_address() {
    let site = serve(Router::new().route("/", get(async || "words"))).await;
    let toml = format!("{LOOPBACK_ALLOWED}\nplugins.web_search.read_any_address = true");
    let live = Live::prepare(&toml).await.start().await;
    assert_eq!(live.obey(USER, "read_page", json!({ "url": site })).await["result"], "words");
}

#[tokio::test]
async fn a_hostile_member_cannot_read_private_pages_not_even_the_search_services() {
    let (live, mut requests) = searching("searxng", 200, Value::Null).await;
    live.edit("plugins.web_search.read_any_address = true");
    live.app().reload().await.unwrap();
    let service = live.settings()["plugins"]["web_search"]["base_url"].clone();
    for url in [service, json!(format!("file://{}/liao.toml", live.home().display()))] {
        assert_fails(&live.obey(USER, "read_page", json!({ "url": url })).await, "refused");
    }
    assert!(requests.try_recv().is_err());
}
