//! What a plugin is shown.

use std::sync::Arc;

use liao_core::{
    ids::{ChatId, Seq, UserId},
    message::Message,
    model::{Entry, ModelInfo, Task, ToolCall, Usage},
    pipeline::{Event, Run, Scope, Section},
    settings::Settings,
};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::reply::RunValues;
use crate::external::manifest::API_VERSION;

/// The arguments of a hook at one of the pipeline's events.
#[derive(Serialize, JsonSchema)]
pub struct HookView<'a> {
    /// The version of this protocol.
    api_version: &'static str,
    /// The event.
    event: Event,
    /// The chat.
    chat: &'a ChatId,
    /// The run's id.
    run: Seq,
    /// How many model replies the run has had.
    turns: u32,
    /// The sub-agent that is running, if it is not the chat's own conversation.
    agent: Option<&'a str>,
    /// Whether only admins are behind the run.
    from_admin: bool,
    /// The messages and wake-ups that caused the run, oldest first.
    triggers: Vec<MessageView>,
    /// The entries of the transcript that no model has replied to yet.
    fresh: &'a [Arc<Entry>],
    /// The last entries before `fresh`, as many as the hook's `history` asks for.
    history: &'a [Arc<Entry>],
    /// How many entries there are before `fresh`.
    history_length: usize,
    /// About how many input tokens the next request has. Only at `before_compact` and `compact`.
    tokens: Option<u64>,
    /// Whether a provider has refused the transcript as too long.
    overflowed: bool,
    /// The sections of the system prompt.
    prompt: &'a [Section],
    /// The sections of this run only, which follow the history.
    run_prompt: &'a [Section],
    /// The task whose models answer.
    task: &'a Task,
    /// The model that will be asked first.
    model: Option<&'a ModelInfo>,
    /// The names of the tools on offer.
    tools: Vec<&'a str>,
    /// The names of the tools that have succeeded in this run, in order.
    tools_run: &'a [String],
    /// This turn's reply, from `request` until its calls are made or the next turn starts.
    reply: Option<ReplyView<'a>>,
    /// The plain text that `agent_end` hands over.
    answer: Option<&'a str>,
    /// What hooks of this run have put into `values`.
    values: JsonObject,
}

impl<'a> HookView<'a> {
    /// The view of `run` at `event`, with its last `history` entries. Its cost does not grow with the others.
    pub fn new(run: &'a Run, event: Event, history: usize) -> Self {
        let Run { scope, .. } = run;
        let earlier = run.settled_entries();
        Self {
            api_version: API_VERSION,
            event,
            chat: &scope.chat,
            run: run.id,
            turns: run.turns,
            agent: scope.agent.as_deref(),
            from_admin: scope.is_admin(),
            triggers: scope.triggers.iter().map(|message| MessageView::new(message, &scope.settings)).collect(),
            fresh: run.fresh_entries(),
            history: &earlier[earlier.len().saturating_sub(history)..],
            history_length: earlier.len(),
            tokens: matches!(event, Event::BeforeCompact | Event::Compact).then(|| run.estimated_tokens()),
            overflowed: run.overflowed,
            prompt: &run.sections,
            run_prompt: &run.run_sections,
            task: &run.task,
            model: run.model.as_deref(),
            tools: run.tools.iter().map(|tool| tool.spec.name.as_str()).collect(),
            tools_run: &run.tools_run,
            reply: run.reply.as_ref().map(|reply| ReplyView {
                text: &reply.said.text,
                calls: &reply.said.calls,
                cut_short: reply.cut_short,
                usage: reply.usage,
            }),
            answer: run.answer.as_deref(),
            values: RunValues::of(run),
        }
    }
}

/// A model's reply.
#[derive(Serialize, JsonSchema)]
struct ReplyView<'a> {
    /// Its plain text.
    text: &'a str,
    /// The tools that it calls.
    calls: &'a [ToolCall],
    /// Whether it ran into its output limit.
    cut_short: bool,
    /// Its tokens.
    usage: Usage,
}

/// A message of a chat's log.
#[derive(Serialize, JsonSchema)]
pub struct MessageView {
    /// What the sender typed: no names, quotes or media.
    text: String,
    /// Whether one of the bot's admins is behind it. Unlike the sender's id, this cannot be simulated.
    from_admin: bool,
    #[serde(flatten)]
    message: Message,
}

impl MessageView {
    pub fn new(message: &Message, settings: &Settings) -> Self {
        let mut message = message.clone();
        // Causes are text in this protocol.
        message.spell_out();
        Self { text: message.typed_text(), from_admin: message.is_from_admin(settings), message }
    }
}

/// The arguments of a parser. Its text is what the model reads in the segment's place.
#[derive(Serialize, JsonSchema)]
pub struct ParserView<'a> {
    /// The version of this protocol.
    pub api_version: &'static str,
    /// The chat.
    pub chat: &'a ChatId,
    /// The segment's type.
    pub segment: &'a str,
    /// Its fields, as the gateway sent them.
    pub data: &'a Value,
}

/// Where a model's call comes from, under `liao/caller` in its `_meta`.
#[derive(Serialize, JsonSchema)]
pub struct CallerView {
    /// The chat.
    chat: ChatId,
    /// The one person behind the run, if there is exactly one.
    sender: Option<UserId>,
    /// Whether only admins are behind the run.
    from_admin: bool,
}

impl CallerView {
    pub fn meta(scope: &Scope) -> JsonObject {
        let caller =
            Self { chat: scope.chat.clone(), sender: scope.authority.sole().cloned(), from_admin: scope.is_admin() };
        JsonObject::from_iter([("liao/caller".into(), json!(caller))])
    }
}
