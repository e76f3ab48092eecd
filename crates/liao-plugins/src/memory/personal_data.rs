//! What is kept about one person, across their chats.

use std::{collections::BTreeSet, sync::Arc};

use liao_core::{
    async_trait,
    erasure::{Erased, Eraser},
    ids::{ChatId, UserId},
    message::{Message, Origin},
    store::{Directory, StoreError},
};

use super::note_store::{KeptNote, NoteStore, concerns};

#[derive(Clone)]
pub(super) struct PersonalData {
    pub(super) directory: Arc<dyn Directory>,
    pub(super) note_store: Arc<NoteStore>,
}

impl PersonalData {
    /// The chats in which the sender of `message` has messages or notes. A made-up id is theirs in one chat only.
    pub(super) async fn chats(&self, message: &Message, person: &UserId) -> Result<BTreeSet<ChatId>, StoreError> {
        let mut chats = BTreeSet::from([message.chat.clone()]);
        if message.origin == Origin::Person && !message.chat.account.is_local() {
            let written = self.directory.chats_of(person).await?;
            let noted = self.note_store.chats_of(person).await?;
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
            let all = self.note_store.list(chat).await?;
            notes.extend(all.into_iter().filter(|note| concerns(chat, note, person)).map(|note| (chat.clone(), note)));
        }
        Ok(notes)
    }

    /// The chats that may be spoken of where `message` was said: in a group, only that group.
    pub(super) async fn listable_chats(
        &self,
        message: &Message,
        person: &UserId,
    ) -> Result<BTreeSet<ChatId>, StoreError> {
        if message.chat.key.is_group() { Ok([message.chat.clone()].into()) } else { self.chats(message, person).await }
    }
}

#[async_trait]
impl Eraser for PersonalData {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        Ok(self.note_store.erase(erased).await?)
    }
}
