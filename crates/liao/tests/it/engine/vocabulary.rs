//! The rules in `liao-core` that need no engine. They are here to spare a test binary.

use liao_core::*;
use serde_json::json;

#[test]
fn names_and_schemas_are_made_portable() {
    let schema = json!({
        "$schema": "x", "additionalProperties": false, "required": ["tree", "ghost"],
        "$defs": { "Node": { "type": "object", "properties": { "next": { "$ref": "#/$defs/Node" } } } },
        "properties": {
            "tree": { "$ref": "#/$defs/Node" },
            "maybe": { "type": ["integer", "null"], "format": "int64" },
            "choice": { "oneOf": [{ "const": "a" }, { "const": "b" }] },
            "list": { "type": "array" },
            "anything": true,
        },
    });
    let spec = ToolSpec::with_schema("files.read/全部", "", &schema);
    let portable: serde_json::Value = serde_json::from_str(spec.parameters.get()).unwrap();
    assert_eq!(spec.name, "files_read___");
    assert!(!spec.parameters.get().contains('$'));
    assert_eq!(portable["required"], json!(["tree"]));
    assert_eq!(portable["properties"]["maybe"], json!({ "type": "integer" }));
    assert_eq!(portable["properties"]["choice"], json!({ "type": "string", "enum": ["a", "b"] }));
    assert_eq!(portable["properties"]["list"], json!({ "type": "array", "items": { "type": "string" } }));
    assert_eq!(portable["properties"]["anything"], json!({ "type": "string" }));
    assert_eq!(portable["properties"]["tree"]["properties"]["next"]["type"], "object");
}

#[test]
fn only_a_heading_that_forbids_starts_the_never_list() {
    let never = |heading: &str| Persona::new(&format!("A cat.\n## {heading}\n- bark")).never;
    for heading in ["Never", "Things you never do", "Negative behaviours", "禁止", "负面行为"] {
        assert_eq!(never(heading), ["bark"], "{heading}");
    }
    for heading in ["Whenever someone is sad", "Handling negative emotions", "负面情绪"] {
        assert_eq!(never(heading), [""; 0], "{heading}");
    }
}

#[test]
fn the_token_estimate_counts_characters_of_any_width() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let text: String = (0..rng.usize(..100)).map(|_| rng.choice(['a', 'é', '字', '🐱']).unwrap()).collect();
        let tenths: u64 = text.chars().map(|c| if c.is_ascii() { 3 } else { 8 }).sum();
        assert_eq!(estimate_tokens(&text), tenths.div_ceil(10), "{text}");
    }
}

#[test]
fn no_proxy_is_asked_for_a_host_of_ones_own_network() {
    for host in ["localhost", "ollama", "127.0.0.1", "0.0.0.0", "192.168.1.5", "100.100.1.1", "[::1]", "[fd00::1]"] {
        assert!(is_own_network(host), "{host}");
    }
    for host in ["api.example.com", "203.0.113.7", "100.128.0.1", "[2001:db8::1]"] {
        assert!(!is_own_network(host), "{host}");
    }
}
