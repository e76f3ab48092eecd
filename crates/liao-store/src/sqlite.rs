//! SQLite: the connection, the file and its durability.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
    ptr,
    time::Duration,
};

use liao_core::store::StoreError;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, ToSql,
    backup::{Backup, StepResult},
    config::DbConfig,
    ffi, params_from_iter,
    types::{Assign, ValueRef},
};

use crate::{
    Role,
    damage::damaged,
    files::{about, beside, create_parents, private_file},
    joined_writes,
    progress::{Progress, Stage, unreported},
    schema::{self, MIGRATIONS, Migration},
    sql::{Dialect, Result, Row, Sql, Value},
    syncer::Syncer,
    upgrade_copy,
};

/// How much is copied between two reports of progress.
const PAGES_PER_STEP: i32 = 2048;
const LOCK_WAIT: Duration = Duration::from_secs(1);

/// A commit writes every page that it touches whole, so pages are small. Deleted text is overwritten.
const WRITER_PRAGMAS: &str = "PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 30000; PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = ON;
    PRAGMA cache_size = -1600; PRAGMA temp_store = MEMORY;";

pub(crate) struct Sqlite {
    // Fields drop in this order: the log is synced, then the database closed, then the lock let go.
    syncer: Option<Syncer>,
    connection: Connection,
    /// Whether it writes through a write-ahead log, which not every file system allows.
    has_log: bool,
    _server_lock: Option<File>,
}

impl Sqlite {
    fn new(connection: rusqlite::Result<Connection>) -> Result<Self> {
        let connection = connection.map_err(classify)?;
        connection.set_prepared_statement_cache_capacity(96);
        connection.busy_timeout(LOCK_WAIT).map_err(classify)?;
        // Otherwise a statement with a LIMIT or a partial index is planned anew for each set of parameters.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(classify)?;
        Ok(Self { syncer: None, connection, has_log: false, _server_lock: None })
    }

    pub fn connect(path: &Path) -> Result<Self> {
        Self::new(Connection::open_with_flags(
            path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        ))
    }

    pub fn memory() -> Result<Self> {
        let mut sqlite = Self::new(Connection::open_in_memory())?;
        schema::apply(&mut sqlite, MIGRATIONS, &unreported())?;
        Ok(sqlite)
    }

    /// A connection for slow reads. Its cache is small, since every commit empties it.
    pub fn reader(path: &Path) -> Result<Self> {
        let mut sqlite = Self::connect(path)?;
        sqlite.script("PRAGMA query_only = ON; PRAGMA cache_size = -256;")?;
        Ok(sqlite)
    }

    /// A connection that reads a damaged file, even one that is cut short or has lost a part of its schema.
    pub fn salvager(path: &Path) -> Result<Self> {
        let mut sqlite = Self::connect(path)?;
        sqlite.script("PRAGMA query_only = ON; PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON;")?;
        Ok(sqlite)
    }

    /// The connection that writes. Creates and migrates the file as needed.
    pub fn writer(path: &Path, role: Role, migrations: &[Migration], progress: &Progress) -> Result<Self> {
        create_parents(path).map_err(about(path))?;
        // Closing a file drops all of this process's locks on it, so one that exists is not opened here.
        if !path.exists() {
            private_file().open(path).map_err(about(path))?;
        }
        // SQLite keeps its log beside the file that a link leads to.
        let path = &path.canonicalize().map_err(about(path))?;
        let server_lock = (role == Role::Server).then(|| lock_out_servers(path)).transpose()?;
        let mut sqlite = Self { _server_lock: server_lock, ..Self::connect(path)? };
        sqlite.prepare(path, role, migrations, progress).map_err(|error| match error {
            StoreError::Failed(cause) => StoreError::Failed(format!("{}: {cause}", path.display())),
            StoreError::Damaged(cause) => StoreError::Damaged(format!("{}: {cause}", path.display())),
            other => other,
        })?;
        let sql: &mut dyn Sql = &mut sqlite;
        sqlite.has_log = sql.row("PRAGMA journal_mode", &[], |row| Some(row.text(0) == "wal"))? == Some(true);
        sqlite.syncer = Some(Syncer::start(&beside(path, "-wal"))?);
        Ok(sqlite)
    }

