//! Lets a command that takes long go on in the background, so that its chat does not wait for it.

use std::{collections::HashMap, pin::Pin, sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::{
    bot::Bot,
    catalogue::{ChatLine, Localize},
    ids::UserId,
    message::{Message, Outgoing},
    plugin::{PluginContext, RegisterError, Timer, TimerEffects, TimerHandler},
    settings::LiveSettings,
};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::client::Uses;

/// The signature under which the plugin `external` registers its [`SlowCommands`].
pub const SLOW_COMMANDS: &str = "external:service:slow_commands";

/// How long a chat waits for a command, which keeps the replies of quick ones in order.
pub const QUICK: Duration = Duration::from_secs(1);
const MOST_FOR_A_PERSON: usize = 3;
const MOST_IN_ALL: usize = 256;
/// For storing and sending what a call has returned.
const MARGIN: Duration = Duration::from_secs(60);
const TIMER_OWNER: &str = "external";

/// Work for a message. It gives the text to reply with, if there is one that it has not sent.
pub type Work = Pin<Box<dyn Future<Output = anyhow::Result<Option<String>>> + Send>>;

/// The commands of external plugins that are going on in the background.
#[derive(Clone)]
pub struct SlowCommands {
    bot: Arc<Bot>,
    stopped: CancellationToken,
    running: Uses,
    by_person: Arc<Mutex<HashMap<UserId, usize>>>,
}

impl SlowCommands {
    pub(super) fn register(context: &PluginContext, stopped: CancellationToken) -> Result<Self, RegisterError> {
        let slow = Self { bot: context.bot.clone(), stopped, running: Uses::default(), by_person: Arc::default() };
        context.registrar.timer_handler(Apology(context.bot.settings.clone()))?;
        context.registrar.service("slow_commands", slow.clone())?;
        Ok(slow)
    }

    /// Waits until there is none.
    pub async fn finished(&self) {
        self.running.none().await;
    }

    /// The reply if `work` is quick. Otherwise that is sent later; `longest` is how long `work` may take.
    pub(super) async fn run(
        &self,
        message: &Message,
        longest: Duration,
        mut work: Work,
    ) -> anyhow::Result<Option<String>> {
        let person = &message.sender.id;
        if self.is_full(person) {
            return Ok(Some(self.line(&ChatLine::CommandsStillRunning)));
        }
        if let Ok(done) = timeout(QUICK, &mut work).await {
            return done;
        }
        // The message counts as dealt with from now on, so if liao ends first, this tells its sender.
        let apology = Timer {
            chat: message.chat.clone(),
            plugin: TIMER_OWNER.into(),
            name: format!("slow-{}", message.seq.0),
            due: self.bot.clock.after(longest + MARGIN),
            payload: serde_json::to_value(message.id_to_quote())?,
        };
        self.bot.timers.set(apology.clone()).await?;
        *self.by_person.lock().entry(person.clone()).or_default() += 1;
        let running = self.running.begin();
        let finishing = self.clone().finish(message.clone(), work, apology.name);
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
            if let Err(error) = finishing.await {
                tracing::error!("cannot finish a plugin's command: {error:#}");
            }
            drop(running);
        }));
        Ok(None)
    }

    /// Sends what `work` gave, or says that it failed.
    pub(super) async fn tell(&self, message: &Message, done: anyhow::Result<Option<String>>) -> anyhow::Result<()> {
        let text = done.unwrap_or_else(|error| {
            tracing::error!(chat = %message.chat, "a plugin's command failed: {error:#}");
            Some(self.line(&ChatLine::CommandFailed))
        });
        let reply = text.map(|text| Outgoing::text(text).replying_to(message.id_to_quote()));
        Ok(self.bot.outbox.reply(message, Vec::from_iter(reply)).await?)
    }

    async fn finish(self, message: Message, work: Work, apology: String) -> anyhow::Result<()> {
        let told = tokio::select! {
            done = work => self.tell(&message, done).await,
            () = self.bot.chats.stopped(&message.chat) => Ok(()),
        };
        self.by_person.lock().retain(|person, count| {
            *count -= usize::from(*person == message.sender.id);
            *count > 0
        });
        told?;
        Ok(self.bot.timers.cancel(&message.chat, TIMER_OWNER, &apology).await?)
    }

    fn is_full(&self, person: &UserId) -> bool {
        let by_person = self.by_person.lock();
        by_person.get(person) >= Some(&MOST_FOR_A_PERSON) || by_person.values().sum::<usize>() >= MOST_IN_ALL
    }

    fn line(&self, line: &ChatLine) -> String {
        line.localize(self.bot.settings().bot.language)
    }
}

/// Says that a command has failed, if its timer is still there when the command must be over.
struct Apology(LiveSettings);

#[async_trait]
impl TimerHandler for Apology {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        let apology = Outgoing::text(ChatLine::CommandFailed.localize(self.0.get().bot.language));
        let send = Some(apology.replying_to(serde_json::from_value(timer.payload.clone())?));
        Ok(TimerEffects { send, ..TimerEffects::default() })
    }
}
