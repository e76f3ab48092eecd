//! Erasing for good.

use liao_core::all::*;

use crate::samples::*;

pub async fn a_person_goes_with_quotes_and_summaries(store: &dyn Store) {
    let mut secret = line(GROUP, 1, ANN, "我的秘密\nsecret");
    secret.segments.extend([picture("hers"), picture("shared")]);
    let original = Some(Box::new(Excerpt { sender: secret.sender.clone(), segments: secret.segments.clone() }));
    let reply = |original| Message {
        segments: vec![Segment::Quote(Quote { id: MessageId::number(-1), original }), Segment::text("really")],
        ..line(GROUP, 2, BOB, "")
    };
    let summary = |seq, speaker, text| Message {
        origin: Origin::Summary { speakers: vec![speaker] },
        sources: Sources::messages([Seq(0)]),
        ..line(GROUP, seq, BOT.as_user(), text)
    };
    let elsewhere = Message { segments: vec![Segment::text("secret"), picture("shared")], ..line(PRIVATE, 5, ANN, "") };
    write(store, [secret, reply(original), summary(3, ANN, "secret"), summary(4, BOB, "kept"), elsewhere].map(log))
        .await;
    store.store_vectors(&GROUP, "m", vec![(Seq(1), vec![1.0]), (Seq(2), vec![1.0])]).await.unwrap();
    let began = Seq::at(Timestamp::now()).issued_at();

    assert_eq!(forget(store, GROUP, ANN).await, ["hers"]);

    assert_eq!(store.messages(MessageQuery::latest(&GROUP, 9)).await.unwrap(), [summary(4, BOB, "kept"), reply(None)]);
    assert!(found(store, about(GROUP, "秘密 secret")).await.is_empty());
    assert_eq!(found(store, about(GROUP, "really")).await, [2]);
    assert_eq!(found(store, about(PRIVATE, "secret")).await, [5]);
    assert_eq!(store.nearest(MessageQuery::latest(&GROUP, 9), "m", &[1.0]).await.unwrap(), []);
    assert_eq!(store.chats_of(&ANN).await.unwrap(), [PRIVATE]);
    assert!(store.erased_at(&GROUP, &ANN).await.unwrap().is_some_and(|at| at >= began));
    assert_eq!((store.erased_at(&GROUP, &BOB).await, store.erased_at(&PRIVATE, &ANN).await), (Ok(None), Ok(None)));
}

fn from_bot(chat: ChatId, seq: i64, run: i64, first: Segment) -> Message {
    let segments = vec![first, Segment::text("secret")];
    let sources = Sources { reply_to: Some(Seq(2)), ..Sources::default() };
    Message { origin: Origin::Bot, run: Some(Seq(run)), segments, sources, ..line(chat, seq, BOT.as_user(), "") }
}

pub async fn the_bots_answers_to_a_person_go_too(store: &dyn Store) {
    let at = |user| Segment::At { user, name: None };
    let quote = |id| Segment::Quote(Quote { id: MessageId::number(id), original: None });
    let messages = [
        Message { run: Some(Seq(100)), ..line(GROUP, 1, ANN, "hi") },
        Message { run: Some(Seq(100)), ..line(GROUP, 2, BOB, "hi") },
        from_bot(GROUP, 3, 100, picture("drawn")),
        from_bot(GROUP, 4, 101, quote(-1)),
        from_bot(GROUP, 5, 101, at(ANN)),
        from_bot(GROUP, 6, 101, quote(-2)),
        from_bot(GROUP, 7, 101, at(BOB)),
    ];
    write(store, messages.map(log)).await;

    assert_eq!(forget(store, GROUP, ANN).await, ["drawn"]);

    assert_eq!(found(store, MessageQuery::latest(&GROUP, 9)).await, [7, 6, 2]);
    assert_eq!(found(store, about(GROUP, "secret")).await.len(), 2);
}

pub async fn a_private_chat_goes_whole(store: &dyn Store) {
    let messages =
        [line(PRIVATE, 1, ANN, "hi"), from_bot(PRIVATE, 2, 100, picture("drawn")), line(GROUP, 3, ANN, "hi")];
    write(store, messages.map(log)).await;

    assert_eq!(forget(store, PRIVATE, ANN).await, ["drawn"]);

    assert!(found(store, MessageQuery::latest(&PRIVATE, 9)).await.is_empty());
    assert!(found(store, about(PRIVATE, "secret")).await.is_empty());
    assert_eq!(store.chats_of(&ANN).await.unwrap(), [GROUP]);
}

