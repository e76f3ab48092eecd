//! What every layer may use: the store, the clock, the settings and the registry.

pub mod contain;
mod statuses;

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use jiff::civil::Date;
use liao_core::{
    bot::{Clock, Events, Wakeup},
    erasure::Sources,
    ids::{ChatId, Seq},
    message::{MemberEvent, Message, Origin, Segment, Sender, WakeupSource},
    outcome::Outcome,
    plugin::Registry,
    settings::{LiveSettings, Settings},
    store::Store,
};
use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::statuses::Statuses;

/// The name under which the engine registers the chat core.
pub const CHAT_CORE_PLUGIN: &str = "default_chatter";

pub struct Services {
    pub settings: LiveSettings,
    pub store: Arc<dyn Store>,
    pub clock: Clock,
    pub registry: Registry,
    pub events: Events,
    pub statuses: Statuses,
    /// The work that a shutdown waits for.
    pub tasks: TaskTracker,
    /// No new work starts.
    pub closing: CancellationToken,
    /// All work ends.
    pub halted: CancellationToken,
    last_seq: AtomicI64,
    dice: Mutex<fastrand::Rng>,
}

impl Services {
    pub fn new(settings: Settings, store: Arc<dyn Store>, clock: Clock, seed: Option<u64>) -> Self {
        let events = Events::default();
        Self {
            settings: LiveSettings::new(settings),
            store,
            clock,
            registry: Registry::default(),
            statuses: Statuses::new(events.clone()),
            events,
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            halted: CancellationToken::new(),
            last_seq: AtomicI64::new(0),
            dice: Mutex::new(seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed)),
        }
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.get()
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
        self.dice.lock().f64()
    }

    pub fn today(&self) -> Date {
        self.settings().time_zone.to_datetime(self.clock.now()).date()
    }

    /// A line for the log that the bot's account writes now, and that wakes nobody.
    pub fn own_message(&self, chat: &ChatId, name: &str, origin: Origin, segments: Vec<Segment>) -> Message {
        Message {
            chat: chat.clone(),
            seq: self.next_seq(),
            id: None,
            at: self.clock.now(),
            sender: Sender { id: chat.account.as_user(), name: name.to_owned(), ..Sender::default() },
            origin,
            segments,
            addressed: false,
            outcome: Outcome::Passed,
            earlier: Vec::new(),
            run: None,
            sources: Sources::default(),
        }
    }

    /// What happened to `member`, as a line that later runs see among the overheard ones.
    pub fn event_message(&self, chat: &ChatId, member: Sender, event: MemberEvent) -> Message {
        let segments = vec![Segment::Described { text: event.describe() }];
        let line = self.own_message(chat, "", Origin::Event { event }, segments);
        Message { sender: member, outcome: Outcome::NotAddressed, ..line }
    }

    /// A wake-up as a message of the log, which makes it as durable as a mention.
    pub fn wakeup_message(&self, chat: &ChatId, wakeup: Wakeup) -> Arc<Message> {
        let name = match &wakeup.source {
            WakeupSource::Timer => "timer".to_owned(),
            WakeupSource::SubAgent(name) | WakeupSource::Plugin(name) => name.clone(),
        };
        let origin = Origin::Wakeup { source: wakeup.source, authority: wakeup.authority };
        let message = self.own_message(chat, &name, origin, vec![Segment::text(wakeup.text)]);
        Arc::new(Message { addressed: true, outcome: Outcome::Waiting, ..message })
    }
}
