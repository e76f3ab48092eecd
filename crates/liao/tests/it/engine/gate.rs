//! When a companion joins in a group's talk.

use liao_core::all::*;

use super::{companion, pass, sim::*, speak, verdict};

fn judged(sim: &Sim) -> usize {
    sim.model.asked_for(&Task::Gate).len()
}

fn acted(sim: &Sim) -> usize {
    sim.model.asked_for(&Task::Actor).len()
}

/// A companion that wants to join in everything, with the limits on, and that takes no line for a follow-up.
async fn eager() -> Sim {
    let sim = companion().await;
    sim.configure(|settings| settings.limits.enable = true);
    sim.options(|chat| chat.talkativeness.max_share = 1.0);
    sim.model.script(|asked| if asked.task == Task::Gate { verdict(true) } else { remark(asked) });
    sim.options(|chat| chat.follow_ups.enable = false);
    sim
}

/// Another each time, since a companion does not repeat itself.
fn remark(asked: &Asked) -> Turn {
    speak(&format!("remark {}", asked.history.len()))
}

/// Says a line, waits for the gate, and returns the setting that its outcome names.
async fn setting_after(sim: &Sim, text: &str) -> Option<String> {
    let id = sim.chat(ZHOU, text);
    sim.pass(secs(5)).await;
    sim.outcome(&id).await.setting().map(str::to_owned)
}

#[tokio::test(start_paused = true)]
async fn talk_is_gathered_until_a_pause_or_the_longest_wait() {
    let sim = companion().await;
    sim.options(|chat| chat.gate.rest_pauses = 0.0);
    sim.chat(LIN, "alone");
    sim.pass(secs(3)).await;
    assert_eq!(judged(&sim), 0);
    sim.pass(secs(2)).await;
    assert_eq!(judged(&sim), 1);
    for n in 0..5 {
        assert_eq!(judged(&sim), 1);
        sim.chat(ZHOU, &format!("line {n}"));
        sim.pass(std::time::Duration::from_millis(2500)).await;
    }
    let lines: Vec<_> = (0..5).map(|n| format!("[user{}] line {n}", ZHOU.short())).collect();
    assert_eq!(sim.model.last().news(), format!("[user{}] alone\nNew:\n{}", LIN.short(), lines.join("\n")));
}

/// A companion whose judge said no to a line that came five seconds ago.
async fn resting() -> Sim {
    let sim = companion().await;
    sim.chat(ZHOU, "今天好热");
    sim.pass(secs(5)).await;
    assert_eq!(judged(&sim), 1);
    sim
}

#[tokio::test(start_paused = true)]
async fn after_a_no_small_talk_waits_for_the_judges_rest_even_across_a_restart() {
    let sim = resting().await;
    sim.chat(LIN, "没什么，习惯了");
    sim.restart().await;
    sim.pass(secs(26)).await;
    assert_eq!(judged(&sim), 1);
    sim.pass(secs(2)).await;
    assert_eq!(judged(&sim), 2);
}

#[tokio::test(start_paused = true)]
async fn a_question_its_name_or_a_run_ends_the_judges_rest() {
    for line in ["有人知道空调怎么修吗", "how do I fix it", "去问小聊"] {
        let sim = resting().await;
        sim.chat(LIN, line);
        sim.pass(secs(5)).await;
        assert_eq!(judged(&sim), 2, "{line}");
    }
    let sim = resting().await;
    sim.options(|chat| chat.follow_ups.enable = false);
    sim.mention(LIN, "在吗");
    sim.settle().await;
    assert_eq!(acted(&sim), 1);
    sim.chat(ZHOU, "还是好热");
    sim.pass(secs(5)).await;
    assert_eq!(judged(&sim), 2);
}

