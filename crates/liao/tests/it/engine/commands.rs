//! Commands in the chat.

use liao_core::all::*;
use liao_plugins::commands::Commands;
use serde_json::json;

use super::sim::*;

async fn commanded() -> Sim {
    let sim = Sim::start().await;
    sim.load_built_in::<Commands>(json!({})).await;
    sim.configure(|settings| settings.bot.language = Language::En);
    sim
}

async fn reply_to(sim: &Sim, incoming: Incoming) -> String {
    let before = sim.sent().len();
    sim.push(incoming);
    sim.settle().await;
    sim.sent()[before..].join("\n")
}

async fn say(sim: &Sim, chat: ChatId, user: UserId, text: &str) -> String {
    reply_to(sim, sim.incoming(chat, user, vec![Segment::text(text)])).await
}

#[tokio::test(start_paused = true)]
async fn help_lists_what_the_sender_may_use_and_costs_nothing() {
    let sim = commanded().await;
    assert!(!say(&sim, GROUP, LIN, "/help").await.contains("/model"));
    assert!(say(&sim, GROUP, ADMIN, " ／HELP ").await.contains("/model"));
    assert_eq!(say(&sim, GROUP, LIN, "/mode companion").await, "You may not use this command.");
    let for_another_bot = vec![Segment::At { user: ZHOU, name: None }, Segment::text(" /help")];
    assert_eq!(reply_to(&sim, sim.incoming(GROUP, LIN, for_another_bot)).await, "");
    sim.configure(|settings| settings.bot.language = Language::Zh);
    assert!(say(&sim, GROUP, LIN, "/help").await.starts_with("/help 列出命令"));
    assert!(sim.model.asked().is_empty());

    assert_eq!(say(&sim, private(LIN), LIN, "/etc/hosts is what?").await, "ok");
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert!(!sim.model.last().text().contains("/mode"));
}

#[tokio::test(start_paused = true)]
async fn why_explains_the_quoted_or_latest_message_with_details_for_admins() {
    let sim = commanded().await;
    let overheard = sim.chat(ZHOU, "talk");
    assert_eq!(say(&sim, GROUP, LIN, "/why").await, "Not addressed to me");
    sim.model.script(|_| Turn::fail(ModelError::Failed("raw cause".into())));
    for chat in [GROUP, private(ADMIN)] {
        sim.address(&chat, ADMIN, "hello");
    }
    sim.settle().await;
    assert_eq!(say(&sim, GROUP, ADMIN, "/why").await, "The model call failed\nSetting: tasks.actor");
    assert_eq!(
        say(&sim, private(ADMIN), ADMIN, "/why").await,
        "The model call failed\nraw cause\nSetting: tasks.actor"
    );
    let quoting = vec![
        Segment::Quote(Quote { id: overheard, original: None }),
        Segment::At { user: ZHOU, name: None },
        Segment::text(" /why"),
    ];
    assert_eq!(reply_to(&sim, sim.incoming(GROUP, ADMIN, quoting)).await, "Not addressed to me\nSetting: chat.mode");
}

#[tokio::test(start_paused = true)]
async fn why_says_when_a_run_took_too_many_steps() {
    let sim = commanded().await;
    sim.model.script(|_| Turn::call("nonesuch", json!({})));
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(say(&sim, GROUP, LIN, "/why").await, "It took too many steps");
    assert_eq!(say(&sim, GROUP, ADMIN, "/why").await, "It took too many steps\nSetting: chat.max_turns");
}

#[tokio::test(start_paused = true)]
async fn usage_shows_the_total_only_to_admins() {
    let sim = commanded().await;
    sim.mention(LIN, "hello");
    sim.whisper(ZHOU, "hello");
    sim.settle().await;
    let counts =
        |text: String| text.lines().map(|line| line.split(" calls").next().unwrap().to_owned()).collect::<Vec<_>>();
    assert_eq!(counts(say(&sim, GROUP, LIN, "/usage").await), ["This chat today: 1", "Of that, you: 1"]);
    assert_eq!(counts(say(&sim, GROUP, ADMIN, "/usage").await)[1..], ["Of that, you: 0", "All chats today: 2"]);
    let total = say(&sim, GROUP, ADMIN, "/usage").await;
    assert!(total.ends_with("Give the models prices to see the cost"), "{total}");
}

