//! Routes that plugins add to the API.

use liao::{
    async_trait,
    ids::ChatId,
    plugin::{Kv, Plugin, PluginContext},
    routes::{ApiError, Audience, Count, InChat, Name, Nothing, Routes, Words},
    services::ApiScope,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CHAT, Client, api_access, status};
use crate::live::Live;

/// A plugin from outside, which keeps mottoes for each chat.
struct Mottoes;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Motto {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewMotto {
    text: Words,
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    #[serde(default)]
    limit: Count<10, 20>,
}

async fn list(kv: Kv, chat: ChatId, page: Page) -> Result<Vec<(String, Motto)>, ApiError> {
    Ok(kv.list(&format!("{chat}/"), page.limit.0).await?)
}

async fn set(kv: Kv, path: InChat<Name>, new: NewMotto) -> Result<(), ApiError> {
    Ok(kv.put(&format!("{}/{}", path.chat, path.id.0), &Motto { text: new.text.0 }).await?)
}

async fn fail(_: (), _: Nothing, _: Nothing) -> Result<(), ApiError> {
    panic!("a fault of the plugin's")
}

#[async_trait]
impl Plugin for Mottoes {
    fn name(&self) -> &str {
        "mottoes"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let routes = Routes::in_chat("mottoes", context.kv)
            .get("", Audience::Scope(ApiScope::Read), "A chat's mottoes", list)
            .put("/{id}", Audience::Operator, "Set a motto", set);
        context.registrar.routes(routes)?;
        let faults = Routes::of_plugin("faults", ()).post("", Audience::AnyToken, "Fail", fail);
        Ok(context.registrar.routes(faults)?)
    }
}

#[tokio::test]
async fn an_outside_plugins_routes_are_served_and_described_while_it_is_loaded() {
    let live = Live::prepare("").await.plugin(Mottoes).start().await;
    let client = Client::operator(&live);
    let thread = "/chats/telegram:1/group-telegram:-100~7/mottoes";
    assert_eq!(client.call("PUT", &format!("{thread}/a%2F天+1"), json!({ "text": "早睡" })).await, (204, Value::Null));
    assert_eq!(client.get(thread).await, json!([["telegram:1/group-telegram:-100~7/a/天+1", { "text": "早睡" }]]));
    assert_eq!(client.get(&format!("{CHAT}/mottoes?limit=1")).await, json!([]));
    assert_eq!(status(client.request("HEAD", thread)).await, 200);

    let described = client.get("/openapi.json").await;
    let listing = &described["paths"]["/chats/{account}/{key}/mottoes"]["get"];
    assert_eq!(listing["operationId"], "mottoes_list");
    assert_eq!(super::column(&listing["parameters"], "/name"), ["account", "key", "limit"]);
    assert_eq!(described["components"]["schemas"]["Motto"]["required"], json!(["text"]));
    assert!(described["paths"]["/chats/{account}/{key}/mottoes/{id}"]["put"]["responses"]["204"].is_object());

    live.app().plugins().unload("mottoes").await;
    assert_eq!(client.call("GET", thread, Value::Null).await.0, 404);
    assert!(!client.get("/openapi.json").await.to_string().contains("otto"));
}

#[tokio::test]
async fn they_have_the_servers_tokens_limits_and_errors() {
    let live = Live::prepare("").await.plugin(Mottoes).start().await;
    let operator = Client::operator(&live);
    let stranger = Client::with_token(&live, "wrong");
    let reader = Client::with_token(&live, &api_access(&live).grant("mood", &[ApiScope::Read]));
    let sender = Client::with_token(&live, &api_access(&live).grant("mood", &[ApiScope::Send]));
    let all = format!("{CHAT}/mottoes");
    let one = format!("{all}/first");
    let cases = [
        (&stranger, "GET", all.as_str(), Value::Null, 401, "token"),
        (&sender, "GET", &all, Value::Null, 403, "\"read\""),
        (&reader, "PUT", &one, json!({ "text": "hi" }), 403, "only the operator"),
        (&reader, "GET", &format!("{all}?limit=21"), Value::Null, 400, "between 1 and 20"),
        (&reader, "GET", &format!("{all}?since=1"), Value::Null, 400, "takes `limit`"),
        (&reader, "GET", "/chats/10001/room-1/mottoes", Value::Null, 400, "chat key"),
        (&operator, "PUT", &one, json!({ "text": " " }), 400, "text: must have 1 to 20000"),
        (&operator, "PUT", &one, json!({ "text": "a".repeat(1 << 20) }), 413, "1 MiB"),
        (&operator, "DELETE", &one, Value::Null, 405, "DELETE"),
        (&sender, "POST", "/plugins/mottoes/faults", Value::Null, 500, "panicked"),
    ];
    for (client, method, path, body, status, cause) in cases {
        let (got, answer) = client.call(method, path, body).await;
        assert!(got == status && answer["error"].as_str().unwrap().contains(cause), "{path}: {got} {answer}");
    }
    assert_eq!(reader.get(&all).await, json!([]));
}

#[tokio::test]
async fn no_plugin_can_take_a_name_that_is_served_already() {
    let live = Live::prepare("").await.start().await;
    let registry = &live.app().bot().registry;
    let described = Client::operator(&live).get("/openapi.json").await;
    let names_below = |root: &'static str| {
        let paths = described["paths"].as_object().unwrap().keys();
        paths.filter_map(move |path| path.strip_prefix(root)?.split('/').next())
    };
    let in_chats = names_below("/chats/{account}/{key}/").map(|name| (name, Routes::in_chat(name, ())));
    let of_plugins = names_below("/plugins/{plugin}/").map(|name| (name, Routes::of_plugin(name, ())));
    let all: Vec<_> = in_chats.chain(of_plugins).collect();
    assert!(all.len() > 10);
    for (name, routes) in all {
        assert!(registry.registrar("late").routes(routes).is_err(), "{name}");
    }
}

#[tokio::test]
async fn the_built_in_plugins_routes_answer_404_while_they_are_off() {
    let switches =
        |on: bool| ["memory", "schedules", "agents", "memes"].map(|it| format!("plugins.{it}.enable = {on}\n"));
    let live = Live::prepare(&switches(false).concat()).await.start().await;
    let client = Client::operator(&live);
    let lists = ["notes", "schedules", "agents"].map(|name| format!("{CHAT}/{name}"));
    let lists = [&lists[..], &["/plugins/memes/stickers".into()]].concat();
    for path in &lists {
        let (status, answer) = client.call("GET", path, Value::Null).await;
        assert!(status == 404 && answer["error"].as_str().unwrap().contains("is off"), "{path}: {status} {answer}");
        assert_eq!(Client::with_token(&live, "wrong").call("GET", path, Value::Null).await.0, 401);
    }

    live.edit(&switches(true).concat());
    live.app().reload().await.unwrap();
    for (path, what) in lists.iter().zip(["note", "schedule", "sub-agent", "sticker"]) {
        assert_eq!(client.get(path).await, json!([]));
        let unknown = client.call("DELETE", &format!("{path}/none"), Value::Null).await;
        assert_eq!(unknown, (404, json!({ "error": format!("there is no such {what}") })));
    }
}
