//! What a commit writes of the working transcript.

use futures::future::{JoinAll, join_all};
use liao_core::{
    bot::Receipt,
    ids::Seq,
    outcome::{Attention, Outcome},
    session::{ChatState, OpenRun},
    store::{StoreError, Write},
};

use super::WorkingTranscript;
use crate::{
    outbox::Committed,
    pipeline::{context::StepContext, triggers},
};

impl WorkingTranscript<'_> {
    /// Commits what the run has done so far. One that `stays_open` goes on after a crash, or at a retry.
    pub async fn commit(&mut self, stays_open: bool) -> Result<(), StoreError> {
        self.queue_commit(stays_open).await?;
        let read = std::mem::take(&mut self.read);
        self.context.flush(&self.run.scope, &read).await;
        Ok(())
    }

    /// Queues one commit of transcript, cursor, state, outcomes and outbox rows. All bookkeeping is done before it
    /// returns, so a run that is cancelled while it waits knows what is stored.
    pub fn queue_commit(&mut self, stays_open: bool) -> Committed {
        let mut writes = self.save_view();
        writes.push(self.save_state(stays_open));
        writes.extend(self.merge_bystanders());
        writes.append(&mut self.writes);
        let mut items = std::mem::take(&mut self.items);
        if !items.is_empty() {
            let sources = self.sources();
            items.iter_mut().for_each(|item| item.sources = sources.clone());
        }
        let (committed, receipts) = self.context.commit_and_send(writes, items);
        self.receipts.extend(receipts);
        committed
    }

    /// Waits for all messages that have been committed, and says what became of each.
    pub fn delivered(&mut self) -> JoinAll<Receipt> {
        join_all(std::mem::take(&mut self.receipts))
    }

    fn save_view(&mut self) -> Vec<Write> {
        let StepContext { chat, services, .. } = self.context;
        let mut writes = Vec::new();
        // Entries are only ever appended, so a view is written anew from where it changed, or else as a whole.
        let changed = self.saved.view.len().saturating_sub(self.unchanged);
        if changed > self.unchanged {
            self.state.view_from = services.next_seq();
            writes.push(Write::DropTranscript { chat: chat.clone(), before: self.state.view_from });
            self.saved.view.clear();
        } else if changed > 0 {
            writes.push(Write::DropLastEntries { chat: chat.clone(), count: changed });
            self.saved.view.truncate(self.unchanged);
        }
        for entry in &self.run.settled_entries()[self.saved.view.len()..] {
            writes.push(Write::Append { chat: chat.clone(), seq: services.next_seq(), entry: entry.clone() });
            self.saved.view.push(entry.clone());
        }
        self.unchanged = self.saved.view.len();
        self.appended.drain(..std::mem::take(&mut self.appended_settled));
        writes
    }

    fn save_state(&mut self, stays_open: bool) -> Write {
        let has_begun = self.run.turns > 0 || !self.progress.said.is_empty();
        let scope = &self.run.scope;
        let open_run = (stays_open && has_begun).then(|| OpenRun {
            authority: scope.authority.clone(),
            turns: self.run.turns,
            triggers: scope.triggers.iter().map(|message| message.seq).collect(),
            ..self.progress.clone()
        });
        self.saved.state = ChatState { open_run, left_out_before: self.run.left_out_before, ..self.state.clone() };
        Write::SaveState { chat: self.context.chat.clone(), state: Box::new(self.saved.state.clone()) }
    }

    /// Talk that was waiting for the gate has now been read, as context of a run that it did not cause.
    fn merge_bystanders(&self) -> Option<Write> {
        let scope = &self.run.scope;
        let came_along = self.read.iter().filter(|message| {
            matches!(message.outcome.attention(), Attention::Due | Attention::Held)
                && scope.triggers.iter().all(|trigger| trigger.seq != message.seq)
        });
        let messages: Vec<_> = came_along.map(|message| message.seq).collect();
        let into = triggers::primary(scope).filter(|_| !messages.is_empty())?.seq;
        Some(self.outcome_write(messages, Outcome::Merged { into, setting: None }))
    }

    pub(super) fn outcome_write(&self, messages: Vec<Seq>, outcome: Outcome) -> Write {
        Write::SetOutcome { chat: self.context.chat.clone(), messages, outcome, run: Some(self.run.id) }
    }
}
