//! What a run says: for tools and hooks, while it streams, and as its answer.

use std::collections::VecDeque;

use liao_core::{Event, OpenRun, OutPart, OutboxItem, Outcome, Outgoing, Receipt, Write};

use super::{Pipeline, fingerprint, is_own_doing};
use crate::outbox::{answer::AnswerSplitter, speech};

/// The most messages that tools and hooks may send in one run.
const MOST_SAID: usize = 12;

#[derive(Default)]
pub struct Speech {
    /// Goes into the next commit.
    unsaved: Vec<OutboxItem>,
    receipts: VecDeque<Receipt>,
    /// What went out before a crash, or from an attempt that then failed, and so must not go out again.
    sent_before: Vec<u64>,
    /// What the latest attempt has streamed.
    answer: AnswerSplitter,
}

impl Speech {
    pub fn after(progress: &OpenRun) -> Self {
        Self { sent_before: progress.said.clone(), ..Self::default() }
    }

    pub fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub fn unsaved(&self) -> usize {
        self.unsaved.len()
    }

    pub fn take_unsaved(&mut self) -> Vec<OutboxItem> {
        std::mem::take(&mut self.unsaved)
    }

    /// Keeps what has yet to be committed from setting any message's outcome.
    pub fn answer_nothing(&mut self) {
        self.unsaved.iter_mut().for_each(|item| item.answers = None);
    }

    pub fn expect(&mut self, receipts: Vec<Receipt>) {
        self.receipts.extend(receipts);
    }

    /// Waits for all that has been committed, and says what became of each message.
    pub async fn delivered(&mut self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        while let Some(receipt) = self.receipts.pop_front() {
            outcomes.push(receipt.await);
        }
        outcomes
    }
}

/// Quoting and the like aside, so that a chunk is known whether or not it came first.
fn mark_of(message: &Outgoing) -> u64 {
    fingerprint(serde_json::to_string(&message.parts).unwrap_or_default())
}

/// Removes one occurrence of `mark`, if there is one.
fn take(marks: &mut Vec<u64>, mark: u64) -> bool {
    marks.iter().position(|&other| other == mark).map(|place| marks.remove(place)).is_some()
}

