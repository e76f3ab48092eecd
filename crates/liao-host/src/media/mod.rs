//! The media store. It keeps what arrived, and decodes a picture only when a model needs it: most are just overheard.

mod cap;
mod disk;
mod format;
mod picture;
mod scratch;
mod shrink;
mod slices;

use std::{fmt::Display, sync::Arc, thread};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    Timestamp,
    host::{Blob, Blobs, FetchError, FetchRequest, Fetcher, Media, MediaError, MediaKind, MediaRef},
};
use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, OwnedMutexGuard, Semaphore};

pub use self::disk::DiskBlobs;
use self::{cap::Cap, slices::MOST_SLICES};
use crate::{MediaSettings, blocking::blocking};

/// With `max_file_mb`, this bounds the memory of a burst.
const DOWNLOADS_AT_ONCE: usize = 4;
/// Media that arrives again is written anew, and so moves away from eviction, at most this often.
const REFRESH_SECONDS: i64 = 3600;
/// Stands between a picture's hash and the place of a slice.
const SLICE: &str = "-slice";

pub struct MediaStore {
    settings: MediaSettings,
    fetcher: Arc<dyn Fetcher>,
    blobs: Arc<dyn Blobs>,
    cap: Cap,
    downloads: Semaphore,
    /// One picture is decoded at a time: each may take a hundred megabytes, and a whole core.
    decoder: Arc<Mutex<()>>,
}

impl MediaStore {
    pub fn new(settings: MediaSettings, fetcher: Arc<dyn Fetcher>, blobs: Arc<dyn Blobs>) -> Self {
        let cap = Cap::new(settings.max_total_bytes());
        Self { settings, fetcher, blobs, cap, downloads: Semaphore::new(DOWNLOADS_AT_ONCE), decoder: Arc::default() }
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), MediaError> {
        let size = bytes.len() as u64;
        self.blobs.put(key, bytes).await.map_err(storage)?;
        self.cap.account(&*self.blobs, key, size).await.map_err(storage)
    }

    async fn get(&self, key: &str) -> Result<Option<Blob>, MediaError> {
        let bytes = self.blobs.get(key).await.map_err(storage)?;
        Ok(bytes.map(format::typed))
    }

    /// Keeps what arrived under its hash, if `check` passes.
    async fn keep(
        &self,
        bytes: Bytes,
        check: impl FnOnce(&[u8]) -> Result<(), MediaError> + Send + 'static,
    ) -> Result<String, MediaError> {
        let arrived = bytes.clone();
        let inspect = move || Ok(check(&arrived).map(|()| hex::encode(Sha256::digest(&arrived))));
        let hash = blocking(inspect).await.map_err(storage)??;
        let known = self.blobs.info(&hash).await.map_err(storage)?;
        if known.is_none_or(|known| Timestamp::now().as_second() - known.stored_at.as_second() > REFRESH_SECONDS) {
            self.put(&hash, bytes).await?;
        }
        Ok(hash)
    }

    async fn make_still(&self, hash: &str) -> Result<Blob, MediaError> {
        let turn = self.decoder.clone().lock_owned().await;
        if let Some(made_meanwhile) = self.get(&still_key(hash)).await? {
            return Ok(made_meanwhile);
        }
        let (still, _turn) = self.decode(hash, turn, picture::still).await?;
        let bytes = Bytes::from(still);
        self.put(&still_key(hash), bytes.clone()).await?;
        Ok(Blob { mime: "image/jpeg", bytes })
    }

    /// The slice of the picture `hash` that is kept under `key`. All are made at once, for one decoding.
    async fn slice(&self, hash: &str, key: &str) -> Result<Blob, MediaError> {
        if let Some(slice) = self.get(key).await? {
            return Ok(slice);
        }
        let turn = self.decoder.clone().lock_owned().await;
        if let Some(made_meanwhile) = self.get(key).await? {
            return Ok(made_meanwhile);
        }
        let (slices, _turn) = self.decode(hash, turn, picture::slices).await?;
        for (place, slice) in slices.into_iter().enumerate() {
            self.put(&slice_key(hash, place), slice.into()).await?;
        }
        self.get(key).await?.ok_or(MediaError::Missing)
    }

    async fn slice_count(&self, hash: &str) -> Result<usize, MediaError> {
        let size = self.blobs.info(hash).await.map_err(storage)?.ok_or(MediaError::Missing)?.size;
        // A burst must not hold all its large originals at once.
        let _turn = if size > picture::MAX_UNCHANGED_BYTES { Some(self.decoder.lock().await) } else { None };
        let original = self.original(hash).await?;
        let max_pixels = self.settings.max_pixels();
        blocking(move || Ok(picture::slice_count(&original.bytes, max_pixels))).await.map_err(storage)?
    }

    /// Runs `work` on the original. The turn lasts as long as that, also when the caller has stopped waiting.
    async fn decode<T: Send + 'static>(
        &self,
        hash: &str,
        turn: OwnedMutexGuard<()>,
        work: fn(&[u8], u64) -> Result<T, MediaError>,
    ) -> Result<(T, OwnedMutexGuard<()>), MediaError> {
        let original = self.get(hash).await?.ok_or(MediaError::Missing)?;
        let max_pixels = self.settings.max_pixels();
        let decode = move || {
            // A new thread takes over the last one's heap. In the pool, each thread would grow and keep its own.
            let decoding = thread::Builder::new().spawn(move || work(&original.bytes, max_pixels))?;
            let decoded = decoding.join().unwrap_or_else(|_| Err(MediaError::Unusable("the decoder failed".into())));
            Ok((decoded, turn))
        };
        let (decoded, turn) = blocking(decode).await.map_err(storage)?;
        Ok((decoded?, turn))
    }
}

