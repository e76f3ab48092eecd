//! What the router adds to the bare HTTP exchange of the same bytes: `cargo bench -p liao-models`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::extract::State;
use bytes::Bytes;
use liao_core::model::{Entry, ModelRequest, Models, Task};
use liao_models::{Protocol, Router, TaskSettings};
use liao_testkit::{
    model::{Answer, FakeModel},
    serve,
    sim::bare_host,
};
use serde_json::json;

const ROUNDS: usize = if cfg!(debug_assertions) { 5 } else { 300 };
const LINE: &str =
    "[12:30 群友 20001 #1000] 这个问题不难，先把步骤理清楚再动手，遇到报错就把完整信息发出来，我们一起看。";

fn router(url: &str, protocol: Protocol) -> Router {
    let table = json!({ "name": "p", "protocol": protocol, "base_url": url, "models": [{ "name": "m" }] });
    Router::new(&[serde_json::from_value(table).unwrap()], &TaskSettings::default(), bare_host().media).unwrap()
}

fn request(turns: usize, stream: bool) -> ModelRequest {
    let turn = |number| Arc::new(if number % 2 == 0 { Entry::user(LINE) } else { Entry::assistant(LINE) });
    let history = (0..=turns * 2).map(turn).collect();
    ModelRequest { history, stream, ..ModelRequest::single(Task::Actor, "Be brief.", Entry::user(LINE)) }
}

/// A server that gives every request the same answer without looking at it.
async fn replaying(answer: Bytes) -> String {
    serve(axum::Router::new().fallback(async |State(answer): State<Bytes>, _: Bytes| answer).with_state(answer)).await
}

async fn median(mut work: impl AsyncFnMut()) -> Duration {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let began = Instant::now();
        work().await;
        times.push(began.elapsed());
    }
    times.sort();
    times[ROUNDS / 2]
}

async fn compare(case: &str, (protocol, path): (Protocol, &str), request: &ModelRequest, deltas: usize) {
    let fake = FakeModel::start().await;
    fake.script(move |_| Answer::deltas(vec!["好的"; deltas]));
    router(fake.url(), protocol).complete(request, &()).await.unwrap();
    let sent = fake.last();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let post = async |url: String| {
        let response = client.post(url).headers(sent.headers.clone()).body(sent.bytes.clone()).send().await;
        response.unwrap().bytes().await.unwrap()
    };
    let url = replaying(post(format!("{}/{path}", fake.url())).await).await;
    let router = router(&url, protocol);
    let bare = median(async || drop(post(url.clone()).await)).await;
    let ours = median(async || drop(router.complete(request, &()).await.unwrap())).await;
    let name = protocol.as_str();
    let kilobytes = sent.bytes.len() / 1000;
    let ratio = ours.div_duration_f64(bare);
    println!("{case:12} {name:19} {kilobytes:4} kB  router {ours:9.2?}  bare {bare:9.2?}  {ratio:5.1}×");
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let wires = [
        (Protocol::OpenaiCompletions, "chat/completions"),
        (Protocol::OpenaiResponses, "responses"),
        (Protocol::AnthropicMessages, "messages"),
    ];
    for wire in wires {
        compare("one line", wire, &request(0, false), 20).await;
        compare("long chat", wire, &request(230, false), 20).await;
        compare("longer chat", wire, &request(2300, false), 20).await;
        compare("2,000 deltas", wire, &request(0, true), 2000).await;
    }
}
