//! Telling a card from other JSON.

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::error::BadPersona;

/// A flat object with no other keys than these loses nothing by being read as a card.
const PLAIN_KEYS: [&str; 4] = ["name", "description", "personality", "scenario"];

/// The JSON of a card.
pub struct CardJson {
    root: Value,
    /// V2 and V3 keep their fields under `data`, and V1 at the top.
    is_nested: bool,
}

impl CardJson {
    /// None if `text` is not meant as a card.
    pub fn parse(text: &str) -> Result<Option<Self>, BadPersona> {
        match serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_half_characters(text))) {
            Ok(root) => Ok(Self::recognise(root)),
            Err(error) if text.contains("\"first_mes\"") || text.contains("\"chara_card_v") => {
                Err(BadPersona::BrokenJson { line: error.line() })
            }
            Err(_) => Ok(None),
        }
    }

    fn recognise(root: Value) -> Option<Self> {
        let has_dialogue =
            |fields: &Value| ["first_mes", "mes_example", "char_persona"].iter().any(|key| fields.get(key).is_some());
        let is_declared = root["spec"].as_str().is_some_and(|spec| spec.starts_with("chara_card"));
        let is_nested = (is_declared && root["data"]["name"].is_string()) || has_dialogue(&root["data"]);
        let keys = root.as_object()?;
        let is_plain =
            root["name"].is_string() && keys.len() > 1 && keys.keys().all(|key| PLAIN_KEYS.contains(&&**key));
        (is_nested || has_dialogue(&root) || is_plain).then_some(Self { root, is_nested })
    }

    pub fn fields(&self) -> &Value {
        if self.is_nested { &self.root["data"] } else { &self.root }
    }

    /// The text of the same card with this nickname and these aliases, and with this voice unless that is empty.
    pub fn renamed(mut self, name: &str, aliases: &[&str], voice: &str) -> String {
        if !self.is_nested {
            self.root = json!({ "spec": "chara_card_v3", "spec_version": "3.0", "data": self.root });
        }
        let fields = &mut self.root["data"];
        if !fields["extensions"].is_object() {
            fields["extensions"] = json!({});
        }
        fields["nickname"] = name.into();
        fields["extensions"]["aliases"] = aliases.into();
        if !voice.is_empty() {
            fields["extensions"]["voice"] = voice.into();
        }
        self.root.to_string()
    }
}

/// JavaScript writes half of an emoji as `\ud83d` and reads it back, but that is no Unicode.
fn without_half_characters(json: &str) -> String {
    let escapes = Regex::new(r"(?i-u)(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}");
    let whole = |found: &Captures<'_>| found.get(1).map_or("", |whole| whole.as_str()).to_owned();
    escapes.expect("a valid pattern").replace_all(json, whole).into_owned()
}
