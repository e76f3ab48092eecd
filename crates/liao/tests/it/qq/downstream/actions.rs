//! What a downstream bot may hear and do.

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::{
    message::{Message, Origin, describe},
    outcome::{Cause, Outcome},
};
use liao_testkit::{
    downstream::Downstream,
    gateway::{Frame, Handling},
};
use serde_json::json;

use super::{LONG_WAIT, behind, refusal, sent_texts, table, text};
use crate::{
    live::{ADMIN, BOT, GROUP, USER, eventually},
    qq::{IN_GROUP, IN_PRIVATE, OTHER_GROUP, OTHER_USER, drained, gif, log, settled, start},
};

#[tokio::test]
async fn events_and_actions_pass_as_they_are() {
    let (live, mut bot) = behind("", "").await;
    let event = live.gateway.group(GROUP, USER).segment("novel", json!({"x": 1})).event().to_string();
    let written = event.replacen('{', r#"{ "zz": 1.50, "#, 1);
    live.gateway.push_frame(Frame::text(written.clone()));
    assert_eq!(bot.raw_event().await, written);
    live.gateway.heartbeat(true);
    assert_eq!(bot.event().await["meta_event_type"], "heartbeat");
    live.gateway.notice("group_increase", json!({"group_id": GROUP, "user_id": OTHER_USER, "sub_type": "approve"}));
    assert_eq!(bot.event().await["notice_type"], "group_increase");

    live.gateway.script("send_msg", |_| Handling::Data(json!({"message_id": 7, "res_id": "r"})));
    let params =
        json!({"message_type": "group", "group_id": GROUP, "message": "[CQ:face,id=14]好[CQ:music,type=163,id=1]"});
    assert_eq!(bot.call("send_msg", params.clone()).await["data"], json!({"message_id": 7, "res_id": "r"}));
    assert_eq!(live.gateway.calls("send_msg"), [params]);
    assert_eq!(bot.call("get_login_info", json!(null)).await["data"]["user_id"], BOT);
    assert_eq!(bot.call("no_such_action", json!({})).await["retcode"], 1404);
    assert_eq!(bot.call("send_group_msg", json!({"message": "给谁"})).await["retcode"], 1400);
    assert_eq!(bot.call("get_status", json!([])).await["retcode"], 1400);
    let is_own = |line: &Message| line.origin == Origin::Bot;
    let line = eventually("it is logged", async || log(&live, IN_GROUP).await.into_iter().find(is_own)).await;
    assert_eq!(describe(&line.segments), "[emoji 微笑]好[music]");
}

#[tokio::test]
async fn a_picture_reaches_the_gateway_and_the_media_store_but_not_the_log() {
    let (live, mut bot) = behind("", "").await;
    let file = format!("base64://{}", BASE64_STANDARD.encode(gif(7)));
    let message = json!([text("第一轮"), {"type": "image", "data": {"file": file}}]);
    bot.call("send_private_msg", json!({"user_id": USER, "message": message})).await;
    assert_eq!(live.gateway.next_sent().await.images(), [gif(7)]);
    let line = eventually("it is logged", async || log(&live, IN_PRIVATE).await.pop()).await;
    let picture = line.attachments().next().unwrap();
    let stored = live.app().host().media.original(&picture.stored.as_ref().unwrap().hash).await.unwrap();
    assert_eq!((&stored.bytes[..], &picture.file), (&gif(7)[..], &None));
    assert_eq!((line.sender.name.as_str(), line.outcome), ("games", Outcome::Sent));
}

#[tokio::test]
async fn a_blocked_word_is_stopped_in_any_way_of_posting() {
    let (live, mut bot) = behind(&format!("{LONG_WAIT}\nlimits.blocked_words = ['赌博']"), "").await;
    let asked = live.gateway.mention(GROUP, USER, "/echo");
    let event = bot.event().await;
    assert!(refusal(&bot.answer(&event, "来赌博").await).contains("blocked word"));
    assert_eq!(settled(&live, IN_GROUP, asked).await, Outcome::Blocked);

    let node = json!({"type": "node", "data": {"uin": "1", "name": "甲", "content": "赌博"}});
    let card = json!({"type": "json", "data": {"data": r#"{"meta":{"news":{"desc":"\u8d4c\u535a"}}}"#}});
    for (action, mut params) in [
        ("send_msg", json!({"message": "赌[CQ:face,id=1]博"})),
        ("send_msg_async", json!({"message": "[CQ:x,y=赌博]", "auto_escape": true})),
        ("send_group_msg", json!({"message": card})),
        ("send_group_forward_msg", json!({"messages": [node]})),
        ("send_forward_msg", json!({"messages": [], "news": [{"text": "赌博"}]})),
        ("upload_group_file", json!({"file": "/tmp/a", "name": "赌博.txt"})),
        ("_send_group_notice", json!({"content": "赌博"})),
        ("set_group_card", json!({"user_id": USER, "card": "赌博"})),
        ("set_group_special_title", json!({"user_id": USER, "special_title": "赌博"})),
        ("set_group_name", json!({"group_name": "赌博"})),
        (".handle_quick_operation", json!({"context": event, "operation": {"reply": "赌博"}})),
    ] {
        params["group_id"] = GROUP.into();
        assert!(refusal(&bot.call(action, params).await).contains("blocked word"), "{action}");
        assert!(live.gateway.calls(action).is_empty());
    }
}

#[tokio::test]
async fn a_mute_and_a_quiet_hold_for_it() {
    let (live, mut bot) = behind("", "").await;
    let group = json!({"group_id": GROUP});
    live.gateway.mute(GROUP, BOT, 600);
    bot.event().await;
    assert!(refusal(&bot.answer(&group, "早").await).contains("Muted"));
    live.gateway.mute(GROUP, BOT, 0);
    bot.event().await;
    assert_eq!(bot.answer(&group, "早").await["retcode"], 0);

    live.gateway.next_sent().await;
    live.gateway.chatter(GROUP, ADMIN, "/quiet 1h");
    live.gateway.next_sent().await;
    drained(&live).await;
    assert!(refusal(&bot.answer(&group, "晚").await).contains("quiet"));
}

#[tokio::test]
async fn it_waits_for_its_turn_and_is_not_sent_after_a_restart() {
    let listener = Downstream::listen().await;
    let limits = format!("limits = {{ enable = true, sends_per_minute = 1 }}\n{}", table(&listener, "games", ""));
    let mut live = start(&limits).await;
    let mut bot = listener.accept().await;
    bot.answer(&json!({"user_id": USER}), "一").await;
    for _ in 0..60 {
        bot.begin("send_private_msg", json!({"user_id": USER, "message": [text("二")]})).await;
    }
    assert!(refusal(&bot.answer(&json!({"user_id": USER}), "三").await).contains("full"));
    assert_eq!(bot.call("get_login_info", json!({})).await["retcode"], 0);

    live.stop().await;
    let live = live.start().await;
    let lost = Outcome::SendFailed { cause: Cause::Restarted };
    let all_closed =
        async || (log(&live, IN_PRIVATE).await.iter().filter(|it| it.outcome == lost).count() >= 50).then_some(());
    eventually("the waiting messages are closed", all_closed).await;
    assert_eq!(sent_texts(&live), ["一"]);
}

#[tokio::test]
async fn the_lists_and_its_own_chats_hold_in_both_directions() {
    const DENIED_GROUP: i64 = 30003;
    let lists = format!("limits = {{ deny_groups = [{DENIED_GROUP}], deny_users = [{OTHER_USER}] }}");
    let chats = format!("chats = ['group-{GROUP}', 'group-{DENIED_GROUP}', 'private-{OTHER_USER}']");
    let (live, mut bot) = behind(&lists, &chats).await;
    for (group, user) in [(DENIED_GROUP, USER), (OTHER_GROUP, USER), (GROUP, OTHER_USER)] {
        live.gateway.chatter(group, user, "/jrrp");
        live.gateway.notice("group_increase", json!({"group_id": group, "user_id": user, "sub_type": "approve"}));
    }
    live.gateway.whisper(OTHER_USER, "/jrrp");
    live.gateway.request("friend", json!({"user_id": OTHER_USER, "flag": "f"}));
    drained(&live).await;
    let heard = live.gateway.chatter(GROUP, USER, "/jrrp");
    assert_eq!(bot.event().await["message_id"], heard);

    for (chat, setting) in [
        (json!({"group_id": DENIED_GROUP}), "limits.deny_groups"),
        (json!({"group_id": OTHER_GROUP}), "onebot.downstream.chats"),
        (json!({"user_id": OTHER_USER}), "limits.deny_users"),
        (json!({"user_id": USER}), "onebot.downstream.chats"),
    ] {
        assert!(refusal(&bot.answer(&chat, "早").await).contains(setting), "{chat}");
    }
    assert_eq!(bot.call("set_group_kick", json!({"group_id": OTHER_GROUP, "user_id": USER})).await["retcode"], 1403);
    assert_eq!(bot.call("get_stranger_info", json!({"user_id": USER})).await["retcode"], 0);
    let groups = json!([{"group_id": GROUP}, {"group_id": OTHER_GROUP}, {"group_id": DENIED_GROUP}]);
    live.gateway.script("get_group_list", move |_| Handling::Data(groups.clone()));
    assert_eq!(bot.call("get_group_list", json!({})).await["data"], json!([{"group_id": GROUP}]));
    assert!(live.gateway.sent().is_empty());
}

#[tokio::test]
async fn credentials_are_handed_out_only_where_allowed() {
    let (live, mut bot) = behind("", "allow_actions = ['get_csrf_token']").await;
    for action in ["get_cookies", "get_credentials_async", "get_clientkey", "nc_get_rkey", ".send_packet", "get_config"]
    {
        assert!(refusal(&bot.call(action, json!({})).await).contains("allow_actions"), "{action}");
        assert!(live.gateway.calls(action).is_empty());
    }
    live.gateway.script("get_csrf_token", |_| Handling::Data(json!({"token": 5})));
    assert_eq!(bot.call("get_csrf_token", json!({})).await["data"]["token"], 5);
}
