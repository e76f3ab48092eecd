//! Unread messages, from the log.

use std::{sync::Arc, time::Duration};

use liao_core::{
    async_trait,
    bot::Clock,
    host::{MediaKind, MediaRef, NotShown},
    ids::Seq,
    message::{Attachment, GAP_MARK, Message, Origin, speaker_line},
    model::Part,
    outcome::{Attention, Outcome},
    pipeline::Scope,
    session::UnreadAdapter,
    store::{Store, StoreError},
};

use crate::limits::MOST_DUE;

const ASKED_CHARS: usize = 20_000;
/// One pasted wall of text must not cost every later request; `recall` has all of it.
const OVERHEARD_CHARS: usize = 600;
/// Enough to tell which of the model's own messages is meant.
const UNDELIVERED_CHARS: usize = 30;
const CALL_MARK: &str = "\n| [said to you]";
const MOST_MEDIA: usize = 6;
/// People post a picture and then ask about it.
const PICTURE_STAYS_TOPIC: Duration = Duration::from_secs(300);

pub struct FromLog {
    pub store: Arc<dyn Store>,
    pub clock: Clock,
}

#[async_trait]
impl UnreadAdapter for FromLog {
    async fn fetch(&self, scope: &Scope, cursor: Seq) -> Result<Vec<Arc<Message>>, StoreError> {
        if scope.agent.is_some() {
            return Ok(Vec::new());
        }
        // One line more than is shown tells whether there is a gap to mark.
        let context = scope.options.history_lines + usize::from(scope.options.history_lines > 0);
        let unread = self.store.unread(&scope.chat, cursor, MOST_DUE, context).await?;
        Ok(unread.into_iter().map(Arc::new).collect())
    }

    fn format_line(&self, scope: &Scope, message: &Message) -> String {
        let line = |chars| speaker_line(message, &scope.options.time_format, &scope.settings.time_zone, chars);
        if let Some(why) = why_undelivered(message) {
            return format!("{}\n| [nobody saw that message of yours: {why}]", line(UNDELIVERED_CHARS));
        }
        // Someone who pastes a text and then asks about it needs it read whole.
        line(if message.addressed || is_from_asker(scope, message) { ASKED_CHARS } else { OVERHEARD_CHARS })
    }

    fn merge(&self, scope: &Scope, messages: &[Arc<Message>]) -> Vec<Part> {
        let mut shown = Vec::new();
        let mut parts = Vec::new();
        let gap = place_of_gap(scope, messages);
        // Newest first, so that those get the room for media.
        for (place, message) in messages.iter().enumerate().rev() {
            if gap == Some(place) {
                parts.push(Part::Text(GAP_MARK.into()));
                continue;
            }
            let wanted = |attachment: &&Attachment| self.needs(scope, message, messages.get(place + 1), attachment);
            parts.extend(media_parts(message.attachments().filter(wanted), &mut shown).into_iter().rev());
            let mark = if is_buried_call(message, &messages[place + 1..]) { CALL_MARK } else { "" };
            parts.push(message.as_line(self.format_line(scope, message) + mark));
        }
        parts.reverse();
        parts
    }
}

impl FromLog {
    /// Whether the run needs to see an attachment. Each one costs a caption or many tokens.
    fn needs(&self, scope: &Scope, message: &Message, next: Option<&Arc<Message>>, attachment: &Attachment) -> bool {
        if message.addressed {
            return true;
        }
        let is_trigger = |message: &Message| scope.triggers.iter().any(|trigger| trigger.seq == message.seq);
        let topical = (is_from_asker(scope, message) || next.is_some_and(|next| next.addressed))
            && self.clock.since(message.at) < PICTURE_STAYS_TOPIC;
        !attachment.sticker && (is_trigger(message) || (topical && attachment.kind != MediaKind::Video))
    }
}

/// What follows a message's line: its media, or why the model does not get them. `shown` has those of later messages.
fn media_parts<'a>(attachments: impl Iterator<Item = &'a Attachment>, shown: &mut Vec<&'a MediaRef>) -> Vec<Part> {
    let shown_later = shown.len();
    let mut parts = Vec::new();
    for attachment in attachments {
        let kind = attachment.kind;
        let notice = match &attachment.stored {
            Some(media) if shown[..shown_later].contains(&media) => format!("the same {} is below", kind.noun()),
            Some(media) if shown.contains(&media) => continue,
            Some(media) if shown.len() < MOST_MEDIA => {
                shown.push(media);
                parts.push(Part::Media(media.clone()));
                continue;
            }
            Some(_) => NotShown::TooMany.notice(kind),
            // Its line has the platform's own transcript.
            None if kind == MediaKind::Audio && attachment.summary.is_some() => continue,
            // Voice and video are fetched only for a model that can use them.
            None if kind != MediaKind::Image => attachment.failure.unwrap_or(NotShown::NoModel).notice(kind),
            None => attachment.failure.unwrap_or(NotShown::NotFetched).notice(kind),
        };
        let notice = Part::Text(format!("| [{notice}]"));
        if parts.last() != Some(&notice) {
            parts.push(notice);
        }
    }
    parts
}

/// Whether a line is addressed although it has no @ or quote to show it, and others have written since.
fn is_buried_call(message: &Message, later: &[Arc<Message>]) -> bool {
    let is_ours = !matches!(message.outcome, Outcome::AnsweredBy { .. } | Outcome::LeftTo { .. });
    is_ours
        && message.is_asked_by_person()
        && !message.is_aimed()
        && later.iter().any(|next| next.sender.id != message.sender.id)
}

/// The oldest line of context, if there are more than may be shown. It stands for all that were not fetched.
fn place_of_gap(scope: &Scope, messages: &[Arc<Message>]) -> Option<usize> {
    let is_context = |message: &Arc<Message>| {
        !matches!(message.outcome.attention(), Attention::Due | Attention::Held)
            && scope.triggers.iter().all(|trigger| trigger.seq != message.seq)
    };
    let is_cut = messages.iter().filter(|message| is_context(message)).count() > scope.options.history_lines;
    messages.iter().position(is_context).filter(|_| is_cut)
}

fn why_undelivered(message: &Message) -> Option<&'static str> {
    match message.outcome {
        _ if message.origin != Origin::Bot => None,
        Outcome::SendFailed { .. } => Some("the platform refused it"),
        Outcome::Blocked => Some("it holds a word that you may not say"),
        Outcome::Muted => Some("you were muted"),
        Outcome::Expired => Some("you were offline"),
        _ => None,
    }
}

fn is_from_asker(scope: &Scope, message: &Message) -> bool {
    scope.triggers.iter().any(|asked| asked.addressed && asked.sender.id == message.sender.id)
}
