//! Stored pictures, voice and video.

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use liao_core::{
    host::Blob,
    routes::{ApiError, Content, Nothing},
};
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::{
    error::Result,
    routes::{Context, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Hash {
    #[schemars(pattern("^[0-9a-f]{64}$"))]
    hash: String,
}

impl Hash {
    fn checked(&self) -> Result<&str> {
        let is_hash = self.hash.len() == 64 && self.hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hash { Ok(&self.hash) } else { Err(ApiError::bad("a hash is 64 hexadecimal digits")) }
    }
}

pub(super) struct File(Blob);

impl IntoResponse for File {
    fn into_response(self) -> Response {
        let headers = [(header::CONTENT_TYPE, self.0.mime), (header::CACHE_CONTROL, "private, max-age=3600")];
        (headers, self.0.bytes).into_response()
    }
}

impl Reply for File {
    fn content(_: &mut SchemaGenerator) -> Content {
        Some(("*/*", json_schema!({ "type": "string", "format": "binary" })))
    }
}

pub(super) async fn get(context: Context, path: Hash, _: Nothing) -> Result<File> {
    Ok(File(context.shared.parts.host.media.original(path.checked()?).await?))
}
