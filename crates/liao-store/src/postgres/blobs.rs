//! Media in the database, where every node reaches it.

use std::{io, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use liao_core::host::{BlobInfo, Blobs, check_blob_key};

use crate::{
    sql::{Result, Row, Sql, params},
    store::SqlStore,
};

const DESCRIBE: &str = "SELECT name, length(bytes)::bigint, pinned, stored_at FROM blobs";

pub(crate) struct SharedBlobs(pub Arc<SqlStore>);

impl SharedBlobs {
    /// Runs a statement about one blob. It has a connection of the pool, so that a large one holds up no commit.
    async fn about<T: Send + 'static>(
        &self,
        key: &str,
        run: impl Fn(&mut dyn Sql, &str) -> Result<T> + Send + 'static,
    ) -> io::Result<T> {
        check_blob_key(key)?;
        let key = key.to_owned();
        self.0.runner.read(move |sql| run(sql, &key)).await.map_err(io::Error::other)
    }
}

fn describe(row: &dyn Row) -> Option<BlobInfo> {
    Some(BlobInfo { key: row.text(0).into(), size: row.int(1) as u64, pinned: row.int(2) != 0, stored_at: row.time(3) })
}

#[async_trait]
impl Blobs for SharedBlobs {
    async fn put(&self, key: &str, bytes: Bytes) -> io::Result<()> {
        let upsert = "INSERT INTO blobs (name, pinned, stored_at, bytes) VALUES (?1, 0, ?2, ?3)
            ON CONFLICT (name) DO UPDATE SET stored_at = ?2, bytes = ?3";
        self.about(key, move |sql, key| sql.number(upsert, params![key, Timestamp::now(), &*bytes]).map(drop)).await
    }

    async fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        let bytes = |row: &dyn Row| Some(row.bytes(0).into_owned().into());
        self.about(key, move |sql, key| sql.row("SELECT bytes FROM blobs WHERE name = ?1", params![key], bytes)).await
    }

    async fn info(&self, key: &str) -> io::Result<Option<BlobInfo>> {
        self.about(key, |sql, key| sql.row(&format!("{DESCRIBE} WHERE name = ?1"), params![key], describe)).await
    }

    async fn pin(&self, key: &str, pinned: bool) -> io::Result<()> {
        let update = "UPDATE blobs SET pinned = ?2 WHERE name = ?1";
        self.about(key, move |sql, key| sql.number(update, params![key, pinned]).map(drop)).await
    }

    async fn delete(&self, key: &str) -> io::Result<()> {
        self.about(key, |sql, key| sql.number("DELETE FROM blobs WHERE name = ?1", params![key]).map(drop)).await
    }

    async fn list(&self) -> io::Result<Vec<BlobInfo>> {
        self.0.runner.read(|sql| sql.rows(DESCRIBE, &[], describe)).await.map_err(io::Error::other)
    }
}
