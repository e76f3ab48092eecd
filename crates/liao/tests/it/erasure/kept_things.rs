//! Notes and reminders go with the words that they were made from, and with no others.

use liao_plugins::schedules::Scheduling;

use super::*;

async fn with_schedules() -> Sim {
    let sim = start().await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim
}

/// The turns in which the model keeps `text` as a note and as an hourly reminder.
fn keeping(text: &str) -> [Turn; 2] {
    [
        Turn::call("remember", json!({ "about": 0, "text": text })),
        Turn::call("schedule", json!({ "when": "0 * * * *", "text": text })),
    ]
}

/// Whether a note has `text`, and whether a schedule has.
async fn is_kept(sim: &Sim, text: &str) -> [bool; 2] {
    // The call stays in the transcript, so it must not bring the secret back.
    let notes = result_of(sim, "recall", json!({ "query": text.replace(SECRET, "") })).await;
    let timers = sim.bot().timers.list(&GROUP).await.unwrap();
    [notes.contains(&format!("says {}: {text}", LIN.short())), format!("{timers:?}").contains(text)]
}

#[tokio::test(start_paused = true)]
async fn what_someone_else_kept_of_the_words_goes_with_them() {
    for way in ["overheard", "quoted answer", "quoted translation", "quoted original", "fired"] {
        for cause in CAUSES {
            let sim = with_schedules().await;
            let in_chinese = matches!(way, "quoted translation" | "quoted original");
            let id = sim.chat(ZHOU, &if in_chinese { "我住榆树街".into() } else { format!("I live on {SECRET}") });
            let mut quoted = id.clone();
            if matches!(way, "quoted answer" | "quoted translation") {
                sim.model.then([Turn::say(format!("He lives on {SECRET}"))]);
                match in_chinese {
                    true => sim.push(quoting(&sim, &id, "in English?")),
                    false => sim.mention(LIN, "where?"),
                };
                sim.pass(secs(70)).await;
                quoted = sim.platform.posted().pop().unwrap().id;
            }
            let text = format!("Go to {SECRET}");
            sim.model.then(keeping(&text));
            match way.starts_with("quoted") {
                true => sim.push(quoting(&sim, &quoted, "keep that and remind me")),
                false => sim.mention(LIN, "keep that and remind me"),
            };
            sim.pass(secs(70)).await;
            assert_eq!(is_kept(&sim, &text).await, [true, true], "{way}");
            if way == "fired" {
                reset(&sim).await;
                sim.pass(secs(3600)).await;
                exchange(&sim, LIN, "what is due?", [Turn::call("list_schedules", json!({})), Turn::say(SECRET)]).await;
            }

            erase_zhous(&sim, &id, cause).await;

            assert_eq!(is_kept(&sim, &text).await, [false, false], "{way} {cause:?}");
            assert_gone(&sim).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_request_for_a_note_points_at_the_line_before() {
    for said in [format!("I live on {SECRET}"), "我住榆树街".into()] {
        let sim = start().await;
        let id = exchange(&sim, ZHOU, &said, []).await;
        let note = Turn::call("remember", json!({ "about": ZHOU.short(), "text": format!("lives on {SECRET}") }));
        exchange(&sim, ZHOU, "记住", [note]).await;
        erase_zhous(&sim, &id, ErasedBy::TakeBack).await;
        assert_gone(&sim).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_bystanders_erasure_spares_notes_and_reminders_though_their_request_quotes_an_answer_that_goes() {
    for (request, text) in [("记下周五订位子，每小时提醒", "周五订位子"), ("记下第二个，每小时提醒", "去城南吃烧烤")]
    {
        for cause in CAUSES {
            let sim = with_schedules().await;
            let id = sim.chat(ZHOU, "打错字了");
            exchange(&sim, LIN, "聚餐吃什么", [Turn::say("可以吃火锅，也可以去城南吃烧烤")]).await;
            sim.model.then(keeping(text));
            sim.push(quoting(&sim, &sim.platform.posted()[0].id, request));
            sim.pass(secs(70)).await;

            erase_zhous(&sim, &id, cause).await;

            assert_eq!(is_kept(&sim, text).await, [true, true], "{text} {cause:?}");
        }
    }
}
