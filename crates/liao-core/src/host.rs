//! The ports to what touches the machine: the network, media and the workspace.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The machine, as plugins may use it.
#[derive(Clone)]
pub struct Host {
    /// Fetches from the web.
    pub fetcher: Arc<dyn Fetcher>,
    /// Keeps pictures, voice and video.
    pub media: Arc<dyn Media>,
    /// The workspace and its shell.
    pub sandbox: Arc<dyn Sandbox>,
}

/// An HTTP request.
#[derive(Debug, Clone)]
pub struct FetchRequest {
    /// Where to.
    pub url: String,
    /// A JSON body, which makes it a POST.
    pub json: Option<serde_json::Value>,
    /// Extra headers. They do not follow a redirect to another host.
    pub headers: Vec<(String, String)>,
    /// Whether the operator wrote this address in the settings, which allows its host to be private.
    pub configured: bool,
    /// The largest body to accept.
    pub max_bytes: usize,
    /// How long it may take in all.
    pub timeout: Duration,
}

impl FetchRequest {
    /// A GET of an address that anyone may have supplied.
    pub fn get(url: impl Into<String>, max_bytes: usize) -> Self {
        let timeout = Duration::from_secs(20);
        Self { url: url.into(), json: None, headers: Vec::new(), configured: false, max_bytes, timeout }
    }
}

/// An HTTP response of any status.
#[derive(Debug, Clone)]
pub struct Fetched {
    /// Its status.
    pub status: u16,
    /// Its `Content-Type`.
    pub content_type: Option<String>,
    /// Its body.
    pub body: Bytes,
}

/// Why there is no response. No text in it holds the address's query, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    /// The scheme or the address is not allowed.
    #[error("refused: {0}")]
    Refused(String),
    /// The body is over the limit.
    #[error("larger than {0} bytes")]
    TooLarge(usize),
    /// The network or the server failed.
    #[error("{0}")]
    Failed(String),
}

/// The one way to the web. It refuses other schemes than HTTP, and private addresses that the operator has not allowed.
#[async_trait]
pub trait Fetcher: Send + Sync {
    /// Makes a request.
    async fn fetch(&self, request: FetchRequest) -> Result<Fetched, FetchError>;
}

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
    /// The SHA-256 of the bytes as they arrived, in hex.
    pub hash: String,
    /// What it is.
    pub kind: MediaKind,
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

/// Pictures, voice and video, stored once by hash under a cap.
#[async_trait]
pub trait Media: Send + Sync {
    /// Downloads and stores media, within bounds on memory however many are asked for at once.
    async fn download(&self, url: &str, kind: MediaKind) -> Result<MediaRef, MediaError>;

    /// Checks and stores media.
    async fn store(&self, bytes: Bytes, kind: MediaKind) -> Result<MediaRef, MediaError>;

    /// The media in a form that providers take: a picture as a still JPEG or PNG of bounded size.
    async fn for_model(&self, media: &MediaRef) -> Result<Blob, MediaError>;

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

/// A shell command and its limits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellCommand {
    /// What bash runs.
    pub script: String,
    /// When everything that it started is ended.
    pub timeout: Duration,
    /// Whether it may use the network.
    pub network: bool,
    /// The most memory that it may use, in bytes.
    pub max_memory: u64,
    /// The most processes that it may have.
    pub max_processes: u32,
    /// The most output that it may write, in bytes.
    pub max_output: usize,
}

/// How a shell command ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellOutput {
    /// Its exit code, unless it was killed.
    pub exit_code: Option<i32>,
    /// Its standard output and error.
    pub output: String,
    /// The limit for which it was ended, if it was.
    pub exceeded: Option<ShellLimit>,
}

/// One of the limits of a [`ShellCommand`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ShellLimit {
    /// Its timeout.
    Time,
    /// Its memory.
    Memory,
    /// Its processes.
    Processes,
    /// Its output.
    Output,
}

/// The workspace. No path leaves it, through `..` or a symlink either.
#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Reads a file of at most `max_bytes`.
    async fn read(&self, path: &str, max_bytes: usize) -> io::Result<Bytes>;

    /// Writes a file, creating its folders.
    async fn write(&self, path: &str, content: Bytes) -> io::Result<()>;

    /// Whether the kernel can confine a shell here, or why not.
    fn shell_support(&self) -> Result<(), String>;

    /// Runs a command under the kernel's sandbox.
    async fn shell(&self, command: ShellCommand) -> io::Result<ShellOutput>;

    /// Keeps the process that `command` starts from reading liao's home folder and environment, where the kernel can.
    /// It can still use the network, read the rest of the machine and `readable`, and write in `writable` and the
    /// folder for temporary files. The paths must exist.
    fn confine_plugin(
        &self,
        _command: &mut std::process::Command,
        _readable: &[PathBuf],
        _writable: &[PathBuf],
    ) -> io::Result<()> {
        Ok(())
    }
}
