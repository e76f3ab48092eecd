use super::*;

async fn take_back(sim: &Sim, id: &MessageId) {
    sim.event(PlatformEvent::TakenBack { chat: GROUP, id: id.clone() });
    sim.pass(secs(30)).await;
}

#[tokio::test(start_paused = true)]
async fn an_answered_message_leaves_everything_and_keeps_its_outcome() {
    for summarised in [false, true] {
        let sim = start().await;
        let note = Turn::call("remember", json!({ "about": 0, "text": format!("We meet on {SECRET}") }));
        let id = exchange(&sim, ZHOU, &format!("I live on {SECRET}"), [note, Turn::say(SECRET)]).await;
        sim.model.then([Turn::say(format!("Yes, {SECRET}"))]);
        sim.push(quoting(&sim, &id, "really?"));
        sim.pass(secs(70)).await;
        if summarised {
            summarise(&sim).await;
        }

        take_back(&sim, &id).await;

        assert_eq!(sim.outcome(&id).await, Outcome::Sent);
        assert_eq!(prompt(&sim).await.contains("really?"), !summarised);
        connect_remembering(&sim, GROUP.key).await;
        sim.push(quoting(&sim, &id, "what was it?"));
        assert_gone(&sim).await;
        if ON_QQ {
            assert!(result_of(&sim, "query_qq_message_id", json!({ "message_id": id })).await.contains("no message"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_was_shown_the_message_starts_again_without_it() {
    let sim = start().await;
    sim.model.then([Turn::say(SECRET).after(secs(9)), Turn::say("no idea")]);
    let id = sim.chat(ZHOU, SECRET);
    let question = sim.mention(LIN, "what did he say?");
    sim.pass(secs(4)).await;
    take_back(&sim, &id).await;
    assert_eq!(sim.sent(), ["no idea"]);
    assert_eq!(sim.outcome(&question).await, Outcome::Sent);
    assert_gone(&sim).await;
}

#[tokio::test(start_paused = true)]
async fn a_line_that_was_never_shown_disturbs_neither_the_run_nor_the_prompt() {
    let sim = start().await;
    sim.model.then([Turn::say("slowly").after(secs(9))]);
    sim.mention(LIN, "think hard");
    sim.pass(secs(4)).await;
    let before = sim.database.store().load_chat(&GROUP).await.unwrap().state.view_from;
    take_back(&sim, &sim.chat(ZHOU, SECRET)).await;
    assert_eq!((sim.sent(), sim.model.asked().len()), (vec!["slowly".to_owned()], 1));
    assert_eq!(sim.database.store().load_chat(&GROUP).await.unwrap().state.view_from, before);
    assert_gone(&sim).await;
}

#[tokio::test(start_paused = true)]
async fn a_message_that_only_the_gateway_had_is_not_fetched_again() {
    let sim = start().await;
    connect_remembering(&sim, GROUP.key).await;
    sim.model.then([Turn::say(SECRET)]);
    sim.push(quoting(&sim, &MessageId::number(7), "what is this?"));
    sim.pass(secs(30)).await;
    assert!(sim.model.last().text().contains(SECRET));
    take_back(&sim, &MessageId::number(7)).await;
    sim.push(quoting(&sim, &MessageId::number(7), "and again?"));
    assert_gone(&sim).await;
}

#[tokio::test(start_paused = true)]
async fn the_bots_own_message_leaves_too() {
    let sim = start().await;
    exchange(&sim, LIN, "say something", [Turn::say(SECRET)]).await;
    take_back(&sim, &sim.platform.posted()[0].id).await;
    assert!(prompt(&sim).await.contains("say something"));
    assert_gone(&sim).await;
}
