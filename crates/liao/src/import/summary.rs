//! A plan in words.

use std::collections::BTreeMap;

use liao_core::catalogue::Language;
use liao_import::Subject;
use liao_plugins::knowledge::FOLDER;

use super::Plan;

impl Plan {
    /// What it will do, one thing a line. There is none if all was brought before.
    pub fn summary(&self, language: Language) -> Vec<String> {
        let mut lines = self.draft.changes.clone();
        let mut bases = BTreeMap::<&str, usize>::new();
        for path in self.files.planned.keys() {
            match path.rsplit_once('/') {
                Some((base, _)) if base.starts_with(FOLDER) => *bases.entry(base).or_default() += 1,
                _ => lines.push(path.clone()),
            }
        }
        for (base, count) in bases {
            lines.push(
                language.pick(format!("{base}/：{count} 个文档"), format!("{base}/: {}", counted(count, "document"))),
            );
        }
        let chats = self.conversations.len();
        let messages: usize = self.conversations.iter().map(|pending| pending.lines.len()).sum();
        let terms = self.learned.notes.iter().filter(|note| matches!(note.subject, Subject::Term(_))).count();
        let facts = self.learned.notes.len() - terms;
        let stickers = self.learned.stickers.len();
        let talk = format!("{} in {}", counted(messages, "message"), counted(chats, "chat"));
        let kinds = [
            (chats, format!("{chats} 个会话的 {messages} 条消息"), talk),
            (facts, format!("{facts} 条关于群友的记忆"), counted(facts, "fact") + " about people"),
            (terms, format!("{terms} 个黑话"), counted(terms, "word") + " of slang"),
            (stickers, format!("{stickers} 个表情包"), counted(stickers, "sticker")),
        ];
        let some = kinds.into_iter().filter(|(count, ..)| *count > 0);
        lines.extend(some.map(|(_, chinese, english)| language.pick(chinese, english)));
        lines
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
