//! Opens a database of either kind.

use std::{path::Path, sync::Arc};

use liao_core::{
    host::Blobs,
    ids::{AccountId, ChatId, ChatKey, Seq},
    message::Message,
    store::{Store, StoreError},
};

use crate::{
    checkpoints::Checkpoints,
    damage, files, postgres,
    progress::{Progress, progress_lines},
    runner::{Connect, Runner, blocking},
    schema,
    settings::{Location, Role, StoreSettings},
    sqlite::Sqlite,
    store::SqlStore,
    tables, upgrade_copy,
};

/// An open database.
#[derive(Clone)]
pub struct Database {
    pub(crate) store: Arc<SqlStore>,
    blobs: Option<Arc<dyn Blobs>>,
}

/// Opens the database that `settings` name, creating or migrating it as needed. Relative paths start at `home`.
/// A migration logs how far it is.
pub async fn open(settings: &StoreSettings, home: &Path, role: Role) -> Result<Database, StoreError> {
    open_with_progress(settings, home, role, progress_lines(|line| tracing::info!("{line}"))).await
}

/// Like [`open`], but a migration tells `progress` how far it is.
pub async fn open_with_progress(
    settings: &StoreSettings,
    home: &Path,
    role: Role,
    progress: Progress,
) -> Result<Database, StoreError> {
    let pool_size = settings.pool_size.get();
    match settings.location(home)? {
        Location::Memory => Ok(Database::memory()),
        Location::Sqlite(path) => {
            let file = path.clone();
            let sqlite = blocking(move || Sqlite::writer(&file, role, schema::MIGRATIONS, &progress)).await?;
            let real_file = path.canonicalize().map_err(files::about(&path))?;
            let connect: Connect = Box::new(move || Ok(Box::new(Sqlite::reader(&path)?)));
            let checkpoints = Checkpoints::new(real_file.clone());
            let store = SqlStore::new(sqlite, |writer| {
                Runner::threaded(writer.with_checkpoints(checkpoints), pool_size, connect)
            })?;
            if role == Role::Server {
                upgrade_copy::expire_while_open(real_file, &store);
            }
            Ok(Database { store, blobs: None })
        }
        Location::Postgres => {
            let store = postgres::open(settings, home, role, progress).await?;
            Ok(Database { blobs: Some(Arc::new(postgres::SharedBlobs(store.clone()))), store })
        }
    }
}

impl Database {
    /// An empty database in memory. It runs on its caller's thread and sets no timer, so it suits a paused clock.
    pub fn memory() -> Self {
        let inline = |sqlite| SqlStore::new(sqlite, |writer| Ok(Runner::Inline(Box::new(writer.into()))));
        let store = Sqlite::memory().and_then(inline).expect("SQLite in memory fails only when memory has run out");
        Self { store, blobs: None }
    }

    /// The store.
    pub fn store(&self) -> Arc<dyn Store> {
        self.store.clone()
    }

    /// Reads all of the database, and fails with [`StoreError::Damaged`] if a part is.
    pub async fn examine(&self) -> Result<(), StoreError> {
        self.store.runner.read(damage::examine).await
    }

    /// The accounts that have a chat with this key.
    pub async fn accounts_in(&self, key: &ChatKey) -> Result<Vec<AccountId>, StoreError> {
        let key = key.clone();
        self.store.runner.read(move |sql| tables::chats::accounts_in(sql, &key)).await
    }

    /// The next `limit` messages of a chat's log after a position, oldest first, whatever their outcome.
    pub async fn log_after(&self, chat: &ChatId, after: Seq, limit: usize) -> Result<Vec<Message>, StoreError> {
        let chat = chat.clone();
        self.store
            .runner
            .read(move |sql| tables::log::after(sql, &chat, after, limit))
            .await
            .map(|rows| rows.into_iter().map(|(_, message)| message).collect())
    }

    /// The place for media that all nodes share. Only PostgreSQL has one.
    pub fn blobs(&self) -> Option<Arc<dyn Blobs>> {
        self.blobs.clone()
    }
}
