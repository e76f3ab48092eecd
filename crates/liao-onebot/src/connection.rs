//! The life of one open socket, whichever side dialled.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use futures::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use liao_core::{
    ids::AccountId,
    platform::{Incoming, Mute, Offer, Platform, PlatformEvent},
};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, mpsc, watch},
    time::{Instant, MissedTickBehavior, timeout},
};
use tokio_tungstenite::tungstenite::{
    Message,
    protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    },
};

use crate::{
    catch_up,
    downstream::Relay,
    gateway::Gateway,
    link::{Link, Pending, Request},
    notices::NamedNotices,
    parse::{number, read_event, read_json},
    shared::Shared,
    socket::{PINGS, Socket},
};

/// Large requests go out in pieces, so that the socket's buffer stays small and a stall shows.
const FRAGMENT_BYTES: usize = 64 << 10;
const STORE_NOT_READY: &str = "the store is not ready, so the gateway must dial again";

/// Whether a gateway may serve this account. The lowest numbers belong to the API and the terminal.
pub(crate) fn is_qq_account(account: &AccountId) -> bool {
    account.as_onebot().is_some_and(|number| number > 0) && !account.is_local()
}

/// Who opened a socket.
pub(crate) enum Dialler {
    Gateway,
    /// `first` is a frame that it has read already.
    Liao {
        first: Value,
    },
}

struct Connection<'a> {
    shared: &'a Shared,
    account: &'a AccountId,
    gateway: Arc<Gateway>,
    /// The way to the account's downstream bots, if there are any.
    relay: Option<Arc<Relay>>,
    pending: Pending,
    notices: NamedNotices,
    /// Ticks since the last frame.
    quiet: AtomicU32,
    junk: AtomicU32,
    /// False while the gateway says that QQ has logged the account out.
    online: watch::Sender<bool>,
}

/// Serves `socket` until it ends.
pub(crate) async fn serve(shared: &Arc<Shared>, socket: Socket, account: &AccountId, dialler: Dialler) {
    let (link, mut requests) = Link::new(shared.settings.timeout());
    let gateway = Arc::new(Gateway::new(shared.clone(), account.clone(), link));
    let platform: Arc<dyn Platform> = gateway.clone();
    let connection = Connection {
        shared,
        account,
        gateway,
        relay: shared.relays.as_ref().map(|relays| relays.open(account, &shared.tasks, &shared.stop)),
        pending: Pending::default(),
        notices: NamedNotices::default(),
        quiet: AtomicU32::new(0),
        junk: AtomicU32::new(0),
        online: watch::Sender::new(true),
    };
    let (mut sink, stream) = socket.split();
    let turn = shared.connections.join(account);
    tokio::select! {
        Err(cause) = connection.read(stream, dialler, &turn) => tracing::warn!("account {account} lost its gateway: {cause:#}"),
        Err(cause) = connection.write(&mut sink, &mut requests) => tracing::warn!("account {account} lost its gateway: {cause:#}"),
        () = shared.stop.cancelled() => {}
    }
    // First, so that a send which fails below is not tried on this connection again.
    shared.inbox.disconnected(account, &platform);
    shared.connections.leave(account, &turn);
    drop(connection);
    requests.close();
    while requests.recv().await.is_some() {}
    // The goodbye is a courtesy.
    let _ = timeout(Duration::from_millis(200), sink.close()).await;
}

