//! The one-time code of a start without an admin.

use reqwest::Method;
use serde_json::json;

use crate::live::{GROUP, Live, USER};

const OTHER: i64 = 20002;

async fn without_admin(settings: &str) -> (Live, String) {
    let live = Live::prepare(&format!("bot = {{ admins = [], language = 'en' }}\n{settings}")).await.spawn().await;
    let code = printed_code(&live).expect("a code is printed");
    (live, code)
}

fn printed_code(live: &Live) -> Option<String> {
    live.process().output().split_whitespace().find(|word| word.starts_with("liao-admin-")).map(str::to_owned)
}

async fn answer(live: &Live, user: i64, text: &str) -> String {
    live.gateway.whisper(user, text);
    live.gateway.next_sent().await.text()
}

async fn assert_not_stored(live: &mut Live, code: &str) {
    let secret = code.rsplit('-').next().unwrap();
    assert_eq!(live.stop().await.unwrap().matches(secret).count(), 1, "it is printed once, and never logged");
    let database = std::fs::read(live.home().join("liao.db")).unwrap();
    assert!(!String::from_utf8_lossy(&database).to_lowercase().contains(secret));
}

#[tokio::test]
async fn the_code_makes_one_admin_for_good_and_is_kept_nowhere() {
    let (mut live, code) = without_admin("").await;
    assert!(answer(&live, USER, "/mode companion").await.contains("one-time code"));
    assert!(answer(&live, USER, &code[..code.len() - 1]).await.contains("wrong"));
    assert!(answer(&live, USER, &format!("here: {} ", code.to_uppercase())).await.contains("now an admin"));
    assert!(answer(&live, OTHER, &code).await.contains("spent"));
    assert_eq!(answer(&live, OTHER, "/mode companion").await, "You may not use this command.");
    assert_eq!(live.settings()["bot"]["admins"], json!([USER]));
    assert!(live.model.requests().is_empty());
    answer(&live, USER, "hello").await;
    assert!(!format!("{:?}", live.model.requests()).to_lowercase().contains("liao-admin"));
    assert_not_stored(&mut live, &code).await;

    let live = live.spawn().await;
    assert_eq!(printed_code(&live), None);
    assert!(answer(&live, USER, "/mode companion").await.starts_with("Mode: companion"));
}

#[tokio::test]
async fn the_code_is_spent_in_a_group_and_from_outside_the_allow_lists_too() {
    for settings in ["", "limits.allow_users = [20002]"] {
        let (mut live, code) = without_admin(settings).await;
        live.gateway.chatter(GROUP, USER, &code);
        assert!(live.gateway.next_sent().await.text().contains("now an admin"), "{settings}");
        assert!(answer(&live, OTHER, &code).await.contains("spent"));
        assert_eq!(live.settings()["bot"]["admins"], json!([USER]));
        assert_not_stored(&mut live, &code).await;
    }
}

#[tokio::test]
async fn a_made_up_sender_or_the_code_of_an_earlier_start_makes_no_admin() {
    let (mut live, earlier) = without_admin("").await;
    live.stop().await;
    let live = live.spawn().await;
    assert!(answer(&live, OTHER, &earlier).await.contains("wrong"));

    let code = printed_code(&live).unwrap();
    let body = json!({ "sender": OTHER, "name": "Ann", "text": code });
    let posted = live.request(Method::POST, "/api/v1/playground/private-20002").json(&body).send().await.unwrap();
    assert!(posted.status().is_success(), "{:?}", posted.text().await);
    assert!(answer(&live, USER, &code).await.contains("now an admin"));
    assert_eq!(live.settings()["bot"]["admins"], json!([USER]));
}
