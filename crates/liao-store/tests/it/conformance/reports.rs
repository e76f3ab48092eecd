//! Usage, budgets, activity and traces.

use std::sync::Arc;

use futures::future::join_all;
use liao_core::all::*;

use crate::samples::*;

pub async fn usage_is_summed_every_way(store: &dyn Store) {
    let day = 24 * 60;
    write(
        store,
        [call(10, GROUP, Some(ANN), "p/big", 1), call(70, GROUP, Some(ANN), "p/big", 20)].map(Write::RecordUsage),
    )
    .await;
    let query = UsageQuery { since: minute(90), chat: None, person: None, by: UsageBy::Model, limit: 9 };
    let sums = async |query| {
        let rows = store.usage(query).await.unwrap();
        rows.iter().map(|row| format!("{}={}", row.key, row.micros)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(sums(query.clone()).await, "p/big=20");

    let later = [
        call(75, GROUP, Some(ANN), "p/big", 0),
        call(day + 5, PRIVATE, Some(BOB), "p/big", 300),
        call(3 * day, GROUP, None, "p/small", 4000),
    ];
    write(store, later.map(Write::RecordUsage)).await;
    let by = |by| UsageQuery { by, ..query.clone() };
    let usage = Usage { input: 400, cached: 240, output: 40 };
    let all = UsageRow { key: "actor".into(), calls: 4, failures: 1, usage, micros: 4320 };
    assert_eq!(store.usage(by(UsageBy::Task)).await.unwrap(), [all]);
    assert_eq!(sums(by(UsageBy::Model)).await, "p/small=4000 p/big=320");
    assert_eq!(sums(by(UsageBy::Person)).await, "=4000 20002=300 20001=20");
    assert_eq!(sums(UsageQuery { limit: 1, ..by(UsageBy::Chat) }).await, "10001/group-30001=4020");
    assert_eq!(
        sums(by(UsageBy::Hour)).await,
        "2027-01-16T01:00:00Z=20 2027-01-17T00:00:00Z=300 2027-01-19T00:00:00Z=4000"
    );
    assert_eq!(sums(UsageQuery { since: minute(0), ..by(UsageBy::Task) }).await, "actor=4321");
    assert_eq!(sums(UsageQuery { chat: Some(GROUP), ..by(UsageBy::Task) }).await, "actor=4020");
    assert_eq!(sums(UsageQuery { person: Some(BOB), ..by(UsageBy::Hour) }).await, "2027-01-17T00:00:00Z=300");
    assert_eq!(sums(UsageQuery { chat: Some(GROUP), person: Some(ANN), ..by(UsageBy::Task) }).await, "actor=20");

    let absurd = UsageRecord { usage: Usage { input: u64::MAX, ..usage }, ..call(99, GROUP, None, "p/\0", i64::MAX) };
    write(store, [absurd.clone(), absurd].map(Write::RecordUsage)).await;
    assert_eq!(store.usage(query).await.unwrap()[0].key, "p/\0");
}

pub async fn a_budget_is_never_overshot(store: &dyn Store) {
    let limits =
        vec![(BudgetScope::All, Amount { tokens: i64::MAX, micros: 50 }), (BudgetScope::Chat(GROUP), tokens(100))];
    let reserve = |amount| store.reserve(Reservation { day: DAY, amount, limits: limits.clone() });
    let refusals: Vec<_> =
        join_all((0..50).map(|_| reserve(tokens(10)))).await.into_iter().flat_map(Result::unwrap).collect();
    assert_eq!(refusals, vec![(BudgetScope::Chat(GROUP), tokens(100)); 40]);
    assert_eq!(reserve(Amount { tokens: 0, micros: 51 }).await.unwrap(), Some((BudgetScope::All, tokens(100))));

    write(store, [spend(-30)]).await;
    assert_eq!(store.spent(DAY, &BudgetScope::All).await.unwrap(), tokens(70));
    assert_eq!(store.spent(DAY, &BudgetScope::Person(ANN)).await.unwrap(), tokens(0));
    assert_eq!(store.spent(DAY.tomorrow().unwrap(), &BudgetScope::All).await.unwrap(), tokens(0));
}

pub async fn chats_and_activity_are_counted(store: &dyn Store) {
    assert_eq!(store.message_counts().await, Ok(MessageCounts::default()));
    let titled = |message, title: &str| Write::Log { message: Arc::new(message), chat_title: Some(title.into()) };
    let reply = Message { origin: Origin::Bot, ..line(GROUP, 61, BOT.as_user(), "hello") };
    write(store, [titled(line(GROUP, 1, ANN, "hi"), "old"), log(line(PRIVATE, 2, ANN, "hi"))]).await;
    assert_eq!(store.chats(0, 1).await.unwrap()[0].chat, PRIVATE);
    write(store, [titled(line(GROUP, 3, BOB, "hi"), "新\0名"), log(reply.clone())]).await;

    let group = ChatSummary { chat: GROUP, title: Some("新\0名".into()), last: Some(reply) };
    assert_eq!(store.chat(&GROUP).await.unwrap().as_ref(), Some(&group));
    assert_eq!(store.chats(0, 1).await.unwrap(), [group]);
    assert_eq!(store.chats(1, 9).await.unwrap().iter().map(|chat| chat.chat.clone()).collect::<Vec<_>>(), [PRIVATE]);
    assert_eq!(store.chats_of(&ANN).await.unwrap(), [GROUP, PRIVATE]);
    assert_eq!(store.chats_of(&BOB).await.unwrap(), [GROUP]);

    let hour = |start, heard, sent| Activity { hour: minute(start), heard, sent };
    assert_eq!(store.activity(None, minute(0)).await.unwrap(), [hour(0, 3, 0), hour(60, 0, 1)]);
    assert_eq!(store.activity(Some(&PRIVATE), minute(0)).await.unwrap(), [hour(0, 1, 0)]);
    assert_eq!(store.activity(Some(&GROUP), minute(60)).await.unwrap(), [hour(60, 0, 1)]);
    assert_eq!(store.message_counts().await, Ok(MessageCounts { heard: 3, sent: 1 }));

    // Its number starts with the bot's.
    write(store, [log(line(ChatId { account: AccountId::onebot(100_010), ..GROUP }, 62, ANN, "hi"))]).await;
    assert_eq!(store.recent_chats(&BOT, 9).await.unwrap(), [GROUP, PRIVATE]);
    assert_eq!(store.recent_chats(&BOT, 1).await.unwrap(), [GROUP]);
}

pub async fn runs_are_paged_and_expire(store: &dyn Store) {
    let traces = [trace(GROUP, 1, Outcome::Refused), trace(PRIVATE, 2, Outcome::Sent), trace(GROUP, 3, Outcome::Sent)];
    write(store, traces.clone().map(|trace| Write::Trace(Box::new(trace)))).await;
    let all = RunQuery { limit: 9, ..RunQuery::default() };
    let ids = async |query| store.runs(query).await.unwrap().iter().map(|run| run.id.0).collect::<Vec<_>>();
    assert_eq!(ids(all.clone()).await, [3, 2, 1]);
    assert_eq!(ids(RunQuery { chat: Some(GROUP), ..all.clone() }).await, [3, 1]);
    assert_eq!(ids(RunQuery { failed: true, ..all.clone() }).await, [1]);
    assert_eq!(store.runs(RunQuery { before: Some(Seq(3)), limit: 1, ..all.clone() }).await.unwrap(), traces[1..2]);

    store.erase(Erasure::TracesBefore(minute(3))).await.unwrap();
    assert_eq!(ids(all).await, [3]);
}

pub async fn failures_answers_and_queues_are_found(store: &dyn Store) {
    let refused = || Outcome::SendFailed { cause: "no".into() };
    let own = |seq, outcome| Message { origin: Origin::Bot, outcome, ..line(GROUP, seq, UserId::onebot(10001), "好") };
    let declined = |setting: &str| Outcome::Declined { reason: "why".into(), setting: Some(setting.to_owned()) };
    let asked = [(1, refused()), (2, declined("tasks.gate")), (3, declined("chat.gate"))];
    write(store, asked.map(|(seq, outcome)| log(with_outcome(seq, outcome)))).await;
    write(store, [own(4, refused()), own(5, Outcome::Blocked), own(6, Outcome::Sent)].map(log)).await;
    assert_eq!(seqs(&store.failed_messages(9).await.unwrap()), [5, 4, 2]);
    let sent = |seq| Write::SetOutcome { chat: GROUP, messages: vec![Seq(seq)], outcome: Outcome::Sent, run: None };
    write(store, [sent(6)]).await;
    assert!(!store.has_answered().await.unwrap());

    let joined_in = Outcome::JoinedIn { reason: "why".into() };
    let explain = Write::AddEarlier { chat: GROUP, messages: vec![Seq(7)], outcome: joined_in.clone() };
    write(store, [log(with_outcome(7, Outcome::Waiting)), sent(7), explain, Write::Enqueue(outgoing(8))]).await;
    assert!(store.has_answered().await.unwrap());
    assert_eq!(store.message_at(&GROUP, Seq(7)).await.unwrap().unwrap().earlier, [joined_in]);
    assert_eq!(store.queued(&GROUP).await.unwrap(), [outgoing(8)]);
    assert_eq!(store.queued(&PRIVATE).await.unwrap(), []);

    // The log no longer shows the answer.
    write(store, [Write::SetOutcome { chat: GROUP, messages: vec![Seq(7)], outcome: Outcome::TakenBack, run: None }])
        .await;
    assert!(store.has_answered().await.unwrap());
}

pub async fn chats_and_speakers_are_found_by_name(store: &dyn Store) {
    let titled = Write::Log { message: Arc::new(line(GROUP, 1, ANN, "你好")), chat_title: Some("Rust 100%".into()) };
    write(store, [titled, log(line(PRIVATE, 2, ANN, "你好"))]).await;
    for (text, chats) in [("rust", &[GROUP][..]), ("%", &[GROUP]), ("private-2", &[PRIVATE]), ("_", &[])] {
        let found = store.chats_matching(text, 0, 9).await.unwrap();
        assert_eq!(found.into_iter().map(|summary| summary.chat).collect::<Vec<_>>(), chats, "{text}");
    }
    assert_eq!(store.speaker_name(&GROUP, &ANN).await.unwrap().as_deref(), Some("某人"));
    assert_eq!(store.speaker_name(&GROUP, &BOB).await.unwrap(), None);
}
