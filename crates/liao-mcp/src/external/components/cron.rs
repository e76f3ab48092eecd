//! Calls a tool at the times of a cron entry, once for each time and chat, also across restarts.

use std::{sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use liao_core::{
    Timestamp,
    erasure::{Sources, Span},
    ids::{ChatId, UserId},
    message::{Message, speaker_line},
    store::MessageQuery,
};
use tokio::time::{Instant, sleep};

use super::{
    dialogue::{Dialogue, Occasion},
    problems::Problems,
    remote::Remote,
    waits::Asker,
};
use crate::external::{
    manifest::{ChatName, CronEntry, Schedule},
    protocol::{ChatReply, CronView, parse_reply},
};

/// The clock, the time zone and the connected accounts may change meanwhile.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const SHORTEST_RETRY: Duration = Duration::from_secs(1);
const LINE_CHARS: usize = 200;

pub struct CronJob {
    dialogue: Arc<Dialogue>,
    asker: Asker,
    schedule: Schedule,
    lines: usize,
    /// A single none for an entry that has no chats.
    targets: Vec<Option<ChatName>>,
    problems: Arc<Problems>,
}

impl CronJob {
    pub fn new(
        dialogue: Arc<Dialogue>,
        remote: Remote,
        entry: &CronEntry,
        problems: Arc<Problems>,
    ) -> anyhow::Result<Self> {
        let settings = &dialogue.source.settings;
        let schedule = entry.schedule(settings)?;
        let targets = entry.chats(settings)?.map_or(vec![None], |chats| chats.into_iter().map(Some).collect());
        Ok(Self { dialogue, asker: remote.into(), schedule, lines: entry.lines, targets, problems })
    }

    /// Runs until it is dropped. A call that is under way then goes on.
    pub async fn run(self) {
        let job = Arc::new(self);
        let started = Instant::now();
        let bot = &job.dialogue.context.bot;
        // All that is due up to here has been dealt with.
        let mut settled = None;
        loop {
            let now = bot.clock.now();
            let zone = bot.settings().time_zone.clone();
            let is_due =
                settled.is_none_or(|settled| job.schedule.after(settled, &zone).is_some_and(|next| next <= now));
            if is_due && job.visit_all(now).await {
                settled = Some(now);
            }
            let until_next = job.schedule.after(now, &zone).map_or(LONGEST_SLEEP, |next| bot.clock.until(next));
            // Gateways connect soon after the start.
            sleep(until_next.min(started.elapsed().clamp(SHORTEST_RETRY, LONGEST_SLEEP))).await;
        }
    }

    /// Whether nothing is left to try again.
    async fn visit_all(self: &Arc<Self>, now: Timestamp) -> bool {
        let mut is_settled = true;
        for target in &self.targets {
            is_settled &= self.visit(target.as_ref(), now).await.unwrap_or_else(|error| {
                self.problems.note_call(&self.part(target.as_ref()), Err(error));
                false
            });
        }
        is_settled
    }

    /// Calls the tool if a time has come that is not too long ago. False if its chat cannot be reached yet.
    async fn visit(self: &Arc<Self>, target: Option<&ChatName>, now: Timestamp) -> anyhow::Result<bool> {
        let Dialogue { source, context, common, .. } = &*self.dialogue;
        let settings = context.bot.settings();
        let place = target.map(ChatName::to_string).unwrap_or_default();
        let key = format!("cron/{}/{}/{}/{place}", source.manifest.name, self.asker.remote.tool, self.schedule);
        let Some(last) = common.kv.get::<Timestamp>(&key).await? else {
            // What came before the entry was there has not been missed.
            common.kv.put(&key, &now).await?;
            return Ok(true);
        };
        let has_come = self.schedule.after(last, &settings.time_zone).is_some_and(|next| next <= now);
        let Some((due, previous)) = self.schedule.latest_two(now, &settings.time_zone) else { return Ok(true) };
        if !has_come || settings.limits.is_too_old(now.duration_since(due).unsigned_abs()) {
            return Ok(true);
        }
        let chat = match target {
            Some(name) => match self.reach(name).await? {
                None => return Ok(false),
                chat => chat,
            },
            None => None,
        };
        // Before the call, so that nothing is sent twice.
        common.kv.put(&key, &now).await?;
        let job = self.clone();
        let part = self.part(target);
        // One at a time, so that calls never pile up.
        common.spawn(async move { job.problems.note_call(&part, job.call(chat, previous).await) }).await?;
        Ok(true)
    }

    /// The chat of that name with an account that is connected here. Of several, the first speaks.
    async fn reach(&self, name: &ChatName) -> anyhow::Result<Option<ChatId>> {
        let bot = &self.dialogue.context.bot;
        let accounts =
            bot.accounts.statuses().into_iter().filter(|account| account.connected && !account.id.is_local());
        let is_named = |chat: &ChatId| name.account.as_ref().is_none_or(|account| *account == chat.account);
        let chats: Vec<_> =
            accounts.map(|it| ChatId { account: it.id, key: name.key.clone() }).filter(is_named).collect();
        for chat in &chats {
            if name.account.is_some() || bot.directory.chat(chat).await?.is_some() {
                return Ok(Some(chat.clone()));
            }
        }
        ensure!(chats.is_empty(), "no account that is connected here has heard of that chat");
        Ok(None)
    }

    async fn call(&self, chat: Option<ChatId>, since: Timestamp) -> anyhow::Result<()> {
        let dialogue = &self.dialogue;
        let settings = dialogue.context.bot.settings();
        let Some(chat) = &chat else {
            let ChatReply { send, wait, state } = self.ask(None, Vec::new()).await?;
            ensure!(send.is_empty() && wait.is_none() && state.is_none(), "bad reply: the entry has no `chats`");
            return Ok(());
        };
        let (person, is_admin) = match chat.key.person() {
            Some(person) => (person.clone(), settings.is_admin(person)),
            // No list of people shuts out a whole group.
            None => (UserId::default(), true),
        };
        if let Some(setting) = settings.limits.shut_out_by(chat, &person, is_admin) {
            bail!("`{setting}` shuts that chat out");
        }
        let messages = self.messages(chat, since).await?;
        let format = &settings.for_chat(&chat.key).time_format;
        let lines = messages.iter().map(|message| speaker_line(message, format, &settings.time_zone, LINE_CHARS));
        let reply = self.ask(Some(chat), lines.collect()).await?;
        let seen = Vec::from_iter(Span::around(messages.iter().map(|message| message.seq)));
        let sources = Sources { seen, ..Sources::default() };
        dialogue.apply(&self.asker, Occasion::Other { chat, person: None, sources: &sources }, reply).await
    }

    async fn ask(&self, chat: Option<&ChatId>, lines: Vec<String>) -> anyhow::Result<ChatReply> {
        parse_reply(
            self.asker.remote.call(CronView { basics: self.dialogue.basics(), event: "cron", chat, lines }).await?,
        )
    }

    /// What people wrote, oldest first.
    async fn messages(&self, chat: &ChatId, since: Timestamp) -> anyhow::Result<Vec<Message>> {
        if self.lines == 0 {
            return Ok(Vec::new());
        }
        let query = MessageQuery { since: Some(since), ..MessageQuery::latest(chat, self.lines) };
        let latest = self.dialogue.context.bot.log.messages(query).await?;
        Ok(latest.into_iter().rev().filter(Message::is_from_person).collect())
    }

    fn part(&self, target: Option<&ChatName>) -> String {
        let place = target.map(|name| format!(" for {name}")).unwrap_or_default();
        format!("the cron entry `{}`{place}", self.asker.remote.tool)
    }
}
