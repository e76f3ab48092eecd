//! Keeps a link's server connected: it watches it, follows its tools, and reconnects with back-off. One that
//! has an idle limit is ended when it is not used, and started again when it is.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use liao_core::message::clip;
use rmcp::model::Tool;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    connection::{Client, Connection, Dialer, listen},
    handshake::{Failure, Opening},
    state::{START_WAIT, Session, State},
    uses::Uses,
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
/// The longest pause between attempts. A connection that lasts this long starts the back-off afresh.
const LAST_RETRY: Duration = Duration::from_secs(30);
/// How often the tools are listed unasked, which also shows whether the server is alive.
const RELIST_EVERY: Duration = Duration::from_secs(60);
const RELIST_AT_MOST_EVERY: Duration = Duration::from_millis(100);
/// A server that leaves a listing unanswered for this long is not waited for any more.
const SLOW: Duration = Duration::from_secs(10);
const MAX_TOOLS: usize = 1000;
const PROBLEM_CHARS: usize = 1000;

pub struct Supervisor {
    pub name: String,
    pub dialer: Box<dyn Dialer>,
    /// How long the server may stay silent once no call is waiting for it.
    pub patience: Duration,
    pub state: watch::Sender<State>,
    pub uses: Uses,
}

/// Finds the opening that a process takes. Each is tried in turn, until `initialize` is known to work.
#[derive(Default)]
struct Openings {
    next: Opening,
    initialize_works: bool,
    has_tried_before: bool,
}

impl Openings {
    /// Notes how a connection ended. Returns whether the first one failed in a way that deserves another at once.
    fn learn(&mut self, connection: &Connection, error: &anyhow::Error) -> bool {
        let is_first = !std::mem::replace(&mut self.has_tried_before, true);
        self.initialize_works |= connection.is_open() && self.next == Opening::Initialize;
        match (self.next, error.downcast_ref().filter(|_| connection.has_process())) {
            (Opening::Probe, Some(Failure::Unanswered(_))) => {
                self.next = Opening::Initialize;
                return is_first;
            }
            (Opening::Initialize, Some(Failure::Unanswered(_))) if self.initialize_works => {}
            (Opening::Initialize, Some(_)) => self.next = Opening::Probe,
            _ => {}
        }
        false
    }
}

impl Supervisor {
    pub async fn run(self) {
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(LAST_RETRY);
        let mut pauses = backoff.without_max_times().build();
        let mut openings = Openings::default();
        let mut start_limit = Instant::now() + START_WAIT;
        let mut sleeps = matches!(*self.state.borrow(), State::Asleep(_));
        loop {
            if std::mem::take(&mut sleeps) {
                tokio::select! {
                    () = self.uses.some() => start_limit = Instant::now() + START_WAIT,
                    () = self.state.closed() => return,
                }
            }
            let began = Instant::now();
            let mut connection = Connection::default();
            let mut was_up = false;
            let Err(error) = tokio::select! {
                ended = self.serve(&mut connection, openings.next, &mut was_up) => ended,
                never = self.limit_start(start_limit) => Ok(never),
                () = self.fall_asleep() => {
                    tracing::debug!("{} is idle, and stops until it is needed", self.name);
                    connection.close().await;
                    sleeps = true;
                    continue;
                }
                () = self.state.closed() => {
                    connection.close().await;
                    return;
                }
            };
            if was_up && began.elapsed() > LAST_RETRY {
                pauses = backoff.without_max_times().build();
            }
            if openings.learn(&connection, &error) {
                connection.close().await;
                continue;
            }
            let problem = connection.secrets.hide(&format!("{error:#}"));
            let problem = connection.close().await.unwrap_or(problem);
            self.fail(&clip(&problem, PROBLEM_CHARS));
            if timeout(pauses.next().unwrap_or(LAST_RETRY), self.state.closed()).await.is_ok() {
                return;
            }
        }
    }

    /// Returns once the server has been idle for its limit, and calls no longer reach it.
    async fn fall_asleep(&self) {
        let Some(limit) = self.dialer.idle_limit() else { return std::future::pending().await };
        loop {
            self.uses.none_for(limit).await;
            // A call counts itself before it reads the state, so under the state's lock none can slip in between.
            let fell_asleep = self.state.send_if_modified(|state| match &*state {
                State::Up(session) if self.uses.is_zero() => {
                    *state = State::Asleep(session.tools.as_slice().into());
                    true
                }
                _ => false,
            });
            if fell_asleep {
                return;
            }
        }
    }

    /// The attempt goes on, but is not waited for any more.
    async fn limit_start(&self, limit: Instant) -> Infallible {
        sleep_until(limit).await;
        if self.state.borrow().is_pending() {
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

    async fn serve(
        &self,
        connection: &mut Connection,
        opening: Opening,
        was_up: &mut bool,
    ) -> anyhow::Result<Infallible> {
        let relist = Arc::new(Notify::new());
        let client = connection.open(&self.name, &*self.dialer, opening, relist.clone()).await?;
        let secrets = connection.secrets.clone();
        let session = |tools| {
            *was_up = true;
            Session { tools, client: client.clone(), secrets: secrets.clone(), relist: relist.clone() }
        };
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
        mut session: impl FnMut(Vec<Tool>) -> Session,
    ) -> anyhow::Result<Infallible> {
        loop {
            let (tools, fresh_for) = self.list(client).await?;
            ensure!(tools.len() <= MAX_TOOLS, "the server has {} tools; the limit is {MAX_TOOLS}", tools.len());
            self.dialer.check(&tools)?;
            if !matches!(&*self.state.borrow(), State::Up(session) if session.tools == tools) {
                self.dialer.note_tools(&tools);
                self.state.send_replace(State::Up(Arc::new(session(tools))));
            }
            sleep(RELIST_AT_MOST_EVERY).await;
            let _ = timeout(fresh_for, relist.notified()).await;
        }
    }

    /// The tools, and how long the list holds. A server may be silent because a call keeps it busy, so it is given up
    /// only when no call waits for it any more.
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
                let given_up = async {
                    sleep(self.patience.max(SLOW)).await;
                    self.uses.none().await;
                };
                tokio::select! {
                    listed = listing => listed,
                    () = given_up => bail!(SILENT),
                }
            }
        };
        let listed = listed.context("cannot list the tools")?;
        // Many servers say zero, which only means that they promise nothing.
        let promised = listed.ttl_ms.filter(|&ms| ms > 0).map_or(RELIST_EVERY, Duration::from_millis);
        Ok((listed.items, promised.clamp(Duration::from_secs(1), RELIST_EVERY)))
    }
}
