//! Chinese for messages that are written in English: errors, findings and help.
//!
//! Such a message is put together from several crates and libraries, and logs and programs get it as it is. So it is
//! translated last, clause by clause, from `messages.txt`. `scripts/check-catalogue` finds the clauses that are missing.

use std::sync::LazyLock;

use super::Language;

/// What ends a clause, in English and in Chinese.
const SEPARATORS: [(&str, &str); 4] = [("\n", "\n"), (": ", "："), ("; ", "；"), (". ", "。")];
const HOLE: &str = "{}";
/// The only words that liao uses as a whole clause of a longer message. Any other such word is somebody's name.
const LONE_WORDS: [&str; 11] =
    ["error", "warning", "tip", "Usage", "default", "env", "connected", "stopped", "cancelled", "failed", "panicked"];

/// The most specific first.
static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let lines = include_str!("messages.txt").lines().filter_map(|line| line.split_once(" => "));
    let mut entries: Vec<_> =
        lines.map(|(english, chinese)| Entry { around_holes: english.split(HOLE).collect(), chinese }).collect();
    entries.sort_by_cached_key(|entry| std::cmp::Reverse(entry.around_holes.concat().len()));
    entries
});

struct Entry {
    /// The English words before, between and after its holes.
    around_holes: Vec<&'static str>,
    /// It has `{}` for the next hole, or `{1}`, `{2}` and so on for one by its place.
    chinese: &'static str,
}

impl Entry {
    /// What fills the holes, if `clause` is this entry's.
    fn values_in<'a>(&self, clause: &'a str) -> Option<Vec<&'a str>> {
        let (first, others) = self.around_holes.split_first()?;
        let rest = clause.strip_prefix(first)?;
        let Some((last, inner)) = others.split_last() else { return rest.is_empty().then(Vec::new) };
        let mut rest = rest.strip_suffix(last)?;
        let mut values = Vec::new();
        for words in inner {
            let (value, after) = rest.split_once(words)?;
            values.push(value);
            rest = after;
        }
        values.push(rest);
        Some(values)
    }

    fn translate(&self, clause: &str) -> Option<String> {
        let values = self.values_in(clause)?;
        let worded = |place: usize, before: &str| {
            let value = values[place];
            let runs_on = before.ends_with(|letter: char| letter.is_alphabetic() && !letter.is_ascii());
            let is_name = self.around_holes[place].ends_with('`') || (is_word(value) && !runs_on);
            translate_clause(value).filter(|_| !is_name).unwrap_or_else(|| value.to_owned())
        };
        let mut pieces = self.chinese.split('{');
        let mut chinese = pieces.next()?.to_owned();
        for (next, piece) in pieces.enumerate() {
            let hole = piece.split_once('}').and_then(|(number, after)| {
                let place = if number.is_empty() { next } else { number.parse::<usize>().ok()?.checked_sub(1)? };
                (place < values.len()).then(|| worded(place, &chinese) + after)
            });
            chinese += &hole.unwrap_or_else(|| format!("{{{piece}"));
        }
        Some(chinese)
    }
}

fn is_word(text: &str) -> bool {
    !text.contains(' ')
}

fn translate_clause(clause: &str) -> Option<String> {
    ENTRIES.iter().find_map(|entry| entry.translate(clause))
}

/// The first clause of `text`, and the separator after it. Nothing in backticks ends a clause but a line's end.
fn first_clause(text: &str) -> (&str, (&'static str, &'static str)) {
    let mut in_backticks = false;
    for (at, letter) in text.char_indices() {
        in_backticks = letter != '\n' && in_backticks != (letter == '`');
        let separator = SEPARATORS.into_iter().find(|(english, _)| text[at..].starts_with(english));
        if let Some(separator) = separator.filter(|_| !in_backticks) {
            return (&text[..at], separator);
        }
    }
    (text, ("", ""))
}

impl Language {
    /// One of liao's English messages in this language. Clauses that are not liao's, such as a provider's, stay.
    ///
    /// ```
    /// use liao_core::catalogue::Language;
    ///
    /// let message = "unknown key; did you mean `mode`?";
    /// assert_eq!(Language::Zh.translate(message), "没有这个设置项；是不是 `mode`？");
    /// ```
    pub fn translate(self, english: &str) -> String {
        if self == Self::En {
            return english.to_owned();
        }
        let mut chinese = String::new();
        let mut rest = english;
        while !rest.is_empty() {
            let (clause, (separator, wide)) = first_clause(rest);
            let is_name = is_word(clause) && clause != english && !LONE_WORDS.contains(&clause);
            match translate_clause(clause).filter(|_| !is_name) {
                Some(words) => chinese.extend([&words, wide]),
                None => chinese.extend([clause, separator]),
            }
            rest = &rest[clause.len() + separator.len()..];
        }
        chinese
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn liaos_clauses_become_chinese_and_all_others_stay() {
        let cases = [
            ("liao.toml:2: `a.b`: must be between 0 and 1, not 7", "liao.toml:2: `a.b`: 必须在 0 到 1 之间，不能是 7"),
            ("`max_turns` must be at least 1", "`max_turns` 至少要是 1"),
            ("did you mean `unknown key`?", "是不是 `unknown key`？"),
            ("did you mean `a: {1}`?\nunknown key", "是不是 `a: {1}`？\n没有这个设置项"),
            ("p/m: Some vendor's words; 还有中文. ", "p/m: Some vendor's words; 还有中文. "),
            ("", ""),
        ];
        for (english, chinese) in cases {
            assert_eq!(Language::Zh.translate(english), chinese);
            assert_eq!(Language::En.translate(english), english);
        }
    }

    #[test]
    fn a_name_stays_although_it_is_also_a_word_of_liaos() {
        let cases = [
            ("Try /note in a chat", "在聊天里试试 /note"),
            ("cannot open settings", "无法打开 settings"),
            ("chose the task default", "改用任务 default"),
            ("unrecognized subcommand 'login'", "没有 'login' 这个命令"),
            ("error: key: unknown key", "错误：key: 没有这个设置项"),
            ("Unsupported parameter: tools", "Unsupported parameter: tools"),
            ("there is no such note", "没有这个笔记"),
            ("the hook `note` is left out", "这个钩子 `note` 没有启用"),
            ("settings", "设置"),
        ];
        for (english, chinese) in cases {
            assert_eq!(Language::Zh.translate(english), chinese);
        }
    }
}
