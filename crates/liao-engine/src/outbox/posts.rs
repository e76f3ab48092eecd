//! When the messages of a chat's runs appeared, so that the lines that crossed them can be put in order.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::atomic::{AtomicI64, Ordering},
};

use jiff::Timestamp;
use liao_core::{
    ids::{ChatId, Seq},
    message::{Message, Origin, Segment, typed_text},
    outcome::Outcome,
    store::{MessageQuery, OutboxItem, Store, StoreError},
};
use parking_lot::Mutex;

const BUCKETS: usize = 1024;
const MOST_POSTS: usize = 48;
const OPENING_CHARS: usize = 32;

/// A message of a run's.
#[derive(Clone, PartialEq, Eq)]
pub struct Post {
    /// When it went on the wire; the end of time while it is queued.
    pub at: Timestamp,
    /// How its text begins, if it has any.
    pub opening: String,
}

pub struct Posts {
    /// Those that are not in the log yet, by their place in the outbox.
    unlogged: Mutex<HashMap<ChatId, Vec<(Seq, Post)>>>,
    /// No chat of a bucket has posted later than this. Most runs learn here that they need not read the log.
    latest: Vec<AtomicI64>,
    hasher: RandomState,
}

impl Posts {
    /// Any chat may have posted until `now`.
    pub fn new(now: Timestamp) -> Self {
        let latest = (0..BUCKETS).map(|_| AtomicI64::new(Seq::at(now).0)).collect();
        Self { unlogged: Mutex::default(), latest, hasher: RandomState::new() }
    }

    pub fn note_queued(&self, item: &OutboxItem) {
        if item.run.is_some() && !item.housekeeping && !item.shadow {
            let post = Post { at: Timestamp::MAX, opening: opening(item.message.texts().next().unwrap_or_default()) };
            self.unlogged.lock().entry(item.chat.clone()).or_default().push((item.id, post));
        }
    }

    pub fn note_sending(&self, item: &OutboxItem, now: Timestamp) {
        let mut unlogged = self.unlogged.lock();
        let mut posts = unlogged.get_mut(&item.chat).into_iter().flatten();
        if let Some((_, post)) = posts.find(|(id, _)| *id == item.id) {
            post.at = now;
            self.bucket(&item.chat).fetch_max(Seq::at(now).0, Ordering::Relaxed);
        }
    }

    /// The message is in the log now, or will never be.
    pub fn note_closed(&self, chat: &ChatId, id: Seq) {
        let mut unlogged = self.unlogged.lock();
        let Some(posts) = unlogged.get_mut(chat) else { return };
        posts.retain(|(other, _)| *other != id);
        if posts.is_empty() {
            unlogged.remove(chat);
        }
    }

    /// Those that appeared after the line at `line` came, or have yet to appear, oldest first.
    pub async fn after(&self, store: &dyn Store, chat: &ChatId, line: Seq) -> Result<Vec<Post>, StoreError> {
        let is_later = |post: &Post| Seq::at(post.at) > line;
        let mut unlogged = Vec::new();
        if let Some(posts) = self.unlogged.lock().get(chat) {
            unlogged.extend(posts.iter().map(|(_, post)| post).filter(|post| is_later(post)).cloned());
        }
        if self.bucket(chat).load(Ordering::Relaxed) <= line.0 {
            return Ok(unlogged);
        }
        let speaker = Some(chat.account.as_user());
        let own = store.messages(MessageQuery { speaker, after: Some(line), ..MessageQuery::latest(chat, MOST_POSTS) });
        let mut posts: Vec<_> = own.await?.iter().rev().filter_map(logged).filter(is_later).collect();
        // One that has just been logged may be in both.
        unlogged.retain(|post| !posts.contains(post));
        posts.extend(unlogged);
        Ok(posts)
    }

    fn bucket(&self, chat: &ChatId) -> &AtomicI64 {
        &self.latest[self.hasher.hash_one(&chat.key) as usize % BUCKETS]
    }
}

fn logged(message: &Message) -> Option<Post> {
    let arrived = matches!(message.outcome, Outcome::Sent | Outcome::SendUnconfirmed);
    let forwarded = message.segments.iter().flat_map(Segment::excerpts).next();
    let text = forwarded.map_or_else(|| message.spoken_or_typed(), |excerpt| typed_text(&excerpt.segments));
    let is_post = arrived && message.origin == Origin::Bot && message.run.is_some();
    is_post.then(|| Post { at: message.at, opening: opening(&text) })
}

fn opening(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(OPENING_CHARS).collect()
}
