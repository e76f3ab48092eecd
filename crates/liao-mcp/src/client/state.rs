//! What a supervisor tells its links.

use std::{sync::Arc, time::Duration};

use rmcp::model::Tool;
use tokio::sync::Notify;

use super::{connection::Client, secrets::Secrets};

/// How long a link is [`State::Starting`] at most. Calls wait for that to end.
pub const START_WAIT: Duration = Duration::from_secs(20);

/// How a link is doing.
#[derive(Clone)]
pub enum State {
    /// The first attempt to connect is under way.
    Starting,
    /// The server answers.
    Up(Arc<Session>),
    /// It was not needed, and is started for the next call. It has these tools.
    Asleep(Arc<[Tool]>),
    /// It does not answer, for this reason.
    Down(String),
}

impl State {
    /// Whether a call has to wait for the server's start.
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Starting | Self::Asleep(_))
    }
}

/// A connected server.
pub struct Session {
    pub tools: Vec<Tool>,
    pub(super) client: Client,
    pub(super) secrets: Secrets,
    pub(super) relist: Arc<Notify>,
}
