//! What requests are served from.

use std::sync::Arc;

use liao_core::{
    bot::Bot,
    host::Host,
    platform::{Capabilities, Inbox},
    plugin::PluginLoader,
    session::ChatCoreService,
    store::Store,
};
use tokio::sync::Semaphore;

use crate::{auth::Keys, local::Local, operator::Operator, sessions::Sessions};

const MAX_STREAMS: usize = 64;

/// What the API is served from.
#[derive(Clone)]
pub struct WebParts {
    /// The running bot.
    pub bot: Arc<Bot>,
    /// Takes the messages of the playground and of sessions.
    pub inbox: Arc<dyn Inbox>,
    /// How answers are shaped in the chats of the playground and of sessions.
    pub local_capabilities: Capabilities,
    /// Makes sessions.
    pub chat_core: ChatCoreService,
    /// Knows how plugins are doing.
    pub plugins: Arc<dyn PluginLoader>,
    /// The database.
    pub store: Arc<dyn Store>,
    /// Holds the pictures.
    pub host: Host,
    /// Reads and changes the settings.
    pub operator: Arc<dyn Operator>,
}

/// What all requests share.
pub(crate) struct Shared {
    pub parts: WebParts,
    pub keys: Arc<Keys>,
    pub local: Local,
    pub sessions: Sessions,
    pub streams: Arc<Semaphore>,
}

impl Shared {
    pub fn new(parts: WebParts, keys: Arc<Keys>) -> Self {
        Self {
            local: Local::new(parts.bot.clone(), parts.inbox.clone(), parts.local_capabilities.clone()),
            parts,
            keys,
            sessions: Sessions::default(),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
        }
    }
}
