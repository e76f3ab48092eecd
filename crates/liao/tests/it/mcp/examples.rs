//! The plugins under `examples/plugins`, as they are.

use std::os::unix::fs::symlink;

use super::*;
use crate::live::{ADMIN, GROUP};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/plugins");
/// The limits and waits that users have.
const AS_SHIPPED: &str = "[limits]\nenable = true\n[chat]\ntyping.enable = true\n";
const PYTHON: (&str, &str) = (".venv", "venv");

/// A bot with a copy of an example, whose packages are those of the test tools.
async fn with_example(name: &str, toml: &str, (link, packages): (&str, &str)) -> Live {
    let live = Live::prepare(&format!("{ALLOW_ALL}{toml}")).await;
    for file in fs::read_dir(Path::new(EXAMPLES).join(name)).unwrap() {
        if let (file, Ok(content)) = (file.as_ref().unwrap(), fs::read(file.as_ref().unwrap().path())) {
            live.write(&format!("plugins/{name}/{}", file.file_name().display()), content);
        }
    }
    symlink(test_tool(packages), live.home().join("plugins").join(name).join(link)).unwrap();
    live.start().await
}

#[tokio::test]
async fn the_python_example() {
    let live = with_example("mood", "[plugins.mood]\ndefault = 'sleepy'", PYTHON).await;
    tool_appears(&live, "mood__set_mood").await;
    live.gateway.private(USER).segment("dice", json!({ "result": "5" })).push();
    live.gateway.next_sent().await;
    let request = live.model.last();
    assert!(request.system().contains("<mood>sleepy</mood>") && request.last_user().contains("a die that shows 5"));
    assert_eq!(request.tools().iter().filter(|tool| tool.starts_with("mood__")).count(), 1);

    let (result, request) = call_with_request(&live, "mood__set_mood", json!({ "mood": "grumpy" })).await;
    assert_eq!(result, ok("You are grumpy now."));
    assert!(request.system().contains("<mood>grumpy</mood>"));
}

#[test]
fn each_python_example_has_under_40_lines() {
    for name in ["checkin", "greeter", "guess", "digest", "mood"] {
        let source = fs::read_to_string(Path::new(EXAMPLES).join(name).join("main.py")).unwrap();
        assert!(source.lines().count() < 40, "{name}");
    }
}

#[tokio::test]
async fn the_javascript_example() {
    let toml = "[plugins.doorman]\nadvert_words = ['cheap']";
    let live = with_example("doorman", toml, ("node_modules", "node_modules")).await;
    tool_appears(&live, "doorman__advert_words").await;
    assert_eq!(live.obey(USER, "doorman__advert_words", json!({})).await, ok("cheap"));

    live.gateway.whisper(ADMIN, "cheap watches");
    live.model.push(Answer::text("Call 13812345678."));
    live.gateway.whisper(ADMIN, "what is the number?");
    assert_eq!(live.gateway.next_sent().await.text(), "Call 138····5678.");
    assert!(!live.model.last().text().contains("watches"));
    live.gateway.whisper(ADMIN, "/adverts");
    assert_eq!(live.gateway.next_sent().await.text(), "Last advert: cheap watches");
}

#[test]
fn the_everyday_plugins_have_under_40_lines_with_their_manifests() {
    for name in ["checkin", "greeter", "guess", "digest"] {
        let lines = |file| fs::read_to_string(Path::new(EXAMPLES).join(name).join(file)).unwrap().lines().count();
        assert!(lines("main.py") + lines("plugin.toml") < 40, "{name}");
    }
}

#[tokio::test]
async fn the_check_in_sends_a_card_once_a_day() {
    let live = with_example("checkin", &format!("{AS_SHIPPED}[bot]\ntime_zone = 'Etc/GMT+12'"), PYTHON).await;
    let check_in = async |user: i64, day: &str| {
        live.gateway.chatter(GROUP, user, "/checkin");
        let sent = live.gateway.next_sent().await;
        assert_eq!(sent.parts("at").next().unwrap()["qq"], user.to_string());
        assert!(sent.text().contains(day), "{sent:?}");
        sent.images()
    };
    let first = check_in(USER, "day 1!").await;
    assert!(first[0].starts_with(b"\x89PNG"));
    assert!(check_in(USER, "already").await.is_empty());
    assert_eq!(check_in(ADMIN, "day 1!").await, first);

    // There it is always a later day.
    live.edit("[bot]\ntime_zone = 'Etc/GMT-14'");
    live.app().reload().await.unwrap();
    assert_ne!(check_in(USER, "day 2!").await, first);
    assert!(live.model.requests().is_empty());
}

#[tokio::test]
async fn the_greeter_welcomes_a_newcomer_and_not_the_bot() {
    let live = with_example("greeter", &format!("{AS_SHIPPED}[plugins.greeter]\ngreeting = '欢迎'"), PYTHON).await;
    for person in [crate::live::BOT, USER] {
        live.gateway.notice("group_increase", json!({ "sub_type": "approve", "group_id": GROUP, "user_id": person }));
    }
    let sent = live.gateway.next_sent().await;
    assert_eq!((sent.text().trim(), &sent.parts("at").next().unwrap()["qq"]), ("欢迎", &json!(USER.to_string())));
}

#[tokio::test]
async fn the_guessing_game_takes_only_the_players_numbers_until_one_is_right() {
    let live = with_example("guess", AS_SHIPPED, PYTHON).await;
    assert!(ask(&live, "/guess").await.contains("from 1 to 100"));
    assert_eq!(ask(&live, "is it hard?").await, "ok");
    let mut range = 1..=100;
    loop {
        let middle = (range.start() + range.end()) / 2;
        range = match &*ask(&live, &middle.to_string()).await {
            "Higher." => middle + 1..=*range.end(),
            "Lower." => *range.start()..=middle - 1,
            right => break assert_eq!(right, format!("Right, it is {middle}!")),
        };
    }
    assert_eq!(live.model.requests().len(), 1);
    assert_eq!(ask(&live, "50").await, "ok");
}

#[tokio::test]
async fn the_digest_sums_up_the_day_at_nine_and_is_booked_to_the_plugin() {
    let hour = i32::from(liao::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).hour());
    let ahead = (21 - hour + 12).rem_euclid(24) - 12;
    let zone = format!("[bot]\ntime_zone = 'Etc/GMT{:+}'", -ahead);
    let toml = format!("{zone}\n[limits]\nenable = true\nmax_age_minutes = 180\n[plugins.digest]\ngroups = [{GROUP}]");
    let live = with_example("digest", &toml, PYTHON).await;
    live.gateway.chatter(GROUP + 1, USER, "another group's talk");
    live.gateway.chatter(GROUP, USER, "we hike on Sunday");
    let logged = async || (get::<Vec<Value>>(&live, "/chats").await.len() == 2).then_some(());
    eventually("the talk is logged", logged).await;
    live.model.push(Answer::text("A hike was planned."));

    let live = cron::restarted_after_a_day_off(live).await;
    let sent = live.gateway.next_sent().await;
    assert_eq!((sent.chat.to_string(), sent.text()), (format!("group-{GROUP}"), "A hike was planned.".into()));
    let [request] = &live.model.requests()[..] else { panic!("more than one call") };
    assert!(request.system().starts_with("Sum up") && request.tools().is_empty());
    assert!(request.last_user().ends_with("we hike on Sunday") && !request.text().contains("another group"));
    let usage = eventually("it is booked", async || get::<Vec<Value>>(&live, "/usage?by=task").await.pop()).await;
    assert_eq!(usage["key"], "plugin:digest");
}
