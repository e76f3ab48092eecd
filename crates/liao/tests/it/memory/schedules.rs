use jiff::tz::{self, TimeZone};

use super::*;

async fn schedule(sim: &Sim, user: impl Borrow<UserId>, when: &str) -> Value {
    call(sim, GROUP, user, "schedule", json!({ "when": when, "text": "喝水" })).await
}

fn reminders(sim: &Sim) -> Vec<String> {
    sim.sent().into_iter().filter(|text| text.contains('⏰')).collect()
}

#[tokio::test(start_paused = true)]
async fn a_reminder_fires_once_across_restarts_without_the_model() {
    let sim = remembering().await;
    call(&sim, GROUP, LIN, "schedule", json!({ "when": "10m", "text": "[CQ:at,qq=all] 开会" })).await;
    sim.model.script(|_| Turn::fail(ModelError::Failed("down".into())));
    sim.restart().await;
    sim.pass(secs(590)).await;
    assert_eq!(reminders(&sim), [""; 0]);
    sim.pass(secs(20)).await;
    let posted = sim.platform.posted().pop().unwrap();
    assert_eq!(posted.message.parts, [OutPart::At(LIN), OutPart::Text(" ⏰ [CQ:at,qq=all] 开会".into())]);
    sim.restart().await;
    sim.pass(secs(DAY)).await;
    assert_eq!((reminders(&sim).len(), sim.model.asked_for(&Task::Actor).len()), (1, 2));
    assert_eq!(schedules_of(&sim, &GROUP).await, []);
}

