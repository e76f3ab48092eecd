//! One connection to a server, in whichever protocol revision the server speaks.

use std::{any::Any, collections::HashMap, convert::Infallible, future::pending, sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use async_trait::async_trait;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    ClientHandler, Peer, RoleClient,
    model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter, Tool},
    service::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
    transport::{
        IntoTransport, StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{Secrets, process::Process};

/// Launchers such as `npx` download the server first.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(120);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const LISTEN_AGAIN: Duration = Duration::from_secs(10);

/// Where a server is.
pub enum Endpoint {
    /// A program that speaks on its standard input and output.
    Stdio {
        command: std::process::Command,
        /// Kept for as long as the process runs.
        lease: Option<Box<dyn Any + Send + Sync>>,
    },
    /// Streamable HTTP.
    Http { url: String, headers: HashMap<HeaderName, HeaderValue> },
}

/// Says how to reach a server.
#[async_trait]
pub trait Dialer: Send + Sync + 'static {
    /// Called for each attempt to connect.
    async fn endpoint(&self) -> anyhow::Result<(Endpoint, Secrets)>;

    /// Refuses a server whose tools are not what they must be.
    fn check(&self, _tools: &[Tool]) -> anyhow::Result<()> {
        Ok(())
    }
}

/// What has to be ended when a connection is over, however far it got.
#[derive(Default)]
pub struct Connection {
    service: Option<RunningService<RoleClient, Handler>>,
    process: Option<Process>,
    lease: Option<Box<dyn Any + Send + Sync>>,
    pub secrets: Secrets,
}

impl Connection {
    /// Connects. `changed` is notified when a server of the older revision says that its tools have changed.
    pub async fn open(&mut self, name: &str, dialer: &dyn Dialer, changed: Arc<Notify>) -> anyhow::Result<Client> {
        let (endpoint, secrets) = dialer.endpoint().await?;
        self.secrets = secrets;
        let service = match endpoint {
            Endpoint::Stdio { command, lease } => {
                let (process, wire) = Process::start(name, command, self.secrets.clone())?;
                (self.process, self.lease) = (Some(process), lease);
                handshake(Handler(changed), wire).await?
            }
            Endpoint::Http { url, headers } => {
                // Loading the system's certificates reads many files.
                let client = tokio::task::spawn_blocking(http_client).await??;
                let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
                handshake(Handler(changed), StreamableHttpClientTransport::with_client(client, config)).await?
            }
        };
        // A list is asked for only when it is in doubt, so a cached one would be of no use.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(self.service.insert(service).peer().clone())
    }

    /// Waits until the server's process, if it has one, exits.
    pub async fn exited(&mut self) {
        match &mut self.process {
            Some(process) => process.exited().await,
            None => pending().await,
        }
    }

    /// Ends the connection and the process. Returns how that failed, if it did.
    pub async fn close(mut self) -> Option<String> {
        if let Some(service) = &mut self.service {
            let _ = service.close_with_timeout(CLOSE_TIMEOUT).await;
        }
        self.process.take()?.end().await
    }
}

/// Makes requests of a connected server.
pub type Client = Peer<RoleClient>;

/// Asks a server of the newer revision to say when its tools change, and notifies `changed` when it does.
pub async fn listen(client: &Client, changed: &Notify) -> Infallible {
    let announces = client.peer_info().is_some_and(|info| {
        let tools = info.capabilities.tools.as_ref();
        !info.protocol_version.has_initialize() && tools.is_some_and(|tools| tools.list_changed == Some(true))
    });
    if !announces {
        return pending().await;
    }
    loop {
        if let Ok(mut changes) = client.listen(SubscriptionFilter::builder().tools_list_changed().build()).await {
            // They may have changed while nobody listened.
            changed.notify_one();
            while let Ok(Some(_)) = changes.next().await {
                changed.notify_one();
            }
        }
        changed.notify_one();
        sleep(LISTEN_AGAIN).await;
    }
}

fn http_client() -> reqwest::Result<reqwest::Client> {
    #[expect(deprecated, reason = "ring is the one provider that the binary is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // The headers hold keys, so they follow a redirect only within the server.
    let redirects = reqwest::redirect::Policy::custom(|attempt| match attempt.previous() {
        [first] if first.origin() == attempt.url().origin() => attempt.follow(),
        _ => attempt.stop(),
    });
    reqwest::Client::builder().redirect(redirects).connect_timeout(Duration::from_secs(10)).build()
}

async fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
    handler: Handler,
    transport: impl IntoTransport<RoleClient, E, A>,
) -> anyhow::Result<RunningService<RoleClient, Handler>> {
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    let service = timeout(HANDSHAKE_TIMEOUT, handler.serve_with_lifecycle(transport, lifecycle)).await;
    service.context("the server did not answer")?.map_err(|error| match error {
        error if error.is_authorization_required() => anyhow!("the server refused the credentials in `headers`"),
        rmcp::service::ClientInitializeError::TransportError { error, .. } => anyhow!(error.error),
        error => anyhow!(error),
    })
}

struct Handler(Arc<Notify>);

impl ClientHandler for Handler {
    async fn on_tool_list_changed(&self, _context: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("liao", env!("CARGO_PKG_VERSION")))
    }
}
