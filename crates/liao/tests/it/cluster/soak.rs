//! A long run over many chats and all platforms, with faults, that watches the process's memory.

use std::time::{Duration, Instant};

use fastrand::Rng;
use liao::outcome::Outcome;
use liao_testkit::{
    bench::megabytes,
    gateway::Handling,
    knob,
    model::Answer,
    platforms::{FakePlatform, FakeQq, FakeSatori, FakeTelegram, Line},
};
use tokio::time::sleep;

use super::{
    crowd::{self, Crowd, SETTINGS},
    node::Node,
};
use crate::live::{GROUP, Live, USER};

const CHATS: i64 = 10_000;
const SAMPLES: u32 = 40;
/// For each sample, on each platform beside OneBot.
const MENTIONS: i64 = 50;
/// About 200 messages a second, half of them questions.
const GAP: Duration = Duration::from_millis(8);

fn script_faults(live: &Live, rng: &mut Rng) {
    let mut models = rng.fork();
    let mut sends = rng.fork();
    live.model.script(move |request| match models.u16(..1000) {
        0..10 => Answer::error(500, "the server had an error"),
        10..15 => Answer::error(429, "slow down"),
        15..20 => Answer::text("cut off").cut_off(),
        20 => Answer::hang(),
        _ => crowd::answer(request, &mut models),
    });
    live.gateway.script("send_msg", move |_| match sends.u16(..1000) {
        0..5 => Handling::Fail("refused".into()),
        5..10 => Handling::TimeOut,
        _ => Handling::Usual,
    });
}

#[tokio::test]
#[ignore = "takes 20 minutes"]
async fn memory_stays_flat() {
    let provider = "[[providers]]\nname = 'fake'\nbase_url = '{MODEL_URL}'\napi_key = 'sk-soak'\ntimeout_seconds = 5\n\
        retry_delay_ms = 20\nmodels = [{ name = 'actor' }, { name = 'helper' }]";
    let platforms: [&dyn FakePlatform; 3] =
        [&FakeQq::start().await, &FakeTelegram::start().await, &FakeSatori::start().await];
    let tables = platforms.map(|platform| platform.settings()).concat();
    let live = Live::prepare(&format!("{tables}{SETTINGS}\nchat.knowledge = ['faq']\n{provider}")).await;
    let live = live.file("knowledge/faq/help.md", "# 请问怎么办\n\n先重启，再看日志。");
    let mut crowd = Crowd::new(&live);
    script_faults(&live, &mut crowd.rng);
    let node = Node::spawn(&live);
    node.take_gateway(&live).await;
    // A platform keeps nothing for a bot that has never connected.
    for platform in platforms {
        node.accounts().await.until_connected(&platform.account()).await;
    }

    let start = Instant::now();
    let stretch = Duration::from_secs(knob("LIAO_SOAK_SECS", 1200)) / SAMPLES;
    let mut memory = Vec::new();
    for sample in 0..SAMPLES {
        for platform in platforms {
            (0..MENTIONS).for_each(|n| _ = platform.say(Line::mention(GROUP + n, USER + n, &crowd.next_question())));
        }
        let fault_time = (stretch / 4).min(Duration::from_secs(3));
        let fault = match sample % 4 {
            0 => {
                live.gateway.disconnect();
                platforms.iter().for_each(|platform| platform.drop_connection());
                sleep(fault_time).await;
                node.take_gateway(&live).await;
                "every connection drops"
            }
            1 => {
                live.gateway.set_reading(false);
                crowd.talk(&live, CHATS, GAP, fault_time).await;
                live.gateway.set_reading(true);
                "the gateway stops reading"
            }
            2 => {
                let lock = rusqlite::Connection::open(live.home().join("liao.db")).unwrap();
                lock.execute_batch("BEGIN IMMEDIATE").unwrap();
                crowd.talk(&live, CHATS, GAP, fault_time).await;
                "the database is locked"
            }
            _ => {
                (0..2000).for_each(|_| _ = live.gateway.chatter(GROUP, USER, "刷屏刷屏刷屏"));
                crowd.talk(&live, CHATS, GAP, fault_time).await;
                "one chat floods"
            }
        };
        crowd.talk(&live, CHATS, GAP, stretch - fault_time).await;
        crowd.listen(&live);
        let resident = megabytes(node.id(), "VmRSS:");
        memory.push(resident);
        println!("{:>5} s {resident:>6.1} MB {:>7} asked  {fault}", start.elapsed().as_secs(), crowd.asked);
    }

    for platform in platforms {
        println!("{}: {} posts", platform.account(), platform.ledger().posts().len());
        platform.ledger().posts().into_iter().for_each(|post| crowd.hear(post.text));
    }
    let told = |outcome: &Outcome| {
        matches!(outcome, Outcome::SendUnconfirmed | Outcome::SendFailed { .. } | Outcome::ProviderFailed { .. })
    };
    let (stored, unanswered) = crowd.audit(&live, told).await;
    let quarters: Vec<_> = memory.chunks(memory.len() / 4).map(|mb| mb.iter().sum::<f64>() / mb.len() as f64).collect();
    println!("{} asked, {stored} stored, {unanswered} closed by a fault; MB by quarter {quarters:.1?}", crowd.asked);
    assert_eq!(stored as u64, crowd.asked, "a mention is lost");
    assert!(quarters[3] < quarters[1] * 1.1, "memory grows");
    node.kill().await;
}