#[async_trait]
impl Media for MediaStore {
    async fn download(&self, url: &str, kind: MediaKind) -> Result<MediaRef, MediaError> {
        let _turn = self.downloads.acquire().await.map_err(storage)?;
        let fetched = self.fetcher.fetch(FetchRequest::get(url, self.settings.max_file_bytes())).await?;
        if fetched.status != 200 {
            return Err(FetchError::Failed(format!("the server answered HTTP {}", fetched.status)).into());
        }
        self.store(fetched.body, kind).await
    }

    async fn store(&self, bytes: Bytes, kind: MediaKind) -> Result<MediaRef, MediaError> {
        if bytes.len() > self.settings.max_file_bytes() {
            return Err(MediaError::Unusable(format!("{} bytes is over `media.max_file_mb`", bytes.len())));
        }
        let max_pixels = self.settings.max_pixels();
        let hash = self.keep(bytes, move |bytes| check(bytes, kind, max_pixels)).await?;
        Ok(MediaRef { hash, kind })
    }

    async fn store_file(&self, bytes: Bytes) -> Result<String, MediaError> {
        // Whoever sends files has a limit of their own for one.
        if bytes.len() as u64 > self.settings.max_total_bytes() {
            return Err(MediaError::Unusable(format!("{} bytes is over `media.max_total_mb`", bytes.len())));
        }
        self.keep(bytes, |_| Ok(())).await
    }

    async fn for_model(&self, media: &MediaRef) -> Result<Blob, MediaError> {
        if let Some(whole) = whole_of(&media.hash) {
            return self.slice(whole, &media.hash).await;
        }
        let hash = checked(&media.hash)?;
        if media.kind != MediaKind::Image {
            let original = self.original(hash).await?;
            return format::expect(&original.bytes, media.kind).map(|()| original);
        }
        if let Some(still) = self.get(&still_key(hash)).await? {
            return Ok(still);
        }
        let size = self.blobs.info(hash).await.map_err(storage)?.ok_or(MediaError::Missing)?.size;
        if size <= picture::MAX_UNCHANGED_BYTES {
            let original = self.original(hash).await?;
            if picture::is_ready(&original) {
                return Ok(original);
            }
        }
        self.make_still(hash).await
    }

    async fn slices(&self, media: &MediaRef) -> Result<Vec<MediaRef>, MediaError> {
        let is_whole_picture = media.kind == MediaKind::Image && whole_of(&media.hash).is_none();
        let count = if is_whole_picture { self.slice_count(checked(&media.hash)?).await? } else { 0 };
        let slice = |place| MediaRef { hash: slice_key(&media.hash, place), kind: media.kind };
        let slices = if count == 0 { vec![media.clone()] } else { (0..count).map(slice).collect() };
        self.for_model(&slices[0]).await?;
        Ok(slices)
    }

    async fn original(&self, hash: &str) -> Result<Blob, MediaError> {
        self.get(checked(whole_of(hash).unwrap_or(hash))?).await?.ok_or(MediaError::Missing)
    }

    async fn is_stored(&self, hash: &str) -> Result<bool, MediaError> {
        Ok(self.blobs.info(checked(whole_of(hash).unwrap_or(hash))?).await.map_err(storage)?.is_some())
    }

    async fn pin(&self, hash: &str, pinned: bool) -> Result<(), MediaError> {
        self.blobs.pin(checked(hash)?, pinned).await.map_err(storage)?;
        let gone = pinned && !self.is_stored(hash).await?;
        if gone { Err(MediaError::Missing) } else { Ok(()) }
    }

    async fn erase(&self, hash: &str) -> Result<(), MediaError> {
        if self.blobs.info(checked(hash)?).await.map_err(storage)?.is_some_and(|blob| blob.pinned) {
            return Ok(());
        }
        self.blobs.delete(hash).await.map_err(storage)?;
        for place in 0..MOST_SLICES as usize {
            self.blobs.delete(&slice_key(hash, place)).await.map_err(storage)?;
        }
        self.blobs.delete(&still_key(hash)).await.map_err(storage)
    }
}

/// Refuses what is not usable media of this kind.
fn check(bytes: &[u8], kind: MediaKind, max_pixels: u64) -> Result<(), MediaError> {
    format::expect(bytes, kind)?;
    if kind == MediaKind::Image { picture::check(bytes, max_pixels) } else { Ok(()) }
}

/// Hashes come back from models and the API, so anything may be passed for one.
fn checked(hash: &str) -> Result<&str, MediaError> {
    let is_hash = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { Ok(hash) } else { Err(MediaError::Missing) }
}

fn still_key(hash: &str) -> String {
    format!("{hash}-still")
}

fn slice_key(hash: &str, place: usize) -> String {
    format!("{hash}{SLICE}{place}")
}

/// The hash of the whole picture, if `key` names a slice.
fn whole_of(key: &str) -> Option<&str> {
    let (hash, place) = key.split_once(SLICE)?;
    checked(hash).ok().filter(|_| place.parse().is_ok_and(|place: u32| place < MOST_SLICES))
}

fn storage(error: impl Display) -> MediaError {
    MediaError::Storage(error.to_string())
}
