//! A database of each schema version must open whole in every later one.
//!
//! This test writes `tests/fixtures/N.sql` when it is missing. Once version N is released, it is never edited.

use std::{fs, path::Path, sync::Arc};

use liao_core::all::*;
use liao_host::DiskBlobs;
use liao_store::{Progress, Role, Site, StoreSettings, Unpacked, backup, open};
use liao_testkit::postgres::Postgres;
use rusqlite::Connection;

use crate::{samples::*, sqlite::store_in};

fn state() -> ChatState {
    let waiting = Some(TimedWait { until: minute(5), authority: Authority::of(ANN) });
    ChatState { cursor: Seq(1), waiting, ..ChatState::default() }
}

fn messages() -> [Message; 3] {
    let pictured = Message { segments: vec![picture("aa"), Segment::text("看这个")], ..line(GROUP, 2, BOB, "") };
    [line(GROUP, 1, ANN, "我的猫叫年糕"), pictured, with_outcome(3, Outcome::Waiting)]
}

/// It is written before the day that [`check`] counts.
fn in_another_realm() -> Message {
    Message { at: minute(-99), ..with_id("a.b", line(thread("7"), 1, OTHER_ANN, "年糕")) }
}

/// Stores something of every kind, and leaves some of it undigested.
async fn fill(store: &dyn Store) {
    let [first, second, third] = messages();
    let booked = || Write::RecordUsage(call(1, GROUP, Some(ANN), "main/big", 5));
    write(store, [log(first), log(second), booked(), set("a", "note"), spend(9), append(4, Entry::user("你好"))]).await;
    write(store, [log(in_another_realm()), Write::TakeBack { chat: OTHER_GROUP, id: id("gone") }]).await;
    store.claim(&OTHER_BOT).await.unwrap();
    store.release(&OTHER_BOT).await.unwrap();
    store.chats(0, 1).await.unwrap();
    store.store_vectors(&GROUP, "m", vec![(Seq(1), vec![1.0, 0.0])]).await.unwrap();
    let rest = [
        Write::Log { message: third.into(), chat_title: Some("群".into()) },
        Write::SaveState { chat: GROUP, state: Box::new(state()) },
        Write::Enqueue(outgoing(5)),
        Write::SetTimer(timer("a", 6)),
        Write::Trace(Box::new(trace(GROUP, 7, Outcome::Sent))),
        booked(),
    ];
    write(store, rest).await;
}

async fn check(store: &dyn Store) {
    assert_eq!(store.chats_of(&ANN).await.unwrap(), [GROUP]);
    let left = store.claim(&BOT).await.unwrap().unwrap();
    assert_eq!((left.last_seq, left.recent, left.outbox), (Seq(7), messages().into(), vec![outgoing(5)]));
    assert_eq!((left.due, left.wakes), (vec![GROUP], vec![(GROUP, minute(5))]));
    let chat = store.load_chat(&GROUP).await.unwrap();
    // An upgrade sets this.
    assert_eq!(
        (ChatState { left_out_before: None, ..chat.state }, chat.view),
        (state(), vec![Entry::user("你好").into()])
    );
    assert_eq!(store.timers(&GROUP).await.unwrap(), [timer("a", 6)]);
    assert_eq!(store.value("notes", "a").await.unwrap(), Some("note".into()));
    assert_eq!(store.spent(DAY, &BudgetScope::All).await.unwrap(), tokens(9));
    assert_eq!(store.runs(RunQuery { limit: 9, ..<_>::default() }).await.unwrap(), [trace(GROUP, 7, Outcome::Sent)]);
    let usage = UsageQuery { since: minute(0), chat: None, person: None, by: UsageBy::Model, limit: 9 };
    assert_eq!(store.usage(usage).await.unwrap()[0].micros, 10);
    assert_eq!(store.activity(None, minute(0)).await.unwrap()[0].heard, 3);
    assert_eq!(store.chats(0, 9).await.unwrap()[0].title.as_deref(), Some("群"));
    assert_eq!(found(store, about(GROUP, "年糕 你好")).await, [3, 1]);
    assert_eq!(store.nearest(MessageQuery::latest(&GROUP, 9), "m", &[1.0, 0.0]).await.unwrap()[0].0.seq, Seq(1));
    assert_eq!(forget(store, GROUP, BOB).await, ["aa"]);
    write(store, [log(line(PRIVATE, 8, ANN, "new"))]).await;
    assert_eq!(found(store, about(PRIVATE, "new")).await, [8]);
}

/// What there is from version 2 on.
async fn check_realms(store: &dyn Store) {
    assert_eq!(store.claim(&OTHER_BOT).await.unwrap().unwrap().recent, [in_another_realm()]);
    assert_eq!(store.message(&thread("7"), &id("a.b")).await, Ok(Some(in_another_realm())));
    assert_eq!(store.speaker_called(&thread("7"), ANN.short()).await, Ok(Some(OTHER_ANN)));
    assert_eq!(store.was_erased(&OTHER_GROUP, &id("gone"), &LIN).await, Ok(true));
    assert_eq!(found(store, MessageQuery { speaker: Some(OTHER_ANN), ..about(thread("7"), "年糕") }).await, [1]);
    forget(store, thread("7"), OTHER_ANN).await;
    assert!(found(store, about(thread("7"), "年糕")).await.is_empty());
}

fn fixture(version: i64) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{version}.sql"))
}

