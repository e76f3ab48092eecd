//! Saves a site's pages into a base, as Markdown files that name their address.

use std::collections::{HashSet, VecDeque};

use liao_core::host::{Document, DocumentFile, FetchRequest, Fetcher, Unreadable};
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    bases::Bases,
    error::{KnowledgeError, Result},
    folder::{self, blocking},
    front_matter::FrontMatter,
    names::{self, BaseName},
    robots::Robots,
};

const PAGE_BYTES: usize = 20_000_000;
/// The most bytes that one crawl downloads.
const CRAWL_BYTES: usize = 500_000_000;
/// Links to these are not followed, as they hold no text.
const NOT_TEXT: [&str; 25] = [
    "png", "jpg", "jpeg", "gif", "webp", "svg", "ico", "css", "js", "woff", "woff2", "ttf", "mp3", "mp4", "webm",
    "zip", "gz", "xz", "7z", "rar", "exe", "msi", "dmg", "apk", "iso",
];

/// What a crawl came to.
#[derive(Debug, Default)]
pub struct Crawled {
    /// The names of the files that it saved.
    pub saved: Vec<String>,
    /// Why other pages were not.
    pub failures: Vec<KnowledgeError>,
    /// Whether it stopped at a bound, with links left to follow.
    pub is_cut_short: bool,
}

/// A crawl of the pages at and below one address.
pub struct Crawl<'a> {
    /// Where the pages are saved.
    pub bases: &'a Bases,
    /// The base.
    pub base: &'a BaseName,
    /// The guarded fetcher.
    pub fetcher: &'a dyn Fetcher,
    /// The most addresses to fetch.
    pub most_pages: usize,
    /// Hears each address before it is fetched, with how many have been and how many are known.
    pub on_page: &'a (dyn Fn(&str, usize, usize) + Send + Sync),
}

struct Page {
    /// Where it is, after redirects.
    url: Url,
    bytes: usize,
    document: Document,
}

impl Crawl<'_> {
    /// Fetches `address`, and the pages that links lead to within its folder. It fails only if the first page does, or
    /// no page has text. A page that an earlier crawl saved is removed once the site says that it is gone.
    pub async fn run(&self, address: &str) -> Result<Crawled> {
        let first = self.fetch(address).await?;
        let scope = scope_of(&first.url);
        let robots = Robots::of(self.fetcher, &first.url).await;
        let earlier = self.bases.files(self.base).await?.into_iter().filter_map(|file| file.address);
        let mut earlier = Some(earlier.collect::<Vec<_>>());
        let mut crawled = Crawled::default();
        let mut known = HashSet::from([first.url.to_string()]);
        let mut queue = VecDeque::new();
        let mut texts = HashSet::new();
        let mut gone = Vec::new();
        let mut bytes = 0;
        let mut next = Some(first);
        for fetched in 1.. {
            let mut links = Vec::new();
            if let Some(page) = next.take().filter(|page| is_within(&page.url, &scope)) {
                bytes += page.bytes;
                known.insert(page.url.to_string());
                if !page.document.text.trim().is_empty() && texts.insert(Sha256::digest(&page.document.text)) {
                    crawled.saved.push(self.save(&page).await?);
                }
                links = page.document.links;
            }
            links.extend(earlier.take().unwrap_or_default());
            let wanted = |url: &Url| is_within(url, &scope) && may_be_text(url) && robots.allow(url);
            for url in links.iter().filter_map(|link| Url::parse(link).ok()).filter(wanted) {
                if queue.len() <= self.most_pages && known.insert(url.to_string()) {
                    queue.push_back(url);
                }
            }
            let Some(url) = queue.pop_front() else { break };
            if fetched >= self.most_pages || bytes >= CRAWL_BYTES {
                crawled.is_cut_short = true;
                break;
            }
            (self.on_page)(url.as_str(), fetched, self.most_pages.min(fetched + 1 + queue.len()));
            match self.fetch(url.as_str()).await {
                Ok(page) => next = Some(page),
                Err(error) => {
                    gone.extend(matches!(error, KnowledgeError::Status(_, 404 | 410)).then(|| url.to_string()));
                    crawled.failures.push(error);
                }
            }
        }
        self.bases.remove_where(self.base, |_, address| gone.iter().any(|gone| Some(&**gone) == address)).await?;
        match crawled.saved.is_empty() {
            true => Err(KnowledgeError::Unreadable(address.to_owned(), Unreadable::Empty)),
            false => Ok(crawled),
        }
    }

    async fn fetch(&self, address: &str) -> Result<Page> {
        let answer = self.fetcher.fetch(FetchRequest::get(address, PAGE_BYTES)).await;
        let answer = answer.map_err(|error| KnowledgeError::Fetch(address.to_owned(), error))?;
        let url = Url::parse(&answer.url).ok().filter(|_| (200..300).contains(&answer.status));
        let mut url = url.ok_or_else(|| KnowledgeError::Status(address.to_owned(), answer.status))?;
        url.set_fragment(None);
        // The address is cited in chats. This fails only for those that have no host.
        let _ = (url.set_username(""), url.set_password(None));
        let bytes = answer.body.len();
        let document = self.bases.reader.documents.read(DocumentFile::fetched(answer)).await;
        Ok(Page { url, bytes, document: document.map_err(|why| KnowledgeError::Unreadable(address.to_owned(), why))? })
    }

    async fn save(&self, Page { url, document, .. }: &Page) -> Result<String> {
        let name = file_name(url);
        let path = self.bases.folder.of(self.base).join(&name);
        let text =
            FrontMatter { title: document.title.clone(), source: Some(url.to_string()) }.put_before(&document.text);
        blocking(move || folder::write(&path, text.as_bytes())).await?;
        Ok(name)
    }
}

