//! Makes and edits sketches.

use liao_core::search::vectors::{Sketch, Vector, sketch};

use crate::sql::{Result, Sql, among, params};

/// How many vectors a sketch is made of.
const VECTORS: usize = 256;

/// The items whose vectors are in no sketch, the lowest `limit`.
pub(super) fn unsketched(sql: &mut dyn Sql, shelf: &str, model: &str, limit: usize) -> Result<Vec<i64>> {
    let query = "SELECT item FROM unsketched_vectors WHERE shelf = ?1 AND model = ?2 ORDER BY item LIMIT ?3";
    sql.rows(query, params![shelf, model, limit], |row| row.maybe_int(0))
}

/// Visits the vectors of some items.
pub(super) fn each_vector(
    sql: &mut dyn Sql,
    shelf: &str,
    model: &str,
    items: &[i64],
    visit: &mut dyn FnMut(i64, Vector),
) -> Result<()> {
    let (listed, list) = among(sql.dialect(), "item", items.iter().copied(), 3);
    let query = format!("SELECT item, vector FROM vectors WHERE shelf = ?1 AND model = ?2 AND {listed}");
    sql.each(&query, &[shelf.into(), model.into(), list], &mut |row| {
        visit(row.int(0), Vector(&row.bytes(1)));
        Ok(())
    })
}

/// Sketches waiting vectors if there are enough, and says whether it did.
pub(super) fn add_one(sql: &mut dyn Sql, shelf: &str, model: &str) -> Result<bool> {
    let items = unsketched(sql, shelf, model, VECTORS)?;
    let (VECTORS, &[lowest, .., highest]) = (items.len(), &items[..]) else { return Ok(false) };
    let mut vectors = Vec::new();
    each_vector(sql, shelf, model, &items, &mut |item, vector| vectors.push((item, vector.0.to_vec())))?;
    // A model's name can come to stand for another model.
    vectors.sort_by_key(|(_, vector)| vector.len());
    for alike in vectors.chunk_by(|a, b| a.1.len() == b.1.len()) {
        let listed: Vec<_> = alike.iter().map(|(item, vector)| (*item, Vector(vector))).collect();
        sql.execute(
            "INSERT INTO sketches (shelf, model, lowest, highest, sketch) VALUES (?1, ?2, ?3, ?4, ?5)",
            params![shelf, model, lowest, highest, &*sketch(alike[0].1.len(), &listed)],
        )?;
    }
    let delete = "DELETE FROM unsketched_vectors WHERE shelf = ?1 AND model = ?2 AND item <= ?3";
    sql.execute(delete, params![shelf, model, highest]).map(|()| true)
}

/// Takes items, which are in order, out of every sketch.
pub(super) fn remove(sql: &mut dyn Sql, shelf: &str, items: &[i64]) -> Result<()> {
    let ranges = "SELECT id, lowest, highest FROM sketches WHERE shelf = ?1";
    let may_hold = sql.rows(ranges, params![shelf], |row| {
        let next = items.get(items.partition_point(|item| *item < row.int(1)))?;
        (*next <= row.int(2)).then(|| row.int(0))
    })?;
    let stays = |item| items.binary_search(&item).is_err();
    for id in may_hold {
        let bytes =
            sql.row("SELECT sketch FROM sketches WHERE id = ?1", params![id], |row| Some(row.bytes(0).to_vec()))?;
        let Some(sketch) = bytes.as_deref().and_then(Sketch::new) else { continue };
        if !sketch.ids().any(stays) {
            sql.execute("DELETE FROM sketches WHERE id = ?1", params![id])?;
        } else if !sketch.ids().all(stays) {
            sql.execute("UPDATE sketches SET sketch = ?2 WHERE id = ?1", params![id, &*sketch.keeping(stays)])?;
        }
    }
    Ok(())
}

/// Sketches all vectors, of which none may be in a sketch yet. It tells how many of how many it has been through.
pub(crate) fn rebuild(sql: &mut dyn Sql, progress: &dyn Fn(u64, u64)) -> Result<()> {
    sql.script(
        "INSERT INTO unsketched_vectors (shelf, model, item) SELECT shelf, model, item FROM vectors WHERE length(vector) > 0",
    )?;
    let sets = "SELECT shelf, model, count(*) FROM unsketched_vectors GROUP BY shelf, model";
    let sets =
        sql.rows(sets, &[], |row| Some((row.text(0).into_owned(), row.text(1).into_owned(), row.int(2) as u64)))?;
    let total = sets.iter().map(|(.., count)| count).sum();
    let mut done = 0;
    for (shelf, model, count) in sets {
        while add_one(sql, &shelf, &model)? {
            done += VECTORS as u64;
            progress(done, total);
        }
        done += count % VECTORS as u64;
        progress(done, total);
    }
    Ok(())
}
