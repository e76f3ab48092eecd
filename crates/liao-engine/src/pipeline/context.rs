//! What one step of a session works with.

use std::{collections::HashSet, sync::Arc};

use futures::FutureExt;
use liao_core::{
    bot::Receipt,
    ids::{ChatId, Seq},
    message::Message,
    outcome::{Attention, Outcome},
    pipeline::Scope,
    session::{Adapters, Phase},
    store::{OutboxItem, StoreError, Write},
};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    account::{Alarms, Mutes, Slot},
    budgets::Budgets,
    limits::{LoopGuard, MOST_DUE},
    outbox::{Committed, Offers, Outbox, UnsavedSteps},
    services::Services,
};

#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub chat: &'a ChatId,
    pub services: &'a Services,
    pub budgets: &'a Budgets,
    pub adapters: &'a Adapters,
    pub phase: &'a watch::Sender<Phase>,
    /// Wake-ups that came with a resume and that no run has dealt with, since the unread adapter need not know of them.
    pub wakeups: &'a Mutex<Vec<Arc<Message>>>,
    /// The tools that have been reported as having no permission.
    pub unlisted_tools: &'a Mutex<HashSet<String>>,
    /// Those of the chat's account, if this node serves it.
    pub mutes: Option<&'a Mutes>,
    /// None in a conversation apart from the chat's, which lives in memory and posts nothing.
    pub conversation: Option<Conversation<'a>>,
}

/// What the chat's own conversation may use of its account.
#[derive(Clone, Copy)]
pub struct Conversation<'a> {
    pub slot: &'a Slot,
    pub outbox: &'a Outbox,
    pub unsaved: &'a Arc<UnsavedSteps>,
    pub alarms: &'a Alarms,
    pub loop_guard: &'a LoopGuard,
}

/// The unread messages that a run may be shown.
pub struct Unread {
    pub messages: Vec<Arc<Message>>,
    /// Whether more are due behind a message that is being screened, or beyond the bound.
    pub incomplete: bool,
}

impl Unread {
    pub fn due(&self) -> impl Iterator<Item = &Arc<Message>> {
        self.messages.iter().filter(|message| message.outcome.attention() == Attention::Due)
    }

    /// Keeps what came before the first message that is, or may be, meant for the bot.
    pub fn keep_only_talk(&mut self) {
        let is_for_bot =
            |message: &Arc<Message>| message.addressed || matches!(message.outcome, Outcome::Unsure { .. });
        self.messages.truncate(self.messages.iter().position(is_for_bot).unwrap_or(usize::MAX));
    }

    /// Keeps what came before the first question that a downstream bot may yet answer.
    pub fn stop_at_offered(&mut self, offers: &Offers) {
        let is_offered = |message: &Arc<Message>| !offers.left(message.seq).is_zero();
        self.messages.truncate(self.messages.iter().position(is_offered).unwrap_or(usize::MAX));
    }

    /// What a run that is shown these messages answers: those that are addressed and still open.
    pub fn asked(&self) -> Vec<Arc<Message>> {
        let open = |message: &&Arc<Message>| matches!(message.outcome.attention(), Attention::Due | Attention::Held);
        self.messages.iter().filter(open).filter(|message| message.addressed).cloned().collect()
    }
}

impl StepContext<'_> {
    pub async fn unread(&self, scope: &Scope, cursor: Seq) -> Result<Unread, StoreError> {
        let mut messages = self.adapters.unread.fetch(scope, cursor).await?;
        let unknown = |wakeup: &&Arc<Message>| messages.iter().all(|message| message.seq != wakeup.seq);
        let wakeups: Vec<_> = self.wakeups.lock().iter().filter(unknown).cloned().collect();
        messages.extend(wakeups);
        let is = |message: &Arc<Message>, attention| message.outcome.attention() == attention;
        let readable = messages.iter().position(|message| is(message, Attention::Screening)).unwrap_or(messages.len());
        let due = messages.iter().filter(|message| is(message, Attention::Due)).count();
        let incomplete = due >= MOST_DUE || messages[readable..].iter().any(|message| is(message, Attention::Due));
        messages.truncate(readable);
        Ok(Unread { messages, incomplete })
    }

    /// These messages need not wake the chat again.
    pub async fn flush(&self, scope: &Scope, messages: &[Arc<Message>]) {
        self.wakeups.lock().retain(|wakeup| messages.iter().all(|message| message.seq != wakeup.seq));
        if !messages.is_empty() {
            self.adapters.unread.flush(scope, messages).await;
        }
    }

    pub async fn commit(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        self.commit_and_send(writes, Vec::new()).0.await
    }

    /// Of a conversation apart from the chat's, only what it costs and its trace are stored.
    pub fn commit_and_send(&self, mut writes: Vec<Write>, items: Vec<OutboxItem>) -> (Committed, Vec<Receipt>) {
        if let Some(conversation) = self.conversation {
            return conversation.unsaved.commit(self.chat, writes, items);
        }
        writes.retain(|write| matches!(write, Write::RecordUsage(_) | Write::Spend { .. } | Write::Trace(_)));
        let committed = match writes.is_empty() {
            true => std::future::ready(Ok(())).boxed(),
            false => self.services.store.commit(None, writes),
        };
        (committed.shared(), Vec::new())
    }

    /// Has the chat take another step after this one.
    pub fn wake_again(&self) {
        self.conversation.inspect(|conversation| conversation.alarms.wake(self.chat));
    }
}
