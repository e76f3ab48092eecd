//! One-time codes, whose first sender becomes an admin. On most platforms nobody knows their own id.
//!
//! Each platform that has no admin has a code, and an admin gets another with `/admin`.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::anyhow;
use liao_core::{
    Timestamp, async_trait,
    bot::BotEvent,
    erasure::Sources,
    ids::{Realm, UserId},
    message::{Message, Origin, Outgoing, Segment},
    outcome::Outcome,
    permissions::Level,
    pipeline::{MessageHook, Priority, Verdict},
    plugin::{Command, CommandSpec, Plugin, PluginContext},
    store::{Store, StoreError, Write},
};
use liao_web::AdminCode;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::broadcast::{Receiver, error::RecvError};
use tokio_util::sync::CancellationToken;

use crate::{
    config::{Config, is_within, set_key},
    live_config::LiveConfig,
};

/// Starts every code, so that a mistyped or spent one is also kept from the model and the log.
const PREFIX: &str = "liao-admin-";
/// How many people are told, once each, that their code is wrong.
const MOST_REFUSED: usize = 256;
/// A code from `/admin` stands in a chat's log, so it does not last.
const INVITATION_LASTS: Duration = Duration::from_mins(10);

/// Whom a code can make an admin.
#[derive(Clone, PartialEq)]
enum Seat {
    /// Anyone, while the bot has no admin.
    First,
    /// Someone of this realm, while none of it is an admin.
    FirstOf(Realm),
    /// Anyone, until then.
    Invited(Timestamp),
}

impl Seat {
    /// Those that the platforms in use have.
    fn all(config: &Config) -> Vec<Self> {
        if config.platforms.is_empty() {
            return vec![Self::First];
        }
        let dialled = config.platforms.iter().map(|platform| platform.settings.account().realm());
        let mut realms: Vec<_> = config.uses_onebot().then_some(Realm::ONEBOT).into_iter().chain(dialled).collect();
        realms.dedup();
        realms.into_iter().map(Self::FirstOf).collect()
    }

    fn takes(&self, person: &UserId) -> bool {
        !matches!(self, Self::FirstOf(realm) if !is_within(&person.realm(), realm))
    }
}

/// The codes, and the plugin that looks for them.
#[derive(Clone)]
pub(crate) struct AdminCodes(Arc<Shared>);

struct Shared {
    live_config: Arc<LiveConfig>,
    store: Arc<dyn Store>,
    /// Each seat's secret, until that is spent.
    secrets: Mutex<Vec<(Seat, String)>>,
    is_loaded: AtomicBool,
    has_command: AtomicBool,
    closed: CancellationToken,
    refused: Mutex<HashSet<UserId>>,
}

impl AdminCodes {
    pub fn new(live_config: Arc<LiveConfig>, store: Arc<dyn Store>) -> Self {
        Self(Arc::new(Shared {
            live_config,
            store,
            secrets: Mutex::default(),
            is_loaded: AtomicBool::new(false),
            has_command: AtomicBool::new(false),
            closed: CancellationToken::new(),
            refused: Mutex::default(),
        }))
    }

    /// A bot with an admin and only OneBot has no use for codes.
    pub async fn load_if_needed(&self) {
        let live_config = &self.0.live_config;
        let config = live_config.config();
        let dials = !config.platforms.is_empty();
        if (dials || config.settings.bot.admins.is_empty()) && !self.0.is_loaded.swap(true, Ordering::Relaxed) {
            live_config.load(Arc::new(self.clone())).await;
        }
        if dials && !self.0.has_command.swap(true, Ordering::Relaxed) {
            live_config.load(Arc::new(Invitations(self.clone()))).await;
        }
    }

    /// One for each platform that has no admin.
    pub fn vacant(&self) -> anyhow::Result<Vec<AdminCode>> {
        let seats = Seat::all(&self.0.live_config.config()).into_iter().filter(|seat| self.0.is_vacant(seat));
        let code = |seat: Seat| {
            let realm = if let Seat::FirstOf(realm) = &seat { Some(realm.as_str().to_owned()) } else { None };
            Ok(AdminCode { realm, code: self.code_for(seat)? })
        };
        seats.map(code).collect()
    }

    fn code_for(&self, seat: Seat) -> anyhow::Result<String> {
        let mut secrets = self.0.secrets.lock();
        secrets.retain(|(seat, _)| self.0.is_vacant(seat));
        if let Some((_, secret)) = secrets.iter().find(|(other, _)| *other == seat) {
            return Ok(format!("{PREFIX}{secret}"));
        }
        let mut secret = [0; 12];
        getrandom::fill(&mut secret).map_err(|error| anyhow!("cannot generate a code: {error}"))?;
        let secret = hex::encode(secret);
        secrets.push((seat, secret.clone()));
        let watch = self.0.clone().watch_unscreened(secret.clone(), self.0.live_config.engine.bot().events.subscribe());
        tokio::spawn(self.0.closed.clone().run_until_cancelled_owned(watch));
        Ok(format!("{PREFIX}{secret}"))
    }
}

fn says(message: &Message, lowercase: &str) -> bool {
    let holds =
        |segment: &Segment| matches!(segment, Segment::Text { text } if text.to_lowercase().contains(lowercase));
    message.segments.iter().any(holds)
}

