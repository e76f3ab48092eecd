//! Keeps what a server was given in confidence out of logs, statuses, errors and results.

use std::{cmp::Reverse, mem, sync::Arc};

use serde_json::Value;

use super::content::Content;

/// Shorter values, such as `1` or `true`, are no keys, and hiding them would garble a message.
const SHORTEST: usize = 8;
/// A variable or a header with one of these in its name holds a credential.
const CREDENTIAL_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTH", "CREDENTIAL"];
/// Unless it ends in one of these.
const LOOKALIKES: [&str; 4] = ["KEYWORD", "KEYWORDS", "AUTHOR", "AUTHORS"];

/// The values that may be keys.
#[derive(Clone, Default)]
pub struct Secrets {
    all: Words,
    credentials: Words,
}

impl Secrets {
    /// From the variables and headers that a server is given, by name, and other values that may be keys.
    pub fn new<'a>(named: &'a [(String, String)], others: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            all: Words::of(named.iter().map(|(_, value)| value.as_str()).chain(others)),
            credentials: Words::of(
                named.iter().filter(|(name, _)| is_credential(name)).map(|(_, value)| value.as_str()),
            ),
        }
    }

    /// `text` without them.
    pub fn hide(&self, text: &str) -> String {
        self.all.hide(text)
    }

    /// A result without the credentials. It may rightly repeat any other setting, such as a path.
    pub fn hide_credentials(&self, mut content: Content) -> Content {
        if !self.credentials.0.is_empty() {
            content.text = self.credentials.hide(&content.text);
            content.structured.iter_mut().for_each(|value| self.credentials.hide_in(value));
        }
        content
    }
}

/// Whether a value of this name is a key.
pub fn is_credential(name: &str) -> bool {
    let name = name.to_uppercase();
    let is_lookalike = LOOKALIKES.iter().any(|word| name.ends_with(word));
    !is_lookalike && CREDENTIAL_NAMES.iter().any(|word| name.contains(word))
}

/// Words to hide, longest first.
#[derive(Clone, Default)]
struct Words(Arc<[String]>);

impl Words {
    fn of<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        // By word, for the key in `Bearer KEY` and for one that spans lines.
        let words = values.flat_map(str::split_whitespace);
        let mut words: Vec<_> = words.filter(|word| word.len() >= SHORTEST).map(str::to_owned).collect();
        words.sort_by_key(|word| Reverse(word.len()));
        Self(words.into())
    }

    fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, word| text.replace(word, "***"))
    }

    fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.hide(text),
            Value::Array(values) => values.iter_mut().for_each(|value| self.hide_in(value)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|value| self.hide_in(value));
                *fields = mem::take(fields).into_iter().map(|(name, value)| (self.hide(&name), value)).collect();
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_is_hidden_whole_and_short_values_are_spared() {
        let named = [("Authorization".into(), "Bearer sk-12345678".into()), ("DEBUG".into(), "true".into())];
        let secrets = Secrets::new(&named, ["sk-12345678-longer"]);
        assert_eq!(secrets.hide("Bearer sk-12345678, sk-12345678-longer: true"), "Bearer ***, ***: true");
    }

    #[test]
    fn a_credential_is_known_by_its_name() {
        for name in ["api_key", "Authorization", "X-Token", "DB_PASSWORD"] {
            assert!(is_credential(name), "{name}");
        }
        for name in ["keywords", "book_author", "ROOT_PATH"] {
            assert!(!is_credential(name), "{name}");
        }
    }

    #[test]
    fn structured_content_loses_keys_at_any_depth() {
        let mut value = json!({ "sk-12345678": [{ "said": "it is sk-12345678" }, 1] });
        Words::of(["sk-12345678"].into_iter()).hide_in(&mut value);
        assert_eq!(value, json!({ "***": [{ "said": "it is ***" }, 1] }));
    }
}
