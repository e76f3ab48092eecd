//! Plugins' key-value stores.

use serde_json::Value;

use crate::sql::{Result, Sql, params};

pub(crate) fn set(sql: &mut dyn Sql, plugin: &str, key: &str, value: Option<&Value>) -> Result<()> {
    match value {
        Some(value) => sql.execute(
            "INSERT INTO plugin_values (plugin, name, value) VALUES (?1, ?2, ?3)
             ON CONFLICT (plugin, name) DO UPDATE SET value = excluded.value",
            params![plugin, key, value.to_string()],
        ),
        None => sql.execute("DELETE FROM plugin_values WHERE plugin = ?1 AND name = ?2", params![plugin, key]),
    }
}

pub(crate) fn get(sql: &mut dyn Sql, plugin: &str, key: &str) -> Result<Option<Value>> {
    sql.row("SELECT value FROM plugin_values WHERE plugin = ?1 AND name = ?2", params![plugin, key], |row| row.json(0))
}

pub(crate) fn list(sql: &mut dyn Sql, plugin: &str, prefix: &str, limit: usize) -> Result<Vec<(String, Value)>> {
    let mut params = params![plugin, limit, prefix].to_vec();
    params.extend(after_all_with(prefix).map(Into::into));
    let below = if params.len() == 4 { "AND name < ?4" } else { "" };
    let query = format!(
        "SELECT name, value FROM plugin_values WHERE plugin = ?1 AND name >= ?3 {below} ORDER BY name LIMIT ?2"
    );
    sql.rows(&query, &params, |row| Some((row.text(0).into_owned(), row.json(1)?)))
}

/// The first text that sorts after every text with this prefix, if there is one.
fn after_all_with(prefix: &str) -> Option<String> {
    let mut text = prefix.trim_end_matches(char::MAX).to_owned();
    let next = (text.pop()?..=char::MAX).nth(1)?;
    text.push(next);
    Some(text)
}