/// A database as statements.
fn dump(database: &Connection, version: i64) -> String {
    let texts = |query: &str| -> Vec<String> {
        database.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let mut lines = texts(
        "SELECT sql FROM sqlite_schema WHERE sql NOT NULL
         AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')",
    );
    for table in
        texts("SELECT name FROM pragma_table_list WHERE type <> 'virtual' AND name NOT LIKE 'sqlite%' ORDER BY 1")
    {
        let columns = texts(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"));
        let values = columns.join(" || ', ' || ");
        lines.extend(texts(&format!("SELECT 'REPLACE INTO {table} VALUES (' || {values} || ')' FROM {table}")));
    }
    lines.push(format!("PRAGMA user_version = {version};\n"));
    lines.join(";\n")
}

#[tokio::test]
async fn every_version_opens_whole() {
    let home = tempfile::tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    fill(&*store).await;
    store.close().await;
    let database = Connection::open(home.path().join("liao.db")).unwrap();
    let current = database.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap();
    if !fixture(current).exists() {
        fs::write(fixture(current), dump(&database, current)).unwrap();
        panic!("version {current} had no fixture; commit the one that has now been written");
    }

    for version in 1..=current {
        let home = tempfile::tempdir().unwrap();
        let script = fs::read_to_string(fixture(version)).unwrap();
        Connection::open(home.path().join("liao.db")).unwrap().execute_batch(&script).unwrap();
        let store = store_in(home.path(), Role::Server).await.unwrap();
        check(&*store).await;
        if version >= 2 {
            check_realms(&*store).await;
        }
    }
}

/// Rows as version 1 wrote them: superseded entries, a tool's result, and an answer, a summary and a list of notes.
const UNLINKED: &str = r#"
INSERT INTO sessions VALUES ('10001/private-20001', 21, NULL, '{"view_from":21}');
INSERT INTO transcript VALUES ('10001/private-20001', 20, '{"user":[{"text":"superseded"}]}'),
    ('10001/private-20001', 21, '{"tool_result":{"call_id":"a","status":"ok","content":"looked up"}}');
INSERT INTO messages (account, chat, seq, at, speaker, attention, addressed, run, outcome, author, segments) VALUES
    (10001, '10001/group-30001', 10, 0, 10001, 4, 0, 9, '{"kind":"sent"}', '["bot","member",{"kind":"bot"}]',
     '[{"type":"text","text":"an answer"}]'),
    (10001, '10001/group-30001', 11, 0, 10001, 4, 0, NULL, '{"kind":"passed"}',
     '["summary","member",{"kind":"summary","speakers":[]}]', '[{"type":"text","text":"a summary"}]'),
    (10001, '10001/group-30001', 12, 0, 10001, 4, 0, NULL, '{"kind":"sent"}', '["bot","member",{"kind":"bot"}]',
     '[{"type":"text","text":"关于你的笔记：a note"}]');
INSERT INTO pending_messages (message) SELECT id FROM messages WHERE seq >= 10;
"#;

#[tokio::test]
async fn version_1_loses_superseded_entries_and_what_has_no_links_is_erased_in_doubt() {
    let home = tempfile::tempdir().unwrap();
    let database = Connection::open(home.path().join("liao.db")).unwrap();
    database.execute_batch(&(fs::read_to_string(fixture(1)).unwrap() + UNLINKED)).unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();

    let superseded = "SELECT count(*) FROM transcript WHERE entry LIKE '%superseded%'";
    assert_eq!(database.query_row(superseded, [], |row| row.get(0)), Ok(0));
    let view = store.load_chat(&PRIVATE).await.unwrap().view;
    assert!(matches!(&*view[0], Entry::ToolResult(result) if result.sources == Sources::unknown()));
    assert!(store.message_at(&GROUP, Seq(12)).await.unwrap().unwrap().is_housekeeping());
    forget(&*store, GROUP, BOB).await;
    assert_eq!(found(&*store, MessageQuery::latest(&GROUP, 9)).await, [12, 3, 1]);
}

#[tokio::test]
async fn a_backup_carries_everything_to_postgres_and_back() {
    let folder = tempfile::tempdir().unwrap();
    let server = Postgres::start();
    let site = |name, store| {
        let home = folder.path().join(name);
        Site { media: Arc::new(DiskBlobs::new(home.join("media"))), home, store }
    };
    let sites = [site("a", <_>::default()), site("b", StoreSettings::at(server.url())), site("c", <_>::default())];
    let store_of = async |site: &Site| open(&site.store, &site.home, Role::Visitor).await.unwrap().store();
    let first = store_of(&sites[0]).await;
    fill(&*first).await;
    write(&*first, [Write::Revise(messages()[0].clone().into())]).await;
    sites[0].media.put("aa", vec![0, 255].into()).await.unwrap();
    sites[0].media.pin("aa", true).await.unwrap();

    let archive = folder.path().join("archive");
    let quiet: Progress = Arc::new(|_, _, _| ());
    for [from, to] in sites.array_windows() {
        let packed = backup(from, &archive, quiet.clone()).await.unwrap();
        let unpacked = Unpacked::new(&archive, &to.home, quiet.clone()).await.unwrap();
        assert_eq!(unpacked.restore(to, false).await.unwrap(), packed);
    }

    for site in &sites {
        let store = store_of(site).await;
        check(&*store).await;
        check_realms(&*store).await;
    }
    assert_eq!(sites[2].media.get("aa").await.unwrap().unwrap(), [0, 255][..]);
    assert!(sites[2].media.info("aa").await.unwrap().unwrap().pinned);
}
