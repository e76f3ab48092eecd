//! Edits to the files of a running bot.

use liao_testkit::model::{FakeModel, Request};

use crate::live::{ADMIN, GROUP, Live, USER, eventually};

/// Writes to the bot until its request to the model is as `wanted`.
async fn until_request(live: &Live, wanted: impl Fn(&Request) -> bool) {
    eventually("the edit shows in a request", async || wanted(&ask(live).await).then_some(())).await;
}

async fn ask(live: &Live) -> Request {
    live.gateway.whisper(USER, "hello");
    live.gateway.next_sent().await;
    live.model.last()
}

#[tokio::test]
async fn settings_and_personas_apply_however_they_are_saved() {
    let live = Live::prepare("bot.persona_file = 'p.md'").await.file("p.md", "first persona").spawn().await;
    assert!(ask(&live).await.system().contains("first persona"));
    live.write("p.md", "saved by rename");
    until_request(&live, |request| request.system().contains("saved by rename")).await;
    std::fs::write(live.home().join("p.md"), "saved in place").unwrap();
    until_request(&live, |request| request.system().contains("saved in place")).await;
    live.edit("tasks.actor = ['fake/helper']");
    until_request(&live, |request| request.model() == "helper").await;
}

#[tokio::test]
async fn a_plugins_prompt_file_applies_too() {
    let matcher = "[[plugins.intents.matchers]]\nname = 'greeting'\nprompt_file = 'prompts/hi.md'\n\
                   rules = [{ type = 'single_keyword', keyword = 'hello' }]";
    let live = Live::prepare(matcher).await.file("prompts/hi.md", "wave back").start().await;
    assert!(ask(&live).await.text().contains("wave back"));
    live.write("prompts/hi.md", "take a deep bow");
    until_request(&live, |request| request.text().contains("take a deep bow")).await;
}

#[tokio::test]
async fn a_bad_edit_is_reported_once_and_the_last_good_settings_stay() {
    let live = Live::prepare("").await.spawn().await;
    let good = live.read("liao.toml");
    live.write("liao.toml", "");
    live.process().logged("`onebot.token`: is missing").await;
    assert_eq!(ask(&live).await.model(), "actor");

    live.write("liao.toml", good);
    live.edit("tasks.actor = ['fake/helper']\nbot.persona_file = 'later.md'");
    live.process().logged("later.md does not exist").await;
    assert_eq!(ask(&live).await.model(), "actor");
    live.write("later.md", "here now");
    until_request(&live, |request| request.system().contains("here now") && request.model() == "helper").await;
    assert_eq!(live.process().output().matches("later.md").count(), 1);
}

#[tokio::test]
async fn a_key_that_needs_a_restart_says_so_and_the_others_apply() {
    let live = Live::prepare("").await.spawn().await;
    live.edit("store.url = 'memory'\nbot.name = '阿改'");
    live.process().logged("`store.url`: 这项改动要重启后生效").await;
    until_request(&live, |request| request.system().contains("阿改")).await;
}

#[tokio::test]
async fn built_in_plugins_are_switched_off_and_on() {
    let live = Live::prepare("").await.start().await;
    let statuses = || live.app().plugins().statuses();
    let before = statuses();
    let tools = ask(&live).await.tools().len();
    live.edit("plugins.memory.enable = false");
    live.app().reload().await.unwrap();
    assert!(statuses().iter().all(|status| status.name != "memory"));
    assert!(ask(&live).await.tools().len() < tools);
    live.edit("plugins.memory.enable = true");
    live.app().reload().await.unwrap();
    assert_eq!(statuses(), before);
}

#[tokio::test]
async fn a_conversation_moves_to_a_new_provider() {
    let live = Live::prepare("").await.start().await;
    let other = FakeModel::start().await;
    ask(&live).await;
    let provider = format!("name = 'b', base_url = '{}', api_key = 'sk-b', models = [{{ name = 'm' }}]", other.url());
    live.edit(&format!("providers = [{{ {provider} }}]\ntasks.actor = ['b/m']"));
    live.app().reload().await.unwrap();
    ask(&live).await;
    assert_eq!((other.last().key(), other.last().text().matches("hello").count()), ("sk-b", 2));
}

#[tokio::test]
async fn why_names_a_setting_in_the_table_that_sets_it() {
    let live =
        Live::prepare("chats.group-30001.mode = 'assistant'\nchats.group-30002.max_turns = 3").await.start().await;
    for (group, setting) in [(GROUP, "：chats.group-30001.mode"), (GROUP + 1, "：chat.mode")] {
        live.gateway.chatter(group, USER, "talk");
        live.gateway.chatter(group, ADMIN, "/why");
        let told = live.gateway.next_sent().await.text();
        assert!(told.ends_with(setting), "{told}");
    }
}
