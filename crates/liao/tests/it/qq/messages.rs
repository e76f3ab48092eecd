//! What becomes of events.

use liao_core::{
    bot::Control,
    ids::{AccountId, UserId},
    outcome::Outcome,
};
use liao_onebot::MAX_TEXT_CHARS;
use liao_testkit::{
    gateway::{Flavor, Frame, Gateway, Handling},
    model::{Answer, Hold},
};
use serde_json::json;

use super::{
    IN_GROUP, IN_PRIVATE, OTHER_GROUP, OTHER_USER, chat, disconnect, drained, log, reconnect, settled, shown, start,
    start_as,
};
use crate::live::{BOT, GATEWAY_TOKEN, GROUP, USER, eventually};

#[tokio::test]
async fn the_first_answer_waits_for_no_look_up() {
    let live = crate::live::Live::prepare("onebot.timeout_seconds = 3600").await;
    for action in ["get_login_info", "get_version_info", "get_group_member_info", "get_group_info"] {
        live.gateway.script(action, |_| Handling::Withhold);
    }
    let live = live.start().await;
    let question = live.gateway.mention(GROUP, USER, "在吗");
    assert_eq!(live.gateway.next_sent().await.quote(), Some(question));
}

#[tokio::test]
async fn what_a_model_writes_stays_text() {
    let live = start("").await;
    let codes = "[CQ:at,qq=all][CQ:image,file=file:///secret] &amp;";
    live.model.push(Answer::text(codes));
    live.gateway.whisper(USER, "复读");
    assert_eq!(live.gateway.next_sent().await.segments, [json!({"type": "text", "data": {"text": codes}})]);
}

#[tokio::test]
async fn repeats_and_own_messages_are_ignored() {
    let live = start("").await;
    let event = live.gateway.private(USER).text("一次").event();
    live.gateway.push(event.clone());
    live.gateway.push(event.clone());
    live.gateway.mention(GROUP, BOT, "自言自语");
    settled(&live, IN_PRIVATE, event["message_id"].as_i64().unwrap()).await;
    disconnect(&live).await;
    reconnect(&live).await;
    live.gateway.push(event);
    drained(&live).await;
    assert_eq!((log(&live, IN_PRIVATE).await.len(), log(&live, IN_GROUP).await.len()), (2, 0));
    assert_eq!(live.model.requests().len(), 1);
}

#[tokio::test]
async fn a_recalled_message_never_reaches_the_model() {
    let live = start("").await;
    let hold = Hold::new();
    live.gateway.recall(live.gateway.chatter(GROUP, OTHER_USER, "发错群的密码"));
    live.model.push(Answer::text("好").held(&hold));
    drained(&live).await;
    live.gateway.mention(GROUP, USER, "第一问");
    live.model.request(0).await;
    let regretted = live.gateway.mention(GROUP, USER, "后悔的话");
    live.gateway.recall(regretted);
    assert_eq!(settled(&live, IN_GROUP, regretted).await, Outcome::TakenBack);
    hold.release();
    live.gateway.next_sent().await;
    let text =
        shown(&live, |gateway| gateway.group(GROUP, USER).reply(regretted).at(BOT).text("他说了啥").push()).await;
    assert!(text.contains("他说了啥") && !text.contains("密码") && !text.contains("后悔"), "{text}");
}

#[tokio::test]
async fn a_muted_bot_makes_no_calls_for_that_group() {
    for (target, seconds) in [(BOT, 600), (0, -1)] {
        let live = start("").await;
        live.gateway.mute(GROUP, target, seconds);
        assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "说话")).await, Outcome::Muted);
        assert!(live.model.requests().is_empty() && live.gateway.sent().is_empty());
        shown(&live, |gateway| gateway.mention(OTHER_GROUP, USER, "别的群")).await;
        live.gateway.mute(GROUP, target, 0);
        live.gateway.mute(GROUP, OTHER_USER, 600);
        shown(&live, |gateway| gateway.mention(GROUP, USER, "现在呢")).await;
    }
}

#[tokio::test]
async fn a_mute_of_everyone_spares_a_bot_that_is_group_admin() {
    let live = start("").await;
    live.gateway.script("get_group_member_info", |_| Handling::Data(json!({"role": "admin"})));
    live.gateway.mute(GROUP, 0, -1);
    eventually("it answers", async || {
        (settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "说话")).await == Outcome::Sent).then_some(())
    })
    .await;
}

#[tokio::test]
async fn quotes_come_from_the_log_and_then_from_the_gateway() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "chat.history_lines = 0").await;
        let ask =
            |quoted| move |gateway: &Gateway| gateway.group(GROUP, USER).reply(quoted).at(BOT).text("啥意思").push();
        let logged = live.gateway.chatter(GROUP, OTHER_USER, "记下的话");
        assert!(shown(&live, ask(logged)).await.contains("记下的话"));
        assert!(live.gateway.calls("get_msg").is_empty());
        let unheard = live.gateway.group(GROUP, OTHER_USER).text("没听到的话").miss();
        let names_the_group = flavor != Flavor::Lagrange;
        assert_eq!(shown(&live, ask(unheard)).await.contains("没听到的话"), names_the_group);
        let private = live.gateway.private(OTHER_USER).text("私事").miss();
        assert!(!shown(&live, ask(private)).await.contains("私事"));

        live.app().bot().chats.control(&chat(IN_GROUP), Control::Erase(UserId::onebot(OTHER_USER))).await.unwrap();
        let is_gone =
            async || log(&live, IN_GROUP).await.iter().all(|message| message.sender.id != UserId::onebot(OTHER_USER));
        eventually("they are erased", async || is_gone().await.then_some(())).await;
        assert!(!shown(&live, ask(logged)).await.contains("记下的话"), "the gateway still has what was erased");
    }
}

