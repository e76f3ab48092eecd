//! `/memory` and `/forget`: a person lists and erases what is kept about them.

use liao_core::{
    async_trait,
    catalogue::Localize,
    ids::UserId,
    message::Message,
    permissions::Level,
    plugin::{Command, CommandSpec},
    settings::LiveSettings,
};

use super::{forget_all::ForgetAll, note_store::NoteError, personal_data::PersonalData};
use crate::{
    catalogue::{BuiltInCommand, Line},
    requester,
};

/// With its heading and its last line, a page stays under 1500 characters, which most platforms take as one message.
const PAGE_CHARS: usize = 1300;

pub(super) struct MemoryCommand {
    pub(super) settings: LiveSettings,
    pub(super) data: PersonalData,
}

#[async_trait]
impl Command for MemoryCommand {
    fn spec(&self) -> CommandSpec {
        BuiltInCommand::Memory.spec(Level::Anyone)
    }

    fn is_housekeeping(&self) -> bool {
        true
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let Some(person) = requester::owner(message) else { return Ok(None) };
        let language = self.settings.get().bot.language;
        let chats = self.data.listable_chats(message, person).await?;
        let notes = self.data.notes(&chats, person).await?;
        let mut pages = pages(notes.iter().map(|(chat, note)| {
            let other_group = chat.key.group().filter(|_| *chat != message.chat);
            Line::Note { id: &note.id, text: &note.text, other_group }.localize(language)
        }));
        let page = args.parse().unwrap_or(1).clamp(1, pages.len());
        let heading = if notes.is_empty() { Line::NoNotes } else { Line::NotesHeading };
        let footer = if page < pages.len() {
            Line::MoreNotes { page, pages: pages.len() }
        } else if message.chat.key.is_group() {
            Line::NotesOfThisChat
        } else {
            Line::NotesOfAllChats { chats: chats.len() }
        };
        let mut lines = vec![heading.localize(language)];
        lines.append(&mut pages[page - 1]);
        lines.push(footer.localize(language));
        Ok(Some(lines.join("\n")))
    }
}

/// `lines` on at least one page.
fn pages(lines: impl Iterator<Item = String>) -> Vec<Vec<String>> {
    let mut pages = Vec::new();
    let mut page = Vec::new();
    let mut chars = 0;
    for line in lines {
        let length = line.chars().count() + 1;
        if chars + length > PAGE_CHARS {
            pages.push(std::mem::take(&mut page));
            chars = 0;
        }
        chars += length;
        page.push(line);
    }
    pages.push(page);
    pages
}

pub(super) struct ForgetCommand {
    pub(super) settings: LiveSettings,
    pub(super) data: PersonalData,
    pub(super) forget_all: ForgetAll,
}

#[async_trait]
impl Command for ForgetCommand {
    fn spec(&self) -> CommandSpec {
        BuiltInCommand::Forget.spec(Level::Anyone)
    }

    fn is_housekeeping(&self) -> bool {
        true
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let Some(person) = requester::owner(message) else { return Ok(None) };
        let reply = match args.trim().to_lowercase().as_str() {
            "" => Line::HowToForget,
            "all" | "全部" => self.forget_all.start(message, person, self.data.chats(message, person).await?).await?,
            which => match self.erase_notes(message, person, which).await? {
                true => Line::NotesErased,
                false => Line::NoSuchNote,
            },
        };
        Ok(Some(reply.localize(self.settings.get().bot.language)))
    }
}

impl ForgetCommand {
    /// Erases the sender's note of the id `which`, or all of them, and says whether there was any.
    async fn erase_notes(&self, message: &Message, person: &UserId, which: &str) -> anyhow::Result<bool> {
        let mut notes = self.data.notes(&self.data.listable_chats(message, person).await?, person).await?;
        notes.retain(|(_, note)| ["notes", "笔记", &note.id].contains(&which));
        for (chat, note) in &notes {
            self.data.note_store.remove(chat, note).await?;
        }
        if notes.is_empty() && message.is_from_admin(&self.settings.get()) {
            return match self.data.note_store.delete(&message.chat, which).await {
                Err(NoteError::Unknown) => Ok(false),
                erased => Ok(erased.map(|()| true)?),
            };
        }
        Ok(!notes.is_empty())
    }
}
