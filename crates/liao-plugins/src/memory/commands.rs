//! `/memory` and `/forget`: a person lists and erases what is kept about them.

use std::time::Duration;

use liao_core::{Command, CommandSpec, KeptNote, Level, Message, NoteError, Notes, Outgoing, UserId, async_trait};
use tokio_util::sync::CancellationToken;

use super::records::Records;
use crate::asker;

/// With its heading and its last line, a page stays under the 1500 characters from which QQ refuses a text.
const PAGE_CHARS: usize = 1300;
/// How long the reply to `/forget all` waits for the erasure. The chat's later messages wait behind it.
const PATIENCE: Duration = Duration::from_secs(10);
/// For how long a slower erasure is still confirmed.
const CONFIRMED_WITHIN: Duration = Duration::from_secs(24 * 3600);
const ERASED: (&str, &str) = ("你的发言、笔记和提醒都已删除。", "Your messages, notes and schedules are erased.");
const STILL_ERASING: (&str, &str) = (
    "还在删除，会自动继续，删完我再告诉你。",
    "I am still erasing. That goes on by itself, and I will say when it is done.",
);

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
            false => language.pick("关于你的笔记：", "My notes about you:"),
        };
        let mut pages = pages(notes.iter().map(|(chat, KeptNote { id, text, .. })| match chat.key.group() {
            Some(group) if *chat != message.chat => {
                let group = group.native();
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

pub(super) struct EraseKept {
    pub(super) records: Records,
    pub(super) closed: CancellationToken,
}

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
            "all" | "全部" => self.erase_all(message, person).await?,
            which => match self.erase_notes(message, person, which).await? {
                true => ("已删除。", "Erased."),
                false => {
                    ("没有这样的笔记。用 /memory 查看关于你的笔记。", "There is no such note. /memory lists yours.")
                }
            },
        };
        Ok(Some(self.records.bot.settings().bot.language.pick(chinese, english).into()))
    }
}

impl EraseKept {
    /// Returns the reply, in Chinese and English. It confirms only what is done.
    async fn erase_all(&self, message: &Message, person: &UserId) -> anyhow::Result<(&'static str, &'static str)> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        let mut done = self.records.erase_all(message, person).await?;
        if tokio::time::timeout_at(deadline, &mut done).await.is_ok() {
            return Ok(ERASED);
        }
        let bot = self.records.bot.clone();
        let chat = message.chat.clone();
        let text = bot.settings().bot.language.pick(ERASED.0, ERASED.1);
        let confirmation = Outgoing::text(text).replying_to(message.id_to_quote());
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(async move {
            if tokio::time::timeout(CONFIRMED_WITHIN, done).await.is_ok()
                && let Err(error) = bot.outbox.send(&chat, confirmation).await
            {
                tracing::error!(%chat, "cannot confirm an erasure: {error}");
            }
        }));
        Ok(STILL_ERASING)
    }

    /// Erases the sender's note of the id `which`, or all of them, and says whether there was any.
    async fn erase_notes(&self, message: &Message, person: &UserId, which: &str) -> anyhow::Result<bool> {
        let Records { bot, notebook } = &self.records;
        let mut notes = self.records.notes(&self.records.audible(message, person).await?, person).await?;
        notes.retain(|(_, note)| ["notes", "笔记", &note.id].contains(&which));
        for (chat, note) in &notes {
            notebook.remove(chat, note).await?;
        }
        if notes.is_empty() && message.is_from_admin(&bot.settings()) {
            return match notebook.delete(&message.chat, which).await {
                Err(NoteError::Unknown) => Ok(false),
                erased => Ok(erased.map(|()| true)?),
            };
        }
        Ok(!notes.is_empty())
    }
}
