//! The WebSocket gateway. Its frames are noted as the calls `identify`, `resume` and `heartbeat`.

use std::sync::Arc;

use axum::{
    extract::{State, WebSocketUpgrade},
    response::Response,
};
use serde_json::{Value, json};

use super::{NAME, Shared};
use crate::platforms::socket::{Client, converse};

const HEARTBEAT_MS: u64 = 5000;

/// Without a session, events are lost.
#[derive(Default)]
pub struct Session {
    id: Option<String>,
    events: Vec<Value>,
    client: Option<Client>,
}

impl Session {
    pub fn dispatch(&mut self, kind: &str, data: Value) {
        let sequence = self.events.len() + 1;
        let frame = json!({ "op": 0, "s": sequence, "t": kind, "id": format!("{kind}:{sequence}"), "d": data });
        self.send(&frame);
        self.events.push(frame);
    }

    pub fn send(&self, frame: &Value) {
        self.client.iter().for_each(|client| client.send(frame));
    }

    pub fn close(&mut self, code: Option<u16>) {
        self.client.take().inspect(|client| client.close(code));
        if matches!(code, Some(4006 | 4007 | 4900..)) {
            self.id = None;
        }
    }
}

pub(super) async fn upgrade(State(shared): State<Arc<Shared>>, upgrade: WebSocketUpgrade) -> Response {
    let hello = json!({ "op": 10, "d": { "heartbeat_interval": HEARTBEAT_MS } });
    upgrade.on_upgrade(|socket| converse(socket, Some(hello), move |client, frame| hear(&shared, client, &frame)))
}

fn hear(shared: &Shared, client: &Client, frame: &Value) {
    let data = &frame["d"];
    let mut world = shared.world.lock();
    let reject = |rule: &str, code| {
        let _ = shared.ledger.require(false, rule, Default::default);
        client.close(Some(code));
    };
    match frame["op"].as_u64() {
        Some(1) => {
            client.send(&json!({ "op": 11 }));
            shared.ledger.note_call("heartbeat", data);
        }
        Some(2 | 6) if !world.takes(data["token"].as_str()) => client.close(Some(4004)),
        Some(2) if data["shard"] != json!([0, 1]) => reject("invalid shard", 4010),
        Some(2) if data["intents"].as_u64().is_none_or(|asked| asked & !world.intents != 0) => {
            reject("an intent was not granted", 4014);
        }
        Some(2) => {
            let id = format!("session-{}", fastrand::u64(..));
            world.session = Session { id: Some(id.clone()), events: Vec::new(), client: Some(client.clone()) };
            let user = json!({ "id": "6158788878435714165", "username": NAME, "bot": true });
            world.session.dispatch("READY", json!({ "version": 1, "session_id": id, "user": user, "shard": [0, 1] }));
            shared.ledger.note_call("identify", data);
        }
        Some(6) => {
            let session = &mut world.session;
            match data["seq"].as_u64().and_then(|seen| session.events.get(seen as usize..)) {
                _ if session.id.as_deref() != data["session_id"].as_str() => {
                    client.send(&json!({ "op": 9, "d": false }))
                }
                None => reject("it resumes after an event that was never sent", 4007),
                Some(missed) => {
                    missed.iter().filter(|event| event["t"] != "RESUMED").for_each(|event| client.send(event));
                    session.client = Some(client.clone());
                    session.dispatch("RESUMED", "".into());
                }
            }
            shared.ledger.note_call("resume", data);
        }
        _ => reject("invalid opcode", 4001),
    }
}
