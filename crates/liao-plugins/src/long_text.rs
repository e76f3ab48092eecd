//! What a model is shown of a file or a page that is too long to show whole.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use liao_core::{
    host::marked_page,
    model::estimate_tokens,
    search::{self, Floor, Query},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::passages::{self, Passage};

/// The size of a part: about 5,000 Chinese characters. The engine cuts a tool's result at 12,000 characters of JSON.
const PART_SIZE: usize = 10_000;
const SEARCH_TOKENS: u64 = 2500;
const MOST_PASSAGES: usize = 12;
/// A passage that scores less than this share of the best one is left out.
const SHARE_OF_BEST: f32 = 0.4;
const NEIGHBOURS_SHARE: f32 = 0.15;

// Which of a text a tool's call asks for. A doc comment here would be paid for in each request.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Selection {
    /// Words to search it for
    query: Option<String>,
    /// From 1, to read on
    part: Option<usize>,
    /// Of a PDF or slides
    page: Option<u32>,
}

impl Selection {
    /// The passages that fit the query, or else the page, or else the part. A text of one part is given whole.
    pub fn of(&self, text: &str) -> anyhow::Result<String> {
        let parts: Vec<_> = parts(text).collect();
        let count = parts.len();
        if count == 1 && self.part.is_none_or(|part| part <= 1) {
            return Ok(text.trim_end().into());
        }
        if let Some(query) = self.query.as_deref().filter(|query| !query.trim().is_empty()) {
            let found = fitting(text, &Query::new(query), Floor::default(), SEARCH_TOKENS);
            return Ok(match found.is_empty() {
                true => format!("[Nothing in its {count} parts has these words. Try others, in its language.]"),
                false => format!("[Passages from its {count} parts]\n{}", labelled(&found)),
            });
        }
        let has_pages = text.lines().next().and_then(marked_page).is_some();
        if let Some(page) = self.page.filter(|_| has_pages && self.part.is_none_or(|part| part <= 1)) {
            return one_page(text, &parts, page.max(1));
        }
        // Models also say `page` for a part.
        let number = self.part.filter(|&part| part > 1).or(self.page.map(|page| page as usize)).unwrap_or(1).max(1);
        ensure!(number <= count, "there is no part {number}; the last is {count}");
        Ok(format!("[Part {number} of {count}]\n{}", parts[number - 1].trim_end()))
    }
}

fn one_page(text: &str, all_parts: &[&str], page: u32) -> anyhow::Result<String> {
    let mut offset = 0;
    let mut marks = text.split_inclusive('\n').filter_map(|line| {
        offset += line.len();
        Some((marked_page(line)?, offset - line.len()))
    });
    let (_, start) =
        marks.find(|(number, _)| *number == page).with_context(|| format!("it has no text on a page {page}"))?;
    let end = marks.next().map_or(text.len(), |(_, end)| end);
    let shown = parts(&text[start..end]).next().unwrap_or_default();
    if shown.len() == end - start {
        return Ok(shown.trim_end().into());
    }
    let ends = all_parts.iter().scan(0, |end, part| Some(std::mem::replace(end, *end + part.len()) + part.len()));
    let next = ends.take_while(|&end| end <= start + shown.len()).count() + 1;
    Ok(format!("{shown}[The page goes on in part {next}]"))
}

/// `text` in parts that each fit a tool's result, cut at the ends of lines where there are any.
pub(crate) fn parts(mut text: &str) -> impl Iterator<Item = &str> {
    let size = |c: char| match c {
        '"' | '\\' | '\n' | '\t' | '\u{80}'.. => 2,
        ..' ' => 6,
        _ => 1,
    };
    std::iter::from_fn(move || {
        let (part, rest) = text.split_at(fitting_length(text, PART_SIZE, size));
        text = rest;
        Some(part).filter(|part| !part.is_empty())
    })
}

/// The start of `text`, of about this many tokens.
pub(crate) fn start(text: &str, tokens: u64) -> &str {
    &text[..fitting_length(text, tokens as usize * 10, |c| if c.is_ascii() { 3 } else { 8 })]
}

