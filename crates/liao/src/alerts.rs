//! Tells the operator outside the chats when an account or the database stops working.

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use liao_core::{
    async_trait,
    bot::{AccountStatus, Bot, BotEvent},
    catalogue::{Language, Localize},
    host::{FetchRequest, Fetcher},
    ids::{AccountId, Realm},
    platform::Trouble,
    plugin::{Configurable, Plugin, PluginContext},
    store::{Store, StoreError},
};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{
    sync::broadcast::{Receiver, error::RecvError},
    time::{Instant, interval, sleep_until},
};
use tokio_util::sync::CancellationToken;

const RETRY: Duration = Duration::from_secs(60);
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// An account that has had a message this recently is expected back after a start.
const IN_USE: Duration = Duration::from_secs(3 * 24 * 3600);
const RECENT_CHATS: usize = 200;
const DATABASE: &str = "app:service:database";

/// The service [`DATABASE`], which only a bot that serves gateways has.
#[derive(Clone)]
pub(crate) struct WatchedDatabase {
    pub store: Arc<dyn Store>,
    /// Whether other nodes may serve its accounts.
    pub is_shared: bool,
}

/// What an alert is about.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Subject {
    Database,
    Account(AccountId),
}

/// `[plugins.alerts]`: a webhook that is called when an account or the database stops working.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AlertSettings {
    /// The address that alerts are posted to. Without one there are no alerts.
    #[schemars(with = "Option<String>")]
    webhook: Option<SecretString>,
    /// The shape of the body. `json` also suits Slack.
    format: Format,
    /// How many seconds a trouble must last, so that a quick reconnection alerts nobody.
    after_seconds: u16,
}

impl Default for AlertSettings {
    fn default() -> Self {
        Self { webhook: None, format: Format::Json, after_seconds: 60 }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    Feishu,
    Dingtalk,
    Wecom,
}

impl Format {
    /// Why the service refused a post. The three chat services say so in the body of a 200.
    fn refusal(self, body: &[u8]) -> Option<String> {
        let (code, message) = match self {
            Self::Json => return None,
            Self::Feishu => ("code", "msg"),
            Self::Dingtalk | Self::Wecom => ("errcode", "errmsg"),
        };
        let answer: Value = serde_json::from_slice(body).ok()?;
        let code = answer[code].as_i64().filter(|&code| code != 0)?;
        Some(format!("{code} {}", answer[message]))
    }
}

/// The first link that is broken, if any is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Working,
    Disconnected,
    LoggedOut,
    CannotSend,
    Troubled,
    DatabaseDown,
    DatabaseDamaged,
}

impl State {
    fn of(account: &AccountStatus) -> Self {
        match account {
            // The node that serves it tells of its troubles.
            AccountStatus { elsewhere: true, .. } => Self::Working,
            AccountStatus { connected: false, .. } => Self::Disconnected,
            AccountStatus { trouble: Some(trouble), .. } if !trouble.is_warning() => Self::Troubled,
            AccountStatus { online: Some(false), .. } => Self::LoggedOut,
            AccountStatus { can_send: Some(false), .. } => Self::CannotSend,
            _ => Self::Working,
        }
    }

    fn words(self, language: Language) -> &'static str {
        match self {
            Self::Working => language.pick("已恢复正常", "works again"),
            Self::Disconnected => language.pick("的网关已断开", "has lost its gateway"),
            Self::LoggedOut => language.pick("已掉线，需要重新登录", "is logged out"),
            Self::CannotSend => language.pick("发不出消息，可能被风控", "cannot send messages"),
            Self::Troubled => language.pick("无法正常工作", "does not work as it should"),
            Self::DatabaseDown => language.pick("写不进去，请检查磁盘和数据库", "takes no writes; check the disk and the server"),
            Self::DatabaseDamaged => language.pick(
                "已损坏。请停止 liao，用 `liao backup` 保存还能读出的内容，再用 `liao restore` 放回去",
                "is damaged. Stop liao, save what can be read with `liao backup`, and put that back with `liao restore`",
            ),
        }
    }
}

/// The plugin.
pub(crate) struct Alerts {
    settings: AlertSettings,
    closed: CancellationToken,
}

impl Configurable for Alerts {
    const NAME: &str = "alerts";
    const ON_BY_DEFAULT: bool = true;
    const IN_DASHBOARD: bool = false;
    type Settings = AlertSettings;

    fn new(settings: AlertSettings, _home: &Path) -> anyhow::Result<Self> {
        let is_http = |url: &SecretString| ["http://", "https://"].iter().any(|s| url.expose_secret().starts_with(s));
        ensure!(settings.webhook.as_ref().is_none_or(is_http), "`webhook` must start with https:// or http://");
        Ok(Self { settings, closed: CancellationToken::new() })
    }
}

#[async_trait]
impl Plugin for Alerts {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        if let Some(webhook) = self.settings.webhook.clone() {
            let events = context.bot.events.subscribe();
            let monitor = Monitor {
                webhook,
                format: self.settings.format,
                patience: Duration::from_secs(self.settings.after_seconds.into()),
                database: context.bot.registry.snapshot().service(DATABASE),
                bot: context.bot,
                fetcher: context.host.fetcher,
                watched: HashMap::new(),
            };
            tokio::spawn(self.closed.clone().run_until_cancelled_owned(monitor.run(events)));
        }
        Ok(())
    }

    async fn close(&self) {
        self.closed.cancel();
    }
}

#[derive(Default)]
struct Watched {
    state: State,
    /// What the operator last heard.
    told: State,
    /// When to tell them, while the two differ.
    due: Option<Instant>,
    /// Whether it is an account that has had a status.
    was_listed: bool,
    trouble: Option<Trouble>,
}

