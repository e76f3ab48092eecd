//! Blobs as files in one folder.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::host::{BlobInfo, Blobs, check_blob_key};
use tempfile::NamedTempFile;

use crate::{blocking::blocking, buffer};

/// A file that is still half-written after this long was left by a crash.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
const UNFINISHED: &str = ".unfinished-";
const PIN: &str = "pin";

/// Each blob is a file named by its key. An empty file of the same name with `.pin` marks it as pinned.
#[derive(Debug, Clone)]
pub struct DiskBlobs {
    folder: PathBuf,
}

impl DiskBlobs {
    /// The blobs in `folder`, which is created when the first is stored.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    fn path(&self, key: &str) -> io::Result<PathBuf> {
        check_blob_key(key).map(|()| self.folder.join(key))
    }
}

#[async_trait]
impl Blobs for DiskBlobs {
    async fn put(&self, key: &str, bytes: Bytes) -> io::Result<()> {
        let path = self.path(key)?;
        let folder = self.folder.clone();
        blocking(move || {
            fs::create_dir_all(&folder)?;
            let mut file = NamedTempFile::with_prefix_in(UNFINISHED, folder)?;
            file.write_all(&bytes)?;
            file.as_file().sync_data()?;
            file.persist(path)?;
            Ok(())
        })
        .await
    }

    async fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        let path = self.path(key)?;
        let read = |file: File| file.metadata().and_then(|metadata| buffer::read(file, metadata.len()));
        blocking(move || if_present(File::open(path).and_then(read))).await
    }

    async fn info(&self, key: &str) -> io::Result<Option<BlobInfo>> {
        let path = self.path(key)?;
        let key = key.to_owned();
        blocking(move || if_present(describe(&path, key))).await
    }

    async fn pin(&self, key: &str, pinned: bool) -> io::Result<()> {
        let path = self.path(key)?;
        blocking(move || {
            let mark = path.with_extension(PIN);
            if pinned && path.exists() { fs::write(mark, []) } else { remove(&mark) }
        })
        .await
    }

    async fn delete(&self, key: &str) -> io::Result<()> {
        let path = self.path(key)?;
        blocking(move || remove(&path.with_extension(PIN)).and_then(|()| remove(&path))).await
    }

    async fn list(&self) -> io::Result<Vec<BlobInfo>> {
        let folder = self.folder.clone();
        blocking(move || {
            let mut blobs = Vec::new();
            for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if check_blob_key(&name).is_ok() {
                    blobs.extend(if_present(describe(&entry.path(), name))?);
                } else if name.starts_with(UNFINISHED) && is_abandoned(&entry) {
                    remove(&entry.path())?;
                }
            }
            Ok(blobs)
        })
        .await
    }
}

fn is_abandoned(entry: &fs::DirEntry) -> bool {
    let written = entry.metadata().and_then(|metadata| metadata.modified());
    written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
}

fn describe(path: &Path, key: String) -> io::Result<BlobInfo> {
    let metadata = fs::metadata(path)?;
    let stored_at = metadata.modified()?.try_into().map_err(io::Error::other)?;
    Ok(BlobInfo { key, size: metadata.len(), pinned: path.with_extension(PIN).try_exists()?, stored_at })
}

fn remove(path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path)).map(drop)
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
