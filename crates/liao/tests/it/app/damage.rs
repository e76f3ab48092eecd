//! A database with a damaged page.

use std::{fs, time::Duration};

use liao_testkit::model::Answer;
use reqwest::Method;
use serde_json::Value;
use tempfile::TempDir;

use super::alerts::webhook;
use crate::live::{GROUP, Live, USER, eventually};

const PAGE: usize = 512;
const LINES: usize = 300;

/// A stopped bot that has heard [`LINES`] lines and answered one.
async fn lived_in(settings: &str) -> Live {
    let mut live = Live::prepare(settings).await.spawn().await;
    live.model.script(|_| Answer::text("ok"));
    for n in 1..LINES {
        live.gateway.chatter(GROUP, USER, &format!("第 {n} 句 word{n}"));
    }
    live.gateway.mention(GROUP, USER, "hello");
    live.gateway.next_sent().await;
    eventually("the answer is logged", async || (exported(&live).await == LINES + 1).then_some(())).await;
    live.stop().await;
    live
}

async fn exported(live: &Live) -> usize {
    live.cli(&["export", "group-30001"]).await.stdout.lines().count()
}

/// Overwrites the pages that `query` names.
pub fn damage(live: &Live, query: &str) {
    let path = live.home().join("liao.db");
    let pages: Vec<u32> = {
        let database = rusqlite::Connection::open(&path).unwrap();
        let mut query = database.prepare(query).unwrap();
        query.query_map((), |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    assert!(!pages.is_empty(), "{query}");
    let mut bytes = fs::read(&path).unwrap();
    for page in pages {
        bytes[(page as usize - 1) * PAGE..][..PAGE].fill(0xa5);
    }
    fs::write(path, bytes).unwrap();
}

pub fn root_of(name: &str) -> String {
    format!("SELECT rootpage FROM sqlite_schema WHERE name = '{name}'")
}

async fn store_check(live: &Live) -> Value {
    let report: Value = serde_json::from_str(&live.cli(&["doctor", "--json", "--skip-models"]).await.stdout).unwrap();
    report["checks"].as_array().unwrap().iter().find(|check| check["check"] == "store").unwrap().clone()
}

/// Follows the remedy, and returns what the backup warned of.
async fn mend(live: &Live) -> String {
    assert_eq!(store_check(live).await["state"], "fail");
    let folder = TempDir::new().unwrap();
    let archive = folder.path().join("saved.tar").display().to_string();
    fs::write(&archive, "last night's").unwrap();
    let backup = live.cli(&["backup", &archive, "--force"]).await;
    assert!(backup.success && backup.stderr.contains("the database is damaged"), "{backup:?}");
    assert_eq!(fs::read_to_string(format!("{archive}.before-damage")).unwrap(), "last night's");
    let restore = live.cli(&["restore", &archive, "--force"]).await;
    assert!(restore.success, "{restore:?}");
    assert_eq!(store_check(live).await["state"], "ok");
    backup.stderr
}

async fn get(live: &Live, path: &str) -> (u16, String) {
    let response = live.request(Method::GET, path).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn damage_is_told_everywhere_with_its_remedy_and_costs_no_second_model_call() {
    let (url, mut posts) = webhook("ok").await;
    let live = lived_in(&format!("plugins.alerts.webhook = '{url}'")).await;
    damage(&live, &root_of("runs"));
    let mut live = live.spawn().await;
    let calls_before = live.model.requests().len();
    live.gateway.mention(GROUP, USER, "are you there?");

    let unhealthy = async || Some(get(&live, "/healthz").await).filter(|(status, _)| *status == 503);
    let told = [
        eventually("it is unhealthy", unhealthy).await.1,
        get(&live, "/api/v1/status").await.1,
        live.process().logged("damaged").await,
        posts.recv().await.unwrap().to_string(),
        store_check(&live).await.to_string(),
    ];
    for text in told {
        assert!(["damaged", "liao backup", "liao restore"].iter().all(|word| text.contains(word)), "{text}");
    }
    // A real process has no paused clock, and a step that failed is tried again within seconds.
    tokio::time::sleep(Duration::from_secs(7)).await;
    let calls = live.model.requests().len() - calls_before;
    live.kill().await;

    assert!(mend(&live).await.contains("runs: "));
    let live = live.spawn().await;
    live.gateway.whisper(USER, "and now?");
    live.gateway.next_sent().await;
    assert_eq!(get(&live, "/healthz").await.0, 200);
    assert!(calls <= 1, "{calls} model calls for one message");
}

#[tokio::test]
async fn a_backup_loses_only_the_damaged_pages_and_counts_their_rows() {
    let live = lived_in("").await;
    let pages = "FROM (SELECT pageno, ncell, row_number() OVER (ORDER BY path) AS place FROM dbstat
        WHERE name = 'messages' AND pagetype = 'leaf') WHERE place IN (1, 20, 21, 23, 70)";
    let database = rusqlite::Connection::open(live.home().join("liao.db")).unwrap();
    let lost: u32 = database.query_row(&format!("SELECT sum(ncell) {pages}"), (), |row| row.get(0)).unwrap();
    drop(database);
    damage(&live, &format!("SELECT pageno {pages}"));

    let warned = mend(&live).await;
    assert!(warned.contains("messages: ") && warned.contains(&format!("({lost} rows cannot be read)")), "{warned}");
    assert_eq!(exported(&live).await, LINES + 1 - lost as usize);
    let live = live.spawn().await;
    let found = get(&live, "/api/v1/chats/10001/group-30001/messages?q=第&limit=500").await.1;
    assert!(found.matches("句 word").count() >= LINES - 1 - lost as usize, "what was saved can be searched");
}

#[tokio::test]
async fn damage_to_anything_else_costs_no_message() {
    let search = "SELECT max(pageno) FROM dbstat WHERE name = 'word_buckets'".to_owned();
    let roots = ["messages_of_account", "chats", "sessions", "accounts"].map(root_of);
    for pages in roots.into_iter().chain([search]) {
        let live = lived_in("").await;
        damage(&live, &pages);
        mend(&live).await;
        assert_eq!(exported(&live).await, LINES + 1, "{pages}");
        let live = live.spawn().await;
        assert!(get(&live, "/api/v1/chats/10001/group-30001/messages?q=word17").await.1.contains("第 17 句"));
        live.gateway.mention(GROUP, USER, "and now?");
        live.gateway.next_sent().await;
    }
}

#[tokio::test]
async fn a_database_that_does_not_open_names_the_remedy_and_the_rest_is_saved() {
    let schema = "SELECT max(pageno) FROM dbstat WHERE name = 'sqlite_schema' AND pagetype = 'leaf'";
    for (pages, saved) in [("SELECT 1", 0), (schema, LINES + 1)] {
        let live = lived_in("").await;
        damage(&live, pages);
        let run = live.cli(&["run"]).await;
        assert!(!run.success && run.stderr.contains("liao backup"), "{run:?}");
        let warned = mend(&live).await;
        assert_eq!(exported(&live).await, saved, "{warned}");
    }
}
