//! Stickers that collect themselves, on a paused clock and with the default limits.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Arc, Mutex},
};

use axum::body::Bytes;
use liao_core::{all::*, routes::ApiRequest};
use liao_plugins::{
    media::MediaPlugin,
    memes::{Memes, Sticker},
    memory::Memory,
};
use serde_json::{Value, json};

use crate::sim::*;

const DAY: u64 = 24 * 3600;
const CRYING: &str = "一只猫在哭，表示委屈";
const WANG: UserId = UserId::onebot(20003);

/// A media store that has every picture, and knows which are pinned.
#[derive(Default)]
struct Pictures(Mutex<BTreeSet<String>>);

#[async_trait]
impl Media for Pictures {
    async fn download(&self, _: &str, _: MediaKind) -> Result<MediaRef, MediaError> {
        Err(MediaError::Missing)
    }

    async fn store(&self, _: Bytes, _: MediaKind) -> Result<MediaRef, MediaError> {
        Err(MediaError::Missing)
    }

    async fn store_file(&self, _: Bytes) -> Result<String, MediaError> {
        Err(MediaError::Missing)
    }

    async fn for_model(&self, media: &MediaRef) -> Result<Blob, MediaError> {
        self.original(&media.hash).await
    }

    async fn original(&self, _: &str) -> Result<Blob, MediaError> {
        Ok(Blob { mime: "image/png", bytes: Bytes::new() })
    }

    async fn pin(&self, hash: &str, pinned: bool) -> Result<(), MediaError> {
        let mut pins = self.0.lock().unwrap();
        _ = if pinned { pins.insert(hash.into()) } else { pins.remove(hash) };
        Ok(())
    }

    async fn erase(&self, _: &str) -> Result<(), MediaError> {
        Ok(())
    }
}

/// A plugin that is given [`Pictures`].
struct WithPictures<P>(P, Arc<Pictures>);

#[async_trait]
impl<P: Plugin> Plugin for WithPictures<P> {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn load(&self, mut context: PluginContext) -> anyhow::Result<()> {
        context.host.media = self.1.clone();
        self.0.load(context).await
    }

    async fn close(&self) {
        self.0.close().await;
    }
}

async fn load<P: Configurable>(sim: &Sim, table: Value, pictures: Arc<Pictures>) {
    let make = move || P::new(serde_json::from_value(table.clone()).unwrap(), Path::new(".")).unwrap();
    sim.load(move || WithPictures(make(), pictures.clone())).await;
}

async fn start_blind(table: Value) -> (Sim, Arc<Pictures>) {
    let sim = Sim::as_shipped().await;
    let pictures = Arc::<Pictures>::default();
    load::<MediaPlugin>(&sim, json!({}), pictures.clone()).await;
    load::<Memes>(&sim, table, pictures.clone()).await;
    sim.load_built_in::<Memory>(json!({})).await;
    sim.model.script(|asked| match asked.system.contains("Label this chat sticker") {
        true => Turn::say(format!("{CRYING}\n委屈，哭")),
        false => Turn::say("ok"),
    });
    (sim, pictures)
}

async fn start(table: Value) -> (Sim, Arc<Pictures>) {
    let (sim, pictures) = start_blind(table).await;
    sim.model.then_for(Task::Vision, []);
    (sim, pictures)
}

fn hash(picture: u8) -> String {
    format!("{picture:02x}").repeat(32)
}

fn sticker(picture: u8) -> Segment {
    let stored = Some(MediaRef { hash: hash(picture), kind: MediaKind::Image });
    Segment::Media(Attachment { sticker: true, stored, ..Attachment::default() })
}

async fn post(sim: &Sim, chat: &ChatId, picture: u8, users: &[UserId]) -> Vec<MessageId> {
    let mut ids = Vec::new();
    for user in users {
        ids.push(sim.push(sim.incoming(chat, user, vec![sticker(picture)])));
        sim.pass(secs(5)).await;
    }
    ids
}

/// Has the group use a sticker often enough.
async fn popularise(sim: &Sim, chat: &ChatId, picture: u8) -> Vec<MessageId> {
    post(sim, chat, picture, &[LIN, ZHOU, WANG]).await
}

fn described(sim: &Sim) -> usize {
    sim.model.asked_for(&Task::Vision).len()
}

async fn api(sim: &Sim, method: &str, id: &str, body: Value) -> Result<Value, u16> {
    let method = method.parse().unwrap();
    let components = sim.bot().registry.snapshot();
    let path = format!("/plugins/memes/stickers/{id}");
    let (route, params) = components.route(&method, path.trim_end_matches('/')).unwrap();
    let request = ApiRequest { method, params, query: String::new(), body: body.to_string().into() };
    let answer = route.call(&request).await.map_err(|error| error.status().as_u16())?;
    Ok(answer.map_or(Value::Null, |json| serde_json::from_str(&json).unwrap()))
}

