//! A file's bytes, in pieces where it is a large text, so that its size does not show in the bot's memory.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
};

use liao_core::host::MAX_DOCUMENT_BYTES;

const PIECE_BYTES: usize = 2 << 20;
/// The largest text file that is read.
const MOST_TEXT_BYTES: u64 = 1_000_000_000;
const TEXT: [&str; 7] = ["txt", "md", "markdown", "rst", "log", "json", "jsonl"];
const TABLES: [&str; 2] = ["csv", "tsv"];

/// Its calls block.
pub(super) struct Pieces {
    file: File,
    is_divisible: bool,
    /// A table's first line, which starts every piece.
    header: Option<Vec<u8>>,
    /// What has been read past the last piece.
    rest: Vec<u8>,
    is_done: bool,
}

impl Pieces {
    /// Nothing if the file is too large.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let mut file = File::open(path)?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_table = TABLES.contains(&&*extension);
        let mut start = Vec::new();
        (&mut file).take(4).read_to_end(&mut start)?;
        file.rewind()?;
        // In UTF-16 a line does not end with the byte `\n`.
        let is_wide = matches!(start[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let is_divisible = (is_table || TEXT.contains(&&*extension)) && !is_wide;
        let most = if is_divisible { MOST_TEXT_BYTES } else { MAX_DOCUMENT_BYTES as u64 };
        let fits = file.metadata()?.len() <= most;
        Ok(fits.then(|| Self { file, is_divisible, header: is_table.then(Vec::new), rest: Vec::new(), is_done: false }))
    }

    /// The next piece. Even an empty file has one.
    pub fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        if self.is_done {
            return Ok(None);
        }
        let mut piece = [self.header.as_deref().unwrap_or_default(), &self.rest].concat();
        let wanted = if self.is_divisible { PIECE_BYTES } else { MAX_DOCUMENT_BYTES + 1 };
        piece.reserve(wanted.min(self.file.metadata()?.len() as usize));
        self.is_done = (&mut self.file).take(wanted as u64).read_to_end(&mut piece)? < wanted || !self.is_divisible;
        if !self.is_done {
            self.rest = piece.split_off(self.end_of(&piece));
        }
        if let Some(header) = self.header.as_mut().filter(|header| header.is_empty()) {
            let first_line = piece.split_inclusive(|&byte| byte == b'\n').next();
            *header = first_line.filter(|line| line.len() < PIECE_BYTES / 16).unwrap_or(b"\n").to_vec();
        }
        Ok(Some(piece))
    }

    /// Where a piece ends best: before a heading, after a paragraph or a row, or at least between two characters.
    fn end_of(&self, piece: &[u8]) -> usize {
        let half = piece.len() / 2;
        let after_last = |mark: &[u8]| {
            let place = piece[half..].windows(mark.len()).rposition(|window| window == mark)?;
            Some(half + place + 1)
        };
        let after_row = || {
            let mut is_quoted = false;
            let row_ends = piece.iter().enumerate().filter(|&(_, &byte)| {
                is_quoted ^= byte == b'"';
                byte == b'\n' && !is_quoted
            });
            row_ends.fold(None, |_, (place, _)| (place >= half).then_some(place + 1))
        };
        let best = match self.header {
            Some(_) => after_row(),
            None => [&b"\n#"[..], b"\n\n", b"\n\r\n"].into_iter().find_map(after_last),
        };
        let between_characters = || piece.iter().rposition(|byte| byte & 0xc0 != 0x80).filter(|&place| place >= half);
        best.or_else(|| after_last(b"\n")).or_else(between_characters).unwrap_or(piece.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(name: &str, content: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        let mut pieces = Pieces::open(&path).unwrap().unwrap();
        std::iter::from_fn(|| pieces.next().unwrap()).map(|piece| String::from_utf8(piece).unwrap()).collect()
    }

    #[test]
    fn a_large_text_comes_in_pieces_that_cut_no_character_section_or_row() {
        let unbroken = "字".repeat(PIECE_BYTES);
        assert_eq!(pieces("a.txt", &unbroken).concat(), unbroken);

        let sections = pieces("a.md", &"# 标题\n一段。\n\n又一段。\n".repeat(200_000));
        assert!(sections.len() > 2 && sections.iter().all(|piece| piece.starts_with("# 标题")));

        let rows = pieces("a.CSV", &format!("问,答\n{}", "一,\"两行\n的话\"\n".repeat(300_000)));
        assert!(rows.len() > 2 && rows.iter().all(|piece| piece.starts_with("问,答\n一,")));
        assert_eq!(rows.concat().matches("的话").count(), 300_000);
    }
}
