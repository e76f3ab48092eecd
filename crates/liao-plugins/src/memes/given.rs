//! Takes in another bot's stickers.

use std::{path::Path, sync::Arc};

use liao_core::{
    Timestamp,
    host::{Media, MediaKind},
    ids::ChatId,
    plugin::Kv,
};

use super::{
    collection::Collection,
    settings::MemesSettings,
    sticker::{Sticker, clean_description, clean_tags},
};

/// Adds stickers that every chat may use.
pub struct GivenStickers(Collection);

impl GivenStickers {
    /// `kv` is that of the `memes` plugin.
    pub fn new(kv: Kv, media: Arc<dyn Media>, settings: MemesSettings) -> Self {
        // They are the operator's, whatever chat they are booked to.
        Self(Collection::new(kv, media, MemesSettings { max_per_chat: usize::MAX, ..settings }))
    }

    /// Adds the picture in `file`, unless the collection has it.
    pub async fn add(
        &self,
        file: &Path,
        chat: ChatId,
        description: &str,
        tags: &[String],
        now: Timestamp,
    ) -> anyhow::Result<()> {
        let picture = self.0.media.store(tokio::fs::read(file).await?.into(), MediaKind::Image).await?;
        let sticker = Sticker {
            hash: picture.hash,
            description: clean_description(description),
            tags: clean_tags(tags),
            sender: chat.account.as_user(),
            chat,
            shared: true,
            added: now,
            collected: false,
            edited: false,
            sources: Default::default(),
        };
        self.0.add(&sticker).await.map(drop)
    }
}
