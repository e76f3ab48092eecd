//! A second platform, as unlike QQ as a real one may be.

use std::{collections::HashMap, ops::Deref, time::Duration};

use async_trait::async_trait;
use liao_core::{
    Capabilities, ChatKey, Clock, Delivery, GroupId, Incoming, MessageId, OutPart, PartKind, Platform, PlatformError,
    Realm, ReplyQuota, Timestamp, UserId,
};
use parking_lot::Mutex;

use super::RecordingPlatform;

/// A platform of the realm `forum`, with ids that are text, threads, Markdown and a reply quota. Each chat counts its
/// messages for itself, so two chats have the same ids.
///
/// Beyond what a [`RecordingPlatform`] refuses, it refuses an id of another realm or chat, and a reply beyond the quota.
pub struct Forum {
    recorder: RecordingPlatform,
    clock: Clock,
    chats: Mutex<HashMap<ChatKey, Chat>>,
}

#[derive(Default)]
struct Chat {
    ids_given: usize,
    /// When each of the members' messages was written.
    heard: HashMap<MessageId, Timestamp>,
}

impl Forum {
    /// The most characters in a message.
    pub const LONGEST_MESSAGE: usize = 1000;
    /// How many replies a message allows, and for how long.
    pub const QUOTA: ReplyQuota = ReplyQuota { replies: 4, window: Duration::from_secs(300) };

    /// A forum that tells a message's age by `clock`.
    pub fn new(clock: Clock) -> Self {
        let capabilities = Capabilities {
            longest_message: Self::LONGEST_MESSAGE,
            media: &[PartKind::Picture, PartKind::Voice, PartKind::File],
            stand_alone: &[PartKind::Voice],
            reply_quota: Some(Self::QUOTA),
            ..Capabilities::named("Forum")
        };
        Self { recorder: RecordingPlatform::new(capabilities), clock, chats: Mutex::default() }
    }

    /// The realm of its ids.
    pub fn realm() -> Realm {
        "forum".parse().expect("it is a realm's name")
    }

    /// The id for a chat's next message.
    pub fn next_id(&self, chat: &ChatKey) -> MessageId {
        let mut chats = self.chats.lock();
        let chat = chats.entry(chat.clone()).or_default();
        chat.ids_given += 1;
        format!("post.{:032x}", chat.ids_given).parse().expect("any short text is a message id")
    }

    /// Takes note of a member's message, so that it can be quoted and replied to.
    pub fn hear(&self, incoming: &Incoming) {
        if let Some(id) = &incoming.id {
            self.chats.lock().entry(incoming.chat.key.clone()).or_default().heard.insert(id.clone(), incoming.at);
        }
    }

    fn written_at(&self, chat: &ChatKey, id: &MessageId) -> Option<Timestamp> {
        self.chats.lock().get(chat)?.heard.get(id).copied()
    }

    fn broken_rule(&self, delivery: Delivery<'_>) -> Option<&'static str> {
        let Delivery { chat, message, .. } = delivery;
        let mentioned =
            message.parts.iter().filter_map(|part| if let OutPart::At(user) = part { Some(user) } else { None });
        let mut realms = mentioned.chain(chat.person()).map(UserId::realm).chain(chat.group().map(GroupId::realm));
        if realms.any(|realm| realm != Self::realm()) {
            return Some("an id is of another realm");
        }
        let mut posted = self.posted();
        posted.retain(|post| post.chat == *chat);
        let is_here = |id| self.written_at(chat, id).is_some() || posted.iter().any(|post| post.id == *id);
        if !message.reply_to.iter().all(is_here) {
            return Some("the quoted message is not in this chat");
        }
        let cause = delivery.in_reply_to?;
        let replies = posted.iter().filter(|post| post.in_reply_to.as_ref() == Some(cause)).count();
        match self.written_at(chat, cause) {
            None => Some("the message that it replies to is not in this chat"),
            Some(at) if self.clock.since(at) > Self::QUOTA.window => Some("the time for replies is over"),
            Some(_) => (replies >= Self::QUOTA.replies).then_some("the replies are used up"),
        }
    }
}

impl Deref for Forum {
    type Target = RecordingPlatform;

    fn deref(&self) -> &RecordingPlatform {
        &self.recorder
    }
}

#[async_trait]
impl Platform for Forum {
    fn capabilities(&self) -> Capabilities {
        self.recorder.capabilities()
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        match self.broken_rule(delivery) {
            Some(fault) => Err(self.refuse(delivery, fault)),
            None => self.deliver(delivery, self.next_id(delivery.chat)).await,
        }
    }
}
