//! Turns files into text.

mod plain;
mod table;

use async_trait::async_trait;
use liao_core::host::{Document, DocumentFile, Documents, MAX_DOCUMENT_BYTES, Unreadable};

pub struct Reader;

#[async_trait]
impl Documents for Reader {
    async fn read(&self, file: DocumentFile) -> Result<Document, Unreadable> {
        if file.bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(Unreadable::TooLarge);
        }
        let text = tokio::task::spawn_blocking(|| plain::read(file)).await.map_err(|_| Unreadable::ReaderFailed)??;
        Ok(Document { text, ..Document::default() })
    }
}
