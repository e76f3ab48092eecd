//! Has a commit reach SQLite's write-ahead log in two system calls, where SQLite by itself makes two for every page.
//!
//! SQLite appends a frame, which is a header and a page, for each page of a commit. No reader and no recovery takes
//! notice of them before the last one, whose header says that it is the last. So the frames before it can wait for it.

#![expect(unsafe_code, reason = "rusqlite does not reach the file")]

use std::{
    ffi::{c_int, c_void},
    ptr, slice,
};

use rusqlite::{Connection, ffi};

const HEADER_BYTES: usize = 24;
/// SQLite's own `write` takes less than twice as much.
const MOST_BYTES: usize = 64 << 10;

/// Stands in for the methods of the log's file.
#[repr(C)]
struct Joiner {
    /// It comes first, so that a pointer to it is one to the whole.
    methods: ffi::sqlite3_io_methods,
    own_methods: *const ffi::sqlite3_io_methods,
    waiting: Vec<u8>,
    offset: i64,
    /// Whether the last header has come. Nothing waits after that.
    is_done: bool,
}

/// Runs `commit`, which commits on `connection`. That must be in WAL mode.
pub(crate) fn during<T>(connection: &Connection, commit: impl FnOnce() -> T) -> T {
    let mut log: *mut ffi::sqlite3_file = ptr::null_mut();
    // SAFETY: the connection is open and used by nothing else, and its log stays open for as long. The file gets its own
    // methods back before the joiner is dropped, also in a panic.
    unsafe {
        let asked = ffi::SQLITE_FCNTL_JOURNAL_POINTER;
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), asked, (&raw mut log).cast());
        let Some(own_methods) = log.as_ref().and_then(|log| log.pMethods.as_ref()) else { return commit() };
        let methods = ffi::sqlite3_io_methods { xWrite: Some(write), xRead: Some(read), ..*own_methods };
        let mut joiner =
            Joiner { methods, own_methods, waiting: Vec::with_capacity(MOST_BYTES / 4), offset: 0, is_done: false };
        let _restore = Restore { log, own_methods };
        (*log).pMethods = (&raw mut joiner).cast();
        commit()
    }
}

struct Restore {
    log: *mut ffi::sqlite3_file,
    own_methods: *const ffi::sqlite3_io_methods,
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: it lives only within `during`.
        unsafe { (*self.log).pMethods = self.own_methods }
    }
}

// SAFETY of all below: SQLite calls them only during the commit, one at a time, with the log and a buffer of that length.

unsafe extern "C" fn write(log: *mut ffi::sqlite3_file, data: *const c_void, length: c_int, offset: i64) -> c_int {
    let joiner = unsafe { Joiner::of(log) };
    let bytes = unsafe { slice::from_raw_parts(data.cast::<u8>(), length as usize) };
    let is_header = bytes.len() == HEADER_BYTES;
    let follows = joiner.offset + joiner.waiting.len() as i64 == offset;
    if !follows || joiner.waiting.len() + bytes.len() > MOST_BYTES {
        let flushed = unsafe { joiner.flush(log) };
        if flushed != ffi::SQLITE_OK {
            return flushed;
        }
    }
    if joiner.is_done || joiner.waiting.is_empty() && !is_header {
        return unsafe { joiner.write_now(log, bytes, offset) };
    }
    if joiner.waiting.is_empty() {
        joiner.offset = offset;
    }
    joiner.waiting.extend_from_slice(bytes);
    // Only the last header holds the size of the database.
    joiner.is_done = is_header && bytes[4..8] != [0; 4];
    if joiner.is_done { unsafe { joiner.flush(log) } } else { ffi::SQLITE_OK }
}

unsafe extern "C" fn read(log: *mut ffi::sqlite3_file, buffer: *mut c_void, length: c_int, offset: i64) -> c_int {
    unsafe {
        let joiner = Joiner::of(log);
        match (joiner.flush(log), (*joiner.own_methods).xRead) {
            (ffi::SQLITE_OK, Some(read)) => read(log, buffer, length, offset),
            (ffi::SQLITE_OK, None) => ffi::SQLITE_MISUSE,
            (error, _) => error,
        }
    }
}

impl Joiner {
    unsafe fn of<'a>(log: *mut ffi::sqlite3_file) -> &'a mut Self {
        unsafe { &mut *(*log).pMethods.cast::<Self>().cast_mut() }
    }

    unsafe fn flush(&mut self, log: *mut ffi::sqlite3_file) -> c_int {
        if self.waiting.is_empty() {
            return ffi::SQLITE_OK;
        }
        let written = unsafe { self.write_now(log, &self.waiting, self.offset) };
        self.waiting.clear();
        written
    }

    unsafe fn write_now(&self, log: *mut ffi::sqlite3_file, bytes: &[u8], offset: i64) -> c_int {
        let write = unsafe { (*self.own_methods).xWrite };
        write.map_or(ffi::SQLITE_MISUSE, |write| unsafe {
            write(log, bytes.as_ptr().cast(), bytes.len() as c_int, offset)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A transaction that outgrows the cache has frames in the log already, which its commit reads and writes again.
    #[test]
    fn a_log_that_is_left_by_a_crash_holds_every_commit() {
        for page_size in [512, 4096, 65536] {
            let folder = tempfile::tempdir().unwrap();
            let path = |name: &str| folder.path().join(name);
            let connection = Connection::open(path("a")).unwrap();
            let pragmas = "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -200";
            let create = format!("PRAGMA page_size = {page_size}; {pragmas}; CREATE TABLE t (round, filler)");
            connection.execute_batch(&create).unwrap();
            for (round, bytes) in (1..).zip([1, 900, 40_000, 150_000, 2_000_000, 1]) {
                let change = format!("INSERT INTO t VALUES (0, randomblob({bytes})); UPDATE t SET round = {round}");
                connection.execute_batch(&format!("BEGIN IMMEDIATE; {change}")).unwrap();
                during(&connection, || connection.execute_batch("COMMIT")).unwrap();

                std::fs::copy(path("a"), path("b")).unwrap();
                std::fs::copy(path("a-wal"), path("b-wal")).unwrap();
                let query = "SELECT sum(round), (SELECT * FROM pragma_integrity_check) FROM t";
                let found = Connection::open(path("b")).unwrap().query_row(query, [], |row| row.try_into()).unwrap();
                assert_eq!((round * round, "ok".to_owned()), found);
            }
        }
    }
}
