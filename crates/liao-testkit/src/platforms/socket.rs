//! The server's side of a WebSocket, and the listener that each fake has.

use axum::{
    Router,
    extract::{
        DefaultBodyLimit,
        ws::{CloseFrame, Message, WebSocket},
    },
    serve::ListenerExt,
};
use serde_json::Value;
use tokio::{net::TcpListener, sync::mpsc};

/// The way to one client.
#[derive(Clone)]
pub struct Client(mpsc::UnboundedSender<Option<Message>>);

impl Client {
    /// What is written to a dying connection is lost, as it would be.
    pub fn send(&self, frame: &Value) {
        let _ = self.0.send(Some(Message::text(frame.to_string())));
    }

    /// Ends the connection, with a code or without a goodbye.
    pub fn close(&self, code: Option<u16>) {
        let _ = self.0.send(code.map(|code| Message::Close(Some(CloseFrame { code, reason: "".into() }))));
    }
}

/// Sends `greeting`, and then has `hear` answer each frame.
pub async fn converse(mut socket: WebSocket, greeting: Option<Value>, mut hear: impl FnMut(&Client, Value)) {
    let (sender, mut outgoing) = mpsc::unbounded_channel();
    let client = Client(sender);
    greeting.inspect(|greeting| client.send(greeting));
    loop {
        tokio::select! {
            frame = socket.recv() => match frame {
                Some(Ok(Message::Text(text))) => hear(&client, serde_json::from_str(&text).expect("a frame is JSON")),
                Some(Ok(_)) => {}
                _ => return,
            },
            frame = outgoing.recv() => {
                let Some(frame) = frame.flatten() else { return };
                if socket.send(frame).await.is_err() {
                    return;
                }
            }
        }
    }
}

/// A listener on loopback, and its URL.
pub async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}", listener.local_addr().expect("it is bound"));
    (listener, url)
}

/// Serves `routes` for as long as the runtime lasts.
pub fn serve(listener: TcpListener, routes: Router) {
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(async { axum::serve(listener, routes.layer(DefaultBodyLimit::disable())).await });
}
