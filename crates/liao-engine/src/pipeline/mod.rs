//! The one loop: eleven events, the hooks at each, and one table for the way between them.

mod ending;
mod halting;
mod plain_text;
mod prompt;
mod recovery;
mod request;
mod speaking;
mod tools;
mod transcript;
mod updates;

use std::{collections::HashSet, panic::AssertUnwindSafe, sync::Arc};

use futures::{FutureExt, future::OptionFuture};
use liao_core::{
    ChatState, Components, Event, EventHook, Flow, Message, NoteSource, OpenRun, Origin, Phase, Priority, Registered,
    Run, Section, Step, StoreError, StoredChat, Task, TraceStep, Write,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::{halting::Halt, plain_text::PlainText, recovery::Recovery, speaking::Speech, transcript::Draft};
use crate::{
    contain::{contained, panic_text},
    session::{Batch, StepContext},
};

/// How many events a run may pass for each model call that it may make. Only hooks that jump in circles get there.
const EVENTS_PER_TURN: u32 = 24;

/// A chat cannot keep waking itself. After this many runs in a row that its own timers and sub-agents caused, it gets no
/// timer and only actions until someone writes.
const MOST_SELF_WAKES: u32 = 10;

pub struct Pipeline<'a> {
    context: StepContext<'a>,
    components: Arc<Components>,
    run: Run,
    /// The chat as it was last committed.
    memory: &'a mut StoredChat,
    /// The chat's state as it will be committed next.
    state: ChatState,
    /// What a crash must not make the run forget.
    progress: OpenRun,
    draft: Draft,
    speech: Speech,
    recovery: Recovery,
    plain_text: PlainText,
    /// Messages that have yet to enter the transcript.
    unshown: Vec<Arc<Message>>,
    /// The prompt adapter's sections, before hooks' edits. None until the prompt is first prepared.
    base_sections: Option<Vec<Section>>,
    hidden_tools: HashSet<String>,
    /// Fingerprints of the informational calls that have succeeded since anything last changed.
    looked_up: HashSet<u64>,
    /// Goes into the next commit.
    writes: Vec<Write>,
    began: Instant,
    trace: Vec<(u64, TraceStep)>,
}

impl<'a> Pipeline<'a> {
    pub fn new(context: StepContext<'a>, memory: &'a mut StoredChat, batch: Batch) -> Self {
        let Batch { scope, heard, .. } = batch;
        let mut state = memory.state.clone();
        state.waiting = None;
        let resumed = state.open_run.take();
        let is_new = |message: &&Arc<Message>| resumed.is_none() || message.seq > state.cursor;
        let unshown = heard.iter().filter(is_new).cloned().collect();
        let progress = resumed.unwrap_or_else(|| OpenRun {
            authority: scope.authority.clone(),
            turns: 0,
            triggers: Vec::new(),
            done: Vec::new(),
            said: Vec::new(),
            answered: None,
            ending: None,
            concluded: false,
        });
        let task: Task = scope.options.actor_task_name.clone();
        let run = Run {
            id: context.runtime.next_seq(),
            heard,
            turns: progress.turns,
            view: memory.view.clone(),
            fresh: 0,
            sections: Vec::new(),
            run_sections: Vec::new(),
            model: context.adapters.request.model(&task),
            task,
            tools: Vec::new(),
            tools_run: Vec::new(),
            reply: None,
            answer: None,
            overflowed: false,
            token_ratio: state.token_ratio.unwrap_or(1.0),
            values: Vec::new(),
            scope,
        };
        Self {
            components: context.runtime.registry.snapshot(),
            draft: Draft::default(),
            speech: Speech::after(&progress),
            recovery: Recovery::default(),
            plain_text: PlainText::default(),
            base_sections: None,
            hidden_tools: HashSet::new(),
            looked_up: HashSet::new(),
            writes: Vec::new(),
            began: Instant::now(),
            trace: Vec::new(),
            context,
            run,
            memory,
            state,
            progress,
            unshown,
        }
    }

    /// Makes the run. After an error, what is in memory of the chat is not to be trusted.
    pub async fn run(mut self: Box<Self>) -> Result<Step, StoreError> {
        let cancel = CancellationToken::new();
        if let Some(slot) = self.context.journal.slot() {
            let cause = self.run.scope.triggers.first().map(|message| message.seq).unwrap_or_default();
            *slot.running.lock() = Some((cause, cancel.clone()));
        }
        self.expose(self.state.cursor);
        let journal = self.context.journal.clone();
        let interrupted = OptionFuture::from(journal.slot().map(|slot| slot.exposure.interrupted()));
        let travelled = tokio::select! {
            biased;
            () = cancel.cancelled() => Err(Halt::Cancelled),
            Some(()) = interrupted => Err(Halt::Interrupted),
            travelled = AssertUnwindSafe(Box::pin(self.travel())).catch_unwind() => {
                travelled.unwrap_or_else(|panic| Err(Halt::Panic(panic_text(&*panic).to_owned())))
            }
        };
        let step = match travelled {
            Ok(()) => self.finish().await,
            Err(halt) => self.halt(halt).await,
        };
        self.context.phase.send_replace(Phase::WaitUser);
        step
    }

    async fn travel(&mut self) -> Result<(), Halt> {
        let mut event = if self.progress.concluded { Event::TurnEnd } else { Event::AgentStart };
        for _ in 0..EVENTS_PER_TURN * self.run.scope.options.max_turns {
            self.enter(event)?;
            let jump = self.run_hooks(event).await?;
            match jump.or_else(|| self.default_route(event)) {
                Some(next) => event = next,
                None => return Ok(()),
            }
        }
        Err(Halt::StepCap)
    }

