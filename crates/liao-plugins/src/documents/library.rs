//! The texts of the files that were read. They lie in the media store, under its cap, once for each file's hash.
//!
//! The plugin's own store has three kinds of keys:
//! - `message CHAT SEQ NAME`: what became of a message's file.
//! - `text HASH`: where the text of the file with this hash lies.
//! - `holder HASH CHAT SEQ NAME`: that a message has that file. The text goes with the last of these.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    bot::{Accounts, Bot},
    erasure::{Erased, Eraser},
    host::{DocumentFile, FetchError, Host, MAX_DOCUMENT_BYTES, Unreadable},
    ids::{ChatId, Seq},
    platform::FileSource,
    plugin::Kv,
    store::Log,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::{sync::Semaphore, task::spawn_blocking};

use super::posted::PostedFile;

/// How long a file may take in all, from waiting for its turn to being searched.
pub const PATIENCE: Duration = Duration::from_secs(150);
/// With the size of a file, this bounds the memory that strangers can tie up.
const FILES_AT_ONCE: usize = 2;
/// More files than one chat has read in a lifetime.
const MOST_ERASED: usize = 1_000_000;

/// The text of a file.
pub struct Text<'a> {
    pub text: &'a str,
    pub scanned_pages: &'a [u32],
}

#[derive(Serialize, Deserialize)]
struct Held {
    chat: ChatId,
    seq: Seq,
    name: String,
    /// The file's hash, or why it was not read.
    read: Result<String, Unreadable>,
}

impl Held {
    fn key(chat: &ChatId, seq: Seq, name: &str) -> String {
        format!("message {chat} {} {name}", seq.0)
    }

    fn holder_key(&self, hash: &str) -> String {
        format!("holder {hash} {} {} {}", self.chat, self.seq.0, self.name)
    }
}

#[derive(Serialize, Deserialize)]
struct Kept {
    /// Its key in the media store. It starts with a line of the file's hash, so that nothing else shares it.
    blob: String,
    scanned_pages: Vec<u32>,
}

pub struct Library {
    log: Arc<dyn Log>,
    accounts: Arc<dyn Accounts>,
    host: Host,
    kv: Kv,
    reading: Semaphore,
    consulting: Semaphore,
}

impl Library {
    pub fn new(bot: &Bot, host: Host, kv: Kv) -> Self {
        Self {
            log: bot.log.clone(),
            accounts: bot.accounts.clone(),
            host,
            kv,
            reading: Semaphore::new(FILES_AT_ONCE),
            consulting: Semaphore::new(FILES_AT_ONCE),
        }
    }

    /// Whether the file's text is at hand.
    pub async fn has(&self, file: &PostedFile) -> bool {
        matches!(self.kept(file).await, Ok(Some(_)))
    }

