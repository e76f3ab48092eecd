//! Hooks: steps that plugins add to the pipeline, and to the way of a message before it.

use std::{any::Any, fmt, sync::Arc, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    erasure::Sources,
    ids::UserId,
    message::{Message, Notice, Outgoing},
    model::{Entry, Reply, Task},
    pipeline::Run,
};

/// A point in the pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Unread messages enter the transcript.
    AgentStart,
    /// The model is chosen, and messages that came meanwhile are admitted.
    TurnStart,
    /// Jumps to `compact` when the context is too large.
    BeforeCompact,
    /// Summarises.
    Compact,
    /// The view has been compacted.
    AfterCompact,
    /// Prompt sections and the tool list are settled.
    BeforeRequest,
    /// The model is called.
    Request,
    /// The plain-text policy applies.
    AfterRequest,
    /// The tools run.
    ToolCalling,
    /// The last turn is over.
    TurnEnd,
    /// The answer is checked and handed over.
    AgentEnd,
}

impl Event {
    /// All of them, in the order of a run that compacts.
    pub const ALL: [Self; 11] = [
        Self::AgentStart,
        Self::TurnStart,
        Self::BeforeCompact,
        Self::Compact,
        Self::AfterCompact,
        Self::BeforeRequest,
        Self::Request,
        Self::AfterRequest,
        Self::ToolCalling,
        Self::TurnEnd,
        Self::AgentEnd,
    ];

    /// Its name in manifests and traces.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AgentStart => "agent_start",
            Self::TurnStart => "turn_start",
            Self::BeforeCompact => "before_compact",
            Self::Compact => "compact",
            Self::AfterCompact => "after_compact",
            Self::BeforeRequest => "before_request",
            Self::Request => "request",
            Self::AfterRequest => "after_request",
            Self::ToolCalling => "tool_calling",
            Self::TurnEnd => "turn_end",
            Self::AgentEnd => "agent_end",
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Higher runs first; ties run in registration order. An event's built-in step is the first at `NORMAL`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Priority(pub i64);

#[expect(missing_docs, reason = "the names and numbers say it all")]
impl Priority {
    pub const MAXIMUM: Self = Self(9999);
    pub const HIGHEST: Self = Self(1000);
    pub const HIGH: Self = Self(100);
    pub const MEDIUM: Self = Self(10);
    pub const NORMAL: Self = Self(0);
    pub const LOW: Self = Self(-10);
    pub const LOWEST: Self = Self(-100);
    pub const TRIVIAL: Self = Self(-1000);
    pub const MINIMUM: Self = Self(-9999);

    /// The named priorities, under their names in manifests.
    pub const NAMED: [(&str, Self); 9] = [
        ("maximum", Self::MAXIMUM),
        ("highest", Self::HIGHEST),
        ("high", Self::HIGH),
        ("medium", Self::MEDIUM),
        ("normal", Self::NORMAL),
        ("low", Self::LOW),
        ("lowest", Self::LOWEST),
        ("trivial", Self::TRIVIAL),
        ("minimum", Self::MINIMUM),
    ];
}

/// Where a run goes after a hook. The hook's updates are kept in every case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Flow {
    /// The event's next hook runs.
    #[default]
    Next,
    /// The event's remaining hooks are skipped, and the default route is taken.
    Continue,
    /// The remaining hooks are skipped, and the run jumps.
    Goto(Event),
    /// The run ends, and the reason becomes the outcome.
    Abort(String),
}

/// A named part of the prompt, rendered as `<key>text</key>`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    /// Its name.
    pub key: String,
    /// Its content.
    pub text: String,
}

impl Section {
    /// A section.
    pub fn new(key: impl Into<String>, text: impl Into<String>) -> Self {
        Self { key: key.into(), text: text.into() }
    }
}

/// How a run asks to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Wait for a message, or at most this long.
    Wait(Option<Duration>),
    /// End the conversation, and rest this long if cool-downs are on. It wins over a wait.
    Stop(Duration),
}

impl Ending {
    /// The rest after a stop that names none.
    pub const DEFAULT_REST: Duration = Duration::from_secs(300);
}

