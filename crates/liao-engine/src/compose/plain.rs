//! Markdown with formulas and tables, for a platform that shows neither.
//!
//! The platform's own function flattens the Markdown. Meanwhile each formula and wide table is held aside, with one
//! letter standing in for it, so that the stars and bars of maths are not taken for markup.

use std::ops::{Range, RangeInclusive};

use liao_core::message::{CellPart, Figure, FigureSource, TableCell, stretches};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::maths::{self, Formula};

/// Rare Chinese characters. One that a text really has is held aside too.
const STAND_INS: RangeInclusive<char> = '\u{20000}'..='\u{2a6df}';
/// About as many Latin letters as fit on a line of a message on a phone.
const LINE_WIDTH: usize = 32;
/// With more, nobody can tell the columns of a flattened table apart.
const MOST_COLUMNS_AS_TEXT: usize = 3;

pub struct Plain {
    flatten: fn(&str) -> String,
    held: Vec<Held>,
    /// The flattened text, with its stand-ins.
    flat: String,
}

struct Held {
    words: String,
    source: Option<FigureSource>,
    /// Whether it has lines of its own.
    is_figure: bool,
}

impl Plain {
    pub fn new(markdown: &str, flatten: fn(&str) -> String) -> Self {
        let mut plain = Self { flatten, held: Vec::new(), flat: String::new() };
        let text = plain.hold_formulas(markdown);
        plain.flat = flatten(&plain.hold_tables(text));
        plain
    }

    /// All of it as readable text.
    pub fn text(self) -> String {
        if self.held.is_empty() { self.flat } else { self.with_figures(|figure| &figure.words) }
    }

    /// The lines of the text that read better as pictures.
    pub fn figures(&self) -> Vec<Figure> {
        let mut figures: Vec<Figure> = Vec::new();
        for held in self.flat.chars().filter_map(|c| self.held_for(c)).filter(|held| held.is_figure) {
            if figures.iter().all(|figure| figure.words != held.words) {
                figures.extend(held.source.clone().map(|content| Figure { words: held.words.clone(), content }));
            }
        }
        // A figure is known by its words, so a line of code that reads the same would be drawn too.
        let rest = self.with_figures(|_| "\u{fffc}");
        let is_in_rest =
            |figure: &Figure| stretches(&rest, std::slice::from_ref(figure)).iter().any(|it| it.figure().is_some());
        figures.retain(|figure| !is_in_rest(figure));
        figures
    }

    fn hold_formulas(&mut self, markdown: &str) -> String {
        let mut text = String::with_capacity(markdown.len());
        let mut done = 0;
        for Formula { range, latex, is_display } in maths::find(markdown).formulas {
            self.push_prose(&mut text, &markdown[done..range.start]);
            let words = maths::to_unicode(&latex);
            let is_figure = is_display && !words.is_empty();
            text.push_str(&self.hold(Held { words, source: Some(FigureSource::Formula(latex)), is_figure }));
            done = range.end;
        }
        self.push_prose(&mut text, &markdown[done..]);
        text
    }

    fn push_prose(&mut self, text: &mut String, prose: &str) {
        for c in prose.chars() {
            match STAND_INS.contains(&c) {
                true => text.push_str(&self.hold(Held { words: c.into(), source: None, is_figure: false })),
                false => text.push(c),
            }
        }
    }

    fn hold_tables(&mut self, mut text: String) -> String {
        for table in tables(&text).into_iter().rev() {
            let source = text[table.range.clone()].trim_end();
            let words = self.words_of(&(self.flatten)(&with_breaks_as(source, "; ")));
            let is_wide =
                table.rows[0].len() > MOST_COLUMNS_AS_TEXT || words.lines().any(|line| width(line) > LINE_WIDTH);
            let range = table.range.start..table.range.start + source.len();
            // A link in a picture cannot be opened.
            let stand_in = if is_wide && !source.contains("://") {
                let row = |cells: &Vec<Range<usize>>| cells.iter().map(|at| self.cell(&text[at.clone()])).collect();
                let source = Some(FigureSource::Table(table.rows.iter().map(row).collect()));
                self.hold(Held { words, source, is_figure: true })
            } else {
                self.hold(Held { words, source: None, is_figure: false })
            };
            text.replace_range(range, &stand_in);
        }
        text
    }

