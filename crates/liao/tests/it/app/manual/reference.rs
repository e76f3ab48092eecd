//! The reference of the settings, in both languages, against their types. `UPDATE_DOCS=1` rewrites it.

use std::{env, fs, path::Path};

use liao::{
    BUILT_IN,
    catalogue::Language,
    host::{FetchSettings, MediaSettings},
    models::ProviderSettings,
    onebot::OneBotSettings,
    permissions::Rule,
    qq_official::QqOfficialSettings,
    satori::SatoriSettings,
    settings::{BotSettings, ChatSettings, Limits},
    store::StoreSettings,
    telegram::TelegramSettings,
    tool::schema_of,
    web::WebSettings,
};
use serde_json::{Value, json};

use super::{Page, TOP};
use crate::app::check::load;

/// Each doc comment of a setting, and its Chinese.
const CHINESE: &str = include_str!("chinese.txt");
const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo nextest run -p liao app::manual -->\n";

/// The rows of one table of the reference.
struct Rows<'a> {
    root: &'a Value,
    /// The table's key, in which `[]` marks a list.
    table: String,
    language: Language,
    rows: String,
}

impl<'a> Rows<'a> {
    /// A schema with references followed, and without the null of an optional value.
    fn resolved(&self, schema: &'a Value) -> &'a Value {
        let target = schema["$ref"].as_str().and_then(|path| self.root.pointer(&path[1..]));
        let sole = ["allOf", "anyOf"].iter().find_map(|key| {
            let real: Vec<_> = schema[key].as_array()?.iter().filter(|one| one["type"] != "null").collect();
            (real.len() == 1).then(|| real[0])
        });
        target.or(sole).map_or(schema, |inner| self.resolved(inner))
    }

    fn add_keys(&mut self, prefix: &str, table: &'a Value) {
        let Some(properties) = table["properties"].as_object() else { return };
        let mut properties: Vec<_> = properties.iter().collect();
        let declared = declared_keys(&format!("{}.{prefix}", self.table));
        let is_switch = |name: &str| name == "enable" && prefix.is_empty() && self.table.starts_with("plugins.");
        properties.sort_by_key(|(name, _)| (!is_switch(name), declared.find(&format!("`{name}`"))));
        for (name, property) in properties {
            let key = format!("{prefix}{name}");
            let schema = self.resolved(property);
            let meaning = property["description"].as_str().unwrap_or_else(|| panic!("`{key}` has no doc comment"));
            let is_required = table["required"].as_array().is_some_and(|required| required.contains(&name[..].into()));
            let default = match &property["default"] {
                _ if is_required => self.language.pick("必填", "required").into(),
                Value::Null | Value::Object(_) => String::new(),
                Value::Number(number) if number.is_f64() => format!("`{:?}`", number.as_f64().unwrap() as f32),
                default => format!("`{default}`"),
            };
            let meaning = meaning.replace('\n', " ");
            let meaning = self.language.pick(in_chinese(&meaning), &meaning).to_owned();
            let cells = [format!("`{key}`"), self.kind(schema), default, meaning];
            self.rows += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
            self.add_keys(&format!("{key}."), schema);
            self.add_keys(&format!("{key}[]."), self.resolved(&schema["items"]));
            self.add_keys(&format!("{key}.NAME."), self.resolved(&schema["additionalProperties"]));
        }
    }

    fn kind(&self, schema: &'a Value) -> String {
        let schema = self.resolved(schema);
        let alternatives = |key: &str, word: &dyn Fn(&'a Value) -> String| {
            let mut words: Vec<_> = schema[key].as_array()?.iter().filter(|one| !one.is_null()).map(word).collect();
            words.dedup();
            Some(words.join(self.language.pick(" 或 ", " or ")))
        };
        let literal = |value: &Value| format!("`{value}`");
        let listed = alternatives("enum", &literal)
            .or_else(|| schema.get("const").map(literal))
            .or_else(|| ["oneOf", "anyOf"].iter().find_map(|key| alternatives(key, &|one| self.kind(one))));
        let word = |chinese: &str, english: &str| self.language.pick(chinese, english).to_owned();
        listed.unwrap_or_else(|| match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("integer") if schema["type"][1] == "string" => word("账号", "id"),
            Some("array") => {
                let items = self.kind(&schema["items"]);
                word(&format!("列表（{items}）"), &format!("list of {items}"))
            }
            Some("object") => word("表", "table"),
            Some("string") => word("文字", "text"),
            Some("integer") => word("整数", "integer"),
            Some("number") => word("数字", "number"),
            Some("boolean") => word("开关", "boolean"),
            _ => word("任意", "any"),
        })
    }
}

