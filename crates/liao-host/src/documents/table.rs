//! Tables as Markdown, one row a line.

use csv::{Reader, ReaderBuilder};

/// Among equals the last wins. A comma may be a decimal point, so it is the weakest sign.
const DELIMITERS: [u8; 4] = *b"|,;\t";
const SAMPLE_ROWS: usize = 50;

/// Writes the rows of one table. The first with several cells is its header, since people put a title above that.
/// Rows of one cell before it become paragraphs.
pub struct Table<'a> {
    out: &'a mut String,
    /// The rows so far, until there is a header.
    titles: Option<Vec<String>>,
}

impl<'a> Table<'a> {
    pub fn new(out: &'a mut String) -> Self {
        Self { out, titles: Some(Vec::new()) }
    }

    /// Adds a row, less the blank cells at its end, which spreadsheets have by the thousand.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut line = String::new();
        let mut filled = 0;
        let mut width = 0;
        let mut first = String::new();
        for (place, cell) in cells.into_iter().enumerate().filter(|(_, cell)| !cell.as_ref().trim().is_empty()) {
            line.push_str(&"| ".repeat(place + 1 - width));
            for word in cell.as_ref().split_whitespace() {
                line.push_str(&word.replace('|', "\\|"));
                line.push(' ');
            }
            if filled == 0 && self.titles.is_some() {
                first = cell.as_ref().trim().to_owned();
            }
            filled += 1;
            width = place + 1;
        }
        match &mut self.titles {
            _ if filled == 0 => {}
            Some(titles) if filled == 1 => titles.push(first),
            Some(_) => {
                self.write_titles();
                self.out.push_str(&format!("{line}|\n{}|\n", "| --- ".repeat(width)));
            }
            None => self.out.push_str(&format!("{line}|\n")),
        }
    }

    /// How much has been written, with all that came before the table.
    pub fn bytes(&self) -> usize {
        self.out.len()
    }

    pub fn finish(mut self) {
        self.write_titles();
    }

    fn write_titles(&mut self) {
        for title in self.titles.take().unwrap_or_default() {
            self.out.push_str(&format!("{title}\n\n"));
        }
    }
}

pub fn from_csv(text: &str) -> String {
    // Excel takes a first line such as `sep=;` for the delimiter.
    match text.split_once('\n').map(|(first, rest)| (first.trim_matches('"').as_bytes(), rest)) {
        Some(([b's', b'e', b'p', b'=', delimiter], rest)) => markdown(rest, *delimiter),
        _ => markdown(text, DELIMITERS.into_iter().max_by_key(|&it| even_rows(text, it)).unwrap_or(b',')),
    }
}

/// The table in `text`, if all its lines have the same number of tabs, and these are no indents.
pub fn from_tabs(text: &str) -> Option<String> {
    let mut rows = reader(text, b'\t').into_records().map_while(Result::ok);
    let header = rows.next().filter(|header| header.len() > 1 && !header[0].is_empty())?;
    let mut widths = rows.map(|row| row.len()).peekable();
    (widths.peek().is_some() && widths.all(|width| width == header.len())).then(|| markdown(text, b'\t'))
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// How many of the first rows `delimiter` cuts into the same number of cells, and that number.
fn even_rows(text: &str, delimiter: u8) -> (usize, usize) {
    let rows = reader(text, delimiter).into_records().map_while(Result::ok).take(SAMPLE_ROWS);
    let widths: Vec<usize> = rows.map(|row| row.len()).filter(|&width| width > 1).collect();
    let rows_of = |width: usize| widths.iter().filter(|&&other| other == width).count();
    widths.iter().map(|&width| (rows_of(width), width)).max().unwrap_or((0, usize::from(delimiter == b',')))
}

fn markdown(text: &str, delimiter: u8) -> String {
    let mut out = String::new();
    let mut table = Table::new(&mut out);
    for row in reader(text, delimiter).into_records().map_while(Result::ok) {
        table.row(&row);
    }
    table.finish();
    out
}
