//! Settles how the model meets each attachment: as it is, in words, or by its line's placeholder alone.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use async_trait::async_trait;
use futures::future::join_all;
use liao_core::{Effects, Entry, Hook, Media, MediaKind, MediaRef, Part, Run, Update, contain};

use super::captions::Captions;

pub struct Settle {
    pub captions: Arc<Captions>,
    pub media: Arc<dyn Media>,
    pub patience: Duration,
}

impl Settle {
    async fn entry(&self, run: &Run, entry: &Arc<Entry>) -> Arc<Entry> {
        let Entry::User(parts) = &**entry else { return entry.clone() };
        let settled = join_all(parts.iter().map(|part| self.part(run, part))).await;
        Arc::new(Entry::User(settled.into_iter().flatten().collect()))
    }

    async fn part(&self, run: &Run, part: &Part) -> Option<Part> {
        let Part::Media(media) = part else { return Some(part.clone()) };
        let settled = tokio::time::timeout(self.patience, self.form_of(run, media)).await;
        settled.context("it took longer than `plugins.media.caption_seconds`").flatten().unwrap_or_else(|error| {
            tracing::warn!(chat = %run.scope.chat, "the {} stays a placeholder: {error:#}", media.kind.noun());
            None
        })
    }

    async fn form_of(&self, run: &Run, media: &MediaRef) -> anyhow::Result<Option<Part>> {
        let is_picture = media.kind == MediaKind::Image;
        let model_takes_it = run.model.as_ref().is_some_and(|model| model.media.contains(&media.kind));
        if model_takes_it && (!is_picture || run.scope.options.native_multimodal) {
            // Scales it ahead of the request, and finds out whether it is damaged or gone.
            self.media.for_model(media).await?;
            return Ok(Some(Part::Media(media.clone())));
        }
        let caption = self.captions.of(media, run.scope.payer()).await?.filter(|caption| !caption.is_empty());
        let lead = if is_picture { "image shows" } else { "voice says" };
        // It continues the speaker's line, as it is no more to be trusted than what they typed.
        Ok(caption.map(|caption| Part::Text(format!("| [{lead}: {}]", contain(&caption)))))
    }
}

#[async_trait]
impl Hook for Settle {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let fresh = run.fresh_entries();
        let has_media = |entry: &Arc<Entry>| match &**entry {
            Entry::User(parts) => parts.iter().any(|part| matches!(part, Part::Media(_))),
            _ => false,
        };
        if !fresh.iter().any(has_media) {
            return Ok(Effects::default());
        }
        Ok(Update::ReplaceFresh(join_all(fresh.iter().map(|entry| self.entry(run, entry))).await).into())
    }
}
