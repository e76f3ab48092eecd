//! What is particular to a file.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use futures::FutureExt;
use liao_core::all::*;
use liao_store::{Role, StoreSettings, open};
use rusqlite::Connection;
use tempfile::tempdir;
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::samples::*;

pub async fn store_in(home: &Path, role: Role) -> Result<Arc<dyn Store>, StoreError> {
    open(&StoreSettings::default(), home, role).await.map(|database| database.store())
}

async fn refusal(home: &Path) -> String {
    store_in(home, Role::Server).await.err().expect("it is refused").to_string()
}

fn meddle(home: &Path, script: &str) -> Connection {
    let connection = Connection::open(home.join("liao.db")).unwrap();
    connection.execute_batch(script).unwrap();
    connection
}

#[tokio::test]
async fn one_server_and_any_visitors_share_a_file_that_only_its_owner_reads() {
    let folder = tempdir().unwrap();
    let home = &folder.path().join("新 home?mode=ro");
    let server = store_in(home, Role::Server).await.unwrap();
    assert!(refusal(home).await.contains("another liao is already running"));

    let visitor = store_in(home, Role::Visitor).await.unwrap();
    write(&*server, [log(line(GROUP, 1, ANN, "你好"))]).await;
    assert_eq!(found(&*visitor, about(GROUP, "你好")).await, [1]);
    for path in fs::read_dir(home).unwrap().map(|entry| entry.unwrap().path()).chain([home.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }

    let unawaited = server.commit(None, vec![set("last", 1)]);
    server.close().await;
    assert_eq!(unawaited.now_or_never(), Some(Ok(())));
    assert!(server.commit(None, vec![set("last", 2)]).await.is_err());
    let next = store_in(home, Role::Server).await.unwrap();
    assert_eq!(next.value("notes", "last").await.unwrap(), Some(1.into()));
}

#[tokio::test]
async fn what_is_not_a_database_of_this_version_is_refused_untouched() {
    let cases = [
        (Some("CREATE TABLE t (x); PRAGMA user_version = 999"), "schema version 999"),
        (Some("CREATE TABLE t (x)"), "another program"),
        (None, "not a database"),
    ];
    for (script, cause) in cases {
        let home = tempdir().unwrap();
        let file = home.path().join("liao.db");
        match script {
            Some(script) => drop(meddle(home.path(), script)),
            None => fs::write(&file, "some text".repeat(99)).unwrap(),
        }
        let before = fs::read(&file).unwrap();
        let refusal = refusal(home.path()).await;
        assert!(refusal.contains(cause) && refusal.contains("liao.db"), "{refusal}");
        assert_eq!(fs::read(&file).unwrap(), before);
    }
}

#[tokio::test]
async fn a_bad_url_is_refused_without_being_quoted() {
    for url in ["", "liao.db", "sqlite://", "mysql://u:hunter2@localhost/db", "postgres://u:hunter2@localhost:x/db"] {
        let settings = StoreSettings::at(url);
        let refusal = open(&settings, "".as_ref(), Role::Server).await.err().unwrap().to_string();
        assert!(refusal.contains("store.url") && !format!("{refusal}{settings:?}").contains("hunter2"), "{refusal}");
    }
}

#[tokio::test]
async fn commits_are_held_within_a_bound_while_the_file_is_locked() {
    let home = tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    write(&*store, [log(line(GROUP, 1, ANN, "before"))]).await;
    let lock = meddle(home.path(), "BEGIN IMMEDIATE");

    let first = store.commit(None, vec![spend(1)]);
    until(|| store.health().is_err_and(|cause| cause.to_string().contains("locked"))).await;
    assert_eq!(found(&*store, MessageQuery::latest(&GROUP, 9)).await, [1]);
    assert_eq!(store.spent(DAY, &BudgetScope::All).await, Ok(tokens(0)));
    let big: Vec<_> = (0..40).map(|_| store.commit(None, vec![spend(1), set("big", "x".repeat(1 << 20))])).collect();

    drop(lock);
    first.await.unwrap();
    let results = futures::future::join_all(big).await;
    assert!(results[..31].iter().all(Result::is_ok));
    assert!(results[31..].iter().all(|result| matches!(result, Err(StoreError::Unavailable(_)))));
    assert_eq!(store.spent(DAY, &BudgetScope::All).await, Ok(tokens(32)));
    assert_eq!(store.health(), Ok(()));
}

#[test]
fn a_commit_outlives_the_runtime_that_asked_for_it() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let home = tempdir().unwrap();
    let lasting = runtime();
    let store = lasting.block_on(store_in(home.path(), Role::Server)).unwrap();
    let commit = {
        let passing = runtime();
        let _entered = passing.enter();
        store.commit(None, vec![spend(1)])
    };
    assert_eq!(lasting.block_on(commit), Ok(()));
}

