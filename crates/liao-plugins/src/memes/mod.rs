//! The `memes` plugin: a collection of stickers that groups fill by using them, and that the model searches and sends.
//!
//! Its key-value store holds each [`Sticker`] under `sticker:all:<hash>` if every chat may use it, or else under
//! `sticker:<account>:<chat key>:<hash>`, with `%3A` for a colon within an id. Deleting such a key removes the sticker
//! at once and for good; its picture is released from the media store at the next start or change of the collection.

mod collection;
mod collector;
mod describe;
mod given;
mod labels;
mod pictures;
mod postings;
mod prompt;
mod routes;
mod settings;
mod sticker;
mod tally;
mod tools;

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use liao_core::{
    pipeline::{Event, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};
use tokio_util::sync::CancellationToken;

use self::{
    collection::Collection,
    collector::{Collector, EraseStickers, Watcher},
    labels::LabelStickers,
    postings::{LEAST_PEOPLE, MOST_POSTINGS},
    tally::Tally,
};
pub use self::{
    given::GivenStickers,
    postings::{Posting, Postings},
    settings::MemesSettings,
    sticker::Sticker,
};

/// Keeps stickers.
pub struct Memes {
    settings: MemesSettings,
    closed: CancellationToken,
}

impl Configurable for Memes {
    const NAME: &str = settings::PLUGIN;
    const OFFERS: &[&str] = &["archive_meme", "search_memes_by_tags", "send_meme_to_qq", "remove_meme_by_hash"];
    const ON_BY_DEFAULT: bool = false;
    type Settings = MemesSettings;

    fn new(settings: MemesSettings, _home: &Path) -> anyhow::Result<Self> {
        let most = collection::MOST_STICKERS;
        anyhow::ensure!(settings.max_stickers <= most, "`max_stickers` must be at most {most}");
        anyhow::ensure!(settings.listed <= 100, "`listed` must be at most 100");
        let can_be_counted =
            settings.collect_after == 0 || (LEAST_PEOPLE..=MOST_POSTINGS).contains(&settings.collect_after);
        anyhow::ensure!(can_be_counted, "`collect_after` must be 0, or between {LEAST_PEOPLE} and {MOST_POSTINGS}");
        Ok(Self { settings, closed: CancellationToken::new() })
    }
}

#[async_trait]
impl Plugin for Memes {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, kv, host, loader } = context;
        let collection = Arc::new(Collection::new(kv.clone(), host.media, self.settings.clone()));
        let tidying = tidy(collection.clone());
        registrar.routes(routes::routes(collection.clone()))?;
        let collector = Arc::new(Collector::new(bot.clone(), loader, collection.clone(), Tally::new(kv)));
        registrar.eraser(EraseStickers(collector.clone()))?;
        // After new messages have entered the view, and before their pictures are described.
        let label = LabelStickers { collection: collection.clone(), models: bot.models.clone() };
        registrar.hook("labels", Event::TurnStart, Priority::LOW, label)?;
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
        if self.settings.collect_after > 0 {
            let (watcher, sightings) = Watcher::new();
            registrar.message_hook("watch", Priority::NORMAL, watcher)?;
            tokio::spawn(self.closed.clone().run_until_cancelled_owned(collector.work(sightings)));
        }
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
