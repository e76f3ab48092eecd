//! Models fill optional arguments with nothing, which strict servers refuse.

use super::{servers::server, *};

#[tokio::test]
async fn an_empty_optional_argument_is_left_out_where_the_schema_forbids_it() {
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
    let toml = ALLOW_ALL.to_owned() + &server("s", json!({ "schema": schema }), "");
    let live = Live::prepare(&toml).await.start().await;
    tool_appears(&live, "s__act").await;
    let forbidden = json!({
        "text": null, "count": "", "unit": "", "day": "", "code": "", "name": "", "tags": [], "place": {}, "more": null,
    });
    let mut kept = json!({ "needed": null, "note": "", "prefix": "", "list": [], "maybe": null, "zero": 0 });
    let mut written = kept.clone();
    written.as_object_mut().unwrap().extend(forbidden.as_object().unwrap().clone());
    written["filters"] = json!([{ "since": null }]);
    kept["filters"] = json!([{}]);
    live.obey(USER, "s__act", written).await;
    assert_eq!(records(&live, "calls")[0]["arguments"], kept);
}
