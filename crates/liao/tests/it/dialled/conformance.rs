//! What holds on every platform. Each scenario runs the binary on OneBot, QQ's official API, Telegram and Satori.

use std::time::Duration;

use liao_testkit::{
    knob,
    model::Answer,
    platforms::{FakeQq, FakeSatori, FakeTelegram, Line, Mishap},
};
use serde_json::{Value, json};

use super::{base64, png, send, stage::Stage};
use crate::live::{ADMIN, GROUP, USER, eventually};

const OTHER: i64 = 20002;

macro_rules! on_every_platform {
    ($($scenario:ident,)*) => {
        on_platform!(onebot, None, $($scenario)*);
        on_platform!(qq_official, Some(Box::new(FakeQq::start().await)), $($scenario)*);
        on_platform!(telegram, Some(Box::new(FakeTelegram::start().await)), $($scenario)*);
        on_platform!(satori, Some(Box::new(FakeSatori::start().await)), $($scenario)*);
    };
}

macro_rules! on_platform {
    ($platform:ident, $fake:expr, $($scenario:ident)*) => {
        mod $platform {
            use super::*;
            $(
                #[tokio::test]
                async fn $scenario() {
                    super::$scenario(Stage::open($fake).await).await;
                }
            )*
        }
    };
}

on_every_platform![
    an_assistant_answers_whoever_addresses_it,
    a_companion_joins_in_and_mentions_only_on_purpose,
    commands_know_their_sender_and_why_knows_a_quote,
    what_was_said_and_scheduled_outlasts_a_restart,
    pictures_and_files_arrive_and_pictures_go_out,
    a_spent_budget_is_said_and_explained,
    a_reconnection_loses_nothing_and_a_repeat_is_not_answered,
    a_kill_before_the_answer_loses_nothing,
    a_send_that_may_have_arrived_is_not_repeated,
    kills_under_load_lose_no_stored_message_and_double_no_answer,
];

async fn answer(stage: &Stage, line: Line) -> String {
    stage.say(line).await;
    stage.next_post().await.text
}

async fn an_assistant_answers_whoever_addresses_it(stage: Stage) {
    let stage = stage.spawn("chat.follow_ups.enable = false").await;
    stage.live.model.push(Answer::text("it is **noon** & 1 < 2"));
    stage.say(Line::chatter(GROUP, OTHER, "lunch 😀 <soon> & then")).await;
    let question = stage.say(Line::mention(GROUP, USER, "what time is it?")).await;
    let post = stage.next_post().await;
    assert_eq!((&post.chat, post.quotes.as_ref()), (&stage.group(), Some(&question)));
    assert_eq!(post.text.replace("**", ""), "it is noon & 1 < 2");
    let asked = stage.live.model.last().text();
    assert!(asked.contains("lunch 😀 <soon> & then") && asked.contains(&format!("群友{USER}")), "{asked}");
    stage.until_outcome(&question, "sent").await;

    assert_eq!(answer(&stage, Line::chatter(GROUP, OTHER, "really?").quoting(&post.id)).await, "ok");
    stage.say(Line::private(USER, "hello")).await;
    let post = stage.next_post().await;
    assert_eq!((post.chat, post.quotes), (format!("private-{}", stage.user(USER)), None));
    assert_eq!(stage.live.model.requests().len(), 3);
}

