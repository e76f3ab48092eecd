//! Erases what is past its retention.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use liao_core::{Erased, Erasure, ErasureCause, StoreError, expiry};

use crate::{erasure::Erasures, runtime::Runtime};

const FIRST_ROUND: Duration = Duration::from_secs(60);
const CHAT_PATIENCE: Duration = Duration::from_secs(1);
pub const BETWEEN_ROUNDS: Duration = Duration::from_secs(3600);

pub async fn enforce(runtime: Arc<Runtime>) {
    tokio::time::sleep(FIRST_ROUND).await;
    loop {
        let limits = &runtime.settings().limits;
        if let Some(moment) = expiry(limits.trace_days, runtime.clock.now())
            && let Err(error) = Erasures(&runtime).erase(Erasure::TracesBefore(moment)).await
        {
            tracing::error!("cannot erase the traces that are past their retention: {error}");
        }
        if let Some(moment) = expiry(limits.retention_days, runtime.clock.now())
            && let Err(error) = expire_messages(&runtime, moment).await
        {
            tracing::error!("cannot erase the messages that are past their retention: {error}");
        }
        tokio::time::sleep(BETWEEN_ROUNDS).await;
    }
}

async fn expire_messages(runtime: &Arc<Runtime>, moment: Timestamp) -> Result<(), StoreError> {
    let erasures = Erasures(runtime);
    for chat in runtime.store.chats_older_than(moment).await? {
        let done = erasures.order(Erased::new(chat, ErasureCause::Expired(moment), runtime.next_seq())).await?;
        // One chat at a time keeps few views in memory. A busy chat does it later, as does an account that is away.
        if runtime.account(chat.account).is_some() {
            let _ = tokio::time::timeout(CHAT_PATIENCE, done).await;
        }
    }
    erasures.erase(Erasure::MessagesBefore(moment)).await
}
