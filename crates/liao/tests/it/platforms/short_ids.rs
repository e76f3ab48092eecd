//! What a model reads and writes on a platform whose ids are long text.

use liao_core::all::*;
use liao_onebot::qq_tools::QqTools;
use liao_plugins::{actions::Actions, memory::Memory, schedules::Scheduling};
use serde_json::json;

use crate::forum::sim::*;

async fn companion() -> Sim {
    let sim = Sim::start().await;
    sim.load_built_in::<Actions>(json!({})).await;
    sim.load_built_in::<Memory>(json!({})).await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim.load_built_in::<QqTools>(json!({})).await;
    sim.options(|chat| {
        chat.mode = Mode::Companion;
        chat.enable_programmatic_controller = false;
    });
    sim.model.script(|_| Turn::call("pass_and_wait", json!({})));
    sim
}

#[tokio::test(start_paused = true)]
async fn the_model_reads_only_short_ids_and_nothing_of_qq() {
    let sim = companion().await;
    let line = sim.chat(ZHOU, "I like tea");
    sim.pass(secs(10)).await;
    sim.platform.fail_next(PlatformError::Unconfirmed("timeout".into()));
    sim.model.then([
        Turn::call("remember", json!({ "about": LIN.short(), "text": "likes coffee" }))
            .and("schedule", json!({ "when": "1m", "text": "brew", "task": true })),
        Turn::call("recall", json!({ "query": "tea", "speaker": ZHOU.short() }))
            .and("send_text", json!({ "content": "hi" })),
    ]);
    let quote = Segment::Quote(Quote { id: line.clone(), original: None });
    let segments = vec![quote, at_bot(), Segment::At { user: ZHOU, name: None }, Segment::text(" coffee for me")];
    sim.push(sim.incoming(GROUP, LIN, segments));
    sim.pass(secs(120)).await;
    sim.whisper(ADMIN, "hello");
    sim.settle().await;

    let results: Vec<_> = sim.model.asked_for(&Task::Actor)[2].results().into_iter().cloned().collect();
    assert!(results[0].content.contains("I like tea"), "{results:?}");
    let long_ids = [BOT.native().into_owned(), ADMIN.native().into(), LIN.native().into(), ZHOU.native().into()];
    for asked in sim.model.asked() {
        let tools = asked.tools.iter().map(|tool| format!("{} {} {}", tool.name, tool.description, tool.parameters));
        let shown = tools.chain([asked.text()]).collect::<Vec<_>>().join("\n");
        assert!(!shown.to_lowercase().contains("qq"), "{shown}");
        assert!(!shown.contains("forum:") && !shown.contains(&line.to_string()), "{shown}");
        assert!(long_ids.iter().all(|id| !shown.contains(id)), "{shown}");
    }
    assert!(sim.model.last().system.contains("Forum"));
}

#[tokio::test(start_paused = true)]
async fn the_ids_of_a_speakers_line_serve_for_at_and_reply_to() {
    let sim = companion().await;
    sim.model.script(|asked| {
        let news = asked.news();
        let header = news.lines().find_map(|line| line.strip_suffix("] first")).unwrap();
        let [_, _, speaker, _, message] = header.split('|').collect::<Vec<_>>()[..] else { panic!("{header}") };
        Turn::call("send_text", json!({ "content": "hi", "at": speaker, "reply_to": message }))
    });
    let line = sim.chat(ZHOU, "first");
    sim.mention(LIN, "answer him");
    sim.settle().await;
    assert_eq!(sim.platform.posted()[0].message, Outgoing::text("hi").replying_to(Some(line)).mentioning(Some(ZHOU)));
}

#[tokio::test(start_paused = true)]
async fn an_id_from_another_chat_names_nobody_and_nothing() {
    let sim = companion().await;
    sim.whisper(ZHOU, "one");
    let elsewhere = sim.whisper(ZHOU, "two");
    sim.settle().await;
    sim.model.then([Turn::call("send_text", json!({ "content": "at", "at": ZHOU.short() }))
        .and("send_text", json!({ "content": "quote", "reply_to": elsewhere.short() }))]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.model.last().results()[0].status, ToolStatus::Error);
    let messages: Vec<_> = sim.platform.posted().into_iter().map(|posted| posted.message).collect();
    assert_eq!(messages, [Outgoing::text("quote")]);
}
