//! From AstrBot.

use std::sync::Arc;

use liao::{
    Home,
    config::FirstSettings,
    import::{Destination, Source},
    store::Role,
};
use parking_lot::Mutex;

use super::*;
use crate::live::{API_KEY, eventually};

const DATABASE: &str = "data/data_v4.db";
const PRIVATE: &str = "qq:FriendMessage:20001";
const GO: &[&str] = &["--account", "10001", "--yes"];

fn user(text: &str, remark: &str) -> Value {
    let remark = format!("<system_reminder>{remark}Current datetime: 2026-05-02 20:00 (CST)</system_reminder>");
    json!({ "role": "user", "content": [{ "type": "text", "text": text }, { "type": "text", "text": remark }] })
}

fn assistant(text: &str) -> Value {
    json!({ "role": "assistant", "content": text })
}

fn conversation(id: &str, session: &str, day: u8, content: Value) -> Value {
    json!({
        "conversation_id": id, "user_id": session, "content": content, "persona_id": null,
        "created_at": format!("2026-05-0{day} 08:00:00.000000"), "updated_at": format!("2026-05-0{day} 13:00:00.000000"),
    })
}

fn preference(session: &str, key: &str, value: Value) -> Value {
    let scope = if session == "global" { "global" } else { "umo" };
    json!({ "scope": scope, "scope_id": session, "key": key, "value": { "val": value } })
}

