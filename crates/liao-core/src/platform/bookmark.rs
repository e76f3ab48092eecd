//! How far a platform's stream of events is in the store.

use std::time::Duration;

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesOrdered};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;

use crate::{platform::Stored, plugin::Kv, store::StoreError};

/// A busy stream's place is saved this often. What a crash replays of that time is known by its ids.
const BETWEEN_SAVES: Duration = Duration::from_millis(50);

/// The place from which a stream is resumed, also after a restart. It never passes an event that is not stored.
pub struct Bookmark<Place> {
    place: watch::Sender<Option<Place>>,
    ahead: FuturesOrdered<BoxFuture<'static, Result<Place, StoreError>>>,
}

impl<Place: Serialize + DeserializeOwned + Clone + Send + Sync + 'static> Bookmark<Place> {
    /// The one that is kept under `key`. One that cannot be read starts afresh.
    pub async fn load(kv: Kv, key: String) -> Self {
        let saved = kv.get::<Option<Place>>(&key).await;
        let saved = saved.inspect_err(|error| tracing::warn!("cannot read where {key} left off: {error}"));
        let (place, mut changes) = watch::channel(saved.ok().flatten().flatten());
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let place = changes.borrow_and_update().clone();
                if let Err(error) = kv.put(&key, &place).await {
                    tracing::debug!("cannot save where {key} left off: {error}");
                }
                tokio::time::sleep(BETWEEN_SAVES).await;
            }
        });
        Self { place, ahead: FuturesOrdered::new() }
    }

    /// The place of the last event that is stored with all before it.
    pub fn place(&self) -> Option<Place> {
        self.place.borrow().clone()
    }

    /// Moves it at once, as when a new stream begins.
    pub fn set(&mut self, place: Option<Place>) {
        self.ahead.clear();
        self.place.send_replace(place);
    }

    /// Has it move to `place` once that event is stored, or at its turn if the event left nothing to store.
    pub fn pass(&mut self, place: Place, stored: Option<Stored>) {
        let stored = futures::future::OptionFuture::from(stored);
        self.ahead.push_back(stored.map(|stored| stored.unwrap_or(Ok(())).map(|()| place)).boxed());
    }

    /// Moves it past all events so far, or up to the first that was not stored. It may be cancelled and called again.
    pub async fn catch_up(&mut self) -> Result<(), StoreError> {
        while let Some(stored) = self.ahead.next().await {
            self.place.send_replace(Some(stored.inspect_err(|_| self.ahead.clear())?));
        }
        Ok(())
    }

    /// Like [`catch_up`](Self::catch_up), but it resolves only with an error. Poll it beside the stream.
    pub async fn until_failure(&mut self) -> StoreError {
        match self.catch_up().await {
            Ok(()) => std::future::pending().await,
            Err(error) => error,
        }
    }
}
