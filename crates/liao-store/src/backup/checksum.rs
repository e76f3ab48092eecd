//! The SHA-256 at the end of an archive.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
};

use sha2::{Digest, Sha256};

use super::layout::FORMAT;
use crate::{Progress, Stage};

const LENGTH: usize = 32;

/// Hashes what is written through it.
pub(crate) struct Summing<W>(W, Sha256);

impl<W: Write> Summing<W> {
    pub fn new(inner: W) -> Self {
        Self(inner, Sha256::new())
    }

    /// Appends the hash.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.write_all(&self.1.finalize())?;
        self.0.flush()
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| self.1.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Checks that `file` is a whole archive, and rewinds it.
pub(crate) fn verify(mut file: &File, progress: &Progress) -> io::Result<()> {
    let length = file.metadata()?.len().saturating_sub(LENGTH as u64);
    let mut body = BufReader::with_capacity(1 << 16, file.take(length));
    // A tar file starts with the name of its first entry.
    if !body.fill_buf()?.strip_prefix(FORMAT.as_bytes()).is_some_and(|rest| rest.starts_with(b"\0")) {
        return Err(io::Error::other("this is not a backup that this liao can read"));
    }
    let mut hash = Sha256::new();
    let mut done = 0;
    while let chunk @ [_, ..] = body.fill_buf()? {
        let size = chunk.len();
        hash.update(chunk);
        body.consume(size);
        done += size as u64;
        progress(Stage::CheckingArchive, done, length);
    }
    let mut stored = [0; LENGTH];
    file.read_exact(&mut stored)?;
    if hash.finalize()[..] != stored {
        return Err(io::Error::other("the archive is damaged or incomplete: its checksum does not match"));
    }
    file.rewind()
}
