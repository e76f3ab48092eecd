//! Reads the lists of a query's terms, and scores them.

use std::{collections::BTreeSet, ops::Range};

use liao_core::search::{Hit, Query, Ranking, Scorer, Statistics, Term};

use super::{
    lists::{self, Packed, Postings},
    segment::{COLUMNS, MOST_BUCKETS, Segment},
};
use crate::{
    index::Best,
    sql::{Result, Sql, Value, numbers},
};

/// The best `limit` texts of some shelves, among which ids are unique, and how many texts they hold.
pub(crate) fn search(
    sql: &mut dyn Sql,
    shelves: &[impl AsRef<str>],
    query: &Query,
    limit: usize,
) -> Result<(Ranking, u64)> {
    let lists = Lists::read(sql, shelves, query.terms())?;
    let statistics = lists.statistics();
    let mut best = Best::new(limit);
    lists.each_hit(query, &statistics, &mut |hit| best.offer(hit));
    Ok((best.ranking(), statistics.texts))
}

/// The lists of some terms, as they were at one moment.
#[derive(Default)]
pub(crate) struct Lists {
    segments: Vec<Segment>,
    /// Each list's segment and term, and where it lies in `postings`.
    lists: Vec<(i64, Term, Range<usize>)>,
    postings: Vec<u8>,
}

impl Lists {
    pub fn read(sql: &mut dyn Sql, shelves: &[impl AsRef<str>], terms: impl Iterator<Item = Term>) -> Result<Self> {
        let mut terms: Vec<_> = terms.map(|term| (lists::key_of(term), term)).collect();
        terms.sort_unstable();
        terms.dedup();
        let (keys, key_list) = numbers(sql.dialect(), terms.iter().map(|(key, _)| i64::from(*key)), 2);
        let places = format!(
            "SELECT word_segments.id * {MOST_BUCKETS} + value / width FROM word_segments, {keys} WHERE shelf = ?1"
        );
        let listed = sql.dialect().pick(format!("IN ({places})"), format!("= ANY (ARRAY({places}))"));
        // One statement, so that no merge comes between the segments and their buckets.
        let query = format!(
            "SELECT {COLUMNS} FROM word_segments WHERE shelf = ?1 UNION ALL
             SELECT place, lists, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL FROM word_buckets WHERE place {listed}"
        );
        let mut all = Self::default();
        for shelf in shelves {
            sql.each(&query, &[Value::from(shelf.as_ref()), key_list.clone()], &mut |row| {
                match row.maybe_int(2) {
                    Some(_) => all.segments.push(Segment::read(row)),
                    None => all.keep_wanted(row.int(0) / MOST_BUCKETS, &row.bytes(1), &terms),
                }
                Ok(())
            })?;
        }
        all.lists.sort_unstable_by_key(|(segment, ..)| *segment);
        Ok(all)
    }

    fn keep_wanted(&mut self, segment: i64, bucket: &[u8], wanted: &[(lists::Key, Term)]) {
        let mut wanted = wanted.iter().peekable();
        for (key, postings) in lists::lists(bucket) {
            while let Some((wanted_key, term)) = wanted.next_if(|(wanted_key, _)| *wanted_key <= key) {
                if *wanted_key == key {
                    let start = self.postings.len();
                    self.postings.extend_from_slice(postings);
                    self.lists.push((segment, *term, start..self.postings.len()));
                }
            }
        }
    }

    fn of_segment<'a>(&'a self, segment: &'a Segment) -> impl Iterator<Item = (Term, impl Iterator<Item = Packed>)> {
        let from = &self.lists[self.lists.partition_point(|(id, ..)| *id < segment.id)..];
        let own = from.iter().take_while(|(id, ..)| *id == segment.id);
        own.map(|(_, term, range)| (*term, segment.live(&self.postings[range.clone()])))
    }

    pub fn statistics(&self) -> Statistics {
        let mut statistics = Statistics::default();
        for segment in self.segments.iter().filter(|segment| segment.target.is_none()) {
            statistics.texts += segment.extent.texts.max(0) as u64;
            statistics.length += segment.extent.length.max(0) as u64;
        }
        for (_, term, range) in &self.lists {
            let count = lists::count(&self.postings[range.clone()]);
            match statistics.holders.iter_mut().find(|(held, _)| held == term) {
                Some((_, holders)) => *holders += count,
                None => statistics.holders.push((*term, count)),
            }
        }
        statistics
    }

    /// Visits every hit, in no order.
    pub fn each_hit(&self, query: &Query, statistics: &Statistics, visit: &mut dyn FnMut(Hit)) {
        let scorer = Scorer::new(query, statistics);
        // Newest first, since of equal messages the newest are kept.
        for family in self.segments.iter().map(Segment::family).collect::<BTreeSet<_>>().into_iter().rev() {
            let members = self.segments.iter().filter(|segment| segment.family() == family);
            let lists = members.flat_map(|segment| self.of_segment(segment));
            scorer.score(lists.map(|(term, list)| (term, list.map(Packed::unpack))), &mut *visit);
        }
    }

    /// Whether a text with an id up to `highest` holds a term.
    pub fn is_held_up_to(&self, term: Term, highest: i64) -> bool {
        let lists = self.lists.iter().filter(|(_, held, _)| *held == term);
        lists
            .filter_map(|(.., range)| Postings::new(&self.postings[range.clone()]).next())
            .any(|first| first.id <= highest)
    }

    /// The ids of the texts that have any of `labels`, in order. Those must be among the terms that were read.
    pub fn labelled(&self, labels: &[Term]) -> Vec<i64> {
        let lists = self.segments.iter().flat_map(|segment| self.of_segment(segment));
        let mut ids: Vec<_> =
            lists.filter(|(term, _)| labels.contains(term)).flat_map(|(_, list)| list.map(|text| text.id)).collect();
        ids.sort();
        ids
    }
}
