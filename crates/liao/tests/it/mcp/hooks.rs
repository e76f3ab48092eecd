//! What an external plugin sees and can do.

use super::*;
use crate::live::{API_KEY, BOT, GROUP, WEB_TOKEN};

#[tokio::test]
async fn the_first_message_meets_a_hook_that_sets_a_section_and_null_deletes_it() {
    let toml = replies(json!({ "before_request": { "prompt": { "mood": "sunny" }, "run_prompt": { "now": "late" } } }));
    let live = with_puppet(&toml, &hook("before_request", "priority = 'high'")).await.start().await;
    ask(&live, "hello").await;
    let request = live.model.last();
    assert!(request.system().contains("<mood>sunny</mood>") && request.last_user().contains("<now>late</now>"));

    ask(&live, &returning(json!({ "run_prompt": { "mood": null } }))).await;
    assert!(live.model.last().system().contains("<mood>sunny</mood>"), "a run's null reaches no lasting section");

    ask(&live, &returning(json!({ "prompt": { "mood": null } }))).await;
    assert!(!live.model.last().system().contains("<mood>"));
}

#[tokio::test]
async fn a_hook_runs_at_every_event_and_its_view_holds_history_only_on_request() {
    let hooks = Event::ALL
        .map(Event::as_str)
        .map(|event| hook(event, if event == "turn_end" { "history = 3" } else { "" }))
        .concat();
    let toml = ALLOW_ALL.to_owned()
        + &replies(json!({ "agent_start": { "values": { "n": 1 }, "flow": { "goto": "compact" } } }));
    let live = with_puppet(&toml, &hooks).await.start().await;
    tool_appears(&live, "puppet__act").await;
    ask(&live, "one").await;
    let (_, request) = call_with_request(&live, "puppet__act", json!({})).await;
    assert!(!request.tools().contains(&"puppet__hook"), "a tool that the manifest names is not offered");

    let calls = records(&live, CALLS);
    let view = |event: &str| &calls.iter().rfind(|call| call["arguments"]["event"] == event).expect(event)["arguments"];
    for event in Event::ALL.map(Event::as_str) {
        assert_eq!(view(event)["api_version"], "1");
        assert_eq!(view(event)["chat"], json!({ "account": BOT, "key": format!("private-{USER}") }));
        assert_eq!(view(event)["history"].as_array().unwrap().len(), if event == "turn_end" { 3 } else { 0 });
    }
    let end = view("agent_end");
    assert_eq!((&end["answer"], &end["values"]), (&json!("done"), &json!({ "n": 1 })));
    assert_eq!((&end["tools_run"], &end["triggers"][0]["sender"]["id"]), (&json!(["puppet__act"]), &json!(USER)));
    let caller = &calls.iter().find(|call| call["name"] == "act").unwrap()["_meta"]["liao/caller"];
    assert_eq!(*caller, json!({ "chat": end["chat"], "sender": USER, "from_admin": false }));
}

#[tokio::test]
async fn effects_reach_the_model_and_the_chat() {
    let toml = ALLOW_ALL.to_owned()
        + &replies(json!({
            "before_request": {
                "append": ["a remark"], "hide_tools": ["puppet__act"], "task": "fake/helper",
                "send": ["thinking", { "image": PNG }],
            },
            "agent_end": { "answer": "reworded" },
        }));
    let live = with_puppet(&toml, &(hook("before_request", "") + &hook("agent_end", ""))).await.start().await;
    tool_appears(&live, "puppet__act").await;
    assert_eq!(ask(&live, "hello").await, "thinking");
    assert_eq!(live.gateway.next_sent().await.images().len(), 1);
    assert_eq!(live.gateway.next_sent().await.text(), "reworded");
    let request = live.model.last();
    assert!(request.text().contains("a remark") && request.model() == "helper");
    assert!(request.tools().contains(&"puppet__command") && !request.tools().contains(&"puppet__act"));
}

