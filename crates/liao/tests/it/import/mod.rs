//! `liao import`, from sources that are written here in the other bots' formats.

mod astrbot;
mod maibot;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use liao::{ids::ChatId, store::MessageQuery};
use liao_testkit::model::{Answer, Request};
use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::live::{GROUP, Live, Output, USER};

/// Another bot's folder.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(path), content).unwrap();
    }

    /// Adds rows to a table, which gets the columns that the first of them has. A list or an object is stored as JSON.
    fn insert(&self, database: &str, table: &str, rows: Value) -> Connection {
        let connection = Connection::open(self.path(database)).unwrap();
        let columns: Vec<_> = rows[0].as_object().unwrap().keys().collect();
        let names: Vec<_> = columns.iter().map(|column| format!("\"{column}\"")).collect();
        let values: Vec<_> = columns.iter().map(|column| format!("value ->> '{column}'")).collect();
        let names = names.join(", ");
        connection
            .execute_batch(&format!("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS {table} ({names})"))
            .unwrap();
        let insert = format!("INSERT INTO {table} ({names}) SELECT {} FROM json_each(?1)", values.join(", "));
        connection.execute(&insert, [rows.to_string()]).unwrap();
        connection
    }

    async fn import(&self, live: &Live, bot: &str, more: &[&str]) -> Output {
        live.cli(&[&["import", bot, self.0.path().to_str().unwrap()], more].concat()).await
    }
}

/// Every file in a folder, with its content.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(snapshot(&path));
        } else {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    files
}

/// A home whose settings name no model.
async fn home() -> Live {
    let live = Live::prepare("bot.language = 'en'\nchat.learn = false").await;
    let mut settings = live.settings();
    settings.as_object_mut().unwrap().retain(|table, _| table != "providers" && table != "tasks");
    live.file("liao.toml", toml_edit::ser::to_string_pretty(&settings).unwrap())
}

/// The request that a question in the group, or in private, leads to.
async fn request_for(live: &Live, group: Option<i64>, text: &str) -> Request {
    let companion = live.settings()["chat"]["mode"] == "companion";
    live.model.push(if companion {
        Answer::call("send_text", json!({ "content": "好" }))
    } else {
        Answer::text("好")
    });
    match group {
        Some(group) => live.gateway.mention(group, USER, text),
        None => live.gateway.whisper(USER, text),
    };
    assert_eq!(live.gateway.next_sent().await.text(), "好");
    live.model.last()
}

async fn logged(live: &Live, chat: &str) -> Vec<String> {
    let chat: ChatId = chat.parse().unwrap();
    let mut messages = live.app().bot().log.messages(MessageQuery::latest(&chat, 5000)).await.unwrap();
    messages.sort_by_key(|message| message.seq);
    messages.iter().map(|message| format!("{}: {}", message.sender.id, message.typed_text())).collect()
}

fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[tokio::test]
async fn a_folder_of_something_else_or_a_damaged_one_is_refused_and_changes_nothing() {
    let live = home().await;
    let before = snapshot(live.home());
    let folder = Folder::new();
    for (bot, missing) in [("astrbot", "has no data/cmd_config.json"), ("maibot", "has no config/bot_config.toml")] {
        let refused = folder.import(&live, bot, &["--yes"]).await;
        assert!(!refused.success && refused.stderr.contains(missing), "{refused:?}");
    }
    folder.write("data/cmd_config.json", r#"{"admins_id": ["20009"]}"#);
    folder.write("data/data_v4.db", "no database, though it is long enough to have the header of one ".repeat(9));
    folder.write("config/bot_config.toml", "[bot]\nkey = sk-secret");
    for (bot, cause) in [("astrbot", "data_v4.db"), ("maibot", "(line 2)")] {
        let refused = folder.import(&live, bot, &["--yes"]).await;
        assert!(!refused.success && refused.stderr.contains(cause), "{refused:?}");
        assert!(!refused.stderr.contains("sk-secret"), "{refused:?}");
    }
    assert!(snapshot(live.home()) == before);
}
