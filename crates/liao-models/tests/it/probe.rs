//! The test of one model.

use liao_models::{Check, Depth, Probe, probe};
use liao_testkit::model::{Answer, FakeModel};
use serde_json::{Value, json};

use crate::rig::*;

async fn probed(fake: &FakeModel, protocol: liao_models::Protocol, table: Value, depth: Depth) -> [Check; 4] {
    let seeing = json!({ "models": [{ "name": "m", "inputs": ["image"] }] });
    let found = probe(&[provider("p", fake.url(), protocol, seeing)], &tasks(table), "p/m", depth).await;
    let Probe { key, tools, images, cache } = found.unwrap();
    [key, tools, images, cache]
}

#[tokio::test]
async fn an_able_model_passes_and_an_unable_one_is_told_apart() {
    for protocol in PROTOCOLS {
        let fake = FakeModel::start().await;
        fake.script(|_| Answer::text("I cannot.").usage(9, 0, 1));
        let [key, rest @ ..] = probed(&fake, protocol, json!({}), Depth::Full).await;
        assert!(key == Check::Passed && rest.iter().all(|check| matches!(check, Check::Failed(_))));

        fake.script(|request| match (request.tools().first(), request.media().is_empty()) {
            (Some(tool), _) => Answer::call(tool, json!({})),
            (_, false) => Answer::text("Red."),
            _ => Answer::text("OK").usage(9, 8, 1),
        });
        assert_eq!(probed(&fake, protocol, json!({}), Depth::Full).await.to_vec(), vec![Check::Passed; 4]);
    }
}

#[tokio::test]
async fn a_bad_key_ends_it_with_the_fix() {
    let fake = FakeModel::start().await;
    fake.push(Answer::error(401, KEY));
    let [key, tools, ..] = probed(&fake, CHAT, json!({}), Depth::Full).await;
    let advice = "The key of the provider `p` was refused; check `api_key`. (HTTP 401 ***)";
    assert_eq!((key, tools, fake.requests().len()), (Check::Failed(advice.into()), Check::Skipped, 1));
}

#[tokio::test]
async fn each_kind_of_model_is_asked_once_at_its_own_endpoint() {
    use liao_testkit::model::Endpoint::*;
    for (task, endpoint) in [("actor", Chat), ("embedding", Embeddings), ("voice", Transcriptions)] {
        let fake = FakeModel::start().await;
        let [key, ..] = probed(&fake, CHAT, json!({ task: ["p/m"] }), Depth::Key).await;
        assert_eq!((key, fake.requests().len(), fake.last().endpoint), (Check::Passed, 1, endpoint));
    }
}