struct Monitor {
    webhook: SecretString,
    format: Format,
    patience: Duration,
    bot: Arc<Bot>,
    fetcher: Arc<dyn Fetcher>,
    database: Option<WatchedDatabase>,
    watched: HashMap<Subject, Watched>,
}

impl Monitor {
    async fn run(mut self, mut events: Receiver<BotEvent>) {
        self.expect_accounts_in_use().await;
        self.look_at_all();
        let mut looks = interval(BETWEEN_LOOKS);
        loop {
            let next = self.watched.iter().filter_map(|(subject, watched)| Some((watched.due?, subject))).min();
            let next = next.map(|(due, subject)| (due, subject.clone()));
            let is_due = next.is_some();
            let (due, subject) = next.unwrap_or((Instant::now(), Subject::Database));
            tokio::select! {
                event = events.recv() => match event {
                    Ok(BotEvent::Account(account)) => self.look_at(&account),
                    Ok(_) => {}
                    Err(RecvError::Lagged(_)) => self.look_at_all(),
                    Err(RecvError::Closed) => return,
                },
                () = sleep_until(due), if is_due => self.tell(subject).await,
                _ = looks.tick() => {
                    self.look_at_database();
                    self.forget_retired();
                }
            }
        }
    }

    fn look_at_all(&mut self) {
        self.bot.accounts.statuses().iter().for_each(|account| self.look_at(account));
    }

    /// After a reboot an account may stay logged out, and its gateway then never connects.
    async fn expect_accounts_in_use(&mut self) {
        if self.database.as_ref().is_none_or(|database| database.is_shared) {
            return;
        }
        let chats = self.bot.directory.chats(0, RECENT_CHATS).await.unwrap_or_default();
        for last in chats.into_iter().filter_map(|chat| chat.last) {
            if !last.chat.account.is_local() && self.bot.clock.since(last.at) < IN_USE {
                self.note(Subject::Account(last.chat.account), State::Disconnected);
            }
        }
    }

    fn look_at_database(&mut self) {
        let state = match self.database.as_ref().map_or(Ok(()), |database| database.store.health()) {
            Ok(()) => State::Working,
            Err(StoreError::Damaged(_)) => State::DatabaseDamaged,
            Err(_) => State::DatabaseDown,
        };
        self.note(Subject::Database, state);
    }

    fn look_at(&mut self, account: &AccountStatus) {
        let subject = Subject::Account(account.id.clone());
        self.note(subject.clone(), State::of(account));
        let watched = self.watched.entry(subject).or_default();
        watched.was_listed = true;
        watched.trouble = account.trouble.clone().filter(|trouble| !trouble.is_warning());
    }

    /// An account that was taken out of the settings is not missed. If they heard of its trouble, they hear of the end.
    fn forget_retired(&mut self) {
        let listed: Vec<_> =
            self.bot.accounts.statuses().into_iter().map(|status| Subject::Account(status.id)).collect();
        let is_retired = |(subject, watched): &(&Subject, &Watched)| watched.was_listed && !listed.contains(subject);
        let retired: Vec<_> = self.watched.iter().filter(is_retired).map(|(subject, _)| subject.clone()).collect();
        retired.into_iter().for_each(|subject| self.note(subject, State::Working));
    }

    fn note(&mut self, subject: Subject, state: State) {
        let watched = self.watched.entry(subject).or_default();
        watched.state = state;
        let may_pass = !matches!(state, State::Working | State::DatabaseDamaged);
        let wait = if may_pass { self.patience } else { Duration::ZERO };
        watched.due = (watched.state != watched.told).then(|| watched.due.unwrap_or(Instant::now() + wait));
    }

    async fn tell(&mut self, subject: Subject) {
        let state = self.watched[&subject].state;
        let posted = self.post(self.body(&subject, state)).await;
        let watched = self.watched.entry(subject).or_default();
        match posted {
            Ok(()) => {
                watched.told = state;
                watched.due = None;
            }
            Err(error) => {
                tracing::warn!("the alert webhook failed, and is tried again in a minute: {error}");
                watched.due = Some(Instant::now() + RETRY);
            }
        }
    }

    fn body(&self, subject: &Subject, state: State) -> Value {
        let language = self.bot.settings().bot.language;
        let (name, account) = match subject {
            Subject::Database => (language.pick("数据库", "the database").to_owned(), None),
            Subject::Account(id) if id.realm() == Realm::ONEBOT => (format!("QQ {id}"), Some(id)),
            Subject::Account(id) => (id.to_string(), Some(id)),
        };
        let mut text = format!("liao: {name} {}", state.words(language));
        if let Some(trouble) = self.watched[subject].trouble.as_ref().filter(|_| state != State::Working) {
            text += &format!("\n{} → {}", trouble.localize(language), trouble.remedy(language));
        }
        match self.format {
            Format::Json => json!({ "text": text, "account": account, "state": state }),
            Format::Feishu => json!({ "msg_type": "text", "content": { "text": text } }),
            Format::Dingtalk | Format::Wecom => json!({ "msgtype": "text", "text": { "content": text } }),
        }
    }

    async fn post(&self, body: Value) -> anyhow::Result<()> {
        let get = FetchRequest::get(self.webhook.expose_secret(), 1 << 16);
        let answer = self.fetcher.fetch(FetchRequest { json: Some(body), configured: true, ..get }).await?;
        ensure!((200..300).contains(&answer.status), "it answered with status {}", answer.status);
        match self.format.refusal(&answer.body) {
            Some(why) => bail!("it refused the alert with code {why}"),
            None => Ok(()),
        }
    }
}
