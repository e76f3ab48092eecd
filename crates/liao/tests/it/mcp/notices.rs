//! Hooks at `notice`.

use super::{protocol::assert_valid, *};
use crate::live::{ADMIN, BOT, GROUP};

fn member(sub_type: &str, person: i64) -> Value {
    json!({ "sub_type": sub_type, "group_id": GROUP, "user_id": person, "operator_id": ADMIN })
}

#[tokio::test]
async fn a_hook_hears_of_joins_leaves_and_requests_in_order_but_not_of_those_who_are_shut_out() {
    let live = with_puppet("[limits]\ndeny_users = [666]", &hook("notice", "")).await.start().await;
    live.gateway.notice("group_increase", member("approve", 666));
    live.gateway.notice("group_increase", member("invite", BOT));
    live.gateway.notice("group_increase", member("invite", USER));
    live.gateway.notice("group_decrease", member("kick", USER));
    views(&live, "notice", 3).await;
    live.gateway.request("friend", json!({ "user_id": USER, "comment": "你好", "flag": "7" }));
    let views = views(&live, "notice", 4).await;
    let kinds: Vec<_> = views.iter().map(|view| view["notice"]["kind"].clone()).collect();
    assert_eq!(kinds, ["bot_joined", "joined", "left", "request"]);
    assert_eq!((&views[2]["notice"]["person"], &views[2]["notice"]["by"]), (&json!(USER), &json!(ADMIN)));
    assert_eq!((&views[3]["notice"]["handle"], &views[3]["chat"]["key"]), (&json!("7"), &json!("private-20001")));
    assert_valid("NoticeView", views.into_iter()).await;
}

#[tokio::test]
async fn a_hook_can_ask_for_a_notice_that_liao_does_not_know() {
    let toml =
        "[limits]\ndeny_users = [666]\n".to_owned() + &replies(json!({ "notice": { "send": ["congratulations"] } }));
    let live = with_puppet(&toml, &hook("notice", "kinds = ['onebot:group_admin.set']")).await.start().await;
    live.gateway.notice("group_increase", member("invite", USER));
    live.gateway.notice("group_admin", member("unset", USER));
    live.gateway.notice("group_admin", member("set", 666));
    live.gateway.notice("group_admin", member("set", USER));
    assert_eq!(live.gateway.next_sent().await.chat.to_string(), format!("group-{GROUP}"));
    let [view] = &views(&live, "notice", 1).await[..] else { panic!("it heard of others") };
    assert_eq!((&view["notice"]["person"], &view["notice"]["data"]["sub_type"]), (&json!(USER), &json!("set")));
}

#[tokio::test]
async fn a_newcomer_is_asked_a_question_and_the_plugin_hears_of_the_answer_or_the_silence() {
    let question = |seconds| json!({ "send": ["1 + 1?"], "wait": { "seconds": seconds, "call_on_timeout": true } });
    for (seconds, last_word) in [(600, "right"), (1, "too late")] {
        let by_event = json!({
            "notice": question(seconds), "answer": { "send": ["right"] }, "timeout": { "send": ["too late"] },
        });
        let live = with_puppet(&replies(by_event), &hook("notice", "kinds = ['joined']")).await.start().await;
        live.gateway.notice("group_increase", member("approve", USER));
        assert_eq!(live.gateway.next_sent().await.text(), "1 + 1?");
        live.gateway.chatter(GROUP, ADMIN, "2");
        if last_word == "right" {
            live.gateway.chatter(GROUP, USER, "2");
        }
        assert_eq!(live.gateway.next_sent().await.text(), last_word);
        let [_, ended] = &records(&live, CALLS)[..] else { panic!("another person's line was taken") };
        assert_eq!(ended["arguments"]["notice"]["person"], USER);
        assert_valid("AnswerView", [ended["arguments"].clone()].into_iter()).await;
    }
}
