//! Files and media to and from a gateway that may be in another container. A path that it names is never opened.

use std::{io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use liao_core::{Attachment, ChatKey, Download, MediaKind, Platform, PlatformError};
use serde_json::{Value, json};

use crate::{
    outgoing::inline_file,
    parse::{HASH_MARK, http_url, text},
    platform::{Gateway, lacking},
};

/// In base64 it still fits into one of NapCat's frames.
const MAX_INLINE_BYTES: usize = 32 << 20;

impl Gateway {
    pub(crate) async fn upload_file(&self, chat: ChatKey, name: &str, content: Bytes) -> Result<(), PlatformError> {
        let _room = self.bulk.acquire().await;
        let upload = async |file: Value| {
            let params = Value::from_iter([("file", file), ("name", name.replace(['/', '\\'], "_").into())]);
            self.call_in(chat, ["upload_group_file", "upload_private_file"], params).await.map(drop)
        };
        let refused = |cause: String| Err(PlatformError::Refused(cause));
        match &self.hub.settings.shared_folder {
            Some(folder) => match share(folder, content).await {
                Ok(shared) => upload(shared.to_string_lossy().into()).await,
                Err(error) => refused(format!("cannot write into `onebot.shared_folder`: {error}")),
            },
            None if content.len() > MAX_INLINE_BYTES => {
                refused(format!("a file over {} MiB needs `onebot.shared_folder`", MAX_INLINE_BYTES >> 20))
            }
            None if self.is_lagrange().await => refused("Lagrange only sends files from `onebot.shared_folder`".into()),
            None => upload(inline_file(&content)).await,
        }
    }

    pub(crate) async fn file_source(&self, chat: ChatKey, handle: &str) -> Result<Download, PlatformError> {
        let mut params = json!({"file_id": handle});
        if let Some((id, hash)) = handle.split_once(HASH_MARK) {
            params = json!({"file_id": id, "file_hash": hash});
        }
        let by_id = json!({"file": params["file_id"]});
        match self.call_in(chat, ["get_group_file_url", "get_private_file_url"], params).await.and_then(source) {
            // NapCat's getters need its packet back end, which can be off.
            Err(error) => self.call("get_file", by_id).await.and_then(source).map_err(|_| error),
            found => found,
        }
    }

    pub(crate) async fn media_source(&self, attachment: &Attachment) -> Result<Download, PlatformError> {
        let file = attachment.file.as_deref().ok_or(PlatformError::Unsupported)?;
        match attachment.kind {
            MediaKind::Image => source(self.call("get_image", json!({"file": file})).await?),
            MediaKind::Video => source(self.call("get_file", json!({"file": file})).await?),
            // A link would lead to the original, which is SILK.
            MediaKind::Audio => {
                inline_bytes(&self.call("get_record", json!({"file": file, "out_format": "wav"})).await?)
            }
        }
    }
}

/// A copy of `content` that is deleted when the result is dropped.
async fn share(folder: &Path, content: Bytes) -> io::Result<tempfile::TempPath> {
    let mut builder = tempfile::Builder::new();
    // The gateway often runs as another user.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let path = builder.prefix("liao-").tempfile_in(folder)?.into_temp_path();
    tokio::fs::write(&path, content).await?;
    Ok(path)
}

fn source(data: Value) -> Result<Download, PlatformError> {
    inline_bytes(&data).or_else(|error| http_url(&data["url"]).map(Download::Url).ok_or(error))
}

fn inline_bytes(data: &Value) -> Result<Download, PlatformError> {
    let bytes = text(&data["base64"]).and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    bytes
        .map(|bytes| Download::Bytes(bytes.into()))
        .ok_or_else(|| lacking("content; turn on its `enableLocalFile2Url`"))
}
