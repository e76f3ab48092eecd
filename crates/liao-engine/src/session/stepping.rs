//! A session, and the steps that its driver has it take.

use std::{collections::HashSet, sync::Arc, time::Duration};

use liao_core::{
    ids::ChatId,
    message::Message,
    permissions::Authority,
    pipeline::Scope,
    session::{Adapters, Phase, Resume, Step, Wait},
    settings::ChatSettings,
    store::{StoreError, StoredChat, Write},
};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::waking::{WakeCheck, Waking};
use crate::{
    account::{Alarms, Claim, Mutes, Slots},
    adapters,
    budgets::Budgets,
    limits::{LoopGuard, RetryQueue, Throttle},
    orders::Orders,
    outbox::{Outbox, UnsavedSteps},
    pipeline::{Conversation, StepContext, pipeline},
    services::Services,
};

/// What the sessions of all accounts share.
pub struct SessionServices {
    pub services: Arc<Services>,
    pub budgets: Arc<Budgets>,
    built_in: Adapters,
    retries: RetryQueue,
    unlisted_tools: Mutex<HashSet<String>>,
}

impl SessionServices {
    pub fn new(services: Arc<Services>, budgets: Arc<Budgets>) -> Self {
        let built_in = adapters::built_in(&services, budgets.models.clone());
        Self { services, budgets, built_in, retries: RetryQueue::default(), unlisted_tools: Mutex::default() }
    }

    /// The adapters that the bot uses now.
    pub fn adapters(&self) -> Adapters {
        adapters::with_plugins(self.built_in.clone(), &self.services.registry.snapshot())
    }
}

/// What the sessions of one account's chats share.
pub struct AccountSessions {
    pub claim: Arc<Claim>,
    pub slots: Arc<Slots>,
    pub mutes: Arc<Mutes>,
    pub alarms: Arc<Alarms>,
    pub throttle: Arc<Throttle>,
    pub loop_guard: Arc<LoopGuard>,
    pub outbox: Arc<Outbox>,
    pub unsaved: Arc<UnsavedSteps>,
    pub orders: Arc<Orders>,
}

pub struct ChatSession {
    shared: Arc<SessionServices>,
    pub chat: ChatId,
    /// None for the scheduler's sessions, which follow the live settings.
    options: Option<Arc<ChatSettings>>,
    adapters: Adapters,
    pub phase: watch::Sender<Phase>,
    wakeups: Mutex<Vec<Arc<Message>>>,
    /// When the chat needs another step even if nothing wakes it. Knowing this saves a look at the store after each run.
    pub next_look: Option<Duration>,
}

impl ChatSession {
    pub fn new(shared: Arc<SessionServices>, chat: ChatId, options: Option<ChatSettings>, adapters: Adapters) -> Self {
        let phase = watch::Sender::new(Phase::WaitUser);
        Self {
            shared,
            chat,
            options: options.map(Arc::new),
            adapters,
            phase,
            wakeups: Mutex::default(),
            next_look: None,
        }
    }

    /// A step in the chat's own conversation.
    pub async fn step(&mut self, account: &AccountSessions, resume: Option<Resume>) -> Step {
        let slot = account.slots.slot(&self.chat);
        let conversation = Conversation {
            slot: &slot,
            outbox: &account.outbox,
            unsaved: &account.unsaved,
            alarms: &account.alarms,
            loop_guard: &account.loop_guard,
        };
        let stepped = Box::pin(async {
            let mut cached = slot.memory.lock().await;
            let mut memory = account.orders.open_chat(&self.chat, &slot, cached.take()).await?;
            let title = slot.heard_title.lock().clone().or_else(|| memory.title.clone());
            let group_name = title.filter(|_| self.chat.key.is_group());
            let scope = Scope { group_name, reset_at: memory.state.reset_at, ..self.scope(Some(account), None) };
            let step = self.advance(scope, Some(account), Some(conversation), &mut memory, resume).await?;
            account.slots.keep_warm(&self.chat, slot.clone(), &memory.view);
            *cached = Some(memory);
            Ok(step)
        });
        let result = account.claim.ended.run_until_cancelled(stepped).await.unwrap_or(Err(StoreError::Fenced));
        result.unwrap_or_else(|error| Step::Failure(error.into()))
    }

    /// A step of the sub-agent `name`, whose conversation is `memory`.
    pub async fn step_apart(
        &mut self,
        account: Option<&AccountSessions>,
        name: &str,
        memory: &mut StoredChat,
        resume: Option<Resume>,
    ) -> Step {
        // A step that is dropped midway leaves the conversation as it was.
        let mut working = memory.clone();
        let step = self.advance(self.scope(account, Some(name)), account, None, &mut working, resume).await;
        *memory = working;
        step.unwrap_or_else(|error| Step::Failure(error.into()))
    }

    async fn advance(
        &mut self,
        scope: Scope,
        account: Option<&AccountSessions>,
        conversation: Option<Conversation<'_>>,
        memory: &mut StoredChat,
        resume: Option<Resume>,
    ) -> Result<Step, StoreError> {
        let services = &*self.shared.services;
        let context = StepContext {
            chat: &self.chat,
            services,
            budgets: &self.shared.budgets,
            adapters: &self.adapters,
            phase: &self.phase,
            wakeups: &self.wakeups,
            unlisted_tools: &self.shared.unlisted_tools,
            mutes: account.map(|account| &*account.mutes),
            conversation,
        };
        if let Some(Resume::Wakeup(wakeup)) = resume {
            let message = services.wakeup_message(&self.chat, wakeup);
            context.commit(vec![Write::Log { message: message.clone(), chat_title: None }]).await?;
            self.wakeups.lock().push(message);
        }
        let throttle = account.map(|account| &*account.throttle);
        let check = WakeCheck { context, throttle, retries: &self.shared.retries, state: &mut memory.state };
        let (step, more) = match check.decide(scope).await? {
            Waking::Wait(at_most) => (Step::Wait(Wait { at_most }), at_most),
            Waking::Run(batch) => {
                let more = batch.leaves_more.then_some(Duration::ZERO);
                let step = pipeline(context, memory, batch.scope, batch.heard).run().await?;
                (step, more.or(memory.state.retry.map(|retry| services.clock.until(retry.at))))
            }
        };
        let timer = memory.state.waiting.as_ref().map(|wait| services.clock.until(wait.until));
        self.next_look = more.into_iter().chain(timer.filter(|_| memory.state.resting.is_none())).min();
        Ok(match step {
            Step::Wait(_) => Step::Wait(Wait { at_most: self.next_look }),
            step => step,
        })
    }

    fn scope(&self, account: Option<&AccountSessions>, agent: Option<&str>) -> Scope {
        let settings = self.shared.services.settings();
        Scope {
            chat: self.chat.clone(),
            platform: account.map_or("", |account| account.outbox.capabilities().name),
            group_name: None,
            reset_at: None,
            options: self.options.clone().unwrap_or_else(|| settings.for_chat(&self.chat.key).clone()),
            settings,
            authority: Authority::anonymous(),
            triggers: Vec::new(),
            agent: agent.map(str::to_owned),
        }
    }
}
