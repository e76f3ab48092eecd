//! A strict fake of a bot behind liao. Like NoneBot, it listens for a gateway.

use std::collections::HashMap;

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_tungstenite::{
    WebSocketStream, accept_hdr_async,
    tungstenite::{
        Message,
        handshake::server::{ErrorResponse, Request, Response},
        http::StatusCode,
    },
};

use crate::PATIENCE;

/// The token that it asks for.
pub const TOKEN: &str = "downstream-token-of-the-test";
const PATH: &str = "/onebot/v11/ws";

/// Its listener.
pub struct Downstream(TcpListener);

/// One account's connection to it. It reads only while the test waits for something.
pub struct Session {
    /// The account that the handshake named.
    pub account: i64,
    socket: WebSocketStream<TcpStream>,
    events: Vec<String>,
    replies: HashMap<u64, Value>,
    last_echo: u64,
}

impl Downstream {
    /// Listens on loopback.
    pub async fn listen() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.expect("a loopback port"))
    }

    /// Where it listens.
    pub fn url(&self) -> String {
        format!("ws://{}{PATH}", self.0.local_addr().expect("a bound address"))
    }

    /// The next connection that has all that a gateway's has, and begins with its greeting. It refuses others.
    pub async fn accept(&self) -> Session {
        loop {
            if let Some(session) = self.answer_once().await {
                return session;
            }
        }
    }

    /// Like [`accept`](Self::accept), for the next connection only.
    pub async fn answer_once(&self) -> Option<Session> {
        let (stream, _) = timeout(PATIENCE, self.0.accept()).await.expect("liao dials").expect("a connection");
        let mut account = None;
        let check = |request: &Request, response: Response| {
            let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
            account = header("x-self-id").parse().ok();
            let is_gateway = header("x-client-role") == "Universal" && request.uri().path() == PATH;
            if is_gateway && header("authorization") == format!("Bearer {TOKEN}") {
                return Ok(response);
            }
            let mut refusal = ErrorResponse::new(None);
            *refusal.status_mut() = StatusCode::FORBIDDEN;
            Err(refusal)
        };
        let socket = accept_hdr_async(stream, check).await.ok()?;
        let mut session =
            Session { account: account?, socket, events: Vec::new(), replies: HashMap::new(), last_echo: 0 };
        let greeting = session.event().await;
        assert_eq!((&greeting["sub_type"], &greeting["self_id"]), (&json!("connect"), &json!(session.account)));
        Some(session)
    }
}

impl Session {
    /// The next event, as it was written.
    pub async fn raw_event(&mut self) -> String {
        while self.events.is_empty() {
            self.read().await;
        }
        self.events.remove(0)
    }

    /// The next event.
    pub async fn event(&mut self) -> Value {
        serde_json::from_str(&self.raw_event().await).expect("it was read before")
    }

    /// Sends an action, and returns what [`reply`](Self::reply) knows it by.
    pub async fn begin(&mut self, action: &str, params: Value) -> u64 {
        self.last_echo += 1;
        let request = json!({"action": action, "params": params, "echo": {"seq": self.last_echo}});
        self.socket.send(Message::text(request.to_string())).await.expect("liao reads");
        self.last_echo
    }

    /// The whole reply to an action.
    pub async fn reply(&mut self, echo: u64) -> Value {
        loop {
            match self.replies.remove(&echo) {
                Some(reply) => return reply,
                None => self.read().await,
            }
        }
    }

    /// Performs an action, and returns the whole reply.
    pub async fn call(&mut self, action: &str, params: Value) -> Value {
        let echo = self.begin(action, params).await;
        self.reply(echo).await
    }

    /// Sends a text to the chat of a message event, with no quote, and returns the whole reply.
    pub async fn answer(&mut self, event: &Value, text: &str) -> Value {
        let (action, key) = match event["group_id"].is_null() {
            true => ("send_private_msg", "user_id"),
            false => ("send_group_msg", "group_id"),
        };
        self.call(action, json!({key: event[key], "message": [{"type": "text", "data": {"text": text}}]})).await
    }

    /// Waits until liao ends the connection.
    pub async fn closed(mut self) {
        let drain = async { while self.socket.next().await.is_some_and(|frame| frame.is_ok()) {} };
        timeout(PATIENCE, drain).await.expect("the connection ends");
    }

    async fn read(&mut self) {
        let frame = timeout(PATIENCE, self.socket.next()).await.expect("a frame from liao");
        let text = match frame.expect("an open connection").expect("a sound frame") {
            Message::Text(text) => text,
            Message::Ping(_) => return,
            other => panic!("a gateway would not send {other:?}"),
        };
        let frame: Value = serde_json::from_str(&text).expect("JSON");
        match frame["echo"]["seq"].as_u64() {
            Some(echo) => assert!(self.replies.insert(echo, frame).is_none(), "two replies to one action"),
            None => self.events.push(text.to_string()),
        }
    }
}
