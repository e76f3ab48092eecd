//! Which messages are worth a call of the plugin.

use anyhow::{Context, ensure};
use liao_core::message::Message;
use regex::Regex;

/// Passes a message whose text holds one of the keywords, in any case, or matches the regular expression.
pub struct TextFilter {
    keywords: Vec<String>,
    regex: Option<Regex>,
}

impl TextFilter {
    /// None if neither is given, which passes everything.
    pub fn new(keywords: Option<Vec<String>>, regex: Option<&str>) -> anyhow::Result<Option<Self>> {
        if keywords.is_none() && regex.is_none() {
            return Ok(None);
        }
        let keywords: Vec<_> = keywords.iter().flatten().map(|word| word.to_lowercase()).collect();
        ensure!(keywords.iter().all(|word| !word.is_empty()), "`keywords` holds an empty text");
        Ok(Some(Self { keywords, regex: regex.map(Regex::new).transpose().context("`regex`")? }))
    }

    pub fn passes(&self, message: &Message) -> bool {
        let text = message.typed_text();
        let lower = text.to_lowercase();
        self.keywords.iter().any(|word| lower.contains(word))
            || self.regex.as_ref().is_some_and(|it| it.is_match(&text))
    }
}
