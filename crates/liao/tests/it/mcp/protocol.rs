//! The published schema, and hooks that return anything at all.

use fastrand::Rng;
use liao_testkit::knob;
use tokio::process::Command;

use super::*;
use crate::live::Output;

const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/plugin-api.schema.json");

#[test]
fn the_published_schema_is_that_of_the_types() {
    let schema = format!("{:#}\n", liao::mcp::protocol_schema());
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(SCHEMA, &schema).unwrap();
    }
    assert!(fs::read_to_string(SCHEMA).unwrap() == schema, "run this test with UPDATE_DOCS=1");
}

/// Has a validator that others wrote check `values` against one of the schema's definitions.
pub(super) async fn assert_valid(definition: &str, values: impl Iterator<Item = Value>) {
    let script = "import json, sys, jsonschema
schema = json.load(open(sys.argv[1])) | {'$ref': '#/$defs/' + sys.argv[2]}
validator = jsonschema.Draft202012Validator(schema)
validator.check_schema(schema)
for value in json.load(sys.stdin): validator.validate(value)";
    let values = Value::from_iter(values).to_string();
    let output = Output::of(Command::new(python()).args(["-c", script, SCHEMA, definition]), &values).await;
    assert!(output.success && values != "[]", "{}", output.stderr);
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn text(rng: &mut Rng) -> &'static str {
    pick(rng, &["", " ", "hello", "你好 👋", "</mood>", "[CQ:at,qq=all]", "a\nb", "\0"])
}

fn tool_call(rng: &mut Rng) -> Value {
    let id = pick(rng, &["c1", "c2", "c3", "a b"]);
    let name = pick(rng, &["puppet__act", "puppet__hook", "bash", "", "名"]);
    json!({ "id": id, "name": name, "arguments": pick(rng, &["{}", "", "{", "[]"]) })
}

fn entries(rng: &mut Rng) -> Value {
    let entry = |rng: &mut Rng| match rng.u8(..6) {
        0 => json!(text(rng)),
        1 => json!({ "user": [] }),
        2 => json!({ "user": [{ "text": text(rng) }, { "media": { "hash": "../x", "kind": "image" } }] }),
        3 => json!({ "assistant": { "text": text(rng) } }),
        4 => json!({ "assistant": { "calls": [tool_call(rng), tool_call(rng)] } }),
        _ => json!({ "tool_result": { "call_id": pick(rng, &["c1", ""]), "status": "ok", "content": text(rng) } }),
    };
    (0..rng.u8(..4)).map(|_| entry(rng)).collect()
}

/// A reply that the schema allows, sensible or not.
fn reply(rng: &mut Rng) -> Value {
    let field = |rng: &mut Rng| match rng.u8(..14) {
        0 => ("prompt", json!({ pick(rng, &["mood", "persona", "", "a>b"]): rng.bool().then(|| text(rng)) })),
        1 => ("run_prompt", json!({ "now": rng.bool().then(|| text(rng)) })),
        2 => ("replace_history", entries(rng)),
        3 => ("replace_fresh", entries(rng)),
        4 => ("append", entries(rng)),
        5 => ("hide_tools", json!(["puppet__act", text(rng)])),
        6 => ("task", json!(pick(rng, &["fake/helper", "utility", "vision", "none"]))),
        7 => (
            "reply",
            json!({ "text": text(rng), "calls": (0..rng.u8(..3)).map(|_| tool_call(rng)).collect::<Value>() }),
        ),
        8 => ("answer", json!(rng.bool().then(|| text(rng)))),
        9 => ("send", json!([text(rng), { "parts": [{ "at": USER }, { "text": text(rng) }] }])),
        10 => ("end", pick(rng, &[json!({ "wait": null }), json!({ "wait": u32::MAX }), json!({ "stop": u32::MAX })])),
        11 => ("log_summary", json!({ "speakers": [USER], "text": text(rng) })),
        12 => ("flow", json!({ "goto": pick(rng, &Event::ALL.map(Event::as_str)) })),
        _ => ("flow", pick(rng, &[json!("continue"), json!("next"), json!({ "abort": "no" })])),
    };
    (0..rng.u8(1..4)).map(|_| field(rng)).collect()
}

/// Replaces one part of `value` by something of another shape.
fn damage(rng: &mut Rng, value: &mut Value) {
    let parts: Vec<&mut Value> = match value {
        Value::Object(fields) if !fields.is_empty() && rng.u8(..4) > 0 => fields.values_mut().collect(),
        Value::Array(items) if !items.is_empty() && rng.u8(..4) > 0 => items.iter_mut().collect(),
        _ => {
            *value = pick(rng, &[json!(null), json!(-1), json!(1e300), json!(true), json!([[]]), json!({ "x": {} })]);
            return;
        }
    };
    let part = rng.choice(parts).unwrap();
    damage(rng, part);
}

/// The fake model and gateway fail the test on any invalid request. `LIAO_CASES` and `LIAO_SEED` make a longer run.
#[tokio::test]
async fn whatever_hooks_return_requests_stay_valid_and_the_chat_goes_on() {
    let (cases, seed): (u64, u64) = (knob("LIAO_CASES", 60), knob("LIAO_SEED", 1));
    let hooks = Event::ALL.map(Event::as_str).map(|event| hook(event, "priority = 1\nhistory = 2")).concat();
    let toml = format!("{ALLOW_ALL}[chat]\nenable_cooldown = false\nmax_turns = 3");
    let live = with_puppet(&toml, &hooks).await.start().await;
    let mut rng = Rng::with_seed(seed);
    let mut allowed = Vec::new();
    for case in 0..cases {
        let mut by_event = json!({});
        for _ in 0..rng.u8(1..4) {
            let mut reply = reply(&mut rng);
            match rng.u8(..5) {
                0 => damage(&mut rng, &mut reply),
                _ => allowed.push(reply.clone()),
            }
            by_event[pick(&mut rng, &Event::ALL.map(Event::as_str))] = reply;
        }
        let outcome = outcome_of(&live, &format!("replies {by_event}")).await;
        assert!(!format!("{outcome:?}").contains("panic"), "case {case}: {by_event}: {outcome:?}");
        let answer = format!("answer {case}.");
        live.model.push(Answer::text(&answer));
        let outcome = outcome_of(&live, &format!("question {case}")).await;
        assert_eq!(live.model.take_faults(), [""; 0], "case {case}: {by_event}");
        assert_eq!(outcome, Outcome::Sending, "case {case}: {by_event}");
        live.gateway.sent_containing(&answer).await;
    }
    let calls = records(&live, "plugin-data/puppet/calls").into_iter().filter(|call| call["name"] == "hook");
    assert_valid("HookView", calls.map(|mut call| call["arguments"].take()).step_by(10).take(200)).await;
    assert_valid("HookReply", allowed.into_iter().take(200)).await;
}
