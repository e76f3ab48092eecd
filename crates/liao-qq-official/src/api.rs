//! Calls to QQ's API.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use liao_core::{
    host::{HttpBody, HttpRequest, Method, Network, NetworkError},
    platform::{Trouble, Troubles},
};
use serde_json::Value;

use crate::{
    codes::{self, ApiError, Reason},
    settings::QqOfficialSettings,
    token::Token,
};

const CALL_TIME: Duration = Duration::from_secs(30);

pub struct Api {
    pub token: Token,
    network: Arc<dyn Network>,
    base: String,
    troubles: Arc<Troubles>,
}

impl Api {
    pub fn new(settings: &QqOfficialSettings, network: Arc<dyn Network>, troubles: Arc<Troubles>) -> Self {
        let base = settings.api_url.trim_end_matches('/').to_owned();
        Self { token: Token::new(settings, network.clone()), network, base, troubles }
    }

    pub async fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.call(Method::GET, path, None, CALL_TIME).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.call(Method::POST, path, Some(body), CALL_TIME).await
    }

    /// Like [`post`](Self::post), with time for a file.
    pub async fn post_file(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.call(Method::POST, path, Some(body), HttpRequest::FILE_TIME).await
    }

    pub async fn delete(&self, path: &str) -> Result<Value, ApiError> {
        self.call(Method::DELETE, path, None, CALL_TIME).await
    }

    /// Puts a part of a file where QQ wants it, which is not shown the token.
    pub async fn put_part(&self, url: &str, bytes: Bytes) -> Result<(), ApiError> {
        let request = HttpRequest::new(Method::PUT, url.to_owned(), HttpBody::Bytes(bytes));
        let response = self.network.request(HttpRequest { timeout: HttpRequest::FILE_TIME, ..request }).await;
        codes::read(&response.map_err(network_error)?).map(drop)
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Value, ApiError> {
        let mut answer = self.attempt(method.clone(), path, body, timeout).await;
        if matches!(answer, Err(ApiError::Refused(Reason::BadToken, _))) {
            self.token.forget().await;
            answer = self.attempt(method, path, body, timeout).await;
        }
        // The gateway can stay open while calls are refused.
        let was_shut_out =
            matches!(self.troubles.current(), Some(Trouble::AddressNotAllowed | Trouble::BadCredentials));
        match &answer {
            Ok(_) if was_shut_out => self.troubles.report(None),
            Err(ApiError::Refused(Reason::AddressNotAllowed, _)) => {
                self.troubles.report(Some(Trouble::AddressNotAllowed))
            }
            Err(ApiError::NotMade(trouble @ (Trouble::BadCredentials | Trouble::AddressNotAllowed))) => {
                self.troubles.report(Some(trouble.clone()));
            }
            _ => {}
        }
        answer
    }

    async fn attempt(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Value, ApiError> {
        let headers = vec![("authorization", self.token.authorization().await.map_err(ApiError::NotMade)?)];
        let request =
            HttpRequest::new(method, format!("{}{path}", self.base), body.map_or(HttpBody::Empty, Into::into));
        codes::read(&self.network.request(HttpRequest { headers, timeout, ..request }).await.map_err(network_error)?)
    }
}

fn network_error(error: NetworkError) -> ApiError {
    match error {
        NetworkError::Unreachable(cause) => ApiError::NotMade(Trouble::Unreachable { cause }),
        NetworkError::Broken(cause) => ApiError::Lost(cause),
    }
}
