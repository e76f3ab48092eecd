//! The HTTP API, and the dashboard in a real browser.

mod access;
mod api;
mod browser;
mod claims;
mod dashboard;
mod downstream;
mod finding;
mod forms;
mod knowledge;
mod learned;
mod newcomer;
mod operating;
mod personas;
mod platforms;
mod plugin_routes;
mod plugin_settings;
mod providers;
mod queries;
mod realms;
mod replay;
mod requests;
mod scene;
mod sessions;
mod settings;
mod stickers;
mod tour;

use liao_core::services::{API_ACCESS, ApiAccessService};
use reqwest::RequestBuilder;
use serde_json::Value;

use crate::live::{Live, WEB_TOKEN, eventually, http_client};

/// The path of the chat of [`GROUP`](crate::live::GROUP).
const CHAT: &str = "/chats/10001/group-30001";

/// A client of the web server.
struct Client {
    http: reqwest::Client,
    origin: String,
    token: String,
}

impl Client {
    fn operator(live: &Live) -> Self {
        Self::with_token(live, WEB_TOKEN)
    }

    fn with_token(live: &Live, token: &str) -> Self {
        Self { http: http_client(), origin: format!("http://{}", live.web_addr()), token: token.into() }
    }

    /// A request without a token, to a path from the root.
    fn bare(&self, method: &str, path: &str) -> RequestBuilder {
        self.http.request(method.parse().unwrap(), format!("{}{path}", self.origin))
    }

    fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.bare(method, &format!("/api/v1{path}")).bearer_auth(&self.token)
    }

    /// The status and the body, which is null if it is not JSON.
    async fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let request = self.request(method, path);
        let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    async fn ok(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.call(method, path, body).await;
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    async fn get(&self, path: &str) -> Value {
        self.ok("GET", path, Value::Null).await
    }

    /// Waits until what `path` returns has `wanted` at a JSON pointer, and returns it all.
    async fn until(&self, path: &str, pointer: &str, wanted: impl Into<Value>) -> Value {
        let wanted = wanted.into();
        let look = async || Some(self.get(path).await).filter(|found| found.pointer(pointer) == Some(&wanted));
        eventually(&format!("{path} has {wanted} at {pointer}"), look).await
    }
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

fn api_access(live: &Live) -> ApiAccessService {
    live.app().bot().registry.snapshot().service(API_ACCESS).unwrap()
}

/// The value at a JSON pointer in each element of a list.
fn column(list: &Value, pointer: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}
