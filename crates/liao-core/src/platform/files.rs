//! Getting a file that was posted in a chat.

use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;

use crate::{
    host::{FetchError, FetchRequest, Fetcher},
    ids::ChatKey,
    platform::{Download, Platform, PlatformError},
};

const DOWNLOAD_TIME: Duration = Duration::from_secs(140);

/// What a [`Segment::File`](crate::message::Segment::File) says of where its bytes are.
#[derive(Debug, Clone, Copy)]
pub struct FileSource<'a> {
    /// The chat in which it was posted.
    pub chat: &'a ChatKey,
    /// The platform's handle.
    pub id: Option<&'a str>,
    /// The link that came with it.
    pub url: Option<&'a str>,
}

impl FileSource<'_> {
    /// The file's bytes. The link in a message expires, so the platform is asked for a fresh one first. A file over
    /// `max_bytes` fails with [`FetchError::TooLarge`].
    pub async fn download(
        self,
        platform: Option<&dyn Platform>,
        fetcher: &dyn Fetcher,
        max_bytes: usize,
    ) -> anyhow::Result<Bytes> {
        let fresh = async {
            let id = self.id.context("the gateway gave no way to get the file")?;
            anyhow::Ok(platform.ok_or(PlatformError::NotConnected)?.locate_file(self.chat, id).await?)
        };
        match fresh.await.or_else(|error| self.url.map(|url| Download::Url(url.into())).ok_or(error))? {
            Download::Bytes(bytes) if bytes.len() > max_bytes => Err(FetchError::TooLarge(max_bytes).into()),
            Download::Bytes(bytes) => Ok(bytes),
            Download::Url(url) => {
                let request = FetchRequest { timeout: DOWNLOAD_TIME, ..FetchRequest::get(url, max_bytes) };
                let answer = fetcher.fetch(request).await.context("cannot download the file")?;
                ensure!(answer.status == 200, "cannot download the file: HTTP {}", answer.status);
                Ok(answer.body)
            }
        }
    }
}
