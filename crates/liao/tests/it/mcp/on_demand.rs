//! Plugins that run only while they are needed.

use super::*;
use crate::live::GROUP;

#[tokio::test]
async fn an_idle_plugin_stops_and_a_command_a_tool_or_a_keyword_starts_it() {
    let toml = ALLOW_ALL.to_owned() + &replies(json!({ "message": { "send": ["heard"] } }));
    let more = format!("idle_seconds = 1\n{COMMAND}{}", hook("message", "keywords = ['签到']"));
    let live = with_puppet(&toml, &more).await.start().await;
    tool_appears(&live, "puppet__act").await;
    no_process_left(&live, PROCESSES).await;
    assert_eq!(ask(&live, "hello").await, "ok");
    assert!(live.model.last().tools().contains(&"puppet__act"));
    assert_eq!((records(&live, PROCESSES).len(), status(&live, "puppet").await.unwrap().problem), (1, None));

    assert_eq!(ask(&live, "/do").await, "command first");
    no_process_left(&live, PROCESSES).await;
    assert_eq!(live.obey(USER, "puppet__act", json!({})).await, ok("act first"));
    no_process_left(&live, PROCESSES).await;
    live.gateway.chatter(GROUP, USER, "签到");
    assert_eq!(live.gateway.next_sent().await.text(), "heard");
    assert_eq!(records(&live, PROCESSES).len(), 4);
}

#[tokio::test]
async fn a_call_that_outlasts_the_idle_time_keeps_the_process() {
    let live = with_puppet("", &format!("idle_seconds = 1\n{COMMAND}")).await.start().await;
    live.write("plugins/other/main.py", PUPPET);
    live.gateway.whisper(USER, "/do until go");
    views(&live, "command", 1).await;
    live.write("plugins/other/plugin.toml", manifest("other", "idle_seconds = 2"));
    tool_appears(&live, "other__act").await;
    no_process_left(&live, "plugin-data/other/processes").await;
    live.write("plugin-data/puppet/go", "");
    assert_eq!(live.gateway.next_sent().await.text(), "command first");
}

#[tokio::test]
async fn liao_starts_without_a_plugin_that_it_knows_and_with_one_that_has_changed() {
    let mut live = with_puppet(ALLOW_ALL, COMMAND).await.start().await;
    tool_appears(&live, "puppet__act").await;
    live.stop().await;
    let mut live = live.start().await;
    ask(&live, "hello").await;
    assert!(live.model.last().tools().contains(&"puppet__act"));
    assert_eq!(records(&live, PROCESSES).len(), 1);

    live.stop().await;
    live.edit("[plugins.puppet]\ntools = ['command', 'other']");
    let live = live.start().await;
    tool_appears(&live, "puppet__other").await;
    assert!(!has_tool(&live, "puppet__act").await);
}

#[tokio::test]
async fn one_that_does_not_wake_is_reported_and_its_command_fails() {
    let live = with_puppet("", &format!("idle_seconds = 1\n{COMMAND}")).await.start().await;
    tool_appears(&live, "puppet__act").await;
    no_process_left(&live, PROCESSES).await;
    live.write("plugin-data/puppet/broken", "");
    assert_eq!(ask(&live, "/do").await, "命令没有执行成功。");
    problem(&live, "puppet", "exit status: 3").await;
}
