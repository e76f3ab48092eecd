//! Large buffers whose memory goes back to the system when they are dropped.
//!
//! glibc keeps a freed block of up to 32 MiB for the thread that allocated it, so a burst of photos would leave every
//! thread holding a few. A larger block is always mapped and unmapped, and costs only the pages that are touched.

use std::{
    fs::File,
    io::{self, Read},
};

use bytes::Bytes;

const SMALL: usize = 128 << 10;
const ALWAYS_MAPPED: usize = 33 << 20;

/// Makes room for `more` bytes.
pub fn reserve(buffer: &mut Vec<u8>, more: usize) {
    let needed = buffer.len().saturating_add(more);
    let capacity = if needed > SMALL { needed.max(ALWAYS_MAPPED) } else { needed };
    buffer.reserve(capacity - buffer.len());
}

/// The first `length` bytes of `file`.
pub fn read(file: File, length: u64) -> io::Result<Bytes> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, length.try_into().map_err(io::Error::other)?);
    file.take(length).read_to_end(&mut buffer)?;
    Ok(buffer.into())
}

/// A buffer of `length` zeros.
pub fn zeroed(length: usize) -> Vec<u8> {
    let mut buffer = vec![0; if length > SMALL { length.max(ALWAYS_MAPPED) } else { length }];
    buffer.truncate(length);
    buffer
}
