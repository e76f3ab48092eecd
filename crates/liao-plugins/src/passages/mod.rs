//! Cuts a document's text into passages that can each be understood alone.
//!
//! A passage never spans two sections or pages. A question stays with its answer, a row gets its table's header, and
//! prose is cut between paragraphs, or else between sentences.

mod lines;

use std::{collections::VecDeque, ops::Range};

use self::lines::{Kind, Line, Lines};

/// The most bytes of a passage, a table's header aside.
const PASSAGE_BYTES: usize = 750;
/// A passage of this size does not take the start of a paragraph that it cannot take whole.
const ENOUGH_BYTES: usize = 250;
/// Rows say unrelated things, so few share a passage.
const ROWS_BYTES: usize = 300;
/// How much of a table's header is repeated.
const HEADER_BYTES: usize = 600;
/// How many more passages an answer may take and still be filed under its question.
const ANSWER_PASSAGES: usize = 3;
/// How much of that question they show.
const QUESTION_BYTES: usize = 150;
/// Stands between the headings of a path.
pub(crate) const SEPARATOR: &str = " › ";

/// A part of a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Passage {
    /// The headings that it stands under, outermost first; may be empty.
    pub heading: String,
    /// Its page, where the document has pages.
    pub page: Option<u32>,
    /// Its words, after the header of the table that they are rows of.
    pub text: String,
    /// Where its own words stand in the document.
    pub range: Range<usize>,
}

/// The passages of `text`, in order. They are made as they are asked for.
pub(crate) fn cut(text: &str) -> impl Iterator<Item = Passage> + '_ {
    let mut lines = Lines::new(text);
    let mut cutter = Cutter { text, ..Cutter::default() };
    std::iter::from_fn(move || {
        while cutter.done.is_empty() {
            let Some(line) = lines.next() else {
                cutter.close();
                break;
            };
            cutter.take(line);
        }
        cutter.done.pop_front()
    })
}

/// What a passage's text names as its subject: the question that it answers, or all of it if it is rows of a table.
pub(crate) fn subject_line(text: &str) -> &str {
    let first = text.lines().next().unwrap_or_default();
    match first {
        _ if lines::is_faq_question(first) => first,
        _ if first.starts_with('|') => text,
        _ => "",
    }
}