/// A change to a run.
#[derive(Debug, Clone)]
pub enum Update {
    /// Appends an entry to the transcript's view.
    Append(Entry),
    /// Replaces the entries that no model has replied to yet, [`Run::fresh_entries`].
    ReplaceFresh(Vec<Arc<Entry>>),
    /// Replaces the view before [`Run::fresh_entries`]. The entries that leave it stay in the store.
    ReplaceView(Vec<Arc<Entry>>),
    /// Sets a section of the system prompt. It lasts while its plugin is loaded; each change costs a cache miss.
    SetSection(Section),
    /// Sets a section for this run only, which follows the history.
    SetRunSection(Section),
    /// Sets a section for this run that holds old lines of the chat, and cites them. Since nobody asked for it, it is
    /// the first thing to go if a provider refuses the request.
    BringAlong(Section, Sources),
    /// Deletes the section of this key, of either kind.
    DeleteSection(String),
    /// Withdraws the tool of this name for the rest of the run.
    HideTool(String),
    /// Has the models of another task answer for the rest of the run.
    UseTask(Task),
    /// Supplies or replaces this turn's reply.
    SetReply(Reply),
    /// Replaces or drops the plain text that `agent_end` hands over.
    SetAnswer(Option<String>),
    /// Sends a message to the chat as the bot's own speech: Markdown is flattened, and typing takes its time.
    Say(Outgoing),
    /// Like `Say`, for a text that the `speech` task reads aloud. If that fails, or it cannot be read aloud, it is typed.
    SayAloud(Outgoing),
    /// Ends the run after this turn's calls.
    End(Ending),
    /// Logs a summary, so that it stays searchable.
    LogSummary {
        /// The people whose words went into it.
        speakers: Vec<UserId>,
        /// What it was made from. If that is empty, the whole view counts.
        sources: Sources,
        /// The summary.
        text: String,
    },
    /// Says what of the chat a tool's result or a hook's section holds, so that an erasure reaches what comes of it.
    Cite(Sources),
    /// Attaches a value for later hooks of this run. See [`Run::value`].
    Attach(Arc<dyn Any + Send + Sync>),
}

/// What a hook returns.
#[derive(Debug, Clone, Default)]
pub struct Effects {
    /// Changes, applied in order.
    pub updates: Vec<Update>,
    /// Where the run goes next.
    pub flow: Flow,
}

impl From<Update> for Effects {
    fn from(update: Update) -> Self {
        Self { updates: vec![update], flow: Flow::Next }
    }
}

impl From<Flow> for Effects {
    fn from(flow: Flow) -> Self {
        Self { updates: Vec::new(), flow }
    }
}

/// A step at one event of the pipeline. A closure from `&Run` to [`Effects`] is one too.
///
/// ```
/// use liao_core::prelude::*;
///
/// /// Register it at `Event::BeforeRequest`.
/// struct NoSearchInGroups;
///
/// #[async_trait]
/// impl Hook for NoSearchInGroups {
///     async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
///         let in_group = run.scope.chat.key.is_group();
///         Ok(if in_group { Update::HideTool("web_search".into()).into() } else { Effects::default() })
///     }
/// }
/// ```
#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Does the step. After an error or a panic the hook is skipped, unless it is a guard: then the run aborts.
    async fn run(&self, run: &Run) -> anyhow::Result<Effects>;
}

#[async_trait]
impl<F: Fn(&Run) -> Effects + Send + Sync + 'static> Hook for F {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        Ok(self(run))
    }
}

/// When a hook runs, and what its failure means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HookOptions {
    /// Its place among the others.
    pub priority: Priority,
    /// Whether its failure stops the run or the message.
    pub guard: bool,
    /// How long it may take.
    pub deadline: Duration,
}

impl From<Priority> for HookOptions {
    fn from(priority: Priority) -> Self {
        Self { priority, guard: false, deadline: Duration::from_secs(10) }
    }
}

/// What a message hook decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// The message goes on its way.
    Pass,
    /// No later hook and no model sees it.
    Consume,
}

/// Sees a message after it is logged and before any model does.
#[async_trait]
pub trait MessageHook: Send + Sync + 'static {
    /// Whether to run for this message. A message that no hook wants takes one write instead of two.
    fn wants(&self, _message: &Message) -> bool {
        true
    }

    /// Looks at the message. Changes to its `segments` and `addressed` are stored. After a crash it may run again.
    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict>;

    /// Is told of each incoming message, wanted or not, once it is screened and stored. It costs the message no write.
    /// It must return at once, and after a crash it may have missed some.
    fn logged(&self, _message: &Message) {}
}

/// Is told of joins, leaves, requests and edits. Unlike a listener to [`Events`](crate::bot::Events), it costs messages
/// nothing and does not fall behind them.
#[async_trait]
pub trait NoticeHook: Send + Sync + 'static {
    /// Deals with a notice. Those of one chat come in order, and a join or a leave is in the log by then.
    async fn run(&self, notice: &Notice) -> anyhow::Result<()>;
}