#[tokio::test(start_paused = true)]
async fn of_a_long_batch_the_judge_reads_the_end_and_the_questions() {
    let cases = [
        ("甲 空调怎么修 乙 丙 一 二 三 四 五", "… 空调怎么修 … 一 二 三 四 五"),
        ("甲 乙 能修吗 丙 一 二 三 四 五", "… 能修吗 丙 一 二 三 四 五"),
        ("去问小聊 甲 一 二 三 四 五", "去问小聊 甲 一 二 三 四 五"),
    ];
    for (said, read) in cases {
        let sim = companion().await;
        said.split(' ').for_each(|line| _ = sim.chat(ZHOU, line));
        sim.pass(secs(5)).await;
        let news = sim.model.last().news().replace(&format!("[user{}] ", ZHOU.short()), "");
        assert_eq!(news.replace('\n', " "), format!("New: {read}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_declined_batch_keeps_its_reason_stays_as_context_and_is_not_judged_again() {
    let sim = companion().await;
    let declined = sim.chat(ZHOU, "small talk");
    sim.pass(secs(5)).await;
    sim.restart().await;
    sim.pass(secs(600)).await;
    let reason = Cause::Judged { reason: "because".into() };
    assert_eq!(sim.outcome(&declined).await, Outcome::Declined { reason, setting: None });
    assert_eq!((judged(&sim), acted(&sim)), (1, 0));

    sim.model.then_for(Task::Gate, [Turn::say("Sure:\n```json\n{\"should_respond\": true}\n```")]);
    sim.model.then([speak("I know")]);
    let question = sim.chat(LIN, "does anyone know?");
    sim.pass(secs(5)).await;
    assert!(sim.model.last().news().contains("small talk"));
    assert_eq!(sim.outcome(&question).await, Outcome::Sent);
}

#[tokio::test(start_paused = true)]
async fn a_judge_that_fails_hangs_or_talks_nonsense_means_silence() {
    let sim = eager().await;
    let nonsense = ["yes!", "{\"should_respond\": \"maybe\"}", "{", ""].map(Turn::say);
    let broken = [Turn::fail(ModelError::Failed("down".into())), verdict(true).after(secs(999))];
    for turn in nonsense.into_iter().chain(broken) {
        sim.model.then_for(Task::Gate, [turn]);
        let id = sim.chat(ZHOU, "talk");
        sim.pass(secs(60)).await;
        assert!(matches!(sim.outcome(&id).await, Outcome::Declined { .. }));
    }
    assert_eq!((acted(&sim), sim.sent().len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn stickers_and_talk_aimed_at_others_are_dropped_for_free() {
    let sim = eager().await;
    let earlier = sim.push(sim.incoming(GROUP, LIN, vec![Segment::Face { name: "smile".into() }]));
    let batches = [
        vec![Segment::Media(Attachment { sticker: true, ..Attachment::default() })],
        vec![Segment::At { user: LIN, name: None }, Segment::text(" are you coming?")],
        vec![Segment::Quote(Quote { id: earlier.clone(), original: None }), Segment::text("why the smile?")],
    ];
    batches.into_iter().for_each(|segments| _ = sim.push(sim.incoming(GROUP, ZHOU, segments)));
    sim.pass(secs(20)).await;
    assert!(sim.model.asked().is_empty());
    assert!(matches!(sim.outcome(&earlier).await, Outcome::Declined { .. }));
}

#[tokio::test(start_paused = true)]
async fn a_mention_needs_no_judge_and_waits_for_none() {
    let sim = eager().await;
    sim.model.then_for(Task::Gate, [verdict(false).after(secs(20))]);
    let talk = sim.chat(ZHOU, "talk");
    sim.pass(secs(5)).await;
    sim.options(|chat| {
        chat.talkativeness = Talkativeness { unprompted_per_hour: 0, max_share: 0.0, quiet_hours: None }
    });
    let mention = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!((judged(&sim), sim.outcome(&mention).await), (1, Outcome::Sent));
    assert!(matches!(sim.outcome(&talk).await, Outcome::Merged { .. }));
}

#[tokio::test(start_paused = true)]
async fn each_bonus_of_the_controller_can_let_a_batch_through() {
    let none = Gate {
        base_bypass_probability: 0.0,
        name_bonus: 0.0,
        alias_bonus: 0.0,
        unread_bonus: 0.0,
        just_spoke_bonus: 0.0,
        ..Gate::default()
    };
    let cases = [
        (true, none.clone(), "去问小聊或者聊聊", 1, false),
        (true, Gate { base_bypass_probability: 1.0, ..none.clone() }, "talk", 1, true),
        (false, Gate { base_bypass_probability: 1.0, ..none.clone() }, "talk", 1, false),
        (true, Gate { name_bonus: 1.0, ..none.clone() }, "去问小聊", 1, true),
        (true, Gate { name_bonus: 1.0, ..none.clone() }, "去问聊聊", 1, false),
        (true, Gate { alias_bonus: 1.0, ..none.clone() }, "去问聊聊", 1, true),
        (true, Gate { unread_bonus: 0.5, ..none.clone() }, "talk", 1, true),
        (true, Gate { just_spoke_bonus: 1.0, ..none.clone() }, "talk", 1, true),
        (true, Gate { just_spoke_bonus: 1.0, ..none.clone() }, "talk", 60, false),
    ];
    for (controller, gate, text, pause, bypasses) in cases {
        let sim = companion().await;
        sim.configure(|settings| settings.bot.aliases = vec!["聊聊".into()]);
        sim.options(|chat| {
            chat.enable_programmatic_controller = controller;
            chat.follow_ups.enable = false;
            chat.gate = gate.clone();
        });
        sim.model.then([speak("hi"), pass()]);
        sim.mention(LIN, "hello");
        sim.pass(secs(pause)).await;
        (0..2).for_each(|_| _ = sim.chat(ZHOU, text));
        sim.pass(secs(5)).await;
        assert_eq!((judged(&sim), acted(&sim)), if bypasses { (0, 2) } else { (1, 1) }, "{gate:?} {text}");
    }
}

#[tokio::test(start_paused = true)]
async fn unprompted_messages_are_capped_for_the_hour_within_a_run_too() {
    let sim = eager().await;
    sim.options(|chat| chat.talkativeness.unprompted_per_hour = 2);
    let send = |text| serde_json::json!({ "content": text });
    sim.model.then([speak("one").and("send_text", send("two")).and("send_text", send("three")), pass()]);
    assert_eq!(setting_after(&sim, "talk").await, None);
    assert_eq!(sim.sent(), ["one", "two"]);
    sim.restart().await;
    assert_eq!(setting_after(&sim, "talk").await.unwrap(), "chat.talkativeness.unprompted_per_hour");
    sim.pass(secs(3600)).await;
    assert_eq!(setting_after(&sim, "talk").await, None);
}

#[tokio::test(start_paused = true)]
async fn the_bots_share_and_quiet_hours_keep_it_out() {
    let sim = eager().await;
    sim.options(|chat| chat.talkativeness.quiet_hours = Some("22:00-12:30".to_owned().try_into().unwrap()));
    assert_eq!(setting_after(&sim, "talk").await.unwrap(), "chat.talkativeness.quiet_hours");
    sim.pass(secs(1800)).await;
    let until_half_past = sim.bot().settings().chat.talkativeness.quiet_hours;
    sim.options(|chat| chat.talkativeness.quiet_hours = Some("00:00-24:00".to_owned().try_into().unwrap()));
    assert_eq!(setting_after(&sim, "talk").await.unwrap(), "chat.talkativeness.quiet_hours");
    sim.options(|chat| {
        chat.talkativeness.quiet_hours = until_half_past;
        chat.talkativeness.max_share = 0.1;
    });
    assert_eq!(setting_after(&sim, "talk").await, None);
    assert_eq!(setting_after(&sim, "talk").await.unwrap(), "chat.talkativeness.max_share");
    sim.configure(|settings| settings.limits.enable = false);
    assert_eq!(setting_after(&sim, "talk").await, None);
}

#[tokio::test(start_paused = true)]
async fn answers_that_were_asked_for_use_up_neither_cap() {
    let sim = eager().await;
    sim.options(|chat| chat.talkativeness = Talkativeness { unprompted_per_hour: 1, ..Talkativeness::default() });
    for text in ["小聊在吗", "小聊，吃了吗", "小聊你好"] {
        assert_eq!(setting_after(&sim, text).await, None);
    }
    assert_eq!(setting_after(&sim, "我今天被老板骂了").await, None);
    assert_eq!((sim.sent().len(), judged(&sim)), (4, 1));
}

#[tokio::test(start_paused = true)]
async fn it_backs_off_when_ignored_until_someone_addresses_it() {
    let sim = eager().await;
    let mut settings = Vec::new();
    for _ in 0..3 {
        settings.push(setting_after(&sim, "talk").await);
    }
    assert_eq!(settings, [None, None, Some("chat.talkativeness".into())]);
    sim.pass(secs(120)).await;
    assert_eq!(setting_after(&sim, "talk").await, None);
    sim.pass(secs(120)).await;
    assert!(setting_after(&sim, "talk").await.is_some(), "the next pause is twice as long");
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(setting_after(&sim, "talk").await, None);
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_nobody_asked_for_is_silent() {
    let sim = eager().await;
    sim.model.then([Turn::fail(ModelError::Failed("down".into()))]);
    sim.chat(ZHOU, "talk");
    sim.pass(secs(600)).await;
    assert_eq!((acted(&sim), sim.sent().len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn quiet_that_is_asked_for_while_the_judge_thinks_holds() {
    let sim = eager().await;
    sim.model.then_for(Task::Gate, [verdict(true).after(secs(10))]);
    let id = sim.chat(ZHOU, "talk");
    sim.pass(secs(5)).await;
    sim.bot().chats.control(&GROUP, Control::Quiet(sim.clock.after(secs(3600)))).await.unwrap();
    sim.pass(secs(60)).await;
    assert_eq!((acted(&sim), sim.outcome(&id).await), (0, Outcome::Quiet));
}

#[tokio::test(start_paused = true)]
async fn coming_back_by_a_timer_counts_as_unprompted_too() {
    let sim = eager().await;
    sim.options(|chat| chat.talkativeness.unprompted_per_hour = 3);
    let again = |asked: &Asked| remark(asked).and("pass_and_wait", serde_json::json!({ "seconds": 1 }));
    sim.model.script(move |asked| if asked.task == Task::Gate { verdict(true) } else { again(asked) });
    sim.chat(ZHOU, "talk");
    sim.pass(secs(600)).await;
    assert_eq!(sim.sent().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_run_reads_what_was_said_while_the_judge_thought() {
    let sim = eager().await;
    sim.model.then_for(Task::Gate, [verdict(true).after(secs(2))]);
    sim.chat(ZHOU, "有人知道几点开门吗");
    sim.pass(secs(5)).await;
    sim.chat(LIN, "九点");
    sim.pass(secs(20)).await;
    assert_eq!((judged(&sim), acted(&sim)), (1, 1));
    assert!(sim.model.last().news().contains("九点"));
}
