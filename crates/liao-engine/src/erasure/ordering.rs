//! Gives orders to erase, for any chat of any node.

use std::sync::Arc;

use futures::future::BoxFuture;
use liao_core::{
    async_trait,
    erasure::{Erased, ErasureCause},
    ids::AccountId,
    store::{Erasure, StoreError},
};

use super::{erasers, stored::StoredData};
use crate::services::Services;

/// The way of an order to its chat.
#[async_trait]
pub trait ErasureOrders: Send + Sync {
    /// Whether this node serves the account.
    fn serves(&self, account: &AccountId) -> bool;

    /// Stores the order, and returns what resolves once it is done.
    async fn give(&self, erased: Erased) -> Result<BoxFuture<'static, ()>, StoreError>;
}

pub struct Erasures {
    pub services: Arc<Services>,
    pub stored: StoredData,
    pub orders: Arc<dyn ErasureOrders>,
}

impl Erasures {
    /// Stores the order, and returns what resolves once it is done.
    pub async fn order(&self, mut erased: Erased) -> Result<BoxFuture<'static, ()>, StoreError> {
        let served = self.orders.serves(&erased.chat.account);
        // Otherwise the log may lose what the links start from before the order is carried out.
        if !served || matches!(erased.cause, ErasureCause::Expired(_)) {
            erased = self.services.store.trace(erased).await?;
        }
        let done = self.orders.give(erased.clone()).await?;
        if !served {
            // Only the transcript has to wait for the account. Erasers that fail now are called again then.
            erasers::call_all(&self.services.registry, &erased).await;
            self.stored.erase(Erasure::Traced(Box::new(erased))).await?;
        }
        Ok(done)
    }
}