    fn cell(&self, markdown: &str) -> TableCell {
        let markdown = with_breaks_as(markdown, "\n");
        let mut parts = Vec::new();
        for c in (self.flatten)(&markdown).replace("\\|", "|").chars() {
            let held = self.held_for(c);
            if let Some(Held { words, source: Some(FigureSource::Formula(latex)), .. }) = held {
                parts.push(CellPart::Formula(Figure { words: words.clone(), content: latex.clone() }));
                continue;
            }
            let words = held.map_or(c.into(), |held| held.words.clone());
            match parts.last_mut() {
                Some(CellPart::Text(text)) => text.push_str(&words),
                _ => parts.push(CellPart::Text(words)),
            }
        }
        parts
    }

    /// Returns what stands in for it.
    fn hold(&mut self, held: Held) -> String {
        let Some(stand_in) = STAND_INS.clone().nth(self.held.len()) else { return held.words.replace(is_stand_in, "") };
        self.held.push(held);
        stand_in.into()
    }

    fn held_for(&self, c: char) -> Option<&Held> {
        is_stand_in(c).then(|| self.held.get(c as usize - *STAND_INS.start() as usize)).flatten()
    }

    /// `flat` without its stand-ins, each line of it still one line.
    fn words_of(&self, flat: &str) -> String {
        flat.chars().map(|c| self.held_for(c).map_or(c.into(), |held| held.words.replace('\n', "; "))).collect()
    }

    /// The text, with each figure on lines of its own as `show` writes it.
    fn with_figures(&self, show: impl Fn(&Held) -> &str) -> String {
        let mut text = String::with_capacity(self.flat.len());
        let mut rest = self.flat.as_str();
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            match self.held_for(c) {
                Some(held) if held.is_figure => {
                    text.truncate(text.trim_end_matches([' ', '\t']).len());
                    // A bullet or a quote's mark would be left with an empty line.
                    if matches!(text.rsplit('\n').next().map(str::trim), Some("•" | ">")) {
                        text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
                    }
                    if !text.is_empty() && !text.ends_with('\n') {
                        text.push('\n');
                    }
                    text.push_str(show(held));
                    rest = rest.trim_start_matches([' ', '，', '。', '；', ',', '.', ';']);
                    if !rest.is_empty() && !rest.starts_with('\n') {
                        text.push('\n');
                    }
                }
                Some(held) => text.push_str(&held.words),
                None => text.push(c),
            }
        }
        text
    }
}

fn with_breaks_as(cells: &str, separator: &str) -> String {
    cells.replace("<br/>", "<br>").replace("<br />", "<br>").replace("<br>", separator)
}

fn is_stand_in(c: char) -> bool {
    STAND_INS.contains(&c)
}

struct Table {
    range: Range<usize>,
    /// Where the cells of each row stand.
    rows: Vec<Vec<Range<usize>>>,
}

fn tables(text: &str) -> Vec<Table> {
    let mut tables = Vec::new();
    if !text.contains('|') {
        return tables;
    }
    let mut rows = Vec::new();
    let mut cells = Vec::new();
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::TableCell) => cells.push(range),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut cells)),
            Event::End(TagEnd::Table) => tables.push(Table { range, rows: std::mem::take(&mut rows) }),
            _ => {}
        }
    }
    tables
}

/// In Latin letters, of which a Chinese character takes two.
fn width(line: &str) -> usize {
    line.chars().map(|c| if c >= '\u{2e80}' { 2 } else { 1 }).sum()
}
