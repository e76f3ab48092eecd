//! OneBot 11 for liao: reverse and forward WebSockets to gateways such as NapCat and LLBot.
//!
//! Load [`parsers`] as a plugin, then [`OneBot::start`] on a [`Port`]. Events go to the [`Inbox`], and each connection is a
//! [`Platform`](liao_core::platform::Platform).

mod account_clocks;
mod capabilities;
mod catch_up;
mod clock;
mod connection;
mod downloads;
mod downstream;
mod forward;
mod frames;
mod gaps;
mod gateway;
mod link;
mod notices;
mod outgoing;
mod parse;
mod platform;
pub mod qq_tools;
mod reactions;
mod reverse;
mod settings;
mod shared;
mod socket;
mod staging;
mod target;

use std::{io, net::SocketAddr, sync::Arc};

use liao_core::{
    bot::Bot,
    host::Media,
    platform::Inbox,
    plugin::{Kv, RegisterError},
    settings::BadSetting,
};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

pub use self::{
    capabilities::capabilities,
    downstream::{DownstreamSettings, DownstreamTool},
    frames::MAX_FRAME_BYTES,
    parse::{
        MAX_FORWARD_DEPTH, MAX_SEGMENTS, MAX_TEXT_CHARS, Unreadable, parsers, read_event, read_json, read_segments,
        register_parsers,
    },
    settings::{ForwardSettings, OneBotSettings},
};
use self::{
    downstream::RelayParts,
    shared::{OpenConnections, Shared},
};

/// Why OneBot did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// A setting is wrong.
    #[error("in [onebot], {0}")]
    Setting(#[from] BadSetting),
    /// The address is taken or not this machine's.
    #[error("cannot listen on {0} for the gateway: {1}; stop what uses it, or change `onebot.listen`")]
    Listen(SocketAddr, io::Error),
    /// A downstream bot's tool has the name of another.
    #[error("in [[onebot.downstream.tools]], {0}")]
    Tool(#[from] RegisterError),
}

/// Where gateways dial in. Those that do so before [`OneBot::start`] wait for it, instead of failing and trying again later.
pub struct Port {
    listener: TcpListener,
    address: SocketAddr,
}

impl Port {
    /// Takes the address in `settings.listen`.
    pub async fn open(settings: &OneBotSettings) -> Result<Self, StartError> {
        settings.validate()?;
        let cannot_listen = |error| StartError::Listen(settings.listen, error);
        let listener = TcpListener::bind(settings.listen).await.map_err(cannot_listen)?;
        Ok(Self { address: listener.local_addr().map_err(cannot_listen)?, listener })
    }
}

/// The listener and the connections. Dropping it ends them.
pub struct OneBot {
    address: SocketAddr,
    shared: Arc<Shared>,
    _stop_on_drop: DropGuard,
}

impl OneBot {
    /// Lets gateways in, and begins to dial those in `settings.forward`. `kv` keeps what must be known of
    /// missed messages and clocks after a restart.
    pub async fn start(
        Port { listener, address }: Port,
        settings: &OneBotSettings,
        inbox: Arc<dyn Inbox>,
        bot: Arc<Bot>,
        media: Arc<dyn Media>,
        kv: Kv,
    ) -> Result<Self, StartError> {
        let parts =
            || RelayParts { settings: settings.clone(), inbox: inbox.clone(), bot: bot.clone(), media: media.clone() };
        let relays = (!settings.downstream.is_empty()).then(parts).map(downstream::start).transpose()?;
        let shared = Arc::new(Shared {
            settings: settings.clone(),
            inbox,
            bot,
            media,
            connections: OpenConnections::default(),
            relays,
            gaps: gaps::Gaps::new(kv.clone()),
            clocks: account_clocks::AccountClocks::load(kv).await,
            refusal: watch::Sender::default(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        shared.tasks.spawn(reverse::listen(shared.clone(), listener));
        for target in &settings.forward {
            shared.tasks.spawn(forward::keep_dialling(shared.clone(), target.clone()));
        }
        Ok(Self { address, _stop_on_drop: shared.stop.clone().drop_guard(), shared })
    }

    /// Where it listens.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Follows why the latest gateway to dial in was refused. It is nothing once one has been let in.
    pub fn refusal(&self) -> watch::Receiver<Option<String>> {
        self.shared.refusal.subscribe()
    }

    /// Closes the listener and every connection.
    pub async fn shutdown(&self) {
        self.shared.stop.cancel();
        self.shared.tasks.close();
        self.shared.tasks.wait().await;
    }
}
