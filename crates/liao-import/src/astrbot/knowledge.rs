//! AstrBot's knowledge bases. It keeps no file that was uploaded, so each is put together again from its chunks.

use std::{collections::HashMap, path::Path};

use serde_json::Value;

use crate::{
    database::Database,
    found::{Document, Found},
    left::Why,
    values::{Loose, file_name},
};

/// Fewer shared bytes than this at the ends of two chunks may be chance.
const LEAST_OVERLAP: usize = 9;

pub struct Bases {
    pub rows: Vec<Value>,
    /// The name of each one's folder in liao.
    folders: Vec<String>,
}

impl Bases {
    /// The folders of the bases whose `column` holds one of `wanted`.
    pub fn folders(&self, column: &str, wanted: &Value) -> Vec<&str> {
        let all = self.rows.iter().zip(&self.folders);
        all.filter(|(row, _)| wanted.items().contains(&row[column])).map(|(_, folder)| folder.as_str()).collect()
    }
}

pub fn read(top: &Path, found: &mut Found) -> anyhow::Result<Bases> {
    let catalogue = Database::open(&top.join("kb.db"))?;
    let documents = catalogue.table("kb_documents")?;
    let mut bases = Bases { rows: catalogue.table("knowledge_bases")?, folders: Vec::new() };
    for row in &bases.rows {
        let mut base = file_name(row["kb_name"].text());
        // Two bases in one folder would show a chat what only another may read.
        while bases.folders.iter().any(|other| other.eq_ignore_ascii_case(&base)) {
            base.push('_');
        }
        let mut texts = texts_in(&Database::open(&top.join(file_name(row["kb_id"].text())).join("doc.db"))?)?;
        for document in documents.iter().filter(|document| document["kb_id"] == row["kb_id"]) {
            let name = document["doc_name"].text();
            let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            match texts.remove(document["doc_id"].text()) {
                Some(text) => found.documents.push(Document { base: base.clone(), name: file_name(stem), text }),
                None => found.leave(name, Why::Unreadable),
            }
        }
        bases.folders.push(base);
    }
    Ok(bases)
}

/// By the id of their document.
fn texts_in(chunks: &Database) -> anyhow::Result<HashMap<String, String>> {
    let query = "SELECT text, metadata ->> 'kb_doc_id' AS document FROM documents
        WHERE json_valid(metadata) ORDER BY metadata ->> 'chunk_index'";
    let mut texts = HashMap::<String, String>::new();
    chunks.each("documents", query, |chunk| {
        append(texts.entry(chunk["document"].text().into()).or_default(), chunk["text"].text());
    })?;
    Ok(texts)
}

/// A chunk often starts with the end of the one before it.
fn append(text: &mut String, chunk: &str) {
    let mut starts = (LEAST_OVERLAP..=chunk.len()).rev().filter_map(|end| chunk.get(..end));
    match starts.find(|start| text.ends_with(start)) {
        Some(shared) => text.push_str(&chunk[shared.len()..]),
        None if text.is_empty() => text.push_str(chunk),
        None => text.extend(["\n\n", chunk]),
    }
}
