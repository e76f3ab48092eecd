//! A segment's row, and its buckets.

use std::ops::Range;

use super::lists::{self, Packed, Postings, ROSTER};
use crate::sql::{Result, Row, Sql, params};

/// How many keys there are.
pub(super) const KEYS: i64 = 1 << 32;
/// The most buckets of a segment. The search's statement spells it out.
pub(super) const MOST_BUCKETS: i64 = 65536;
/// A bucket has between this many bytes and twice as many, on average.
const BUCKET_BYTES: i64 = 768;

/// The columns that [`Segment::read`] takes.
pub(super) const COLUMNS: &str = "id, removed, width, bytes, texts, length, lowest, highest, target, next_key";

/// How many texts a segment holds, their summed length, and the range of their ids.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub texts: i64,
    pub length: i64,
    pub lowest: i64,
    pub highest: i64,
}

impl Extent {
    /// Of texts in order, if there are any.
    pub fn of(roster: &[Packed]) -> Option<Self> {
        let length = roster.iter().map(|text| i64::from(text.unpack().length)).sum();
        Some(Self { texts: roster.len() as i64, length, lowest: roster.first()?.id, highest: roster.last()?.id })
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            texts: self.texts + other.texts,
            length: self.length + other.length,
            lowest: self.lowest.min(other.lowest),
            highest: self.highest.max(other.highest),
        }
    }

    pub fn may_hold(&self, sorted_ids: &[i64]) -> bool {
        sorted_ids.get(sorted_ids.partition_point(|id| *id < self.lowest)).is_some_and(|id| *id <= self.highest)
    }
}

pub(super) struct Segment {
    pub id: i64,
    /// The texts that were removed, by rising id.
    removed: Vec<Packed>,
    /// How many keys share a bucket.
    pub width: i64,
    pub bytes: i64,
    /// That of a merge's target covers its sources.
    pub extent: Extent,
    /// The segment that it is being merged into.
    pub target: Option<i64>,
    /// If others are being merged into it, the first key that has yet to come.
    pub next_key: Option<i64>,
}

impl Segment {
    pub fn read(row: &dyn Row) -> Self {
        Self {
            id: row.int(0),
            removed: Postings::new(&row.bytes(1)).collect(),
            width: row.int(2).max(1),
            bytes: row.int(3),
            extent: Extent { texts: row.int(4), length: row.int(5), lowest: row.int(6), highest: row.int(7) },
            target: row.maybe_int(8),
            next_key: row.maybe_int(9),
        }
    }

    pub fn on_shelf(sql: &mut dyn Sql, shelf: &str) -> Result<Vec<Self>> {
        let query = format!("SELECT {COLUMNS} FROM word_segments WHERE shelf = ?1");
        sql.rows(&query, params![shelf], |row| Some(Self::read(row)))
    }

    /// A segment without buckets, which will have about `bytes` in them.
    pub fn create(sql: &mut dyn Sql, shelf: &str, extent: Extent, bytes: i64) -> Result<Self> {
        let width = KEYS >> (bytes / BUCKET_BYTES).clamp(1, MOST_BUCKETS).ilog2();
        let Extent { texts, length, lowest, highest } = extent;
        sql.execute(
            "INSERT INTO word_segments (shelf, width, bytes, texts, length, lowest, highest, removed)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            params![shelf, width, bytes, texts, length, lowest, highest, &[][..]],
        )?;
        // For `RETURNING`, SQLite would build a temporary table.
        let id = sql.number(sql.dialect().pick("SELECT last_insert_rowid()", "SELECT lastval()"), &[])?;
        Ok(Self { id: id.unwrap_or_default(), removed: Vec::new(), width, bytes, extent, target: None, next_key: None })
    }

    /// The segment that a text's lists may be shared with, during a merge.
    pub fn family(&self) -> i64 {
        self.target.unwrap_or(self.id)
    }

    pub fn has_removed(&self) -> bool {
        !self.removed.is_empty()
    }

    /// The postings of one of its lists, without those that were removed.
    pub fn live<'a>(&'a self, postings: &'a [u8]) -> Live<'a> {
        Live { postings: Postings::new(postings), removed: &self.removed }
    }

    pub fn place_of(&self, key: i64) -> i64 {
        self.id * MOST_BUCKETS + key / self.width
    }

    /// Stores lists, which go by rising key and fill whole buckets.
    pub fn write(&self, sql: &mut dyn Sql, all: &[u8]) -> Result<()> {
        let mut lists = lists::lists(all).peekable();
        let mut bucket = Vec::new();
        while let Some((key, postings)) = lists.next() {
            lists::write_list(&mut bucket, key, postings);
            let place = self.place_of(key.into());
            if lists.peek().is_none_or(|(next, _)| self.place_of((*next).into()) != place) {
                sql.execute("INSERT INTO word_buckets (place, lists) VALUES (?1, ?2)", params![place, &*bucket])?;
                bucket.clear();
            }
        }
        Ok(())
    }

    /// Deletes the buckets of these keys, and returns them in no order.
    pub fn take(&self, sql: &mut dyn Sql, keys: &Range<i64>) -> Result<Vec<Vec<u8>>> {
        let places = params![self.place_of(keys.start), self.place_of(keys.end - 1)];
        let take = "DELETE FROM word_buckets WHERE place BETWEEN ?1 AND ?2 RETURNING lists";
        sql.rows(take, places, |row| Some(row.bytes(0).into_owned()))
    }

    /// The texts that it holds.
    pub fn roster(&self, sql: &mut dyn Sql) -> Result<Vec<Packed>> {
        let read = |row: &dyn Row| {
            let bucket = row.bytes(0);
            lists::lists(&bucket).find(|(key, _)| *key == ROSTER).map(|(_, postings)| self.live(postings).collect())
        };
        let first_bucket = "SELECT lists FROM word_buckets WHERE place = ?1";
        Ok(sql.row(first_bucket, params![self.place_of(ROSTER.into())], read)?.unwrap_or_default())
    }

    pub fn uncount(&self, sql: &mut dyn Sql, texts: &[Packed]) -> Result<()> {
        let Some(Extent { texts, length, .. }) = Extent::of(texts) else { return Ok(()) };
        let update = "UPDATE word_segments SET texts = texts - ?2, length = length - ?3 WHERE id = ?1";
        sql.execute(update, params![self.id, texts, length])
    }

    pub fn mark_removed(&self, sql: &mut dyn Sql, texts: &[Packed]) -> Result<()> {
        let mut all = [&self.removed, texts].concat();
        all.sort_unstable();
        let mut removed = Vec::new();
        lists::write_postings(&mut removed, all);
        sql.execute("UPDATE word_segments SET removed = ?2 WHERE id = ?1", params![self.id, &*removed])
    }

    pub fn delete(&self, sql: &mut dyn Sql) -> Result<()> {
        let places = params![self.place_of(0), self.place_of(KEYS - 1)];
        sql.execute("DELETE FROM word_buckets WHERE place BETWEEN ?1 AND ?2", places)?;
        sql.execute("DELETE FROM word_segments WHERE id = ?1", params![self.id])
    }
}

/// See [`Segment::live`].
pub(super) struct Live<'a> {
    postings: Postings<'a>,
    removed: &'a [Packed],
}

impl Iterator for Live<'_> {
    type Item = Packed;

    #[inline(always)]
    fn next(&mut self) -> Option<Packed> {
        loop {
            let posting = self.postings.next()?;
            if self.removed.is_empty() || self.removed.binary_search_by_key(&posting.id, |text| text.id).is_err() {
                return Some(posting);
            }
        }
    }
}
