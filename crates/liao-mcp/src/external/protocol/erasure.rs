//! What a plugin's eraser is told.

use liao_core::{
    erasure::{Erased, ErasureCause},
    ids::{ChatId, Seq},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::external::manifest::API_VERSION;

/// The arguments of an eraser. Any result that is no error means that it is done.
#[derive(Serialize, JsonSchema)]
pub struct EraserView {
    /// The version of this protocol.
    api_version: &'static str,
    /// The chat.
    chat: ChatId,
    /// Why words are erased.
    cause: ErasureCause,
    /// The position of the order. What a person writes later stays.
    until: Seq,
    /// The positions of the messages that go, and of those that lose what they quote or forward. For `expired`, all
    /// that was written before that moment goes too.
    messages: Vec<Seq>,
}

impl EraserView {
    pub(crate) fn new(erased: &Erased) -> Self {
        Self {
            api_version: API_VERSION,
            chat: erased.chat.clone(),
            cause: erased.cause.clone(),
            until: erased.until,
            messages: erased.removed.union(&erased.redacted).copied().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bare_number_stays_a_number_and_any_other_id_has_its_realm() {
        let cases =
            [("10001/group-1", json!(10001), json!(20000)), ("tg:1/group-tg:-1~7", json!("tg:1"), json!("tg:2"))];
        for (chat, account, person) in cases {
            let cause = ErasureCause::Person(serde_json::from_value(person.clone()).unwrap());
            let view = json!(EraserView::new(&Erased::new(chat.parse().unwrap(), cause, Seq(1))));
            assert_eq!(view["chat"], json!({ "account": account, "key": chat.split_once('/').unwrap().1 }));
            assert_eq!(view["cause"], json!({ "person": person }));
        }
    }
}
