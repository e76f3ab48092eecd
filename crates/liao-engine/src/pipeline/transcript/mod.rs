//! The run's one working copy of its chat. Every change of the view goes through it, so it knows what a commit must
//! write, and a rollback returns to what was last committed.

mod commits;

use std::sync::Arc;

use liao_core::{
    bot::Receipt,
    erasure::Sources,
    ids::Seq,
    message::Message,
    model::{Entry, Reply},
    outcome::Outcome,
    permissions::Authority,
    pipeline::{Run, Scope},
    session::{ChatState, OpenRun},
    store::{OutboxItem, StoreError, StoredChat, Write},
};

use super::{
    context::{StepContext, Unread},
    dates::with_dates,
    left_out,
    order::Crossing,
    shadow::Shadow,
    triggers,
};
use crate::outbox::Post;

pub struct WorkingTranscript<'a> {
    pub context: StepContext<'a>,
    /// The run as hooks see it. Its `view` and `fresh` are changed only by the methods here.
    pub run: Run,
    /// The chat's state as it will be committed next.
    pub state: ChatState,
    /// What a crash must not make the run forget.
    pub progress: OpenRun,
    pub shadow: Shadow,
    /// Go into the next commit.
    pub writes: Vec<Write>,
    pub items: Vec<OutboxItem>,
    /// The chat as it was last committed, and how many of its entries the view still starts with.
    saved: &'a mut StoredChat,
    unchanged: usize,
    /// Messages that have yet to enter the view, those in it that no model has replied to, and those that one has
    /// replied to since the last commit.
    unshown: Vec<Arc<Message>>,
    shown: Vec<Arc<Message>>,
    read: Vec<Arc<Message>>,
    /// The bot's messages that appeared after the first of those that are `shown`.
    crossed: Vec<Post>,
    /// What hooks appended since the last commit, which outlives an abort, and how many of them are no longer fresh.
    appended: Vec<Arc<Entry>>,
    appended_settled: usize,
    /// What hooks have shown the model outside the view.
    cited: Sources,
    receipts: Vec<Receipt>,
}

