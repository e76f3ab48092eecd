//! A member who goes on talking to the bot without an @.

use std::time::Duration;

use liao_core::all::*;
use liao_plugins::{actions::Actions, commands::Commands};
use serde_json::json;
use tokio::time::timeout;

use super::{pass, sim::*, verdict};

/// The default settings, with a judge that says no and a model that answers whoever asks.
async fn shipped(mode: Mode) -> Sim {
    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Actions>(json!({})).await;
    sim.options(|chat| chat.mode = mode);
    let answers = std::sync::atomic::AtomicUsize::new(0);
    sim.model.script(move |asked| {
        let answer = format!("好呀，第 {} 次", answers.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
        match mode {
            _ if asked.task == Task::Gate => verdict(false),
            Mode::Assistant => Turn::say(answer),
            Mode::Companion => Turn::call("send_text", json!({ "content": answer })).and("pass_and_wait", json!({})),
        }
    });
    sim
}

/// Says a line, and waits as long as a person takes to read an answer and write the next.
async fn outcome_of(sim: &Sim, user: &UserId, text: &str) -> Outcome {
    let id = sim.chat(user, text);
    sim.pass(secs(9)).await;
    sim.outcome(id).await
}

async fn greeted(mode: Mode) -> Sim {
    let sim = shipped(mode).await;
    sim.mention(LIN, "在吗");
    sim.pass(secs(6)).await;
    sim
}

fn judged(sim: &Sim) -> usize {
    sim.model.asked_for(&Task::Gate).len()
}

#[tokio::test(start_paused = true)]
async fn someone_who_goes_on_talking_is_answered_at_once_under_any_cap_and_after_a_restart() {
    for mode in [Mode::Assistant, Mode::Companion] {
        let sim = greeted(mode).await;
        sim.options(|chat| {
            chat.talkativeness = Talkativeness { unprompted_per_hour: 0, max_share: 0.0, quiet_hours: None }
        });
        for text in ["没事", "嗯", "我今天被老板骂了", "他说我报告写得太慢", "那我该怎么办？"]
        {
            assert_eq!(outcome_of(&sim, &LIN, text).await, Outcome::Sent, "{mode:?}: {text}");
        }
        sim.restart().await;
        assert_eq!(outcome_of(&sim, &LIN, "好吧，我试试").await, Outcome::Sent, "{mode:?}");
        assert_eq!(judged(&sim), 0, "{mode:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_assistant_overhears_everyone_else_for_free() {
    let sim = greeted(Mode::Assistant).await;
    assert_eq!(outcome_of(&sim, &ZHOU, "那明天呢？").await, Outcome::NotAddressed);
    let aimed =
        sim.push(sim.incoming(GROUP, LIN, vec![Segment::At { user: ZHOU, name: None }, Segment::text(" 走吗")]));
    let sticker = sim.push(sim.incoming(GROUP, LIN, vec![Segment::Face { name: "smile".into() }]));
    assert_eq!(outcome_of(&sim, &LIN, "/jrrp").await, Outcome::NotAddressed);
    assert_eq!([sim.outcome(aimed).await, sim.outcome(sticker).await], [const { Outcome::NotAddressed }; 2]);
    sim.pass(secs(400)).await;
    assert_eq!(outcome_of(&sim, &LIN, "那明天呢？").await, Outcome::NotAddressed);
    assert_eq!(sim.model.asked().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_judge_settles_a_line_that_may_be_for_someone_else() {
    for mode in [Mode::Assistant, Mode::Companion] {
        for is_for_bot in [true, false] {
            let sim = greeted(mode).await;
            sim.options(|chat| chat.talkativeness.unprompted_per_hour = 0);
            sim.options(|chat| chat.follow_ups = FollowUps { answer_over: 1.0, ..FollowUps::default() });
            sim.model.then_for(Task::Gate, [verdict(is_for_bot)]);
            let outcome = outcome_of(&sim, &LIN, "那明天呢").await;
            let asked = sim.model.asked_for(&Task::Gate);
            assert_eq!(asked.len(), 1);
            assert!(asked[0].news().contains("] 好呀") && asked[0].news().ends_with("那明天呢"), "{}", asked[0].news());
            let why = outcome.detail(Language::En).unwrap_or_default();
            match mode {
                _ if is_for_bot => assert_eq!(outcome, Outcome::Sent),
                Mode::Assistant => {
                    assert!(why.starts_with("judge: because (chance that it is meant for the bot 0."), "{why}")
                }
                Mode::Companion => assert_eq!(outcome.setting(), Some("chat.talkativeness.unprompted_per_hour")),
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn once_the_asker_has_turned_to_someone_else_their_lines_are_not_answered_unjudged() {
    let sim = greeted(Mode::Assistant).await;
    sim.push(sim.incoming(GROUP, ZHOU, vec![Segment::At { user: LIN, name: None }, Segment::text(" 晚上吃什么？")]));
    for (user, text) in [(LIN, "火锅吧"), (ZHOU, "几点？"), (LIN, "七点"), (ZHOU, "行"), (LIN, "我先去占座")]
    {
        sim.pass(secs(5)).await;
        sim.chat(user, text);
    }
    sim.pass(secs(10)).await;
    assert_eq!(sim.sent().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn in_a_crowd_the_judge_sees_what_the_bot_said_and_the_model_which_line_is_for_it() {
    let sim = greeted(Mode::Assistant).await;
    sim.model.then_for(Task::Gate, [verdict(true)]);
    (0..8).for_each(|n| _ = sim.chat(ZHOU, &format!("闲聊 {n}")));
    sim.chat(LIN, "那明天呢");
    sim.chat(ZHOU, "还是闲聊");
    sim.pass(secs(5)).await;
    assert!(sim.model.asked_for(&Task::Gate)[0].news().contains("] 好呀，第 0 次\n…\n"));
    assert!(sim.model.last().news().contains("那明天呢\n| [said to you]\n"));
}

#[tokio::test(start_paused = true)]
async fn what_an_asker_adds_while_the_model_thinks_is_answered_too() {
    for mode in [Mode::Assistant, Mode::Companion] {
        let sim = shipped(mode).await;
        sim.options(|chat| chat.talkativeness.unprompted_per_hour = 0);
        let slow = match mode {
            Mode::Assistant => Turn::say("哪句？"),
            Mode::Companion => Turn::call("send_text", json!({ "content": "哪句？" })),
        };
        sim.model.then_for(Task::Actor, [slow.after(secs(3))]);
        sim.model.then_for(Task::Gate, [verdict(true)]);
        sim.mention(LIN, "帮我翻译一下这句");
        sim.pass(secs(2)).await;
        assert_eq!(outcome_of(&sim, &LIN, "break a leg").await, Outcome::Sent, "{mode:?}");
        assert_eq!((sim.sent().len(), judged(&sim)), (2, 1), "{mode:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn whoever_talks_back_to_a_companion_is_answered_under_any_cap() {
    let sim = greeted(Mode::Companion).await;
    sim.options(|chat| chat.talkativeness.unprompted_per_hour = 0);
    sim.options(|chat| chat.follow_ups.judge_over = 0.55);
    sim.model.then_for(Task::Gate, [verdict(true)]);
    assert_eq!(outcome_of(&sim, &ZHOU, "你礼貌吗").await, Outcome::Sent);
}

#[tokio::test(start_paused = true)]
async fn whoever_got_a_remark_on_their_question_may_go_on_under_any_cap() {
    let sim = shipped(Mode::Companion).await;
    sim.options(|chat| chat.talkativeness.unprompted_per_hour = 1);
    sim.options(|chat| chat.enable_programmatic_controller = false);
    sim.options(|chat| chat.follow_ups.judge_over = 0.55);
    sim.model.then_for(Task::Gate, [verdict(true), verdict(true)]);
    for text in ["香山现在还有红叶吗", "那还去个啥"] {
        assert_eq!(outcome_of(&sim, &ZHOU, text).await, Outcome::Sent, "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_line_that_opens_with_a_members_name_or_a_word_for_all_is_not_answered_unjudged() {
    for text in ["小王 发票抬头能改吗", "@客服小王 发票呢", "你们晚上吃啥"] {
        let sim = shipped(Mode::Assistant).await;
        let mut greeting = sim.incoming(GROUP, ZHOU, vec![Segment::text("上班了")]);
        greeting.sender.name = "客服小王".into();
        sim.push(greeting);
        sim.mention(LIN, "在吗");
        sim.pass(secs(6)).await;
        assert!(matches!(outcome_of(&sim, &LIN, text).await, Outcome::Declined { .. }), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_judge_reads_whom_an_at_names_and_is_not_asked_about_laughter() {
    let sim = shipped(Mode::Companion).await;
    sim.options(|chat| chat.enable_programmatic_controller = false);
    let laughter = sim.incoming(GROUP, ZHOU, vec![Segment::text("哈哈哈哈")]);
    let by_name = format!("] @{} 开车不", laughter.sender.name);
    sim.push(laughter);
    outcome_of(&sim, &LIN, "+1").await;
    assert_eq!(judged(&sim), 0);
    sim.push(sim.incoming(GROUP, LIN, vec![Segment::At { user: ZHOU, name: None }, Segment::text(" 开车不")]));
    outcome_of(&sim, &ZHOU, "开，能坐四个").await;
    assert!(sim.model.last().news().contains(&by_name), "{}", sim.model.last().news());
}

#[tokio::test(start_paused = true)]
async fn follow_ups_can_be_switched_off() {
    let sim = greeted(Mode::Assistant).await;
    sim.options(|chat| chat.follow_ups.enable = false);
    assert_eq!(outcome_of(&sim, &LIN, "那明天呢？").await, Outcome::NotAddressed);
}

#[tokio::test(start_paused = true)]
async fn a_game_without_an_at_goes_on_for_forty_rounds() {
    for mode in [Mode::Assistant, Mode::Companion] {
        let sim = greeted(mode).await;
        for round in 1..=40 {
            assert_eq!(outcome_of(&sim, &LIN, "一马当先").await, Outcome::Sent, "{mode:?}, round {round}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn another_bot_that_takes_every_line_for_a_follow_up_is_not_answered_for_ever() {
    for (quotes_at_first, pause, most) in [(true, 5, 13), (false, 0, 14), (false, 5, 48)] {
        let sim = shipped(Mode::Assistant).await;
        let mut last = sim.mention(ZHOU, "beep");
        let mut seen = 0;
        while timeout(secs(600), sim.platform.nth_post(seen)).await.is_ok() {
            seen += 1;
            assert!(seen <= most + 1, "{seen} messages, with a pause of {pause} s");
            sim.pass(secs(pause)).await;
            let text = "我也这么觉得，你呢？";
            last = if quotes_at_first && seen < 12 { sim.mention(ZHOU, text) } else { sim.chat(ZHOU, text) };
        }
        assert_eq!(sim.outcome(last).await.setting(), Some("limits.loop_guard_turns"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_companion_joins_a_group_of_twenty_lines_a_second_and_sees_its_questions() {
    let sim = shipped(Mode::Companion).await;
    let answer = json!({ "content": "重启一下路由器" });
    sim.model.script(move |asked| match asked.text().contains("连不上") {
        asks if asked.task == Task::Gate => verdict(asks && !asked.news().contains("|it")).after(secs(1)),
        true => Turn::call("send_text", answer.clone()).and("pass_and_wait", json!({})).after(secs(2)),
        false => pass(),
    });
    for n in 0..1200 {
        let text = if n == 300 { "有人知道连不上网怎么办吗".to_owned() } else { format!("哈哈哈 {n}") };
        sim.chat(person(21000 + n % 37), &text);
        sim.pass(Duration::from_millis(50)).await;
    }
    assert_eq!(sim.sent(), ["重启一下路由器"]);
    let requests = sim.model.asked_for(&Task::Gate);
    assert!(requests.len() <= 10, "{} judgings in a minute", requests.len());
    assert!(requests.iter().all(|asked| asked.news().lines().count() <= 40));
}

struct KnowsRouters;

#[async_trait]
impl Expertise for KnowsRouters {
    async fn knows(&self, _: &Scope, question: &Message) -> Knows {
        match question.typed_text() {
            text if text.contains("路由器") => Knows::Answer,
            text if text.contains("网线") => Knows::Subject("接线".into()),
            _ => Knows::Nothing,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_that_only_asks_what_a_plugin_can_answer_meets_neither_the_share_nor_the_back_off() {
    let sim = shipped(Mode::Companion).await;
    sim.plugin("routers", |plugin| plugin.registrar.expertise(KnowsRouters).unwrap()).await;
    for n in 1..=6 {
        assert_eq!(outcome_of(&sim, &person(n), &format!("{n} 号路由器怎么重置？")).await, Outcome::Sent, "{n}");
    }
    assert_eq!(outcome_of(&sim, &ZHOU, "打印机怎么重置？").await.setting(), Some("chat.talkativeness.max_share"));
    assert_eq!(judged(&sim), 0);
    for text in ["网线要另外买不", "网线发货了没"] {
        outcome_of(&sim, &ZHOU, text).await;
        sim.pass(secs(32)).await;
        let shown = sim.model.asked_for(&Task::Gate).pop().unwrap().text();
        assert!(shown.contains(&format!("{text}\nIt has reference material on: 接线")), "{shown}");
    }
    sim.options(|chat| chat.talkativeness.max_share = 0.0);
    assert_eq!(outcome_of(&sim, &LIN, "路由器怎么关？").await.setting(), Some("chat.talkativeness.max_share"));
}

#[tokio::test(start_paused = true)]
async fn the_judge_is_not_shown_the_reply_to_a_command() {
    let sim = shipped(Mode::Companion).await;
    sim.load_built_in::<Commands>(json!({})).await;
    sim.chat(LIN, "/help");
    sim.pass(secs(5)).await;
    assert!(sim.sent()[0].contains("/usage"));
    outcome_of(&sim, &ZHOU, "打印机怎么重置？").await;
    let shown = sim.model.asked_for(&Task::Gate)[0].text();
    assert!(shown.contains("打印机") && !shown.contains("/usage"), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn an_open_question_that_a_plugin_can_answer_needs_no_judge_but_meets_the_hourly_cap() {
    let sim = shipped(Mode::Companion).await;
    sim.options(|chat| chat.talkativeness.unprompted_per_hour = 1);
    sim.options(|chat| chat.gate.rest_pauses = 0.0);
    sim.plugin("routers", |plugin| plugin.registrar.expertise(KnowsRouters).unwrap()).await;
    for text in ["我买了个路由器", "打印机怎么重置"] {
        assert!(matches!(outcome_of(&sim, &ZHOU, text).await, Outcome::Declined { .. }), "{text}");
    }
    assert_eq!((outcome_of(&sim, &ZHOU, "路由器怎么重置").await, judged(&sim)), (Outcome::Sent, 2));
    sim.pass(secs(600)).await;
    assert_eq!(outcome_of(&sim, &LIN, "路由器怎么关").await.setting(), Some("chat.talkativeness.unprompted_per_hour"));
}
