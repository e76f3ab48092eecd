//! The port to the knowledge bases: their files, and the passages that were cut from them.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    host::Unreadable,
    search::{Query, Ranking},
    store::StoreError,
};

/// What is known of a file in a base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnowledgeFile {
    /// Its path within the base, with `/` between folders.
    pub name: String,
    /// What became of it.
    pub state: FileState,
    /// When it got that state.
    pub at: Timestamp,
    /// The hash of its content.
    pub hash: String,
    /// Its size.
    pub bytes: u64,
    /// What it is about. It is searched as a part of each passage.
    pub title: String,
    /// The web address that it was saved from.
    pub address: Option<String>,
    /// How many passages it gave.
    pub passages: usize,
    /// The pages that are only pictures, and so gave none.
    pub scanned_pages: Vec<u32>,
}

/// What became of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    /// It is being read, or was when its reader stopped.
    Reading,
    /// All of its passages are stored.
    Read,
    /// It holds no text that can be read.
    Unreadable(Unreadable),
    /// The system did not hand it out, with this error.
    Inaccessible(String),
    /// It is a link to something outside its base.
    LinksOutside,
    /// The operator removed it. A node that still has it learns so from this.
    Removed,
}

/// A part of a file that can be understood alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PassageText {
    /// The headings that it stands under; may be empty.
    pub heading: String,
    /// Its page, where the file has pages.
    pub page: Option<u32>,
    /// Its words.
    pub text: String,
}

impl PassageText {
    /// All the words by which it is found, in a file with this title.
    pub fn searched(&self, title: &str) -> String {
        let title = if self.heading.contains(title) { "" } else { title };
        [title, &self.heading, &self.text].join("\n")
    }
}

/// A stored passage.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredPassage {
    /// Its id. Neighbours in a file have neighbouring ids.
    pub id: i64,
    /// Its base.
    pub base: String,
    /// Its file.
    pub file: KnowledgeFile,
    /// What it says.
    pub words: PassageText,
}

/// What a search by words found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PassageRanking {
    /// The best hits.
    pub ranking: Ranking,
    /// How many passages were searched.
    pub passages: u64,
}

/// One version of a file, while it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileVersion(pub i64);

/// The knowledge bases, which all nodes share. No write holds up a chat's commit for more than a moment.
#[async_trait]
pub trait KnowledgeStore: Send + Sync {
    /// The names of the bases that have files.
    async fn bases(&self) -> Result<Vec<String>, StoreError>;

    /// A base's files, by name.
    async fn files(&self, base: &str) -> Result<Vec<KnowledgeFile>, StoreError>;

    /// Records a file that has no passages yet, in place of any of its name.
    async fn put_file(&self, base: &str, file: KnowledgeFile) -> Result<FileVersion, StoreError>;

    /// Appends about 200 kB of passages at most, and stores `file`, whose count includes them. They can be found at
    /// once. Returns false, and does nothing, if the version has been replaced.
    async fn extend_file(
        &self,
        version: FileVersion,
        file: KnowledgeFile,
        passages: Vec<PassageText>,
    ) -> Result<bool, StoreError>;

    /// Deletes a file's record, its passages and their vectors.
    async fn forget_file(&self, base: &str, name: &str) -> Result<(), StoreError>;

    /// Compacts the index, which keeps searches quick and drops what was deleted. Call it after every few dozen writes.
    async fn tidy_knowledge(&self) -> Result<(), StoreError>;

    /// Up to `limit` of a file's passages, in order, after the first `offset`.
    async fn passages_of(
        &self,
        base: &str,
        name: &str,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<StoredPassage>, StoreError>;

    /// Those of these passages that exist in `bases`, in the order given.
    async fn passages(&self, bases: &[String], ids: Vec<i64>) -> Result<Vec<StoredPassage>, StoreError>;

    /// The passages that have most of the query's words.
    async fn rank_passages(&self, bases: &[String], query: Query, limit: usize) -> Result<PassageRanking, StoreError>;

    /// The first passages with an id above `after` that have no vector from `model`.
    async fn passages_to_embed(
        &self,
        base: &str,
        model: &str,
        after: i64,
        limit: usize,
    ) -> Result<Vec<StoredPassage>, StoreError>;

    /// Stores the vectors of passages. An empty vector marks a passage as one that the model refuses.
    async fn store_passage_vectors(
        &self,
        base: &str,
        model: &str,
        vectors: Vec<(i64, Vec<f32>)>,
    ) -> Result<(), StoreError>;

    /// The passages that lie closest to `vector`, with their cosine similarity, closest first.
    async fn nearest_passages(
        &self,
        bases: &[String],
        model: &str,
        vector: Vec<f32>,
        limit: usize,
    ) -> Result<Vec<(i64, f32)>, StoreError>;
}
