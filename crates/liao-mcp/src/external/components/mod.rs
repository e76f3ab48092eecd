//! The hooks, parsers, commands, cron entries and eraser that a manifest names, each a call of one of the plugin's tools.

mod back_off;
mod commands;
mod common;
mod cron;
mod dialogue;
mod hooks;
mod notices;
mod parsers;
mod problems;
mod remote;
mod slow;
mod states;
mod waits;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::{
    erasure::{Erased, Eraser},
    plugin::PluginContext,
};
use tokio::task::JoinSet;

use self::{
    commands::RemoteCommand,
    cron::CronJob,
    dialogue::Dialogue,
    hooks::{RemoteHook, RemoteMessageHook},
    notices::RemoteNoticeHook,
    problems::Problems,
    remote::Remote,
};
pub use self::{
    common::Common,
    slow::{SLOW_COMMANDS, SlowCommands},
    states::{OWNER, erase_stored},
};
use super::{
    manifest::{CronEntry, HookEntry, Point},
    protocol::{CallerView, EraserView},
    source::Source,
};
use crate::client::{Link, Offer};

/// Just under the engine's deadline: the link must be the first to notice, so that it looks into the plugin's health.
const LONGEST_ERASURE: Duration = Duration::from_secs(9);

/// All that one version of a plugin has registered or keeps going.
pub struct Components {
    link: Link,
    dialogue: Arc<Dialogue>,
    problems: Arc<Problems>,
    tasks: JoinSet<()>,
}

impl Components {
    /// Registers all that the manifest names, without waiting for the process. What is left out becomes a problem: a
    /// plugin whose command is taken must not lose its guards.
    pub fn register(source: Arc<Source>, link: Link, context: PluginContext, common: Common) -> Self {
        let manifest = &source.manifest;
        let problems = Arc::new(Problems::new(&manifest.name, context.loader.clone()));
        let dialogue = Arc::new(Dialogue::new(source.clone(), context.clone(), common));
        let mut all = Self { link, dialogue, problems, tasks: JoinSet::new() };
        let registrar = &context.registrar;
        for entry in &manifest.hooks {
            let added = all.add_hook(entry);
            all.note(format!("hook `{}`", entry.name()), added);
        }
        for entry in &manifest.cron {
            let added = all.add_cron(entry);
            all.note(format!("cron entry `{}`", entry.tool), added);
        }
        for entry in &manifest.parsers {
            let remote = all.remote(&entry.tool, entry.timeout_ms.get()).backing_off(all.problems.clone());
            all.note(format!("parser of `{}`", entry.segment), parsers::register(registrar, &entry.segment, remote));
        }
        for entry in &manifest.commands {
            let remote = all.remote(&entry.tool, manifest.job_timeout(entry.timeout_ms));
            let command = RemoteCommand::new(all.dialogue.clone(), remote, entry);
            all.note(format!("command `{}`", entry.name), registrar.command(command));
        }
        if let Some(tool) = &manifest.eraser {
            let remote = all.remote(tool, manifest.tool_timeout().min(LONGEST_ERASURE));
            all.note("eraser".into(), registrar.eraser(RemoteEraser(remote)));
        }
        all.offer_tools();
        all
    }

    /// Ends the waits and the tasks. Calls that are under way go on.
    pub async fn close(mut self) {
        self.tasks.shutdown().await;
        self.dialogue.close();
        self.problems.close();
    }

    fn remote(&self, tool: &str, timeout: Duration) -> Remote {
        Remote::new(self.link.clone(), tool, timeout)
    }

    fn note<E: Into<anyhow::Error>>(&self, what: String, added: Result<(), E>) {
        if let Err(error) = added.map_err(Into::into) {
            self.problems.set(&what, Some(format!("the {what} is left out: {error:#}")));
        }
    }

    fn add_hook(&self, entry: &HookEntry) -> anyhow::Result<()> {
        let dialogue = self.dialogue.clone();
        let registrar = &self.dialogue.context.registrar;
        let remote = self.remote(&entry.tool, entry.timeout_ms.get());
        let remote = match entry.event {
            // Nothing waits for it.
            Point::Notice => remote,
            _ if entry.guard => remote.guarding(),
            _ => remote.backing_off(self.problems.clone()),
        };
        let options = remote.options(entry.priority);
        match entry.event {
            Point::Message => {
                let filter = entry.filter(&dialogue.source.settings)?;
                let hook = RemoteMessageHook::new(dialogue, remote, filter, self.problems.clone());
                registrar.message_hook(&entry.name(), options, hook)?;
            }
            Point::Notice => RemoteNoticeHook::register(dialogue, remote, entry, self.problems.clone())?,
            Point::Run(event) => {
                let media = dialogue.context.host.media.clone();
                let hook = RemoteHook { remote, event, history: entry.history, media, problems: self.problems.clone() };
                registrar.hook(&entry.name(), event, options, hook)?;
            }
        }
        Ok(())
    }

    fn add_cron(&mut self, entry: &CronEntry) -> anyhow::Result<()> {
        let remote = self.remote(&entry.tool, self.dialogue.source.manifest.job_timeout(entry.timeout_ms));
        let job = CronJob::new(self.dialogue.clone(), remote, entry, self.problems.clone())?;
        if !self.dialogue.common.is_visitor {
            self.tasks.spawn(job.run());
        }
        // Only so that it is listed among the plugin's components. Entries of one tool are listed once.
        let _ = self.dialogue.context.registrar.service(&entry.name(), ());
        Ok(())
    }

    fn offer_tools(&mut self) {
        let manifest = &self.dialogue.source.manifest;
        let link = self.link.clone();
        let offer =
            Offer::new(&self.dialogue.context, &manifest.name, link, manifest.tool_timeout(), Some(CallerView::meta));
        let mut offer = offer.without(manifest.named_tools().cloned().collect());
        let problems = self.problems.clone();
        let report = move |found: Vec<String>| problems.set("", (!found.is_empty()).then(|| found.join("\n")));
        report(offer.update());
        self.tasks.spawn(offer.follow(report));
    }
}

struct RemoteEraser(Remote);

#[async_trait]
impl Eraser for RemoteEraser {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        self.0.call(EraserView::new(erased)).await.map(drop)
    }
}
