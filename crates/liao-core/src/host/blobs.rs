//! The port to where media bytes lie: a folder on one machine, the database where nodes share it.

use std::io;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;

/// A stored blob.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BlobInfo {
    /// Its key.
    pub key: String,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it is exempt from the cap.
    pub pinned: bool,
    /// When it was last stored.
    pub stored_at: Timestamp,
}

/// Refuses a key that is not 1 to 200 ASCII letters, digits and `-`, so that none can be a path.
pub fn check_blob_key(key: &str) -> io::Result<()> {
    let is_plain =
        (1..=200).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let refusal = || io::Error::new(io::ErrorKind::InvalidInput, "a blob's key is made of letters, digits and `-`");
    is_plain.then_some(()).ok_or_else(refusal)
}

/// Bytes under keys that pass [`check_blob_key`].
#[async_trait]
pub trait Blobs: Send + Sync {
    /// Stores a blob, whole or not at all. One that is pinned stays pinned.
    async fn put(&self, key: &str, bytes: Bytes) -> io::Result<()>;

    /// Reads a blob.
    async fn get(&self, key: &str) -> io::Result<Option<Bytes>>;

    /// Describes a blob.
    async fn info(&self, key: &str) -> io::Result<Option<BlobInfo>>;

    /// Pins a blob, or unpins it.
    async fn pin(&self, key: &str, pinned: bool) -> io::Result<()>;

    /// Deletes a blob, if it is there.
    async fn delete(&self, key: &str) -> io::Result<()>;

    /// Describes every blob.
    async fn list(&self) -> io::Result<Vec<BlobInfo>>;
}
