//! How a failure goes on the wire.

use axum::{
    Json,
    extract::Request,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use liao_core::{catalogue::Language, routes::ApiError};

pub(crate) type Result<T, E = ApiError> = std::result::Result<T, E>;

/// An [`ApiError`] as axum takes it.
pub(crate) struct ErrorResponse(ApiError);

impl From<ApiError> for ErrorResponse {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl IntoResponse for ErrorResponse {
    fn into_response(self) -> Response {
        let mut response = (self.0.status(), Json(&self.0)).into_response();
        if self.0.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self.0);
        response
    }
}

/// The language that a request's `Accept-Language` starts with, if liao has it.
pub(crate) fn asked_language(headers: &HeaderMap) -> Option<Language> {
    match headers.get(header::ACCEPT_LANGUAGE)?.as_bytes().get(..2)? {
        b"zh" => Some(Language::Zh),
        b"en" => Some(Language::En),
        _ => None,
    }
}

/// Puts an error into the language that its request asks for. A program that asks for none gets English.
pub(crate) async fn translate_errors(request: Request, next: Next) -> Response {
    let language = asked_language(request.headers());
    let mut response = next.run(request).await;
    match language.zip(response.extensions_mut().remove::<ApiError>()) {
        Some((language, error)) => ErrorResponse(error.translated(language)).into_response(),
        None => response,
    }
}
