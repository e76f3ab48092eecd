//! While a bot has no admin, the first person who sends it the code that its start printed becomes one.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{anyhow, ensure};
use liao_core::{
    async_trait,
    bot::BotEvent,
    ids::UserId,
    message::{Message, Origin, Outgoing, Segment},
    outcome::Outcome,
    pipeline::{MessageHook, Priority, Verdict},
    plugin::{Plugin, PluginContext},
    store::{Store, StoreError, Write},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::broadcast::{Receiver, error::RecvError};
use tokio_util::sync::CancellationToken;

use crate::{config::set_key, live_config::LiveConfig};

/// Starts every code, so that a mistyped or spent one is also kept from the model and the log.
const PREFIX: &str = "liao-admin-";
/// How many people are told, once each, that their code is wrong.
const MOST_REFUSED: usize = 256;

/// The plugin.
#[derive(Clone)]
pub(crate) struct FirstAdmin(Arc<Offer>);

struct Offer {
    live_config: Arc<LiveConfig>,
    store: Arc<dyn Store>,
    secret: String,
    spent: AtomicBool,
    closed: CancellationToken,
    refused: Mutex<HashSet<UserId>>,
}

impl FirstAdmin {
    pub fn new(live_config: Arc<LiveConfig>, store: Arc<dyn Store>) -> anyhow::Result<Self> {
        let mut secret = [0; 12];
        getrandom::fill(&mut secret).map_err(|error| anyhow!("cannot generate a code: {error}"))?;
        let secret = hex::encode(secret);
        Ok(Self(Arc::new(Offer {
            live_config,
            store,
            secret,
            spent: AtomicBool::new(false),
            closed: CancellationToken::new(),
            refused: Mutex::default(),
        })))
    }

    pub fn code(&self) -> String {
        format!("{PREFIX}{}", self.0.secret)
    }

    /// A message from outside the allow lists is logged but reaches no hook, and its sender may be the operator.
    async fn watch_unscreened(self, mut events: Receiver<BotEvent>) {
        while !self.0.spent.load(Ordering::Relaxed) {
            let message = match events.recv().await {
                Ok(BotEvent::Message(message)) => message,
                Ok(_) | Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            let is_unscreened = matches!(message.outcome, Outcome::ChatNotAllowed { .. } | Outcome::Flooded);
            if is_unscreened && says(&message, &self.0.secret) {
                self.0.redeem(&mut Arc::unwrap_or_clone(message)).await;
            }
        }
    }
}

fn says(message: &Message, lowercase: &str) -> bool {
    let holds =
        |segment: &Segment| matches!(segment, Segment::Text { text } if text.to_lowercase().contains(lowercase));
    message.segments.iter().any(holds)
}

impl Offer {
    /// Takes the code out of `message`, makes its sender admin if it is right, and answers.
    async fn redeem(&self, message: &mut Message) {
        // The sender of a simulated message is whoever its writer says.
        let is_right = message.origin == Origin::Person && says(message, &self.secret) && self.spend();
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
        if let Err(error) = bot.outbox.send(&message.chat, reply).await {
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

    /// True once at most, and never after an admin was named in another way.
    fn spend(&self) -> bool {
        !self.spent.swap(true, Ordering::Relaxed) && self.live_config.config().settings.bot.admins.is_empty()
    }

    fn is_first_refusal(&self, sender: &UserId) -> bool {
        let mut refused = self.refused.lock();
        refused.len() < MOST_REFUSED && refused.insert(sender.clone())
    }

    async fn appoint(&self, person: &UserId) -> anyhow::Result<()> {
        let change = |tree: &mut Value| {
            ensure!(tree["bot"]["admins"].as_array().is_none_or(Vec::is_empty), "liao.toml names an admin already");
            set_key(tree, &["bot", "admins"], json!([person]))
        };
        self.live_config.edit(change).await?;
        tracing::info!("{person} is now an admin");
        Ok(())
    }
}

#[async_trait]
impl Plugin for FirstAdmin {
    fn name(&self) -> &str {
        "first_admin"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        context.registrar.message_hook("code", Priority::MAXIMUM, self.clone())?;
        let watch = self.clone().watch_unscreened(context.bot.events.subscribe());
        tokio::spawn(self.0.closed.clone().run_until_cancelled_owned(watch));
        Ok(())
    }

    async fn close(&self) {
        self.0.closed.cancel();
    }
}

#[async_trait]
impl MessageHook for FirstAdmin {
    fn wants(&self, message: &Message) -> bool {
        says(message, PREFIX) || says(message, &self.0.secret)
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        self.0.redeem(message).await;
        Ok(Verdict::Consume)
    }
}
