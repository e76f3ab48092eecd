//! `liao chat`.

use std::process::Stdio;

use liao_testkit::model::{Answer, Hold, Role};
use tokio::io::AsyncWriteExt;

use crate::live::{ADMIN, GROUP, Live, Output, Process, USER};

async fn chat(live: &Live, input: &str) -> Output {
    Output::of(&mut live.command(&["chat"]), input).await
}

#[tokio::test]
async fn every_piped_line_is_answered_once_whatever_the_waits_and_limits() {
    let limits =
        "limits = { enable = true, user_per_minute = 1 }\nchat = { debounce_ms = 60000, typing.enable = true }";
    let live = Live::prepare(limits).await;
    let answers = ["**一**\n\n1. a\n1. b\n\n```rust\nlet x;\n```", "🙂", "three"];
    for answer in answers {
        live.model.push(Answer::text(answer));
    }
    let output = chat(&live, "\u{feff}first\r\n\r\nsecond\r\nthird").await;
    assert_eq!((output.success, &*output.stderr, output.stdout), (true, "", answers.join("\n") + "\n"));
    let last = live.model.last();
    assert!(last.last_user().contains(&ADMIN.to_string()) && last.texts(Role::Assistant).len() == 2, "{last:?}");

    assert_eq!(chat(&live, "fourth\n").await.stdout, "ok\n");
    assert_eq!(live.model.last().texts(Role::Assistant).len(), 3);
}

#[tokio::test]
async fn an_answer_with_a_formula_is_printed_once() {
    let live = Live::prepare("").await;
    live.model.push(Answer::text("First.")).push(Answer::text(r"So $\alpha^n$ it is."));
    assert_eq!(chat(&live, "hello\nagain\n").await.stdout.matches("it is.").count(), 1);
}

#[tokio::test]
async fn text_shows_while_the_model_writes_and_cannot_steer_the_terminal() {
    let live = Live::prepare("").await;
    let hold = Hold::new();
    // A model's first reply is held back, since it may turn out to start with reasoning.
    live.model.push(Answer::text("First."));
    live.model.push(Answer::deltas(["It begins here, \u{1b}[2J", "and ends."]).paused_after(1, &hold));
    let mut process = Process::spawn(live.command(&["chat"]).stdin(Stdio::piped()));
    process.child.stdin.as_mut().unwrap().write_all(b"hello\nagain\n").await.unwrap();
    assert!(!process.printed("It begins").await.contains("ends"));
    hold.release();
    assert_eq!(process.printed("ends.\n").await, "First.\nIt begins here, [2Jand ends.\n");
    assert!(process.terminate().await.success());
}

#[tokio::test]
async fn an_interrupted_answer_is_not_taken_up_again() {
    let live = Live::prepare("").await;
    live.model.push(Answer::hang());
    let mut process = Process::spawn(live.command(&["chat"]).stdin(Stdio::piped()));
    process.child.stdin.as_mut().unwrap().write_all(b"never mind\n").await.unwrap();
    live.model.request(0).await;
    assert!(process.terminate().await.success());
    assert_eq!(chat(&live, "hello\n").await.stdout, "ok\n");
    assert_eq!(live.model.requests().len(), 2);
}

#[tokio::test]
async fn a_command_changes_the_settings_for_the_next_line() {
    let live = Live::prepare("bot.language = 'en'").await;
    live.model.push(Answer::text("first"));
    live.model.push(Answer::call("send_text", serde_json::json!({ "content": "second" })));
    let output = chat(&live, "hello\n/model fake/helper\n/mode companion\nhello\n").await;
    let lines: Vec<_> = output.stdout.lines().collect();
    assert!(output.success && matches!(lines[..], ["first", _, _, "second"]), "{output:?}");
    assert_eq!(live.model.last().model(), "helper");
    assert_eq!(live.settings()["chats"]["private-20000"]["mode"], "companion");
}

#[tokio::test]
async fn it_works_beside_a_running_bot() {
    let live = Live::prepare("").await.spawn().await;
    assert_eq!(chat(&live, "hello\n").await.stdout, "ok\n");
    live.gateway.mention(GROUP, USER, "still there?");
    live.gateway.next_sent().await;
    assert_eq!(live.gateway.sent().len(), 1);
}

#[tokio::test]
async fn a_failed_call_is_explained_and_fails_the_command() {
    let live = Live::prepare("bot.language = 'en'").await;
    live.model.push(Answer::error(400, "the model is unwell"));
    let output = chat(&live, "hello\nagain\n").await;
    assert!(!output.success && output.stderr.contains("the model is unwell"), "{output:?}");
    assert!(output.stdout.ends_with("\nok\n") && !output.stdout.contains("unwell"), "{output:?}");
}
