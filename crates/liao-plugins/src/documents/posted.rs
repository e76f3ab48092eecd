//! The files in messages.

use liao_core::{
    ids::{ChatId, Seq, ShortId},
    message::{Message, Segment},
    store::{Log, StoreError},
};

/// A file, and the logged message that holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PostedFile {
    pub chat: ChatId,
    pub seq: Seq,
    pub message_id: Option<ShortId>,
    pub name: String,
    /// What the platform knows it by.
    pub handle: Option<String>,
    pub url: Option<String>,
    pub size: Option<u64>,
}

/// The files that a message holds itself or forwards.
pub fn in_message(message: &Message) -> Vec<PostedFile> {
    let own = message.segments.iter().filter(|segment| !matches!(segment, Segment::Quote(_)));
    own.flat_map(|segment| in_segment(message, segment)).collect()
}

/// The files of the message that `message` quotes.
pub async fn quoted_by(message: &Message, log: &dyn Log) -> Result<Vec<PostedFile>, StoreError> {
    let Some(quote) = message.quote() else { return Ok(Vec::new()) };
    let segments = quote.original.iter().flat_map(|original| &original.segments);
    let copied: Vec<_> = segments.flat_map(|segment| in_segment(message, segment)).collect();
    if copied.is_empty() {
        return Ok(copied);
    }
    // The log lacks what was posted before the bot came.
    Ok(match log.message(&message.chat, &quote.id).await? {
        Some(original) if original.is_visible() => in_message(&original),
        Some(_) => Vec::new(),
        None => copied,
    })
}

fn in_segment(message: &Message, segment: &Segment) -> Vec<PostedFile> {
    match segment {
        Segment::File { name, id, url, size } => vec![PostedFile {
            chat: message.chat.clone(),
            seq: message.seq,
            message_id: message.id.as_ref().map(|id| id.short()),
            name: name.clone(),
            handle: id.clone(),
            url: url.clone(),
            size: *size,
        }],
        Segment::Forward { messages, .. } => {
            let inner = messages.iter().flat_map(|excerpt| &excerpt.segments).flat_map(|it| in_segment(message, it));
            // A forward can be made up, so a handle in it could name any chat's file.
            inner.map(|file| PostedFile { handle: None, ..file }).collect()
        }
        _ => Vec::new(),
    }
}
