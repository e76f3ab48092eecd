//! The tool `read_page`.

use std::sync::Arc;

use anyhow::{bail, ensure};
use async_trait::async_trait;
use encoding_rs::{Encoding, UTF_8};
use liao_core::{
    host::{FetchRequest, Fetcher},
    message::clip,
    permissions::Rule,
    pipeline::Scope,
    tool::{Tool, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::html;

const MAX_PAGE_BYTES: usize = 5_000_000;
const MAX_CHARS: usize = 10_000;
/// With the size of a page, this bounds the memory that strangers can tie up.
const PAGES_AT_ONCE: usize = 4;

pub struct ReadPage {
    fetcher: Arc<dyn Fetcher>,
    readers: Semaphore,
}

impl ReadPage {
    pub fn new(fetcher: Arc<dyn Fetcher>) -> Self {
        Self { fetcher, readers: Semaphore::new(PAGES_AT_ONCE) }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct PageArgs {
    url: String,
}

#[async_trait]
impl Tool for ReadPage {
    type Args = PageArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<PageArgs>("read_page", "Read a web page when you need what a link says.").allowed(Rule::ANYONE)
    }

    async fn call(&self, _scope: &Scope, args: PageArgs) -> anyhow::Result<ToolOutput> {
        let _turn = self.readers.acquire().await?;
        let page = self.fetcher.fetch(FetchRequest::get(args.url, MAX_PAGE_BYTES)).await?;
        ensure!((200..300).contains(&page.status), "the server answered HTTP {}", page.status);
        let text = tokio::task::spawn_blocking(move || text_of(page.content_type.as_deref(), &page.body)).await??;
        ensure!(!text.is_empty(), "the page has no text; it may need JavaScript");
        Ok(ToolOutput::new(text))
    }
}

fn text_of(content_type: Option<&str>, body: &[u8]) -> anyhow::Result<String> {
    let content_type = content_type.unwrap_or("text/html").to_ascii_lowercase();
    let mut fields = content_type.split(';').map(str::trim);
    let mime = fields.next().unwrap_or_default();
    let charset = fields.find_map(|field| field.strip_prefix("charset=")).unwrap_or_default().trim_matches('"');
    let named = Encoding::for_label(charset.as_bytes());
    let text = match mime {
        "text/html" | "application/xhtml+xml" => {
            let encoding = named.unwrap_or_else(|| fhp_encoding::detect(body));
            html::text(&encoding.decode(body).0, MAX_CHARS)?.into()
        }
        _ if mime.starts_with("text/") || mime.ends_with("json") || mime.ends_with("xml") => {
            named.unwrap_or(UTF_8).decode(body).0
        }
        _ => bail!("the page is {}, not text", clip(mime, 60)),
    };
    Ok(clip(text.trim(), MAX_CHARS).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content_type: &str, body: impl Into<Vec<u8>>) -> String {
        text_of(Some(content_type), &body.into()).unwrap()
    }

    #[test]
    fn a_page_is_read_in_the_encoding_that_it_declares() {
        const HELLO_IN_GBK: &[u8] = b"\xc4\xe3\xba\xc3";
        let pages: [(&str, &[u8], &[u8]); 4] = [
            ("text/html", b"<meta charset=\"gb2312\"><p>", HELLO_IN_GBK),
            ("text/html", b"<META http-equiv=Content-Type content='text/html; charset=GBK'>", HELLO_IN_GBK),
            ("text/html; charset=utf-8", b"<meta charset=gbk>", "你好".as_bytes()),
            ("text/html", b"<p>", "你好".as_bytes()),
        ];
        for (content_type, head, text) in pages {
            assert_eq!(read(content_type, [head, text].concat()), "你好");
        }
    }

    #[test]
    fn data_stays_as_it_is() {
        assert_eq!(read("application/json", r#"{"a": "<b>"}"#), r#"{"a": "<b>"}"#);
    }

    #[test]
    fn a_deep_and_long_page_is_cut() {
        let page = "<ul><li>".repeat(20_000) + &"word ".repeat(100_000);
        assert_eq!(read("text/html", page), "word ".repeat(2000) + "…");
    }
}