    fn prepare(&mut self, path: &Path, role: Role, migrations: &[Migration], progress: &Progress) -> Result<()> {
        let sql: &mut dyn Sql = self;
        let found = version(sql)?;
        let current = schema::missing(migrations, found)?.is_empty();
        sql.script(WRITER_PRAGMAS)?;
        if current {
            return Ok(());
        }
        // An older liao may be serving from this file.
        let _lock = (found > 0 && role == Role::Visitor).then(|| lock_out_servers(path)).transpose()?;
        if found > 0 {
            self.copy_pages(&upgrade_copy::path(path, found), progress)?;
        }
        let sql: &mut dyn Sql = self;
        sql.atomically(|sql| {
            let missing = schema::missing(migrations, version(sql)?)?;
            schema::apply(sql, missing, progress)?;
            sql.script(&format!("PRAGMA user_version = {}", migrations.len()))
        })
    }

    /// Gets the database's file onto the disk. Opening it for that would not do, since closing it drops SQLite's locks.
    #[expect(unsafe_code, reason = "rusqlite does not reach the file")]
    pub fn sync_file(&mut self) -> Result<()> {
        let mut file: *mut ffi::sqlite3_file = ptr::null_mut();
        // SAFETY: the connection is open and used by nothing else, and it owns the file that SQLite points to.
        let code = unsafe {
            let handle = self.connection.handle();
            ffi::sqlite3_file_control(handle, c"main".as_ptr(), ffi::SQLITE_FCNTL_FILE_POINTER, (&raw mut file).cast());
            let sync = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xSync);
            sync.map_or(ffi::SQLITE_MISUSE, |sync| sync(file, ffi::SQLITE_SYNC_NORMAL))
        };
        match code {
            ffi::SQLITE_OK => Ok(()),
            _ => Err(classify(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None))),
        }
    }

    /// Copies the file, to which nobody may be writing. The copy gets its name only once it is whole.
    fn copy_pages(&self, copy: &Path, progress: &Progress) -> Result<()> {
        let draft = beside(copy, ".partial");
        let file = private_file().truncate(true).open(&draft).map_err(about(&draft))?;
        let write = || {
            let mut target = Self::connect(&draft)?;
            target.script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
            let backup = Backup::new(&self.connection, &mut target.connection).map_err(classify)?;
            loop {
                let step = backup.step(PAGES_PER_STEP).map_err(classify)?;
                let pages = backup.progress();
                progress(
                    Stage::CopyingBeforeUpgrade,
                    (pages.pagecount - pages.remaining) as u64,
                    pages.pagecount as u64,
                );
                match step {
                    StepResult::Done => return Ok(()),
                    StepResult::More => {}
                    _ => return Err(StoreError::Unavailable("database is locked".into())),
                }
            }
        };
        let copied =
            write().and_then(|()| file.sync_all().and_then(|()| fs::rename(&draft, copy)).map_err(about(copy)));
        // It may be what has filled the disk.
        copied.inspect_err(|_| _ = fs::remove_file(&draft))
    }
}

fn version(sql: &mut dyn Sql) -> Result<i64> {
    let query = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    match sql.row(query, &[], |row| Some((row.int(0), row.int(1))))?.unwrap_or_default() {
        (0, 1..) => Err(StoreError::Failed("this database belongs to another program".into())),
        (version, _) => Ok(version),
    }
}

/// Copies a database, which may be in use, as it is at one moment.
pub(crate) fn snapshot(database: &Path, copy: &Path) -> Result<()> {
    let file = private_file().truncate(true).open(copy).map_err(about(copy))?;
    Sqlite::connect(database)?.execute("VACUUM INTO ?1", &[Value::Text(copy.to_string_lossy())])?;
    file.sync_all().map_err(about(copy))
}

