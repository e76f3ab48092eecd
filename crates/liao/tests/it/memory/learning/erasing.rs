//! What was learned goes with its words, or when somebody wants it gone, and stays gone.

use super::*;

async fn stored_values(sim: &Sim) -> String {
    format!("{:?}", sim.database.store().values("memory", "", 1000).await.unwrap())
}

#[tokio::test(start_paused = true)]
async fn an_erasure_reaches_a_fact_before_during_and_after_its_reading() {
    for wait in [30, LULL + 10, LULL + 100] {
        for way in ["take back", "/forget all", "/forget notes", "/memory off"] {
            let sim = companion().await;
            finds_after(
                &sim,
                60,
                &[("我对花生过敏", json!({ "fact": ALLERGY })), ("我会弹琴", json!({ "fact": "会弹琴" }))],
            );
            let id = sim.chat(LIN, "我对花生过敏");
            sim.chat(ZHOU, "我会弹琴");
            sim.pass(secs(wait)).await;
            match way {
                "take back" => sim.event(PlatformEvent::TakenBack { chat: GROUP, id }),
                command => drop(sim.chat(LIN, command)),
            }
            long_lull(&sim).await;
            assert_eq!(learned(&sim).await, ["会弹琴"], "{way} after {wait} s");
            assert!(!stored_values(&sim).await.contains("花生"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_was_made_from_a_fact_goes_with_its_source() {
    let sim = assistant().await;
    let id = sim.mention(LIN, "我对花生过敏");
    lull(&sim).await;
    sim.bot().chats.control(&GROUP, Control::Reset).await.unwrap();
    sim.model.then([Turn::say("别点带花生的")]);
    shown(&sim, GROUP, LIN, "吃什么").await;
    sim.event(PlatformEvent::TakenBack { chat: GROUP, id });
    sim.pass(secs(70)).await;
    shown(&sim, GROUP, LIN, "还有呢").await;
    assert!(!sim.model.asked_for(&Task::Actor).pop().unwrap().text().contains("花生"));
}

#[tokio::test(start_paused = true)]
async fn retention_takes_all_that_was_learned() {
    let sim = companion().await;
    sim.configure(|settings| settings.limits.retention_days = 1);
    let items =
        [json!({ "fact": ALLERGY }), json!({ "term": "花生", "meaning": "坏消息" }), json!({ "style": "爱聊花生" })];
    finds(&sim, &items.map(|item| ("我对花生过敏", item)));
    sim.chat(LIN, "我对花生过敏");
    sim.chat(ZHOU, "那换一家");
    lull(&sim).await;
    assert_eq!(learned(&sim).await.len(), 3);
    sim.pass(secs(DAY + 2 * 3600)).await;
    assert_eq!(learned(&sim).await, [""; 0]);
    assert!(!stored_values(&sim).await.contains("花生"));
}

#[tokio::test(start_paused = true)]
async fn a_fact_that_its_subject_forgets_does_not_come_back_in_other_words() {
    let sim = companion().await;
    sim.chat(LIN, "我对花生过敏");
    lull(&sim).await;
    let id = first_id(&sim).await;
    assert!(command(&sim, LIN, "/memory").await.contains(&format!("{id} {ALLERGY}")));
    assert!(!command(&sim, ZHOU, "/memory").await.contains(ALLERGY));
    assert!(command(&sim, ZHOU, &format!("/forget {id}")).await.contains("没有这样的笔记"));
    assert_eq!(command(&sim, LIN, &format!("/forget {id}")).await, "已删除。");
    assert_eq!(shown(&sim, GROUP, LIN, "吃什么").await, "");

    finds(&sim, &[("花生过敏", json!({ "fact": "花生过敏" })), ("对虾过敏", json!({ "fact": "对虾过敏" }))]);
    sim.chat(LIN, "别再提我花生过敏的事");
    sim.chat(LIN, "我对虾过敏");
    sim.restart().await;
    long_lull(&sim).await;
    assert_eq!(learned(&sim).await, ["对虾过敏"]);
}

#[tokio::test(start_paused = true)]
async fn a_note_that_is_forgotten_before_the_lull_is_not_learned_from_its_line() {
    let sim = assistant().await;
    sim.model.then([Turn::call("remember", json!({ "about": LIN, "text": "peanut allergy" }))]);
    shown(&sim, GROUP, LIN, "记住我对花生过敏").await;
    let id = notes_of(&sim, &GROUP).await.remove(0).id;
    command(&sim, LIN, &format!("/forget {id}")).await;
    long_lull(&sim).await;
    assert_eq!(learned(&sim).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_fact_that_the_operator_rewords_stays_so() {
    let sim = companion().await;
    sim.chat(LIN, "我对花生过敏");
    lull(&sim).await;
    assert!(shown(&sim, GROUP, LIN, "吃什么").await.contains(ALLERGY));
    let path = format!("notes/{}", first_id(&sim).await);
    sim.api("PUT", &GROUP, &path, json!({ "text": "花生和腰果都不能碰" })).await.unwrap();
    finds(
        &sim,
        &[
            ("我对花生过敏", json!({ "fact": ALLERGY })),
            ("爱吃腰果", json!({ "fact": "爱吃腰果", "replaces": "不能碰" })),
        ],
    );
    sim.chat(LIN, "我对花生过敏啊");
    sim.chat(LIN, "我爱吃腰果");
    lull(&sim).await;
    assert_eq!(learned(&sim).await, ["花生和腰果都不能碰", "爱吃腰果"]);
    assert!(shown(&sim, GROUP, LIN, "吃什么").await.contains("腰果都不能碰"));
}

#[tokio::test(start_paused = true)]
async fn what_another_node_erases_is_gone_from_the_next_run() {
    let sim = companion().await;
    sim.chat(LIN, "我对花生过敏");
    lull(&sim).await;
    assert!(shown(&sim, GROUP, LIN, "吃什么").await.contains(ALLERGY));
    let parts = liao_engine::EngineParts {
        settings: Settings::default(),
        store: sim.database.store(),
        models: std::sync::Arc::new(sim.model.clone()),
        host: bare_host(),
        clock: sim.clock,
        seed: None,
    };
    let other = liao_engine::Engine::start(parts);
    let memory = Memory::new(Default::default(), std::path::Path::new(".")).unwrap();
    other.plugins().load(std::sync::Arc::new(memory)).await.unwrap();
    let components = other.bot().registry.snapshot();
    let method = Method::DELETE;
    let (route, params) = components.route(&method, &format!("/chats/{GROUP}/notes/{}", first_id(&sim).await)).unwrap();
    route.call(&liao_core::routes::ApiRequest { method, params, ..Default::default() }).await.unwrap();
    assert_eq!(shown(&sim, GROUP, LIN, "吃什么").await, "");
    other.halt();
}

#[tokio::test(start_paused = true)]
async fn opting_out_erases_in_every_chat_and_holds_until_it_is_undone() {
    let sim = assistant().await;
    sim.mention(LIN, "我对花生过敏");
    sim.whisper(LIN, "我对花生过敏");
    lull(&sim).await;
    assert_eq!(entries(&sim, &private(LIN)).await.len(), 1);
    assert!(command(&sim, LIN, "/memory 关闭").await.contains("/memory on"));
    assert_eq!(entries(&sim, &private(LIN)).await.len() + learned(&sim).await.len(), 0);

    command(&sim, LIN, "/forget all").await;
    sim.restart().await;
    sim.model.then([Turn::call("remember", json!({ "about": LIN, "text": "住在杭州" }))]);
    sim.whisper(LIN, "我住在杭州");
    long_lull(&sim).await;
    assert_eq!(notes_of(&sim, &private(LIN)).await, []);
    assert!(command(&sim, LIN, "/memory").await.contains("/memory on"));
    sim.mention(LIN, "我养了一只猫");
    command(&sim, LIN, "/memory on").await;
    sim.mention(LIN, "我对花生过敏");
    lull(&sim).await;
    assert_eq!(readings(&sim)[2..], ["1 A: 我对花生过敏"]);
    assert_eq!(learned(&sim).await, [ALLERGY]);
}
