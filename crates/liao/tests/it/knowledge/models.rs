//! An embedding model and a reranker.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use liao_testkit::serve;
use serde_json::json;

use super::*;

#[derive(Default)]
struct Service {
    is_down: AtomicBool,
    embedded: AtomicUsize,
}

/// A provider that knows that wanting one's money back is about refunds, and prefers what is about batteries.
async fn served_by(service: &Arc<Service>, toml: &str) -> Live {
    let texts = |list: &Value| list.as_array().unwrap().iter().map(|it| it.as_str().unwrap().to_owned()).collect();
    let state = service.clone();
    let embeddings = async move |Json(body): Json<Value>| {
        let texts: Vec<String> = texts(&body["input"]);
        if texts.iter().any(|text| text.contains("积分")) {
            return Err(StatusCode::BAD_REQUEST);
        }
        state.embedded.fetch_add(texts.len(), Relaxed);
        let vector = |text: &String| match text {
            _ if text.contains("退款") || text.contains("money") => [1, 0, 0],
            _ if text.is_ascii() => [0, 1, 0],
            _ => [0, 0, 1],
        };
        let data: Vec<_> = texts.iter().map(|text| json!({ "embedding": vector(text) })).collect();
        if state.is_down.load(Relaxed) { Err(StatusCode::BAD_GATEWAY) } else { Ok(Json(json!({ "data": data }))) }
    };
    let state = service.clone();
    let rerank = async move |Json(body): Json<Value>| {
        assert!(body["model"] == "ranker" && body["query"].is_string());
        let texts: Vec<String> = texts(&body["documents"]);
        let score = |(index, text): (usize, &String)| json!({ "index": index, "relevance_score": if text.contains("电池") { 0.9 } else { 0.01 } });
        let results: Vec<_> = texts.iter().enumerate().rev().map(score).collect();
        let answer = json!({ "results": results, "usage": { "total_tokens": 77 } });
        if state.is_down.load(Relaxed) { Err(StatusCode::BAD_GATEWAY) } else { Ok(Json(answer)) }
    };
    let url = serve(Router::new().route("/embeddings", post(embeddings)).route("/rerank", post(rerank))).await;
    let providers = format!(
        "providers = [{{ name = 'fake', base_url = '{{MODEL_URL}}', api_key = 'k', models = [{{ name = 'actor' }}] }},
            {{ name = 'own', base_url = '{url}', retries = 0, models = [{{ name = 'vectors' }}, {{ name = 'ranker' }}] }}]"
    );
    with_faq(&format!("{providers}\n{toml}")).await
}

#[tokio::test]
async fn meaning_finds_what_shares_no_word_and_is_paid_for_only_when_attached() {
    let service = Arc::new(Service::default());
    let live = served_by(&service, "tasks.embedding = ['own/vectors']").await;
    let bot = live.app().bot();
    eventually("it is read", async || bot.knowledge.passages_of("faq", "常见问题.md", 0, 1).await.unwrap().pop()).await;
    assert_eq!(service.embedded.load(Relaxed), 0);

    live.edit(ATTACHED);
    // One passage is refused by the model, and holds up no other.
    let is_done = async || bot.knowledge.passages_to_embed("faq", "own/vectors", 0, 1).await.unwrap().is_empty();
    eventually("all are embedded", async || is_done().await.then_some(())).await;
    assert!(shown_for(&live, "I want my money back").await.contains(REFUND));
    assert_eq!(shown_for(&live, "recommend a graphics card").await, "");

    service.is_down.store(true, Relaxed);
    assert!(shown_for(&live, "怎么退款").await.contains(REFUND));
}

#[tokio::test]
async fn a_reranker_chooses_among_the_passages_and_is_booked() {
    let service = Arc::new(Service::default());
    let live = served_by(&service, &format!("{ATTACHED}\ntasks.rerank = ['own/ranker']")).await;
    let shown = shown_for(&live, "售后申请退款").await;
    assert!(shown.contains("电池保修六个月") && !shown.contains(REFUND), "{shown}");
    let usage = live.request(reqwest::Method::GET, "/api/v1/usage?by=task").send().await.unwrap().text().await.unwrap();
    assert!(usage.contains(r#""key":"rerank""#) && usage.contains(r#""input":77"#), "{usage}");

    service.is_down.store(true, Relaxed);
    assert!(shown_for(&live, "售后申请退款").await.contains(REFUND));
}
