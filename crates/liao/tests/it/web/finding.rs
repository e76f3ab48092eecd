//! Finding an old line, a chat or a person, and correcting what the bot keeps.

use std::time::Duration;

use liao_core::all::*;
use liao_testkit::model::Answer;
use serde_json::json;

use super::{
    CHAT, Client,
    browser::Browser,
    scene::{group, line, log},
};
use crate::live::{BOT, GROUP, Live, USER, WEB_TOKEN};

const WORDS: &str = ".tools input[type=search]";
const WANTED: &str = "red apple";

/// A week ago, one line had the very words. Many later ones have both in another order, and 250 chats are newer.
async fn with_history(now: Timestamp) -> Live {
    let mut live = Live::prepare("").await.start().await;
    let said = |number: u32| {
        let at = now - Duration::from_secs(8 * 24 * 3600) + Duration::from_secs(1800) * number;
        let (who, text) = match number {
            70 => ((USER + 1, "山风"), format!("a {WANTED} for you")),
            _ if number.is_multiple_of(3) => ((USER, "老周"), format!("the apple is red {number}")),
            _ => ((USER, "老周"), format!("line {number}")),
        };
        log(line(group(0), at, who, vec![Segment::text(text)], Outcome::NotAddressed), "爬山 100%")
    };
    let newer = |number: i64| {
        let at = now - Duration::from_secs(number as u64);
        log(line(group(number), at, (USER, "老周"), vec![Segment::text("hi")], Outcome::NotAddressed), "别的群 100")
    };
    live.app().store().commit(None, (0..330).map(said).chain((1..=250).map(newer)).collect()).await.unwrap();
    live.stop().await;
    live.spawn().await
}

fn top_of(text: &str) -> String {
    let bubbles = "[...document.querySelectorAll('.log .bubble')]";
    format!("Math.round({bubbles}.find((it) => it.textContent === {text:?}).getBoundingClientRect().top)")
}

#[tokio::test]
async fn an_old_line_is_found_and_opened_among_its_neighbours() {
    let now = Timestamp::now();
    let live = with_history(now).await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, "/chats").await;
    browser.fill(".heading input", "100%").await;
    browser.click("a.row:only-child:has-text('爬山')").await;

    browser.text(".log .message").await;
    browser.evaluate("document.querySelector('.log button').scrollIntoView()").await;
    let reading = browser.evaluate(&top_of("line 280")).await;
    browser.press("更早的消息").await;
    browser.text(".log .message:nth-child(100)").await;
    assert_eq!(browser.evaluate(&top_of("line 280")).await, reading);

    browser.fill(WORDS, WANTED).await;
    browser.key(WORDS, "Enter").await;
    assert_eq!(browser.text(".hits .bubble").await, "a red apple for you");
    assert_eq!(browser.text(".hits mark").await, "red");
    browser.press("更多结果").await;
    browser.text(".hits .message:nth-child(100)").await;
    browser.click(".hits .message:first-child >> text=查看上下文").await;
    browser.shows(".log .target", WANTED).await;
    browser.shows(".log .target + .message", "line 71").await;
    assert!((100..700).contains(&browser.evaluate(&top_of("line 71")).await.as_i64().unwrap()));
    browser.screenshot("in-context").await;
    browser.evaluate("document.querySelector('.log .actions').scrollIntoView()").await;
    let reading = browser.evaluate(&top_of("line 119")).await;
    browser.press("之后的消息").await;
    browser.text(".log .message:nth-child(150)").await;
    assert_eq!(browser.evaluate(&top_of("line 119")).await, reading);

    browser.press("回到结果").await;
    browser.press("筛选").await;
    let day = (now - Duration::from_secs(4 * 24 * 3600)).to_zoned_datetime(jiff::tz::TimeZone::system()).date();
    for end in 0..2 {
        browser.fill(&format!(".filters [type=date] >> nth={end}"), &day.to_string()).await;
    }
    browser.text(".hits .message:nth-child(16):last-child").await;
    browser.screenshot("hits").await;
    browser.press("回到聊天").await;
    browser.press("回到最新").await;
    browser.shows(".log .message:last-child", "line 329").await;
    browser.fill(".filters [list]", &(USER + 1).to_string()).await;
    browser.key(".filters [list]", "Enter").await;
    browser.shows(".hits .message:only-child", WANTED).await;
    browser.close().await;
}

#[tokio::test]
async fn a_note_names_its_subject_and_is_corrected_and_a_schedule_is_retimed() {
    let live = Live::prepare("").await.spawn().await;
    let client = Client::operator(&live);
    let errands = Answer::call("schedule", json!({ "when": "2h", "text": "出发" }))
        .and_call("remember", json!({ "about": USER, "text": "膝盖不好" }));
    live.model.push(errands).push(Answer::text("好"));
    live.gateway.group(GROUP, USER).at(BOT).text("记住我膝盖不好，两小时后叫我出发").with("sender.card", "老周").push();
    live.gateway.next_sent().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.visit(&live, CHAT).await;
    browser.shows(".entry small", "关于 老周").await;

    let note = "[aria-label='笔记']";
    browser.fill(note, "写错了").await;
    browser.key(note, "Escape").await;
    browser.holds(note, "膝盖不好").await;
    browser.fill(note, "膝盖好了").await;
    browser.key(note, "Enter").await;
    client.until(&format!("{CHAT}/notes"), "/0/text", "膝盖好了").await;

    let when = "[name=when]";
    browser.fill(when, "2020-01-01 08:00").await;
    browser.key(when, "Enter").await;
    browser.shows(".entry .warning", "这个时间已经过去了").await;
    for time in ["30 6 * * 6", "2099-03-01 08:00"] {
        browser.fill(when, &time.replace(':', "：")).await;
        browser.key(when, "Enter").await;
        client.until(&format!("{CHAT}/schedules"), "/0/when", time).await;
        browser.settled(when).await;
    }
    let schedule = &client.get(&format!("{CHAT}/schedules")).await[0];
    assert!(schedule["text"] == "出发" && schedule["cron"].is_null(), "{schedule}");
    browser.close().await;
}

#[tokio::test]
async fn a_link_straight_to_a_page_loads_under_130_kb() {
    const BYTES_LOADED: &str = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)";
    let live = with_history(Timestamp::now()).await;
    for page in ["/overview/30", "/chats", CHAT, "/playground", "/plugins", "/settings/models", "/setup"] {
        // A new browser has nothing in its cache.
        let mut browser = Browser::start("zh-CN");
        browser.visit(&live, page).await;
        browser.fill(".login input", WEB_TOKEN).await;
        browser.press("登录").await;
        browser.text(".menu").await;
        let bytes = browser.evaluate(BYTES_LOADED).await.as_u64().unwrap();
        assert!((20_000..130_000).contains(&bytes), "{page}: {bytes} bytes");
        browser.close().await;
    }
}
