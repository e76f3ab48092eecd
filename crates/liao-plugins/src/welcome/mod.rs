//! Greets those who join a group. Several who join together get one greeting.

mod greeting;

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use liao_core::{
    Timestamp, async_trait,
    bot::Bot,
    erasure::Sources,
    ids::{ChatId, Seq, UserId},
    message::{MemberEvent, Message, Notice, NoticeKind, Origin},
    pipeline::{NoticeHook, Priority},
    plugin::{Configurable, Plugin, PluginContext, Timer, TimerEffects, TimerHandler},
    settings::ChatSettings,
    store::{MessageQuery, StoreError},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::greeting::Greeting;

/// A greeting waits this long for another newcomer, and so long in all.
const PAUSE: Duration = Duration::from_secs(5);
const LONGEST_GATHERING: Duration = Duration::from_secs(30);
/// The least time between two greetings in a group.
const REST: Duration = Duration::from_secs(60);
/// A timer that is due this soon may be firing, so nobody is added to it.
const CLOSING: Duration = Duration::from_millis(500);
/// A greeting that a mute or an outage has held up this long is dropped.
const TOO_LATE: Duration = Duration::from_secs(600);
/// Someone who left this recently is no newcomer, so going in and out earns nothing.
const RETURN_WITHIN: Duration = Duration::from_secs(24 * 3600);
const MOST_NAMED: usize = 20;
const LINES_OF_A_PERSON: usize = 50;

/// `[plugins.welcome]`, which has nothing to set: the greeting is `welcome` under `[chat]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WelcomeSettings {}

/// The plugin `welcome`.
pub struct WelcomePlugin;

impl Configurable for WelcomePlugin {
    const NAME: &str = "welcome";
    const ON_BY_DEFAULT: bool = true;
    type Settings = WelcomeSettings;

    fn new(_: WelcomeSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[async_trait]
impl Plugin for WelcomePlugin {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let greeter = Greeter { bot: context.bot, greeted: Arc::default() };
        context.registrar.notice_hook("gather", Priority::NORMAL, greeter.clone())?;
        Ok(context.registrar.timer_handler(greeter)?)
    }
}

/// A timer's payload. Names are read from the log when it fires, so that an erasure need not reach it.
#[derive(Serialize, Deserialize)]
struct Gathering {
    since: Timestamp,
    people: Vec<UserId>,
}

#[derive(Clone)]
struct Greeter {
    bot: Arc<Bot>,
    /// When each group was last greeted, while it rests.
    greeted: Arc<Mutex<HashMap<ChatId, Timestamp>>>,
}

fn greets(options: &ChatSettings) -> bool {
    options.welcome_in_persona || !options.welcome.is_empty()
}

#[async_trait]
impl NoticeHook for Greeter {
    async fn run(&self, notice: &Notice) -> anyhow::Result<()> {
        let Notice { chat, person, .. } = notice;
        let is_newcomer = matches!(notice.kind, NoticeKind::Joined { .. }) && !chat.account.is(person);
        if !is_newcomer || !greets(self.bot.settings().for_chat(&chat.key)) {
            return Ok(());
        }
        let clock = self.bot.clock;
        let is_open = |timer: &Timer| timer.plugin == WelcomePlugin::NAME && clock.until(timer.due) > CLOSING;
        let mut gathering = match self.bot.timers.list(chat).await?.into_iter().find(is_open) {
            Some(timer) => serde_json::from_value(timer.payload)?,
            None => Gathering { since: clock.now(), people: Vec::new() },
        };
        if gathering.people.len() >= MOST_NAMED || gathering.people.contains(person) {
            return Ok(());
        }
        gathering.people.push(person.clone());
        let gathered = clock.after(PAUSE).min(gathering.since + LONGEST_GATHERING);
        let rested = self.greeted.lock().get(chat).map_or(gathered, |&last| last + REST);
        let timer = Timer {
            chat: chat.clone(),
            plugin: WelcomePlugin::NAME.into(),
            name: Seq::at(gathering.since).to_string(),
            due: gathered.max(rested),
            payload: serde_json::to_value(gathering)?,
        };
        Ok(self.bot.timers.set(timer).await?)
    }
}

#[async_trait]
impl TimerHandler for Greeter {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        let chat = &timer.chat;
        let settings = self.bot.settings();
        let options = settings.for_chat(&chat.key);
        let mut joins = Vec::new();
        for person in Gathering::deserialize(&timer.payload)?.people {
            joins.extend(self.join_of(chat, person).await?);
        }
        if joins.is_empty() || !greets(options) || self.bot.clock.since(timer.due) > TOO_LATE {
            return Ok(TimerEffects::default());
        }
        let group = self.bot.directory.chat(chat).await?.and_then(|summary| summary.title);
        self.begin_rest(chat);
        let greeting = Greeting {
            template: &options.welcome,
            newcomers: joins.iter().map(|join| &join.sender).collect(),
            group: group.as_deref(),
            language: settings.bot.language,
            limits: &settings.limits,
        };
        Ok(TimerEffects {
            send: (!options.welcome_in_persona).then(|| greeting.message()),
            wake: options.welcome_in_persona.then(|| greeting.wakeup(WelcomePlugin::NAME)),
            sources: Sources::messages(joins.iter().map(|join| join.seq)),
            again: None,
        })
    }
}

impl Greeter {
    /// The line in which a person joined, unless it is erased or they have also left lately.
    async fn join_of(&self, chat: &ChatId, person: UserId) -> Result<Option<Message>, StoreError> {
        let query = MessageQuery {
            speaker: Some(person),
            since: Some(self.bot.clock.now() - RETURN_WITHIN),
            ..MessageQuery::latest(chat, LINES_OF_A_PERSON)
        };
        let lines = self.bot.log.messages(query).await?;
        if lines.iter().any(|line| matches!(line.origin, Origin::Event { event: MemberEvent::Left { .. } })) {
            return Ok(None);
        }
        Ok(lines.into_iter().find(|line| matches!(line.origin, Origin::Event { event: MemberEvent::Joined { .. } })))
    }

    fn begin_rest(&self, chat: &ChatId) {
        let clock = self.bot.clock;
        let mut greeted = self.greeted.lock();
        greeted.retain(|_, last| clock.since(*last) < REST);
        greeted.insert(chat.clone(), clock.now());
    }
}
