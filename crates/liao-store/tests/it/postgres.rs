//! Several nodes on one PostgreSQL, and the ways in which it fails.

use std::{
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use futures::future::join_all;
use liao_core::all::*;
use liao_store::{Database, Role, StoreSettings, open};
use liao_testkit::postgres::Postgres;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::broadcast::Receiver,
    time::timeout,
};

use crate::samples::*;

async fn database(url: &str) -> Result<Database, StoreError> {
    open(&StoreSettings::at(url), "".as_ref(), Role::Server).await
}

async fn node(url: &str) -> Arc<dyn Store> {
    database(url).await.unwrap().store()
}

async fn next(notices: &mut Receiver<StoreNotice>) -> StoreNotice {
    timeout(Duration::from_secs(60), notices.recv()).await.expect("a notice comes").unwrap()
}

#[tokio::test]
async fn nodes_start_together_and_share_budgets_claims_and_media() {
    let server = Postgres::start();
    let url = server.url();
    let databases: Vec<_> = join_all((0..4).map(|_| database(&url))).await.into_iter().map(Result::unwrap).collect();
    let nodes: Vec<_> = databases.iter().map(Database::store).collect();
    let admin = connect(&server).await;
    assert_eq!(admin.query("SELECT FROM schema_version", &[]).await.unwrap().len(), 1);

    let reservation = Reservation { day: DAY, amount: tokens(1), limits: vec![(BudgetScope::All, tokens(50))] };
    let racing = nodes.iter().cycle().take(200).map(|node| node.reserve(reservation.clone()));
    assert_eq!(join_all(racing).await.into_iter().filter(|refusal| *refusal == Ok(None)).count(), 50);

    let logging = (1..=1200).zip(nodes.iter().cycle());
    join_all(logging.map(|(seq, node)| write(&**node, [log(line(PRIVATE, seq, ANN, "hi"))]))).await;
    assert_eq!(nodes[2].activity(None, minute(0)).await.unwrap().iter().map(|hour| hour.heard).sum::<u64>(), 1200);

    let a = &nodes[0];
    let b = &nodes[1];
    let mut notices = nodes[0].notices();
    a.claim(&BOT).await.unwrap();
    a.claim(&OTHER_BOT).await.unwrap();
    a.commit(Some(BOT), vec![Write::Enqueue(outgoing(1)), Write::SetTimer(timer("own", 1))]).await.unwrap();
    write(&**b, [Write::SetTimer(timer("other", 2))]).await;
    assert_eq!(next(&mut notices).await, StoreNotice::TimerSet(GROUP, minute(2)));
    assert_eq!(b.claim(&BOT).await.unwrap().unwrap().outbox, [outgoing(1)]);
    assert_eq!(next(&mut notices).await, StoreNotice::AccountLost(BOT));
    assert_eq!(a.commit(Some(BOT), vec![spend(1)]).await, Err(StoreError::Fenced));
    assert!(a.claim(&BOT).await.unwrap().is_some());
    assert_eq!(b.commit(Some(BOT), vec![spend(1)]).await, Err(StoreError::Fenced));

    assert_eq!(a.commit(Some(OTHER_BOT), vec![spend(1)]).await, Ok(()));
    write(&**b, [Write::SetTimer(Timer { chat: thread("7"), ..timer("other", 3) })]).await;
    assert_eq!(next(&mut notices).await, StoreNotice::TimerSet(thread("7"), minute(3)));
    b.claim(&OTHER_BOT).await.unwrap();
    assert_eq!(next(&mut notices).await, StoreNotice::AccountLost(OTHER_BOT));
    assert_eq!(a.commit(Some(BOT), vec![spend(1)]).await, Ok(()));

    let here = databases[0].blobs().unwrap();
    let there = databases[1].blobs().unwrap();
    here.put("a-1", vec![0, 255].into()).await.unwrap();
    there.pin("a-1", true).await.unwrap();
    here.put("a-1", vec![0, 1, 255].into()).await.unwrap();
    assert_eq!(there.get("a-1").await.unwrap().unwrap(), [0, 1, 255][..]);
    let info = there.info("a-1").await.unwrap().unwrap();
    assert_eq!((info.size, info.pinned, here.list().await.unwrap()), (3, true, vec![info.clone()]));
    assert!(here.put("../a", vec![].into()).await.is_err());
    there.delete("a-1").await.unwrap();
    assert_eq!(here.get("a-1").await.unwrap(), None);

    admin.batch_execute("INSERT INTO schema_version VALUES (999)").await.unwrap();
    assert!(database(&url).await.err().unwrap().to_string().contains("schema version 999"));
}

#[tokio::test]
async fn commits_are_held_while_the_server_is_down_or_full() {
    let mut server = Postgres::start();
    let store = node(&server.url()).await;
    store.claim(&BOT).await.unwrap();
    write(&*store, [log(line(GROUP, 1, ANN, "before")), Write::SetTimer(timer("a", 1))]).await;
    assert_eq!(found(&*store, about(GROUP, "before")).await, [1]);
    let mut notices = store.notices();

    server.crash();
    until(|| store.health().is_err()).await;
    let held = store.commit(Some(BOT), vec![spend(1)]);
    assert!(matches!(store.spent(DAY, &BudgetScope::All).await, Err(StoreError::Unavailable(_))));
    assert!(matches!(database(&server.url()).await, Err(StoreError::Unavailable(_))));
    server.resume();
    held.await.unwrap();
    assert_eq!(store.health(), Ok(()));
    assert_eq!(found(&*store, about(GROUP, "before")).await, [1]);
    assert_eq!(next(&mut notices).await, StoreNotice::TimerSet(GROUP, minute(1)));

    let admin = connect(&server).await;
    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON messages EXECUTE FUNCTION no_room()";
    admin.batch_execute(fill).await.unwrap();
    let held = store.commit(Some(BOT), vec![spend(1), log(line(GROUP, 2, ANN, "after"))]);
    until(|| store.health().is_err_and(|cause| cause.to_string().contains("disk_full"))).await;
    admin.batch_execute("DROP TRIGGER no_room ON messages").await.unwrap();
    held.await.unwrap();
    assert_eq!(store.spent(DAY, &BudgetScope::All).await, Ok(tokens(2)));
}

