//! Flattens Markdown for a platform that would show it raw, or that takes styles beside a plain text.
//!
//! Only markup is cut out of the source, and the rest stays as it was written: most chat text is not Markdown, and
//! `长*宽*高`, `__init__`, `C:\dir` or `(*^_^*)` must arrive unharmed.

mod inline;

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use self::inline::{Marked, bold_marks};

/// A stretch of the source, and what takes its place.
type Edit = (Range<usize>, String);

/// What markup made of a stretch of text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Style {
    /// Bold, or a heading.
    Bold,
    /// Emphasis.
    Italic,
    /// Struck through.
    Struck,
    /// Code within a line.
    Code,
    /// A block of code in this language, which may be empty.
    CodeBlock(String),
}

/// A text without its markup.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Styled {
    /// The text.
    pub text: String,
    /// The styles of its stretches, by their bytes. None is empty, and they may overlap.
    pub styles: Vec<(Range<usize>, Style)>,
}

/// `source` as plain text.
pub fn flatten(source: &str) -> String {
    styled(source).text
}

/// `source` as plain text, and what its markup meant. Any text can be read so.
pub fn styled(source: &str) -> Styled {
    let mut flattener = Flattener { source, ..Flattener::default() };
    if source.contains(['*', '#', '`', '[', '|', '~', '-', '+', '_']) {
        let starts_a_line = |marker| source.lines().any(|line| line.starts_with(marker));
        flattener.is_sum_or_diff = starts_a_line("+ ") && starts_a_line("- ");
        let parser = Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
        parser.into_offset_iter().for_each(|(event, range)| flattener.visit(event, range));
        for [opener, closer] in bold_marks(source, &flattener.verbatim) {
            flattener.styles.push((opener.end..closer.start, Style::Bold));
            flattener.cut(opener);
            flattener.cut(closer);
        }
    }
    flattener.finish()
}

#[derive(Default)]
struct Flattener<'a> {
    source: &'a str,
    is_sum_or_diff: bool,
    edits: Vec<Edit>,
    /// By the bytes of the source.
    styles: Vec<(Range<usize>, Style)>,
    /// Code, in the order of the source.
    verbatim: Vec<Range<usize>>,
    /// The links and pictures that are open, each with its address.
    links: Vec<String>,
    /// The lists that are open, each with the places of its bullets.
    lists: Vec<Vec<usize>>,
}

impl<'a> Flattener<'a> {
    fn cut(&mut self, range: Range<usize>) {
        self.edits.push((range, String::new()));
    }

    fn cut_ends(&mut self, range: &Range<usize>, length: usize, style: Style) {
        self.styles.push((range.clone(), style));
        self.cut(range.start..range.start + length);
        self.cut(range.end - length..range.end);
    }

