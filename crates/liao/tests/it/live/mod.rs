//! The real bot in a temporary home, between a fake model and a fake gateway on loopback sockets.
//!
//! ```text
//! let live = Live::prepare("[chat]\nmode = 'companion'").await.file("persona.md", "…").start().await;
//! live.model.push(Answer::text("hi"));
//! live.gateway.mention(GROUP, USER, "hello");
//! assert_eq!(live.gateway.next_sent().await.text(), "hi");
//! ```
//!
//! [`Live::start`] runs an [`App`] in the test's process, and [`Live::spawn`] the binary. Both listen on ports that
//! the system chooses, so a restart changes them.

mod accounts;
pub mod cards;
mod forum;
mod process;

use std::{ffi::OsString, fs, net::SocketAddr, path::Path, process::Stdio, sync::Arc, time::Duration};

use liao::{
    App, AppBuilder, Home,
    host::Worker,
    message::without_bom,
    plugin::{Configurable, Plugin},
    settings::lay_over,
};
use liao_testkit::{
    PATIENCE,
    gateway::Gateway,
    model::{Answer, FakeModel},
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

pub use self::{
    accounts::Accounts,
    forum::AttachedForum,
    process::{Output, Process},
};

/// The bot's account.
pub const BOT: i64 = 10001;
/// Its admin.
pub const ADMIN: i64 = 20000;
/// Somebody else.
pub const USER: i64 = 20001;
pub const GROUP: i64 = 30001;
pub const GATEWAY_TOKEN: &str = "gateway-token-of-the-test";
pub const WEB_TOKEN: &str = "web-token-of-the-test";
pub const API_KEY: &str = "sk-key-of-the-test";
/// A line of settings that lets the bot fetch from the test's own servers.
pub const LOOPBACK_ALLOWED: &str = "fetch.allow_hosts = ['127.0.0.1']";

/// A home, the fakes, and the bot while it runs.
pub struct Live {
    running: Option<Running>,
    /// Serves `fake/actor`, `fake/judge` and `fake/helper`; only the first is in `[tasks]`.
    pub model: FakeModel,
    /// The account [`BOT`]. It is connected whenever the bot runs.
    pub gateway: Gateway,
    home: TempDir,
    plugins: Vec<Arc<dyn Plugin>>,
    configurables: Vec<fn(AppBuilder) -> AppBuilder>,
    env: Vec<(String, String)>,
}

enum Running {
    InProcess(Box<App>),
    Binary { process: Box<Process>, onebot: SocketAddr, web: SocketAddr },
}

impl Live {
    /// A home whose settings have no waits and no limits, with `toml` laid over them as by [`edit`](Self::edit).
    pub async fn prepare(toml: &str) -> Self {
        let model = FakeModel::start().await;
        let models = ["actor", "judge", "helper"].map(|name| json!({ "name": name, "max_tokens": 4096 }));
        let base = json!({
            "bot": { "admins": [ADMIN] },
            "onebot": { "listen": "127.0.0.1:0", "token": GATEWAY_TOKEN },
            "web": { "listen": "127.0.0.1:0", "token": WEB_TOKEN },
            "providers": [{
                "name": "fake", "base_url": model.url(), "api_key": API_KEY, "retry_delay_ms": 1, "models": models,
            }],
            "tasks": { "actor": ["fake/actor"] },
            "chat": { "debounce_ms": 0, "typing": { "enable": false } },
            "limits": { "enable": false },
        });
        let gateway = Gateway::new(BOT);
        let home = TempDir::new().unwrap();
        let live = Self {
            running: None,
            model,
            gateway,
            home,
            plugins: Vec::new(),
            configurables: Vec::new(),
            env: Vec::new(),
        };
        live.save_over(base, toml);
        live
    }

    /// A home whose settings are as a person writes them, with comments: those of `commented.toml`.
    pub async fn commented() -> Self {
        let live = Self::prepare("").await.file("shared.md", "shared");
        let written = include_str!("commented.toml").replace("{MODEL_URL}", live.model.url());
        live.file("liao.toml", written.replace("{WEB_TOKEN}", WEB_TOKEN))
    }

    /// Leaves `fake/actor` as the only model, and lets it take pictures.
    pub fn seeing(self) -> Self {
        let mut settings = self.settings();
        settings["providers"][0]["models"] = json!([{ "name": "actor", "inputs": ["text", "image"] }]);
        self.save_over(settings, "");
        self
    }

    /// Adds a file to the home.
    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    /// Adds a plugin, for [`start`](Self::start).
    pub fn plugin(mut self, plugin: impl Plugin) -> Self {
        self.plugins.push(Arc::new(plugin));
        self
    }

    /// Adds a plugin that is made from its table, for [`start`](Self::start).
    pub fn configurable<P: Configurable>(mut self) -> Self {
        self.configurables.push(AppBuilder::configurable::<P>);
        self
    }

    /// Sets a variable for the binary.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Starts the bot in this process, also after [`stop`](Self::stop), and connects the gateway.
    pub async fn start(mut self) -> Self {
        let builder = App::builder(Home::at(self.home()).unwrap()).worker(Worker::program(Self::binary()));
        let builder = self.configurables.iter().fold(builder, |builder, add| add(builder));
        let app = self.plugins.iter().cloned().fold(builder, |app, plugin| app.plugin(plugin)).start().await.unwrap();
        self.running = Some(Running::InProcess(Box::new(app)));
        self.connected().await
    }

    /// Starts `liao run`, also after [`stop`](Self::stop) or [`kill`](Self::kill), and connects the gateway.
    pub async fn spawn(mut self) -> Self {
        let process = Process::spawn(self.command(&["run"]).stdin(Stdio::null()));
        let onebot = process.address("ws://").await;
        let web = process.address("  http://").await;
        self.running = Some(Running::Binary { process: Box::new(process), onebot, web });
        self.connected().await
    }

    async fn connected(self) -> Self {
        self.gateway.connect(&self.gateway_url(), &self.token("onebot")).await;
        self
    }

    /// Shuts the bot down cleanly. The binary gets SIGTERM and must exit with 0, and all that it wrote is returned.
    pub async fn stop(&mut self) -> Option<String> {
        let output = match self.running.take().expect("the bot runs") {
            Running::InProcess(app) => {
                app.shutdown().await;
                None
            }
            Running::Binary { mut process, .. } => {
                let status = process.terminate().await;
                assert!(status.success(), "{status}: {}", process.output());
                Some(process.output())
            }
        };
        self.gateway.closed().await;
        output
    }

    /// `kill -9` for the binary.
    pub async fn kill(&mut self) {
        let Some(Running::Binary { mut process, .. }) = self.running.take() else { panic!("no binary runs") };
        process.kill().await;
        self.gateway.closed().await;
    }

    /// Has the model obey `user`, who writes in private, by calling a tool, and returns the result.
    pub async fn obey(&self, user: i64, tool: &str, arguments: Value) -> Value {
        self.model.push(Answer::call(tool, arguments)).push(Answer::text("done"));
        self.gateway.whisper(user, &format!("use {tool}, request {}", self.model.requests().len()));
        assert_eq!(self.gateway.next_sent().await.text(), "done");
        self.model.last().last_result()
    }

    /// The bot that [`start`](Self::start) started.
    pub fn app(&self) -> &App {
        let Some(Running::InProcess(app)) = &self.running else { panic!("no bot runs in this process") };
        app
    }

    /// The binary that [`spawn`](Self::spawn) started.
    pub fn process(&self) -> &Process {
        let Some(Running::Binary { process, .. }) = &self.running else { panic!("no binary runs") };
        process
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Writes a file in the home, as an editor that saves by rename does.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.home().join(path);
        let draft = self.home().join("draft~");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, content).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home().join(path)).unwrap()
    }

    /// Lays `toml` over `liao.toml`, table by table; lists are replaced. `{MODEL_URL}` stands for the fake model's.
    /// A running bot notices within a second, and at once with `live.app().reload()`.
    pub fn edit(&self, toml: &str) {
        self.save_over(self.settings(), toml);
    }

    fn save_over(&self, mut settings: Value, toml: &str) {
        lay_over(&mut settings, toml_edit::de::from_str(&toml.replace("{MODEL_URL}", self.model.url())).unwrap());
        self.write("liao.toml", toml_edit::ser::to_string_pretty(&settings).unwrap());
    }

    /// The values in `liao.toml`.
    pub fn settings(&self) -> Value {
        toml_edit::de::from_str(without_bom(&self.read("liao.toml"))).unwrap()
    }

    fn token(&self, table: &str) -> String {
        self.settings()[table]["token"].as_str().unwrap().to_owned()
    }

    /// Where a gateway dials in.
    pub fn gateway_url(&self) -> String {
        let address = match self.running.as_ref().expect("the bot runs") {
            Running::InProcess(app) => app.onebot_addr().unwrap(),
            Running::Binary { onebot, .. } => *onebot,
        };
        format!("ws://{address}/onebot/v11/ws")
    }

    pub fn web_addr(&self) -> SocketAddr {
        match self.running.as_ref().expect("the bot runs") {
            Running::InProcess(app) => app.web().unwrap().local_addr(),
            Running::Binary { web, .. } => *web,
        }
    }

    /// A request with the token to a path of the web server, such as `/api/v1/chats`.
    pub fn request(&self, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
        request(self.web_addr(), &self.token("web"), method, path)
    }

    pub fn accounts(&self) -> Accounts {
        Accounts { web: self.web_addr(), token: self.token("web") }
    }

    /// The binary under test. A benchmark names a release build.
    pub fn binary() -> OsString {
        std::env::var_os("LIAO_BIN").unwrap_or(env!("CARGO_BIN_EXE_liao").into())
    }

    /// Gives a command that starts the binary this home and its variables, and none of the developer's own.
    pub fn set_env(&self, command: &mut Command) {
        for name in ["OPENAI_BASE_URL", "OPENAI_API_KEY", "LIAO_MODEL", "LIAO_LISTEN_IP", "LIAO_LOG"] {
            command.env_remove(name);
        }
        command.env("LIAO_HOME", self.home()).env("LIAO_LANGUAGE", "en").envs(self.env.clone());
    }

    /// The binary with these arguments, for this home.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(Self::binary());
        self.set_env(command.args(args).kill_on_drop(true));
        command
    }

    /// Runs the binary to its end.
    pub async fn cli(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args), "").await
    }
}

/// A request with a token to a path of a web server.
pub fn request(address: SocketAddr, token: &str, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
    http_client().request(method, format!("http://{address}{path}")).bearer_auth(token)
}

/// A client that goes through no proxy.
pub fn http_client() -> reqwest::Client {
    #[expect(deprecated, reason = "ring is the one provider that the binary is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// Waits until `look` finds something.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, looking).await.unwrap_or_else(|_| panic!("waited in vain until {what}"))
}
