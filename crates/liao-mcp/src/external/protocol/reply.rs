//! What a hook returns.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use liao_core::{
    erasure::Sources,
    host::Media,
    ids::UserId,
    model::{Entry, Reply, Task, ToolCall},
    pipeline::{Effects, Ending, Event, Flow, Run, Section, Update},
};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;

use super::speech::{Speech, outgoing, present};

const MAX_SECTIONS: usize = 64;
/// A lasting section that no model can take would silence its chat.
const SECTION_BYTES: usize = 64 << 10;

/// What a hook at one of the pipeline's events returns. Every field is optional. If one is wrong, none applies.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HookReply {
    /// Sets sections of the system prompt by key; null deletes one. They last, and each change costs a cache miss.
    #[serde(default)]
    prompt: BTreeMap<String, Option<String>>,
    /// Likewise for this run only. These follow the history, so the cached prefix stays.
    #[serde(default)]
    run_prompt: BTreeMap<String, Option<String>>,
    /// Replaces all the entries before `fresh`, also those that the view left out.
    replace_history: Option<Vec<NewEntry>>,
    /// Replaces the entries of `fresh`.
    replace_fresh: Option<Vec<NewEntry>>,
    /// Appends entries to the transcript.
    #[serde(default)]
    append: Vec<NewEntry>,
    /// Withdraws tools for the rest of the run.
    #[serde(default)]
    hide_tools: Vec<String>,
    /// Has another task's models, or one `provider/model`, answer for the rest of the run.
    task: Option<Task>,
    /// Supplies this turn's reply, or changes it.
    reply: Option<NewReply>,
    /// Replaces the plain text that `agent_end` hands over; null drops it.
    #[serde(default, deserialize_with = "present")]
    answer: Option<Option<String>>,
    /// Sends at most 20 messages to the chat.
    #[serde(default)]
    send: Vec<Speech>,
    /// Ends the run after this turn's calls.
    end: Option<End>,
    /// Logs a summary, so that it stays searchable.
    log_summary: Option<Summary>,
    /// Values for the views of later hooks of this run, other plugins' too.
    #[serde(default)]
    values: JsonObject,
    /// Where the run goes next.
    flow: Option<NewFlow>,
}

/// An entry of the transcript. A text stands for a user entry.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text or an entry of the transcript")]
enum NewEntry {
    Text(String),
    Entry(Entry),
}

/// A reply. What it leaves out stays as the model wrote it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewReply {
    /// Its plain text.
    text: Option<String>,
    /// The tools that it calls, under the run's permissions.
    calls: Option<Vec<ToolCall>>,
}

/// How a run ends.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum End {
    /// Waits for a message, or at most this many seconds.
    Wait(Option<u32>),
    /// Ends the conversation, and rests this many seconds if cool-downs are on.
    Stop(u32),
}

/// A summary of earlier talk.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Summary {
    /// The people whose words went into it.
    speakers: Vec<UserId>,
    /// The summary.
    text: String,
}

/// Where a run goes after a hook.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Flow")]
enum NewFlow {
    /// The event's next hook runs.
    Next,
    /// The event's remaining hooks are skipped, and the default route is taken.
    Continue,
    /// The remaining hooks are skipped, and the run jumps.
    Goto(Event),
    /// The run ends, and the reason becomes the outcome.
    Abort(String),
}

/// The `values` of a run.
pub struct RunValues(JsonObject);

impl RunValues {
    pub fn of(run: &Run) -> JsonObject {
        run.value::<Self>().map(|values| values.0.clone()).unwrap_or_default()
    }
}

