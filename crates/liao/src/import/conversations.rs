//! Puts another bot's lines into a chat's log, as settled, and the latest of them before the model.

use std::{ops::Range, sync::Arc};

use liao_core::{
    erasure::{Sources, Span},
    ids::Seq,
    message::{Message, Origin, Segment, Sender, clip, speaker_line},
    model::{Entry, estimate_tokens},
    outcome::Outcome,
    settings::Settings,
    store::{Store, Write},
};
use liao_import::{Conversation, Left, Line, Source, Why};
use liao_store::Database;

use super::ledger::Ledger;

const LINES_PER_COMMIT: usize = 1000;
/// The view gets the latest lines up to these bounds, which leave room before compaction. `recall` finds the others.
const VIEW_LINES: usize = 60;
const VIEW_TOKENS: u64 = 6000;
const LINE_CHARS: usize = 3000;
/// How many lines before one of the bot's it may have been made from.
const SEEN_LINES: usize = 20;
/// The view has no lines that name the date.
const TIME_FORMAT: &str = "%Y-%m-%d %H:%M";

/// The lines of a conversation that have yet to be brought.
pub struct Pending {
    conversation: Conversation,
    pub lines: Range<usize>,
}

impl Pending {
    /// None if there are none. From liao's own first line on, the chat's log is liao's, which heard the same talk.
    pub async fn of(
        conversation: Conversation,
        database: &Database,
        ledger: &Ledger,
        left: &mut Vec<Left>,
    ) -> anyhow::Result<Option<Self>> {
        let Conversation { chat, positions, .. } = &conversation;
        let done = ledger.progress(chat);
        let first_own = database.log_after(chat, done, 1).await?.pop().map_or(Seq(i64::MAX), |message| message.seq);
        let lines = positions.partition_point(|seq| *seq <= done)..positions.partition_point(|seq| *seq < first_own);
        if lines.end < positions.len() {
            left.push(Left { what: chat.to_string(), why: Why::Overlap(positions.len() - lines.end) });
        }
        Ok((!lines.is_empty()).then_some(Self { conversation, lines }))
    }

    pub async fn write(
        self,
        store: &dyn Store,
        settings: &Settings,
        source: Source,
        ledger: &Ledger,
        mut advance: impl FnMut(usize),
    ) -> anyhow::Result<()> {
        let Conversation { chat, title, positions, lines, .. } = &self.conversation;
        let mut start = self.lines.start;
        // The last commit is a full one, since the view is made from it.
        for end in (start + 1..=self.lines.end).rev().step_by(LINES_PER_COMMIT).collect::<Vec<_>>().into_iter().rev() {
            let numbered = (start..end).zip(lines(start..end)?);
            let messages: Vec<_> =
                numbered.map(|(place, line)| Arc::new(self.message(place, line, settings, source))).collect();
            let log = |message: &Arc<Message>| Write::Log { message: message.clone(), chat_title: title.clone() };
            let mut writes: Vec<_> = messages.iter().map(log).collect();
            if end == self.lines.end {
                writes.extend(self.continuing(&messages, store, settings).await?);
            }
            writes.push(ledger.advancing(chat, positions[end - 1]));
            store.commit(None, writes).await?;
            advance(end - start);
            start = end;
        }
        Ok(())
    }

    /// None has an outcome that wakes a chat, or an id that a gateway could be asked about.
    fn message(&self, place: usize, line: Line, settings: &Settings, source: Source) -> Message {
        let Conversation { chat, positions, .. } = &self.conversation;
        let seq = positions[place];
        let name = settings.for_chat(&chat.key).names(&settings.bot).name.to_owned();
        let own = Message {
            chat: chat.clone(),
            seq,
            id: None,
            at: line.at,
            sender: Sender { id: chat.account.as_user(), name, ..Sender::default() },
            origin: Origin::Bot,
            segments: vec![Segment::text(line.text)],
            addressed: line.addressed,
            outcome: Outcome::Sent,
            earlier: Vec::new(),
            run: None,
            sources: Sources::default(),
        };
        let Some(sender) = line.sender else {
            let seen = Span::around(positions[place.saturating_sub(SEEN_LINES)..place].iter().copied());
            let sources =
                Sources { seen: seen.into_iter().collect(), reply_to: seen.map(|it| it.1), ..Sources::default() };
            // Without a run it would be taken for the reply to a command.
            return Message { run: Some(seq), sources, ..own };
        };
        let outcome =
            if line.addressed { Outcome::AnsweredBy { bot: source.name().into() } } else { Outcome::NotAddressed };
        Message { sender, origin: Origin::Person, outcome, ..own }
    }

    /// Has the chat go on from `latest`. One that liao has talked in keeps its view, and only learns that it has a past.
    async fn continuing(
        &self,
        latest: &[Arc<Message>],
        store: &dyn Store,
        settings: &Settings,
    ) -> anyhow::Result<Vec<Write>> {
        let Conversation { chat, positions, closed, .. } = &self.conversation;
        let first = positions[self.lines.start];
        let last = positions[self.lines.end - 1];
        let mut state = store.load_chat(chat).await?.state;
        let mut writes = Vec::new();
        let mut shown_from = Seq(last.0 + 1);
        if state.cursor < first && state.view_from < first && state.reset_at < Some(first) {
            if let Some(end_of_closed) = positions[..self.lines.end.min(*closed)].last().filter(|seq| **seq >= first) {
                state.reset_at = Some(*end_of_closed);
                writes.push(Write::DropTranscript { chat: chat.clone(), before: first });
            }
            let shown = fitting(&latest[latest.partition_point(|it| Some(it.seq) <= state.reset_at)..]);
            shown_from = shown.first().map_or(shown_from, |message| message.seq);
            let append = |(seq, entry)| Write::Append { chat: chat.clone(), seq, entry: Arc::new(entry) };
            writes.extend(entries(shown, settings).into_iter().map(append));
            state.cursor = last;
        }
        if positions[self.lines.clone()].iter().any(|seq| Some(*seq) > state.reset_at && *seq < shown_from) {
            state.left_out_before = state.left_out_before.max(Some(shown_from));
        }
        writes.push(Write::SaveState { chat: chat.clone(), state: Box::new(state) });
        Ok(writes)
    }
}

/// The end of `messages` that fits into a view.
fn fitting(messages: &[Arc<Message>]) -> &[Arc<Message>] {
    let mut tokens = 0;
    let fits = |message: &&Arc<Message>| {
        tokens += estimate_tokens(&clip(&message.typed_text(), LINE_CHARS));
        tokens <= VIEW_TOKENS
    };
    &messages[messages.len() - messages.iter().rev().take(VIEW_LINES).take_while(fits).count()..]
}

/// A companion speaks through a tool, so its old lines must not look like answers in plain text.
fn entries(messages: &[Arc<Message>], settings: &Settings) -> Vec<(Seq, Entry)> {
    let mut entries = Vec::new();
    for message in messages {
        if message.origin == Origin::Bot && settings.for_chat(&message.chat.key).policies().plain_text_answers {
            entries.push((message.seq, Entry::assistant(clip(&message.typed_text(), LINE_CHARS))));
            continue;
        }
        let line = message.as_line(speaker_line(message, TIME_FORMAT, &settings.time_zone, LINE_CHARS));
        match entries.last_mut() {
            Some((_, Entry::User(parts))) => parts.push(line),
            _ => entries.push((message.seq, Entry::User(vec![line]))),
        }
    }
    entries
}
