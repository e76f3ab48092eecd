//! What the web may change, and what it may not.

use liao_testkit::model::FakeModel;
use serde_json::{Value, json};

use super::{CHAT, Client, column};
use crate::live::{API_KEY, GATEWAY_TOKEN, GROUP, Live, USER, WEB_TOKEN};

async fn edit(client: &Client, key: &str, value: Value) -> (u16, Value) {
    let path: Vec<_> = key.split('.').collect();
    client.call("PATCH", "/settings", json!({ "edits": [{ "path": path, "value": value }] })).await
}

#[tokio::test]
async fn an_edit_applies_at_once_and_keeps_the_comments() {
    let live = Live::prepare("").await;
    live.write("liao.toml", format!("# 别删这行\n{}", live.read("liao.toml")));
    let live = live.start().await;
    let client = Client::operator(&live);

    assert_eq!(edit(&client, "chats.group-30001.actor_task_name", json!("fake/helper")).await.0, 204);
    assert_eq!(edit(&client, "permissions./reset", json!({ "level": "nobody" })).await.0, 204);
    live.gateway.mention(GROUP, USER, "hi");
    assert_eq!(live.model.request(0).await.model(), "helper");
    assert!(live.read("liao.toml").starts_with("# 别删这行\n"));

    let before = live.read("liao.toml");
    let (status, answer) = edit(&client, "chat.talkativeness.max_share", json!(7)).await;
    assert!(status == 422 && answer["error"].as_str().unwrap().contains("max_share"), "{answer}");
    assert_eq!(live.read("liao.toml"), before);
}

#[tokio::test]
async fn every_listed_setting_takes_the_value_that_it_shows() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    for path in ["/settings".to_owned(), format!("{CHAT}/settings")] {
        let fields = client.get(&path).await["fields"].clone();
        let edit = |field: &Value| {
            let typed = field["schema"]["type"].as_str().unwrap_or_else(|| panic!("no such setting: {field}"));
            assert!(typed == "string" || !field["value"].is_null(), "no value: {field}");
            json!({ "path": field["path"], "value": field["value"] })
        };
        let edits: Vec<_> = fields.as_array().unwrap().iter().map(edit).collect();
        for edits in edits.chunks(100) {
            client.ok("PATCH", "/settings", json!({ "edits": edits })).await;
        }
        assert_eq!(client.get(&path).await["fields"], fields);
    }
}

#[tokio::test]
async fn nothing_sets_a_command_a_path_or_an_address() {
    let live = Live::prepare("").await.start().await;
    let (client, before) = (Client::operator(&live), live.read("liao.toml"));
    let anyone = json!({ "level": "anyone" });
    let refused = [
        ("plugins.system_tools.enable", json!(true)),
        ("plugins.system_tools", json!({ "enable": true })),
        ("plugins.system_tools.network", json!(true)),
        ("plugins", json!({})),
        ("plugins.mcp.servers.x.command", json!("true")),
        ("plugins.external.load_from", json!("workspace")),
        ("plugins.web_search.base_url", json!(live.model.url())),
        ("permissions.bash", anyone.clone()),
        ("permissions.download_qq_file", anyone.clone()),
        ("permissions.*", anyone),
        ("bot.persona_file", json!("liao.toml")),
        ("chats.group-1.persona_file", json!("liao.toml")),
        ("chats.group-1", json!({ "persona_file": "liao.toml" })),
        ("chats.group-1.talkativeness", json!({})),
        ("providers.0.base_url", json!(live.model.url())),
        ("fetch.allow", json!(["*"])),
        ("web.token", json!("mine")),
        ("store.url", json!("memory")),
        ("", json!({})),
    ];
    for (key, value) in refused {
        assert_eq!(edit(&client, key, value).await.0, 403, "{key}");
    }
    assert_eq!(live.read("liao.toml"), before);
}

#[tokio::test]
async fn while_system_tools_has_a_table_nobody_gains_a_way_to_it() {
    let live = Live::prepare("[plugins.system_tools]\nenable = true").await.start().await;
    let client = Client::operator(&live);
    assert_eq!(edit(&client, "bot.admins", json!([USER])).await.0, 403);
    assert_eq!(edit(&client, "permissions.read_file", json!({ "level": "anyone" })).await.0, 403);
    assert_eq!(client.get("/gateway").await["token"], Value::Null);

    assert_eq!(edit(&client, "plugins.system_tools.enable", json!(false)).await.0, 204);
    assert!(!column(&client.get("/permissions").await, "/name").contains(&json!("read_file")));
    assert_eq!(edit(&client, "bot.admins", json!([USER])).await.0, 403);
    assert_eq!(client.get("/gateway").await["token"], Value::Null);

    let mut draft = json!({ "name": "fake", "models": [{ "name": "actor" }, { "name": "helper" }] });
    client.ok("POST", "/providers", draft.clone()).await;
    draft["connection"] = json!({ "protocol": "openai-completions", "base_url": live.model.url(), "api_key": "" });
    assert_eq!(client.call("POST", "/providers", draft).await.0, 403);
}

#[tokio::test]
async fn without_system_tools_the_web_names_admins_and_sees_the_gateways_token() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    assert_eq!(edit(&client, "bot.admins", json!([USER])).await.0, 204);
    assert_eq!(client.get("/gateway").await["token"], GATEWAY_TOKEN);
}

#[tokio::test]
async fn a_stored_key_never_comes_back_and_never_moves() {
    let live = Live::prepare("").await.start().await;
    let (client, elsewhere) = (Client::operator(&live), FakeModel::start().await);
    let models = json!([{ "name": "actor", "price": { "input": 1, "output": 2 } }]);

    let kept = json!({ "name": "fake", "models": models });
    client.ok("POST", "/providers", kept.clone()).await;
    client.ok("POST", "/provider-tests", kept).await;
    assert_eq!(live.model.last().key(), API_KEY);
    for path in ["/providers", "/settings", "/status", "/plugins", "/permissions", "/gateway", "/openapi.json"] {
        let shown = client.get(path).await.to_string();
        assert!(!shown.contains(API_KEY) && !shown.contains(WEB_TOKEN), "{path}");
    }

    let mut moved = json!({ "name": "fake", "models": models });
    moved["connection"] = json!({ "protocol": "openai-completions", "base_url": elsewhere.url() });
    assert_eq!(client.call("POST", "/providers", moved.clone()).await.0, 400);
    moved["connection"]["api_key"] = "".into();
    client.ok("POST", "/provider-tests", moved.clone()).await;
    client.ok("POST", "/providers", moved).await;
    live.gateway.mention(GROUP, USER, "hi");
    live.gateway.next_sent().await;
    assert_eq!(elsewhere.requests().iter().map(|request| request.key()).collect::<Vec<_>>(), ["", ""]);
    assert!(!live.read("liao.toml").contains(API_KEY));
}

#[tokio::test]
async fn a_new_key_for_the_same_address_keeps_the_providers_other_settings() {
    let live = Live::prepare("").await.start().await;
    let connection = json!({ "protocol": "openai-completions", "base_url": live.model.url(), "api_key": "sk-new" });
    let draft = json!({ "name": "fake", "connection": connection, "models": [{ "name": "actor" }] });
    Client::operator(&live).ok("POST", "/providers", draft).await;
    let provider = &live.settings()["providers"][0];
    assert_eq!((&provider["api_key"], &provider["retry_delay_ms"]), (&json!("sk-new"), &json!(1)));
}
