//! Fetches attachments at once, since their links expire.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use async_trait::async_trait;
use futures::future::join_all;
use liao_core::{
    bot::{Accounts, Bot, MeteredModels},
    host::{FetchError, Media, MediaError, MediaKind, MediaRef, NotShown},
    ids::ChatId,
    message::{Attachment, Message, Segment},
    model::Task,
    pipeline::{MessageHook, Verdict},
    settings::LiveSettings,
};
use tokio::sync::Semaphore;

use super::limits::why_not_shown;
use crate::fresh_media;

const MAX_PER_MESSAGE: usize = 20;
/// A gateway may answer with the whole file, which the media store's own bound on downloads does not cover.
const GATEWAY_REQUESTS_AT_ONCE: usize = 4;

pub struct FetchAttachments {
    settings: LiveSettings,
    models: Arc<dyn MeteredModels>,
    accounts: Arc<dyn Accounts>,
    media: Arc<dyn Media>,
    patience: Duration,
    gateway_requests: Semaphore,
}

impl FetchAttachments {
    pub fn new(bot: &Bot, media: Arc<dyn Media>, patience: Duration) -> Self {
        Self {
            settings: bot.settings.clone(),
            models: bot.models.clone(),
            accounts: bot.accounts.clone(),
            media,
            patience,
            gateway_requests: Semaphore::new(GATEWAY_REQUESTS_AT_ONCE),
        }
    }

    /// Pictures also serve stickers and the dashboard. Voice and video are of use only to a model that takes them.
    fn is_wanted(&self, chat: &ChatId, attachment: &Attachment) -> bool {
        let actor_takes_it = || {
            let actor = self.models.model(&self.settings.get().for_chat(&chat.key).actor_task_name);
            actor.is_some_and(|actor| actor.media.contains(&attachment.kind))
        };
        attachment.stored.is_none()
            && match attachment.kind {
                MediaKind::Image => true,
                MediaKind::Audio => self.models.model(&Task::Voice).is_some() || actor_takes_it(),
                MediaKind::Video => actor_takes_it(),
            }
    }

    async fn fetch(&self, chat: &ChatId, attachment: &Attachment) -> anyhow::Result<MediaRef> {
        let Some(url) = &attachment.url else { return self.ask_gateway(chat, attachment).await };
        // The link of a voice message often leads to the platform's own codec, which the gateway can convert.
        if attachment.kind == MediaKind::Audio {
            return match self.ask_gateway(chat, attachment).await {
                Err(error) => self
                    .media
                    .download(url, attachment.kind)
                    .await
                    .with_context(|| format!("{error:#}; tried its link instead")),
                converted => converted,
            };
        }
        match self.media.download(url, attachment.kind).await {
            Err(MediaError::Fetch(error @ (FetchError::Failed(_) | FetchError::Refused(_)))) => {
                self.ask_gateway(chat, attachment).await.with_context(|| format!("{error}; asked the gateway instead"))
            }
            downloaded => Ok(downloaded?),
        }
    }

    async fn ask_gateway(&self, chat: &ChatId, attachment: &Attachment) -> anyhow::Result<MediaRef> {
        let _turn = self.gateway_requests.acquire().await?;
        fresh_media::fetch(&*self.accounts, &*self.media, chat, attachment).await
    }
}

#[async_trait]
impl MessageHook for FetchAttachments {
    fn wants(&self, message: &Message) -> bool {
        message.attachments().any(|attachment| self.is_wanted(&message.chat, attachment))
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        let chat = &message.chat;
        let mut wanted = attachments_mut(&mut message.segments);
        wanted.retain(|attachment| self.is_wanted(chat, attachment));
        wanted.iter_mut().skip(MAX_PER_MESSAGE).for_each(|attachment| attachment.failure = Some(NotShown::TooMany));
        let fetches = wanted.into_iter().take(MAX_PER_MESSAGE).map(|attachment| async move {
            let fetched = tokio::time::timeout(self.patience, self.fetch(chat, attachment)).await;
            let fetched = fetched.context("it took longer than `plugins.media.fetch_seconds`").flatten();
            attachment.failure = fetched.as_ref().err().map(|error| {
                tracing::warn!(%chat, "cannot fetch the {}: {error:#}", attachment.kind.noun());
                why_not_shown(error).unwrap_or(NotShown::NotFetched)
            });
            attachment.stored = fetched.ok();
        });
        join_all(fetches.collect::<Vec<_>>()).await;
        Ok(Verdict::Pass)
    }
}

/// Like [`Message::attachments`], to change them.
pub(crate) fn attachments_mut(segments: &mut [Segment]) -> Vec<&mut Attachment> {
    let mut own = Vec::new();
    let mut nested = Vec::new();
    for segment in segments {
        match segment {
            Segment::Media(attachment) => own.push(attachment),
            other => nested.extend(other.excerpts_mut().iter_mut().flat_map(|it| attachments_mut(&mut it.segments))),
        }
    }
    own.append(&mut nested);
    own
}
