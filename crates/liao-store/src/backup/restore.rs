//! Puts an archive back. Nothing changes until all of it has been checked and nothing stands in its way.

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
    sync::Arc,
};

use liao_core::{host::Blobs, store::StoreError};
use tokio::runtime::Handle;

use super::{
    checksum, copy,
    layout::{Contents, DATABASE, HOME, MEDIA, PINNED, Site, belongs_to},
    place::{self, Move},
    scratch::{INCOMING, Scratch},
};
use crate::{
    Progress, Role, Stage,
    files::{about, beside, create_folder, create_parents},
    postgres,
    runner::blocking,
    schema::MIGRATIONS,
    sql::{Result, Sql, params},
    sqlite::{self, Sqlite},
};

fn unpack(archive: File, folder: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(BufReader::with_capacity(1 << 16, archive)).entries()? {
        let mut entry = entry?;
        // Windows lets only administrators make one, and every Python plugin from Linux has some.
        if cfg!(windows) && entry.header().entry_type().is_symlink() {
            tracing::warn!("left out the symbolic link {}", entry.path()?.display());
            continue;
        }
        entry.unpack_in(folder)?;
    }
    Ok(())
}

/// An archive that has been checked and unpacked into a temporary folder.
pub struct Unpacked {
    folder: Scratch,
    messages: u64,
    progress: Progress,
}

impl Unpacked {
    /// Checks an archive, unpacks it under `home`, and brings its database up to date.
    pub async fn new(archive: &Path, home: &Path, progress: Progress) -> Result<Self> {
        let archive = archive.to_owned();
        let told = progress.clone();
        let (file, archive) = blocking(move || {
            let checked = File::open(&archive).and_then(|file| checksum::verify(&file, &told).map(|()| file));
            Ok((checked.map_err(about(&archive))?, archive))
        })
        .await?;
        // It is held here so that it also goes when this call is cancelled.
        let folder = create_folder(home).and_then(|()| Scratch::new(home, home)).map_err(about(home))?;
        progress(Stage::Unpacking, 0, 0);
        let path = folder.path().to_owned();
        let told = progress.clone();
        let messages = blocking(move || {
            let parts = [HOME, MEDIA, PINNED].into_iter().try_for_each(|part| create_folder(&path.join(part)));
            parts.and_then(|()| unpack(file, &path)).map_err(about(&archive))?;
            copy::messages(&mut Sqlite::writer(&path.join(DATABASE), Role::Visitor, MIGRATIONS, &told)?)
        });
        Ok(Self { messages: messages.await?, folder, progress })
    }

    /// The folder with the home's files, which the caller may edit before they are restored.
    pub fn home(&self) -> PathBuf {
        self.folder.path().join(HOME)
    }

    /// Restores a site, on which no bot may be running. Without `overwrite`, it refuses a database that holds data and
    /// files that differ. Files that the archive does not have stay as they are.
    pub async fn restore(self, site: &Site, overwrite: bool) -> Result<Contents> {
        let site = site.clone();
        blocking(move || {
            let database = site.sqlite_file()?;
            database.iter().try_for_each(|path| create_parents(path).map_err(about(path)))?;
            let mut moves = place::plan(&self.home(), &site.home).map_err(about(&site.home))?;
            moves.retain(|step| !belongs_to(database.as_deref(), &step.to));
            let may_replace = |holds_data| if overwrite { Ok(()) } else { refuse_to_overwrite(holds_data, &moves) };

            // The lock keeps a bot from starting on half of it.
            let (blobs, _lock) = match &database {
                Some(path) => (site.media.clone(), Some(self.replace_sqlite(path, may_replace)?)),
                None => (self.replace_postgres(&site, may_replace)?, None),
            };
            let media = self.restore_media(&*blobs).map_err(|error| StoreError::Failed(format!("media: {error}")))?;
            for (done, step) in (1..).zip(&moves) {
                step.make().map_err(about(&step.to))?;
                (self.progress)(Stage::RestoringFiles, done, moves.len() as u64);
            }
            let files = moves.iter().filter(|step| step.to.is_symlink() || !step.to.is_dir()).count() as u64;
            Ok(Contents { messages: self.messages, media, files, ..Contents::default() })
        })
        .await
    }

