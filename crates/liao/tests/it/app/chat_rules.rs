//! A chat's own permissions, tools, intents and budgets.

use std::sync::Arc;

use liao::{BUILT_IN, plugins::schedules::Scheduling};
use liao_testkit::model::{Answer, Request};
use serde_json::json;

use super::check::{load, problem};
use crate::live::{ADMIN, GROUP, Live, USER};

const OTHER_GROUP: i64 = GROUP + 1;
/// No test here lets a search run.
const SEARCH: &str = "[plugins.web_search]\nbackend = 'tavily'\napi_key = 'k'\nbase_url = '{MODEL_URL}'\n";
const FOR_ONE_GROUP: &str =
    "[permissions]\nweb_search = 'nobody'\n[chats.group-30001.permissions]\nweb_search = 'anyone'\n";

async fn started(toml: &str) -> Live {
    Live::prepare(toml).await.start().await
}

async fn ask(live: &Live, group: i64, text: &str) -> Request {
    live.gateway.mention(group, USER, text);
    live.gateway.next_sent().await;
    live.model.last()
}

async fn reply_to(live: &Live, group: i64, user: i64, text: &str) -> String {
    live.gateway.mention(group, user, text);
    live.gateway.next_sent().await.text()
}

fn warnings(toml: &str) -> Vec<String> {
    let toml = format!("[bot]\nlanguage = 'en'\n{}", toml.replace("{MODEL_URL}", "http://127.0.0.1:1"));
    let warnings = load(&[("liao.toml", toml.as_bytes())]).unwrap().warnings;
    warnings.iter().map(ToString::to_string).filter(|warning| !warning.contains("tasks.actor")).collect()
}

#[tokio::test]
async fn one_group_alone_has_web_search() {
    let live = started(&format!("{SEARCH}{FOR_ONE_GROUP}")).await;
    assert!(ask(&live, GROUP, "hi").await.tools().contains(&"web_search"));

    live.model.push(Answer::call("web_search", json!({ "query": "news" })));
    let elsewhere = ask(&live, OTHER_GROUP, "hi").await;
    assert!(!elsewhere.tools().contains(&"web_search"));
    assert_eq!(elsewhere.last_result()["status"], "denied");
    assert_eq!(live.obey(ADMIN, "web_search", json!({ "query": "news" })).await["status"], "denied");
    assert_eq!(warnings(&format!("{SEARCH}{FOR_ONE_GROUP}")), [""; 0]);
}

#[tokio::test]
async fn a_sub_agent_has_only_its_chats_tools() {
    let live = started(&format!("[chat]\nenable_sub_agent_collaboration = true\n{SEARCH}{FOR_ONE_GROUP}")).await;
    let create =
        || Answer::call("create_agent", json!({ "name": "a", "system_prompt": "dig", "tools": ["web_search"] }));
    live.model.push(create());
    assert_eq!(ask(&live, OTHER_GROUP, "hi").await.last_result()["status"], "denied");

    live.model.push(create());
    live.gateway.mention(GROUP, USER, "hi");
    let agents = live.model.request_where(|request| request.system().contains("<task>dig")).await;
    assert_eq!(agents.tools(), ["web_search"]);
}

#[tokio::test]
async fn the_nearest_table_decides_and_an_entry_replaces_the_whole_of_another() {
    let live = started(
        "[chat.permissions]
        remember = 'anyone'
        schedule = { level = 'anyone', private_only = true }
        [chats.group-30001]
        mode = 'companion'
        permissions = { '*' = 'nobody', schedule = { level = 'anyone' } }",
    )
    .await;
    let elsewhere = ask(&live, OTHER_GROUP, "hi").await;
    assert!(elsewhere.tools().contains(&"remember") && !elsewhere.tools().contains(&"schedule"));
    live.model.push(Answer::call("send_text", json!({ "content": "hello" })));
    assert_eq!(ask(&live, GROUP, "hi").await.tools(), ["pass_and_wait", "schedule", "send_text", "stop_conversation"]);
}

#[test]
fn a_thread_has_its_groups_permissions_under_its_own() {
    let toml = "[chats.group-1.permissions]\n'/mode' = 'anyone'\n'/model' = 'anyone'\n\
        [chats.'group-1~2'.permissions]\n'/model' = 'nobody'";
    let settings = load(&[("liao.toml", toml.as_bytes())]).unwrap().settings;
    let level =
        |chat: &str, command| json!(settings.command_rule(&chat.parse().unwrap(), command).map(|rule| rule.level));
    assert_eq!([level("group-1~2", "/mode"), level("group-1~2", "/model")], ["anyone", "nobody"]);
    assert_eq!([level("group-1~3", "/model"), level("group-2", "/model")], [json!("anyone"), json!(null)]);
}

#[tokio::test]
async fn a_command_is_opened_to_one_group() {
    let live = started("bot.language = 'en'\nchats.group-30001.permissions.'/mode' = 'anyone'").await;
    assert!(reply_to(&live, GROUP, USER, "/mode").await.contains("Mode: assistant"));
    assert!(!reply_to(&live, OTHER_GROUP, USER, "/mode").await.contains("Mode"));
}