/// The folder that an address lies in. One that ends in no file's name, such as `/docs`, is a folder itself.
fn scope_of(start: &Url) -> Url {
    let mut scope = start.clone();
    let (folder, last) = start.path().rsplit_once('/').unwrap_or_default();
    let is_file = last.rsplit_once('.').is_some_and(|(_, extension)| extension.starts_with(char::is_alphabetic));
    scope.set_path(&format!("{}/", if is_file { folder } else { start.path().trim_end_matches('/') }));
    scope
}

fn is_within(url: &Url, scope: &Url) -> bool {
    url.origin() == scope.origin() && format!("{}/", url.path()).starts_with(scope.path())
}

fn may_be_text(url: &Url) -> bool {
    url.path().rsplit_once('.').is_none_or(|(_, extension)| !NOT_TEXT.contains(&&*extension.to_lowercase()))
}

/// One folder for the site, and in it a name that shows the path and that no other address has.
fn file_name(url: &Url) -> String {
    let path = percent_encoding::percent_decode_str(url.path().trim_matches('/')).decode_utf8_lossy();
    let path = names::sanitised(&path.replace(['.', '~'], "_"));
    let mark = hex::encode(&Sha256::digest(url.as_str())[..4]);
    let site = names::sanitised(url.host_str().unwrap_or("site"));
    format!("{site}/{}-{mark}.md", if path.is_empty() { "index" } else { &path })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crawl_stays_in_the_folder_where_it_starts() {
        let url = |path: &str| Url::parse("https://example.com").unwrap().join(path).unwrap();
        for start in ["/docs", "/docs/", "/docs/index.html?a=1"] {
            let within = |path| is_within(&url(path), &scope_of(&url(start)));
            assert!(["/docs", "/docs/a/b.html"].into_iter().all(within), "{start}");
            assert!(!["/", "/docs-old/a", "//example.org/docs/a", "/docs/../x"].into_iter().any(within), "{start}");
        }
        assert_eq!(scope_of(&url("/v1.2")).path(), "/v1.2/");
    }

    #[test]
    fn a_page_cannot_choose_its_place() {
        let name = file_name(&Url::parse("https://example.com/%E6%96%87/..%2F..%2Fliao.toml").unwrap());
        assert!(name.starts_with("example.com/文_______liao_toml-"), "{name}");
    }
}
