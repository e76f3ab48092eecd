//! Another program's SQLite file, read without touching it or its folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use rusqlite::{Connection, OpenFlags, types::ValueRef};
use serde_json::{Map, Value};
use tempfile::TempDir;
use url::Url;

pub struct Database {
    connection: Connection,
    path: PathBuf,
    _copy: Option<TempDir>,
}

impl Database {
    /// A file that does not exist has no tables.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let (connection, copy) = connect(path).with_context(|| path.display().to_string())?;
        Ok(Self { connection, path: path.to_owned(), _copy: copy })
    }

    pub fn has(&self, table: &str) -> anyhow::Result<bool> {
        self.connection.table_exists(None, table).with_context(|| self.path.display().to_string())
    }

    /// All rows of a table, in the order in which they were added. One that does not exist has none.
    pub fn table(&self, name: &str) -> anyhow::Result<Vec<Value>> {
        self.rows(name, &format!("SELECT * FROM {name} ORDER BY rowid"))
    }

    /// The rows of a query about `table`, each as an object.
    pub fn rows(&self, table: &str, query: &str) -> anyhow::Result<Vec<Value>> {
        let mut rows = Vec::new();
        self.each(table, query, |row| rows.push(row))?;
        Ok(rows)
    }

    /// Likewise, for more rows than fit into memory.
    pub fn each(&self, table: &str, query: &str, mut visit: impl FnMut(Value)) -> anyhow::Result<()> {
        if !self.has(table)? {
            return Ok(());
        }
        let mut run = || -> rusqlite::Result<()> {
            let mut statement = self.connection.prepare(query)?;
            let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                let mut fields = Map::new();
                for (place, column) in columns.iter().enumerate() {
                    fields.insert(column.clone(), as_json(row.get_ref(place)?));
                }
                visit(fields.into());
            }
            Ok(())
        };
        run().with_context(|| self.path.display().to_string())
    }
}

/// Even a reader makes SQLite write files beside a database that has a write-ahead log. So one whose log holds changes
/// is copied, and any other is declared immutable.
fn connect(path: &Path) -> anyhow::Result<(Connection, Option<TempDir>)> {
    if !path.exists() {
        return Ok((Connection::open_in_memory()?, None));
    }
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    if fs::metadata(&log).is_ok_and(|log| log.len() > 0) {
        let folder = TempDir::new()?;
        for (original, name) in [(path, "copy"), (Path::new(&log), "copy-wal")] {
            let copy = folder.path().join(name);
            std::io::copy(&mut fs::File::open(original)?, &mut private_file(&copy)?)?;
        }
        return Ok((Connection::open(folder.path().join("copy"))?, Some(folder)));
    }
    let address = Url::from_file_path(std::path::absolute(path)?).map_err(|()| anyhow!("not a path"))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Ok((Connection::open_with_flags(format!("{address}?immutable=1"), flags)?, None))
}

fn private_file(path: &Path) -> std::io::Result<fs::File> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

fn as_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
    }
}
