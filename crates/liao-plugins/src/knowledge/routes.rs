//! The bases in the HTTP API.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::{
    catalogue::{Language, Localize},
    routes::{ApiError, Audience::Operator, Count, Nothing, Routes, Text},
    search::fold,
    settings::LiveSettings,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    bases::Bases,
    error::{KnowledgeError, Result},
    folder::blocking,
    names::BaseName,
    report::{BaseReport, FileReport, FoundReport, PassageReport, Reading},
    search::Searcher,
    sync::ReadingProgress,
    uploads::{self, Part},
    watcher::WatcherHandle,
};

pub(super) struct Api {
    pub bases: Bases,
    pub searcher: Searcher,
    pub watcher: WatcherHandle,
    pub settings: LiveSettings,
}

/// Lets a handler fail with a [`KnowledgeError`], which is put into the bot's language.
macro_rules! worded {
    ($handler:ident) => {
        |api: Arc<Api>, path, input| async move {
            let language = api.settings.get().bot.language;
            $handler(&api, path, input).await.map_err(|error| ApiError::new(error.status(), error.localize(language)))
        }
    };
}

pub(super) fn routes(api: Api) -> Routes<Arc<Api>> {
    Routes::of_plugin("bases", Arc::new(api))
        .get("", Operator, "The knowledge bases, and what is being read", worded!(list))
        .put("/{base}", Operator, "Make an empty base", worded!(create))
        .delete("/{base}", Operator, "Remove a base with its files", worded!(remove_base))
        .get("/{base}/files", Operator, "A base's files and how each was read, those that failed first", worded!(files))
        .post("/{base}/files", Operator, "Upload a file, in parts of up to 700 kB", worded!(upload))
        .delete("/{base}/files", Operator, "Remove a file or a folder", worded!(remove))
        .get("/{base}/passages", Operator, "The passages of a file", worded!(passages))
        .post("/{base}/search", Operator, "Try a question", worded!(search))
}

#[derive(Deserialize, JsonSchema)]
struct BasePath {
    base: String,
}

#[derive(Serialize, JsonSchema)]
struct BaseList {
    bases: Vec<BaseReport>,
    /// What this node is reading, if anything.
    reading: Option<ReadingProgress>,
}

async fn list(api: &Api, _: Nothing, _: Nothing) -> Result<BaseList> {
    api.watcher.wake();
    api.watcher.small_changes_read().await;
    let settings = api.settings.get();
    let mut bases = Vec::new();
    for name in api.bases.names().await? {
        let files = api.bases.files(&name).await?;
        bases.push(BaseReport::new(name, &files, &settings));
    }
    Ok(BaseList { bases, reading: api.watcher.progress() })
}

async fn create(api: &Api, path: BasePath, _: Nothing) -> Result<()> {
    let folder = api.bases.folder.of(&BaseName::new(&path.base)?);
    blocking(move || std::fs::create_dir_all(&folder).map_err(KnowledgeError::about(&folder))).await
}

async fn remove_base(api: &Api, path: BasePath, _: Nothing) -> Result<()> {
    api.bases.remove_base(&api.bases.existing(&path.base).await?).await.map(drop)
}

#[derive(Deserialize, JsonSchema)]
struct FileFilter {
    /// Only those whose name holds this.
    #[serde(default)]
    name: String,
    #[serde(default)]
    offset: u32,
    #[serde(default)]
    limit: Count<100, 10_000>,
    /// The language of `how`; by default the bot's.
    language: Option<Language>,
}

async fn files(api: &Api, path: BasePath, filter: FileFilter) -> Result<Vec<FileReport>> {
    let language = filter.language.unwrap_or(api.settings.get().bot.language);
    let wanted = fold(&filter.name);
    let files = api.bases.files(&api.bases.existing(&path.base).await?).await?;
    let files = files.into_iter().filter(|file| fold(&file.name).contains(&wanted));
    let mut files: Vec<_> = files.map(|file| FileReport::new(file, language)).collect();
    files.sort_by_key(|file| file.reading == Reading::Whole);
    Ok(files.into_iter().skip(filter.offset as usize).take(filter.limit.0).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UploadPart {
    /// The file's name. Folders in it are ignored.
    name: Text<1000>,
    /// This part's bytes, in Base64.
    data: String,
    /// The size of the whole file, if there are several parts.
    size: Option<u64>,
    /// How many bytes came before this part.
    #[serde(default)]
    offset: u64,
    /// What the answer to the first part gave.
    upload: Option<u32>,
    /// Whether it may replace a file of its name.
    #[serde(default)]
    replace: bool,
}

#[derive(Serialize, JsonSchema)]
struct Upload {
    /// To be sent with the next parts.
    upload: u32,
    /// The name that the file gets.
    name: String,
}

async fn upload(api: &Api, path: BasePath, sent: UploadPart) -> Result<Upload> {
    let folder = api.bases.folder.of(&BaseName::new(&path.base)?);
    let bytes = BASE64_STANDARD.decode(&sent.data).map_err(|_| KnowledgeError::BrokenUpload)?;
    let upload = sent.upload.unwrap_or_else(|| fastrand::u32(..));
    let size = sent.size.unwrap_or(bytes.len() as u64);
    let is_last = sent.offset.saturating_add(bytes.len() as u64) == size;
    let part = Part { upload, name: sent.name.0, size, offset: sent.offset, bytes, replace: sent.replace };
    let name = blocking(move || uploads::receive(&folder, part)).await?;
    if is_last {
        api.watcher.wake();
    }
    Ok(Upload { upload, name })
}

#[derive(Deserialize, JsonSchema)]
struct FileName {
    /// Its path within the base.
    name: Text<4096>,
}

async fn remove(api: &Api, path: BasePath, file: FileName) -> Result<()> {
    api.bases.remove(&api.bases.existing(&path.base).await?, &file.name.0).await.map(drop)
}

#[derive(Deserialize, JsonSchema)]
struct PassageRange {
    /// The file's path within the base.
    name: Text<4096>,
    #[serde(default)]
    offset: u32,
    #[serde(default)]
    limit: Count<20, 200>,
}

async fn passages(api: &Api, path: BasePath, range: PassageRange) -> Result<Vec<PassageReport>> {
    let base = api.bases.existing(&path.base).await?;
    let passages = api.bases.reader.store.passages_of(&base, &range.name.0, range.offset as usize, range.limit.0);
    Ok(passages.await?.iter().map(Into::into).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    question: Text<2000>,
    #[serde(default)]
    limit: Count<8, 16>,
}

async fn search(api: &Api, path: BasePath, asked: Question) -> Result<Vec<FoundReport>> {
    api.bases.existing(&path.base).await?;
    api.watcher.small_changes_read().await;
    Ok(FoundReport::list(&api.searcher.try_question(&[path.base], &asked.question.0).await?, asked.limit.0))
}
