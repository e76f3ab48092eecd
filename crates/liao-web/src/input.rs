//! Takes a request off the wire. Its types and their limits are in [`liao_core::routes`], which plugins use too.

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::Request,
    http::StatusCode,
};
use liao_core::{
    ids::{BadId, ChatId},
    routes::{ApiError, ApiRequest, PathParams, takes_body},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;

/// The largest body of any route that names no other limit.
pub(crate) const MAX_BODY: usize = 1 << 20;

pub(crate) async fn body_bytes(body: Body, most: usize) -> Result<Bytes> {
    let too_large = |_| {
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is cut off or larger than {} MiB", most >> 20))
    };
    to_bytes(body, most).await.map_err(too_large)
}

pub(crate) async fn receive(request: Request, params: PathParams, max_body: usize) -> Result<ApiRequest> {
    let (head, body) = request.into_parts();
    let body = if takes_body(&head.method) { body_bytes(body, max_body).await? } else { Bytes::new() };
    Ok(ApiRequest { method: head.method, params, query: head.uri.query().unwrap_or_default().to_owned(), body })
}

/// A chat in a query, written `10001/group-30001`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String", extend("pattern" = "^[^/]+/(group|private)-[^/]+$"))]
pub(crate) struct ChatParam(pub ChatId);

impl TryFrom<String> for ChatParam {
    type Error = BadId;

    fn try_from(text: String) -> Result<Self, BadId> {
        text.parse().map(Self)
    }
}
