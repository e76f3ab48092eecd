//! The engine on a memory store, with a scripted model and a recording platform, for tests on a paused clock:
//!
//! ```ignore
//! #[tokio::test(start_paused = true)]
//! async fn answers() {
//!     let sim = Sim::start().await;
//!     sim.model.then([Turn::say("hello")]);
//!     sim.mention(LIN, "hi");
//!     sim.settle().await;
//!     assert_eq!(sim.sent(), ["hello"]);
//! }
//! ```
//!
//! Its people and its platform are those of the module `cast` beside it.

mod routes;

use std::{
    borrow::Borrow,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use liao_core::all::*;
use liao_engine::{Engine, EngineParts};
use liao_store::Database;
pub use liao_testkit::sim::*;

pub use super::cast::*;

/// A Saturday, at noon in UTC, which is the sim's time zone.
pub const START: &str = "2027-01-02T12:00:00Z";

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn private(user: impl Borrow<UserId>) -> ChatId {
    ChatId::private(BOT, user.borrow().clone())
}

/// An @ of the bot.
pub fn at_bot() -> Segment {
    Segment::At { user: BOT.as_user(), name: None }
}

type PluginMaker = Arc<dyn Fn() -> Arc<dyn Plugin> + Send + Sync>;

pub struct Sim {
    pub model: ScriptedModels,
    pub platform: Arc<CastPlatform>,
    pub database: Database,
    pub clock: Clock,
    engine: Mutex<Engine>,
    plugins: Mutex<Vec<PluginMaker>>,
}

impl Sim {
    /// Like [`as_shipped`](Self::as_shipped), with no debounce or typing, so that an answer takes no time.
    pub async fn start() -> Self {
        let sim = Self::as_shipped().await;
        sim.options(|chat| {
            chat.debounce_ms = 0;
            chat.typing.enable = false;
        });
        sim
    }

    /// Like [`start`](Self::start), with no limits, for a test that needs more turns than a person could take.
    pub async fn unlimited() -> Self {
        let sim = Self::start().await;
        sim.configure(|settings| settings.limits.enable = false);
        sim
    }

    /// An assistant with the default settings, `ADMIN` as its admin and no plugins.
    pub async fn as_shipped() -> Self {
        let mut settings = Settings::default();
        settings.bot.admins = vec![ADMIN];
        let model = ScriptedModels::default();
        let database = Database::memory();
        let clock = Clock::starting_at(START.parse().unwrap());
        let engine = Mutex::new(Self::engine_on(settings, &database, &model, clock));
        let platform = Arc::new(new_platform(clock));
        let sim = Self { model, platform, database, clock, engine, plugins: Mutex::default() };
        sim.connect().await;
        sim
    }

    fn engine_on(settings: Settings, database: &Database, model: &ScriptedModels, clock: Clock) -> Engine {
        let store = database.store();
        let models = Arc::new(model.clone());
        Engine::start(EngineParts { settings, store, models, host: bare_host(), clock, seed: Some(7) })
    }

    pub fn engine(&self) -> Engine {
        self.engine.lock().unwrap().clone()
    }

    pub fn bot(&self) -> Arc<Bot> {
        self.engine().bot()
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        let mut settings = Settings::clone(&self.bot().settings());
        change(&mut settings);
        self.engine().set_settings(settings);
    }

    /// Changes `[chat]`.
    pub fn options(&self, change: impl FnOnce(&mut ChatSettings)) {
        self.configure(|settings| change(Arc::make_mut(&mut settings.chat)));
    }

    /// Loads a plugin, and a new one after each restart.
    pub async fn load<P: Plugin>(&self, make: impl Fn() -> P + Send + Sync + 'static) {
        let make: PluginMaker = Arc::new(move || Arc::new(make()));
        self.engine().plugins().load(make()).await.unwrap();
        self.plugins.lock().unwrap().push(make);
    }

    /// Loads a built-in plugin from its table, written as JSON.
    pub async fn load_built_in<P: Configurable>(&self, table: serde_json::Value) {
        self.load(move || P::new(serde_json::from_value(table.clone()).unwrap(), Path::new(".")).unwrap()).await;
    }

    /// Loads a plugin that only registers things.
    pub async fn plugin(&self, name: &'static str, register: impl Fn(&PluginContext) + Clone + Send + Sync + 'static) {
        self.load(move || Inline(name, register.clone())).await;
    }

    pub async fn connect(&self) {
        self.engine().inbox().connected(BOT, self.platform.clone()).await.unwrap();
    }

    pub fn disconnect(&self) {
        self.engine().inbox().disconnected(&BOT, &(self.platform.clone() as Arc<dyn Platform>));
    }

    /// Kills the engine where it stands, and starts another on the same database.
    pub async fn restart(&self) {
        let settings = Settings::clone(&self.bot().settings());
        self.engine().halt();
        let engine = Self::engine_on(settings, &self.database, &self.model, self.clock);
        *self.engine.lock().unwrap() = engine.clone();
        let plugins = self.plugins.lock().unwrap().clone();
        for make in plugins {
            engine.plugins().load(make()).await.unwrap();
        }
        self.connect().await;
    }

    /// A message with a new id, from a member named `user<short id>`.
    pub fn incoming(&self, chat: impl Borrow<ChatId>, user: impl Borrow<UserId>, segments: Vec<Segment>) -> Incoming {
        let id = self.platform.next_id(&chat.borrow().key);
        member_message(chat.borrow(), user.borrow(), id, self.clock.now(), segments)
    }

    pub fn push(&self, incoming: Incoming) -> MessageId {
        let id = incoming.id.clone().unwrap_or_default();
        self.platform.hear(&incoming);
        self.event(PlatformEvent::Message(incoming));
        id
    }

    pub fn event(&self, event: PlatformEvent) {
        self.engine().inbox().receive(event);
    }

    /// Text that is addressed to the bot in `chat`: with an @ in a group.
    pub fn address(&self, chat: impl Borrow<ChatId>, user: impl Borrow<UserId>, text: &str) -> MessageId {
        let segments = addressing(chat.borrow(), text);
        self.push(self.incoming(chat, user, segments))
    }

    /// An @ of the bot in `GROUP`.
    pub fn mention(&self, user: impl Borrow<UserId>, text: &str) -> MessageId {
        self.address(GROUP, user, text)
    }

    /// A private message.
    pub fn whisper(&self, user: impl Borrow<UserId>, text: &str) -> MessageId {
        self.address(private(user.borrow()), user, text)
    }

    /// A line in `GROUP` that is not for the bot.
    pub fn chat(&self, user: impl Borrow<UserId>, text: &str) -> MessageId {
        self.push(self.incoming(GROUP, user, vec![Segment::text(text)]))
    }

    /// Lets everything happen that takes no time.
    pub async fn settle(&self) {
        self.pass(Duration::from_millis(5)).await;
    }

    /// Lets time pass on the paused clock.
    pub async fn pass(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    /// The text of every message that was sent.
    pub fn sent(&self) -> Vec<String> {
        self.platform.posted().iter().map(Posted::text).collect()
    }

    /// The outcome of a message in `GROUP`.
    pub async fn outcome(&self, id: impl Borrow<MessageId>) -> Outcome {
        self.logged(GROUP, id).await.outcome
    }

    pub async fn logged(&self, chat: impl Borrow<ChatId>, id: impl Borrow<MessageId>) -> Message {
        self.database.store().message(chat.borrow(), id.borrow()).await.unwrap().expect("the message is in the log")
    }
}

/// What is sent of one answer.
pub async fn sent_for(answer: &str) -> Vec<String> {
    let sim = Sim::start().await;
    sim.model.then([Turn::say(answer)]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    sim.sent()
}

/// No test passes after an invalid request, or a send that breaks the platform's rules.
impl Drop for Sim {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.engine().halt();
            assert_eq!(self.model.faults(), [""; 0]);
            assert_eq!(self.platform.faults(), [""; 0]);
        }
    }
}

struct Inline<F>(&'static str, F);

#[async_trait]
impl<F: Fn(&PluginContext) + Send + Sync + 'static> Plugin for Inline<F> {
    fn name(&self) -> &str {
        self.0
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        (self.1)(&context);
        Ok(())
    }
}
