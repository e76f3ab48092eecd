//! Guards whose plugin cannot be loaded at the start.

use super::*;

const MANIFEST: &str = "plugins/puppet/plugin.toml";

async fn assert_closed(live: &Live) {
    let outcome = outcome_of(live, "is anyone guarding?").await;
    assert!(
        matches!(&outcome, Outcome::Aborted { reason, .. } if reason.to_string().contains("plugins/puppet")),
        "{outcome:?}"
    );
    assert!(live.model.requests().is_empty());
}

async fn restarted_with(mut live: Live, manifest: impl AsRef<[u8]>) -> Live {
    live.stop().await;
    live.write(MANIFEST, manifest);
    live.start().await
}

#[tokio::test]
async fn a_guard_that_was_there_fails_closed_until_its_manifest_is_mended() {
    let guard = hook("before_request", "guard = true");
    let mut live = with_puppet("", &guard).await.start().await;
    for damaged in [&b""[..], b"\xff\xfe"] {
        live = restarted_with(live, damaged).await;
        assert_closed(&live).await;
    }
    live.write(MANIFEST, manifest("puppet", &guard));
    tool_appears(&live, "puppet__act").await;
    assert_eq!(ask(&live, "hello").await, "ok");
}

#[tokio::test]
async fn a_guard_that_never_loaded_fails_closed_until_it_is_switched_off() {
    let guard = hook("before_request", "guard = true");
    for (toml, more) in [("", format!("typo\n{guard}")), ("[plugins.puppet]\nenable = 'yes'", guard)] {
        let live = with_puppet(toml, &more).await.start().await;
        assert_closed(&live).await;
        live.edit("[plugins.puppet]\nenable = false");
        let is_open = async || {
            status(&live, "external").await.filter(|external| !external.components.concat().contains("puppet"))
        };
        eventually("the guard is gone", is_open).await;
        assert_eq!(ask(&live, "hello").await, "ok");
    }
}

#[tokio::test]
async fn a_missing_guard_of_messages_stops_commands_too() {
    let live = with_puppet("", &hook("message", "guard = true")).await.start().await;
    let live = restarted_with(live, "name = ").await;
    live.gateway.whisper(USER, "/help");
    let path = format!("/chats/{}/private-{USER}/messages", crate::live::BOT);
    let stopped = async || get::<Value>(&live, &path).await.to_string().contains("plugins/puppet").then_some(());
    eventually("the outcome names the folder", stopped).await;
    assert!(live.gateway.sent().is_empty());
}

#[tokio::test]
async fn a_broken_plugin_without_a_guard_and_a_copy_of_one_with_stop_nothing() {
    let guard = hook("before_request", "guard = true");
    let live = with_puppet("", &guard).await.file("plugins/z-copy/plugin.toml", manifest("puppet", &guard));
    let live = live.file("plugins/other/plugin.toml", "name = \n# guard = true").start().await;
    assert_eq!(ask(&live, "hello").await, "ok");
}
