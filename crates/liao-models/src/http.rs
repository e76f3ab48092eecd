//! HTTP clients, and reading responses as providers really send them.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use liao_core::host::is_own_network;
use reqwest::{
    Client, RequestBuilder, Response,
    header::{CONTENT_TYPE, RETRY_AFTER},
    redirect::Policy,
};
use serde_json::Value;
use tokio::{sync::OnceCell, time::timeout};
use tokio_util::codec::{Decoder, LinesCodec};
use url::Url;

use crate::fault::{Fault, Kind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 32 << 20;
/// Reading a finished stream to its end lets the connection be used again, but is not worth a long wait.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

/// The clients for each kind of address, built on first use.
#[derive(Default)]
pub(crate) struct Clients {
    plain_direct: OnceCell<Client>,
    tls_direct: OnceCell<Client>,
    proxied: OnceCell<Client>,
}

impl Clients {
    pub(crate) async fn for_url(&self, url: &Url) -> Result<&Client, Fault> {
        let direct = url.host_str().is_some_and(is_own_network);
        let plain = direct && url.scheme() == "http";
        let cell = match (plain, direct) {
            (true, _) => &self.plain_direct,
            (_, true) => &self.tls_direct,
            _ => &self.proxied,
        };
        let build = async || {
            #[expect(deprecated, reason = "ring is the one crypto provider in this build")]
            drop(rustls::crypto::ring::default_provider().install_default());
            // A redirect would take `x-api-key` and the conversation to whatever host it names.
            let builder = Client::builder().redirect(Policy::none()).connect_timeout(CONNECT_TIMEOUT);
            let builder = builder.user_agent(concat!("liao/", env!("CARGO_PKG_VERSION")));
            let builder = if direct { builder.no_proxy() } else { builder };
            if plain {
                return builder.tls_certs_only([]).build();
            }
            // Loading the system's root certificates reads and parses many files.
            tokio::task::spawn_blocking(|| builder.build()).await.expect("building a client does not panic")
        };
        cell.get_or_try_init(build).await.map_err(Fault::network)
    }
}

/// Whether an attempt's request has left. One that has not costs nothing, and is no fault of the model.
#[derive(Default)]
pub(crate) struct SentFlag(AtomicBool);

impl SentFlag {
    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// The body of a successful response.
pub(crate) struct Incoming {
    response: Response,
    idle_timeout: Option<Duration>,
    buffer: BytesMut,
    lines: LinesCodec,
    received: usize,
    ended: bool,
}

impl Incoming {
    /// Sends a request. With `idle_timeout`, the provider may never be silent for longer.
    pub(crate) async fn send(
        request: RequestBuilder,
        idle_timeout: Option<Duration>,
        sent_flag: &SentFlag,
    ) -> Result<Self, Fault> {
        sent_flag.0.store(true, Relaxed);
        let note = |error: &reqwest::Error| sent_flag.0.store(!error.is_connect() && !error.is_builder(), Relaxed);
        let response = unless_silent(idle_timeout, async { request.send().await.inspect_err(note) }).await?;
        let status = response.status();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?));
        let buffer = BytesMut::new();
        let lines = LinesCodec::new();
        let mut incoming = Self { response, idle_timeout, buffer, lines, received: 0, ended: false };
        if status.is_success() {
            return Ok(incoming);
        }
        // The status stands even if the body breaks off.
        while !incoming.ended && incoming.fill().await.is_ok() {}
        Err(Fault::http(status.as_u16(), retry_after, &incoming.buffer))
    }

    /// Whether the body is a stream of events. Its content tells, since relays mislabel it and ignore `stream`.
    pub(crate) async fn is_stream(&mut self) -> Result<bool, Fault> {
        loop {
            let blank = self.buffer.len() - self.buffer.trim_ascii_start().len();
            drop(self.buffer.split_to(blank));
            match self.buffer.first() {
                Some(b':') if self.buffer.contains(&b'\n') => drop(self.line().await?),
                Some(b':') | None if !self.ended => self.fill().await?,
                first => return Ok(matches!(first, Some(b'd' | b'e' | b'i' | b'r'))),
            }
        }
    }

    pub(crate) fn content_type(&self) -> &str {
        self.response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// The whole body.
    pub(crate) async fn bytes(mut self) -> Result<Bytes, Fault> {
        while !self.ended {
            self.fill().await?;
        }
        Ok(self.buffer.freeze())
    }

    /// The whole body, unless it holds an error.
    pub(crate) async fn json(self) -> Result<Value, Fault> {
        let bytes = self.bytes().await?;
        let body = serde_json::from_slice(&bytes).map_err(|error| match bytes.trim_ascii_start().first() {
            Some(b'<') => Fault::new(Kind::Passing, "the answer is a web page, not JSON; check `base_url`"),
            _ => Fault::new(Kind::Passing, format!("the answer is cut off or not JSON: {error}")),
        })?;
        without_error(body)
    }

    /// The data of the next event, unless it holds an error. `[DONE]` comes as that string.
    ///
    /// An event is taken as soon as its JSON is whole, since relays leave out the blank line that should end it.
    pub(crate) async fn event(&mut self) -> Result<Option<Value>, Fault> {
        let mut json = String::new();
        while let Some(line) = self.line().await? {
            let Some(data) = line.strip_prefix("data:").or(line.starts_with('{').then_some(&line)) else { continue };
            let data = data.trim();
            if json.is_empty() && !data.starts_with(['{', '[']) {
                continue;
            }
            json.push_str(data);
            if json == "[DONE]" {
                return Ok(Some(json.into()));
            }
            if json.ends_with(['}', ']']) {
                match serde_json::from_str(&json) {
                    Ok(event) => return without_error(event).map(Some),
                    Err(error) if error.is_eof() => {}
                    Err(error) => return Err(Fault::new(Kind::Passing, format!("an event is not JSON: {error}"))),
                }
            }
        }
        Ok(None)
    }

    pub(crate) async fn drain(mut self) {
        let rest = async { while !self.ended && self.fill().await.is_ok() {} };
        timeout(DRAIN_TIMEOUT, rest).await.unwrap_or_default();
    }

    async fn line(&mut self) -> Result<Option<String>, Fault> {
        loop {
            let lines = &mut self.lines;
            let buffer = &mut self.buffer;
            let line = if self.ended { lines.decode_eof(buffer) } else { lines.decode(buffer) };
            match line.map_err(|error| Fault::new(Kind::Passing, format!("the stream is damaged: {error}")))? {
                None if !self.ended => self.fill().await?,
                line => return Ok(line),
            }
        }
    }

    async fn fill(&mut self) -> Result<(), Fault> {
        let chunk = unless_silent(self.idle_timeout, self.response.chunk()).await?;
        self.ended = chunk.is_none();
        let chunk = chunk.unwrap_or_default();
        self.received += chunk.len();
        if self.received > MAX_BODY_BYTES {
            return Err(Fault::new(Kind::Unusable, format!("the answer is over {} MiB", MAX_BODY_BYTES >> 20)));
        }
        self.buffer.extend_from_slice(&chunk);
        Ok(())
    }
}

fn without_error(body: Value) -> Result<Value, Fault> {
    Fault::within(&body).map_or(Ok(body), Err)
}

async fn unless_silent<T>(limit: Option<Duration>, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Fault> {
    let Some(limit) = limit else { return step.await.map_err(Fault::network) };
    let silent = |_| Fault::new(Kind::Passing, format!("the stream was silent for {limit:?} (`idle_timeout_seconds`)"));
    timeout(limit, step).await.map_err(silent)?.map_err(Fault::network)
}

/// `Retry-After`, which is seconds or a date.
fn retry_after(value: &str) -> Option<Duration> {
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = DateTimeParser::new().parse_timestamp(value).ok()?;
    Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}
