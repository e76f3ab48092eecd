//! The one owner of erasure: of a person, of a message that was taken back, and of what is past its retention.
//!
//! An erasure is a stored order to a chat. Whichever node serves the chat carries it out, and the order stays in the
//! store until the transcript, the log and every plugin's eraser are done with it.

mod chat;
mod erasers;
mod exposure;
mod view;

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use liao_core::{ChatId, Erased, Erasure, ErasureCause, StoreError};

pub use self::{chat::ChatErasure, erasers::Unfinished, exposure::Exposure, view::DATE_MARK};
use crate::{orders::Order, runtime::Runtime};

/// How often the store is asked about an order that another node carries out.
const POLL: Duration = Duration::from_secs(3);

/// Gives orders to erase.
pub struct Erasures<'a>(pub &'a Arc<Runtime>);

impl Erasures<'_> {
    /// Stores the order, and returns what resolves once it is done.
    pub async fn order(&self, mut erased: Erased) -> Result<BoxFuture<'static, ()>, StoreError> {
        let (runtime, chat) = (self.0, erased.chat);
        let served = runtime.account(chat.account).is_some();
        // Otherwise the log may lose what the links start from before the order is carried out.
        if !served || matches!(erased.cause, ErasureCause::Expired(_)) {
            erased = runtime.store.trace(erased).await?;
        }
        let name = runtime.order(chat, Order::Erase(Box::new(erased.clone()))).await?;
        if !served {
            // Only the transcript has to wait for the account. Erasers that fail now are called again then.
            erasers::call_all(&runtime.registry, &erased).await;
            self.erase(Erasure::Traced(Box::new(erased))).await?;
        }
        Ok(Box::pin(until_done(runtime.clone(), chat, name)))
    }

    /// Erases from the store, and the media that only the erased messages held.
    pub async fn erase(&self, erasure: Erasure) -> Result<(), StoreError> {
        for hash in self.0.store.erase(erasure).await? {
            if let Err(error) = self.0.host.media.erase(&hash).await {
                tracing::error!("cannot erase the media {hash}: {error}");
            }
        }
        Ok(())
    }
}

async fn until_done(runtime: Arc<Runtime>, chat: ChatId, name: String) {
    let mut orders_done = runtime.orders_done.subscribe();
    while !runtime.store.timers(chat).await.is_ok_and(|timers| timers.iter().all(|timer| timer.name != name)) {
        // Either way it is time to look again.
        let _ = tokio::time::timeout(POLL, orders_done.changed()).await;
    }
}