#[tokio::test]
async fn a_hook_can_answer_for_the_model_or_abort() {
    let live = with_puppet("", &hook("request", "priority = 5")).await.start().await;
    assert_eq!(ask(&live, &returning(json!({ "reply": { "text": "canned" }, "flow": "continue" }))).await, "canned");
    assert!(matches!(outcome_of(&live, &returning(json!({ "flow": "abort" }))).await, Outcome::Aborted { .. }));
    let outcome = outcome_of(&live, &returning(json!({ "flow": { "abort": "not today" } }))).await;
    assert_eq!(
        outcome,
        Outcome::Aborted {
            by: liao::outcome::AbortedBy::Hook("puppet:hook:hook@request".into()),
            reason: "not today".into()
        }
    );
    assert!(live.model.requests().is_empty());
}

#[tokio::test]
async fn a_hook_can_replace_the_history() {
    let live = with_puppet("", &hook("before_request", "")).await.start().await;
    ask(&live, "an old secret").await;
    ask(&live, &returning(json!({ "replace_history": ["a summary"], "replace_fresh": ["a question"] }))).await;
    let shown = live.model.last().text();
    assert!(shown.contains("a summary") && shown.contains("a question"), "{shown}");
    assert!(!shown.contains("an old secret") && !shown.contains("replace_fresh"), "{shown}");
}

#[tokio::test]
async fn a_message_hook_consumes_rewrites_and_addresses() {
    let live = with_puppet("", &hook("message", "")).await.start().await;
    assert_eq!(ask(&live, &returning(json!({ "consume": true, "send": ["taken"] }))).await, "taken");
    let rewritten = json!({ "addressed": true, "segments": [{ "type": "text", "text": "rewritten" }] });
    live.gateway.chatter(GROUP, USER, &returning(rewritten));
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    let [request] = &live.model.requests()[..] else { panic!("the consumed message reached the model") };
    assert!(request.last_user().contains("rewritten") && !request.text().contains("structuredContent"));
}

#[tokio::test]
async fn a_parser_describes_its_segments_also_in_a_quote() {
    let live = with_puppet("", "[[parsers]]\nsegment = 'dice'\ntool = 'act'\ntimeout_ms = 30000").await.start().await;
    let missed = live.gateway.private(USER).segment("dice", json!({ "result": "2" })).miss();
    live.gateway.private(USER).reply(missed).segment("dice", json!({ "result": "4" })).push();
    live.gateway.next_sent().await;
    assert_eq!(live.model.last().last_user().matches("act first").count(), 2, "{}", live.model.last().last_user());
    let results: Vec<_> =
        records(&live, CALLS).iter().map(|call| call["arguments"]["data"]["result"].clone()).collect();
    assert_eq!(results, ["2", "4"]);
}

#[tokio::test]
async fn a_command_costs_no_tokens_keeps_its_level_and_can_send_a_picture() {
    let commands = format!("{COMMAND}[[commands]]\nname = 'boss'\ntool = 'command'\nlevel = 'admin'");
    let live = with_puppet("[plugins.puppet]\nword = '好'", &commands).await.start().await;
    assert_eq!(ask(&live, "/do").await, "command first 好");
    assert!(!ask(&live, "/boss").await.contains("command first"));
    let picture = json!({ "content": [{ "type": "image", "data": PNG, "mimeType": "image/png" }] });
    live.gateway.whisper(USER, &format!("/do return {picture}"));
    assert_eq!(live.gateway.next_sent().await.images().len(), 1);
    assert!(live.model.requests().is_empty());
}

