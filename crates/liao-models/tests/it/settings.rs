//! `[[providers]]` and `[tasks]`.

use liao_core::all::*;
use liao_models::{ProviderSettings, presets, validate};
use liao_testkit::model::FakeModel;
use serde_json::{Value, json};

use crate::rig::*;

fn parsed(table: Value) -> ProviderSettings {
    serde_json::from_value(table).unwrap()
}

/// Only describes the model; nothing is sent.
fn described(mut table: Value, model: Value) -> ModelInfo {
    (table["name"], table["models"]) = (json!("p"), json!([model]));
    (*router(&[parsed(table)], json!({})).model(&Task::Actor).unwrap()).clone()
}

#[test]
fn a_fault_names_its_key_and_never_a_secret() {
    let model = |model: Value| json!({ "models": [model] });
    let cases = [
        (json!({ "name": "first" }), "name"),
        (json!({ "name": "a/b" }), "name"),
        (json!({ "preset": "deepsek" }), "preset"),
        (json!({ "base_url": null }), "base_url"),
        (json!({ "base_url": "localhost:8080/?key=secret" }), "base_url"),
        (json!({ "api_key": "secret 密钥" }), "api_key"),
        (json!({ "api_key": "", "api_key_env": "LIAO_TEST_UNSET" }), "api_key_env"),
        (json!({ "api_key_env": "PATH" }), "api_key_env"),
        (json!({ "timeout_seconds": -1 }), "timeout_seconds"),
        (json!({ "retries": 99 }), "retries"),
        (json!({ "max_concurrent": 0 }), "max_concurrent"),
        (json!({ "models": [{ "name": "m" }, { "name": "m" }] }), "models[1].name"),
        (model(json!({ "name": "m", "context_window": 4096, "max_tokens": 4096 })), "models[0].max_tokens"),
        (model(json!({ "name": "m", "inputs": ["audio"] })), "models[0].inputs"),
        (model(json!({ "name": "m", "price": { "input": -1 } })), "models[0].price"),
        (model(json!({ "name": "m", "extra_body": { "stream": true } })), "models[0].extra_body.stream"),
        (model(json!({ "name": "m", "headers": { "x": "secret\nline" } })), "models[0].headers.x"),
    ];
    let first = provider("first", "http://localhost", CHAT, model(json!({ "name": "m", "inputs": ["text"] })));
    for (changes, key) in cases {
        let providers = [first.clone(), provider("p", "http://localhost", MESSAGES, changes)];
        let bad = validate(&providers, &tasks(json!({}))).unwrap_err();
        assert_eq!(bad.key, format!("providers[1].{key}"));
        assert!(!format!("{bad} {providers:?} {}", json!(providers[0])).contains("sk-test"));
        assert!(!bad.problem.contains("secret"));
    }
    let check = |table| validate(std::slice::from_ref(&first), &tasks(table)).unwrap_err().to_string();
    let unknown = "`tasks.actor[1]` names `m`, which is not among the models: [first/m]";
    assert_eq!(check(json!({ "actor": ["first/m", "m"] })), unknown);
    assert!(check(json!({ "vision": ["first/m"] })).contains("lacks \"image\""));
    assert_eq!(validate(&[], &tasks(json!({}))), Ok(()));
}

#[test]
fn a_preset_or_a_known_address_fills_in_the_rest() {
    for preset in presets() {
        let settings = parsed(json!({ "name": "p", "preset": preset.name }));
        assert_eq!((settings.address(), settings.protocol()), (Some(preset.base_url), preset.protocol));
        assert_eq!(validate(&[settings], &tasks(json!({}))), Ok(()));
    }
    assert_eq!(parsed(json!({ "base_url": "https://api.anthropic.com/v1" })).protocol(), MESSAGES);
    assert_eq!(parsed(json!({ "base_url": "https://api.openai.com/v1" })).protocol(), CHAT);

    let flash = described(json!({ "base_url": "https://api.deepseek.com/v1" }), json!({ "name": "deepseek-flash" }));
    assert_eq!((flash.context_window, flash.max_tokens, flash.media), (128_000, 32_000, vec![MediaKind::Image]));
    let ollama = described(json!({ "base_url": "http://localhost:11434/v1" }), json!({ "name": "m" }));
    assert_eq!((ollama.context_window, ollama.max_tokens, ollama.media), (4096, 1024, vec![]));
}

#[tokio::test]
async fn an_attempt_carries_its_models_price() {
    let model = json!({ "name": "m", "price": { "input": 2, "cached": 0.5, "output": 8 } });
    let rig = Rig::with(CHAT, false, json!({ "models": [model] })).await;
    rig.read(liao_testkit::model::Answer::text("hi").usage(1000, 800, 10)).await.unwrap();
    let attempt = rig.seen.attempts.lock().remove(0);
    assert_eq!(attempt.model.price.of(attempt.usage.unwrap()), Amount { tokens: 1010, micros: 880 });
}

#[tokio::test]
async fn extra_fields_and_headers_replace_ours() {
    let extra = json!({ "model": "alias", "thinking": { "type": "disabled" } });
    let model =
        json!({ "name": "m", "extra_body": extra, "headers": { "Authorization": "Token t", "X-Title": "liao" } });
    for protocol in PROTOCOLS {
        let rig = Rig::with(protocol, false, json!({ "models": [model] })).await;
        rig.greet().await.unwrap();
        let sent = rig.fake.last();
        assert_eq!(
            (sent.model(), &sent.body["thinking"], sent.header("x-title")),
            ("alias", &extra["thinking"], "liao")
        );
        assert_eq!(sent.headers.get_all("authorization").iter().collect::<Vec<_>>(), ["Token t"]);
        assert_eq!(String::from_utf8_lossy(&sent.bytes).matches("\"model\"").count(), 1);
    }
}

#[tokio::test]
async fn an_address_works_as_people_paste_it_and_a_key_is_optional() {
    let fake = FakeModel::start().await;
    for suffix in ["/", "/chat/completions", " ", "?api-version=1"] {
        let pasted = provider("p", &format!("{}{suffix}", fake.url()), CHAT, json!({ "api_key": "" }));
        router(&[pasted], json!({})).complete(&request(&[]), &()).await.unwrap();
        assert!(!fake.last().headers.contains_key("authorization"));
    }
}

/// The environment belongs to the process, so this test runs itself again in one that has the variables.
#[tokio::test]
async fn keys_and_the_proxy_come_from_the_environment_and_loopback_is_never_proxied() {
    if let Ok(url) = std::env::var("LIAO_TEST_PROVIDER") {
        for url in [url.replace("127.0.0.1", "provider.localhost"), url] {
            let settings = provider("p", &url, CHAT, json!({ "api_key": [], "api_key_env": "LIAO_TEST_KEYS" }));
            router(&[settings], json!({})).complete(&request(&[]), &()).await.unwrap();
        }
        return;
    }
    let server = FakeModel::start().await;
    let proxy = FakeModel::start().await;
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
    child.arg("keys_and_the_proxy_come_from_the_environment").env_clear().envs([
        ("LIAO_TEST_PROVIDER", server.url()),
        ("LIAO_TEST_KEYS", "first, second"),
        ("HTTP_PROXY", proxy.url().trim_end_matches("/v1")),
    ]);
    assert!(child.status().await.unwrap().success());
    assert_eq!((server.requests().len(), proxy.requests().len(), server.last().key()), (1, 1, "first"));
    assert!(proxy.last().header("host").starts_with("provider.localhost:"));
}