async fn stickers(sim: &Sim) -> Vec<Sticker> {
    serde_json::from_value(api(sim, "GET", "", Value::Null).await.unwrap()).unwrap()
}

async fn newest_id(sim: &Sim) -> String {
    api(sim, "GET", "", Value::Null).await.unwrap()[0]["id"].as_str().unwrap().into()
}

async fn everything_stored(sim: &Sim) -> String {
    json!(sim.database.store().values("memes", "", 1000).await.unwrap()).to_string()
}

/// The last request of a run in which the model takes these turns first.
async fn ask(sim: &Sim, chat: &ChatId, user: UserId, turns: impl IntoIterator<Item = Turn>) -> Asked {
    sim.model.then(turns);
    sim.address(chat, user, "这是什么意思");
    sim.pass(secs(30)).await;
    sim.model.asked_for(&Task::Actor).pop().unwrap()
}

async fn archive(sim: &Sim, chat: &ChatId, id: &MessageId) -> String {
    let args = json!({ "message_id": id.short(), "description": "手动收藏", "tags": ["猫"] });
    ask(sim, chat, LIN, [Turn::call("archive_meme", args)]).await.results()[0].content.clone()
}

#[tokio::test(start_paused = true)]
async fn a_sticker_that_the_group_keeps_using_is_described_once_and_then_understood() {
    let (sim, pictures) = start(json!({})).await;
    post(&sim, &GROUP, 2, &[LIN]).await;
    post(&sim, &GROUP, 1, &[LIN, ZHOU]).await;
    assert_eq!(described(&sim), 0);
    sim.restart().await;
    post(&sim, &GROUP, 1, &[LIN, WANG, ZHOU]).await;
    assert_eq!(*pictures.0.lock().unwrap(), [hash(1)].into());
    let [kept] = &stickers(&sim).await[..] else { panic!() };
    assert!(kept.collected && !kept.shared && kept.tags == ["委屈", "哭"] && kept.sources.0.len() == 5, "{kept:?}");

    let asked = ask(&sim, &GROUP, LIN, []).await;
    assert_eq!(asked.news().matches(&format!("] [sticker: {CRYING}]")).count(), 5, "{}", asked.news());
    assert_eq!(asked.news().matches("[sticker]").count(), 1);
    assert!(asked.tail.contains(&format!("01010101 {CRYING}")), "{}", asked.tail);
    sim.push(sim.incoming(GROUP, LIN, vec![at_bot(), sticker(1)]));
    sim.pass(secs(30)).await;
    assert!(sim.model.asked_for(&Task::Actor).pop().unwrap().news().ends_with(&format!("[sticker: {CRYING}]")));
    assert_eq!(described(&sim), 1);

    let since = START.parse().unwrap();
    let query = UsageQuery { since, chat: Some(GROUP), person: None, by: UsageBy::Task, limit: 9 };
    let booked: BTreeSet<_> = sim.bot().reports.usage(query).await.unwrap().into_iter().map(|row| row.key).collect();
    assert_eq!(booked, ["actor".into(), "learning".into()].into());
    sim.pass(secs(3600)).await;
    let calls = sim.model.asked().len();
    sim.pass(secs(7 * DAY)).await;
    assert_eq!(sim.model.asked().len(), calls);
}

#[tokio::test(start_paused = true)]
async fn what_is_not_a_groups_habit_costs_nothing() {
    let (sim, _) = start(json!({})).await;
    post(&sim, &GROUP, 1, &[const { LIN }; 12]).await;
    for number in 0..3 {
        post(&sim, &group(30010 + number), 2, &[person(20010 + number)]).await;
        post(&sim, &GROUP, 3, &[person(20010 + number)]).await;
        sim.pass(secs(20 * DAY)).await;
        let Segment::Media(picture) = sticker(4) else { panic!() };
        let photo = Segment::Media(Attachment { sticker: false, ..picture });
        sim.push(sim.incoming(GROUP, person(20010 + number), vec![photo]));
    }
    sim.configure(|settings| settings.limits.deny_users = vec![WANG]);
    popularise(&sim, &GROUP, 5).await;
    sim.configure(|settings| settings.limits.deny_users.clear());
    sim.options(|chat| chat.learn = false);
    popularise(&sim, &GROUP, 6).await;
    assert_eq!(sim.model.asked().len(), 0);

    let (sim, _) = start(json!({ "collect_after": 0 })).await;
    popularise(&sim, &GROUP, 1).await;
    assert_eq!(everything_stored(&sim).await, "[]");
}