    fn replace_sqlite(&self, path: &Path, may_replace: impl Fn(bool) -> Result<()>) -> Result<File> {
        let lock = sqlite::lock_out_servers(path)?;
        // One that cannot be read may well be the reason for restoring, and may yet be mended.
        let holds_data =
            path.exists() && Sqlite::reader(path).and_then(|mut old| copy::holds_data(&mut old)) != Ok(false);
        may_replace(holds_data)?;

        let swap = || {
            let new = beside(path, INCOMING);
            let old = beside(path, ".replaced.bak");
            place::relocate(&self.folder.path().join(DATABASE), &new)?;
            for suffix in ["", "-wal", "-shm"] {
                let from = beside(path, suffix);
                let to = beside(&old, suffix);
                match (from.exists(), holds_data) {
                    (true, true) => fs::rename(from, to)?,
                    (true, false) => fs::remove_file(from)?,
                    (false, true) if to.exists() => fs::remove_file(to)?,
                    (false, _) => {}
                }
            }
            fs::rename(new, path)
        };
        swap().map_err(about(path)).map(|()| lock)
    }

    fn replace_postgres(&self, site: &Site, may_replace: impl Fn(bool) -> Result<()>) -> Result<Arc<dyn Blobs>> {
        let sqlite: &mut dyn Sql = &mut Sqlite::reader(&self.folder.path().join(DATABASE))?;
        let tables = copy::tables(sqlite)?;
        let opened = Handle::current().block_on(crate::open(&site.store, &site.home, Role::Visitor))?;
        let postgres: &mut dyn Sql = &mut postgres::connect(&site.store, &site.home)?;
        postgres.atomically(|postgres| {
            postgres.script("SET LOCAL idle_in_transaction_session_timeout = 0")?;
            postgres::exclude_nodes(postgres)?;
            may_replace(copy::holds_data(postgres)?)?;
            let names: Vec<_> = tables.iter().map(|table| table.name.as_str()).collect();
            postgres.script(&format!("TRUNCATE {}", names.join(", ")))?;
            copy::rows(sqlite, postgres, &tables, &self.progress)?;
            for table in tables.iter().filter(|table| table.has_id()) {
                let skip_used = format!("SELECT setval(pg_get_serial_sequence(?1, 'id'), max(id)) FROM {}", table.name);
                postgres.execute(&skip_used, params![&table.name])?;
            }
            postgres.script(&format!("ANALYZE {}", names.join(", ")))
        })?;
        Ok(opened.blobs().unwrap_or_else(|| site.media.clone()))
    }

    /// Stores the blobs oldest first, so that the cap evicts them in the same order as before.
    fn restore_media(&self, blobs: &dyn Blobs) -> io::Result<u64> {
        let mut all = Vec::new();
        for part in [MEDIA, PINNED] {
            for entry in fs::read_dir(self.folder.path().join(part))? {
                let entry = entry?;
                all.push((entry.metadata()?.modified()?, entry.file_name(), part));
            }
        }
        all.sort();
        for (done, (_, name, part)) in (1..).zip(&all) {
            let path = self.folder.path().join(part).join(name);
            let key = name.to_string_lossy();
            let bytes = fs::read(&path)?;
            Handle::current().block_on(async {
                blobs.put(&key, bytes.into()).await?;
                blobs.pin(&key, *part == PINNED).await
            })?;
            fs::remove_file(path)?;
            (self.progress)(Stage::RestoringMedia, done, all.len() as u64);
        }
        Ok(all.len() as u64)
    }
}

fn refuse_to_overwrite(holds_data: bool, moves: &[Move]) -> Result<()> {
    let files = moves.iter().filter(|step| step.overwrites).map(|step| step.to.display().to_string());
    let mut losses: Vec<_> =
        holds_data.then(|| "the database, which holds data".into()).into_iter().chain(files).collect();
    match losses.len() {
        0 => return Ok(()),
        count @ 12.. => losses.splice(10.., [format!("and {} more files", count - 10)]).for_each(drop),
        _ => {}
    }
    let losses = losses.join("\n  ");
    Err(StoreError::Failed(format!(
        "nothing was restored, since it would overwrite:\n  {losses}\nadd --force to do that"
    )))
}
