//! One entry of a lorebook. SillyTavern keeps what the specification lacks under `extensions`.

use serde_json::Value;

use super::{
    keys::{Haystack, Key, KeyStyle},
    placeholders::{Cast, Chance},
};

/// The most messages that are searched for keys.
const DEEPEST_SCAN: u64 = 100;

#[derive(Debug)]
pub struct Entry {
    /// With its placeholders.
    pub content: String,
    /// Lower comes earlier.
    pub order: f64,
    /// Lower is left out first.
    pub priority: f64,
    /// How many of the latest messages are searched.
    pub scan_depth: usize,
    /// In percent.
    pub probability: f64,
    /// Whether other entries can call it up.
    pub follows_others: bool,
    /// Whether it can call up other entries.
    pub leads_to_others: bool,
    /// Whether it needs no key.
    is_constant: bool,
    /// All of them must hold.
    conditions: Vec<Condition>,
}

#[derive(Debug)]
struct Condition {
    logic: Logic,
    keys: Vec<Key>,
}

#[derive(Debug, Clone, Copy)]
enum Logic {
    Any,
    All,
    None,
    NotAll,
}

impl Entry {
    /// None for an entry that is switched off or empty.
    pub fn read(entry: &Value, book_depth: u64, cast: &Cast) -> Option<Self> {
        let extensions = &entry["extensions"];
        let (decorators, content) = Decorators::split_from(entry["content"].as_str()?);
        let is_forced = decorators.value("activate").is_some();
        let is_barred = decorators.value("dont_activate").is_some() && !is_forced;
        if entry["enabled"] == false || is_barred || content.is_empty() {
            return None;
        }
        let style = KeyStyle {
            case_sensitive: extensions["case_sensitive"].as_bool().unwrap_or(entry["case_sensitive"] == true),
            whole_words: extensions["match_whole_words"] == true,
            // SillyTavern sets `use_regex` on every entry, and means only the keys between slashes.
            bare_patterns: entry["use_regex"] == true && extensions["selectiveLogic"].is_null(),
        };
        let condition = |logic, keys: &Value| {
            let keys = texts_in(keys).into_iter().map(|key| cast.expand(key, Chance::Fixed).text);
            Condition { logic, keys: keys.filter(|key| !key.is_empty()).map(|key| Key::new(&key, style)).collect() }
        };
        let secondary_logic = match extensions["selectiveLogic"].as_u64() {
            Some(1) => Logic::NotAll,
            Some(2) => Logic::None,
            Some(3) => Logic::All,
            _ => Logic::Any,
        };
        let secondary_keys = if entry["selective"] == true { &entry["secondary_keys"] } else { &Value::Null };
        let filters = [
            condition(secondary_logic, secondary_keys),
            condition(Logic::Any, &decorators.value("additional_keys").into()),
            condition(Logic::None, &decorators.value("exclude_keys").into()),
        ];
        let mut conditions = vec![condition(Logic::Any, &entry["keys"])];
        conditions.extend(filters.into_iter().filter(|filter| !filter.keys.is_empty()));

        let own_depth = decorators.value("scan_depth").and_then(|depth| depth.parse().ok());
        let depth = own_depth.or(extensions["scan_depth"].as_u64()).unwrap_or(book_depth);
        // An entry that sticks for some messages is one whose key is found that much further back.
        let depth = depth.saturating_add(extensions["sticky"].as_u64().unwrap_or(0));
        let order = entry["insertion_order"].as_f64().unwrap_or(0.0);
        let probability = extensions["probability"].as_f64().filter(|_| extensions["useProbability"] != false);
        Some(Self {
            content: content.to_owned(),
            order,
            priority: entry["priority"].as_f64().unwrap_or(order),
            scan_depth: depth.min(DEEPEST_SCAN) as usize,
            probability: probability.unwrap_or(100.0),
            follows_others: extensions["exclude_recursion"] != true,
            leads_to_others: extensions["prevent_recursion"] != true,
            is_constant: entry["constant"] == true || is_forced,
            conditions,
        })
    }

    /// Whether it is in every request, and so can be part of the persona.
    pub fn is_always_on(&self) -> bool {
        self.is_constant && self.probability >= 100.0
    }

    pub fn patterns(&self) -> usize {
        self.conditions.iter().flat_map(|condition| &condition.keys).filter(|key| key.is_pattern()).count()
    }

    pub fn is_called_by(&self, texts: &[&Haystack]) -> bool {
        let is_found = |key: &Key| texts.iter().any(|text| key.is_in(text));
        let holds = |Condition { logic, keys }: &Condition| match logic {
            Logic::Any => keys.iter().any(is_found),
            Logic::All => keys.iter().all(is_found),
            Logic::None => !keys.iter().any(is_found),
            Logic::NotAll => !keys.iter().all(is_found),
        };
        self.is_constant || self.conditions.iter().all(holds)
    }
}

/// The items of a list, or of one text with commas.
fn texts_in(list: &Value) -> Vec<&str> {
    match list {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        Value::String(text) => text.split(',').collect(),
        _ => Vec::new(),
    }
}

/// The lines such as `@@scan_depth 4` that start an entry's content in V3, as names and values.
struct Decorators<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Decorators<'a> {
    const KNOWN: [&'static str; 5] = ["activate", "dont_activate", "scan_depth", "additional_keys", "exclude_keys"];

    /// The decorators, and the content without them.
    fn split_from(content: &'a str) -> (Self, &'a str) {
        let mut decorators = Vec::new();
        let mut rest = content.trim();
        let mut is_settled = false;
        while let Some(marked) = rest.strip_prefix("@@") {
            let (line, after) = marked.split_once('\n').unwrap_or((marked, ""));
            rest = after.trim_start();
            // A third `@` makes it a fallback, for a reader that knows none of those before it.
            if line.starts_with('@') && is_settled {
                continue;
            }
            let line = line.trim_start_matches('@').trim();
            let (name, value) = line.split_once(' ').unwrap_or((line, ""));
            is_settled = Self::KNOWN.contains(&name);
            decorators.push((name, value.trim()));
        }
        (Self(decorators), rest)
    }

    fn value(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(given, _)| *given == name).map(|&(_, value)| value)
    }
}
