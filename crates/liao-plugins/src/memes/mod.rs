//! The `memes` plugin: a collection of stickers that the model keeps, searches and sends.
//!
//! Its key-value store holds each [`Sticker`] under `sticker:all:<hash>` if every chat may use it, or else under
//! `sticker:<account>:<chat key>:<hash>`, with `%3A` for a colon within an id. Deleting such a key removes the sticker
//! at once; its picture is released from the media store at the next start or change of the collection.

mod collection;
mod pictures;
mod prompt;
mod routes;
mod settings;
mod tools;

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use liao_core::{
    erasure::{Erased, Eraser},
    pipeline::{Event, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};
use tokio_util::sync::CancellationToken;

use self::collection::Collection;
pub use self::collection::Sticker;
pub use self::settings::MemesSettings;

/// Keeps stickers.
pub struct Memes {
    settings: MemesSettings,
    closed: CancellationToken,
}

impl Configurable for Memes {
    const NAME: &str = "memes";
    const OFFERS: &[&str] = &["archive_meme", "search_memes_by_tags", "send_meme_to_qq", "remove_meme_by_hash"];
    const ON_BY_DEFAULT: bool = false;
    type Settings = MemesSettings;

    fn new(settings: MemesSettings, _home: &Path) -> anyhow::Result<Self> {
        let most = collection::MOST_STICKERS;
        anyhow::ensure!(settings.max_stickers <= most, "`max_stickers` must be at most {most}");
        anyhow::ensure!(settings.listed <= 100, "`listed` must be at most 100");
        Ok(Self { settings, closed: CancellationToken::new() })
    }
}

#[async_trait]
impl Plugin for Memes {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, kv, host, .. } = context;
        let collection = Arc::new(Collection::new(kv, host.media, self.settings.clone()));
        let tidying = tidy(collection.clone());
        registrar.routes(routes::routes(collection.clone()))?;
        registrar.eraser(EraseStickers(collection.clone()))?;
        registrar.tool(tools::Archive {
            collection: collection.clone(),
            accounts: bot.accounts.clone(),
            log: bot.log.clone(),
            clock: bot.clock,
        })?;
        registrar.tool(tools::Search { collection: collection.clone(), accounts: bot.accounts.clone() })?;
        registrar.tool(tools::SendMeme { collection: collection.clone(), accounts: bot.accounts.clone() })?;
        registrar.tool(tools::Remove { collection: collection.clone(), accounts: bot.accounts.clone() })?;
        registrar.hook(
            "choice",
            Event::BeforeRequest,
            Priority::LOW,
            prompt::StickerSections { collection, accounts: bot.accounts.clone() },
        )?;
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(tidying));
        Ok(())
    }

    async fn close(&self) {
        self.closed.cancel();
    }
}

/// Releases pictures that no sticker needs.
async fn tidy(collection: Arc<Collection>) {
    if let Err(error) = collection.release_unused().await {
        tracing::warn!("cannot release the pictures that no sticker needs: {error:#}");
    }
}

struct EraseStickers(Arc<Collection>);

#[async_trait]
impl Eraser for EraseStickers {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        self.0.erase(erased).await
    }
}
