//! Files and links: reading them, and asking about them. Every file and server is one that the test made.

mod asking;
mod child;
mod formats;
mod keeping;
mod links;
pub mod samples;

use std::sync::{Arc, Mutex};

use axum::{Router, extract::Request, http::StatusCode, response::IntoResponse};
use liao::host::{Document, DocumentFile, HostSettings, Unreadable, Worker};
use liao_testkit::serve;

use crate::live::Live;

async fn read_with(worker: Worker, file: DocumentFile) -> Result<Document, Unreadable> {
    let home = tempfile::tempdir().unwrap();
    let host = liao::host::host(&HostSettings { worker, ..HostSettings::default() }, home.path(), None).unwrap();
    host.documents.read(file).await
}

async fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Document, Unreadable> {
    read_with(Worker::program(Live::binary()), DocumentFile::new(name, bytes.into())).await
}

async fn text_of(name: &str, bytes: impl Into<Vec<u8>>) -> String {
    read(name, bytes).await.unwrap_or_else(|why| panic!("{name}: {why}")).text.trim().to_owned()
}

/// A long text in which each section has one fact of its own.
fn handbook() -> String {
    let section =
        |n| format!("## 第{n}节\n\n{}编号 K{n}X 的储物柜在{n}楼。\n\n", "这里讲的是日常的注意事项。".repeat(15));
    (1..=200).map(section).collect::<String>() + "## 退款\n\n退款要在十四天内申请。\n"
}

/// A web server that serves what it is given, and notes what it is asked for.
#[derive(Clone, Default)]
struct Site {
    url: String,
    pages: Arc<Mutex<Vec<Page>>>,
    asked: Arc<Mutex<Vec<String>>>,
}

/// A path, a content type and a body.
type Page = (String, &'static str, Vec<u8>);

impl Site {
    async fn start() -> Self {
        let site = Self::default();
        let shared = site.clone();
        let answer = async move |request: Request| {
            shared.asked.lock().unwrap().push(request.uri().to_string());
            match shared.pages.lock().unwrap().iter().find(|page| page.0 == request.uri().path()) {
                Some((_, kind, body)) => ([("content-type", *kind)], body.clone()).into_response(),
                None => StatusCode::NOT_FOUND.into_response(),
            }
        };
        Self { url: serve(Router::new().fallback(answer)).await, ..site }
    }

    fn add(&self, path: &str, content_type: &'static str, body: impl Into<Vec<u8>>) -> String {
        self.pages.lock().unwrap().push((path.into(), content_type, body.into()));
        format!("{}{path}", self.url)
    }

    fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }
}
