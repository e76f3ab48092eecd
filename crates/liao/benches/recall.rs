//! `recall` on a million stored messages, and a turn's CPU and the process's memory there against an empty store.
//!
//! Each measurement is a process of its own, so that neither filling nor the other store counts towards its memory.
//! `LIAO_BENCH_MESSAGES` sets another size.

use std::{env, path::Path, process::Command, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use liao::{
    Engine, EngineParts, onebot,
    plugins::{compaction::Compaction, intents::Intents, memory::Memory, schedules::Scheduling},
    store::{self, StoreSettings},
};
use liao_core::all::*;
use liao_testkit::{
    bench::*,
    sim::{RecordingPlatform, bare_host},
};
use serde_json::json;

const TURNS: u32 = 1000;
const ROUNDS: usize = 3;
const ASKER: UserId = UserId::onebot(20001);

/// Answers at once and keeps nothing.
struct Immediate;

#[async_trait]
impl Models for Immediate {
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>> {
        let name = "bench/model".into();
        let media = Vec::new();
        let price = Price::default();
        let model = ModelInfo { name, context_window: 128_000, max_tokens: 4096, media, price };
        (*task != Task::Embedding).then(|| Arc::new(model))
    }

    async fn complete(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError> {
        // The observer books the call, which is part of a turn's cost.
        let model = self.model(&request.task).ok_or_else(|| ModelError::NoModel(request.task.clone()))?;
        observer.before_attempt(&model).await?;
        observer.after_attempt(Attempt { model, usage: None, billable: true, elapsed: Duration::ZERO, error: None });
        Ok(Reply {
            said: AssistantEntry { text: "好的，我知道了。".into(), ..AssistantEntry::default() },
            ..Reply::default()
        })
    }
}

async fn open(home: &Path) -> Result<Arc<dyn Store>> {
    Ok(store::open(&StoreSettings::default(), home, store::Role::Server).await?.store())
}

async fn load<P: Configurable>(engine: &Engine) -> Result<()> {
    engine.plugins().load(Arc::new(P::new(serde_json::from_value(json!({}))?, Path::new("."))?)).await
}

/// Runs `work` on a bot with the four plugins of memory, on the store in `home`.
async fn with_bot(home: &Path, work: impl AsyncFnOnce(&Engine) -> Result<()>) -> Result<()> {
    let mut settings = Settings::default();
    settings.limits.enable = false;
    let chat = Arc::make_mut(&mut settings.chat);
    chat.debounce_ms = 0;
    chat.typing.enable = false;
    let store = open(home).await?;
    let models = Arc::new(Immediate);
    let host = bare_host();
    let clock = Clock::system();
    let engine = Engine::start(EngineParts { settings, store: store.clone(), models, host, clock, seed: Some(1) });
    load::<Compaction>(&engine).await?;
    load::<Memory>(&engine).await?;
    load::<Intents>(&engine).await?;
    load::<Scheduling>(&engine).await?;
    engine.inbox().connected(BOT, Arc::new(RecordingPlatform::new(onebot::capabilities()))).await?;
    work(&engine).await?;
    engine.shutdown().await;
    store.close().await;
    Ok(())
}

/// Talks in the largest group, and prints a turn's CPU time in milliseconds and the resident megabytes.
async fn turns(engine: &Engine) -> Result<()> {
    let mut talk = Chatter::new(TURNS);
    let mut events = engine.bot().events.subscribe();
    let cpu = cpu_ms();
    for _ in 0..TURNS {
        engine.inbox().receive(PlatformEvent::Message(Incoming {
            chat: chat(0),
            chat_title: None,
            id: Some(MessageId::number(fastrand::i64(1..1 << 50))),
            at: Timestamp::now(),
            sender: Sender { id: ASKER, name: "群友".into(), role: Role::Member },
            segments: vec![Segment::At { user: BOT.as_user(), name: None }, Segment::text(talk.text(12, ""))],
            addressed: false,
            incomplete: false,
            simulated: false,
        }));
        while !matches!(events.recv().await?, BotEvent::Outcome { outcome: Outcome::Sent, .. }) {}
    }
    println!("{} {}", (cpu_ms() - cpu) / f64::from(TURNS), megabytes(std::process::id(), "VmRSS:"));
    Ok(())
}

fn turns_in_a_process(home: &Path) -> Result<[f64; 2]> {
    let output = Command::new(env::current_exe()?).arg("turns").arg(home).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    let (cpu, memory) = text.trim().split_once(' ').context("two numbers")?;
    Ok([cpu.parse()?, memory.parse()?])
}

async fn recalls(engine: &Engine, talk: &mut Chatter) -> Result<()> {
    let components = engine.bot().registry.snapshot();
    let settings = engine.bot().settings();
    let recall = &components.tools.iter().find(|tool| tool.item.spec.name == "recall").context("no recall")?.item;
    let options = settings.chat.clone();
    let authority = Authority::of(ASKER);
    let scope = Scope {
        chat: chat(0),
        platform: "QQ",
        group_name: None,
        reset_at: None,
        settings,
        options,
        authority,
        triggers: Vec::new(),
        agent: None,
    };
    let long_ago = (talk.now - HISTORY / 2).strftime("%Y-%m-%d").to_string();
    let searches = [
        ("recall: one word", 1, " ", None, None),
        ("recall: three words", 3, " ", None, None),
        ("recall: a sentence", 8, "", None, None),
        ("recall: by speaker", 2, " ", Some(20400), None),
        ("recall: until long ago", 2, " ", None, Some(&long_ago)),
    ];
    for (name, words, between, speaker, until) in searches {
        let mut args = || json!({ "query": talk.text(words, between), "speaker": speaker, "until": until });
        median(name, async || recall.call(&scope, args()).await).await;
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    if let [_, mode, home] = &env::args().collect::<Vec<_>>()[..]
        && mode == "turns"
    {
        return with_bot(Path::new(home), turns).await;
    }
    let new_home = || tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"));
    let messages = message_count();
    let home = new_home()?;
    let store = open(home.path()).await?;
    let mut talk = Chatter::new(messages);
    store.claim(&BOT).await?;
    fill(&*store, &mut talk, messages).await?;
    store.close().await;
    drop(store);
    println!("{messages} messages, half of them in the chat that is measured");
    with_bot(home.path(), async |engine| recalls(engine, &mut talk).await).await?;

    let rounds = (0..ROUNDS).map(|_| Ok([turns_in_a_process(new_home()?.path())?, turns_in_a_process(home.path())?]));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;
    for (figure, name) in ["a turn's CPU, ms", "resident memory, MB"].into_iter().enumerate() {
        let [empty, full] = [0, 1].map(|store| {
            let mut figures: Vec<_> = rounds.iter().map(|round| round[store][figure]).collect();
            figures.sort_by(f64::total_cmp);
            figures[ROUNDS / 2]
        });
        println!("{name:<36}{empty:>8.2} empty {full:>7.2} full, ratio {:.2}", full / empty);
    }
    Ok(())
}
