//! A machine with nothing on it.

use std::{io, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    host::{
        Blob, Document, DocumentFile, Documents, FetchError, FetchRequest, Fetched, Fetcher, Figures, Host, Media,
        MediaError, MediaKind, MediaRef, Sandbox, ShellCommand, ShellOutput, Unreadable,
    },
    message::{DrawnFigure, Figure},
};

/// A host without a network, media or a workspace: each use of it fails.
pub fn bare_host() -> Host {
    Host {
        fetcher: Arc::new(Bare),
        media: Arc::new(Bare),
        documents: Arc::new(Bare),
        figures: Arc::new(Bare),
        sandbox: Arc::new(Bare),
    }
}

struct Bare;

#[async_trait]
impl Fetcher for Bare {
    async fn fetch(&self, _: FetchRequest) -> Result<Fetched, FetchError> {
        Err(FetchError::Refused("this host has no network".into()))
    }
}

#[async_trait]
impl Media for Bare {
    async fn download(&self, _: &str, _: MediaKind) -> Result<MediaRef, MediaError> {
        Err(MediaError::Missing)
    }

    async fn store(&self, _: Bytes, _: MediaKind) -> Result<MediaRef, MediaError> {
        Err(MediaError::Storage("this host keeps no media".into()))
    }

    async fn store_file(&self, _: Bytes) -> Result<String, MediaError> {
        Err(MediaError::Storage("this host keeps no files".into()))
    }

    async fn for_model(&self, _: &MediaRef) -> Result<Blob, MediaError> {
        Err(MediaError::Missing)
    }

    async fn original(&self, _: &str) -> Result<Blob, MediaError> {
        Err(MediaError::Missing)
    }

    async fn pin(&self, _: &str, _: bool) -> Result<(), MediaError> {
        Err(MediaError::Missing)
    }

    async fn erase(&self, _: &str) -> Result<(), MediaError> {
        Ok(())
    }
}

#[async_trait]
impl Documents for Bare {
    async fn read(&self, _: DocumentFile) -> Result<Document, Unreadable> {
        Err(Unreadable::ReaderFailed)
    }
}

#[async_trait]
impl Figures for Bare {
    async fn draw(&self, _: &[Figure]) -> Vec<DrawnFigure> {
        Vec::new()
    }
}

#[async_trait]
impl Sandbox for Bare {
    async fn read(&self, _: &str, _: usize) -> io::Result<Bytes> {
        Err(io::ErrorKind::Unsupported.into())
    }

    async fn write(&self, _: &str, _: Bytes) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn shell_support(&self) -> Result<(), String> {
        Err("this host has no shell".into())
    }

    async fn shell(&self, _: ShellCommand) -> io::Result<ShellOutput> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
