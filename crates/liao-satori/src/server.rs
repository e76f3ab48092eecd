//! A server's HTTP API, and the media that only it can hand over.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use liao_core::{
    host::{HttpBody, HttpRequest, Method},
    ids::AccountId,
    message::clip,
    platform::{PlatformError, PlatformParts, Recent},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::settings::SatoriSettings;

const MOST_FILE_BYTES: usize = 50 << 20;
const MOST_INLINE: usize = 20;
const INLINE: &str = "inline:";
const AFTER_TOO_FAST: Duration = Duration::from_secs(2);
const WORDS_CHARS: usize = 200;

pub struct Server {
    pub parts: PlatformParts,
    pub base: String,
    pub token: Option<SecretString>,
    /// What stands for it while none of its logins is known.
    pub stand_in: AccountId,
    /// Media that came within an event, until it is fetched. The log has no room for it.
    inline: Recent<String, Bytes>,
}

impl Server {
    pub fn new(settings: &SatoriSettings, parts: PlatformParts) -> Self {
        Self {
            parts,
            base: settings.base(),
            token: settings.token.clone().filter(|token| !token.expose_secret().is_empty()),
            stand_in: settings.account(),
            inline: Recent::new(MOST_INLINE),
        }
    }

    /// Calls a method as the login `user` of `platform`.
    pub async fn call(&self, platform: &str, user: &str, method: &str, params: &Value) -> Result<Value, PlatformError> {
        let mut request = HttpRequest::new(Method::POST, format!("{}/{method}", self.base), params.into());
        request.headers = vec![("satori-platform", platform.to_owned()), ("satori-user-id", user.to_owned())];
        // The answer repeats the message, with all the media in it.
        let body = self.exchange(HttpRequest {
            timeout: HttpRequest::FILE_TIME / 2,
            max_bytes: 2 * MOST_FILE_BYTES,
            ..request
        });
        Ok(serde_json::from_slice(&body.await?).unwrap_or_default())
    }

    /// The link and the handle of an element's `src`. A path on the server's machine is never opened.
    pub fn locate(&self, source: &str) -> (Option<String>, Option<String>) {
        match source.split_once(':') {
            Some(("http" | "https", _)) => (Some(source.to_owned()), Some(source.to_owned())),
            Some(("internal", _)) => (None, Some(source.to_owned())),
            Some(("data", data)) => (None, self.keep_inline(data)),
            _ => (None, None),
        }
    }

    fn keep_inline(&self, data: &str) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(data.split_once(";base64,")?.1).ok()?;
        let handle = format!("{INLINE}{:x}", fastrand::u64(..));
        self.inline.put(handle.clone(), bytes.into());
        Some(handle)
    }

    /// The server's proxy serves its own links, and those of its platforms that need a login.
    pub async fn download(&self, handle: &str) -> Result<Bytes, PlatformError> {
        if handle.starts_with(INLINE) {
            return self
                .inline
                .take(&handle.to_owned())
                .ok_or_else(|| PlatformError::Refused("it is no longer kept".into()));
        }
        let url = format!("{}/proxy/{}", self.base, utf8_percent_encode(handle, NON_ALPHANUMERIC));
        let request = HttpRequest::new(Method::GET, url, HttpBody::Empty);
        self.exchange(HttpRequest { timeout: HttpRequest::FILE_TIME, max_bytes: MOST_FILE_BYTES, ..request }).await
    }

    async fn exchange(&self, mut request: HttpRequest) -> Result<Bytes, PlatformError> {
        request
            .headers
            .extend(self.token.iter().map(|token| ("authorization", format!("Bearer {}", token.expose_secret()))));
        let response = self.parts.network.request(request).await?;
        let words = || format!("{} {}", response.status, clip(&String::from_utf8_lossy(&response.body), WORDS_CHARS));
        match response.status {
            200..300 => Ok(response.body),
            429 => Err(PlatformError::RetryAfter(AFTER_TOO_FAST)),
            // The platform behind it may have taken the message before something failed.
            500 | 502.. => Err(PlatformError::Unconfirmed(words())),
            _ => Err(PlatformError::Refused(words())),
        }
    }
}
