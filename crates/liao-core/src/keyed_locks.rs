//! A lock for each key that someone is waiting for.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use tokio::sync::{Mutex, OwnedMutexGuard};

/// Locks that are granted in the order in which they were asked for.
pub struct KeyedLocks<Key>(parking_lot::Mutex<HashMap<Key, Weak<Mutex<()>>>>);

impl<Key> Default for KeyedLocks<Key> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<Key: Clone + Eq + Hash> KeyedLocks<Key> {
    /// Waits for the lock of `key`.
    pub async fn lock(&self, key: &Key) -> OwnedMutexGuard<()> {
        self.lock_for(key).lock_owned().await
    }

    fn lock_for(&self, key: &Key) -> Arc<Mutex<()>> {
        let mut locks = self.0.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(key).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(key.clone(), Arc::downgrade(&lock));
        lock
    }
}
