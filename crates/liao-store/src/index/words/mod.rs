//! An inverted index, as a few segments on each shelf.
//!
//! Each batch of texts becomes a segment, whose lists are spread over rows of a kilobyte or two by the hash of their
//! term. A search thus reads one row for each term and segment, in one statement. Segments of a size are merged, a
//! slice at a time, which also drops what was removed.
//!
//! FTS5 and GIN were passed over: neither finds the best few among the many texts with a common term without reading
//! each one's row, and GIN knows nothing of how rare a term is.

mod batch;
mod lists;
mod merge;
mod search;
mod segment;

use self::segment::Segment;
pub(crate) use self::{
    batch::Batch,
    merge::tidy_step,
    search::{Lists, search},
};
use crate::sql::{Lock, Result, Sql, params};

/// Adds texts whose ids the shelf does not hold. Have [`tidy_step`] follow.
pub(crate) fn add(sql: &mut dyn Sql, shelf: &str, batch: &Batch) -> Result<()> {
    let Some(extent) = batch.extent else { return Ok(()) };
    sql.lock(Lock::Digest)?;
    mark_untidy(sql, shelf)?;
    Segment::create(sql, shelf, extent, batch.lists.len() as i64)?.write(sql, &batch.lists)
}

/// Takes texts out of every search at once. Their words leave the database when the shelf has been tidied.
pub(crate) fn remove(sql: &mut dyn Sql, shelf: &str, ids: &[i64]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let mut ids = ids.to_vec();
    ids.sort_unstable();
    sql.lock(Lock::Digest)?;
    let segments = Segment::on_shelf(sql, shelf)?;
    for segment in segments.iter().filter(|segment| segment.target.is_none() && segment.extent.may_hold(&ids)) {
        let mut held = segment.roster(sql)?;
        held.retain(|text| ids.binary_search(&text.id).is_ok());
        if held.is_empty() {
            continue;
        }
        mark_untidy(sql, shelf)?;
        segment.uncount(sql, &held)?;
        for part in segments.iter().filter(|part| part.family() == segment.id) {
            part.mark_removed(sql, &held)?;
        }
    }
    Ok(())
}

fn mark_untidy(sql: &mut dyn Sql, shelf: &str) -> Result<()> {
    sql.execute("INSERT INTO untidy_shelves (shelf) VALUES (?1) ON CONFLICT DO NOTHING", params![shelf])
}

#[cfg(test)]
mod tests;