#[tokio::test]
async fn the_write_ahead_log_starts_over_under_small_commits() {
    let home = tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    for number in 0..12_000 {
        write(&*store, [set(&number.to_string(), "x".repeat(100))]).await;
    }
    assert!(fs::metadata(home.path().join("liao.db-wal")).unwrap().len() < 14 << 20);
}

#[tokio::test]
async fn a_lull_is_used_to_copy_the_write_ahead_log_into_the_file() {
    let home = tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    for number in 0..50 {
        write(&*store, [set(&number.to_string(), "x".repeat(100_000))]).await;
    }
    let copied = async {
        while fs::metadata(home.path().join("liao.db")).unwrap().len() < 5_000_000 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), copied).await.expect("the file gets the rows");
}

#[tokio::test]
async fn closing_gives_up_on_a_file_that_stays_locked() {
    let home = tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    let _lock = meddle(home.path(), "BEGIN IMMEDIATE");
    let commit = store.commit(None, vec![spend(1)]);
    store.close().await;
    assert!(matches!(commit.await, Err(StoreError::Unavailable(_))));
}

#[tokio::test]
async fn rows_that_cannot_be_read_wedge_nothing() {
    let home = tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    let state = Box::new(ChatState { view_from: Seq(2), ..ChatState::default() });
    write(&*store, (1..=3).map(|seq| append(seq, Entry::user(seq.to_string())))).await;
    write(&*store, [log(with_outcome(1, Outcome::Waiting)), Write::SaveState { chat: GROUP, state }]).await;
    write(&*store, [Write::Enqueue(outgoing(8)), Write::Enqueue(outgoing(9)), Write::SetTimer(timer("a", 1))]).await;
    meddle(
        home.path(),
        "UPDATE messages SET outcome = '{', author = x'ff', segments = CAST(x'ff' AS TEXT); UPDATE timers SET timer = '';
         UPDATE sessions SET state = 7; UPDATE transcript SET entry = '[]' WHERE seq = 2;
         UPDATE outbox SET item = 'null' WHERE id = 8",
    );

    let left = store.claim(&BOT).await.unwrap().unwrap();
    assert_eq!((left.due, left.outbox), (vec![GROUP], vec![outgoing(9)]));
    assert_eq!(store.timers(&GROUP).await.unwrap(), []);
    assert_eq!(store.load_chat(&GROUP).await.unwrap().view, [Entry::user("3").into()]);
    let [unread] = &store.unread(&GROUP, Seq(0), 9, 9).await.unwrap()[..] else { panic!("one message is due") };
    assert_eq!((&unread.outcome, unread.authority()), (&Outcome::Waiting, Authority::anonymous()));
    forget(&*store, GROUP, ANN).await;
    assert_eq!(store.message_at(&GROUP, Seq(1)).await, Ok(None));
}

fn is_on_disk(home: &Path, word: &str) -> bool {
    let files = ["liao.db", "liao.db-wal"].map(|name| fs::read(home.join(name)).unwrap());
    files.concat().windows(word.len()).any(|bytes| bytes == word.as_bytes())
}

#[tokio::test]
async fn erased_words_are_in_no_file() {
    let home = tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    for seq in 1..=900 {
        let (speaker, text) = if seq % 90 == 0 { (ANN, "xyzzy 密码") } else { (BOB, "今天天气不错") };
        write(&*store, [log(line(GROUP, seq, speaker, text))]).await;
    }
    let on_disk = |word| is_on_disk(home.path(), word);
    assert_eq!(found(&*store, about(GROUP, "xyzzy")).await.len(), 10);
    assert!(on_disk("yzzy"));

    forget(&*store, GROUP, ANN).await;
    assert!(!on_disk("yzzy") && !on_disk("密码"));
    assert_eq!(found(&*store, about(GROUP, "天气")).await.len(), 10);
    store.close().await;
    let check = meddle(home.path(), "").query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(check.unwrap(), "ok");
}

