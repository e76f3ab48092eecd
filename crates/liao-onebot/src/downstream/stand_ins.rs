//! The ids of the messages that tools make up.
//!
//! Such a message cannot have the id of the one that asked for it, since bots keep what they have parsed by id. The
//! gateway knows only that one, though, so it is put back wherever a bot names the made-up message.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde_json::Value;

use crate::parse::number;

const MOST_KEPT: usize = 256;

/// Each made-up id with its real one, the oldest first.
#[derive(Default)]
pub(super) struct StandIns(Mutex<VecDeque<(i64, i64)>>);

impl StandIns {
    /// A new id that stands for the message `real`, if that has one.
    pub fn make(&self, real: Option<i64>) -> i64 {
        let made_up = fastrand::i32(1..).into();
        let mut pairs = self.0.lock();
        if pairs.len() == MOST_KEPT {
            pairs.pop_front();
        }
        pairs.extend(real.map(|real| (made_up, real)));
        made_up
    }

    /// Puts the real ids into an action's parameters.
    pub fn restore(&self, params: &mut Value) {
        let pairs = self.0.lock();
        if pairs.is_empty() {
            return;
        }
        let real = |id: &Value| pairs.iter().find(|pair| Some(pair.0) == number(id)).map(|pair| pair.1);
        for path in ["/message_id", "/context/message_id"] {
            if let Some(id) = params.pointer_mut(path)
                && let Some(real) = real(id)
            {
                *id = real.into();
            }
        }
        match params.get_mut("message") {
            Some(Value::Array(segments)) => {
                for segment in segments.iter_mut().filter(|segment| segment["type"] == "reply") {
                    if let Some(real) = real(&segment["data"]["id"]) {
                        segment["data"]["id"] = real.to_string().into();
                    }
                }
            }
            Some(Value::String(codes)) if codes.contains("[CQ:reply") => {
                for (made_up, real) in pairs.iter() {
                    *codes = codes.replace(&format!("[CQ:reply,id={made_up}"), &format!("[CQ:reply,id={real}"));
                }
            }
            _ => {}
        }
    }
}
