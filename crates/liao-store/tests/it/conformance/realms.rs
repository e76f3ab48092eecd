//! Ids that are not OneBot's numbers, and equal digits that are not the same id.

use liao_core::all::*;

use crate::samples::*;

pub async fn a_message_id_means_something_only_in_its_chat(store: &dyn Store) {
    let chats = [GROUP, OTHER_GROUP, thread("7"), thread("7/话题")];
    for (text, first) in [("7", 10), ("007", 20), ("ROBOT1.0_a'b\0", 30)] {
        let messages: Vec<_> =
            (first..).zip(&chats).map(|(seq, chat)| with_id(text, line(chat.clone(), seq, LIN, "secret"))).collect();
        write(store, messages.iter().cloned().map(log)).await;
        for message in &messages {
            assert_eq!(store.message(&message.chat, &id(text)).await.unwrap().as_ref(), Some(message));
            assert_eq!(store.message_called(&message.chat, id(text).short()).await.unwrap().as_ref(), Some(message));
        }
        assert_eq!(store.message(&PRIVATE, &id(text)).await, Ok(None));
        assert_eq!(store.message_called(&PRIVATE, id(text).short()).await, Ok(None));

        write(store, [Write::TakeBack { chat: thread("7"), id: id(text) }]).await;
        erase(store, Erased::new(thread("7"), ErasureCause::TakenBack(id(text)), Seq(99))).await;
        for chat in &chats {
            let is_gone = store.message(chat, &id(text)).await.unwrap().unwrap().segments.is_empty();
            assert_eq!(is_gone, *chat == thread("7"), "{chat}");
            assert_eq!(store.was_erased(chat, &id(text), &LIN).await, Ok(is_gone), "{chat}");
        }
    }
}

pub async fn a_short_id_is_not_the_id_itself(store: &dyn Store) {
    let text = id("a");
    let number = MessageId::number(text.short().0);
    let first = with_id("a", line(OTHER_GROUP, 1, LIN, "text"));
    let second = Message { id: Some(number.clone()), ..line(OTHER_GROUP, 2, LIN, "number") };
    write(store, [log(first.clone()), log(second.clone())]).await;
    assert_eq!(store.message(&OTHER_GROUP, &text).await, Ok(Some(first)));
    assert_eq!(store.message_called(&OTHER_GROUP, text.short()).await, Ok(Some(second)));

    write(store, [Write::TakeBack { chat: OTHER_GROUP, id: text }]).await;
    assert_eq!(found(store, MessageQuery::latest(&OTHER_GROUP, 9)).await, [2]);
    assert_eq!(store.was_erased(&OTHER_GROUP, &number, &LIN).await, Ok(false));
}

pub async fn a_short_id_names_one_speaker_of_the_chat(store: &dyn Store) {
    let lines = [line(GROUP, 1, ANN, "hi"), line(OTHER_GROUP, 2, OTHER_ANN, "hi"), line(thread("7"), 3, LIN, "hi")];
    write(store, lines.map(log)).await;
    let called = async |chat, person: UserId| store.speaker_called(&chat, person.short()).await.unwrap();
    assert_eq!(called(GROUP, ANN).await, Some(ANN));
    assert_eq!(called(OTHER_GROUP, ANN).await, Some(OTHER_ANN));
    assert_eq!(called(thread("7"), LIN).await, Some(LIN));
    assert_eq!(called(OTHER_GROUP, LIN).await, None);
    assert_eq!(called(OTHER_GROUP, BOT.as_user()).await, Some(OTHER_BOT.as_user()));

    let twin = UserId::new(&LIN.realm(), &LIN.short().to_string()).unwrap();
    write(store, [log(line(thread("7"), 4, twin.clone(), "hi"))]).await;
    assert_eq!(called(thread("7"), LIN).await, None);
    forget(store, thread("7"), twin).await;
    assert_eq!(called(thread("7"), LIN).await, Some(LIN));
}

