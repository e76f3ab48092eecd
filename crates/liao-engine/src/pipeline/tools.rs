//! The tool loop. Every call passes one gate: offered, permitted, well-formed, not a repeat.

use std::time::Duration;

use futures::future::join_all;
use liao_core::{
    catalogue::Language,
    erasure::Sources,
    message::{Outgoing, clip},
    model::{Entry, ToolCall, ToolResult},
    outcome::{Outcome, TraceStep},
    pipeline::{Scope, Update},
    session::Adapters,
    store::StoreError,
    tool::{AnyTool, Denied, ToolKind, ToolOutput, ToolSpec, ToolStatus},
};
use serde_json::Value;
use tokio::time::Instant;

use super::{fingerprint::fingerprint, parts::Pipeline, plain_text::is_action, second_look, shadow};
use crate::services::{CHAT_CORE_PLUGIN, contain::contained};

const MOST_CALLS: usize = 16;
const MOST_ATTACHMENTS: usize = 8;

/// Why a call has no output.
type Refusal = (ToolStatus, String);

struct Admitted {
    tool: AnyTool,
    args: Value,
    mark: u64,
}

/// A call's tool, fingerprint and output, and how long it took.
type Executed = (Result<(AnyTool, u64, ToolOutput), Refusal>, Duration);

/// A call that has been dealt with.
struct Made {
    call: ToolCall,
    /// Its kind and fingerprint, if it succeeded.
    succeeded: Option<(ToolKind, u64)>,
    status: ToolStatus,
    /// Where its result lies in the view, and how many messages it queued.
    place: usize,
    said: usize,
}

