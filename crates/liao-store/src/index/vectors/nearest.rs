//! Finds the closest vectors.

use liao_core::search::{
    Hit,
    vectors::{Sketch, Target},
};

use super::{
    FetchedSketches,
    sketches::{each_vector, unsketched},
};
use crate::{
    index::Best,
    sql::{Result, Sql},
};

/// The most vectors that are read. It takes that many only where none stands out, as among random ones.
const MOST_READ: usize = 3250;
/// How many are read at a time.
const PAGE: usize = 250;
/// Reading ends when no other vector is likely to be among this many closest. Those further down are near misses at worst.
const SURE_OF: usize = 10;

/// Of the items that pass a test, the `limit` that lie closest to `vector`, the closest first, with their cosines.
pub(crate) fn nearest(
    sql: &mut dyn Sql,
    sketches: &FetchedSketches,
    shelf: &str,
    model: &str,
    vector: &[f32],
    limit: usize,
    passes: &dyn Fn(i64) -> bool,
) -> Result<Vec<(i64, f32)>> {
    let target = Target::new(vector);
    // These come first, so that one that is sketched meanwhile is found twice rather than not at all.
    let mut waiting = unsketched(sql, shelf, model, usize::MAX)?;
    waiting.retain(|item| passes(*item));
    let mut promising = promising(sql, sketches, shelf, model, &target, MOST_READ.max(limit), passes)?;
    promising.retain(|hit| waiting.binary_search(&hit.id).is_err());

    let mut closest = Vec::new();
    let mut read = |items: &[i64], closest: &mut Vec<(i64, f32)>| {
        each_vector(sql, shelf, model, items, &mut |item, vector| {
            closest.extend(target.cosine(vector).map(|cosine| (item, cosine)))
        })?;
        closest.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        closest.dedup_by_key(|(item, _)| *item);
        closest.truncate(limit);
        Result::<()>::Ok(())
    };
    read(&waiting, &mut closest)?;
    for (number, page) in promising.chunks(PAGE).enumerate() {
        let to_beat = closest.get(limit.min(SURE_OF).saturating_sub(1)).map(|(_, cosine)| *cosine);
        if number * PAGE >= limit && to_beat.is_some_and(|to_beat| page[0].score < to_beat) {
            break;
        }
        read(&page.iter().map(|hit| hit.id).collect::<Vec<_>>(), &mut closest)?;
    }
    Ok(closest)
}

/// The items whose sketches promise most, each with the cosine that it probably stays below.
fn promising(
    sql: &mut dyn Sql,
    sketches: &FetchedSketches,
    shelf: &str,
    model: &str,
    target: &Target,
    limit: usize,
    passes: &dyn Fn(i64) -> bool,
) -> Result<Vec<Hit>> {
    let mut best = Best::new(limit);
    let mut estimates = Vec::new();
    sketches.each(sql, shelf, model, &mut |bytes| {
        if let Some(sketch) = Sketch::new(bytes) {
            target.estimate(sketch, &mut estimates);
        }
        for estimate in estimates.drain(..).filter(|estimate| passes(estimate.id)) {
            best.offer(Hit { id: estimate.id, score: estimate.at_most, coverage: 0.0 });
        }
    })?;
    Ok(best.ranking().hits().to_vec())
}
