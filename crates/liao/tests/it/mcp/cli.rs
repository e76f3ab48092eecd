//! `liao plugin`.

use super::*;

#[tokio::test]
async fn a_new_plugin_works_at_once_and_is_listed() {
    let path = format!("{}:{}", test_tool("venv/bin").display(), env::var("PATH").unwrap());
    let live = Live::prepare(ALLOW_ALL).await.env("PATH", &path).file("plugins/bad/plugin.toml", "name = 1");
    let mut live = live.start().await;
    live.edit(&format!("[web]\nlisten = '{}'", live.web_addr()));
    let made = live.cli(&["plugin", "new", "hello"]).await;
    assert!(made.success, "{made:?}");

    tool_appears(&live, "hello__count_characters").await;
    assert_eq!(ask(&live, "/hello 小明").await, "Hello, 小明!");
    let (result, request) = call_with_request(&live, "hello__count_characters", json!({ "text": "你好" })).await;
    assert_eq!(result, ok("2"));
    assert!(request.text().contains("<place>You are in a private chat.</place>"));

    let declared = "    hello:hook:add_to_prompt@before_request\n    hello:command:hello\n";
    let listed = live.cli(&["plugin", "list"]).await.stdout;
    assert!(
        listed.contains(&format!("hello 0.1.0: running\n    hello:tool:hello__count_characters\n{declared}")),
        "{listed}"
    );
    assert!(
        listed.contains("system_tools: off\n") && listed.contains("plugins/bad: failed\n  ! plugin.toml"),
        "{listed}"
    );

    live.stop().await;
    let listed = live.cli(&["plugin", "list"]).await.stdout;
    assert!(listed.contains(&format!("hello 0.1.0: not running\n{declared}")), "{listed}");
    let rows: Vec<Value> = serde_json::from_str(&live.cli(&["plugin", "list", "--json"]).await.stdout).unwrap();
    assert_eq!(rows.iter().find(|row| row["name"] == "plugins/bad").unwrap()["state"], "failed");
}

#[tokio::test]
async fn a_new_plugin_overwrites_nothing_and_says_what_is_left_to_do_without_python() {
    let live = Live::prepare("[plugins.external]\nload_from = 'mine'").await.file("mine/old/main.py", "kept");
    let live = live.env("PATH", "");
    for (name, cause) in [("old", "exists already"), ("../up", "cannot be a plugin's name"), ("mcp", "built-in")] {
        let refused = live.cli(&["plugin", "new", name]).await;
        assert!(!refused.success && refused.stderr.contains(cause), "{refused:?}");
    }
    assert_eq!(live.read("mine/old/main.py"), "kept");

    let half = live.cli(&["plugin", "new", "fresh"]).await;
    assert!(!half.success && half.stderr.contains("python3 -m venv .venv"), "{half:?}");
    assert!(live.read("mine/fresh/plugin.toml").contains(r#"[".venv/bin/python", "main.py"]"#));
}
