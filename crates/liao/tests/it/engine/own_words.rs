//! The model sees what was said in its name outside a run.

use liao_core::all::*;
use liao_plugins::commands::Commands;
use serde_json::json;

use super::sim::*;

struct Fortune;

#[async_trait]
impl Command for Fortune {
    fn spec(&self) -> CommandSpec {
        let help = String::new();
        CommandSpec { name: "fortune".into(), help_zh: help.clone(), help_en: help, default_level: Level::Anyone }
    }

    async fn run(&self, _: &Message, _: &str) -> anyhow::Result<Option<String>> {
        Ok(Some("great luck".into()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_line_sent_from_outside_is_shown_once_in_its_place() {
    for chat in [GROUP, private(LIN)] {
        let sim = Sim::as_shipped().await;
        sim.address(&chat, LIN, "hello");
        sim.pass(secs(5)).await;
        let receipt = sim.bot().outbox.send(&chat, Outgoing::text("hotpot or noodles?")).await.unwrap();
        assert_eq!(receipt.await, Outcome::Sent);
        sim.restart().await;
        for _ in 0..2 {
            sim.address(&chat, LIN, "the first one");
            sim.pass(secs(5)).await;
        }
        let asked = sim.model.asked();
        let id = sim.platform.posted()[1].id.short();
        assert!(asked[1].news().starts_with(&format!("[12:00|小聊|{}|you|#{id}] hotpot or noodles?\n", BOT.short())));
        assert_eq!(asked[2].text().matches("hotpot").count(), 1);
        assert_eq!(asked[2].text().matches("|you|").count(), 1, "its own answers are not shown twice");
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugins_command_is_talk_but_housekeeping_and_what_never_arrived_are_not() {
    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Commands>(json!({})).await;
    sim.plugin("fortune", |plugin| plugin.registrar.command(Fortune).unwrap()).await;
    sim.platform.fail_next(PlatformError::Refused("risk control".into()));
    drop(sim.bot().outbox.send(&GROUP, Outgoing::text("never arrived")).await.unwrap());
    sim.chat(LIN, "/fortune");
    sim.chat(LIN, "/help");
    sim.pass(secs(5)).await;
    sim.mention(LIN, "what does that mean?");
    sim.pass(secs(5)).await;
    let shown = sim.model.last().text();
    assert!(shown.contains("great luck") && !shown.contains("/usage") && !shown.contains("never arrived"), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn the_model_is_told_once_of_an_answer_that_never_arrived() {
    let sim = Sim::as_shipped().await;
    sim.model.then([Turn::say("hotpot")]);
    sim.platform.fail_next(PlatformError::Refused("risk control".into()));
    for text in ["what shall we eat?", "hello?", "thanks"] {
        sim.mention(LIN, text);
        sim.pass(secs(5)).await;
    }
    let asked = sim.model.asked();
    assert!(asked[1].news().contains("hotpot\n| [nobody saw that message of yours: the platform refused it]"));
    assert_eq!(asked[2].text().matches("nobody saw that").count(), 1);
}