impl HookReply {
    /// Checks it, and says what it does to `run`. Pictures to send go into `media`.
    pub async fn effects(self, run: &Run, media: &dyn Media) -> anyhow::Result<Effects> {
        let mut updates = sections(self.prompt, lasting).context("bad reply: prompt")?;
        updates.extend(sections(self.run_prompt, for_this_run).context("bad reply: run_prompt")?);
        let shared = |entries: Vec<NewEntry>| entries.into_iter().map(|entry| Arc::new(entry.into())).collect();
        updates.extend(self.replace_history.map(shared).map(Update::ReplaceView));
        updates.extend(self.replace_fresh.map(shared).map(Update::ReplaceFresh));
        updates.extend(self.append.into_iter().map(|entry| Update::Append(entry.into())));
        updates.extend(self.hide_tools.into_iter().map(Update::HideTool));
        updates.extend(self.task.map(Update::UseTask));
        updates.extend(self.reply.map(|reply| reply.over(run.reply.clone())).transpose()?.map(Update::SetReply));
        updates.extend(self.answer.map(Update::SetAnswer));
        updates.extend(outgoing(self.send, media).await?.into_iter().map(Update::Say));
        updates.extend(self.end.map(|end| Update::End(end.into())));
        updates.extend(self.log_summary.map(|Summary { speakers, text }| Update::LogSummary {
            speakers,
            sources: Sources::default(),
            text,
        }));
        if !self.values.is_empty() {
            let values = RunValues::of(run).into_iter().chain(self.values).collect();
            updates.push(Update::Attach(Arc::new(RunValues(values))));
        }
        Ok(Effects { updates, flow: self.flow.map(Flow::from).unwrap_or_default() })
    }
}

fn lasting(key: String, text: Option<String>) -> Update {
    match text {
        Some(text) => Update::SetSection(Section { key, text }),
        None => Update::DeleteSection(key),
    }
}

/// An empty section is left out of the prompt. A deletion could reach a lasting section of the same key.
fn for_this_run(key: String, text: Option<String>) -> Update {
    Update::SetRunSection(Section { key, text: text.unwrap_or_default() })
}

fn sections(
    changes: BTreeMap<String, Option<String>>,
    set: fn(String, Option<String>) -> Update,
) -> anyhow::Result<Vec<Update>> {
    ensure!(changes.len() <= MAX_SECTIONS, "more than {MAX_SECTIONS} sections");
    let update = |(key, text): (String, Option<String>)| {
        // The key becomes a tag in the prompt.
        let is_word = key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        ensure!(is_word && (1..=64).contains(&key.chars().count()), "a key has 1 to 64 letters, digits, `_` and `-`");
        let fits = text.as_ref().is_none_or(|text| text.len() <= SECTION_BYTES);
        ensure!(fits, "`{key}` is longer than {SECTION_BYTES} bytes");
        Ok(set(key, text))
    };
    changes.into_iter().map(update).collect()
}

impl NewReply {
    fn over(self, reply: Option<Reply>) -> anyhow::Result<Reply> {
        let mut reply = reply.unwrap_or_default();
        if let Some(calls) = self.calls {
            let mut ids = HashSet::new();
            let are_paired = calls.iter().all(|call| !call.id.is_empty() && ids.insert(&call.id));
            ensure!(are_paired, "bad reply: reply.calls: each call needs an id of its own");
            reply.said.calls = calls;
        }
        reply.said.text = self.text.unwrap_or(reply.said.text);
        Ok(reply)
    }
}

impl From<NewEntry> for Entry {
    fn from(entry: NewEntry) -> Self {
        match entry {
            NewEntry::Text(text) => Self::user(text),
            NewEntry::Entry(entry) => entry,
        }
    }
}

impl From<End> for Ending {
    fn from(end: End) -> Self {
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        match end {
            End::Wait(at_most) => Self::Wait(at_most.map(seconds)),
            End::Stop(rest) => Self::Stop(seconds(rest)),
        }
    }
}

impl From<NewFlow> for Flow {
    fn from(flow: NewFlow) -> Self {
        match flow {
            NewFlow::Next => Self::Next,
            NewFlow::Continue => Self::Continue,
            NewFlow::Goto(event) => Self::Goto(event),
            NewFlow::Abort(reason) => Self::Abort(reason),
        }
    }
}
