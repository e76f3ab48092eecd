//! The port to stored pictures, voice and video.

use async_trait::async_trait;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::host::FetchError;

/// A kind of media.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MediaKind {
    /// A picture.
    #[default]
    Image,
    /// A voice message.
    Audio,
    /// A video.
    Video,
}

impl MediaKind {
    /// What a placeholder calls it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::Audio => "voice",
            Self::Video => "video",
        }
    }
}

/// Media that is stored outside the log and the transcript.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct MediaRef {
    /// The SHA-256 of the bytes as they arrived, in hex. That of a slice of a long picture has a suffix.
    pub hash: String,
    /// What it is.
    pub kind: MediaKind,
}

impl MediaRef {
    /// The long picture that it is a slice of, or else itself.
    pub fn whole(&self) -> Self {
        let hash = self.hash.split_once('-').map_or(self.hash.as_str(), |(whole, _)| whole);
        Self { hash: hash.to_owned(), kind: self.kind }
    }
}

/// Bytes and their type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    /// The MIME type, taken from the bytes.
    pub mime: &'static str,
    /// The bytes.
    pub bytes: Bytes,
}

/// Why media was not stored or read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum MediaError {
    /// It could not be downloaded.
    #[error(transparent)]
    Fetch(#[from] FetchError),
    /// It is too large, damaged or of a format that is not allowed.
    #[error("unusable media: {0}")]
    Unusable(String),
    /// It was never stored, or has been evicted or erased.
    #[error("the media is no longer stored")]
    Missing,
    /// The storage failed.
    #[error("cannot store media: {0}")]
    Storage(String),
}

/// Why a model is not shown an attachment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotShown {
    /// Its download failed.
    NotFetched,
    /// It is damaged, too large or of a format that is not allowed.
    Unusable,
    /// It has been evicted or erased.
    Gone,
    /// Its message, or the batch, has too many.
    TooMany,
    /// No model is set that takes its kind.
    NoModel,
    /// Scaling, describing or transcribing it failed or took too long.
    NotProcessed,
}

impl NotShown {
    /// What a model reads in place of media of this kind.
    pub fn notice(self, kind: MediaKind) -> String {
        let why = match self {
            Self::NotFetched => "it could not be downloaded",
            Self::Unusable => "it is damaged, too large or in an unknown format",
            Self::Gone => "it is no longer stored",
            Self::TooMany => "too many were sent at once",
            Self::NoModel => "no model is set up for it",
            Self::NotProcessed => "reading it failed this time",
        };
        format!("{} not shown: {why}", kind.noun())
    }
}

/// Pictures, voice and video, stored once by hash under a cap.
#[async_trait]
pub trait Media: Send + Sync {
    /// Downloads and stores media, within bounds on memory however many are asked for at once.
    async fn download(&self, url: &str, kind: MediaKind) -> Result<MediaRef, MediaError>;

    /// Checks and stores media.
    async fn store(&self, bytes: Bytes, kind: MediaKind) -> Result<MediaRef, MediaError>;

    /// Stores any bytes for sending as a file, and returns the hash under which [`original`](Self::original) has them.
    async fn store_file(&self, bytes: Bytes) -> Result<String, MediaError>;

    /// The media in a form that providers take: a picture as a still JPEG or PNG of bounded size.
    async fn for_model(&self, media: &MediaRef) -> Result<Blob, MediaError>;

    /// What to show a model of the media, made ready for [`for_model`](Self::for_model): the media itself, or the
    /// slices of a picture that is too long to be read whole, in order.
    async fn slices(&self, media: &MediaRef) -> Result<Vec<MediaRef>, MediaError> {
        self.for_model(media).await.map(|_| vec![media.clone()])
    }

    /// The media in a form for people, in which an animation still moves.
    async fn original(&self, hash: &str) -> Result<Blob, MediaError>;

    /// Whether media is still stored.
    async fn is_stored(&self, hash: &str) -> Result<bool, MediaError> {
        match self.original(hash).await {
            Err(MediaError::Missing) => Ok(false),
            read => read.map(|_| true),
        }
    }

    /// Exempts media from the cap, or ends that.
    async fn pin(&self, hash: &str, pinned: bool) -> Result<(), MediaError>;

    /// Deletes media unless it is pinned.
    async fn erase(&self, hash: &str) -> Result<(), MediaError>;
}