    /// Runs `work` on the file's text where it cannot hold up other chats. The file is fetched and read if need be.
    pub async fn consult<T: Send + 'static>(
        &self,
        file: &PostedFile,
        work: impl FnOnce(Text) -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        let consulting = async {
            let kept = match self.kept(file).await? {
                Some(kept) => kept,
                None => self.read(file).await?,
            };
            let _turn = self.consulting.acquire().await?;
            let blob = self.host.media.original(&kept.blob).await?;
            let work = move || {
                let (_, text) = str::from_utf8(&blob.bytes)?.split_once('\n').unwrap_or_default();
                Ok(work(Text { text, scanned_pages: &kept.scanned_pages }))
            };
            spawn_blocking(work).await?
        };
        tokio::time::timeout(PATIENCE, consulting).await.ok().context("fetching and reading it took too long")?
    }

    /// Fails with the reason if the file is known to be unreadable.
    async fn kept(&self, file: &PostedFile) -> anyhow::Result<Option<Kept>> {
        match self.kv.get::<Held>(&Held::key(&file.chat, file.seq, &file.name)).await? {
            Some(held) => self.kept_under(&held.read?).await,
            None => Ok(None),
        }
    }

    async fn kept_under(&self, hash: &str) -> anyhow::Result<Option<Kept>> {
        let Some(kept) = self.kv.get::<Kept>(&format!("text {hash}")).await? else { return Ok(None) };
        Ok(self.host.media.is_stored(&kept.blob).await?.then_some(kept))
    }

    async fn read(&self, file: &PostedFile) -> anyhow::Result<Kept> {
        ensure!(file.size.is_none_or(|size| size <= MAX_DOCUMENT_BYTES as u64), Unreadable::TooLarge);
        ensure!(!is_never_text(&file.name), Unreadable::NotADocument);
        let _turn = self.reading.acquire().await?;
        let bytes = self.download(file).await?;
        let (hash, bytes) = spawn_blocking(|| (sha256(&bytes), bytes)).await?;
        if let Some(kept) = self.kept_under(&hash).await? {
            self.hold(file, Ok(hash)).await?;
            return Ok(kept);
        }
        let document = match self.host.documents.read(DocumentFile::new(&file.name, bytes)).await {
            Ok(document) => document,
            Err(why) => {
                // Also a file that ran out of time is not tried again, or each question would wait for it.
                if why != Unreadable::ReaderFailed {
                    self.hold(file, Err(why)).await?;
                }
                return Err(why.into());
            }
        };
        let mut text = document.text;
        text.insert_str(0, &format!("{hash}\n"));
        let (blob, text) = spawn_blocking(|| (sha256(text.as_bytes()), Bytes::from(text))).await?;
        let kept = Kept { blob, scanned_pages: document.scanned_pages };
        // The text is stored last, so that there is never one that an erasure could not find.
        self.hold(file, Ok(hash.clone())).await?;
        self.kv.put(&format!("text {hash}"), &kept).await?;
        self.host.media.store_file(text).await?;
        Ok(kept)
    }

    async fn download(&self, file: &PostedFile) -> anyhow::Result<Bytes> {
        let platform = self.accounts.platform(&file.chat.account);
        let source = FileSource { chat: &file.chat.key, id: file.handle.as_deref(), url: file.url.as_deref() };
        let fetched = source.download(platform.as_deref(), &*self.host.fetcher, MAX_DOCUMENT_BYTES).await;
        fetched.map_err(|error| match error.downcast_ref() {
            Some(FetchError::TooLarge(_)) => Unreadable::TooLarge.into(),
            _ => {
                tracing::warn!(chat = %file.chat, "cannot download a file: {error:#}");
                anyhow::anyhow!("it could not be downloaded; it may have expired, so ask for it to be sent again")
            }
        })
    }

    async fn hold(&self, file: &PostedFile, read: Result<String, Unreadable>) -> anyhow::Result<()> {
        let message = self.log.message_at(&file.chat, file.seq).await?;
        ensure!(message.is_some_and(|message| message.is_visible()), "it was taken back meanwhile");
        let held = Held { chat: file.chat.clone(), seq: file.seq, name: file.name.clone(), read };
        self.kv.put(&Held::key(&file.chat, file.seq, &file.name), &held).await?;
        if let Ok(hash) = &held.read {
            self.kv.put(&held.holder_key(hash), &true).await?;
        }
        Ok(())
    }

    /// The message's own entry goes last, so that this can be repeated after a crash.
    async fn release(&self, key: &str, held: &Held) -> anyhow::Result<()> {
        if let Ok(hash) = &held.read {
            self.kv.delete(&held.holder_key(hash)).await?;
            let text_key = format!("text {hash}");
            if self.kv.list::<bool>(&format!("holder {hash} "), 1).await?.is_empty()
                && let Some(kept) = self.kv.get::<Kept>(&text_key).await?
            {
                self.host.media.erase(&kept.blob).await?;
                self.kv.delete(&text_key).await?;
            }
        }
        Ok(self.kv.delete(key).await?)
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Spares the download of what is often large and never has text to read.
fn is_never_text(name: &str) -> bool {
    const EXTENSIONS: &[&str] = &[
        "7z", "apk", "avi", "dmg", "exe", "flac", "gif", "gz", "ipa", "iso", "jar", "jpeg", "jpg", "m4a", "mkv", "mov",
        "mp3", "mp4", "msi", "png", "rar", "wav", "webp", "zip",
    ];
    name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&&*extension.to_ascii_lowercase()))
}

/// Deletes the texts of erased messages' files, unless another message has the same file.
pub struct EraseTexts(pub Arc<Library>);

#[async_trait]
impl Eraser for EraseTexts {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        for (key, held) in self.0.kv.list::<Held>(&format!("message {} ", erased.chat), MOST_ERASED).await? {
            if held.chat == erased.chat && (erased.removes(held.seq) || erased.redacted.contains(&held.seq)) {
                self.0.release(&key, &held).await?;
            }
        }
        Ok(())
    }
}
