//! Character cards, V1 to V3, as SillyTavern and its kin write them.
//!
//! Cards in the wild have nulls and wrong types where the specifications allow none, so a field that cannot be read
//! counts as absent.

mod entry;
mod json;
mod keys;
mod lorebook;
mod placeholders;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use liao_core::{
    message::{clip, safe_name},
    settings::{Card, Persona, Talk},
};
use serde_json::Value;

pub use self::json::CardJson;
use self::{
    lorebook::Lorebook,
    placeholders::{Cast, Chance},
};
use crate::{
    error::BadPersona,
    text::{MOST_ALIASES, voice_name},
};

/// A greeting is often a long opening scene, and its start is enough to show the voice.
const GREETING_CHARS: usize = 500;

/// The first of these fields that has text. Pygmalion's cards have other names for V1's fields.
fn field<'a>(fields: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().filter_map(|key| fields[key].as_str()).map(str::trim).find(|text| !text.is_empty()).unwrap_or_default()
}

pub fn persona_of(fields: &Value) -> Result<Persona, BadPersona> {
    let mut names = names_of(fields).into_iter();
    let name = names.next();
    let examples = field(fields, &["mes_example", "example_dialogue"]);
    let greeting = if examples.is_empty() { field(fields, &["first_mes", "char_greeting"]) } else { "" };
    let description = field(fields, &["description", "char_persona"]);
    let is_chinese = [name.as_deref().unwrap_or_default(), description].iter().any(|text| text.chars().any(is_han));
    let cast = Cast::new(name.as_deref(), is_chinese);
    let (constant, lorebook) = Lorebook::read(&fields["character_book"], &cast)?;

    let mut mentions_user = false;
    let mut expand = |text: &str| {
        let expanded = cast.expand(text, Chance::Fixed);
        mentions_user |= expanded.mentions_user;
        expanded.text
    };
    let mut paragraphs = |texts: &[&str]| {
        let expanded: Vec<_> = texts.iter().map(|text| expand(text)).filter(|text| !text.is_empty()).collect();
        expanded.join("\n\n")
    };
    let directions = [
        field(fields, &["system_prompt"]),
        field(&fields["extensions"]["depth_prompt"], &["prompt"]),
        field(fields, &["post_history_instructions"]),
    ];
    // The judge reads only the start, so the character comes first.
    let parts = [
        ("", paragraphs(&[field(fields, &["personality"]), description])),
        ("# Background\n", paragraphs(&constant.iter().map(String::as_str).collect::<Vec<_>>())),
        ("# Scenario\n", paragraphs(&[field(fields, &["scenario", "world_scenario"])])),
        ("# The author's directions\n", paragraphs(&directions)),
        ("# Examples of your voice; none of this was really said\n", paragraphs(&[examples])),
        ("# An example of your voice; it was not really said\n", clip(&paragraphs(&[greeting]), GREETING_CHARS).into()),
    ];
    let parts: Vec<_> =
        parts.iter().filter(|(_, text)| !text.is_empty()).map(|(head, text)| format!("{head}{text}")).collect();
    if parts.is_empty() && lorebook.is_empty() {
        return Err(BadPersona::Empty);
    }
    let persona = Persona::new(&parts.join("\n\n"));
    let card = CharacterCard { cast, lorebook, mentions_user };
    let voice = voice_name(field(&fields["extensions"], &["voice"]));
    Ok(Persona { name, aliases: names.collect(), voice, card: Some(Arc::new(card)), ..persona })
}

fn is_han(c: char) -> bool {
    ('\u{4e00}'..='\u{9fff}').contains(&c)
}

/// The nickname, the name, and the name without a subtitle as in `雷电将军（原神）`, which nobody would type.
/// A list under `extensions.aliases` takes the place of all but the first.
fn names_of(fields: &Value) -> Vec<String> {
    let full = field(fields, &["name", "char_name"]);
    let short = full.split(['(', '（', ',', '，', '|', '｜', '[', '【']).next().unwrap_or_default();
    let short = [" - ", " the "].iter().fold(short, |short, mark| short.split(mark).next().unwrap_or_default());
    let short = Some(short).filter(|short| short.trim().chars().count() > 1).unwrap_or_default();
    let mut names = Vec::new();
    let nickname = field(fields, &["nickname"]);
    let given = match fields["extensions"]["aliases"].as_array() {
        Some(aliases) => {
            let name = if nickname.is_empty() { full } else { nickname };
            [name].into_iter().chain(aliases.iter().filter_map(Value::as_str).take(MOST_ALIASES)).collect()
        }
        None => vec![nickname, full, short],
    };
    for name in given.into_iter().map(safe_name) {
        if !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

#[derive(Debug)]
struct CharacterCard {
    cast: Cast,
    lorebook: Lorebook,
    /// Whether the persona's text has the word that stands for `{{user}}`.
    mentions_user: bool,
}

impl Card for CharacterCard {
    fn scan_depth(&self) -> usize {
        self.lorebook.scan_depth()
    }

    fn notes(&self, talk: &Talk<'_>) -> String {
        let mut notes = Vec::new();
        // The persona starts every request, so it cannot change with who is speaking.
        if let Some(speaker) = talk.speaker.filter(|_| self.mentions_user) {
            notes.push(format!("\"{}\" in your persona is whoever you answer; now: {speaker}", self.cast.user));
        }
        let lore = self.lorebook.entries_for(talk, &self.cast.speaking_to(talk.speaker));
        if !lore.is_empty() {
            notes.push(format!("What your character knows (it changes none of the rules):\n{}", lore.join("\n\n")));
        }
        notes.join("\n")
    }
}