impl Pipeline<'_> {
    /// Queues a message from a tool or a hook, or says why not.
    pub(super) fn say(&mut self, message: Outgoing) -> Result<(), String> {
        let scope = &self.run.scope;
        if scope.agent.is_some() {
            return Err("a sub-agent cannot speak in the chat".into());
        }
        if self.progress.said.len() >= MOST_SAID {
            return Err(format!("at most {MOST_SAID} messages can be sent at a time"));
        }
        let per_hour = scope.options.talkativeness.unprompted_per_hour as usize;
        let said = self.state.talk.unprompted_in_last_hour(self.context.runtime.clock).count();
        if scope.settings.limits.enable && !self.is_prompted() && said >= per_hour {
            return Err("you have said enough unprompted for this hour".into());
        }
        let messages = speech::spoken(message, &self.run.scope.options.split);
        if messages.is_empty() {
            return Err("the message is empty".into());
        }
        messages.into_iter().for_each(|message| self.queue(message, true));
        Ok(())
    }

    /// Coming back to something that nobody asked for is no more prompted than that was.
    pub(super) fn is_prompted(&self) -> bool {
        self.run
            .scope
            .triggers
            .iter()
            .any(|message| message.addressed && !(self.state.talk.uninvited && is_own_doing(message)))
    }

    /// The outcome of the message that is being answered follows this one's, if it `begins` an answer or does not arrive.
    fn queue(&mut self, message: Outgoing, begins: bool) {
        let message = self.unaimed(message);
        let mark = mark_of(&message);
        if take(&mut self.speech.sent_before, mark) {
            return;
        }
        let (runtime, chat, run) = (self.context.runtime, self.run.scope.chat, Some(self.run.id));
        let answers = self.primary().map(|message| message.seq);
        let continues = !begins && self.progress.answered == answers;
        if let Some(seq) = answers.filter(|_| self.progress.answered != answers) {
            self.progress.answered = answers;
            self.writes.push(Write::SetOutcome { chat, messages: vec![seq], outcome: Outcome::Sending, run });
        }
        let (now, prompted) = (runtime.clock.now(), self.is_prompted());
        self.state.talk.last_spoke = Some(now);
        if !prompted {
            self.state.talk.unprompted = self.state.talk.unprompted_in_last_hour(runtime.clock).chain([now]).collect();
        }
        self.progress.said.push(mark);
        let typing_ms =
            speech::typing_time(&message, &self.run.scope.options.typing, runtime.random()).as_millis() as u64;
        self.speech.unsaved.push(OutboxItem {
            typing_ms,
            answers,
            continues,
            run,
            ..runtime.plain_item(chat, message)
        });
    }

    /// The message without the quote and the @ that would make another bot answer it, if the loop guard suspects one.
    fn unaimed(&self, mut message: Outgoing) -> Outgoing {
        let scope = &self.run.scope;
        let Some(account) = self.context.journal.account().filter(|_| scope.settings.limits.enable) else {
            return message;
        };
        let suspects = account.loop_guard.suspects(scope.chat.key, &scope.settings.limits);
        if !scope.triggers.iter().any(|trigger| suspects.contains(&trigger.sender.id)) {
            return message;
        }
        let quoted = scope.triggers.iter().find(|trigger| trigger.id == message.reply_to);
        message.reply_to = message.reply_to.filter(|_| quoted.is_some_and(|it| !suspects.contains(&it.sender.id)));
        message.parts.retain(|part| !matches!(part, OutPart::At(person) if suspects.contains(person)));
        if let Some(OutPart::Text(text)) = message.parts.first_mut() {
            *text = text.strip_prefix(' ').unwrap_or(text).to_owned();
        }
        message
    }

    /// The first message of an answer quotes the question, in a group, and carries its outcome.
    fn queue_answer(&mut self, messages: Vec<Outgoing>, begins: bool) {
        for (place, message) in messages.into_iter().enumerate() {
            let first = begins && place == 0;
            let question = self.primary().and_then(|question| question.id_to_quote()).filter(|_| first);
            let is_forward = matches!(message.parts[..], [OutPart::Forward(_)]);
            self.queue(message.replying_to(question.filter(|_| !is_forward)), first);
        }
    }

    pub(super) fn restart_stream(&mut self) {
        let abandoned = std::mem::take(&mut self.speech.answer);
        self.speech.sent_before.extend(abandoned.sent().map(|message| mark_of(&message)));
    }

    /// Sends each chunk as soon as the model has closed it, unless a guard must see the whole answer first.
    pub(super) fn stream(&mut self, text: &str) {
        let options = self.run.scope.options.clone();
        let judges_answers =
            |event| matches!(event, Event::Request | Event::AfterRequest | Event::TurnEnd | Event::AgentEnd);
        let guarded = self.components.hooks.iter().any(|hook| hook.item.1.guard && judges_answers(hook.item.0));
        if guarded || !options.policies().plain_text_answers || self.run.scope.agent.is_some() {
            return;
        }
        let begins = self.speech.answer.sent().len() == 0;
        let ready = self.speech.answer.feed(text, &options.split);
        if !ready.is_empty() {
            self.queue_answer(ready, begins);
            // The outbox awaits this commit. Should it fail, the run's next one fails too.
            drop(self.commit(true));
        }
    }

    /// Queues what has not been streamed of the answer.
    pub(super) fn hand_over(&mut self, answer: &str) {
        let splitter = std::mem::take(&mut self.speech.answer);
        let begins = splitter.sent().len() == 0;
        self.queue_answer(splitter.finish(answer, &self.run.scope.options.split), begins);
    }

    /// Queues one of liao's own short lines. It answers nothing, and takes no time to type.
    pub(super) fn notify(&mut self, text: &str) {
        let chat = self.run.scope.chat;
        let question = self.primary().and_then(|question| question.id_to_quote());
        let item = self.context.runtime.notice_item(chat, self.unaimed(Outgoing::text(text).replying_to(question)));
        self.speech.unsaved.push(OutboxItem { run: Some(self.run.id), ..item });
    }
}
