//! Gzip for the dashboard's files and the API's JSON.

use std::io::Read;

use axum::{
    body::{Body, HttpBody, to_bytes},
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use flate2::{Compression, bufread::GzEncoder};

use crate::auth;

/// Less than this fits one packet anyway.
const LEAST_BYTES: u64 = 512;

/// Packs text of a known length. A stream has none, so its events are never held back.
pub(crate) async fn compress(request: Request, next: Next) -> Response {
    let takes_gzip = auth::text(request.headers(), "accept-encoding").is_some_and(|all| all.contains("gzip"));
    let (mut head, body) = next.run(request).await.into_parts();
    let kind = auth::text(&head.headers, "content-type").unwrap_or_default();
    let is_text = kind.starts_with("text/") || kind.starts_with("application/json");
    if !is_text || body.size_hint().exact().is_none_or(|bytes| bytes < LEAST_BYTES) {
        return Response::from_parts(head, body);
    }
    head.headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
    if !takes_gzip {
        return Response::from_parts(head, body);
    }
    let Some(packed) = gzip(body).await else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
    head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    head.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(head, packed.into())
}

async fn gzip(body: Body) -> Option<Vec<u8>> {
    let plain = to_bytes(body, usize::MAX).await.ok()?;
    let pack = move || {
        let mut packed = Vec::new();
        GzEncoder::new(&plain[..], Compression::default()).read_to_end(&mut packed).ok().map(|_| packed)
    };
    // A long answer must not hold up the chats.
    tokio::task::spawn_blocking(pack).await.ok()?
}
