//! A look at what was written while an unprompted remark was thought up and typed. The model reconsiders at most once
//! in a run, so a busy group costs one more call and still gets the remark.

use std::sync::Arc;

use liao_core::{
    ids::Seq,
    message::{Message, Segment},
    outcome::Outcome,
    session::TalkStats,
    store::StoreError,
    wording::Wording,
};

use super::{context::Unread, filler::has_substance, subject, transcript::WorkingTranscript, triggers};
use crate::outbox::Verdict;

/// What the model is told in place of its call's result.
pub const NOT_SENT: &str = "Not sent: the lines below came first. If it still helps, send it again, changed if need \
    be. If it is answered, taken back or out of place by now, say nothing.";
/// After this many lines the talk has moved on, whatever they say.
const MOVED_ON: usize = 3;

#[derive(Default)]
pub struct SecondLook {
    /// Whether a remark of this run has been withdrawn for the model to reconsider.
    pub has_withdrawn: bool,
}

/// A run that has said nothing, as it must be again if its remark is withdrawn.
pub struct Silent(TalkStats);

impl SecondLook {
    /// Call it before a turn's tools speak. Nothing if what they say goes out as it is.
    pub fn prepare(&self, transcript: &WorkingTranscript) -> Option<Silent> {
        let run = &transcript.run;
        let applies = !self.has_withdrawn
            && transcript.progress.said.is_empty()
            && run.turns < run.scope.options.max_turns
            && !triggers::is_prompted(&run.scope, &transcript.state.talk);
        applies.then(|| Silent(transcript.state.talk.clone()))
    }

    /// Commits the turn, and says what became of each of its messages.
    pub async fn send(
        &mut self,
        transcript: &mut WorkingTranscript<'_>,
        silent: Option<Silent>,
    ) -> Result<Vec<Outcome>, StoreError> {
        let context = transcript.context;
        let held = silent.zip(context.conversation).zip(transcript.items.first());
        let Some(((Silent(talk), conversation), first)) = held else {
            transcript.commit(true).await?;
            return Ok(transcript.delivered().await);
        };
        let subject = subject::likeliest(&transcript.run.scope, &first.message).cloned();
        let words: String = transcript.items.iter().flat_map(|item| item.message.texts()).collect();
        let hold = conversation.outbox.hold(context.chat, transcript.run.id);
        transcript.commit(true).await?;
        let mut delivered = transcript.delivered();
        tokio::select! {
            outcomes = &mut delivered => return Ok(outcomes),
            () = hold.until_due() => {}
        }

        let newer = transcript.newer().await?;
        let is_now_in_shadow = !transcript.shadow.is_on && transcript.belongs_in_shadow();
        if !is_now_in_shadow && !bears_on(&newer, subject.as_deref(), &words) {
            hold.decide(Verdict::Send);
            return Ok(delivered.await);
        }
        hold.decide(Verdict::Withdraw);
        self.has_withdrawn = true;
        transcript.state.talk = talk;
        transcript.progress.said.clear();
        transcript.progress.answered = None;
        transcript.progress.ending = None;
        transcript.admit(newer.asked(), newer);
        Ok(delivered.await)
    }
}

/// Whether the newer lines may change the model's mind about saying `words` on `subject`.
fn bears_on(newer: &Unread, subject: Option<&Message>, words: &str) -> bool {
    let after = subject.map_or(Seq::default(), |subject| subject.seq);
    let is_news = |line: &&Arc<Message>| line.is_from_person() && line.seq > after;
    let lines: Vec<_> =
        newer.messages.iter().filter(is_news).filter(|line| line.addressed || has_substance(line)).collect();
    let topic = Wording::of(&format!("{}\n{words}", subject.map(Message::typed_text).unwrap_or_default()));
    let is_on_topic = |line: &Message| Wording::of(&line.typed_text()).is_found_in(&topic);
    let concerns_subject = |line: &Message| subject.is_some_and(|subject| may_settle(line, subject));
    lines.len() >= MOVED_ON || lines.iter().any(|line| line.addressed || concerns_subject(line) || is_on_topic(line))
}

/// Whether `line` may answer `subject` or take it back. An answer need share no word with its question.
fn may_settle(line: &Message, subject: &Message) -> bool {
    let asker = &subject.sender.id;
    let quoted = line.quote().map(|quote| quote.original.as_ref().map(|original| &original.sender.id));
    let mut aimed_at = line.segments.iter().filter_map(Segment::aimed_at).map(Some).chain(quoted).peekable();
    let is_open = aimed_at.peek().is_none();
    line.sender.id == *asker || aimed_at.any(|person| person == Some(asker)) || (is_open && subject.is_question())
}