/// What a network does to the next transaction that holds the text `trouble`.
#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    /// The server gets all of it, and the node hears only that the connection is gone.
    AnswerLost,
    /// The server gets none of it.
    RequestLost,
    /// The server gets it only after the node has given up and tried again.
    RequestLate,
    /// The server hears no more and the node nothing, as if the node were frozen.
    Silence,
}

/// A way to the server with one `trouble` on it. Returns its URL, and whether the trouble is over.
async fn troubled(server: &Postgres, trouble: Trouble) -> (String, Arc<AtomicBool>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://liao@{}/postgres", listener.local_addr().unwrap());
    let port = server.port();
    let tries = Arc::new(AtomicUsize::new(0));
    let over = Arc::new(AtomicBool::new(false));
    let flags = (tries, over.clone());
    let relay = async move |mut node: TcpStream, (tries, over): (Arc<AtomicUsize>, Arc<AtomicBool>)| {
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        let mut request = Vec::new();
        let mut answer = Vec::new();
        while !request.windows(7).any(|bytes| bytes == b"trouble") || tries.fetch_add(1, SeqCst) > 0 {
            server.write_all(&std::mem::take(&mut request)).await?;
            node.write_all(&std::mem::take(&mut answer)).await?;
            if tokio::select! { n = node.read_buf(&mut request) => n?, n = server.read_buf(&mut answer) => n? } == 0 {
                return std::io::Result::Ok(());
            }
        }
        if trouble == Trouble::Silence {
            over.store(true, SeqCst);
            return std::future::pending().await;
        }
        while timeout(Duration::from_millis(200), node.read_buf(&mut request)).await.is_ok() {}
        if trouble == Trouble::RequestLate {
            node.shutdown().await?;
            until(|| tries.load(SeqCst) > 1).await;
        }
        if trouble != Trouble::RequestLost {
            server.write_all(&request).await?;
            server.shutdown().await?;
            server.read_to_end(&mut answer).await?;
        }
        over.store(true, SeqCst);
        Ok(())
    };
    tokio::spawn(async move {
        while let Ok((node, _)) = listener.accept().await {
            let flags = flags.clone();
            tokio::spawn(async move { relay(node, flags).await });
        }
    });
    (url, over)
}

#[tokio::test]
async fn a_commit_applies_once_whatever_the_network_loses() {
    let server = Postgres::start();
    let mut expected = 0;
    for trouble in [Trouble::AnswerLost, Trouble::RequestLost, Trouble::RequestLate] {
        let (url, over) = troubled(&server, trouble).await;
        let store = node(&url).await;
        for key in ["warm-up", "trouble", "afterwards"] {
            write(&*store, [set(key, 1), spend(1)]).await;
            expected += 1;
        }
        until(|| over.load(SeqCst)).await;
        assert_eq!(store.spent(DAY, &BudgetScope::All).await, Ok(tokens(expected)));
    }
}

#[tokio::test]
async fn a_node_that_freezes_in_a_transaction_does_not_stop_a_takeover() {
    let server = Postgres::start();
    let (url, silent) = troubled(&server, Trouble::Silence).await;
    let frozen = node(&url).await;
    let other = node(&server.url()).await;
    frozen.claim(&BOT).await.unwrap();
    let _stuck = frozen.commit(Some(BOT), vec![set("trouble", 1)]);
    until(|| silent.load(SeqCst)).await;

    assert!(timeout(Duration::from_secs(50), other.claim(&BOT)).await.expect("its locks lapse").unwrap().is_some());
    assert_eq!(other.value("notes", "trouble").await, Ok(None));
}

#[tokio::test]
async fn tls_checks_the_certificate() {
    let home = tempfile::tempdir().unwrap();
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=db \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        Command::new("openssl").args(make.split_whitespace()).current_dir(&home).output().unwrap().status.success()
    );
    let read = |name| std::fs::read_to_string(home.path().join(name)).unwrap();
    let server = Postgres::start_with(&[
        ("server.crt", read("ca.pem").as_bytes()),
        ("server.key", read("key.pem").as_bytes()),
        ("postgresql.auto.conf", b"ssl = on"),
        ("pg_hba.conf", b"hostssl all all 127.0.0.1/32 trust"),
    ]);
    std::fs::write(home.path().join("notepad.pem"), format!("\u{feff}{}", read("ca.pem").replace('\n', "\r\n")))
        .unwrap();
    let try_with = async |url: String, ca_file: Option<&str>| {
        let settings = StoreSettings { ca_file: ca_file.map(Into::into), ..StoreSettings::at(url) };
        open(&settings, home.path(), Role::Server).await.map(drop).map_err(|error| error.to_string())
    };

    assert_eq!(try_with(server.url(), Some("ca.pem")).await, Ok(()));
    assert_eq!(try_with(server.url() + "?sslmode=verify-full", Some("notepad.pem")).await, Ok(()));
    let refusals = [
        (server.url() + "?sslmode=require", None, "store.ca_file"),
        (server.url().replace("127.0.0.1", "localhost"), Some("ca.pem"), "not valid for name"),
        (server.url(), Some("key.pem"), "no PEM certificate"),
    ];
    for (url, ca_file, cause) in refusals {
        let refusal = try_with(url, ca_file).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
