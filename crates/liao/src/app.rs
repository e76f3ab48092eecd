//! The whole bot, wired together.

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use liao_core::{
    bot::{Bot, Clock},
    host::Host,
    platform::{Capabilities, Inbox},
    plugin::{Configurable, Kv, Plugin, PluginLoader, RESERVED_PLUGINS},
    session::ChatCoreService,
    settings::Settings,
    store::Store,
};
use liao_engine::{Engine, EngineParts};
use liao_host::Worker;
use liao_mcp::External;
use liao_models::Router;
use liao_onebot::{OneBot, Port, StartError};
use liao_store::{Location, Progress, Role};
use liao_web::{AdminCode, Web, WebParts, WebSettings};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Home,
    alerts::WatchedDatabase,
    config::{BUILT_IN, Config, FirstSettings, PluginKind, Problem},
    editor::Editor,
    first_admin::AdminCodes,
    live_config::{Adjust, LiveConfig},
    operator::SettingsOperator,
    platforms::{Platforms, PlatformsParts},
    replay::{self, Replays},
};

/// Says how an [`App`] starts.
pub struct AppBuilder {
    home: Home,
    role: Role,
    plugins: Vec<Arc<dyn Plugin>>,
    kinds: Vec<PluginKind>,
    adjust: Adjust,
    progress: Option<Progress>,
    worker: Worker,
    plugin_api: bool,
}

impl AppBuilder {
    /// Adds a plugin. It loads after the built-in ones, and before any gateway is let in.
    pub fn plugin(mut self, plugin: Arc<dyn Plugin>) -> Self {
        self.plugins.push(plugin);
        self
    }

    /// Adds a plugin that is made from its table under `[plugins]`. As a built-in one's, the table is checked, shown in
    /// the dashboard and applied when it changes.
    pub fn configurable<P: Configurable>(mut self) -> Self {
        self.kinds.push(PluginKind::of::<P>());
        self
    }

    /// Starts no listener and dials no gateway, so that it can run beside a bot of the same home.
    pub fn visitor(self) -> Self {
        Self { role: Role::Visitor, ..self }
    }

    /// Has a visitor serve the API to its external plugins, on a free port of the loopback that takes only their tokens.
    pub fn plugin_api(self) -> Self {
        Self { plugin_api: true, ..self }
    }

    /// Changes the settings each time they are read, and leaves the file as it is.
    pub fn adjust(self, adjust: impl Fn(&mut Settings) + Send + Sync + 'static) -> Self {
        Self { adjust: Box::new(adjust), ..self }
    }

    /// Tells `progress` how far an upgrade of the database is. Without one, that is logged.
    pub fn upgrade_progress(self, progress: Option<Progress>) -> Self {
        Self { progress, ..self }
    }

    /// Names the program that reads PDF and Office files and web pages, usually [`Worker::this_program`].
    pub fn worker(self, worker: Worker) -> Self {
        Self { worker, ..self }
    }

    /// Starts the bot. A home without `liao.toml` gets a commented one, and missing tokens are generated.
    pub async fn start(self) -> anyhow::Result<App> {
        let Self { home, role, plugins, kinds, adjust, progress, worker, plugin_api } = self;
        check_names(&kinds, &plugins)?;
        home.prepare()?;
        if !home.settings_file().exists() {
            FirstSettings::default().write(&home)?;
        }
        let mut config = Config::load_with(&home, &kinds)?;
        config.host.worker = worker;
        let serves = matches!(role, Role::Server);
        let token_is_new = serves && config.generate_tokens(&home)?;
        for warning in &config.warnings {
            tracing::warn!("{}", config.settings.bot.language.translate(&warning.to_string()));
        }

        // Its error waits: if another liao runs here, the database says so better.
        let port = if serves && config.uses_onebot() { Some(Port::open(&config.onebot).await) } else { None };
        home.remove_drafts();
        liao_store::remove_leftovers(home.path(), &config.store);
        let database = match progress {
            Some(progress) => liao_store::open_with_progress(&config.store, home.path(), role, progress).await?,
            None => liao_store::open(&config.store, home.path(), role).await?,
        };
        let store = database.store();
        let host =
            liao_host::host(&config.host, home.path(), database.blobs()).context("cannot use the home folder")?;
        let router = Arc::new(Router::new(&config.providers, &config.tasks, host.media.clone())?);
        let mut settings = config.settings.clone();
        adjust(&mut settings);
        let engine = Engine::start(EngineParts {
            settings,
            store: store.clone(),
            models: router.clone(),
            host: host.clone(),
            clock: Clock::system(),
            seed: None,
        });
        let live_config = Arc::new(LiveConfig::new(home, config, engine, router, host.sandbox.clone(), adjust));
        let mut app = App {
            live_config,
            store,
            host,
            token_is_new,
            admin_codes: Vec::new(),
            web: None,
            onebot: None,
            platforms: None,
            following: None,
        };
        if let Err(error) = app.open(plugins, port, serves, plugin_api).await {
            app.shutdown().await;
            return Err(error);
        }
        Ok(app)
    }
}

