//! `liao doctor`.

use liao_testkit::{gateway::Handling, model::Answer};
use serde_json::{Value, json};

use crate::live::{API_KEY, BOT, Live, USER, eventually};

/// The exit status, and each check's state by name.
async fn doctor(live: &Live, args: &[&str]) -> (bool, Value) {
    let output = live.cli(&[&["doctor", "--json"], args].concat()).await;
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["ok"], output.success);
    let checks = report["checks"].as_array().unwrap().iter();
    assert!(checks.clone().all(|check| check["state"] == "ok" || check["fix"].is_string()), "{report}");
    let states = checks.filter(|check| check["check"] != "sandbox" && check["check"] != "fonts");
    (output.success, states.map(|check| (check["check"].as_str().unwrap(), check["state"].clone())).collect())
}

async fn running() -> Live {
    let live = Live::prepare("").await.seeing().start().await;
    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    live
}

#[tokio::test]
async fn a_working_bot_passes_every_check() {
    let live = running().await;
    live.gateway.heartbeat(true);
    live.gateway.whisper(USER, "hello");
    live.gateway.next_sent().await;
    live.model.script(|request| match (request.tools().first(), request.media().first()) {
        (Some(tool), _) => Answer::call(tool, json!({ "city": "Paris" })),
        (_, Some(_)) => Answer::text("Red."),
        _ => Answer::text("OK").usage(2000, 1024, 1),
    });
    let checks = [
        "settings",
        "store",
        "model fake/actor",
        "model fake/actor images",
        "model fake/actor tools",
        "model fake/actor cache",
        "bot",
        "gateway 10001",
        "login 10001",
        "sending 10001",
    ];
    assert_eq!(doctor(&live, &[]).await, (true, checks.into_iter().map(|check| (check, "ok")).collect()));
}

#[tokio::test]
async fn being_connected_logged_in_and_able_to_send_are_told_apart() {
    let live = running().await;
    let state_becomes = async |link: &str, wanted: &str| {
        let look =
            async || Some(doctor(&live, &["--skip-models"]).await).filter(|it| it.1[format!("{link} {BOT}")] == wanted);
        eventually("doctor sees it", look).await
    };
    assert!(state_becomes("sending", "warn").await.0);
    live.gateway.script("send_msg", |_| Handling::Fail("restricted".into()));
    live.model.push(Answer::text("one\n\ntwo\n\nthree"));
    live.gateway.whisper(USER, "hello");
    assert_ne!(state_becomes("sending", "fail").await.1["login 10001"], "fail");
    live.gateway.heartbeat(false);
    let (passed, states) = state_becomes("login", "fail").await;
    assert!(!passed && states["gateway 10001"] == "ok");
    live.gateway.disconnect();
    state_becomes("gateway", "fail").await;
    assert_eq!(live.model.requests().len(), 1);
}

#[tokio::test]
async fn each_broken_link_names_its_fix() {
    let mut live = running().await;
    live.edit("plugins.mcp.servers.gone.command = 'no-such-program'");
    let look = async || (doctor(&live, &["--skip-models"]).await.1["plugin mcp"] == "fail").then_some(());
    eventually("doctor sees the server fail", look).await;
    let (_, states) = doctor(&live, &[]).await;
    let abilities = ["images", "tools", "cache"].map(|ability| &states[format!("model fake/actor {ability}")]);
    assert_eq!(abilities, ["fail", "fail", "warn"]);

    live.stop().await;
    live.edit("web.listen = '127.0.0.1:0'");
    live.model.script(|_| Answer::error(401, &format!("Incorrect API key: {API_KEY}")));
    let output = live.cli(&["doctor"]).await;
    for said in ["FAIL  model fake/actor", "check `api_key`", "FAIL  bot", "`liao run`"] {
        assert!(!output.success && output.stdout.contains(said) && !output.stdout.contains(API_KEY), "{output:?}");
    }
    live.write("liao.toml", "[chat");
    assert_eq!(doctor(&live, &[]).await, (false, json!({ "settings": "fail" })));
}