impl Shared {
    /// A message from outside the allow lists is logged but reaches no hook, and its sender may be the operator.
    async fn watch_unscreened(self: Arc<Self>, secret: String, mut events: Receiver<BotEvent>) {
        while self.secrets.lock().iter().any(|(seat, open)| *open == secret && self.is_vacant(seat)) {
            let message = match events.recv().await {
                Ok(BotEvent::Message(message)) => message,
                Ok(_) | Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            let is_unscreened = matches!(message.outcome, Outcome::ChatNotAllowed { .. } | Outcome::Flooded);
            if is_unscreened && says(&message, &secret) {
                self.redeem(&mut Arc::unwrap_or_clone(message)).await;
            }
        }
    }

    /// Takes the code out of `message`, makes its sender admin if it is right, and answers.
    async fn redeem(&self, message: &mut Message) {
        // The sender of a simulated message is whoever its writer says.
        let is_right = message.origin == Origin::Person && self.spend(message);
        if let Err(error) = self.scrub(message).await {
            tracing::warn!("a code for becoming admin may stay in the log: {error}");
        }
        let (chinese, english) = if is_right {
            match self.appoint(&message.sender.id).await {
                Ok(()) => {
                    ("你现在是管理员了。发送 /help 查看命令。", "You are now an admin. Send /help for the commands.")
                }
                Err(error) => {
                    tracing::error!("cannot make {} an admin: {error:#}", message.sender.id);
                    (
                        "没能写入 liao.toml，原因见 liao 的日志。解决后重启 liao，会得到新的口令。",
                        "liao.toml could not be changed; liao's log says why. Restart liao for a new code.",
                    )
                }
            }
        } else if self.is_first_refusal(&message.sender.id) {
            (
                "这个口令不对，或者已经用过了。没有管理员时，liao 每次启动都会显示新的口令。",
                "That code is wrong or spent. While there is no admin, liao prints a new one at each start.",
            )
        } else {
            return;
        };
        let bot = self.live_config.engine.bot();
        let reply =
            Outgoing::text(bot.settings().bot.language.pick(chinese, english)).replying_to(message.id_to_quote());
        if let Err(error) = bot.outbox.send_result(message, reply, Sources::default()).await {
            tracing::warn!("cannot answer the code for becoming admin: {error}");
        }
    }

    /// It comes before all else, since the start after an admin was named no longer looks for codes.
    async fn scrub(&self, message: &mut Message) -> Result<(), StoreError> {
        message.segments = vec![Segment::Described { text: "admin code".into() }];
        self.store.commit(None, vec![Write::Revise(Arc::new(message.clone()))]).await?;
        // This read brings the search index up to date, which may hold the old words.
        self.store.chats_of(&message.sender.id).await.map(drop)
    }

    fn is_vacant(&self, seat: &Seat) -> bool {
        match seat {
            Seat::Invited(until) => self.live_config.engine.bot().clock.now() < *until,
            _ => !self.live_config.config().settings.bot.admins.iter().any(|admin| seat.takes(admin)),
        }
    }

    /// True once at most for each code, and never after its seat was filled in another way.
    fn spend(&self, message: &Message) -> bool {
        let is_sent = |(seat, secret): &mut (Seat, String)| says(message, secret) && seat.takes(&message.sender.id);
        let spent = self.secrets.lock().extract_if(.., is_sent).next();
        spent.is_some_and(|(seat, _)| self.is_vacant(&seat))
    }

    fn is_first_refusal(&self, sender: &UserId) -> bool {
        let mut refused = self.refused.lock();
        refused.len() < MOST_REFUSED && refused.insert(sender.clone())
    }

    async fn appoint(&self, person: &UserId) -> anyhow::Result<()> {
        let change = |tree: &mut Value| {
            let mut admins = tree["bot"]["admins"].as_array().cloned().unwrap_or_default();
            admins.extend(Some(json!(person)).filter(|person| !admins.contains(person)));
            set_key(tree, &["bot", "admins"], admins.into())
        };
        self.live_config.edit(change).await?;
        tracing::info!("{person} is now an admin");
        Ok(())
    }
}

#[async_trait]
impl Plugin for AdminCodes {
    fn name(&self) -> &str {
        "first_admin"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        Ok(context.registrar.message_hook("code", Priority::MAXIMUM, self.clone())?)
    }

    async fn close(&self) {
        self.0.closed.cancel();
    }
}

#[async_trait]
impl MessageHook for AdminCodes {
    fn wants(&self, message: &Message) -> bool {
        says(message, PREFIX) || self.0.secrets.lock().iter().any(|(_, secret)| says(message, secret))
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        self.0.redeem(message).await;
        Ok(Verdict::Consume)
    }
}

/// The plugin of `/admin`.
#[derive(Clone)]
struct Invitations(AdminCodes);

#[async_trait]
impl Plugin for Invitations {
    fn name(&self) -> &str {
        "more_admins"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        Ok(context.registrar.command(self.clone())?)
    }
}

#[async_trait]
impl Command for Invitations {
    fn spec(&self) -> CommandSpec {
        CommandSpec {
            name: "admin".into(),
            help_zh: "私聊获取一次性口令，用来在别的群或平台成为管理员".into(),
            help_en: "In private: a one-time code for becoming admin in another group or on another platform".into(),
            default_level: Level::Admin,
        }
    }

    fn is_housekeeping(&self) -> bool {
        true
    }

    /// No entry under `[permissions]` lets anyone else make admins.
    async fn run(&self, message: &Message, _args: &str) -> anyhow::Result<Option<String>> {
        let Self(codes) = self;
        let bot = codes.0.live_config.engine.bot();
        let settings = bot.settings();
        let language = settings.bot.language;
        if message.chat.key.is_group() || !message.is_from_admin(&settings) {
            return Ok(Some(
                language.pick("只有管理员能在私聊里使用。", "Only an admin can use it, in private.").into(),
            ));
        }
        let code = codes.code_for(Seat::Invited(bot.clock.after(INVITATION_LASTS)))?;
        let words = language.pick(
            "10 分钟内，第一个把这个口令发给我的人会成为管理员：",
            "Whoever first sends me this code within 10 minutes becomes an admin:",
        );
        Ok(Some(format!("{words}\n{code}")))
    }
}
