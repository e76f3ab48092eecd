//! `liao backup`, `liao restore` and `liao export`.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use liao::{
    Timestamp,
    ids::Seq,
    message::{Message, Origin, Segment, Sender},
    outcome::Outcome,
    store::{self, Write},
};
use liao_testkit::{model::Answer, postgres::Postgres};
use tempfile::TempDir;

use super::store_on;
use crate::live::{GROUP, Live, Output, USER, eventually};

/// A running bot that has been told something, and has files of every kind.
async fn lived_in() -> Live {
    let live = Live::prepare("store.url = 'sqlite://./liao.db'\nbot.persona_file = '人设.md'")
        .await
        .file("人设.md", "你是一只猫");
    let live = live.file("media/ab12", "a picture").file("media/ab12.pin", "").file("workspace/a b/run.sh", "ls");
    fs::set_permissions(live.home().join("workspace/a b/run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("../liao.toml", live.home().join("workspace/link")).unwrap();
    let live = live.spawn().await;
    live.model.push(Answer::text("记住了"));
    live.gateway.mention(GROUP, USER, "我的猫叫年糕");
    eventually("the answer is logged", async || (export(&live).await.len() == 2).then_some(())).await;
    live
}

async fn export(live: &Live) -> Vec<Message> {
    let output = live.cli(&["export", "group-30001"]).await;
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

async fn back_up(live: &Live, folder: &TempDir) -> String {
    let archive = folder.path().join("备份.tar").display().to_string();
    succeeds(live.cli(&["backup", &archive, "--force"]).await, "2 messages, 1 media");
    archive
}

fn succeeds(output: Output, saying: &str) {
    assert!(output.success && output.stdout.contains(saying), "{output:?}");
}

fn fails(output: Output, saying: &str) {
    assert!(!output.success && output.stderr.contains(saying), "{output:?}");
}

/// Every file under a folder with its content, and every link with its target.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = entries.flat_map(|path| match fs::read_link(&path) {
        Ok(target) => [(path, target.into_os_string().into_encoded_bytes())].into(),
        Err(_) if path.is_dir() => files(&path),
        Err(_) => [(path.clone(), fs::read(path).unwrap())].into(),
    });
    found.collect()
}

async fn remembers(live: &Live) {
    live.model.push(Answer::text("年糕"));
    live.gateway.mention(GROUP, USER, "它叫什么");
    live.gateway.sent_containing("年糕").await;
    let request = live.model.last().text();
    assert!(request.contains("你是一只猫") && request.contains("我的猫叫年糕"), "{request}");
}

#[tokio::test]
async fn a_backup_of_a_running_bot_brings_back_a_lost_home() {
    let mut live = lived_in().await;
    let folder = TempDir::new().unwrap();
    let archive = &back_up(&live, &folder).await;
    assert_eq!(fs::metadata(archive).unwrap().permissions().mode() & 0o777, 0o600);
    fails(live.cli(&["backup", archive]).await, "--force");
    fails(live.cli(&["restore", archive, "--force"]).await, "already running");
    let log = export(&live).await;
    assert_eq!(log.iter().map(Message::typed_text).collect::<Vec<_>>(), ["我的猫叫年糕", "记住了"]);
    fails(live.cli(&["export", "group-404"]).await, "nothing is stored of group-404");

    live.stop().await;
    let plain_files = |live: &Live| {
        files(live.home())
            .into_iter()
            .filter(|(path, _)| !path.to_string_lossy().contains("liao.db"))
            .collect::<Vec<_>>()
    };
    let before = plain_files(&live);
    fs::remove_dir_all(live.home()).unwrap();
    let restored = live.cli(&["restore", archive]).await;
    assert!(restored.stderr.contains("checking the archive"), "{restored:?}");
    succeeds(restored, "2 messages, 1 media");

    assert_eq!((plain_files(&live), export(&live).await), (before, log));
    let mode = |path| live.home().join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["", "liao.db", "liao.toml", "workspace/a b/run.sh"].map(mode), [0o700, 0o600, 0o600, 0o700]);
    remembers(&live.spawn().await).await;
}

