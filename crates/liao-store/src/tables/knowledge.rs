//! The files of the knowledge bases, and their passages. Each base is a shelf of both indexes.

use liao_core::store::{FileVersion, KnowledgeFile, PassageText, StoredPassage};

use crate::{
    index::{vectors, words},
    sql::{Lock, Result, Row, Sql, among, params},
};

const SELECT: &str = "SELECT item, base, record, heading, page, words";
/// How many passages are deleted in one transaction.
const DELETED_AT_ONCE: usize = 250;

/// No chat's id starts with a `#`.
pub(crate) fn shelf(base: &str) -> String {
    format!("#knowledge:{base}")
}

/// Sets `count` ids aside, and returns the first.
pub(crate) fn reserve_ids(sql: &mut dyn Sql, count: usize) -> Result<i64> {
    sql.lock(Lock::Digest)?;
    let reserve = "INSERT INTO knowledge_ids (one, last) VALUES (1, ?1)
        ON CONFLICT (one) DO UPDATE SET last = knowledge_ids.last + ?1 RETURNING last";
    Ok(sql.number(reserve, params![count])?.unwrap_or_default() - count as i64 + 1)
}

pub(crate) fn bases(sql: &mut dyn Sql) -> Result<Vec<String>> {
    let query = r#"SELECT DISTINCT base FROM knowledge_files
        WHERE name IS NOT NULL AND record NOT LIKE '%"state":"removed"%' ORDER BY base"#;
    sql.rows(query, &[], |row| Some(row.text(0).into_owned()))
}

pub(crate) fn files(sql: &mut dyn Sql, base: &str) -> Result<Vec<KnowledgeFile>> {
    let query = "SELECT record FROM knowledge_files WHERE base = ?1 AND name IS NOT NULL ORDER BY name";
    sql.rows(query, params![base], |row| row.json(0))
}

/// Takes a file out of sight. Have [`delete_some`] follow.
pub(crate) fn hide(sql: &mut dyn Sql, base: &str, name: &str) -> Result<()> {
    sql.lock(Lock::Digest)?;
    sql.execute("UPDATE knowledge_files SET name = NULL WHERE base = ?1 AND name = ?2", params![base, name])
}

/// Likewise, and puts another in its place.
pub(crate) fn put(sql: &mut dyn Sql, base: &str, file: &KnowledgeFile) -> Result<FileVersion> {
    hide(sql, base, &file.name)?;
    let version = reserve_ids(sql, 1)?;
    sql.execute(
        "INSERT INTO knowledge_files (version, base, name, record) VALUES (?1, ?2, ?3, ?4)",
        params![version, base, &file.name, serde_json::to_string(file)?],
    )?;
    Ok(FileVersion(version))
}

/// Deletes a part of what is hidden in a base, and says whether there may be more.
pub(crate) fn delete_some(sql: &mut dyn Sql, base: &str) -> Result<bool> {
    sql.lock(Lock::Digest)?;
    let hidden = "SELECT version FROM knowledge_files WHERE base = ?1 AND name IS NULL LIMIT 1";
    let Some(version) = sql.number(hidden, params![base])? else { return Ok(false) };
    let some = "SELECT item FROM knowledge_passages WHERE version = ?1 ORDER BY item LIMIT ?2";
    let items = sql.rows(some, params![version, DELETED_AT_ONCE], |row| row.maybe_int(0))?;
    if let Some(&last) = items.last() {
        words::remove(sql, &shelf(base), &items)?;
        vectors::remove(sql, &shelf(base), &items)?;
        sql.execute("DELETE FROM knowledge_passages WHERE version = ?1 AND item <= ?2", params![version, last])?;
    }
    if items.len() < DELETED_AT_ONCE {
        sql.execute("DELETE FROM knowledge_files WHERE version = ?1", params![version])?;
    }
    Ok(true)
}

/// Passages with their ids and their part of the word index.
pub(crate) struct NewPassages {
    first_id: i64,
    passages: Vec<PassageText>,
    terms: words::Batch,
}

