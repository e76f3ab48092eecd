//! Messages that wait for someone to write, on a platform that allows only replies. Each is a line of the log, which
//! holds its words, and a row of the outbox without them. No task waits for it.

use std::collections::{HashMap, VecDeque};

use liao_core::{
    host::MediaKind,
    ids::{ChatKey, Seq},
    message::{Attachment, Captioned, Message, OutFile, OutPart, Outgoing, Segment},
    platform::{InReplyTo, Recent},
    store::OutboxItem,
};
use parking_lot::Mutex;

/// Beyond this many in a chat, the oldest is given up.
const MOST_WAITING: usize = 10;
const MOST_CHATS: usize = 1024;

pub struct Postponed {
    waiting: Mutex<HashMap<ChatKey, VecDeque<OutboxItem>>>,
    /// Each chat's latest message, which may still allow a reply.
    latest: Recent<ChatKey, InReplyTo>,
}

impl Default for Postponed {
    fn default() -> Self {
        Self { waiting: Mutex::default(), latest: Recent::new(MOST_CHATS) }
    }
}

impl Postponed {
    pub fn hear(&self, message: &Message) {
        if let Some(id) = message.id.clone() {
            self.latest.put(message.chat.key.clone(), InReplyTo { id, at: message.at });
        }
    }

    pub fn latest(&self, chat: &ChatKey) -> Option<InReplyTo> {
        self.latest.get(chat)
    }

    /// Adds a row, and returns the one that has to make room for it.
    pub fn park(&self, row: OutboxItem) -> Option<OutboxItem> {
        let mut waiting = self.waiting.lock();
        let rows = waiting.entry(row.chat.key.clone()).or_default();
        rows.insert(rows.partition_point(|other| other.id < row.id), row);
        (rows.len() > MOST_WAITING).then(|| rows.pop_front()).flatten()
    }

    /// The chat's oldest row, if there is one and it `may_go`.
    pub fn take_if(&self, chat: &ChatKey, may_go: impl FnOnce() -> bool) -> Option<OutboxItem> {
        let mut waiting = self.waiting.lock();
        let rows = waiting.get_mut(chat)?;
        let row = rows.pop_front_if(|_| may_go());
        if rows.is_empty() {
            waiting.remove(chat);
        }
        row
    }
}

/// Whether the log and a row can hold all of it.
pub fn can_wait(message: &Outgoing) -> bool {
    !message.parts.iter().any(|part| matches!(part, OutPart::Forward(_)))
}

/// The row that stands for `item`, whose line is at `line`. The log has a file's name, and the row its hash.
pub fn row(item: &OutboxItem, line: Seq) -> OutboxItem {
    let nameless = |file: &OutFile| OutPart::File(OutFile { name: String::new(), hash: file.hash.clone() });
    OutboxItem {
        message: Outgoing { reply_to: None, parts: files_of(&item.message).map(nameless).collect() },
        figures: Vec::new(),
        typing_ms: 0,
        in_reply_to: None,
        marked: false,
        timer: None,
        quotes_if_late: None,
        postponed: Some(line),
        ..item.clone()
    }
}

fn files_of(message: &Outgoing) -> impl Iterator<Item = &OutFile> {
    message.parts.iter().filter_map(|part| if let OutPart::File(file) = part { Some(file) } else { None })
}

/// The message that a line of the bot's and its row stand for. Nothing if the line has been erased.
pub fn message_of(line: Message, row: &OutboxItem) -> Option<Outgoing> {
    let mut files = files_of(&row.message);
    let part = |segment| match segment {
        Segment::File { name, .. } => Some(OutPart::File(OutFile { name, hash: files.next()?.hash.clone() })),
        Segment::Text { text } => Some(OutPart::Text(text)),
        Segment::At { user, .. } => Some(OutPart::At(user)),
        Segment::Media(Attachment { stored: Some(media), summary, sticker, .. }) => Some(match (summary, media.kind) {
            (Some(words), _) => OutPart::Captioned(Captioned { media, words }),
            (None, MediaKind::Image) if sticker => OutPart::Sticker(media),
            (None, MediaKind::Image) => OutPart::Image(media),
            (None, MediaKind::Audio) => OutPart::Voice(media),
            (None, MediaKind::Video) => OutPart::Video(media),
        }),
        _ => None,
    };
    let reply_to = line.quote().map(|quote| quote.id.clone());
    let parts: Vec<_> = line.segments.into_iter().filter_map(part).collect();
    (!parts.is_empty()).then_some(Outgoing { reply_to, parts })
}
