//! What the benchmarks of a large store share: made-up talk to fill it with, and measures of a process.

use std::{
    fmt::Debug,
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use fastrand::Rng;
use futures::future::try_join_all;
use liao_core::all::*;

use crate::knob;

/// The bot's account.
pub const BOT: AccountId = AccountId::onebot(10001);
const CHATS: i64 = 200;
/// The messages are spread over this long.
pub const HISTORY: Duration = Duration::from_secs(90 * 24 * 3600);

/// One of the groups. The first is the largest.
pub fn chat(number: i64) -> ChatId {
    ChatId::group(BOT, GroupId::onebot(30000 + number))
}

/// Made-up talk, in which a few words and people are common and most are rare.
pub struct Chatter {
    rng: Rng,
    words: Vec<String>,
    /// The time of the latest message.
    pub now: Timestamp,
    tick: Duration,
}

impl Chatter {
    /// Talk that reaches the present after this many messages.
    pub fn new(messages: u32) -> Self {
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

    /// Some words.
    pub fn text(&mut self, words: usize, between: &str) -> String {
        let picks: Vec<_> = (0..words).map(|_| self.skewed(self.words.len())).collect();
        picks.into_iter().map(|pick| self.words[pick].as_str()).collect::<Vec<_>>().join(between)
    }

    /// The next position.
    pub fn seq(&mut self) -> Seq {
        self.now += Duration::from_micros(1);
        Seq(self.now.as_microsecond())
    }

    /// A member's message.
    pub fn message(&mut self, chat: &ChatId, outcome: Outcome) -> Arc<Message> {
        let words = self.rng.usize(2..14);
        Arc::new(Message {
            chat: chat.clone(),
            seq: self.seq(),
            id: Some(MessageId::number(self.rng.i32(..).into())),
            at: self.now,
            sender: Sender {
                id: UserId::onebot(20000 + self.skewed(500) as i64),
                name: "群友".into(),
                role: Role::Member,
            },
            origin: Origin::Person,
            segments: vec![Segment::text(self.text(words, ""))],
            addressed: false,
            outcome,
            earlier: Vec::new(),
            run: None,
            sources: Default::default(),
        })
    }

    /// What a model call leaves in the books.
    pub fn run(&mut self, message: &Message) -> [Write; 2] {
        let chat = message.chat.clone();
        let at = self.now;
        let usage = Usage { input: 2000, cached: 1800, output: 50 };
        let payer = Payer { chat: chat.clone(), person: Some(message.sender.id.clone()) };
        let model = String::from("main/big");
        let steps = vec![(1, TraceStep::Model { model: model.clone(), usage, ms: 900, error: None }); 3];
        [
            Write::RecordUsage(UsageRecord { at, payer, task: Task::Actor, model, usage, micros: 700, failed: false }),
            Write::Trace(Box::new(RunTrace { chat, id: self.seq(), at, ms: 900, outcome: Outcome::Sent, steps })),
        ]
    }
}

/// The write that logs `message`.
pub fn log(message: &Arc<Message>) -> Write {
    Write::Log { message: message.clone(), chat_title: Some("群".into()) }
}

/// Half of the messages go to the first chat, and one in ten is answered.
pub async fn fill(store: &dyn Store, talk: &mut Chatter, messages: u32) -> Result<(), StoreError> {
    for _ in 0..messages / 100 {
        let overhear = |n| {
            talk.now += talk.tick;
            let number = if talk.rng.bool() { 0 } else { talk.rng.i64(1..CHATS) };
            let message = talk.message(&chat(number), Outcome::NotAddressed);
            let run = (n % 10 == 0).then(|| talk.run(&message));
            store.commit(Some(BOT), [log(&message)].into_iter().chain(run.into_iter().flatten()).collect())
        };
        try_join_all((0..100).map(overhear)).await?;
    }
    Ok(())
}

pub(crate) fn number_after(label: &str, path: &str) -> Option<f64> {
    fs::read_to_string(path).ok()?.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

/// A number from a file of Linux's about this process; 0 elsewhere.
pub fn own(file: &str, label: &str) -> f64 {
    number_after(label, &format!("/proc/self/{file}")).unwrap_or(0.0)
}

/// A size from Linux's status of a process, such as `VmRSS:`. Where there is none it is NaN, which passes no limit.
pub fn megabytes(pid: u32, label: &str) -> f64 {
    number_after(label, &format!("/proc/{pid}/status")).map_or(f64::NAN, |kilobytes| kilobytes / 1000.0)
}

/// The time that all threads have been on a CPU, in milliseconds.
pub fn cpu_ms() -> f64 {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    threads.map(|thread| own(&format!("task/{}/schedstat", thread.file_name().display()), "") / 1e6).sum()
}

/// Prints how long `read` takes.
pub async fn median<T, E: Debug>(name: &str, mut read: impl AsyncFnMut() -> Result<T, E>) {
    let mut times = Vec::new();
    for _ in 0..21 {
        let start = Instant::now();
        read().await.expect("the store works");
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    println!("{name:<36}{:>8.2} ms median {:>6.2} ms worst", times[10], times[20]);
}

/// How many messages to fill a store with: a million, or `LIAO_BENCH_MESSAGES`.
pub fn message_count() -> u32 {
    knob("LIAO_BENCH_MESSAGES", 1_000_000)
}
