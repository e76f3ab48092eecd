//! Two processes on one database.

use std::time::{Duration, Instant};

use liao_testkit::{
    gateway::Gateway,
    model::{Answer, Hold},
    postgres::Postgres,
};
use reqwest::Method;
use serde_json::json;

use super::{
    crowd::{Crowd, SETTINGS, unconfirmed},
    node::Node,
    store_on,
};
use crate::live::{BOT, GATEWAY_TOKEN, Live, USER};

/// Asks a question, and returns once a node is waiting for the model's answer, which `hold` keeps back.
async fn ask_and_hold(crowd: &mut Crowd, live: &Live, hold: &Hold) -> u64 {
    let tag = format!("Q{}Q", crowd.asked + 1);
    live.model.push(Answer::text(format!("answer held: {tag}")).held(hold));
    let question = crowd.ask(live, 2);
    live.model.request_where(|request| request.last_user().contains(&tag)).await;
    question
}

#[tokio::test]
async fn the_node_with_the_gateway_takes_over_from_one_that_is_killed_or_frozen() {
    let mut server = Postgres::start();
    let live = Live::prepare(&format!("{SETTINGS}\n{}", store_on(&server))).await;
    let mut crowd = Crowd::new(&live);
    let first = Node::spawn(&live);
    let second = Node::spawn(&live);

    first.take_gateway(&live).await;
    let question = ask_and_hold(&mut crowd, &live, &Hold::new()).await;
    first.kill().await;
    let moved = Instant::now();
    second.take_gateway(&live).await;
    crowd.hear_answer(&live, question).await;
    println!("answered {:?} after a kill", moved.elapsed());

    // The frozen node wakes to find the model's answer, which it must neither store nor send.
    let third = Node::spawn(&live);
    let hold = Hold::new();
    let question = ask_and_hold(&mut crowd, &live, &hold).await;
    crowd.talk(&live, 2, Duration::from_millis(2), Duration::from_millis(60)).await;
    second.signal("STOP").await;
    hold.release();
    let moved = Instant::now();
    third.take_gateway(&live).await;
    crowd.hear_answer(&live, question).await;
    println!("answered {:?} after a freeze", moved.elapsed());
    second.signal("CONT").await;
    second.0.logged("another node now serves this account").await;
    second.take_gateway(&live).await;
    third.0.logged("another node now serves this account").await;
    let question = crowd.ask(&live, 2);
    crowd.hear_answer(&live, question).await;

    // A node without the gateway shows the chat, and reaches it through the other.
    let messages = "/api/v1/chats/10001/group-30003/messages";
    let shown = third.request(Method::GET, messages).await.send().await.unwrap().text().await.unwrap();
    assert!(shown.contains(&format!("Q{question}Q")), "{shown}");
    let post = third.request(Method::POST, messages).await.json(&json!({ "text": "from the other node" }));
    post.send().await.unwrap().error_for_status().unwrap();
    live.gateway.sent_containing("from the other node").await;

    crowd.talk(&live, 8, Duration::from_millis(8), Duration::from_millis(200)).await;
    server.crash();
    second.until_health(503).await;
    third.until_health(503).await;
    second.0.logged("the database is unavailable").await;
    let question = crowd.ask(&live, 2);
    server.resume();
    crowd.hear_answer(&live, question).await;
    second.until_health(200).await;
    third.until_health(200).await;

    crowd.audit(&live, unconfirmed).await;
    second.kill().await;
    third.kill().await;
}

#[tokio::test]
async fn a_node_that_has_lost_an_account_makes_its_gateway_dial_again() {
    let server = Postgres::start();
    let live = Live::prepare(&store_on(&server)).await;
    let first = Node::spawn(&live);
    let second = Node::spawn(&live);
    first.take_gateway(&live).await;
    live.gateway.whisper(USER, "在吗");
    live.gateway.next_sent().await;

    // As when a node that was frozen wakes and accepts a connection that the gateway has long given up.
    let stale = Gateway::new(BOT);
    stale.connect(&format!("ws://{}", second.0.address("ws://").await), GATEWAY_TOKEN).await;
    first.0.logged("another node now serves this account").await;
    stale.disconnect();

    live.model.push(Answer::text("还在"));
    live.gateway.whisper(USER, "还在吗");
    live.gateway.closed().await;
    first.take_gateway(&live).await;
    live.gateway.sent_containing("还在").await;
    first.kill().await;
    second.kill().await;
}
