//! Work that blocks.

use std::io;

/// Runs `work` where it cannot hold up other chats.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
