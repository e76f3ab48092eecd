//! Character cards, V1 to V3, as SillyTavern and its kin write them.
//!
//! Cards in the wild have nulls and wrong types where the specifications allow none, so a field that cannot be read
//! counts as absent.

mod entry;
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

use self::{
    lorebook::Lorebook,
    placeholders::{Cast, Chance},
};
use crate::error::BadPersona;

/// A greeting is often a long opening scene, and its start is enough to show the voice.
const GREETING_CHARS: usize = 500;
/// A flat object with no other keys than these loses nothing by being read as a card.
const PLAIN_KEYS: [&str; 4] = ["name", "description", "personality", "scenario"];

/// The persona of a card, or none if `json` is something else.
pub fn read(json: &str) -> Result<Option<Persona>, BadPersona> {
    match serde_json::from_str(json) {
        Ok(root) => fields_of(&root).map(persona_of).transpose(),
        Err(error) if json.contains("\"first_mes\"") || json.contains("\"chara_card_v") => {
            Err(BadPersona::BrokenJson { line: error.line() })
        }
        Err(_) => Ok(None),
    }
}

/// V2 and V3 keep their fields under `data`, and V1 at the top.
fn fields_of(root: &Value) -> Option<&Value> {
    let has_dialogue =
        |fields: &Value| ["first_mes", "mes_example", "char_persona"].iter().any(|key| fields.get(key).is_some());
    let data = &root["data"];
    let is_declared = root["spec"].as_str().is_some_and(|spec| spec.starts_with("chara_card"));
    if (is_declared && data["name"].is_string()) || has_dialogue(data) {
        return Some(data);
    }
    let keys = root.as_object()?;
    let is_plain = root["name"].is_string() && keys.len() > 1 && keys.keys().all(|key| PLAIN_KEYS.contains(&&**key));
    (has_dialogue(root) || is_plain).then_some(root)
}

/// The first of these fields that has text. Pygmalion's cards have other names for V1's fields.
fn field<'a>(fields: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().filter_map(|key| fields[key].as_str()).map(str::trim).find(|text| !text.is_empty()).unwrap_or_default()
}

fn persona_of(fields: &Value) -> Result<Persona, BadPersona> {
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
        ("# Examples of your voice; none of this was really said\n", paragraphs(&dialogues(examples))),
        ("# An example of your voice; it was not really said\n", clip(&paragraphs(&[greeting]), GREETING_CHARS).into()),
    ];
    let parts: Vec<_> =
        parts.iter().filter(|(_, text)| !text.is_empty()).map(|(head, text)| format!("{head}{text}")).collect();
    if parts.is_empty() && lorebook.is_empty() {
        return Err(BadPersona::Empty);
    }
    let persona = Persona::new(&parts.join("\n\n"));
    let card = CharacterCard { cast, lorebook, mentions_user };
    Ok(Persona { name, aliases: names.collect(), card: Some(Arc::new(card)), ..persona })
}

fn is_han(c: char) -> bool {
    ('\u{4e00}'..='\u{9fff}').contains(&c)
}

/// The nickname, the name, and the name without a subtitle as in `雷电将军（原神）`, which nobody would type.
fn names_of(fields: &Value) -> Vec<String> {
    let full = field(fields, &["name", "char_name"]);
    let short = full.split(['(', '（', ',', '，', '|', '｜', '[', '【']).next().unwrap_or_default();
    let short = short.split(" - ").next().filter(|short| short.trim().chars().count() > 1).unwrap_or_default();
    let mut names = Vec::new();
    for name in [field(fields, &["nickname"]), full, short].map(safe_name) {
        if !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The example dialogues, which `<START>` parts.
fn dialogues(examples: &str) -> Vec<&str> {
    const MARK: &str = "<start>";
    let mut dialogues = Vec::new();
    let mut from = 0;
    for (at, _) in examples.to_ascii_lowercase().match_indices(MARK) {
        dialogues.push(&examples[from..at]);
        from = at + MARK.len();
    }
    dialogues.push(&examples[from..]);
    dialogues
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
