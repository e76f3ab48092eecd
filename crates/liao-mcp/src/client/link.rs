//! A lasting link to a server, through which its tools are called.

use std::time::Duration;

use anyhow::{anyhow, bail};
use rmcp::{
    ServiceError,
    model::{CallToolRequestParams, CallToolResponse},
};
use tokio::{sync::watch, time::timeout};
use tokio_util::task::TaskTracker;

use super::{
    connection::Dialer,
    content::Content,
    state::State,
    supervisor::Supervisor,
    uses::{Use, Uses},
};

const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// A call ran out of time.
#[derive(Debug, thiserror::Error)]
#[error("no answer within {0:?}; the call may have taken effect")]
pub struct NoAnswer(Duration);

/// The links of one plugin.
#[derive(Clone, Default)]
pub struct Links(TaskTracker);

impl Links {
    /// Starts to connect. `patience` is how long the server may stay silent once no call is waiting for it.
    pub fn open(&self, name: &str, dialer: impl Dialer, patience: Duration) -> Link {
        let first = dialer.known_tools().map_or(State::Starting, |tools| State::Asleep(tools.into()));
        let (state, watched) = watch::channel(first);
        let link = Link { state: watched, uses: Uses::default() };
        let uses = link.uses.clone();
        self.0.spawn(Supervisor { name: name.into(), dialer: Box::new(dialer), patience, state, uses }.run());
        link
    }

    /// Waits briefly for the servers to end. One that a run still uses ends after that run.
    pub async fn ended(&self) {
        self.0.close();
        let _ = timeout(SHUTDOWN_GRACE, self.0.wait()).await;
    }
}

/// A link to a server. The server is ended when the last clone is dropped, so a run keeps what it began with.
#[derive(Clone)]
pub struct Link {
    state: watch::Receiver<State>,
    uses: Uses,
}

impl Link {
    /// The present state.
    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Follows the state. Like a link, it keeps the server running.
    pub fn watch(&self) -> watch::Receiver<State> {
        self.state.clone()
    }

    /// Waits at most `patience` for a server that is down to come back.
    pub async fn recovered(&self, patience: Duration) {
        let _ = timeout(patience, self.watch().wait_for(|state| !matches!(state, State::Down(_)))).await;
    }

    /// Starts a server that is asleep and waits for that. It stays awake while the result is kept.
    pub async fn awake(&self) -> Use {
        let in_use = self.uses.begin();
        let _ = self.watch().wait_for(|state| !state.is_pending()).await;
        in_use
    }

    /// Calls a tool, which may take `limit`. A result that is marked as an error becomes one.
    pub async fn call(&self, request: CallToolRequestParams, limit: Duration) -> anyhow::Result<Content> {
        let _awake = self.awake().await;
        let State::Up(session) = self.state() else { bail!("the server is down") };
        let failure = match timeout(limit, session.client.call_tool_once(request)).await {
            Ok(Ok(CallToolResponse::Complete(result))) if result.is_error == Some(true) => {
                bail!("{}", session.secrets.hide(&Content::from(result).complaint()))
            }
            Ok(Ok(CallToolResponse::Complete(result))) => return Ok(session.secrets.hide_credentials(result.into())),
            Ok(Ok(_)) => bail!("the tool did not finish: it asks for input that liao cannot give"),
            Ok(Err(ServiceError::McpError(error))) => anyhow!("{}", session.secrets.hide(&error.message)),
            Ok(Err(ServiceError::ResponseTooLarge { max_line_length })) => {
                bail!("the result is larger than {max_line_length} bytes")
            }
            Ok(Err(ServiceError::UnexpectedResponse)) => bail!("the server's answer is not a tool result"),
            // A transport's own words can quote the address, which the model must not read.
            Ok(Err(_)) => anyhow!("the connection to the server failed; the call may have taken effect"),
            Err(_) => NoAnswer(limit).into(),
        };
        session.relist.notify_one();
        Err(failure)
    }
}