impl Connection<'_> {
    async fn read(
        &self,
        mut stream: SplitStream<Socket>,
        dialler: Dialler,
        turn: &Notify,
    ) -> anyhow::Result<Infallible> {
        let announce = async || {
            let announced = self.shared.inbox.connected(self.account.clone(), self.gateway.clone()).await;
            announced.context(STORE_NOT_READY)
        };
        self.note_gap();
        announce().await?;
        // Before any frame is read: a live message that is stored without the gap would hide it after a crash.
        self.shared.gaps.save(self.account).await.context(STORE_NOT_READY)?;
        tracing::info!("account {} is connected", self.account);
        let _attached = self.relay.as_ref().map(|relay| relay.attach(self.gateway.link.clone()));
        let read_all = async {
            // Two nodes that both dial a gateway would take its account from each other for ever.
            let follows_takeovers = matches!(dialler, Dialler::Gateway);
            if let Dialler::Liao { first } = dialler {
                let raw = first.to_string();
                self.dispatch(first, raw.as_bytes());
            }
            while let Some(message) = stream.next().await {
                self.quiet.store(0, Ordering::Relaxed);
                if follows_takeovers && self.is_served_elsewhere() {
                    bail!("another node has taken the account over, so the gateway must dial again");
                }
                if let data @ (Message::Text(_) | Message::Binary(_)) = message? {
                    let raw = data.into_data();
                    match read_json(&raw) {
                        Ok(frame) => self.dispatch(frame, &raw),
                        Err(error) => self.skip(format_args!("is not JSON ({error})")),
                    }
                }
                // One read can hold many frames, and a flood must not keep the thread.
                tokio::task::consume_budget().await;
            }
            bail!("the gateway closed the connection")
        };
        let step_in = async {
            loop {
                turn.notified().await;
                announce().await?;
            }
        };
        let get_acquainted = async { tokio::join!(self.learn_nickname(), self.keep_caught_up()).1 };
        tokio::select! { biased; ended = read_all => ended, ended = step_in => ended, ended = get_acquainted => ended }
    }

    /// Catches up now and after each login. A logout ends a catch-up, which would close its gap with nothing fetched.
    async fn keep_caught_up(&self) -> anyhow::Result<Infallible> {
        let mut online = self.online.subscribe();
        loop {
            let is_online = *online.borrow_and_update();
            let work = async {
                if is_online && self.shared.settings.catch_up {
                    catch_up::run(&self.gateway).await;
                } else if let Err(error) = self.shared.gaps.save(self.account).await {
                    tracing::warn!("account {}: cannot store that it is missing messages: {error}", self.account);
                }
                std::future::pending().await
            };
            tokio::select! { biased; changed = online.changed() => changed?, () = work => {} }
        }
    }

    fn note_gap(&self) {
        if self.shared.settings.catch_up {
            self.shared.gaps.note(self.account, self.shared.bot.clock.now());
        }
    }

    fn is_served_elsewhere(&self) -> bool {
        let accounts = &self.shared.bot.accounts;
        // The first test spares each frame the copying of all statuses.
        accounts.platform(self.account).is_none()
            && accounts.statuses().iter().any(|status| status.id == *self.account && status.elsewhere)
    }

    async fn learn_nickname(&self) {
        match self.gateway.call("get_login_info", json!({})).await.as_ref().map(|info| info["nickname"].as_str()) {
            Ok(Some(name)) => {
                self.shared.inbox.receive(PlatformEvent::Named { account: self.account.clone(), nickname: name.into() })
            }
            other => tracing::debug!("account {} has no nickname: {other:?}", self.account),
        }
    }

    /// `raw` is the frame as the gateway wrote it.
    fn dispatch(&self, mut frame: Value, raw: &[u8]) {
        if frame.get("post_type").is_none() {
            match frame.get("retcode") {
                Some(_) => self.pending.settle(frame),
                None => self.skip(format_args!("is neither an event nor a reply")),
            }
        } else if number(&frame["self_id"]).is_some_and(|id| Some(id) != self.account.as_onebot()) {
            self.skip(format_args!("belongs to another account"));
        } else {
            self.gateway.adjust_time(&mut frame);
            match read_event(self.account, &frame, &self.shared.bot.registry.snapshot()) {
                Ok(Some(PlatformEvent::Message(message))) => {
                    self.hand_over_message(message, self.relay.as_ref().map(|relay| relay.offer(raw)));
                }
                Ok(event) => {
                    event.into_iter().for_each(|event| self.hand_over(event));
                    self.relay.as_ref().inspect(|relay| relay.pass(&frame, raw));
                }
                Err(unreadable) => self.skip(format_args!("is {unreadable}")),
            }
        }
    }

    /// Some notices leave out what the engine needs. The gateway is asked for it beside the reader.
    fn hand_over(&self, event: PlatformEvent) {
        let Shared { inbox, tasks, .. } = self.shared;
        match event {
            PlatformEvent::Muted { ref chat, mute: Mute::Everyone(true) } => {
                let chat = chat.clone();
                inbox.receive(event);
                tasks.spawn(self.gateway.clone().lift_mute_if_spared(chat));
            }
            PlatformEvent::Notice(notice) => self.notices.hand_over(&self.gateway, notice),
            PlatformEvent::Online { online, .. } => {
                inbox.receive(event);
                self.note_online(online);
            }
            event => inbox.receive(event),
        }
    }

    /// A poke names nobody, so the gateway is asked for the name beside the reader.
    fn hand_over_message(&self, message: Incoming, offer: Option<Box<dyn Offer>>) {
        if message.id.is_none() && message.sender.name.is_empty() {
            self.shared.tasks.spawn(self.gateway.clone().hand_over_named(message, offer));
        } else {
            self.shared.inbox.receive_message(message, offer);
        }
    }

    /// A gateway that is logged out keeps its socket open, and misses messages all the same.
    fn note_online(&self, online: bool) {
        let has_changed = self.online.send_if_modified(|known| std::mem::replace(known, online) != online);
        // Not at the return: live messages come before the heartbeat that tells of it.
        if has_changed && !online {
            self.note_gap();
        }
    }

    /// Logs junk, ever more rarely. Its content stays out of the log, since it may be someone's message.
    fn skip(&self, why: std::fmt::Arguments) {
        let count = self.junk.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        if count < 32 || count.is_power_of_two() {
            tracing::warn!("account {}: skipped a frame that {why}; {count} so far", self.account);
        }
    }

    async fn write(
        &self,
        sink: &mut SplitSink<Socket, Message>,
        requests: &mut mpsc::Receiver<Request>,
    ) -> anyhow::Result<Infallible> {
        // Half, so that requests behind a stalled one hear that they were never sent before they time out.
        let stall = self.shared.settings.timeout() / 2;
        let mut send = async |message| {
            anyhow::Ok(timeout(stall, sink.send(message)).await.ok().context("the gateway stopped reading")??)
        };
        // Pings, not heartbeats, show that the gateway lives: heartbeats can be switched off.
        let period = self.shared.settings.silence() / PINGS;
        let mut ticks = tokio::time::interval_at(Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(request) = requests.recv() => {
                    for fragment in self.pending.begin(request).into_iter().flat_map(fragments) {
                        send(fragment).await?;
                    }
                }
                _ = ticks.tick() => {
                    self.pending.sweep();
                    let quiet = self.quiet.fetch_add(1, Ordering::Relaxed);
                    ensure!(quiet < PINGS, "nothing came for `onebot.silence_seconds`, not even the answer to a ping");
                    if quiet > 0 {
                        send(Message::Ping(Bytes::new())).await?;
                    }
                }
            }
        }
    }
}

fn fragments(text: Bytes) -> impl Iterator<Item = Message> {
    (0..text.len()).step_by(FRAGMENT_BYTES).map(move |start| {
        let end = text.len().min(start + FRAGMENT_BYTES);
        let opcode = OpCode::Data(if start == 0 { Data::Text } else { Data::Continue });
        Message::Frame(Frame::message(text.slice(start..end), opcode, end == text.len()))
    })
}
