//! PDF files, page by page.

mod fonts;

use std::collections::{BTreeMap, HashSet};

use liao_core::host::{Document, Unreadable, page_mark};
use pdf_inspector::{
    MarkdownOptions, MarkdownProfile, OCR_REASON_NO_TEXT, OCR_REASON_SUSPECTED_GARBLED_TEXT, PdfError, PdfOptions,
    PdfProcessResult, TextItem, extractor::extract_text_with_positions_mem_pages,
};

use super::searchable;

/// How many pieces of a page's text are looked for, to find where the page starts.
const PROBES: usize = 40;

/// The text of each page that has some. What comes before the first page's mark is under 0.
type Pages = BTreeMap<u32, String>;

pub fn read(bytes: &[u8]) -> Result<Document, Unreadable> {
    let mended = fonts::with_unicode_maps(bytes);
    let bytes = mended.as_deref().unwrap_or(bytes);
    let options = PdfOptions::new().markdown(MarkdownOptions { include_page_numbers: true, ..plain_markdown() });
    let report = pdf_inspector::process_pdf_mem_with_options(bytes, options).map_err(|error| match error {
        PdfError::Encrypted => Unreadable::Encrypted,
        _ => Unreadable::Damaged,
    })?;
    let mut pages = split(report.markdown.as_deref().unwrap_or_default());
    let garbled = flagged(&report, |reason| reason == OCR_REASON_SUSPECTED_GARBLED_TEXT);
    let pictured = flagged(&report, |reason| reason != OCR_REASON_NO_TEXT);
    let missing = |pages: &Pages| (1..=report.page_count).filter(|page| !pages.contains_key(page)).collect();
    add_overlooked(bytes, &missing(&pages), &garbled, &mut pages);
    add_hidden_layers(bytes, &(&missing(&pages) - &garbled), &mut pages);
    pages.retain(|_, text| is_legible(text));
    if pages.is_empty() {
        return Err(match () {
            () if report.page_count == 0 => Unreadable::Damaged,
            () if !garbled.is_empty() => Unreadable::Garbled,
            () if !pictured.is_empty() => Unreadable::Scanned,
            () => Unreadable::Empty,
        });
    }
    let scanned_pages = (1..=report.page_count).filter(|page| pictured.contains(page) && !pages.contains_key(page));
    let marked = pages.iter().map(|(&page, text)| format!("{}\n{}\n\n", page_mark(page.max(1)), text.trim()));
    let text = searchable::join_words(&searchable::fold(&marked.collect::<String>()));
    Ok(Document { text, scanned_pages: scanned_pages.collect(), ..Document::default() })
}

/// Marks for emphasis would cost tokens, and split words.
fn plain_markdown() -> MarkdownOptions {
    MarkdownOptions {
        profile: MarkdownProfile::Compact,
        detect_bold: false,
        detect_italic: false,
        detect_underline: false,
        format_urls: false,
        ..MarkdownOptions::default()
    }
}

fn flagged(report: &PdfProcessResult, is_meant: impl Fn(&str) -> bool) -> HashSet<u32> {
    let pages = report.ocr_reasons_by_page.iter();
    pages.filter(|page| page.reasons.iter().any(|reason| is_meant(reason))).map(|page| page.page).collect()
}

fn split(markdown: &str) -> Pages {
    let mut pages = Pages::new();
    let mut page = 0;
    for line in markdown.split_inclusive('\n') {
        let number = line.trim().strip_prefix("<!-- Page ").and_then(|rest| rest.strip_suffix(" -->")?.parse().ok());
        match number {
            Some(number) => page = number,
            None => pages.entry(page).or_default().push_str(line),
        }
    }
    pages
}

/// The library marks no page that is all table, takes a few lines beside a seal or on a background for a scan,
/// and takes the dots of a table of contents or the blanks of a form for garbage.
fn add_overlooked(bytes: &[u8], missing: &HashSet<u32>, garbled: &HashSet<u32>, pages: &mut Pages) {
    if missing.is_empty() {
        return;
    }
    let items = extract_text_with_positions_mem_pages(bytes, Some(missing));
    let mut items_by_page = BTreeMap::<u32, Vec<TextItem>>::new();
    for item in items.unwrap_or_default() {
        items_by_page.entry(item.page).or_default().push(item);
    }
    items_by_page.retain(|page, items| !garbled.contains(page) || is_mostly_filler(items));
    for (page, items) in items_by_page {
        let table = pages.range_mut(..page).next_back().and_then(|(_, before)| split_off_table(before, &items));
        let text = table.unwrap_or_else(|| pdf_inspector::to_markdown_from_items(items, plain_markdown()));
        if !text.trim().is_empty() {
            pages.insert(page, text);
        }
    }
}

fn is_mostly_filler(items: &[TextItem]) -> bool {
    let chars = || items.iter().flat_map(|item| item.text.chars()).filter(|c| !c.is_whitespace());
    chars().filter(|&c| "._-—…·＿".contains(c)).count() * 3 > chars().count()
}

/// Takes from the end of an earlier page's text the rows that hold `items`, with their header.
fn split_off_table(before: &mut String, items: &[TextItem]) -> Option<String> {
    let line_start = |text: &str| text.rfind('\n').map_or(0, |end| end + 1);
    let mut start = items.iter().take(PROBES).find_map(|item| {
        let mut places = before.match_indices(item.text.trim());
        let start = line_start(&before[..places.next()?.0]);
        (places.next().is_none() && before[start..].starts_with('|')).then_some(start)
    })?;
    let above = |start: usize| line_start(&before[..start.saturating_sub(1)]);
    if before[above(start)..].starts_with("|---") {
        start = above(above(start));
    }
    Some(before.split_off(start))
}

/// A scanner's software lays the text that it recognised behind the picture, where the library does not look.
fn add_hidden_layers(bytes: &[u8], missing: &HashSet<u32>, pages: &mut Pages) {
    if missing.is_empty() {
        return;
    }
    let Ok(pdf) = lopdf::Document::load_mem(bytes) else { return };
    pages.extend(missing.iter().filter_map(|&page| Some((page, pdf.extract_text(&[page]).ok()?))));
}

fn is_legible(text: &str) -> bool {
    let is_junk = |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    text.chars().filter(|c| c.is_alphanumeric()).count() > 2 * text.chars().filter(is_junk).count()
}
