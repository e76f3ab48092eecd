//! Uploads, whole or in parts.

use std::collections::{BTreeMap, HashMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::Shared;
use crate::platforms::ledger::Refusal;

const BLOCK: u64 = 2 << 20;
const INVALID: u64 = 850019;

#[derive(Default)]
pub struct Uploads {
    /// By `file_info`, each file with its kind of chat.
    done: HashMap<String, (String, Vec<u8>)>,
    begun: HashMap<String, InParts>,
}

#[derive(Default)]
struct InParts {
    described: Value,
    put: HashMap<u64, Vec<u8>>,
    finished: BTreeMap<u64, Vec<u8>>,
}

impl Uploads {
    pub fn get(&self, kind: &str, file_info: &Value) -> Option<Vec<u8>> {
        self.done.get(file_info.as_str()?).filter(|(made_for, _)| made_for == kind).map(|(_, bytes)| bytes.clone())
    }
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

impl Shared {
    pub(super) fn put_part(
        &self,
        upload: &str,
        part: &str,
        token: Option<&str>,
        bytes: &[u8],
    ) -> Result<Value, Refusal> {
        self.require(token.is_none(), INVALID, "the storage was shown the token")?;
        let mut world = self.world.lock();
        world
            .uploads
            .begun
            .entry(upload.into())
            .or_default()
            .put
            .insert(part.parse().expect("an index"), bytes.to_vec());
        Ok(json!({}))
    }

    pub(super) fn upload(&self, kind: &str, step: &str, body: &Value) -> Result<Value, Refusal> {
        let uploads = &mut self.world.lock().uploads;
        let id = body["upload_id"].as_str().map_or_else(|| format!("upload{}", fastrand::u64(..)), str::to_owned);
        let upload = uploads.begun.entry(id.clone()).or_default();
        match step {
            "upload_prepare" => {
                let is_whole = ["file_name", "md5", "sha1", "md5_10m"].iter().all(|key| body[key].is_string());
                self.require(is_whole, INVALID, "the file is not described in full")?;
                upload.described = body.clone();
                let part =
                    |index| json!({ "index": index, "presigned_url": format!("{}/storage/{id}/{index}", self.url) });
                let parts: Vec<_> = (1..=body["file_size"].as_u64().unwrap_or(0).div_ceil(BLOCK)).map(part).collect();
                Ok(json!({ "upload_id": id, "block_size": BLOCK.to_string(), "parts": parts }))
            }
            "upload_part_finish" => {
                let index = body["part_index"].as_u64().unwrap_or(0);
                let part = upload.put.remove(&index).unwrap_or_default();
                self.require(
                    body["md5"] == md5(&part) && body["block_size"] == part.len(),
                    INVALID,
                    "that part was not put",
                )?;
                upload.finished.insert(index, part);
                Ok(json!({}))
            }
            _ => {
                self.require(
                    step == "files" && body["srv_send_msg"] != true,
                    INVALID,
                    "the upload would be a message",
                )?;
                let inline = body["file_data"].as_str().and_then(|data| BASE64_STANDARD.decode(data).ok());
                let described = if inline.is_some() { body } else { &upload.described };
                let bytes = inline.unwrap_or_else(|| upload.finished.values().flatten().copied().collect());
                self.require(
                    described.get("md5").is_none_or(|sum| *sum == md5(&bytes)),
                    INVALID,
                    "the file is incomplete",
                )?;
                let is_picture = bytes.starts_with(b"\x89PNG") || bytes.starts_with(b"\xff\xd8");
                let suits = matches!((described["file_type"].as_u64(), is_picture), (Some(1), true) | (Some(2..=4), _));
                self.require(suits, INVALID, "the file does not suit its `file_type`")?;
                uploads.done.insert(format!("info-{id}"), (kind.into(), bytes));
                Ok(json!({ "file_uuid": id, "file_info": format!("info-{id}"), "ttl": 86400 }))
            }
        }
    }
}
