//! Adapters replace where a session's capabilities come from. The pipeline's built-in steps are thin calls to them.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use serde_json::Value;

use crate::{
    ids::{ChatId, Seq},
    message::Message,
    model::{CallObserver, Delta, Entry, ModelError, ModelInfo, ModelRequest, Part, Reply, Task},
    outcome::{Outcome, RunTrace},
    pipeline::{Run, Scope, Section},
    plugin::Components,
    session::{Decision, GateAdapter},
    store::StoreError,
    tool::{AnyTool, ToolOutput},
};

/// All that a session needs.
#[derive(Clone)]
pub struct Adapters {
    /// Calls the model.
    pub request: Arc<dyn RequestAdapter>,
    /// Words the prompt.
    pub prompt: Arc<dyn PromptAdapter>,
    /// Supplies unread messages.
    pub unread: Arc<dyn UnreadAdapter>,
    /// Chooses the tools.
    pub usable: Arc<dyn UsableAdapter>,
    /// Runs a tool.
    pub tool_execution: Arc<dyn ToolExecutionAdapter>,
    /// Decides whether to join in.
    pub gate: Arc<dyn GateAdapter>,
    /// Reports decisions.
    pub logger: Arc<dyn LoggerAdapter>,
    /// Deals with plain text where it is a mistake. Without one, the model is reminded once; then the session waits.
    pub plain_text: Option<Arc<dyn PlainTextAdapter>>,
    /// Follows the text as it is written, when `enable_llm_stream` is on.
    pub stream_observer: Option<Arc<dyn StreamObserver>>,
}

/// Calls the model.
#[async_trait]
pub trait RequestAdapter: Send + Sync {
    /// The model that would answer for `task`, if that is known.
    fn model(&self, _task: &Task) -> Option<Arc<ModelInfo>> {
        None
    }

    /// Makes the request. Budgets, books and streaming work through `observer`.
    async fn request(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError>;
}

/// Words the prompt.
pub trait PromptAdapter: Send + Sync {
    /// The system prompt. It must be the same from turn to turn, or the provider's cache misses.
    fn system_prompt(&self, scope: &Scope) -> Vec<Section>;

    /// Sections for this run only, which follow the history. It is asked before each request.
    fn run_sections(&self, _run: &Run) -> Vec<Section> {
        Vec::new()
    }

    /// The history to send. The engine makes it valid afterwards.
    fn history(&self, run: &Run) -> Vec<Arc<Entry>> {
        run.view.clone()
    }

    /// The entry that shows merged unread messages.
    fn user_prompt(&self, _scope: &Scope, unread: Vec<Part>) -> Entry {
        Entry::User(unread)
    }

    /// The brief list of what never to do, which follows new messages.
    fn never_list(&self, _scope: &Scope) -> Option<String> {
        None
    }
}

/// Supplies unread messages.
#[async_trait]
pub trait UnreadAdapter: Send + Sync {
    /// The unread messages, oldest first. Those whose outcome is `Waiting` wake the chat; the others are context.
    /// `cursor` is the last position that was flushed.
    async fn fetch(&self, scope: &Scope, cursor: Seq) -> Result<Vec<Arc<Message>>, StoreError>;

    /// One message as a line.
    fn format_line(&self, scope: &Scope, message: &Message) -> String {
        crate::message::speaker_line(message, &scope.options.time_format, &scope.settings.time_zone, usize::MAX)
    }

    /// Messages as the parts of one user entry.
    fn merge(&self, scope: &Scope, messages: &[Arc<Message>]) -> Vec<Part> {
        messages.iter().map(|message| message.as_line(self.format_line(scope, message))).collect()
    }

    /// These messages need not wake the chat again: a model has replied to them, or a rule has settled them.
    async fn flush(&self, _scope: &Scope, _messages: &[Arc<Message>]) {}
}

/// Chooses the tools. Whatever it chooses, the engine offers and runs only those that the run's authority permits.
pub trait UsableAdapter: Send + Sync {
    /// The tools of a run.
    fn tools(&self, scope: &Scope, registered: &Components) -> Vec<AnyTool>;
}

/// Runs a tool, after the engine has checked the permission and within the tool's deadline.
#[async_trait]
pub trait ToolExecutionAdapter: Send + Sync {
    /// Makes one call.
    async fn execute(&self, scope: &Scope, tool: &AnyTool, args: Value) -> anyhow::Result<ToolOutput>;
}

/// What a session decided about some messages, laid out for a person by its `Display`.
#[derive(Debug, Clone, Copy)]
pub struct DecisionPanel<'a> {
    /// The chat and the messages.
    pub scope: &'a Scope,
    /// The decision.
    pub decision: &'a Decision,
}

impl fmt::Display for DecisionPanel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "┌ {}: {} new", self.scope.chat, self.scope.triggers.len())?;
        for message in self.scope.triggers.iter().rev().take(5).rev() {
            let text = crate::message::describe(&message.segments);
            writeln!(
                f,
                "│ {}: {:?}",
                crate::message::safe_name(&message.sender.name),
                crate::message::clip(&text, 40)
            )?;
        }
        let verdict = if self.decision.respond { "respond" } else { "keep quiet" };
        write!(f, "└ {verdict}: {}", self.decision.reason.to_string().escape_debug())?;
        self.decision.setting.iter().try_for_each(|setting| write!(f, " ({setting})"))
    }
}

/// Reports what a session does.
pub trait LoggerAdapter: Send + Sync {
    /// The session has decided whether to run.
    fn decided(&self, panel: DecisionPanel<'_>);

    /// A run has ended.
    fn finished(&self, trace: &RunTrace) {
        let RunTrace { chat, ms, .. } = trace;
        match &trace.outcome {
            Outcome::ProviderFailed { cause } => tracing::error!(%chat, "the model call failed: {cause}"),
            outcome => tracing::debug!(%chat, ms, ?outcome, "run ended"),
        }
    }
}

/// What to do about plain text where only tools speak. The text is never posted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PlainTextAction {
    /// Tell the model this, and ask it again.
    Retry(String),
    /// End the run and wait.
    Wait,
    /// End the conversation.
    Stop,
}

/// Deals with plain text where it is a mistake.
pub trait PlainTextAdapter: Send + Sync {
    /// `retries` is how often this run has been asked again already.
    fn on_plain_text(&self, run: &Run, text: &str, retries: u32) -> PlainTextAction;
}

/// Follows a reply as it is written.
pub trait StreamObserver: Send + Sync {
    /// More has been written in `chat`. It must not block.
    fn delta(&self, chat: &ChatId, delta: Delta<'_>);
}
