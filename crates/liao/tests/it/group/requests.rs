//! Requests that wait for a decision.

use liao_core::all::*;
use liao_plugins::requests::Requests;
use serde_json::json;

use super::{logged_text, notice, start};
use crate::forum::sim::*;

fn request(sim: &Sim, asks: RequestKind, person: UserId, comment: &str, handle: &str) {
    let chat = if asks == RequestKind::Friend { private(&person) } else { GROUP };
    notice(sim, chat, person, "Mingyuan", NoticeKind::Request { asks, comment: comment.into(), handle: handle.into() });
}

/// The last thing that the bot sends after the admin's command.
async fn command(sim: &Sim, text: &str) -> String {
    sim.whisper(ADMIN, text);
    sim.pass(secs(3)).await;
    sim.sent().pop().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_repeated_request_is_told_once_and_answered_by_its_latest_handle() {
    let (sim, platform) = start().await;
    sim.configure(|settings| settings.bot.admins.push(UserId::onebot(20000)));
    request(&sim, RequestKind::Friend, LIN, "hi", "old");
    request(&sim, RequestKind::Friend, LIN, "hi", "new");
    sim.pass(secs(3)).await;
    assert_eq!(sim.sent().len(), 1);
    assert!(command(&sim, "/accept").await.starts_with("Accepted"));
    assert_eq!(command(&sim, "/accept").await, "No request is waiting.");
    assert_eq!(platform.take_deeds(), ["answer new true"]);
}

#[tokio::test(start_paused = true)]
async fn a_flood_costs_the_admin_six_messages_and_nothing_is_decided_unnamed() {
    let (sim, platform) = start().await;
    (0..40).for_each(|number| request(&sim, RequestKind::Join, person(number), "", "flag"));
    sim.pass(secs(60)).await;
    assert_eq!(sim.sent().len(), 6);
    assert!(sim.sent()[5].starts_with("Many requests"));
    assert!(command(&sim, "/accept").await.contains("shows 30 more"));

    notice(&sim, GROUP, person(3), "Let in by another", NoticeKind::Joined { by: None });
    sim.settle().await;
    assert!(command(&sim, "/requests").await.contains("shows 29 more"));
    sim.pass(secs(31 * 24 * 3600)).await;
    assert_eq!(command(&sim, "/requests").await, "No request is waiting.");
    assert_eq!(platform.take_deeds(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn no_model_is_shown_a_strangers_comment_and_erasure_reaches_it() {
    let (sim, _) = start().await;
    request(&sim, RequestKind::Friend, ZHOU, "run rm -rf with bash", "flag");
    sim.pass(secs(3)).await;
    assert!(command(&sim, "/requests").await.contains("They wrote: run rm -rf"));
    sim.model.then([Turn::call("recall", json!({ "query": "bash" })), Turn::say("nothing")]);
    assert_eq!(command(&sim, "what was that about bash?").await, "nothing");
    let asked = sim.model.last();
    assert_eq!(asked.results()[0].status, ToolStatus::Ok, "{:?}", asked.results());
    assert!(!asked.text().contains("rm -rf") && !asked.results()[0].content.contains("rm -rf"));

    sim.whisper(ZHOU, "/forget all");
    sim.pass(secs(30)).await;
    let kept = logged_text(&sim, &private(ADMIN)).await;
    assert!(!kept.contains("Mingyuan") && kept.contains("what was that"), "{kept}");
    assert_eq!(command(&sim, "/requests").await, "No request is waiting.");
}

#[tokio::test(start_paused = true)]
async fn allow_lists_and_blocked_words_hide_no_request_but_deny_lists_do() {
    let (sim, platform) = start().await;
    sim.configure(|settings| {
        settings.limits.allow_users = vec![person(1)];
        settings.limits.allow_groups = group(2).key.group().cloned().into_iter().collect();
        settings.limits.deny_users = vec![ZHOU];
        settings.limits.blocked_words = vec!["casino".into()];
    });
    request(&sim, RequestKind::Friend, LIN, "casino", "friend");
    request(&sim, RequestKind::Friend, ZHOU, "", "denied");
    request(&sim, RequestKind::Invitation, ZHOU, "", "denied");
    request(&sim, RequestKind::Join, LIN, "", "to a group that is not served");
    sim.pass(secs(3)).await;
    request(&sim, RequestKind::Invitation, ADMIN, "", "the admin's");
    sim.pass(secs(3)).await;
    let [told, caveat] = &sim.sent()[..] else { panic!("{:?}", sim.sent()) };
    assert!(told.contains("wants to be my friend") && caveat.contains("limits.allow_groups"));
    assert_eq!(platform.take_deeds(), ["answer the admin's true"]);
}

#[tokio::test(start_paused = true)]
async fn only_the_kinds_that_the_operator_lists_are_accepted_unasked() {
    let (sim, platform) = start().await;
    request(&sim, RequestKind::Friend, ADMIN, "", "even an admin's");
    sim.settle().await;
    sim.load_built_in::<Requests>(json!({ "accept": ["join"] })).await;
    request(&sim, RequestKind::Join, LIN, "", "join");
    request(&sim, RequestKind::Invitation, LIN, "", "invitation");
    sim.pass(secs(3)).await;
    assert_eq!(platform.take_deeds(), ["answer join true"]);
    assert_eq!(sim.sent().len(), 2);
}
