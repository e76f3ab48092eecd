//! `docs/settings.md` against the settings' types. `UPDATE_DOCS=1` rewrites its reference.

use std::{env, fs};

use liao::{
    BUILT_IN,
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

use super::check::load;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo nextest run -p liao app::manual -->\n";

/// The rows of one table of the reference.
struct Rows<'a> {
    root: &'a Value,
    /// The table's key, in which `[]` marks a list.
    table: String,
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
        properties.sort_by_key(|(name, _)| declared.find(&format!("`{name}`")));
        for (name, property) in properties {
            let key = format!("{prefix}{name}");
            let schema = self.resolved(property);
            let meaning = property["description"].as_str().unwrap_or_else(|| panic!("`{key}` has no doc comment"));
            let is_required = table["required"].as_array().is_some_and(|required| required.contains(&name[..].into()));
            let default = match &property["default"] {
                _ if is_required => "required".into(),
                Value::Null | Value::Object(_) => String::new(),
                Value::Number(number) if number.is_f64() => format!("`{:?}`", number.as_f64().unwrap() as f32),
                default => format!("`{default}`"),
            };
            let cells = [format!("`{key}`"), self.kind(schema), default, meaning.replace('\n', " ")];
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
            Some(words.join(" or "))
        };
        let literal = |value: &Value| format!("`{value}`");
        let listed = alternatives("enum", &literal)
            .or_else(|| schema.get("const").map(literal))
            .or_else(|| ["oneOf", "anyOf"].iter().find_map(|key| alternatives(key, &|one| self.kind(one))));
        listed.unwrap_or_else(|| match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("integer") if schema["type"][1] == "string" => "id".into(),
            Some("array") => format!("list of {}", self.kind(&schema["items"])),
            Some("object") => "table".into(),
            Some("string") => "text".into(),
            other => other.unwrap_or("any").into(),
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

fn section(header: &str, schema: &Value, first_row: &str) -> String {
    let table = header.replace("]]", "[]").replace("[[", "");
    let table = table.strip_prefix('[').map_or(&table[..], |plain| plain.trim_end_matches(']')).to_owned();
    let mut rows = Rows { root: schema, table, rows: first_row.into() };
    rows.add_keys("", schema);
    format!("\n### `{header}`\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n{}", rows.rows)
}

fn reference() -> String {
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
        let enable =
            format!("| `enable` | boolean | `{}` | Whether the plugin is on.{implied} |\n", kind.on_by_default);
        section(&format!("[plugins.{}]", kind.name), &(kind.schema)(), &enable)
    });
    tables.iter().map(|(header, schema)| section(header, schema, "")).chain(plugins).collect()
}

#[test]
fn the_reference_lists_every_key() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (written, generated) = page.split_once(MARK).unwrap();
    let reference = reference();
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(PAGE, format!("{written}{MARK}{reference}")).unwrap();
    }
    let missing: Vec<_> = reference.lines().filter(|line| !generated.contains(line)).collect();
    assert!(generated == reference, "docs/settings.md is stale. {MARK}It lacks: {missing:#?}");
}

#[test]
fn every_example_is_valid() {
    let page = fs::read_to_string(PAGE).unwrap();
    let examples: Vec<_> = page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(load(&[("liao.toml", example.as_bytes()), ("persona.md", b"A friend.")]).err(), None);
    }
}
