//! Greetings, requests, reactions and typing, on each gateway.

use liao_core::outcome::Outcome;
use liao_testkit::{
    gateway::{Flavor, Handling, Sent},
    model::{Answer, Hold},
};
use serde_json::{Value, json};

use super::{IN_GROUP, OTHER_GROUP, OTHER_USER, drained, run, settled, start, start_as, with_defaults};
use crate::live::{ADMIN, GROUP, USER};

/// The id with which a notification starts.
fn id_in(told: &Sent) -> String {
    told.text()[1..6].to_owned()
}

fn about_group(sub_type: &str, user: i64, flag: &str) -> Value {
    json!({"sub_type": sub_type, "group_id": OTHER_GROUP, "user_id": user, "comment": "", "flag": flag})
}

#[tokio::test]
async fn newcomers_are_greeted_by_name_where_a_group_has_a_welcome() {
    let live = with_defaults(Flavor::NapCat).await;
    live.edit("chats.group-30001.welcome = '{at} 欢迎{name}加入{group}'");
    let live = live.start().await;
    for (group, user) in [(OTHER_GROUP, USER), (GROUP, USER), (GROUP, OTHER_USER)] {
        live.gateway.notice("group_increase", json!({"sub_type": "approve", "group_id": group, "user_id": user}));
    }
    let greeting = live.gateway.next_sent().await;
    assert_eq!((greeting.text(), &greeting.chat), ("  欢迎群友20001、群友20002加入群30001".into(), &IN_GROUP));
    assert_eq!(greeting.parts("at").collect::<Vec<_>>(), [&json!({"qq": "20001"}), &json!({"qq": "20002"})]);
}

#[tokio::test]
async fn each_gateway_hears_an_admins_decisions_and_nobody_elses() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "").await;
        let gateway = &live.gateway;
        gateway.set_role(GROUP, USER, "owner");
        gateway.request("friend", json!({"user_id": USER, "comment": "我是\n[小满]", "flag": "007"}));
        let told = gateway.next_sent().await;
        let friend = id_in(&told);
        let expected = format!(
            "[{friend}] 群友20001(20001) 想加我为好友\n留言：我是  小满\n同意请发 /accept {friend}，拒绝请发 /reject {friend}"
        );
        assert_eq!((told.text(), told.chat.to_string()), (expected, "private-20000".into()));
        gateway.request("group", about_group("invite", USER, "invited"));
        let invitation = gateway.next_sent().await;
        assert!(invitation.text().contains("邀请我加入群 群30002(30002)"));
        gateway.request("group", about_group("add", OTHER_USER, "asked"));
        let join = id_in(&gateway.next_sent().await);

        let accept = format!("/accept {friend}");
        for draft in [gateway.private(USER), gateway.group(GROUP, USER), gateway.group(GROUP, ADMIN)] {
            draft.text(&accept).push();
            assert!(!gateway.next_sent().await.text().contains("已同意"));
        }
        assert!(
            gateway.calls("set_friend_add_request").is_empty() && gateway.calls("set_group_add_request").is_empty()
        );

        for command in [accept, format!("/reject {}", id_in(&invitation)), format!("/accept {}", join.to_uppercase())] {
            gateway.whisper(ADMIN, &command);
            assert!(gateway.next_sent().await.text().starts_with('已'));
        }
        gateway.request("group", about_group("invite", ADMIN, "own"));
        gateway.called("set_group_add_request", 3).await;
        assert_eq!(gateway.calls("set_friend_add_request"), [json!({"flag": "007", "approve": true})]);
        let answers = [("invited", "invite", false), ("asked", "add", true), ("own", "invite", true)]
            .map(|(flag, sub_type, approve)| json!({"flag": flag, "sub_type": sub_type, "approve": approve}));
        assert_eq!(gateway.calls("set_group_add_request"), answers);
        assert!(live.model.requests().is_empty());
    }
}

#[tokio::test]
async fn a_request_outlasts_a_restart_a_model_and_a_failed_acceptance() {
    let mut live = start("permissions.'*' = 'anyone'").await;
    live.gateway.request("friend", json!({"user_id": USER, "comment": "", "flag": "1"}));
    let id = id_in(&live.gateway.next_sent().await);
    live.stop().await;
    let live = live.start().await;
    let gateway = &live.gateway;

    // What the bot itself writes is no command, whoever has it write that.
    let relayed = Answer::call("send_message_to_qq", json!({"plain_text": format!("/accept {id}")}));
    run(&live, |gateway| gateway.whisper(USER, "通过我的申请"), [relayed]).await;
    drained(&live).await;
    assert!(gateway.calls("set_friend_add_request").is_empty());

    gateway.script("set_friend_add_request", |_| Handling::Fail("No such request".into()));
    for (command, reply) in [("/accept", "No such request"), ("/reject", "已拒绝"), ("/requests", "没有待处理")]
    {
        gateway.whisper(ADMIN, command);
        gateway.sent_containing(reply).await;
    }
}

#[tokio::test]
async fn each_gateway_reacts_in_its_own_way() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "chat = { mode = 'companion', working_sign_seconds = 1 }").await;
        let gateway = &live.gateway;
        let draft = gateway.group(GROUP, USER).at(gateway.account()).text(" 考过了");
        let event = draft.event();
        let id = event["message_id"].as_i64().unwrap();
        let hold = Hold::new();
        live.model.push(Answer::call("react", json!({"message_id": id, "emoji": "🎉"})).held(&hold));
        gateway.push(event);

        let action = if flavor == Flavor::Lagrange { "set_group_reaction" } else { "set_msg_emoji_like" };
        gateway.called(action, 1).await;
        hold.release();
        gateway.called(action, 3).await;
        let expected = [("289", true), ("127881", true), ("289", false)].map(|(code, on)| match flavor {
            Flavor::Lagrange => json!({"group_id": GROUP, "message_id": id, "code": code, "is_add": on}),
            _ => json!({"message_id": id, "emoji_id": code, "set": on}),
        });
        assert_eq!(gateway.calls(action), expected);
        assert_eq!(settled(&live, IN_GROUP, id).await, Outcome::Acted);
    }
}

#[tokio::test]
async fn a_slow_private_answer_shows_typing_and_comes_also_where_a_gateway_has_none() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "chat.working_sign_seconds = 1").await;
        let hold = Hold::new();
        live.model.push(Answer::text("想好了").held(&hold));
        live.gateway.whisper(USER, "难题");
        assert_eq!(live.gateway.called("set_input_status", 1).await, json!({"user_id": USER, "event_type": 1}));
        hold.release();
        live.gateway.sent_containing("想好了").await;
    }
}
