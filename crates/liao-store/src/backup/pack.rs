//! Makes an archive.

use std::{
    fs,
    io::{self, BufWriter, ErrorKind, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::{ambient_authority, fs::Dir};
use liao_core::{host::Blobs, store::StoreError};
use tar::{Builder, EntryType, Header};
use tokio::runtime::Handle;

use super::{
    checksum::Summing,
    copy,
    layout::{BACKUP_PREFIX, Contents, DATABASE, FORMAT, HOME, MEDIA, PINNED, Site, belongs_to},
    salvage::salvage,
    scratch::{Scratch, remove_leftovers},
};
use crate::{
    Progress, Role, Stage, damage,
    files::{about, beside, private_file},
    runner::blocking,
    schema::MIGRATIONS,
    sql::{Result, Sql},
    sqlite::{self, Sqlite},
};

/// Folders that lie deeper than this are left out.
const DEPTH: usize = 100;
/// Holds what `npx` and `uvx` have downloaded for MCP servers, and will download again.
const MCP_CACHE: &str = "mcp-cache";
/// The folder in the home that holds the log on Windows. Backups leave it out, so a restore does not overwrite it.
pub const LOGS: &str = "logs";

/// Writes everything of a site, which may be in use, to a file that only its owner can read. It appears whole or not
/// at all, and replaces what was there.
pub async fn backup(site: &Site, archive: &Path, progress: Progress) -> Result<Contents> {
    let archive = std::path::absolute(archive).map_err(about(archive))?;
    let folder = archive.parent().unwrap_or(&archive);
    let folder = folder.canonicalize().map_err(about(folder))?;
    let archive = folder.join(archive.file_name().unwrap_or_default());
    remove_leftovers(&site.home, &site.store);
    // It is held here so that it also goes when this call is cancelled.
    let scratch_guard = Scratch::new(&folder, &site.home).map_err(about(&folder))?;
    let scratch = scratch_guard.path().to_owned();
    let snapshot = scratch.join(DATABASE);
    let database = site.sqlite_file()?;
    let opened = match &database {
        Some(file) if !file.exists() => {
            return Err(StoreError::Failed(format!("there is no database at {}", file.display())));
        }
        Some(_) => None,
        None => Some(crate::open_with_progress(&site.store, &site.home, Role::Visitor, progress.clone()).await?),
    };
    if let Some(opened) = &opened {
        let snapshot = snapshot.clone();
        let progress = progress.clone();
        opened.store.runner.read(move |postgres| download(postgres, &snapshot, &progress)).await?;
    }

    let blobs = opened.and_then(|opened| opened.blobs()).unwrap_or_else(|| site.media.clone());
    let home = site.home.canonicalize().map_err(about(&site.home))?;
    blocking(move || {
        let damage = match &database {
            Some(database) => copy_sqlite(database, &snapshot, &progress)?,
            None => None,
        };
        let messages = copy::messages(&mut Sqlite::reader(&snapshot)?)?;
        let contents = Contents { messages, damage, ..Contents::default() };
        let draft = scratch.join("archive");
        let write = || {
            let file = private_file().open(&draft)?;
            let tar = Builder::new(Summing::new(BufWriter::with_capacity(1 << 16, &file)));
            let mut packer = Packer { tar, contents, progress, home, database, own: [archive.clone(), scratch] };
            packer.pack(&snapshot, &blobs)?;
            packer.tar.into_inner()?.finish()?;
            file.sync_all()?;
            if packer.contents.damage.is_some() {
                packer.contents.earlier_archive = keep_earlier(&archive)?;
            }
            fs::rename(&draft, &archive).map(|()| packer.contents)
        };
        write().map_err(about(&archive))
    })
    .await
}

/// Makes a sound copy of a SQLite file. If that is damaged, returns what could not be read.
fn copy_sqlite(database: &Path, copy: &Path, progress: &Progress) -> Result<Option<Vec<String>>> {
    progress(Stage::CopyingDatabase, 0, 0);
    let copied = sqlite::snapshot(database, copy).and_then(|()| {
        // Some damage is copied without a word.
        progress(Stage::CheckingDatabase, 0, 0);
        damage::examine(&mut Sqlite::reader(copy)?)
    });
    if !matches!(copied, Err(StoreError::Damaged(_))) {
        return copied.map(|()| None);
    }
    progress(Stage::Salvaging, 0, 0);
    fs::remove_file(copy).map_err(about(copy))?;
    salvage(database, copy, progress).map(Some)
}

/// Sets an archive aside, once, so that a nightly backup of a damaged database does not replace the last whole one.
fn keep_earlier(archive: &Path) -> io::Result<Option<PathBuf>> {
    let kept = beside(archive, ".before-damage");
    if archive.exists() && !kept.exists() {
        fs::rename(archive, &kept)?;
    }
    Ok(kept.exists().then_some(kept))
}

/// Copies PostgreSQL, as it is at one moment, to a new SQLite file.
fn download(postgres: &mut dyn Sql, path: &Path, progress: &Progress) -> Result<()> {
    let sqlite: &mut dyn Sql = &mut Sqlite::writer(path, Role::Visitor, MIGRATIONS, progress)?;
    let tables = copy::tables(sqlite)?;
    sqlite.atomically(|sqlite| {
        postgres.atomically(|postgres| {
            postgres.script(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
                 SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL enable_seqscan = on",
            )?;
            copy::rows(postgres, sqlite, &tables, progress)
        })
    })
}

struct Packer<W: Write> {
    tar: Builder<W>,
    contents: Contents,
    progress: Progress,
    home: PathBuf,
    database: Option<PathBuf>,
    /// The archive and the folder in which it is made.
    own: [PathBuf; 2],
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header
}

impl<W: Write> Packer<W> {
    fn pack(&mut self, snapshot: &Path, blobs: &Arc<dyn Blobs>) -> io::Result<()> {
        self.tar.append_data(&mut header(EntryType::Regular, 0o600, 0), FORMAT, io::empty())?;
        (self.progress)(Stage::WritingDatabase, 0, 0);
        self.add_file(DATABASE.as_ref(), fs::File::open(snapshot)?)?;
        self.add_media(&**blobs)?;
        self.add_home()
    }

    fn add_media(&mut self, blobs: &dyn Blobs) -> io::Result<()> {
        let runtime = Handle::current();
        let mut all = runtime.block_on(blobs.list())?;
        all.sort_by_key(|blob| blob.stored_at);
        for blob in &all {
            // It may have been evicted since.
            let Some(bytes) = runtime.block_on(blobs.get(&blob.key))? else { continue };
            let mut header = header(EntryType::Regular, 0o600, bytes.len() as u64);
            header.set_mtime(blob.stored_at.as_second().max(0) as u64);
            let name = Path::new(if blob.pinned { PINNED } else { MEDIA }).join(&blob.key);
            self.tar.append_data(&mut header, name, &*bytes)?;
            self.contents.media += 1;
            (self.progress)(Stage::WritingMedia, self.contents.media, all.len() as u64);
        }
        Ok(())
    }

    /// Links directly in the home are the operator's, and are followed. Deeper ones may be a model's, and stay links.
    fn add_home(&mut self) -> io::Result<()> {
        for entry in fs::read_dir(&self.home)? {
            let path = PathBuf::from(entry?.file_name());
            let full = self.home.join(&path);
            let is_backup = path.to_string_lossy().starts_with(BACKUP_PREFIX);
            let is_cache = path == Path::new(MCP_CACHE) || (cfg!(windows) && path == Path::new(LOGS));
            if is_backup
                || is_cache
                || path == Path::new(MEDIA)
                || self.is_excluded(full.canonicalize().as_ref().unwrap_or(&full))
            {
                continue;
            }
            let found = fs::metadata(&full).and_then(|metadata| match metadata {
                _ if metadata.is_dir() => Dir::open_ambient_dir(&full, ambient_authority()).map(Found::Folder),
                _ if metadata.is_file() => fs::File::open(&full).map(Found::File),
                _ => Ok(Found::Other),
            });
            self.add(&path, found)?;
        }
        Ok(())
    }

    fn is_excluded(&self, full: &Path) -> bool {
        self.own.iter().any(|own| own == full) || belongs_to(self.database.as_deref(), full)
    }

    fn add(&mut self, path: &Path, found: io::Result<Found>) -> io::Result<()> {
        let name = Path::new(HOME).join(path);
        match found {
            Ok(Found::File(file)) => self.add_file(&name, file)?,
            Ok(Found::Link(target)) => self.tar.append_link(&mut header(EntryType::Symlink, 0o700, 0), name, target)?,
            Ok(Found::Folder(folder)) => {
                self.tar.append_data(&mut header(EntryType::Directory, 0o700, 0), name, io::empty())?;
                return self.add_folder(path, &folder);
            }
            Ok(Found::Other) => return Ok(()),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) => {
                self.contents.left_out.push(format!("{}: {error}", path.display()));
                return Ok(());
            }
        }
        self.contents.files += 1;
        (self.progress)(Stage::WritingFiles, self.contents.files, 0);
        Ok(())
    }

    fn add_folder(&mut self, path: &Path, folder: &Dir) -> io::Result<()> {
        let entries = match folder.entries() {
            Ok(entries) if path.components().count() < DEPTH => entries,
            Ok(_) => return self.add(path, Err(io::Error::other("it lies too deep"))),
            Err(error) => return self.add(path, Err(error)),
        };
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            let path = path.join(&name);
            if self.is_excluded(&self.home.join(&path)) {
                continue;
            }
            let found = entry.file_type().and_then(|kind| match kind {
                _ if kind.is_symlink() => folder.read_link_contents(&name).map(Found::Link),
                _ if kind.is_dir() => folder.open_dir(&name).map(Found::Folder),
                _ if kind.is_file() => folder.open(&name).map(|file| Found::File(file.into_std())),
                _ => Ok(Found::Other),
            });
            self.add(&path, found)?;
        }
        Ok(())
    }

    fn add_file(&mut self, name: &Path, file: fs::File) -> io::Result<()> {
        let metadata = file.metadata()?;
        let mut header = header(EntryType::Regular, 0, 0);
        header.set_metadata(&metadata);
        header.set_mode(header.mode()? & 0o700 | 0o600);
        // A file that changes meanwhile must still have the size that its header gives.
        self.tar.append_data(&mut header, name, file.chain(io::repeat(0)).take(metadata.len()))
    }
}

enum Found {
    File(fs::File),
    Folder(Dir),
    Link(PathBuf),
    /// A socket, a pipe or a device.
    Other,
}
