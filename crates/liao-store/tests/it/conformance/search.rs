//! Search by words and by meaning.

use std::sync::Arc;

use liao_core::all::*;

use crate::samples::*;

async fn say(store: &dyn Store, texts: &[&str]) {
    write(store, (1..).zip(texts).map(|(seq, text)| log(line(GROUP, seq, ANN, text)))).await;
}

pub async fn finds_chinese_english_and_mixed_text(store: &dyn Store) {
    say(store, &["我的猫叫年糕", "Meet at the Café on Friday", "新买了iPhone15手机", "ＲＵＳＴ很快", "猫"]).await;
    write(store, [log(line(PRIVATE, 6, ANN, "年糕 Friday"))]).await;
    let cases: &[(&str, &[i64])] = &[
        ("年糕", &[1]),
        ("猫", &[5, 1]),
        ("猫叫年糕", &[1]),
        ("CAFÉ friday", &[2]),
        ("iphone 手机", &[3]),
        ("iPhone15", &[3]),
        ("rust", &[4]),
        ("糕年", &[]),
        ("fri", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(found(store, about(GROUP, text)).await, *expected, "{text}");
    }
    assert_eq!(found(store, about(PRIVATE, "年糕")).await, [6]);
    assert!(found(store, about(ChatId { account: AccountId::onebot(10002), ..GROUP }, "年糕")).await.is_empty());
}

pub async fn syntax_is_just_text(store: &dyn Store) {
    let long: String = (0..60_000).filter_map(|n| char::from_u32(0x4E00 + n * 7919 % 20_000)).collect();
    say(store, &["a\0b NOT near", &long, &"x".repeat(9000)]).await;
    for text in ["\"", "*", "'", "\\", "\0", ":* & !(", "§4e21", "¶1", "%"] {
        assert!(found(store, about(GROUP, text)).await.is_empty(), "{text:?}");
    }
    for text in ["NOT", "NEAR(a b)", "b\0", "a:\"b*", "'a' | 'zzz'"] {
        assert_eq!(found(store, about(GROUP, text)).await, [1], "{text:?}");
    }
    assert_eq!(found(store, about(GROUP, &long)).await, [2]);
    assert_eq!(found(store, about(GROUP, &"x".repeat(9000))).await, [3]);
}

pub async fn filters_apply_with_and_without_text(store: &dyn Store) {
    let messages = [10, 70, 130, 190].into_iter().zip([ANN, BOB, ANN, BOB]);
    write(store, messages.map(|(seq, speaker)| log(line(GROUP, seq, speaker, "你好")))).await;
    write(store, [log(with_outcome(200, Outcome::Refused)), log(with_outcome(201, Outcome::Received))]).await;
    let onwards = MessageQuery { after: Some(Seq(10)), oldest_first: true, ..MessageQuery::latest(&GROUP, 2) };
    assert_eq!(found(store, onwards).await, [70, 130]);
    for text in [None, Some("你好"), Some("你好 absent")] {
        let all = || MessageQuery { text: text.map(Into::into), ..MessageQuery::latest(&GROUP, 10) };
        assert_eq!(found(store, all()).await, [190, 130, 70, 10]);
        assert_eq!(found(store, MessageQuery { include_hidden: true, limit: 3, ..all() }).await, [201, 200, 190]);
        assert_eq!(found(store, MessageQuery { speaker: Some(BOB), ..all() }).await, [190, 70]);
        assert_eq!(found(store, MessageQuery { before: Some(Seq(130)), ..all() }).await, [70, 10]);
        assert_eq!(found(store, MessageQuery { after: Some(Seq(70)), ..all() }).await, [190, 130]);
        let period = MessageQuery { since: Some(minute(70)), until: Some(minute(190)), ..all() };
        assert_eq!(found(store, period).await, [130, 70]);
        assert!(found(store, MessageQuery { since: Some(minute(999)), ..all() }).await.is_empty());
        assert!(found(store, MessageQuery { limit: 0, ..all() }).await.is_empty());
    }
}

pub async fn whole_matches_come_before_rare_ones_before_common_ones(store: &dyn Store) {
    say(store, &["什么护照号码", "护照放在抽屉里"]).await;
    write(store, (3..1500).map(|seq| log(line(GROUP, seq, BOB, "吃什么")))).await;
    assert_eq!(found(store, MessageQuery { limit: 4, ..about(GROUP, "什么 护照") }).await, [1, 2, 1499, 1498]);
}

pub async fn a_revision_is_indexed_anew(store: &dyn Store) {
    let revise = |text| Write::Revise(Arc::new(line(GROUP, 1, ANN, text)));
    say(store, &["first"]).await;
    write(store, [revise("second")]).await;
    assert_eq!(found(store, about(GROUP, "second")).await, [1]);
    write(store, [revise("third"), revise("fourth")]).await;

    assert_eq!(found(store, about(GROUP, "fourth")).await, [1]);
    assert!(found(store, about(GROUP, "first second third")).await.is_empty());
    assert_eq!(store.activity(None, minute(0)).await.unwrap()[0].heard, 1);
}

pub async fn finds_by_meaning(store: &dyn Store) {
    say(store, &["north", "east", "嗯", "north-east"]).await;
    write(store, [log(with_outcome(5, Outcome::Refused)), log(line(PRIVATE, 6, ANN, "north"))]).await;
    let lacking = async |model| seqs(&store.unembedded(&GROUP, model, 3).await.unwrap());
    assert_eq!(lacking("m").await, [4, 3, 2]);

    let vectors = [(2, vec![0.5, 0.0]), (3, vec![]), (4, vec![3.0, 4.0]), (5, vec![0.0, 1.0]), (404, vec![0.0, 1.0])];
    store.store_vectors(&GROUP, "m", vectors.map(|(seq, vector)| (Seq(seq), vector)).into()).await.unwrap();
    store.store_vectors(&PRIVATE, "m", vec![(Seq(6), vec![0.0, 1.0])]).await.unwrap();
    assert_eq!(lacking("m").await, [1]);
    assert_eq!(lacking("another").await, [4, 3, 2]);

    let near = store.nearest(MessageQuery::latest(&GROUP, 9), "m", &[0.0, 2.0]).await.unwrap();
    let near: Vec<_> = near.iter().map(|(message, cosine)| (message.seq.0, (cosine * 100.0).round())).collect();
    assert_eq!(near, [(4, 80.0), (2, 0.0)]);
    assert_eq!(store.nearest(MessageQuery::latest(&GROUP, 9), "m", &[1.0, 0.0, 0.0]).await.unwrap(), []);

    // A message that hooks held for an hour is still found afterwards.
    store.store_vectors(&GROUP, "m", vec![(Seq(1), vec![])]).await.unwrap();
    let much_later = Message { seq: Seq(3_600_000_000), ..with_outcome(8, Outcome::Refused) };
    write(store, [log(with_outcome(7, Outcome::Received)), log(much_later)]).await;
    assert!(lacking("m").await.is_empty());
    write(store, [Write::Revise(Arc::new(with_outcome(7, Outcome::NotAddressed)))]).await;
    assert_eq!(lacking("m").await, [7]);
}

pub async fn candidates_come_with_their_neighbours(store: &dyn Store) {
    for seq in 1..=20 {
        let text = if [2, 5, 13, 20].contains(&seq) { "钥匙" } else { "别的" };
        write(store, [log(line(GROUP, seq, ANN, text)), log(line(PRIVATE, seq + 100, ANN, "钥匙"))]).await;
    }
    let all = CandidateQuery {
        among: MessageQuery::latest(&GROUP, 9),
        query: search::Query::new("钥匙在哪"),
        floor: search::Floor::default(),
        skips_everyday_talk: false,
        favoured: Vec::new(),
        except: Vec::new(),
    };
    let stretches = async |query| -> Vec<_> {
        let found = store.candidates(query).await.unwrap();
        assert_eq!(found.statistics.texts, 20);
        found.stretches.iter().map(|stretch| seqs(stretch)).collect()
    };
    assert_eq!(stretches(all.clone()).await, [vec![1, 2, 3, 4, 5, 6, 7], vec![11, 12, 13, 14, 15], vec![18, 19, 20]]);
    let among = MessageQuery { after: Some(Seq(2)), before: Some(Seq(20)), ..all.among.clone() };
    assert_eq!(stretches(CandidateQuery { among, except: vec![Seq(13)], ..all.clone() }).await, [[3, 4, 5, 6, 7]]);
    assert!(stretches(CandidateQuery { floor: search::Floor { score: 9.0, coverage: 0.0 }, ..all }).await.is_empty());
}

pub async fn a_search_pages_through_many_matches(store: &dyn Store) {
    write(store, (1..=5000).map(|seq| log(line(GROUP, seq, if seq == 9 { BOB } else { ANN }, "你好")))).await;
    let page = |before| MessageQuery { before: Some(Seq(before)), limit: 2, ..about(GROUP, "你好") };
    assert_eq!(found(store, page(9999)).await, [5000, 4999]);
    assert_eq!(found(store, page(10)).await, [9, 8]);
    assert_eq!(found(store, MessageQuery { speaker: Some(BOB), ..page(9999) }).await, [9]);
}

pub async fn sketched_vectors_are_found_filtered_and_erased(store: &dyn Store) {
    let vector = |seq: i64| -> Vec<f32> {
        (0..64).map(|place| search::Term::spelled(&format!("{seq} {place}")).0 as i8 as f32).collect()
    };
    write(store, (1..=900).map(|seq| log(line(GROUP, seq, if seq % 300 == 7 { BOB } else { ANN }, "嗯")))).await;
    store.store_vectors(&GROUP, "m", (1..=900).map(|seq| (Seq(seq), vector(seq))).collect()).await.unwrap();
    let nearest = async |query, to| -> Vec<_> {
        store.nearest(query, "m", &vector(to)).await.unwrap().iter().map(|(message, _)| message.seq.0).collect()
    };
    let one = MessageQuery::latest(&GROUP, 1);
    for seq in [1, 307, 768, 900] {
        assert_eq!(nearest(one.clone(), seq).await, [seq]);
    }
    let mut bobs = nearest(MessageQuery { speaker: Some(BOB), limit: 9, ..one.clone() }, 1).await;
    bobs.sort();
    assert_eq!(bobs, [7, 307, 607]);
    assert_eq!(
        nearest(MessageQuery { since: Some(minute(500)), until: Some(minute(501)), ..one.clone() }, 1).await,
        [500]
    );

    forget(store, GROUP, BOB).await;
    assert_ne!(nearest(one.clone(), 307).await, [307]);
    assert_eq!(nearest(one.clone(), 308).await, [308]);

    // Sketches that are made after a search are read by the next.
    write(store, (901..=1200).map(|seq| log(line(GROUP, seq, ANN, "嗯")))).await;
    store.store_vectors(&GROUP, "m", (901..=1200).map(|seq| (Seq(seq), vector(seq))).collect()).await.unwrap();
    assert_eq!(nearest(one, 950).await, [950]);
}
