//! The folder that holds the settings, the database, plugins and the workspace.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

/// The folder in the home that holds personas.
pub(crate) const PERSONAS: &str = "personas";
/// Starts the name of a file that is being saved.
const DRAFT: &str = ".liao-draft-";

/// A bot's home folder. Relative paths in the settings start here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home(PathBuf);

impl Home {
    /// The home at `path`, which need not exist yet.
    pub fn at(path: impl AsRef<Path>) -> io::Result<Self> {
        std::path::absolute(path).map(Self)
    }

    /// The home in the platform's data folder, such as `~/.local/share/liao`.
    pub fn standard() -> io::Result<Self> {
        let data = dirs::data_dir().ok_or_else(|| io::Error::other("this user has no data folder; pass --home"))?;
        Self::at(data.join("liao"))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Its `liao.toml`.
    pub fn settings_file(&self) -> PathBuf {
        self.0.join("liao.toml")
    }

    /// Removes what killed saves of the settings and of personas have left. A draft of the settings holds the keys.
    pub fn remove_drafts(&self) {
        let settings = self.settings_file().canonicalize().unwrap_or_default();
        [self.path(), &self.0.join(PERSONAS)].into_iter().chain(settings.parent()).for_each(remove_drafts_in);
    }

    /// Creates the folder if needed, and closes it to everyone but its owner.
    pub fn prepare(&self) -> anyhow::Result<()> {
        fs::create_dir_all(&self.0).map_err(|error| anyhow::anyhow!("cannot create {}: {error}", self.0.display()))?;
        #[cfg(unix)]
        if let Err(error) = close_to_others(&self.0) {
            tracing::warn!("other users may be able to read {}: {error}", self.0.display());
        }
        Ok(())
    }
}

#[cfg(unix)]
fn close_to_others(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    const STICKY: u32 = 0o1000;
    match fs::metadata(folder)?.permissions().mode() {
        mode if mode & 0o077 == 0 => Ok(()),
        mode if mode & STICKY != 0 => Err(io::Error::other("it is a shared folder; give liao one of its own")),
        mode => fs::set_permissions(folder, fs::Permissions::from_mode(mode & !0o077)),
    }
}

/// Replaces a file in one step with one that only its owner can read. A symlink stays, and its target is replaced.
pub(crate) fn write_private(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        draft_of(&target, text.as_bytes())?.persist(&target)?;
        Ok(())
    };
    write().map_err(|error| anyhow::anyhow!("cannot write {}: {error}", path.display()))
}

/// Like [`write_private`], but it fails with `AlreadyExists` rather than replace anything.
pub(crate) fn create_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    draft_of(path, bytes)?.persist_noclobber(path)?;
    Ok(())
}

fn draft_of(target: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    remove_drafts_in(folder);
    let mut file = tempfile::Builder::new().prefix(DRAFT).tempfile_in(folder)?;
    // Where there are no locks, no draft is removed either.
    let _ = file.as_file().lock();
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// A draft is locked while its process writes it.
fn remove_drafts_in(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for draft in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT)) {
        let is_abandoned = fs::File::open(draft.path()).is_ok_and(|file| file.try_lock().is_ok());
        if is_abandoned && let Err(error) = fs::remove_file(draft.path()) {
            tracing::warn!("cannot remove {}: {error}", draft.path().display());
        }
    }
}
