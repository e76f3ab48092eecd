//! Folders and tables that come, change and go.

use std::cell::Cell;

use liao_testkit::model::Hold;

use super::*;

fn edit_to(live: &Live, version: &str) {
    live.write("plugins/puppet/main.py", PUPPET.replace("\"first\"", &format!("{version:?}")));
}

async fn answers(live: &Live, reply: &str) {
    let asked = Cell::new(0);
    let next = || format!("/do {}", asked.replace(asked.get() + 1));
    eventually(&format!("the command says {reply:?}"), async || (ask(live, &next()).await == reply).then_some(()))
        .await;
}

#[tokio::test]
async fn a_hundred_reloads_under_traffic_lose_no_answer_skip_no_guard_and_leave_nothing() {
    let live = Live::prepare(&replies(json!({ "agent_end": { "answer": "seen by $VERSION" } }))).await;
    // On a slow machine, the first chats would be quiet for long enough to be read.
    live.edit("chat.learn = false");
    let live = live.spawn().await;
    let before = statuses(&live).await;
    live.write("plugins/puppet/main.py", PUPPET);
    live.write("plugins/puppet/plugin.toml", manifest("puppet", &hook("agent_end", "guard = true")));
    tool_appears(&live, "puppet__act").await;

    let mut asked = 0;
    for round in 0..100 {
        edit_to(&live, &format!("v{round}"));
        eventually("the new version answers", async || {
            for user in 0..3 {
                asked += 1;
                live.gateway.whisper(USER + round / 10 * 3 + user, &format!("message {asked}"));
            }
            let mut is_new = false;
            for _ in 0..3 {
                let answer = live.gateway.next_sent().await.text();
                assert!(answer.starts_with("seen by "), "{answer:?} slipped past the guard");
                is_new |= answer == format!("seen by v{round}");
            }
            is_new.then_some(())
        })
        .await;
    }
    assert_eq!((live.gateway.sent().len(), live.model.requests().len()), (asked, asked));
    assert_eq!(records(&live, "plugin-data/puppet/processes").len(), 101);

    fs::remove_dir_all(live.home().join("plugins/puppet")).unwrap();
    no_process_left(&live, "plugin-data/puppet/processes").await;
    assert_eq!(statuses(&live).await, before);
}

#[tokio::test]
async fn an_unloaded_plugin_leaves_the_registry_as_it_was() {
    let live = Live::prepare("").await.start().await;
    let before = signatures(&live);
    live.write("plugins/puppet/main.py", PUPPET);
    let parser = "[[parsers]]\nsegment = 'dice'\ntool = 'hook'\n";
    live.write("plugins/puppet/plugin.toml", manifest("puppet", &(hook("message", "") + COMMAND + parser)));
    tool_appears(&live, "puppet__act").await;
    fs::remove_dir_all(live.home().join("plugins")).unwrap();
    tool_disappears(&live, "puppet__act").await;
    assert_eq!(signatures(&live), before);
}

#[tokio::test]
async fn a_run_in_flight_finishes_with_the_plugin_that_it_began_with() {
    let toml = ALLOW_ALL.to_owned() + &replies(json!({ "agent_end": { "answer": "seen by $VERSION" } }));
    let live = with_puppet(&toml, &hook("agent_end", "guard = true")).await.start().await;
    tool_appears(&live, "puppet__act").await;
    let hold = Hold::new();
    live.model.push(Answer::call("puppet__act", json!({})).held(&hold));
    live.gateway.whisper(USER, "hello");
    live.model.request(0).await;
    fs::remove_dir_all(live.home().join("plugins/puppet")).unwrap();
    tool_disappears(&live, "puppet__act").await;
    hold.release();
    assert_eq!(live.gateway.next_sent().await.text(), "seen by first");
    assert!(live.model.last().tool_results()[0].contains("act first"));
    no_process_left(&live, "plugin-data/puppet/processes").await;
}

#[tokio::test]
async fn a_broken_edit_is_reported_and_the_last_good_version_stays() {
    let live = with_puppet("", COMMAND).await.start().await;
    answers(&live, "command first").await;
    live.write("plugins/puppet/main.py", "def broken(:");
    assert!(problem(&live, "plugins/puppet", "SyntaxError").await.starts_with("the last good version stays"));
    assert_eq!(ask(&live, "/do it").await, "command first");

    live.write("plugins/puppet/plugin.toml", "name = ");
    problem(&live, "plugins/puppet", "line 1").await;
    assert_eq!(ask(&live, "/do it again").await, "command first");

    edit_to(&live, "mended");
    live.write("plugins/puppet/plugin.toml", manifest("puppet", COMMAND));
    answers(&live, "command mended").await;
    assert_eq!(status(&live, "plugins/puppet").await, None);
}

