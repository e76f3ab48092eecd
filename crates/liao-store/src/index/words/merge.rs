//! Keeps a shelf's segments few, and drops what was removed from them.
//!
//! A merge moves the lists of its sources into a new segment, a range of keys at a time. Between two steps every list is
//! in one or the other, so a search misses nothing and a kill loses nothing.

use std::ops::Range;

use super::{
    lists,
    segment::{Extent, KEYS, Segment},
};
use crate::sql::{Lock, Result, Sql, params};

/// So many segments of one size class are merged. Each class is this many times as large as the one before.
const FAN_IN: usize = 4;
/// Segments up to [`FAN_IN`] times this size are of the first class.
const SMALL_BYTES: i64 = 1024;
/// Of the first class, this many are merged. Each batch of a busy bot adds a few lines to many shelves, and a search reads
/// such a segment in one row.
const SMALL_FAN_IN: usize = 8;
/// A segment this large is merged no further, which bounds the work of removing a text from it.
const FULL_BYTES: i64 = 8 << 20;
/// About how many bytes a step moves. Commits wait while it runs.
const STEP_BYTES: i64 = 64 << 10;
/// Looking at a shelf takes about as long as moving this many bytes.
const SHELF_BYTES: i64 = 2048;

/// Does a few milliseconds' worth of merging, and says whether there may be more to do.
pub(crate) fn tidy_step(sql: &mut dyn Sql) -> Result<bool> {
    sql.lock(Lock::Digest)?;
    let untidy = "SELECT shelf FROM untidy_shelves ORDER BY shelf LIMIT ?1";
    let most = (STEP_BYTES / SHELF_BYTES) as usize;
    let shelves = sql.rows(untidy, params![most], |row| Some(row.text(0).into_owned()))?;
    let mut moved = 0;
    for shelf in &shelves {
        while let Some(merge) = Merge::next_on(sql, shelf)? {
            moved += merge.step(sql)? + SHELF_BYTES;
            if moved >= STEP_BYTES {
                return Ok(true);
            }
        }
        sql.execute("DELETE FROM untidy_shelves WHERE shelf = ?1", params![shelf])?;
    }
    Ok(shelves.len() == most)
}

struct Merge {
    sources: Vec<Segment>,
    target: Segment,
}

impl Merge {
    /// The merge that is under way, or else a new one if one is due.
    fn next_on(sql: &mut dyn Sql, shelf: &str) -> Result<Option<Self>> {
        let mut segments = Segment::on_shelf(sql, shelf)?;
        if let Some(place) = segments.iter().position(|segment| segment.next_key.is_some()) {
            let target = segments.swap_remove(place);
            segments.retain(|segment| segment.target == Some(target.id));
            return Ok(Some(Self { sources: segments, target }));
        }
        let sources = due(segments);
        let Some(extent) = sources.iter().map(|source| source.extent).reduce(Extent::and) else { return Ok(None) };
        let target = Segment::create(sql, shelf, extent, sources.iter().map(|source| source.bytes).sum())?;
        Ok(Some(Self { sources, target }))
    }

    /// The next keys to move: whole buckets of every segment.
    fn slice(&self) -> Range<i64> {
        let bytes: i64 = self.sources.iter().map(|source| source.bytes).sum();
        let widths = self.sources.iter().chain([&self.target]).map(|segment| segment.width);
        let start = self.target.next_key.unwrap_or(0);
        start..KEYS.min(start + widths.fold(KEYS >> (2 * bytes / STEP_BYTES).max(1).ilog2(), i64::max))
    }

    /// Moves one slice, and returns its size.
    fn step(self, sql: &mut dyn Sql) -> Result<i64> {
        let keys = self.slice();
        let mut buckets = Vec::new();
        for source in &self.sources {
            buckets.extend(source.take(sql, &keys)?.into_iter().map(|bucket| (source, bucket)));
        }
        let merged = merged(&buckets);
        self.target.write(sql, &merged)?;

        let target = self.target.id;
        let bytes = merged.len() as i64 + if keys.start == 0 { 0 } else { self.target.bytes };
        let next_key = Some(keys.end).filter(|&key| key < KEYS);
        sql.execute(
            "UPDATE word_segments SET bytes = ?2, next_key = ?3 WHERE id = ?1",
            params![target, bytes, next_key],
        )?;
        for source in &self.sources {
            match next_key {
                None => sql.execute("DELETE FROM word_segments WHERE id = ?1", params![source.id])?,
                Some(_) if keys.start == 0 => {
                    sql.execute("UPDATE word_segments SET target = ?2 WHERE id = ?1", params![source.id, target])?;
                }
                Some(_) => {}
            }
        }
        if next_key.is_none() && bytes == 0 {
            self.target.delete(sql)?;
        }
        Ok(buckets.iter().map(|(_, bucket)| bucket.len() as i64).sum())
    }
}

/// The segments to merge next: one that holds removed texts, or else enough of the smallest class that has enough.
fn due(mut segments: Vec<Segment>) -> Vec<Segment> {
    if let Some(place) = segments.iter().position(Segment::has_removed) {
        return vec![segments.swap_remove(place)];
    }
    let class = |segment: &Segment| (segment.bytes / SMALL_BYTES).max(1).ilog(FAN_IN as i64);
    segments.retain(|segment| segment.bytes < FULL_BYTES);
    segments.sort_by_key(|segment| (class(segment), segment.extent.lowest));
    let run_from = |first: usize| first..first + if class(&segments[first]) == 0 { SMALL_FAN_IN } else { FAN_IN };
    let is_of_one_class =
        |run: &Range<usize>| segments.get(run.end - 1).map(class) == Some(class(&segments[run.start]));
    let run = (0..segments.len()).map(run_from).find(is_of_one_class);
    run.map_or_else(Vec::new, |run| segments.drain(run).collect())
}

/// The lists of buckets as one run of lists, without what was removed from their segments.
fn merged(buckets: &[(&Segment, Vec<u8>)]) -> Vec<u8> {
    let mut parts = Vec::new();
    for (source, bucket) in buckets {
        parts.extend(lists::lists(bucket).map(|(key, postings)| (key, *source, postings)));
    }
    parts.sort_by_key(|(key, ..)| *key);
    let mut merged = Vec::with_capacity(buckets.iter().map(|(_, bucket)| bucket.len()).sum());
    let mut postings = Vec::new();
    let mut packed = Vec::new();
    for of_key in parts.chunk_by(|a, b| a.0 == b.0) {
        postings.clear();
        packed.clear();
        of_key.iter().for_each(|(_, source, part)| postings.extend(source.live(part)));
        postings.sort_by_key(|posting| posting.id);
        lists::write_postings(&mut packed, postings.iter().copied());
        lists::write_list(&mut merged, of_key[0].0, &packed);
    }
    merged
}
