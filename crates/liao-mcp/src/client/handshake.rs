//! Finds out which protocol revision a server speaks.

use std::{sync::Arc, time::Duration};

use anyhow::anyhow;
use reqwest::Error as HttpError;
use rmcp::{
    ClientHandler, RoleClient,
    model::{
        ClientCapabilities, ClientConfig, ClientJsonRpcMessage, ErrorCode, Implementation, ProtocolVersion,
        ServerJsonRpcMessage,
    },
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
    transport::{Transport, streamable_http_client::StreamableHttpError},
};
use tokio::{
    sync::{Notify, oneshot},
    time::timeout,
};

/// Launchers such as `npx` download the server first.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(120);
const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;
const LEGACY: ProtocolVersion = ProtocolVersion::V_2025_11_25;

/// An open connection.
pub type Service = RunningService<RoleClient, Handler>;

/// What a connection begins with.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Opening {
    /// `server/discover`, and then whatever the answer calls for.
    #[default]
    Probe,
    /// `initialize`, for servers that exit at a request that they do not know.
    Initialize,
}

/// Why a handshake failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0:#}")]
    Refused(anyhow::Error),
    #[error("{0:#}")]
    Unanswered(anyhow::Error),
}

/// Opens a connection. `changed` is notified when a server of the older revision says that its tools have changed.
pub async fn handshake(
    transport: impl Transport<RoleClient> + 'static,
    opening: Opening,
    changed: Arc<Notify>,
) -> Result<Service, Failure> {
    let service = async {
        match opening {
            Opening::Probe => probe(transport, changed).await,
            Opening::Initialize => {
                Handler(changed).serve_with_lifecycle(transport, ClientLifecycleMode::Initialize).await
            }
        }
    };
    match timeout(HANDSHAKE_TIMEOUT, service).await {
        Ok(Ok(service)) => Ok(service),
        Ok(Err(error @ ClientInitializeError::JsonRpcError(_))) => Err(Failure::Refused(cause(error))),
        Ok(Err(error)) => Err(Failure::Unanswered(cause(error))),
        Err(_) => Err(Failure::Unanswered(anyhow!("the server did not answer"))),
    }
}

async fn probe(
    transport: impl Transport<RoleClient> + 'static,
    changed: Arc<Notify>,
) -> Result<Service, ClientInitializeError> {
    let (lender, returned) = oneshot::channel();
    let probe = ClientLifecycleMode::Auto { preferred_versions: vec![MODERN], legacy_version: Some(LEGACY) };
    let returned = async { returned.await.expect("a failed handshake has dropped its transport") };
    match Handler(changed.clone()).serve_with_lifecycle(Lent(Some((transport, lender))), probe).await {
        // A server that takes over ten seconds to start is taken for an old one. It then finds both the probe and
        // `initialize` in its input, and refuses the second.
        Err(ClientInitializeError::JsonRpcError(error)) if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION => {
            let modern = ClientLifecycleMode::Discover { preferred_versions: vec![MODERN] };
            Handler(changed).serve_with_lifecycle(returned.await, modern).await
        }
        // It knows the probe, and lists older revisions only.
        Err(ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. })
            if server_supported.contains(&LEGACY) =>
        {
            Handler(changed).serve_with_lifecycle(returned.await, ClientLifecycleMode::Initialize).await
        }
        service => service,
    }
}

fn cause(error: ClientInitializeError) -> anyhow::Error {
    match error {
        error if error.is_authorization_required() => anyhow!("the server refused the credentials in `headers`"),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => cause(*fallback),
        ClientInitializeError::TransportError { error, .. } => match error.error.downcast() {
            Ok(http) => match *http {
                StreamableHttpError::<HttpError>::Client(error) => error.without_url().into(),
                other => other.into(),
            },
            Err(other) => anyhow!(other),
        },
        error => error.into(),
    }
}

pub struct Handler(Arc<Notify>);

impl ClientHandler for Handler {
    async fn on_tool_list_changed(&self, _context: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let liao = Implementation::new("liao", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), liao).with_protocol_version(LEGACY)
    }
}

/// A transport that goes back to its lender when a handshake drops it, so that another can be tried.
struct Lent<T>(Option<(T, oneshot::Sender<T>)>);

impl<T> Lent<T> {
    fn transport(&mut self) -> &mut T {
        &mut self.0.as_mut().expect("it is taken only on drop").0
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        if let Some((transport, lender)) = self.0.take() {
            let _ = lender.send(transport);
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Lent<T> {
    type Error = T::Error;

    fn send(&mut self, item: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport().send(item)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.transport().receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.transport().close()
    }
}
