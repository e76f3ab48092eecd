//! A lasting link to a server: connected in the background, watched, and reconnected with back-off.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use liao_core::clip;
use rmcp::{
    ServiceError,
    model::{CallToolRequestParams, CallToolResponse, Tool},
};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};
use tokio_util::task::TaskTracker;

use super::{
    Content, Secrets,
    connection::{Client, Connection, Dialer, listen},
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
/// The longest pause between attempts. A connection that lasts this long starts the back-off afresh.
const LAST_RETRY: Duration = Duration::from_secs(30);
/// How often the tools are listed unasked, which also shows whether the server is alive.
const RELIST_EVERY: Duration = Duration::from_secs(60);
const RELIST_AT_MOST_EVERY: Duration = Duration::from_millis(100);
/// A server that leaves a listing unanswered for this long is not waited for any more.
const SLOW: Duration = Duration::from_secs(10);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
const MAX_TOOLS: usize = 1000;
const PROBLEM_CHARS: usize = 1000;

/// How a link is doing.
#[derive(Clone)]
pub enum State {
    /// The first attempt to connect is under way.
    Starting,
    /// The server answers.
    Up(Arc<Session>),
    /// It does not, for this reason.
    Down(String),
}

/// A connected server.
pub struct Session {
    pub tools: Vec<Tool>,
    client: Client,
    secrets: Secrets,
    relist: Arc<Notify>,
}

/// The links of one plugin.
#[derive(Clone, Default)]
pub struct Links(TaskTracker);

impl Links {
    /// Starts to connect. `patience` is the longest that a call may keep the server busy.
    pub fn open(&self, name: &str, dialer: impl Dialer, patience: Duration) -> Link {
        let (state, link) = watch::channel(State::Starting);
        self.0.spawn(Supervisor { name: name.into(), dialer: Box::new(dialer), patience, state }.run());
        Link { state: link }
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
}

impl Link {
    /// How long a link is [`State::Starting`] at most. Calls wait for that to end.
    pub const START_WAIT: Duration = Duration::from_secs(20);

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

    /// Calls a tool, which may take `limit`. A result that is marked as an error becomes one.
    pub async fn call(&self, request: CallToolRequestParams, limit: Duration) -> anyhow::Result<Content> {
        let session = self.session().await?;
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
            Err(_) => anyhow!("no answer within {limit:?}; the call may have taken effect"),
        };
        session.relist.notify_one();
        Err(failure)
    }

    async fn session(&self) -> anyhow::Result<Arc<Session>> {
        let _ = self.watch().wait_for(|state| !matches!(state, State::Starting)).await;
        match self.state() {
            State::Up(session) => Ok(session),
            State::Starting | State::Down(_) => bail!("the server is down"),
        }
    }
}

struct Supervisor {
    name: String,
    dialer: Box<dyn Dialer>,
    patience: Duration,
    state: watch::Sender<State>,
}

impl Supervisor {
    async fn run(self) {
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(LAST_RETRY);
        let mut pauses = backoff.without_max_times().build();
        loop {
            let (began, mut connection) = (Instant::now(), Connection::default());
            let Err(error) = tokio::select! {
                ended = self.serve(&mut connection) => ended,
                never = self.limit_start() => Ok(never),
                () = self.state.closed() => {
                    connection.close().await;
                    return;
                }
            };
            if matches!(*self.state.borrow(), State::Up(_)) && began.elapsed() > LAST_RETRY {
                pauses = backoff.without_max_times().build();
            }
            let problem = connection.secrets.hide(&format!("{error:#}"));
            let problem = connection.close().await.unwrap_or(problem);
            self.fail(&clip(&problem, PROBLEM_CHARS));
            if timeout(pauses.next().unwrap_or(LAST_RETRY), self.state.closed()).await.is_ok() {
                return;
            }
        }
    }

    /// The attempt goes on, but is not waited for any more.
    async fn limit_start(&self) -> Infallible {
        sleep(Link::START_WAIT).await;
        if matches!(*self.state.borrow(), State::Starting) {
            self.fail("the server has not answered since its start");
        }
        std::future::pending().await
    }

    fn fail(&self, problem: &str) {
        if !matches!(&*self.state.borrow(), State::Down(known) if known == problem) {
            tracing::warn!("{} is down: {problem}", self.name);
            self.state.send_replace(State::Down(problem.into()));
        }
    }

    async fn serve(&self, connection: &mut Connection) -> anyhow::Result<Infallible> {
        let relist = Arc::new(Notify::new());
        let client = connection.open(&self.name, &*self.dialer, relist.clone()).await?;
        let secrets = connection.secrets.clone();
        let session =
            |tools| Session { tools, client: client.clone(), secrets: secrets.clone(), relist: relist.clone() };
        tokio::select! {
            ended = self.follow_tools(&client, &relist, session) => ended,
            never = listen(&client, &relist) => Ok(never),
            () = connection.exited() => bail!("the process ended"),
        }
    }

    async fn follow_tools(
        &self,
        client: &Client,
        relist: &Notify,
        session: impl Fn(Vec<Tool>) -> Session,
    ) -> anyhow::Result<Infallible> {
        loop {
            let (tools, fresh_for) = self.list(client).await?;
            ensure!(tools.len() <= MAX_TOOLS, "the server has {} tools; the limit is {MAX_TOOLS}", tools.len());
            self.dialer.check(&tools)?;
            if !matches!(&*self.state.borrow(), State::Up(session) if session.tools == tools) {
                self.state.send_replace(State::Up(Arc::new(session(tools))));
            }
            sleep(RELIST_AT_MOST_EVERY).await;
            let _ = timeout(fresh_for, relist.notified()).await;
        }
    }

    /// The tools, and how long the list holds. A server may be silent because a call keeps it busy, so it is given up
    /// only after the time that a call may take.
    async fn list(&self, client: &Client) -> anyhow::Result<(Vec<Tool>, Duration)> {
        const SILENT: &str = "the server does not answer";
        let mut listing = pin!(client.list_all_tools_with_cache_hint());
        let listed = match timeout(SLOW.min(self.patience), &mut listing).await {
            Ok(listed) => listed,
            Err(_) => {
                // One that is starting has its own allowance.
                let is_up = matches!(*self.state.borrow(), State::Up(_));
                if is_up {
                    self.fail(SILENT);
                }
                timeout(self.patience.max(SLOW), listing).await.ok().context(SILENT)?
            }
        };
        let listed = listed.context("cannot list the tools")?;
        // Many servers say zero, which only means that they promise nothing.
        let promised = listed.ttl_ms.filter(|&ms| ms > 0).map_or(RELIST_EVERY, Duration::from_millis);
        Ok((listed.items, promised.clamp(Duration::from_secs(1), RELIST_EVERY)))
    }
}