#[tokio::test]
async fn a_reply_to_the_bot_and_a_poke_at_it_are_addressed() {
    let live = start("").await;
    settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "在吗")).await;
    let own = live.gateway.next_sent().await.id;
    live.gateway.group(GROUP, USER).reply(own).text("然后呢").push();
    live.gateway.next_sent().await;
    live.gateway.poke(Some(GROUP), USER, OTHER_USER);
    live.gateway.poke(None, BOT, USER);
    for (group, key) in [(Some(GROUP), IN_GROUP), (None, IN_PRIVATE)] {
        live.gateway.poke(group, USER, BOT);
        assert_eq!(live.gateway.next_sent().await.chat, key);
        assert!(live.model.last().text().contains(&format!("[pokes {BOT}]")));
        assert!(log(&live, key).await.iter().all(|message| !message.sender.name.is_empty()));
    }
    drained(&live).await;
    assert_eq!(live.model.requests().len(), 4);
}

#[tokio::test]
async fn a_reply_to_the_bot_is_addressed_where_the_gateway_does_not_name_the_chat_but_shows_nothing() {
    let live = start_as(Flavor::Lagrange, "").await;
    let own = live.gateway.group(OTHER_GROUP, BOT).text("别处的话").miss();
    let text = shown(&live, |gateway| gateway.group(GROUP, USER).reply(own).text("然后呢").push()).await;
    assert!(text.contains("然后呢") && !text.contains("别处的话"), "{text}");
}

#[tokio::test]
async fn a_forward_is_fetched_in_each_gateways_shape() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "").await;
        let inner = live.gateway.private(OTHER_USER).with("message", "缆车&#91;停运&#93;").event();
        live.gateway.keep_forward("7600000000000000123", vec![inner]);
        let forward = |id| move |gateway: &Gateway| gateway.private(USER).segment("forward", json!({"id": id})).push();
        assert!(shown(&live, forward("7600000000000000123")).await.contains("群友20002: 缆车[停运]"));
        assert!(shown(&live, forward("gone")).await.contains("unavailable"));
    }
}

#[tokio::test]
async fn junk_is_logged_and_the_connection_lives() {
    let live = crate::live::Live::prepare("").await.spawn().await;
    let foreign = live.gateway.private(USER).text("别人的").with("self_id", 10002).event().to_string();
    let deep = "[".repeat(100_000);
    let junk =
        ["", "{", "null", "[1]", "\"x\"", "{}", r#"{"post_type":"message"}"#, r#"{"post_type":7}"#, &foreign, &deep];
    junk.into_iter().for_each(|text| live.gateway.push_frame(Frame::text(text)));
    live.gateway.push_frame(Frame::binary(vec![0xff, 0]));
    live.gateway.push(json!({"retcode": 0, "echo": 999_999}));
    live.gateway.push(json!({"retcode": 1400, "echo": null}));
    let question = live.gateway.group(GROUP, USER).at(BOT).text("还在吗").with("sender.card", "半个HALF").event();
    live.gateway.push_frame(Frame::text(question.to_string().replace("HALF", r"\ud83d")));
    assert_eq!(live.gateway.next_sent().await.chat, IN_GROUP);
    assert_eq!(live.model.requests().len(), 1);
    let logged = live.process().logged("10 so far").await;
    assert!(
        logged.contains("is not JSON") && logged.contains("another account") && !logged.contains("别人的"),
        "{logged}"
    );
}

#[tokio::test]
async fn an_endless_text_is_cut_and_still_answered() {
    let live = start("").await;
    let id = live.gateway.group(GROUP, USER).text(&"长".repeat(10 * MAX_TEXT_CHARS)).at(BOT).push();
    assert_eq!(settled(&live, IN_GROUP, id).await, Outcome::Sent);
    assert_eq!(log(&live, IN_GROUP).await[0].typed_text().chars().count(), MAX_TEXT_CHARS + 1);
}

#[tokio::test]
async fn accounts_share_nothing() {
    let live = start("").await;
    let second = Gateway::playing(Flavor::LlBot, 10002);
    second.connect(&live.gateway_url(), GATEWAY_TOKEN).await;
    shown(&live, |gateway| gateway.mention(GROUP, USER, "给一号的")).await;
    second.group(GROUP, USER).at(BOT).text("也是给一号的").push();
    let question = second.mention(GROUP, USER, "给二号的");
    assert_eq!(second.next_sent().await.quote(), Some(question));
    assert_eq!(live.model.last().text().matches("给一号的").count(), 1);
    assert_eq!((live.gateway.sent().len(), live.model.requests().len()), (1, 2));
    let accounts: Vec<_> = live.app().bot().accounts.statuses().into_iter().map(|account| account.id).collect();
    assert_eq!(accounts, [BOT, 10002].map(AccountId::onebot));
}