fn fitting_length(text: &str, room: usize, size: impl Fn(char) -> usize) -> usize {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += size(*c);
        used > room
    };
    let Some((end, _)) = text.char_indices().find(overflows) else { return text.len() };
    text[..end].rfind('\n').map(|line_end| line_end + 1).filter(|&cut| cut > end / 2).unwrap_or(end)
}

/// The passages of `text` that fit `query` best, in the text's order.
pub(crate) fn fitting(text: &str, query: &Query, floor: Floor, tokens: u64) -> Vec<Passage> {
    // The text is cut twice, since keeping all its passages would double its memory.
    let mut count = 0;
    let texts = passages::cut(text).inspect(|_| count += 1).map(|it| format!("{}\n{}", it.heading, it.text));
    let ranking = search::rank(query, texts);
    let ranking = ranking.above(floor).with_neighbours(NEIGHBOURS_SHARE, 0..count).near_best(SHARE_OF_BEST);
    let ranks: BTreeMap<_, _> = ranking.hits().iter().take(MOST_PASSAGES).map(|hit| hit.id).zip(0..).collect();
    let last = ranks.last_key_value().map_or(-1, |(id, _)| *id);
    let numbered = (0..=last).zip(passages::cut(text));
    let best: BTreeMap<usize, _> = numbered.filter_map(|(id, passage)| Some((*ranks.get(&id)?, passage))).collect();
    let mut kept = search::within_tokens(best.into_values(), tokens, |it| estimate_tokens(&label(it)));
    kept.sort_by_key(|passage| passage.range.start);
    kept
}

/// Passages, each after its page and its headings.
pub(crate) fn labelled(passages: &[Passage]) -> String {
    passages.iter().map(label).collect::<Vec<_>>().join("\n")
}

fn label(passage: &Passage) -> String {
    let page = passage.page.map(|page| format!(" page {page}")).unwrap_or_default();
    let place = format!("…{page} {}", passage.heading);
    format!("[{}]\n{}", place.trim_end(), passage.text.trim())
}

/// The headings of `text`, down to the deepest level at which all of them fit. Failing that, some from all over it.
pub(crate) fn outline(text: &str, tokens: u64) -> Option<String> {
    let mut levels: [Vec<String>; 3] = Default::default();
    for passage in passages::cut(text) {
        for (depth, headings) in (1..).zip(&mut levels) {
            let heading = passage.heading.split(passages::SEPARATOR).take(depth).last().unwrap_or_default();
            if !heading.is_empty() && headings.last().is_none_or(|last| last != heading) {
                headings.push(heading.into());
            }
        }
    }
    let cost = |heading: &str| estimate_tokens(heading) + 2;
    let total = |headings: &[String]| headings.iter().map(|heading| cost(heading)).sum::<u64>();
    let mut telling = levels.iter().filter(|headings| headings.len() > 1);
    if let Some(all) = telling.clone().rfind(|headings| total(headings) <= tokens) {
        return Some(all.join("; "));
    }
    let top = telling.next()?;
    let spread = top.iter().map(String::as_str).step_by(total(top).div_ceil(tokens.max(1)) as usize);
    Some(search::within_tokens(spread, tokens, |heading| cost(heading)).join("; … "))
}

/// Tells that these pages are missing from a text.
pub(crate) fn missing_pages(pages: &[u32]) -> Option<String> {
    const NAMED: usize = 10;
    let numbers: Vec<_> = pages.iter().take(NAMED).map(u32::to_string).collect();
    let more = if pages.len() > NAMED { format!(" and {} more", pages.len() - NAMED) } else { String::new() };
    (!pages.is_empty()).then(|| format!("[Not read, being scans or illegible: page {}{more}]", numbers.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_lose_nothing_and_fit_a_result() {
        for text in ["长".repeat(30_000), "\"\\\u{1}".repeat(9000), "a line\n".repeat(9000)] {
            assert_eq!(parts(&text).collect::<String>(), text);
            assert!(parts(&text).all(|part| serde_json::to_string(part).unwrap().chars().count() < 11_000));
        }
    }
}
