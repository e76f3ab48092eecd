//! The plugins in the real bot: from a settings file, over sockets.

use liao_testkit::model::{Answer, Endpoint};
use serde_json::json;

use super::by_topic;
use crate::live::{GROUP, Live, USER};

/// A bot with `toml` and an embedding model, which refuses a text with `毒` in it. The actor recalls what it is asked to.
async fn prepare(toml: &str) -> Live {
    let live = Live::prepare(toml).await;
    live.edit("[tasks]\nembedding = ['fake/helper']");
    live.model.script(|request| match request.endpoint {
        Endpoint::Embeddings if request.inputs().iter().any(|text| text.contains('毒')) => {
            Answer::error(400, "too large")
        }
        Endpoint::Embeddings => Answer::vectors(request.inputs().into_iter().map(by_topic).collect()),
        _ => match (request.text().split_once("回忆"), request.tool_results().is_empty()) {
            (Some((_, rest)), true) => Answer::call("recall", json!({ "query": rest.lines().next() })),
            _ => Answer::text("ok"),
        },
    });
    live
}

/// Mentions the bot, and returns what the actor read last.
async fn ask(live: &Live, text: &str) -> String {
    live.gateway.mention(GROUP, USER, text);
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    live.model.requests().iter().rfind(|request| request.endpoint != Endpoint::Embeddings).unwrap().text()
}

#[tokio::test]
async fn the_manuals_examples_work() {
    let blocks = include_str!("../../../../../docs/memory.md").split("```toml").skip(1);
    let toml: String = blocks.map(|rest| rest.split_once("```").unwrap().0).collect();
    let live = prepare(&toml).await.file("intents/homework.md", "分步讲解").file("intents/comfort.md", "先听对方说完");
    let live = live.start().await;
    let read = ask(&live, "这道题让我好难受").await;
    assert!(read.contains("先听对方说完") && !read.contains("分步讲解"), "{read}");
}

#[tokio::test]
async fn a_message_that_the_embedding_model_refuses_holds_up_no_other() {
    let live = prepare("").await.start().await;
    for line in ["我家的猫叫年糕", "这句话有毒"] {
        live.gateway.chatter(GROUP, USER, line);
    }
    ask(&live, "回忆宠物").await;
    let found = live.model.request_where(|request| !request.tool_results().is_empty()).await;
    assert!(found.tool_results()[0].contains("年糕"));
}

#[tokio::test]
async fn recall_goes_by_words_when_embedding_fails() {
    let live = prepare("").await.start().await;
    live.gateway.chatter(GROUP, USER, "那种蘑菇有毒");
    ask(&live, "回忆有毒").await;
    let found = live.model.request_where(|request| !request.tool_results().is_empty()).await;
    assert!(found.tool_results()[0].contains("蘑菇"));
}