pub async fn old_messages_go(store: &dyn Store) {
    let with = |seq, hash| log(Message { segments: vec![picture(hash)], ..line(GROUP, seq, ANN, "") });
    write(store, (1..=1100).map(|seq| log(line(GROUP, seq, ANN, "hello")))).await;
    write(store, [with(1101, "old"), with(1102, "both"), with(1200, "both"), log(line(GROUP, 1201, ANN, "hello"))])
        .await;
    write(store, [log(line(PRIVATE, 1300, ANN, "new"))]).await;
    assert_eq!(store.chats_older_than(minute(1200)).await.unwrap(), [GROUP]);

    assert_eq!(store.erase(Erasure::MessagesBefore(minute(1200))).await.unwrap(), ["old"]);

    assert_eq!(found(store, MessageQuery::latest(&GROUP, 9)).await, [1201, 1200]);
    assert_eq!(found(store, about(GROUP, "hello")).await, [1201]);
}

pub async fn a_message_that_is_taken_back_stays_empty_and_hidden(store: &dyn Store) {
    let secret = Message { segments: vec![Segment::text("secret"), picture("hers")], ..with_outcome(1, Outcome::Sent) };
    let original = Some(Box::new(Excerpt { sender: secret.sender.clone(), segments: secret.segments.clone() }));
    let reply = Message {
        segments: vec![Segment::Quote(Quote { id: MessageId::number(-1), original })],
        sources: Sources::messages([Seq(1)]),
        ..line(GROUP, 2, BOB, "")
    };
    write(store, [log(secret), log(reply.clone()), Write::TakeBack { chat: GROUP, id: MessageId::number(-1) }]).await;

    assert_eq!(
        erase(store, Erased::new(GROUP, ErasureCause::TakenBack(MessageId::number(-1)), Seq(3))).await,
        ["hers"]
    );

    let late = Write::SetOutcome { chat: GROUP, messages: vec![Seq(1)], outcome: Outcome::Waiting, run: None };
    write(store, [late, Write::Revise(reply.into())]).await;
    let kept = store.message_at(&GROUP, Seq(1)).await.unwrap().unwrap();
    assert_eq!((kept.outcome, kept.segments), (Outcome::Sent, Vec::new()));
    let visible = store.messages(MessageQuery::latest(&GROUP, 9)).await.unwrap();
    assert!(matches!(&visible[..], [reply] if reply.quote().unwrap().original.is_none()));
    assert!(found(store, MessageQuery { include_hidden: true, ..about(GROUP, "secret") }).await.is_empty());
    assert_eq!(store.was_erased(&GROUP, &MessageId::number(-1), &BOB).await, Ok(true));
    assert_eq!(store.was_erased(&PRIVATE, &MessageId::number(-1), &BOB).await, Ok(false));
}

pub async fn what_was_made_from_an_expired_message_goes(store: &dyn Store) {
    let at = |minutes| Seq::at(minute(minutes));
    let said = |minutes| Message { seq: at(minutes), ..line(GROUP, minutes, ANN, "hello") };
    let summary = |minutes, of| Message {
        origin: Origin::Summary { speakers: Vec::new() },
        sources: Sources::messages([at(of)]),
        ..said(minutes)
    };
    let late = Message { at: minute(2), ..said(104) };
    write(store, [said(1), said(101), summary(102, 1), summary(103, 101), late, summary(105, 104)].map(log)).await;

    erase(store, Erased::new(GROUP, ErasureCause::Expired(minute(100)), at(200))).await;
    store.erase(Erasure::MessagesBefore(minute(100))).await.unwrap();

    assert_eq!(found(store, MessageQuery::latest(&GROUP, 9)).await, [at(103).0, at(101).0]);
}

pub async fn purses_go_with_the_traces_once_their_day_has_ended_everywhere(store: &dyn Store) {
    write(store, [spend(1)]).await;
    for (days_later, left) in [(1, 1), (2, 0)] {
        store.erase(Erasure::TracesBefore(minute(days_later * 24 * 60))).await.unwrap();
        assert_eq!(store.spent(DAY, &BudgetScope::All).await, Ok(tokens(left)));
    }
}
