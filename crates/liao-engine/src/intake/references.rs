//! Fills in what a message only refers to: the quoted message, a merged forward's content, names.

use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use liao_core::{ChatId, ChatKey, Excerpt, Message, MessageId, MessageQuery, PlatformError, Segment, Sources, UserId};

use crate::account::Account;

/// A gateway can leave a look-up unanswered, and the message must not wait long for it.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(3);
const NAME_DEADLINE: Duration = Duration::from_secs(1);
/// How far back the log is searched for a name before the gateway is asked.
const RECENT_LINES: usize = 50;
const MOST_NAMES: usize = 8;
const MOST_FORWARDS: usize = 4;

/// Names only help the model, so they are not looked up for what is merely overheard.
pub fn has_unresolved(message: &Message) -> bool {
    message.segments.iter().any(|segment| match segment {
        Segment::Quote(quote) => quote.original.is_none(),
        Segment::Forward { id, messages } => id.is_some() && messages.is_empty(),
        Segment::At { name, .. } => name.is_none() && message.addressed,
        _ => false,
    })
}

async fn within<T>(deadline: Duration, lookup: impl Future<Output = Result<T, PlatformError>>) -> Option<T> {
    let answer = tokio::time::timeout(deadline, lookup).await.ok()?;
    answer.inspect_err(|error| tracing::debug!("a look-up failed: {error}")).ok()
}

impl Account {
    pub(super) async fn resolve_references(&self, message: &mut Message) {
        let chat = message.chat;
        let quote = message.segments.iter_mut().find_map(|segment| match segment {
            Segment::Quote(quote) if quote.original.is_none() => Some(quote),
            _ => None,
        });
        if let Some(quote) = quote {
            let (original, sources) = self.quoted(chat, quote.id).await.unzip();
            quote.original = original.map(Box::new);
            message.sources = sources.unwrap_or_default();
            message.addressed |= quote.original.as_ref().is_some_and(|original| original.sender.id == self.id);
        }
        self.fetch_forwards(&mut message.segments, &mut { MOST_FORWARDS }).await;
        if message.addressed && message.segments.iter().any(|segment| matches!(segment, Segment::At { name: None, .. }))
        {
            let recent =
                &self.runtime.store.messages(MessageQuery::latest(chat, RECENT_LINES)).await.unwrap_or_default();
            let unnamed = message.segments.iter_mut().filter_map(|segment| match segment {
                Segment::At { user, name: name @ None } => {
                    Some(async { *name = self.name_of(chat, *user, recent).await })
                }
                _ => None,
            });
            join_all(unnamed.take(MOST_NAMES).collect::<Vec<_>>()).await;
        }
    }

    async fn quoted(&self, chat: ChatId, id: MessageId) -> Option<(Excerpt, Sources)> {
        let store = &self.runtime.store;
        let (mut excerpt, sources) = match store.message(chat, id).await.ok()? {
            // Quoting must not bring back what was taken back, refused or shut out, or what a hook may yet take.
            Some(logged) if !logged.is_visible() => return None,
            Some(logged) => {
                (Excerpt { sender: logged.sender, segments: logged.segments }, Sources::messages([logged.seq]))
            }
            None => {
                let (said_in, mut excerpt) = within(LOOKUP_DEADLINE, self.platform()?.message(id)).await?;
                // Ids repeat, so the gateway may know this one from another chat.
                if said_in != Some(chat.key) || store.was_erased(chat, id, excerpt.sender.id).await.ok()? {
                    // A reply to the bot is addressed to it, even if what it said is not shown.
                    if excerpt.sender.id != self.id {
                        return None;
                    }
                    excerpt.segments.clear();
                }
                (excerpt, Sources::default())
            }
        };
        excerpt.segments.retain(|segment| !matches!(segment, Segment::Quote(_)));
        Some((excerpt, sources))
    }

    fn fetch_forwards<'a>(&'a self, segments: &'a mut [Segment], fetches_left: &'a mut usize) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            for segment in segments {
                if let Segment::Forward { id: Some(id), messages } = segment
                    && let ([], 1.., Some(platform)) = (&messages[..], *fetches_left, self.platform())
                {
                    *fetches_left -= 1;
                    *messages = within(LOOKUP_DEADLINE, platform.forward(id)).await.unwrap_or_default();
                }
                for excerpt in segment.excerpts_mut() {
                    self.fetch_forwards(&mut excerpt.segments, fetches_left).await;
                }
            }
        })
    }

    async fn name_of(&self, chat: ChatId, user: UserId, recent: &[Message]) -> Option<String> {
        if let Some(said) = recent.iter().find(|message| message.sender.id == user) {
            return Some(said.sender.name.clone());
        }
        let ChatKey::Group(group) = chat.key else { return None };
        Some(within(NAME_DEADLINE, self.platform()?.member(group, user)).await?.name)
    }
}
