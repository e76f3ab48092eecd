//! Decides how the model meets each attachment: as it is, in words, or as the reason why it cannot.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use async_trait::async_trait;
use futures::future::{join, join_all};
use liao_core::{
    bot::MeteredModels,
    host::{Media, MediaKind, MediaRef, NotShown},
    message::escape_lines,
    model::{Entry, Part, Task},
    pipeline::{Effects, Hook, Run, Update},
};

use super::{
    captions::Captions,
    limits::{room_for_slices, why_not_shown},
};

/// Starts what stands for a tool's attachment, beside which there is no speaker's line to continue.
const FROM_TOOL: &str = "[the tool's ";
/// A picture among this many of the latest entries is too recent for a summary to replace it.
const RECENT_ENTRIES: usize = 4;

pub struct ShowAttachments {
    pub models: Arc<dyn MeteredModels>,
    pub captions: Arc<Captions>,
    pub media: Arc<dyn Media>,
    pub patience: Duration,
}

/// How the model meets one part of a user entry.
enum Form {
    Part(Part),
    Sliced { whole: MediaRef, slices: Vec<MediaRef> },
}

impl ShowAttachments {
    async fn entry(&self, run: &Run, entry: &Arc<Entry>) -> Arc<Entry> {
        let Entry::User(parts) = &**entry else { return entry.clone() };
        let forms = join_all(parts.iter().map(|part| self.form_of(run, part))).await;
        let mut room = run.model.as_deref().map_or(0, room_for_slices);
        let mut settled = Vec::new();
        // Newest first, so that those get the room for slices.
        for form in forms.into_iter().rev() {
            match form {
                Form::Part(part) => settled.push(part),
                Form::Sliced { whole, slices } if slices.len() > room => settled.push(Part::Media(whole)),
                Form::Sliced { slices, .. } => {
                    room -= slices.len();
                    let lead = aside(&format!("one long image in {} overlapping slices", slices.len()));
                    settled.extend(slices.into_iter().rev().map(Part::Media).chain([lead]));
                }
            }
        }
        settled.reverse();
        Arc::new(Entry::User(without_repeat(run, settled)))
    }

    async fn form_of(&self, run: &Run, part: &Part) -> Form {
        let Part::Media(media) = part else { return Form::Part(part.clone()) };
        if !is_shown_as_it_is(&*self.models, run, media) {
            return Form::Part(aside(&self.in_words(run, media).await));
        }
        // Scales it ahead of the request, and finds out whether it is damaged or gone.
        match self.in_time(run, media, async { Ok(self.media.slices(media).await?) }).await {
            Ok(slices) if slices.len() > 1 => Form::Sliced { whole: media.clone(), slices },
            Ok(_) => Form::Part(part.clone()),
            Err(why) => Form::Part(aside(&why.notice(media.kind))),
        }
    }

    async fn in_time<T>(
        &self,
        run: &Run,
        media: &MediaRef,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> Result<T, NotShown> {
        let settled = tokio::time::timeout(self.patience, work).await;
        settled.context("it took longer than `plugins.media.caption_seconds`").flatten().map_err(|error| {
            tracing::warn!(chat = %run.scope.chat, "the {} is not shown: {error:#}", media.kind.noun());
            why_not_shown(&error).unwrap_or(NotShown::NotProcessed)
        })
    }

    /// What `media` shows or says, or why that is not known.
    async fn in_words(&self, run: &Run, media: &MediaRef) -> String {
        let caption = self.in_time(run, media, self.captions.of(media, run.scope.payer())).await;
        match caption.and_then(|caption| caption.ok_or(NotShown::NoModel)) {
            Ok(caption) if media.kind == MediaKind::Image => format!("image shows: {}", escape_lines(&caption)),
            Ok(caption) if caption.is_empty() => "voice has no words".into(),
            Ok(caption) => format!("voice says: {}", escape_lines(&caption)),
            Err(why) => why.notice(media.kind),
        }
    }

    async fn fresh(&self, run: &Run) -> Option<Update> {
        if !fresh_parts(run).any(|part| matches!(part, Part::Media(_))) {
            return None;
        }
        Some(Update::ReplaceFresh(join_all(run.fresh_entries().iter().map(|entry| self.entry(run, entry))).await))
    }

    /// Words for those attachments of the latest tool results that the model cannot take. Results are stored already,
    /// so the words follow them in an entry of their own.
    async fn results(&self, run: &Run) -> Option<Update> {
        if fresh_parts(run).any(|part| matches!(part, Part::Text(text) if text.starts_with(FROM_TOOL))) {
            return None;
        }
        let latest = run.settled_entries().rsplit(|entry| !matches!(**entry, Entry::ToolResult(_))).next()?;
        let mut described = Vec::new();
        for entry in latest {
            let Entry::ToolResult(result) = &**entry else { continue };
            for media in result.attachments.iter().filter(|media| !model_takes(run, media)) {
                described.push(self.in_words(run, media));
            }
        }
        let words = join_all(described).await.into_iter();
        let parts: Vec<_> = words.map(|words| Part::Text(format!("{FROM_TOOL}{words}]"))).collect();
        (!parts.is_empty()).then_some(Update::Append(Entry::User(parts)))
    }
}

/// It continues the speaker's line, as it is no more to be trusted than what they typed.
fn aside(words: &str) -> Part {
    Part::Text(format!("| [{words}]"))
}

/// People quote a picture that was just answered to ask more about it, and it is still in the request.
fn without_repeat(run: &Run, mut parts: Vec<Part>) -> Vec<Part> {
    let is_media = |part: &&Part| matches!(part, Part::Media(_));
    let mut recent = run.settled_entries().iter().rev().take(RECENT_ENTRIES).map(|entry| entry.parts());
    let last_shown = recent.find(|earlier| earlier.iter().any(|part| is_media(&part)));
    if last_shown.is_some_and(|earlier| earlier.iter().filter(is_media).eq(parts.iter().filter(is_media))) {
        parts.retain(|part| !is_media(&part));
        parts.push(aside("the same as was last shown above"));
    }
    parts
}

/// An operator who has set up the `vision` task wants descriptions, unless they say otherwise.
pub(crate) fn is_shown_as_it_is(models: &dyn MeteredModels, run: &Run, media: &MediaRef) -> bool {
    let wants_pictures =
        || run.scope.options.native_multimodal.unwrap_or_else(|| models.model(&Task::Vision).is_none());
    model_takes(run, media) && (media.kind != MediaKind::Image || wants_pictures())
}

fn model_takes(run: &Run, media: &MediaRef) -> bool {
    run.model.as_ref().is_some_and(|model| model.media.contains(&media.kind))
}

fn fresh_parts(run: &Run) -> impl Iterator<Item = &Part> {
    run.fresh_entries().iter().flat_map(|entry| entry.parts())
}

#[async_trait]
impl Hook for ShowAttachments {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let (fresh, results) = join(self.fresh(run), self.results(run)).await;
        Ok(Effects { updates: fresh.into_iter().chain(results).collect(), ..Effects::default() })
    }
}