#[tokio::test]
async fn a_restore_changes_nothing_unless_it_is_whole_and_told_to() {
    let mut live = lived_in().await;
    let folder = TempDir::new().unwrap();
    let archive = &back_up(&live, &folder).await;
    live.stop().await;
    live.write("人设.md", "你是一只狗");
    let outside = TempDir::new().unwrap();
    fs::remove_dir_all(live.home().join("workspace/a b")).unwrap();
    symlink(&outside, live.home().join("workspace/a b")).unwrap();
    let before = files(live.home());
    let whole = fs::read(archive).unwrap();

    let refused = live.cli(&["restore", archive]).await;
    assert!(refused.stderr.contains("人设.md") && !refused.stderr.contains("liao.toml"), "{refused:?}");
    fails(refused, "the database, which holds data");
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let damaged = [(&flipped[..], "damaged"), (&whole[..whole.len() - 1], "damaged"), (b"", "not a backup")];
    for (bytes, cause) in damaged {
        let path = folder.path().join("damaged");
        fs::write(&path, bytes).unwrap();
        fails(live.cli(&["restore", path.to_str().unwrap(), "--force"]).await, cause);
    }
    assert!(files(live.home()) == before);

    live.write("liao.db", "what a failing disk left of the database");
    succeeds(live.cli(&["restore", archive, "--force"]).await, "2 messages");
    assert_eq!(live.read("liao.db.replaced.bak"), "what a failing disk left of the database");
    assert_eq!((live.read("workspace/a b/run.sh"), files(outside.path()).len()), ("ls".into(), 0));
    remembers(&live.spawn().await).await;
}

#[tokio::test]
async fn an_export_tells_realms_and_threads_apart() {
    let live = Live::prepare("").await;
    let store = store::open(&<_>::default(), live.home(), store::Role::Visitor).await.unwrap().store();
    // In a pattern, `_` would stand for any character and `A` for `a`.
    let chats = ["one:1/group-one:a_b", "two:1/group-one:a_b", "1/group-one:A-b", "one:1/group-one:a_b~7"];
    for chat in chats {
        let message = Message {
            chat: chat.parse().unwrap(),
            seq: Seq(1),
            id: Some("m.1".parse().unwrap()),
            at: Timestamp::UNIX_EPOCH,
            sender: Sender { id: "one:20001".parse().unwrap(), ..Sender::default() },
            origin: Origin::Person,
            segments: vec![Segment::text(chat)],
            addressed: false,
            outcome: Outcome::NotAddressed,
            earlier: Vec::new(),
            run: None,
            sources: Default::default(),
        };
        store.commit(None, vec![Write::Log { message: message.into(), chat_title: None }]).await.unwrap();
    }

    fails(live.cli(&["export", "group-one:a_b"]).await, "one of one:1, two:1");
    succeeds(live.cli(&["export", "group-one:a_b", "--account", "two:1"]).await, chats[1]);
    succeeds(live.cli(&["export", "group-one:a_b~7"]).await, chats[3]);
    succeeds(live.cli(&["export", "group-one:A-b"]).await, r#""id":"one:20001""#);
    fails(live.cli(&["export", "group-one:a-b"]).await, "nothing is stored");
}

#[tokio::test]
async fn a_bot_moves_to_postgres_and_back() {
    let mut live = lived_in().await;
    let folder = TempDir::new().unwrap();
    let server = Postgres::start();
    live.stop().await;
    let archive = &back_up(&live, &folder).await;
    live.edit(&store_on(&server));
    succeeds(live.cli(&["restore", archive]).await, "2 messages, 1 media");
    fails(live.cli(&["restore", archive]).await, "the database, which holds data");

    live.write("liao.db", "a leftover, which must not replace the restored database");
    let live = live.spawn().await;
    fails(live.cli(&["restore", archive, "--force"]).await, "stop all of its nodes");
    let archive = &back_up(&live, &folder).await;
    remembers(&live).await;

    let other = Live::prepare("").await;
    fs::remove_file(other.home().join("liao.toml")).unwrap();
    succeeds(other.cli(&["restore", archive, "--store", "sqlite://./liao.db"]).await, "2 messages, 1 media");
    assert_eq!(other.settings()["store"]["url"], "sqlite://./liao.db");
    assert_eq!((export(&other).await.len(), other.read("media/ab12")), (2, "a picture".into()));
}
