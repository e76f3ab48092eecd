//! Lays a table out for a phone: its cells wrap until it fits.

use liao_core::message::{CellPart, TableCell};
use unicode_linebreak::{BreakOpportunity, linebreaks};

use super::{
    fonts::Fonts,
    formula,
    sketch::{Colour, INK, LINE_EMS, Sketch},
};

/// A little more than a formula may take, since text stays legible at a smaller size.
const TABLE_EMS: f32 = LINE_EMS + 4.0;
/// A column is not squeezed below this, nor is a word cut that is shorter than the second.
const NARROWEST_COLUMN_EMS: f32 = 4.0;
const LONGEST_WORD_EMS: f32 = 12.0;
const PADDING_EMS: f32 = 0.4;
const RULE_EMS: f32 = 1.0 / 24.0;
const LINE_HEIGHT_EMS: f32 = 1.0;
const LINE_DEPTH_EMS: f32 = 0.25;
const LINE_GAP_EMS: f32 = 0.1;
const SPACE_EMS: f32 = 0.28;

const RULE: Colour = [0xc4, 0xc9, 0xd0];
const HEAD: Colour = [0xe6, 0xec, 0xf4];
const STRIPE: Colour = [0xf7, 0xf8, 0xfa];

/// What stays together on a line.
struct Word {
    sketch: Sketch,
    has_space: bool,
    ends_line: bool,
}

pub fn sketch(rows: &[Vec<TableCell>], fonts: &Fonts) -> Option<Sketch> {
    let row = |cells: &Vec<TableCell>| cells.iter().map(|cell| words(cell, fonts)).collect();
    let rows: Vec<Vec<Vec<Word>>> = rows.iter().map(row).collect::<Option<_>>()?;
    let widths = column_widths(&rows);
    let lefts: Vec<_> = (0..=widths.len()).map(|column| outer_width(&widths[..column])).collect();
    let width = outer_width(&widths);

    let mut table = Sketch::blank(width, 0.0, 0.0);
    let mut tops = vec![0.0];
    for (place, row) in rows.into_iter().enumerate() {
        let top = tops[place];
        let cells: Vec<_> = row.into_iter().zip(&widths).map(|(words, &width)| wrapped(words, width)).collect();
        let height = cells.iter().map(|cell| cell.height + cell.depth).fold(0.0, f32::max) + 2.0 * PADDING_EMS;
        if place % 2 == 0 {
            table.add_rectangle([0.0, top], [width, height], if place == 0 { HEAD } else { STRIPE });
        }
        for (cell, left) in cells.into_iter().zip(&lefts) {
            let baseline = top + (height + cell.height - cell.depth) / 2.0;
            table.place(cell, [left + PADDING_EMS, baseline]);
        }
        tops.push(top + height);
    }
    table.depth = *tops.last()?;
    for top in tops {
        table.add_rectangle([0.0, top], [width + RULE_EMS, RULE_EMS], RULE);
    }
    for left in lefts {
        table.add_rectangle([left, 0.0], [RULE_EMS, table.depth], RULE);
    }
    Some(table)
}

fn outer_width(columns: &[f32]) -> f32 {
    columns.iter().map(|width| width + 2.0 * PADDING_EMS).sum()
}

/// Each column gets its longest word. The room that is left goes to the narrow ones first, which then need no wrapping.
fn column_widths(rows: &[Vec<Vec<Word>>]) -> Vec<f32> {
    let range = |column: usize| {
        let cells = || rows.iter().filter_map(|row| row.get(column));
        let lines = cells().flat_map(|words| words.split_inclusive(|word| word.ends_line));
        let most = lines.map(line_width).fold(0.0, f32::max);
        let least = cells().flatten().map(|word| word.sketch.width).fold(NARROWEST_COLUMN_EMS.min(most), f32::max);
        (least, most.max(least))
    };
    let ranges: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(range).collect();
    let up_to = |cap: f32| ranges.iter().map(|&(least, most)| cap.min(most).max(least)).collect::<Vec<_>>();
    let mut caps = (0..=4 * TABLE_EMS as u16).rev().map(|quarters| f32::from(quarters) / 4.0);
    up_to(caps.find(|&cap| outer_width(&up_to(cap)) <= TABLE_EMS).unwrap_or(0.0))
}

