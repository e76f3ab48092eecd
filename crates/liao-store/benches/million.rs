//! Times the store when it holds a million messages, against an empty one.
//!
//! `LIAO_BENCH_MESSAGES` sets another size, and `LIAO_BENCH_URL` names an empty PostgreSQL database to use instead of
//! a temporary SQLite file.

use std::{
    env, fs,
    sync::Arc,
    time::{Duration, Instant},
};

use fastrand::Rng;
use futures::future::try_join_all;
use jiff::Timestamp;
use liao_core::*;
use liao_store::{StoreSettings, open};

const BOT: UserId = UserId(10001);
const CHATS: i64 = 200;
/// The messages are spread over this long.
const HISTORY: Duration = Duration::from_secs(90 * 24 * 3600);

fn chat(number: i64) -> ChatId {
    ChatId::group(BOT, GroupId(30000 + number))
}

/// Made-up talk, in which a few words and people are common and most are rare.
struct Talk {
    rng: Rng,
    words: Vec<String>,
    now: Timestamp,
    tick: Duration,
}

impl Talk {
    fn new(messages: u32) -> Self {
        let mut talk = Self {
            rng: Rng::with_seed(1),
            words: Vec::new(),
            now: Timestamp::now() - HISTORY,
            tick: HISTORY / messages,
        };
        for n in 0..20_000 {
            let hanzi = (0..2).filter_map(|_| char::from_u32(0x4E00 + talk.skewed(3000) as u32)).collect();
            talk.words.push(if n % 10 == 9 { (0..6).map(|_| talk.rng.lowercase()).collect() } else { hanzi });
        }
        talk
    }

    fn skewed(&mut self, count: usize) -> usize {
        (count as f64).powf(self.rng.f64()) as usize - 1
    }

    fn text(&mut self, words: usize, between: &str) -> String {
        let picks: Vec<_> = (0..words).map(|_| self.skewed(self.words.len())).collect();
        picks.into_iter().map(|pick| self.words[pick].as_str()).collect::<Vec<_>>().join(between)
    }

    fn seq(&mut self) -> Seq {
        self.now += Duration::from_micros(1);
        Seq(self.now.as_microsecond())
    }

    fn message(&mut self, chat: ChatId, outcome: Outcome) -> Arc<Message> {
        let words = self.rng.usize(2..14);
        Arc::new(Message {
            chat,
            seq: self.seq(),
            id: Some(MessageId(self.rng.i32(..).into())),
            at: self.now,
            sender: Sender { id: UserId(20000 + self.skewed(500) as i64), name: "群友".into(), role: Role::Member },
            origin: Origin::Person,
            segments: vec![Segment::text(self.text(words, ""))],
            addressed: false,
            outcome,
            run: None,
        })
    }

    /// What a model call leaves in the books.
    fn run(&mut self, message: &Message) -> [Write; 2] {
        let (chat, at, usage) = (message.chat, self.now, Usage { input: 2000, cached: 1800, output: 50 });
        let payer = Payer { chat, person: Some(message.sender.id) };
        let model = String::from("main/big");
        let steps = vec![(1, TraceStep::Model { model: model.clone(), usage, ms: 900, error: None }); 3];
        [
            Write::Book(UsageRecord { at, payer, task: Task::Actor, model, usage, micros: 700, failed: false }),
            Write::Trace(Box::new(RunTrace { chat, id: self.seq(), at, ms: 900, outcome: Outcome::Sent, steps })),
        ]
    }
}

fn log(message: &Arc<Message>) -> Write {
    Write::Log { message: message.clone(), chat_title: Some("群".into()) }
}

/// The commits and the read of one answered mention.
async fn turn(store: &dyn Store, talk: &mut Talk, chat: ChatId) -> Result<(), StoreError> {
    let commit = |writes| store.commit(Some(BOT), writes);
    let (question, answer) = (talk.message(chat, Outcome::Waiting), talk.message(chat, Outcome::Sent));
    let set = |outcome| Write::SetOutcome { chat, messages: vec![question.seq], outcome, run: Some(question.seq) };
    commit(vec![log(&question)]).await?;
    store.unread(chat, Seq(question.seq.0 - 1), 50, 20).await?;
    let (id, message) = (talk.seq(), Outgoing::text(answer.typed_text()));
    let step = [
        Write::Append { chat, seq: talk.seq(), entry: Entry::user(question.typed_text()).into() },
        Write::Append { chat, seq: talk.seq(), entry: Entry::assistant(answer.typed_text()).into() },
        Write::SaveState { chat, state: Box::new(ChatState { cursor: question.seq, ..ChatState::default() }) },
        Write::Enqueue(OutboxItem {
            chat,
            id,
            message,
            typing_ms: 0,
            answers: Some(question.seq),
            run: None,
            marked: false,
        }),
        set(Outcome::Sending),
    ];
    commit(step.into_iter().chain(talk.run(&question)).collect()).await?;
    commit(vec![Write::Mark { chat, id, marked: true }]).await?;
    commit(vec![Write::Dequeue { chat, id }, log(&answer), set(Outcome::Sent)]).await
}

