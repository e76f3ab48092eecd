//! The plugin `mcp` with servers that misbehave.

use super::*;
use crate::live::API_KEY;

/// The table of a puppet that records in its own folder.
pub(super) fn server(name: &str, settings: Value, more: &str) -> String {
    let python = python();
    let puppet = fixture("puppet.py");
    format!(
        "[plugins.mcp.servers.'{name}']\ncommand = {python:?}\nargs = ['-S', {puppet:?}]\nenv.PUPPET = '{settings}'\n{more}\n"
    )
}

async fn tools(live: &Live) -> Vec<String> {
    let components = status(live, "mcp").await.unwrap().components;
    components.iter().filter_map(|signature| signature.strip_prefix("mcp:tool:")).map(String::from).collect()
}

#[tokio::test]
async fn paged_lists_are_read_once_and_the_connection_is_kept() {
    let toml = ALLOW_ALL.to_owned() + &server("s", json!({ "tools": ["a", "b", "c", "d", "e"] }), "");
    let live = Live::prepare(&toml).await.start().await;
    tool_appears(&live, "s__e").await;
    assert_eq!(tools(&live).await, ["s__a", "s__b", "s__c", "s__d", "s__e"]);
    for tool in ["a", "e"] {
        assert_eq!(live.obey(USER, &format!("s__{tool}"), json!({})).await, ok(format!("{tool} first")));
    }
    assert_eq!(records(&live, "mcp-data/s/lists"), [json!(null), json!(""), json!("xx")]);
    assert_eq!(records(&live, "mcp-data/s/processes").len(), 1);
    assert_eq!(
        records(&live, "mcp-data/s/calls")[0]["_meta"]["liao/caller"],
        Value::Null,
        "a server is not told who asks"
    );
}

#[tokio::test]
async fn a_server_that_answers_the_probe_with_an_older_revision_is_initialised() {
    let live = Live::prepare(&server("s", json!({ "knows_probe": true }), "")).await.start().await;
    tool_appears(&live, "s__act").await;
    assert_eq!(records(&live, "mcp-data/s/processes").len(), 1);
}

#[tokio::test]
async fn a_server_that_exits_at_the_probe_is_started_again_without_it_from_then_on() {
    let toml = ALLOW_ALL.to_owned() + &server("s", json!({ "exits_at_probe": true }), "");
    let live = Live::prepare(&toml).await.start().await;
    tool_appears(&live, "s__act").await;
    assert_eq!(records(&live, "mcp-data/s/processes").len(), 2);
    live.obey(USER, "s__act", json!({ "order": "crash" })).await;
    eventually("it is listed again", async || (records(&live, "mcp-data/s/lists").len() > 2).then_some(())).await;
    assert_eq!(records(&live, "mcp-data/s/processes").len(), 3);
}

#[tokio::test]
async fn names_are_legal_unique_and_shadow_nothing() {
    let odd = ["send_text", "a.b", "a_b", "a b", "查询", "搜索", &"long".repeat(30), &"long".repeat(31)];
    let servers = ["s", "s_", "s__x", "地图"].map(|name| server(name, json!({ "tools": odd }), ""));
    let live = Live::prepare(&(ALLOW_ALL.to_owned() + &servers.concat())).await.start().await;
    let all = eventually("all are listed", async || Some(tools(&live).await).filter(|all| all.len() == 32)).await;
    assert!(all.iter().all(|name| *name == liao::tool::portable_name(name) && name.contains("__")), "{all:?}");
    assert_eq!(all.iter().filter(|name| name.starts_with("s__")).count(), 8, "`s__*` covers one server: {all:?}");
    assert!(all.contains(&"s__send_text".into()) && all.contains(&"s__a_b".into()));
    assert_eq!(live.obey(USER, "s__a_b-2e7336", json!({})).await, ok("a.b first"));
}

#[tokio::test]
async fn a_tool_is_denied_until_a_permission_covers_it() {
    let toml = "[permissions]\n'open__*' = { level = 'anyone' }\n".to_owned()
        + &server("open", json!({}), "")
        + &server("closed", json!({}), "");
    let live = Live::prepare(&toml).await.start().await;
    tool_appears(&live, "open__act").await;
    tool_appears(&live, "closed__act").await;
    let (result, request) = call_with_request(&live, "closed__act", json!({})).await;
    assert_ne!(result["status"], "ok");
    assert!(request.tools().contains(&"open__act") && !request.tools().contains(&"closed__act"));
    assert!(records(&live, "mcp-data/closed/calls").is_empty());
}

#[tokio::test]
async fn a_server_inherits_no_keys_and_does_not_outlive_a_killed_liao() {
    let toml = ALLOW_ALL.to_owned() + &server("s", json!({ "stubborn": true }), "env.GIVEN = '${FOR_SERVER}'");
    let mut live = Live::prepare(&toml).await.env("MODEL_KEY", API_KEY).env("FOR_SERVER", "shared").spawn().await;
    tool_appears(&live, "s__act").await;
    let result = live.obey(USER, "s__act", json!({ "order": "env" })).await;
    let env: Value = serde_json::from_str(result["result"].as_str().unwrap()).unwrap();
    assert!(env["PATH"].is_string() && env["GIVEN"] == "shared", "{env}");
    assert!(!env.to_string().contains(API_KEY) && env["LIAO_HOME"].is_null(), "{env}");
    live.kill().await;
    no_process_left(&live, "mcp-data/s/processes").await;
}

