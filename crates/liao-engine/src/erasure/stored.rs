//! Erases from the database and the media store.

use std::sync::Arc;

use liao_core::{
    host::Media,
    store::{Erasure, Store, StoreError},
};

#[derive(Clone)]
pub struct StoredData {
    pub store: Arc<dyn Store>,
    pub media: Arc<dyn Media>,
}

impl StoredData {
    /// Erases rows, and the media that only the erased messages held.
    pub async fn erase(&self, erasure: Erasure) -> Result<(), StoreError> {
        for hash in self.store.erase(erasure).await? {
            if let Err(error) = self.media.erase(&hash).await {
                tracing::error!("cannot erase the media {hash}: {error}");
            }
        }
        Ok(())
    }
}
