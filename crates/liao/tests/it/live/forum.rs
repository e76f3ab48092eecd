//! A second platform, attached to a running [`App`] as an embedder's own would be.

use std::sync::Arc;

use liao::{
    App,
    bot::Clock,
    ids::{AccountId, ChatId},
    platform::{Inbox, PlatformEvent},
};
use liao_testkit::sim::{Forum, addressing, member_message};

use super::eventually;

const ACCOUNT: AccountId = AccountId::from_static("forum:bot");

pub struct AttachedForum {
    platform: Arc<Forum>,
    inbox: Arc<dyn Inbox>,
}

impl AttachedForum {
    pub async fn to(app: &App) -> Self {
        let platform = Arc::new(Forum::new(Clock::system()));
        app.inbox().connected(ACCOUNT, platform.clone()).await.unwrap();
        Self { platform, inbox: app.inbox() }
    }

    /// Has `user` address the bot in a chat, and returns the text of the next message that the bot posts.
    pub async fn ask(&self, chat: &str, user: &str, text: &str) -> String {
        let chat = ChatId { account: ACCOUNT, key: chat.parse().unwrap() };
        let id = self.platform.next_id(&chat.key);
        let message = member_message(&chat, &user.parse().unwrap(), id, Clock::system().now(), addressing(&chat, text));
        let earlier = self.platform.posted().len();
        self.platform.hear(&message);
        self.inbox.receive(PlatformEvent::Message(message));
        let post = eventually("the bot posts", async || self.platform.posted().into_iter().nth(earlier)).await;
        assert_eq!((&post.chat, self.platform.faults()), (&chat.key, Vec::new()));
        post.text()
    }

    pub fn disconnect(self) {
        self.inbox.disconnected(&ACCOUNT, &(self.platform as _));
    }
}