#[tokio::test(start_paused = true)]
async fn a_groups_owner_may_reset_it() {
    let sim = commanded().await;
    for (role, resets) in [(Role::Admin, false), (Role::Owner, true)] {
        sim.mention(LIN, "before");
        sim.settle().await;
        let mut command = sim.incoming(GROUP, ZHOU, vec![Segment::text("/reset")]);
        command.sender.role = role;
        sim.push(command);
        sim.mention(LIN, "after");
        sim.settle().await;
        assert_eq!(sim.model.last().text().contains("before"), !resets);
    }
}

#[tokio::test(start_paused = true)]
async fn reset_takes_an_admin_in_a_group_and_spares_the_message_after_it() {
    let sim = commanded().await;
    for (chat, user, resets) in [(GROUP, LIN, false), (GROUP, ADMIN, true), (private(LIN), LIN, true)] {
        sim.address(&chat, LIN, "before");
        sim.settle().await;
        sim.address(&chat, user, "/reset");
        let after = sim.address(&chat, LIN, "after");
        sim.settle().await;
        assert_eq!(sim.logged(&chat, &after).await.outcome, Outcome::Sent);
        assert_eq!(sim.model.last().text().contains("before"), !resets);
    }
}

#[tokio::test(start_paused = true)]
async fn stop_cancels_only_ones_own_run_and_what_it_has_yet_to_send() {
    let sim = commanded().await;
    sim.options(|chat| chat.typing.enable = true);
    sim.model.then([Turn::say("never").after(secs(10)), Turn::say(format!("one\n\n{}", "字".repeat(100)))]);
    let id = sim.mention(LIN, "hello");
    assert!(say(&sim, GROUP, ZHOU, "/stop").await.starts_with("You can only"));
    assert_eq!(say(&sim, GROUP, LIN, "/stop").await, "Stopped.");
    sim.restart().await;
    sim.pass(secs(60)).await;
    assert!(matches!(sim.outcome(&id).await, Outcome::Aborted { by: AbortedBy::Stop, .. }));

    sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    sim.chat(ADMIN, "/stop");
    sim.pass(secs(60)).await;
    assert_eq!(sim.sent()[2..], ["one", "Stopped."]);
}

#[tokio::test(start_paused = true)]
async fn quiet_is_for_group_admins_too_and_outlives_a_restart() {
    let sim = commanded().await;
    assert!(say(&sim, GROUP, LIN, "/quiet 1h").await.starts_with("Only"));
    let by_group_admin = async |text: &str| {
        let mut incoming = sim.incoming(GROUP, ZHOU, vec![Segment::text(text)]);
        incoming.sender.role = Role::Admin;
        reply_to(&sim, incoming).await
    };
    for nonsense in ["/quiet soon", "/quiet -1h", "/quiet 999d"] {
        assert!(by_group_admin(nonsense).await.starts_with("Write"));
    }
    for (length, until) in [("90", "01-02 13:30"), ("2天", "01-04 12:00"), ("1h", "01-02 13:00")] {
        assert_eq!(by_group_admin(&format!("/quiet {length}")).await, format!("I will keep quiet until {until}."));
    }
    sim.restart().await;
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(60)).await;
    assert_eq!((sim.outcome(&id).await, sim.model.asked().len()), (Outcome::Quiet, 0));
    by_group_admin("/quiet off").await;
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.model.asked().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn commands_still_work_in_a_flood() {
    let sim = commanded().await;
    sim.configure(|settings| settings.limits = Limits { user_per_minute: 2, ..Limits::default() });
    for _ in 0..3 {
        sim.mention(LIN, "hello");
        sim.settle().await;
    }
    let delayed = "Too many messages, too quickly; it is handled afterwards\nUntil 01-02 12:01";
    for expected in [delayed, delayed, "That is too many commands. Try again in a minute.", ""] {
        assert_eq!(say(&sim, GROUP, LIN, "/why").await, expected);
    }
}
