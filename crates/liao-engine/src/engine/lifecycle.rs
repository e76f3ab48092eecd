//! Starting and stopping the engine.

use std::{sync::Arc, time::Duration};

use liao_core::{
    bot::{Bot, Clock},
    host::Host,
    model::Models,
    platform::Inbox,
    plugin::PluginLoader,
    session::ChatCoreService,
    settings::Settings,
    store::Store,
};
use tokio::sync::mpsc;

use super::{
    accounts::ServedAccounts,
    alerts,
    chat_core::SessionFactory,
    dispatch::Dispatcher,
    inbox::InboxPort,
    plugins::Plugins,
    ports::{ChatsPort, ModelsPort},
    served::Node,
};
use crate::{
    budgets::Budgets,
    erasure::{self, Erasures, StoredData},
    services::{CHAT_CORE_PLUGIN, Services},
    session::SessionServices,
};

/// How long runs and sends get to finish at shutdown. What is cut off goes on after the next start.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

/// What an engine is made from.
pub struct EngineParts {
    /// The settings to start with.
    pub settings: Settings,
    /// The database.
    pub store: Arc<dyn Store>,
    /// The models.
    pub models: Arc<dyn Models>,
    /// The machine.
    pub host: Host,
    /// The time.
    pub clock: Clock,
    /// Makes chance repeatable, for tests.
    pub seed: Option<u64>,
}

/// A running engine. Clones share it.
#[derive(Clone)]
pub struct Engine {
    accounts: Arc<ServedAccounts>,
    bot: Arc<Bot>,
    inbox: Arc<InboxPort>,
    chat_core: ChatCoreService,
    plugins: Arc<Plugins>,
}

impl Engine {
    /// Starts an engine on the current tokio runtime. It serves an account once that connects to its [`Inbox`].
    pub fn start(parts: EngineParts) -> Self {
        let EngineParts { settings, store, models, host, clock, seed } = parts;
        let services = Arc::new(Services::new(settings, store.clone(), clock, seed));
        let (alert_sender, alert_receiver) = mpsc::unbounded_channel();
        let budgets = Arc::new(Budgets::new(services.clone(), models, alert_sender));
        let stored = StoredData { store: store.clone(), media: host.media.clone() };
        let accounts = Arc::new(ServedAccounts::new(Node {
            sessions: Arc::new(SessionServices::new(services.clone(), budgets.clone())),
            stored: stored.clone(),
            figures: host.figures.clone(),
            order_news: Arc::default(),
            holds: Arc::default(),
            bursts: Arc::default(),
        }));
        let dispatcher = Arc::new(Dispatcher(accounts.clone()));
        let erasures = Arc::new(Erasures { services: services.clone(), stored, orders: dispatcher.clone() });
        let bot = Arc::new(Bot {
            settings: services.settings.clone(),
            clock,
            registry: services.registry.clone(),
            events: services.events.clone(),
            log: store.clone(),
            directory: store.clone(),
            reports: store.clone(),
            vectors: store.clone(),
            knowledge: store.clone(),
            accounts: accounts.clone(),
            models: Arc::new(ModelsPort { budgets, accounts: accounts.clone() }),
            outbox: dispatcher.clone(),
            chats: Arc::new(ChatsPort { dispatcher: dispatcher.clone(), erasures: erasures.clone() }),
            timers: dispatcher.clone(),
        });

        let chat_core: ChatCoreService = Arc::new(SessionFactory(accounts.clone()));
        let registrar = services.registry.registrar(CHAT_CORE_PLUGIN);
        registrar.service("chat_core", chat_core.clone()).expect("a new registry has no name taken");

        let closing = &services.closing;
        tokio::spawn(closing.clone().run_until_cancelled_owned(accounts.clone().follow(store.notices())));
        tokio::spawn(closing.clone().run_until_cancelled_owned(erasure::enforce_retention(erasures.clone())));
        tokio::spawn(services.halted.clone().run_until_cancelled_owned(alerts::deliver(dispatcher, alert_receiver)));

        let inbox = Arc::new(InboxPort { accounts: accounts.clone(), erasures });
        let plugins = Plugins::new(bot.clone(), store, host, registrar);
        Self { accounts, bot, inbox, chat_core, plugins }
    }

    /// The bot, as plugins see it.
    pub fn bot(&self) -> Arc<Bot> {
        self.bot.clone()
    }

    /// Where platforms hand over their events.
    pub fn inbox(&self) -> Arc<dyn Inbox> {
        self.inbox.clone()
    }

    /// The maker of sessions.
    pub fn chat_core(&self) -> ChatCoreService {
        self.chat_core.clone()
    }

    /// Loads and unloads plugins.
    pub fn plugins(&self) -> Arc<dyn PluginLoader> {
        self.plugins.clone()
    }

    /// Replaces the settings. Runs in flight keep theirs, but their tools, budgets and sends follow the new ones.
    pub fn set_settings(&self, settings: Settings) {
        self.bot.settings.set(settings);
    }

    /// Waits until many chats have been at work at once and have calmed down, which leaves much memory free.
    pub async fn after_burst(&self) {
        self.accounts.node.bursts.until_one_is_over().await;
    }

    /// Starts no more runs, gives those in flight a moment, and unloads all plugins. The store stays open.
    pub async fn shutdown(&self) {
        let services = self.accounts.services();
        services.closing.cancel();
        services.tasks.close();
        if tokio::time::timeout(SHUTDOWN_GRACE, services.tasks.wait()).await.is_err() {
            tracing::info!("some chats were still busy; they go on after the next start");
        }
        self.halt();
        self.plugins.unload_all().await;
    }

    /// Stops all work at once and writes nothing more, as a crash would.
    pub fn halt(&self) {
        let services = self.accounts.services();
        services.closing.cancel();
        services.halted.cancel();
        self.accounts.forget_all();
    }
}
