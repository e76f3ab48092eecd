//! Tasks, and passing over models and keys that fail.

use std::{sync::Arc, time::Duration};

use liao_core::all::*;
use liao_models::Router;
use liao_testkit::model::{Answer, FakeModel, Hold};
use serde_json::{Value, json};

use crate::rig::*;

/// The models `p/a` and `p/b`, which are the actor's in that order.
fn pair(fake: &FakeModel, mut changes: Value) -> Router {
    changes["models"] = json!([{ "name": "a" }, { "name": "b" }]);
    router(&[provider("p", fake.url(), CHAT, changes)], json!({ "actor": ["p/a", "p/b"] }))
}

fn asked(fake: &FakeModel) -> String {
    fake.requests().iter().map(|request| request.model()).collect()
}

async fn greet(router: &Router) -> Result<Reply, ModelError> {
    router.complete(&request(&[]), &()).await
}

async fn let_pass(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_failing_model_is_passed_over_for_a_while() {
    let fake = FakeModel::start().await;
    let router = pair(&fake, json!({}));
    fake.push(Answer::error(503, "down")).push(Answer::error(503, "down"));
    greet(&router).await.unwrap();
    greet(&router).await.unwrap();
    assert_eq!(router.model(&Task::Actor).unwrap().name, "p/b");
    let_pass(61).await;
    greet(&router).await.unwrap();
    assert_eq!(asked(&fake), "aabba");
}

#[tokio::test]
async fn when_all_are_resting_they_are_tried_anyway() {
    let fake = FakeModel::start().await;
    let router = pair(&fake, json!({ "retries": 0 }));
    fake.push(Answer::error(500, "one")).push(Answer::error(500, "two")).push(Answer::error(500, "three"));
    assert_eq!(failure(greet(&router).await), "p/a: HTTP 500 one; p/b: HTTP 500 two");
    greet(&router).await.unwrap();
    greet(&router).await.unwrap();
    assert_eq!(asked(&fake), "ababb");
}

#[tokio::test]
async fn one_refused_request_falls_back_without_resting_the_model() {
    let fake = FakeModel::start().await;
    let router = pair(&fake, json!({}));
    fake.push(Answer::error(400, "not this one"));
    greet(&router).await.unwrap();
    greet(&router).await.unwrap();
    assert_eq!(asked(&fake), "aba");
}

#[tokio::test]
async fn a_ready_fallback_beats_waiting() {
    let fake = FakeModel::start().await;
    fake.push(Answer::error(429, "later").header("retry-after", "20"));
    greet(&pair(&fake, json!({}))).await.unwrap();
    assert_eq!(asked(&fake), "ab");
}

#[tokio::test]
async fn a_failing_key_is_passed_over() {
    for (status, alerts) in [(401, 1), (402, 1), (429, 0)] {
        let rig = Rig::with(CHAT, false, json!({ "api_key": ["key-one", " key-two\n"] })).await;
        rig.read(Answer::error(status, "no")).await.unwrap();
        rig.greet().await.unwrap();
        let_pass(601).await;
        rig.greet().await.unwrap();
        let keys: Vec<_> = rig.fake.requests().iter().map(|request| request.key().to_owned()).collect();
        assert_eq!(keys, ["key-one", "key-two", "key-two", "key-one"]);
        assert_eq!(rig.seen.alerts.lock().iter().filter(|alert| alert.starts_with("Key 1 of")).count(), alerts);
    }
}

#[tokio::test]
async fn when_all_keys_are_resting_each_is_tried_anyway() {
    let rig = Rig::with(CHAT, false, json!({ "api_key": ["key-one", "key-two", "key-three"] })).await;
    rig.fake.script(|_| Answer::error(402, "empty"));
    failure(rig.greet().await);
    assert_eq!((rig.count(), rig.seen.alerts.lock().len()), (3, 3));
    rig.fake.script(|request| if request.key() == "key-three" { Answer::text("paid") } else { Answer::error(402, "") });
    assert_eq!(rig.greet().await.unwrap().said.text, "paid");
}

#[tokio::test]
async fn a_hanging_model_fills_only_its_own_slots() {
    let fake = FakeModel::start().await;
    let hold = Hold::new();
    let router = Arc::new(pair(&fake, json!({ "max_concurrent": 2 })));
    let held = Answer::text("late").held(&hold);
    fake.script(move |request| if request.model() == "a" { held.clone() } else { Answer::text("prompt") });
    let mut hanging = tokio::task::JoinSet::new();
    for router in vec![router.clone(); 5] {
        hanging.spawn(async move { greet(&router).await });
    }
    fake.request(1).await;
    let other = ModelRequest { task: Task::Named("p/b".into()), ..request(&[]) };
    assert_eq!(router.complete(&other, &()).await.unwrap().said.text, "prompt");
    assert_eq!(asked(&fake), "aab");
    hold.release();
    assert!(hanging.join_all().await.iter().all(Result::is_ok));
}

#[tokio::test]
async fn only_a_call_that_was_sent_is_billed_and_rests_its_model_when_it_times_out() {
    let fake = FakeModel::start().await;
    let seen = Seen::default();
    let request = request(&[]);
    let router = pair(&fake, json!({ "max_concurrent": 1, "timeout_seconds": 60 }));
    fake.push(Answer::hang());
    // It keeps its slot for as long as it is not polled.
    let mut sent = router.complete(&request, &seen);
    tokio::select! {
        _ = &mut sent => unreachable!("the answer hangs"),
        _ = fake.request(0) => {}
    }
    tokio::join!(router.complete(&request, &seen), let_pass(61)).0.unwrap();
    assert_eq!(router.model(&Task::Actor).unwrap().name, "p/a");
    sent.await.unwrap();
    assert_eq!(router.model(&Task::Actor).unwrap().name, "p/b");
    let billed: Vec<_> = seen.attempts.lock().iter().map(|attempt| attempt.billable).collect();
    assert_eq!(billed, [false, true, true, true]);
}

#[tokio::test]
async fn tasks_have_their_defaults() {
    let fake = FakeModel::start().await;
    let models = json!({ "models": [{ "name": "e" }, { "name": "a" }, { "name": "org/b" }] });
    let providers = [provider("p", fake.url(), CHAT, models)];
    let router = router(&providers, json!({ "gate": [], "poet": ["p/org/b"], "embedding": ["p/e"] }));
    let first = |task: &str| router.model(&task.to_owned().into()).map(|model| model.name.clone());
    assert_eq!(["actor", "gate", "worker", "utility"].map(first).to_vec(), vec![Some("p/a".into()); 4]);
    assert_eq!(["poet", "p/org/b"].map(first).to_vec(), vec![Some("p/org/b".into()); 2]);
    assert_eq!(["vision", "voice", "nobody", "p/gone"].map(first), [None, None, None, None]);
    let unset = ModelRequest { task: Task::Vision, ..request(&[]) };
    assert_eq!(router.complete(&unset, &()).await, Err(ModelError::NoModel(Task::Vision)));

    fake.push(Answer::error(404, "gone"));
    router.complete(&ModelRequest { task: Task::Named("p/org/b".into()), ..request(&[]) }, &()).await.unwrap();
    assert_eq!(asked(&fake), "org/ba");
}

#[tokio::test]
async fn a_budget_stops_a_call_before_it_is_sent() {
    struct Broke;
    #[async_trait]
    impl CallObserver for Broke {
        async fn before_attempt(&self, _: &Arc<ModelInfo>) -> Result<(), ModelError> {
            Err(ModelError::OverBudget { setting: "daily_tokens".into(), budget_scope: BudgetScope::All })
        }
    }
    let fake = FakeModel::start().await;
    let outcome = pair(&fake, json!({})).complete(&request(&[]), &Broke).await;
    assert_eq!(
        (outcome, asked(&fake)),
        (Err(ModelError::OverBudget { setting: "daily_tokens".into(), budget_scope: BudgetScope::All }), String::new())
    );
}

#[tokio::test]
async fn a_cancelled_attempt_is_reported() {
    let rig = Rig::new(CHAT, false).await;
    tokio::select! {
        _ = rig.read(Answer::hang()) => unreachable!("the answer hangs"),
        _ = rig.fake.request(0) => {}
    }
    assert_eq!(rig.seen.attempts.lock()[0].error.as_deref(), Some("cancelled"));
}

#[tokio::test]
async fn new_settings_apply_at_once_and_unchanged_providers_keep_their_health() {
    let fake = FakeModel::start().await;
    let providers = ["p", "q"].map(|name| provider(name, fake.url(), CHAT, json!({})));
    let both = json!({ "actor": ["p/m", "q/m"] });
    let router = router(&providers, both.clone());
    let first = || router.model(&Task::Actor).unwrap().name.clone();
    fake.push(Answer::error(401, "no"));
    greet(&router).await.unwrap();
    router.reconfigure(&providers, &tasks(both.clone())).unwrap();
    assert!(router.reconfigure(&providers, &tasks(json!({ "actor": ["r/m"] }))).is_err());
    assert_eq!(first(), "q/m");
    let mended = [provider("p", fake.url(), CHAT, json!({ "api_key": "new" })), providers[1].clone()];
    router.reconfigure(&mended, &tasks(both)).unwrap();
    assert_eq!(first(), "p/m");
}
