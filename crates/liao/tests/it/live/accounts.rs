//! What a running bot reports of its accounts.

use std::net::SocketAddr;

use reqwest::Method;
use serde_json::Value;

use super::{eventually, request};

pub struct Accounts {
    pub web: SocketAddr,
    pub token: String,
}

impl Accounts {
    /// Waits until the account has a status that is `wanted`.
    pub async fn until(&self, account: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let is_it = |status: &&Value| status["id"].to_string().trim_matches('"') == account && wanted(status);
        let look = async || {
            let response = request(self.web, &self.token, Method::GET, "/api/v1/status").send().await.unwrap();
            let status: Value = response.json().await.unwrap();
            status["accounts"].as_array()?.iter().find(is_it).cloned()
        };
        eventually(&format!("{account} has the awaited status"), look).await
    }

    pub async fn until_connected(&self, account: &str) {
        self.until(account, |status| status["connected"] == true).await;
    }
}
