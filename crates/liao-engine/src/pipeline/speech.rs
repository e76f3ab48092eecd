//! What a run says: for tools and hooks, while it streams, and as its answer.

use liao_core::{
    catalogue::{ChatLine, Localize},
    ids::Seq,
    message::{Figure, Message, OutPart, Outgoing},
    outcome::Outcome,
    session::OpenRun,
    store::OutboxItem,
};
use tokio_util::sync::CancellationToken;

use super::{fingerprint::fingerprint, manner::Manner, subject, transcript::WorkingTranscript, triggers};
use crate::{
    compose::{self, AnswerSplitter, Format},
    outbox,
};

/// The most messages that tools and hooks may send in one run.
const MOST_SAID: usize = 12;

pub struct Speech {
    /// What went out before a crash, or from an attempt that then failed, and so must not go out again.
    sent_before: Vec<u64>,
    /// What the latest attempt has streamed.
    answer: AnswerSplitter,
    /// The lines that the run's messages have been about. Only the first message on each may quote it.
    subjects: Vec<Seq>,
    /// Whether the time for typing the next message has been spent on a remark that was withdrawn.
    has_typed: bool,
    /// Cancelled with the run's first message.
    pub spoken: CancellationToken,
}

impl Speech {
    pub fn after(progress: &OpenRun) -> Self {
        Self {
            sent_before: progress.said.clone(),
            answer: AnswerSplitter::default(),
            subjects: Vec::new(),
            has_typed: false,
            spoken: CancellationToken::new(),
        }
    }

    /// All that the run had queued was withdrawn, after the first of it had been typed.
    pub fn start_over(&mut self) {
        self.subjects.clear();
        self.has_typed = true;
    }

    /// Queues a message from a tool or a hook, or says why not.
    pub fn say(&mut self, transcript: &mut WorkingTranscript, message: Outgoing, manner: Manner) -> Result<(), String> {
        let manner = manner.fitting(&message.texts().collect::<String>());
        let queued = transcript.items.len();
        let scope = &transcript.run.scope;
        let talk = &transcript.state.talk;
        let figures: Vec<_> = message.texts().flat_map(|text| figures(transcript, text)).collect();
        let spoken = with_format(transcript, |format| (format.replies_left, format.spoken(message)));
        let (replies_left, messages) = spoken.ok_or("a sub-agent cannot speak in the chat")?;
        if transcript.progress.said.len() >= MOST_SAID {
            return Err(format!("at most {MOST_SAID} messages can be sent at a time"));
        }
        if replies_left == Some(0) && !transcript.progress.said.is_empty() {
            return Err("this platform allows no more replies until someone writes again".into());
        }
        let per_hour = scope.options.talkativeness.unprompted_per_hour as usize;
        let said = talk.unprompted_in_last_hour(transcript.context.services.clock.now()).count();
        if scope.settings.limits.enable && !triggers::is_prompted(scope, talk) && said >= per_hour {
            return Err("you have said enough unprompted for this hour".into());
        }
        if messages.is_empty() {
            return Err("the message is empty".into());
        }
        messages.into_iter().for_each(|message| self.queue(transcript, message, &figures, true));
        set_manner(transcript, queued, manner);
        Ok(())
    }

    pub fn restart_stream(&mut self) {
        let abandoned = std::mem::take(&mut self.answer);
        self.sent_before.extend(abandoned.sent().map(|message| mark_of(&message)));
    }

    /// Sends each chunk as soon as the model has closed it.
    pub fn stream(&mut self, transcript: &mut WorkingTranscript, text: &str) {
        // Only the whole answer shows whether it can be read aloud.
        if Manner::of_answers(transcript) == Manner::Spoken {
            return;
        }
        let begins = self.answer.sent().len() == 0;
        let ready = with_format(transcript, |format| self.answer.feed(text, format)).unwrap_or_default();
        if !ready.is_empty() {
            let figures = figures(transcript, self.answer.written());
            self.queue_answer(transcript, ready, &figures, begins);
            // The outbox awaits this commit. Should it fail, the run's next one fails too.
            drop(transcript.queue_commit(true));
        }
    }

    /// Queues what has not been streamed of the answer.
    pub fn hand_over(&mut self, transcript: &mut WorkingTranscript, answer: &str) {
        let splitter = std::mem::take(&mut self.answer);
        let begins = splitter.sent().len() == 0;
        let manner = Manner::of_answers(transcript).fitting(answer);
        let messages = with_format(transcript, |format| match manner {
            Manner::Typed => splitter.finish(answer, format),
            Manner::Spoken => format.spoken(Outgoing::text(answer)),
        });
        let queued = transcript.items.len();
        let figures = figures(transcript, answer);
        self.queue_answer(transcript, messages.unwrap_or_default(), &figures, begins);
        set_manner(transcript, queued, manner);
    }

    /// The first message of an answer quotes the question, in a group, and carries its outcome.
    fn queue_answer(
        &mut self,
        transcript: &mut WorkingTranscript,
        messages: Vec<Outgoing>,
        figures: &[Figure],
        begins: bool,
    ) {
        for (place, message) in messages.into_iter().enumerate() {
            let first = begins && place == 0;
            let question = triggers::primary(&transcript.run.scope).and_then(|question| question.id_to_quote());
            self.queue(transcript, message.replying_to(question.filter(|_| first)), figures, first);
        }
    }

