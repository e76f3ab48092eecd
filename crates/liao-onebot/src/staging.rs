//! Brings bytes to where the gateway can take them from: into the request, a shared folder or its own disk.

use std::{io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use liao_core::platform::PlatformError;
use serde_json::{Value, json};
use tempfile::TempPath;
use url::Url;

use crate::{
    gateway::{Brand, Gateway},
    link::lacking,
    parse::text,
};

/// The most bytes that go into one request where there is another way. NapCat parses a request in one go, during which
/// it does nothing else and takes about 35 times the request's size in memory.
pub(crate) const SMALL_BYTES: usize = 512 << 10;
/// Where there is no other way. NapCat has had its stream upload only since 2025.
const MAX_INLINE_BYTES: usize = 32 << 20;
const MAX_NAPCAT_INLINE_BYTES: usize = 4 << 20;
/// How long NapCat keeps a streamed file. It must outlast the upload to QQ.
const RETENTION_MS: u64 = 30 * 60 * 1000;

/// Bytes that the gateway can open for as long as this lives.
pub(crate) enum Staged {
    Inline(Bytes),
    Shared(TempPath),
    /// A path on the gateway's disk.
    Streamed(String),
}

impl Staged {
    /// As the `file` of an upload.
    pub(crate) fn as_file(&self) -> Value {
        match self {
            Self::Inline(bytes) => {
                let mut file = String::from("base64://");
                BASE64_STANDARD.encode_string(bytes, &mut file);
                file.into()
            }
            Self::Shared(path) => path.to_string_lossy().into(),
            Self::Streamed(path) => path.as_str().into(),
        }
    }

    /// As the `file` of a picture, a voice or a video, for which Lagrange takes no bare path.
    pub(crate) fn as_media(&self) -> Value {
        match self {
            Self::Shared(path) => Url::from_file_path(path).map_or(self.as_file(), |url| url.as_str().into()),
            _ => self.as_file(),
        }
    }
}

/// Keeps `content` out of the request wherever the gateway allows that.
pub(crate) async fn stage(gateway: &Gateway, content: Bytes) -> Result<Staged, PlatformError> {
    if let Some(folder) = &gateway.shared.settings.shared_folder {
        let refusal = |error| PlatformError::Refused(format!("cannot write into `onebot.shared_folder`: {error}"));
        return share(folder, content).await.map(Staged::Shared).map_err(refusal);
    }
    match stream(gateway, &content).await {
        Err(PlatformError::Unsupported) => {}
        streamed => return streamed.map(Staged::Streamed),
    }
    let limit = if gateway.is(Brand::NapCat).await { MAX_NAPCAT_INLINE_BYTES } else { MAX_INLINE_BYTES };
    if content.len() > limit {
        let cause = format!("with this gateway, a file over {} MiB needs `onebot.shared_folder`", limit >> 20);
        return Err(PlatformError::Refused(cause));
    }
    Ok(Staged::Inline(content))
}

/// NapCat's stream upload. It returns the file's path.
async fn stream(gateway: &Gateway, content: &[u8]) -> Result<String, PlatformError> {
    let id = format!("liao-{:032x}", fastrand::u128(..));
    let request = async |mut params: Value| {
        params["stream_id"] = id.as_str().into();
        params["file_retention"] = RETENTION_MS.into();
        gateway.call("upload_file_stream", params).await
    };
    let upload = async {
        let total = content.len().div_ceil(SMALL_BYTES);
        for (index, chunk) in content.chunks(SMALL_BYTES).enumerate() {
            let mut params =
                json!({"chunk_index": index, "total_chunks": total, "file_size": content.len(), "filename": id});
            params["chunk_data"] = BASE64_STANDARD.encode(chunk).into();
            request(params).await?;
        }
        let finished = request(json!({"is_complete": true})).await?;
        text(&finished["file_path"]).map(str::to_owned).ok_or_else(|| lacking("path"))
    };
    match upload.await {
        // Nothing has reached QQ, however it failed. NapCat answers a reset with an error even when it works.
        Err(PlatformError::Refused(cause) | PlatformError::Unconfirmed(cause)) => {
            match request(json!({"reset": true})).await {
                Err(PlatformError::NotConnected) => Err(PlatformError::NotConnected),
                _ => Err(PlatformError::Refused(cause)),
            }
        }
        result => result,
    }
}

/// A copy of `content` that is deleted when the result is dropped. The gateway often runs as another user, so anyone
/// who knows the copy's name may read it, and a folder that is made here keeps its names to itself.
async fn share(folder: &Path, content: Bytes) -> io::Result<TempPath> {
    match tokio::fs::create_dir(folder).await {
        Ok(()) => set_mode(folder, 0o711)?,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error),
    }
    let path = tempfile::Builder::new().prefix("liao-").rand_bytes(20).tempfile_in(folder)?.into_temp_path();
    tokio::fs::write(&path, content).await?;
    set_mode(&path, 0o644)?;
    Ok(path)
}

/// Unlike the mode that a file is created with, this is not narrowed by the umask.
#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}