/// They can meet in one chat, as in a session of the API.
pub async fn equal_digits_are_searched_and_erased_apart(store: &dyn Store) {
    let lines =
        [line(GROUP, 1, ANN, "你好"), line(GROUP, 2, OTHER_ANN, "你好"), line(thread("7"), 3, OTHER_ANN, "你好")];
    write(store, lines.map(log)).await;
    store.store_vectors(&GROUP, "m", vec![(Seq(1), vec![1.0]), (Seq(2), vec![1.0])]).await.unwrap();
    for (speaker, seq) in [(ANN, 1), (OTHER_ANN, 2)] {
        let theirs = MessageQuery { speaker: Some(speaker), ..MessageQuery::latest(&GROUP, 9) };
        for text in [None, Some("你好"), Some("你好 absent")] {
            assert_eq!(found(store, MessageQuery { text: text.map(Into::into), ..theirs.clone() }).await, [seq]);
        }
        let near = store.nearest(theirs, "m", &[1.0]).await.unwrap();
        assert_eq!(near.iter().map(|(message, _)| message.seq.0).collect::<Vec<_>>(), [seq]);
    }
    assert!(found(store, about(OTHER_GROUP, "你好")).await.is_empty());
    assert_eq!(store.chats_of(&ANN).await.unwrap(), [GROUP]);
    assert_eq!(store.chats_of(&OTHER_ANN).await.unwrap(), [GROUP, thread("7")]);

    forget(store, GROUP, OTHER_ANN).await;

    assert_eq!(found(store, about(GROUP, "你好")).await, [1]);
    assert_eq!(store.chats_of(&ANN).await.unwrap(), [GROUP]);
    assert_eq!(store.chats_of(&OTHER_ANN).await.unwrap(), [thread("7")]);
    assert!(store.erased_at(&GROUP, &OTHER_ANN).await.unwrap().is_some());
    assert_eq!(store.erased_at(&GROUP, &ANN).await, Ok(None));
}

pub async fn equal_digits_have_their_own_budgets_and_usage(store: &dyn Store) {
    for budget_scope in [
        BudgetScope::Person(ANN),
        BudgetScope::Person(OTHER_ANN),
        BudgetScope::Chat(GROUP),
        BudgetScope::Chat(OTHER_GROUP),
    ] {
        let all_of_it = Reservation { day: DAY, amount: tokens(5), limits: vec![(budget_scope.clone(), tokens(5))] };
        assert_eq!(store.reserve(all_of_it.clone()).await, Ok(None));
        assert_eq!(store.reserve(all_of_it).await, Ok(Some((budget_scope, tokens(5)))));
    }

    write(
        store,
        [call(1, GROUP, Some(ANN), "m", 1), call(1, OTHER_GROUP, Some(OTHER_ANN), "m", 20)].map(Write::RecordUsage),
    )
    .await;
    let sums = async |by, person| {
        let rows = store.usage(UsageQuery { since: minute(0), chat: None, person, by, limit: 9 }).await.unwrap();
        rows.iter().map(|row| format!("{}={}", row.key, row.micros)).collect::<Vec<_>>()
    };
    assert_eq!(sums(UsageBy::Person, None).await, ["telegram:20001=20", "20001=1"]);
    assert_eq!(sums(UsageBy::Chat, Some(OTHER_ANN)).await, ["telegram:10001/group-telegram:30001=20"]);
}

pub async fn equal_digits_are_two_accounts(store: &dyn Store) {
    let unsent = OutboxItem { chat: thread("7"), ..outgoing(50) };
    let writes = [
        log(line(GROUP, 1, ANN, "hi")),
        log(Message { outcome: Outcome::Waiting, ..line(thread("7"), 2, LIN, "hi") }),
        Write::Enqueue(unsent.clone()),
        Write::SetTimer(Timer { chat: OTHER_GROUP, ..timer("a", 9) }),
    ];
    write(store, writes).await;

    let left = store.claim(&BOT).await.unwrap().unwrap();
    assert_eq!((left.last_seq, seqs(&left.recent)), (Seq(1), vec![1]));
    assert!(left.due.is_empty() && left.timers.is_empty() && left.outbox.is_empty());
    assert_eq!(store.commit(Some(OTHER_BOT), vec![spend(1)]).await, Err(StoreError::Fenced));

    let left = store.claim(&OTHER_BOT).await.unwrap().unwrap();
    assert_eq!((left.last_seq, seqs(&left.recent)), (Seq(50), vec![2]));
    assert_eq!((left.due, left.timers, left.outbox), (vec![thread("7")], vec![(OTHER_GROUP, minute(9))], vec![unsent]));
    assert_eq!(store.commit(Some(BOT), vec![spend(1)]).await, Ok(()));
    assert_eq!(store.recent_chats(&BOT, 9).await.unwrap(), [GROUP]);
    assert_eq!(store.recent_chats(&OTHER_BOT, 9).await.unwrap(), [thread("7")]);
}
