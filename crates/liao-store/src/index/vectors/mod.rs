//! Embeddings, by shelf, item and model.
//!
//! Every few hundred vectors get a sketch, an eighth of their size. A search reads all sketches of its shelf, and then
//! only the vectors that may be among the closest.

mod fetched;
mod nearest;
mod sketches;

use liao_core::search::vectors::quantise;

pub(crate) use self::{fetched::FetchedSketches, nearest::nearest, sketches::rebuild};
use crate::sql::{Lock, Result, Sql, among, params};

/// Stores vectors. An empty one only notes that its item needs none.
pub(crate) fn put(sql: &mut dyn Sql, shelf: &str, model: &str, vectors: &[(i64, Vec<f32>)]) -> Result<()> {
    sql.lock(Lock::Digest)?;
    for (item, vector) in vectors {
        sql.execute(
            "INSERT INTO vectors (shelf, item, model, vector) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (shelf, item, model) DO UPDATE SET vector = excluded.vector",
            params![shelf, *item, model, &*quantise(vector)],
        )?;
        if !vector.is_empty() {
            let insert =
                "INSERT INTO unsketched_vectors (shelf, model, item) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            sql.execute(insert, params![shelf, model, *item])?;
        }
    }
    while sketches::add_one(sql, shelf, model)? {}
    Ok(())
}

/// Deletes the vectors of items, from every model.
pub(crate) fn remove(sql: &mut dyn Sql, shelf: &str, items: &[i64]) -> Result<()> {
    let mut items = items.to_vec();
    items.sort_unstable();
    sql.lock(Lock::Digest)?;
    let (listed, list) = among(sql.dialect(), "item", items.iter().copied(), 2);
    for table in ["vectors", "unsketched_vectors"] {
        sql.execute(&format!("DELETE FROM {table} WHERE shelf = ?1 AND {listed}"), &[shelf.into(), list.clone()])?;
    }
    sketches::remove(sql, shelf, &items)
}
