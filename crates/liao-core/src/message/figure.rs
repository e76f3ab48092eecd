//! Formulas and tables that are shown as pictures.
//!
//! A message always holds a figure as readable lines of its text. Those are what the log, search and `blocked_words`
//! see, and what is sent if there is no picture. A picture takes their place only on the wire.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Lines of a message that read better as a picture.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figure<Content = FigureSource> {
    /// The lines, as they stand in the message.
    pub words: String,
    /// What to show in their place.
    pub content: Content,
}

/// A figure with its picture, a PNG.
pub type DrawnFigure = Figure<Bytes>;

/// What a figure is drawn from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FigureSource {
    /// A formula in LaTeX.
    Formula(String),
    /// The rows of a table. The first is its head.
    Table(Vec<Vec<TableCell>>),
}

/// What a cell of a table holds, in order.
pub type TableCell = Vec<CellPart>;

/// A part of a [`TableCell`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CellPart {
    /// Plain text.
    Text(String),
    /// A formula, whose content is LaTeX.
    Formula(Figure<String>),
}

/// A stretch of a text with figures.
#[derive(Debug, PartialEq, Eq)]
pub enum Stretch<'a, Content> {
    /// Text that stays text.
    Text(&'a str),
    /// The lines of this figure.
    Figure(&'a Figure<Content>),
}

impl<'a, Content> Stretch<'a, Content> {
    /// The figure, if it is one.
    pub fn figure(&self) -> Option<&'a Figure<Content>> {
        match *self {
            Self::Text(_) => None,
            Self::Figure(figure) => Some(figure),
        }
    }
}

/// `text`, cut where whole lines of it are one of `figures`. One line break stays on each side of a figure.
///
/// ```
/// use liao_core::message::{Figure, Stretch, stretches};
///
/// let figures = [Figure { words: "x = 1".into(), content: () }];
/// let expected = [Stretch::Text("So x = 1:\n"), Stretch::Figure(&figures[0])];
/// assert_eq!(stretches("So x = 1:\n\nx = 1", &figures), expected);
/// ```
pub fn stretches<'a, Content>(text: &'a str, figures: &'a [Figure<Content>]) -> Vec<Stretch<'a, Content>> {
    let mut stretches = Vec::new();
    let mut taken = 0;
    // A space may part the first line from an @ before it.
    let first_line = text.len() - text.trim_start_matches(' ').len();
    for line in std::iter::once(first_line).chain(text.match_indices('\n').map(|(at, _)| at + 1)) {
        let is_here = |figure: &&Figure<Content>| {
            let after = text[line..].strip_prefix(&figure.words);
            line >= taken && after.is_some_and(|after| after.is_empty() || after.starts_with('\n'))
        };
        let Some(figure) = figures.iter().filter(is_here).max_by_key(|figure| figure.words.len()) else { continue };
        let before = &text[taken..line];
        let blank_lines = (before.len() - before.trim_end_matches('\n').len()).saturating_sub(1);
        stretches.extend([Stretch::Text(&before[..before.len() - blank_lines]), Stretch::Figure(figure)]);
        taken = line + figure.words.len();
        while text[taken..].starts_with("\n\n") {
            taken += 1;
        }
    }
    stretches.push(Stretch::Text(&text[taken..]));
    stretches.retain(|stretch| !matches!(stretch, Stretch::Text("")));
    stretches
}
