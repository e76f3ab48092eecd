//! Keeps the blobs that are not pinned under a total size.

use std::io;

use liao_core::host::Blobs;
use tokio::sync::Mutex;

pub struct Cap {
    max_bytes: u64,
    /// How much more may be stored before all is counted again. Listing is slow, but only it sees other nodes' blobs.
    headroom: Mutex<u64>,
}

impl Cap {
    pub fn new(max_bytes: u64) -> Self {
        Self { max_bytes, headroom: Mutex::new(0) }
    }

    /// Makes up for the `size` bytes just stored under `key`, by deleting the oldest others.
    pub async fn account(&self, blobs: &dyn Blobs, key: &str, size: u64) -> io::Result<()> {
        let mut headroom = self.headroom.lock().await;
        if let Some(left) = headroom.checked_sub(size) {
            *headroom = left;
            return Ok(());
        }
        let mut loose = blobs.list().await?;
        loose.retain(|blob| !blob.pinned);
        loose.sort_by_key(|blob| blob.stored_at);
        let mut total: u64 = loose.iter().map(|blob| blob.size).sum();
        let slack = self.max_bytes / 10;
        let goal = if total > self.max_bytes { self.max_bytes - slack } else { total };
        for blob in loose.iter().filter(|blob| blob.key != key) {
            if total <= goal {
                break;
            }
            blobs.delete(&blob.key).await?;
            total -= blob.size;
        }
        *headroom = self.max_bytes.saturating_sub(total).min(slack);
        Ok(())
    }
}
