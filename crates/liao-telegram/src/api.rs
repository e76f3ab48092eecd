//! Calls to the Bot API. The token is in every address, so no address leaves this file.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use liao_core::{
    host::{FormFile, HttpBody, HttpRequest, Method, Network, NetworkError},
    message::clip,
    platform::{PlatformError, Trouble},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::settings::TelegramSettings;

/// Telegram hands a bot no larger file.
const MOST_FILE_BYTES: usize = 20 << 20;
/// How much longer than a long poll its request may take.
const POLL_MARGIN: Duration = Duration::from_secs(15);
const DESCRIPTION_CHARS: usize = 300;

pub struct Api {
    network: Arc<dyn Network>,
    base: String,
    token: SecretString,
}

#[derive(Debug)]
pub enum ApiError {
    Network(NetworkError),
    Refused(Refusal),
    /// Something other than the Bot API answered, with this status.
    Garbled(u16),
}

#[derive(Debug, Deserialize)]
pub struct Refusal {
    pub error_code: u16,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub parameters: Parameters,
}

#[derive(Debug, Default, Deserialize)]
pub struct Parameters {
    pub retry_after: Option<u32>,
    pub migrate_to_chat_id: Option<i64>,
}

#[derive(Deserialize)]
struct Success<T> {
    ok: bool,
    result: T,
}

#[derive(Deserialize)]
struct File {
    file_path: String,
}

impl Api {
    pub fn new(settings: &TelegramSettings, network: Arc<dyn Network>) -> Self {
        Self { network, base: settings.api_url.trim_end_matches('/').to_owned(), token: settings.token.clone() }
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: &Value) -> Result<T, ApiError> {
        self.exchange(self.request(method, params.into())).await
    }

    /// A call that may take `wait` to answer.
    pub async fn long_call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &Value,
        wait: Duration,
    ) -> Result<T, ApiError> {
        self.exchange(HttpRequest { timeout: wait + POLL_MARGIN, ..self.request(method, params.into()) }).await
    }

    pub async fn upload<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &Value,
        files: &[FormFile],
    ) -> Result<T, ApiError> {
        if files.is_empty() {
            return self.call(method, params).await;
        }
        let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let texts = params.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), as_text(value)));
        let request = self.request(method, HttpBody::Form(texts.collect(), files.to_vec()));
        self.exchange(HttpRequest { timeout: HttpRequest::FILE_TIME, ..request }).await
    }

    /// A link would hold the token, so the bytes are fetched here.
    pub async fn download(&self, file_id: &str) -> Result<Bytes, ApiError> {
        let file: File = self.call("getFile", &json!({ "file_id": file_id })).await?;
        let url = format!("{}/file/bot{}/{}", self.base, self.token.expose_secret(), file.file_path);
        let request = HttpRequest::new(Method::GET, url, HttpBody::Empty);
        let request = HttpRequest { timeout: HttpRequest::FILE_TIME, max_bytes: MOST_FILE_BYTES, ..request };
        let response = self.network.request(request).await.map_err(ApiError::Network)?;
        if response.status == 200 { Ok(response.body) } else { Err(ApiError::Garbled(response.status)) }
    }

    fn request(&self, method: &str, body: HttpBody) -> HttpRequest {
        HttpRequest::new(Method::POST, format!("{}/bot{}/{method}", self.base, self.token.expose_secret()), body)
    }

    async fn exchange<T: DeserializeOwned>(&self, request: HttpRequest) -> Result<T, ApiError> {
        let response = self.network.request(request).await.map_err(ApiError::Network)?;
        if let Ok(Success { ok: true, result }) = serde_json::from_slice(&response.body) {
            return Ok(result);
        }
        let refusal: Refusal =
            serde_json::from_slice(&response.body).map_err(|_| ApiError::Garbled(response.status))?;
        // A relay may quote the path that it was asked for, with the colon escaped.
        let secret = self.token.expose_secret().rsplit(':').next().unwrap_or_default();
        let description = clip(&refusal.description.replace(secret, "…"), DESCRIPTION_CHARS).into_owned();
        Err(ApiError::Refused(Refusal { description, ..refusal }))
    }
}

impl ApiError {
    pub fn retry_after(&self) -> Option<Duration> {
        let Self::Refused(Refusal { error_code: 429, parameters, .. }) = self else { return None };
        Some(Duration::from_secs(parameters.retry_after.unwrap_or(1).into()))
    }
}

impl From<ApiError> for Trouble {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Network(error) => Self::unreachable(error),
            ApiError::Garbled(status) => Self::unreachable(format!("HTTP {status}")),
            ApiError::Refused(Refusal { error_code: 401 | 404, .. }) => Self::BadCredentials,
            ApiError::Refused(Refusal { error_code: 409, description, .. }) => match description.contains("webhook") {
                true => Self::WebhookSet,
                false => Self::SecondPoller,
            },
            ApiError::Refused(refusal) => Self::unreachable(refusal.description),
        }
    }
}

impl From<ApiError> for PlatformError {
    fn from(error: ApiError) -> Self {
        if let Some(pause) = error.retry_after() {
            return Self::RetryAfter(pause);
        }
        match error {
            ApiError::Network(error) => error.into(),
            ApiError::Garbled(status @ 400..500) => Self::Refused(format!("HTTP {status}")),
            ApiError::Garbled(status) => Self::Unconfirmed(format!("HTTP {status}")),
            ApiError::Refused(Refusal { error_code: 500.., description, .. }) => Self::Unconfirmed(description),
            ApiError::Refused(refusal) => Self::Refused(refusal.description),
        }
    }
}
