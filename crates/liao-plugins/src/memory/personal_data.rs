//! What is kept about one person, across their chats.

use std::{collections::BTreeSet, sync::Arc};

use liao_core::{
    async_trait,
    erasure::{Erased, Eraser},
    ids::{ChatId, UserId},
    message::{Message, Origin},
    store::{Directory, Log, MessageQuery, StoreError},
};

use super::{
    note::{KeptNote, concerns},
    note_store::NoteStore,
};

/// The most of a person's unread lines in one chat that erasing their notes keeps from being learned.
const UNREAD_LINES: usize = 2000;

#[derive(Clone)]
pub(super) struct PersonalData {
    pub(super) directory: Arc<dyn Directory>,
    pub(super) log: Arc<dyn Log>,
    pub(super) note_store: Arc<NoteStore>,
}

impl PersonalData {
    /// The chats in which the sender of `message` has messages or notes. A made-up id is theirs in one chat only.
    pub(super) async fn chats(&self, message: &Message, person: &UserId) -> Result<BTreeSet<ChatId>, StoreError> {
        let mut chats = BTreeSet::from([message.chat.clone()]);
        if message.origin == Origin::Person && !message.chat.account.is_local() {
            let written = self.directory.chats_of(person).await?;
            let noted = self.note_store.table.chats_of(person).await?;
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

    /// Erases the notes about `person` in `chat`, and says whether there were any. None is learned from what they
    /// have written so far either.
    pub(super) async fn erase_notes(&self, chat: &ChatId, person: &UserId) -> Result<bool, StoreError> {
        let after = Some(self.note_store.table.ledger(chat).await?.read_to);
        let query = MessageQuery { speaker: Some(person.clone()), after, ..MessageQuery::latest(chat, UNREAD_LINES) };
        let unread = self.log.messages(query).await?;
        self.note_store.skip(chat, unread.iter().map(|message| message.seq).collect()).await?;
        self.note_store.remove(chat, |note| concerns(chat, note, person)).await
    }

    /// Stops all learning from and about the sender of `command`, and erases what there is.
    pub(super) async fn opt_out(&self, command: &Message, person: &UserId) -> Result<(), StoreError> {
        self.note_store.opt_outs.begin(&command.chat, person).await?;
        for chat in self.chats(command, person).await? {
            self.note_store.clear(&chat, person).await?;
        }
        Ok(())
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
