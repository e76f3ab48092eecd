//! The gateway's end of a reverse or a forward WebSocket.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    task::JoinSet,
};
use tokio_tungstenite::{
    WebSocketStream, accept_hdr_async, connect_async_with_config,
    tungstenite::{
        Error,
        client::IntoClientRequest,
        handshake::server::{ErrorResponse, Request, Response},
        http::{HeaderName, StatusCode},
    },
};

use super::{Flavor, Frame, Gateway, Shared};
use crate::PATIENCE;

/// Why a connection did not open.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The HTTP status, if the bot answered.
    pub status: Option<u16>,
    /// The body of its answer, or the network's error.
    pub reason: String,
}

impl Gateway {
    /// Dials the bot's reverse WebSocket, again and again until the bot listens.
    pub async fn connect(&self, url: &str, token: &str) {
        let give_up = tokio::time::Instant::now() + PATIENCE;
        while let Err(refusal) = self.try_connect(url, token).await {
            assert!(refusal.status.is_none() && tokio::time::Instant::now() < give_up, "{url}: {refusal:?}");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn try_connect(&self, url: &str, token: &str) -> Result<(), Refusal> {
        let account = self.account().to_string();
        let bearer = format!("Bearer {token}");
        self.dial(url, &[("X-Self-ID", &account), ("X-Client-Role", "Universal"), ("Authorization", &bearer)]).await
    }

    /// Dials once, with exactly these headers.
    pub async fn dial(&self, url: &str, headers: &[(&str, &str)]) -> Result<(), Refusal> {
        let mut request = url.into_client_request().expect("a WebSocket URL");
        for (name, value) in headers {
            let name: HeaderName = name.parse().expect("a header name");
            request.headers_mut().insert(name, value.parse().expect("a header value"));
        }
        let (socket, _) = connect_async_with_config(request, None, true).await.map_err(|error| match error {
            Error::Http(response) => Refusal {
                status: Some(response.status().as_u16()),
                reason: String::from_utf8_lossy(response.body().as_deref().unwrap_or_default()).into(),
            },
            error => Refusal { status: None, reason: error.to_string() },
        })?;
        self.tasks.lock().spawn(self.shared.clone().converse(socket));
        Ok(())
    }

    /// Serves a forward WebSocket that asks for `token`, and returns its URL.
    pub async fn serve(&self, token: &str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
        let url = format!("ws://{}/", listener.local_addr().expect("a bound address"));
        let shared = self.shared.clone();
        let bearer = format!("Bearer {token}");
        self.tasks.lock().spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(shared.clone().admit(stream, bearer.clone()));
            }
        });
        url
    }

    /// Drops the connection without a goodbye, once all that was pushed is written.
    pub fn disconnect(&self) {
        self.shared.change(|state| state.wire = None);
    }
}

impl Shared {
    async fn admit(self, stream: TcpStream, bearer: String) {
        let flavor = self.state.borrow().flavor;
        let mut authorized = false;
        let check = |request: &Request, response: Response| {
            authorized = request.headers().get("authorization").is_some_and(|given| *given == bearer);
            if authorized || flavor != Flavor::Lagrange {
                return Ok(response);
            }
            let mut refusal = ErrorResponse::new(None);
            *refusal.status_mut() = StatusCode::FORBIDDEN;
            Err(refusal)
        };
        let Ok(mut socket) = accept_hdr_async(stream, check).await else { return };
        if authorized {
            return self.converse(socket).await;
        }
        let refusal =
            json!({"status": "failed", "retcode": 1403, "data": null, "message": "token验证失败", "echo": null});
        if socket.send(Frame::text(refusal.to_string())).await.is_ok() {
            while socket.next().await.is_some_and(|frame| frame.is_ok()) {}
        }
    }

    /// Makes `socket` the connection at once; the future serves it.
    fn converse(self, socket: WebSocketStream<impl AsyncRead + AsyncWrite + Unpin>) -> impl Future<Output = ()> {
        let (wire, mut queue) = mpsc::unbounded_channel();
        let number = self.change(|state| {
            state.wire = Some(wire);
            state.connections += 1;
            let hello = json!({"post_type": "meta_event", "meta_event_type": "lifecycle", "sub_type": "connect"});
            state.write(Frame::text(state.stamped(hello).to_string()));
            state.connections
        });
        async move {
            let (mut sink, mut stream) = socket.split();
            let write = async {
                while let Some(frame) = queue.recv().await
                    && sink.send(frame).await.is_ok()
                {}
            };
            let read = async {
                let mut reading = self.reading.subscribe();
                while let Some(Ok(frame)) = stream.next().await {
                    drop(reading.wait_for(|reading| *reading).await);
                    match frame {
                        Frame::Text(text) => self.change(|state| state.receive(&text)),
                        Frame::Binary(_) => self.change(|state| state.faults.push("a binary frame".into())),
                        _ => {}
                    }
                }
            };
            tokio::select! { () = write => {}, () = read => {} }
            self.change(|state| state.wire.take_if(|_| state.connections == number));
        }
    }
}
