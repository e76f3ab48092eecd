//! `/memory` and `/forget`: a person lists and erases what is kept about them.

use std::{collections::BTreeSet, sync::Arc};

use liao_core::{
    Bot, BotEvent, ChatId, ChatKey, Command, CommandSpec, Control, KeptNote, Level, Message, NoteError, Notes, Origin,
    SCHEDULES, SchedulesService, StoreError, UserId, async_trait,
};
use tokio::sync::broadcast::error::RecvError;

use super::notebook::{Notebook, concerns};
use crate::asker;

/// How a list of notes starts, in Chinese and in English.
const HEADINGS: [&str; 2] = ["关于你的笔记：", "My notes about you:"];

/// Whether `message` is a reply to `/memory`.
pub(super) fn lists_notes(message: &Message) -> bool {
    let is_headed = || HEADINGS.iter().any(|heading| message.typed_text().starts_with(heading));
    message.origin == Origin::Bot && message.run.is_none() && is_headed()
}

/// What the two commands share.
#[derive(Clone)]
pub(super) struct Records {
    pub(super) bot: Arc<dyn Bot>,
    pub(super) notebook: Arc<Notebook>,
}

impl Records {
    /// The chats in which the sender of `message` has messages or notes. A made-up id is theirs in one chat only.
    async fn chats(&self, message: &Message, person: UserId) -> Result<BTreeSet<ChatId>, StoreError> {
        let mut chats = BTreeSet::from([message.chat]);
        if message.origin == Origin::Person && !asker::is_made_up(message.chat) {
            let (written, noted) = (self.bot.archive().chats_of(person).await?, self.notebook.chats_of(person).await?);
            chats.extend(written.into_iter().chain(noted).filter(|&chat| !asker::is_made_up(chat)));
        }
        Ok(chats)
    }

    async fn notes(&self, chats: &BTreeSet<ChatId>, person: UserId) -> Result<Vec<(ChatId, KeptNote)>, StoreError> {
        let mut notes = Vec::new();
        for &chat in chats {
            let all = self.notebook.list(chat).await?;
            notes.extend(all.into_iter().filter(|note| concerns(chat, note, person)).map(|note| (chat, note)));
        }
        Ok(notes)
    }

    /// The chats that may be spoken of where `message` was said: in a group, only that group.
    async fn audible(&self, message: &Message, person: UserId) -> Result<BTreeSet<ChatId>, StoreError> {
        if message.chat.key.is_group() { Ok([message.chat].into()) } else { self.chats(message, person).await }
    }

    /// Erases what a chat keeps of `person` beside their messages: notes and schedules.
    async fn erase(&self, chat: ChatId, person: UserId) -> Result<(), StoreError> {
        self.notebook.erase(chat, person).await?;
        if let Some(schedules) = self.bot.registry().snapshot().service::<SchedulesService>(SCHEDULES) {
            for schedule in schedules.list(chat).await?.iter().filter(|schedule| schedule.creator == person) {
                schedules.cancel(chat, &schedule.id).await?;
            }
        }
        Ok(())
    }

    /// Erases a person's notes and schedules whenever their messages are erased, whoever ordered that.
    pub(super) fn follow_erasures(self) -> impl Future<Output = ()> {
        let mut events = self.bot.subscribe();
        async move {
            loop {
                match events.recv().await {
                    Ok(BotEvent::Control(chat, Control::Erase(person))) => {
                        if let Err(error) = self.erase(chat, person).await {
                            tracing::error!(%chat, "cannot erase the notes and schedules of {person}: {error}");
                        }
                    }
                    Ok(_) | Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return,
                }
            }
        }
    }
}

fn spec(name: &str, help_zh: &str, help_en: &str) -> CommandSpec {
    CommandSpec { name: name.into(), help_zh: help_zh.into(), help_en: help_en.into(), default_level: Level::Anyone }
}

pub(super) struct ListKept(pub(super) Records);

#[async_trait]
impl Command for ListKept {
    fn spec(&self) -> CommandSpec {
        spec("memory", "查看我记下的关于你的事", "List what I keep about you")
    }