#[derive(Default)]
struct Cutter<'a> {
    text: &'a str,
    /// Each with its level.
    headings: Vec<(usize, &'a str)>,
    page: Option<u32>,
    table_header: Option<Range<usize>>,
    /// The question that is being answered, and how many passages it has had.
    question: Option<(&'a str, usize)>,
    follows_question: bool,
    /// The passage that is being filled.
    open: Option<Range<usize>>,
    done: VecDeque<Passage>,
}

impl<'a> Cutter<'a> {
    fn take(&mut self, Line { kind, range, follows_blank }: Line<'a>) {
        let follows_question = std::mem::replace(&mut self.follows_question, kind == Kind::Question);
        if kind != Kind::Row && self.table_header.is_some() {
            self.close();
            self.table_header = None;
        }
        match kind {
            Kind::Heading { level, title } => {
                self.close();
                self.question = None;
                self.headings.retain(|&(outer, _)| outer < level);
                self.headings.push((level, title));
            }
            Kind::Page(page) => {
                self.close();
                self.page = Some(page);
            }
            Kind::TableHeader => {
                self.close();
                self.add(range.clone());
                self.table_header = Some(range);
            }
            Kind::Row if self.completes_header(&range) => {
                self.add(range.clone());
                self.table_header = self.table_header.take().map(|header| header.start..range.end);
            }
            Kind::Row => {
                if self.size_with(&range) > ROWS_BYTES && self.open != self.table_header {
                    self.close();
                }
                self.add(range);
            }
            // Several wordings of one question stay together.
            Kind::Question if follows_question => self.add(range),
            Kind::Question => {
                self.close();
                self.question = Some((clipped(self.text[range.clone()].trim(), QUESTION_BYTES), 0));
                self.add(range);
            }
            Kind::Text => {
                let is_enough = self.open.as_ref().is_some_and(|open| open.len() >= ENOUGH_BYTES);
                let starts_paragraph = follows_blank || range.len() > ENOUGH_BYTES;
                if is_enough && starts_paragraph && !follows_question && self.size_with(&range) > PASSAGE_BYTES {
                    self.close();
                }
                self.add(range);
            }
        }
    }

    /// Whether `row` is the first of its table, and has cells where the header has none. The columns' names then often
    /// stand in it, below merged cells or a line such as "class: 3, date: 5 March".
    fn completes_header(&self, row: &Range<usize>) -> bool {
        let Some(header) = self.table_header.clone().filter(|header| self.open.as_ref() == Some(header)) else {
            return false;
        };
        let header = &self.text[header];
        let is_filled = |cell: &str| !cell.trim().is_empty();
        // A corner or a column of row numbers often has no name.
        let names = header.split('|').map(is_filled).chain(std::iter::repeat(false));
        let mut columns = self.text[row.clone()].split('|').map(is_filled).zip(names).skip_while(|(_, named)| !named);
        !header.contains('\n') && columns.any(|(filled, named)| filled && !named)
    }

    fn size_with(&self, range: &Range<usize>) -> usize {
        range.end - self.open.as_ref().unwrap_or(range).start
    }

    /// Adds a line. What does not fit is cut into passages of about equal size.
    fn add(&mut self, line: Range<usize>) {
        let mut start = self.open.take().map_or(line.start, |open| open.start);
        while line.end - start > PASSAGE_BYTES {
            let rest = &self.text[start..line.end];
            let length = break_near(rest, rest.len() / rest.len().div_ceil(PASSAGE_BYTES));
            self.finish(start..start + length);
            start = line.end - rest[length..].trim_start().len();
        }
        self.open = Some(start..line.end);
    }

    fn close(&mut self) {
        if let Some(range) = self.open.take() {
            self.finish(range);
        }
    }

    fn finish(&mut self, range: Range<usize>) {
        let words = self.text[range.clone()].trim_end();
        if !words.chars().any(char::is_alphanumeric) {
            return;
        }
        let text = match self.table_header.clone().filter(|header| header.start < range.start) {
            Some(header) => format!("{}\n{words}", clipped(&self.text[header], HEADER_BYTES)),
            None => words.to_owned(),
        };
        let mut path: Vec<_> = self.headings.iter().map(|&(_, title)| title).collect();
        if let Some((question, passages)) = &mut self.question {
            path.extend((1..=ANSWER_PASSAGES).contains(passages).then_some(*question));
            *passages += 1;
        }
        self.done.push_back(Passage { heading: path.join(SEPARATOR), page: self.page, text, range });
    }
}

fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The best length for a passage at the start of `text`: to the end of a sentence near `aim`, or else of a line, a
/// clause or a word.
fn break_near(text: &str, aim: usize) -> usize {
    let window = clipped(text, PASSAGE_BYTES);
    let ends_sentence = |before: &str, after: &str| {
        let before = before.trim_end_matches(['”', '」', '）', '"', ')']);
        // A capital before the stop is more often an initial than the end of a sentence.
        let is_initial = before.strip_suffix('.').is_some_and(|word| word.ends_with(char::is_uppercase));
        before.ends_with(['。', '！', '？']) && !after.starts_with(['”', '」', '）'])
            || before.ends_with(['.', '!', '?']) && after.starts_with(char::is_whitespace) && !is_initial
    };
    let breaks: [fn(&str, &str) -> bool; 4] = [
        ends_sentence,
        |_, after| after.starts_with('\n'),
        |before, after| before.ends_with(['；', '，', '、']) || before.ends_with([';', ',']) && after.starts_with(' '),
        |_, after| after.starts_with(char::is_whitespace),
    ];
    let nearest = |is_break: fn(&str, &str) -> bool| {
        let places = (aim / 2..=window.len()).filter(|&at| text.is_char_boundary(at));
        places.filter(|&at| is_break(&text[..at], &text[at..])).min_by_key(|at| at.abs_diff(aim))
    };
    breaks.into_iter().find_map(nearest).unwrap_or(window.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> Vec<(String, String)> {
        cut(text).map(|passage| (passage.heading, passage.text)).collect()
    }

    fn expect(text: &str, expected: &[(&str, &str)]) {
        let expected: Vec<_> = expected.iter().map(|&(heading, text)| (heading.to_owned(), text.to_owned())).collect();
        assert_eq!(parts(text), expected);
    }

    #[test]
    fn a_passage_stands_under_its_headings() {
        expect(
            "# 手册\n\n## 退款\n七天内可退。\n\n要有发票。\n##发货\n两天。\n# 附录\n```\n# no heading\nls\n```",
            &[
                ("手册 › 退款", "七天内可退。\n\n要有发票。"),
                ("手册 › 发货", "两天。"),
                ("附录", "```\n# no heading\nls\n```"),
            ],
        );
        expect(
            "第一章 总则\n一、范围\n全体学生。\n二、苹果\n三、香蕉",
            &[("第一章 总则 › 一、范围", "全体学生。\n二、苹果\n三、香蕉")],
        );
    }

    #[test]
    fn a_question_stays_with_its_answer_however_long() {
        expect(
            "Q1：怎么退款\nA：找客服，好吗？\n\n**能开票吗？**\n有发票吗？\n\n能。\n【问】运费\n免费。",
            &[
                ("", "Q1：怎么退款\nA：找客服，好吗？"),
                ("", "**能开票吗？**\n有发票吗？\n\n能。"),
                ("", "【问】运费\n免费。"),
            ],
        );
        expect(
            "1. 怎么改名片\n点头像。\n2、作业交到哪\n1. 打开网页\n2. 不管多少，都上传",
            &[("", "1. 怎么改名片\n点头像。"), ("", "2、作业交到哪\n1. 打开网页\n2. 不管多少，都上传")],
        );
        let long = parts(&format!("问：怎么安装？\n{}", "先下载再解压。".repeat(50)));
        assert!(long[0].1.starts_with("问：怎么安装？\n先下载"));
        assert_eq!(long[1].0, "问：怎么安装？");
    }

    #[test]
    fn rows_stay_whole_and_have_their_header() {
        let rows: String = (0..100).map(|n| format!("| 型号{n} | {n}元 |\n")).collect();
        let passages = parts(&format!("价目：\n| 名称 | 价格 |\n| --- | --- |\n{rows}以上含税。"));
        let [_, table @ .., (_, after)] = passages.as_slice() else { panic!("{passages:?}") };
        assert_eq!(after, "以上含税。");
        assert!(table.len() > 5);
        assert!(table.iter().all(|(_, text)| text.starts_with("| 名称 | 价格 |\n") && text.ends_with("元 |")));
    }

    #[test]
    fn a_header_of_two_rows_is_repeated_whole() {
        let rows = "| 张三 | 90 | 80 |\n".repeat(100);
        let last = |header: &str| parts(&format!("{header}\n{rows}")).pop().unwrap().1;
        for top in ["| 姓名 | 期中 |", "| 班级：三班 | | 日期：三月 |"] {
            let header = format!("{top}\n| --- | --- |\n| 姓名 | 语文 | 数学 |");
            assert!(last(&header).starts_with(&format!("{header}\n| 张三")), "{top}");
        }
        assert!(last("| | 语文 | 数学 |\n| --- | --- |\n| 李四 | 1 | 2 |").starts_with("| | 语文 | 数学 |\n| 张三"));
    }

    #[test]
    fn a_passage_knows_its_page() {
        let pages: Vec<_> = cut("[page 1]\none\n[page 2]\ntwo").map(|passage| (passage.page, passage.range)).collect();
        assert_eq!(pages, [(Some(1), 9..12), (Some(2), 22..25)]);
    }

    #[test]
    fn any_text_is_cut_within_the_bound_and_loses_no_word() {
        let sentences = "Mr. J. Smith came home. 他说：“今天很好。”".repeat(80);
        for text in [sentences.clone(), "字".repeat(2000), "word ".repeat(900), "a line\n".repeat(700), "x".repeat(751)]
        {
            let passages: Vec<_> = cut(&text).collect();
            assert!(passages.iter().all(|passage| passage.text.len() <= PASSAGE_BYTES));
            let joined: String = passages.iter().flat_map(|passage| passage.text.split_whitespace()).collect();
            assert_eq!(joined, text.split_whitespace().collect::<String>());
        }
        assert!(cut(&sentences).all(|passage| passage.text.ends_with(['.', '”']) && !passage.text.ends_with("J.")));
    }
}
