//! A start with no settings, or with settings that lack something.

use std::{fs, process::Stdio};

use liao::{
    Home,
    config::{Config, FirstSettings},
};
use liao_testkit::model::Answer;

use crate::live::{GROUP, Live, Output, Process, USER};

/// All that tests need of a file: ports of their own.
const PORTS: &str = "# mine\n[onebot]\nlisten = '127.0.0.1:0' # any port\n\n[web]\nlisten = '127.0.0.1:0'\n";

#[tokio::test]
async fn the_environment_becomes_a_commented_private_file() {
    let live = Live::prepare("").await;
    let home = live.home().join("new/home");
    let mut chat = live.command(&["chat", "--home", home.to_str().unwrap()]);
    chat.env("OPENAI_BASE_URL", live.model.url()).env("OPENAI_API_KEY", "sk-env").env("LIAO_MODEL", "org/model");
    live.model.push(Answer::text("hi"));
    assert_eq!(Output::of(&mut chat, "hello\n").await.stdout, "hi\n");
    assert_eq!((live.model.last().key(), live.model.last().model()), ("sk-env", "org/model"));

    assert!(live.read("new/home/liao.toml").lines().filter(|line| line.starts_with('#')).count() > 10);
    let config = Config::load(&Home::at(&home).unwrap()).unwrap();
    assert!(config.warnings.is_empty() && config.onebot.listen.ip().is_loopback());
    #[cfg(unix)]
    for (path, mode) in [(home.join("liao.toml"), 0o600), (home, 0o700)] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, mode);
    }
}

#[tokio::test]
async fn missing_tokens_are_generated_once_and_the_rest_of_the_file_stays() {
    let notepad = format!("\u{feff}{}", PORTS.replace('\n', "\r\n"));
    let live = Live::prepare("").await.file("liao.toml", &notepad).env("LIAO_MODEL", "actor");
    let url = live.model.url().to_owned();
    let mut live = live.env("OPENAI_BASE_URL", &url).spawn().await;
    let written = live.read("liao.toml");
    let settings = live.settings();
    let [gateway, web] = ["onebot", "web"].map(|table| settings[table]["token"].as_str().unwrap());
    assert!(gateway.len() >= 32 && web.len() >= 32 && gateway != web);
    assert!(written.starts_with("\u{feff}# mine\r\n[onebot]\r\nlisten = '127.0.0.1:0' # any port\r\n"), "{written}");
    let printed = live.process().output();
    assert!(printed.contains(&live.gateway_url()) && printed.contains(gateway) && !printed.contains(web), "{printed}");
    live.gateway.mention(GROUP, USER, "hello");
    live.gateway.next_sent().await;
    live.stop().await;

    let live = live.spawn().await;
    assert_eq!(live.read("liao.toml"), written);
    assert!(!live.process().output().contains(gateway));
}

#[tokio::test]
async fn with_no_model_and_no_terminal_it_starts_and_prints_a_login_link() {
    let live = Live::prepare("").await.file("liao.toml", PORTS);
    let mut process = Process::spawn(live.command(&[]).stdin(Stdio::null()));
    process.printed("/#login=").await;
    assert!(process.terminate().await.success());
    let chat = live.cli(&["chat"]).await;
    assert!(!chat.success && chat.stderr.contains("no model is set"), "{chat:?}");
}

/// Runs a command at a pseudo-terminal. Like a person, it types only once the command reads: a password prompt
/// discards what came before.
#[cfg(unix)]
pub const TERMINAL: &str = "
import os, pty, sys, termios, time
terminal = []
def shown(fd):
    terminal[:] = [fd]
    return os.read(fd, 4096)
def typed(fd):
    keys = os.read(fd, 4096)
    while keys and termios.tcgetattr(terminal[0])[3] & termios.ECHO:
        time.sleep(0.01)
    return keys
pty.spawn(sys.argv[1:], shown, typed)";

#[cfg(unix)]
#[tokio::test]
async fn at_a_terminal_it_asks_tries_the_key_and_goes_on() {
    use tokio::io::AsyncWriteExt;

    let live = Live::prepare("").await;
    fs::remove_file(live.home().join("liao.toml")).unwrap();
    let mut terminal = tokio::process::Command::new("python3");
    live.set_env(terminal.args(["-c", TERMINAL]).arg(Live::binary()).arg("chat").env("TERM", "xterm"));
    let mut process = Process::spawn(terminal.stdin(Stdio::piped()));
    let other = (liao::models::presets().len() + 1).to_string();
    live.model.push(Answer::text("OK")).push(Answer::text("pleased to meet you"));
    let dialogue = [
        ("(provider)", "99"),
        ("not listed", &other),
        ("(base URL)", live.model.url()),
        ("hidden", " sk-typed "),
        ("(model)", "big"),
        ("as admin", "me"),
        ("digits, please", "12345"),
        ("time zone", "Beijing"),
        ("write it like", "Asia/Tokyo"),
        ("> ", "hello"),
    ];
    for (question, answer) in dialogue {
        process.printed(question).await;
        process.child.stdin.as_mut().unwrap().write_all(format!("{answer}\r").as_bytes()).await.unwrap();
    }
    assert!(process.printed("pleased to meet you").await.contains("it answers"));
    assert_eq!((live.model.last().key(), live.model.last().model()), ("sk-typed", "big"));
    assert_eq!(live.settings()["bot"]["admins"][0], 12345);
    assert_eq!(live.settings()["bot"]["time_zone"], "Asia/Tokyo");
}

#[test]
fn a_new_file_for_a_container_listens_everywhere() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path()).unwrap();
    FirstSettings { listen_ip: "0.0.0.0".parse().ok(), ..FirstSettings::default() }.write(&home).unwrap();
    let config = Config::load(&home).unwrap();
    assert_eq!([config.onebot.listen, config.web.listen].map(|it| it.to_string()), ["0.0.0.0:6700", "0.0.0.0:6701"]);
    assert!(!config.has_model());
}

#[tokio::test]
async fn first_settings_replace_no_provider() {
    let live = Live::prepare("").await;
    let before = live.read("liao.toml");
    let error = FirstSettings::default().write(&Home::at(live.home()).unwrap()).unwrap_err();
    assert!(error.to_string().contains("has a provider already"), "{error}");
    assert_eq!(live.read("liao.toml"), before);
}
