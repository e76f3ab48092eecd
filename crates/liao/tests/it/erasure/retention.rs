use super::*;

fn keep_for_a_day(sim: &Sim) {
    sim.configure(|settings| settings.limits.retention_days = 1);
}

#[tokio::test(start_paused = true)]
async fn expired_words_leave_with_all_that_was_made_from_them() {
    for way in ["line", "cold", "summary", "note", "recall", "crossed", "quote"] {
        let sim = start().await;
        keep_for_a_day(&sim);
        let note = Turn::call("remember", json!({ "about": 0, "text": format!("We meet on {SECRET}") }));
        let id = exchange(&sim, ZHOU, &format!("I live on {SECRET}"), (way == "note").then_some(note)).await;
        sim.pass(secs(DAY / 2)).await;
        match way {
            "summary" => summarise(&sim).await,
            "recall" => {
                let turns = [Turn::call("recall", json!({ "query": "live" })), Turn::say(SECRET)];
                exchange(&sim, LIN, "where?", turns).await;
            }
            "crossed" => {
                sim.model.then([Turn::call("recall", json!({ "query": "live" })), Turn::say(SECRET).after(secs(9))]);
                sim.mention(LIN, "where?");
                sim.pass(secs(5)).await;
                sim.chat(ADMIN, "a line that crosses the answer");
                sim.pass(secs(30)).await;
            }
            "quote" => _ = sim.push(quoting(&sim, &id, "really?")),
            "cold" => sim.restart().await,
            _ => {}
        }
        exchange(&sim, LIN, "a newer line", [Turn::say("ok")]).await;
        sim.pass(secs(DAY / 2 + 7200)).await;

        assert!(prompt(&sim).await.contains("a newer line"), "{way}");
        assert_gone(&sim).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_request_after_a_start_has_no_expired_words() {
    let sim = start().await;
    let note = Turn::call("remember", json!({ "about": 0, "text": format!("We meet on {SECRET}") }));
    exchange(&sim, ZHOU, &format!("I live on {SECRET}"), [note]).await;
    sim.chat(ZHOU, SECRET);
    sim.pass(secs(2 * DAY)).await;
    keep_for_a_day(&sim);
    sim.restart().await;
    assert_gone(&sim).await;
}

#[tokio::test(start_paused = true)]
async fn a_message_that_arrived_late_expires_by_when_it_was_written() {
    let sim = start().await;
    keep_for_a_day(&sim);
    let at = sim.clock.now() - secs(DAY - 1800);
    sim.push(Incoming { at, ..sim.incoming(GROUP, ZHOU, vec![Segment::text(SECRET)]) });
    assert!(prompt(&sim).await.contains(SECRET));
    sim.pass(secs(7200)).await;
    assert_gone(&sim).await;
}