/// Keeps other servers off a database for as long as the returned file is open.
pub(crate) fn lock_out_servers(database: &Path) -> Result<File> {
    let path = beside(database, ".lock");
    let file = private_file().open(&path).map_err(about(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(about(&path)(error)),
        Err(TryLockError::WouldBlock) => Err(StoreError::Failed(format!(
            "another liao is already running on {}; stop it first, or use PostgreSQL to run several",
            database.display()
        ))),
    }
}

impl Sql for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn execute(&mut self, statement: &str, params: &[Value]) -> Result<()> {
        self.each(statement, params, &mut |_| Ok(()))
    }

    fn each(&mut self, query: &str, params: &[Value], visit: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let mut statement = self.connection.prepare_cached(query).map_err(classify)?;
        let mut rows = statement.query(params_from_iter(params)).map_err(classify)?;
        while let Some(row) = rows.next().map_err(classify)? {
            visit(row)?;
        }
        Ok(())
    }

    fn script(&mut self, script: &str) -> Result<()> {
        self.connection.execute_batch(script).map_err(classify)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE", &[])
    }

    fn commit(&mut self) -> Result<()> {
        let commit = || self.connection.prepare_cached("COMMIT")?.execute([]);
        let committed = if self.has_log { joined_writes::during(&self.connection, commit) } else { commit() };
        committed.map_err(classify)?;
        if let Some(syncer) = &mut self.syncer {
            syncer.note(self.connection.total_changes());
        }
        Ok(())
    }

    fn wait_for_locks(&mut self, waits: bool) {
        // It fails only for a connection that is closed.
        let _ = self.connection.busy_timeout(if waits { LOCK_WAIT } else { Duration::ZERO });
    }

    fn rollback(&mut self) {
        if !self.connection.is_autocommit()
            && let Err(error) = self.script("ROLLBACK")
        {
            tracing::warn!(%error, "cannot roll back");
        }
    }
}

impl Row for rusqlite::Row<'_> {
    fn get(&self, column: usize) -> Value<'_> {
        match self.get_ref(column) {
            Ok(ValueRef::Integer(number)) => Value::Int(number),
            Ok(ValueRef::Text(text)) => str::from_utf8(text).ok().into(),
            Ok(ValueRef::Blob(bytes)) => bytes.into(),
            _ => Value::Null,
        }
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Value::Null => slot.assign_null(),
            Value::Int(number) => slot.assign_int(*number),
            Value::Text(text) => slot.assign_transient_text(text),
            Value::Bytes(bytes) => slot.assign_transient_blob(bytes),
        }
    }
}

fn classify(error: rusqlite::Error) -> StoreError {
    use ErrorCode::*;
    match error.sqlite_error_code() {
        Some(
            DatabaseBusy
            | DatabaseLocked
            | DiskFull
            | SystemIoFailure
            | CannotOpen
            | ReadOnly
            | OutOfMemory
            | FileLockingProtocolFailed,
        ) => StoreError::Unavailable(error.to_string()),
        Some(DatabaseCorrupt | NotADatabase) => damaged(Dialect::Sqlite, error),
        _ => StoreError::Failed(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Step;

    /// Opens a database of the current version as a liao with one more migration would.
    fn upgrade(path: &Path, role: Role, next: Migration) -> Result<Sqlite> {
        Sqlite::writer(path, role, &[MIGRATIONS, &[next]].concat(), &unreported())
    }

    fn state(path: &Path) -> (i64, Option<i64>) {
        let sql: &mut dyn Sql = &mut Sqlite::reader(path).unwrap();
        (version(sql).unwrap(), sql.number("SELECT count(*) FROM accounts", &[]).unwrap())
    }

    #[test]
    fn a_migration_follows_a_snapshot_and_is_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("liao.db");
        let current = MIGRATIONS.len() as i64;
        let mut server = Sqlite::writer(path, Role::Server, MIGRATIONS, &unreported()).unwrap();
        server.script("INSERT INTO accounts VALUES (1, 1, 1)").unwrap();

        let refused = upgrade(path, Role::Visitor, &[Step::Script("DELETE FROM accounts;")]).err().unwrap();
        assert!(refused.to_string().contains("already running"), "{refused}");
        drop(server);
        assert!(upgrade(path, Role::Server, &[Step::Script("DELETE FROM accounts; nonsense;")]).is_err());
        assert_eq!(state(path), (current, Some(1)));

        upgrade(path, Role::Server, &[Step::Script("DELETE FROM accounts;")]).unwrap();
        assert_eq!(state(path), (current + 1, Some(0)));
        assert_eq!(state(&beside(path, &format!(".v{current}.bak"))), (current, Some(1)));
    }
}
