//! A thread is a conversation of its own, under its group's settings, lists and mute.

use std::sync::Arc;

use liao_core::all::*;

use crate::forum::sim::*;

fn group_id() -> GroupId {
    GROUP.key.group().unwrap().clone()
}

fn threads() -> [ChatId; 2] {
    ["tea", "coffee"].map(|name| ChatId { account: BOT, key: ChatKey::Thread(group_id(), ThreadId::from_static(name)) })
}

/// What becomes of a mention in each thread, and in another group.
async fn outcomes(sim: &Sim) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for chat in threads().into_iter().chain([group(2)]) {
        let id = sim.address(&chat, LIN, "hello");
        sim.pass(secs(1)).await;
        outcomes.push(sim.logged(chat, id).await.outcome);
    }
    outcomes
}

#[tokio::test(start_paused = true)]
async fn two_threads_share_no_history_although_their_messages_have_one_id() {
    let sim = Sim::start().await;
    let [tea, coffee] = threads();
    let id = sim.address(&tea, LIN, "the same words");
    assert_eq!(sim.address(&coffee, LIN, "the same words"), id);
    sim.settle().await;
    assert_eq!(sim.sent().len(), 2, "neither is taken for a repeat");

    sim.event(PlatformEvent::TakenBack { chat: tea.clone(), id });
    sim.address(&tea, LIN, "oolong");
    sim.pass(secs(5)).await;
    assert!(!sim.model.last().text().contains("the same words"));
    sim.address(&coffee, LIN, "espresso");
    sim.settle().await;
    let shown = sim.model.last().text();
    assert!(shown.contains("the same words") && !shown.contains("oolong"), "{shown}");
    let places: Vec<_> = sim.platform.posted().into_iter().skip(2).map(|posted| posted.chat).collect();
    assert_eq!(places, [tea.key, coffee.key]);
}

#[tokio::test(start_paused = true)]
async fn a_thread_has_its_groups_settings_unless_it_has_its_own() {
    let sim = Sim::start().await;
    let [tea, coffee] = threads();
    sim.configure(|settings| {
        for (key, persona) in [(ChatKey::Group(group_id()), "A waiter."), (coffee.key.clone(), "A barista.")] {
            let table = ChatSettings { persona: Persona::new(persona), ..ChatSettings::clone(&settings.chat) };
            settings.chats.insert(key, Arc::new(table));
        }
    });
    for (chat, persona) in [(tea, "A waiter."), (coffee, "A barista.")] {
        sim.address(chat, LIN, "hello");
        sim.settle().await;
        assert!(sim.model.last().system.contains(persona));
    }
}

#[tokio::test(start_paused = true)]
async fn the_lists_of_groups_hold_for_their_threads() {
    let sim = Sim::start().await;
    let shut_out = |setting: &str| Outcome::ChatNotAllowed { setting: format!("limits.{setting}") };
    sim.configure(|settings| settings.limits.allow_groups = vec![group_id()]);
    assert_eq!(outcomes(&sim).await, [Outcome::Sent, Outcome::Sent, shut_out("allow_groups")]);
    sim.configure(|settings| settings.limits = Limits { deny_groups: vec![group_id()], ..Limits::default() });
    assert_eq!(outcomes(&sim).await, [shut_out("deny_groups"), shut_out("deny_groups"), Outcome::Sent]);
}

#[tokio::test(start_paused = true)]
async fn a_groups_mute_holds_in_its_threads_and_outlives_a_restart() {
    let sim = Sim::start().await;
    let mute = |time| PlatformEvent::Muted {
        chat: ChatId::group(BOT, group_id()),
        mute: Mute::BotUntil(sim.clock.after(time)),
    };
    sim.event(mute(secs(3600)));
    sim.settle().await;
    for _ in 0..2 {
        assert_eq!(outcomes(&sim).await, [Outcome::Muted, Outcome::Muted, Outcome::Sent]);
        sim.restart().await;
    }
    sim.event(mute(secs(0)));
    sim.settle().await;
    assert_eq!(outcomes(&sim).await, [Outcome::Sent, Outcome::Sent, Outcome::Sent]);
}