impl Pipeline<'_> {
    pub(super) async fn call_tools(&mut self) -> Result<(), StoreError> {
        let calls = self.transcript.run.reply.take().map(|reply| reply.said.calls).unwrap_or_default();
        if calls.is_empty() {
            return Ok(());
        }
        self.transcript.shadow.is_on |= self.transcript.belongs_in_shadow();
        self.transcript.shadow.note_calls();
        // Stored first, so that after a crash the calls are reported as interrupted rather than made again.
        self.transcript.mark_read();
        self.transcript.commit(true).await?;
        self.transcript.delivered().await;

        // The operator may have withdrawn a right since the run began.
        let scope =
            Scope { settings: self.transcript.context.services.settings(), ..self.transcript.run.scope.clone() };
        let adapters = self.transcript.context.adapters;
        let mut marks = Vec::new();
        let admitted: Vec<_> =
            calls.iter().enumerate().map(|(n, call)| self.admit_call(n, call, &scope, &mut marks)).collect();
        let outputs = execute_all(adapters, &scope, admitted).await;
        let speaks = |(output, _): &Executed| output.as_ref().is_ok_and(|(_, _, output)| said(output).next().is_some());
        if outputs.iter().any(speaks) {
            self.repeats.recall(&mut self.transcript).await?;
        }
        let silent = self.second_look.prepare(&self.transcript);
        let mut made: Vec<_> =
            calls.into_iter().zip(outputs).map(|(call, output)| self.take_output(call, output)).collect();
        self.transcript.mark_read();
        self.transcript.progress.concluded = self.calls_end_run(&made);
        let outcomes = self.second_look.send(&mut self.transcript, silent).await?;

        let is_withdrawn = outcomes.contains(&Outcome::Reconsidered);
        if self.report_failed_sends(&mut made, outcomes) {
            self.transcript.progress.concluded = self.calls_end_run(&made);
        }
        if is_withdrawn {
            self.speech.start_over();
            self.looked_up.clear();
            // Whatever becomes of the next turn, the remark must not stand as sent.
            self.transcript.commit(true).await?;
        }
        Ok(())
    }

    fn admit_call(
        &self,
        place: usize,
        call: &ToolCall,
        scope: &Scope,
        marks: &mut Vec<u64>,
    ) -> Result<Admitted, Refusal> {
        let name = clip(&call.name, 64);
        let denied = || (ToolStatus::Denied, format!("`{name}` is not available here"));
        if place >= MOST_CALLS {
            return Err((ToolStatus::Error, format!("at most {MOST_CALLS} calls can be made at once")));
        }
        let mut offered = self.transcript.run.tools.iter().chain(&self.prompt.folded_tools);
        let Some(tool) = offered.find(|tool| tool.spec.name == call.name) else {
            let exists = self.components.tools.iter().any(|tool| tool.item.spec.name == call.name);
            return Err(if exists { denied() } else { (ToolStatus::Error, format!("unknown tool `{name}`")) });
        };
        if !scope.permits(&tool.spec) {
            return Err(denied());
        }
        if self.transcript.shadow.forbids(&tool.spec) {
            return Err((ToolStatus::Skipped, shadow::NOT_DONE.into()));
        }
        let args = call
            .parsed_arguments()
            .map_err(|error| (ToolStatus::Error, format!("the arguments are not a JSON object: {error}")))?;
        let mut canonical = args.clone();
        canonical.sort_all_objects();
        let mark = fingerprint((&call.name, canonical.to_string()));
        if !tool.spec.repeatable {
            if self.transcript.progress.done.contains(&mark) || self.looked_up.contains(&mark) {
                return Err((ToolStatus::Skipped, "an identical call already succeeded in this run".into()));
            }
            if marks.contains(&mark) {
                return Err((ToolStatus::Skipped, "an identical call is made in this turn; see its result".into()));
            }
            marks.push(mark);
        }
        Ok(Admitted { tool: tool.clone(), args, mark })
    }

    /// Applies a call's updates and appends its result.
    fn take_output(&mut self, call: ToolCall, (output, took): Executed) -> Made {
        let queued = self.transcript.items.len();
        let mut sources = Sources::default();
        let applied = output.and_then(|(tool, mark, output)| {
            if said(&output).any(|message| self.repeats.catches(&self.transcript.run.scope, message)) {
                return Err((ToolStatus::Skipped, "Not sent: you have just said that.".into()));
            }
            let components = self.components.clone();
            let registered = components.tools.iter().find(|other| other.item.spec.name == call.name);
            let plugin = registered.map_or(CHAT_CORE_PLUGIN, |tool| &tool.signature.plugin);
            for update in &output.updates {
                if let Update::Cite(cited) = update {
                    sources = cited.clone().and(&sources);
                }
            }
            let mut updates = output.updates.into_iter();
            updates.try_for_each(|update| self.apply(update, plugin)).map_err(|why| (ToolStatus::Error, why))?;
            let is_unseen = self.transcript.shadow.is_on && self.transcript.items.len() > queued;
            let result = if is_unseen { shadow::NOT_POSTED.into() } else { output.result };
            Ok((tool.spec, mark, result, output.attachments))
        });
        let (result, succeeded) = match applied {
            Ok((spec, mark, body, mut attachments)) => {
                let kind = spec.kind;
                self.note_success(&call.name, kind, mark);
                attachments.truncate(MOST_ATTACHMENTS);
                (
                    ToolResult { attachments, sources, ..capped(&call.id, ToolStatus::Ok, &body, spec.result_chars) },
                    Some((kind, mark)),
                )
            }
            Err((status, why)) => (capped(&call.id, status, &why.into(), ToolSpec::RESULT_CHARS), None),
        };
        let status = result.status;
        self.trace.record(TraceStep::Tool {
            name: clip(&call.name, 64).into_owned(),
            status,
            ms: took.as_millis() as u64,
        });
        self.transcript.push(Entry::ToolResult(result));
        Made {
            call,
            succeeded,
            status,
            place: self.transcript.run.view.len() - 1,
            said: self.transcript.items.len() - queued,
        }
    }

    fn note_success(&mut self, name: &str, kind: ToolKind, mark: u64) {
        self.transcript.run.tools_run.push(name.to_owned());
        if kind != ToolKind::Reads {
            self.looked_up.clear();
        }
        match kind {
            ToolKind::Action => self.transcript.progress.done.push(mark),
            ToolKind::Reads | ToolKind::Changes => drop(self.looked_up.insert(mark)),
        }
    }

    /// An informational call, or one that failed, always gets a follow-up, even beside a wait or a stop.
    fn calls_end_run(&self, made: &[Made]) -> bool {
        let needs_no_follow_up = |made: &Made| {
            matches!(made.status, ToolStatus::Ok | ToolStatus::Skipped) && is_action(&self.transcript.run, &made.call)
        };
        let may_end =
            self.transcript.progress.ending.is_some() || self.transcript.run.scope.options.policies().actions_end_run;
        may_end && made.iter().all(needs_no_follow_up)
    }

    /// Corrects the result of each call whose message did not arrive. True if any did not.
    fn report_failed_sends(&mut self, made: &mut [Made], outcomes: Vec<Outcome>) -> bool {
        let mut outcomes = outcomes.into_iter();
        let mut any_failed = false;
        for made in made {
            let delivered: Vec<_> = outcomes.by_ref().take(made.said).collect();
            let (status, why) = match delivered
                .into_iter()
                .find(|outcome| !matches!(outcome, Outcome::Sent | Outcome::Sending | Outcome::ShadowRemark))
            {
                None => continue,
                Some(Outcome::Reconsidered) => (ToolStatus::Error, second_look::NOT_SENT.into()),
                Some(Outcome::Postponed) => {
                    (ToolStatus::Ok, "It will be sent when someone next writes here. Do not send it again.".into())
                }
                Some(Outcome::SendUnconfirmed) => {
                    (ToolStatus::Ok, "Sent, but the platform did not confirm it. Do not send it again.".into())
                }
                Some(outcome) => {
                    let summary = outcome.summary(Language::En);
                    (
                        ToolStatus::Error,
                        format!(
                            "The message was not sent. {summary}. {}",
                            outcome.detail(Language::En).unwrap_or_default()
                        ),
                    )
                }
            };
            if made.place < self.transcript.run.view.len() {
                let corrected = capped(&made.call.id, status, &why.trim_end().into(), ToolSpec::RESULT_CHARS);
                self.transcript.replace(made.place, Some(Entry::ToolResult(corrected)));
            }
            if let (ToolStatus::Error, Some((_, mark))) = (status, made.succeeded) {
                self.transcript.progress.done.retain(|&done| done != mark);
                self.looked_up.remove(&mark);
                made.status = status;
                any_failed = true;
            }
        }
        any_failed
    }
}

