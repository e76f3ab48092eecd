//! The text of a message to send, and the plainer forms of it that QQ may take instead.

use liao_core::{
    catalogue::Language,
    markdown::flatten,
    message::OutPart,
    platform::{Delivery, pieces},
};
use serde_json::{Value, json};

use crate::app::is_openid;

const TEXT: u8 = 0;
const MARKDOWN: u8 = 2;
/// What QQ would read as a mention or a button, after a `<`.
const TAGS: [&str; 5] = ["@", "#", "qqbot-", "emoji:", "facetype"];
const COMMON_ENDINGS: [&str; 12] = ["com", "cn", "net", "org", "edu", "gov", "io", "cc", "tv", "me", "top", "xyz"];
/// A text that is refused as too long at this length has some other fault.
const SHORTEST_HALVED: usize = 200;

pub struct Words {
    plain: String,
    /// Only where it shows more than `plain` does.
    markdown: Option<String>,
}

impl Words {
    pub fn of(delivery: Delivery<'_>) -> Self {
        let mut plain = String::new();
        let mut markdown = String::new();
        let mut needs_markdown = false;
        // Neighbours are joined first, since a tag could be made of two.
        for parts in delivery.message.parts.chunk_by(|a, b| matches!((a, b), (OutPart::Text(_), OutPart::Text(_)))) {
            if let [OutPart::At(user)] = parts
                && delivery.chat.is_group()
                && is_openid(&user.native())
            {
                markdown += &format!("<qqbot-at-user id=\"{}\" />", user.native());
                needs_markdown = true;
            }
            let texts =
                parts.iter().filter_map(|part| if let OutPart::Text(text) = part { Some(&**text) } else { None });
            let text: String = texts.collect();
            if delivery.is_markdown {
                let flat = flatten(&text);
                needs_markdown |= flat != text.trim();
                plain += &flat;
                markdown += &without_tags(&text);
            } else {
                plain += &text;
                markdown += &without_tags(&escaped(&text));
            }
        }
        Self { plain: without_tags(plain.trim()), markdown: needs_markdown.then_some(markdown) }
    }

    pub fn plain(text: &str) -> Self {
        Self { plain: text.to_owned(), markdown: None }
    }

    pub fn is_empty(&self) -> bool {
        self.plain.is_empty() && self.markdown.is_none()
    }

    pub fn body(&self) -> Value {
        match &self.markdown {
            Some(markdown) => json!({ "msg_type": MARKDOWN, "markdown": { "content": markdown } }),
            None => json!({ "msg_type": TEXT, "content": self.plain }),
        }
    }

    /// False if it was plain already.
    pub fn drop_markdown(&mut self) -> bool {
        !self.plain.is_empty() && self.markdown.take().is_some()
    }

    /// Takes out the links, or if there are none, ever more of what QQ may take for one. Code such as `os.path` is
    /// touched last. False if there is nothing left to try.
    pub fn drop_links(&mut self, language: Language) -> bool {
        let placeholder = language.pick("[链接已省略]", "[link removed]");
        let as_target = format!("]({placeholder})");
        self.rewrite(|text| without_urls(text, placeholder).replace(&as_target, &format!("] {placeholder}")))
            || self.rewrite(|text| without_domains(text, |ending| COMMON_ENDINGS.contains(&ending)))
            || self.drop_markdown()
            || self.rewrite(|text| without_domains(text, |ending| !ending.is_empty()))
    }

    /// Whether that changed anything.
    fn rewrite(&mut self, change: impl Fn(&str) -> String) -> bool {
        let mut has_changed = false;
        for text in self.markdown.iter_mut().chain([&mut self.plain]) {
            let changed = change(text);
            has_changed |= changed != *text;
            *text = changed;
        }
        has_changed
    }

    /// The same text in about two messages, unless it is short.
    pub fn halved(&self) -> Option<Vec<Self>> {
        let chars = self.plain.chars().count();
        (chars > SHORTEST_HALVED).then(|| pieces(&self.plain, chars * 2 / 3).map(Self::plain).collect())
    }
}

/// A space of no width keeps a tag from being one.
fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_tag = TAGS.iter().any(|tag| piece.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag)));
        safe += if is_tag { "<\u{200b}" } else { "<" };
        safe += piece;
    }
    safe.replace("@everyone", "@\u{200b}everyone")
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| "\\`*_~[]#".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn without_urls(mut text: &str, placeholder: &str) -> String {
    let mut without = String::new();
    while let Some(at) = text.find("://") {
        without += text[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic());
        without += placeholder;
        text = text[at..].trim_start_matches(|c: char| c.is_ascii_graphic() && !")]>\"*`".contains(c));
    }
    without + text
}

/// A dot within a word gets one that looks the same, if the letters after it are an ending.
fn without_domains(text: &str, is_ending: impl Fn(&str) -> bool) -> String {
    let is_in_domain = |at: usize| {
        text[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
            && text[at + 1..].split(|c: char| !c.is_ascii_alphabetic()).next().is_some_and(&is_ending)
    };
    text.char_indices().map(|(at, c)| if c == '.' && is_in_domain(at) { '\u{2024}' } else { c }).collect()
}
