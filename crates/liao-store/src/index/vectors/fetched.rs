//! Reads a shelf's sketches. SQLite has them in the system's cache; those from PostgreSQL are kept here.

use std::sync::Arc;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use crate::sql::{Dialect, Result, Sql, among, params};

/// Enough for 300,000 vectors of 1,024 dimensions.
const MOST_BYTES: usize = 44 << 20;

/// A sketch's id and size. PostgreSQL gives no id twice, and a sketch changes only by shrinking.
type Version = (i64, usize);

/// The sketches that were read last.
#[derive(Default)]
pub(crate) struct FetchedSketches(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    sketches: LinkedHashMap<Version, Fetched>,
    bytes: usize,
}

struct Fetched {
    shelf: String,
    sketch: Arc<[u8]>,
}

impl FetchedSketches {
    /// Call it when vectors of this shelf have been erased.
    pub fn forget(&self, shelf: &str) {
        let mut kept = self.0.lock();
        kept.sketches.retain(|_, fetched| fetched.shelf != shelf);
        kept.bytes = kept.sketches.values().map(|fetched| fetched.sketch.len()).sum();
    }

    pub fn forget_all(&self) {
        *self.0.lock() = Kept::default();
    }

    pub(super) fn each(&self, sql: &mut dyn Sql, shelf: &str, model: &str, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        if sql.dialect() == Dialect::Sqlite {
            let all = "SELECT sketch FROM sketches WHERE shelf = ?1 AND model = ?2";
            return sql.each(all, params![shelf, model], &mut |row| {
                visit(&row.bytes(0));
                Ok(())
            });
        }
        let versions = "SELECT id, CAST(length(sketch) AS BIGINT) FROM sketches WHERE shelf = ?1 AND model = ?2";
        let mut missing = Vec::new();
        for version in sql.rows(versions, params![shelf, model], |row| Some((row.int(0), row.int(1) as usize)))? {
            let kept = self.0.lock().sketches.to_back(&version).map(|fetched| fetched.sketch.clone());
            match kept {
                Some(sketch) => visit(&sketch),
                None => missing.push(version.0),
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let (listed, list) = among(sql.dialect(), "id", missing.into_iter(), 1);
        sql.each(&format!("SELECT id, sketch FROM sketches WHERE {listed}"), &[list], &mut |row| {
            let sketch = row.bytes(1);
            visit(&sketch);
            self.0.lock().add(shelf, row.int(0), &sketch);
            Ok(())
        })
    }
}

impl Kept {
    fn add(&mut self, shelf: &str, id: i64, sketch: &[u8]) {
        let fetched = Fetched { shelf: shelf.to_owned(), sketch: sketch.into() };
        if self.sketches.insert((id, sketch.len()), fetched).is_none() {
            self.bytes += sketch.len();
        }
        while self.bytes > MOST_BYTES
            && let Some((_, oldest)) = self.sketches.pop_front()
        {
            self.bytes -= oldest.sketch.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_erasure_in_one_chat_leaves_the_sketches_of_the_others() {
        let fetched = FetchedSketches::default();
        fetched.0.lock().add("1/group-1", 1, &[0; 10]);
        fetched.0.lock().add("1/group-2", 2, &[0; 30]);

        fetched.forget("1/group-1");

        let kept = fetched.0.lock();
        assert_eq!(kept.sketches.keys().collect::<Vec<_>>(), [&(2, 30)]);
        assert_eq!(kept.bytes, 30);
    }
}
