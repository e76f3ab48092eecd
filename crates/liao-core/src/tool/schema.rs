//! Tool names and schemas that every provider accepts. One odd tool fails a whole request.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

const NAME_LENGTH: usize = 64;
/// Bounds on inlining, since references can be recursive or fan out.
const MAX_DEPTH: usize = 12;
const MAX_NODES: usize = 2000;
/// Keywords that are copied if their value is of the right kind. Providers refuse many of the others.
const KEPT: [(&str, Check); 7] = [
    ("description", Value::is_string),
    ("enum", Value::is_array),
    ("minimum", Value::is_number),
    ("maximum", Value::is_number),
    ("minItems", Value::is_u64),
    ("maxItems", Value::is_u64),
    ("default", |value| !value.is_null()),
];

type Check = fn(&Value) -> bool;

/// `name` changed as little as needed to match `^[A-Za-z][A-Za-z0-9_-]{0,63}$` and not to be `search`, which Qwen forbids.
pub fn portable_name(name: &str) -> String {
    let mut legal = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if !legal.starts_with(|c: char| c.is_ascii_alphabetic()) || legal == "search" {
        legal.insert_str(0, "tool_");
    }
    legal.truncate(NAME_LENGTH);
    legal
}

/// The JSON Schema of a Rust argument type.
pub fn schema_of<T: JsonSchema>() -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    // The type's own doc comment is for Rust readers; the tool has a description.
    schema.remove("description");
    schema.to_value()
}

/// `schema` as a plain object schema: references inlined, one `type` on every property, `items` on arrays,
/// only texts in an `enum`.
pub fn portable_schema(schema: &Value) -> Value {
    let mut root = Simplifier { root: schema, nodes_left: MAX_NODES }.simplify(schema, 0);
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    root.entry("required").or_insert_with(|| json!([]));
    root.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "required"));
    let mut root = root.into();
    describe_odd_enums(&mut root);
    root
}

/// Gemini takes only texts in an `enum`, and no empty one. Any other list of values moves into the description.
fn describe_odd_enums(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    if let Some(Value::Array(values)) = schema.remove("enum").filter(|values| values != &json!([])) {
        if schema["type"] == "string" && values.iter().all(|value| value.is_string() && value != "") {
            schema.insert("enum".into(), values.into());
        } else {
            let values: Vec<_> = values.iter().map(Value::to_string).collect();
            let description = schema.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{description} One of: {}", values.join(", "));
            schema.insert("description".into(), description.trim_start().into());
        }
    }
    schema.get_mut("items").into_iter().for_each(describe_odd_enums);
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(describe_odd_enums);
    }
}

struct Simplifier<'a> {
    root: &'a Value,
    nodes_left: usize,
}

impl Simplifier<'_> {
    fn simplify(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        self.nodes_left = self.nodes_left.saturating_sub(1);
        if depth > MAX_DEPTH || self.nodes_left == 0 {
            return Map::from_iter([("type".into(), "object".into())]);
        }
        let mut simple = self.inherited(schema, depth);
        for (key, fits) in KEPT {
            if let Some(value) = schema.get(key).filter(|value| fits(value) && *value != "") {
                simple.insert(key.into(), value.clone());
            }
        }
        if let Some(constant) = schema.get("const") {
            simple.insert("enum".into(), json!([constant]));
        }
        if let Some(Value::Array(values)) = simple.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
        if let Some(Value::Object(properties)) = schema.get("properties") {
            let mut simplified = Map::new();
            for (name, property) in properties {
                simplified.insert(name.clone(), self.simplify(property, depth + 1).into());
            }
            let required = schema["required"].as_array().into_iter().flatten();
            let known = required.filter(|name| name.as_str().is_some_and(|name| simplified.contains_key(name)));
            simple.insert("required".into(), known.cloned().collect());
            simple.insert("properties".into(), simplified.into());
        }
        let kind = declared_type(schema).map(str::to_owned).unwrap_or_else(|| implied_type(schema, &simple));
        if kind == "array" && (schema.get("items").is_some() || !simple.contains_key("items")) {
            simple.insert("items".into(), self.simplify(&schema["items"], depth + 1).into());
        }
        simple.insert("type".into(), kind.into());
        simple
    }

    /// What a reference or a list of alternatives contributes. Alternatives become the first, widened by the enum
    /// values and properties of the others of its type.
    fn inherited(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        if let Some(target) = schema["$ref"].as_str().and_then(|path| self.root.pointer(path.trim_start_matches('#'))) {
            return self.simplify(target, depth + 1);
        }
        let Some(alternatives) = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array()) else {
            return Map::new();
        };
        let real = alternatives.iter().filter(|alternative| alternative["type"] != "null");
        real.map(|alternative| self.simplify(alternative, depth + 1)).reduce(widen).unwrap_or_default()
    }
}

fn widen(mut first: Map<String, Value>, other: Map<String, Value>) -> Map<String, Value> {
    if first.get("type") != other.get("type") {
        return first;
    }
    first.remove("description");
    match (first.get_mut("enum"), other.get("enum")) {
        (Some(Value::Array(values)), Some(Value::Array(more))) => values.extend(more.iter().cloned()),
        _ => drop(first.remove("enum")),
    }
    if let (Some(Value::Object(known)), Some(Value::Object(more))) =
        (first.get_mut("properties"), other.get("properties"))
    {
        for (name, property) in more {
            let merged = match (known.remove(name), property.clone()) {
                (Some(Value::Object(mine)), Value::Object(theirs)) if mine != theirs => widen(mine, theirs).into(),
                (_, theirs) => theirs,
            };
            known.insert(name.clone(), merged);
        }
    }
    if let Some(Value::Array(required)) = first.get_mut("required") {
        required.retain(|name| other.get("required").and_then(Value::as_array).is_some_and(|too| too.contains(name)));
    }
    first
}

fn declared_type(schema: &Value) -> Option<&str> {
    match &schema["type"] {
        Value::Array(types) => types.iter().find_map(standard_type),
        kind => standard_type(kind),
    }
}

/// JSON Schema's name for a type other than null. Servers write their own language's names too.
fn standard_type(name: &Value) -> Option<&'static str> {
    match name.as_str()?.to_lowercase().as_str() {
        "string" | "str" => Some("string"),
        "integer" | "int" => Some("integer"),
        "number" | "float" => Some("number"),
        "boolean" | "bool" => Some("boolean"),
        "array" | "list" => Some("array"),
        "object" | "dict" => Some("object"),
        _ => None,
    }
}

fn implied_type(schema: &Value, simple: &Map<String, Value>) -> String {
    let kind = match (simple.get("type").and_then(Value::as_str), simple.get("enum").and_then(|values| values.get(0))) {
        (Some(inherited), _) => inherited,
        _ if simple.contains_key("properties") => "object",
        _ if schema.get("items").is_some() => "array",
        (_, Some(Value::Number(_))) => "number",
        (_, Some(Value::Bool(_))) => "boolean",
        _ => "string",
    };
    kind.to_owned()
}