/// The messages that a call wants sent.
fn said(output: &ToolOutput) -> impl Iterator<Item = &Outgoing> {
    output.updates.iter().filter_map(|update| match update {
        Update::Say(message) | Update::SayAloud(message) => Some(message),
        _ => None,
    })
}

/// Makes calls together, except that one which changes something is made alone and in its place: a model that writes a
/// file and sends it in one turn means that order.
async fn execute_all(adapters: &Adapters, scope: &Scope, calls: Vec<Result<Admitted, Refusal>>) -> Vec<Executed> {
    // Most MCP servers do not say which of their tools only read, and they order their own calls.
    let changes = |call: &Result<Admitted, Refusal>| {
        call.as_ref().is_ok_and(|call| call.tool.spec.kind == ToolKind::Changes && call.tool.spec.mcp_server.is_none())
    };
    let mut calls = calls.into_iter().peekable();
    let mut executed = Vec::new();
    while let Some(first) = calls.next() {
        let alone = changes(&first);
        let others = std::iter::from_fn(|| calls.next_if(|call| !alone && !changes(call)));
        let together: Vec<_> = [first].into_iter().chain(others).map(|call| execute(adapters, scope, call)).collect();
        executed.extend(join_all(together).await);
    }
    executed
}

async fn execute(adapters: &Adapters, scope: &Scope, admitted: Result<Admitted, Refusal>) -> Executed {
    let began = Instant::now();
    let output = async {
        let Admitted { tool, args, mark } = admitted?;
        match contained(tool.spec.deadline, adapters.tool_execution.execute(scope, &tool, args)).await {
            Ok(output) => Ok((tool, mark, output)),
            Err(error) if error.is::<Denied>() => Err((ToolStatus::Denied, format!("{error:#}"))),
            Err(error) => Err((ToolStatus::Error, format!("{error:#}"))),
        }
    };
    (output.await, began.elapsed())
}

fn capped(call_id: &str, status: ToolStatus, body: &Value, chars: usize) -> ToolResult {
    let result = ToolResult::new(call_id, status, body);
    if result.content.chars().nth(chars).is_none() {
        return result;
    }
    let text = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
    // Escaping can make a text several times as long, so it is the escaped length that must fit.
    let mut length = 0;
    let fits = |c: &char| {
        length +=
            if c.is_control() { 6 } else { 1 + usize::from(matches!(c, '"' | '\\')) } - if *c == '\n' { 4 } else { 0 };
        length < chars
    };
    ToolResult::new(
        call_id,
        status,
        &format!("{}… [truncated]", text.chars().take_while(fits).collect::<String>()).into(),
    )
}
