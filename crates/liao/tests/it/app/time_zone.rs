//! Which zone the bot lives in.

use liao_testkit::model::Answer;

use crate::live::{Live, USER};

#[tokio::test]
async fn a_chinese_bot_on_a_host_in_utc_keeps_beijing_time_and_the_model_is_told_the_zone() {
    let cases = [
        ("UTC", "", "Asia/Shanghai", 8),
        ("Etc/UTC", "", "Asia/Shanghai", 8),
        ("UTC0", "", "Asia/Shanghai", 8),
        ("Atlantic/Reykjavik", "", "Atlantic/Reykjavik", 0),
        ("Asia/Tokyo", "", "Asia/Tokyo", 9),
        ("JST-9", "", "UTC+09", 9),
        ("UTC", "bot.language = 'en'", "UTC", 0),
        ("UTC", "bot.time_zone = 'UTC'", "UTC", 0),
    ];
    for (host, settings, told, hours) in cases {
        let live = Live::prepare(&format!("chat.time_format = '%z'\n{settings}")).await.env("TZ", host).spawn().await;
        live.model.push(Answer::text("ok"));
        live.gateway.whisper(USER, "几点了");
        live.gateway.next_sent().await;
        let asked = format!("{:?}", live.model.last());
        assert!(asked.contains(&format!("[+{hours:02}00|")), "{host} {settings}: {asked}");
        assert!(asked.contains(&format!("Time zone: {told}.")), "{host} {settings}: {asked}");
    }
}

#[tokio::test]
async fn zones_are_known_that_the_hosts_database_lacks() {
    for (settings, told) in [("", "Asia/Shanghai"), ("bot.time_zone = 'Europe/Berlin'", "Europe/Berlin")] {
        // A folder with no zone at all would be passed over for the system's.
        let live = Live::prepare(settings).await.file("zoneinfo/Only", b"TZif");
        let zones = live.home().join("zoneinfo").display().to_string();
        let live = live.env("TZ", "UTC0").env("TZDIR", &zones).spawn().await;
        live.gateway.whisper(USER, "几点了");
        live.gateway.next_sent().await;
        assert!(format!("{:?}", live.model.last()).contains(told));
    }
}
