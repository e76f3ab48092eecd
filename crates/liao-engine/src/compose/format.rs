//! How the bot's own speech is laid out in one chat.

use std::time::Duration;

use liao_core::{
    message::{Figure, OutPart, Outgoing},
    platform::{Capabilities, TextFormat},
    settings::{Split, Typing},
};
use pulldown_cmark::{Event, Parser};

use super::plain::Plain;

/// What the operator and the platform allow an answer.
pub struct Format<'a> {
    pub split: &'a Split,
    pub capabilities: &'a Capabilities,
    /// How many more replies the platform allows, if it limits them.
    pub replies_left: Option<usize>,
}

impl Format<'_> {
    /// A chunk as it is sent, unless nothing is left of it.
    pub fn render(&self, chunk: &str) -> Option<String> {
        let text = match self.capabilities.text {
            TextFormat::Plain(flatten) => Plain::new(without_header(chunk), flatten).text(),
            TextFormat::BasicMarkdown => {
                Plain::new(without_header(chunk), |text| TextFormat::Markdown.render(text)).text()
            }
            TextFormat::Markdown => TextFormat::Markdown.render(without_header(chunk)),
        };
        Some(text).filter(|text| !self.shows_nothing(text))
    }

    /// The formulas and tables of `markdown` that the platform would show as pictures.
    pub fn figures(&self, markdown: &str) -> Vec<Figure> {
        match self.capabilities.text {
            TextFormat::Plain(flatten)
                if self.capabilities.shows_figures
                    && (markdown.contains('|') || super::maths::may_have_formula(markdown)) =>
            {
                Plain::new(without_header(markdown), flatten).figures()
            }
            _ => Vec::new(),
        }
    }

    /// A horizontal rule only parts what two messages part anyway.
    fn shows_nothing(&self, text: &str) -> bool {
        let may_be_rule = !matches!(self.capabilities.text, TextFormat::Plain(_)) && text.starts_with(['-', '*', '_']);
        text.trim().is_empty() || (may_be_rule && Parser::new(text).all(|event| event == Event::Rule))
    }

    /// `text` as merged forwards, if it is long enough for that and the platform has them.
    pub fn merged(&self, texts: &[impl AsRef<str>]) -> Option<Vec<Outgoing>> {
        let forwards =
            self.capabilities.merged_forwards.as_ref().filter(|_| length(texts) > self.split.forward_over)?;
        Some(forwards.merge(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("\n\n")))
    }

    /// One message that a tool or a hook has the bot say. It is not split, but a long text becomes a merged forward.
    pub fn spoken(&self, message: Outgoing) -> Vec<Outgoing> {
        let mut parts = Vec::new();
        let mut forwards = Vec::new();
        for part in message.parts {
            let OutPart::Text(written) = &part else {
                parts.push(part);
                continue;
            };
            let Some(text) = self.render(written) else { continue };
            match self.merged(&[&text]) {
                Some(merged) => forwards.extend(merged),
                // The space that parts a text from an @ before it is not Markdown's to drop.
                None if written.starts_with(' ') && !text.starts_with(' ') => {
                    parts.push(OutPart::Text(format!(" {text}")))
                }
                None => parts.push(OutPart::Text(text)),
            }
        }
        let rest = (!parts.is_empty()).then_some(Outgoing { reply_to: message.reply_to, parts });
        rest.into_iter().chain(forwards).collect()
    }
}

pub fn length(texts: &[impl AsRef<str>]) -> usize {
    texts.iter().map(|text| text.as_ref().chars().count()).sum()
}

/// Weak models begin their own words with a speaker's header, as all that they read does.
fn without_header(text: &str) -> &str {
    let header = text.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let is_header = |fields: &str| fields.contains("|#") && fields.split('|').count() == 5;
    header.filter(|(fields, _)| is_header(fields)).map_or(text, |(_, words)| words.trim_start_matches(' '))
}

/// How long a message takes to type. `chance` is in `0.0..1.0`.
pub fn typing_time(message: &Outgoing, typing: &Typing, chance: f64) -> Duration {
    if !typing.enable {
        return Duration::ZERO;
    }
    let length: usize = message.texts().map(|text| text.chars().count()).sum();
    let speed = typing.base_speed + typing.speed_offset * (2.0 * chance - 1.0);
    Duration::try_from_secs_f64((length as f64 * speed).min(typing.max_seconds)).unwrap_or_default()
}