    /// What stands before `at` in its line.
    fn line_before(&self, at: usize) -> &'a str {
        self.source[..at].rsplit('\n').next().unwrap_or_default()
    }

    fn visit(&mut self, event: Event<'_>, range: Range<usize>) {
        let source = self.source;
        let text = &source[range.clone()];
        let leading = |mark: char| text.len() - text.trim_start_matches(mark).len();
        let marked = |mark: char| Marked::new(source, &range, mark);
        match event {
            Event::Start(Tag::Heading { .. }) => self.heading(range),
            Event::Start(Tag::Emphasis) if leading('*') <= 3 && marked('*').is_emphasis() => {
                self.cut_ends(&range, 1, Style::Italic)
            }
            Event::Start(Tag::Strikethrough) if leading('~') == 2 && marked('~').is_struck_aside() => {
                self.cut_ends(&range, 2, Style::Struck);
            }
            Event::Start(Tag::List(_)) => self.lists.push(Vec::new()),
            Event::Start(Tag::Item) => self.item(range.start),
            Event::End(TagEnd::List(_)) => self.list(),
            Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, .. })
            | Event::Start(Tag::Image { link_type: LinkType::Inline, dest_url, .. }) => {
                self.links.push(dest_url.into_string())
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => self.links.push(String::new()),
            Event::End(TagEnd::Link | TagEnd::Image) => self.link(range),
            Event::Start(Tag::CodeBlock(kind)) => self.code_block(&kind, range),
            Event::Start(Tag::Table(_)) => self.table(range),
            Event::Code(_) if marked('`').is_code() => {
                self.cut_ends(&range, leading('`'), Style::Code);
                self.verbatim.push(range);
            }
            Event::Rule => self.rule(range),
            _ => {}
        }
    }

    /// A `#` without words, or between which they stand as in `# 话题 #`, is no heading.
    fn heading(&mut self, range: Range<usize>) {
        let text = self.source[range.clone()].trim_end();
        let words = text.trim_start_matches('#').strip_prefix(' ').map(str::trim_start);
        if let Some(words) = words.filter(|words| !words.ends_with(" #")) {
            self.cut(range.start..range.start + text.len() - words.len());
            self.styles.push((range, Style::Bold));
        }
    }

    fn item(&mut self, at: usize) {
        let text = &self.source[at..];
        let is_bullet = text.starts_with(['*', '-', '+']) && text[1..].starts_with(' ');
        if is_bullet && self.line_before(at).trim_matches([' ', '\t', '>']).is_empty() {
            self.lists.last_mut().into_iter().for_each(|bullets| bullets.push(at));
        }
    }

    /// Only a list of words gets bullets: in `- 5 度`, `+ 1` and `- -` the sign counts.
    fn list(&mut self) {
        let bullets = self.lists.pop().unwrap_or_default();
        let line = |at: usize| self.source[at + 1..].lines().next().unwrap_or_default();
        let has_words = match bullets[..] {
            [only] => line(only).trim_start_matches([' ', '*', '`', '[']).starts_with(char::is_alphabetic),
            _ => bullets.iter().any(|&at| line(at).contains(char::is_alphabetic)),
        };
        if has_words && !self.is_sum_or_diff {
            self.edits.extend(bullets.into_iter().map(|at| (at..at + 1, "•".into())));
        }
    }

    /// A rule stands apart. The line under a sum does not, and `******` is a mask.
    fn rule(&mut self, range: Range<usize>) {
        let marks = self.source[range.clone()].trim();
        let above = &self.source[..range.start];
        let is_apart = above.trim().is_empty() || above.trim_end_matches(' ').ends_with("\n\n");
        if is_apart && (marks.len() == 3 || marks.starts_with("---")) {
            let below = self.source[range.end..].trim_start_matches('\n');
            self.cut(range.start..self.source.len() - below.len());
        }
    }

    /// `[label](address)` becomes `label (address)`. Without a scheme it is more likely code, as in `calls[0](x)`.
    fn link(&mut self, range: Range<usize>) {
        let address = self.links.pop().unwrap_or_default();
        let text = &self.source[range.clone()];
        let has_scheme = address.contains("://") || address.starts_with("mailto:");
        let (true, Some(open), Some(close)) = (has_scheme, text.find('['), text.rfind("](")) else { return };
        let label = &text[open + 1..close];
        let suffix = match label {
            "" => address,
            label if label == address => String::new(),
            _ => format!(" ({address})"),
        };
        self.cut(range.start..range.start + open + 1);
        self.edits.push((range.start + close..range.end, suffix));
    }

    fn code_block(&mut self, kind: &CodeBlockKind<'_>, range: Range<usize>) {
        let text = &self.source[range.clone()];
        // What follows a real fence names a language. `~~~好开心~~~` is a line of chat.
        let is_fence = |language: &str| language.is_ascii() && !language.contains('~');
        if let CodeBlockKind::Fenced(language) = kind
            && is_fence(language)
            && let Some((first, last)) = text.find('\n').zip(text.trim_end().rfind('\n'))
        {
            let language = language.split_whitespace().next().unwrap_or_default();
            self.styles.push((range.clone(), Style::CodeBlock(language.to_owned())));
            let before = self.line_before(range.start);
            let indent = if before.trim().is_empty() { before.len() } else { 0 };
            self.cut(range.start - indent..range.start + first + 1);
            let last_line = text[last..].trim();
            if last_line.starts_with(&text[..3]) && last_line.chars().all(|c| matches!(c, '`' | '~')) {
                self.cut(range.start + last.max(first + 1)..range.end);
            }
        }
        self.verbatim.push(range);
    }

    /// Drops the rule under the head, and the bars at the edges. The bar after an empty cell keeps the columns in place.
    fn table(&mut self, range: Range<usize>) {
        let mut at = range.start;
        for (row, line) in self.source[range].split_inclusive('\n').enumerate() {
            if row == 1 {
                self.cut(at..at + line.len());
            } else {
                let cells = line.trim_end();
                let from_first = cells.trim_start().strip_prefix('|').unwrap_or(cells).trim_start();
                let to_last = cells.strip_suffix('|').unwrap_or(cells).trim_end();
                self.cut(at..at + cells.len() - from_first.len());
                self.cut(at + to_last.len()..at + cells.len());
            }
            at += line.len();
        }
    }

    fn finish(mut self) -> Styled {
        self.edits.sort_by_key(|(range, _)| range.start);
        let mut flat = String::with_capacity(self.source.len());
        // The stretches of the source that stay, each with the place to which it moves.
        let mut kept = Vec::new();
        let mut at = 0;
        for (range, replacement) in &self.edits {
            if range.start >= at {
                kept.push((at..range.start, flat.len()));
                flat.push_str(&self.source[at..range.start]);
                flat.push_str(replacement);
            }
            at = at.max(range.end);
        }
        kept.push((at..self.source.len(), flat.len()));
        flat.push_str(&self.source[at..]);
        // Only code keeps the indent of its first line.
        let trimmed =
            if self.source.trim_start().starts_with("```") { flat.trim_start_matches('\n') } else { flat.trim_start() };
        let text = trimmed.trim_end();
        let moved = |place: usize| {
            let (stretch, to) = &kept[kept.partition_point(|(stretch, _)| stretch.start <= place) - 1];
            let in_flat = to + place.min(stretch.end) - stretch.start;
            in_flat.saturating_sub(flat.len() - trimmed.len()).min(text.len())
        };
        let styles = self.styles.into_iter().filter_map(|(range, style)| {
            let start = moved(range.start);
            let length = text.get(start..moved(range.end))?.trim_end().len();
            (length > 0).then_some((start..start + length, style))
        });
        Styled { styles: styles.collect(), text: text.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn styles_stay_on_their_words() {
        let Styled { text, styles } =
            styled("\n## 标题\n- 😀**注意：**别用 `rm`，*ok*\n\n```rust\nlet a = b**2;\n```\n**未完");
        let mut styled: Vec<_> = styles.into_iter().map(|(range, style)| (&text[range], style)).collect();
        styled.sort_by_key(|(words, _)| text.find(words));
        let expected = [
            ("标题", Style::Bold),
            ("注意：", Style::Bold),
            ("rm", Style::Code),
            ("ok", Style::Italic),
            ("let a = b**2;", Style::CodeBlock("rust".into())),
        ];
        assert_eq!(styled, expected);
    }

    #[test]
    fn text_that_only_looks_like_markup_is_left_alone() {
        let sums = [
            "体积=长*宽*高",
            "面积=（上底+下底）*高*0.5，总价=50%*单价*（1+税率）",
            "面积 = π*r*r，V=长*宽*高。",
            "长**2+宽**2，（a+b）**2+（c）**2，a[0]**2+b[1]**2",
            "100\n- 20\n- 30\n-----\n50",
            "100元\n+ 20元\n- 30元",
            "- 5 度",
            "+ 1",
        ];
        let names = [
            "删掉*.tmp和*.log，再看 *test*.py",
            "find . -name *test* 或者 ls *log*",
            "src/**和lib/**都要",
            "f(**a,**b) 和 _私有_变量_",
            "*ST康美和*ST海航",
            "[笑](时间:3点)",
        ];
        let masks = [
            "张*三和李*四",
            "张**和李**都来了",
            "欧阳**、司马**",
            "用户名***密码***",
            "密码：\n******",
            "*****12*****",
        ];
        let chat = [
            "(*ω*) (*≧ω≦*) (**^_^**)",
            "(´・ω・`) 好吧 (´・ω・`)",
            "- -",
            "- - 好吧",
            "好的~~马上来~~",
            "3~5天，10~20元",
            "改到 ~~周三~~ 周四",
            "~~~好开心~~~\n明天见",
            "#",
            "#1 是他\n---",
            "# 话题 #",
        ];
        for text in [&sums[..], &names, &masks, &chat].concat() {
            assert_eq!(flatten(text), text);
        }
    }

    #[test]
    fn markup_goes_and_what_it_holds_stays() {
        for (markdown, flat) in [
            ("这**很重要**，共**3**个，用**Rust**写", "这很重要，共3个，用Rust写"),
            ("**体积=长*宽*高**", "体积=长*宽*高"),
            ("**138****1234** 和 **张***", "138****1234 和 张*"),
            ("**A**/**B** is *really* **very *good***.", "A/B is really very good."),
            ("## #1 的原因\n### C#", "#1 的原因\nC#"),
            ("- 苹果\n- 42", "• 苹果\n• 42"),
            ("a\n\n---\n\nb", "a\n\nb"),
            ("1. 运行\n   ```sh\n   a\n   b\n   ```\n2. 完", "1. 运行\n   a\n   b\n2. 完"),
            ("| | 甲 |\n|---|---|\n| 价 | |", "| 甲\n价 |"),
        ] {
            assert_eq!(flatten(markdown), flat);
        }
    }
}
