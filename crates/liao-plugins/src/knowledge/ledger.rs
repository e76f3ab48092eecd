//! What this node last saw in its own folder.
//!
//! The database is shared and the folder is not, so a file that is missing here may be another node's. Only one that
//! the ledger lists has been deleted. The ledger lies beside the folder, which may be read-only or deleted whole.

use std::{
    collections::BTreeMap,
    fs::{File, TryLockError},
    io::BufReader,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    error::{KnowledgeError, Result},
    folder::{self, Stamp},
};

const LEDGER: &str = "knowledge.json";
const LOCK: &str = "knowledge.lock";

/// A file as it was when it was last read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub stamp: Stamp,
    pub hash: String,
}

/// A base's files by name. One that is yet to be read has nothing.
pub(super) type Entries = BTreeMap<String, Option<Seen>>;

/// One process has it at a time, so that the bot and the command line do not both read a file. Its calls block.
pub(super) struct Ledger {
    pub bases: BTreeMap<String, Entries>,
    path: PathBuf,
    _lock: File,
}

impl Ledger {
    pub fn exists(home: &Path) -> bool {
        home.join(LEDGER).exists()
    }

    /// Takes it, unless someone else has it.
    pub fn take(home: &Path) -> Result<Option<Self>> {
        let lock_path = home.join(LOCK);
        let lock = File::create(&lock_path).map_err(KnowledgeError::about(&lock_path))?;
        // Where there are no locks, the worst is that a file is read twice.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Ok(None);
        }
        let path = home.join(LEDGER);
        // Without it, files are only hashed again.
        let bases = File::open(&path).ok().and_then(|file| serde_json::from_reader(BufReader::new(file)).ok());
        Ok(Some(Self { bases: bases.unwrap_or_default(), path, _lock: lock }))
    }

    /// The work of saving it as it is now.
    pub fn saver(&self) -> impl FnOnce() -> Result<()> + use<> {
        let mut bases = self.bases.clone();
        let path = self.path.clone();
        move || {
            bases.retain(|_, entries| !entries.is_empty());
            folder::write(&path, &*serde_json::to_vec(&bases).expect("names and numbers serialise"))
        }
    }
}