    /// The outcome of the message that is being answered follows this one's, if it `begins` an answer or does not arrive.
    fn queue(&mut self, transcript: &mut WorkingTranscript, message: Outgoing, figures: &[Figure], begins: bool) {
        self.spoken.cancel();
        let message = unaimed(transcript, message);
        let mark = mark_of(&message);
        if let Some(place) = self.sent_before.iter().position(|&sent| sent == mark) {
            self.sent_before.remove(place);
            return;
        }
        let services = transcript.context.services;
        let quotes_if_late = begins.then(|| self.line_to_quote(transcript, &message)).flatten();
        let question = triggers::primary(&transcript.run.scope).cloned();
        let answers = question.as_ref().map(|question| question.seq);
        let continues = !begins && transcript.progress.answered == answers;
        if let Some(seq) = answers.filter(|_| transcript.progress.answered != answers) {
            transcript.progress.answered = answers;
            transcript.set_outcome(vec![seq], Outcome::Sending);
        }
        transcript.progress.said.push(mark);

        let now = services.clock.now();
        let talk = &mut transcript.state.talk;
        talk.last_spoke = Some(now);
        if !triggers::is_prompted(&transcript.run.scope, talk) {
            talk.count_unprompted(now);
        }
        let typing = compose::typing_time(&message, &transcript.run.scope.options.typing, services.random());
        let shadow = transcript.shadow.is_on;
        transcript.items.push(OutboxItem {
            typing_ms: if std::mem::take(&mut self.has_typed) { 0 } else { typing.as_millis() as u64 },
            figures: compose::figures_in(&message, figures),
            shadow,
            quotes_if_late,
            answers,
            in_reply_to: question.filter(|_| !shadow).and_then(|question| outbox::in_reply_to(&question)),
            continues,
            run: Some(transcript.run.id),
            ..outbox::item(transcript.context.chat, message)
        });
    }

    /// The line that a message should quote if it turns out to be late.
    fn line_to_quote(&mut self, transcript: &WorkingTranscript, message: &Outgoing) -> Option<Seq> {
        let scope = &transcript.run.scope;
        // In private nobody else writes in between, so only time makes an answer late.
        let is_old = |line: &Message| transcript.context.services.clock.since(line.seq.issued_at()) > outbox::LATE;
        if !scope.chat.key.is_group() && !triggers::primary(scope).is_some_and(|line| is_old(line)) {
            return None;
        }
        let find = if transcript.progress.said.is_empty() { subject::likeliest } else { subject::named };
        let line = find(scope, message).filter(|line| !self.subjects.contains(&line.seq))?;
        self.subjects.push(line.seq);
        let is_words = message.parts.iter().all(|part| matches!(part, OutPart::Text(_) | OutPart::At(_)));
        let may_quote = || unaimed(transcript, Outgoing::default().replying_to(line.id.clone())).reply_to.is_some();
        (message.reply_to.is_none() && is_words && may_quote()).then_some(line.seq)
    }
}

/// Applies `manner` to the messages that were queued after the first `queued`.
fn set_manner(transcript: &mut WorkingTranscript, queued: usize, manner: Manner) {
    if manner == Manner::Spoken {
        let payer = transcript.run.scope.payer();
        transcript.items[queued..].iter_mut().for_each(|item| item.aloud = Some(Box::new(payer.clone())));
    }
}

/// Queues one of liao's own short lines. It answers nothing, and takes no time to type.
pub fn notify(transcript: &mut WorkingTranscript, line: &ChatLine) {
    if let Some(question) = triggers::primary(&transcript.run.scope).cloned() {
        notify_about(transcript, &question, line);
    }
}

pub fn notify_about(transcript: &mut WorkingTranscript, question: &Message, line: &ChatLine) {
    if transcript.context.conversation.is_none() {
        return;
    }
    let scope = &transcript.run.scope;
    let message = Outgoing::text(line.localize(scope.settings.bot.language)).replying_to(question.id_to_quote());
    let item = outbox::notice(question, unaimed(transcript, message));
    transcript.items.push(OutboxItem { run: Some(transcript.run.id), ..item });
}

/// Nothing in a conversation that posts nothing.
fn with_format<T>(transcript: &WorkingTranscript, compose: impl FnOnce(&Format) -> T) -> Option<T> {
    let outbox = transcript.context.conversation?.outbox;
    let scope = &transcript.run.scope;
    let question = triggers::primary(scope).and_then(|question| outbox::in_reply_to(question));
    let left = question.and_then(|question| outbox.replies_left(&scope.chat, &question));
    let replies_left = left.map(|left| left.saturating_sub(transcript.items.len()));
    Some(compose(&Format { split: &scope.options.split, capabilities: &outbox.capabilities(), replies_left }))
}

fn figures(transcript: &WorkingTranscript, markdown: &str) -> Vec<Figure> {
    with_format(transcript, |format| format.figures(markdown)).unwrap_or_default()
}

/// The message without the quote and the @ that would make another bot answer it, if the loop guard suspects one.
fn unaimed(transcript: &WorkingTranscript, mut message: Outgoing) -> Outgoing {
    let scope = &transcript.run.scope;
    let Some(conversation) = transcript.context.conversation.filter(|_| scope.settings.limits.enable) else {
        return message;
    };
    let suspects = conversation.loop_guard.suspects(&scope.chat.key, &scope.settings.limits);
    if !scope.triggers.iter().any(|trigger| suspects.contains(&trigger.sender.id)) {
        return message;
    }
    let quoted = scope.triggers.iter().find(|trigger| trigger.id == message.reply_to);
    message.reply_to.take_if(|_| quoted.is_none_or(|quoted| suspects.contains(&quoted.sender.id)));
    message.parts.retain(|part| !matches!(part, OutPart::At(person) if suspects.contains(person)));
    if let Some(OutPart::Text(text)) = message.parts.first_mut() {
        *text = text.strip_prefix(' ').unwrap_or(text).to_owned();
    }
    message
}

/// Quoting and the like aside, so that a chunk is known whether or not it came first.
fn mark_of(message: &Outgoing) -> u64 {
    fingerprint(serde_json::to_string(&message.parts).unwrap_or_default())
}
