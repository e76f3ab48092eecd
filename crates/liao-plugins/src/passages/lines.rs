//! What each line of a document is: a heading, a row, a question or plain text.

use std::ops::Range;

use liao_core::{host::marked_page, message};

/// A longer line is neither a heading nor a question.
const TITLE_BYTES: usize = 240;
/// Plain text numbers its chapters and sections, and those rank below Markdown's six levels.
const CHAPTER_LEVEL: usize = 7;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind<'a> {
    Heading {
        level: usize,
        title: &'a str,
    },
    Page(u32),
    /// The first row of a table. The rule beneath it is left out.
    TableHeader,
    Row,
    Question,
    Text,
}

/// A line that is not blank.
#[derive(Debug)]
pub(super) struct Line<'a> {
    pub kind: Kind<'a>,
    /// Where it stands, without its end.
    pub range: Range<usize>,
    pub follows_blank: bool,
}

pub(super) struct Lines<'a> {
    text: &'a str,
    at: usize,
    in_code: bool,
    in_table: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, in_code: false, in_table: false }
    }

    /// Moves past the next line, and returns it.
    fn take_line(&mut self) -> Option<&'a str> {
        let line = self.text[self.at..].split_inclusive('\n').next()?;
        self.at += line.len();
        Some(line.trim_end())
    }

    fn classify(&mut self, line: &'a str) -> Kind<'a> {
        let was_in_table = std::mem::take(&mut self.in_table);
        // A fence that is opened and closed on one line is no fence.
        if ["```", "~~~"].iter().any(|fence| line.starts_with(fence) && line.matches(fence).count() == 1) {
            self.in_code = !self.in_code;
            return Kind::Text;
        }
        if let Some(page) = marked_page(line) {
            return Kind::Page(page);
        }
        if self.in_code {
            return Kind::Text;
        }
        let mut below = self.text[self.at..].lines();
        if line.contains('|') && below.clone().next().is_some_and(is_table_rule) {
            self.take_line();
            self.in_table = true;
            return Kind::TableHeader;
        }
        if was_in_table && line.contains('|') {
            self.in_table = true;
            return Kind::Row;
        }
        // A heading with nothing under it is a list's item or a comment, and would be lost as a heading.
        let mut heads_something = |level| {
            let next = below.find(|line| !line.trim().is_empty());
            next.is_some_and(|next| heading(next.trim()).is_none_or(|(next_level, _)| next_level > level))
        };
        match heading(line) {
            Some((level, title)) if heads_something(level) => Kind::Heading { level, title },
            _ if is_faq_question(line) => Kind::Question,
            _ => Kind::Text,
        }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        let mut follows_blank = false;
        loop {
            let start = self.at;
            let line = self.take_line()?;
            if !line.is_empty() {
                return Some(Line {
                    kind: self.classify(line.trim()),
                    range: start..start + line.len(),
                    follows_blank,
                });
            }
            follows_blank = true;
            self.in_table = false;
        }
    }
}

fn is_table_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-: \t".contains(c))
}

fn heading(line: &str) -> Option<(usize, &str)> {
    if line.len() > TITLE_BYTES {
        return None;
    }
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    if level > 0 {
        // Many people leave out the space before Chinese, whereas `#include` and `#1` are no headings.
        let is_set_off = title.starts_with(|c: char| c == ' ' || !c.is_ascii());
        return (level < CHAPTER_LEVEL && is_set_off).then(|| (level, title.trim()));
    }
    let is_numeral = |c: char| "一二三四五六七八九十百零".contains(c);
    let level = match line.strip_prefix('第') {
        Some(rest) => {
            rest.trim_start_matches(|c: char| is_numeral(c) || c.is_ascii_digit()).starts_with('章').then_some(0)
        }
        None => (line.starts_with(is_numeral) && line.trim_start_matches(is_numeral).starts_with('、')).then_some(1),
    };
    level.filter(|_| !line.contains(['。', '，', '；', '：'])).map(|level| (CHAPTER_LEVEL + level, line))
}

/// Whether a line heads an entry of an FAQ. That goes by layout, since answers use the words of questions too.
pub(super) fn is_faq_question(line: &str) -> bool {
    let line = line.trim_matches(['*', '-', '>', ' ']);
    if line.len() <= TITLE_BYTES && line.ends_with(['?', '？']) {
        return !has_label(line, &["Answer", "回答", "答案", "答", "A"]);
    }
    has_label(line, &["Question", "问题", "问", "Q"]) || is_numbered_question(line)
}

/// Whether the line is like `3. 怎么退款`. Chinese lists of questions often go without question marks.
fn is_numbered_question(line: &str) -> bool {
    let words = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered = words.len() < line.len() && words.starts_with(['.', '、', '．', ')', '）']);
    is_numbered && line.len() <= TITLE_BYTES && !words.contains(['。', '，', '；', '：']) && message::is_question(words)
}

/// Whether the line starts like `Q:`, `问题3：` or `【问】`.
fn has_label(line: &str, labels: &[&str]) -> bool {
    let rest = labels.iter().find_map(|label| line.trim_start_matches('【').strip_prefix(label));
    let is_number = |c: char| c.is_ascii_digit() || " *一二三四五六七八九十".contains(c);
    rest.is_some_and(|rest| rest.trim_start_matches(is_number).starts_with([':', '：', '.', '、', '】']))
}
