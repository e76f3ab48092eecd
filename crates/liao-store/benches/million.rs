//! Times the store when it holds a million messages, against an empty one.
//!
//! `LIAO_BENCH_MESSAGES` sets another size, and `LIAO_BENCH_URL` names an empty PostgreSQL database to use instead of
//! a temporary SQLite file.

use std::{env, fs, time::Instant};

use liao_core::all::*;
use liao_store::{StoreSettings, open};
use liao_testkit::bench::*;

/// The commits and the read of one answered mention.
async fn turn(store: &dyn Store, talk: &mut Chatter, chat: &ChatId) -> Result<(), StoreError> {
    let commit = |writes| store.commit(Some(BOT), writes);
    let question = talk.message(chat, Outcome::Waiting);
    let answer = talk.message(chat, Outcome::Sent);
    let set = |outcome| Write::SetOutcome {
        chat: chat.clone(),
        messages: vec![question.seq],
        outcome,
        run: Some(question.seq),
    };
    commit(vec![log(&question)]).await?;
    store.unread(chat, Seq(question.seq.0 - 1), 50, 20).await?;
    let id = talk.seq();
    let message = Outgoing::text(answer.typed_text());
    let step = [
        Write::Append { chat: chat.clone(), seq: talk.seq(), entry: Entry::user(question.typed_text()).into() },
        Write::Append { chat: chat.clone(), seq: talk.seq(), entry: Entry::assistant(answer.typed_text()).into() },
        Write::SaveState {
            chat: chat.clone(),
            state: Box::new(ChatState { cursor: question.seq, ..ChatState::default() }),
        },
        Write::Enqueue(OutboxItem {
            chat: chat.clone(),
            id,
            message,
            typing_ms: 0,
            answers: Some(question.seq),
            in_reply_to: None,
            run: None,
            sources: Default::default(),
            continues: false,
            marked: false,
            housekeeping: false,
            timer: None,
            shadow: false,
            quotes_if_late: None,
            aloud: None,
            figures: Vec::new(),
            relayed: None,
            postponed: None,
        }),
        set(Outcome::Sending),
    ];
    commit(step.into_iter().chain(talk.run(&question)).collect()).await?;
    commit(vec![Write::Mark { chat: chat.clone(), id, marked: true }]).await?;
    commit(vec![Write::Dequeue { chat: chat.clone(), id }, log(&answer), set(Outcome::Sent)]).await
}

/// Prints and returns the CPU time and the memory that each of `count` repeats of `work` takes.
async fn cost(name: &str, count: u32, work: impl Future<Output = Result<(), StoreError>>) -> (f64, f64) {
    let cpu = cpu_ms();
    let written = own("io", "\nwrite_bytes:");
    work.await.expect("the store works");
    let cpu = (cpu_ms() - cpu) / f64::from(count);
    let written = (own("io", "\nwrite_bytes:") - written) / f64::from(count) / 1000.0;
    let memory = megabytes(std::process::id(), "VmRSS:");
    println!("{name:<36}{cpu:>8.3} ms CPU {written:>7.1} kB written {memory:>6.1} MB resident");
    (cpu, memory)
}

async fn reads(store: &dyn Store, talk: &mut Chatter) {
    let latest = MessageQuery::latest(&chat(0), 20);
    let long_ago = Some(talk.now - HISTORY / 2);
    let searches = [
        ("search: one word", 1, " ", latest.clone()),
        ("search: three words", 3, " ", latest.clone()),
        ("search: a sentence", 8, "", latest.clone()),
        ("search: by speaker", 2, " ", MessageQuery { speaker: Some(UserId::onebot(20400)), ..latest.clone() }),
        ("search: until long ago", 2, " ", MessageQuery { until: long_ago, ..latest.clone() }),
        ("search: a small chat", 3, " ", MessageQuery::latest(&chat(7), 20)),
    ];
    for (name, words, between, query) in searches {
        let text = |talk: &mut Chatter| Some(talk.text(words, between));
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
        median(&name, async || {
            store.usage(UsageQuery { since, chat: chat.clone(), person: None, by, limit: 1000 }).await
        })
        .await;
    }
    median("failed runs", async || store.runs(RunQuery { failed: true, limit: 20, ..RunQuery::default() }).await).await;
    median("a message by its id", async || store.message(&chat(0), &MessageId::number(1)).await).await;
    median("a chat's first unread", async || store.unread(&chat(0), Seq(0), 50, 20).await).await;
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let messages = message_count();
    let settings = env::var("LIAO_BENCH_URL").map(StoreSettings::at).unwrap_or_default();
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let start = async || {
        let store = open(&settings, home.path(), liao_store::Role::Server).await?.store();
        store.claim(&BOT).await.map(|_| store)
    };
    let mut talk = Chatter::new(messages);
    let turns = async |name, store: &dyn Store, talk: &mut Chatter| {
        let all = async {
            for _ in 0..3000 {
                turn(store, talk, &chat(0)).await?;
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
