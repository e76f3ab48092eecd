//! HTTP and WebSockets to the servers of chat platforms.

use std::{error::Error, time::Duration};

use async_trait::async_trait;
use futures::{SinkExt, StreamExt};
use liao_core::host::{
    HttpBody, HttpRequest, HttpResponse, Network, NetworkError, Socket, SocketFrame, is_own_network,
};
use reqwest::{
    Client, Proxy, RequestBuilder, StatusCode, Upgraded, header,
    multipart::{Form, Part},
};
use serde_json::Value;
use tokio::{sync::OnceCell, time::timeout};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::client::generate_key,
        protocol::{Role, WebSocketConfig},
    },
};
use url::Url;

use crate::{client, fetch::read_body};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For the handshake of a WebSocket, and for each message sent over it.
const SOCKET_TIME: Duration = Duration::from_secs(15);
/// An event can hold a picture.
const MOST_FRAME_BYTES: usize = 32 << 20;

/// The [`Network`]. Without a proxy of its own it follows the proxy variables, except on the operator's own network.
#[derive(Default)]
pub struct PlatformNetwork {
    proxy: Option<String>,
    direct: OnceCell<Client>,
    proxied: OnceCell<Client>,
}

impl PlatformNetwork {
    /// One that sends everything through the HTTP or SOCKS proxy at this address.
    pub fn through(proxy: &str) -> Self {
        Self { proxy: Some(proxy.to_owned()), ..Self::default() }
    }

    async fn client(&self, url: &Url) -> Result<&Client, NetworkError> {
        let is_direct = self.proxy.is_none() && url.host_str().is_some_and(is_own_network);
        let build = async || {
            let builder = client::builder().connect_timeout(CONNECT_TIME);
            let builder = match &self.proxy {
                Some(proxy) => builder.proxy(Proxy::all(proxy).map_err(|error| unsent(&error.without_url()))?),
                None if is_direct => builder.no_proxy(),
                None => builder,
            };
            client::build(builder).await.map_err(|error| unsent(&error))
        };
        if is_direct { &self.direct } else { &self.proxied }.get_or_try_init(build).await
    }

    async fn open(&self, url: &str) -> Result<Upgraded, NetworkError> {
        let url = url.strip_prefix("ws").map_or_else(|| url.to_owned(), |rest| format!("http{rest}"));
        let url = Url::parse(&url).map_err(|error| unsent(&error))?;
        let handshake = self.client(&url).await?.get(url);
        let handshake = handshake
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = handshake.send().await.map_err(failure)?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(NetworkError::Unreachable(format!("HTTP {}, not a WebSocket", response.status())));
        }
        response.upgrade().await.map_err(failure)
    }
}

#[async_trait]
impl Network for PlatformNetwork {
    async fn request(&self, request: HttpRequest) -> Result<HttpResponse, NetworkError> {
        let url = Url::parse(&request.url).map_err(|error| unsent(&error))?;
        let builder = self.client(&url).await?.request(request.method, url).timeout(request.timeout);
        let builder = request.headers.into_iter().fold(builder, |builder, (name, value)| builder.header(name, value));
        let mut response = with_body(builder, request.body).send().await.map_err(failure)?;
        let body = read_body(&mut response, request.max_bytes).await;
        let body = body.map_err(|error| NetworkError::Broken(error.to_string()))?;
        Ok(HttpResponse { status: response.status().as_u16(), body: body.into() })
    }

    async fn dial(&self, url: &str) -> Result<Box<dyn Socket>, NetworkError> {
        let stream = timeout(SOCKET_TIME, self.open(url)).await.map_err(|error| unsent(&error))??;
        let config = WebSocketConfig::default().read_buffer_size(8 << 10).write_buffer_size(0);
        let config = config.max_message_size(Some(MOST_FRAME_BYTES)).max_frame_size(Some(MOST_FRAME_BYTES));
        Ok(Box::new(WebSocket(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await)))
    }
}

fn with_body(builder: RequestBuilder, body: HttpBody) -> RequestBuilder {
    match body {
        HttpBody::Empty => builder,
        HttpBody::Json(json) => builder.header(header::CONTENT_TYPE, "application/json").body(json),
        HttpBody::Bytes(bytes) => builder.body(bytes),
        HttpBody::Form(texts, files) => {
            let form = texts.into_iter().fold(Form::new(), |form, (name, text)| form.text(name, text));
            let form = files.into_iter().fold(form, |form, file| {
                let length = file.bytes.len() as u64;
                form.part(file.field, Part::stream_with_length(file.bytes, length).file_name(file.name))
            });
            builder.multipart(form)
        }
    }
}

struct WebSocket(WebSocketStream<Upgraded>);

#[async_trait]
impl Socket for WebSocket {
    async fn send(&mut self, json: &Value) -> Result<(), NetworkError> {
        let sent = timeout(SOCKET_TIME, self.0.send(Message::text(json.to_string()))).await;
        sent.map_err(|error| broken(&error))?.map_err(|error| broken(&error))
    }

    async fn next(&mut self) -> SocketFrame {
        loop {
            return match self.0.next().await {
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => SocketFrame::Data(message.into_data()),
                Some(Ok(Message::Close(frame))) => SocketFrame::Closed(frame.map(|frame| frame.code.into())),
                Some(Ok(_)) => continue,
                Some(Err(_)) | None => SocketFrame::Closed(None),
            };
        }
    }
}

fn failure(error: reqwest::Error) -> NetworkError {
    let error = error.without_url();
    if error.is_connect() || error.is_builder() { unsent(&error) } else { broken(&error) }
}

fn unsent(error: &(dyn Error + 'static)) -> NetworkError {
    NetworkError::Unreachable(root_cause(error))
}

fn broken(error: &(dyn Error + 'static)) -> NetworkError {
    NetworkError::Broken(root_cause(error))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
