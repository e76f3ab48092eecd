//! Files and media to and from a gateway that may be in another container. A path that it names is never opened.

use std::sync::atomic::Ordering;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use liao_core::{Attachment, ChatKey, Download, MediaKind, Platform, PlatformError, PlatformEvent};
use serde_json::{Value, json};

use crate::{
    parse::{HASH_MARK, http_url, text},
    platform::{Brand, Gateway, lacking},
    staging::{SMALL_BYTES, Staged},
};

impl Gateway {
    pub(crate) async fn upload_file(&self, chat: ChatKey, name: &str, content: Bytes) -> Result<(), PlatformError> {
        let _room = self.bulk.acquire().await;
        let bytes = content.len();
        let staged = match &self.hub.settings.shared_folder {
            None if self.is(Brand::Lagrange).await => {
                return Err(PlatformError::Refused("Lagrange only sends files from `onebot.shared_folder`".into()));
            }
            None if bytes <= SMALL_BYTES => Staged::Inline(content),
            _ => self.stage(content).await?,
        };
        let params = Value::from_iter([("file", staged.as_file()), ("name", name.replace(['/', '\\'], "_").into())]);
        self.call_with_files(chat, ["upload_group_file", "upload_private_file"], params, bytes).await.map(drop)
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
        let data = match attachment.kind {
            MediaKind::Image => self.call("get_image", json!({"file": file})).await?,
            MediaKind::Video => self.call("get_file", json!({"file": file})).await?,
            MediaKind::Audio => self.call("get_record", json!({"file": file, "out_format": "wav"})).await?,
        };
        let is_voice = attachment.kind == MediaKind::Audio;
        // In NapCat the switch governs all but voice, and in LLBot only voice.
        if is_voice != self.is(Brand::NapCat).await {
            self.note_withholding(text(&data["base64"]).is_none());
        }
        // A voice's link would lead to the original, which is SILK.
        if is_voice { inline_bytes(&data) } else { source(data) }
    }

    fn note_withholding(&self, withholds: bool) {
        let account = self.account;
        if !self.withholds_media.swap(withholds, Ordering::Relaxed) && withholds {
            tracing::warn!(
                "account {account}: the gateway does not hand over pictures or voice that liao cannot fetch itself; \
                 turn on `enableLocalFile2Url` in the gateway"
            );
        }
        self.hub.inbox.receive(PlatformEvent::MediaWithheld { account, withheld: withholds });
    }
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
