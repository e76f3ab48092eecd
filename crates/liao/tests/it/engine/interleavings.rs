//! Random interleavings of messages, timers, failures and restarts.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use fastrand::Rng;
use liao_core::all::*;
use liao_plugins::{actions::Actions, agents::SubAgents};
use serde_json::json;

use super::{Probe, sim::*, verdict};

/// The marks of the questions that the model has been shown and, as far as it can tell, has not answered.
fn open_marks(asked: &Asked) -> Vec<String> {
    let mut open = Vec::new();
    let mut answers = Vec::<(String, String)>::new();
    let marks = |text: &str| text.split('§').skip(1).step_by(2).map(|mark| format!("§{mark}§")).collect::<Vec<_>>();
    for entry in &asked.history {
        match &**entry {
            Entry::User(parts) => open.extend(parts.iter().filter_map(Part::text).flat_map(marks)),
            Entry::Assistant(said) => {
                open.retain(|mark| !said.text.contains(mark));
                answers = said.calls.iter().map(|call| (call.id.clone(), call.arguments.clone())).collect();
            }
            Entry::ToolResult(result) if result.status == ToolStatus::Ok => {
                open.retain(|mark| {
                    !answers.iter().any(|(id, arguments)| *id == result.call_id && arguments.contains(mark))
                });
            }
            Entry::ToolResult(_) => {}
        }
    }
    open
}

/// A model that answers what is open, and on the way dawdles, fails, looks things up, waits, rests and delegates.
fn capricious(asked: &Asked, rng: &mut Rng) -> Turn {
    let answer = open_marks(asked).concat();
    let turn = match (&asked.task, rng.u8(..20)) {
        (_, 0) => Turn::fail(ModelError::Failed("down".into())),
        (Task::Gate, roll) => verdict(roll % 2 == 0),
        (Task::Worker, _) => Turn::say("result"),
        (_, 1..=3) => Turn::call("look", json!({ "seconds": rng.u8(..4) })),
        (_, 4) => Turn::call("create_agent", json!({ "name": format!("a{}", rng.u8(..)), "system_prompt": "work" })),
        (_, 5) => Turn::call("nonesuch", json!("{")),
        _ if !asked.tool_names().contains(&"send_text") => Turn::say(format!("{answer}好\n\n第二段")),
        (_, roll) => {
            let turn =
                if answer.is_empty() { Turn::say("") } else { Turn::call("send_text", json!({ "content": answer })) };
            match roll {
                6..=8 => turn.and("pass_and_wait", json!({ "seconds": rng.u8(1..20) })),
                9 => turn.and("stop_conversation", json!({ "minutes": 0.2 })),
                _ => turn.and("pass_and_wait", json!({})),
            }
        }
    };
    turn.after(Duration::from_millis(rng.u64(..2500)))
}

async fn play(seed: u64) {
    let sim = Sim::start().await;
    let mut rng = Rng::with_seed(seed);
    sim.load_built_in::<Actions>(json!({})).await;
    sim.load_built_in::<SubAgents>(json!({})).await;
    Probe::for_anyone(&sim, "look").await;
    sim.options(|chat| {
        chat.mode = if seed.is_multiple_of(2) { Mode::Companion } else { Mode::Assistant };
        chat.debounce_ms = rng.u64(..2) * 800;
        chat.typing.enable = rng.bool();
        chat.enable_cooldown = rng.bool();
        chat.enable_action_suspend = rng.bool();
        chat.enable_sub_agent_collaboration = true;
    });
    let model_rng = Arc::new(Mutex::new(rng.fork()));
    sim.model.script(move |asked| capricious(asked, &mut model_rng.lock().unwrap()));
    sim.platform.confirm_after(Duration::from_millis(300));

    let mut questions = Vec::new();
    for n in 0..80 {
        let (chat, user) = rng.choice([(GROUP, LIN), (GROUP, ZHOU), (private(LIN), LIN)]).unwrap();
        match rng.u8(..12) {
            0..=3 => questions.push((chat.clone(), sim.address(&chat, user, &format!("§{n}§")), format!("§{n}§"))),
            4..=6 => _ = sim.chat(user, "talk"),
            7 | 8 => sim.restart().await,
            9 => sim.platform.fail_next(
                rng.choice([PlatformError::NotConnected, PlatformError::Unconfirmed(String::new())]).unwrap(),
            ),
            10 => sim.disconnect(),
            _ => sim.connect().await,
        }
        if rng.u8(..4) > 0 {
            sim.pass(Duration::from_millis(rng.u64(..2000))).await;
        }
    }
    sim.connect().await;
    sim.pass(secs(900)).await;

    let posted = sim.platform.posted();
    for (chat, id, mark) in questions {
        let mut outcome = sim.logged(&chat, &id).await.outcome;
        if let Outcome::Merged { into, .. } = outcome {
            outcome = sim.database.store().message_at(&chat, into).await.unwrap().unwrap().outcome;
        }
        let answers = posted.iter().filter(|posted| posted.text().contains(&mark)).count();
        let as_it_should_be = match outcome {
            Outcome::Sent => answers == 1,
            Outcome::SendUnconfirmed => answers <= 1,
            _ => false,
        };
        assert!(as_it_should_be, "seed {seed}: {mark} has {answers} answers and the outcome {outcome:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_mention_is_stranded_none_is_answered_twice_and_no_request_is_invalid() {
    for seed in 0..liao_testkit::knob("LIAO_SEEDS", 40) {
        play(seed).await;
    }
}
