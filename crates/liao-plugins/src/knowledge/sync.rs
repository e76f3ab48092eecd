//! Brings the database in step with this node's folder. A base holds the files of all nodes, and of two files with one
//! name, the one that changed last.

use std::{collections::BTreeMap, time::Duration};

use liao_core::{
    Timestamp,
    store::{FileState, KnowledgeFile},
};

use super::{
    error::Result,
    folder::{self, Folder, LocalFile, blocking},
    ledger::{Ledger, Seen},
    names::BaseName,
    reading::FileReader,
};

/// After this long, a file is tried again if it failed for a passing reason, or another node left it half read.
const RETRY_AFTER: Duration = Duration::from_secs(600);

/// How far reading is.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct ReadingProgress {
    /// The base.
    pub base: String,
    /// The file that is being read.
    pub file: String,
    /// The bytes that have been read.
    pub done: u64,
    /// The bytes of all files that are new or have changed.
    pub total: u64,
}

/// Hears how far reading is.
pub type OnProgress<'a> = &'a (dyn Fn(&ReadingProgress) + Send + Sync);

#[derive(Debug, PartialEq, Eq)]
enum Step {
    Keep,
    /// Read it, unless the base already has these bytes.
    Compare,
    Read,
    /// It was removed through another node.
    Delete,
}

/// What to do with a file that is here. It is `unchanged` if the ledger has it with its present stamp.
fn step_for(unchanged: Option<&Seen>, stored: Option<&KnowledgeFile>, now: Timestamp) -> Step {
    let Some(stored) = stored else { return Step::Read };
    let is_unfinished = match stored.state {
        FileState::Read | FileState::Removed => false,
        FileState::Unreadable(why) => !why.is_lasting(),
        FileState::Reading | FileState::Inaccessible(_) | FileState::LinksOutside => true,
    };
    match unchanged {
        Some(seen) if stored.state == FileState::Removed && seen.hash == stored.hash => Step::Delete,
        _ if stored.state == FileState::Removed => Step::Read,
        Some(_) if is_unfinished && now >= stored.at + RETRY_AFTER => Step::Read,
        Some(_) => Step::Keep,
        None if is_unfinished => Step::Read,
        None => Step::Compare,
    }
}

/// A file that may have to be read.
struct Change {
    name: String,
    local: LocalFile,
    /// The hash with which it need not be.
    known_hash: Option<String>,
}

/// The right to change the bases from this home, which one task has at a time.
pub struct Syncer {
    folder: Folder,
    reader: FileReader,
    ledger: Ledger,
}

impl Syncer {
    /// Nothing while someone else has the right.
    pub(super) async fn try_start(folder: &Folder, reader: &FileReader) -> Result<Option<Self>> {
        let home = folder.home.clone();
        let ledger = blocking(move || Ledger::take(&home)).await?;
        Ok(ledger.map(|ledger| Self { folder: folder.clone(), reader: reader.clone(), ledger }))
    }

    /// The bases that have a folder here, or had one.
    pub(super) async fn bases(&self) -> Result<Vec<BaseName>> {
        let folder = self.folder.clone();
        let mut bases = blocking(move || folder.bases()).await?;
        let former: Vec<_> = self.ledger.bases.keys().filter_map(|name| BaseName::new(name).ok()).collect();
        bases.extend(former);
        bases.sort();
        bases.dedup();
        Ok(bases)
    }

    /// Reads what is new or has changed in a base's folder, and forgets what has been deleted.
    pub async fn run(&mut self, base: &BaseName, on_progress: OnProgress<'_>) -> Result<()> {
        let before = self.ledger.bases.get(&**base).cloned().unwrap_or_default();
        let changes = self.find_changes(base).await?;
        if changes.is_empty() && self.ledger.bases[&**base] == before {
            return Ok(());
        }
        drop(before);
        // After a kill, the ledger must list every file that may have reached the database.
        self.save().await?;
        let total = changes.iter().map(|change| change.local.stamp.bytes).sum();
        let mut progress = ReadingProgress { base: base.to_string(), total, ..ReadingProgress::default() };
        for Change { name, local, known_hash } in changes {
            let done = progress.done + local.stamp.bytes;
            progress.file.clone_from(&name);
            on_progress(&progress);
            let path = (!local.links_outside).then(|| local.path.clone());
            // The reader meets the same error, and records it.
            let hash = blocking(move || folder::hash(&path?).ok()).await;
            let is_known = hash.is_some() && hash == known_hash;
            let hash = hash.unwrap_or_default();
            if !is_known {
                let mut on_piece = |bytes| {
                    progress.done = done.min(progress.done + bytes);
                    on_progress(&progress);
                };
                self.reader.read(base, &name, &hash, &local, &mut on_piece).await?;
            }
            progress.done = done;
            self.ledger
                .bases
                .entry(base.to_string())
                .or_default()
                .insert(name, Some(Seen { stamp: local.stamp, hash }));
        }
        self.save().await?;
        Ok(self.reader.store.tidy_knowledge().await?)
    }

    /// Carries out deletions, and enters the changes in the ledger as yet to be read.
    async fn find_changes(&mut self, base: &BaseName) -> Result<Vec<Change>> {
        let path = self.folder.of(base);
        let here = blocking(move || folder::list(&path)).await?;
        let store = &self.reader.store;
        let stored: BTreeMap<_, _> =
            store.files(base).await?.into_iter().map(|file| (file.name.clone(), file)).collect();
        let entries = self.ledger.bases.entry(base.to_string()).or_default();
        for (name, seen) in entries.iter().filter(|(name, _)| !here.contains_key(*name)) {
            let is_ours = |file: &KnowledgeFile| seen.as_ref().is_none_or(|seen| seen.hash == file.hash);
            if stored.get(name).is_some_and(|file| file.state != FileState::Removed && is_ours(file)) {
                store.forget_file(base, name).await?;
            }
        }
        entries.retain(|name, _| here.contains_key(name));
        let now = self.reader.clock.now();
        let mut changes = Vec::new();
        for (name, local) in here {
            let unchanged = entries.get(&name).and_then(Option::as_ref).filter(|seen| seen.stamp == local.stamp);
            let known_hash = match step_for(unchanged, stored.get(&name), now) {
                Step::Keep => continue,
                Step::Delete => {
                    let folder = self.folder.clone();
                    let base = base.clone();
                    // A folder that is read-only keeps the file, which stays out of the base all the same.
                    if blocking(move || folder.delete(&base, &local.path)).await.is_ok() {
                        entries.remove(&name);
                    }
                    continue;
                }
                Step::Compare => stored.get(&name).map(|file| file.hash.clone()),
                Step::Read => None,
            };
            entries.insert(name.clone(), None);
            changes.push(Change { name, local, known_hash });
        }
        Ok(changes)
    }

    async fn save(&mut self) -> Result<()> {
        blocking(self.ledger.saver()).await
    }
}
