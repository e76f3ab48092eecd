//! What the web may change, and what it may not.

use liao::plugin::{Configurable, Plugin, PluginContext};
use serde_json::{Value, json};

use super::{CHAT, Client, column};
use crate::live::{GATEWAY_TOKEN, GROUP, Live, USER};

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
            let key = field["path"].as_array().unwrap().last().unwrap();
            let is_own_budget = field["path"][0] == "chats" && (key == "daily_cost" || key == "daily_tokens");
            let is_optional = typed == "string" || key == "native_multimodal" || is_own_budget;
            assert!(is_optional || !field["value"].is_null(), "no value: {field}");
            json!({ "path": field["path"], "value": field["value"] })
        };
        let edits: Vec<_> = fields.as_array().unwrap().iter().map(edit).collect();
        for edits in edits.chunks(100) {
            client.ok("PATCH", "/settings", json!({ "edits": edits })).await;
        }
        let edits_now: Vec<_> = client.get(&path).await["fields"].as_array().unwrap().iter().map(edit).collect();
        assert_eq!(edits_now, edits);
    }
}

#[tokio::test]
async fn nothing_sets_a_command_a_path_or_an_address() {
    let live = Live::prepare("").await.start().await;
    let client = Client::operator(&live);
    let before = live.read("liao.toml");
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
        ("fetch.allow_hosts", json!(["127.0.0.1"])),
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
async fn the_entries_of_a_list_keep_their_comments() {
    let live = Live::commented().await.start().await;
    let client = Client::operator(&live);
    let rest = live.read("liao.toml");
    let file = |list: &str| format!("{rest}[limits]\nallow_groups = {list} # after\n");
    let lines = "[ # all\n  1, # one\n  # above two\n  2, # two\n]";
    let cases = [
        (lines, json!([1, 2, 3]), "[ # all\n  1, # one\n  # above two\n  2, # two\n  3,\n]"),
        (lines, json!([2]), "[ # all\n  # above two\n  2, # two\n]"),
        (lines, json!([2, 1]), "[ # all\n  # above two\n  2, # two\n  1, # one\n]"),
        (lines, json!([]), "[ # all\n]"),
        ("[1, # one\n 2 # two\n]", json!([2, 1, 3]), "[\n 2, # two\n 1, # one\n 3\n]"),
        ("[1, # one\n 2]", json!([1]), "[1 # one\n]"),
        ("[\n  # none yet\n]", json!([1]), "[1\n  # none yet\n]"),
        ("[1, 2]", json!([2, 3]), "[2, 3]"),
    ];
    for (before, groups, after) in cases {
        live.write("liao.toml", file(before));
        assert_eq!(edit(&client, "limits.allow_groups", groups).await.0, 204);
        assert_eq!(live.read("liao.toml"), file(after));
    }
}

/// A plugin that is on once its table sets anything.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Finder {
    #[expect(dead_code, reason = "it is only set")]
    max_results: Option<u8>,
}

impl Configurable for Finder {
    const NAME: &str = "finder";
    const ON_BY_DEFAULT: bool = false;
    const ON_WHEN_CONFIGURED: bool = true;
    type Settings = Self;

    fn new(settings: Self, _: &std::path::Path) -> anyhow::Result<Self> {
        Ok(settings)
    }
}

#[liao::async_trait]
impl Plugin for Finder {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, _: PluginContext) -> anyhow::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn only_its_switch_turns_a_plugin_on_or_off() {
    let live = Live::prepare("").await.configurable::<Finder>().start().await;
    let client = Client::operator(&live);
    let is_on_after = async |key: &str, value: Value| {
        assert_eq!(edit(&client, &format!("plugins.finder.{key}"), value).await.0, 204);
        live.app().config().is_on("finder")
    };
    assert!(!is_on_after("max_results", json!(3)).await);
    assert!(is_on_after("enable", json!(true)).await);
    assert!(is_on_after("enable", Value::Null).await);
    assert!(is_on_after("max_results", Value::Null).await);
}

#[tokio::test]
async fn the_persona_is_set_and_reset_wherever_it_is_named() {
    for toml in ["", "bot.persona_file = 'mine.md'", "chat.persona_file = 'mine.md'"] {
        let live = Live::prepare(toml).await.file("mine.md", "a cook").start().await;
        let client = Client::operator(&live);
        assert_eq!(client.get("/settings").await["own_persona"], !toml.is_empty());
        client.ok("PUT", "/persona", json!({ "text": "a lighthouse keeper" })).await;
        live.gateway.whisper(USER, "hello");
        assert!(live.model.request(0).await.system().contains("a lighthouse keeper"));
        client.ok("PUT", "/persona", json!({ "text": null })).await;
        assert_eq!(client.get("/settings").await["own_persona"], false);
    }
}
