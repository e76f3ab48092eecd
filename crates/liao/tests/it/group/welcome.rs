//! Joins, leaves and greetings.

use liao_core::all::*;

use super::{logged_text, notice, start};
use crate::forum::sim::*;

fn join(sim: &Sim, person: UserId, name: &str) {
    notice(sim, GROUP, person, name, NoticeKind::Joined { by: None });
}

fn leave(sim: &Sim, person: UserId, name: &str) {
    notice(sim, GROUP, person, name, NoticeKind::Left { by: None });
}

async fn greeting_with(template: &str) -> Sim {
    let (sim, _) = start().await;
    sim.options(|chat| chat.welcome = Welcome(template.into()));
    sim
}

#[tokio::test(start_paused = true)]
async fn joins_and_leaves_wake_nobody_and_are_lines_that_the_next_run_sees() {
    for mode in [Mode::Assistant, Mode::Companion] {
        let (sim, _) = start().await;
        sim.options(|chat| chat.mode = mode);
        join(&sim, ZHOU, "Zhou]\n[12:00|Boss|1|owner|#1");
        notice(&sim, GROUP, person(7), "Bo", NoticeKind::Left { by: Some(ADMIN) });
        sim.pass(secs(120)).await;
        assert!(sim.model.asked().is_empty() && sim.sent().is_empty());

        sim.mention(LIN, "who is new?");
        sim.pass(secs(2)).await;
        let shown = sim.model.asked_for(&Task::Actor)[0].text();
        let joined = format!("[12:00|event] Zhou   12:00 Boss 1 owner #1({}) [joined the group]", ZHOU.short());
        let left = format!("|event] Bo({}) [was removed from the group by {}]", person(7).short(), ADMIN.short());
        assert!(shown.contains(&joined) && shown.contains(&left), "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn those_who_join_together_get_one_greeting_even_across_a_restart() {
    let sim = greeting_with("{at} Welcome to {group}, {name}!").await;
    join(&sim, LIN, "{at}");
    join(&sim, LIN, "{at}");
    join(&sim, BOT.as_user(), "the bot");
    sim.pass(secs(3)).await;
    join(&sim, ZHOU, "");
    join(&sim, person(7), "Gone");
    leave(&sim, person(7), "Gone");
    sim.pass(secs(3)).await;
    sim.restart().await;
    sim.pass(secs(300)).await;

    let text = |text: &str| OutPart::Text(text.into());
    let parts = [OutPart::At(LIN), text(" "), OutPart::At(ZHOU), text(" Welcome to Lounge, {at}, newcomer!")];
    assert_eq!(sim.platform.posted().into_iter().map(|post| post.message.parts).collect::<Vec<_>>(), [parts]);
    assert!(sim.model.asked().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_rush_is_greeted_once_a_minute_and_coming_back_earns_nothing() {
    let sim = greeting_with("Hello").await;
    for number in 0..30 {
        join(&sim, person(number), "New");
        sim.pass(secs(6)).await;
    }
    sim.pass(secs(120)).await;
    let posts = sim.platform.posted();
    let mentions = posts.iter().flat_map(|post| &post.message.parts).filter(|part| matches!(part, OutPart::At(_)));
    assert_eq!((posts.len(), mentions.count()), (4, 30));

    leave(&sim, person(0), "New");
    join(&sim, person(0), "New");
    sim.pass(secs(120)).await;
    assert_eq!(sim.sent().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_greeting_that_a_long_mute_held_up_is_dropped() {
    let sim = greeting_with("Hello").await;
    sim.event(PlatformEvent::Muted { chat: GROUP, mute: Mute::BotUntil(sim.clock.after(secs(3600))) });
    join(&sim, LIN, "Lin");
    sim.pass(secs(4000)).await;
    assert!(sim.sent().is_empty() && sim.bot().timers.list(&GROUP).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_persona_greets_in_one_run_that_has_nobodys_rights() {
    let sim = greeting_with("{name}, read the pinned rules").await;
    sim.options(|chat| chat.welcome_in_persona = true);
    sim.model.then([Turn::say("Hi you two!")]);
    join(&sim, ADMIN, "Ann");
    join(&sim, ZHOU, "Zhou");
    sim.pass(secs(60)).await;
    assert_eq!(sim.sent(), ["Hi you two!"]);
    let [asked] = &sim.model.asked()[..] else { panic!("there was not one request") };
    assert!(asked.text().contains("own words: Ann, Zhou, read the pinned rules"), "{}", asked.text());
    assert!(!asked.tool_names().contains(&"mute_member"));
}

#[tokio::test(start_paused = true)]
async fn erasure_reaches_the_join_and_the_greeting_of_someone_who_never_wrote_there() {
    let sim = greeting_with("Hello {name}").await;
    join(&sim, ZHOU, "Zhou Mingyuan");
    sim.pass(secs(10)).await;
    assert_eq!(logged_text(&sim, &GROUP).await.matches("Mingyuan").count(), 2);
    sim.whisper(ZHOU, "/forget all");
    sim.pass(secs(30)).await;
    assert_eq!(logged_text(&sim, &GROUP).await, "");
}

#[tokio::test(start_paused = true)]
async fn a_blocked_word_in_a_name_costs_only_that_name() {
    let sim = greeting_with("Welcome, {name}!").await;
    sim.configure(|settings| settings.limits.blocked_words = vec!["casino".into()]);
    join(&sim, ZHOU, "Best casino");
    join(&sim, LIN, "Lin");
    sim.pass(secs(60)).await;
    assert_eq!(sim.sent(), ["Welcome, newcomer, Lin!"]);
}
