//! What all parts of one engine share.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use arc_swap::ArcSwap;
use jiff::civil::Date;
use liao_core::{BotEvent, Clock, Host, Models, Registry, Seq, Settings, Store};
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{EngineParts, connections::Connections, retries::RetryQueue, scheduler::Holds, stops::Stops};

const EVENT_BACKLOG: usize = 256;

pub struct Runtime {
    pub settings: ArcSwap<Settings>,
    pub store: Arc<dyn Store>,
    pub models: Arc<dyn Models>,
    pub host: Host,
    pub clock: Clock,
    pub registry: Registry,
    pub events: broadcast::Sender<BotEvent>,
    /// Changes whenever this node has carried out an order.
    pub orders_done: watch::Sender<()>,
    pub stops: Stops,
    pub connections: Connections,
    pub holds: Holds,
    pub retries: RetryQueue,
    /// The tools that have been reported as having no permission.
    pub unlisted_tools: Mutex<HashSet<String>>,
    /// Notified whenever a step ends with many others under way.
    pub crowded: Notify,
    /// The work that a shutdown waits for.
    pub tasks: TaskTracker,
    /// No new work starts.
    pub closing: CancellationToken,
    /// All work ends.
    pub halted: CancellationToken,
    last_seq: AtomicI64,
    rng: Mutex<fastrand::Rng>,
}

impl Runtime {
    pub fn new(parts: EngineParts) -> Self {
        Self {
            settings: ArcSwap::from_pointee(parts.settings),
            store: parts.store,
            models: parts.models,
            host: parts.host,
            clock: parts.clock,
            registry: Registry::default(),
            events: broadcast::Sender::new(EVENT_BACKLOG),
            orders_done: watch::Sender::new(()),
            stops: Stops::default(),
            connections: Connections::default(),
            holds: Holds::default(),
            retries: RetryQueue::default(),
            unlisted_tools: Mutex::default(),
            crowded: Notify::new(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            halted: CancellationToken::new(),
            last_seq: AtomicI64::new(0),
            rng: Mutex::new(parts.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed)),
        }
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    pub fn next_seq(&self) -> Seq {
        let now = Seq::at(self.clock.now()).0;
        let last = self.last_seq.update(Ordering::Relaxed, Ordering::Relaxed, |last| now.max(last + 1));
        Seq(now.max(last + 1))
    }

    /// Keeps positions rising when the clock has been set back, or another node's was ahead.
    pub fn issue_after(&self, seq: Seq) {
        self.last_seq.fetch_max(seq.0, Ordering::Relaxed);
    }

    /// A number in `0.0..1.0`.
    pub fn random(&self) -> f64 {
        self.rng.lock().f64()
    }

    pub fn today(&self) -> Date {
        self.settings.load().time_zone.to_datetime(self.clock.now()).date()
    }

    pub fn emit(&self, event: BotEvent) {
        // An error only means that nobody is listening.
        let _ = self.events.send(event);
    }
}
