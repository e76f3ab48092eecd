//! `[settings]`: the keys that a plugin's table may have.

use std::{collections::BTreeMap, fmt};

use anyhow::{Context, anyhow, bail, ensure};
use liao_core::ids::{AccountId, ChatId, ChatKey, GroupId};
use rmcp::model::JsonObject;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Value, json};

use crate::client::is_credential;

/// The settings that a manifest declares, by key. A plugin that declares none takes any table.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Declared(BTreeMap<String, Setting>);

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Setting {
    #[serde(rename = "type")]
    kind: Kind,
    default: Option<Value>,
    description: Option<String>,
    description_zh: Option<String>,
    #[serde(rename = "enum")]
    choices: Option<Vec<String>>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    #[serde(default)]
    secret: bool,
    #[serde(default)]
    file_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    String,
    Integer,
    Number,
    Boolean,
    Strings,
    Chats,
}

/// A plugin's setting as the dashboard shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct FormField {
    /// Its key in the plugin's table.
    pub key: String,
    /// The JSON Schema of its value.
    pub schema: Value,
    /// Its value now; null for a secret.
    pub value: Value,
}

impl Declared {
    /// Checks the declarations themselves.
    pub fn check(&self) -> anyhow::Result<()> {
        for (key, setting) in &self.0 {
            let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
            ensure!(is_word && key != "enable", "`{key}` cannot be a setting's name");
            let takes_choices = setting.kind == Kind::String;
            ensure!(setting.choices.is_none() || takes_choices, "`settings.{key}.enum` is for the type `string`");
            if let Some(default) = &setting.default {
                setting.check(default).map_err(|error| anyhow!("`settings.{key}.default` {error}"))?;
            }
        }
        Ok(())
    }

    /// `table`, checked and with the defaults filled in.
    pub fn apply(&self, plugin: &str, mut table: JsonObject) -> anyhow::Result<JsonObject> {
        if let Some(unknown) = table.keys().find(|key| !self.0.is_empty() && !self.0.contains_key(*key)) {
            let known: Vec<_> = self.0.keys().map(String::as_str).collect();
            bail!("`plugins.{plugin}.{unknown}` is unknown; the plugin has `{}`", known.join("`, `"));
        }
        for (key, setting) in &self.0 {
            match table.get(key) {
                Some(value) => setting.check(value).map_err(|error| anyhow!("`plugins.{plugin}.{key}` {error}"))?,
                None => table.extend(setting.default().map(|default| (key.clone(), default))),
            }
        }
        Ok(table)
    }

    /// Whether the value of `key` must be shown nowhere.
    pub fn is_secret(&self, key: &str) -> bool {
        let holds_text = |setting: &Setting| matches!(setting.kind, Kind::String | Kind::Strings);
        self.0.get(key).is_some_and(|setting| setting.secret || (holds_text(setting) && is_credential(key)))
    }

    /// The settings that the dashboard may change. A secret text can be set there, and not read.
    pub fn form(&self, table: &Value) -> Vec<FormField> {
        let field = |(key, setting): (&String, &Setting)| {
            let is_secret = self.is_secret(key);
            if setting.file_only || (is_secret && setting.kind != Kind::String) {
                return None;
            }
            let written = table.get(key).filter(|value| setting.check(value).is_ok()).cloned();
            let value = written.or_else(|| setting.default()).filter(|_| !is_secret).unwrap_or_default();
            Some(FormField { key: key.clone(), schema: setting.schema(is_secret), value })
        };
        self.0.iter().filter_map(field).collect()
    }
}

impl Setting {
    fn default(&self) -> Option<Value> {
        self.default.clone().or_else(|| matches!(self.kind, Kind::Strings | Kind::Chats).then(|| json!([])))
    }

    /// The error follows the key's name, and never repeats the value, which may be a secret.
    fn check(&self, value: &Value) -> anyhow::Result<()> {
        let (fits, expected) = match self.kind {
            Kind::String => (value.is_string(), "a text"),
            Kind::Integer => (value.is_i64(), "a whole number"),
            Kind::Number => (value.is_number(), "a number"),
            Kind::Boolean => (value.is_boolean(), "true or false"),
            Kind::Strings => (Vec::<String>::deserialize(value).is_ok(), "a list of texts"),
            Kind::Chats => {
                (Vec::<ChatName>::deserialize(value).is_ok(), "a list of chats, such as [30001, \"private-20001\"]")
            }
        };
        ensure!(fits, "must be {expected}");
        if let Some(choices) = &self.choices {
            ensure!(choices.iter().any(|choice| value == choice), "must be one of `{}`", choices.join("`, `"));
        }
        if let Some((number, least)) = value.as_f64().zip(self.minimum) {
            ensure!(number >= least, "must be at least {least}");
        }
        if let Some((number, most)) = value.as_f64().zip(self.maximum) {
            ensure!(number <= most, "must be at most {most}");
        }
        Ok(())
    }

