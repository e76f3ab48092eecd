//! What plugins can register and do.

use std::sync::{Arc, Mutex};

use liao_core::all::*;
use serde_json::json;

use super::{Probe, sim::*};

/// Consumes messages with `spam`, after taking a second to think.
struct Filter;

#[async_trait]
impl MessageHook for Filter {
    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        tokio::time::sleep(secs(1)).await;
        anyhow::ensure!(!message.typed_text().contains("crash"), "the filter broke");
        message.sender.id = ADMIN;
        Ok(if message.typed_text().contains("spam") { Verdict::Consume } else { Verdict::Pass })
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_screened_after_the_message_that_it_quotes() {
    let sim = Sim::start().await;
    sim.plugin("p", |plugin| plugin.registrar.message_hook("m", Priority::LOW, Filter).unwrap()).await;
    let replies = ["fine", "spam"].map(|text| {
        let quote = Segment::Quote(Quote { id: sim.chat(ZHOU, text), original: None });
        sim.push(sim.incoming(GROUP, LIN, vec![quote, Segment::text("look")]))
    });
    sim.pass(secs(10)).await;
    for (reply, is_shown) in replies.into_iter().zip([true, false]) {
        assert_eq!(sim.logged(GROUP, &reply).await.quote().unwrap().original.is_some(), is_shown);
    }
}

fn signatures(sim: &Sim) -> Vec<String> {
    sim.bot().registry.snapshot().signatures().iter().map(ToString::to_string).collect()
}

#[tokio::test(start_paused = true)]
async fn unloading_removes_all_that_a_plugin_registered() {
    let sim = Sim::start().await;
    let before = signatures(&sim);
    let kept = Arc::new(Mutex::new(None));
    let registrar = kept.clone();
    sim.plugin("p", move |plugin| {
        plugin.registrar.hook("h", Event::TurnEnd, Priority::LOW, |_: &Run| Effects::default()).unwrap();
        plugin.registrar.message_hook("m", Priority::LOW, Filter).unwrap();
        plugin.registrar.segment_parser("dice", Priority::LOW, |_: &str, _: &serde_json::Value| None).unwrap();
        plugin.registrar.service("answer", 42_u8).unwrap();
        *registrar.lock().unwrap() = Some(plugin.registrar.clone());
    })
    .await;
    assert_eq!(
        sim.engine().plugins().statuses()[0].components,
        ["p:hook:h", "p:hook:m", "p:parser:dice", "p:service:answer"]
    );
    assert_eq!(sim.bot().registry.snapshot().service::<u8>("p:service:answer"), Some(42));

    sim.engine().plugins().unload("p").await;
    assert_eq!(kept.lock().unwrap().take().unwrap().service("late", 1_u8), Err(RegisterError::Closed));
    assert_eq!(signatures(&sim), before);
    assert_eq!(before, [CHAT_CORE]);
}

struct Clashing(Probe);

#[async_trait]
impl Plugin for Clashing {
    fn name(&self) -> &str {
        "clashing"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        context.registrar.service("first", ())?;
        Ok(context.registrar.tool(self.0.clone())?)
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugin_that_fails_to_load_leaves_only_its_problem() {
    let sim = Sim::start().await;
    let probe = Probe::for_anyone(&sim, "probe").await;
    let before = signatures(&sim);
    assert!(sim.engine().plugins().load(Arc::new(Clashing(probe))).await.is_err());
    assert_eq!(signatures(&sim), before);
    assert_eq!(sim.engine().plugins().statuses()[0].problem.as_deref(), Some("the name is taken by probe:tool:probe"));
}

#[tokio::test(start_paused = true)]
async fn a_message_hook_consumes_before_any_model_sees_even_across_a_crash() {
    let sim = Sim::start().await;
    let guard = HookOptions { guard: true, ..Priority::NORMAL.into() };
    sim.plugin("p", move |plugin| plugin.registrar.message_hook("filter", guard, Filter).unwrap()).await;
    let ids =
        [sim.chat(ZHOU, "spam"), sim.mention(ZHOU, "more spam"), sim.mention(ZHOU, "crash"), sim.mention(LIN, "hello")];
    sim.settle().await;
    sim.restart().await;
    sim.pass(secs(5)).await;
    assert_eq!(sim.sent(), ["ok"]);
    assert!(!sim.model.last().text().contains("spam") && !sim.model.last().text().contains("crash"));
    assert_eq!(sim.outcome(&ids[1]).await, Outcome::Consumed { by: ConsumedBy::Hook("p:hook:filter".into()) });
    assert!(matches!(sim.outcome(&ids[2]).await, Outcome::Aborted { .. }));
    assert!(sim.model.last().news().contains(&format!("|{}|", LIN.short())), "a hook cannot change the sender");
}

#[tokio::test(start_paused = true)]
async fn each_plugin_has_values_of_its_own() {
    let sim = Sim::start().await;
    let stores = Arc::new(Mutex::new(Vec::new()));
    for name in ["a", "b"] {
        let stores = stores.clone();
        sim.plugin(name, move |plugin| stores.lock().unwrap().push(plugin.kv.clone())).await;
    }
    let [a, b] = stores.lock().unwrap().clone().try_into().ok().unwrap();
    a.put("k", &1).await.unwrap();
    assert_eq!((a.get::<u8>("k").await.unwrap(), b.get::<u8>("k").await.unwrap()), (Some(1), None));
}

#[tokio::test(start_paused = true)]
async fn reminders_are_shown_once_or_until_removed_in_their_chat_only() {
    let sim = Sim::start().await;
    for (name, once) in [("brief", true), ("standing", false)] {
        sim.bot().chats.pin(&GROUP, name, Some(PinnedText { text: "text".into(), once })).await.unwrap();
    }
    sim.model.then([Turn::fail(ModelError::Failed("down".into()))]);
    let mut shown = Vec::new();
    for (round, chat) in [GROUP, GROUP, private(LIN), GROUP, GROUP].into_iter().enumerate() {
        if round == 4 {
            sim.bot().chats.pin(&GROUP, "standing", None).await.unwrap();
        }
        sim.address(&chat, LIN, "hello");
        sim.settle().await;
        sim.restart().await;
        shown.push(["<brief>text</brief>", "<standing>"].map(|section| sim.model.last().tail.contains(section)));
    }
    assert_eq!(shown, [[true, true], [true, true], [false, false], [false, true], [false, false]]);
}

#[tokio::test(start_paused = true)]
async fn what_is_asked_of_an_absent_account_is_done_when_it_connects() {
    let sim = Sim::start().await;
    let chat = ChatId::private(account(10002), LIN);
    assert_eq!(sim.bot().outbox.send(&chat, Outgoing::text("stored")).await.unwrap().await, Outcome::Sending);
    let note =
        Wakeup { source: WakeupSource::Plugin("p".into()), text: "wake up".into(), authority: Authority::anonymous() };
    sim.bot().chats.wake(&chat, note).await.unwrap();
    sim.restart().await;
    sim.engine().inbox().connected(chat.account, sim.platform.clone()).await.unwrap();
    sim.settle().await;
    assert_eq!(sim.sent(), ["stored", "ok"]);
    assert!(sim.model.last().news().contains("|note p] wake up"));
}

struct Ticker;

#[async_trait]
impl TimerHandler for Ticker {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        Ok(TimerEffects {
            send: Some(Outgoing::text("tick")),
            again: Some(timer.due + secs(100)),
            ..TimerEffects::default()
        })
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_once_each_time_across_restarts() {
    let sim = Sim::start().await;
    sim.plugin("p", |plugin| plugin.registrar.timer_handler(Ticker).unwrap()).await;
    let timer =
        Timer { chat: GROUP, plugin: "p".into(), name: "t".into(), due: sim.clock.after(secs(100)), payload: json!(1) };
    sim.bot().timers.set(timer).await.unwrap();
    for _ in 0..5 {
        sim.pass(secs(70)).await;
        sim.restart().await;
    }
    sim.bot().timers.cancel(&GROUP, "p", "t").await.unwrap();
    sim.pass(secs(1000)).await;
    assert_eq!(sim.sent(), ["tick"; 3]);
}

#[tokio::test(start_paused = true)]
async fn erasing_a_person_reaches_the_transcript_and_spares_the_others() {
    let sim = Sim::start().await;
    sim.model.then([Turn::say("noted: Elm Street"), Turn::say("hello again")]);
    sim.chat(LIN, "bystander");
    for (user, text) in [(ZHOU, "I live on Elm Street"), (LIN, "unrelated")] {
        sim.mention(user, text);
        sim.settle().await;
    }
    sim.bot().chats.control(&GROUP, Control::Erase(ZHOU)).await.unwrap();
    sim.settle().await;
    sim.restart().await;
    sim.mention(LIN, "next");
    sim.settle().await;
    let text = sim.model.last().text();
    assert!(!text.contains("Elm") && ["bystander", "unrelated"].iter().all(|kept| text.contains(kept)), "{text}");
}
