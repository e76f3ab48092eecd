//! The WebSocket of events. It is resumed from the last event that is stored, also after a restart.

use std::{convert::Infallible, sync::Arc, time::Duration};

use liao_core::{
    host::{Socket, SocketFrame},
    platform::{Bookmark, Reconnects, Trouble},
    store::StoreError,
};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::{events, logins::Logins, server::Server};

const EVENT: u8 = 0;
const PING: u8 = 1;
const IDENTIFY: u8 = 3;
const READY: u8 = 4;

/// The protocol asks for one every 10 seconds, and satori-python hangs up after 12.
const BETWEEN_PINGS: Duration = Duration::from_secs(8);
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// With which satori-python and Koishi refuse a token.
const BAD_TOKEN: [u16; 2] = [3000, 4004];

#[derive(Deserialize)]
struct Frame {
    op: u8,
    #[serde(default)]
    body: Value,
}

/// How a connection ended.
enum End {
    Closed(Option<u16>),
    Failed(Trouble),
    NotStored(StoreError),
}

struct Connection {
    server: Arc<Server>,
    logins: Logins,
    bookmark: Bookmark<u64>,
    /// When liao first connected, in milliseconds, if this connection has no stored event to resume after. It then asks
    /// for all that the server keeps, and steps over what is older.
    since: Option<i64>,
    is_ready: bool,
}

pub async fn run(server: Server) -> Infallible {
    let bookmark = Bookmark::load(server.parts.kv.clone(), format!("{}/sn", server.stand_in)).await;
    let server = Arc::new(server);
    let mut connection =
        Connection { logins: Logins::new(server.clone()), server, bookmark, since: None, is_ready: false };
    let mut reconnects = Reconnects::default();
    loop {
        let Err(end) = connection.listen().await;
        let was_ready = std::mem::take(&mut connection.is_ready);
        match connection.bookmark.catch_up().await.map_or_else(End::NotStored, |()| end) {
            End::Closed(Some(code)) if BAD_TOKEN.contains(&code) => connection.logins.fail(&Trouble::BadCredentials),
            // Answers go over HTTP, so the accounts stay connected unless the next attempt fails too.
            End::Closed(_) if was_ready => {}
            End::Closed(_) => connection.logins.fail(&Trouble::unreachable("it hangs up without listing its logins")),
            End::Failed(trouble) => connection.logins.fail(&trouble),
            End::NotStored(error) => {
                tracing::warn!(server = %connection.server.stand_in, "events will be asked for again: {error}");
                connection.logins.disconnect();
            }
        }
        reconnects.pause().await;
    }
}

impl Connection {
    async fn listen(&mut self) -> Result<Infallible, End> {
        self.since = match self.bookmark.place() {
            None => self.server.parts.kv.get(&self.since_key()).await.map_err(End::NotStored)?,
            Some(_) => None,
        };
        let url = format!("{}/events", self.server.base);
        let socket = self.server.parts.network.dial(&url).await;
        let mut socket = socket.map_err(|error| End::Failed(Trouble::unreachable(error)))?;
        send(&mut *socket, &self.identification()).await?;
        let mut pings = interval_at(Instant::now() + BETWEEN_PINGS, BETWEEN_PINGS);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut last_heard = Instant::now();
        loop {
            tokio::select! {
                frame = socket.next() => match frame {
                    SocketFrame::Closed(code) => return Err(End::Closed(code)),
                    SocketFrame::Data(bytes) => {
                        last_heard = Instant::now();
                        self.read(&bytes).await.map_err(End::NotStored)?;
                    }
                },
                error = self.bookmark.until_failure() => return Err(End::NotStored(error)),
                _ = pings.tick() => match last_heard.elapsed() < LONGEST_SILENCE {
                    true => send(&mut *socket, &json!({ "op": PING })).await?,
                    false => return Err(End::Closed(None)),
                },
            }
        }
    }

    fn since_key(&self) -> String {
        format!("{}/since", self.server.stand_in)
    }

    fn identification(&self) -> Value {
        let mut body = json!({});
        if let Some(token) = &self.server.token {
            body["token"] = token.expose_secret().into();
        }
        // satori-python reads only the older name.
        if let Some(last) = self.bookmark.place().or(self.since.map(|_| 0)) {
            body["sn"] = last.into();
            body["sequence"] = last.into();
        }
        json!({ "op": IDENTIFY, "body": body })
    }

    async fn read(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        match serde_json::from_slice(bytes) {
            Ok(Frame { op: EVENT, body }) => self.hand_over(&body).await?,
            Ok(Frame { op: READY, body }) => {
                self.is_ready = true;
                if self.since.is_none() && self.bookmark.place().is_none() {
                    let parts = &self.server.parts;
                    parts.kv.put(&self.since_key(), &parts.bot.clock.now().as_millisecond()).await?;
                }
                self.logins.replace(body["logins"].as_array().map(Vec::as_slice).unwrap_or_default()).await?;
            }
            Ok(_) => {}
            Err(_) => tracing::warn!(server = %self.server.stand_in, "stepped over a frame that cannot be read"),
        }
        Ok(())
    }

    async fn hand_over(&mut self, event: &Value) -> Result<(), StoreError> {
        if self.since.zip(event["timestamp"].as_i64()).is_some_and(|(since, moment)| moment < since) {
            return Ok(());
        }
        let mut stored = None;
        match event["type"].as_str() {
            Some("login-added" | "login-updated") => self.logins.update(&event["login"]).await?,
            Some("login-removed") => self.logins.remove(&event["login"]),
            _ => {
                if let Some(login) = self.logins.of_event(event).await? {
                    if let Some((person, channel)) = events::private_channel(&login, event) {
                        login.channels.put(&person, channel).await?;
                    }
                    let inbox = &self.server.parts.inbox;
                    stored = events::read(&login, event).map(|event| inbox.receive_and_store(&login.account, event));
                }
            }
        }
        if let Some(number) = event["sn"].as_u64().or(event["id"].as_u64()) {
            self.bookmark.pass(number, stored);
        }
        Ok(())
    }
}

async fn send(socket: &mut dyn Socket, frame: &Value) -> Result<(), End> {
    socket.send(frame).await.map_err(|_| End::Closed(None))
}
