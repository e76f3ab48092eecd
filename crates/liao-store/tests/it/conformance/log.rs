//! The log, sessions and values.

use std::sync::Arc;

use futures::future::join_all;
use liao_core::all::*;

use crate::samples::*;

pub async fn messages_come_back_whole(store: &dyn Store) {
    let first = Message {
        at: "2027-01-16T01:02:03.123456789Z".parse().unwrap(),
        sender: Sender { id: ANN, name: "a\0'b\u{1}".into(), role: Role::Owner },
        origin: Origin::Wakeup { source: WakeupSource::Timer, authority: Authority::of(BOB) },
        segments: vec![Segment::text("nul \0 and ?1 $1 '); --"), picture("aa")],
        addressed: true,
        run: Some(Seq(9)),
        ..line(GROUP, 1, ANN, "")
    };
    let same_id = Message { id: first.id.clone(), ..line(GROUP, 2, BOB, "again") };
    write(store, [log(first.clone()), log(same_id.clone())]).await;

    assert_eq!(store.message_at(&GROUP, Seq(1)).await.unwrap(), Some(first));
    assert_eq!(store.message(&GROUP, &MessageId::number(-1)).await.unwrap(), Some(same_id));
    assert_eq!(store.message(&PRIVATE, &MessageId::number(-1)).await.unwrap(), None);
}

pub async fn unread_follows_attention(store: &dyn Store) {
    use Outcome::*;
    let failed = || ProviderFailed { cause: "down".into() };
    let early = [Waiting, failed(), NotAddressed, failed(), NotAddressed, NotAddressed, Muted, Sent, Refused];
    let outcomes = early.into_iter().chain([Received, Waiting]);
    write(store, (1..).zip(outcomes).map(|(seq, outcome)| log(with_outcome(seq, outcome)))).await;

    let unread = async |due, context| seqs(&store.unread(&GROUP, Seq(3), due, context).await.unwrap());
    assert_eq!(unread(2, 2).await, [1, 4, 6, 7, 10]);
    assert_eq!(unread(usize::MAX, 0).await, [1, 4, 10, 11]);

    let set = |run| Write::SetOutcome { chat: GROUP, messages: vec![Seq(1), Seq(4)], outcome: Sent, run };
    write(store, [set(Some(Seq(50))), set(None)]).await;
    assert_eq!(unread(9, 0).await, [10, 11]);
    assert_eq!(store.message_at(&GROUP, Seq(4)).await.unwrap().unwrap().run, Some(Seq(50)));

    write(store, (20..50).map(|seq| log(with_outcome(seq, failed())))).await;
    assert_eq!(unread(3, 0).await, [10, 11, 47, 48, 49]);

    write(store, [Write::KeepUnread { chat: GROUP, seq: Seq(8) }]).await;
    assert_eq!(unread(0, 1).await, [8]);
}

pub async fn an_outcome_keeps_its_history(store: &dyn Store) {
    use Outcome::*;
    let failed = |cause: &str| ProviderFailed { cause: cause.to_owned().into() };
    let delayed = Delayed { setting: "limits.user_per_minute".into(), until: Timestamp::UNIX_EPOCH };
    let set = |outcome| Write::SetOutcome { chat: GROUP, messages: vec![Seq(1)], outcome, run: None };
    write(store, [log(with_outcome(1, Waiting))]).await;
    write(store, [delayed.clone(), failed("503"), failed("502,\n}"), Sending, Sent].map(set)).await;
    let message = store.message_at(&GROUP, Seq(1)).await.unwrap().unwrap();
    assert_eq!(message.earlier, [delayed, failed("502,\n}")]);
    assert_eq!(message.outcome, Sent);
}

pub async fn a_recalled_message_stays_recalled(store: &dyn Store) {
    let take_back = |id| Write::TakeBack { chat: GROUP, id: MessageId::number(id) };
    write(store, [log(with_outcome(1, Outcome::Waiting)), log(with_outcome(2, Outcome::Sent))]).await;
    write(store, [take_back(-1), take_back(-2), take_back(404)]).await;
    let answered = Write::SetOutcome { chat: GROUP, messages: vec![Seq(1)], outcome: Outcome::Sent, run: None };
    write(store, [answered, Write::Revise(Arc::new(line(GROUP, 1, ANN, "revised")))]).await;

    let all = store.messages(MessageQuery { include_hidden: true, ..MessageQuery::latest(&GROUP, 9) }).await.unwrap();
    assert_eq!(all, [with_outcome(2, Outcome::Sent), with_outcome(1, Outcome::TakenBack)]);
}

pub async fn a_bad_commit_fails_alone_and_whole(store: &dyn Store) {
    let commit = |n| {
        let seq = if n == 60 { 1 } else { n };
        store.commit(None, vec![spend(1), set("last", n), log(line(GROUP, seq, ANN, "hi"))])
    };
    // Awaiting them backwards shows that the calls fix the order.
    let commits: Vec<_> = (1..=100).map(commit).collect();
    let results = join_all(commits.into_iter().rev()).await;

    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 99);
    assert!(matches!(results[40], Err(StoreError::Failed(_))), "{:?}", results[40]);
    assert_eq!(store.spent(DAY, &BudgetScope::All).await.unwrap(), tokens(99));
    assert_eq!(store.value("notes", "last").await.unwrap(), Some(100.into()));
    assert_eq!(store.health(), Ok(()));
}