    fn default_route(&self, event: Event) -> Option<Event> {
        let has_calls = self.run.reply.as_ref().is_some_and(|reply| !reply.said.calls.is_empty());
        Some(match event {
            Event::AgentStart | Event::AfterCompact => Event::TurnStart,
            Event::TurnStart => Event::BeforeCompact,
            Event::BeforeCompact => Event::BeforeRequest,
            Event::Compact => Event::AfterCompact,
            Event::BeforeRequest => Event::Request,
            Event::Request => Event::AfterRequest,
            Event::AfterRequest if has_calls => Event::ToolCalling,
            Event::AfterRequest => Event::TurnEnd,
            Event::ToolCalling if self.progress.concluded => Event::TurnEnd,
            Event::ToolCalling => Event::TurnStart,
            Event::TurnEnd => Event::AgentEnd,
            Event::AgentEnd => return None,
        })
    }

    /// What holds at an event whatever its hooks do.
    fn enter(&mut self, event: Event) -> Result<(), Halt> {
        self.record(TraceStep::Event(event));
        if matches!(event, Event::TurnStart | Event::Request) {
            (self.run.reply, self.run.answer, self.progress.concluded) = (None, None, false);
            if self.run.turns >= self.run.scope.options.max_turns {
                return Err(Halt::StepCap);
            }
            let chat = self.run.scope.chat;
            if self.context.runtime.account(chat.account).is_some_and(|account| account.is_muted(chat)) {
                return Err(Halt::Muted);
            }
        }
        let phase = match event {
            Event::ToolCalling => Phase::ToolExec,
            Event::AgentStart | Event::TurnStart | Event::Request if self.run.turns == 0 => Phase::ModelTurn,
            Event::AgentStart | Event::TurnStart | Event::Request => Phase::FollowUp,
            _ => return Ok(()),
        };
        self.context.phase.send_if_modified(|current| std::mem::replace(current, phase) != phase);
        Ok(())
    }

    /// Runs an event's hooks, with the built-in step as the first at `NORMAL`. Returns where they jump, if they do.
    async fn run_hooks(&mut self, event: Event) -> Result<Option<Event>, Halt> {
        let components = self.components.clone();
        let hooks = || components.hooks.iter().filter(move |hook| hook.item.0 == event);
        let is_early = |hook: &&Registered<EventHook>| hook.item.1.priority > Priority::NORMAL;
        let order: Vec<_> = hooks()
            .filter(is_early)
            .map(Some)
            .chain([None])
            .chain(hooks().filter(|hook| !is_early(hook)).map(Some))
            .collect();
        for hook in order {
            let flow = match hook {
                Some(hook) => self.run_hook(event, hook).await?,
                None => self.built_in_step(event).await?,
            };
            match flow {
                Flow::Next => {}
                Flow::Continue => break,
                Flow::Goto(target) => return Ok(Some(target)),
                Flow::Abort(reason) => {
                    return Err(Halt::Hook {
                        by: hook.map(|hook| hook.signature.to_string()).unwrap_or_default(),
                        reason,
                    });
                }
            }
        }
        Ok(None)
    }

    async fn built_in_step(&mut self, event: Event) -> Result<Flow, Halt> {
        match event {
            Event::AgentStart => self.show_unread(),
            Event::TurnStart => self.start_turn().await?,
            Event::BeforeRequest => self.prepare_prompt(),
            Event::Request => return self.request().await,
            Event::AfterRequest => return self.judge_reply(),
            Event::ToolCalling => self.call_tools().await?,
            Event::TurnEnd => return Ok(self.judge_last_turn()),
            Event::BeforeCompact | Event::Compact | Event::AfterCompact | Event::AgentEnd => {}
        }
        Ok(Flow::Next)
    }

    async fn run_hook(&mut self, event: Event, hook: &Registered<EventHook>) -> Result<Flow, Halt> {
        let (signature, (_, options, hook)) = (&hook.signature, &hook.item);
        let effects = match contained(options.deadline, hook.run(&self.run)).await {
            Ok(effects) => effects,
            Err(error) => {
                tracing::warn!(chat = %self.run.scope.chat, "{signature} failed at {event}: {error:#}");
                self.record(TraceStep::Hook {
                    hook: signature.to_string(),
                    changes: vec![format!("failed: {error:#}")],
                });
                return Ok(if options.guard {
                    Flow::Abort(format!("the guard failed: {error:#}"))
                } else {
                    Flow::Next
                });
            }
        };
        let changes = updates::describe(&effects);
        if !changes.is_empty() {
            self.record(TraceStep::Hook { hook: signature.to_string(), changes });
        }
        for update in effects.updates {
            if let Err(refusal) = self.apply(update, &signature.plugin) {
                tracing::warn!(chat = %self.run.scope.chat, "an update of {signature} was refused: {refusal}");
            }
        }
        // What was said goes out now, and a summary that has been paid for outlives a failure of the run.
        if self.draft.has_new_view()
            || (self.speech.has_unsaved() && !matches!(event, Event::TurnEnd | Event::AgentEnd))
        {
            self.save_progress().await?;
        }
        Ok(effects.flow)
    }

    fn record(&mut self, step: TraceStep) {
        self.trace.push((self.began.elapsed().as_millis() as u64, step));
    }
}

/// Whether a message is the end of something that the chat itself began.
fn is_own_doing(message: &Message) -> bool {
    matches!(message.origin, Origin::Note { source: NoteSource::Timer | NoteSource::SubAgent(_), .. })
}

/// Stable across restarts of one build. A run that is open during an upgrade may not know its earlier calls again.
fn fingerprint(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default(), value)
}
