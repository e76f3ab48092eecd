//! Fills in what a message only refers to: the quoted message, names, and whatever its platform must fetch.

use std::time::Duration;

use futures::future::join_all;
use liao_core::{
    erasure::Sources,
    ids::{ChatId, MessageId, UserId},
    message::{Excerpt, Message, Segment},
    platform::{Platform, PlatformError},
    store::{Log, MessageQuery},
};

/// A gateway can leave a look-up unanswered, and the message must not wait long for it.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(3);
const COMPLETION_DEADLINE: Duration = Duration::from_secs(15);
const NAME_DEADLINE: Duration = Duration::from_secs(1);
/// How far back the log is searched for a name before the gateway is asked.
const RECENT_LINES: usize = 50;
const MOST_NAMES: usize = 8;

/// Names only help the model, so they are not looked up for what is merely overheard.
pub fn has_unresolved(message: &Message) -> bool {
    message.segments.iter().any(|segment| match segment {
        Segment::Quote(quote) => quote.original.is_none(),
        Segment::At { name, .. } => name.is_none() && message.addressed,
        _ => false,
    })
}

pub struct References<'a> {
    pub chat: &'a ChatId,
    pub log: &'a dyn Log,
    pub platform: Option<&'a dyn Platform>,
}

impl References<'_> {
    pub async fn resolve(&self, message: &mut Message) {
        let quote = message.segments.iter_mut().find_map(|segment| match segment {
            Segment::Quote(quote) if quote.original.is_none() => Some(quote),
            _ => None,
        });
        if let Some(quote) = quote {
            let (original, sources) = self.quoted(&quote.id).await.unzip();
            message.addressed |= original.as_ref().is_some_and(|original| self.chat.account.is(&original.sender.id));
            message.sources = sources.unwrap_or_default();
            quote.original = original.map(Box::new);
        }
        if let Some(platform) = self.platform {
            // What it has filled in by then stays.
            let _ = tokio::time::timeout(COMPLETION_DEADLINE, platform.complete(&mut message.segments)).await;
        }
        let is_unnamed = |segment: &Segment| matches!(segment, Segment::At { name: None, .. });
        if message.addressed && message.segments.iter().any(is_unnamed) {
            self.name_people(&mut message.segments).await;
        }
    }

    async fn quoted(&self, id: &MessageId) -> Option<(Excerpt, Sources)> {
        let (mut excerpt, sources) = match self.log.message(self.chat, id).await.ok()? {
            // Quoting must not bring back what was taken back, refused or shut out, or what a hook may yet take.
            Some(logged) if !logged.is_visible() => return None,
            Some(logged) => {
                (Excerpt { sender: logged.sender, segments: logged.segments }, Sources::messages([logged.seq]))
            }
            None => (self.fetched(id).await?, Sources::default()),
        };
        excerpt.segments.retain(|segment| !matches!(segment, Segment::Quote(_)));
        Some((excerpt, sources))
    }

    async fn fetched(&self, id: &MessageId) -> Option<Excerpt> {
        let excerpt = within(LOOKUP_DEADLINE, self.platform?.message(&self.chat.key, id)).await?;
        if !self.log.was_erased(self.chat, id, &excerpt.sender.id).await.ok()? {
            return Some(excerpt);
        }
        // A reply to the bot is addressed to it, even if what it said is not shown.
        self.chat.account.is(&excerpt.sender.id).then_some(Excerpt { segments: Vec::new(), ..excerpt })
    }

    async fn name_people(&self, segments: &mut [Segment]) {
        let recent = &self.log.messages(MessageQuery::latest(self.chat, RECENT_LINES)).await.unwrap_or_default();
        let unnamed = segments.iter_mut().filter_map(|segment| match segment {
            Segment::At { user, name: name @ None } => Some(async { *name = self.name_of(user, recent).await }),
            _ => None,
        });
        join_all(unnamed.take(MOST_NAMES).collect::<Vec<_>>()).await;
    }

    async fn name_of(&self, user: &UserId, recent: &[Message]) -> Option<String> {
        if let Some(said) = recent.iter().find(|message| message.sender.id == *user) {
            return Some(said.sender.name.clone());
        }
        Some(within(NAME_DEADLINE, self.platform?.member(self.chat.key.group()?, user)).await?.name)
    }
}

async fn within<T>(deadline: Duration, lookup: impl Future<Output = Result<T, PlatformError>>) -> Option<T> {
    let answer = tokio::time::timeout(deadline, lookup).await.ok()?;
    answer.inspect_err(|error| tracing::debug!("a look-up failed: {error}")).ok()
}
