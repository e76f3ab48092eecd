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
            lines.push(language.pick(format!("{base}/：{count} 个文档"), format!("{base}/: {count} documents")));
        }
        let chats = self.conversations.len();
        let messages: usize = self.conversations.iter().map(|pending| pending.lines.len()).sum();
        let terms = self.learned.notes.iter().filter(|note| matches!(note.subject, Subject::Term(_))).count();
        let facts = self.learned.notes.len() - terms;
        let stickers = self.learned.stickers.len();
        let counted = [
            (chats, format!("{chats} 个会话的 {messages} 条消息"), format!("{messages} messages in {chats} chats")),
            (facts, format!("{facts} 条关于群友的记忆"), format!("{facts} facts about people")),
            (terms, format!("{terms} 个黑话"), format!("{terms} words of slang")),
            (stickers, format!("{stickers} 个表情包"), format!("{stickers} stickers")),
        ];
        let some = counted.into_iter().filter(|(count, ..)| *count > 0);
        lines.extend(some.map(|(_, chinese, english)| language.pick(chinese, english)));
        lines
    }
}
