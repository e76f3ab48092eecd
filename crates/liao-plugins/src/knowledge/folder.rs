//! The folder `knowledge/` on this node's disk. All calls here block.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{
    error::{KnowledgeError, Result},
    names::{self, BaseName},
};

/// The folder in the home that holds the bases.
pub const FOLDER: &str = "knowledge";
/// The most files in one base.
const MOST_FILES: usize = 100_000;

/// Changes whenever a file does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub bytes: u64,
    modified_nanos: u64,
}

impl Stamp {
    fn of(metadata: &fs::Metadata) -> Self {
        let age = metadata.modified().ok().and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self { bytes: metadata.len(), modified_nanos: age.unwrap_or_default().as_nanos() as u64 }
    }
}

#[derive(Debug, Clone, Hash)]
pub(super) struct LocalFile {
    pub path: PathBuf,
    pub stamp: Stamp,
    /// A checked-out repository can hold a link to the settings, so such a link is not followed.
    pub links_outside: bool,
}

/// Files by their path below a folder, with `/` between its parts.
pub(super) type Listing = BTreeMap<String, LocalFile>;

#[derive(Debug, Clone)]
pub(super) struct Folder {
    pub home: PathBuf,
}

impl Folder {
    pub fn root(&self) -> PathBuf {
        self.home.join(FOLDER)
    }

    pub fn of(&self, base: &BaseName) -> PathBuf {
        self.root().join(&**base)
    }

    /// The bases that have a folder here.
    pub fn bases(&self) -> Result<Vec<BaseName>> {
        let root = self.root();
        let entries = entries(&root).map_err(KnowledgeError::about(&root))?;
        let folders = entries.iter().filter(|entry| entry.path().is_dir());
        Ok(folders.filter_map(|entry| BaseName::new(entry.file_name().to_str()?).ok()).collect())
    }

    /// Deletes a file, and the folders within its base that it leaves empty.
    pub fn delete(&self, base: &BaseName, file: &Path) -> Result<()> {
        fs::remove_file(file).map_err(KnowledgeError::about(file))?;
        let base = self.of(base);
        let _ = file.ancestors().skip(1).take_while(|folder| *folder != base).try_for_each(fs::remove_dir);
        Ok(())
    }
}

/// The files below a folder, which need not exist. It fails rather than miss one, which would count as deleted.
pub(super) fn list(top: &Path) -> Result<Listing> {
    let real_top = top.canonicalize().unwrap_or_else(|_| top.to_owned());
    let mut listing = Listing::new();
    let mut folders = vec![(String::new(), top.to_owned())];
    while let Some((prefix, folder)) = folders.pop() {
        for entry in entries(&folder).map_err(KnowledgeError::about(&folder))? {
            let name = names::as_text(&entry.file_name());
            if names::is_skipped(&name) {
                continue;
            }
            let path = entry.path();
            let own = match entry.metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                own => own.map_err(KnowledgeError::about(&path))?,
            };
            if own.is_dir() {
                folders.push((format!("{prefix}{name}/"), path));
                continue;
            }
            let links_outside = own.is_symlink() && !path.canonicalize().is_ok_and(|real| real.starts_with(&real_top));
            let metadata = if own.is_symlink() && !links_outside { fs::metadata(&path).unwrap_or(own) } else { own };
            if metadata.is_file() || links_outside {
                listing
                    .insert(format!("{prefix}{name}"), LocalFile { path, stamp: Stamp::of(&metadata), links_outside });
            }
            if listing.len() > MOST_FILES {
                return Err(KnowledgeError::TooManyFiles(MOST_FILES));
            }
        }
    }
    Ok(listing)
}

fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.collect(),
    }
}

/// Writes a file in one step, so that nobody reads half of it.
pub(super) fn write(path: &Path, mut content: impl io::Read) -> Result<()> {
    let mut write = || {
        let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        io::copy(&mut content, &mut draft)?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(KnowledgeError::about(path))
}

/// The SHA-256 of a file.
pub(super) fn hash(path: &Path) -> io::Result<String> {
    use io::BufRead;
    use sha2::Digest;

    let mut file = io::BufReader::with_capacity(1 << 16, fs::File::open(path)?);
    let mut hasher = sha2::Sha256::new();
    while let block @ [_, ..] = file.fill_buf()? {
        hasher.update(block);
        let length = block.len();
        file.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// Does `work` on a thread that may block.
pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}