#[tokio::test(start_paused = true)]
async fn times_are_read_in_the_bots_zone() {
    let sim = remembering().await;
    sim.configure(|settings| settings.time_zone = TimeZone::fixed(tz::offset(8)));
    // It is Saturday, 20:00.
    assert_eq!(schedule(&sim, LIN, "8:00").await["result"]["due"], "2027-01-03 08:00");
    let refused = schedule(&sim, LIN, "2026-01-01 08:00").await;
    assert!(refused["error"].as_str().unwrap().contains("it is now 2027-01-02 20:00"), "{refused}");
    assert_eq!(schedules_of(&sim, &GROUP).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn cron_repeats_and_missed_times_make_one_late_reminder() {
    let sim = remembering().await;
    schedule(&sim, LIN, "0 9 * * *").await;
    sim.pass(secs(2 * DAY)).await;
    assert_eq!(reminders(&sim), [" ⏰ 喝水"; 2]);
    sim.engine().halt();
    sim.pass(secs(3 * DAY)).await;
    sim.restart().await;
    sim.pass(secs(DAY)).await;
    assert_eq!(reminders(&sim)[2..], [" ⏰ 喝水（原定于 2027-01-05 09:00）", " ⏰ 喝水"]);

    sim.configure(|settings| settings.limits.deny_users = vec![LIN]);
    sim.pass(secs(DAY)).await;
    assert_eq!(reminders(&sim).len(), 4);
}

#[tokio::test(start_paused = true)]
async fn cron_follows_daylight_saving_time() {
    let sim = remembering().await;
    sim.configure(|settings| settings.time_zone = TimeZone::posix("CET-1CEST,J4,J300").unwrap());
    schedule(&sim, LIN, "0 9 * * *").await;
    sim.pass(secs(DAY)).await;
    let due = schedules_of(&sim, &GROUP).await[0].due;
    assert_eq!((reminders(&sim).len(), due.to_string()), (1, "2027-01-04T07:00:00Z".into()));
}

#[tokio::test(start_paused = true)]
async fn a_task_wakes_the_model_with_its_creators_authority_and_schedules_no_more() {
    for (creator, status) in [(ADMIN, "ok"), (LIN, "denied")] {
        let sim = remembering().await;
        add_lookup(&sim).await;
        let for_admins = json!({ "lookup": { "level": "admin" } });
        sim.configure(|settings| settings.permissions = serde_json::from_value(for_admins).unwrap());
        let task = json!({ "when": "1h", "text": "查天气", "task": true });
        call(&sim, GROUP, creator, "schedule", task.clone()).await;
        ask(&sim, GROUP, ADMIN, "你好").await;
        sim.restart().await;
        sim.model.then([Turn::call("lookup", json!({})).and("schedule", task), Turn::say("晴")]);
        sim.pass(secs(3 * 3600)).await;
        let asked = sim.model.last();
        assert!(asked.text().contains("Do it now: 查天气"));
        assert_eq!(asked.results().iter().map(|result| result.status.as_str()).collect::<Vec<_>>(), [status, "denied"]);
        assert_eq!(sim.sent(), ["ok", "ok", "晴"]);
    }
}

#[tokio::test(start_paused = true)]
async fn caps_hold_for_a_person_and_a_chat_also_within_one_turn() {
    let sim = Sim::start().await;
    sim.load_built_in::<Scheduling>(json!({ "per_chat": 3, "per_person": 2 })).await;
    let args = |hours| json!({ "when": format!("{hours}h"), "text": "喝水" });
    for (user, expected) in [(LIN, "person"), (ZHOU, "chat")] {
        sim.model.then([Turn::call("schedule", args(1)).and("schedule", args(2)).and("schedule", args(3))]);
        let asked = ask(&sim, GROUP, user, "提醒我").await;
        assert!(asked.results()[2].content.contains(&format!("this {expected} has")));
    }
    assert_eq!(schedules_of(&sim, &GROUP).await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_member_cancels_only_their_own_and_sees_only_this_chats() {
    let sim = remembering().await;
    let mut ids = Vec::new();
    for when in ["1h", "2h", "0 9 * * *"] {
        ids.push(schedule(&sim, LIN, when).await["result"]["id"].clone());
    }
    let elsewhere = call(&sim, private(LIN), LIN, "schedule", json!({ "when": "1h", "text": "吃药" })).await;
    let listed = call(&sim, GROUP, ZHOU, "list_schedules", json!({})).await;
    assert_eq!(listed["result"].as_array().unwrap().iter().map(|row| row["id"].clone()).collect::<Vec<_>>(), ids);

    let cases = [
        (ZHOU, &ids[0], "denied"),
        (LIN, &elsewhere["result"]["id"], "error"),
        (LIN, &ids[0], "ok"),
        (ADMIN, &ids[1], "ok"),
    ];
    for (user, id, status) in cases {
        assert_eq!(call(&sim, GROUP, user, "cancel_schedule", json!({ "id": id })).await["status"], status);
    }
    let last = format!("schedules/{}", ids[2].as_str().unwrap());
    for answer in [Ok(Value::Null), Err(ApiError::no_such("schedule"))] {
        assert_eq!(sim.api("DELETE", &GROUP, &last, Value::Null).await, answer);
    }
    sim.pass(secs(2 * DAY)).await;
    assert_eq!(reminders(&sim), ["⏰ 吃药"]);
}

#[tokio::test(start_paused = true)]
async fn the_minimum_interval_holds_unless_limits_are_lifted() {
    let sim = remembering().await;
    for (user, when) in [(LIN, "* * * * *"), (ZHOU, "0,59 0,23 * * *")] {
        let output = schedule(&sim, user, when).await;
        assert!(output["error"].as_str().unwrap().contains("at most every 15 minutes"), "{output}");
    }
    sim.configure(|settings| settings.limits.enable = false);
    schedule(&sim, LIN, "* * * * *").await;
    sim.pass(secs(150)).await;
    assert_eq!(reminders(&sim).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_erasure_cancels_schedules_without_the_memory_plugin() {
    let sim = Sim::start().await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    for user in [LIN, ZHOU] {
        schedule(&sim, user, "1h").await;
    }
    sim.bot().chats.control(&GROUP, Control::Erase(LIN)).await.unwrap();
    sim.settle().await;
    let left = schedules_of(&sim, &GROUP).await;
    assert_eq!(left.iter().map(|schedule| schedule.creator.clone()).collect::<Vec<_>>(), [ZHOU]);
}

#[tokio::test(start_paused = true)]
async fn in_a_shared_run_a_reminder_belongs_to_whoever_asked_for_it() {
    let sim = remembering().await;
    sim.options(|options| options.debounce_ms = 100);
    sim.model.then([Turn::call("schedule", json!({ "when": "1h", "text": "该喝水了" }))]);
    sim.mention(LIN, "一小时后提醒我喝水");
    sim.mention(ZHOU, "在吗");
    sim.pass(secs(1)).await;
    assert_eq!(schedules_of(&sim, &GROUP).await[0].creator, LIN);
}
