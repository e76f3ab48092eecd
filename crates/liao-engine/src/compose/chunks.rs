//! Where Markdown may be cut into chunks. The chunks are still Markdown.

use std::ops::Range;

use liao_core::settings::Split;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::maths;

/// The default delimiter. Models write it between all blocks, so unlike an operator's own it need not mean a new message.
const BLANK_LINE: &str = "\n\n";

/// Whether the answer's structure decides where it is cut, and not just the delimiter.
pub fn follows_structure(split: &Split) -> bool {
    split.delimiter == BLANK_LINE
}

/// The chunks of a text.
pub struct Chunks<'a> {
    pub all: Vec<&'a str>,
    /// How many of the first stay as they are, whatever lines follow.
    pub closed: usize,
}

pub fn chunks<'a>(source: &'a str, split: &Split) -> Chunks<'a> {
    if !split.enable || !source.contains(&split.delimiter) {
        return Chunks { all: vec![source], closed: 0 };
    }
    // A formula is one word, whatever blank lines and seeming markup it holds.
    let maths = maths::find(source);
    let mut text = source.to_owned();
    for formula in maths.formulas {
        text.replace_range(formula.range.clone(), &"x".repeat(formula.range.len()));
    }
    let text = text.as_str();
    let blocks = if follows_structure(split) { blocks(text) } else { Vec::new() };
    let unbroken = if follows_structure(split) { passages(&blocks) } else { fenced_code(text) };
    // Later text can join what follows these to them.
    let open_from = blocks.iter().find(|block| matches!(block.kind, Kind::List { .. } | Kind::Verbatim));
    let open_from = open_from.map_or(text.len(), |block| block.range.start).min(maths.open_from.unwrap_or(usize::MAX));

    let mut unbroken = unbroken.into_iter().peekable();
    let mut chunks = Chunks { all: Vec::new(), closed: 0 };
    let mut start = 0;
    for (at, delimiter) in text.match_indices(&split.delimiter) {
        while unbroken.next_if(|range| range.end <= at).is_some() {}
        if unbroken.peek().is_none_or(|range| at < range.start) {
            chunks.all.push(&source[start..at]);
            start = at + delimiter.len();
            chunks.closed += usize::from(at < open_from);
        }
    }
    chunks.all.push(&source[start..]);
    chunks
}

fn parse(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter()
}

fn fenced_code(text: &str) -> Vec<Range<usize>> {
    let is_fenced = |event: &Event<'_>| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))));
    parse(text).filter(|(event, _)| is_fenced(event)).map(|(_, range)| range).collect()
}

struct Block {
    kind: Kind,
    range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Heading,
    /// A paragraph that announces what follows: it ends in a colon, or is a title in bold.
    LeadIn,
    /// It `resumes` an earlier one if its first number is not 1.
    List {
        resumes: bool,
    },
    FencedCode,
    /// Indented code or HTML, which can go on after a blank line.
    Verbatim,
    Other,
}

