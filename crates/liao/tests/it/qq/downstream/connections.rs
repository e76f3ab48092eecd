//! Dialling, and bots that are dead or slow.

use liao_core::platform::DownstreamState;
use liao_testkit::{downstream::Downstream, gateway::Gateway};
use serde_json::json;

use super::{behind, table, until_state};
use crate::{
    live::{BOT, GATEWAY_TOKEN, GROUP, Live, USER},
    qq::{disconnect, doctor, reconnect, run, start},
};

#[tokio::test]
async fn each_account_has_a_connection_while_it_has_a_gateway() {
    let listener = Downstream::listen().await;
    let live = start(&table(&listener, "games", "")).await;
    let first = listener.accept().await;
    let gateway = Gateway::new(BOT + 1);
    gateway.connect(&live.gateway_url(), GATEWAY_TOKEN).await;
    let mut second = listener.accept().await;
    assert_eq!([first.account, second.account], [BOT, BOT + 1]);
    assert_eq!(second.call("get_login_info", json!({})).await["data"]["user_id"], BOT + 1);
    assert!(doctor(&live).await.contains(&format!("ok    downstream games {BOT}")));

    disconnect(&live).await;
    first.closed().await;
    until_state(&live, DownstreamState::Waiting).await;
    reconnect(&live).await;
    // It restarts, and is dialled again.
    drop(listener.accept().await);
    let mut again = listener.accept().await;
    let id = live.gateway.chatter(GROUP, USER, "早");
    assert_eq!(again.event().await["message_id"], id);
}

#[tokio::test]
async fn a_dead_bot_takes_nothing_and_doctor_says_so() {
    let (live, bot) = behind("", "slow_prefixes = ['/draw']").await;
    drop(bot);
    until_state(&live, DownstreamState::Unreachable).await;
    run(&live, |gateway| gateway.whisper(USER, "/draw 猫"), []).await;
    assert!(doctor(&live).await.contains(&format!("FAIL  downstream games {BOT}: it cannot be reached")));
}

#[tokio::test]
async fn a_wrong_token_is_told_apart() {
    let listener = Downstream::listen().await;
    let live = start(&table(&listener, "games", "").replace("token-of", "not-of")).await;
    let refuse = async { while listener.answer_once().await.is_none() {} };
    tokio::select! { () = refuse => panic!("it was let in"), () = until_state(&live, DownstreamState::Refused) => {} }
}

#[tokio::test]
async fn a_bot_that_stops_reading_holds_up_no_answer_and_is_dropped() {
    let listener = Downstream::listen().await;
    let live = start(&format!("onebot.timeout_seconds = 2\n{}", table(&listener, "games", ""))).await;
    let _frozen = listener.accept().await;
    for _ in 0..16 {
        live.gateway.notice("novel", json!({"group_id": GROUP, "padding": "x".repeat(1 << 20)}));
    }
    run(&live, |gateway| gateway.whisper(USER, "在吗"), []).await;
    until_state(&live, DownstreamState::Stalled).await;
}

#[tokio::test]
async fn check_names_what_is_wrong() {
    let tool = "[[onebot.downstream.tools]]\ndescription = 'd'\ncommand = '/c'\nname";
    for (keys, complaint) in [
        ("url = 'http://127.0.0.1:8080/'".to_owned(), "must start with ws://"),
        ("url = 'ws://localhost:6700/'".to_owned(), "liao itself listens"),
        ("url = 'ws://a/'\ntoken = ''".to_owned(), "leave it out"),
        ("url = 'ws://a/'\nslow_prefixes = ['']".to_owned(), "empty text"),
        ("url = 'ws://a/'\n[[onebot.downstream]]\nurl = 'ws://a/b'".to_owned(), "other bots' names"),
        (format!("url = 'ws://a/'\n{tool} = '人品'"), "ASCII letters"),
        (format!("url = 'ws://a/'\n{tool} = 'a'\n{tool} = 'a'"), "other tools' names"),
        ("url = 'ws://a/'".to_owned(), "debounce_ms"),
    ] {
        let live = Live::prepare(&format!("onebot.listen = '127.0.0.1:6700'\n[[onebot.downstream]]\n{keys}")).await;
        let output = live.cli(&["check"]).await;
        let said = output.stdout + &output.stderr;
        assert!(said.contains(complaint), "{keys}: {said}");
    }
}
