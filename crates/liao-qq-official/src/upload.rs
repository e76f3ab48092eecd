//! Uploads what a message is to show. An upload posts nothing, so a failed one is always safe to repeat.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use liao_core::{
    host::{Media, MediaError, MediaKind},
    message::{Captioned, OutPart},
};
use md5::{Digest, Md5};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Value, json};

use crate::{
    api::Api,
    codes::{ApiError, Reason, number},
};

/// A larger file goes in parts.
const MOST_INLINE_BYTES: usize = 4 << 20;
/// How much of a file its `md5_10m` covers.
const HEAD_BYTES: usize = 10_002_432;

pub struct Upload {
    file_type: u8,
    name: String,
    bytes: Bytes,
}

impl Upload {
    /// Nothing for a part that is no media.
    pub async fn of(media: &dyn Media, part: &OutPart) -> Result<Option<Self>, MediaError> {
        let stored = match part {
            OutPart::Text(_) | OutPart::At(_) | OutPart::Forward(_) => return Ok(None),
            OutPart::File(file) => {
                return Ok(Some(Self {
                    file_type: 4,
                    name: file.name.clone(),
                    bytes: media.original(&file.hash).await?.bytes,
                }));
            }
            OutPart::Image(stored)
            | OutPart::Sticker(stored)
            | OutPart::Voice(stored)
            | OutPart::Video(stored)
            | OutPart::Captioned(Captioned { media: stored, .. }) => stored,
        };
        let mut blob = media.original(&stored.hash).await?;
        if stored.kind == MediaKind::Image && !matches!(blob.mime, "image/png" | "image/jpeg") {
            blob = media.for_model(stored).await?;
        }
        let file_type = match stored.kind {
            MediaKind::Image => 1,
            MediaKind::Video => 2,
            MediaKind::Audio => 3,
        };
        Ok(Some(Self { file_type, name: blob.mime.replace('/', "."), bytes: blob.bytes }))
    }

    /// The `file_info` by which a message in the chat at `path` shows it.
    pub async fn put(&self, api: &Api, path: &str) -> Result<String, ApiError> {
        let request = match self.bytes.len() {
            ..=MOST_INLINE_BYTES => json!({
                "file_type": self.file_type, "file_name": self.name, "file_data": BASE64_STANDARD.encode(&self.bytes),
                "srv_send_msg": false,
            }),
            _ => json!({ "upload_id": self.put_parts(api, path).await? }),
        };
        let answer = api.post_file(&format!("{path}/files"), &request).await?;
        Ok(answer["file_info"].as_str().ok_or_else(|| lacking("file_info"))?.to_owned())
    }

    async fn put_parts(&self, api: &Api, path: &str) -> Result<Value, ApiError> {
        let bytes = &self.bytes;
        let file = json!({
            "file_type": self.file_type, "file_name": self.name, "file_size": bytes.len(),
            "md5": md5(bytes), "md5_10m": md5(&bytes[..bytes.len().min(HEAD_BYTES)]),
            "sha1": hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes)),
        });
        let plan = api.post(&format!("{path}/upload_prepare"), &file).await?;
        let size = number(&plan["block_size"]).filter(|&size| size > 0).ok_or_else(|| lacking("block_size"))?;
        let parts = plan["parts"].as_array().ok_or_else(|| lacking("parts"))?;
        for (part, block) in parts.iter().zip(bytes.chunks(size as usize)) {
            let url = part["presigned_url"].as_str().ok_or_else(|| lacking("presigned_url"))?;
            api.put_part(url, bytes.slice_ref(block)).await?;
            let done = json!({
                "upload_id": plan["upload_id"], "part_index": part["index"], "block_size": block.len(), "md5": md5(block),
            });
            api.post(&format!("{path}/upload_part_finish"), &done).await?;
        }
        Ok(plan["upload_id"].clone())
    }
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

fn lacking(what: &str) -> ApiError {
    ApiError::Refused(Reason::Other, format!("its answer holds no `{what}`"))
}
