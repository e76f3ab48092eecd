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
    sketches: LinkedHashMap<Version, Arc<[u8]>>,
    bytes: usize,
}

impl FetchedSketches {
    /// Call it when vectors have been erased.
    pub fn forget(&self) {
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
            let kept = self.0.lock().sketches.to_back(&version).cloned();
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
            self.0.lock().add(row.int(0), &sketch);
            Ok(())
        })
    }
}

impl Kept {
    fn add(&mut self, id: i64, sketch: &[u8]) {
        if self.sketches.insert((id, sketch.len()), sketch.into()).is_none() {
            self.bytes += sketch.len();
        }
        while self.bytes > MOST_BYTES
            && let Some((_, oldest)) = self.sketches.pop_front()
        {
            self.bytes -= oldest.len();
        }
    }
}
