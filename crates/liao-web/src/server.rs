//! The listener, and what it is started with.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{
    Router, ServiceExt as _,
    extract::{Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware::{from_fn, map_response},
    response::Response,
    routing::{any, get},
    serve::ListenerExt,
};
use liao_core::{
    plugin::{Kv, RegisterError, Registrar},
    services::ApiAccessService,
    store::StoreError,
};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};
use tower::{ServiceExt as _, service_fn};

use crate::{
    api,
    auth::{Keys, new_secret},
    compression::compress,
    dashboard,
    error::translate_errors,
    logins::Logins,
    metrics,
    routes::{ROOT, serve_plugins},
    state::{Shared, WebParts},
};

/// How long requests in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(1);

/// Sent with every response that does not set them itself. Trusted Types make the browser refuse markup from a string.
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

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

impl WebSettings {
    /// A free port of the loopback, and an operator's token that nobody knows.
    pub fn for_plugins_alone() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 0).into(), token: new_secret().into() }
    }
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
    /// The bot already has a web server.
    #[error("cannot offer the API to plugins: {0}")]
    Service(#[from] RegisterError),
}

/// The running server.
pub struct Web {
    address: SocketAddr,
    keys: Arc<Keys>,
    registrar: Registrar,
    stopping: DropGuard,
    serving: AbortOnDropHandle<io::Result<()>>,
}

impl Web {
    /// Binds and starts serving. Call it before external plugins load: they get their tokens from the service
    /// [`API_ACCESS`](liao_core::services::API_ACCESS).
    pub async fn start(settings: &WebSettings, parts: WebParts) -> Result<Self, WebError> {
        if settings.token.expose_secret().trim().is_empty() {
            return Err(WebError::NoToken);
        }
        let cannot_listen = |error| WebError::Listen(settings.listen, error);
        let listener = TcpListener::bind(settings.listen).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let stopping = CancellationToken::new();
        let api_url = format!("http://{}{ROOT}", dialable(address));
        let token = settings.token.expose_secret();
        let logins = Logins::load(Kv::new(parts.store.clone(), "web"), token, stopping.clone()).await;
        let keys = Arc::new(Keys::new(token, api_url, address.port(), logins, stopping.clone()));
        let registrar = parts.bot.registry.registrar("web");
        registrar.service::<ApiAccessService>("api_access", keys.clone())?;

        // Without this, each event of a stream could wait for the acknowledgement of the one before.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        // Many bots never get a request, so the routes wait for the first.
        let shared = Shared::new(parts, keys.clone());
        let router = Arc::new(LazyLock::new(|| router(shared)));
        let service = service_fn(move |request: Request| Router::clone(&router).oneshot(request));
        let service = service.into_make_service_with_connect_info::<SocketAddr>();
        let server = axum::serve(listener, service).with_graceful_shutdown(stopping.clone().cancelled_owned());
        let serving = AbortOnDropHandle::new(tokio::spawn(server.into_future()));
        Ok(Self { address, keys, registrar, stopping: stopping.drop_guard(), serving })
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
        self.registrar.close();
        drop(self.stopping);
        if tokio::time::timeout(GRACE, self.serving).await.is_err() {
            tracing::debug!("left requests to the web server unfinished");
        }
    }
}

fn router(shared: Shared) -> Router {
    let router = api::routes().router.route(&format!("{ROOT}/{{*rest}}"), any(serve_plugins));
    let router = router.route("/healthz", get(health)).route("/metrics", get(metrics::get));
    let router = router.merge(dashboard::router()).layer(from_fn(translate_errors)).layer(from_fn(compress));
    router.layer(map_response(add_headers)).with_state(Arc::new(shared))
}

/// Anyone may ask, so it does not tell the cause.
async fn health(State(shared): State<Arc<Shared>>) -> (StatusCode, &'static str) {
    match shared.parts.store.health() {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(StoreError::Damaged(_)) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the database is damaged; stop liao, save what can be read with `liao backup`, and put that back with \
             `liao restore`\n",
        ),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable\n"),
    }
}

async fn add_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Where a program on this machine reaches a listener.
pub fn dialable(mut address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    address
}
