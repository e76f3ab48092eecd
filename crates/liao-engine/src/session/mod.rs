//! The session: one step looks at a chat, and either yields a wait or makes one run.

mod factory;
mod journal;
mod limits;
mod waking;

use std::{sync::Arc, time::Duration};

use liao_core::{
    Adapters, Authority, ChatId, ChatSettings, Message, Phase, Resume, Scope, Session, SessionError, Step, StoreError,
    StoredChat, Wait, Write, async_trait,
};
use tokio::sync::watch;

use self::waking::Waking;
pub use self::{
    factory::{CHAT_CORE_PLUGIN, Factory},
    journal::Journal,
    waking::Batch,
};
use crate::{account::Account, adapters, pipeline::Pipeline, runtime::Runtime, scheduler::ChatHold};

pub struct ChatSession {
    runtime: Arc<Runtime>,
    chat: ChatId,
    /// None for the scheduler's sessions, which follow the live settings.
    options: Option<Arc<ChatSettings>>,
    adapters: Adapters,
    phase: watch::Sender<Phase>,
    driver: Driver,
    /// Notes that came with a resume and that no run has dealt with, since the unread adapter need not know of them.
    notes: Vec<Arc<Message>>,
    next_look: Option<Duration>,
}

enum Driver {
    Scheduler,
    /// Someone else, for as long as the hold lasts.
    Embedder {
        _hold: Arc<ChatHold>,
        woken: watch::Receiver<()>,
    },
    /// Someone else, in a conversation apart from the chat's.
    Agent {
        name: String,
        memory: Box<StoredChat>,
    },
}

/// What one step works with.
pub struct StepContext<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub adapters: &'a Adapters,
    pub phase: &'a watch::Sender<Phase>,
    pub journal: Journal,
    pub notes: &'a mut Vec<Arc<Message>>,
}

impl ChatSession {
    fn new(runtime: Arc<Runtime>, chat: ChatId, adapters: Adapters, driver: Driver) -> Self {
        let phase = watch::Sender::new(Phase::WaitUser);
        Self { runtime, chat, options: None, adapters, phase, driver, notes: Vec::new(), next_look: None }
    }

    pub fn scheduled(runtime: Arc<Runtime>, chat: ChatId) -> Self {
        let adapters = adapters::defaults(&runtime);
        Self::new(runtime, chat, adapters, Driver::Scheduler)
    }

    /// When the chat needs another step even if nothing wakes it. Knowing this saves a look at the store after each run.
    pub fn next_look(&self) -> Option<Duration> {
        self.next_look
    }

    pub async fn step_in(&mut self, account: &Arc<Account>, resume: Option<Resume>) -> Step {
        let (chat, slot) = (self.chat, account.chats.slot(self.chat));
        let stepped = Box::pin(async {
            let mut cached = slot.memory.lock().await;
            let mut memory = account.open_chat(chat, &slot, cached.take()).await?;
            let step = self.advance(Journal::chat(chat, account.clone(), slot.clone()), &mut memory, resume).await?;
            account.chats.keep_warm(chat, slot.clone(), &memory.view);
            *cached = Some(memory);
            Ok(step)
        });
        let result = account.lost.run_until_cancelled(stepped).await.unwrap_or(Err(StoreError::Fenced));
        result.unwrap_or_else(|error| Step::Failure(error.into()))
    }

    async fn advance(
        &mut self,
        journal: Journal,
        memory: &mut StoredChat,
        resume: Option<Resume>,
    ) -> Result<Step, StoreError> {
        let scope = self.scope();
        if let Some(Resume::Note(note)) = resume {
            let message = self.runtime.note_message(self.chat, note);
            journal.commit(vec![Write::Log { message: message.clone(), chat_title: None }]).await?;
            self.notes.push(message);
        }
        let (runtime, adapters, phase) = (&self.runtime, &self.adapters, &self.phase);
        let mut context = StepContext { runtime, adapters, phase, journal, notes: &mut self.notes };
        let (step, more) = match context.wake(scope, memory).await? {
            Waking::Wait(at_most) => (Step::Wait(Wait { at_most }), at_most),
            Waking::Run(batch) => {
                let more = batch.leaves_more.then_some(Duration::ZERO);
                let step = Box::new(Pipeline::new(context, memory, *batch)).run().await?;
                (step, more.or(memory.state.retry.map(|retry| self.runtime.clock.until(retry.at))))
            }
        };
        let timer = memory.state.waiting.as_ref().map(|wait| self.runtime.clock.until(wait.until));
        self.next_look = more.into_iter().chain(timer.filter(|_| memory.state.resting.is_none())).min();
        Ok(match step {
            Step::Wait(_) => Step::Wait(Wait { at_most: self.next_look }),
            step => step,
        })
    }

    fn scope(&self) -> Scope {
        let settings = self.runtime.settings();
        Scope {
            chat: self.chat,
            options: self.options.clone().unwrap_or_else(|| settings.for_chat(self.chat.key).clone()),
            settings,
            authority: Authority::anonymous(),
            triggers: Vec::new(),
            agent: match &self.driver {
                Driver::Agent { name, .. } => Some(name.clone()),
                _ => None,
            },
        }
    }

    async fn account(&self) -> Result<Arc<Account>, SessionError> {
        match self.runtime.account(self.chat.account) {
            Some(account) => Ok(account),
            None if self.chat.account.is_local() => Ok(self.runtime.claim(self.chat.account).await?),
            None => Err(SessionError::Offline(self.chat.account)),
        }
    }
}

#[async_trait]
impl Session for ChatSession {
    async fn step(&mut self, resume: Option<Resume>) -> Step {
        match &mut self.driver {
            Driver::Agent { memory, .. } => {
                let mut working = (**memory).clone();
                let journal = Journal::apart(self.runtime.clone());
                let step = self.advance(journal, &mut working, resume).await;
                if let Driver::Agent { memory, .. } = &mut self.driver {
                    **memory = working;
                }
                return step.unwrap_or_else(|error| Step::Failure(error.into()));
            }
            Driver::Embedder { woken, .. } => woken.mark_unchanged(),
            Driver::Scheduler => {}
        }
        match self.account().await {
            Ok(account) => self.step_in(&account, resume).await,
            Err(error) => Step::Failure(error),
        }
    }

    async fn wait(&mut self, wait: Wait) -> Resume {
        let woken = async {
            match &mut self.driver {
                // The sender is in the hold, so it cannot be gone.
                Driver::Embedder { woken, .. } => drop(woken.changed().await),
                _ => std::future::pending().await,
            }
        };
        let timed = tokio::time::timeout(wait.at_most.unwrap_or(Duration::MAX), woken).await;
        timed.map_or(Resume::Timer, |()| Resume::Message)
    }

    async fn flush(&mut self) {
        if let Some(account) = self.runtime.account(self.chat.account) {
            account.flush_outbox(self.chat).await;
        }
    }

    fn phase(&self) -> watch::Receiver<Phase> {
        self.phase.subscribe()
    }
}