/// Two plugins of one name would share a table, and replace each other.
fn check_names(kinds: &[PluginKind], plugins: &[Arc<dyn Plugin>]) -> anyhow::Result<()> {
    for (place, PluginKind { name, .. }) in kinds.iter().enumerate().skip(BUILT_IN.len()) {
        let is_taken = RESERVED_PLUGINS.contains(name)
            || kinds[..place].iter().any(|other| other.name == *name)
            || plugins.iter().any(|other| other.name() == *name);
        ensure!(!is_taken, "the plugin name `{name}` is taken");
    }
    Ok(())
}

/// How the playground, API sessions and `liao chat` show an answer: as QQ would, without its name, and with formulas
/// and tables as text.
pub fn local_capabilities() -> Capabilities {
    Capabilities { name: "", shows_figures: false, measures: &[], reactions: &[], ..liao_onebot::capabilities() }
}

/// A running bot. End it with [`shutdown`](Self::shutdown).
pub struct App {
    live_config: Arc<LiveConfig>,
    store: Arc<dyn Store>,
    host: Host,
    token_is_new: bool,
    admin_codes: Vec<AdminCode>,
    web: Option<Web>,
    onebot: Option<Arc<OneBot>>,
    platforms: Option<Platforms>,
    following: Option<AbortOnDropHandle<()>>,
}

impl App {
    /// Begins to describe a bot that lives in `home`.
    pub fn builder(home: Home) -> AppBuilder {
        AppBuilder {
            home,
            role: Role::Server,
            plugins: Vec::new(),
            kinds: BUILT_IN.to_vec(),
            adjust: Box::new(|_| ()),
            progress: None,
            worker: Worker::default(),
            plugin_api: false,
        }
    }

    /// Loads the plugins and opens the listeners. Gateways come last, so that no message slips past a guard.
    async fn open(
        &mut self,
        plugins: Vec<Arc<dyn Plugin>>,
        port: Option<Result<Port, StartError>>,
        serves: bool,
        plugin_api: bool,
    ) -> anyhow::Result<()> {
        let config = self.config();
        let own = [liao_onebot::parsers(), Arc::new(Editor(self.live_config.clone()))];
        let admin_codes = AdminCodes::new(self.live_config.clone(), self.store());
        if serves {
            self.admin_codes = admin_codes.vacant()?;
            admin_codes.load_if_needed().await;
        }
        let is_shared = matches!(config.store.location(self.live_config.home.path()), Ok(Location::Postgres));
        if serves {
            let database = WatchedDatabase { store: self.store(), is_shared };
            let registrar = self.bot().registry.registrar("app");
            registrar.service("database", database)?;
            registrar.routes(replay::routes(&self.live_config))?;
        }
        // External plugins wait for the web server, which gives them their tokens.
        let (external, others): (Vec<_>, Vec<_>) = config.plugins.iter().partition(|it| it.kind.name == External::NAME);
        for plugin in own.into_iter().chain(others.into_iter().filter_map(|wanted| wanted.plugin.clone())) {
            self.live_config.load(plugin).await;
        }
        for plugin in plugins {
            let name = plugin.name().to_owned();
            self.plugins().load(plugin).await.with_context(|| format!("the plugin {name} did not load"))?;
        }
        let operator = Arc::new(SettingsOperator::new(self.live_config.clone(), admin_codes.clone()));
        self.live_config.plugin_tables.send_modify(|tables| tables.is_visitor = !serves);
        if serves || plugin_api {
            let parts = WebParts {
                bot: self.bot(),
                inbox: self.inbox(),
                chat_core: self.chat_core(),
                plugins: self.plugins(),
                store: self.store(),
                host: self.host(),
                operator: operator.clone(),
                local_capabilities: local_capabilities(),
            };
            let settings = if serves { config.web.clone() } else { WebSettings::for_plugins_alone() };
            self.web = Some(Web::start(&settings, parts).await?);
        }
        for plugin in external.into_iter().filter_map(|wanted| wanted.plugin.clone()) {
            self.live_config.load(plugin).await;
        }
        if let Some(port) = port.transpose()? {
            let kv = Kv::new(self.store(), "onebot");
            let onebot =
                OneBot::start(port, &config.onebot, self.inbox(), self.bot(), self.host.media.clone(), kv).await?;
            operator.listening(&onebot, config.onebot.token.clone());
            self.onebot = Some(Arc::new(onebot));
        }
        if serves {
            self.platforms = Some(Platforms::start(PlatformsParts {
                live_config: self.live_config.clone(),
                store: self.store(),
                media: self.host.media.clone(),
                admin_codes,
                onebot: self.onebot.clone(),
            }));
        }
        self.following = Some(AbortOnDropHandle::new(tokio::spawn(self.live_config.clone().follow())));
        Ok(())
    }

