//! A platform may deliver a message again long after the first time.

use std::time::Duration;

use liao_testkit::platforms::{FakeQq, FakeSatori, FakeTelegram};

use super::*;
use crate::live::{GROUP, USER};

async fn check(fake: &dyn FakePlatform) {
    let live = start(fake, "").await;
    let first = fake.say(Line::chatter(GROUP, USER, "one"));
    until_outcome(&live, &fake.account(), &fake.group(GROUP), &first, "not_addressed").await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_hours(6)).await;
    tokio::time::resume();

    fake.repeat(&first);
    fake.say(Line::chatter(GROUP, USER, "the last line"));
    let whole = async || {
        let lines = log(&live, &fake.account(), &fake.group(GROUP)).await;
        json!(lines).to_string().contains("the last line").then_some(lines)
    };
    assert_eq!(eventually("the last line is logged", whole).await.len(), 2);
}

#[tokio::test]
async fn qq_official() {
    check(&FakeQq::start().await).await;
}

#[tokio::test]
async fn telegram() {
    check(&FakeTelegram::start().await).await;
}

#[tokio::test]
async fn satori() {
    check(&FakeSatori::start().await).await;
}
