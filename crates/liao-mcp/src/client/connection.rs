//! One connection to a server, in whichever protocol revision the server speaks.

use std::{any::Any, collections::HashMap, convert::Infallible, future::pending, sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::host::is_own_network;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    Peer, RoleClient,
    model::{SubscriptionFilter, Tool},
    service::ClientCacheConfig,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use tokio::{sync::Notify, time::sleep};
use url::Url;

use super::{
    handshake::{Opening, Service, handshake},
    pipes::Pipes,
    process::Process,
    secrets::Secrets,
};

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
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue> },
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

    /// After how long without a call the server is ended, until the next call.
    fn idle_limit(&self) -> Option<Duration> {
        None
    }

    /// Its tools, if they are known without it. It is then started only for a call.
    fn known_tools(&self) -> Option<Vec<Tool>> {
        None
    }

    /// Is told of the tools whenever the server is up with new ones.
    fn note_tools(&self, _tools: &[Tool]) {}
}

/// What has to be ended when a connection is over, however far it got.
#[derive(Default)]
pub struct Connection {
    service: Option<Service>,
    process: Option<Process>,
    lease: Option<Box<dyn Any + Send + Sync>>,
    pub secrets: Secrets,
}

impl Connection {
    /// Connects, to a process with `opening`. `changed` is notified when a server of the older revision says that its
    /// tools have changed.
    pub async fn open(
        &mut self,
        name: &str,
        dialer: &dyn Dialer,
        opening: Opening,
        changed: Arc<Notify>,
    ) -> anyhow::Result<Client> {
        let (endpoint, secrets) = dialer.endpoint().await?;
        self.secrets = secrets;
        let service = match endpoint {
            Endpoint::Stdio { command, lease } => {
                let (process, (output, input)) = Process::start(name, command, self.secrets.clone())?;
                self.process = Some(process);
                self.lease = lease;
                handshake(Pipes::new(output, input), opening, changed).await?
            }
            Endpoint::Http { url, headers } => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                // Loading the system's certificates reads many files.
                let client = tokio::task::spawn_blocking(move || http_client(&url)).await??;
                let transport = StreamableHttpClientTransport::with_client(client, config);
                handshake(transport, Opening::Probe, changed).await?
            }
        };
        // A list is asked for only when it is in doubt, so a cached one would be of no use.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(self.service.insert(service).peer().clone())
    }

    pub fn is_open(&self) -> bool {
        self.service.is_some()
    }

    pub fn has_process(&self) -> bool {
        self.process.is_some()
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

fn http_client(url: &Url) -> reqwest::Result<reqwest::Client> {
    #[expect(deprecated, reason = "ring is the one provider that the binary is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // The headers hold keys, so they follow a redirect only within the server.
    let redirects = reqwest::redirect::Policy::custom(|attempt| match attempt.previous() {
        [first] if first.origin() == attempt.url().origin() => attempt.follow(),
        _ => attempt.stop(),
    });
    let builder = reqwest::Client::builder().redirect(redirects).connect_timeout(Duration::from_secs(10));
    if url.host_str().is_some_and(is_own_network) { builder.no_proxy() } else { builder }.build()
}
