//! The hooks, parsers, commands and eraser that a manifest names, each a call of one of the plugin's tools.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::{
    bot::Bot,
    erasure::{Erased, Eraser},
    host::{Media, MediaKind},
    message::{Message, OutPart, Outgoing, Segment, clip},
    permissions::Level,
    pipeline::{Effects, Event, Hook, HookOptions, MessageHook, Priority, Run, Verdict},
    plugin::{Command, CommandSpec, PluginContext, RegisterError},
};
use serde::Serialize;
use serde_json::Value;

use super::{
    manifest::{CommandEntry, HookEntry, Manifest, ParserEntry, Point},
    protocol::{
        API_VERSION, CommandView, EraserView, HookReply, HookView, MessageHookReply, MessageHookView, MessageView,
        ParserView, outgoing, parse_reply,
    },
};
use crate::client::{Content, Link, START_WAIT, store_media, written_call};

/// The most segments of one message that a parser is asked about.
const MAX_PARSED: usize = 20;
const DESCRIPTION_CHARS: usize = 2000;
/// Just under the engine's deadline: the link must be the first to notice, so that it looks into the plugin's health.
const LONGEST_COMMAND: Duration = Duration::from_secs(14);
/// Likewise.
const LONGEST_ERASURE: Duration = Duration::from_secs(9);

/// Registers all that `manifest` names, without waiting for the process. Returns what was left out, and why: a plugin
/// whose command is taken must not lose its guards.
pub fn register(manifest: &Manifest, link: &Link, context: &PluginContext) -> Vec<String> {
    let remote = |tool: &str, timeout, guard| Remote {
        link: link.clone(),
        tool: tool.into(),
        timeout,
        guard,
        bot: context.bot.clone(),
        media: context.host.media.clone(),
    };
    let registrar = &context.registrar;
    let mut problems = Vec::new();
    let mut note = |what: String, registered: Result<(), RegisterError>| {
        problems.extend(registered.err().map(|error| format!("the {what} is left out: {error}")));
    };
    for entry @ HookEntry { event, tool, priority, guard, timeout_ms, history } in &manifest.hooks {
        let remote = remote(tool, timeout_ms.get(), *guard);
        let options = remote.options(*priority);
        let registered = match *event {
            Point::Message => registrar.message_hook(&entry.name(), options, RemoteMessageHook(remote)),
            Point::Run(event) => {
                let hook = RemoteHook { remote, event, history: *history };
                registrar.hook(&entry.name(), event, options, hook)
            }
        };
        note(format!("hook `{tool}`"), registered);
    }
    for ParserEntry { segment, tool, timeout_ms } in &manifest.parsers {
        let parser = RemoteParser { remote: remote(tool, timeout_ms.get(), false), kind: segment.clone() };
        // Other message hooks should see the description.
        let options = parser.remote.options(Priority(Priority::MAXIMUM.0 + 1));
        let claimed = segment.clone();
        let claim = move |kind: &str, data: &Value| {
            (kind == claimed).then(|| Segment::Unknown { kind: kind.into(), data: data.clone() })
        };
        let registered = registrar
            .message_hook(&format!("{segment}@parser"), options, parser)
            .and_then(|()| registrar.segment_parser(segment, Priority::HIGH, claim));
        note(format!("parser of `{segment}`"), registered);
    }
    for entry in &manifest.commands {
        let remote = remote(&entry.tool, manifest.timeout_ms.get().min(LONGEST_COMMAND), false);
        note(format!("command `{}`", entry.name), registrar.command(RemoteCommand { remote, entry: entry.clone() }));
    }
    if let Some(tool) = &manifest.eraser {
        let remote = remote(tool, manifest.timeout_ms.get().min(LONGEST_ERASURE), false);
        note("eraser".into(), registrar.eraser(RemoteEraser(remote)));
    }
    problems
}

/// One of a plugin's tools.
struct Remote {
    link: Link,
    tool: String,
    timeout: Duration,
    guard: bool,
    bot: Arc<Bot>,
    media: Arc<dyn Media>,
}

impl Remote {
    /// The hook's own timeout is kept by [`call`](Self::call), and does not run while the plugin starts.
    fn options(&self, priority: Priority) -> HookOptions {
        HookOptions { priority, guard: self.guard, deadline: START_WAIT + self.timeout * 2 }
    }

