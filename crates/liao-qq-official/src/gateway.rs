//! The WebSocket gateway. A session is resumed from the last event that is stored, also after a restart.

use std::{convert::Infallible, sync::Arc, time::Duration};

use liao_core::{
    host::{Socket, SocketFrame},
    platform::{Bookmark, Presence, Reconnects, Trouble},
    store::StoreError,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use crate::{
    app::App,
    events::{self, Frame},
};

const DISPATCH: u8 = 0;
const HEARTBEAT: u8 = 1;
const IDENTIFY: u8 = 2;
const RESUME: u8 = 6;
const RECONNECT: u8 = 7;
const INVALID_SESSION: u8 = 9;
const HELLO: u8 = 10;
const HEARTBEAT_ACK: u8 = 11;

/// Groups and private chats. Asking for more than an app is granted closes the socket.
const INTENTS: u32 = 1 << 25;
const HELLO_TIME: Duration = Duration::from_secs(15);
const AFTER_TOO_FAST: Duration = Duration::from_secs(60);
/// After this many connections in a row that brought nothing, the session is given up and the operator is told.
const MOST_FRUITLESS: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
struct Place {
    session: Arc<str>,
    sequence: u64,
}

/// How a connection ended.
enum End {
    Closed(Option<u16>),
    SessionLost,
    Failed(Trouble),
    NotStored(StoreError),
}

impl<Cause: Into<Trouble>> From<Cause> for End {
    fn from(cause: Cause) -> Self {
        Self::Failed(cause.into())
    }
}

struct Gateway {
    app: Arc<App>,
    presence: Presence,
    bookmark: Bookmark<Place>,
    url: Option<String>,
    fruitless: u32,
}

pub async fn run(app: Arc<App>, presence: Presence) -> Infallible {
    let bookmark = Bookmark::load(app.parts.kv.clone(), format!("{}/session", app.account)).await;
    let mut gateway = Gateway { app, presence, bookmark, url: None, fruitless: 0 };
    let mut reconnects = Reconnects::default();
    loop {
        let Err(end) = gateway.connect().await;
        let end = gateway.bookmark.catch_up().await.map_or_else(End::NotStored, |()| end);
        gateway.recover(end).await;
        reconnects.pause().await;
    }
}

impl Gateway {
    /// Replies go over HTTP, so the account stays connected through a routine drop.
    async fn recover(&mut self, end: End) {
        match end {
            End::Closed(Some(code @ (4001 | 4002 | 4010..=4014 | 4914 | 4915))) => {
                self.presence.fail(match code {
                    4914 => Trouble::SandboxOnly,
                    4915 => Trouble::Banned,
                    close_code => Trouble::Rejected { close_code },
                });
                std::future::pending().await
            }
            End::Closed(Some(4004)) => self.app.api.token.forget().await,
            End::Closed(Some(4008)) => tokio::time::sleep(AFTER_TOO_FAST).await,
            End::Closed(Some(4006 | 4007 | 4900..=4913)) | End::SessionLost => self.bookmark.set(None),
            End::Closed(_) => {}
            End::Failed(trouble) => return self.presence.fail(trouble),
            End::NotStored(error) => {
                tracing::warn!(account = %self.app.account, "events will be asked for again: {error}");
                return self.presence.down();
            }
        }
        if self.fruitless >= MOST_FRUITLESS {
            self.bookmark.set(None);
            self.presence.fail(Trouble::unreachable("the gateway keeps closing the connection"));
        }
    }

    async fn connect(&mut self) -> Result<Infallible, End> {
        let mut socket = self.dial().await?;
        let hello = timeout(HELLO_TIME, next_frame(&mut *socket)).await;
        let hello = hello.map_err(|_| Trouble::unreachable("the gateway stays silent"))?;
        self.fruitless += 1;
        let hello = Some(hello?).filter(|hello| hello.op == HELLO).ok_or(End::Closed(None))?;
        let period =
            Duration::from_millis(hello.data["heartbeat_interval"].as_u64().unwrap_or(30_000).clamp(100, 120_000));
        let token = self.app.api.token.authorization().await?;
        let place = self.bookmark.place();
        let greeting = match &place {
            Some(Place { session, sequence }) => {
                json!({ "op": RESUME, "d": { "token": token, "session_id": session, "seq": sequence } })
            }
            None => json!({ "op": IDENTIFY, "d": { "token": token, "intents": INTENTS, "shard": [0, 1] } }),
        };
        send(&mut *socket, &greeting).await?;
        self.listen(&mut *socket, period, place.map(|place| place.session)).await
    }

    /// QQ tells the address only a few times a minute, so it is kept while it works.
    async fn dial(&mut self) -> Result<Box<dyn Socket>, Trouble> {
        let url = match self.url.take() {
            Some(url) => url,
            None => self.app.api.get("/gateway").await?["url"].as_str().unwrap_or_default().to_owned(),
        };
        // Only a new session tells the name. The bot works without it.
        if self.bookmark.place().is_some() {
            let _ = self.app.learn_name(&self.presence).await;
        }
        let socket = self.app.parts.network.dial(&url).await.map_err(Trouble::unreachable)?;
        self.url = Some(url);
        Ok(socket)
    }

    async fn listen(
        &mut self,
        socket: &mut dyn Socket,
        period: Duration,
        mut session: Option<Arc<str>>,
    ) -> Result<Infallible, End> {
        let mut beats = interval_at(Instant::now() + period, period);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut is_alive = true;
        loop {
            tokio::select! {
                frame = next_frame(socket) => {
                    let frame = frame?;
                    is_alive = true;
                    match frame.op {
                        DISPATCH => self.dispatch(&frame, &mut session).await?,
                        RECONNECT => return Err(End::Closed(None)),
                        INVALID_SESSION if frame.data == true => return Err(End::Closed(None)),
                        INVALID_SESSION => return Err(End::SessionLost),
                        HEARTBEAT_ACK => {}
                        op => tracing::debug!("QQ's gateway sent the unknown op {op}"),
                    }
                }
                error = self.bookmark.until_failure() => return Err(End::NotStored(error)),
                _ = beats.tick() => {
                    if !std::mem::take(&mut is_alive) {
                        return Err(End::Closed(None));
                    }
                    send(socket, &json!({ "op": HEARTBEAT, "d": self.bookmark.place().map(|place| place.sequence) })).await?;
                }
            }
        }
    }

    /// What was missed comes before `RESUMED`, so any event shows that the session stands.
    async fn dispatch(&mut self, frame: &Frame, session: &mut Option<Arc<str>>) -> Result<(), End> {
        if std::mem::take(&mut self.fruitless) > 0 {
            self.presence.troubles().report(None);
            self.presence.up(self.app.clone()).await.map_err(End::NotStored)?;
        }
        if frame.kind.as_deref() == Some("READY") {
            *session = frame.data["session_id"].as_str().map(Arc::from);
            self.app.set_name(&self.presence, frame.data["user"]["username"].as_str());
        }
        let stored = events::hand_over(&self.app, frame);
        if let Some((session, sequence)) = session.clone().zip(frame.sequence) {
            self.bookmark.pass(Place { session, sequence }, stored);
        }
        Ok(())
    }
}

async fn send(socket: &mut dyn Socket, frame: &Value) -> Result<(), End> {
    socket.send(frame).await.map_err(|_| End::Closed(None))
}

async fn next_frame(socket: &mut dyn Socket) -> Result<Frame, End> {
    loop {
        match socket.next().await {
            SocketFrame::Closed(code) => return Err(End::Closed(code)),
            SocketFrame::Data(bytes) => match serde_json::from_slice(&bytes) {
                Ok(frame) => return Ok(frame),
                // The error could quote it, and it holds a secret.
                Err(_) => tracing::warn!("stepped over a frame of QQ's gateway that cannot be read"),
            },
        }
    }
}
