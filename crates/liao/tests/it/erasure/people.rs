use std::{
    sync::atomic::{AtomicU32, Ordering::SeqCst},
    time::Duration,
};

use super::*;

fn forget_all(sim: &Sim) {
    sim.chat(ZHOU, "/forget all");
}

async fn forget_and_wait(sim: &Sim) {
    forget_all(sim);
    sim.pass(secs(30)).await;
    assert_eq!(sim.sent().last().unwrap(), ERASED);
}

/// Answers with the secret for as long as it is shown that, after `delay` seconds.
fn parrot(sim: &Sim, delay: u64) {
    sim.model.script(move |asked| match asked.text().contains(SECRET) {
        true => Turn::say(format!("{SECRET} it is, and that is a long sentence to type")).after(secs(delay)),
        false => Turn::say("no idea"),
    });
}

async fn until_asked(sim: &Sim) {
    sim.pass(Duration::from_millis(sim.bot().settings().chat.debounce_ms)).await;
    sim.settle().await;
    assert_eq!(sim.model.asked().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn forgetting_ends_the_run_and_the_typing_and_spares_the_next_question() {
    for thinking in [5, 0] {
        let sim = start().await;
        parrot(&sim, thinking);
        sim.mention(ZHOU, &format!("I live on {SECRET}"));
        until_asked(&sim).await;
        forget_all(&sim);
        sim.pass(secs(1)).await;
        let next = sim.mention(ZHOU, "who am I?");
        sim.pass(secs(60)).await;
        assert_eq!(sim.sent(), [ERASED, "no idea"]);
        assert_eq!(sim.outcome(&next).await, Outcome::Sent);
        assert_gone(&sim).await;
    }
}

#[tokio::test(start_paused = true)]
async fn other_members_are_answered_anew() {
    for (thinking, lin_is_last) in [(5, true), (0, true), (5, false), (0, false)] {
        let sim = start().await;
        parrot(&sim, thinking);
        let ask = || sim.mention(LIN, "where does he live?");
        let earlier = (!lin_is_last).then(ask);
        sim.mention(ZHOU, &format!("I live on {SECRET}"));
        let question = earlier.unwrap_or_else(ask);
        until_asked(&sim).await;
        forget_all(&sim);
        sim.pass(secs(60)).await;
        let mut sent = sim.sent();
        sent.sort();
        assert_eq!(sent, ["no idea", ERASED], "{thinking} {lin_is_last}");
        assert_eq!(sim.outcome(&question).await, Outcome::Sent);
        assert_eq!(sim.model.last().text().matches("where does he live?").count(), 1);
        assert_gone(&sim).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_to_someone_else_goes_however_it_came_by_the_words() {
    for way in ["prompt", "recall", "summary", "note"].into_iter().chain(ON_QQ.then_some("query")) {
        let sim = start().await;
        exchange(&sim, LIN, "hello", [Turn::say("an earlier answer")]).await;
        let id = tell_secret(&sim).await;
        let mut turns = Vec::new();
        match way {
            "recall" => turns.push(Turn::call("recall", json!({ "query": "live" }))),
            "query" => turns.push(Turn::call("query_qq_message_id", json!({ "message_id": id }))),
            "summary" => summarise(&sim).await,
            "note" => {
                let note = Turn::call("remember", json!({ "about": 0, "text": format!("We meet on {SECRET}") }));
                exchange(&sim, ZHOU, "keep that", [note]).await;
            }
            _ => {}
        }
        if matches!(way, "recall" | "query" | "note") {
            reset(&sim).await;
        }
        turns.push(Turn::say(format!("It is {SECRET}")));
        exchange(&sim, LIN, "where?", turns).await;
        let answer = sim.platform.posted().pop().unwrap().id;
        sim.push(quoting(&sim, &answer, "really?"));
        sim.pass(secs(70)).await;

        forget_and_wait(&sim).await;

        assert!(prompt(&sim).await.contains("really?"), "{way}");
        connect_remembering(&sim, GROUP.key).await;
        sim.push(quoting(&sim, &answer, "once more?"));
        assert_gone(&sim).await;
        assert!(result_of(&sim, "recall", json!({ "query": "earlier" })).await.contains("an earlier answer"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_never_had_the_words_stays() {
    let sim = start().await;
    tell_secret(&sim).await;
    reset(&sim).await;
    exchange(&sim, LIN, &format!("is {} a prime?", ZHOU.short()), [Turn::say("it is even")]).await;
    forget_and_wait(&sim).await;
    let shown = prompt(&sim).await;
    assert!(shown.contains("a prime?") && shown.contains("it is even"), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn a_quote_that_arrives_with_the_command_loses_the_words() {
    let sim = start().await;
    let id = tell_secret(&sim).await;
    forget_all(&sim);
    sim.push(quoting(&sim, &id, "too late"));
    sim.pass(secs(60)).await;
    assert_gone(&sim).await;
}

/// Fails until it has been called so many times.
struct Flaky(Arc<AtomicU32>, u32);

#[async_trait]
impl Eraser for Flaky {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        assert_eq!((&erased.chat, erased.person(), erased.removed.is_empty()), (&GROUP, Some(&ZHOU), false));
        anyhow::ensure!(self.0.fetch_add(1, SeqCst) + 1 >= self.1, "not now");
        Ok(())
    }
}

async fn with_flaky_eraser() -> (Sim, Arc<AtomicU32>) {
    let sim = start().await;
    let calls = Arc::<AtomicU32>::default();
    let counter = calls.clone();
    sim.plugin("flaky", move |context| context.registrar.eraser(Flaky(counter.clone(), 4)).unwrap()).await;
    tell_secret(&sim).await;
    forget_all(&sim);
    sim.pass(secs(20)).await;
    (sim, calls)
}

#[tokio::test(start_paused = true)]
async fn the_confirmation_waits_for_an_eraser_that_fails() {
    let (sim, calls) = with_flaky_eraser().await;
    assert!(sim.sent().last().unwrap().starts_with("还在删除"));
    assert!(!format!("{:?}", whole_transcript(&sim).await).contains(SECRET));
    sim.pass(secs(3600)).await;
    assert_eq!((sim.sent().last().unwrap().as_str(), calls.load(SeqCst)), (ERASED, 4));
    assert_gone(&sim).await;
}

#[tokio::test(start_paused = true)]
async fn an_eraser_that_failed_is_called_again_after_a_restart() {
    let (sim, calls) = with_flaky_eraser().await;
    sim.restart().await;
    sim.pass(secs(3600)).await;
    assert_eq!(calls.load(SeqCst), 4);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_is_away_loses_the_log_at_once_and_the_view_before_its_next_run() {
    let sim = start().await;
    tell_secret(&sim).await;
    let settings = Settings::clone(&sim.bot().settings());
    let parts = liao_engine::EngineParts {
        settings,
        store: sim.database.store(),
        models: Arc::new(sim.model.clone()),
        host: bare_host(),
        clock: sim.clock,
        seed: None,
    };
    sim.engine().halt();
    let other = liao_engine::Engine::start(parts);
    other.bot().chats.control(&GROUP, Control::Erase(ZHOU)).await.unwrap();
    other.halt();
    assert_eq!(sim.database.store().messages(MessageQuery::latest(&GROUP, 9)).await.unwrap(), []);
    sim.restart().await;
    assert_gone(&sim).await;
}
