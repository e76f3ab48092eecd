//! Books and budgets.

use liao_core::all::*;

use super::{companion, sim::*, speak, verdict};

const SPENT: &str = "今天的额度用完了，明天再聊吧。";

fn unlimited() -> Limits {
    Limits { user_per_minute: 0, chat_per_minute: 0, sends_per_minute: 0, loop_guard_turns: 0, ..Limits::default() }
}

async fn booked(sim: &Sim, by: UsageBy) -> Vec<UsageRow> {
    let query = UsageQuery { since: START.parse().unwrap(), chat: None, person: None, by, limit: 100 };
    sim.bot().reports.usage(query).await.unwrap()
}

async fn spend(sim: &Sim, budget_scope: BudgetScope, tokens: i64) {
    let spend = Write::Spend {
        day: "2027-01-02".parse().unwrap(),
        budget_scopes: vec![budget_scope],
        amount: Amount { tokens, micros: 0 },
    };
    sim.database.store().commit(None, vec![spend]).await.unwrap();
}

async fn booked_tokens(sim: &Sim) -> u64 {
    booked(sim, UsageBy::Model).await.iter().map(|row| row.usage.input + row.usage.output).sum()
}

#[tokio::test(start_paused = true)]
async fn fifty_chats_racing_do_not_pass_one_budget() {
    let sim = Sim::start().await;
    sim.configure(|settings| settings.limits = Limits { daily_tokens: 40_000, ..unlimited() });
    sim.model.script(|_| Turn::say("字".repeat(1200)).after(secs(1)));
    for _ in 0..6 {
        (0..50).for_each(|n| _ = sim.whisper(person(21_000 + n), "hello"));
        sim.pass(secs(2)).await;
        sim.restart().await;
    }
    assert!((35_000..=40_000).contains(&booked_tokens(&sim).await));
    assert_eq!(sim.sent().iter().filter(|text| *text == SPENT).count(), 50, "each chat is told once");
    sim.pass(secs(24 * 3600)).await;
    let id = sim.mention(LIN, "a new day");
    sim.pass(secs(2)).await;
    assert_eq!(sim.outcome(&id).await, Outcome::Sent);
}

#[tokio::test(start_paused = true)]
async fn each_budget_names_its_setting_and_leaves_others_their_share() {
    let cases = [
        (Limits { user_daily_tokens: 6000, ..unlimited() }, "limits.user_daily_tokens"),
        (Limits { chat_daily_tokens: 6000, ..unlimited() }, "limits.chat_daily_tokens"),
        (Limits { chat_daily_cost: 0.006, ..unlimited() }, "limits.chat_daily_cost"),
        (Limits { daily_tokens: 12_000, ..unlimited() }, "limits.daily_tokens"),
    ];
    for (limits, setting) in cases {
        let sim = Sim::start().await;
        sim.configure(|settings| settings.limits = limits);
        sim.model.describe(|model| model.price = Price { input: 1.0, output: 1.0, ..Price::default() });
        let mut last = MessageId::default();
        for _ in 0..30 {
            last = sim.mention(LIN, "hello");
            sim.settle().await;
        }
        assert_eq!(sim.outcome(&last).await, Outcome::OverBudget { setting: setting.into() });
        assert_eq!(sim.sent().iter().filter(|text| *text == SPENT).count(), 1);
        sim.whisper(ZHOU, "hello");
        sim.settle().await;
        assert_eq!(sim.sent().last().unwrap(), "ok", "{setting}");
    }
}

#[tokio::test(start_paused = true)]
async fn near_the_limit_the_bot_first_stops_joining_in() {
    let sim = companion().await;
    sim.configure(|settings| settings.limits = Limits { chat_daily_tokens: 100_000, ..unlimited() });
    spend(&sim, BudgetScope::Chat(GROUP), 85_000).await;
    let talk = sim.chat(ZHOU, "talk");
    sim.pass(secs(5)).await;
    assert_eq!((sim.outcome(&talk).await.setting(), sim.model.asked().len()), (Some("limits.chat_daily_tokens"), 0));
    sim.model.then([speak("still here")]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent(), ["still here"]);
}

#[tokio::test(start_paused = true)]
async fn every_call_is_booked_and_every_run_is_traced_for_a_while() {
    let sim = companion().await;
    sim.model.then_for(Task::Gate, [verdict(false)]);
    sim.chat(ZHOU, "talk");
    sim.pass(secs(5)).await;
    sim.model.then([speak("hi")]);
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    let keys =
        async |by| booked(&sim, by).await.into_iter().map(|row| row.key).collect::<std::collections::BTreeSet<_>>();
    assert_eq!(keys(UsageBy::Task).await, ["actor".to_owned(), "gate".to_owned()].into());
    assert_eq!(keys(UsageBy::Person).await, [String::new(), LIN.to_string()].into());

    let runs = async || sim.bot().reports.runs(RunQuery { limit: 10, ..RunQuery::default() }).await.unwrap();
    let [run] = &runs().await[..] else { panic!("one run") };
    assert_eq!(sim.logged(GROUP, &id).await.run, Some(run.id));
    assert!(run.steps.iter().any(|(_, step)| matches!(step, TraceStep::Model { usage, .. } if usage.input > 0)));
    assert!(run.steps.iter().any(|(_, step)| matches!(step, TraceStep::Tool { name, .. } if name == "send_text")));
    sim.pass(secs(8 * 24 * 3600)).await;
    assert!(runs().await.is_empty());
    assert_eq!(sim.outcome(&id).await, Outcome::Sent, "messages are kept unless a retention is set");
}

#[tokio::test(start_paused = true)]
async fn a_budget_smaller_than_max_tokens_buys_a_shorter_answer() {
    let sim = Sim::start().await;
    sim.configure(|settings| settings.limits = Limits { daily_tokens: 3000, ..unlimited() });
    sim.model.describe(|model| model.max_tokens = 8192);
    sim.model.script(|_| Turn::say("字".repeat(9000)));
    let id = sim.whisper(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.logged(private(LIN), &id).await.outcome, Outcome::Sent);
    assert!((2500..=3000).contains(&booked_tokens(&sim).await));
}

#[tokio::test(start_paused = true)]
async fn one_members_spent_budget_does_not_silence_another_in_the_same_batch() {
    let sim = Sim::start().await;
    sim.configure(|settings| settings.limits = unlimited());
    sim.options(|chat| chat.debounce_ms = 800);
    spend(&sim, BudgetScope::Person(LIN), 2_000_000).await;
    let solvent = sim.mention(ZHOU, "hello");
    let spent = sim.mention(LIN, "me too");
    sim.pass(secs(5)).await;
    assert_eq!(sim.outcome(&spent).await.setting(), Some("limits.user_daily_tokens"));
    assert_eq!((sim.outcome(&solvent).await, sim.sent()), (Outcome::Sent, vec![SPENT.to_owned(), "ok".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_paid_for() {
    let sim = Sim::start().await;
    sim.model.then([Turn::say("never").after(secs(10))]);
    sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    sim.bot().chats.control(&GROUP, Control::Cancel).await.unwrap();
    sim.settle().await;
    assert_eq!(booked_tokens(&sim).await, sim.model.last().estimated_tokens());
}
