//! How the running bot is reached from this machine.

use std::net::SocketAddr;

use anyhow::ensure;
use liao::{
    config::Config,
    host::{FetchRequest, Host},
    web::dialable,
};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;

/// What a gateway dials to reach the listener at `listen`.
pub fn gateway_url(listen: SocketAddr) -> String {
    format!("ws://{}/onebot/v11/ws", dialable(listen))
}

/// Gets `path` from the API of the running bot.
pub async fn ask<T: DeserializeOwned>(config: &Config, host: &Host, path: &str) -> anyhow::Result<T> {
    let get = FetchRequest::get(format!("http://{}/api/v1/{path}", dialable(config.web.listen)), 16 << 20);
    let headers = vec![("Authorization".into(), format!("Bearer {}", config.web.token.expose_secret()))];
    let answer = host.fetcher.fetch(FetchRequest { headers, configured: true, ..get }).await?;
    ensure!(answer.status != 401, "it does not take `web.token`");
    ensure!(answer.status == 200, "status {}", answer.status);
    Ok(serde_json::from_slice(&answer.body)?)
}
