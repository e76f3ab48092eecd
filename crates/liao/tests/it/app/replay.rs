//! `liao replay`, on a stored group and on a file.

use std::sync::Arc;

use liao::{
    ids::{AccountId, ChatId, GroupId, Seq, UserId},
    message::Message,
    outcome::Outcome,
    replay::LogFile,
    store::Write,
};
use liao_testkit::model::Answer;
use serde_json::{Value, json};

use crate::live::{BOT, GROUP, Live};

/// Lines of the seconds since the one before, a user, whom they name, and a text.
fn log(lines: &[(i64, &str, &str, &str)]) -> String {
    let mut time = 1_800_000_000;
    let line = |(id, &(pause, user, at, text)): (usize, &(i64, &str, &str, &str))| {
        time += pause;
        let at: Vec<_> = at.split_terminator(' ').collect();
        format!("{}\n", json!({ "id": id, "time": time, "user": user, "text": text, "at": at }))
    };
    lines.iter().enumerate().map(line).collect()
}

const TALK: [(i64, &str, &str, &str); 7] = [
    (0, "a", "", "早"),
    (5, "b", "bot", "明天天气怎么样"),
    (3, "bot", "b", "晴，二十度"),
    (6, "b", "", "那后天呢"),
    (3, "a", "b", "去爬山吗"),
    (900, "b", "", "好啊"),
    (5, "a", "", "小聊，讲个笑话"),
];

