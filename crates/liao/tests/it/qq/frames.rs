//! Frames that are too large or malformed, and replies that mislead.

use liao_core::{
    message::{OutPart, Outgoing},
    outcome::Outcome,
    platform::PlatformError,
};
use liao_onebot::MAX_FRAME_BYTES;
use liao_testkit::gateway::{Flavor, Frame, Handling};

use super::{IN_GROUP, IN_PRIVATE, log, platform, send, settled, start, start_as};
use crate::live::{BOT, GROUP, Live, USER};

#[tokio::test]
async fn a_frame_over_the_limit_is_skipped_and_the_connection_lives() {
    let live = start("").await;
    live.gateway.push_frame(Frame::binary(vec![b'x'; MAX_FRAME_BYTES + 1]));
    live.gateway.push_fragments(vec![vec![b'x'; MAX_FRAME_BYTES / 2]; 3]);
    live.gateway.poke(None, USER, BOT);
    assert_eq!(live.gateway.next_sent().await.chat, IN_PRIVATE);
}

#[tokio::test]
async fn a_byte_that_is_not_utf8_costs_one_character() {
    let live = start("").await;
    let event = live.gateway.private(USER).text("前~后").event();
    let bytes = event.to_string().bytes().map(|byte| if byte == b'~' { 0xff } else { byte }).collect();
    live.gateway.push_fragments(vec![bytes]);
    assert_eq!(settled(&live, IN_PRIVATE, event["message_id"].as_i64().unwrap()).await, Outcome::Sent);
    assert_eq!(log(&live, IN_PRIVATE).await[0].typed_text(), "前\u{fffd}后");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_frame_of_countless_parts_is_cut_while_it_is_parsed() {
    let live = Live::prepare("").await.spawn().await;
    let peak = || liao_testkit::bench::megabytes(live.process().child.id().unwrap(), "VmHWM:");
    let before = peak();
    let segments = r#"{"type":"text","data":{"text":"x"}},"#.repeat(700_000);
    let in_a_card = format!(r#"{{"type":"json","data":{{"data":"[{}0]"}}}},"#, r#"{\"a\":0},"#.repeat(700_000));
    for parts in [segments, in_a_card] {
        let event = live.gateway.private(USER).text("末尾").event().to_string();
        live.gateway.push_frame(Frame::text(event.replace(r#""message":["#, &format!(r#""message":[{parts}"#))));
        live.gateway.next_sent().await;
        assert!(peak() - before < 150.0, "{before} MB became {}", peak());
    }
}

#[tokio::test]
async fn a_forward_that_timed_out_is_unconfirmed_however_napcat_words_it() {
    let forward = Outgoing { reply_to: None, parts: vec![OutPart::Forward(vec!["甲".into()])] };
    for flavor in [Flavor::NapCat, Flavor::LlBot] {
        let live = start_as(flavor, "").await;
        live.gateway.script("send_msg", |_| Handling::TimeOut);
        let result = send(&platform(&live).await, IN_GROUP, &forward).await;
        assert!(matches!(result, Err(PlatformError::Unconfirmed(_))), "{result:?}");
    }
    let live = start("").await;
    let unparsed = "消息体无法解析, 请检查是否发送了不支持的消息类型";
    let never_uploaded = "发送伪造合并转发消息失败: Error: [Highway] timeout after 30s";
    for (message, words, may_be_out) in
        [(&forward, unparsed, true), (&Outgoing::text("甲"), unparsed, false), (&forward, never_uploaded, false)]
    {
        live.gateway.script("send_msg", move |_| Handling::Fail(words.into()));
        let error = send(&platform(&live).await, IN_PRIVATE, message).await.unwrap_err();
        assert_eq!(matches!(error, PlatformError::Unconfirmed(_)), may_be_out, "{error}");
    }
}

#[tokio::test]
async fn the_poke_of_someone_in_the_log_does_not_wait_for_the_gateway() {
    let live = start("").await;
    settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "说过话")).await;
    live.gateway.script("get_group_member_info", |_| Handling::Withhold);
    live.gateway.poke(Some(GROUP), USER, BOT);
    live.gateway.next_sent().await;
    assert_eq!(log(&live, IN_GROUP).await[1].sender.name, "群友20001");
    assert!(live.gateway.calls("get_group_member_info").iter().all(|asked| asked["user_id"] != USER));
}
