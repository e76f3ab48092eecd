//! Values to store.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use liao_core::all::*;

pub const BOT: AccountId = AccountId::onebot(10001);
pub const ANN: UserId = UserId::onebot(20001);
pub const BOB: UserId = UserId::onebot(20002);
pub const GROUP: ChatId = ChatId { account: BOT, key: ChatKey::Group(GroupId::onebot(30001)) };
pub const PRIVATE: ChatId = ChatId { account: BOT, key: ChatKey::Private(ANN) };

/// [`BOT`], [`ANN`] and [`GROUP`] with the same digits in another realm.
pub const OTHER_BOT: AccountId = AccountId::from_static("telegram:10001");
pub const OTHER_ANN: UserId = UserId::from_static("telegram:20001");
pub const OTHER_GROUP: ChatId = ChatId::group(OTHER_BOT, GroupId::from_static("telegram:30001"));
/// An id that is no number, and holds what means something in a pattern or a chat's name.
pub const LIN: UserId = UserId::from_static("telegram:@lin_%2F:example.org");

pub fn thread(name: &str) -> ChatId {
    let group = OTHER_GROUP.key.group().unwrap().clone();
    ChatId { account: OTHER_BOT, key: ChatKey::Thread(group, ThreadId::new(name).unwrap()) }
}

pub fn id(text: &str) -> MessageId {
    text.parse().unwrap()
}

pub fn with_id(text: &str, message: Message) -> Message {
    Message { id: Some(id(text)), ..message }
}

/// A moment this many minutes after a midnight.
pub fn minute(minutes: i64) -> Timestamp {
    Timestamp::from_second(1_800_057_600 + minutes * 60).unwrap()
}

/// An overheard line, written `seq` minutes after midnight.
pub fn line(chat: ChatId, seq: i64, speaker: UserId, text: &str) -> Message {
    Message {
        chat,
        seq: Seq(seq),
        id: Some(MessageId::number(-seq)),
        at: minute(seq),
        sender: Sender { id: speaker, name: "某人".into(), role: Role::Member },
        origin: Origin::Person,
        segments: vec![Segment::text(text)],
        addressed: false,
        outcome: Outcome::NotAddressed,
        earlier: Vec::new(),
        run: None,
        sources: Default::default(),
    }
}

pub fn with_outcome(seq: i64, outcome: Outcome) -> Message {
    Message { outcome, ..line(GROUP, seq, ANN, "你好") }
}

pub fn picture(hash: &str) -> Segment {
    let stored = Some(MediaRef { hash: hash.into(), kind: MediaKind::Image });
    Segment::Media(Attachment { stored, ..Attachment::default() })
}

pub fn log(message: Message) -> Write {
    Write::Log { message: Arc::new(message), chat_title: None }
}

pub fn append(seq: i64, entry: Entry) -> Write {
    Write::Append { chat: GROUP, seq: Seq(seq), entry: Arc::new(entry) }
}

pub fn set(key: &str, value: impl Into<serde_json::Value>) -> Write {
    Write::SetValue { plugin: "notes".into(), key: key.into(), value: Some(value.into()) }
}

pub fn timer(name: &str, due: i64) -> Timer {
    Timer { chat: GROUP, plugin: "schedules".into(), name: name.into(), due: minute(due), payload: due.into() }
}

pub fn outgoing(id: i64) -> OutboxItem {
    let message = Outgoing::text("好的");
    OutboxItem {
        chat: GROUP,
        id: Seq(id),
        message,
        typing_ms: 5,
        answers: Some(Seq(1)),
        in_reply_to: None,
        continues: false,
        run: None,
        sources: Default::default(),
        marked: false,
        housekeeping: false,
        timer: None,
        shadow: false,
        quotes_if_late: None,
        aloud: None,
        figures: Vec::new(),
        relayed: None,
        postponed: None,
    }
}

pub fn trace(chat: ChatId, id: i64, outcome: Outcome) -> RunTrace {
    RunTrace { chat, id: Seq(id), at: minute(id), ms: 7, outcome, steps: Vec::new() }
}

pub fn call(at: i64, chat: ChatId, person: Option<UserId>, model: &str, micros: i64) -> UsageRecord {
    let usage = Usage { input: 100, cached: 60, output: 10 };
    let payer = Payer { chat, person };
    UsageRecord { at: minute(at), payer, task: Task::Actor, model: model.into(), usage, micros, failed: micros == 0 }
}

pub fn tokens(tokens: i64) -> Amount {
    Amount { tokens, micros: 0 }
}

pub const DAY: jiff::civil::Date = jiff::civil::Date::constant(2027, 1, 16);

/// A write that shows if it is applied twice.
pub fn spend(amount: i64) -> Write {
    Write::Spend { day: DAY, budget_scopes: vec![BudgetScope::All], amount: tokens(amount) }
}

pub fn seqs(messages: &[Message]) -> Vec<i64> {
    messages.iter().map(|message| message.seq.0).collect()
}

pub fn about(chat: ChatId, text: &str) -> MessageQuery {
    MessageQuery { text: Some(text.into()), ..MessageQuery::latest(&chat, 10) }
}

pub async fn write(store: &dyn Store, writes: impl IntoIterator<Item = Write>) {
    store.commit(None, writes.into_iter().collect()).await.unwrap();
}

pub async fn found(store: &dyn Store, query: MessageQuery) -> Vec<i64> {
    seqs(&store.messages(query).await.unwrap())
}

/// A connection for meddling with a PostgreSQL database.
pub async fn connect(server: &liao_testkit::postgres::Postgres) -> tokio_postgres::Client {
    let (client, link) = tokio_postgres::connect(&server.url(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(link);
    client
}

pub async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("the condition came true");
}

/// Traces a person up to now and erases them. Returns the media that nobody holds any more.
pub async fn forget(store: &dyn Store, chat: ChatId, person: UserId) -> Vec<String> {
    erase(store, Erased::new(chat, ErasureCause::Person(person), Seq::at(Timestamp::now()))).await
}

pub async fn erase(store: &dyn Store, erased: Erased) -> Vec<String> {
    store.erase(Erasure::Traced(Box::new(store.trace(erased).await.unwrap()))).await.unwrap()
}