#[tokio::test(start_paused = true)]
async fn a_member_who_opted_out_is_not_counted() {
    let (sim, _) = start(json!({})).await;
    post(&sim, &GROUP, 1, &[ZHOU]).await;
    sim.chat(ZHOU, "/memory off");
    sim.pass(secs(5)).await;
    popularise(&sim, &GROUP, 1).await;
    assert_eq!(described(&sim), 0);
    post(&sim, &GROUP, 1, &[LIN]).await;
    assert_eq!(stickers(&sim).await[0].sources.0.len(), 3);
    assert!(!everything_stored(&sim).await.contains("20002"));
}

#[tokio::test(start_paused = true)]
async fn it_stays_in_its_chat_until_the_operator_shares_it() {
    let (sim, _) = start(json!({})).await;
    let other = group(30002);
    popularise(&sim, &GROUP, 1).await;
    post(&sim, &other, 1, &[LIN]).await;
    let send = || [Turn::call("send_meme_to_qq", json!({ "hash": hash(1) }))];
    let asked = ask(&sim, &other, LIN, send()).await;
    assert!(!asked.text().contains(CRYING) && asked.results()[0].status == ToolStatus::Error);

    let id = newest_id(&sim).await;
    for bad in
        [json!({ "description": "[]" }), json!({ "description": "长".repeat(61) }), json!({ "tags": vec!["a"; 6] })]
    {
        assert_eq!(api(&sim, "PATCH", &id, bad).await, Err(400));
    }
    let edited = api(&sim, "PATCH", &id, json!({ "description": "假哭", "shared": true })).await.unwrap();
    assert_eq!(edited["tags"], json!(["委屈", "哭"]));
    post(&sim, &other, 1, &[ZHOU]).await;
    let asked = ask(&sim, &other, LIN, send()).await;
    assert!(asked.text().contains("[sticker: 假哭]") && asked.results()[0].status == ToolStatus::Ok);
    assert_eq!(stickers(&sim).await[0].sources.0.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_second_group_pays_nothing_and_does_not_get_the_operators_words() {
    let (sim, _) = start(json!({})).await;
    popularise(&sim, &GROUP, 1).await;
    let first = newest_id(&sim).await;
    popularise(&sim, &group(30002), 1).await;
    assert_eq!(described(&sim), 1);
    for id in [first, newest_id(&sim).await] {
        api(&sim, "PATCH", &id, json!({ "description": "像老周" })).await.unwrap();
    }
    popularise(&sim, &group(30003), 1).await;
    let all = stickers(&sim).await;
    assert!(all.len() == 3 && all[0].description == CRYING, "{all:?}");
}

#[tokio::test(start_paused = true)]
async fn one_that_the_operator_removed_never_comes_back() {
    for way in ["dashboard", "tool", "key"] {
        let (sim, pictures) = start(json!({})).await;
        popularise(&sim, &GROUP, 1).await;
        let id = newest_id(&sim).await;
        if way != "key" {
            popularise(&sim, &group(30003), 1).await;
        }
        match way {
            "dashboard" => drop(api(&sim, "DELETE", &id, Value::Null).await.unwrap()),
            "tool" => drop(
                ask(&sim, &private(ADMIN), ADMIN, [Turn::call("remove_meme_by_hash", json!({ "hash": hash(1) }))])
                    .await,
            ),
            _ => Kv::new(sim.database.store(), "memes").delete(&id).await.unwrap(),
        }
        for chat in [GROUP, group(30002), private(LIN)] {
            let ids =
                if chat.key.is_group() { popularise(&sim, &chat, 1).await } else { post(&sim, &chat, 1, &[LIN]).await };
            assert!(archive(&sim, &chat, &ids[0]).await.contains("removed that sticker for good"), "{way}");
            sim.chat(ZHOU, "/forget all");
            sim.pass(secs(60)).await;
            sim.restart().await;
        }
        assert!(stickers(&sim).await.is_empty() && pictures.0.lock().unwrap().is_empty(), "{way}");
        let labelled = sim.model.asked().iter().filter(|asked| asked.system.contains("Label this")).count();
        assert_eq!(labelled, 1, "{way}");
    }
}

#[tokio::test(start_paused = true)]
async fn it_goes_when_too_few_of_its_sources_are_left() {
    let (sim, pictures) = start(json!({})).await;
    let ids = post(&sim, &GROUP, 1, &[ZHOU, LIN, WANG, LIN]).await;
    post(&sim, &GROUP, 2, &[ZHOU, LIN]).await;
    sim.chat(ZHOU, "/forget all");
    sim.pass(secs(60)).await;
    assert_eq!(stickers(&sim).await[0].sources.0.len(), 3);
    assert!(!everything_stored(&sim).await.contains("20002"));
    post(&sim, &GROUP, 2, &[WANG]).await;

    sim.event(PlatformEvent::TakenBack { chat: GROUP, id: ids[1].clone() });
    sim.pass(secs(60)).await;
    assert!(stickers(&sim).await.is_empty() && pictures.0.lock().unwrap().is_empty());
    assert_eq!(described(&sim), 1);
    popularise(&sim, &GROUP, 1).await;
    assert_eq!(stickers(&sim).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn retention_takes_it_once_the_group_has_stopped_using_it() {
    let (sim, _) = start(json!({})).await;
    sim.configure(|settings| settings.limits.retention_days = 2);
    post(&sim, &GROUP, 2, &[LIN]).await;
    for _ in 0..5 {
        popularise(&sim, &GROUP, 1).await;
        sim.pass(secs(DAY)).await;
        assert_eq!(stickers(&sim).await.len(), 1);
    }
    assert_eq!(described(&sim), 1);
    sim.pass(secs(2 * DAY)).await;
    assert_eq!(everything_stored(&sim).await, "[]");
}

#[tokio::test(start_paused = true)]
async fn a_take_back_while_it_is_described_keeps_it_out() {
    let (sim, _) = start(json!({})).await;
    sim.model.then_for(Task::Vision, [Turn::say(CRYING).after(secs(30))]);
    let ids = popularise(&sim, &GROUP, 1).await;
    sim.event(PlatformEvent::TakenBack { chat: GROUP, id: ids[0].clone() });
    sim.pass(secs(60)).await;
    assert_eq!(described(&sim), 1);
    assert!(stickers(&sim).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_unfit_one_is_paid_for_once_and_a_failure_is_not_tried_at_every_use() {
    let (sim, _) = start(json!({})).await;
    let failed = Turn::fail(ModelError::Failed("down".into()));
    sim.model.then_for(Task::Vision, [Turn::say("UNFIT"), Turn::fail(ModelError::Filtered("no".into())), failed]);
    for picture in [1, 1, 2, 2, 3] {
        popularise(&sim, &GROUP, picture).await;
    }
    post(&sim, &GROUP, 3, &[LIN, ZHOU]).await;
    assert!(described(&sim) == 3 && stickers(&sim).await.is_empty());
    post(&sim, &GROUP, 3, &[LIN]).await;
    assert_eq!(stickers(&sim).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn it_keeps_to_learnings_share_and_goes_on_the_next_day() {
    let (sim, _) = start(json!({})).await;
    sim.configure(|settings| settings.limits.chat_daily_tokens = 50_000);
    for picture in 1..=5 {
        popularise(&sim, &GROUP, picture).await;
    }
    assert_eq!(described(&sim), 2);
    sim.pass(secs(DAY)).await;
    post(&sim, &GROUP, 5, &[LIN]).await;
    assert_eq!(stickers(&sim).await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_full_collection_gives_up_only_what_is_no_longer_used() {
    let (sim, pictures) = start(json!({ "max_per_chat": 2 })).await;
    for picture in 1..=3 {
        popularise(&sim, &GROUP, picture).await;
    }
    assert_eq!(described(&sim), 2);
    sim.pass(secs(31 * DAY)).await;
    post(&sim, &GROUP, 1, &[LIN]).await;
    popularise(&sim, &GROUP, 3).await;
    assert_eq!(*pictures.0.lock().unwrap(), [hash(1), hash(3)].into());
    let asked_for = post(&sim, &GROUP, 2, &[LIN]).await;
    assert!(archive(&sim, &GROUP, &asked_for[0]).await.contains("\"new\":true"));
    assert_eq!(*pictures.0.lock().unwrap(), [hash(2), hash(3)].into());
}

#[tokio::test(start_paused = true)]
async fn without_a_model_that_sees_the_operator_is_told() {
    let (sim, _) = start_blind(json!({})).await;
    let problem =
        || sim.engine().plugins().statuses().into_iter().find(|status| status.name == "memes").unwrap().problem;
    popularise(&sim, &GROUP, 1).await;
    assert!(sim.model.asked().is_empty() && problem().unwrap().contains("tasks.vision"));
    sim.model.describe(|model| model.media = vec![MediaKind::Image]);
    post(&sim, &GROUP, 1, &[LIN]).await;
    assert_eq!(stickers(&sim).await[0].description, CRYING);
    assert_eq!(problem(), None);
}
