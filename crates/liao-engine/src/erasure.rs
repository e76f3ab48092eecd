//! Takes a person out of a chat: first its transcript, then its log.

use std::{collections::HashSet, sync::Arc};

use liao_core::{ChatId, ChatKey, Entry, Erasure, Part, Segment, Seq, StoreError, StoredChat, UserId, Write};

use crate::account::Account;

impl Account {
    /// The log goes last, since it tells which lines hold the person's words. So one that was cut short can be repeated.
    pub async fn erase(&self, chat: ChatId, person: UserId, stored: &mut StoredChat) -> Result<(), StoreError> {
        stored.view = match chat.key == ChatKey::Private(person) {
            true => Vec::new(),
            false => without(&stored.view, person, &self.forwards_of(chat, person, &stored.view).await?),
        };
        let before = self.runtime.next_seq();
        stored.state.view_from = before;
        let append = |entry: &Arc<Entry>| Write::Append { chat, seq: self.runtime.next_seq(), entry: entry.clone() };
        let rest =
            [Write::DropTranscript { chat, before }, Write::SaveState { chat, state: stored.state.clone().into() }];
        self.commit(stored.view.iter().map(append).chain(rest).collect()).await?;
        self.runtime.erase(Erasure::Person(chat, person)).await
    }

    /// The lines of `view` that pass on the person's words. A forward shows only a name, so the log must say whose.
    async fn forwards_of(&self, chat: ChatId, person: UserId, view: &[Arc<Entry>]) -> Result<HashSet<Seq>, StoreError> {
        let passes_on = |segment: &Segment| segment.excerpts().iter().any(|excerpt| excerpt.sender.id == person);
        let mut found = HashSet::new();
        for part in view.iter().flat_map(|entry| entry.parts()) {
            if let Part::Line { seq, .. } = *part
                && let Some(message) = self.runtime.store.message_at(chat, seq).await?
                && message.segments.iter().any(|segment| segment.any(&passes_on))
            {
                found.insert(seq);
            }
        }
        Ok(found)
    }
}

/// The view less what a person said, and less what the model said or looked up in the exchanges that they were part of.
fn without(view: &[Arc<Entry>], person: UserId, forwards: &HashSet<Seq>) -> Vec<Arc<Entry>> {
    let names = |text: &str| UserId::named_in(text).any(|named| named == person);
    let theirs = |part: &Part| match part {
        Part::Line { seq, speaker, text } => *speaker == person || names(text) || forwards.contains(seq),
        Part::Summary { speakers, .. } => speakers.contains(&person),
        Part::Text(text) => names(text),
        Part::Unsummarised { .. } | Part::Media(_) => false,
    };
    let involves = |entry: &Arc<Entry>| match &**entry {
        Entry::User(parts) => parts.iter().any(theirs),
        Entry::Assistant(_) => false,
        Entry::ToolResult(result) => names(&result.content),
    };
    let mut kept = Vec::new();
    for exchange in view.chunk_by(|_, next| !matches!(**next, Entry::User(_))) {
        if !exchange.iter().any(involves) {
            kept.extend_from_slice(exchange);
        } else if let Entry::User(parts) = &*exchange[0] {
            // Pictures and their captions do not say whose they are, so they go too.
            let others = parts.iter().filter(|part| !matches!(part, Part::Text(_) | Part::Media(_)) && !theirs(part));
            kept.push(Arc::new(Entry::User(others.cloned().collect())));
        }
    }
    kept
}