    /// Calls it with the fields of `view` as its arguments.
    async fn call(&self, view: impl Serialize) -> anyhow::Result<Content> {
        let request = written_call(&self.tool, &view)?;
        if self.guard {
            // Skipping a guard is not allowed, and a short wait is better than an aborted run.
            self.link.recovered(self.timeout).await;
        }
        self.link.call(request, self.timeout).await
    }
}

struct RemoteHook {
    remote: Remote,
    event: Event,
    history: usize,
}

#[async_trait]
impl Hook for RemoteHook {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let view = HookView::new(run, self.event, self.history);
        parse_reply::<HookReply>(self.remote.call(view).await?)?.effects(run, &*self.remote.media).await
    }
}

struct RemoteMessageHook(Remote);

#[async_trait]
impl MessageHook for RemoteMessageHook {
    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        let Self(remote) = self;
        let shown = MessageView::new(message, &remote.bot.settings());
        let view = MessageHookView { api_version: API_VERSION, event: "message", message: shown };
        let reply: MessageHookReply = parse_reply(remote.call(view).await?)?;
        remote.bot.outbox.reply(message, outgoing(reply.send, &*remote.media).await?).await?;
        if let Some(segments) = reply.segments {
            message.segments = segments;
        }
        message.addressed = reply.addressed.unwrap_or(message.addressed);
        Ok(if reply.consume { Verdict::Consume } else { Verdict::Pass })
    }
}

/// Describes the segments that were claimed for a plugin on the socket's reader, which cannot wait for it.
struct RemoteParser {
    remote: Remote,
    kind: String,
}

impl RemoteParser {
    fn is_claimed(&self, segment: &Segment) -> bool {
        matches!(segment, Segment::Unknown { kind, .. } if *kind == self.kind)
    }

    fn claimed<'a>(&self, segments: &'a mut [Segment]) -> Vec<&'a mut Segment> {
        let within = |segment: &'a mut Segment| match self.is_claimed(segment) {
            true => vec![segment],
            false => segment.excerpts_mut().iter_mut().flat_map(|inner| self.claimed(&mut inner.segments)).collect(),
        };
        segments.iter_mut().flat_map(within).collect()
    }
}

#[async_trait]
impl MessageHook for RemoteParser {
    fn wants(&self, message: &Message) -> bool {
        message.segments.iter().any(|segment| segment.any(&|inner| self.is_claimed(inner)))
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        for segment in self.claimed(&mut message.segments).into_iter().take(MAX_PARSED) {
            let Segment::Unknown { data, .. } = &*segment else { continue };
            let view = ParserView { api_version: API_VERSION, chat: &message.chat, segment: &self.kind, data };
            let Content { text, .. } = self.remote.call(view).await?;
            if !text.is_empty() {
                *segment = Segment::Described { text: clip(&text, DESCRIPTION_CHARS).into() };
            }
        }
        Ok(Verdict::Pass)
    }
}

struct RemoteCommand {
    remote: Remote,
    entry: CommandEntry,
}

#[async_trait]
impl Command for RemoteCommand {
    fn spec(&self) -> CommandSpec {
        let CommandEntry { name, help, help_zh, level, .. } = self.entry.clone();
        CommandSpec {
            name,
            help_zh: help_zh.clone().or(help.clone()).unwrap_or_default(),
            help_en: help.or(help_zh).unwrap_or_default(),
            default_level: level.unwrap_or(Level::Anyone),
        }
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let Self { remote, entry } = self;
        let shown = MessageView::new(message, &remote.bot.settings());
        let view = CommandView { api_version: API_VERSION, command: &entry.name, args, message: shown };
        let Content { text, media, .. } = remote.call(view).await?;
        let mut parts = Vec::new();
        for (_, picture) in media.iter().filter(|(kind, _)| *kind == MediaKind::Image) {
            parts.push(OutPart::Image(store_media(&*remote.media, MediaKind::Image, picture).await?));
        }
        if !parts.is_empty() {
            drop(remote.bot.outbox.send(&message.chat, Outgoing { reply_to: None, parts }).await?);
        }
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }
}

struct RemoteEraser(Remote);

#[async_trait]
impl Eraser for RemoteEraser {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        self.0.call(EraserView::new(erased)).await.map(drop)
    }
}
