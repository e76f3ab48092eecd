//! What a platform is handed: ids, causes, retries, and messages of many parts.

use liao_core::all::*;
use tokio::time::Instant;

use super::{companion, sim::*, speak};

fn causes(sim: &Sim) -> Vec<Option<MessageId>> {
    sim.platform.posted().into_iter().map(|posted| posted.in_reply_to).collect()
}

#[tokio::test(start_paused = true)]
async fn each_send_carries_a_growing_outbox_id_and_its_cause_also_after_a_restart() {
    let sim = Sim::as_shipped().await;
    sim.model.then([Turn::say(format!("one\n\n{}", "字".repeat(100)))]);
    let question = sim.whisper(LIN, "hello");
    sim.platform.nth_post(0).await;
    sim.settle().await;
    sim.restart().await;
    sim.pass(secs(10)).await;
    sim.bot().outbox.send(&GROUP, Outgoing::text("of its own accord")).await.unwrap().await;

    assert_eq!(causes(&sim), [Some(question.clone()), Some(question), None]);
    assert!(sim.platform.posted().is_sorted_by(|earlier, later| earlier.outbox_id < later.outbox_id));
}

#[tokio::test(start_paused = true)]
async fn a_companions_words_an_apology_and_a_commands_reply_carry_their_cause() {
    let sim = companion().await;
    sim.load_built_in::<liao_plugins::commands::Commands>(serde_json::json!({})).await;
    sim.model.then([speak("hi"), Turn::fail(ModelError::Failed("down".into()))]);
    let mut ids = Vec::new();
    for text in ["hello", "/usage", "again"] {
        ids.push(Some(sim.whisper(LIN, text)));
        sim.settle().await;
    }
    assert_eq!(causes(&sim), ids);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_the_platform_asks_for_is_kept_and_the_message_is_sent_once() {
    let sim = Sim::start().await;
    sim.platform.fail_next(PlatformError::RetryAfter(secs(30)));
    sim.platform.fail_next(PlatformError::RetryAfter(secs(7)));
    sim.model.then([Turn::say("one\n\ntwo")]);
    let began = Instant::now();
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(29)).await;
    assert_eq!(sim.platform.attempts().len(), 1);
    assert_eq!(sim.outcome(&id).await, Outcome::Sending);
    sim.pass(secs(600)).await;

    assert_eq!(sim.sent(), ["one", "two"]);
    assert_eq!(sim.outcome(&id).await, Outcome::Sent);
    let first = &sim.platform.posted()[0];
    assert_eq!((first.at - began).as_secs(), 37);
    assert_eq!(sim.platform.attempts()[..3], [first.outbox_id; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_crash_during_that_wait_loses_nothing() {
    let sim = Sim::start().await;
    sim.platform.fail_next(PlatformError::RetryAfter(secs(30)));
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(10)).await;
    sim.restart().await;
    sim.pass(secs(60)).await;
    assert_eq!(sim.sent(), ["ok"]);
    assert_eq!(sim.outcome(id).await, Outcome::Sent);
}

fn media(kind: MediaKind) -> MediaRef {
    MediaRef { hash: kind.noun().into(), kind }
}

#[tokio::test(start_paused = true)]
async fn a_message_of_every_kind_of_part_arrives_whole_and_in_order() {
    let at = OutPart::At(ZHOU);
    let text = OutPart::Text(" look".into());
    let picture = OutPart::Image(media(MediaKind::Image));
    let voice = OutPart::Voice(media(MediaKind::Audio));
    let video = OutPart::Video(media(MediaKind::Video));
    let file = OutPart::File(OutFile { name: "plan.pdf".into(), hash: "file".into() });
    let parts = vec![at.clone(), text.clone(), picture.clone(), voice.clone(), video.clone(), file.clone()];
    let mut expected = vec![vec![at, text, picture], vec![voice]];
    if ON_QQ {
        expected.extend([vec![video], vec![file]]);
    } else {
        expected.push(vec![OutPart::Text("[视频]".into()), file]);
    }

    for by_hook in [false, true] {
        let sim = Sim::start().await;
        let quoted = sim.chat(ZHOU, "show me");
        let message = Outgoing { reply_to: Some(quoted.clone()), parts: parts.clone() };
        if by_hook {
            let say =
                move |_: &Run| Effects { flow: Flow::Abort("said".into()), ..Update::Say(message.clone()).into() };
            sim.plugin("p", move |plugin| {
                plugin.registrar.hook("say", Event::BeforeRequest, Priority::HIGH, say.clone()).unwrap();
            })
            .await;
            sim.mention(ZHOU, "please");
        } else {
            assert_eq!(sim.bot().outbox.send(&GROUP, message).await.unwrap().await, Outcome::Sent);
        }
        sim.settle().await;

        let (quotes, arrived): (Vec<_>, Vec<_>) =
            sim.platform.posted().into_iter().map(|posted| (posted.message.reply_to, posted.message.parts)).unzip();
        assert_eq!(arrived, expected);
        assert_eq!(quotes[0], Some(quoted));
        assert!(quotes[1..].iter().all(Option::is_none));
    }
}