#[tokio::test]
async fn a_plugin_gets_its_table_and_data_folder_but_none_of_liaos_keys_or_files() {
    let live =
        with_puppet("[plugins.puppet]\nenable = true\nword = 'mine'\n[plugins.other]\nword = 'theirs'", COMMAND).await;
    let live = live.env("MODEL_KEY", API_KEY).spawn().await;
    let env: Value = serde_json::from_str(&ask(&live, "/do env").await).unwrap();
    assert_eq!(env["LIAO_SETTINGS"], r#"{"word":"mine"}"#);
    assert_eq!(env["LIAO_DATA_DIR"], json!(live.home().join("plugin-data/puppet")));
    assert!(env["LIAO_API_TOKEN"].is_null(), "it asked for no part of the API");
    assert!([API_KEY, WEB_TOKEN, "theirs"].iter().all(|secret| !env.to_string().contains(secret)), "{env}");

    let can_open =
        async |path: &str, mode| ask(&live, &format!("/do open {}", json!([live.home().join(path), mode]))).await;
    assert_eq!(can_open("plugin-data/puppet/mine", "w").await, "true");
    assert_eq!(can_open("plugins/puppet/plugin.toml", "r").await, "true");
    let is_unconfined = live.process().output().contains("no Landlock");
    for file in ["liao.toml", "liao.db"] {
        assert_eq!(can_open(file, "r").await, is_unconfined.to_string(), "{file}");
    }
}

#[tokio::test]
async fn a_hook_can_call_the_api_within_its_scopes_and_the_token_ends_with_it() {
    let more = format!("api = ['send', 'wake']\n{COMMAND}{}", hook("before_request", "guard = true"));
    let live = with_puppet("", &more).await.start().await;
    let chat = format!("/chats/{BOT}/private-{USER}");
    let order = format!("api {}", json!(["POST", format!("{chat}/messages"), { "text": "from inside" }]));
    assert_eq!(ask(&live, &order).await, "from inside");
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    ask(&live, &format!("api {}", json!(["GET", "/chats"]))).await;
    let statuses = records(&live, "plugin-data/puppet/api");
    assert!(statuses[0].as_u64().unwrap() < 300 && statuses[1] == 403, "{statuses:?}");

    let env: Value = serde_json::from_str(&ask(&live, "/do env").await).unwrap();
    assert_eq!(env["LIAO_API_TOKEN"], "***");
    let token = records(&live, "plugin-data/puppet/tokens").remove(0);
    fs::remove_dir_all(live.home().join("plugins/puppet")).unwrap();
    let with_token =
        || crate::live::request(live.web_addr(), token.as_str().unwrap(), reqwest::Method::GET, "/api/v1/chats");
    eventually("the token ends", async || (with_token().send().await.unwrap().status() == 401).then_some(())).await;
}

#[tokio::test]
async fn a_servers_file_that_is_named_while_liao_runs_is_hidden_from_then_on() {
    let elsewhere = tempfile::tempdir().unwrap();
    let file = elsewhere.path().join("mcp.json");
    fs::write(&file, r#"{"mcpServers": {}}"#).unwrap();
    let live = with_puppet("", COMMAND).await.spawn().await;
    let can_read = async || ask(&live, &format!("/do open {}", json!([file, "r"]))).await;
    assert_eq!(can_read().await, "true");
    live.edit(&format!("plugins.mcp.servers_file = {file:?}\nplugins.puppet.word = 'anew'"));
    eventually("it starts anew", async || ask(&live, "/do").await.ends_with("anew").then_some(())).await;
    assert_eq!(can_read().await, live.process().output().contains("no Landlock").to_string());
}

#[tokio::test]
async fn a_filtered_hook_hears_only_its_keywords_and_its_pattern() {
    let filter = "keywords = { setting = 'words' }\nregex = '^[0-9]+d[0-9]+$'";
    let toml = replies(json!({ "message": { "consume": true, "send": ["heard"] } })) + "words = ['签到', 'Roll']";
    let live = with_puppet(&toml, &hook("message", filter)).await.start().await;
    for text in ["hello", "我来签到了", "2d6 please", "rOLL it", "2d6"] {
        live.gateway.chatter(GROUP, USER, text);
    }
    let heard: Vec<_> = views(&live, "message", 3).await.iter().map(|view| view["message"]["text"].clone()).collect();
    assert_eq!(heard, ["我来签到了", "rOLL it", "2d6"]);
}
