//! What is kept about one person, across their chats.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::{BoxFuture, join_all};
use liao_core::{Bot, ChatId, Erased, Eraser, KeptNote, Message, Notes, Origin, StoreError, UserId, async_trait};

use super::notebook::{Notebook, concerns};

#[derive(Clone)]
pub(super) struct Records {
    pub(super) bot: Arc<Bot>,
    pub(super) notebook: Arc<Notebook>,
}

impl Records {
    /// The chats in which the sender of `message` has messages or notes. A made-up id is theirs in one chat only.
    async fn chats(&self, message: &Message, person: &UserId) -> Result<BTreeSet<ChatId>, StoreError> {
        let mut chats = BTreeSet::from([message.chat.clone()]);
        if message.origin == Origin::Person && !message.chat.account.is_local() {
            let (written, noted) = (self.bot.directory.chats_of(person).await?, self.notebook.chats_of(person).await?);
            chats.extend(written.into_iter().chain(noted).filter(|chat| !chat.account.is_local()));
        }
        Ok(chats)
    }

    pub(super) async fn notes(
        &self,
        chats: &BTreeSet<ChatId>,
        person: &UserId,
    ) -> Result<Vec<(ChatId, KeptNote)>, StoreError> {
        let mut notes = Vec::new();
        for chat in chats {
            let all = self.notebook.list(chat).await?;
            notes.extend(all.into_iter().filter(|note| concerns(chat, note, person)).map(|note| (chat.clone(), note)));
        }
        Ok(notes)
    }

    /// The chats that may be spoken of where `message` was said: in a group, only that group.
    pub(super) async fn audible(&self, message: &Message, person: &UserId) -> Result<BTreeSet<ChatId>, StoreError> {
        if message.chat.key.is_group() { Ok([message.chat.clone()].into()) } else { self.chats(message, person).await }
    }

    /// Has the sender of `message` erased from all their chats, up to that message. Returns what waits for that.
    pub(super) async fn erase_all(&self, message: &Message, person: &UserId) -> anyhow::Result<BoxFuture<'static, ()>> {
        let mut erasures = Vec::new();
        for chat in self.chats(message, person).await? {
            erasures.push(self.bot.chats.erase(&chat, person, message.seq).await?);
        }
        Ok(Box::pin(async { drop(join_all(erasures).await) }))
    }
}

#[async_trait]
impl Eraser for Records {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        Ok(self.notebook.erase(erased).await?)
    }
}
