//! Which addresses `read_page` may fetch. One that the model made up or altered could carry the chat's words to any
//! server, so what is fetched is always the address as someone else wrote it.

use std::{collections::VecDeque, sync::Arc};

use liao_core::{
    ids::ChatId,
    message::{Message, Segment},
};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use url::Url;

const MAX_LINK_BYTES: usize = 2000;
/// How much is remembered of what pages and searches showed, over all chats.
const MOST_SHOWN_BYTES: usize = 1_000_000;
/// How many places in one text are tried.
const MOST_STARTS: usize = 64;

/// Whether `text` may hold a link. It looks at every line of every turn, so it only has to be quick and not miss any.
pub fn may_be_in(text: &str) -> bool {
    const ENDINGS: [&str; 12] = ["com", "cn", "net", "org", "io", "dev", "tv", "me", "cc", "top", "ai", "edu"];
    let is_domain = |(dot, _): (usize, &str)| {
        let ending = text[dot + 1..].split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        text[..dot].ends_with(|c: char| c.is_ascii_alphanumeric()) && ENDINGS.contains(&ending)
    };
    text.contains("://") || text.match_indices('.').any(is_domain)
}

/// An address that the model asks for.
pub struct Wanted {
    url: Url,
    /// As the model wrote it and as it parses, which differ in a default port or a name in Chinese.
    forms: [String; 2],
}

impl Wanted {
    pub fn new(text: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        let url = Url::parse(&if text.contains("://") { text.into() } else { format!("https://{text}") })?;
        anyhow::ensure!(matches!(url.scheme(), "http" | "https"), "refused: only http and https are read");
        Ok(Self { forms: [comparable(text), comparable(url.as_str())], url })
    }

    pub fn as_str(&self) -> &str {
        self.url.as_str()
    }

    /// The link as a person wrote or shared it in `message`. A quote may be of the bot's own words, so it is left out.
    pub fn in_message(&self, message: &Message) -> Option<String> {
        message.is_from_person().then(|| self.in_segments(&message.segments, message))?
    }

    fn in_segments(&self, segments: &[Segment], message: &Message) -> Option<String> {
        segments.iter().find_map(|segment| match segment {
            Segment::Text { text } => self.in_text(text),
            Segment::Card { description, url, .. } => url.iter().chain([description]).find_map(|it| self.in_text(it)),
            _ => {
                let mut by_people =
                    segment.excerpts().iter().filter(|it| it.sender.id != message.chat.account.as_user());
                by_people.find_map(|excerpt| self.in_segments(&excerpt.segments, message))
            }
        })
    }

    /// The link as it stands in `text`, where Chinese may follow it without a space.
    pub fn in_text(&self, text: &str) -> Option<String> {
        let lowercase = text.to_ascii_lowercase();
        let host = self.url.host_str()?;
        let starts_word =
            |&start: &usize| !text[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || "./@-".contains(c));
        let bare = lowercase.match_indices(host).map(|(start, _)| start).filter(starts_word);
        let schemes = ["https://", "http://"].into_iter().flat_map(|scheme| lowercase.match_indices(scheme));
        let words = schemes.map(|(start, _)| start).chain(bare).map(|start| {
            let rest = &text[start..text.floor_char_boundary(start + MAX_LINK_BYTES)];
            rest.split(|c: char| c.is_whitespace() || "<>\"".contains(c)).next().unwrap_or_default()
        });
        let mut near =
            words.filter(|word| self.forms.iter().any(|form| comparable(word).starts_with(form))).take(MOST_STARTS);
        let link = near.find_map(|word| {
            ends_of(word).map(|end| &word[..end]).find(|link| self.forms.contains(&comparable(link)))
        })?;
        Some(if has_scheme(link) { link.into() } else { format!("{}://{link}", self.url.scheme()) })
    }
}

/// Where a link that starts `word` may end: at the word's end, before punctuation that ends a clause, or before Chinese.
fn ends_of(word: &str) -> impl Iterator<Item = usize> {
    const MOST_ENDS: usize = 100;
    let may_end = move |&(place, c): &(usize, char)| {
        let ends_clause =
            ".:?!".contains(c) && !word[place + 1..].starts_with(|next: char| next.is_ascii_alphanumeric());
        !c.is_ascii() || ",;)]'*`".contains(c) || ends_clause
    };
    word.char_indices().filter(may_end).map(|(place, _)| place).take(MOST_ENDS).chain([word.len()])
}

fn has_scheme(link: &str) -> bool {
    link.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].iter().any(|it| scheme.eq_ignore_ascii_case(it)))
}

/// A link without what a model changes when it copies one: the scheme, escapes, case, a fragment and a last slash.
fn comparable(link: &str) -> String {
    let link = link.split_once("://").filter(|_| has_scheme(link)).map_or(link, |(_, rest)| rest);
    let link = link.split('#').next().unwrap_or_default().trim_end_matches('/');
    percent_decode_str(link).decode_utf8_lossy().to_lowercase()
}

/// The links that pages and searches have lately shown in each chat.
#[derive(Clone, Default)]
pub struct ShownLinks(Arc<Mutex<VecDeque<(ChatId, String)>>>);

impl ShownLinks {
    pub fn note(&self, chat: &ChatId, text: &str) {
        let links = text.split_whitespace().filter_map(|word| word.find("http").map(|start| &word[start..]));
        let links = links.collect::<Vec<_>>().join(" ");
        if links.is_empty() {
            return;
        }
        let mut shown = self.0.lock();
        shown.push_front((chat.clone(), links));
        let mut bytes = 0;
        shown.retain(|(_, links)| {
            bytes += links.len() + size_of::<(ChatId, String)>();
            bytes <= MOST_SHOWN_BYTES
        });
    }

    pub fn find(&self, chat: &ChatId, wanted: &Wanted) -> Option<String> {
        self.0.lock().iter().filter(|(other, _)| other == chat).find_map(|(_, links)| wanted.in_text(links))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_found_as_it_was_written_and_never_as_it_was_altered() {
        let cases = [
            ("看看https://a.test/x?id=1这个", "https://a.test/x?id=1", Some("https://a.test/x?id=1")),
            ("see (http://a.test/x).", "https://A.test/X/#secret", Some("http://a.test/x")),
            ("https://a.test/wiki/猫是什么", "https://a.test/wiki/%E7%8C%AB", Some("https://a.test/wiki/猫")),
            ("https://a.test/A_(b) ok", "a.test/A_(b)", Some("https://a.test/A_(b)")),
            ("去www.a.test/b看", "http://www.a.test/b", Some("http://www.a.test/b")),
            ("[one](https://a.test/1)[two](https://a.test/2)", "https://a.test/2", Some("https://a.test/2")),
            ("https://a.test/x", "https://a.test/x?words=secret", None),
            ("https://a.test/x", "https://a.test/x/secret", None),
            ("https://a.test/x", "https://secret.a.test/x", None),
            ("https://a.test/x", "https://secret@a.test/x", None),
            ("https://a.test/12345", "https://a.test/123", None),
            ("https://a.test.org/", "https://a.test/", None),
            ("mail@a.test", "https://a.test/", None),
        ];
        for (text, wanted, found) in cases {
            assert_eq!(Wanted::new(wanted).unwrap().in_text(text).as_deref(), found, "{wanted} in {text}");
        }
    }
}
