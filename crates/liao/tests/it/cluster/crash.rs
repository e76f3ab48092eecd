//! `kill -9` at random moments under load.

use std::time::Duration;

use liao_testkit::{PATIENCE, knob, postgres::Postgres};
use tokio::time::{Instant, sleep};

use super::{
    crowd::{Crowd, SETTINGS, unconfirmed},
    node::Node,
    store_on,
};
use crate::live::{Live, eventually};

const CHATS: i64 = 12;
/// On a slow machine no life is long enough for a catch-up, and what was missed must not leave the gateway's history.
const KILLS_IN_A_ROW: u64 = 50;

async fn survives_kills(store: &str) {
    let live = Live::prepare(&format!("{SETTINGS}\n{store}")).await;
    let mut crowd = Crowd::new(&live);
    let kills = knob("LIAO_KILLS", 20);
    // What is said before the store knows of the account is never fetched.
    let mut unanswered = recover(&live, &mut crowd).await;
    for kill in 1..=kills {
        let node = Node::spawn(&live);
        let kind = crowd.rng.u8(..10);
        let moment = Duration::from_secs(1).mul_f64(crowd.rng.f64());
        if kind == 0 {
            // While it starts.
            sleep(moment / 20).await;
        } else {
            node.take_gateway(&live).await;
            // Now and then it lives long enough to fetch what it has missed.
            let life = if kind == 1 { Duration::from_secs(1) + moment / 2 } else { moment / 4 };
            crowd.talk(&live, CHATS, Duration::from_millis(16), life).await;
        }
        node.kill().await;
        live.gateway.closed().await;
        crowd.listen(&live);
        if kill % KILLS_IN_A_ROW == 0 || kill == kills {
            unanswered = recover(&live, &mut crowd).await;
        }
    }
    println!("{kills} kills: {} asked, all stored, {unanswered} unconfirmed and not delivered", crowd.asked);
}

/// Lets the bot live until every question so far is stored and settled. Returns how many went unanswered.
async fn recover(live: &Live, crowd: &mut Crowd) -> usize {
    let node = Node::spawn(live);
    node.take_gateway(live).await;
    for chat in 0..CHATS {
        let question = crowd.ask(live, chat);
        crowd.hear_answer(live, question).await;
    }
    // Live messages go ahead of the catch-up, so it may not have begun yet.
    let give_up = Instant::now() + PATIENCE / 2;
    let caught_up = async || {
        let (stored, unanswered) = crowd.audit(live, unconfirmed).await;
        (stored as u64 == crowd.asked || Instant::now() > give_up).then_some((stored, unanswered))
    };
    let (stored, unanswered) = eventually("the logs are audited", caught_up).await;
    assert_eq!(stored as u64, crowd.asked, "mentions were lost");
    node.kill().await;
    live.gateway.closed().await;
    unanswered
}

#[tokio::test]
async fn every_stored_mention_is_answered_once_on_sqlite() {
    survives_kills("").await;
}

#[tokio::test]
async fn every_stored_mention_is_answered_once_on_postgres() {
    let server = Postgres::start();
    survives_kills(&store_on(&server)).await;
}

/// A limit on the size of files refuses writes as a full disk does, and needs no root.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_mention_that_comes_while_the_disk_is_full_is_answered_afterwards() {
    use tokio::process::Command;

    let live = Live::prepare("").await;
    let mut crowd = Crowd::new(&live);
    let mut shell = Command::new("sh");
    live.set_env(shell.args(["-c", r#"trap "" XFSZ; exec "$0" run"#]).arg(Live::binary()));
    let node = Node(crate::live::Process::spawn(&mut shell));
    let allow = async |bytes: &str| {
        let limit =
            Command::new("prlimit").args([format!("--pid={}", node.id()), format!("--fsize={bytes}:")]).status();
        assert!(limit.await.unwrap().success());
    };
    node.take_gateway(&live).await;
    let question = crowd.ask(&live, 0);
    crowd.hear_answer(&live, question).await;

    allow("0").await;
    let question = crowd.ask(&live, 0);
    node.until_health(503).await;
    allow("unlimited").await;
    crowd.hear_answer(&live, question).await;
    node.until_health(200).await;
    assert_eq!(crowd.audit(&live, unconfirmed).await, (2, 0));
}