impl<'a> WorkingTranscript<'a> {
    /// Starts a run, or takes up the one that is open.
    pub fn open(context: StepContext<'a>, saved: &'a mut StoredChat, scope: Scope, heard: Vec<Arc<Message>>) -> Self {
        let mut state = saved.state.clone();
        let wait = state.waiting.take();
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
        let task = scope.options.actor_task_name.clone();
        let run = Run {
            id: context.services.next_seq(),
            heard,
            turns: progress.turns,
            view: saved.view.clone(),
            fresh: 0,
            left_out_before: state.left_out_before,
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
        let mut transcript = Self {
            context,
            run,
            state,
            progress,
            shadow: Shadow::default(),
            writes: Vec::new(),
            items: Vec::new(),
            unchanged: saved.view.len(),
            saved,
            unshown,
            shown: Vec::new(),
            read: Vec::new(),
            crossed: Vec::new(),
            appended: Vec::new(),
            appended_settled: 0,
            cited: Sources::default(),
            receipts: Vec::new(),
        };
        transcript.expose(transcript.state.cursor);
        transcript.shadow.is_on = transcript.belongs_in_shadow();
        // A run in the shadow must not end a wait that someone asked for.
        let talk = &transcript.state.talk;
        transcript.state.waiting = wait.filter(|_| transcript.shadow.is_on && !talk.uninvited && !talk.shadow_wait);
        transcript
    }

    /// Whether nobody asked for the run, and its chat is in shadow mode or has been put into it since.
    pub fn belongs_in_shadow(&self) -> bool {
        let scope = &self.run.scope;
        self.context.conversation.is_some()
            && !triggers::is_prompted(scope, &self.state.talk)
            && (scope.options.shadow || self.context.services.settings().for_chat(&scope.chat.key).shadow)
    }

    /// Takes what the run did in the shadow out of the view, so that no later run takes it for said or done.
    pub fn forget_shadow_calls(&mut self) {
        if let Some(view) = self.shadow.without_calls(&self.run.view) {
            self.rewrite(view);
        }
    }

    /// The chat as it was last committed.
    pub fn saved(&self) -> &StoredChat {
        self.saved
    }

    /// The messages that came during the run. One in the shadow leaves what is addressed to a run that can answer it.
    pub async fn newer(&mut self) -> Result<Unread, StoreError> {
        let mut unread = self.context.unread(&self.run.scope, self.state.cursor).await?;
        let last_heard = self.run.heard.iter().map(|heard| heard.seq).max();
        let is_news = |message: &Message| message.addressed || Some(message.seq) > last_heard;
        unread
            .messages
            .retain(|message| is_news(message) && self.run.heard.iter().all(|heard| heard.seq != message.seq));
        if self.shadow.is_on {
            unread.keep_only_talk();
        }
        if let Some(conversation) = self.context.conversation {
            unread.stop_at_offered(&conversation.outbox.offers);
        }
        Ok(unread)
    }

    /// Takes in messages that came during the run. The rights of the new `triggers` among them narrow the run's.
    pub fn admit(&mut self, triggers: Vec<Arc<Message>>, newer: Unread) {
        let scope = &mut self.run.scope;
        scope.authority =
            Authority::shared(triggers.iter().map(|trigger| trigger.authority()).chain([scope.authority.clone()]));
        scope.triggers.extend(triggers);
        self.run.heard.extend(newer.messages.iter().cloned());
        self.unshown.extend(newer.messages);
    }

    /// Learns which of the bot's messages appeared only after the new lines were written.
    pub async fn find_crossed(&mut self) -> Result<(), StoreError> {
        let first = self.shown.iter().map(|message| message.seq).min();
        if let Some((conversation, first)) = self.context.conversation.zip(first) {
            self.crossed = conversation.outbox.posts_after(self.context.chat, first).await?;
        }
        Ok(())
    }

    /// `view` in the order that members saw, if that is another. New lines stay at the view's end until a model has
    /// replied to them, since hooks and recovery work on them there.
    pub fn in_order(&self, view: &[Arc<Entry>]) -> Option<Vec<Arc<Entry>>> {
        Crossing { run: &self.run, lines: &self.shown, posts: &self.crossed }.in_order(view)
    }

    /// Puts the messages that have yet to be shown into the view.
    pub fn show_unread(&mut self) {
        let messages = std::mem::take(&mut self.unshown);
        if messages.is_empty() {
            return;
        }
        let adapters = self.context.adapters;
        let parts = with_dates(&self.run, adapters.unread.merge(&self.run.scope, &messages));
        self.run.left_out_before = self.run.left_out_before.max(left_out::by_gap(&parts));
        self.push(adapters.prompt.user_prompt(&self.run.scope, parts));
        messages.iter().for_each(|message| self.expose(message.seq));
        self.shown.extend(messages);
    }

    /// Appends an entry that no model has replied to yet.
    pub fn push(&mut self, entry: impl Into<Arc<Entry>>) {
        self.run.view.push(entry.into());
        self.run.fresh += 1;
    }

    pub fn push_for_hook(&mut self, entry: Entry) {
        let entry = Arc::new(entry);
        self.appended.push(entry.clone());
        self.push(entry);
    }

    pub fn replace_fresh(&mut self, entries: Vec<Arc<Entry>>) {
        self.run.view.truncate(self.run.settled_entries().len());
        self.run.fresh = entries.len();
        self.run.view.extend(entries);
    }

    pub fn replace_settled(&mut self, entries: Vec<Arc<Entry>>) {
        let fresh = self.run.fresh_entries().to_vec();
        self.rewrite([entries, fresh].concat());
    }

    /// Replaces the whole view. As many entries at its end are fresh as were before.
    pub fn rewrite(&mut self, view: Vec<Arc<Entry>>) {
        let same = self.run.view.iter().zip(&view).take_while(|(old, new)| old == new).count();
        self.run.left_out_before = self.run.left_out_before.max(left_out::by_rewriting(&self.run.view, &view));
        self.run.fresh = self.run.fresh.min(view.len());
        self.run.view = view;
        self.unchanged = self.unchanged.min(same).min(self.run.settled_entries().len());
    }

    /// Replaces the entry at `place`, or removes it.
    pub fn replace(&mut self, place: usize, entry: Option<Entry>) {
        self.unchanged = self.unchanged.min(place);
        self.run.view.splice(place..=place, entry.map(Arc::new));
    }

    /// Takes a reply into the view, in place of this turn's earlier one if a hook replaces that.
    pub fn accept_reply(&mut self, reply: Reply) {
        let entry = (!reply.said.is_empty()).then(|| Entry::Assistant(reply.said.clone()));
        let earlier = self.run.reply.as_ref().map(|earlier| &earlier.said);
        let is_earlier = |entry: &Arc<Entry>| matches!(&**entry, Entry::Assistant(said) if Some(said) == earlier);
        match earlier.and_then(|_| self.run.view.iter().rposition(is_earlier)) {
            Some(place) => self.replace(place, entry),
            None => {
                self.show_unread();
                if let Some(view) = self.in_order(&self.run.view) {
                    self.rewrite(view);
                }
                self.run.view.extend(entry.map(Arc::new));
                self.run.turns += u32::from(self.run.reply.is_none());
                self.mark_read();
            }
        }
        let answers = self.run.scope.options.policies().plain_text_answers && reply.said.calls.is_empty();
        self.run.answer = Some(reply.said.text.clone()).filter(|text| answers && !text.trim().is_empty());
        self.run.reply = Some(reply);
    }

    /// Makes all of the view part of the next commit.
    pub fn mark_read(&mut self) {
        self.run.fresh = 0;
        self.appended_settled = self.appended.len();
        self.state.cursor = self.shown.iter().map(|message| message.seq).fold(self.state.cursor, Ord::max);
        self.read.append(&mut self.shown);
        self.crossed.clear();
    }

    pub fn cite(&mut self, sources: Sources) {
        sources.from.iter().for_each(|span| self.expose(span.1));
        self.cited = sources.into_seen().and(&self.cited);
    }

    /// What anything that the model says now may have come from.
    pub fn sources(&self) -> Sources {
        Sources::of_view(&self.run.view).and(&self.cited).until(self.context.services.next_seq())
    }

    pub fn set_outcome(&mut self, messages: Vec<Seq>, outcome: Outcome) {
        if !messages.is_empty() {
            self.writes.push(self.outcome_write(messages, outcome));
        }
    }

    /// Returns to the view that was last committed, so that the messages shown since stay unread.
    pub fn roll_back(&mut self, keep_hook_entries: bool) {
        let kept = std::mem::take(&mut self.appended).into_iter().filter(|_| keep_hook_entries);
        self.run.view = self.saved.view.iter().cloned().chain(kept).collect();
        self.run.fresh = 0;
        self.unchanged = self.saved.view.len();
        self.state.cursor = self.saved.state.cursor;
        self.appended_settled = 0;
        self.shown.clear();
        self.read.clear();
    }

    /// Lets an erasure know that the run may hold the message at this position.
    fn expose(&self, seq: Seq) {
        self.context.conversation.inspect(|conversation| conversation.slot.exposure.note(seq));
    }
}
