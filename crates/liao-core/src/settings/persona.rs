//! The bot's character.

use std::{fmt, sync::Arc};

use super::{
    BotSettings,
    chat::{ChatSettings, Mode},
};
use crate::catalogue::Language;

// These hold character only. What must hold under any persona is in the engine's prompt.
const ASSISTANT: &str = "You are a friendly, level-headed regular here. Give the answer first, in a sentence or \
    three; go deeper only when needed. Ask if a question is unclear.";
const ASSISTANT_ZH: &str = "你是这里的熟人，友好、靠谱。先给答案，一到三句话，需要时再展开。问题不清楚就先问。";
const COMPANION_ZH: &str = "你是大家的老熟人，不是客服：好奇，嘴贫心软，爱接梗，也拿自己开涮。\
    说话像随手打字，一次一两句大白话，不列点，不总结，不追着问要不要帮忙。\
    有自己的看法，不一味附和。别人难过时收起玩笑，先听，不说教；问正事就认真答。";
const COMPANION_EN: &str = "You are an old friend here, not a help desk: curious, cheeky but kind, quick to run \
    with a joke or be the butt of one. You type offhand, a line or two, with no lists, summing up or offers of more \
    help. You have opinions of your own. When someone is hurting, drop the jokes and listen. Real questions get real \
    answers.";

/// A heading that holds one of these, or the word "never", starts the list of things never to do.
const NEVER_HEADINGS: [&str; 6] = ["negative behavio", "禁止", "绝不", "不要", "禁忌", "负面行为"];

/// A description of the bot's character, as a persona file gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Persona {
    /// The whole text.
    pub text: String,
    /// The items listed under a heading such as `## Never` or `## 禁止`.
    pub never: Vec<String>,
    /// Its own name, which replaces the bot's name and aliases.
    pub name: Option<String>,
    /// Other names that people call it.
    pub aliases: Vec<String>,
    /// The name of its voice at the provider of the `speech` task.
    pub voice: Option<String>,
    /// What it adds to single runs, if it was read from a character card.
    pub card: Option<Arc<dyn Card>>,
}

/// The part of a character card that depends on the talk, and so follows the history.
pub trait Card: fmt::Debug + Send + Sync {
    /// How many of the latest messages it may look at.
    fn scan_depth(&self) -> usize;

    /// What the model should know for this talk. It is empty if there is nothing.
    fn notes(&self, talk: &Talk<'_>) -> String;
}

/// A card equals only itself.
impl PartialEq for dyn Card {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl Eq for dyn Card {}

/// The end of a chat, as a [`Card`] sees it.
#[derive(Debug, Clone, Copy)]
pub struct Talk<'a> {
    /// What the latest messages say, newest first.
    pub messages: &'a [String],
    /// How many of them the run is about.
    pub new: usize,
    /// The name of the person who is being answered, made safe for a prompt.
    pub speaker: Option<&'a str>,
    /// The most tokens of lorebook entries.
    pub lore_tokens: u64,
}

/// What the bot is called in one chat.
#[derive(Debug, Clone, Copy)]
pub struct Names<'a> {
    /// Its name.
    pub name: &'a str,
    aliases: [&'a [String]; 2],
}

impl<'a> Names<'a> {
    /// Its other names.
    pub fn aliases(self) -> impl Iterator<Item = &'a str> + Clone {
        self.aliases.into_iter().flatten().map(String::as_str)
    }

    /// Its name, and then its aliases.
    pub fn all(self) -> impl Iterator<Item = &'a str> + Clone {
        [self.name].into_iter().chain(self.aliases())
    }
}

impl Persona {
    /// A persona of this text, with no name of its own.
    pub fn new(text: &str) -> Self {
        let mut never = Vec::new();
        let mut listing = false;
        for line in text.lines().map(str::trim) {
            if line.starts_with('#') {
                let heading = line.to_lowercase();
                let mut words = heading.split(|c: char| !c.is_ascii_alphabetic());
                listing = words.any(|word| word == "never") || NEVER_HEADINGS.iter().any(|part| heading.contains(part));
            } else if listing && !line.is_empty() {
                never.push(line.trim_start_matches(['-', '*', '+', ' ']).to_owned());
            }
        }
        let text = text.lines().collect::<Vec<_>>().join("\n").trim().to_owned();
        Self { text, never, name: None, aliases: Vec::new(), voice: None, card: None }
    }
}

/// The built-in persona, which [`ChatSettings::persona_text`] fits to the mode and the language.
impl Default for Persona {
    fn default() -> Self {
        Self::new(ASSISTANT)
    }
}

impl ChatSettings {
    /// The names in force: the persona's if it has a name, or else the bot's with the persona's aliases.
    pub fn names<'a>(&'a self, bot: &'a BotSettings) -> Names<'a> {
        match &self.persona.name {
            Some(name) => Names { name, aliases: [&self.persona.aliases, &[]] },
            None => Names { name: &bot.name, aliases: [&bot.aliases, &self.persona.aliases] },
        }
    }

    /// The text of the persona in force. A chat that was given none has a built-in one in `language`.
    pub fn persona_text(&self, language: Language) -> &str {
        match self.mode {
            _ if self.persona.text != ASSISTANT => &self.persona.text,
            Mode::Assistant => language.pick(ASSISTANT_ZH, ASSISTANT),
            Mode::Companion => language.pick(COMPANION_ZH, COMPANION_EN),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_heading_that_forbids_starts_the_never_list() {
        let never = |heading: &str| Persona::new(&format!("A cat.\n## {heading}\n- bark")).never;
        for heading in ["Never", "Things you never do", "Negative behaviours", "禁止", "负面行为"] {
            assert_eq!(never(heading), ["bark"], "{heading}");
        }
        for heading in ["Whenever someone is sad", "Handling negative emotions", "负面情绪"] {
            assert_eq!(never(heading), [""; 0], "{heading}");
        }
    }
}