#[tokio::test]
async fn an_intent_applies_in_the_chats_that_list_it() {
    let live = Live::prepare(
        "chat.intents = []
        chats.group-30001.intents = ['sad']
        [[plugins.intents.matchers]]
        name = 'sad'
        prompt_file = 'sad.md'
        rules = [{ type = 'single_keyword', keyword = '难过' }]",
    );
    let live = live.await.file("sad.md", "先安慰").start().await;
    assert!(ask(&live, GROUP, "好难过").await.text().contains("先安慰"));
    assert!(!ask(&live, OTHER_GROUP, "好难过").await.text().contains("先安慰"));
}

#[tokio::test]
async fn a_chats_budget_takes_the_place_of_the_common_one() {
    let live = started(
        "limits = { enable = true, chat_daily_tokens = 10 }
        chats.group-30001.daily_tokens = 100_000
        chats.group-30003.daily_tokens = 20",
    )
    .await;
    live.model.script(|_| Answer::text("answered"));
    assert!(reply_to(&live, GROUP, USER, "hi").await.contains("answered"));
    for (group, setting) in [(30002, "limits.chat_daily_tokens"), (30003, "chats.group-30003.daily_tokens")] {
        assert!(reply_to(&live, group, USER, "hi").await.contains("额度"));
        let why = reply_to(&live, group, ADMIN, "/why").await;
        assert!(why.contains(setting), "{why}");
    }
}

#[test]
fn check_tells_what_would_not_do_what_was_meant() {
    let own = "[chats.group-1.permissions]";
    for (toml, place, says) in [
        (
            format!("{own}\nwebsearch = 'anyone'"),
            ":4: `chats.group-1.permissions.websearch`",
            "did you mean `web_search`?",
        ),
        (
            format!("{own}\nweb_search = 'anyone'"),
            ":4: `chats.group-1.permissions.web_search`",
            "[plugins.web_search] has no `backend`",
        ),
        (format!("{own}\nbash = 'anyone'"), ":4:", "[plugins.system_tools] is off"),
        (format!("{own}\nweb_search = 'anyone'\n{SEARCH}"), ":4:", "add `web_search = \"nobody\"` under [permissions]"),
        (format!("{own}\nschedules = 'nobody'"), ":4:", "name its tools instead: `schedule`"),
        ("[permissions]\nmode = 'anyone'".into(), "`permissions.mode`", "did you mean `/mode`?"),
        ("[chat]\nintents = ['sad']\n[chats.group-1]".into(), "`chat.intents`", "none named `sad`"),
        ("[chats.group-1]\ndaily_cost = 50".into(), "`chats.group-1.daily_cost`", "`limits.daily_cost`"),
    ] {
        let warnings = warnings(&toml);
        assert!(
            warnings.len() == 1 && warnings[0].contains(place) && warnings[0].contains(says),
            "{toml}: {warnings:?}"
        );
    }
    assert_eq!(warnings(&format!("{own}\n'*' = 'nobody'\nmaps__route = 'anyone'\nbash = 'nobody'")), [""; 0]);

    for (entry, says) in [("'anybody'", "did you mean"), ("true", "a level such as"), ("{ levl = 'admin' }", "`level`")]
    {
        let problem = problem(&format!("{own}\nweb_search = {entry}"));
        assert!(problem.line == Some(2) && problem.to_string().contains(says), "{problem}");
    }
    assert!(problem("[chats.group-1]\ndaily_cost = -1").message.contains("between 0"));
}

#[tokio::test]
async fn every_built_in_plugin_lists_the_tools_and_commands_that_it_has() {
    let live = started(&format!("{SEARCH}[plugins.memes]\nenable = true\n[plugins.system_tools]\nenable = true")).await;
    let components = live.app().bot().registry.snapshot();
    let tools = components.tools.iter().map(|tool| (&tool.signature, tool.item.spec.name.clone()));
    let commands = components.commands.iter().map(|command| (&command.signature, format!("/{}", command.item.0.name)));
    for (signature, name) in tools.chain(commands) {
        let kind = BUILT_IN.iter().find(|kind| kind.name == &*signature.plugin);
        assert!(kind.is_none_or(|kind| kind.offers.contains(&&*name)), "add `{name}` to the OFFERS of {signature}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_task_has_the_rights_that_its_chat_has_when_it_runs() {
    use crate::sim::{GROUP, LIN, Sim, Turn, secs};

    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim.model.then([Turn::call("schedule", json!({ "when": "10m", "text": "look", "task": true }))]);
    sim.mention(LIN, "later");
    sim.pass(secs(5)).await;
    let own = serde_json::from_value(json!({ "permissions": { "list_schedules": "nobody" } })).unwrap();
    sim.configure(|settings| _ = settings.chats.insert(GROUP.key, Arc::new(own)));
    sim.model.then([Turn::call("list_schedules", json!({}))]);
    sim.pass(secs(605)).await;
    assert!(sim.model.last().text().contains("`list_schedules` is not available here"));
}
