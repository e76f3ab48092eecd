//! Times both searches in one chat of 200,000 messages, on SQLite and on a PostgreSQL that it starts.
//!
//! `LIAO_BENCH_MESSAGES` sets another size. The arguments `sqlite`, `postgres`, `words` and `meaning` choose parts.

use std::{env, error::Error, time::Instant};

use fastrand::Rng;
use futures::future::try_join_all;
use liao_core::{
    all::*,
    search::{Floor, Query},
};
use liao_store::{StoreSettings, open};
use liao_testkit::{bench::*, knob, postgres::Postgres};

const DIMENSIONS: usize = 1024;
const QUERIES: usize = 60;
const WORD_QUERIES: u32 = 200;
const TOPICS: u64 = 2000;

/// The CPU time so far of this process and the database's, in milliseconds.
fn all_cpu_ms(server: Option<&Postgres>) -> f64 {
    cpu_ms() + server.map_or(0.0, Postgres::cpu_ms)
}

async fn fill_one_chat(store: &dyn Store, talk: &mut Chatter, messages: u32) -> Result<Vec<Seq>, StoreError> {
    let mut positions = Vec::new();
    let cpu = cpu_ms();
    for _ in 0..messages / 100 {
        let overhear = |_| {
            talk.now += HISTORY / messages;
            let message = talk.message(&chat(0), Outcome::NotAddressed);
            positions.push(message.seq);
            store.commit(None, vec![log(&message)])
        };
        try_join_all((0..100).map(overhear)).await?;
    }
    store.chats(0, 1).await?;
    println!("{:<36}{:>8.3} ms CPU", "logging and indexing a line", (cpu_ms() - cpu) / f64::from(messages));
    Ok(positions)
}

/// What a run does before its request: it asks the index for candidates, and ranks them.
async fn by_words(store: &dyn Store, server: Option<&Postgres>, talk: &mut Chatter, before: Seq) {
    for (name, words, favoured) in
        [("three words", 3, 0), ("a sentence", 8, 0), ("a sentence with 我", 8, 1), ("a paragraph", 40, 0)]
    {
        let mut search = async || {
            let query = Query::new(&talk.text(words, ""));
            let wanted = CandidateQuery {
                among: MessageQuery { before: Some(before), ..MessageQuery::latest(&chat(0), 10) },
                query: query.clone().widened(),
                floor: Floor::default(),
                skips_everyday_talk: false,
                favoured: vec![UserId::onebot(20000); favoured],
                except: Vec::new(),
            };
            let found = store.candidates(wanted).await?;
            let texts = found.stretches.iter().flatten().map(|message| own_words(&message.segments));
            Ok::<_, StoreError>(search::rank_among(&query, &found.statistics, texts))
        };
        let cpu = all_cpu_ms(server);
        for _ in 0..WORD_QUERIES {
            search().await.expect("the store works");
        }
        let cpu = (all_cpu_ms(server) - cpu) / f64::from(WORD_QUERIES);
        median(&format!("unasked: {name}"), search).await;
        println!("{:<36}{cpu:>8.2} ms CPU", "");
    }
}

fn noise(seed: u64) -> impl Iterator<Item = f32> {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    // The sum of four dice is close to normal.
    (0..DIMENSIONS).map(move |_| rng.u32(..).to_le_bytes().map(f32::from).iter().sum::<f32>() - 510.0)
}

/// As a model's vectors are: a direction that all share, one for the topic, and one of its own.
fn with_topics(seed: u64) -> Vec<f32> {
    let shared = noise(u64::MAX).zip(noise(u64::MAX - 1 - seed % TOPICS));
    shared.zip(noise(seed)).map(|((all, topic), own)| 0.8 * all + 0.6 * topic + own).collect()
}

/// The worst case: nothing is close to anything.
fn at_random(seed: u64) -> Vec<f32> {
    noise(seed).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum()
}

async fn by_meaning(
    store: &dyn Store,
    server: Option<&Postgres>,
    positions: &[Seq],
    model: &str,
    make: fn(u64) -> Vec<f32>,
) -> Result<(), StoreError> {
    let queries: Vec<_> = (0..QUERIES as u64).map(|n| make(1 << 40 | n)).collect();
    let mut exact = vec![Vec::new(); QUERIES];
    for batch in positions.chunks(500) {
        let vectors: Vec<_> =
            batch.iter().map(|seq| (*seq, make(positions.partition_point(|earlier| earlier < seq) as u64))).collect();
        let norms: Vec<_> = vectors.iter().map(|(_, vector)| dot(vector, vector).sqrt()).collect();
        for (query, best) in queries.iter().zip(&mut exact) {
            best.extend(vectors.iter().zip(&norms).map(|((seq, vector), norm)| (dot(query, vector) / norm, *seq)));
            best.sort_by(|a: &(f32, Seq), b| b.0.total_cmp(&a.0));
            best.truncate(10);
        }
        store.store_vectors(&chat(0), model, vectors).await?;
    }

    let cpu = all_cpu_ms(server);
    store.nearest(MessageQuery::latest(&chat(0), 10), model, &make(1 << 41)).await?;
    println!("{:<36}{:>8.2} ms CPU", format!("the first search: {model}"), all_cpu_ms(server) - cpu);

    let mut found = 0;
    let cpu = all_cpu_ms(server);
    let start = Instant::now();
    for (query, best) in queries.iter().zip(&exact) {
        let nearest = store.nearest(MessageQuery::latest(&chat(0), 10), model, query).await?;
        found += nearest.iter().filter(|(message, _)| best.iter().any(|(_, seq)| *seq == message.seq)).count();
    }
    println!(
        "{:<36}{:>8.2} ms, {:.2} ms CPU, {:.1}% of the top ten, {:.1} MB resident",
        format!("by meaning: {model}"),
        start.elapsed().as_secs_f64() * 1000.0 / QUERIES as f64,
        (all_cpu_ms(server) - cpu) / QUERIES as f64,
        found as f64 * 10.0 / QUERIES as f64,
        megabytes(std::process::id(), "VmRSS:"),
    );
    Ok(())
}

/// Whether the arguments name this part, or neither it nor its alternative.
fn is_chosen(part: &str, other: &str) -> bool {
    env::args().any(|argument| argument == part) || env::args().all(|argument| argument != other)
}

async fn measure(server: Option<&Postgres>) -> Result<(), Box<dyn Error>> {
    let settings = server.map_or_else(StoreSettings::default, |server| StoreSettings::at(server.url()));
    let messages = knob("LIAO_BENCH_MESSAGES", 200_000);
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let store = open(&settings, home.path(), liao_store::Role::Server).await?.store();
    let mut talk = Chatter::new(messages);
    let positions = fill_one_chat(&*store, &mut talk, messages).await?;
    if is_chosen("words", "meaning") {
        by_words(&*store, server, &mut talk, positions[positions.len() - 20]).await;
    }
    if is_chosen("meaning", "words") {
        by_meaning(&*store, server, &positions, "with topics", with_topics).await?;
        by_meaning(&*store, server, &positions, "at random", at_random).await?;
    }
    store.close().await;
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    if is_chosen("sqlite", "postgres") {
        println!("SQLite");
        measure(None).await?;
    }
    if is_chosen("postgres", "sqlite") {
        println!("PostgreSQL");
        measure(Some(&Postgres::start())).await?;
    }
    Ok(())
}
