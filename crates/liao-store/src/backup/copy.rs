//! Copies a database to one of the other kind.

use crate::{
    Progress, Stage,
    sql::{Result, Row, Sql, Value, params},
};

pub(crate) struct Table {
    pub name: String,
    pub columns: Vec<String>,
}

impl Table {
    pub fn has_id(&self) -> bool {
        self.columns.contains(&quoted("id"))
    }

    pub fn bare_name(&self) -> &str {
        self.name.trim_matches('"')
    }

    /// What follows `INSERT` in a statement that takes the [`values`](Self::values) of a row.
    pub fn insertion(&self) -> String {
        let slots: Vec<_> = (1..=self.columns.len()).map(|n| format!("?{n}")).collect();
        format!("INTO {} ({}) VALUES ({})", self.name, self.columns.join(", "), slots.join(", "))
    }

    pub fn values<'a>(&self, row: &'a dyn Row) -> Vec<Value<'a>> {
        (0..self.columns.len()).map(|column| row.get(column)).collect()
    }
}

/// The tables that both kinds share, as a SQLite database lists them.
pub(crate) fn tables(sqlite: &mut dyn Sql) -> Result<Vec<Table>> {
    let shared = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name";
    let shared = sqlite.rows(shared, &[], |row| Some(row.text(0).into_owned()))?;
    let table = |name: String| {
        let columns = "SELECT name FROM pragma_table_info(?1)";
        let columns = sqlite.rows(columns, params![&name], |row| Some(quoted(&row.text(0))))?;
        Ok(Table { name: quoted(&name), columns })
    };
    shared.into_iter().map(table).collect()
}

/// The names come from an archive.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Copies every row into empty tables, within the transactions of both connections.
pub(crate) fn rows(from: &mut dyn Sql, to: &mut dyn Sql, tables: &[Table], progress: &Progress) -> Result<()> {
    let count = |table: &Table| from.number(&format!("SELECT count(*) FROM {}", table.name), &[]);
    let total: i64 = tables.iter().map(count).filter_map(Result::transpose).sum::<Result<_>>()?;
    let mut done = 0;
    for table @ Table { name, columns } in tables {
        let insert = format!("INSERT {}", table.insertion());
        from.each(&format!("SELECT {} FROM {name}", columns.join(", ")), &[], &mut |row| {
            done += 1;
            progress(Stage::CopyingDatabase, done, total as u64);
            to.execute(&insert, &table.values(row))
        })?;
    }
    Ok(())
}

pub(crate) fn messages(sql: &mut dyn Sql) -> Result<u64> {
    Ok(sql.number("SELECT count(*) FROM messages", &[])?.unwrap_or(0) as u64)
}

/// Whether anything would be lost if the database were replaced.
pub(crate) fn holds_data(sql: &mut dyn Sql) -> Result<bool> {
    let any = ["messages", "transcript", "timers", "outbox", "plugin_values", "purses", "knowledge_passages"]
        .map(|table| format!("EXISTS (SELECT 1 FROM {table})"));
    Ok(sql.number(&format!("SELECT CAST(1 AS BIGINT) WHERE {}", any.join(" OR ")), &[])?.is_some())
}
