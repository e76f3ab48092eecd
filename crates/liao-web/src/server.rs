//! The listener, and what it is started with.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{Router, http::StatusCode, routing::get};
use liao_core::{Bot, ChatCoreService, Host, Inbox, PluginLoader, Store};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{Operator, auth::Keys};

/// How long requests in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(1);

/// `[web]`. A change takes a restart.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    /// Where the dashboard, `/api/v1`, `/metrics` and `/healthz` are served.
    pub listen: SocketAddr,
    /// Logs in to the dashboard, and is the API's Bearer token. Generated on first start.
    #[schemars(with = "String")]
    pub token: SecretString,
}

impl Default for WebSettings {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 6701).into(), token: SecretString::default() }
    }
}

/// What the API is served from.
#[derive(Clone)]
pub struct WebParts {
    /// The running bot.
    pub bot: Arc<dyn Bot>,
    /// Takes the messages of the playground and of sessions.
    pub inbox: Arc<dyn Inbox>,
    /// Makes sessions.
    pub chat_core: ChatCoreService,
    /// Knows how plugins are doing.
    pub plugins: Arc<dyn PluginLoader>,
    /// The database.
    pub store: Arc<dyn Store>,
    /// Holds the pictures.
    pub host: Host,
    /// Reads and changes the settings.
    pub operator: Arc<dyn Operator>,
}

/// Why the server did not start.
#[derive(Debug, thiserror::Error)]
pub enum WebError {
    /// Anyone could have used it.
    #[error("`web.token` must not be empty")]
    NoToken,
    /// The address is taken or not this machine's.
    #[error("cannot listen on {0} (`web.listen`): {1}")]
    Listen(SocketAddr, io::Error),
}

/// The running server.
pub struct Web {
    address: SocketAddr,
    keys: Keys,
    stopping: CancellationToken,
    serving: AbortOnDropHandle<io::Result<()>>,
}

impl Web {
    /// Binds and starts serving. Call it before external plugins load: they get their tokens from the service
    /// [`API_ACCESS`](liao_core::API_ACCESS).
    pub async fn start(settings: &WebSettings, parts: WebParts) -> Result<Self, WebError> {
        if settings.token.expose_secret().trim().is_empty() {
            return Err(WebError::NoToken);
        }
        let cannot_listen = |error| WebError::Listen(settings.listen, error);
        let listener = TcpListener::bind(settings.listen).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let health = async move || match parts.store.health() {
            Ok(()) => (StatusCode::OK, "ok\n"),
            Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable\n"),
        };
        let router = Router::new().route("/healthz", get(health));
        let stopping = CancellationToken::new();
        let server = axum::serve(listener, router).with_graceful_shutdown(stopping.clone().cancelled_owned());
        let serving = AbortOnDropHandle::new(tokio::spawn(server.into_future()));
        Ok(Self { address, keys: Keys::default(), stopping, serving })
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// A link that logs in to the dashboard once, within an hour. It replaces the link before it.
    pub fn login_link(&self) -> String {
        format!("http://{}/#login={}", dialable(self.address), self.keys.new_login_code())
    }

    /// Ends streams and sessions, and stops listening.
    pub async fn shutdown(self) {
        self.stopping.cancel();
        if tokio::time::timeout(GRACE, self.serving).await.is_err() {
            tracing::debug!("left requests to the web server unfinished");
        }
    }
}

/// Where a program on this machine reaches a listener.
fn dialable(mut address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    address
}