#[tokio::test]
async fn a_plugins_table_reloads_it_alone_and_switches_it() {
    let live = with_puppet("", COMMAND).await.file("plugins/other/main.py", PUPPET);
    let live = live.file("plugins/other/plugin.toml", manifest("other", "")).start().await;
    tool_appears(&live, "other__act").await;
    live.edit("[plugins.puppet]\nword = 'new'");
    answers(&live, "command first new").await;
    live.edit("[plugins.puppet]\nenable = false");
    no_process_left(&live, "plugin-data/puppet/processes").await;
    assert_eq!(status(&live, "puppet").await, None);
    assert!(live.app().config().warnings.is_empty());
    live.edit("[plugins.puppet]\nenable = true");
    answers(&live, "command first new").await;
    assert_eq!(records(&live, "plugin-data/other/processes").len(), 1);
}

#[tokio::test]
async fn load_from_names_the_folder_and_a_change_of_it_leaves_no_gap() {
    let toml = replies(json!({ "agent_end": { "answer": "seen by $VERSION" } }));
    let guard = hook("agent_end", "guard = true");
    let live = with_puppet(&toml, &guard).await.file("elsewhere/p/main.py", PUPPET.replace("\"first\"", "'second'"));
    // As Windows editors save it.
    let saved = format!("\u{feff}{}", manifest("puppet", &guard)).replace('\n', "\r\n");
    let live = live.file("elsewhere/p/plugin.toml", saved).start().await;
    live.edit("[plugins.external]\nload_from = 'elsewhere'");
    eventually("the other folder answers", async || {
        let answer = ask(&live, &format!("message {}", live.gateway.sent().len())).await;
        assert!(answer.starts_with("seen by "), "{answer:?} slipped past the guard");
        (answer == "seen by second").then_some(())
    })
    .await;
}

#[tokio::test]
async fn bad_manifests_name_their_cause_and_take_nothing_from_others() {
    let cases = [
        (manifest("a", "").replace("api_version = '1'", "api_version = '2'\nnew_key = 1"), "`api_version` is 2"),
        (manifest("b", "min_core_version = '99.0'"), "`min_core_version` is 99.0"),
        (manifest("c", "comand = []"), "unknown field `comand`"),
        (manifest("d", &hook("befor_request", "")), "unknown variant `befor_request`"),
        (manifest("e", &hook("request", "priority = 'top'")), "one of maximum, highest"),
        (manifest("../f", ""), "cannot be a plugin's name"),
        (manifest("mcp", ""), "taken by a built-in plugin"),
        (manifest("system_tools", ""), "taken by a built-in plugin"),
        (manifest("web", ""), "taken by a built-in plugin"),
        (manifest("puppet", ""), "taken by plugins/puppet"),
    ];
    let live = with_puppet("", COMMAND).await;
    for (n, (manifest, _)) in cases.iter().enumerate() {
        live.write(&format!("plugins/z{n}/plugin.toml"), manifest);
    }
    live.write("plugins/typo/main.py", PUPPET);
    live.write("plugins/typo/plugin.toml", manifest("typo", "[[commands]]\nname = 'x'\ntool = 'comand'"));
    live.write("plugins/x/main.py", PUPPET);
    live.write("plugins/x/plugin.toml", manifest("x", &(hook("turn_end", "guard = true") + COMMAND)));
    let live = live.start().await;
    for (n, (_, cause)) in cases.iter().enumerate() {
        problem(&live, &format!("plugins/z{n}"), cause).await;
    }
    problem(&live, "typo", "names the tool `comand`").await;
    problem(&live, "x", "the command `do` is left out: the name is taken by puppet:command:do").await;
    assert!(signatures(&live).contains(&"x:hook:hook@turn_end".into()), "it keeps its guard");
    answers(&live, "command first").await;
    assert_eq!(status(&live, "mcp").await.map(|mcp| (mcp.loaded, mcp.problem)), Some((true, None)));
    assert!(signatures(&live).contains(&liao::services::API_ACCESS.into()));
}
