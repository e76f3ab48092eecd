//! Files and media on the gateway's side.

use std::{collections::HashMap, fs};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    Flavor, Gateway, State,
    actions::{Failure, inline_bytes, require},
};

#[derive(Default)]
pub(super) struct Files {
    /// The chunks of NapCat's unfinished stream uploads.
    streams: HashMap<String, Vec<Option<Vec<u8>>>>,
    /// The finished ones, by their path on a disk that the bot cannot see.
    streamed: HashMap<String, Vec<u8>>,
    uploaded: Vec<Vec<u8>>,
    /// What people sent, by its `file`: a link and the bytes.
    media: HashMap<String, (String, Vec<u8>)>,
    local_file_to_url: bool,
}

impl Gateway {
    /// The content of every file that has reached QQ so far.
    pub fn uploaded(&self) -> Vec<Vec<u8>> {
        self.shared.state.borrow().files.uploaded.clone()
    }

    /// Lets the gateway find the picture or voice that a segment calls `file`.
    pub fn keep_media(&self, file: &str, url: &str, bytes: Vec<u8>) {
        self.shared.change(|state| state.files.media.insert(file.into(), (url.into(), bytes)));
    }

    /// Switches `enableLocalFile2Url`, which is off at first.
    pub fn set_local_file_to_url(&self, on: bool) {
        self.shared.change(|state| state.files.local_file_to_url = on);
    }
}

impl State {
    /// The bytes behind a `file`, as a gateway that runs as another user finds them.
    pub(super) fn open(&self, file: &Value) -> Result<Vec<u8>, Failure> {
        let name = file.as_str().unwrap_or_default();
        let path = name.trim_start_matches("file://");
        if let Some(bytes) = inline_bytes(file).or_else(|| self.files.streamed.get(path).cloned()) {
            return Ok(bytes);
        }
        #[cfg(unix)]
        if let Ok(metadata) = fs::metadata(path)
            && std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o004 == 0
        {
            return Err(Failure::Failed("EACCES: permission denied".into()));
        }
        fs::read(path).map_err(|_| Failure::Fault("a file that this gateway cannot open".into()))
    }

    pub(super) fn upload(&mut self, params: &Value) -> Result<Value, Failure> {
        let name = params["name"].as_str().unwrap_or_default();
        require(!name.is_empty() && !name.contains(['/', '\\']), "a file's name must not be a path")?;
        let is_path = params["file"].as_str().is_some_and(|file| !file.contains("://"));
        require(is_path || self.flavor != Flavor::Lagrange, "Lagrange takes only a plain path")?;
        let content = self.open(&params["file"])?;
        self.files.uploaded.push(content);
        Ok(Value::Null)
    }

    /// NapCat's `upload_file_stream`. The last chunk does not complete a stream; one more request does.
    pub(super) fn stream(&mut self, params: &Value) -> Result<Value, Failure> {
        let id = params["stream_id"].as_str().ok_or(Failure::Fault("`stream_id` must be a string".into()))?;
        if params["reset"] == true {
            self.files.streams.remove(id);
            return Err(Failure::Failed("Stream reset completed".into()));
        }
        let total = params["total_chunks"].as_u64().unwrap_or_default() as usize;
        require(total > 0 || self.files.streams.contains_key(id), "total_chunks required for new stream")?;
        let chunks = self.files.streams.entry(id.into()).or_insert_with(|| vec![None; total]);
        if let (Some(data), Some(index)) = (params["chunk_data"].as_str(), params["chunk_index"].as_u64()) {
            let place = chunks.get_mut(index as usize).ok_or(Failure::Fault("Invalid chunk index".into()))?;
            *place = BASE64_STANDARD.decode(data).ok();
            return Ok(json!({"type": "stream", "stream_id": id, "status": "chunk_received"}));
        }
        let chunks: Option<Vec<_>> = self.files.streams.remove(id).into_iter().flatten().collect();
        let content = chunks.ok_or(Failure::Fault("Missing chunk".into()))?.concat();
        let path = format!("/app/.config/QQ/NapCat/temp/upload_{id}");
        self.files.streamed.insert(path.clone(), content);
        Ok(json!({"type": "response", "stream_id": id, "status": "file_complete", "file_path": path}))
    }

    /// `get_image`, `get_file` and `get_record`.
    pub(super) fn media(&self, action: &str, params: &Value) -> Result<Value, Failure> {
        let found = params["file"].as_str().and_then(|file| self.files.media.get(file));
        let (url, bytes) = found.ok_or(Failure::Failed("file not found".into()))?;
        let with_bytes = match (self.flavor, action) {
            (Flavor::NapCat, "get_record") => true,
            (Flavor::NapCat, _) | (_, "get_record") => self.files.local_file_to_url,
            _ => false,
        };
        let mut data = json!({"file": "/gateway/disk/media", "url": url});
        if with_bytes {
            data["base64"] = BASE64_STANDARD.encode(bytes).into();
        }
        Ok(data)
    }
}
