//! What a plugin sees of another platform than QQ.

use super::{protocol::assert_valid, *};
use crate::live::{AttachedForum, BOT};

#[tokio::test]
async fn a_qq_id_is_a_number_and_any_other_is_text_with_its_realm() {
    let live = with_puppet("", &hook("before_request", "history = 9")).await.start().await;
    ask(&live, "hello").await;
    AttachedForum::to(live.app()).await.ask("group-forum:cooks~7", "forum:20001", "hello").await;
    let views: Vec<_> =
        records(&live, "plugin-data/puppet/calls").into_iter().map(|mut call| call["arguments"].take()).collect();
    let ids = |view: &Value| json!([view["chat"]["account"], view["chat"]["key"], view["triggers"][0]["sender"]["id"]]);
    assert_eq!(ids(&views[0]), json!([BOT, "private-20001", USER]));
    assert_eq!(ids(&views[1]), json!(["forum:bot", "group-forum:cooks~7", "forum:20001"]));
    assert!(views[0]["triggers"][0]["id"].is_number() && views[1]["triggers"][0]["id"].is_string());
    assert_valid("HookView", views.into_iter()).await;
}
