//! Erases what is past its retention.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use liao_core::{
    erasure::{Erased, ErasureCause, expiry},
    store::{Erasure, StoreError},
};

use super::ordering::Erasures;

const FIRST_ROUND: Duration = Duration::from_secs(60);
const CHAT_PATIENCE: Duration = Duration::from_secs(1);
pub const BETWEEN_ROUNDS: Duration = Duration::from_secs(3600);

pub async fn enforce_retention(erasures: Arc<Erasures>) {
    let services = &erasures.services;
    tokio::time::sleep(FIRST_ROUND).await;
    loop {
        let limits = &services.settings().limits;
        if let Some(moment) = expiry(limits.trace_days, services.clock.now())
            && let Err(error) = erasures.stored.erase(Erasure::TracesBefore(moment)).await
        {
            tracing::error!("cannot erase the traces that are past their retention: {error}");
        }
        if let Some(moment) = expiry(limits.retention_days, services.clock.now())
            && let Err(error) = expire_messages(&erasures, moment).await
        {
            tracing::error!("cannot erase the messages that are past their retention: {error}");
        }
        tokio::time::sleep(BETWEEN_ROUNDS).await;
    }
}

async fn expire_messages(erasures: &Erasures, moment: Timestamp) -> Result<(), StoreError> {
    let services = &erasures.services;
    for chat in services.store.chats_older_than(moment).await? {
        let done =
            erasures.order(Erased::new(chat.clone(), ErasureCause::Expired(moment), services.next_seq())).await?;
        // One chat at a time keeps few views in memory. A busy chat does it later, as does an account that is away.
        if erasures.orders.serves(&chat.account) {
            let _ = tokio::time::timeout(CHAT_PATIENCE, done).await;
        }
    }
    erasures.stored.erase(Erasure::MessagesBefore(moment)).await
}
