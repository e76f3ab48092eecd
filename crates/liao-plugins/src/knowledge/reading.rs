//! Reads one file into its base.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use liao_core::{
    bot::Clock,
    host::{DocumentFile, Documents, Unreadable},
    message::clip,
    store::{FileState, FileVersion, KnowledgeFile, KnowledgeStore, PassageText, StoreError},
};
use tokio::sync::mpsc;

use super::{
    folder::{LocalFile, blocking},
    front_matter::FrontMatter,
    pieces::Pieces,
};
use crate::passages::{self, Passage};

/// How much text is stored at once. Chats' commits go in between.
const BATCH_BYTES: usize = 64_000;
/// The index is compacted after this many batches. After each, a changed file would have the same part rewritten often.
const TIDY_EVERY: usize = 32;
const TITLE_CHARS: usize = 80;

/// Why reading ended early.
enum Halt {
    File(FileState),
    /// Another node is storing a newer version.
    Replaced,
    Store(StoreError),
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        Self::File(FileState::Inaccessible(error.to_string()))
    }
}

#[derive(Clone)]
pub(super) struct FileReader {
    pub store: Arc<dyn KnowledgeStore>,
    pub documents: Arc<dyn Documents>,
    pub clock: Clock,
    batches: Arc<AtomicUsize>,
}

impl FileReader {
    pub fn new(store: Arc<dyn KnowledgeStore>, documents: Arc<dyn Documents>, clock: Clock) -> Self {
        Self { store, documents, clock, batches: Arc::default() }
    }

    /// The record of a file that has no passages.
    pub fn record(&self, name: &str, hash: &str, state: FileState) -> KnowledgeFile {
        KnowledgeFile {
            name: name.to_owned(),
            state,
            at: self.clock.now(),
            hash: hash.to_owned(),
            bytes: 0,
            title: String::new(),
            address: None,
            passages: 0,
            scanned_pages: Vec::new(),
        }
    }

    /// Replaces what the base has under `name`, and tells `on_piece` the size of each piece that it has stored. What is
    /// wrong with the file goes into its record.
    pub async fn read(
        &self,
        base: &str,
        name: &str,
        hash: &str,
        local: &LocalFile,
        on_piece: &mut (dyn FnMut(u64) + Send),
    ) -> Result<(), StoreError> {
        let blank = KnowledgeFile { bytes: local.stamp.bytes, ..self.record(name, hash, FileState::Reading) };
        let mut file = KnowledgeFile { title: title_of(name), ..blank.clone() };
        let version = self.store.put_file(base, file.clone()).await?;
        let state = match self.store_passages(version, &mut file, local, on_piece).await {
            Ok(()) if file.passages > 0 => {
                let file = KnowledgeFile { state: FileState::Read, ..file };
                return self.store.extend_file(version, file, Vec::new()).await.map(drop);
            }
            Ok(()) => FileState::Unreadable(Unreadable::Empty),
            Err(Halt::File(state)) => state,
            Err(Halt::Replaced) => return Ok(()),
            Err(Halt::Store(error)) => return Err(error),
        };
        self.store.put_file(base, KnowledgeFile { state, ..blank }).await.map(drop)
    }

    async fn store_passages(
        &self,
        version: FileVersion,
        file: &mut KnowledgeFile,
        local: &LocalFile,
        on_piece: &mut (dyn FnMut(u64) + Send),
    ) -> Result<(), Halt> {
        if local.links_outside {
            return Err(Halt::File(FileState::LinksOutside));
        }
        let path = local.path.clone();
        let too_large = Halt::File(FileState::Unreadable(Unreadable::TooLarge));
        let mut pieces = blocking(move || Pieces::open(&path)).await?.ok_or(too_large)?;
        loop {
            let piece;
            (piece, pieces) = blocking(move || (pieces.next(), pieces)).await;
            let Some(piece) = piece? else { return Ok(()) };
            let size = piece.len() as u64;
            let mut document = match self.documents.read(DocumentFile::new(&file.name, piece)).await {
                Ok(document) => document,
                Err(Unreadable::Empty) => continue,
                Err(why) => return Err(Halt::File(FileState::Unreadable(why))),
            };
            if file.passages == 0 {
                let front_matter = FrontMatter::take(&mut document.text);
                if let Some(title) = front_matter.title.or(document.title) {
                    file.title = clip(&title, TITLE_CHARS).into_owned();
                }
                file.address = front_matter.source;
                file.scanned_pages = document.scanned_pages;
            }
            let mut batches = batches_of(document.text);
            while let Some(batch) = batches.recv().await {
                file.passages += batch.len();
                file.at = self.clock.now();
                if !self.store.extend_file(version, file.clone(), batch).await.map_err(Halt::Store)? {
                    return Err(Halt::Replaced);
                }
                if (self.batches.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(TIDY_EVERY) {
                    self.store.tidy_knowledge().await.map_err(Halt::Store)?;
                }
            }
            on_piece(size);
        }
    }
}

/// A file's name says what it is about, unless it is only a number.
fn title_of(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or(name);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    if stem.contains(char::is_alphabetic) { clip(stem, TITLE_CHARS).into_owned() } else { String::new() }
}

/// Cuts a text on another thread, no faster than the batches are taken.
fn batches_of(text: String) -> mpsc::Receiver<Vec<PassageText>> {
    let (sender, batches) = mpsc::channel(1);
    tokio::task::spawn_blocking(move || {
        let mut passages = passages::cut(&text).peekable();
        while passages.peek().is_some() {
            let mut batch = Vec::new();
            let mut bytes = 0;
            while let Some(Passage { heading, page, text, .. }) = passages.next_if(|_| bytes < BATCH_BYTES) {
                // However short, a passage is a row to write.
                bytes += (heading.len() + text.len()).max(200);
                batch.push(PassageText { heading, page, text });
            }
            if sender.blocking_send(batch).is_err() {
                return;
            }
        }
    });
    batches
}
