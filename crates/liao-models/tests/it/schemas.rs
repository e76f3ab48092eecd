//! One tool's schema never silences the bot.

use std::sync::Arc;

use liao_core::all::*;
use liao_testkit::model::{Answer, Request};
use serde_json::{Value, json};

use crate::rig::*;

fn offering(names: &[&str], schema: &Value) -> ModelRequest {
    let remote = |name| ToolSpec { mcp_server: Some("s".into()), ..ToolSpec::with_schema(name, "x", schema) };
    let mut request = request(&[Entry::user("hi")]);
    request.tools.extend(names.iter().map(|name| Arc::new(remote(name))));
    request
}

/// A server that refuses the tool `s__bad` in these words, in which `N` is its position.
fn refusing(status: u16, words: &'static str) -> impl FnMut(&Request) -> Answer {
    move |request| match request.tools().iter().position(|name| *name == "s__bad") {
        Some(position) => Answer::error(status, &words.replace('N', &position.to_string())),
        None => Answer::text("ok"),
    }
}

#[tokio::test]
async fn values_that_gemini_refuses_in_an_enum_are_described_instead() {
    let schema = json!({ "properties": {
        "level": { "type": "integer", "enum": [1, 2, 3], "description": "How loud." },
        "flags": { "type": "array", "items": { "const": true } },
        "order": { "enum": ["", "up"] },
        "unit": { "enum": ["C", "F"] },
        "odd": { "type": "float", "minimum": "0", "description": 7 },
    } });
    let rig = Rig::new(CHAT, false).await;
    rig.send(&offering(&["s__set"], &schema)).await.unwrap();
    let expected = json!({
        "level": { "type": "integer", "description": "How loud. One of: 1, 2, 3" },
        "flags": { "type": "array", "items": { "type": "boolean", "description": "One of: true" } },
        "order": { "type": "string", "description": "One of: \"\", \"up\"" },
        "unit": { "type": "string", "enum": ["C", "F"] },
        "odd": { "type": "number" },
    });
    assert_eq!(rig.fake.last().body["tools"][1]["function"]["parameters"]["properties"], expected);
}

#[tokio::test]
async fn a_tool_that_a_refusal_points_at_is_left_out_until_its_schema_changes() {
    let refusals = [
        (400, "Invalid value at 'tools[0].function_declarations[N].parameters.properties[0].value' (TYPE_STRING)"),
        (429, "* GenerateContentRequest.tools[N].function_declarations[0].parameters.properties: bad"),
        (400, "tools.N.custom.input_schema.properties: Property keys should match pattern"),
        (500, "Invalid schema for function 's__bad': 5 is not of type 'array'"),
    ];
    for protocol in PROTOCOLS {
        for (status, words) in refusals {
            let rig = Rig::new(protocol, false).await;
            rig.fake.script(refusing(status, words));
            for _ in 0..2 {
                rig.send(&offering(&["s__b", "s__bad", "s__c"], &json!({}))).await.unwrap();
                assert_eq!(rig.fake.last().tools(), ["weather", "s__b", "s__c"], "{words}");
            }
            assert_eq!(rig.count(), 3, "{words}");

            rig.fake.script(|_| Answer::text("ok"));
            rig.send(&offering(&["s__bad"], &json!({ "properties": { "mended": {} } }))).await.unwrap();
            assert_eq!(rig.fake.last().tools(), ["weather", "s__bad"]);
        }
    }
}

#[tokio::test]
async fn a_tool_that_no_refusal_names_is_singled_out_while_every_request_is_answered() {
    let rig = Rig::new(CHAT, false).await;
    rig.fake.script(refusing(400, "Request contains an invalid argument."));
    let request = offering(&["s__a", "s__b", "s__bad", "s__c", "s__d"], &json!({}));
    for _ in 0..5 {
        rig.send(&request).await.unwrap();
    }
    let before = rig.count();
    rig.send(&request).await.unwrap();
    assert_eq!(rig.fake.last().tools(), ["weather", "s__a", "s__b", "s__c", "s__d"]);
    assert_eq!(rig.count(), before + 1);
}

#[tokio::test]
async fn tools_are_not_blamed_for_a_refusal_that_comes_without_them_too() {
    let rig = Rig::new(CHAT, false).await;
    let request = offering(&["s__a"], &json!({}));
    rig.fake.script(|_| Answer::error(400, "no"));
    rejection(rig.send(&request).await);
    rig.fake.script(|_| Answer::text("ok"));
    rig.send(&request).await.unwrap();
    assert_eq!(rig.fake.last().tools(), ["weather", "s__a"]);
}
