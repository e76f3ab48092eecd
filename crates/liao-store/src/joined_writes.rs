//! Has a commit reach SQLite's write-ahead log in two system calls, where SQLite by itself makes two for every page.
//!
//! For each page of a commit SQLite appends a frame, which is a header and the page. It writes the page first. No reader and
//! no recovery takes notice of the frames before the last header, which says that it is the last. So all the rest can be
//! written in one piece, just before it.

#![expect(unsafe_code, reason = "rusqlite does not reach the file")]

use std::{
    ffi::{c_int, c_void},
    mem, ptr, slice,
};

use rusqlite::{Connection, ffi};

const HEADER_BYTES: usize = 24;
const SMALLEST_PAGE_BYTES: usize = 512;
/// SQLite's own `write` takes less than twice as much.
const MOST_BYTES: usize = 64 << 10;

/// Stands in for the methods of the log's file.
#[repr(C)]
struct Joiner {
    /// It comes first, so that a pointer to it is one to the whole.
    methods: ffi::sqlite3_io_methods,
    own_methods: *const ffi::sqlite3_io_methods,
    /// Whole frames, one after another.
    frames: Waiting,
    /// A page whose header has yet to come. None does if it replaces a page that the transaction has logged already.
    page: Waiting,
    /// Whether the last header has come. Nothing waits after that.
    is_done: bool,
}

/// Bytes that belong at an offset of the log.
#[derive(Default)]
struct Waiting {
    bytes: Vec<u8>,
    offset: i64,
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
        let frames = Waiting { bytes: Vec::with_capacity(MOST_BYTES / 4), offset: 0 };
        let mut joiner = Joiner { methods, own_methods, frames, page: Waiting::default(), is_done: false };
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

/// The error is SQLite's code.
type Written = Result<(), c_int>;

// SAFETY of all below: SQLite calls them only during the commit, one at a time, with the log and a buffer of that length.

unsafe extern "C" fn write(log: *mut ffi::sqlite3_file, data: *const c_void, length: c_int, offset: i64) -> c_int {
    let bytes = unsafe { slice::from_raw_parts(data.cast::<u8>(), length as usize) };
    unsafe { Joiner::of(log).write(log, bytes, offset) }.err().unwrap_or(ffi::SQLITE_OK)
}

unsafe extern "C" fn read(log: *mut ffi::sqlite3_file, buffer: *mut c_void, length: c_int, offset: i64) -> c_int {
    unsafe {
        let joiner = Joiner::of(log);
        match (joiner.flush(log), (*joiner.own_methods).xRead) {
            (Ok(()), Some(read)) => read(log, buffer, length, offset),
            (Ok(()), None) => ffi::SQLITE_MISUSE,
            (Err(error), _) => error,
        }
    }
}

impl Joiner {
    unsafe fn of<'a>(log: *mut ffi::sqlite3_file) -> &'a mut Self {
        unsafe { &mut *(*log).pMethods.cast::<Self>().cast_mut() }
    }

    unsafe fn write(&mut self, log: *mut ffi::sqlite3_file, bytes: &[u8], offset: i64) -> Written {
        let has_page = !self.page.bytes.is_empty();
        let is_header = bytes.len() == HEADER_BYTES;
        if is_header && has_page && self.page.offset == offset + HEADER_BYTES as i64 {
            return unsafe { self.complete_frame(log, bytes, offset) };
        }
        let may_wait = bytes.len() >= SMALLEST_PAGE_BYTES && !self.is_done;
        if has_page || !may_wait {
            unsafe { self.flush(log)? };
        }
        if !may_wait {
            return unsafe { self.write_now(log, bytes, offset) };
        }
        self.page.offset = offset;
        self.page.bytes.extend_from_slice(bytes);
        Ok(())
    }

    unsafe fn complete_frame(&mut self, log: *mut ffi::sqlite3_file, header: &[u8], offset: i64) -> Written {
        let waiting = self.frames.bytes.len();
        let follows = self.frames.offset + waiting as i64 == offset;
        if !follows || waiting + self.page.bytes.len() > MOST_BYTES {
            unsafe { self.flush_frames(log)? };
            self.frames.offset = offset;
        }
        // Only the last header holds the size of the database. Zeros keep its place, and are no valid header.
        self.is_done = header[4..8] != [0; 4];
        self.frames.bytes.extend_from_slice(if self.is_done { &[0; HEADER_BYTES] } else { header });
        self.frames.bytes.append(&mut self.page.bytes);
        if self.is_done {
            unsafe { self.flush_frames(log)? };
            unsafe { self.write_now(log, header, offset)? };
        }
        Ok(())
    }

    unsafe fn flush(&mut self, log: *mut ffi::sqlite3_file) -> Written {
        unsafe { self.flush_frames(log)? };
        let page = mem::take(&mut self.page);
        unsafe { self.write_now(log, &page.bytes, page.offset) }
    }

    unsafe fn flush_frames(&mut self, log: *mut ffi::sqlite3_file) -> Written {
        let written = unsafe { self.write_now(log, &self.frames.bytes, self.frames.offset) };
        self.frames.bytes.clear();
        written
    }

    unsafe fn write_now(&self, log: *mut ffi::sqlite3_file, bytes: &[u8], offset: i64) -> Written {
        if bytes.is_empty() {
            return Ok(());
        }
        let write = unsafe { (*self.own_methods).xWrite }.ok_or(ffi::SQLITE_MISUSE)?;
        match unsafe { write(log, bytes.as_ptr().cast(), bytes.len() as c_int, offset) } {
            ffi::SQLITE_OK => Ok(()),
            error => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The saving rests on the order in which SQLite writes, which a new version may change.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_commit_of_many_pages_takes_two_system_calls() {
        let writes_so_far = || -> u64 {
            let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
            counts.lines().find_map(|line| line.strip_prefix("syscw: ")).unwrap().parse().unwrap()
        };
        let folder = tempfile::tempdir().unwrap();
        let connection = Connection::open(folder.path().join("a")).unwrap();
        connection
            .execute_batch("PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            .unwrap();
        connection.execute_batch("CREATE TABLE t (filler); BEGIN; INSERT INTO t VALUES (randomblob(20000))").unwrap();

        let before = writes_so_far();
        during(&connection, || connection.execute_batch("COMMIT")).unwrap();
        assert_eq!(writes_so_far() - before, 2);
    }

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
