//! Every line of a shell example that calls `liao` is run, page by page, beside a bot that has talked.

use std::{env, fs, path::Path};

use axum::{Router, response::Html};
use liao_testkit::model::Answer;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use super::Page;
use crate::{
    files::samples,
    live::{GROUP, LOOPBACK_ALLOWED, Live, Output, USER},
};

/// These ask at a terminal before they change anything.
const ASKING: [&str; 4] = ["liao import", "liao plugin install", "liao plugin update", "liao plugin remove"];
/// These need the bot stopped.
const EXCLUSIVE: [&str; 2] = ["liao import", "liao restore"];
const ANSWER: &str = "签收后七天内可以退款。A refund is possible for seven days.";

#[tokio::test]
async fn every_command_runs() {
    let site = liao_testkit::serve(Router::new().fallback(async || Html(format!("<main><p>{ANSWER}</main>")))).await;
    let mut count = 0;
    for page in Page::all() {
        let lines = commands_of(&page);
        if lines.is_empty() {
            continue;
        }
        let folder = readers_folder().await;
        let is_stopped = lines.iter().any(|line| EXCLUSIVE.iter().any(|start| line.starts_with(start)));
        let live = bot_that_has_talked(is_stopped).await;
        for line in lines {
            let output = run(&live, folder.path(), &with_local_addresses(line, &site, folder.path())).await;
            assert!(output.success, "{}: {line}: {output:?}", page.name);
            count += 1;
        }
    }
    assert!(count > 30, "{count}");
}

/// A bare `liao` is left out, since it has started the bot beside which the others run.
fn commands_of(page: &Page) -> Vec<&str> {
    let typed = page.blocks(&["sh", "console"]).into_iter().flat_map(str::lines);
    let lines = typed.map(|line| line.split(" #").next().unwrap().trim().trim_start_matches("$ "));
    let calls_liao = |line: &&str| {
        line.starts_with("liao ") || ["| liao ", "(liao ", "=en liao "].iter().any(|call| line.contains(call))
    };
    lines.filter(calls_liao).collect()
}

fn with_local_addresses(line: &str, site: &str, folder: &Path) -> String {
    let repository = format!("file://{}/dice.git", folder.display());
    line.replace("https://example.com/someone/dice.git", &repository).replace("https://example.com", site)
}

async fn run(live: &Live, folder: &Path, line: &str) -> Output {
    let consent = if ASKING.iter().any(|start| line.starts_with(start)) { " --yes" } else { "" };
    let binary = Live::binary();
    // The tests' Python has the MCP SDK, so `liao plugin new` downloads nothing.
    let programs = [Path::new(&binary).parent().unwrap().to_owned(), crate::mcp::test_tool("venv/bin")];
    let path = env::join_paths(programs.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut shell = Command::new("bash");
    live.set_env(shell.args(["-o", "pipefail", "-c", &format!("{line}{consent}")]));
    shell.current_dir(folder).env("HOME", folder).env("PATH", path);
    if line.starts_with("liao restore") && !line.contains("--force") {
        shell.env("LIAO_HOME", folder.join("new-home"));
    }
    Output::of(&mut shell, "").await
}

async fn bot_that_has_talked(is_stopped: bool) -> Live {
    let mut live = Live::prepare(LOOPBACK_ALLOWED).await.spawn().await;
    live.edit(&format!("web.listen = '{}'", live.web_addr()));
    // The doctor asks for the weather.
    live.model.script(|request| match request.tools()[..] {
        [tool] => Answer::call(tool, json!({ "city": "Paris" })),
        _ => Answer::text("好"),
    });
    for group in [GROUP, 30003] {
        live.gateway.mention(group, USER, "在吗");
        live.gateway.next_sent().await;
    }
    if is_stopped {
        live.stop().await;
    }
    live
}

/// The files that the examples take the reader to have.
async fn readers_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let manifest = |name: &str| format!("name = '{name}'\nversion = '1.0.0'\napi_version = '1'\ncommand = ['true']");
    let replay = Page::read("docs/replay.md".into());
    let files = [
        ("FAQ.docx", samples::docx(&format!("<w:p><w:r><w:t>{ANSWER}</w:t></w:r></w:p>"))),
        ("说明书.pdf", samples::pdf(&[samples::writing("Unicode", ANSWER)], "")),
        ("常见问题.md", ANSWER.into()),
        ("manuals/a.md", ANSWER.into()),
        ("手册/a.md", ANSWER.into()),
        ("chat.jsonl", replay.blocks(&["json"])[0].into()),
        (
            "AstrBot/data/cmd_config.json",
            r#"{"admins_id": ["20009"], "platform": [{"id": "qq", "type": "aiocqhttp"}]}"#.into(),
        ),
        ("MaiBot/config/bot_config.toml", "[bot]\nqq_account = '10001'\nnickname = '麦麦'".into()),
        ("examples/plugins/checkin/plugin.toml", manifest("checkin").into()),
        ("dice.git/plugin.toml", manifest("dice").into()),
    ];
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let commit = "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm first";
    let mut git = Command::new("sh");
    assert!(Output::of(git.args(["-c", commit]).current_dir(folder.path().join("dice.git")), "").await.success);
    folder
}
