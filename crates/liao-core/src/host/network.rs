//! The port through which a platform reaches the server that the operator named for it.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
pub use http::Method;
use serde_json::Value;

/// An HTTP request. Its address and its headers may hold a token, so it cannot be printed.
pub struct HttpRequest {
    /// Its method.
    pub method: Method,
    /// Its address. Redirects are not followed.
    pub url: String,
    /// Its headers, named in lower case.
    pub headers: Vec<(&'static str, String)>,
    /// Its body.
    pub body: HttpBody,
    /// How long the whole exchange may take.
    pub timeout: Duration,
    /// The most bytes that the answer may have.
    pub max_bytes: usize,
}

impl HttpRequest {
    /// How long a request that carries a file may take.
    pub const FILE_TIME: Duration = Duration::from_secs(180);

    /// A request that gets 30 seconds, and an answer of up to 8 MiB.
    pub fn new(method: Method, url: String, body: HttpBody) -> Self {
        Self { method, url, headers: Vec::new(), body, timeout: Duration::from_secs(30), max_bytes: 8 << 20 }
    }
}

/// What a request carries.
pub enum HttpBody {
    /// Nothing.
    Empty,
    /// JSON that has been written out.
    Json(Bytes),
    /// Any bytes.
    Bytes(Bytes),
    /// A multipart form of named texts and files.
    Form(Vec<(String, String)>, Vec<FormFile>),
}

impl From<&Value> for HttpBody {
    fn from(json: &Value) -> Self {
        Self::Json(serde_json::to_vec(json).unwrap_or_default().into())
    }
}

/// A file in a form.
#[derive(Clone)]
pub struct FormFile {
    /// The name of its field.
    pub field: String,
    /// Its own name.
    pub name: String,
    /// Its content.
    pub bytes: Bytes,
}

/// The answer to a request, whatever its status.
pub struct HttpResponse {
    /// Its status.
    pub status: u16,
    /// Its body.
    pub body: Bytes,
}

/// Why there is no answer. The text never holds the address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NetworkError {
    /// Nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    /// The server may have acted on the request.
    #[error("{0}")]
    Broken(String),
}

/// What came over a WebSocket.
pub enum SocketFrame {
    /// A message.
    Data(Bytes),
    /// The end, with the server's code if it gave one.
    Closed(Option<u16>),
}

/// A WebSocket. Dropping it closes it.
#[async_trait]
pub trait Socket: Send {
    /// Sends a message.
    async fn send(&mut self, json: &Value) -> Result<(), NetworkError>;

    /// Waits for the next message. Nothing is lost if the wait is cancelled.
    async fn next(&mut self) -> SocketFrame;
}

/// HTTP and WebSockets, through the operator's proxy if there is one. It is not for links that people post.
#[async_trait]
pub trait Network: Send + Sync {
    /// Makes a request, once.
    async fn request(&self, request: HttpRequest) -> Result<HttpResponse, NetworkError>;

    /// Opens a WebSocket at a `ws`, `wss`, `http` or `https` address.
    async fn dial(&self, url: &str) -> Result<Box<dyn Socket>, NetworkError>;
}
