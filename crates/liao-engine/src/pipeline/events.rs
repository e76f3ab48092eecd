//! The one loop: eleven events, the hooks at each, and one table for the way between them.

use std::panic::AssertUnwindSafe;

use futures::{FutureExt, future::OptionFuture};
use liao_core::{
    outcome::{AbortedBy, Attention, Outcome, TraceStep},
    pipeline::{Event, Flow, Priority, Update},
    platform::AnsweredBy,
    plugin::{EventHook, Registered},
    session::{Phase, Step, Wait},
    store::{StoreError, Write},
    tool::ToolKind,
};
use tokio_util::sync::CancellationToken;

use super::{
    ending::{self, End},
    failing::Setback,
    halt::Halt,
    parts::Pipeline,
    updates,
    working_sign::WorkingSign,
};
use crate::{
    orders::cut_off,
    services::contain::{contained, panic_text},
};

/// How many events a run may pass for each model call that it may make. Only hooks that jump in circles get there.
const EVENTS_PER_TURN: u32 = 24;

impl Pipeline<'_> {
    /// Makes the run. After an error, what is in memory of the chat is not to be trusted.
    pub async fn run(mut self: Box<Self>) -> Result<Step, StoreError> {
        let context = self.transcript.context;
        let slot = context.conversation.map(|conversation| conversation.slot);
        let cancel = CancellationToken::new();
        if let Some(slot) = slot {
            let cause = self.transcript.run.scope.triggers.first().map(|message| message.seq).unwrap_or_default();
            *slot.running.lock() = Some((cause, cancel.clone()));
        }
        let sign = WorkingSign::for_run(&self.transcript.run.scope, &self.speech.spoken);
        let looped = tokio::select! {
            biased;
            () = cancel.cancelled() => Err(Halt::Cancelled),
            Some(()) = OptionFuture::from(slot.map(|slot| slot.exposure.interrupted())) => Err(Halt::Interrupted),
            looped = AssertUnwindSafe(Box::pin(self.pass_events())).catch_unwind() => {
                looped.unwrap_or_else(|panic| Err(Halt::Panic(panic_text(&*panic).to_owned())))
            }
            Some(never) = OptionFuture::from(sign.map(|sign| sign.show_when_slow(context))) => match never {},
        };
        let step = match looped {
            Ok(()) => self.finish().await,
            Err(halt) => self.halt(halt).await,
        };
        context.phase.send_replace(Phase::WaitUser);
        step
    }

    async fn pass_events(&mut self) -> Result<(), Halt> {
        let mut event = if self.transcript.progress.concluded { Event::TurnEnd } else { Event::AgentStart };
        for _ in 0..EVENTS_PER_TURN * self.transcript.run.scope.options.max_turns {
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
        let has_calls = self.transcript.run.reply.as_ref().is_some_and(|reply| !reply.said.calls.is_empty());
        Some(match event {
            Event::AgentStart | Event::AfterCompact => Event::TurnStart,
            Event::TurnStart => Event::BeforeCompact,
            Event::BeforeCompact => Event::BeforeRequest,
            Event::Compact => Event::AfterCompact,
            Event::BeforeRequest => Event::Request,
            Event::Request => Event::AfterRequest,
            Event::AfterRequest if has_calls => Event::ToolCalling,
            Event::AfterRequest => Event::TurnEnd,
            Event::ToolCalling if self.transcript.progress.concluded => Event::TurnEnd,
            Event::ToolCalling => Event::TurnStart,
            Event::TurnEnd => Event::AgentEnd,
            Event::AgentEnd => return None,
        })
    }

    /// What holds at an event whatever its hooks do.
    fn enter(&mut self, event: Event) -> Result<(), Halt> {
        self.trace.record(TraceStep::Event(event));
        let context = self.transcript.context;
        let run = &mut self.transcript.run;
        if matches!(event, Event::TurnStart | Event::Request) {
            run.reply = None;
            run.answer = None;
            self.transcript.progress.concluded = false;
            if run.turns >= run.scope.options.max_turns {
                return Err(Halt::StepCap);
            }
            if context.mutes.is_some_and(|mutes| mutes.is_muted(context.chat)) {
                return Err(Halt::Muted);
            }
        }
        let phase = match event {
            Event::ToolCalling => Phase::ToolExec,
            Event::AgentStart | Event::TurnStart | Event::Request if run.turns == 0 => Phase::ModelTurn,
            Event::AgentStart | Event::TurnStart | Event::Request => Phase::FollowUp,
            _ => return Ok(()),
        };
        context.phase.send_if_modified(|current| std::mem::replace(current, phase) != phase);
        Ok(())
    }

    /// Runs an event's hooks, with the built-in step as the first at `NORMAL`. Returns where they jump, if they do.
    async fn run_hooks(&mut self, event: Event) -> Result<Option<Event>, Halt> {
        let components = self.components.clone();
        let hooks = || components.hooks.iter().filter(move |hook| hook.item.0 == event);
        let is_early = |hook: &&Registered<EventHook>| hook.item.1.priority > Priority::NORMAL;
        let early = hooks().filter(is_early).map(Some);
        let late = hooks().filter(|hook| !is_early(hook)).map(Some);
        for hook in early.chain([None]).chain(late).collect::<Vec<_>>() {
            let flow = match hook {
                Some(hook) => self.run_hook(event, hook).await?,
                None => self.built_in_step(event).await?,
            };
            match flow {
                Flow::Next => {}
                Flow::Continue => break,
                Flow::Goto(target) => return Ok(Some(target)),
                Flow::Abort(reason) => {
                    let by = hook.map(|hook| hook.signature.to_string()).unwrap_or_default();
                    return Err(Halt::Hook { by, reason });
                }
            }
        }
        Ok(None)
    }

    async fn built_in_step(&mut self, event: Event) -> Result<Flow, Halt> {
        match event {
            Event::AgentStart => self.transcript.show_unread(),
            Event::TurnStart => self.start_turn().await?,
            Event::BeforeRequest => self.prompt.prepare(&mut self.transcript),
            Event::Request => return self.request().await,
            Event::AfterRequest => return self.plain_text.judge_reply(&mut self.transcript),
            Event::ToolCalling => self.call_tools().await?,
            Event::TurnEnd => return Ok(self.plain_text.judge_last_turn(&mut self.transcript)),
            Event::BeforeCompact | Event::Compact | Event::AfterCompact | Event::AgentEnd => {}
        }
        Ok(Flow::Next)
    }

    async fn run_hook(&mut self, event: Event, hook: &Registered<EventHook>) -> Result<Flow, Halt> {
        let Registered { signature, item: (_, options, hook) } = hook;
        let chat = self.transcript.context.chat;
        let effects = match contained(options.deadline, hook.run(&self.transcript.run)).await {
            Ok(effects) => effects,
            Err(error) => {
                tracing::warn!(%chat, "{signature} failed at {event}: {error:#}");
                let changes = vec![format!("failed: {error:#}")];
                self.trace.record(TraceStep::Hook { hook: signature.to_string(), changes });
                return Ok(if options.guard {
                    Flow::Abort(format!("the guard failed: {error:#}"))
                } else {
                    Flow::Next
                });
            }
        };
        let changes = updates::describe(&effects);
        if !changes.is_empty() {
            self.trace.record(TraceStep::Hook { hook: signature.to_string(), changes });
        }
        let replaces_view = effects.updates.iter().any(|update| matches!(update, Update::ReplaceView(_)));
        for update in effects.updates {
            if let Err(refusal) = self.apply(update, &signature.plugin) {
                tracing::warn!(%chat, "an update of {signature} was refused: {refusal}");
            }
        }
        // What was said goes out now, and a summary that has been paid for outlives a failure of the run.
        let has_said = !self.transcript.items.is_empty() && !matches!(event, Event::TurnEnd | Event::AgentEnd);
        if replaces_view || has_said {
            self.transcript.commit(true).await?;
        }
        Ok(effects.flow)
    }

    async fn start_turn(&mut self) -> Result<(), StoreError> {
        let run = &mut self.transcript.run;
        run.model = self.transcript.context.adapters.request.model(&run.task);
        if run.turns > 0 {
            self.admit_newcomers().await?;
        } else if run.scope.triggers.iter().all(|message| !message.addressed) {
            self.admit_later_talk().await?;
        }
        self.transcript.show_unread();
        self.transcript.find_crossed().await?;
        // The guard at `before_compact` counts sections and tools.
        self.prompt.prepare_once(&mut self.transcript);
        Ok(())
    }

    /// Takes in the addressed messages that came during the run.
    async fn admit_newcomers(&mut self) -> Result<(), StoreError> {
        let newer = self.transcript.newer().await?;
        if newer.due().any(|message| message.addressed) {
            self.transcript.admit(newer.asked(), newer);
            self.looked_up.clear();
        }
        Ok(())
    }

    /// Takes in what was said while the gate decided. Reading it now is cheaper than reconsidering afterwards.
    async fn admit_later_talk(&mut self) -> Result<(), StoreError> {
        let mut newer = self.transcript.newer().await?;
        newer.keep_only_talk();
        self.transcript.admit(newer.due().cloned().collect(), newer);
        Ok(())
    }

    /// Why the run said nothing, if it did not.
    fn silence(&self) -> Outcome {
        if let Some(AnsweredBy(bot)) = self.transcript.run.value::<AnsweredBy>() {
            Outcome::AnsweredBy { bot: bot.clone() }
        } else if self.repeats.found {
            Outcome::Repeated
        } else if self.second_look.has_withdrawn {
            Outcome::Reconsidered
        } else if self.plain_text.unposted.is_some() {
            Outcome::NotPosted
        } else if self.has_acted() {
            Outcome::Acted
        } else {
            Outcome::Passed
        }
    }

    /// Whether a tool has done something in the chat by itself, unlike one that waits or has a message sent.
    fn has_acted(&self) -> bool {
        let run = &self.transcript.run;
        let mut specs = run.tools.iter().map(|tool| &tool.spec).filter(|spec| run.tools_run.contains(&spec.name));
        run.scope.agent.is_none() && specs.any(|spec| spec.kind == ToolKind::Action && !spec.only_updates)
    }

    async fn finish(&mut self) -> Result<Step, StoreError> {
        let silence = self.silence();
        let end = ending::finish(&mut self.transcript, &mut self.speech, &self.recovery.dropped, &silence);
        self.transcript.forget_shadow_calls();
        self.close(end).await
    }

    /// Ends a run that did not reach the end of the pipeline.
    async fn halt(&mut self, halt: Halt) -> Result<Step, StoreError> {
        let transcript = &mut self.transcript;
        let context = transcript.context;
        self.recovery.readmit(transcript);
        transcript.roll_back(matches!(halt, Halt::Hook { .. }));
        transcript.forget_shadow_calls();
        let setback = match halt {
            Halt::Store(error) => return Err(error),
            Halt::Interrupted => {
                // It leaves as a crash would, so its messages stay due.
                transcript.commit(true).await?;
                context.wake_again();
                return Ok(Step::Wait(Wait::default()));
            }
            Halt::Hook { by, reason } => {
                Setback::silent(Outcome::Aborted { by: AbortedBy::Hook(by), reason: reason.into() })
            }
            Halt::Cancelled => Setback::silent(cut_off(context.chat, context.mutes)),
            Halt::Muted => Setback::silent(Outcome::Muted),
            Halt::StepCap => Setback::too_many_steps(transcript),
            Halt::Panic(text) => Setback::panic(text),
            Halt::Model(error) => Setback::no_answer(transcript, error, self.recovery.paid),
        };
        let end = setback.settle(transcript).await;
        let stays_unread = end.outcome.attention() == Attention::Held;
        let step = self.close(end).await?;
        let scope = &self.transcript.run.scope;
        if stays_unread {
            context.wakeups.lock().clear();
        } else {
            context.flush(scope, &scope.triggers).await;
        }
        Ok(step)
    }

    /// Makes the last commit.
    async fn close(&mut self, end: End) -> Result<Step, StoreError> {
        let trace = self.trace.finish(&self.transcript, end.outcome.clone());
        let ms = trace.ms;
        self.transcript.context.adapters.logger.finished(&trace);
        self.transcript.writes.push(Write::Trace(Box::new(trace)));
        let committed = self.transcript.commit(end.stays_open).await;
        // The answer goes out first. Nobody waits for what is left to do.
        tokio::task::yield_now().await;
        self.trace.log(&self.transcript, &end.outcome, ms);
        committed.map(|()| end.step)
    }
}
