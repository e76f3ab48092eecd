//! Turns files into text: small plain ones here, and all others in a child process.

mod big_sheets;
mod html;
mod kind;
mod office;
mod pdf;
mod plain;
mod searchable;
mod slides;
mod table;

use std::{io, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::host::{Document, DocumentFile, Documents, MAX_DOCUMENT_BYTES, MAX_DOCUMENT_TEXT_BYTES, Unreadable};
use tokio::sync::Semaphore;

use self::kind::Kind;
use crate::worker::{Job, JobError, Worker};

/// Plain text up to this size takes less time than starting a process does, and little memory whatever it holds.
const MAX_PLAIN_BYTES_IN_PROCESS: usize = 4_000_000;
/// Each has a limit on memory, so their number needs one too.
const CHILDREN_AT_ONCE: usize = 2;

/// Both its input and its output are a line of JSON, followed by the bytes of the file or of the text.
pub const JOB: Job = Job {
    name: "read-document",
    max_time: Duration::from_secs(60),
    max_memory: 512 << 20,
    max_output: MAX_DOCUMENT_TEXT_BYTES + 10_000_000,
    prepare: || Box::new(work),
};

pub struct Reader {
    worker: Worker,
    children: Semaphore,
}

impl Reader {
    pub fn new(worker: Worker) -> Self {
        Self { worker, children: Semaphore::new(CHILDREN_AT_ONCE) }
    }

    async fn read_in_child(&self, file: DocumentFile) -> Result<Document, Unreadable> {
        let head = format!("{}\n", serde_json::json!([file.name, file.content_type, file.url]));
        let _turn = self.children.acquire().await;
        let output = self.worker.run(&JOB, vec![head.into(), file.bytes]).await.map_err(|error| match error {
            JobError::OverLimit => Unreadable::TooComplex,
            JobError::Panicked => Unreadable::Damaged,
            JobError::NotStarted(cause) => {
                tracing::error!(
                    "cannot start {:?} to read a file: {cause}. A program that embeds liao must pass \
                     `Worker::this_program()` to `AppBuilder::worker`",
                    self.worker
                );
                Unreadable::ReaderFailed
            }
        })?;
        tokio::task::spawn_blocking(|| unpack(output)).await.ok().flatten().unwrap_or(Err(Unreadable::Damaged))
    }
}

#[async_trait]
impl Documents for Reader {
    async fn read(&self, file: DocumentFile) -> Result<Document, Unreadable> {
        if file.bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(Unreadable::TooLarge);
        }
        if Kind::of(&file)?.is_plain() && file.bytes.len() <= MAX_PLAIN_BYTES_IN_PROCESS {
            return tokio::task::spawn_blocking(|| convert(file)).await.unwrap_or(Err(Unreadable::Damaged));
        }
        self.read_in_child(file).await
    }
}

fn convert(file: DocumentFile) -> Result<Document, Unreadable> {
    let of_text = |text| Document { text, ..Document::default() };
    let is_fetched = file.url.is_some();
    let document = match Kind::of(&file)? {
        Kind::Text => of_text(plain::text(file)),
        Kind::TextOrTabs => {
            let text = plain::text(file);
            of_text(table::from_tabs(&text).unwrap_or(text))
        }
        Kind::Csv => of_text(table::from_csv(&plain::text(file))),
        Kind::Html => html::read(file),
        Kind::Pdf => pdf::read(&file.bytes)?,
        Kind::Office => of_text(office::read(file)?),
    };
    let leads_on = is_fetched && !document.links.is_empty();
    match document.text.len() {
        _ if document.text.trim().is_empty() && !leads_on => Err(Unreadable::Empty),
        ..=MAX_DOCUMENT_TEXT_BYTES => Ok(document),
        _ => Err(Unreadable::TooMuchText),
    }
}

fn work(mut input: Bytes, output: &mut dyn io::Write) -> io::Result<()> {
    let (name, content_type, url) = serde_json::from_slice(&input.split_to(head_length(&input)))?;
    let mut read = convert(DocumentFile { name, bytes: input, content_type, url });
    let text = read.as_mut().map(|document| std::mem::take(&mut document.text)).unwrap_or_default();
    writeln!(output, "{}", serde_json::to_string(&read)?)?;
    output.write_all(text.as_bytes())
}

fn unpack(mut output: Vec<u8>) -> Option<Result<Document, Unreadable>> {
    let head = head_length(&output);
    let read: Result<Document, Unreadable> = serde_json::from_slice(&output[..head]).ok()?;
    output.drain(..head);
    let text = String::from_utf8(output).ok()?;
    Some(read.map(|document| Document { text, ..document }))
}

fn head_length(message: &[u8]) -> usize {
    message.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1)
}