fn line_width(words: &[Word]) -> f32 {
    let spaces = words.iter().rev().skip(1).filter(|word| word.has_space).count();
    words.iter().map(|word| word.sketch.width).sum::<f32>() + spaces as f32 * SPACE_EMS
}

fn wrapped(words: Vec<Word>, width: f32) -> Sketch {
    let new_line = || Sketch::blank(0.0, LINE_HEIGHT_EMS, LINE_DEPTH_EMS);
    let mut lines = Vec::new();
    let mut line = new_line();
    let mut space = 0.0;
    let mut is_ended = false;
    for word in words {
        // The sums of the same widths differ in their last digits.
        if is_ended || (line.width > 0.0 && line.width + space + word.sketch.width > width + 0.01) {
            lines.push((0.0, std::mem::replace(&mut line, new_line())));
            space = 0.0;
        }
        line.place(word.sketch, [line.width + space, 0.0]);
        space = if word.has_space { SPACE_EMS } else { 0.0 };
        is_ended = word.ends_line;
    }
    lines.push((0.0, line));
    Sketch::stack(lines, LINE_GAP_EMS)
}

/// Nothing if no font has a character that the cell cannot do without.
fn words(cell: &TableCell, fonts: &Fonts) -> Option<Vec<Word>> {
    // A formula takes part in line breaking as the character that stands for any object.
    const OBJECT: char = '\u{fffc}';
    let mut text = String::new();
    let mut formulas = Vec::new();
    for part in cell {
        match part {
            CellPart::Text(words) => text.push_str(&words.replace(OBJECT, "")),
            CellPart::Formula(figure) => match formula::inline(&figure.content, fonts) {
                Some(sketch) => {
                    text.push(OBJECT);
                    formulas.push(sketch);
                }
                None => text.push_str(&figure.words),
            },
        }
    }
    let has_words = text.contains(char::is_alphanumeric);
    let mut formulas = formulas.into_iter();
    let mut words = Vec::new();
    let mut start = 0;
    for (end, opportunity) in linebreaks(&text) {
        let word = &text[start..end];
        start = end;
        let mut sketch = Sketch::default();
        for c in word.trim_end().chars().filter(|&c| !is_invisible(c)) {
            if sketch.width > LONGEST_WORD_EMS && c.is_alphanumeric() {
                words.push(Word { sketch: std::mem::take(&mut sketch), has_space: false, ends_line: false });
            }
            match if c == OBJECT { formulas.next() } else { character(c, fonts) } {
                Some(next) => sketch.append(next),
                // Beside words, an emoji is only decoration.
                None if has_words && is_emoji(c) => {}
                None => return None,
            }
        }
        let has_space = word.ends_with(char::is_whitespace) && sketch.width > 0.0;
        words.push(Word { sketch, has_space, ends_line: opportunity == BreakOpportunity::Mandatory });
    }
    Some(words)
}

fn character(c: char, fonts: &Fonts) -> Option<Sketch> {
    const GREEN: Colour = [0x1a, 0x8f, 0x3c];
    const RED: Colour = [0xd0, 0x2b, 0x2b];
    const AMBER: Colour = [0xe0, 0x92, 0x00];
    // The emoji with which models fill tables, as signs that text fonts have.
    let (sign, colour) = match c {
        '✅' | '✔' | '☑' => ('✓', GREEN),
        '❌' | '✖' | '❎' | '✗' | '✘' => ('×', RED),
        '⭐' | '🌟' => ('★', AMBER),
        '⚠' => (c, AMBER),
        '🟢' => ('●', GREEN),
        '🟡' | '🟠' => ('●', AMBER),
        '🔴' => ('●', RED),
        _ if c.is_whitespace() => (' ', INK),
        _ => (c, INK),
    };
    let glyph = fonts.text(sign)?;
    let mut sketch = Sketch::blank(glyph.advance, 0.0, 0.0);
    sketch.add_glyph(&glyph, [0.0, 0.0], 1.0, colour);
    Some(sketch)
}

/// Joiners, and the marks that choose an emoji's form.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}'..='\u{200f}' | '\u{20e3}' | '\u{fe00}'..='\u{fe0f}')
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2300}'..='\u{23ff}' | '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}
