//! What all WebSockets share: their bounds, how one is dialled, and how soon again.

use std::{io, sync::Arc, time::Duration};

use rustls_platform_verifier::ConfigVerifierExt;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_tungstenite::{WebSocketStream, tungstenite::protocol::WebSocketConfig};
use url::{Position, Url};

use crate::frames::{Lenient, MAX_FRAME_BYTES};

pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How many pings fit into the silence that ends a connection.
pub(crate) const PINGS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

pub(crate) trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub(crate) type Socket = WebSocketStream<Box<dyn Transport>>;

pub(crate) fn socket_config() -> WebSocketConfig {
    let buffers = WebSocketConfig::default().read_buffer_size(8 << 10).write_buffer_size(0);
    buffers.max_message_size(Some(MAX_FRAME_BYTES)).max_frame_size(Some(MAX_FRAME_BYTES))
}

/// The host and the port. The rest of an address may hold a token.
pub(crate) fn place(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// A stream to the server at `url`, ready for the WebSocket handshake.
pub(crate) async fn reach(url: &Url) -> io::Result<Box<dyn Transport>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let stream = TcpStream::connect((host, url.port_or_known_default().unwrap_or_default())).await?;
    stream.set_nodelay(true)?;
    if url.scheme() == "ws" {
        return Ok(Box::new(Lenient::new(stream)));
    }
    // An error only means that it is installed already.
    #[expect(deprecated, reason = "ring is the one provider that the binary is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let config = rustls::ClientConfig::with_platform_verifier().map_err(io::Error::other)?;
    let name = host.to_owned().try_into().map_err(io::Error::other)?;
    let secured = tokio_rustls::TlsConnector::from(Arc::new(config)).connect(name, stream).await;
    Ok(Box::new(Lenient::new(secured.map_err(|error| io::Error::other(format!("TLS failed: {error}")))?)))
}

/// The pauses between attempts to dial.
pub(crate) struct Backoff(Duration);

impl Backoff {
    pub(crate) fn new() -> Self {
        Self(FIRST_PAUSE)
    }

    /// The pause after a connection that `lasted` this long.
    pub(crate) fn after(&mut self, lasted: Duration) -> Duration {
        let pause = if lasted > LONGEST_PAUSE { FIRST_PAUSE } else { self.0 };
        self.0 = LONGEST_PAUSE.min(pause * 2);
        pause
    }
}
