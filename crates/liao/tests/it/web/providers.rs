//! Adding, changing and testing providers.

use liao_testkit::model::{Endpoint, FakeModel};
use serde_json::{Value, json};

use super::Client;
use crate::live::{Live, USER, WEB_TOKEN};

fn connection(address: &str, key: &str) -> Value {
    json!({ "protocol": "openai-completions", "base_url": address, "api_key": key })
}

#[tokio::test]
async fn the_first_model_talks_and_goes_on_talking_when_another_is_saved() {
    let live = Live::prepare("providers = []\ntasks.actor = []").await.start().await;
    let client = Client::operator(&live);
    for (name, key) in [("first", "sk-first"), ("second", "sk-second")] {
        let connection = connection(live.model.url(), key);
        let draft = json!({ "name": name, "connection": connection, "models": [{ "name": "big" }] });
        client.ok("POST", "/providers", draft).await;
    }
    live.gateway.whisper(USER, "hello");
    let request = live.model.request(0).await;
    assert_eq!((request.model(), request.key()), ("big", "sk-first"));
}

#[tokio::test]
async fn an_embedding_model_is_tested_as_one_and_never_made_to_talk() {
    let live =
        Live::prepare("tasks = { actor = [], embedding = ['fake/actor'], voice = ['fake/judge', 'fake/helper'] }");
    let live = live.await.start().await;
    let client = Client::operator(&live);
    let mut draft = json!({ "name": "fake", "models": [{ "name": "actor" }] });
    client.ok("POST", "/provider-tests", draft.clone()).await;
    assert_eq!(live.model.last().endpoint, Endpoint::Embeddings);

    draft["models"] = json!([{ "name": "actor" }, { "name": "judge" }, { "name": "helper" }]);
    client.ok("POST", "/providers", draft).await;
    assert_eq!(client.get("/status").await["model"], Value::Null);
}

#[tokio::test]
async fn stored_credentials_are_never_shown_and_go_to_no_new_address() {
    let live = Live::commented().await.start().await;
    let client = Client::operator(&live);
    let elsewhere = FakeModel::start().await;
    assert_eq!(client.get("/providers").await["providers"][0]["base_url"], live.model.url());
    for path in ["/providers", "/settings", "/status", "/plugins", "/permissions", "/gateway", "/openapi.json"] {
        let shown = client.get(path).await.to_string();
        assert!(["sk-stored", "sk-header", WEB_TOKEN].iter().all(|secret| !shown.contains(secret)), "{path}");
    }
    let test_save_and_talk = async |draft: &Value| {
        client.ok("POST", "/provider-tests", draft.clone()).await;
        client.ok("POST", "/providers", draft.clone()).await;
        live.gateway.whisper(USER, "hello");
        live.gateway.next_sent().await;
    };
    let credentials = |model: &FakeModel| -> Vec<String> {
        model.requests().iter().map(|request| format!("{}|{}", request.key(), request.header("x-secret"))).collect()
    };

    let mut draft = json!({ "name": "fake", "models": [{ "name": "actor", "max_tokens": 99 }, { "name": "new" }] });
    test_save_and_talk(&draft).await;
    assert_eq!(credentials(&live.model), ["sk-stored|sk-header"; 2]);

    draft["connection"] = json!({ "protocol": "openai-completions", "base_url": elsewhere.url() });
    assert_eq!(client.call("POST", "/providers", draft.clone()).await.0, 400);
    draft["connection"]["api_key"] = "".into();
    test_save_and_talk(&draft).await;
    assert_eq!(credentials(&elsewhere), ["|"; 2]);
    let written = live.read("liao.toml");
    let kept = ["# The provider.", "# its address", "# Its model.", "see below", "max_tokens = 99", "# The end."];
    assert!(kept.iter().all(|text| written.contains(text)) && !written.contains("sk-"), "{written}");

    let (status, answer) = client.call("DELETE", "/providers/fake", Value::Null).await;
    assert!(status == 422 && answer["error"].as_str().unwrap().contains("tasks.actor"), "{answer}");
}

#[tokio::test]
async fn a_new_key_for_the_address_that_is_shown_keeps_the_providers_other_settings() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let places = [
        "base_url = '{MODEL_URL}'",
        "base_url = '{MODEL_URL}/'",
        "preset = 'deepseek'",
        "base_url = '{MODEL_URL}?v=1'",
    ];
    for place in places {
        let models = "[{ name = 'actor', extra_body = { temperature = 1 } }]";
        live.edit(&format!(
            "[[providers]]\nname = 'fake'\n{place}\napi_key = 'sk-old'\nretries = 1\nmodels = {models}"
        ));
        live.app().reload().await.unwrap();
        let mut wanted = live.settings()["providers"][0].clone();
        (wanted["api_key"], wanted["protocol"]) = ("sk-new".into(), "openai-completions".into());

        let shown = client.get("/providers").await["providers"][0]["base_url"].clone();
        let connection = connection(shown.as_str().unwrap(), "sk-new");
        let draft = json!({ "name": "fake", "connection": connection, "models": [{ "name": "actor" }] });
        client.ok("POST", "/providers", draft).await;
        assert_eq!(live.settings()["providers"][0], wanted);
    }

    let other = format!("{}?v=2", live.model.url());
    let draft = json!({ "name": "fake", "connection": connection(&other, ""), "models": [{ "name": "actor" }] });
    client.ok("POST", "/providers", draft).await;
    assert_eq!(live.settings()["providers"][0]["base_url"], other);
}

#[tokio::test]
async fn models_in_brackets_keep_their_comments() {
    let live = Live::commented().await.start().await;
    let rest = live.read("liao.toml");
    let url = live.model.url();
    let file =
        |models: &str| format!("{rest}[[providers]]\nname = 'more'\nbase_url = '{url}'\nmodels = [\n{models}]\n");
    live.write("liao.toml", file("  { name = 'a' }, # cheap\n  { name = 'b' }, # dear\n"));
    let draft = json!({ "name": "more", "models": [{ "name": "b", "max_tokens": 9 }, { "name": "c" }] });
    Client::operator(&live).ok("POST", "/providers", draft).await;
    assert_eq!(live.read("liao.toml"), file("  { name = 'b', max_tokens = 9 }, # dear\n  { name = \"c\" },\n"));
}

#[tokio::test]
async fn a_save_from_an_old_reading_undoes_no_removal_and_a_new_provider_replaces_none() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let models = |names: &[&str]| -> Value { names.iter().map(|name| json!({ "name": name })).collect() };
    let connection = connection(live.model.url(), "sk-spare");
    let new =
        json!({ "name": "spare", "connection": connection, "models": models(&["a", "b", "c"]), "only_new": true });
    client.ok("POST", "/providers", new.clone()).await;
    for kept in [["b", "c"], ["a", "c"]] {
        let draft = json!({ "name": "spare", "models": models(&kept), "based_on": new["models"] });
        client.ok("POST", "/providers", draft).await;
    }
    let (status, answer) = client.call("POST", "/providers", new).await;
    assert!(status == 422 && answer["error"].as_str().unwrap().contains("`spare` already"), "{answer}");
    assert_eq!(live.settings()["providers"][1]["models"], models(&["c"]));
}
