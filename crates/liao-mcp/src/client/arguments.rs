//! Models fill optional arguments with `null`, `""`, `[]` or `{}`. Where the schema forbids that, they mean none.

use regex::Regex;
use rmcp::model::JsonObject;
use serde_json::Value;

/// How many references and alternatives are followed in one call, since they can go round in a circle.
const MAX_STEPS: usize = 10_000;
const MAX_DEPTH: usize = 32;

/// `arguments` less each optional one, at any depth, that is blank although `schema` forbids it.
pub fn without_forbidden_blanks(mut arguments: JsonObject, schema: &JsonObject) -> JsonObject {
    let root = Value::Object(schema.clone());
    Reader { root: &root, steps_left: MAX_STEPS }.clean_object(&mut arguments, &[&root]);
    arguments
}

struct Reader<'a> {
    root: &'a Value,
    steps_left: usize,
}

impl<'a> Reader<'a> {
    fn clean(&mut self, value: &mut Value, schemas: &[&'a Value]) {
        match value {
            Value::Object(fields) => self.clean_object(fields, schemas),
            Value::Array(items) => {
                let schemas: Vec<_> = self.unfold(schemas).into_iter().filter_map(|it| it.get("items")).collect();
                items.iter_mut().for_each(|item| self.clean(item, &schemas));
            }
            _ => {}
        }
    }

    fn clean_object(&mut self, fields: &mut JsonObject, schemas: &[&'a Value]) {
        let schemas = self.unfold(schemas);
        fields.retain(|name, value| {
            let mut own: Vec<_> = schemas.iter().filter_map(|schema| schema["properties"].get(name)).collect();
            if own.is_empty() {
                own.extend(schemas.iter().filter_map(|schema| schema.get("additionalProperties")));
            }
            self.clean(value, &own);
            let is_required = schemas.iter().any(|schema| list(&schema["required"]).iter().any(|it| it == name));
            is_required || !is_blank(value) || own.is_empty() || own.iter().any(|schema| self.allows(schema, value, 0))
        });
    }

    /// `schemas`, with all that they refer to and all their alternatives.
    fn unfold(&mut self, schemas: &[&'a Value]) -> Vec<&'a Value> {
        let mut all = schemas.to_vec();
        let mut next = 0;
        while let Some(&schema) = all.get(next).filter(|_| self.take_step()) {
            all.extend(self.target(schema));
            all.extend(["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| list(&schema[key])));
            next += 1;
        }
        all
    }

    fn allows(&mut self, schema: &'a Value, blank: &Value, depth: usize) -> bool {
        if depth > MAX_DEPTH || !self.take_step() {
            return true;
        }
        let target = self.target(schema);
        let mut allows = |inner: &'a Value| self.allows(inner, blank, depth + 1);
        let alternatives = ["anyOf", "oneOf"].map(|key| list(&schema[key]));
        own_keywords_allow(schema, blank)
            && target.into_iter().chain(list(&schema["allOf"])).all(&mut allows)
            && alternatives.into_iter().all(|choice| choice.is_empty() || choice.iter().any(&mut allows))
    }

    fn target(&self, schema: &Value) -> Option<&'a Value> {
        self.root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
    }

    fn take_step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0
    }
}

fn own_keywords_allow(schema: &Value, blank: &Value) -> bool {
    let may_be_empty = |key: &str| schema[key].as_u64().unwrap_or(0) == 0;
    let (kind, fits) = match blank {
        Value::String(_) => {
            let pattern = schema["pattern"].as_str().unwrap_or_default();
            let matches = Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(""));
            ("string", may_be_empty("minLength") && schema["format"].is_null() && matches)
        }
        Value::Array(_) => ("array", may_be_empty("minItems")),
        Value::Object(_) => ("object", may_be_empty("minProperties") && list(&schema["required"]).is_empty()),
        _ => ("null", true),
    };
    let is_of_type = schema.get("type").is_none_or(|types| types == kind || list(types).iter().any(|it| it == kind));
    let is_listed = schema.get("enum").is_none_or(|values| list(values).contains(blank));
    *schema != false && fits && is_of_type && is_listed && schema.get("const").is_none_or(|only| only == blank)
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cleaned(arguments: &Value, schema: &Value) -> Value {
        without_forbidden_blanks(arguments.as_object().unwrap().clone(), schema.as_object().unwrap()).into()
    }

    #[test]
    fn a_blank_is_left_out_only_where_it_is_optional_and_forbidden() {
        let filter = json!({ "type": "object", "properties": { "since": { "type": "string" } } });
        let schema = json!({
            "type": "object",
            "$defs": { "filter": filter },
            "required": ["needed"],
            "additionalProperties": false,
            "properties": {
                "needed": { "type": "string" },
                "text": { "type": "string" },
                "count": { "type": "integer" },
                "unit": { "enum": ["C", "F"] },
                "day": { "type": "string", "format": "date" },
                "code": { "type": "string", "pattern": "^[a-z]+$" },
                "name": { "type": "string", "minLength": 1 },
                "tags": { "type": "array", "minItems": 1 },
                "place": { "type": "object", "required": ["city"] },
                "filters": { "anyOf": [{ "type": "array", "items": { "$ref": "#/$defs/filter" } }, { "type": "null" }] },
                "note": { "type": "string" },
                "prefix": { "type": "string", "pattern": "^[a-z]*$" },
                "list": { "type": "array" },
                "maybe": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
                "zero": { "type": ["integer", "null"] },
            },
        });
        let forbidden = json!({
            "text": null, "count": "", "unit": "", "day": "", "code": "", "name": "", "tags": [], "place": {}, "more": null,
        });
        let mut kept = json!({ "needed": null, "note": "", "prefix": "", "list": [], "maybe": null, "zero": 0 });
        let mut written = kept.clone();
        written.as_object_mut().unwrap().extend(forbidden.as_object().unwrap().clone());
        written["filters"] = json!([{ "since": null }]);
        kept["filters"] = json!([{}]);
        assert_eq!(cleaned(&written, &schema), kept);
    }

    #[test]
    fn a_schema_that_refers_to_itself_comes_to_an_end() {
        let circle = json!({ "anyOf": [{ "$ref": "#/$defs/circle" }, { "$ref": "#/$defs/circle" }] });
        let schema = json!({ "$defs": { "circle": circle }, "properties": { "a": { "$ref": "#/$defs/circle" } } });
        assert_eq!(cleaned(&json!({ "a": {} }), &schema), json!({ "a": {} }));
    }
}
