//! The run's working copy of the transcript, and how a step is committed.

use std::sync::Arc;

use liao_core::{Attention, Entry, Message, Outcome, Part, Reply, Seq, Sources, Step, StoreError, Wait, Write};

use super::Pipeline;
use crate::{erasure::DATE_MARK, outbox::Committed};

/// How the working copy differs from what was last committed.
#[derive(Default)]
pub struct Draft {
    /// Messages in the view that no model has replied to.
    shown: Vec<Arc<Message>>,
    /// Messages that a model has replied to since the last commit.
    read: Vec<Arc<Message>>,
    /// Entries that hooks appended, which outlive an abort.
    appended: Vec<Arc<Entry>>,
    /// This turn's reply in the view.
    reply: Option<Arc<Entry>>,
    replaced_view: bool,
    /// What hooks have shown the model outside the view.
    cited: Sources,
}

impl Draft {
    pub fn has_new_view(&self) -> bool {
        self.replaced_view
    }
}

impl Pipeline<'_> {
    /// Puts the messages that have yet to be shown into the transcript.
    pub(super) fn show_unread(&mut self) {
        let messages = std::mem::take(&mut self.unshown);
        if messages.is_empty() {
            return;
        }
        let (adapters, scope) = (self.context.adapters, &self.run.scope);
        let parts = self.with_dates(adapters.unread.merge(scope, &messages));
        self.push_fresh(Arc::new(adapters.prompt.user_prompt(scope, parts)));
        messages.iter().for_each(|message| self.expose(message.seq));
        self.draft.shown.extend(messages);
    }

    /// Lets an erasure know that the run may hold the message at this position.
    pub(super) fn expose(&self, seq: Seq) {
        self.context.journal.slot().inspect(|slot| slot.exposure.note(seq));
    }

    pub(super) fn cite(&mut self, sources: Sources) {
        sources.from.iter().for_each(|span| self.expose(span.1));
        self.draft.cited = sources.into_seen().and(&self.draft.cited);
    }

    /// What anything that the model says now may have come from.
    pub(super) fn sources(&self) -> Sources {
        Sources::of_view(&self.run.view).and(&self.draft.cited).until(self.context.runtime.next_seq())
    }

    /// Lines show only the time of day, so the date is named where it changes. That leaves the cached prefix alone.
    fn with_dates(&self, parts: Vec<Part>) -> Vec<Part> {
        let mut earlier = self.run.view.iter().rev().flat_map(|entry| entry.parts().iter().rev());
        let mut named = earlier.find(|part| matches!(part, Part::Text(text) if text.starts_with(DATE_MARK))).cloned();
        let mut dated = Vec::with_capacity(parts.len() + 1);
        for part in parts {
            if let Part::Line { seq, .. } = part {
                let message = self.run.heard.iter().find(|message| message.seq == seq);
                let at = message.map_or_else(|| seq.issued_at(), |message| message.at);
                let date = self.run.scope.settings.time_zone.to_datetime(at).strftime("%Y-%m-%d %a");
                let mark = Some(Part::Text(format!("{DATE_MARK}{date} —")));
                if mark != named {
                    named = mark;
                    dated.extend(named.clone());
                }
            }
            dated.push(part);
        }
        dated
    }

    pub(super) fn push_fresh(&mut self, entry: Arc<Entry>) {
        self.run.view.push(entry);
        self.run.fresh += 1;
    }

    pub(super) fn append_for_hook(&mut self, entry: Entry) {
        let entry = Arc::new(entry);
        self.draft.appended.push(entry.clone());
        self.push_fresh(entry);
    }

    pub(super) fn replace_fresh(&mut self, entries: Vec<Arc<Entry>>) {
        self.run.view.truncate(self.run.settled_entries().len());
        self.run.fresh = entries.len();
        self.run.view.extend(entries);
    }

    pub(super) fn replace_view(&mut self, mut entries: Vec<Arc<Entry>>) {
        // A plugin that does not say what its summary was made from has had the whole view to make it from.
        let names_none = |part: &Part| matches!(part, Part::Summary { sources, .. } if *sources == Sources::unknown());
        for entry in entries.iter_mut().filter(|entry| entry.parts().iter().any(names_none)) {
            let Entry::User(parts) = Arc::make_mut(entry) else { continue };
            for part in parts.iter_mut().filter(|part| names_none(part)) {
                if let Part::Summary { sources, .. } = part {
                    *sources = self.sources().into_origin();
                }
            }
        }
        let settled = self.run.settled_entries().len();
        self.run.view.splice(..settled, entries);
        (self.run.overflowed, self.draft.replaced_view) = (false, true);
    }

    /// Takes a reply into the transcript, in place of this turn's earlier one if a hook replaces that.
    pub(super) fn accept_reply(&mut self, reply: Reply) {
        let entry = (!reply.said.is_empty()).then(|| Arc::new(Entry::Assistant(reply.said.clone())));
        let earlier = std::mem::replace(&mut self.draft.reply, entry.clone()).filter(|_| self.run.reply.is_some());
        match earlier.and_then(|earlier| self.run.view.iter().rposition(|entry| Arc::ptr_eq(entry, &earlier))) {
            Some(place) => drop(self.run.view.splice(place..=place, entry)),
            None => {
                self.show_unread();
                self.run.view.extend(entry);
                self.run.turns += u32::from(self.run.reply.is_none());
                self.mark_read();
            }
        }
        let answers = self.run.scope.options.policies().plain_text_answers && reply.said.calls.is_empty();
        self.run.answer = Some(reply.said.text.clone()).filter(|text| answers && !text.trim().is_empty());
        self.run.reply = Some(reply);
    }

    pub(super) fn mark_read(&mut self) {
        self.run.fresh = 0;
        self.state.cursor = self.draft.shown.iter().map(|message| message.seq).fold(self.state.cursor, Ord::max);
        self.draft.read.append(&mut self.draft.shown);
    }

    /// Returns to what was last committed, so that the messages shown since stay unread.
    pub(super) fn roll_back(&mut self, keep_hook_entries: bool) {
        let Draft { appended, .. } = std::mem::take(&mut self.draft);
        let saved = &self.memory.view;
        let kept = appended
            .into_iter()
            .filter(|entry| keep_hook_entries && !saved.iter().any(|saved| Arc::ptr_eq(saved, entry)));
        self.run.view = saved.iter().cloned().chain(kept).collect();
        (self.run.fresh, self.state.cursor) = (0, self.memory.state.cursor);
    }

    /// Leaves the run for an erasure, as a crash would. Its messages stay due. Call it after rolling back.
    pub(super) async fn step_aside(&mut self) -> Result<Step, StoreError> {
        self.save_progress().await?;
        self.context.journal.account().inspect(|account| account.wake(self.run.scope.chat));
        Ok(Step::Wait(Wait::default()))
    }

    /// Commits what the run has done so far, in a way that lets it go on after a crash.
    pub(super) async fn save_progress(&mut self) -> Result<(), StoreError> {
        let committed = self.commit(true);
        self.await_commit(committed).await
    }

    pub(super) async fn await_commit(&mut self, committed: Committed) -> Result<(), StoreError> {
        committed.await?;
        let read = std::mem::take(&mut self.draft.read);
        self.context.flush(&self.run.scope, &read).await;
        Ok(())
    }

    /// Queues one commit of transcript, cursor, state, outcomes and outbox rows. All bookkeeping is done before it
    /// returns, so a run that is cancelled while it waits knows what is stored.
    pub(super) fn commit(&mut self, still_open: bool) -> Committed {
        let (chat, runtime) = (self.run.scope.chat, self.context.runtime);
        let settled = self.run.settled_entries();
        let saved = &self.memory.view;
        let extends_saved =
            settled.len() >= saved.len() && saved.iter().zip(settled).all(|(saved, now)| Arc::ptr_eq(saved, now));
        let mut writes = Vec::new();
        if !extends_saved {
            self.state.view_from = runtime.next_seq();
            writes.push(Write::DropTranscript { chat, before: self.state.view_from });
            self.memory.view.clear();
        }
        let new = &settled[self.memory.view.len()..];
        writes.extend(new.iter().map(|entry| Write::Append { chat, seq: runtime.next_seq(), entry: entry.clone() }));
        self.memory.view.extend_from_slice(new);
        self.draft.replaced_view = false;

        let triggers = &self.run.scope.triggers;
        (self.progress.authority, self.progress.turns) = (self.run.scope.authority.clone(), self.run.turns);
        self.progress.triggers = triggers.iter().map(|message| message.seq).collect();
        let has_begun = self.progress.turns > 0 || !self.progress.said.is_empty();
        self.state.open_run = (still_open && has_begun).then(|| self.progress.clone());
        self.memory.state = self.state.clone();
        writes.push(Write::SaveState { chat, state: Box::new(self.state.clone()) });

        // Talk that was waiting for the gate has now been read, as context of a run that it did not cause.
        let came_along = self.draft.read.iter().filter(|message| {
            matches!(message.outcome.attention(), Attention::Due | Attention::Held)
                && !self.progress.triggers.contains(&message.seq)
        });
        let messages: Vec<_> = came_along.map(|message| message.seq).collect();
        if let (Some(into), false) = (self.primary(), messages.is_empty()) {
            writes.push(Write::SetOutcome {
                chat,
                messages,
                outcome: Outcome::Merged { into: into.seq, setting: None },
                run: Some(self.run.id),
            });
        }
        writes.append(&mut self.writes);
        let mut items = self.speech.take_unsaved();
        if !items.is_empty() {
            let sources = self.sources();
            items.iter_mut().for_each(|item| item.sources = sources.clone());
        }
        let (committed, receipts) = self.context.journal.commit_and_send(writes, items);
        self.speech.expect(receipts);
        committed
    }

    /// The trigger that an answer replies to: the latest from a person, or else the latest.
    pub(super) fn primary(&self) -> Option<&Arc<Message>> {
        let triggers = &self.run.scope.triggers;
        triggers.iter().rfind(|message| message.is_from_person()).or(triggers.last())
    }
}
