//! Shows the model what a known sticker shows, where a line would only say `[sticker]`.
//!
//! That is done as lines enter the prompt, not in the log, so that no message keeps a copy of a description which the
//! operator may yet change or remove.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use liao_core::{
    bot::MeteredModels,
    host::MediaRef,
    message::{Attachment, Message, describe, escape_lines},
    model::{Entry, Part},
    pipeline::{Effects, Hook, Run, Update},
    store::StoreError,
};

use super::{collection::Collection, sticker::Sticker};
use crate::media::{attachments_mut, is_shown_as_it_is};

pub struct LabelStickers {
    pub collection: Arc<Collection>,
    pub models: Arc<dyn MeteredModels>,
}

/// Stickers by their hash.
type Known = HashMap<String, Sticker>;

#[async_trait]
impl Hook for LabelStickers {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let parts = run.fresh_entries().iter().flat_map(|entry| entry.parts());
        let messages: Vec<_> = parts.filter_map(|part| message_of(run, part)).collect();
        let known = self.known_in(run, &messages).await?;
        if known.is_empty() {
            return Ok(Effects::default());
        }
        let entries = run.fresh_entries().iter().map(|entry| match &**entry {
            Entry::User(parts) => {
                let parts = parts.iter().filter(|part| !self.would_be_described_again(run, part, &known));
                Arc::new(Entry::User(parts.map(|part| labelled(run, part, &known)).collect()))
            }
            _ => entry.clone(),
        });
        Ok(Update::ReplaceFresh(entries.collect()).into())
    }
}

impl LabelStickers {
    async fn known_in(&self, run: &Run, messages: &[&Message]) -> Result<Known, StoreError> {
        let pictures = messages.iter().flat_map(|message| message.attachments()).filter_map(sticker_picture);
        let mut hashes: Vec<_> = pictures.map(|picture| &picture.hash).collect();
        hashes.sort();
        hashes.dedup();
        let mut known = Known::new();
        for hash in hashes {
            let sticker = self.collection.find(&run.scope.chat, hash).await?;
            known.extend(sticker.filter(|it| it.may_be_shown_in(&run.scope)).map(|it| (hash.clone(), it)));
        }
        Ok(known)
    }

    /// The line has the words already. A model that takes the picture itself still gets it.
    fn would_be_described_again(&self, run: &Run, part: &Part, known: &Known) -> bool {
        let Part::Media(picture) = part else { return false };
        known.get(&picture.hash).is_some_and(|sticker| sticker.collected)
            && !is_shown_as_it_is(&*self.models, run, picture)
    }
}

/// The message that `part` shows, if it holds a sticker.
fn message_of<'a>(run: &'a Run, part: &Part) -> Option<&'a Message> {
    let seq = part.position()?;
    let message = run.heard.iter().find(|message| message.seq == seq)?;
    message.attachments().any(|attachment| attachment.sticker).then_some(message)
}

fn sticker_picture(attachment: &Attachment) -> Option<&MediaRef> {
    attachment.stored.as_ref().filter(|_| attachment.sticker)
}

fn labelled(run: &Run, part: &Part, known: &Known) -> Part {
    let (Part::Line { text, .. }, Some(message)) = (part, message_of(run, part)) else { return part.clone() };
    let mut segments = message.segments.clone();
    for attachment in attachments_mut(&mut segments) {
        if let Some(sticker) = sticker_picture(attachment).and_then(|picture| known.get(&picture.hash)) {
            attachment.summary = Some(sticker.description.clone());
        }
    }
    match text.strip_suffix(&escape_lines(&describe(&message.segments))) {
        Some(header) => message.as_line(format!("{header}{}", escape_lines(&describe(&segments)))),
        // It is labelled already, or was cut short.
        None => part.clone(),
    }
}