/// The outermost blocks of `text`. A horizontal rule is not one, since nothing of it is posted.
fn blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut depth = 0;
    for (event, range) in parse(text) {
        match event {
            Event::Start(tag) => {
                if depth == 0 {
                    let source = &text[range.clone()];
                    let kind = kind_of(&tag, source.trim_end());
                    // The blank lines in a fence that is still open belong to its code.
                    let end = if kind == Kind::FencedCode { range.end } else { range.start + source.trim_end().len() };
                    blocks.push(Block { kind, range: range.start..end });
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks
}

fn kind_of(tag: &Tag<'_>, source: &str) -> Kind {
    match tag {
        // One that is underlined was a paragraph until its second line, and may have been cut off as one.
        Tag::Heading { .. } if source.starts_with('#') && !source.contains('\n') => Kind::Heading,
        Tag::Heading { .. } => Kind::LeadIn,
        Tag::List(first) => Kind::List { resumes: first.is_some_and(|first| first > 1) },
        Tag::CodeBlock(CodeBlockKind::Fenced(_)) => Kind::FencedCode,
        Tag::CodeBlock(CodeBlockKind::Indented) | Tag::HtmlBlock => Kind::Verbatim,
        Tag::Paragraph if is_lead_in(source) => Kind::LeadIn,
        Tag::Paragraph => item_number(source).map_or(Kind::Other, |number| Kind::List { resumes: number > 1 }),
        _ => Kind::Other,
    }
}

fn is_lead_in(paragraph: &str) -> bool {
    let bold = paragraph.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    bold.is_some_and(|bold| !bold.contains(['*', '\n']))
        || paragraph.trim_end_matches('*').ends_with([':', '：'])
        || paragraph.trim_end_matches('。').ends_with("如下")
}

/// The number of an item that is written the Chinese way, such as `2、配置`, which Markdown takes for a paragraph.
fn item_number(paragraph: &str) -> Option<u8> {
    let (number, rest) = paragraph.split_once(['、', '）', '.'])?;
    number.trim_start_matches('（').parse().ok().filter(|_| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The stretches that are read as one: a heading's section, a lead-in and what it announces, a list with all that
/// stands between its items and the code after it, and any other block by itself.
fn passages(blocks: &[Block]) -> Vec<Range<usize>> {
    let mut passages: Vec<Range<usize>> = Vec::new();
    let mut in_section = false;
    let mut previous = Kind::Other;
    // The place among the passages of the latest list.
    let mut list = None;
    for block in blocks {
        let last = passages.len().checked_sub(1);
        let joins = match (previous, block.kind) {
            (Kind::Heading | Kind::LeadIn, _) => last,
            (_, Kind::Heading) => None,
            _ if in_section => last,
            (_, Kind::List { resumes: true }) => list,
            (Kind::List { .. }, Kind::List { .. } | Kind::FencedCode | Kind::Verbatim) => last,
            _ => None,
        };
        let start = joins.and_then(|place| passages.drain(place..).next()).unwrap_or(block.range.clone()).start;
        passages.push(start..block.range.end);
        if matches!(block.kind, Kind::List { .. }) {
            list = Some(passages.len() - 1);
        }
        in_section |= block.kind == Kind::Heading;
        previous = block.kind;
    }
    // More of the last passage may follow its blank line.
    if let Some(last) = passages.last_mut().filter(|_| in_section || previous == Kind::LeadIn) {
        last.end = usize::MAX;
    }
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that the text made of `expected` is cut into just those.
    #[track_caller]
    fn assert_chunks(expected: &[&str]) {
        assert_eq!(chunks(&expected.join("\n\n"), &Split::default()).all, expected);
    }

    #[test]
    fn a_list_stays_whole_with_what_stands_between_its_items() {
        assert_chunks(&["好。", "- a\n\n- b\n\n  more", "完。"]);
        assert_chunks(&["1. 安装\n\n```\na\n```\n\n说明。\n\n2. 配置\n\n- x\n\n3. 启动", "完。"]);
        assert_chunks(&["1、安装\n\n2、配置\n\n3.启动", "2.5 小时就好。"]);
    }

    #[test]
    fn a_heading_or_a_lead_in_stays_with_what_follows() {
        assert_chunks(&["好。", "# A\n\n## B\n\na\n\nb", "## C\n\nc"]);
        assert_chunks(&[
            "对比：\n\n| a |\n|---|\n| 1 |",
            "**安装**\n\n下载。",
            "代码如下。\n\n```\na\n\nb\n```",
            "完。",
        ]);
    }

    #[test]
    fn only_what_cannot_grow_is_closed() {
        for (text, closed) in [
            ("a\n\n", 1),
            ("a\n\n步骤：\n\n", 1),
            ("a\n\n1. b\n\nc\n\n", 1),
            ("```\na\n\n", 0),
            ("a\n\n$$\nx = 1\n\n", 1),
            ("a\n\n$$\nx = 1\n\n- y\n$$\n\n", 2),
            ("# A\n\na\n\n", 0),
            ("# A\n\na\n\n# B\n", 1),
        ] {
            assert_eq!(chunks(text, &Split::default()).closed, closed, "{text:?}");
        }
    }
}
