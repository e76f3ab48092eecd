//! The temporary folder of a backup or a restore. It holds a copy of everything, so one that a kill left is removed.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempDir};

use crate::{
    Location, StoreSettings,
    files::{beside, private_file, scratch_folder},
    sqlite::lock_out_servers,
};

/// Starts the folder's name.
const FOLDER: &str = "liao-backup-unfinished-";
/// Starts the name of a file in the home that holds the path of a folder elsewhere.
const POINTER: &str = "liao-backup-elsewhere-";
/// The file in the folder that is locked while it is in use. The lock ends with its process, however that ends.
const LOCK: &str = "lock";
/// Ends the name of a restored SQLite file until it takes the database's place.
pub(super) const INCOMING: &str = ".new.bak";

pub(super) struct Scratch {
    // Fields drop in this order.
    _lock: File,
    folder: TempDir,
    _pointer: Option<NamedTempFile>,
}

impl Scratch {
    /// A new folder in `parent`, which the next run in `home` finds if this one is killed.
    pub fn new(parent: &Path, home: &Path) -> io::Result<Self> {
        remove_folders_in(parent);
        let folder = scratch_folder(parent, FOLDER)?;
        let lock = private_file().open(folder.path().join(LOCK))?;
        // Some network drives have no locks. Nothing is then removed from them either.
        let _ = lock.lock();
        // A home that cannot be written to can still be backed up.
        let pointer = point_to(folder.path(), home).ok();
        Ok(Self { _lock: lock, folder, _pointer: pointer })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn point_to(folder: &Path, home: &Path) -> io::Result<NamedTempFile> {
    let mut pointer = tempfile::Builder::new().prefix(POINTER).tempfile_in(home)?;
    pointer.write_all(folder.to_string_lossy().as_bytes())?;
    Ok(pointer)
}

/// Removes what killed backups and restores of this home have left. Those that are at work are left alone.
pub fn remove_leftovers(home: &Path, store: &StoreSettings) {
    remove_folders_in(home);
    for pointer in entries_starting(POINTER, home) {
        let Ok(folder) = fs::read_to_string(&pointer).map(PathBuf::from) else { continue };
        folder.parent().into_iter().for_each(remove_folders_in);
        if !folder.exists() {
            report(&pointer, fs::remove_file(&pointer));
        }
    }
    if let Ok(Location::Sqlite(database)) = store.location(home)
        && let Ok(database) = database.canonicalize()
        && let incoming = beside(&database, INCOMING)
        && incoming.exists()
        && let Ok(_no_restore) = lock_out_servers(&database)
    {
        report(&incoming, fs::remove_file(&incoming));
    }
}

fn remove_folders_in(parent: &Path) {
    for folder in entries_starting(FOLDER, parent).filter(|folder| !folder.is_symlink()) {
        if private_file().open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            report(&folder, fs::remove_dir_all(&folder));
        }
    }
}

fn entries_starting(prefix: &'static str, folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix)).map(|entry| entry.path())
}

fn report(leftover: &Path, removed: io::Result<()>) {
    match removed {
        Ok(()) => tracing::info!("removed {}, which an interrupted backup or restore had left", leftover.display()),
        Err(error) => tracing::warn!("cannot remove {}: {error}", leftover.display()),
    }
}