fn astrbot(live: &Live) -> Folder {
    let folder = Folder::new();
    let settings = json!({
        "admins_id": ["astrbot", "20009"], "wake_prefix": ["!"], "timezone": "Asia/Shanghai", "kb_names": ["门店/FAQ"],
        "platform_settings": { "id_whitelist": ["30001", "qq:GroupMessage:30002", PRIVATE] },
        "platform": [{ "id": "qq", "type": "aiocqhttp" }, { "id": "feishu", "type": "lark" }],
        "provider_sources": [
            { "id": "relay", "type": "openai_chat_completion", "key": [API_KEY], "api_base": live.model.url() },
            { "id": "claude", "type": "anthropic_chat_completion", "key": ["$LIAO_NO_SUCH_KEY"], "api_base": "" },
        ],
        "provider": [
            { "id": "relay/helper", "provider_source_id": "relay", "model": "helper", "max_context_tokens": 0 },
            { "id": "relay/actor", "provider_source_id": "relay", "model": "actor", "modalities": ["text"] },
            { "id": "claude/big", "provider_source_id": "claude", "model": "big" },
            { "id": "edge", "type": "edge_tts" },
        ],
        "agent_runner": { "config": { "model": { "provider_id": "relay/actor" }, "persona": { "persona_id": "猫" } } },
    });
    folder.write("data/cmd_config.json", format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
    folder.write(
        "data/config/abconf_1.json",
        json!({ "wake_prefix": ["喵"], "admins_id": settings["admins_id"] }).to_string(),
    );
    let servers = json!({ "mcpServers": {
        "地图": { "url": "http://127.0.0.1:9/mcp", "transport": "streamable_http", "active": false },
        "old": { "url": "http://127.0.0.1:9/sse", "transport": "sse" },
    } });
    folder.write("data/mcp_server.json", servers.to_string());
    folder.write("data/plugins/astrbot_plugin_checkin/main.py", "");

    let personas = json!([
        { "persona_id": "猫", "system_prompt": "你是一只橘猫。", "begin_dialogs": ["在吗", "喵"] },
        { "persona_id": "../船长", "system_prompt": "你是海盗船长。" },
    ]);
    folder.insert(DATABASE, "personas", personas);
    let call = json!({ "role": "assistant", "content": null, "tool_calls": [{ "id": "1" }] });
    let result = json!({ "role": "tool", "tool_call_id": "1", "content": "晴" });
    let conversations = json!([
        conversation("old", PRIVATE, 1, json!([user("早先的话题", ""), assistant("早先的回答")])),
        conversation("now", PRIVATE, 2, json!([user("我的猫叫团子", ""), call, result, assistant("团子真可爱")])),
        conversation(
            "ours",
            "qq:GroupMessage:30001",
            2,
            json!([user("大家好", "User ID: 20002, Nickname: 小林\n"), assistant("你好")])
        ),
        conversation("web", "webchat:FriendMessage:someone", 2, json!([user("hi", "")])),
    ]);
    folder.insert(DATABASE, "conversations", conversations);
    let preferences = json!([
        preference(PRIVATE, "sel_conv_id", json!("now")),
        preference("qq:GroupMessage:30001", "sel_conv_id", json!("ours")),
        preference("qq:GroupMessage:30001", "session_service_config", json!({ "persona_id": "../船长" })),
        preference("qq:GroupMessage:30001", "provider_perf_chat_completion", json!("relay/helper")),
        preference("global", "umop_config_routing", json!({ "qq:GroupMessage:30002": "1" })),
        preference("global", "abconf_mapping", json!({ "1": { "path": "abconf_1.json" } })),
    ]);
    folder.insert(DATABASE, "preferences", preferences);

    folder.insert("data/knowledge_base/kb.db", "knowledge_bases", json!([{ "kb_id": "k-1", "kb_name": "门店/FAQ" }]));
    folder.insert(
        "data/knowledge_base/kb.db",
        "kb_documents",
        json!([{ "kb_id": "k-1", "doc_id": "d", "doc_name": "售后.pdf" }]),
    );
    let chunk = |index: u8, text: &str| json!({ "text": text, "metadata": { "kb_doc_id": "d", "chunk_index": index } });
    let chunks = json!([chunk(1, "七天之内可以退款，找店长办理。"), chunk(0, "怎么退款？七天之内可以")]);
    folder.insert("data/knowledge_base/k-1/doc.db", "documents", chunks);
    folder
}

#[tokio::test]
async fn everything_comes_over_and_the_conversation_goes_on() {
    let live = home().await;
    let folder = astrbot(&live);
    let source = snapshot(folder.0.path());
    let imported = folder.import(&live, "astrbot", GO).await;
    assert!(imported.success && !imported.stdout.contains(API_KEY), "{imported:?}");
    assert!(snapshot(folder.0.path()) == source, "the source is only read");
    let (brought, left) = imported.stdout.split_once("Not imported:").unwrap();
    assert_has(brought, &["[[providers]] relay/actor", "6 messages in 2 chats", "knowledge/门店_FAQ/: 1 document\n"]);
    assert_has(left, &["astrbot_plugin_checkin: a plugin", "feishu:", "webchat:", "edge:", "MCP old:", "claude/big:"]);

    let settings = live.settings();
    assert_eq!(settings["bot"]["admins"], json!([20000, 20009]));
    assert_eq!(settings["limits"]["allow_groups"], json!([30001, 30002]));
    assert_eq!(settings["limits"]["allow_private"], json!([20001]));
    assert_eq!(settings["chat"]["wake_prefixes"], json!(["!"]));
    assert_eq!(settings["chats"]["group-30002"]["wake_prefixes"], json!(["喵"]));
    assert_eq!(
        settings["plugins"]["mcp"]["servers"]["地图"],
        json!({ "enable": false, "url": "http://127.0.0.1:9/mcp" })
    );
    assert_eq!(settings["permissions"], json!({ "mcp-41ab2e__*": "admin" }));
    assert_eq!(live.read("knowledge/门店_FAQ/售后.md"), "怎么退款？七天之内可以退款，找店长办理。");

    live.gateway.whisper(USER, "AstrBot answered this after the import");
    let live = live.start().await;
    live.gateway.whisper(20005, "a stranger, whom AstrBot did not hear either");
    let request = request_for(&live, None, "我的猫叫什么").await;
    assert_eq!((request.model(), request.key()), ("actor", API_KEY));
    assert_has(&request.text(), &["你是一只橘猫", "You: 喵", "2026-05-02 20:00|", "我的猫叫团子", "团子真可爱"]);
    assert!(!request.text().contains("早先") && !request.text().contains("system_reminder"), "{}", request.text());
    assert_eq!(logged(&live, "10001/private-20001").await[..2], ["20001: 早先的话题", "10001: 早先的回答"]);

    let request = request_for(&live, Some(GROUP), "刚才是谁").await;
    assert_eq!(request.model(), "helper");
    assert_has(&request.text(), &["海盗船长", "|小林|20002|"]);
    assert_eq!(live.model.requests().len(), 2, "nothing else woke a chat");
}

#[tokio::test]
async fn nothing_changes_unless_the_operator_agrees() {
    let live = home().await;
    let folder = astrbot(&live);
    let before = snapshot(live.home());
    let shown = folder.import(&live, "astrbot", &["--dry-run"]).await;
    assert!(shown.success, "{shown:?}");
    assert_has(&shown.stdout, &["bot.admins = [20000,20009]", "qq: 2 chats", "--account qq=NUMBER"]);
    let unasked = folder.import(&live, "astrbot", &[]).await;
    assert!(!unasked.success && unasked.stderr.contains("--yes"), "{unasked:?}");
    assert!(snapshot(live.home()) == before);
}

#[tokio::test]
async fn a_second_run_brings_only_what_is_new_and_undoes_nothing() {
    let live = home().await;
    let folder = astrbot(&live);
    assert!(folder.import(&live, "astrbot", GO).await.success);
    live.edit("bot.admins = [20000]");
    fs::remove_file(live.home().join("knowledge/门店_FAQ/售后.md")).unwrap();
    live.write("personas/猫.md", "改过了");
    let before = snapshot(live.home());
    let again = folder.import(&live, "astrbot", &["--yes"]).await;
    assert!(again.success && again.stdout.starts_with("There is nothing new"), "{again:?}");
    assert!(snapshot(live.home()) == before);

    // AstrBot still runs, so the new line is only in its write-ahead log.
    let running = Connection::open(folder.path(DATABASE)).unwrap();
    let append =
        "UPDATE conversations SET content = json_insert(content, '$[#]', json(?1)) WHERE conversation_id = 'now'";
    running.execute(append, [user("它三岁了", "").to_string()]).unwrap();
    assert_has(&folder.import(&live, "astrbot", &["--yes"]).await.stdout, &["1 message in 1 chat\n"]);
    let live = live.start().await;
    let text = request_for(&live, None, "几岁").await.text();
    assert_eq!((text.matches("我的猫叫团子").count(), text.matches("它三岁了").count()), (1, 1), "{text}");

    let refused = folder.import(&live, "astrbot", GO).await;
    assert!(!refused.success && refused.stderr.contains("stop it first"), "{refused:?}");
}

#[tokio::test]
async fn a_home_in_use_keeps_its_settings_and_its_conversation() {
    let live = Live::prepare("bot.language = 'en'\nbot.persona_file = 'personas/猫.md'").await;
    let mut live = live.file("personas/猫.md", "你是一只黑猫。").start().await;
    request_for(&live, None, "liao 自己的对话").await;
    live.stop().await;
    let imported = astrbot(&live).import(&live, "astrbot", &["--yes"]).await;
    assert_has(&imported.stdout, &["tasks.actor: liao.toml has another", "bot.persona_file: liao.toml has", "猫_2.md"]);
    let live = live.start().await;
    assert_has(&request_for(&live, None, "你好").await.text(), &["你是一只黑猫", "liao 自己的对话"]);
    assert!(logged(&live, "10001/private-20001").await.contains(&"20001: 我的猫叫团子".into()));
}

#[tokio::test]
async fn a_new_home_gets_commented_settings_and_imported_words_can_be_erased() {
    let live = home().await.env("LIAO_LANGUAGE", "zh");
    let prepared = live.read("liao.toml");
    fs::remove_file(live.home().join("liao.toml")).unwrap();
    let imported = astrbot(&live).import(&live, "astrbot", GO).await;
    assert_has(&imported.stdout, &["2 个会话的 6 条消息", "没有导入的"]);
    assert!(live.read("liao.toml").contains("# 管理员的 QQ 号") && live.cli(&["check"]).await.success);

    live.edit(&prepared);
    let live = live.start().await;
    live.gateway.whisper(USER, "/forget all");
    live.gateway.next_sent().await;
    let is_gone = async || logged(&live, "10001/private-20001").await.iter().all(|line| !line.contains("团子"));
    eventually("the words are erased", async || is_gone().await.then_some(())).await;
    assert!(!request_for(&live, None, "你记得什么").await.text().contains("团子"));
}

const OPENID: &str = "0123456789ABCDEF0123456789ABCDEF";
const GROUP_OPENID: &str = "FEDCBA9876543210FEDCBA9876543210";

#[tokio::test]
async fn telegram_and_official_qq_come_over_with_the_ids_that_leave_no_doubt() {
    let live = home().await;
    let prepared = live.read("liao.toml");
    let folder = Folder::new();
    let settings = json!({
        "admins_id": ["555", "666", OPENID],
        "platform_settings": { "id_whitelist": ["30001", "-100", "-100#7", GROUP_OPENID, "tg:FriendMessage:555"] },
        "platform": [
            { "id": "qq", "type": "aiocqhttp" },
            { "id": "tg", "type": "telegram", "telegram_token": "123:tg-secret", "telegram_api_base_url": "http://127.0.0.1:9/bot" },
            { "id": "spare", "type": "telegram", "telegram_token": "124:tg-secret", "enable": false },
            { "id": "app", "type": "qq_official", "appid": "102", "secret": "qq-secret" },
        ],
    });
    folder.write("data/cmd_config.json", settings.to_string());
    let said = |session: &str, remark: &str| conversation(session, session, 2, json!([user("你好", remark)]));
    let conversations = json!([
        said("tg:FriendMessage:555", ""),
        said("tg:GroupMessage:-100#7", "User ID: 556, Nickname: Lin\n"),
        said(&format!("app:GroupMessage:{OPENID}_{GROUP_OPENID}"), ""),
        said("app:GroupMessage:7777", ""),
    ]);
    folder.insert(DATABASE, "conversations", conversations);

    let imported = folder.import(&live, "astrbot", &["--yes"]).await;
    assert!(imported.success && !imported.stdout.contains("-secret"), "{imported:?}");
    let (brought, left) = imported.stdout.split_once("Not imported:").unwrap();
    assert_has(brought, &["[[telegram]] telegram:123", "[[qq_official]] qq.102:bot", "3 messages in 3 chats"]);
    assert_has(left, &["admins_id 666: it could be", "spare: it is switched off", "app: that", "-100~7 id_whitelist"]);
    let settings = live.settings();
    assert_eq!(settings["telegram"], json!([{ "token": "123:tg-secret", "api_url": "http://127.0.0.1:9" }]));
    assert_eq!(settings["qq_official"], json!([{ "app_id": "102", "secret": "qq-secret" }]));
    assert_eq!(settings["bot"]["admins"], json!([20000, "telegram:555", format!("qq.102:{OPENID}")]));
    assert_eq!(settings["limits"]["allow_groups"], json!([30001, format!("qq.102:{GROUP_OPENID}"), "telegram:-100"]));
    assert_eq!(settings["limits"]["allow_private"], json!(["telegram:555"]));
    assert_has(&folder.import(&live, "astrbot", &["--yes"]).await.stdout, &["There is nothing new"]);

    // Without the new tables, so that nothing is dialled.
    live.write("liao.toml", &prepared);
    let live = live.start().await;
    assert_eq!(logged(&live, "telegram:123/private-telegram:555").await, ["telegram:555: 你好"]);
    assert_eq!(logged(&live, "telegram:123/group-telegram:-100~7").await, ["telegram:556: 你好"]);
    let in_group = logged(&live, &format!("qq.102:bot/group-qq.102:{GROUP_OPENID}")).await;
    assert_eq!(in_group, [format!("qq.102:{OPENID}: 你好")]);
}

#[tokio::test]
async fn a_long_import_tells_how_far_it_is() {
    let folder = Folder::new();
    folder.write("data/cmd_config.json", r#"{"platform": [{"id": "qq", "type": "aiocqhttp"}]}"#);
    let lines = json!(vec![assistant("话"); 1200]);
    folder.insert(DATABASE, "conversations", json!([conversation("long", PRIVATE, 1, lines)]));
    let scratch = TempDir::new().unwrap();
    let home = Home::at(scratch.path()).unwrap();
    let opened = Destination::open(&home, FirstSettings::default(), Role::Server, Arc::new(|_, _, _| ()));
    let mut destination = opened.await.unwrap();
    let plan = destination.plan(Source::AstrBot, folder.0.path().into(), vec!["10001".parse().unwrap()]).await.unwrap();
    let told = Mutex::new(Vec::new());
    destination.apply(plan, |done, total| told.lock().push((done, total))).await.unwrap();
    assert_eq!(told.into_inner(), [(200, 1200), (1200, 1200)]);
}
