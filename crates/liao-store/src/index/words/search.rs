//! Reads the lists of a query's terms, and scores them.

use std::{collections::BTreeSet, ops::Range};

use liao_core::search::{Hit, Query, Ranking, Scorer, Statistics, Term};

use super::{
    lists::{self, Packed, Postings},
    segment::{COLUMNS, MOST_BUCKETS, Segment},
};
use crate::{
    index::Best,
    sql::{Dialect, Result, Sql, Value, numbers},
};

/// In a large shelf, the lists of common characters are most of what a search would read.
const LONGEST_FOR_FRAGMENT: i64 = 4096;
/// What a posting takes in a long list.
const POSTING_BYTES: u64 = 2;

/// The best `limit` texts of some shelves, among which ids are unique, and how many texts they hold.
pub(crate) fn search(
    sql: &mut dyn Sql,
    shelves: &[impl AsRef<str>],
    query: &Query,
    limit: usize,
) -> Result<(Ranking, u64)> {
    let lists = Lists::read(sql, shelves, query.terms(), &query.fragments().collect::<Vec<_>>())?;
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
    /// The lists that were left unread, each with about how many postings it has.
    unread: Vec<(Term, u64)>,
}

impl Lists {
    /// Of `terms`, those among `fragments` are left unread where their lists are long. They still count in the statistics.
    pub fn read(
        sql: &mut dyn Sql,
        shelves: &[impl AsRef<str>],
        terms: impl Iterator<Item = Term>,
        fragments: &[Term],
    ) -> Result<Self> {
        let mut terms: Vec<_> = terms.map(|term| (lists::key_of(term), term)).collect();
        terms.sort_unstable();
        terms.dedup();
        let (fragments, terms): (Vec<_>, Vec<_>) = terms.into_iter().partition(|(_, term)| fragments.contains(term));
        let (of_terms, term_keys) = buckets_of(sql.dialect(), &terms, 2);
        let (of_fragments, fragment_keys) = buckets_of(sql.dialect(), &fragments, 3);
        // One statement, so that no merge comes between the segments and their buckets.
        let query = format!(
            "SELECT {COLUMNS} FROM word_segments WHERE shelf = ?1 UNION ALL
             SELECT place, lists, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL {of_terms} UNION ALL
             SELECT place, CASE WHEN length(lists) <= {LONGEST_FOR_FRAGMENT} THEN lists END, NULL, length(lists),
                NULL, NULL, NULL, NULL, NULL, NULL {of_fragments}"
        );
        let mut all = Self::default();
        let mut long_buckets = Vec::new();
        for shelf in shelves {
            sql.each(&query, &[Value::from(shelf.as_ref()), term_keys.clone(), fragment_keys.clone()], &mut |row| {
                let place = row.int(0);
                match (row.maybe_int(2), row.maybe_int(3)) {
                    (Some(_), _) => all.segments.push(Segment::read(row)),
                    (None, None) => all.keep_wanted(place / MOST_BUCKETS, &row.bytes(1), &terms),
                    (None, Some(bytes)) if bytes > LONGEST_FOR_FRAGMENT => long_buckets.push((place, bytes)),
                    (None, Some(_)) => all.keep_wanted(place / MOST_BUCKETS, &row.bytes(1), &fragments),
                }
                Ok(())
            })?;
        }
        for (place, bytes) in long_buckets {
            let Some(segment) = all.segments.iter().find(|segment| segment.id == place / MOST_BUCKETS) else {
                continue;
            };
            let in_bucket = fragments.iter().filter(|(key, _)| segment.place_of((*key).into()) == place);
            all.unread.extend(in_bucket.map(|(_, term)| (*term, bytes as u64 / POSTING_BYTES)));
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
        let counts = self.lists.iter().map(|(_, term, range)| (*term, lists::count(&self.postings[range.clone()])));
        for (term, count) in counts.chain(self.unread.iter().copied()) {
            match statistics.holders.iter_mut().find(|(held, _)| *held == term) {
                Some((_, holders)) => *holders += count,
                None => statistics.holders.push((term, count)),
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
        let mut firsts = lists.filter_map(|(.., range)| Postings::new(&self.postings[range.clone()]).next());
        firsts.any(|first| first.id <= highest) || self.unread.iter().any(|(common, _)| *common == term)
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

/// The `FROM` and `WHERE` of the buckets that hold these terms on the shelf `?1`, and the parameter that they take at `slot`.
fn buckets_of(dialect: Dialect, terms: &[(lists::Key, Term)], slot: usize) -> (String, Value<'static>) {
    let (keys, key_list) = numbers(dialect, terms.iter().map(|(key, _)| i64::from(*key)), slot);
    let places =
        format!("SELECT word_segments.id * {MOST_BUCKETS} + value / width FROM word_segments, {keys} WHERE shelf = ?1");
    let listed = dialect.pick(format!("IN ({places})"), format!("= ANY (ARRAY({places}))"));
    (format!("FROM word_buckets WHERE place {listed}"), key_list)
}
