//! The LaTeX that models write: where it stands in an answer, and how it reads as plain text.

mod atom;
mod find;
mod spacing;
mod symbols;
#[cfg(test)]
mod tests;
mod unicode;

use std::ops::Range;

pub use self::{
    find::{Formula, find, may_have_formula},
    unicode::to_unicode,
};

/// The characters of `text` with its formulas as plain text, each with the byte of `text` that it comes from.
pub fn as_read(text: &str) -> Vec<(usize, char)> {
    let prose = |range: Range<usize>| text[range.clone()].char_indices().map(move |(at, c)| (range.start + at, c));
    let mut read = Vec::new();
    let mut done = 0;
    for formula in find(text).formulas {
        read.extend(prose(done..formula.range.start));
        read.extend(to_unicode(&formula.latex).chars().map(|c| (formula.range.start, c)));
        done = formula.range.end;
    }
    read.extend(prose(done..text.len()));
    read
}
