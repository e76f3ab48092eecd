use std::{io::ErrorKind, os::unix::fs::symlink};

use crate::Machine;

#[tokio::test]
async fn reads_what_it_wrote() {
    let machine = Machine::new();
    for content in ["a longer text", "笔记"] {
        machine.sandbox.write("notes/今天/a.txt", content.into()).await.unwrap();
    }
    let absolute = machine.path("home/workspace/notes/今天/a.txt").canonicalize().unwrap();
    for path in ["notes/../notes/今天/a.txt", absolute.to_str().unwrap()] {
        assert_eq!(machine.sandbox.read(path, 6).await.unwrap(), "笔记");
    }
    assert_eq!(machine.sandbox.read("notes/今天/a.txt", 5).await.unwrap_err().kind(), ErrorKind::FileTooLarge);
}

#[tokio::test]
async fn no_path_leaves_it() {
    let machine = Machine::new();
    symlink("..", machine.path("home/workspace/up")).unwrap();
    symlink(machine.path("neighbour"), machine.path("home/workspace/link")).unwrap();
    symlink("../new", machine.path("home/workspace/dangling")).unwrap();
    let absolute = ["neighbour", "home/workspace/../liao.toml"].map(|path| machine.path(path).display().to_string());
    let relative = ["../liao.toml", "a/../../liao.toml", "up/liao.toml", "up/new/file", "link", "dangling", "../new/a"];
    for path in relative.into_iter().chain(absolute.iter().map(String::as_str)) {
        assert!(machine.sandbox.read(path, 100).await.is_err(), "{path}");
        assert!(machine.sandbox.write(path, "changed".into()).await.is_err(), "{path}");
    }
    assert_eq!([machine.text("home/liao.toml"), machine.text("neighbour")], ["secret-key", "secret-next-door"]);
    assert!(!machine.path("home/new").exists());
}

#[tokio::test]
async fn a_named_pipe_does_not_hang_it() {
    let machine = Machine::new();
    assert!(std::process::Command::new("mkfifo").arg(machine.path("home/workspace/pipe")).status().unwrap().success());
    assert_eq!(machine.sandbox.read("pipe", 100).await.unwrap_err().to_string(), "it is not a regular file");
    assert!(machine.sandbox.write("pipe", "text".into()).await.is_err());
}
