//! Status 200 alone is no proof of delivery.

use liao_testkit::platforms::{FakeQq, FakeSatori, FakeTelegram, Mishap};

use super::*;
use crate::live::{GROUP, USER};

async fn check(fake: &dyn FakePlatform, answers: &[(Value, &str)]) {
    let live = start(fake, "").await;
    for (body, outcome) in answers {
        fake.ledger().push(Mishap::Refuse(200, body.clone()));
        let question = fake.say(Line::private(USER, "hello"));
        until_outcome(&live, &fake.account(), &format!("private-{}", fake.user(USER)), &question, outcome).await;
    }
    assert!(fake.ledger().posts().is_empty());
    assert_eq!(ask(&live, fake, Line::mention(GROUP, USER, "hello"), "hi").await.text, "hi");
}

#[tokio::test]
async fn qq_official() {
    let answers = [(json!({ "code": 40054003 }), "send_failed"), (json!({ "ret": -2 }), "send_unconfirmed")];
    check(&FakeQq::start().await, &answers).await;
}

#[tokio::test]
async fn telegram() {
    let blocked = json!({ "ok": false, "error_code": 403, "description": "Forbidden", "result": null });
    let answers = [(blocked, "send_failed"), (json!({ "ret": -2 }), "send_unconfirmed")];
    check(&FakeTelegram::start().await, &answers).await;
}

#[tokio::test]
async fn satori() {
    let answers = [(json!([]), "send_unconfirmed"), (json!({ "ret": -2 }), "send_unconfirmed")];
    check(&FakeSatori::start().await, &answers).await;
}
