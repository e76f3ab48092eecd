//! Which media of a history go into a request.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use async_trait::async_trait;
use hashlink::LruCache;
use liao_core::{
    host::{Blob, Media, MediaError, MediaKind, MediaRef},
    model::{Entry, Part},
};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

/// What one request may carry. Older media gives way to newer.
const REQUEST_ITEMS: usize = 50;
const REQUEST_BYTES: usize = 12 << 20;
/// What all the requests to one model may carry at once, and how many more may be reading theirs.
const IN_FLIGHT_BYTES: usize = 24 << 20;
const READERS: usize = 2;
const REMEMBERED_HASHES: usize = 4096;

/// Where the bytes of media come from.
#[async_trait]
pub(crate) trait Source: Sync {
    async fn read(&self, media: &MediaRef) -> Result<Blob, MediaError>;
}

#[async_trait]
impl Source for Arc<dyn Media> {
    async fn read(&self, media: &MediaRef) -> Result<Blob, MediaError> {
        self.for_model(media).await
    }
}

/// What a model has done with media so far.
pub(crate) struct MediaHistory {
    /// By hash, whether it was accepted.
    verdicts: Mutex<LruCache<String, bool>>,
    text_only: AtomicBool,
    readers: Semaphore,
    bytes: Semaphore,
}

impl Default for MediaHistory {
    fn default() -> Self {
        Self {
            verdicts: Mutex::new(LruCache::new(REMEMBERED_HASHES)),
            text_only: AtomicBool::new(false),
            readers: Semaphore::new(READERS),
            bytes: Semaphore::new(IN_FLIGHT_BYTES),
        }
    }
}

impl MediaHistory {
    pub(crate) fn is_text_only(&self) -> bool {
        self.text_only.load(Relaxed)
    }

    pub(crate) fn set_text_only(&self) {
        self.text_only.store(true, Relaxed);
    }

    pub(crate) fn record(&self, media: &[&MediaRef], accepted: bool) {
        media.iter().for_each(|media| _ = self.verdicts.lock().insert(media.hash.clone(), accepted));
    }

    /// Which of a refused request's media to blame first: any that the model has not yet accepted. After a restart that
    /// is all of them, and then the older ones go before those that it is being asked about.
    pub(crate) fn suspects<'a>(&self, history: &[Arc<Entry>], sent: &[&'a MediaRef]) -> Vec<&'a MediaRef> {
        let unknown: Vec<_> = sent.iter().copied().filter(|media| self.verdict(media).is_none()).collect();
        let unanswered = history.rsplit(|entry| matches!(**entry, Entry::Assistant(_))).next();
        let fresh = media_of(unanswered.unwrap_or_default());
        let older = unknown.iter().copied().filter(|media| !fresh.contains(media)).collect();
        [older, unknown].into_iter().find(|media| !media.is_empty()).unwrap_or_else(|| sent.to_vec())
    }

    fn verdict(&self, media: &MediaRef) -> Option<bool> {
        self.verdicts.lock().get(&media.hash).copied()
    }
}

/// What stands in a request for one piece of media.
pub(crate) enum Slot {
    Shown(Blob),
    /// The settings say that the model does not take its kind, so the text around it was written without it.
    NotTaken,
    /// It is missing, refused or over the request's limits.
    Unavailable,
}

/// The media of one request.
#[derive(Default)]
pub(crate) struct Loaded<'r, 'm> {
    /// One for each piece of media in the history, in order.
    pub(crate) slots: Vec<Slot>,
    pub(crate) sent: Vec<&'r MediaRef>,
    pub(crate) memory: Option<SemaphorePermit<'m>>,
}

/// Reads the media of `history` for a model that takes the kinds `taken`.
pub(crate) async fn load<'r, 'm>(
    history: &'r [Arc<Entry>],
    media_history: &'m MediaHistory,
    taken: &[MediaKind],
    source: &dyn Source,
    withheld: &[&MediaRef],
) -> Loaded<'r, 'm> {
    let mut loaded = Loaded::default();
    let mut bytes = 0;
    let mut reader = None;
    for media in media_of(history).into_iter().rev() {
        let full = loaded.sent.len() == REQUEST_ITEMS || bytes == REQUEST_BYTES;
        let refused =
            || media_history.is_text_only() || withheld.contains(&media) || media_history.verdict(media) == Some(false);
        if !taken.contains(&media.kind) {
            loaded.slots.push(Slot::NotTaken);
            continue;
        } else if full || refused() {
            loaded.slots.push(Slot::Unavailable);
            continue;
        } else if reader.is_none() {
            reader = media_history.readers.acquire().await.ok();
        }
        let blob = source.read(media).await.inspect_err(|error| tracing::debug!("media left out: {error}")).ok();
        let blob = blob.filter(|blob| can_send(media.kind, blob));
        bytes += blob.as_ref().map_or(0, |blob| blob.bytes.len());
        let blob = blob.filter(|_| bytes <= REQUEST_BYTES);
        bytes = bytes.min(REQUEST_BYTES);
        loaded.sent.extend(blob.is_some().then_some(media));
        loaded.slots.push(blob.map_or(Slot::Unavailable, Slot::Shown));
    }
    loaded.slots.reverse();
    if bytes > 0 {
        loaded.memory = media_history.bytes.acquire_many(bytes as u32).await.ok();
    }
    loaded
}

fn media_of(history: &[Arc<Entry>]) -> Vec<&MediaRef> {
    let mut all = Vec::new();
    for entry in history {
        match &**entry {
            Entry::User(parts) => all.extend(parts.iter().filter_map(|part| match part {
                Part::Media(media) => Some(media),
                _ => None,
            })),
            Entry::ToolResult(result) => all.extend(&result.attachments),
            Entry::Assistant(_) => {}
        }
    }
    all
}

fn can_send(kind: MediaKind, blob: &Blob) -> bool {
    blob.bytes.len() <= REQUEST_BYTES
        && match kind {
            MediaKind::Image => matches!(blob.mime, "image/jpeg" | "image/png" | "image/webp"),
            MediaKind::Audio => audio_format(blob.mime).is_some(),
            MediaKind::Video => blob.mime.starts_with("video/"),
        }
}

/// The usual extension of a format that providers take. QQ's own SILK and AMR are not among them.
pub(crate) fn audio_format(mime: &str) -> Option<&'static str> {
    match mime.strip_prefix("audio/")?.trim_start_matches("x-") {
        "wav" => Some("wav"),
        "mpeg" => Some("mp3"),
        "ogg" => Some("ogg"),
        "flac" => Some("flac"),
        "mp4" | "m4a" => Some("m4a"),
        _ => None,
    }
}