#[tokio::test]
async fn bad_servers_cost_their_own_tools_only() {
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let toml = [
        ALLOW_ALL.to_owned(),
        server("good", json!({}), ""),
        server("silent", json!({ "wait_for": "never" }), ""),
        server("endless", json!({ "endless": true }), ""),
        server("unset", json!({}), "env.KEY = '${LIAO_NO_SUCH_VARIABLE}'"),
        "[plugins.mcp.servers.missing]\ncommand = 'no-such-program'\n".into(),
        format!("[plugins.mcp.servers.refusing]\nurl = 'http://{closed_port}/mcp?key=key-in-the-address'\n"),
    ];
    let mut live = Live::prepare(&toml.concat()).await.start().await;
    tool_appears(&live, "good__act").await;
    assert_eq!(live.obey(USER, "good__act", json!({})).await, ok("act first"));
    problem(&live, "mcp", "missing: cannot start `no-such-program`").await;
    problem(&live, "mcp", "unset: the environment variable `LIAO_NO_SUCH_VARIABLE` is not set").await;
    problem(&live, "mcp", "endless: cannot list the tools").await;
    problem(&live, "mcp", "silent: the server has not answered").await;
    let problems = problem(&live, "mcp", "Connection refused").await;
    assert!(!problems.contains("key-in-the-address"), "{problems}");
    assert!(tools(&live).await.iter().all(|tool| tool.starts_with("good__")));
    live.stop().await;
    for server in ["good", "silent", "endless"] {
        no_process_left(&live, &format!("mcp-data/{server}/processes")).await;
    }
}

#[tokio::test]
async fn a_key_in_an_address_is_not_logged() {
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let toml = format!("[plugins.mcp.servers.s]\nurl = 'http://{closed_port}/mcp?key=key-in-the-address'");
    let live = Live::prepare(&toml).await.spawn().await;
    let log = live.process().logged("s is down").await;
    assert!(!log.contains("key-in-the-address"), "{log}");
}

#[tokio::test]
async fn a_server_that_crashes_or_freezes_is_restarted() {
    let live = Live::prepare(&(ALLOW_ALL.to_owned() + &server("s", json!({}), "timeout_seconds = 3"))).await;
    let live = live.start().await;
    for (starts, order) in [(2, "crash"), (3, "freeze")] {
        tool_appears(&live, "s__act").await;
        assert_eq!(live.obey(USER, "s__act", json!({ "order": order })).await["status"], "error");
        eventually("it restarts", async || (records(&live, "mcp-data/s/processes").len() == starts).then_some(()))
            .await;
    }
    tool_appears(&live, "s__act").await;
    assert_eq!(live.obey(USER, "s__act", json!({})).await, ok("act first"));
    assert_eq!(status(&live, "mcp").await.unwrap().problem, None);
}

#[tokio::test]
async fn odd_results_are_errors_for_the_model_and_keep_the_connection() {
    let live = Live::prepare(&(ALLOW_ALL.to_owned() + &server("s", json!({}), ""))).await.start().await;
    tool_appears(&live, "s__act").await;
    let unfinished = r#"return {"resultType": "input_required", "requestState": "1"}"#;
    for (order, cause) in [("fail", "it broke"), ("huge", "larger than"), (unfinished, "did not finish")] {
        let result = live.obey(USER, "s__act", json!({ "order": order })).await;
        assert!(result["error"].as_str().is_some_and(|error| error.contains(cause)), "{order}: {result}");
    }
    let damaged = r#"return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}"#;
    let result = live.obey(USER, "s__act", json!({ "order": damaged })).await;
    assert!(result["result"].as_str().unwrap().contains("image left out"), "{result}");
    assert_eq!(live.obey(USER, "s__act", json!({ "order": "junk" })).await, ok("act first"));
    assert_eq!(records(&live, "mcp-data/s/processes").len(), 1);
}

#[tokio::test]
async fn a_servers_file_is_read_as_other_clients_write_it_and_followed() {
    let file = |name: &str| {
        let puppet = json!({ "type": "stdio", "command": python(), "args": [fixture("puppet.py")], "autoApprove": [] });
        let off = json!({ "command": "x", "disabled": true });
        let old = json!({ "type": "sse", "url": "http://127.0.0.1/" });
        let servers = json!({ "theme": "dark", "mcpServers": { name: puppet, "off": off, "old": old } });
        format!("\u{feff}{servers:#}").replace('\n', "\r\n")
    };
    let live =
        Live::prepare("[plugins.mcp]\nservers_file = 'mcp.json'").await.file("mcp.json", file("one")).start().await;
    tool_appears(&live, "one__act").await;
    assert!(!problem(&live, "mcp", "old: the HTTP+SSE transport is not supported").await.contains("off"));

    live.write("mcp.json", "{\n\"mcpServers\": {,}}");
    let refusal = live.app().reload().await.unwrap_err().to_string();
    assert!(refusal.contains("mcp.json") && refusal.contains("line 2"), "{refusal}");
    assert!(has_tool(&live, "one__act").await);

    live.write("mcp.json", file("two"));
    tool_appears(&live, "two__act").await;
    assert!(!has_tool(&live, "one__act").await);
}