pub async fn a_claim_recovers_what_is_left(store: &dyn Store) {
    assert_eq!(store.commit(Some(BOT), vec![spend(1)]).await, Err(StoreError::Fenced));
    assert_eq!(store.spent(DAY, &BudgetScope::All).await.unwrap(), tokens(0));

    // Its number starts with the bot's.
    let other = ChatId { account: AccountId::onebot(100_010), ..GROUP };
    let waiting = Some(TimedWait { until: minute(5), authority: Authority::anonymous() });
    write(store, (1..=250).map(|seq| log(line(PRIVATE, seq, ANN, "hi")))).await;
    let writes = [
        log(with_outcome(251, Outcome::Received)),
        log(with_outcome(252, Outcome::Waiting)),
        log(with_outcome(253, Outcome::Waiting)),
        log(Message { chat: other.clone(), ..with_outcome(900, Outcome::Waiting) }),
        Write::SaveState { chat: PRIVATE, state: Box::new(ChatState { waiting, ..ChatState::default() }) },
        Write::SaveState { chat: GROUP, state: Box::default() },
        Write::SetTimer(timer("a", 1)),
        Write::SetTimer(timer("a", 9)),
        Write::SetTimer(timer("b\0", 8)),
        Write::SetTimer(timer("gone", 2)),
        Write::DeleteTimer { chat: GROUP, plugin: "schedules".into(), name: "gone".into() },
        Write::Enqueue(outgoing(301)),
        Write::Enqueue(outgoing(302)),
        Write::Enqueue(outgoing(303)),
        Write::Mark { chat: GROUP, id: Seq(301), marked: true },
        Write::Dequeue { chat: GROUP, id: Seq(303) },
    ];
    write(store, writes).await;

    let left = store.claim(&BOT).await.unwrap().unwrap();
    assert_eq!(left.last_seq, Seq(303));
    assert_eq!(seqs(&left.unscreened), [251]);
    assert_eq!(left.due, [GROUP]);
    assert_eq!(left.wakes, [(PRIVATE, minute(5))]);
    assert_eq!(left.timers, [(GROUP, minute(8)), (GROUP, minute(9))]);
    assert_eq!(left.outbox, [OutboxItem { marked: true, ..outgoing(301) }, outgoing(302)]);
    assert_eq!(seqs(&left.recent), Vec::from_iter(54..=253));
    assert_eq!(store.timers(&GROUP).await.unwrap(), [timer("b\0", 8), timer("a", 9)]);

    assert!(store.claim(&BOT).await.unwrap().is_none());
    assert_eq!(store.commit(Some(BOT), vec![spend(1)]).await, Ok(()));
    assert_eq!(store.claim(&other.account).await.unwrap().unwrap().last_seq, Seq(900));

    // Giving a claim up is no news from another node.
    let notices = store.notices();
    store.release(&BOT).await.unwrap();
    assert_eq!(store.commit(Some(BOT), vec![spend(1)]).await, Err(StoreError::Fenced));
    assert_eq!(store.claim(&BOT).await.unwrap().unwrap().due, [GROUP]);
    assert!(notices.is_empty());
}

pub async fn the_view_starts_where_the_state_says(store: &dyn Store) {
    let new = store.load_chat(&GROUP).await.unwrap();
    assert_eq!((new.state, new.view), (ChatState::default(), vec![]));

    let state = ChatState { cursor: Seq(7), view_from: Seq(2), token_ratio: Some(1.25), ..ChatState::default() };
    write(store, (1..=3).map(|seq| append(seq, Entry::user(seq.to_string())))).await;
    write(store, [Write::SaveState { chat: GROUP, state: Box::new(state.clone()) }]).await;
    let stored = store.load_chat(&GROUP).await.unwrap();
    assert_eq!((stored.state, stored.view), (state, vec![Entry::user("2").into(), Entry::user("3").into()]));

    write(store, [Write::DropTranscript { chat: GROUP, before: Seq(3) }]).await;
    assert_eq!(store.load_chat(&GROUP).await.unwrap().view, [Entry::user("3").into()]);
}

pub async fn values_are_listed_by_prefix_in_byte_order(store: &dyn Store) {
    let keys = ["B", "a", "a\0", "a\0\u{1}", "a\u{1}", "a\u{2}", "a%", "a/猫", "a\u{10FFFF}z", "b"];
    write(store, keys.iter().rev().map(|key| set(key, *key))).await;
    let listed = async |prefix, limit| {
        let entries = store.values("notes", prefix, limit).await.unwrap();
        entries.into_iter().inspect(|(key, value)| assert_eq!(value, key)).map(|(key, _)| key).collect::<Vec<_>>()
    };
    assert_eq!(listed("", usize::MAX).await, keys);
    assert_eq!(listed("a", 99).await, keys[1..9]);
    assert_eq!(listed("a", 2).await, keys[1..3]);
    assert_eq!(listed("a\0", 99).await, keys[2..4]);
    assert_eq!(listed("a%", 99).await, ["a%"]);
    assert_eq!(listed("a\u{10FFFF}", 99).await, ["a\u{10FFFF}z"]);
    assert_eq!(store.value("other", "a").await.unwrap(), None);

    write(store, [Write::SetValue { plugin: "notes".into(), key: "a".into(), value: None }]).await;
    assert_eq!(store.value("notes", "a").await.unwrap(), None);
    let refused = store.commit(None, vec![set(&"k".repeat(1025), 1)]).await.unwrap_err();
    assert!(refused.to_string().contains("limit of 1024"), "{refused}");
}
