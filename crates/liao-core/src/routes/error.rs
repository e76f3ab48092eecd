//! How a request fails.

use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{catalogue::Language, host::MediaError, store::StoreError};

/// Why a request was not served.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema, thiserror::Error)]
#[error("{error}")]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// The cause.
    error: String,
}

impl ApiError {
    /// An error of any status. The caller is shown the cause.
    pub fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, error: cause.to_string() }
    }

    /// 400: the request is malformed or past a limit.
    pub fn bad(cause: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    /// 403: the caller may not do this.
    pub fn forbidden(cause: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, cause)
    }

    /// 404: there is no such `what`.
    pub fn no_such(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }

    /// 422: the request is well-formed, and the program will not do it.
    pub fn rejected(error: anyhow::Error) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}"))
    }

    /// The same error, with its cause in `language`.
    pub fn translated(self, language: Language) -> Self {
        Self { error: language.translate(&self.error), ..self }
    }

    /// Its status.
    pub fn status(&self) -> StatusCode {
        self.status
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let status = match error {
            StoreError::Fenced => StatusCode::CONFLICT,
            StoreError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            StoreError::Damaged(_) | StoreError::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<MediaError> for ApiError {
    fn from(error: MediaError) -> Self {
        let broken = matches!(error, MediaError::Storage(_));
        Self::new(if broken { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::NOT_FOUND }, error)
    }
}
