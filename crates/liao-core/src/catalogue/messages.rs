//! Chinese for messages that are written in English: errors, findings and help.
//!
//! Such a message is put together from several crates and libraries, and logs and programs get it as it is. So it is
//! translated last, clause by clause, from `messages.txt`. `scripts/check-catalogue` finds the clauses that are missing.

use std::sync::LazyLock;

use super::Language;

/// What ends a clause, in English and in Chinese.
const SEPARATORS: [(&str, &str); 4] = [("\n", "\n"), (": ", "："), ("; ", "；"), (". ", "。")];
const HOLE: &str = "{}";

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
        // What stands in backticks is a name.
        let worded = |place: usize| match self.around_holes[place].ends_with('`') {
            true => values[place].to_owned(),
            false => translate_clause(values[place]).unwrap_or_else(|| values[place].to_owned()),
        };
        let mut pieces = self.chinese.split('{');
        let mut chinese = pieces.next()?.to_owned();
        for (next, piece) in pieces.enumerate() {
            let hole = piece.split_once('}').and_then(|(number, after)| {
                let place = if number.is_empty() { next } else { number.parse::<usize>().ok()?.checked_sub(1)? };
                (place < values.len()).then(|| worded(place) + after)
            });
            chinese += &hole.unwrap_or_else(|| format!("{{{piece}"));
        }
        Some(chinese)
    }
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
            match translate_clause(clause) {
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
}
