//! What an operator does with bases, from the command line or the dashboard.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use liao_core::{
    bot::Clock,
    host::Documents,
    store::{FileState, KnowledgeFile, KnowledgeStore},
};

use super::{
    error::{KnowledgeError, Result},
    folder::{self, Folder, blocking},
    names::{self, BaseName},
    reading::FileReader,
    sync::{OnProgress, Syncer},
};

/// The knowledge bases of one home. It works beside a running bot.
#[derive(Clone)]
pub struct Bases {
    pub(super) folder: Folder,
    pub(super) reader: FileReader,
}

impl Bases {
    /// The bases whose folders lie in `home`.
    pub fn new(home: &Path, store: Arc<dyn KnowledgeStore>, documents: Arc<dyn Documents>, clock: Clock) -> Self {
        Self { folder: Folder { home: home.to_owned() }, reader: FileReader::new(store, documents, clock) }
    }

    /// Those that have a folder here, or files from any node.
    pub async fn names(&self) -> Result<BTreeSet<String>> {
        let folder = self.folder.clone();
        let here = blocking(move || folder.bases()).await?;
        Ok(self.reader.store.bases().await?.into_iter().chain(here.iter().map(|base| base.to_string())).collect())
    }

    /// Fails unless there is such a base.
    pub async fn existing(&self, name: &str) -> Result<BaseName> {
        match self.names().await?.contains(name) {
            true => BaseName::new(name),
            false => Err(KnowledgeError::NoSuchBase(name.to_owned())),
        }
    }

    /// A base's files, by name.
    pub async fn files(&self, base: &str) -> Result<Vec<KnowledgeFile>> {
        let mut files = self.reader.store.files(base).await?;
        files.retain(|file| file.state != FileState::Removed);
        Ok(files)
    }

    /// Brings every base in step, and returns why some are not. Returns nothing if another process is at it.
    pub async fn try_sync(&self, on_progress: OnProgress<'_>) -> Result<Option<Vec<KnowledgeError>>> {
        let Some(mut syncer) = Syncer::try_start(&self.folder, &self.reader).await? else { return Ok(None) };
        let mut problems = Vec::new();
        for base in syncer.bases().await? {
            problems.extend(syncer.run(&base, on_progress).await.err());
        }
        Ok(Some(problems))
    }

    /// Waits until no other process is reading files, and keeps them from it for as long as the result lives.
    pub async fn hold(&self) -> Result<Syncer> {
        loop {
            match Syncer::try_start(&self.folder, &self.reader).await? {
                Some(syncer) => return Ok(syncer),
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    /// Copies a file, or a folder with all below it, into a base's folder. Returns the files' names there. Nothing is
    /// copied if a different file has one of those names, unless it is to be replaced.
    pub async fn copy_in(&self, base: &BaseName, source: &Path, replace: bool) -> Result<Vec<String>> {
        let folder = self.folder.clone();
        let target = self.folder.of(base);
        let source = source.to_owned();
        blocking(move || {
            let files = files_at(&source, &folder, &target)?;
            let mut changed = Vec::new();
            for (name, from) in &files {
                let hash = folder::hash(from).map_err(KnowledgeError::about(from))?;
                match folder::hash(&target.join(name)) {
                    Ok(known) if known == hash => {}
                    Ok(_) if !replace => return Err(KnowledgeError::NameTaken(name.clone())),
                    _ => changed.push((name, from)),
                }
            }
            for (name, from) in changed {
                folder::write(&target.join(name), fs::File::open(from).map_err(KnowledgeError::about(from))?)?;
            }
            Ok(files.into_iter().map(|(name, _)| name).collect())
        })
        .await
    }

    /// Removes a file, a folder or what was saved from below an address, on all nodes. Returns how many files went.
    pub async fn remove(&self, base: &BaseName, what: &str) -> Result<usize> {
        let below = format!("{}/", what.trim_end_matches('/'));
        let is_meant = |text: &str| text == what || text.starts_with(&below);
        match self.remove_where(base, |name, address| is_meant(name) || address.is_some_and(is_meant)).await? {
            0 => Err(KnowledgeError::NoSuchFile(what.to_owned())),
            removed => Ok(removed),
        }
    }

    /// Removes a base. If its folder is a link, only the link goes. Returns how many files it had.
    pub async fn remove_base(&self, base: &BaseName) -> Result<usize> {
        let path = self.folder.of(base);
        if path.exists() {
            blocking(move || fs::remove_dir_all(&path).map_err(KnowledgeError::about(&path))).await?;
        }
        self.remove_where(base, |_, _| true).await
    }

    /// Removes the files whose name and address pass a test.
    pub(super) async fn remove_where(
        &self,
        base: &BaseName,
        is_meant: impl Fn(&str, Option<&str>) -> bool,
    ) -> Result<usize> {
        let mut stored = self.files(base).await?;
        stored.retain(|file| is_meant(&file.name, file.address.as_deref()));
        let path = self.folder.of(base);
        let here = blocking(move || folder::list(&path)).await?;
        let unread = here.keys().filter(|name| is_meant(name, None));
        let names: BTreeSet<_> = stored.iter().map(|file| &file.name).chain(unread).collect();
        let doomed: Vec<_> = names.iter().filter_map(|name| Some(here.get(*name)?.path.clone())).collect();
        let folder = self.folder.clone();
        let owner = base.clone();
        blocking(move || doomed.iter().try_for_each(|file| folder.delete(&owner, file))).await?;
        for file in &stored {
            self.reader.store.put_file(base, self.reader.record(&file.name, &file.hash, FileState::Removed)).await?;
        }
        self.reader.store.tidy_knowledge().await?;
        Ok(names.len())
    }
}

/// The files at `source`, each with the name that it gets in the base at `target`. A folder's keep that folder's name.
fn files_at(source: &Path, folder: &Folder, target: &Path) -> Result<Vec<(String, PathBuf)>> {
    let shown = || source.display().to_string();
    let real = source.canonicalize().map_err(KnowledgeError::about(source))?;
    if folder.home.canonicalize().is_ok_and(|home| home.starts_with(&real)) {
        return Err(KnowledgeError::HoldsTheBases(shown()));
    }
    // What lies in the base already keeps its name.
    let within = target.canonicalize().ok().and_then(|target| Some(real.strip_prefix(target).ok()?.to_owned()));
    let name = match within {
        Some(within) => within.iter().map(names::as_text).collect::<Vec<_>>().join("/"),
        None => names::as_text(source.file_name().or(real.file_name()).unwrap_or_default()),
    };
    if !name.is_empty() && names::is_skipped(&name) {
        return Err(KnowledgeError::BadFileName(name));
    }
    let files: Vec<_> = match real.is_dir() {
        true => {
            let prefix = if name.is_empty() { name } else { name + "/" };
            let listing = folder::list(&real)?.into_iter().filter(|(_, file)| !file.links_outside);
            listing.map(|(below, file)| (format!("{prefix}{below}"), file.path)).collect()
        }
        false => real.is_file().then_some((name, real)).into_iter().collect(),
    };
    if files.is_empty() { Err(KnowledgeError::NothingToAdd(shown())) } else { Ok(files) }
}