    async fn run(&self, message: &Message, _args: &str) -> anyhow::Result<Option<String>> {
        let Some(person) = asker::owner(message) else { return Ok(None) };
        let language = self.0.bot.settings().bot.language;
        let chats = self.0.audible(message, person).await?;
        let notes = self.0.notes(&chats, person).await?;
        let heading = match notes.is_empty() {
            true => language.pick("没有关于你的笔记。", "I have no notes about you."),
            false => language.pick(HEADINGS[0], HEADINGS[1]),
        };
        let mut lines = vec![heading.to_owned()];
        lines.extend(notes.iter().map(|(chat, KeptNote { id, text, .. })| match chat.key {
            ChatKey::Group(group) if *chat != message.chat => {
                language.pick(format!("{id} {text}（群 {group}）"), format!("{id} {text} (group {group})"))
            }
            _ => format!("{id} {text}"),
        }));
        lines.push(match (message.chat.key.is_group(), chats.len()) {
            (true, _) => language
                .pick(
                    "这里只列本群的，私聊我可以看全部。你的发言也有保存。用 /forget 删除。",
                    "That is for this group; ask in private for all. Your messages are kept too. /forget erases.",
                )
                .into(),
            (false, count) => language.pick(
                format!("你在 {count} 个聊天里的发言也有保存。用 /forget 删除。"),
                format!("Your messages in {count} chat(s) are kept too. /forget erases."),
            ),
        });
        Ok(Some(lines.join("\n")))
    }
}

pub(super) struct EraseKept(pub(super) Records);

#[async_trait]
impl Command for EraseKept {
    fn spec(&self) -> CommandSpec {
        spec("forget", "删除我记下的关于你的事", "Erase what I keep about you")
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let Some(person) = asker::owner(message) else { return Ok(None) };
        let (chinese, english) = match args.trim().to_lowercase().as_str() {
            "" => (
                "/forget <编号>：删除 /memory 列出的一条笔记\n/forget notes：删除 /memory 列出的所有笔记\n\
                 /forget all：删除你在所有聊天里的发言、笔记和提醒，无法恢复",
                "/forget <id>: erase one note that /memory lists\n/forget notes: erase all notes that /memory lists\n\
                 /forget all: erase your messages, notes and schedules in every chat, for good",
            ),
            "all" | "全部" => {
                self.erase_all(message, person).await?;
                ("你的发言、笔记和提醒都已删除。", "Your messages, notes and schedules are erased.")
            }
            which => match self.erase_notes(message, person, which).await? {
                true => ("已删除。", "Erased."),
                false => {
                    ("没有这样的笔记。用 /memory 查看关于你的笔记。", "There is no such note. /memory lists yours.")
                }
            },
        };
        Ok(Some(self.0.bot.settings().bot.language.pick(chinese, english).into()))
    }
}

impl EraseKept {
    /// Erases the sender's note of the id `which`, or all of them, and says whether there was any.
    async fn erase_notes(&self, message: &Message, person: UserId, which: &str) -> anyhow::Result<bool> {
        let Records { bot, notebook } = &self.0;
        let mut notes = self.0.notes(&self.0.audible(message, person).await?, person).await?;
        notes.retain(|(_, note)| ["notes", "笔记", &note.id].contains(&which));
        for (chat, note) in &notes {
            notebook.remove(*chat, note).await?;
        }
        if notes.is_empty() && message.authority().all(|sender| bot.settings().is_admin(sender)) {
            return match notebook.delete(message.chat, which).await {
                Err(NoteError::Unknown) => Ok(false),
                erased => Ok(erased.map(|()| true)?),
            };
        }
        Ok(!notes.is_empty())
    }

    async fn erase_all(&self, message: &Message, person: UserId) -> anyhow::Result<()> {
        for chat in self.0.chats(message, person).await? {
            // Not left to `follow_erasures`, which hears nothing of a chat whose account is offline.
            self.0.erase(chat, person).await?;
            self.0.bot.control(chat, Control::Erase(person)).await?;
        }
        Ok(())
    }
}
