//! Requests whose reply must be a tool call.

use liao_core::model::{Entry, ModelRequest};
use liao_testkit::model::{Answer, Request};

use crate::rig::*;

fn demand(rig: &Rig) -> ModelRequest {
    ModelRequest { must_call: true, ..rig.request(&[Entry::user("hi")]) }
}

fn demands_seen(rig: &Rig) -> Vec<bool> {
    rig.fake.requests().iter().map(Request::must_call).collect()
}

#[tokio::test]
async fn a_call_is_demanded_only_when_asked_for_and_there_are_tools() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        rig.send(&demand(&rig)).await.unwrap();
        rig.greet().await.unwrap();
        rig.send(&ModelRequest { tools: Vec::new(), ..demand(&rig) }).await.unwrap();
        assert_eq!(demands_seen(&rig), [true, false, false]);
    }
}

#[tokio::test]
async fn a_refused_demand_is_dropped_and_not_made_again() {
    let refusals = [
        (400, "Thinking mode does not support this tool_choice"),
        (400, "Thinking may not be enabled when tool_choice forces tool use."),
        (404, "No endpoints found that support the provided 'tool_choice' value."),
        (500, "upstream: tool choice 'required' is incompatible with thinking enabled"),
        (422, "参数有误"),
    ];
    for protocol in PROTOCOLS {
        for (status, words) in refusals {
            let rig = Rig::new(protocol, false).await;
            rig.fake.push(Answer::error(status, words));
            for _ in 0..2 {
                assert_eq!(rig.send(&demand(&rig)).await.unwrap().said.text, "ok");
            }
            assert_eq!(demands_seen(&rig), [true, false, false], "{words}");
            assert!(rig.seen.alerts.lock().is_empty());
        }
    }
}

#[tokio::test]
async fn a_failure_that_may_pass_drops_the_demand_for_that_call_only() {
    let rig = Rig::new(CHAT, false).await;
    rig.fake.push(Answer::error(502, "bad gateway"));
    for _ in 0..2 {
        rig.send(&demand(&rig)).await.unwrap();
    }
    assert_eq!(demands_seen(&rig), [true, false, true]);
}
