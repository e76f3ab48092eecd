//! The copy of a SQLite file that is made before a migration. No erasure reaches it, so it is not kept for ever.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use crate::{files::beside, schema::MIGRATIONS, store::SqlStore};

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const BETWEEN_LOOKS: Duration = Duration::from_secs(3600);

pub(crate) fn path(database: &Path, version: i64) -> PathBuf {
    beside(database, &format!(".v{version}.bak"))
}

/// Removes the copies that have had their time, now and for as long as `store` lasts.
pub(crate) fn expire_while_open(database: PathBuf, store: &Arc<SqlStore>) {
    let mut copies: Vec<_> = (1..MIGRATIONS.len() as i64).map(|version| path(&database, version)).collect();
    let store = Arc::downgrade(store);
    tokio::spawn(async move {
        while store.strong_count() > 0 && !copies.is_empty() {
            copies.iter().for_each(|copy| remove_if_expired(copy));
            copies.retain(|copy| copy.exists());
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    });
}

fn remove_if_expired(copy: &Path) {
    let age = fs::metadata(copy).and_then(|copy| copy.modified()).ok().and_then(|made| made.elapsed().ok());
    if age.is_some_and(|age| age >= KEPT_FOR) {
        match fs::remove_file(copy) {
            Ok(()) => tracing::info!("removed {}, a week after the upgrade", copy.display()),
            Err(error) => tracing::warn!("cannot remove {}: {error}", copy.display()),
        }
    }
}
