//! The command line for an operator who reads only Chinese.

use std::process::Command;

use liao_testkit::model::Answer;

use crate::live::{Live, USER};

/// A home whose settings decide the language, which is Chinese unless they name another.
async fn home() -> Live {
    Live::prepare("").await.env("LIAO_LANGUAGE", "")
}

/// Three lower-case words in a row, outside backticks, are taken for English.
fn assert_chinese(text: &str) {
    for line in text.lines().filter(|line| !line.starts_with("For English")) {
        let outside: String = line.split('`').step_by(2).collect();
        let is_word = |word: &&str| !word.is_empty() && word.bytes().all(|letter| letter.is_ascii_lowercase());
        let words: Vec<_> = outside.split(' ').collect();
        let is_usage = line.starts_with("用法");
        assert!(
            is_usage || !words.windows(3).any(|three| three.iter().all(is_word)),
            "English in:\n{line}\nof:\n{text}"
        );
    }
}

#[test]
fn no_message_is_missing_from_the_catalogue() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/check-catalogue");
    let output = Command::new("python3").arg(script).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn the_help_of_every_command_is_chinese() {
    let live = home().await;
    let mut commands = vec![Vec::<String>::new()];
    let mut seen = 0;
    while let Some(command) = commands.pop() {
        let arguments: Vec<_> = command.iter().map(String::as_str).chain(["--help"]).collect();
        let help = live.cli(&arguments).await;
        assert!(help.success && help.stdout.contains("用法：liao") && help.stdout.contains("显示帮助"), "{help:?}");
        assert_chinese(&help.stdout);
        let listed = help.stdout.lines().skip_while(|line| *line != "命令：").skip(1);
        let names = listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        commands.extend(names.map(|name| [&command[..], &[name.to_owned()]].concat()));
        seen += 1;
    }
    assert!(seen > 15, "{seen} commands");

    for wrong in [&["chekc"][..], &["check", "--jsno"], &["restore"], &["export", "abc"], &["completions", "x"]] {
        let refused = live.cli(wrong).await;
        assert!(!refused.success && refused.stderr.starts_with("错误："), "{refused:?}");
        assert_chinese(&refused.stderr);
    }
}

#[tokio::test]
async fn mistakes_in_the_settings_are_told_in_their_language() {
    let live = home().await;
    let cases = [
        ("[chat]\nmoed = 1", "liao.toml:2: `chat.moed`: 没有这个设置项；是不是 `mode`？"),
        ("chat.debounce_ms = 'x'", "必须是非负整数"),
        ("limits.learning_share = 2", "必须在 0 到 1 之间，不能是 2"),
        ("bot.admins = ['me']", "`me` 不是有效的 QQ 号"),
        ("bot.name = “小聊”", "半角标点"),
        ("[bot\n", "TOML 格式有误"),
        ("[bot]\nname", "TOML 格式有误"),
        ("bot.aliases = ['a' 'b']", "TOML 格式有误"),
        ("bot.persona_file = 'gone.md'", "gone.md 不存在"),
        ("store.url = 'mysql://x'", "必须是 `sqlite://文件`"),
        ("[[providers]]\nname = 'a'", "没有填写"),
        ("plugins.memory.lull_seconds = 0", "必须在 1 到 86400 之间"),
    ];
    for (toml, words) in cases {
        live.write("liao.toml", toml);
        let said = live.cli(&["check"]).await.stderr;
        assert!(said.starts_with("错误：") && said.contains(words), "{said}");
        assert_chinese(&said);
    }
    assert!(live.cli(&["run"]).await.stderr.contains("必须在 1 到 86400 之间"));
    assert!(live.cli(&["check", "--json"]).await.stdout.contains("must be between 1 and 86400"));

    live.write("liao.toml", "[bot]\nlanguage = 'en'\n[chat");
    assert!(live.cli(&["check"]).await.stderr.contains("not valid TOML"));
    assert!(live.cli(&["--help"]).await.stdout.contains("Usage: liao"));
}

#[tokio::test]
async fn the_doctor_speaks_chinese_and_the_log_has_a_line_for_each_run() {
    let live = home().await;
    live.edit("providers = [{ name = 'fake', base_url = '{MODEL_URL}', models = [{ name = 'actor', price = { input = 2, output = 8 } }] }]");
    let live = live.spawn().await;
    live.model.push(Answer::text("回答的话").usage(1000, 0, 100));
    live.gateway.whisper(USER, "提问的话");
    let log = live.process().logged("cost=").await;
    let line = log.lines().find(|line| line.contains("cost=")).unwrap();
    for part in ["chat=10001/private-20001", "outcome=", "ms=", "tokens=1100", "cost=0.0028"] {
        assert!(line.contains(part) && !log.contains("的话"), "{log}");
    }

    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    live.model.script(|_| Answer::error(401, "no"));
    let report = live.cli(&["doctor"]).await.stdout;
    assert!(report.contains("失败  模型 fake/actor: 服务商 `fake` 的密钥被拒绝了"), "{report}");
    assert!(report.contains("正常  网关 10001: 已连接"), "{report}");
    assert_chinese(&report);
}

#[test]
fn every_comment_of_the_first_settings_has_chinese() {
    let template = include_str!("../../../src/config/template.toml");
    let lines: Vec<_> = template.lines().collect();
    for block in lines.split(|line| !line.starts_with('#')).filter(|block| !block.is_empty()) {
        assert!(!block[0].is_ascii(), "{block:?}");
    }
}
