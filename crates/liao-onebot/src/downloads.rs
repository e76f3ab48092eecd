//! Files and media from a gateway that may be in another container. A path that it names is never opened.

use std::sync::atomic::Ordering;

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::{
    host::MediaKind,
    ids::ChatKey,
    message::Attachment,
    platform::{Download, PlatformError, PlatformEvent},
};
use serde_json::{Value, json};

use crate::{
    gateway::{Brand, Gateway},
    link::lacking,
    parse::{HASH_MARK, http_url, text},
};

pub(crate) async fn locate_file(gateway: &Gateway, chat: &ChatKey, handle: &str) -> Result<Download, PlatformError> {
    let mut params = json!({"file_id": handle});
    if let Some((id, hash)) = handle.split_once(HASH_MARK) {
        params = json!({"file_id": id, "file_hash": hash});
    }
    let by_id = json!({"file": params["file_id"]});
    match gateway.call_in(chat, ["get_group_file_url", "get_private_file_url"], params).await.and_then(source) {
        // NapCat's getters need its packet back end, which can be off.
        Err(error) => gateway.call("get_file", by_id).await.and_then(source).map_err(|_| error),
        found => found,
    }
}

pub(crate) async fn locate_media(gateway: &Gateway, attachment: &Attachment) -> Result<Download, PlatformError> {
    let file = attachment.file.as_deref().ok_or(PlatformError::Unsupported)?;
    let data = match attachment.kind {
        MediaKind::Image => gateway.call("get_image", json!({"file": file})).await?,
        MediaKind::Video => gateway.call("get_file", json!({"file": file})).await?,
        MediaKind::Audio => gateway.call("get_record", json!({"file": file, "out_format": "wav"})).await?,
    };
    let is_voice = attachment.kind == MediaKind::Audio;
    // In NapCat the switch governs all but voice, and in LLBot only voice.
    if is_voice != gateway.is(Brand::NapCat).await {
        note_withholding(gateway, text(&data["base64"]).is_none());
    }
    // A voice's link would lead to the original, which is SILK.
    if is_voice { inline_bytes(&data) } else { source(data) }
}

fn note_withholding(gateway: &Gateway, withholds: bool) {
    let account = &gateway.account;
    if !gateway.withholds_media.swap(withholds, Ordering::Relaxed) && withholds {
        tracing::warn!(
            "account {account}: the gateway does not hand over pictures or voice that liao cannot fetch itself; \
                 turn on `enableLocalFile2Url` in the gateway"
        );
    }
    gateway.shared.inbox.receive(PlatformEvent::MediaWithheld { account: account.clone(), withheld: withholds });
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
