//! Dials a downstream bot as a gateway would, for as long as the account is connected.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use bytes::Bytes;
use futures::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use liao_core::platform::{DownstreamState, DownstreamStatus, PlatformEvent};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinSet,
    time::{Instant, MissedTickBehavior, interval_at, sleep, timeout},
};
use tokio_tungstenite::{
    client_async_with_config,
    tungstenite::{Error, Message, Utf8Bytes, client::IntoClientRequest, http::HeaderValue},
};

use super::upward::Caller;
use crate::{
    parse::read_json,
    socket::{self, Backoff, HANDSHAKE_TIMEOUT, PINGS, Socket},
};

/// The most bytes of one bot's actions that are under way. Beyond that its socket is not read.
const ROOM_BYTES: usize = 64 << 20;
/// What an action counts for at least, which bounds their number.
const LEAST_BYTES: usize = 256 << 10;

/// Why a connection did not open, or ended.
struct Trouble(DownstreamState, String);

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match error {
            Error::Http(response) => Self(
                DownstreamState::Refused,
                format!("HTTP {}; check `token`, and the path in `url`", response.status()),
            ),
            error => Self(DownstreamState::Unreachable, error.to_string()),
        }
    }
}

fn stalled(what: &str) -> Trouble {
    Trouble(DownstreamState::Stalled, what.into())
}

pub(super) struct Dialler {
    caller: Caller,
    /// Ticks since the last frame.
    quiet: AtomicU32,
}

impl Dialler {
    pub fn new(caller: Caller) -> Self {
        Self { caller, quiet: AtomicU32::new(0) }
    }

    pub async fn run(self) {
        let mut links = self.caller.relay.links.subscribe();
        loop {
            self.report(DownstreamState::Waiting);
            drop(links.wait_for(|links| !links.is_empty()).await);
            let account_gone = async { drop(links.wait_for(Vec::is_empty).await) };
            tokio::select! { never = self.keep_dialling() => match never {}, () = account_gone => {} }
        }
    }

    async fn keep_dialling(&self) -> Infallible {
        let Caller { relay, place } = &self.caller;
        let mut backoff = Backoff::new();
        let mut last_cause = String::new();
        loop {
            let began = Instant::now();
            let Err(Trouble(state, cause)) = self.converse(&mut last_cause).await;
            self.report(state);
            if cause != last_cause {
                let name = relay.bot(*place).name();
                tracing::warn!(
                    "account {}: no connection to the downstream bot {name}, and will keep trying: {cause}",
                    relay.account
                );
                last_cause = cause;
            }
            sleep(backoff.after(began.elapsed())).await;
        }
    }

    async fn converse(&self, last_cause: &mut String) -> Result<Infallible, Trouble> {
        let Caller { relay, place } = &self.caller;
        self.check_served_here()?;
        let socket = timeout(HANDSHAKE_TIMEOUT, self.open()).await.map_err(|_| stalled("it does not answer"))??;
        let (sink, stream) = socket.split();
        let events = relay.subscribe(*place);
        let (replier, replies) = mpsc::channel(1);
        self.quiet.store(0, Ordering::Relaxed);
        self.report(DownstreamState::Connected);
        tracing::info!("account {} is connected to the downstream bot {}", relay.account, relay.bot(*place).name());
        last_cause.clear();
        tokio::select! { ended = self.read(stream, replier) => ended, ended = self.write(sink, events, replies) => ended }
    }

    async fn open(&self) -> Result<Socket, Trouble> {
        let Caller { relay, place } = &self.caller;
        let bot = relay.bot(*place);
        let bearer = bot.token.as_ref().map(|token| ("authorization", format!("Bearer {}", token.expose_secret())));
        let headers = [
            ("x-self-id", relay.account.to_string()),
            ("x-client-role", "Universal".into()),
            ("user-agent", "OneBot/11".into()),
        ];
        let mut request = bot.url.as_str().into_client_request()?;
        for (name, value) in headers.into_iter().chain(bearer) {
            request.headers_mut().insert(name, HeaderValue::try_from(value).map_err(Error::from)?);
        }
        let stream = socket::reach(&bot.url).await.map_err(Error::from)?;
        Ok(client_async_with_config(request, stream, Some(socket::socket_config())).await?.0)
    }

    async fn read(&self, mut stream: SplitStream<Socket>, replier: mpsc::Sender<Value>) -> Result<Infallible, Trouble> {
        let room = Arc::new(Semaphore::new(ROOM_BYTES));
        let mut under_way = JoinSet::new();
        while let Some(message) = stream.next().await {
            self.quiet.store(0, Ordering::Relaxed);
            let data @ (Message::Text(_) | Message::Binary(_)) = message? else { continue };
            let room = room.clone().acquire_many_owned(data.len().clamp(LEAST_BYTES, ROOM_BYTES) as u32).await;
            let mut request = read_json(&data.into_data()).unwrap_or_default();
            let mut take = |key: &str| request.get_mut(key).map(Value::take).unwrap_or_default();
            let echo = take("echo");
            let reply = self.caller.begin(&take("action"), take("params"));
            let replier = replier.clone();
            under_way.spawn(async move {
                let mut reply = reply.await;
                reply["echo"] = echo;
                // The connection may have ended.
                drop(replier.send(reply).await);
                drop(room);
            });
            while under_way.try_join_next().is_some() {}
            // One read can hold many frames, and a flood must not keep the thread.
            tokio::task::consume_budget().await;
        }
        Err(Trouble(DownstreamState::Unreachable, "it closed the connection".into()))
    }

    async fn write(
        &self,
        mut sink: SplitSink<Socket, Message>,
        mut events: mpsc::Receiver<Utf8Bytes>,
        mut replies: mpsc::Receiver<Value>,
    ) -> Result<Infallible, Trouble> {
        let relay = &self.caller.relay;
        let settings = &relay.parts.settings;
        let period = settings.silence() / PINGS;
        let mut ticks = interval_at(Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let greeting = json!({
            "time": relay.parts.bot.clock.now().as_second(), "self_id": relay.account,
            "post_type": "meta_event", "meta_event_type": "lifecycle", "sub_type": "connect",
        });
        let mut next = Message::text(greeting.to_string());
        loop {
            timeout(settings.timeout(), sink.send(next)).await.map_err(|_| stalled("it stopped reading"))??;
            next = tokio::select! {
                Some(event) = events.recv() => Message::Text(event),
                Some(reply) = replies.recv() => Message::text(reply.to_string()),
                _ = ticks.tick() => {
                    self.check_served_here()?;
                    if self.quiet.fetch_add(1, Ordering::Relaxed) >= PINGS {
                        return Err(stalled("nothing came for `onebot.silence_seconds`, not even the answer to a ping"));
                    }
                    Message::Ping(Bytes::new())
                }
            };
        }
    }

    /// A bot takes one connection for each account, and that must be the serving node's.
    fn check_served_here(&self) -> Result<(), Trouble> {
        let relay = &self.caller.relay;
        let platform = relay.parts.bot.accounts.platform(&relay.account);
        platform
            .map(drop)
            .ok_or_else(|| Trouble(DownstreamState::Waiting, "this node does not serve the account".into()))
    }

    fn report(&self, state: DownstreamState) {
        let Caller { relay, place } = &self.caller;
        let status = DownstreamStatus { name: relay.bot(*place).name().to_owned(), state };
        relay.parts.inbox.receive(PlatformEvent::Downstream { account: relay.account.clone(), status });
    }
}
