//! What the last release wrote goes on working. `schema_1/README.md` says what that is.

use std::{fs, sync::mpsc};

use liao::{Home, config::read_store, ids::ChatId, store};
use liao_testkit::{model::Answer, postgres::Postgres};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::{node::Node, store_on};
use crate::live::{GROUP, Live, USER, eventually};

const OTHER_USER: i64 = 20002;
const STICKER: &[u8] = include_bytes!("schema_1/sticker.png");
const STICKER_HASH: &str = "5e898edb9a3b136e41140302e888869d93d391bca8ed6915055d9a6a4580b030";

/// What was left waiting is older with each day, so it must not expire.
const SETTINGS: &str = "
    limits.max_age_minutes = 0
    plugins.memes.enable = true
    tasks.embedding = ['fake/embedder']
    [[providers]]
    name = 'fake'
    base_url = '{MODEL_URL}'
    api_key = 'sk-upgrade'
    models = [{ name = 'actor' }, { name = 'embedder' }]
";

async fn on_sqlite() -> Live {
    let live = Live::prepare(SETTINGS).await;
    sqlite(&live).execute_batch(include_str!("schema_1/sqlite.sql")).unwrap();
    live.file(&format!("media/{STICKER_HASH}"), STICKER).file(&format!("media/{STICKER_HASH}.pin"), "")
}

fn sqlite(live: &Live) -> Connection {
    Connection::open(live.home().join("liao.db")).unwrap()
}

