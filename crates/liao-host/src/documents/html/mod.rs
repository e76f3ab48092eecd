//! Web pages: their main text, with its links.

mod clutter;
mod markdown;

use std::collections::HashSet;

use dom_query::Document as Tree;
use encoding_rs::UTF_8;
use liao_core::host::{Document, DocumentFile};
use url::Url;

use super::{kind, plain, searchable};

const MOST_LINKS: usize = 2000;
const MAX_LINK_BYTES: usize = 2000;
/// What holds nothing to read.
const UNREAD: &str = "script, style, noscript, template, svg, iframe, select, textarea, canvas";

pub fn read(file: DocumentFile) -> Document {
    let in_markup = || Some(fhp_encoding::detect(&file.bytes)).filter(|&encoding| encoding != UTF_8);
    let declared = kind::declared_encoding(&file).or_else(in_markup);
    let page = Tree::from(plain::decode(file.bytes, declared));
    let address = file.url.as_deref().and_then(|url| Url::parse(url).ok());
    let base = page.base_uri().and_then(|base| Url::options().base_url(address.as_ref()).parse(&base).ok()).or(address);
    let links = links(&page, base.as_ref());
    page.select(UNREAD).remove();
    let title = page.select_single("title").text().split_whitespace().collect::<Vec<_>>().join(" ");
    page.select("title").remove();
    clutter::remove_declared(&page);
    // A saved file is read whole: nobody could fetch what was left out of it.
    if file.url.is_some() {
        clutter::remove_around_main_text(&page);
    }
    let mut text = markdown::of(&page.root(), base.as_ref());
    let title = Some(searchable::fold(&title)).filter(|title| !title.is_empty());
    if let Some(title) = title.as_ref().filter(|_| !text.is_empty() && !text.lines().any(|line| line.starts_with("# ")))
    {
        text.insert_str(0, &format!("# {title}\n\n"));
    }
    Document { text: searchable::fold(&text), title, links, ..Document::default() }
}

fn links(page: &Tree, base: Option<&Url>) -> Vec<String> {
    let mut seen = HashSet::new();
    let anchors = page.select("a[href]");
    let targets = anchors.nodes().iter().filter_map(|anchor| markdown::target(anchor, base));
    let links = forwarding(page, base).into_iter().chain(targets).filter_map(|mut link| {
        link.set_fragment(None);
        Some(String::from(link)).filter(|link| link.len() <= MAX_LINK_BYTES && seen.insert(link.clone()))
    });
    links.take(MOST_LINKS).collect()
}

/// Where the page sends a browser on to. The front pages of manuals often do nothing else.
fn forwarding(page: &Tree, base: Option<&Url>) -> Option<Url> {
    let content = page.select_single(r#"meta[http-equiv="refresh" i]"#).attr("content")?;
    let (_, address) = content.split_once('=')?;
    let url = Url::options().base_url(base).parse(address.trim_matches([' ', '\'', '"'])).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}
