//! Each line of `cases.jsonl`: an event as a gateway writes it, whether it is answered, and what the model sees.

use liao_core::{Timestamp, outcome::Outcome};
use serde::Deserialize;
use serde_json::Value;

use super::{Cdn, IN_GROUP, IN_PRIVATE, drained, log, settled, start};
use crate::live::LOOPBACK_ALLOWED;

const CASES: &str = include_str!("cases.jsonl");

#[derive(Deserialize)]
struct Case {
    name: String,
    why: String,
    event: Value,
    answers: bool,
    /// How many messages an event that is not answered leaves in the log.
    #[serde(default)]
    logged: usize,
    model_sees: Vec<String>,
    model_never_sees: Vec<String>,
}

fn cases(text: &str) -> impl Iterator<Item = Case> {
    text.lines().map(|line| serde_json::from_str(line).unwrap())
}

async fn check(name: &str) {
    let live = start(LOOPBACK_ALLOWED).await;
    let cdn = Cdn::start().await;
    let local =
        CASES.replace("https://media.example.invalid", &cdn.url).replace("https://stickers.example.invalid", &cdn.url);
    let Case { why, mut event, answers, logged, model_sees, model_never_sees, .. } =
        cases(&local).find(|case| case.name == name).unwrap();
    event["time"] = Timestamp::now().as_second().into();
    live.gateway.push(event.clone());
    if !answers {
        drained(&live).await;
        let messages = [log(&live, IN_GROUP).await, log(&live, IN_PRIVATE).await].concat();
        assert_eq!(messages.len(), logged, "{why} {messages:?}");
        assert!(messages.iter().all(|message| message.outcome == Outcome::NotAddressed), "{why} {messages:?}");
        return assert!(live.model.requests().is_empty() && live.gateway.sent().is_empty(), "{why}");
    }
    let key = if event["message_type"] == "group" { IN_GROUP } else { IN_PRIVATE };
    assert_eq!(settled(&live, key.clone(), event["message_id"].as_i64().unwrap()).await, Outcome::Sent, "{why}");
    assert_eq!(live.gateway.sent().iter().map(|sent| sent.chat.clone()).collect::<Vec<_>>(), [key], "{why}");
    let text = live.model.last().text();
    let body = live.model.last().body.to_string();
    assert!(model_sees.iter().all(|wanted| text.contains(wanted)), "{why} {text}");
    assert!(!model_never_sees.iter().any(|unwanted| body.contains(unwanted)), "{why} {body}");
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[tokio::test]
        async fn $name() {
            check(stringify!($name)).await;
        })*

        #[test]
        fn every_case_is_a_test() {
            assert_eq!(cases(CASES).map(|case| case.name).collect::<Vec<_>>(), [$(stringify!($name)),*]);
        }
    };
}

cases! {
    mention_without_name mention_last_negative_id mention_all cq_string_escapes typed_cq_code_is_text
    reply_to_unknown_message own_message_sent temp_session_with_group_id image_url_unreachable sticker_as_image
    voice_with_gateway_path file_without_url forward_with_inline_content markdown_and_unknown_segment empty_message
    mute_everyone_notice
}