async fn on_postgres(server: &Postgres) -> (Live, tokio_postgres::Client) {
    let (client, link) = tokio_postgres::connect(&server.url(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(link);
    client.batch_execute(include_str!("schema_1/postgres.sql")).await.unwrap();
    (Live::prepare(&format!("{SETTINGS}\n{}", store_on(server))).await, client)
}

async fn restored(store: &str) -> Live {
    let live = Live::prepare(store).await;
    let settings = live.read("liao.toml");
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/cluster/schema_1/backup.tar");
    let output = live.cli(&["restore", archive, "--force"]).await;
    assert!(output.success && output.stdout.contains("23 messages, 1 media"), "{output:?}");
    let check = live.cli(&["check"]).await;
    assert!(check.success, "{check:?}");
    // The archive's settings name ports of its own.
    live.write("liao.toml", settings);
    live.edit(SETTINGS);
    live
}

async fn export(live: &Live, chat: &str) -> String {
    let output = live.cli(&["export", chat]).await;
    assert!(output.success, "{output:?}");
    output.stdout
}

/// The bot, with a model that says what it is told to, and else `记下了`.
struct Upgraded {
    live: Live,
    answers: mpsc::Sender<Answer>,
}

impl Upgraded {
    async fn start(live: Live) -> Self {
        let (answers, next) = mpsc::channel();
        live.model.script(move |request| match request.model() {
            "embedder" => {
                // The stored vector of the line with 护照 is the only one that points this way.
                let meaning = |text: &&str| if *text == "passport" { vec![1.0, 0.0] } else { vec![0.0, 1.0] };
                Answer::vectors(request.inputs().iter().map(meaning).collect())
            }
            _ => {
                let t = request.text();
                eprintln!(
                    "REQ {:?} tools={} {} ... {}",
                    std::time::SystemTime::now(),
                    request.tools().len(),
                    t.chars().take(60).collect::<String>(),
                    &t[t.floor_char_boundary(t.len().saturating_sub(300))..]
                );
                next.try_recv().unwrap_or_else(|_| Answer::text("记下了"))
            }
        });
        Self { live: live.spawn().await, answers }
    }

    /// Has a tool called in the group, and returns the prompt before the call and the tool's result.
    async fn call(&self, user: i64, tool: &str, arguments: Value) -> (String, String) {
        let done = format!("done {}", self.live.gateway.sent().len());
        self.answers.send(Answer::call(tool, arguments)).unwrap();
        self.answers.send(Answer::text(&done)).unwrap();
        self.live.gateway.mention(GROUP, user, &format!("请查一下 {}", self.live.gateway.sent().len()));
        self.live.gateway.sent_containing(&done).await;
        let mut requests = self.live.model.requests();
        requests.retain(|request| request.model() == "actor");
        let [.., before, after] = &requests[..] else { panic!("the run had two turns") };
        (before.text(), after.last_result().to_string())
    }

    async fn recall(&self, query: &str) -> String {
        self.call(OTHER_USER, "recall", json!({ "query": query })).await.1
    }

    async fn finishes_what_was_left(&self) {
        for text in ["明天是晴天", "该喝水了", "记下了"] {
            self.live.gateway.sent_containing(text).await;
        }
        let resumed = self.live.model.request_where(|request| request.text().contains("记住我住在杭州")).await;
        assert_eq!(resumed.last_result()["status"], "ok");
    }

    async fn remembers(&self) {
        let (prompt, stickers) = self.call(USER, "search_memes_by_tags", json!({ "tags": ["猫"] })).await;
        assert!(prompt.contains("年糕打完了疫苗") && prompt.contains("对花生过敏"), "{prompt}");
        assert!(stickers.contains("一只橘猫"), "{stickers}");
        assert!(self.recall("晒太阳").await.contains("我的猫叫年糕"));
        assert!(self.recall("passport").await.contains("护照放在书桌的抽屉里"));
    }

    async fn forgets(&self) {
        let sent = self.live.gateway.sent().len();
        self.live.gateway.whisper(USER, "/forget all");
        eventually("the erasure is confirmed", async || (self.live.gateway.sent().len() > sent).then_some(())).await;

        let (prompt, found) = self.call(OTHER_USER, "recall", json!({ "query": "周六 爬山" })).await;
        assert!(found.contains("周六一起去爬山"), "{found}");
        let logs = export(&self.live, "group-30001").await + &export(&self.live, "group-30002").await;
        for secret in ["年糕", "花生", "护照", "橘猫", "体检"] {
            for text in [&prompt, &found, &logs] {
                assert!(!text.contains(secret), "{secret} in {text}");
            }
        }
    }
}

/// The notes, stickers and schedules in the database.
async fn kept(live: &Live) -> String {
    let settings = read_store(&Home::at(live.home()).unwrap()).unwrap();
    let store = store::open(&settings, live.home(), store::Role::Visitor).await.unwrap().store();
    let scheduling: ChatId = "10001/group-30002".parse().unwrap();
    let notes = store.values("memory", "", 99).await.unwrap();
    let stickers = store.values("memes", "", 99).await.unwrap();
    let schedules = store.timers(&scheduling).await.unwrap();
    store.close().await;
    json!([notes, stickers, schedules]).to_string()
}

async fn goes_on_whole(live: Live) {
    let mut bot = Upgraded::start(live).await;
    bot.finishes_what_was_left().await;
    bot.live.stop().await;
    bot.live = bot.live.spawn().await;
    assert_eq!(export(&bot.live, "group-30001").await.lines().count(), 17);
    bot.remembers().await;
    for text in ["明天是晴天", "该喝水了", "记下了"] {
        assert_eq!(bot.live.gateway.sent().iter().filter(|sent| sent.text().contains(text)).count(), 1, "{text}");
    }

    let before = kept(&bot.live).await;
    bot.forgets().await;
    let after = kept(&bot.live).await;
    for theirs in ["对花生过敏", "一只橘猫", "去体检"] {
        assert!(before.contains(theirs) && !after.contains(theirs), "{theirs}: {before}\n{after}");
    }
    assert_eq!(after.matches("住在杭州").count(), 1, "{after}");
}

#[tokio::test]
async fn sqlite_of_schema_1_goes_on_whole() {
    goes_on_whole(on_sqlite().await).await;
}

#[tokio::test]
async fn postgres_of_schema_1_goes_on_whole() {
    let server = Postgres::start();
    goes_on_whole(on_postgres(&server).await.0).await;
}

#[tokio::test]
async fn an_archive_of_schema_1_goes_on_whole_on_sqlite() {
    goes_on_whole(restored("").await).await;
}

#[tokio::test]
async fn an_archive_of_schema_1_goes_on_whole_on_postgres() {
    let server = Postgres::start();
    goes_on_whole(restored(&store_on(&server)).await).await;
}

/// Brings the log to 8,000 rows with summaries, each of which the upgrade changes.
const MORE_MESSAGES: &str = r#"
    INSERT INTO chats (chat, last_seq) VALUES ('10001/group-30009', 8000);
    WITH RECURSIVE numbers (n) AS (SELECT 24 UNION ALL SELECT n + 1 FROM numbers WHERE n < 8000)
    INSERT INTO messages (account, chat, seq, at, speaker, attention, addressed, outcome, author, segments)
    SELECT 10001, '10001/group-30009', n, 0, 10001, 4, 0, '{"kind":"passed"}',
        '["summary","member",{"kind":"summary","speakers":[]}]', '[]' FROM numbers;
"#;

/// Something must hold the upgrade up at the row 5,000.
async fn kill_halfway(live: &Live) -> String {
    let node = Node::spawn(live);
    let log = node.0.logged("(upgrading messages) 50%").await;
    assert!(log.contains("升级消息 (upgrading messages) 25%"), "{log}");
    node.kill().await;
    log
}

async fn upgrades_after_all(live: Live) {
    let bot = Upgraded::start(live).await;
    bot.live.process().logged("(upgrading messages) 100%").await;
    bot.finishes_what_was_left().await;
    assert_eq!(export(&bot.live, "group-30009").await.lines().count(), 8000 - 23);
}

#[tokio::test]
async fn an_upgrade_of_sqlite_survives_a_kill_halfway() {
    let live = on_sqlite().await.file("liao.db.v1.bak.partial", "what an earlier kill left of the copy");
    let endless = "CREATE TRIGGER hold_up AFTER UPDATE ON messages WHEN new.id = 5000
        BEGIN SELECT count(*) FROM messages a, messages b, messages c; END";
    sqlite(&live).execute_batch(&[MORE_MESSAGES, endless].concat()).unwrap();

    let log = kill_halfway(&live).await;

    assert!(log.matches("(copying the database before the upgrade)").count() > 1, "{log}");
    let state = "SELECT user_version, (SELECT count(*) FROM messages) FROM pragma_user_version";
    for file in ["liao.db", "liao.db.v1.bak"] {
        let database = Connection::open(live.home().join(file)).unwrap();
        assert_eq!(database.query_row(state, [], |row| row.try_into()), Ok((1, 8000)), "{file}");
    }
    sqlite(&live).execute_batch("DROP TRIGGER hold_up").unwrap();
    assert!(!fs::exists(live.home().join("liao.db.v1.bak.partial")).unwrap());
    upgrades_after_all(live).await;
}

#[tokio::test]
async fn an_upgrade_of_postgres_survives_a_kill_halfway() {
    let server = Postgres::start();
    let (live, client) = on_postgres(&server).await;
    let locked = "SELECT pg_advisory_lock(1);
        CREATE FUNCTION hold_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE TRIGGER hold_up AFTER UPDATE ON messages FOR EACH ROW WHEN (new.id = 5000) EXECUTE FUNCTION hold_up()";
    client.batch_execute(&[MORE_MESSAGES, locked].concat()).await.unwrap();

    kill_halfway(&live).await;

    client.batch_execute("SELECT pg_advisory_unlock(1)").await.unwrap();
    let version: i64 = client.query_one("SELECT max(version) FROM schema_version", &[]).await.unwrap().get(0);
    assert_eq!(version, 1);
    upgrades_after_all(live).await;
}
