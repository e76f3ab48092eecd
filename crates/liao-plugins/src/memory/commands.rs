//! `/memory` and `/forget`: a person lists and erases what is kept about them, or opts out.

use liao_core::{
    async_trait,
    catalogue::{Language, Localize},
    ids::UserId,
    message::{Message, Role},
    permissions::Level,
    plugin::{Command, CommandSpec},
    settings::LiveSettings,
};

use super::{
    forget_all::ForgetAll,
    note::{KeptNote, concerns},
    personal_data::PersonalData,
};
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
        let args = args.to_lowercase();
        let word = args.trim_matches(|c: char| c.is_ascii_digit() || c.is_whitespace());
        let page = args.trim_start_matches(|c: char| !c.is_ascii_digit()).trim().parse().unwrap_or(1);
        Ok(Some(match word {
            "group" | "群" => self.groups_ways(message, page, language).await?,
            "off" | "关闭" | "关" => {
                self.data.opt_out(message, person).await?;
                Line::OptedOut.localize(language)
            }
            "on" | "开启" | "开" => {
                self.data.note_store.opt_outs.end(&message.chat, person, message.seq).await?;
                Line::OptedIn.localize(language)
            }
            "" => self.own_notes(message, person, page, language).await?,
            // A mistyped `off` must not post the sender's notes in a group.
            _ => Line::HowToUseMemory.localize(language),
        }))
    }
}

impl MemoryCommand {
    async fn own_notes(
        &self,
        message: &Message,
        person: &UserId,
        page: usize,
        language: Language,
    ) -> anyhow::Result<String> {
        let chats = self.data.listable_chats(message, person).await?;
        let notes = self.data.notes(&chats, person).await?;
        if notes.is_empty() && self.data.note_store.opt_outs.is_in_force(&message.chat, person).await? {
            return Ok(Line::OptedOut.localize(language));
        }
        let lines = notes.iter().map(|(chat, note)| {
            let other_group = chat.key.group().filter(|_| *chat != message.chat);
            Line::Note { id: &note.id, text: &note.worded(), other_group }.localize(language)
        });
        let listing = Listing {
            command: "/memory",
            heading: if notes.is_empty() { Line::NoNotes } else { Line::NotesHeading },
            lines: lines.collect(),
            ending: match message.chat.key.is_group() {
                true => Line::NotesOfThisChat,
                false => Line::NotesOfAllChats { chats: chats.len() },
            },
        };
        Ok(listing.page(page, language))
    }

    async fn groups_ways(&self, message: &Message, page: usize, language: Language) -> anyhow::Result<String> {
        let notes = self.data.note_store.table.notes(&message.chat).await?;
        let line =
            |note: &KeptNote| Line::Note { id: &note.id, text: &note.worded(), other_group: None }.localize(language);
        let lines: Vec<_> = notes.iter().filter(|note| note.is_way()).map(line).collect();
        if lines.is_empty() {
            return Ok(Line::NoWays.localize(language));
        }
        let listing =
            Listing { command: "/memory group", heading: Line::WaysHeading, lines, ending: Line::HowToForgetWays };
        Ok(listing.page(page, language))
    }
}

/// A list that a command shows a page at a time.
struct Listing {
    command: &'static str,
    heading: Line<'static>,
    lines: Vec<String>,
    ending: Line<'static>,
}

impl Listing {
    fn page(self, page: usize, language: Language) -> String {
        let mut pages = pages(self.lines.into_iter());
        let page = page.clamp(1, pages.len());
        let more = Line::MoreNotes { command: self.command, page, pages: pages.len() };
        let footer = if page < pages.len() { more } else { self.ending };
        let mut lines = vec![self.heading.localize(language)];
        lines.append(&mut pages[page - 1]);
        lines.push(footer.localize(language));
        lines.join("\n")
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
    /// Erases the sender's note of the id `which`, or all of them, or one that they have a say in, and says whether there was any.
    async fn erase_notes(&self, message: &Message, person: &UserId, which: &str) -> anyhow::Result<bool> {
        let store = &self.data.note_store;
        let mut any = false;
        for chat in self.data.listable_chats(message, person).await? {
            any |= match which {
                "notes" | "笔记" => self.data.erase_notes(&chat, person).await?,
                id => store.remove(&chat, |note| note.id == id && concerns(&chat, note, person)).await?,
            };
        }
        let is_admin = message.is_from_admin(&self.settings.get());
        let has_a_say =
            |note: &KeptNote| note.is_way() && (note.author == *person || message.sender.role > Role::Member);
        Ok(any || store.remove(&message.chat, |note| note.id == which && (is_admin || has_a_say(note))).await?)
    }
}
