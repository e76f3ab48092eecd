//! Collects the stickers that a group keeps using. It works only when one is posted, so an idle chat costs nothing.

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::{
    bot::Bot,
    catalogue::Localize,
    erasure::{Erased, Eraser},
    ids::ChatId,
    message::{Message, Segment},
    pipeline::{MessageHook, Verdict},
    plugin::PluginLoader,
    store::StoreError,
};
use tokio::sync::{Mutex, mpsc};

use super::{
    collection::Collection,
    describe::{Described, describe, seeing_task},
    postings::{Posting, Postings},
    settings::PLUGIN,
    sticker::Sticker,
    tally::Tally,
};
use crate::{catalogue::Line, memory::has_opted_out};

/// How many uses may wait while a sticker is being described. Further ones are not counted.
const MOST_WAITING: usize = 1024;

/// One use of a sticker.
pub struct Sighting {
    chat: ChatId,
    hash: String,
    posting: Posting,
}

/// Passes on each sticker that a member posts, without holding up its message.
pub struct Watcher(mpsc::Sender<Sighting>);

impl Watcher {
    pub fn new() -> (Self, mpsc::Receiver<Sighting>) {
        let (sender, sightings) = mpsc::channel(MOST_WAITING);
        (Self(sender), sightings)
    }
}

#[async_trait]
impl MessageHook for Watcher {
    fn wants(&self, _: &Message) -> bool {
        false
    }

    async fn run(&self, _: &mut Message) -> anyhow::Result<Verdict> {
        Ok(Verdict::Pass)
    }

    fn logged(&self, message: &Message) {
        // Quoting or forwarding a sticker is not using it.
        let sticker = message.segments.iter().find_map(|segment| match segment {
            Segment::Media(picture) if picture.sticker => picture.stored.as_ref(),
            _ => None,
        });
        if let Some(sticker) = sticker.filter(|_| message.chat.key.is_group() && message.is_from_person()) {
            let chat = message.chat.clone();
            let _ = self.0.try_send(Sighting { chat, hash: sticker.hash.clone(), posting: Posting::of(message) });
        }
    }
}

pub struct Collector {
    bot: Arc<Bot>,
    loader: Arc<dyn PluginLoader>,
    collection: Arc<Collection>,
    tally: Tally,
    /// Keeps an erasure from missing the uses that are on their way from the tally to the collection.
    moving: Mutex<()>,
}

impl Collector {
    pub fn new(bot: Arc<Bot>, loader: Arc<dyn PluginLoader>, collection: Arc<Collection>, tally: Tally) -> Self {
        Self { bot, loader, collection, tally, moving: Mutex::default() }
    }

    pub async fn work(self: Arc<Self>, mut sightings: mpsc::Receiver<Sighting>) {
        while let Some(sighting) = sightings.recv().await {
            if let Err(error) = self.count(&sighting).await {
                tracing::warn!(chat = %sighting.chat, "a sticker was not collected: {error:#}");
            }
        }
    }

    async fn count(&self, Sighting { chat, hash, posting }: &Sighting) -> anyhow::Result<()> {
        if !self.bot.settings().for_chat(&chat.key).learn || !self.counts(chat, posting).await? {
            return Ok(());
        }
        if self.collection.find(chat, hash).await?.is_some() {
            return Ok(self.collection.note_use(chat, hash, posting.clone()).await?);
        }
        if self.collection.is_barred(hash).await? {
            return Ok(());
        }
        let candidate = self.tally.count(chat, hash, posting.clone()).await?;
        if !candidate.is_unfit
            && self.enough_of(chat, candidate.postings).await?.is_some()
            && self.collection.would_collect(chat, hash, self.bot.clock.now()).await?
        {
            self.collect(chat, hash).await?;
        }
        Ok(())
    }

    /// Whether a message is still there, and its writer lets the bot learn from them.
    async fn counts(&self, chat: &ChatId, posting: &Posting) -> Result<bool, StoreError> {
        let message = self.bot.log.message_at(chat, posting.seq).await?;
        Ok(message.is_some_and(|message| message.is_visible())
            && !has_opted_out(&self.bot.registry, chat, &posting.sender).await?)
    }

    /// Those of `postings` that still count, if they are enough.
    async fn enough_of(&self, chat: &ChatId, postings: Postings) -> Result<Option<Postings>, StoreError> {
        let times = self.collection.settings.collect_after;
        if !postings.are_enough(times) {
            return Ok(None);
        }
        let mut standing = Postings::default();
        for posting in postings.0 {
            if self.counts(chat, &posting).await? {
                standing.add(posting);
            }
        }
        Ok(standing.are_enough(times).then_some(standing))
    }

    async fn collect(&self, chat: &ChatId, hash: &str) -> anyhow::Result<()> {
        let (description, tags) = match self.describe(chat, hash).await {
            Ok(Described::Fit { description, tags }) => (description, tags),
            Ok(Described::Unfit) => return Ok(self.tally.mark_unfit(chat, hash).await?),
            Ok(Described::Later) => return Ok(()),
            Err(error) => {
                // A failure may have been paid for, so the next try has to be earned anew.
                self.tally.take(chat, hash).await?;
                return Err(error);
            }
        };
        let _alone = self.moving.lock().await;
        let Some(sources) = self.enough_of(chat, self.tally.take(chat, hash).await?).await? else { return Ok(()) };
        let sticker = Sticker {
            hash: hash.into(),
            description,
            tags,
            chat: chat.clone(),
            sender: sources.0[0].sender.clone(),
            shared: false,
            added: self.bot.clock.now(),
            collected: true,
            edited: false,
            sources,
        };
        self.collection.add(&sticker).await.map(drop)
    }

    /// A picture is paid for once, however many groups come to use it.
    async fn describe(&self, chat: &ChatId, hash: &str) -> anyhow::Result<Described> {
        let mut elsewhere = self.collection.all().await?.into_iter();
        if let Some(same) = elsewhere.find(|sticker| sticker.hash == hash && sticker.is_as_collected()) {
            return Ok(Described::Fit { description: same.description, tags: same.tags });
        }
        let task = seeing_task(&self.bot, chat);
        let problem = task.is_none().then(|| Line::NoModelSeesStickers.localize(self.bot.settings().bot.language));
        self.loader.report(PLUGIN, problem);
        match task {
            Some(task) => describe(&self.bot, &*self.collection.media, chat, hash, task).await,
            None => Ok(Described::Later),
        }
    }
}

pub struct EraseStickers(pub Arc<Collector>);

#[async_trait]
impl Eraser for EraseStickers {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        let _alone = self.0.moving.lock().await;
        self.0.tally.erase(erased).await?;
        self.0.collection.erase(erased).await
    }
}