    fn schema(&self, is_secret: bool) -> Value {
        let mut schema = match self.kind {
            Kind::String => json!({ "type": "string" }),
            Kind::Integer => json!({ "type": "integer" }),
            Kind::Number => json!({ "type": "number" }),
            Kind::Boolean => json!({ "type": "boolean" }),
            Kind::Strings => json!({ "type": "array", "items": { "type": "string" } }),
            Kind::Chats => json!({ "type": "array", "items": { "type": ["integer", "string"] } }),
        };
        let details = [
            ("description", json!(self.description.as_ref().or(self.description_zh.as_ref()))),
            ("description_zh", json!(self.description_zh)),
            ("enum", json!(self.choices)),
            ("minimum", json!(self.minimum)),
            ("maximum", json!(self.maximum)),
            ("writeOnly", json!(is_secret.then_some(true))),
        ];
        for (key, detail) in details.into_iter().filter(|(_, detail)| !detail.is_null()) {
            schema[key] = detail;
        }
        schema
    }
}

/// A value of the manifest, or `{ setting = "key" }` for one that the operator chooses.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Given(Value);

impl Given {
    /// The value under these settings. `name` is its key in the manifest.
    pub fn read<T: DeserializeOwned>(&self, name: &str, settings: &JsonObject) -> anyhow::Result<T> {
        let Some(key) = self.0["setting"].as_str() else {
            return T::deserialize(&self.0).with_context(|| format!("`{name}`"));
        };
        let value =
            settings.get(key).with_context(|| format!("`{name}` takes the setting `{key}`, which is not set"))?;
        T::deserialize(value).with_context(|| format!("the setting `{key}`"))
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0["setting"].as_str() {
            Some(key) => write!(f, "settings.{key}"),
            None => self.0.fmt(f),
        }
    }
}

/// A chat as an operator writes it: a group's id, a chat's key, or that with its account.
#[derive(Debug, Clone, PartialEq)]
pub struct ChatName {
    pub account: Option<AccountId>,
    pub key: ChatKey,
}

impl<'de> Deserialize<'de> for ChatName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if let Ok(ChatId { account, key }) = text.parse() {
            return Ok(Self { account: Some(account), key });
        }
        let group = || text.parse::<GroupId>().map(ChatKey::Group);
        let key = text.parse::<ChatKey>().or_else(|error| group().map_err(|_| Error::custom(error)))?;
        Ok(Self { account: None, key })
    }
}

impl fmt::Display for ChatName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.account {
            Some(account) => write!(f, "{account}/{}", self.key),
            None => write!(f, "{}", self.key),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared() -> Declared {
        let text = "word = { type = 'string', default = 'hi', enum = ['hi', 'ho'] }
            points = { type = 'integer', minimum = 1, maximum = 9 }
            groups.type = 'chats'
            api_key.type = 'string'
            address = { type = 'string', file_only = true }";
        toml_edit::de::from_str(text).unwrap()
    }

    fn apply(table: Value) -> anyhow::Result<Value> {
        declared().apply("p", serde_json::from_value(table).unwrap()).map(Value::from)
    }

    #[test]
    fn defaults_are_filled_in_and_a_wrong_value_is_named() {
        assert_eq!(apply(json!({ "points": 9 })).unwrap(), json!({ "word": "hi", "points": 9, "groups": [] }));
        assert!(apply(json!({ "groups": [1, "private-2", "3/group-4", "forum:cooks"] })).is_ok());
        let cases = [
            (json!({ "wrod": "hi" }), "`plugins.p.wrod` is unknown"),
            (json!({ "word": "ha" }), "one of `hi`, `ho`"),
            (json!({ "points": 1.5 }), "a whole number"),
            (json!({ "points": 0 }), "at least 1"),
            (json!({ "points": 10 }), "at most 9"),
            (json!({ "groups": ["my group"] }), "a list of chats"),
        ];
        for (table, cause) in cases {
            let error = apply(table).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn the_form_holds_no_secret_and_nothing_that_is_for_the_file() {
        let form = declared().form(&json!({ "api_key": "sk-1", "address": "here", "points": 3 }));
        let values = Value::from_iter(form.into_iter().map(|field| (field.key, field.value)));
        assert_eq!(values, json!({ "api_key": null, "groups": [], "points": 3, "word": "hi" }));
    }
}
