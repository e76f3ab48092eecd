//! When a chat is read, what that costs, and what a failing model does to it.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_stretch_is_read_once_in_a_lull_and_an_idle_chat_costs_nothing() {
    let sim = companion().await;
    sim.chat(LIN, "我对花生过敏");
    sim.pass(secs(LULL - 10)).await;
    sim.chat(ZHOU, "哈哈哈");
    sim.chat(ZHOU, "那换一家店");
    sim.pass(secs(LULL - 10)).await;
    assert_eq!(readings(&sim), [""; 0]);
    sim.pass(secs(20)).await;
    assert_eq!(readings(&sim), ["1 A: 我对花生过敏\n2 B: 那换一家店"]);

    sim.restart().await;
    sim.chat(ZHOU, "好的");
    sim.pass(secs(2 * DAY)).await;
    assert_eq!(readings(&sim).len(), 1);
    assert_eq!(learned(&sim).await, [ALLERGY]);
}

#[tokio::test(start_paused = true)]
async fn talk_that_a_crash_left_unread_is_read_without_another_line() {
    let sim = companion().await;
    sim.chat(LIN, "我对花生过敏");
    sim.pass(secs(30)).await;
    sim.restart().await;
    lull(&sim).await;
    assert_eq!(learned(&sim).await, [ALLERGY]);
    assert_eq!(readings(&sim).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_node_reads_only_the_chats_of_accounts_that_it_serves() {
    let sim = companion().await;
    sim.chat(LIN, "我对花生过敏");
    sim.pass(secs(30)).await;
    sim.disconnect();
    long_lull(&sim).await;
    assert_eq!(readings(&sim).len(), 0);
    sim.connect().await;
    lull(&sim).await;
    assert_eq!(learned(&sim).await, [ALLERGY]);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_never_pauses_is_read_in_a_few_large_stretches() {
    let sim = companion().await;
    sim.chat(LIN, "我对花生过敏");
    chatter(&sim, 0..3000).await;
    assert!(shown(&sim, GROUP, LIN, "点什么菜好").await.contains(ALLERGY));
    lull(&sim).await;
    let readings = readings(&sim);
    assert!(readings.len() <= 9, "{}", readings.len());
    let lines: Vec<_> =
        readings.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(": 第")).collect();
    let expected: Vec<_> = (0..3000).map(|number| format!("{number}句闲话")).collect();
    assert_eq!(lines.iter().map(|(_, text)| *text).collect::<Vec<_>>(), expected);
}

#[tokio::test(start_paused = true)]
async fn a_slow_group_is_read_without_a_lull_but_not_for_every_line() {
    for (gap, lines, most) in [(100, 36, 2), (180, 40, 8)] {
        let sim = companion().await;
        for number in 0..lines {
            sim.chat(LIN, &format!("第{number}句闲话"));
            sim.pass(secs(gap)).await;
        }
        assert!((1..=most).contains(&readings(&sim).len()), "{:?}", readings(&sim));
        long_lull(&sim).await;
        assert_eq!(readings(&sim).join("\n").lines().count(), lines);
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_said_before_learning_began_or_while_it_was_off_is_not_read() {
    let sim = Sim::as_shipped().await;
    sim.mention(LIN, "我以前住在北京");
    sim.pass(secs(10)).await;
    sim.load_built_in::<Memory>(json!({})).await;
    finds(&sim, &[]);
    long_lull(&sim).await;
    sim.options(|chat| chat.learn = false);
    sim.mention(LIN, "我后来住在天津");
    lull(&sim).await;
    sim.options(|chat| chat.learn = true);
    sim.mention(LIN, "我现在住在杭州");
    lull(&sim).await;
    assert_eq!(readings(&sim), ["1 A: 我现在住在杭州"]);
}

#[tokio::test(start_paused = true)]
async fn an_assistant_reads_only_what_it_is_told_even_once_it_is_a_companion() {
    let sim = assistant().await;
    sim.chat(ZHOU, "我住在杭州");
    sim.mention(LIN, "我对花生过敏");
    lull(&sim).await;
    sim.chat(ZHOU, "我养了一只猫");
    long_lull(&sim).await;
    sim.options(|chat| chat.mode = Mode::Companion);
    sim.chat(ZHOU, "我会弹琴");
    lull(&sim).await;
    assert_eq!(readings(&sim), ["1 A: 我对花生过敏", "1 A: 我会弹琴"]);
}

#[tokio::test(start_paused = true)]
async fn learning_is_booked_under_its_name_and_waits_when_its_share_is_spent() {
    let sim = companion().await;
    sim.configure(|settings| settings.limits.chat_daily_tokens = 30_000);
    chatter(&sim, 0..400).await;
    sim.chat(LIN, "我对花生过敏");
    long_lull(&sim).await;
    let query =
        UsageQuery { since: START.parse().unwrap(), chat: Some(GROUP), person: None, by: UsageBy::Task, limit: 9 };
    let rows = sim.bot().reports.usage(query).await.unwrap();
    let usage = rows.iter().find(|row| row.key == "learning").unwrap().usage;
    assert!((1500..=3000).contains(&(usage.input + usage.output)), "{usage:?}");
    assert_eq!(learned(&sim).await, [""; 0]);

    sim.pass(secs(DAY)).await;
    assert_eq!(learned(&sim).await, [ALLERGY]);
    assert_eq!(readings(&sim).join("\n").lines().count(), 401);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_cannot_be_read_or_an_outage_loses_nothing() {
    let outage = || Turn::fail(ModelError::Failed("502".into()));
    let troubles = [
        vec![Turn::say("小林对花生过敏。"), Turn::say(r#"[{"line":1,"fact":"对花"#)],
        vec![outage(), outage(), outage(), outage()],
        vec![Turn::say(format!(r#"[{{"line":1,"fact":"{ALLERGY}"}},{{"line":"#))],
    ];
    for turns in troubles {
        let sim = companion().await;
        let failures = turns.len();
        sim.model.then_for(Task::Learning, turns);
        sim.chat(LIN, "我对花生过敏");
        sim.pass(secs(DAY)).await;
        assert_eq!(learned(&sim).await, [ALLERGY]);
        assert_eq!(readings(&sim).len(), failures + 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_never_makes_sense_is_asked_three_times_across_restarts() {
    let sim = companion().await;
    sim.model.script(|_| Turn::say("大家聊了日常琐事。"));
    sim.chat(LIN, "我对花生过敏");
    for _ in 0..6 {
        lull(&sim).await;
        sim.restart().await;
    }
    sim.pass(secs(DAY)).await;
    assert_eq!(readings(&sim).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_line_that_a_filter_refuses_holds_up_only_its_neighbours() {
    let sim = companion().await;
    let items = [("我对花生过敏".to_owned(), json!({ "fact": ALLERGY }))];
    sim.model.script(move |asked| match asked.news().contains("第20句") {
        true => Turn::fail(ModelError::Filtered("no".into())),
        false => Turn::say(findings(asked, &items).to_string()),
    });
    chatter(&sim, 0..40).await;
    sim.chat(LIN, "我对花生过敏");
    sim.pass(secs(DAY)).await;
    assert_eq!(learned(&sim).await, [ALLERGY]);
    let accepted = readings(&sim).into_iter().filter(|text| !text.contains("第20句"));
    assert!(accepted.map(|text| text.lines().count()).sum::<usize>() >= 37);
    assert!(readings(&sim).len() < 25);
}