async fn decisions(live: &Live, file: &str, more: &[&str]) -> Vec<Value> {
    live.write("log.jsonl", file);
    let path = live.home().join("log.jsonl");
    let output = live.cli(&[&["replay", path.to_str().unwrap(), "--as", "bot", "--json"], more].concat()).await;
    assert!(output.success, "{}", output.stderr);
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn each_line_of_a_file_is_decided_from_those_before_it() {
    let live = Live::prepare("").await;
    let rows = decisions(&live, &log(&TALK), &[]).await;
    let decided: Vec<_> =
        rows.iter().map(|row| (row["id"].as_u64().unwrap(), row["decision"].as_str().unwrap())).collect();
    let expected =
        [(0, "overhear"), (1, "addressed"), (3, "answer"), (4, "overhear"), (5, "overhear"), (6, "addressed")];
    assert_eq!(decided, expected);
    let chances: Vec<_> = rows.iter().map(|row| row["for_bot"].as_f64().unwrap()).collect();
    assert!(
        chances[2] > 0.8 && [chances[0], chances[1], chances[3], chances[4]] == [0.0, 1.0, 0.0, 0.0],
        "{chances:?}"
    );
    assert_eq!(decisions(&live, &log(&TALK[..4]), &[]).await, rows[..3]);

    let from_notepad = format!("\u{feff}{}\r\n", log(&TALK).replace('\n', "\r\n"));
    assert_eq!(decisions(&live, &from_notepad, &[]).await, rows);
    let tried = decisions(&live, &log(&TALK), &["--set", "mode=companion", "--set", "follow_ups.answer_over=1"]).await;
    assert_eq!([&tried[0]["decision"], &tried[2]["decision"]], ["gate", "judge"]);
    assert_eq!(live.model.requests().len(), 0);
}

#[tokio::test]
async fn a_wrong_line_setting_or_chat_is_named() {
    let live = Live::prepare("").await.file("log.jsonl", log(&TALK) + "{\"id\": 7, \"user\": \"a\"}\n");
    let path = live.home().join("log.jsonl");
    let file = path.to_str().unwrap();
    for (args, named) in [
        (vec![file, "--as", "bot", "--json"], "log.jsonl:8: missing field `time`"),
        (vec![file, "--as", "bot", "--json", "--set", "talkativeness.max_shar=1"], "did you mean `max_share`?"),
        (vec![file], "add --as USER"),
        (vec!["group-1"], "there is no database"),
    ] {
        let output = live.cli(&[&["replay"], &args[..]].concat()).await;
        assert!(!output.success && output.stderr.contains(named), "{}", output.stderr);
    }
}

/// An assistant that has overheard two hours of a group, with a question every ten minutes.
pub async fn overheard_group() -> Live {
    let live = Live::prepare("limits.enable = true\ntasks.gate = ['fake/judge']").await.env("LIAO_LANGUAGE", "zh");
    let mut settings = live.settings();
    settings["providers"][0]["models"][0]["price"] = json!({ "input": 2.0, "output": 8.0 });
    let live = live.file("liao.toml", toml_edit::ser::to_string(&settings).unwrap()).start().await;
    let chat = ChatId::group(AccountId::onebot(BOT), GroupId::onebot(GROUP));
    let start = liao::Timestamp::now().as_second() / 3600 * 3600 - 3 * 3600;
    let mut file = LogFile::new("bot");
    let writes = (0..120).map(|minute| {
        let text = if minute % 10 == 0 {
            format!("有人知道第 {minute} 题怎么做吗")
        } else {
            format!("闲聊 {minute}")
        };
        let line =
            json!({ "id": minute, "time": start + 60 * minute, "user": format!("群友{}", minute % 7), "text": text });
        let mut message = file.read(&line.to_string()).unwrap().message;
        message.sender.id = UserId::onebot(21000 + minute % 7);
        let message =
            Message { chat: chat.clone(), seq: Seq::at(message.at), outcome: Outcome::NotAddressed, ..message };
        Write::Log { message: Arc::new(message), chat_title: None }
    });
    live.app().store().commit(None, writes.collect()).await.unwrap();
    live
}

async fn report(live: &Live, more: &[&str]) -> Value {
    let output = live.cli(&[&["replay", "group-30001", "--json"], more].concat()).await;
    serde_json::from_str(&output.stdout).expect(&output.stderr)
}

#[tokio::test]
async fn a_stored_group_is_replayed_under_trial_settings_beside_the_running_bot_with_no_call_and_no_send() {
    let live = overheard_group().await;
    let settings = live.read("liao.toml");
    let as_it_is = report(&live, &[]).await;
    assert_eq!([&as_it_is["lines"], &as_it_is["remarks"], &as_it_is["micros_per_day"]], [120, 0, 0]);

    let companion = report(&live, &["--set", "mode=companion"]).await;
    let remarks = companion["remarks"].as_u64().unwrap();
    assert!((3..12).contains(&remarks), "it backs off when it is ignored: {companion}");
    assert_eq!(companion["remarks_per_hour"], remarks as f64 / 2.0);
    assert_eq!(companion["moments"][0]["text"], "有人知道第 0 题怎么做吗");
    assert!(companion["micros_per_day"].as_i64() > Some(0));
    let quieter = report(&live, &["--set", "mode=companion", "--set", "talkativeness.unprompted_per_hour=1"]).await;
    assert_eq!(quieter["remarks"], 2);
    assert!(quieter["tokens_per_day"].as_i64() < companion["tokens_per_day"].as_i64());

    let words = live.cli(&["replay", "30001", "--set", "mode=companion"]).await.stdout;
    assert!(words.contains("[插话] 群友0: 有人知道第 0 题") && words.contains("预计每天"), "{words}");
    assert_eq!((live.model.requests().len(), live.gateway.sent().len()), (0, 0));
    assert_eq!(live.read("liao.toml"), settings);
}

#[tokio::test]
async fn the_judge_is_asked_only_on_request() {
    let live = overheard_group().await;
    live.model.script(|_| Answer::text(r#"{"should_respond": false, "reason": "no"}"#));
    let judged =
        report(&live, &["--judge", "--set", "mode=companion", "--set", "enable_programmatic_controller=false"]).await;
    assert_eq!([&judged["remarks"], &judged["guesses"], &judged["judgings"]], [0, 0, 120]);
    assert_eq!(live.model.requests().len(), 120);
}