/// Schemas sort their keys, but the complaint about an unknown one lists them as their type declares them.
fn declared_keys(table: &str) -> String {
    let steps = table.split('.').filter(|step| !step.is_empty());
    let tree = steps.rfold(json!({ "?": 0 }), |inner, step| match step.strip_suffix("[]") {
        Some(list) => json!({ list: [inner] }),
        None => json!({ step: inner }),
    });
    let problem = load(&[("liao.toml", toml_edit::ser::to_string(&tree).unwrap().as_bytes())]).err();
    problem.and_then(|problem| problem.suggestion).unwrap_or_default()
}

fn section(header: &str, schema: &Value, language: Language) -> String {
    let table = header.replace("]]", "[]").replace("[[", "");
    let table = table.strip_prefix('[').map_or(&table[..], |plain| plain.trim_end_matches(']')).to_owned();
    let mut rows = Rows { root: schema, table, language, rows: String::new() };
    rows.add_keys("", schema);
    let head = language.pick("| 设置项 | 类型 | 默认值 | 含义 |", "| Key | Type | Default | Meaning |");
    format!("\n### `{header}`\n\n{head}\n|---|---|---|---|\n{}", rows.rows)
}

fn reference(language: Language) -> String {
    let tables = [
        ("[bot]", schema_of::<BotSettings>()),
        ("[onebot]", schema_of::<OneBotSettings>()),
        ("[[qq_official]]", schema_of::<QqOfficialSettings>()),
        ("[[telegram]]", schema_of::<TelegramSettings>()),
        ("[[satori]]", schema_of::<SatoriSettings>()),
        ("[web]", schema_of::<WebSettings>()),
        ("[[providers]]", schema_of::<ProviderSettings>()),
        ("[store]", schema_of::<StoreSettings>()),
        ("[chat]", schema_of::<ChatSettings>()),
        ("[limits]", schema_of::<Limits>()),
        ("[permissions.TOOL]", schema_of::<Rule>()),
        ("[fetch]", schema_of::<FetchSettings>()),
        ("[media]", schema_of::<MediaSettings>()),
    ];
    let plugins = BUILT_IN.iter().map(|kind| {
        let implied = if kind.on_when_configured { " If unset, it is on once its table sets anything." } else { "" };
        let meaning = format!("Whether the plugin is on.{implied}");
        let mut schema = (kind.schema)();
        schema["properties"]["enable"] =
            json!({ "type": "boolean", "default": kind.on_by_default, "description": meaning });
        section(&format!("[plugins.{}]", kind.name), &schema, language)
    });
    tables.iter().map(|(header, schema)| section(header, schema, language)).chain(plugins).collect()
}

fn in_chinese(meaning: &str) -> &'static str {
    let found = CHINESE.lines().find_map(|line| line.strip_prefix(meaning)?.strip_prefix(" => "));
    found.unwrap_or_else(|| panic!("chinese.txt lacks the line: {meaning} => …"))
}

#[test]
fn the_reference_lists_every_key_in_both_languages() {
    for (name, language) in [("docs/settings.md", Language::En), ("docs/zh/settings.md", Language::Zh)] {
        let page = Page::read(name.into());
        let (written, generated) = page.text.split_once(MARK).unwrap();
        let reference = reference(language);
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(Path::new(TOP).join(name), format!("{written}{MARK}{reference}")).unwrap();
            continue;
        }
        let missing: Vec<_> = reference.lines().filter(|line| !generated.contains(line)).collect();
        assert!(generated == reference, "{name} is stale. {MARK}It lacks: {missing:#?}");
    }
}

#[test]
fn no_chinese_is_left_over() {
    let english = reference(Language::En).replace("\\|", "|");
    let unused = CHINESE.lines().filter(|line| !english.contains(line.split(" => ").next().unwrap()));
    assert_eq!(unused.collect::<Vec<_>>(), [""; 0]);
}
