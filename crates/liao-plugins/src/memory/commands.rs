//! `/memory` and `/forget`: a person lists and erases what is kept about them.

use liao_core::{
    ChatKey, Command, CommandSpec, KeptNote, Level, Message, NoteError, Notes, Origin, UserId, async_trait,
};

use super::records::Records;
use crate::asker;

/// With its heading and its last line, a page stays under the 1500 characters from which QQ refuses a text.
const PAGE_CHARS: usize = 1300;
/// How each page of notes starts, in Chinese and in English.
const HEADINGS: [&str; 2] = ["关于你的笔记：", "My notes about you:"];

/// Whether `message` is a reply to `/memory`.
pub(super) fn lists_notes(message: &Message) -> bool {
    let is_headed = || HEADINGS.iter().any(|heading| message.typed_text().starts_with(heading));
    message.origin == Origin::Bot && message.run.is_none() && is_headed()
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

    fn is_housekeeping(&self) -> bool {
        true
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let Some(person) = asker::owner(message) else { return Ok(None) };
        let language = self.0.bot.settings().bot.language;
        let chats = self.0.audible(message, person).await?;
        let notes = self.0.notes(&chats, person).await?;
        let heading = match notes.is_empty() {
            true => language.pick("没有关于你的笔记。", "I have no notes about you."),
            false => language.pick(HEADINGS[0], HEADINGS[1]),
        };
        let mut pages = pages(notes.iter().map(|(chat, KeptNote { id, text, .. })| match chat.key {
            ChatKey::Group(group) if *chat != message.chat => {
                language.pick(format!("{id} {text}（群 {group}）"), format!("{id} {text} (group {group})"))
            }
            _ => format!("{id} {text}"),
        }));
        let (last, mut lines) = (pages.len(), vec![heading.to_owned()]);
        let page = args.parse().unwrap_or(1).clamp(1, last);
        lines.append(&mut pages[page - 1]);
        lines.push(match (message.chat.key.is_group(), chats.len()) {
            _ if page < last => language.pick(
                format!("第 {page}/{last} 页。用 /memory {} 查看下一页。", page + 1),
                format!("Page {page} of {last}. /memory {} shows more.", page + 1),
            ),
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

/// `lines` on at least one page.
fn pages(lines: impl Iterator<Item = String>) -> Vec<Vec<String>> {
    let (mut pages, mut page, mut chars) = (Vec::new(), Vec::new(), 0);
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

pub(super) struct EraseKept(pub(super) Records);

#[async_trait]
impl Command for EraseKept {
    fn spec(&self) -> CommandSpec {
        spec("forget", "删除我记下的关于你的事", "Erase what I keep about you")
    }

    fn is_housekeeping(&self) -> bool {
        true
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
                self.0.erase_all(message, person).await?;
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
        if notes.is_empty() && message.is_from_admin(&bot.settings()) {
            return match notebook.delete(message.chat, which).await {
                Err(NoteError::Unknown) => Ok(false),
                erased => Ok(erased.map(|()| true)?),
            };
        }
        Ok(!notes.is_empty())
    }
}
