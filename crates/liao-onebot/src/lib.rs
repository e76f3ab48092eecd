//! OneBot 11 for liao: reverse and forward WebSockets to gateways such as NapCat and LLBot.
//!
//! Load [`parsers`] as a plugin, then [`OneBot::start`]. Events go to the [`Inbox`], and each connection is a
//! [`Platform`](liao_core::Platform).

mod catch_up;
mod clock;
mod connection;
mod files;
mod forward;
mod frames;
mod link;
mod outgoing;
mod parse;
mod platform;
mod reverse;
mod settings;
mod staging;

use std::{collections::HashMap, io, net::SocketAddr, sync::Arc};

use liao_core::{BadSetting, Bot, Inbox, Kv, Media, UserId};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

pub use self::{
    parse::{
        MAX_FORWARD_DEPTH, MAX_SEGMENTS, MAX_TEXT_CHARS, Unreadable, parsers, read_event, read_json, read_segments,
        register_parsers,
    },
    settings::{ForwardSettings, OneBotSettings},
};

/// The largest WebSocket message that is read. A larger one is skipped.
pub const MAX_FRAME_BYTES: usize = 32 << 20;

/// Why OneBot did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// A setting is wrong.
    #[error("in [onebot], {0}")]
    Setting(#[from] BadSetting),
    /// The address is taken or not this machine's.
    #[error("cannot listen on {0} for the gateway: {1}; stop what uses it, or change `onebot.listen`")]
    Listen(SocketAddr, io::Error),
}

/// What all connections share.
struct Hub {
    settings: OneBotSettings,
    inbox: Arc<dyn Inbox>,
    bot: Arc<dyn Bot>,
    media: Arc<dyn Media>,
    lineup: connection::Lineup,
    gaps: catch_up::Gaps,
    /// They outlast connections.
    clocks: Mutex<HashMap<UserId, Arc<Mutex<clock::GatewayClock>>>>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

/// The listener and the connections. Dropping it ends them.
pub struct OneBot {
    address: SocketAddr,
    hub: Arc<Hub>,
    _stop_on_drop: DropGuard,
}

impl OneBot {
    /// Listens for gateways, and begins to dial those in `settings.forward`. `kv` keeps what a catch-up needs to
    /// know after a restart.
    pub async fn start(
        settings: &OneBotSettings,
        inbox: Arc<dyn Inbox>,
        bot: Arc<dyn Bot>,
        media: Arc<dyn Media>,
        kv: Kv,
    ) -> Result<Self, StartError> {
        settings.validate()?;
        let cannot_listen = |error| StartError::Listen(settings.listen, error);
        let listener = TcpListener::bind(settings.listen).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let hub = Arc::new(Hub {
            settings: settings.clone(),
            inbox,
            bot,
            media,
            lineup: connection::Lineup::default(),
            gaps: catch_up::Gaps::new(kv),
            clocks: Mutex::default(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        hub.tasks.spawn(reverse::listen(hub.clone(), listener));
        for target in &settings.forward {
            hub.tasks.spawn(forward::keep_dialling(hub.clone(), target.clone()));
        }
        Ok(Self { address, _stop_on_drop: hub.stop.clone().drop_guard(), hub })
    }

    /// Where it listens.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Closes the listener and every connection.
    pub async fn shutdown(&self) {
        self.hub.stop.cancel();
        self.hub.tasks.close();
        self.hub.tasks.wait().await;
    }
}