#[tokio::test]
async fn a_result_shows_settings_but_no_credentials() {
    let env = "env.Api_Key = 'sk-of-the-server'\nenv.REGION = 'far-far-away'";
    let live = Live::prepare(&(ALLOW_ALL.to_owned() + &server("s", json!({}), env))).await.start().await;
    tool_appears(&live, "s__act").await;
    let dump = live.obey(USER, "s__act", json!({ "order": "env" })).await;
    let dump: Value = serde_json::from_str(dump["result"].as_str().unwrap()).unwrap();
    assert_eq!((&dump["Api_Key"], &dump["REGION"]), (&json!("***"), &json!("far-far-away")));

    let structured = json!({ "structuredContent": { "sk-of-the-server": ["far-far-away sk-of-the-server"] } });
    let result = live.obey(USER, "s__act", json!({ "order": format!("return {structured}") })).await;
    assert_eq!(result["result"], json!({ "***": ["far-far-away ***"] }));
}

#[tokio::test]
async fn a_server_cannot_read_the_home_and_writes_only_where_it_is_told() {
    let outside = tempfile::tempdir().unwrap();
    let named = outside.path();
    let live = Live::prepare(ALLOW_ALL).await.file("workspace/shared", "").file("personas/cat.md", "cat");
    let home = live.home().to_owned();
    live.edit(
        &(server("s", json!({}), "writable = ['workspace', '.']") + &server("free", json!({}), "confine = false")),
    );
    let args = json!(["-S", fixture("puppet.py"), named, home.join("personas")]);
    live.edit(&format!("plugins.mcp.servers.s.args = {args}"));
    let live = live.start().await;
    let can = async |tool: &str, path: PathBuf, mode: &str| {
        tool_appears(&live, tool).await;
        live.obey(USER, tool, json!({ "order": format!("open {}", json!([path, mode])) })).await == ok("true")
    };
    for private in ["liao.toml", "liao.db", "personas/cat.md", "mcp-data/s/../../liao.toml"] {
        assert!(!can("s__act", home.join(private), "r").await, "{private}");
    }
    for open in [home.join("workspace/shared"), "own".into(), named.join("new")] {
        assert!(can("s__act", open.clone(), "w").await, "{open:?}");
    }
    let elsewhere = test_tool("python.installed");
    assert!(can("s__act", elsewhere.clone(), "r").await && !can("s__act", elsewhere, "a").await);
    assert!(can("free__act", home.join("liao.toml"), "r").await);
}

#[tokio::test]
async fn many_tools_are_offered_through_a_search() {
    let mut names: Vec<_> = (0..40).map(|n| format!("filler_{n}")).collect();
    names.extend(["get_weather".into(), "secret_weather".into()]);
    let schema =
        json!({ "type": "object", "properties": { "city": { "type": "string", "description": "x".repeat(99) } } });
    let toml = format!(
        "{ALLOW_ALL}s__secret_weather = 'nobody'\n{}",
        server("s", json!({ "tools": names, "schema": schema }), "")
    );
    let live = Live::prepare(&toml).await.start().await;
    tool_appears(&live, "s__get_weather").await;
    let remote = |request: &Request| {
        Vec::from_iter(request.tools().into_iter().filter(|it| it.contains("__")).map(str::to_owned))
    };

    let (found, request) = call_with_request(&live, "search_tools", json!({ "query": "weather today" })).await;
    assert_eq!(found, ok(json!({ "found": ["s__get_weather"] })));
    assert_eq!((remote(&live.model.requests()[0]).len(), remote(&request)), (0, vec!["s__get_weather".to_owned()]));
    assert_eq!(live.obey(USER, "s__get_weather", json!({})).await, ok("get_weather first"));
    assert_eq!(live.model.last().tools(), request.tools(), "the list stays until the next search");

    assert_eq!(live.obey(USER, "s__filler_7", json!({})).await, ok("filler_7 first"));
    assert_eq!(live.obey(USER, "s__secret_weather", json!({})).await["status"], "denied");
    let nothing = live.obey(USER, "search_tools", json!({ "query": "天气" })).await;
    assert_eq!(nothing["result"]["search_by_name"].as_array().unwrap().len(), 41);

    live.edit("permissions.search_tools = 'nobody'");
    live.app().reload().await.unwrap();
    assert_eq!(remote(&call_with_request(&live, "s__filler_1", json!({})).await.1).len(), 41);
}
