//! Copies what can still be read of a damaged SQLite file into a sound one.

use std::path::Path;

use liao_core::store::StoreError;

use super::copy::{self, Table};
use crate::{
    Progress, Role, index,
    progress::unreported,
    schema::{self, MIGRATIONS},
    sql::{Result, Row, Sql, params},
    sqlite::Sqlite,
    tables::digest,
};

/// The tables that the digest makes from `messages`. They are made anew, so that they agree with what was saved.
const DERIVED: [&str; 4] = ["pending_messages", "speakers", "media", "activity"];

/// Takes out what hung on rows that were lost, and has every message digested again.
const RECONCILE: &str = "
    INSERT OR IGNORE INTO chats (chat, last_seq) SELECT DISTINCT chat, 0 FROM messages;
    DELETE FROM vectors WHERE shelf IN (SELECT chat FROM chats)
    AND NOT EXISTS (SELECT 1 FROM messages WHERE messages.chat = vectors.shelf AND messages.seq = vectors.item);
    -- Without their word index, the knowledge bases are read again from their folders.
    DELETE FROM knowledge_files; DELETE FROM knowledge_passages; DELETE FROM vectors WHERE shelf LIKE '#knowledge:%';
    -- Only its session says which entries a reset has put away.
    DELETE FROM transcript WHERE chat NOT IN (SELECT chat FROM sessions);
    INSERT INTO pending_messages (message) SELECT id FROM messages;";

/// Past a damaged place, rows are first tried one by one, and then in steps of this part of the way gone.
const STEPS: i64 = 1024;

/// Writes the new database `to`, and says what could not be read, a line for each table.
pub(super) fn salvage(from: &Path, to: &Path, progress: &Progress) -> Result<Vec<String>> {
    let lost = match readable(open(from))? {
        Some((mut damaged, version)) => copy_tables(&mut damaged, to, version)?,
        None => vec!["整个数据库都读不出 (none of the database can be read)".into()],
    };
    let sound: &mut dyn Sql = &mut Sqlite::writer(to, Role::Visitor, MIGRATIONS, progress)?;
    sound.atomically(|sound| {
        // An upgrade has filled them.
        index::DERIVED_TABLES.iter().try_for_each(|table| sound.script(&format!("DELETE FROM {table}")))?;
        sound.script(RECONCILE)?;
        index::vectors::rebuild(sound, &|_, _| ())?;
        digest::all(sound)
    })?;
    Ok(lost)
}

/// The database as it is at one moment, and its schema's version.
fn open(path: &Path) -> Result<(Sqlite, i64)> {
    let mut damaged = Sqlite::salvager(path)?;
    let sql: &mut dyn Sql = &mut damaged;
    sql.script("BEGIN")?;
    let version = sql.number("PRAGMA user_version", &[])?.unwrap_or_default();
    Ok((damaged, version))
}

/// Nothing if the damage stands in the way. It can also hide a table, which is then just not found.
fn readable<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(StoreError::Damaged(_) | StoreError::Failed(_)) => Ok(None),
        other => other.map(Some),
    }
}

fn copy_tables(from: &mut dyn Sql, to: &Path, version: i64) -> Result<Vec<String>> {
    let applied = MIGRATIONS.len() - schema::missing(MIGRATIONS, version)?.len();
    let to: &mut dyn Sql = &mut Sqlite::writer(to, Role::Visitor, &MIGRATIONS[..applied], &unreported())?;
    let mut lost = Vec::new();
    let is_derived = |name: &str| DERIVED.contains(&name) || index::DERIVED_TABLES.contains(&name);
    for table in copy::tables(to)?.iter().filter(|table| !is_derived(table.bare_name())) {
        let is_whole = to.atomically(|to| copy_table(from, to, table))?;
        let count = format!("SELECT count(*) FROM {}", table.name);
        let saved = to.number(&count, &[])?.unwrap_or_default();
        // An index can still count the rows of a table that has lost some.
        let missing = match readable(from.number(&count, &[]))?.flatten() {
            Some(total) if total > saved => format!("{} 行读不出 ({0} rows cannot be read)", total - saved),
            _ if is_whole => continue,
            _ => "有些行读不出 (some rows cannot be read)".into(),
        };
        lost.push(format!("{}: {missing}; 已保存 {saved} 行 ({saved} saved)", table.bare_name()));
    }
    Ok(lost)
}

/// Says whether it met no damage.
fn copy_table(from: &mut dyn Sql, to: &mut dyn Sql, table: &Table) -> Result<bool> {
    let key = "SELECT info.name FROM pragma_table_list list, pragma_table_info(list.name) info
        WHERE list.name = ?1 AND list.wr AND info.pk > 0 ORDER BY info.pk";
    let key = to.rows(key, params![table.bare_name()], |row| Some(row.text(0).into_owned()))?;
    let insert = format!("INSERT OR IGNORE {}", table.insertion());
    let keep = &mut |row: &dyn Row| to.execute(&insert, &table.values(row));
    if key.is_empty() { copy_by_row_id(from, table, keep) } else { copy_from_both_ends(from, table, &key, keep) }
}

type Keep<'a> = &'a mut dyn FnMut(&dyn Row) -> Result<()>;

/// Reads up to each damaged place, and searches for the next row behind it.
fn copy_by_row_id(from: &mut dyn Sql, table: &Table, keep: Keep) -> Result<bool> {
    let Table { name, columns } = table;
    let query =
        format!("SELECT {}, rowid FROM {name} NOT INDEXED WHERE rowid >= ?1 ORDER BY rowid", columns.join(", "));
    let mut start: i64 = 0;
    let mut last_read = 0;
    let mut is_whole = true;
    loop {
        let read = from.each(&query, params![start], &mut |row| {
            last_read = row.int(columns.len());
            keep(row)
        });
        if readable(read)?.is_some() {
            return Ok(is_whole);
        }
        is_whole = false;
        let gone = start.saturating_sub(last_read).max(0);
        match start.max(last_read).checked_add(1 + gone / STEPS) {
            Some(next) => start = next,
            None => return Ok(false),
        }
    }
}

/// A table that is ordered by its `key` has no numbers to try.
fn copy_from_both_ends(from: &mut dyn Sql, table: &Table, key: &[String], keep: Keep) -> Result<bool> {
    let select = format!("SELECT {} FROM {} ORDER BY", table.columns.join(", "), table.name);
    if readable(from.each(&format!("{select} {}", key.join(", ")), &[], keep))?.is_some() {
        return Ok(true);
    }
    readable(from.each(&format!("{select} {} DESC", key.join(" DESC, ")), &[], keep)).map(|_| false)
}