#[tokio::test]
async fn taken_back_and_expired_words_soon_leave_the_write_ahead_log() {
    let leaves_the_files = async |cause| {
        let home = tempdir().unwrap();
        let store = store_in(home.path(), Role::Server).await.unwrap();
        // It arrived late, so an expiry lists it.
        write(&*store, [log(Message { seq: Seq::at(minute(200)), ..line(GROUP, 1, ANN, "xyzzy") })]).await;
        assert!(is_on_disk(home.path(), "yzzy"));
        erase(&*store, Erased::new(GROUP, cause, Seq::at(minute(300)))).await;
        while is_on_disk(home.path(), "yzzy") {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let causes = [ErasureCause::TakenBack(MessageId::number(-1)), ErasureCause::Expired(minute(100))];
    let both = futures::future::join_all(causes.map(leaves_the_files));
    tokio::time::timeout(Duration::from_secs(60), both).await.expect("the words leave the files");
}

/// Counts the warnings that are logged.
#[derive(Default)]
struct Warnings(AtomicUsize);

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata) -> bool {
        *metadata.level() == Level::WARN
    }
    fn event(&self, _: &Event) {
        self.0.fetch_add(1, SeqCst);
    }
    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test]
async fn erasing_warns_when_a_reader_keeps_the_words_on_disk() {
    let home = tempdir().unwrap();
    let warnings = Arc::<Warnings>::default();
    let _listening = tracing::subscriber::set_default(warnings.clone());
    let store = store_in(home.path(), Role::Server).await.unwrap();
    write(&*store, [log(line(GROUP, 1, ANN, "密码"))]).await;
    let _reader = meddle(home.path(), "BEGIN; SELECT count(*) FROM messages");

    store.erase(Erasure::MessagesBefore(minute(0))).await.unwrap();
    assert_eq!(warnings.0.load(SeqCst), 0);
    forget(&*store, GROUP, ANN).await;
    assert_eq!(warnings.0.load(SeqCst), 1);
}

#[tokio::test]
async fn every_kind_of_segment_is_found_by_its_words_and_leaves_none_in_the_index() {
    let excerpt = |text| Excerpt { sender: line(GROUP, 1, BOB, "").sender, segments: vec![Segment::text(text)] };
    let quote = Segment::Quote(Quote { id: MessageId::number(7), original: Some(excerpt("quoted").into()) });
    let cases = [
        (Segment::text("猫粮 Ｃat42"), "cats"),
        (Segment::At { user: BOB, name: Some("bob".into()) }, "bob"),
        (Segment::Face { name: "smile".into() }, "smile"),
        (Segment::Media(Attachment { summary: Some("dog".into()), ..Attachment::default() }), "dog"),
        (Segment::File { name: "notes.txt".into(), id: None, url: None, size: Some(9) }, "notes"),
        (Segment::Card { title: "a".into(), description: "song".into(), url: None }, "song"),
        (Segment::Forward { id: None, messages: vec![excerpt("passed")] }, "passed"),
        (Segment::Described { text: "dice: 4".into() }, "dice"),
    ];
    let home = tempdir().unwrap();
    let store = store_in(home.path(), Role::Server).await.unwrap();
    for (seq, (segment, word)) in (1..).zip(cases) {
        write(&*store, [log(Message { segments: vec![quote.clone(), segment], ..line(GROUP, seq, ANN, "") })]).await;
        assert_eq!(found(&*store, about(GROUP, word)).await, [seq]);
    }
    assert!(found(&*store, about(GROUP, "quoted")).await.is_empty());
    store.store_vectors(&GROUP, "m", vec![(Seq(1), vec![1.0])]).await.unwrap();

    forget(&*store, GROUP, ANN).await;
    let database = meddle(home.path(), "");
    for table in ["word_segments", "word_buckets", "vectors", "unsketched_vectors"] {
        assert_eq!(
            database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)),
            Ok(0),
            "{table}"
        );
    }
}