/// Half of the messages go to the first chat, and one in ten is answered.
async fn fill(store: &dyn Store, talk: &mut Talk, messages: u32) -> Result<(), StoreError> {
    for _ in 0..messages / 100 {
        let overhear = |n| {
            talk.now += talk.tick;
            let number = if talk.rng.bool() { 0 } else { talk.rng.i64(1..CHATS) };
            let message = talk.message(chat(number), Outcome::NotAddressed);
            let run = (n % 10 == 0).then(|| talk.run(&message));
            store.commit(Some(BOT), [log(&message)].into_iter().chain(run.into_iter().flatten()).collect())
        };
        try_join_all((0..100).map(overhear)).await?;
    }
    Ok(())
}

/// A number from a file of Linux's about this process; 0 elsewhere.
fn own(file: &str, label: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/self/{file}")).unwrap_or_default();
    text.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0.0)
}

/// The time that all threads have been on a CPU, in milliseconds.
fn cpu_ms() -> f64 {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    threads.map(|thread| own(&format!("task/{}/schedstat", thread.file_name().display()), "") / 1e6).sum()
}

/// Prints and returns the CPU time and the memory that each of `count` repeats of `work` takes.
async fn cost(name: &str, count: u32, work: impl Future<Output = Result<(), StoreError>>) -> (f64, f64) {
    let (cpu, written) = (cpu_ms(), own("io", "\nwrite_bytes:"));
    work.await.expect("the store works");
    let cpu = (cpu_ms() - cpu) / f64::from(count);
    let written = (own("io", "\nwrite_bytes:") - written) / f64::from(count) / 1000.0;
    let memory = own("status", "VmRSS:") / 1000.0;
    println!("{name:<36}{cpu:>8.3} ms CPU {written:>7.1} kB written {memory:>6.1} MB resident");
    (cpu, memory)
}

async fn median<T>(name: &str, mut read: impl AsyncFnMut() -> Result<T, StoreError>) {
    let mut times = Vec::new();
    for _ in 0..21 {
        let start = Instant::now();
        read().await.expect("the store works");
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    println!("{name:<36}{:>8.2} ms median {:>6.2} ms worst", times[10], times[20]);
}

async fn reads(store: &dyn Store, talk: &mut Talk) {
    let latest = MessageQuery::latest(chat(0), 20);
    let long_ago = Some(talk.now - HISTORY / 2);
    let searches = [
        ("search: one word", 1, " ", latest.clone()),
        ("search: three words", 3, " ", latest.clone()),
        ("search: a sentence", 8, "", latest.clone()),
        ("search: by speaker", 2, " ", MessageQuery { speaker: Some(UserId(20400)), ..latest.clone() }),
        ("search: until long ago", 2, " ", MessageQuery { until: long_ago, ..latest.clone() }),
        ("search: a small chat", 3, " ", MessageQuery::latest(chat(7), 20)),
    ];
    for (name, words, between, query) in searches {
        let text = |talk: &mut Talk| Some(talk.text(words, between));
        median(name, async || store.messages(MessageQuery { text: text(talk), ..query.clone() }).await).await;
    }
    let since = talk.now - HISTORY / 3;
    median("a page of messages", async || store.messages(latest.clone()).await).await;
    median("50 chats", async || store.chats(0, 50).await).await;
    median("activity, 30 days", async || store.activity(None, since).await).await;
    for (by, chat) in [UsageBy::Hour, UsageBy::Chat, UsageBy::Person]
        .map(|by| (by, None))
        .into_iter()
        .chain([(UsageBy::Hour, Some(chat(0)))])
    {
        let name = format!("usage of {} by {by:?}, 30 days", if chat.is_some() { "a chat" } else { "all" });
        median(&name, async || store.usage(UsageQuery { since, chat, person: None, by, limit: 1000 }).await).await;
    }
    median("failed runs", async || store.runs(RunQuery { failed: true, limit: 20, ..RunQuery::default() }).await).await;
    median("a message by its id", async || store.message(chat(0), MessageId(1)).await).await;
    median("a chat's first unread", async || store.unread(chat(0), Seq(0), 50, 20).await).await;
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let messages = env::var("LIAO_BENCH_MESSAGES").map_or(Ok(1_000_000), |number| number.parse())?;
    let settings = env::var("LIAO_BENCH_URL").map(StoreSettings::at).unwrap_or_default();
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let start = async || {
        let store = open(&settings, home.path(), liao_store::Role::Server).await?.store();
        store.claim(BOT).await.map(|_| store)
    };
    let mut talk = Talk::new(messages);
    let turns = async |name, store: &dyn Store, talk: &mut Talk| {
        let all = async {
            for _ in 0..3000 {
                turn(store, talk, chat(0)).await?;
            }
            Ok(())
        };
        cost(name, 3000, all).await
    };

    let store = start().await?;
    let empty = turns("a turn, empty store", &*store, &mut talk).await;
    cost(&format!("each of {messages} overheard"), messages, fill(&*store, &mut talk, messages)).await;
    let full = turns("a turn, full store", &*store, &mut talk).await;
    println!("full against empty: CPU {:.2}, memory {:.2}", full.0 / empty.0, full.1 / empty.1);
    reads(&*store, &mut talk).await;
    store.close().await;
    let opening = Instant::now();
    let store = start().await?;
    println!("{:<36}{:>8.2} ms", "open and claim", opening.elapsed().as_secs_f64() * 1000.0);
    store.close().await;
    if let Ok(file) = fs::metadata(home.path().join("liao.db")) {
        println!("the file has {:.0} bytes for each message", file.len() as f64 / f64::from(messages));
    }
    Ok(())
}
