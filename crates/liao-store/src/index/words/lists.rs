//! Lists of postings as bytes.
//!
//! A bucket is lists by rising key, each as its key, its size and its postings. A posting is the distance from the id
//! before it, as a varint, and a byte for the count and the length. Damaged bytes read as fewer or wrong postings.

use liao_core::search::{Posting, Term};

/// The upper half of a term's hash.
pub(super) type Key = u32;

/// The key of the list of all the texts in a segment.
pub(super) const ROSTER: Key = 0;

/// The lengths that a posting can have.
const LENGTHS: [u32; 32] = [
    1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 31, 39, 48, 60, 75, 92, 112, 136, 164, 196, 235, 280, 340, 420, 540, 720,
    1000, 1600, 3200, 10_000,
];
/// Further repeats of a term add little to a score.
const MOST_REPEATS: u32 = 4;

pub(super) fn key_of(term: Term) -> Key {
    ((term.0 >> 32) as Key).max(ROSTER + 1)
}

/// A posting as it is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Packed {
    pub id: i64,
    /// Its top bit is clear, as that of a varint's last byte is.
    details: u8,
}

impl Packed {
    /// A text that holds a term once.
    pub fn new(id: i64, length: u32) -> Self {
        let class = LENGTHS.partition_point(|&bound| bound < length).min(LENGTHS.len() - 1);
        Self { id, details: (class as u8) << 2 }
    }

    pub fn repeated(self, count: usize) -> Self {
        Self { details: self.details | (count.min(MOST_REPEATS as usize) - 1) as u8, ..self }
    }

    #[inline(always)]
    pub fn unpack(self) -> Posting {
        let length = LENGTHS[usize::from(self.details >> 2 & 31)];
        Posting { id: self.id, count: u32::from(self.details & 3) + 1, length }
    }
}

fn write_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline(always)]
fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    let mut shift = 0;
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7F).wrapping_shl(shift);
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

/// Appends postings, which go by rising id.
pub(super) fn write_postings(out: &mut Vec<u8>, postings: impl IntoIterator<Item = Packed>) {
    let mut previous = 0;
    for Packed { id, details } in postings {
        write_varint(out, id.wrapping_sub(previous) as u64);
        out.push(details);
        previous = id;
    }
}

/// Appends a list to a bucket, unless it is empty.
pub(super) fn write_list(out: &mut Vec<u8>, key: Key, postings: &[u8]) {
    if !postings.is_empty() {
        out.extend_from_slice(&key.to_le_bytes());
        write_varint(out, postings.len() as u64);
        out.extend_from_slice(postings);
    }
}

/// The lists of a bucket.
pub(super) fn lists(mut bucket: &[u8]) -> impl Iterator<Item = (Key, &[u8])> {
    std::iter::from_fn(move || {
        let key = Key::from_le_bytes(bucket.split_off(..size_of::<Key>())?.try_into().ok()?);
        let size = read_varint(&mut bucket)?;
        Some((key, bucket.split_off(..size as usize)?))
    })
}

/// How many postings a list has.
pub(super) fn count(postings: &[u8]) -> u64 {
    let (words, rest) = postings.as_chunks::<8>();
    let in_words: u32 =
        words.iter().map(|word| (!u64::from_le_bytes(*word) & 0x8080_8080_8080_8080).count_ones()).sum();
    (u64::from(in_words) + rest.iter().filter(|byte| **byte < 0x80).count() as u64) / 2
}

/// The postings of a list.
pub(super) struct Postings<'a> {
    bytes: &'a [u8],
    id: i64,
}

impl<'a> Postings<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, id: 0 }
    }
}

impl Iterator for Postings<'_> {
    type Item = Packed;

    #[inline(always)]
    fn next(&mut self) -> Option<Packed> {
        self.id = self.id.wrapping_add(read_varint(&mut self.bytes)? as i64);
        Some(Packed { id: self.id, details: *self.bytes.split_off_first()? })
    }
}
