//! Failing models, failing sends and crashes.

use liao_core::all::*;
use serde_json::json;

use super::{Probe, sim::*, statuses};

const SORRY: &str = "抱歉，我这边出了点问题，请稍后再试。";
const WILL_RETRY: &str = "抱歉，我这边出了点问题，恢复后会回复你。";

#[tokio::test(start_paused = true)]
async fn a_failure_is_one_plain_line_and_leaves_the_message_unread() {
    let sim = Sim::start().await;
    sim.model.then([Turn::fail(ModelError::Failed("502 from upstream".into()))]);
    let failed = sim.mention(LIN, "first question");
    sim.pass(secs(10)).await;
    assert_eq!(sim.sent(), [WILL_RETRY]);
    assert_eq!(sim.outcome(&failed).await, Outcome::ProviderFailed { cause: "502 from upstream".into() });

    (0..30).for_each(|_| _ = sim.chat(ZHOU, "chatter"));
    sim.mention(ZHOU, "second question");
    sim.settle().await;
    assert_eq!(sim.model.last().text().matches("first question").count(), 1);
    assert!(matches!(sim.outcome(&failed).await, Outcome::Merged { .. }));
}

#[tokio::test(start_paused = true)]
async fn a_note_whose_run_fails_is_tried_again_quietly_but_not_for_ever() {
    for (failures, calls, sent) in [(3, 4, 1), (99, 11, 0)] {
        let sim = Sim::start().await;
        sim.model.then(vec![Turn::fail(ModelError::Failed("down".into())); failures]);
        let note =
            Wakeup { source: WakeupSource::Plugin("p".into()), text: "task".into(), authority: Authority::anonymous() };
        sim.bot().chats.wake(&GROUP, note).await.unwrap();
        sim.pass(secs(24 * 3600)).await;
        assert_eq!((sim.model.asked().len(), sim.sent().len()), (calls, sent));
        assert_eq!(sim.model.last().news().matches("] task").count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_reply_is_asked_again_once_and_never_replayed() {
    let sim = Sim::start().await;
    sim.model.then([Turn::say(""), Turn::say("there"), Turn::say(" "), Turn::say("")]);
    for _ in 0..3 {
        sim.mention(LIN, "hello");
        sim.settle().await;
    }
    assert_eq!(sim.sent(), ["there", WILL_RETRY, "ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_crash_during_the_call_or_while_typing_gives_one_answer() {
    for (crash_after, calls) in [(1, 2), (4, 1)] {
        let sim = Sim::start().await;
        sim.options(|chat| chat.typing.enable = true);
        sim.model.script(|_| Turn::say("字".repeat(100)).after(secs(3)));
        let id = sim.mention(LIN, "hello");
        sim.pass(secs(crash_after)).await;
        sim.restart().await;
        sim.pass(secs(60)).await;
        assert_eq!((sim.sent().len(), sim.model.asked().len()), (1, calls));
        assert_eq!(sim.outcome(&id).await, Outcome::Sent);
    }
}

#[tokio::test(start_paused = true)]
async fn a_send_whose_result_is_unknown_is_never_repeated() {
    let sim = Sim::start().await;
    sim.platform.fail_next(PlatformError::Unconfirmed("timeout".into()));
    let timed_out = sim.mention(LIN, "one");
    sim.settle().await;
    sim.platform.confirm_after(secs(5));
    let crashed = sim.mention(LIN, "two");
    sim.pass(secs(1)).await;
    sim.restart().await;
    sim.pass(secs(600)).await;
    assert_eq!(sim.sent().len(), 2);
    assert_eq!(
        [sim.outcome(&timed_out).await, sim.outcome(&crashed).await],
        [Outcome::SendUnconfirmed, Outcome::SendUnconfirmed]
    );
}

#[tokio::test(start_paused = true)]
async fn an_answer_waits_for_the_gateway_to_come_back() {
    let sim = Sim::start().await;
    sim.model.then([Turn::say("late").after(secs(2))]);
    sim.platform.fail_next(PlatformError::NotConnected);
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    sim.disconnect();
    sim.pass(secs(60)).await;
    assert_eq!(sim.outcome(&id).await, Outcome::Sending);
    sim.connect().await;
    sim.pass(secs(2)).await;
    assert_eq!((sim.sent(), sim.outcome(&id).await), (vec!["late".to_owned()], Outcome::Sent));
}

#[tokio::test(start_paused = true)]
async fn refused_sends_show_in_the_outcome_and_the_accounts_state() {
    let sim = Sim::start().await;
    for can_send in [None, None, Some(false)] {
        sim.platform.fail_next(PlatformError::Refused("risk control".into()));
        let id = sim.mention(LIN, "hello");
        sim.settle().await;
        assert!(
            matches!(sim.outcome(&id).await, Outcome::SendFailed { cause } if cause.to_string().contains("risk control"))
        );
        assert_eq!(sim.bot().accounts.statuses()[0].can_send, can_send);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_a_crash_interrupted_is_reported_and_not_made_again() {
    let sim = Sim::start().await;
    let probe = Probe::for_anyone(&sim, "slow").await;
    sim.model.then([Turn::call("slow", json!({ "seconds": 5 }))]);
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    sim.restart().await;
    sim.pass(secs(60)).await;
    assert_eq!(statuses(&sim.model.last()), [ToolStatus::Interrupted]);
    assert_eq!(sim.model.last().text().matches("hello").count(), 1);
    assert_eq!((probe.calls(), sim.sent().len(), sim.outcome(&id).await), (1, 1, Outcome::Sent));
}

#[tokio::test(start_paused = true)]
async fn no_stored_entry_can_wedge_a_chat() {
    let sim = Sim::start().await;
    let call = |id: &str| ToolCall { id: id.into(), name: "gone".into(), arguments: "{".into() };
    let result = |id| Entry::ToolResult(ToolResult::new(id, ToolStatus::Ok, &"x".into()));
    let entries = [
        result("orphan"),
        Entry::Assistant(AssistantEntry { calls: vec![call("a"), call("a"), call("b")], ..AssistantEntry::default() }),
        Entry::user("in between"),
        result("b"),
        result("b"),
        Entry::assistant(""),
        Entry::User(Vec::new()),
    ];
    let append = |(n, entry)| Write::Append { chat: GROUP, seq: Seq(n), entry: std::sync::Arc::new(entry) };
    sim.database.store().commit(None, (1..).zip(entries).map(append).collect()).await.unwrap();
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent(), ["ok"]);
    assert!(sim.model.last().text().contains("in between"));
}

#[tokio::test(start_paused = true)]
async fn without_compaction_the_view_is_trimmed_and_the_question_survives() {
    let sim = Sim::unlimited().await;
    sim.model.describe(|model| {
        model.context_window = 2000;
        model.max_tokens = 200;
    });
    for n in 0..20 {
        sim.whisper(LIN, &format!("question {n} {}", "字".repeat(if n == 10 { 9000 } else { 300 })));
        sim.settle().await;
        assert!(sim.model.last().news().contains(&format!("question {n} ")));
    }
    assert_eq!(sim.sent(), ["ok"; 20]);
}

#[tokio::test(start_paused = true)]
async fn an_overflow_that_nothing_cures_ends_in_a_failure_not_a_loop() {
    let sim = Sim::start().await;
    sim.model.script(|_| Turn::fail(ModelError::Overflow("too long".into())));
    sim.whisper(LIN, &"字".repeat(5000));
    sim.settle().await;
    assert_eq!(sim.sent(), [SORRY]);
    assert!(sim.model.asked().len() < 15);
}

async fn filtering() -> Sim {
    let sim = Sim::start().await;
    let refuses = |asked: &Asked| asked.text().contains("taboo");
    sim.model.script(
        move |asked| if refuses(asked) { Turn::fail(ModelError::Filtered("risk".into())) } else { Turn::say("ok") },
    );
    sim
}

#[tokio::test(start_paused = true)]
async fn refused_input_stays_out_of_later_requests() {
    let sim = filtering().await;
    sim.mention(LIN, "earlier talk");
    sim.settle().await;
    let refused = sim.mention(LIN, "taboo");
    sim.settle().await;
    assert_eq!((sim.outcome(&refused).await, sim.model.asked().len()), (Outcome::Refused, 2));
    sim.restart().await;
    sim.mention(LIN, "next");
    sim.settle().await;
    assert_eq!(sim.sent()[2], "ok");
    assert!(sim.model.last().text().contains("earlier talk"));
}

#[tokio::test(start_paused = true)]
async fn a_refused_bystander_or_tool_result_does_not_cost_the_answer() {
    let sim = filtering().await;
    sim.chat(ZHOU, "taboo");
    sim.mention(LIN, "innocent");
    sim.settle().await;
    let _probe = Probe::for_anyone(&sim, "find").await;
    sim.model.then([Turn::call("find", json!(r#"{"text": "t\u0061boo"}"#))]);
    for _ in 0..2 {
        sim.mention(LIN, "innocent");
        sim.settle().await;
    }
    assert_eq!(sim.sent(), ["ok"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_question_does_not_take_along_one_asked_at_the_same_moment() {
    for texts in [["taboo", "innocent"], ["innocent", "taboo"]] {
        let sim = filtering().await;
        sim.options(|chat| chat.debounce_ms = 1000);
        let mut ids = [sim.mention(LIN, texts[0]), sim.mention(ZHOU, texts[1])];
        if texts[1] == "taboo" {
            ids.reverse();
        }
        let [refused, innocent] = ids;
        sim.pass(secs(10)).await;
        assert_eq!(sim.outcome(&refused).await, Outcome::Refused);
        assert_eq!(sim.outcome(&innocent).await, Outcome::Sent);
        let quoted: Vec<_> = sim.platform.posted().into_iter().map(|posted| posted.message.reply_to).collect();
        assert_eq!(quoted, [Some(refused), Some(innocent)]);
        assert_eq!(sim.sent()[1], "ok");

        sim.mention(LIN, "next");
        sim.pass(secs(10)).await;
        assert!(sim.model.last().text().contains("innocent") && !sim.model.last().text().contains("taboo"));
    }
}

#[tokio::test(start_paused = true)]
async fn two_refused_questions_both_get_their_outcome() {
    let sim = filtering().await;
    sim.options(|chat| chat.debounce_ms = 1000);
    let ids = [sim.mention(LIN, "taboo"), sim.mention(ZHOU, "taboo too")];
    sim.pass(secs(10)).await;
    for id in ids {
        assert_eq!(sim.outcome(&id).await, Outcome::Refused);
    }
    assert_eq!(sim.sent().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_history_that_the_filter_has_come_to_refuse_is_dropped() {
    let sim = filtering().await;
    sim.model.then([Turn::say("the model itself says taboo")]);
    for _ in 0..4 {
        sim.mention(LIN, "innocent");
        sim.settle().await;
    }
    assert_eq!(sim.sent()[2..], ["ok"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_every_model_rejects_does_not_wedge_the_chat() {
    let sim = Sim::start().await;
    let rejects = |asked: &Asked| asked.text().contains("poison");
    sim.model.script(
        move |asked| if rejects(asked) { Turn::fail(ModelError::Rejected("400".into())) } else { Turn::say("ok") },
    );
    let mut ids = Vec::new();
    for text in ["earlier talk", "poison", "next", "and next"] {
        ids.push(sim.mention(LIN, text));
        sim.settle().await;
    }
    assert_eq!(sim.sent(), ["ok", SORRY, "ok", "ok"]);
    assert_eq!(sim.outcome(&ids[1]).await, Outcome::Refused);
    assert!(sim.model.last().text().contains("earlier talk"));
}

#[tokio::test(start_paused = true)]
async fn silence_after_a_look_up_is_asked_again() {
    let sim = Sim::start().await;
    Probe::for_anyone(&sim, "look").await;
    sim.model.then([Turn::call("look", json!({})), Turn::say("")]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent(), ["ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_a_crash_cut_off_is_not_taken_up_hours_later() {
    let sim = Sim::start().await;
    Probe::for_anyone(&sim, "slow").await;
    sim.model.then([Turn::call("slow", json!({ "seconds": 5 }))]);
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    sim.engine().halt();
    sim.pass(secs(2 * 3600)).await;
    sim.restart().await;
    sim.pass(secs(60)).await;
    assert_eq!((sim.outcome(&id).await, sim.sent().len()), (Outcome::Expired, 0));
}
