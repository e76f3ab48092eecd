//! Plugins that hang, crash, print junk or go round in circles.

use super::*;

/// A bot whose puppet is up, with a hook at `before_request` that sets the section `seen`.
async fn with_hook(more: &str) -> Live {
    let toml =
        replies(json!({ "before_request": { "run_prompt": { "seen": "$VERSION" } } })) + "key = 'key-of-the-plugin'";
    let live = with_puppet(&toml, &format!("timeout_ms = 3000\n{}", hook("before_request", more))).await.spawn().await;
    tool_appears(&live, "puppet__act").await;
    live
}

/// Whether the bot answered `text` with the hook's help.
async fn hook_ran(live: &Live, text: &str) -> bool {
    assert_eq!(ask(live, text).await, "ok");
    live.model.last().last_user().contains("<seen>first</seen>")
}

const BAD_REPLIES: [(&str, &str); 6] = [
    ("wordy", "`mood` is longer than 65536 bytes"),
    ("hang", "no answer within"),
    ("fail", "it broke: ***"),
    (r#"return {"content": [{"type": "text", "text": "hello"}]}"#, "neither structured content nor JSON"),
    (r#"return {"structuredContent": {"send": ["x"], "promt": {}}}"#, "unknown field `promt`"),
    (r#"return {"structuredContent": {"send": ["x"], "flow": {"goto": "away"}}}"#, "flow.goto: unknown variant `away`"),
];

#[tokio::test]
async fn a_hook_that_fails_is_skipped() {
    let live = with_hook("timeout_ms = 3000").await;
    for (order, _) in BAD_REPLIES {
        assert!(!hook_ran(&live, order).await, "{order}");
    }
    assert!(hook_ran(&live, "junk").await);
    assert_eq!(records(&live, PROCESSES).len(), 1);
}

#[tokio::test]
async fn a_hook_that_keeps_hanging_is_no_longer_waited_for_but_a_guard_is() {
    let live = with_hook("timeout_ms = 200").await;
    for round in 0..3 {
        assert!(!hook_ran(&live, &format!("hang {round}")).await);
    }
    problem(&live, "puppet", "`hook` ran out of time 3 times in a row").await;
    assert!(!hook_ran(&live, "and now?").await);
    assert_eq!(views(&live, "before_request", 3).await.len(), 3);

    let live = with_hook("guard = true\ntimeout_ms = 200").await;
    for round in 0..4 {
        assert!(matches!(outcome_of(&live, &format!("hang {round}")).await, Outcome::Aborted { .. }));
    }
    views(&live, "before_request", 4).await;
}

#[tokio::test]
async fn a_guard_that_fails_aborts_the_run_and_says_why() {
    let live = with_hook("guard = true\ntimeout_ms = 3000").await;
    for (order, cause) in BAD_REPLIES.into_iter().chain([("crash", "the connection to the server failed")]) {
        let outcome = outcome_of(&live, order).await;
        assert!(
            matches!(&outcome, Outcome::Aborted { reason, .. } if reason.to_string().contains(cause)),
            "{order}: {outcome:?}"
        );
    }
    assert!(live.model.requests().is_empty() && live.gateway.sent().is_empty());
}

#[tokio::test]
async fn a_crashing_plugin_is_reported_and_restarted() {
    let live = with_hook("").await;
    live.write("plugin-data/puppet/broken", "");
    assert!(!hook_ran(&live, "crash").await);
    assert!(problem(&live, "puppet", "exit status: 3").await.contains("the puppet's last words"));
    assert!(!hook_ran(&live, "while it is down").await);
    eventually("it is tried again", async || (records(&live, PROCESSES).len() > 2).then_some(())).await;

    fs::remove_file(live.home().join("plugin-data/puppet/broken")).unwrap();
    tool_appears(&live, "puppet__act").await;
    assert!(hook_ran(&live, "and now?").await);
    assert_eq!(status(&live, "puppet").await.unwrap().problem, None);
}

#[tokio::test]
async fn a_frozen_plugin_is_replaced() {
    let mut live = with_hook("timeout_ms = 3000").await;
    assert!(!hook_ran(&live, "freeze").await);
    problem(&live, "puppet", "does not answer").await;
    tool_appears(&live, "puppet__act").await;
    assert!(hook_ran(&live, "and now?").await);
    live.stop().await;
    no_process_left(&live, PROCESSES).await;
}

#[tokio::test]
async fn a_loop_through_goto_ends_its_run_and_no_other() {
    let live = with_hook("").await;
    let outcome = outcome_of(&live, r#"return {"structuredContent": {"flow": {"goto": "before_request"}}}"#).await;
    assert_eq!(outcome, Outcome::TooManySteps);
    assert!(live.model.requests().is_empty());
    live.gateway.whisper(USER, "and now?");
    assert!(live.model.request(0).await.last_user().contains("<seen>first</seen>"));
}

#[tokio::test]
async fn no_run_passes_a_guard_that_is_starting_or_down() {
    let toml = replies(json!({ "before_request": { "run_prompt": { "seen": "$VERSION" } } })) + "wait_for = 'go'";
    let live = with_puppet(&toml, &hook("before_request", "guard = true\ntimeout_ms = 3000")).await.spawn().await;
    let (answered, ()) = tokio::join!(hook_ran(&live, "early"), async {
        eventually("it starts", async || records(&live, PROCESSES).pop()).await;
        assert!(live.model.requests().is_empty());
        live.write("plugin-data/puppet/go", "");
    });
    assert!(answered);

    live.write("plugin-data/puppet/broken", "");
    for text in ["crash", "while it is down"] {
        assert!(matches!(outcome_of(&live, text).await, Outcome::Aborted { .. }), "{text}");
    }
    assert_eq!(live.model.requests().len(), 1);
}

#[tokio::test]
async fn a_killed_liao_leaves_no_process_and_its_recovered_message_meets_the_hooks() {
    let toml = replies(json!({ "before_request": { "run_prompt": { "seen": "$VERSION" } } })) + "stubborn = true";
    let mut live = with_puppet(&toml, &hook("before_request", "")).await.spawn().await;
    live.model.push(Answer::hang());
    live.gateway.whisper(USER, "hello");
    live.model.request(0).await;
    live.kill().await;
    no_process_left(&live, PROCESSES).await;

    let live = live.spawn().await;
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    assert!(live.model.last().last_user().contains("<seen>first</seen>"));
}

#[tokio::test]
async fn a_credential_from_a_plugins_table_is_hidden_in_its_results() {
    let toml = format!("{ALLOW_ALL}[plugins.puppet]\nweather.api_key = 'key-of-the-plugin'\ncity = 'Ulaanbaatar'");
    let live = with_puppet(&toml, "").await.start().await;
    tool_appears(&live, "puppet__act").await;
    let result = live.obey(USER, "puppet__act", json!({ "order": "env" })).await.to_string();
    assert!(result.contains("Ulaanbaatar") && !result.contains("key-of-the-plugin"), "{result}");
}