    /// Accounts, settings, models and sending.
    pub fn bot(&self) -> Arc<Bot> {
        self.live_config.engine.bot()
    }

    /// The way in for a platform of the embedder's own: tell it that an account has [connected](Inbox::connected),
    /// and then hand it that account's events.
    pub fn inbox(&self) -> Arc<dyn Inbox> {
        self.live_config.engine.inbox()
    }

    /// Hands free memory back to the system after each burst of work, for ever. It acts on the whole process, so a
    /// program that embeds liao chooses whether to run it.
    pub async fn release_memory(&self) -> Infallible {
        const AT_MOST_EVERY: Duration = Duration::from_secs(10);
        loop {
            self.live_config.engine.after_burst().await;
            liao_host::release_free_memory();
            tokio::time::sleep(AT_MOST_EVERY).await;
        }
    }

    /// Makes sessions.
    pub fn chat_core(&self) -> ChatCoreService {
        self.live_config.engine.chat_core()
    }

    /// Replays a group's talk through the gate.
    pub fn replays(&self) -> Replays {
        Replays::new(&self.live_config)
    }

    /// Loads and unloads plugins.
    pub fn plugins(&self) -> Arc<dyn PluginLoader> {
        self.live_config.engine.plugins()
    }

    /// The database.
    pub fn store(&self) -> Arc<dyn Store> {
        self.store.clone()
    }

    /// The fetcher, the media store and the sandbox.
    pub fn host(&self) -> Host {
        self.host.clone()
    }

    /// The last good settings.
    pub fn config(&self) -> Arc<Config> {
        self.live_config.config()
    }

    /// Whether this start generated the token for gateways, which the operator has therefore yet to see.
    pub fn token_is_new(&self) -> bool {
        self.token_is_new
    }

    /// The code that makes its first sender an admin, if the bot started without one.
    pub fn admin_code(&self) -> Option<&str> {
        self.admin_codes.first().map(|first| first.code.as_str())
    }

    /// Such a code for each platform that had no admin at the start.
    pub fn admin_codes(&self) -> &[AdminCode] {
        &self.admin_codes
    }

    /// Where gateways dial in, if they can.
    pub fn onebot_addr(&self) -> Option<SocketAddr> {
        self.onebot.as_deref().filter(|_| self.config().uses_onebot()).map(OneBot::local_addr)
    }

    /// The dashboard and the API, unless this is a visitor.
    pub fn web(&self) -> Option<&Web> {
        self.web.as_ref()
    }

    /// Applies the settings' files now. Changes are also noticed by themselves, within a second.
    pub async fn reload(&self) -> Result<(), Problem> {
        self.live_config.reload().await
    }

    /// Lets runs finish briefly, stops everything and closes the database.
    pub async fn shutdown(self) {
        drop(self.following);
        if let Some(web) = self.web {
            web.shutdown().await;
        }
        // Gateways stay connected meanwhile, so that the last answers go out.
        self.live_config.engine.shutdown().await;
        if let Some(onebot) = self.onebot {
            onebot.shutdown().await;
        }
        if let Some(platforms) = self.platforms {
            platforms.shutdown().await;
        }
        self.store.close().await;
    }
}
