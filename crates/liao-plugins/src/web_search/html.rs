//! The text of an HTML page. It is read off the tokens: building a tree takes time that grows with the square of a
//! page's depth, and anyone can supply the page.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use html5ever::{
    LocalName, TokenizerResult,
    tokenizer::{
        BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts, states::RawKind,
    },
};

const CHUNK_BYTES: usize = 8192;
/// Real pages take milliseconds, but the tokenizer compares each attribute of a tag with all the others.
const MAX_TIME: Duration = Duration::from_secs(5);
/// Elements whose content is not markup.
const RAW: &[&str] = &["script", "style", "noscript", "iframe", "textarea"];
/// Elements that hold nothing to read.
const UNREAD: &[&str] = &["svg", "template", "nav", "select"];
#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "br", "caption", "dd", "div", "dt", "figcaption", "footer", "h1", "h2",
    "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "ol", "p", "pre", "section", "table", "title", "tr", "ul",
];

/// The text of `html`, one block a line. Reading stops soon after `enough` characters.
pub fn text(html: &str, enough: usize) -> anyhow::Result<String> {
    let tokenizer = Tokenizer::new(Sink::default(), TokenizerOpts::default());
    let input = BufferQueue::default();
    let mut rest = html;
    let began = Instant::now();
    while !rest.is_empty() && tokenizer.sink.0.borrow().text.chars().count() <= enough {
        anyhow::ensure!(began.elapsed() < MAX_TIME, "the page takes too long to read");
        let (chunk, later) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        input.push_back(chunk.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        rest = later;
    }
    tokenizer.end();
    Ok(tokenizer.sink.0.take().text)
}

#[derive(Default)]
struct Sink(RefCell<Page>);

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut page = self.0.borrow_mut();
        match token {
            Token::CharacterTokens(text) if page.skipping.is_none() => page.write(&text),
            Token::TagToken(tag) => {
                page.pass(&tag);
                if tag.kind == TagKind::StartTag && !tag.self_closing && RAW.contains(&&*tag.name) {
                    return TokenSinkResult::RawData(RawKind::Rawtext);
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

#[derive(Default)]
struct Page {
    text: String,
    /// The element whose end is awaited.
    skipping: Option<LocalName>,
    preformatted: bool,
}

impl Page {
    fn write(&mut self, text: &str) {
        for c in text.chars() {
            if self.preformatted || !c.is_whitespace() {
                self.text.push(c);
            } else if self.text.ends_with(|last: char| !last.is_whitespace()) {
                self.text.push(' ');
            }
        }
    }

    fn pass(&mut self, tag: &Tag) {
        let name = &*tag.name;
        let opens = tag.kind == TagKind::StartTag;
        if self.skipping.is_some() {
            self.skipping.take_if(|skipped| !opens && *skipped == tag.name);
        } else if opens && !tag.self_closing && (RAW.contains(&name) || UNREAD.contains(&name)) {
            self.skipping = Some(tag.name.clone());
        } else if BLOCKS.contains(&name) {
            self.preformatted = if name == "pre" { opens } else { self.preformatted };
            self.text.truncate(self.text.trim_end().len());
            self.text.push('\n');
        } else if opens && matches!(name, "td" | "th") && !self.text.ends_with('\n') {
            self.write(" | ");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_become_lines_and_what_is_not_read_is_left_out() {
        let article = "<!doctype html><title>猫 &amp; 狗</title><style>p{}</style><script>if (a<b) '</p>'</script>\
        <nav><a>Home</a></nav><h1>One\n  <b>two</b></h1><svg><text>icon</text></svg><pre>a\n  b</pre>\
        <table><tr><td>x<td>y<tr><td>1<td>2</table>";
        assert_eq!(text(article, 1000).unwrap().trim(), "猫 & 狗\nOne two\na\n  b\nx | y\n1 | 2");
    }
}
