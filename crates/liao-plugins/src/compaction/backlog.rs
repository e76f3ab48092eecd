//! Messages that had to leave the view while the summariser was failing. They are summarised later, from the log.

use std::{collections::HashSet, sync::Arc};

use liao_core::{
    ids::Seq,
    message::{Message, Origin, speaker_line},
    model::{Entry, Part},
    pipeline::Run,
    store::{Log, MessageQuery, StoreError},
};

/// More than the summaries' share could show. Older ones can still be searched.
const MOST_LINES: usize = 2000;
const LINE_CHARS: usize = 4000;
const TIME_FORMAT: &str = "%m-%d %H:%M";
const NOTICE: &str = "(Some earlier messages have no summary yet.)";

/// The place in `view` of the entry that holds the backlog.
pub(super) fn position(view: &[Arc<Entry>]) -> Option<usize> {
    view.iter().position(|entry| entry.parts().iter().any(|part| matches!(part, Part::Unsummarised { .. })))
}

/// The part that stands for the entries from `start` to `end` of the view, an earlier backlog among them included.
pub(super) fn of(run: &Run, start: usize, end: usize) -> Option<Part> {
    let mut lines: Vec<_> = positions(&run.view[start..end]).collect();
    lines.drain(..lines.len().saturating_sub(MOST_LINES));
    let before = positions(&run.view[end..]).next().unwrap_or(run.id);
    (!lines.is_empty()).then(|| Part::Unsummarised { lines, before, text: NOTICE.into() })
}

fn positions(entries: &[Arc<Entry>]) -> impl Iterator<Item = Seq> {
    entries.iter().flat_map(|entry| entry.parts()).flat_map(|part| match part {
        Part::Line { seq, .. } => std::slice::from_ref(seq).iter().copied(),
        Part::Unsummarised { lines, .. } => lines.iter().copied(),
        _ => [].iter().copied(),
    })
}

/// `entries` with the backlog's messages put back as the log has them now, so that nothing erased returns.
pub(super) async fn restored(log: &dyn Log, run: &Run, entries: &[Arc<Entry>]) -> Result<Vec<Arc<Entry>>, StoreError> {
    let mut restored = Vec::with_capacity(entries.len() + 1);
    let zone = &run.scope.settings.time_zone;
    let as_line = |message: &Message| message.as_line(speaker_line(message, TIME_FORMAT, zone, LINE_CHARS));
    for entry in entries {
        for part in entry.parts() {
            if let Part::Unsummarised { lines, before, .. } = part {
                let messages = read(log, run, lines, *before).await?;
                restored.push(Arc::new(Entry::User(messages.iter().map(as_line).collect())));
            }
        }
        restored.push(entry.clone());
    }
    Ok(restored)
}

/// The messages at `lines` and the bot's answers between them, oldest first.
async fn read(log: &dyn Log, run: &Run, lines: &[Seq], before: Seq) -> Result<Vec<Message>, StoreError> {
    let chat = &run.scope.chat;
    let mut messages = Vec::new();
    for &seq in lines {
        messages.extend(log.message_at(chat, seq).await?);
    }
    messages.retain(Message::is_visible);

    let runs: HashSet<_> = messages.iter().filter_map(|message| message.run).collect();
    let own = MessageQuery {
        speaker: Some(chat.account.as_user()),
        after: lines.first().copied(),
        before: Some(before),
        ..MessageQuery::latest(chat, MOST_LINES)
    };
    let is_answer =
        |message: &Message| message.origin == Origin::Bot && message.run.is_some_and(|run| runs.contains(&run));
    messages.extend(log.messages(own).await?.into_iter().filter(is_answer));
    messages.sort_by_key(|message| message.seq);
    messages.dedup_by_key(|message| message.seq);
    Ok(messages)
}
