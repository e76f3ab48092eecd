//! Word, Excel, PowerPoint, OpenDocument, RTF and EPUB. The library's own Markdown escapes punctuation and marks
//! emphasis, which splits the words that people search for, so its model is written out here.

use anydoc::{
    ConvertError, Format,
    model::{self, Block, CellSlot, Inline, LinkTarget, List},
};
use liao_core::host::{DocumentFile, Unreadable, marked_page, page_mark};

use super::{big_sheets, kind, searchable, slides, table::Table};

/// Merged cells are repeated in each of their rows, but only up to this size.
const MAX_REPEATED_BYTES: usize = 200;

pub fn read(file: DocumentFile) -> Result<String, Unreadable> {
    let bytes = &file.bytes;
    // A large workbook is looked at first, since even detecting its format is done on a tree.
    if big_sheets::is_big(bytes) {
        return big_sheets::read(bytes).map(|text| searchable::fold(&text));
    }
    let Some(format) = Format::from_bytes(bytes) else { return Err(why_unknown(&file)) };
    let numbered = if format == Format::Pptx { slides::with_anchors(bytes).ok() } else { None };
    let document = anydoc::to_document(numbered.as_deref().unwrap_or(bytes), format).map_err(|error| match error {
        ConvertError::Encrypted => Unreadable::Encrypted,
        ConvertError::ResourceLimit { .. } => Unreadable::TooComplex,
        _ => Unreadable::Damaged,
    })?;
    let mut text = blocks(&document.blocks);
    for note in &document.notes {
        text.push_str(&format!("[^{}]: {}", note.id, blocks(&note.blocks)));
    }
    let is_picture = |line: &str| line.starts_with("[image: ") && line.ends_with(']');
    if text.lines().all(|line| line.is_empty() || marked_page(line).is_some() || is_picture(line)) {
        return Err(if document.assets.is_empty() { Unreadable::Empty } else { Unreadable::Scanned });
    }
    Ok(searchable::fold(&text))
}

fn why_unknown(file: &DocumentFile) -> Unreadable {
    // A file with a password is an envelope of another format, which only the attempt to open it tells.
    let is_envelope = file.bytes.starts_with(kind::COMPOUND_FILE);
    match is_envelope.then(|| anydoc::to_document(&file.bytes, Format::Docx)) {
        Some(Err(ConvertError::Encrypted)) => Unreadable::Encrypted,
        _ => kind::why_unknown(file),
    }
}

/// Each block ends with an empty line.
fn blocks(blocks: &[Block]) -> String {
    let texts = blocks.iter().map(block).filter(|text| !text.trim().is_empty());
    texts.map(|text| format!("{}\n\n", text.trim_end())).collect()
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading { level, content, .. } => match inlines(content).trim() {
            "" => String::new(),
            text => format!("{} {}", "#".repeat(usize::from(*level).clamp(1, 6)), text.replace('\n', " ")),
        },
        Block::Paragraph(content) => slides::number(content).map_or_else(|| inlines(content), page_mark),
        Block::List(items) => list(items),
        Block::Table(grid) => table(grid),
        Block::BlockQuote(quoted) => {
            blocks(quoted).lines().filter(|line| !line.is_empty()).map(|line| format!("> {line}\n")).collect()
        }
        Block::CodeBlock { text, .. } => format!("```\n{}\n```", text.trim_end()),
        Block::Math(formula) => format!("$${formula}$$"),
        Block::Rule => String::new(),
    }
}

fn list(list: &List) -> String {
    let items = list.items.iter().enumerate().map(|(place, item)| {
        let counted = || list.marker.label(list.start.saturating_add(place as u64));
        let text = blocks(&item.blocks).trim().replace("\n\n", "\n").replace('\n', "\n  ");
        format!("{} {text}\n", item.marker_label.clone().unwrap_or_else(counted))
    });
    items.collect()
}

fn table(table: &model::Table) -> String {
    let text_at = |row: usize, column: usize| match table.grid.get(row).and_then(|slots| slots.get(column)) {
        Some(CellSlot::Origin(cell)) => blocks(&cell.blocks),
        _ => String::new(),
    };
    let mut out = String::new();
    let mut rows = Table::new(&mut out);
    for (row, slots) in table.grid.iter().enumerate() {
        let cells = slots.iter().enumerate().map(|(column, slot)| match *slot {
            // A row must make sense alone, so it gets the text of a cell that reaches down into it.
            CellSlot::Covered { origin_row, origin_col } if origin_col == column => {
                Some(text_at(origin_row, column)).filter(|text| text.len() <= MAX_REPEATED_BYTES).unwrap_or_default()
            }
            _ => text_at(row, column),
        });
        rows.row(cells);
    }
    rows.finish();
    out
}

fn inlines(content: &[Inline]) -> String {
    let texts = content.iter().map(|inline| match inline {
        Inline::Text { text, .. } => text.clone(),
        Inline::Link { content, target } => match (inlines(content), target) {
            (text, LinkTarget::External(url)) if text.trim() != url => format!("[{text}]({url})"),
            (text, _) => text,
        },
        Inline::Image { alt, .. } if !alt.trim().is_empty() => format!("[image: {}]", alt.trim()),
        Inline::Image { .. } | Inline::Anchor(_) => String::new(),
        Inline::NoteRef(id) => format!("[^{id}]"),
        Inline::LineBreak => "\n".into(),
        Inline::Math(formula) => format!("${formula}$"),
        Inline::Checkbox(checked) => model::checkbox_text(*checked).into(),
    });
    texts.collect()
}
