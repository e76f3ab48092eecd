//! Erases what is past its retention.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use liao_core::{Erasure, StoreError};

use crate::runtime::Runtime;

const FIRST_ROUND: Duration = Duration::from_secs(60);
const BETWEEN_ROUNDS: Duration = Duration::from_secs(3600);

pub async fn enforce(runtime: Arc<Runtime>) {
    tokio::time::sleep(FIRST_ROUND).await;
    loop {
        let settings = runtime.settings();
        let cutoff = |days: u32| -> Option<Timestamp> {
            runtime.clock.now().checked_sub(SignedDuration::from_hours(24 * i64::from(days))).ok().filter(|_| days > 0)
        };
        let traces = cutoff(settings.limits.trace_days).map(Erasure::TracesBefore);
        let messages = cutoff(settings.limits.retention_days).map(Erasure::MessagesBefore);
        for erasure in traces.into_iter().chain(messages) {
            if let Err(error) = runtime.erase(erasure).await {
                tracing::error!("cannot erase what is past its retention: {error}");
            }
        }
        tokio::time::sleep(BETWEEN_ROUNDS).await;
    }
}

impl Runtime {
    /// Erases from the store, and the media that only the erased messages held.
    pub async fn erase(&self, erasure: Erasure) -> Result<(), StoreError> {
        for hash in self.store.erase(erasure).await? {
            if let Err(error) = self.host.media.erase(&hash).await {
                tracing::error!("cannot erase the media {hash}: {error}");
            }
        }
        Ok(())
    }
}