async fn a_companion_joins_in_and_mentions_only_on_purpose(stage: Stage) {
    let stage = stage.spawn("chat = { mode = 'companion', gate.base_bypass_probability = 1.0 }").await;
    let hostile = format!(r#"<at id="u{OTHER}"/> <qqbot-at-user id="1" /> <@all> [CQ:at,qq=all] <img src="x"/>"#);
    stage.live.model.push(Answer::call("send_text", json!({ "content": hostile })));
    stage.say(Line::chatter(GROUP, USER, "有人知道明天会不会下雨吗？")).await;
    let post = stage.next_post().await;
    assert_eq!((post.text.replace('\u{200b}', ""), post.mentions, post.files), (hostile, vec![], vec![]));

    send(&stage.live, &stage.account(), &stage.group(), json!({ "at": stage.user(USER), "text": "wake up" })).await;
    let post = stage.next_post().await;
    assert!(matches!(&post.mentions[..], [one] if stage.user(USER).ends_with(one)), "{post:?}");
}

async fn commands_know_their_sender_and_why_knows_a_quote(stage: Stage) {
    let admins = format!("bot.admins = ['{}']", stage.user(ADMIN));
    let stage = stage.spawn(&admins).await;
    assert!(answer(&stage, Line::private(USER, "/help")).await.contains("/reset"));
    assert_eq!(answer(&stage, Line::mention(GROUP, USER, "/mode companion")).await, "You may not use this command.");
    let talk = stage.say(Line::chatter(GROUP, OTHER, "just talking")).await;
    stage.until_outcome(&talk, "not_addressed").await;
    assert_eq!(answer(&stage, Line::mention(GROUP, USER, "hello")).await, "ok");
    assert_eq!(answer(&stage, Line::mention(GROUP, USER, "/why").quoting(&talk)).await, "Not addressed to me");
    assert!(answer(&stage, Line::mention(GROUP, ADMIN, "/mode companion")).await.starts_with("Mode: companion"));
    assert_eq!(stage.live.settings()["chats"][stage.group()]["mode"], "companion");
    assert_eq!(stage.live.model.requests().len(), 1);
}

async fn what_was_said_and_scheduled_outlasts_a_restart(stage: Stage) {
    let mut stage = stage.spawn("").await;
    stage.live.model.push(Answer::call("schedule", json!({ "when": "4s", "text": "drink water" })));
    assert_eq!(answer(&stage, Line::private(USER, "my cat is called Mochi; remind me to drink")).await, "ok");
    stage.live.stop().await;
    let stage = stage.spawn("").await;
    assert!(stage.next_post().await.text.contains("drink water"));
    assert_eq!(answer(&stage, Line::private(USER, "what is my cat called?")).await, "ok");
    assert!(stage.live.model.last().text().contains("Mochi"));
    assert_eq!(stage.texts().len(), 3);
}

async fn pictures_and_files_arrive_and_pictures_go_out(stage: Stage) {
    let stage = stage.spawn("").await;
    answer(&stage, Line::mention(GROUP, USER, "what is this?").with_file("a.png", png(1))).await;
    assert_eq!(stage.live.model.last().media().len(), 1);
    answer(&stage, Line::private(USER, "what does this file say?").with_file("a.txt", "It is due on Friday.")).await;
    assert!(stage.live.model.last().text().contains("It is due on Friday."));
    send(&stage.live, &stage.account(), &stage.group(), json!({ "image": base64(png(2)) })).await;
    assert_eq!(stage.next_post().await.files, [png(2)]);
}

async fn a_spent_budget_is_said_and_explained(stage: Stage) {
    let stage = stage.spawn("limits = { enable = true, user_daily_tokens = 100_000 }").await;
    stage.live.model.push(Answer::text("ok").usage(100_000, 0, 10));
    assert_eq!(answer(&stage, Line::mention(GROUP, USER, "one")).await, "ok");
    assert_ne!(answer(&stage, Line::mention(GROUP, USER, "two")).await, "ok");
    assert_eq!(answer(&stage, Line::mention(GROUP, USER, "/why")).await, "Today's budget is spent");
    assert_eq!(answer(&stage, Line::private(OTHER, "three")).await, "ok");
    assert_eq!(stage.live.model.requests().len(), 2);
}

async fn a_reconnection_loses_nothing_and_a_repeat_is_not_answered(stage: Stage) {
    let mut stage = stage.spawn("").await;
    let first = stage.say(Line::mention(GROUP, USER, "one")).await;
    stage.until_outcome(&first, "sent").await;
    let missed = stage.say_while_disconnected(Line::mention(GROUP, USER, "two")).await;
    stage.until_outcome(&missed, "sent").await;
    stage.repeat(&first);
    stage.live.kill().await;
    let stage = stage.spawn("").await;
    stage.repeat(&missed);
    let last = stage.say(Line::mention(GROUP, USER, "three")).await;
    stage.until_outcome(&last, "sent").await;
    assert_eq!((stage.texts().len(), stage.group_log().await.len()), (3, 6));
}

async fn a_kill_before_the_answer_loses_nothing(stage: Stage) {
    let mut stage = stage.spawn("").await;
    stage.live.model.push(Answer::hang());
    let interrupted = stage.say(Line::mention(GROUP, USER, "one")).await;
    stage.live.model.request(0).await;
    stage.live.kill().await;
    let mut stage = stage.spawn("").await;
    stage.until_outcome(&interrupted, "sent").await;

    stage.live.kill().await;
    let missed = stage.say(Line::mention(GROUP, OTHER, "two")).await;
    let stage = stage.spawn("").await;
    stage.until_outcome(&missed, "sent").await;
    assert_eq!(stage.texts(), ["ok", "ok"]);
}

async fn a_send_that_may_have_arrived_is_not_repeated(stage: Stage) {
    let mut stage = stage.spawn("").await;
    stage.spoil_next_send(Mishap::LoseAnswer);
    let unconfirmed = stage.say(Line::mention(GROUP, USER, "one")).await;
    stage.until_outcome(&unconfirmed, "send_unconfirmed").await;
    stage.next_post().await;

    stage.spoil_next_send(Mishap::Hang);
    let on_the_wire = stage.say(Line::mention(GROUP, USER, "two")).await;
    stage.next_post().await;
    stage.live.kill().await;
    let stage = stage.spawn("").await;
    stage.until_outcome(&on_the_wire, "send_unconfirmed").await;
    let last = stage.say(Line::mention(GROUP, USER, "three")).await;
    stage.until_outcome(&last, "sent").await;
    assert_eq!(stage.texts().len(), 3);
}

/// Each question is the only one of its private chat, and its answer repeats its number.
async fn kills_under_load_lose_no_stored_message_and_double_no_answer(mut stage: Stage) {
    let mut random = fastrand::Rng::with_seed(knob("LIAO_SEED", 1));
    stage.live.model.script(|request| {
        Answer::text(request.text().split("number-").nth(1).unwrap_or("").split('!').next().unwrap())
    });
    stage = stage.spawn("").await;
    // Satori cannot be asked for the event that has the number 0.
    stage.until_outcome(&stage.say(Line::mention(GROUP, USER, "number-0!")).await, "sent").await;
    let mut people = 40_000..40_000;
    let kills = knob("LIAO_KILLS", 5);
    for _ in 0..kills {
        for _ in 0..8 {
            stage.say(Line::private(people.end, &format!("number-{}!", people.end))).await;
            people.end += 1;
            tokio::time::sleep(Duration::from_millis(random.u64(..30))).await;
        }
        stage.live.kill().await;
        stage = stage.spawn("").await;
    }
    let mut logged = Vec::new();
    for person in people {
        let settled = async || {
            let log = super::log(&stage.live, &stage.account(), &format!("private-{}", stage.user(person))).await;
            let questions: Vec<_> = log.into_iter().filter(|line| line["origin"]["kind"] == "person").collect();
            let is_settled =
                |line: &Value| matches!(line["outcome"]["kind"].as_str(), Some("sent" | "send_unconfirmed"));
            (questions.iter().all(is_settled) && !(questions.is_empty() && stage.redelivers())).then_some(questions)
        };
        logged.push((person.to_string(), eventually(&format!("{person} is answered"), settled).await));
    }
    let texts = stage.texts();
    let mut unanswered = 0;
    for (number, questions) in &logged {
        let answers = texts.iter().filter(|text| *text == number).count();
        let is_confirmed = questions.iter().any(|question| question["outcome"]["kind"] == "sent");
        assert!(questions.len() <= 1 && (usize::from(is_confirmed)..=1).contains(&answers), "{answers}: {questions:?}");
        unanswered += usize::from(answers == 0 && !questions.is_empty());
    }
    let stored = logged.iter().filter(|(_, questions)| !questions.is_empty()).count();
    let asked = logged.len();
    let account = stage.account();
    println!("{account}, {kills} kills: {asked} asked, {stored} stored, {unanswered} unconfirmed and not delivered");
}
