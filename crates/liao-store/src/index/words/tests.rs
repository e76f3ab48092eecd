use std::collections::BTreeMap;

use liao_core::search::{self, Query};

use super::*;
use crate::sqlite::Sqlite;

/// Words of which a few are common and most are rare.
fn text(seed: u64) -> String {
    let word = |n: u64| {
        let die = (seed * 64 + n).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
        format!("{} ", (die % 3000) * (die / 3000 % 1000) / 1000)
    };
    (0..40).map(word).collect()
}

fn assert_finds_as_a_scan_does(sql: &mut dyn Sql, texts: &BTreeMap<i64, String>, round: u64) {
    let query = Query::new(&format!("{} {} {}", round % 9, round * 7 % 500, round * 13 % 2000));
    let ids: Vec<_> = texts.keys().copied().collect();
    let scanned = search::rank(&query, texts.values());
    let mut scanned: Vec<_> = scanned.hits().iter().map(|hit| (ids[hit.id as usize], hit.coverage > 0.999)).collect();
    let (found, _) = search(sql, &["shelf"], &query, usize::MAX).unwrap();
    let mut found: Vec<_> = found.hits().iter().map(|hit| (hit.id, hit.coverage > 0.999)).collect();
    scanned.sort();
    found.sort();
    assert_eq!(found, scanned, "round {round}");
    assert_eq!(Lists::read(sql, &["shelf"], query.terms(), &[]).unwrap().statistics().texts, texts.len() as u64);
}

#[test]
fn texts_come_and_go_in_the_middle_of_merges() {
    let sql: &mut dyn Sql = &mut Sqlite::memory().unwrap();
    let mut texts = BTreeMap::new();
    let mut seen_merging = 0;
    add(sql, "other", &Batch::of([(1, "0 1 2 3")])).unwrap();
    for round in 0..30_u64 {
        // In some rounds, some old ids go and some of those come back with another text.
        let old: Vec<i64> = texts.keys().copied().filter(|id| id % 37 == round as i64 && round % 8 == 3).collect();
        remove(sql, "shelf", &old).unwrap();
        old.iter().for_each(|id| _ = texts.remove(id));
        let ids = (round as i64 * 250..).take(250).chain(old.into_iter().step_by(2));
        let new: Vec<_> = ids.map(|id| (id, text(id as u64 + round * 10_000))).collect();
        add(sql, "shelf", &Batch::of(new.iter().map(|(id, text)| (*id, text.as_str())))).unwrap();
        texts.extend(new);
        (0..=round % 2).for_each(|_| _ = tidy_step(sql).unwrap());
        if Segment::on_shelf(sql, "shelf").unwrap().iter().any(|segment| segment.target.is_some()) {
            seen_merging += 1;
            assert_finds_as_a_scan_does(sql, &texts, round);
        }
    }
    assert!(seen_merging >= 3, "{seen_merging}");
    while tidy_step(sql).unwrap() {}
    assert_finds_as_a_scan_does(sql, &texts, 40);
    assert!(Segment::on_shelf(sql, "shelf").unwrap().len() < 10);

    remove(sql, "shelf", &texts.keys().copied().collect::<Vec<_>>()).unwrap();
    while tidy_step(sql).unwrap() {}
    assert_eq!(sql.number("SELECT count(*) FROM word_buckets", &[]), Ok(Some(1)));
}

#[test]
fn a_common_character_of_a_longer_word_is_counted_but_not_read() {
    let sql: &mut dyn Sql = &mut Sqlite::memory().unwrap();
    let texts = (0..5000).map(|id| (id, if id == 7 { "大熊猫" } else { "大雨" }));
    add(sql, "shelf", &Batch::of(texts)).unwrap();
    let query = Query::new("大熊猫");
    let lists = Lists::read(sql, &["shelf"], query.terms(), &query.fragments().collect::<Vec<_>>()).unwrap();
    let common = search::Term::spelled("大");
    assert!(lists.labelled(&[common]).is_empty());
    assert!((5000..5100).contains(&lists.statistics().holders_of(common)));

    let (found, _) = search(sql, &["shelf"], &query, 10).unwrap();
    assert!(matches!(found.hits(), [only] if only.id == 7 && only.coverage > 0.99));
    assert_eq!(search(sql, &["shelf"], &Query::literal("大"), usize::MAX).unwrap().0.hits().len(), 5000);
}