impl NewPassages {
    /// It takes a while, and needs no connection.
    pub fn new(first_id: i64, title: &str, mut passages: Vec<PassageText>) -> Self {
        for passage in &mut passages {
            // PostgreSQL takes no such character.
            [&mut passage.heading, &mut passage.text].into_iter().for_each(|text| text.retain(|c| c != '\0'));
        }
        let texts: Vec<_> = passages.iter().map(|passage| passage.searched(title)).collect();
        Self { first_id, passages, terms: words::Batch::of((first_id..).zip(texts.iter().map(String::as_str))) }
    }
}

/// False if the version is hidden or gone.
pub(crate) fn extend(sql: &mut dyn Sql, version: FileVersion, file: &KnowledgeFile, new: &NewPassages) -> Result<bool> {
    sql.lock(Lock::Digest)?;
    let update = "UPDATE knowledge_files SET record = ?2 WHERE version = ?1 AND name IS NOT NULL RETURNING base";
    let base =
        sql.row(update, params![version.0, serde_json::to_string(file)?], |row| Some(row.text(0).into_owned()))?;
    let Some(base) = base else { return Ok(false) };
    for (item, PassageText { heading, page, text }) in (new.first_id..).zip(&new.passages) {
        sql.execute(
            "INSERT INTO knowledge_passages (item, version, heading, page, words) VALUES (?1, ?2, ?3, ?4, ?5)",
            params![item, version.0, heading, page.map(i64::from), text],
        )?;
    }
    words::add(sql, &shelf(&base), &new.terms).map(|()| true)
}

fn read(row: &dyn Row) -> Option<StoredPassage> {
    let page = row.maybe_int(4).and_then(|page| page.try_into().ok());
    let words = PassageText { heading: row.text(3).into_owned(), page, text: row.text(5).into_owned() };
    Some(StoredPassage { id: row.int(0), base: row.text(1).into_owned(), file: row.json(2)?, words })
}

pub(crate) fn of_file(
    sql: &mut dyn Sql,
    base: &str,
    name: &str,
    offset: usize,
    limit: usize,
) -> Result<Vec<StoredPassage>> {
    let query = format!(
        "{SELECT} FROM knowledge_files files CROSS JOIN knowledge_passages passages
         WHERE base = ?1 AND name = ?2 AND passages.version = files.version ORDER BY item LIMIT ?4 OFFSET ?3"
    );
    sql.rows(&query, params![base, name, offset, limit], read)
}

/// Those that are in sight, in the order given.
pub(crate) fn by_ids(sql: &mut dyn Sql, ids: &[i64]) -> Result<Vec<StoredPassage>> {
    let (listed, list) = among(sql.dialect(), "item", ids.iter().copied(), 1);
    let query = format!(
        "{SELECT} FROM knowledge_passages passages CROSS JOIN knowledge_files files
         WHERE {listed} AND files.version = passages.version AND name IS NOT NULL"
    );
    let mut passages = sql.rows(&query, &[list], read)?;
    passages.sort_by_key(|passage| ids.iter().position(|&id| id == passage.id));
    Ok(passages)
}

pub(crate) fn unembedded(
    sql: &mut dyn Sql,
    base: &str,
    model: &str,
    after: i64,
    limit: usize,
) -> Result<Vec<StoredPassage>> {
    let query = format!(
        "{SELECT} FROM knowledge_passages passages CROSS JOIN knowledge_files files
         WHERE item > ?3 AND files.version = passages.version AND base = ?1 AND name IS NOT NULL AND NOT EXISTS
            (SELECT 1 FROM vectors WHERE shelf = ?5 AND vectors.item = passages.item AND model = ?2)
         ORDER BY item LIMIT ?4"
    );
    sql.rows(&query, params![base, model, after, limit, shelf(base)], read)
}

pub(crate) fn store_vectors(sql: &mut dyn Sql, base: &str, model: &str, made: &[(i64, Vec<f32>)]) -> Result<()> {
    sql.lock(Lock::Digest)?;
    // A file may have gone while its vectors were being made.
    let present = by_ids(sql, &made.iter().map(|(id, _)| *id).collect::<Vec<_>>())?;
    let wanted = made.iter().filter(|(id, _)| present.iter().any(|passage| passage.id == *id));
    vectors::put(sql, &shelf(base), model, &wanted.cloned().collect::<Vec<_>>())
}
