//! Starting, stopping and being killed.

use std::{net::TcpListener, time::Duration};

use liao::{
    async_trait,
    bot::BotEvent,
    outcome::Outcome,
    pipeline::{Effects, Event, Priority, Run, Section, Update},
    plugin::{Plugin, PluginContext},
};
use liao_testkit::model::{Answer, Hold, Role};
use reqwest::Method;

use crate::live::{API_KEY, GATEWAY_TOKEN, GROUP, Live, USER, WEB_TOKEN};

#[tokio::test]
async fn a_mention_is_answered_and_no_secret_is_written_out() {
    let mut live = Live::prepare("").await.env("LIAO_LOG", "trace").spawn().await;
    live.model.push(Answer::text("你好"));
    let question = live.gateway.mention(GROUP, USER, "在吗");
    let answer = live.gateway.next_sent().await;
    assert_eq!((answer.text().as_str(), answer.quote()), ("你好", Some(question)));
    assert_eq!(live.model.last().key(), API_KEY);
    assert_eq!(live.request(Method::GET, "/healthz").send().await.unwrap().status(), 200);
    let output = live.stop().await.unwrap();
    assert!(output.contains("stopping"), "{output}");
    assert!([API_KEY, GATEWAY_TOKEN, WEB_TOKEN, "login="].iter().all(|secret| !output.contains(secret)), "{output}");
}

#[tokio::test]
async fn levels_by_module_let_no_mcp_servers_address_into_the_log() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let live =
        Live::prepare(&format!("plugins.mcp.servers.s.url = 'http://{closed}/mcp?key=key-in-the-address'")).await;
    let mut live = live.env("LIAO_LOG", "warn,liao_onebot=debug").spawn().await;
    live.process().logged("s is down").await;
    let output = live.stop().await.unwrap();
    assert!(!output.contains("key-in-the-address"), "{output}");
}

#[tokio::test]
async fn killed_during_a_model_call_it_answers_once_after_the_restart() {
    let mut live = Live::prepare("").await.spawn().await;
    live.model.push(Answer::hang()).push(Answer::text("the answer")).push(Answer::text("the next"));
    live.gateway.mention(GROUP, USER, "the question");
    live.model.request(0).await;
    live.kill().await;

    let mut live = live.spawn().await;
    assert_eq!(live.gateway.next_sent().await.text(), "the answer");
    assert_eq!(live.model.request(1).await.text().matches("the question").count(), 1);
    live.kill().await;

    let live = live.spawn().await;
    live.gateway.mention(GROUP, USER, "and now?");
    live.gateway.sent_containing("the next").await;
    assert_eq!(live.gateway.sent().len(), 2);
    assert_eq!(live.model.last().texts(Role::Assistant), ["the answer"]);
}

#[tokio::test]
async fn sigterm_ends_it_cleanly_and_an_unfinished_answer_comes_after_the_restart() {
    let mut live = Live::prepare("").await.spawn().await;
    live.model.push(Answer::text("lost").held(&Hold::new())).push(Answer::text("found"));
    live.gateway.whisper(USER, "hello");
    live.model.request(0).await;
    live.stop().await;
    let live = live.spawn().await;
    assert_eq!(live.gateway.next_sent().await.text(), "found");
}

#[tokio::test]
async fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    for table in ["onebot", "web"] {
        let live = Live::prepare(&format!("{table}.listen = '{}'", taken.local_addr().unwrap())).await;
        let output = live.cli(&["run"]).await;
        assert!(!output.success && output.stderr.contains(&format!("{table}.listen")), "{output:?}");
    }
}

#[tokio::test]
async fn a_second_bot_on_the_same_database_is_refused() {
    let live = Live::prepare("").await.start().await;
    let second = live.cli(&[]).await;
    assert!(!second.success && second.stderr.contains("liao.db"), "{second:?}");
    assert!(second.stderr.contains("another liao is already running"), "{second:?}");
}

struct SlowToLoad;

#[async_trait]
impl Plugin for SlowToLoad {
    fn name(&self) -> &str {
        "slow"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        tokio::time::sleep(Duration::from_millis(50)).await;
        let mood = |_: &Run| Effects::from(Update::SetSection(Section::new("mood", "sunny")));
        Ok(context.registrar.hook("mood", Event::BeforeRequest, Priority::NORMAL, mood)?)
    }
}

#[tokio::test]
async fn two_bots_fit_in_one_process_and_an_embedders_plugin_meets_the_first_message() {
    let with = Live::prepare("").await.plugin(SlowToLoad).start().await;
    let without = Live::prepare("").await.start().await;
    let mut events = with.app().bot().events.subscribe();
    for live in [&with, &without] {
        live.gateway.whisper(USER, "hello");
        live.gateway.next_sent().await;
    }
    assert!(with.model.last().system().contains("sunny"));
    assert!(!without.model.last().system().contains("sunny"));
    while !matches!(events.recv().await.unwrap(), BotEvent::Outcome { outcome: Outcome::Sent, .. }) {}
}

#[tokio::test]
async fn completions_name_the_subcommands() {
    let live = Live::prepare("").await;
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let output = live.cli(&["completions", shell]).await;
        assert!(output.success && output.stdout.contains("doctor"), "{output:?}");
    }
}
