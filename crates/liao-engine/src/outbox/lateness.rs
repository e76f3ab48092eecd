//! An answer that comes late quotes its question.

use std::time::Duration;

use liao_core::{
    ids::{ChatId, MessageId, Seq},
    message::Message,
    store::{MessageQuery, StoreError},
};

use crate::services::Services;

/// After this long an answer is late, even if nobody has written since.
pub const LATE: Duration = Duration::from_secs(60);
/// And so it is after this many lines, even if all are the asker's own.
const LINES_BETWEEN: usize = 4;

/// The id of the message at `question`, if people could no longer tell that it is the one being answered.
pub async fn id_to_quote(services: &Services, chat: &ChatId, question: Seq) -> Result<Option<MessageId>, StoreError> {
    let since = MessageQuery { after: Some(question), ..MessageQuery::latest(chat, LINES_BETWEEN) };
    let mut between = services.store.messages(since).await?;
    let is_long_ago = between.len() == LINES_BETWEEN || services.clock.since(question.issued_at()) > LATE;
    between.retain(Message::is_from_person);
    if between.is_empty() && !is_long_ago {
        return Ok(None);
    }
    let question = services.store.message_at(chat, question).await?.filter(Message::is_visible);
    let Some(question) = question else { return Ok(None) };
    let is_other_talk = |line: &Message| line.addressed || line.sender.id != question.sender.id;
    let is_late = is_long_ago || between.iter().any(is_other_talk);
    Ok(question.id.filter(|_| is_late))
}
