//! A second platform, as unlike QQ as a real one may be.

use std::{collections::HashMap, ops::Deref, time::Duration};

use async_trait::async_trait;
use liao_core::{
    Timestamp,
    bot::Clock,
    ids::{ChatKey, GroupId, MessageId, Realm, UserId},
    message::OutPart,
    platform::{Capabilities, Delivery, Incoming, PartKind, Platform, PlatformError, ReplyQuota},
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

#[cfg(test)]
mod tests {
    use liao_core::{
        host::{MediaKind, MediaRef},
        ids::{AccountId, ChatId, Seq, ThreadId},
        message::Outgoing,
    };

    use super::*;
    use crate::sim::member_message;

    const LIN: UserId = UserId::from_static("forum:lin");

    fn thread(name: &'static str) -> ChatKey {
        ChatKey::Thread(GroupId::from_static("forum:lounge"), ThreadId::from_static(name))
    }

    fn write(forum: &Forum, key: &ChatKey, age: Duration) -> MessageId {
        let chat = ChatId { account: AccountId::from_static("forum:bot"), key: key.clone() };
        let id = forum.next_id(key);
        forum.hear(&member_message(&chat, &LIN, id.clone(), forum.clock.now() - age, Vec::new()));
        id
    }

    async fn takes(forum: &Forum, chat: &ChatKey, message: &Outgoing, in_reply_to: Option<&MessageId>) -> bool {
        forum
            .send(Delivery { chat, message, is_markdown: true, figures: &[], outbox_id: Seq(1), in_reply_to })
            .await
            .is_ok()
    }

    #[tokio::test]
    async fn it_refuses_what_it_cannot_show_and_ids_from_elsewhere() {
        let forum = Forum::new(Clock::system());
        let elsewhere = write(&forum, &thread("other"), Duration::ZERO);
        let media = MediaRef { hash: String::new(), kind: MediaKind::Audio };
        let of = |parts| Outgoing { reply_to: None, parts };
        let refused = [
            Outgoing::text("字".repeat(Forum::LONGEST_MESSAGE + 1)),
            of(vec![OutPart::Video(media.clone())]),
            of(vec![OutPart::Voice(media), OutPart::At(LIN)]),
            of(vec![OutPart::Forward(vec!["a".into()])]),
            of(vec![OutPart::At(UserId::onebot(20000))]),
            Outgoing::text("a").replying_to(Some(elsewhere.clone())),
        ];
        for message in &refused {
            assert!(!takes(&forum, &thread("here"), message, None).await, "{message:?}");
        }
        let longest = Outgoing::text("字".repeat(Forum::LONGEST_MESSAGE));
        assert!(!takes(&forum, &thread("here"), &longest, Some(&elsewhere)).await);
        assert!(!takes(&forum, &ChatKey::Private(UserId::onebot(20000)), &longest, None).await);
        assert!(takes(&forum, &thread("here"), &longest, None).await);
        assert_eq!(forum.faults().len(), refused.len() + 2);
    }

    #[tokio::test]
    async fn it_refuses_a_reply_beyond_the_quota_or_the_window() {
        let forum = Forum::new(Clock::system());
        let chat = thread("here");
        let message = Outgoing::text("a");
        let fresh = write(&forum, &chat, Duration::ZERO);
        for n in 0..=Forum::QUOTA.replies {
            assert_eq!(takes(&forum, &chat, &message, Some(&fresh)).await, n < Forum::QUOTA.replies);
        }
        let old = write(&forum, &chat, Forum::QUOTA.window + Duration::from_secs(1));
        assert!(!takes(&forum, &chat, &message, Some(&old)).await);
    }
}
