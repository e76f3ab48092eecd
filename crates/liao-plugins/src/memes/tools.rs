//! The four tools.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use liao_core::{
    bot::{Accounts, Clock},
    host::{MediaKind, MediaRef},
    ids::ShortId,
    message::{Attachment, Message, Origin, OutPart, Outgoing, Segment},
    permissions::Rule,
    pipeline::{Scope, Update},
    search::{self, Query},
    store::Log,
    tool::{Denied, Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    collection::Collection,
    pictures,
    postings::{Posting, Postings},
    sticker::{Sticker, clean_description, clean_tags, identify},
};
use crate::fresh_media;

pub const SEND: &str = "send_meme_to_qq";
const MOST_RESULTS: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct ArchiveArgs {
    message_id: ShortId,
    /// A few words
    description: String,
    tags: Vec<String>,
}

pub struct Archive {
    pub collection: Arc<Collection>,
    pub accounts: Arc<dyn Accounts>,
    pub log: Arc<dyn Log>,
    pub clock: Clock,
}

#[async_trait]
impl Tool for Archive {
    type Args = ArchiveArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<ArchiveArgs>("archive_meme", "Keep a message's sticker when it is worth reusing.")
            .kind(ToolKind::Changes)
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        pictures::can_be_sent(&*self.accounts, scope)
    }

    async fn call(&self, scope: &Scope, args: ArchiveArgs) -> anyhow::Result<ToolOutput> {
        let id = args.message_id;
        let description = clean_description(&args.description);
        let tags = clean_tags(&args.tags);
        ensure!(!description.is_empty() && !tags.is_empty(), "give a description and at least one tag");
        let mut message = self.logged(scope, id).await?;
        if let (None, Some(quote)) = (picture_in(&message), message.quote()) {
            message = self.logged(scope, quote.id.short()).await?;
        }
        let picture = picture_in(&message).context("that message has no picture")?;
        if !picture.sticker && !self.collection.settings.allow_photos {
            bail!(Denied("that is a photo, and only stickers can be archived".into()));
        }
        let stored = fresh_media::obtain(&*self.accounts, &*self.collection.media, &scope.chat, picture).await;
        let sticker = Sticker {
            hash: stored.context("cannot get the picture")?.hash,
            description,
            tags,
            chat: scope.chat.clone(),
            sender: message.sender.id.clone(),
            shared: picture.sticker && scope.chat.key.is_group() && message.origin == Origin::Person,
            added: self.clock.now(),
            collected: false,
            edited: false,
            sources: Postings(vec![Posting::of(&message)]),
        };
        let is_new = self.collection.add(&sticker).await?;
        Ok(ToolOutput::new(json!({"hash": sticker.short_hash(), "new": is_new})))
    }
}

/// A message's first sticker, or else its first photo.
fn picture_in(message: &Message) -> Option<&Attachment> {
    let pictures = message.segments.iter().filter_map(|segment| match segment {
        Segment::Media(picture) if picture.kind == MediaKind::Image => Some(picture),
        _ => None,
    });
    pictures.min_by_key(|picture| !picture.sticker)
}

impl Archive {
    /// Only the log is asked: a platform may answer with another chat's message.
    async fn logged(&self, scope: &Scope, id: ShortId) -> anyhow::Result<Message> {
        let message = self.log.message_called(&scope.chat, id).await?;
        let visible = message.filter(|message| message.is_visible());
        visible.with_context(|| format!("there is no message #{id} in this chat"))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchArgs {
    tags: Vec<String>,
}

pub struct Search {
    pub collection: Arc<Collection>,
    pub accounts: Arc<dyn Accounts>,
}

#[async_trait]
impl Tool for Search {
    type Args = SearchArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<SearchArgs>("search_memes_by_tags", "Find stickers when none shown fits.").allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        pictures::can_be_sent(&*self.accounts, scope)
    }

    async fn call(&self, scope: &Scope, args: SearchArgs) -> anyhow::Result<ToolOutput> {
        let wanted = clean_tags(&args.tags).join(" ");
        let mut stickers = self.collection.usable(&scope.chat).await?;
        if !wanted.is_empty() {
            let ranking = search::rank(&Query::new(&wanted), stickers.iter().map(Sticker::words));
            stickers = ranking.pick(&stickers).take(MOST_RESULTS).cloned().collect();
        }
        Ok(ToolOutput::new(stickers.iter().take(MOST_RESULTS).map(Sticker::line).collect::<Value>()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct HashArgs {
    hash: String,
}

pub struct SendMeme {
    pub collection: Arc<Collection>,
    pub accounts: Arc<dyn Accounts>,
}

#[async_trait]
impl Tool for SendMeme {
    type Args = HashArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<HashArgs>(SEND, "Send a sticker when it says it better than words.")
            .kind(ToolKind::Action)
            .only_updates()
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.agent.is_none() && pictures::can_be_sent(&*self.accounts, scope)
    }

    async fn call(&self, scope: &Scope, args: HashArgs) -> anyhow::Result<ToolOutput> {
        let picture = MediaRef {
            hash: identify(&self.collection.usable(&scope.chat).await?, &args.hash)?,
            kind: MediaKind::Image,
        };
        Ok(ToolOutput::doing(Update::Say(Outgoing { reply_to: None, parts: vec![OutPart::Sticker(picture)] })))
    }
}

pub struct Remove {
    pub collection: Arc<Collection>,
    pub accounts: Arc<dyn Accounts>,
}

#[async_trait]
impl Tool for Remove {
    type Args = HashArgs;

    fn spec(&self) -> ToolSpec {
        let spec = ToolSpec::new::<HashArgs>("remove_meme_by_hash", "Delete a kept sticker when asked.");
        spec.kind(ToolKind::Changes).allowed(Rule::ADMIN_IN_PRIVATE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        pictures::can_be_sent(&*self.accounts, scope)
    }

    async fn call(&self, scope: &Scope, args: HashArgs) -> anyhow::Result<ToolOutput> {
        // The operator may open this tool to others, who still reach only what their own chat added.
        let reachable = |sticker: &Sticker| sticker.chat == scope.chat || scope.is_admin_in_private();
        let stickers: Vec<_> = self.collection.all().await?.into_iter().filter(reachable).collect();
        let hash = identify(&stickers, &args.hash)?;
        match scope.is_admin() {
            true => self.collection.bar(&hash).await?,
            false => self.collection.remove(&scope.chat, &hash).await?,
        }
        Ok(ToolOutput::default())
    }
}
