//! Words that must be gone: those of a person who asks for it, those taken back, and those past their retention.

mod answers_under_way;
mod kept_things;
mod passed_on;
mod people;
mod retention;
mod taken_back;

use std::sync::Arc;

use liao_core::all::*;
use liao_onebot::qq_tools::QqTools;
use liao_plugins::{compaction::Compaction, memory::Memory};
use serde_json::{Value, json};

use super::sim::*;

const SECRET: &str = "Elm Street";
const ERASED: &str = "你的发言、笔记和提醒都已删除。";
const DAY: u64 = 24 * 3600;

/// A bot with the default limits, debounce and typing.
async fn start() -> Sim {
    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Memory>(json!({})).await;
    sim.load_built_in::<QqTools>(json!({})).await;
    sim
}

/// Addresses the bot in the group, and waits for the model to take these turns.
async fn exchange(sim: &Sim, user: UserId, text: &str, turns: impl IntoIterator<Item = Turn>) -> MessageId {
    sim.model.then(turns);
    let id = sim.mention(user, text);
    sim.pass(secs(70)).await;
    id
}

async fn tell_secret(sim: &Sim) -> MessageId {
    exchange(sim, ZHOU, &format!("I live on {SECRET}"), [Turn::say("noted")]).await
}

/// The whole request that one more question leads to.
async fn prompt(sim: &Sim) -> String {
    exchange(sim, LIN, "and now?", []).await;
    sim.model.asked_for(&Task::Actor).pop().unwrap().text()
}

async fn result_of(sim: &Sim, tool: &str, args: Value) -> String {
    exchange(sim, LIN, "look it up", [Turn::call(tool, args)]).await;
    sim.model.asked_for(&Task::Actor).pop().unwrap().results()[0].content.clone()
}

fn quoting(sim: &Sim, id: &MessageId, text: &str) -> Incoming {
    let quote = Segment::Quote(Quote { id: id.clone(), original: None });
    sim.incoming(GROUP, LIN, vec![quote, at_bot(), Segment::text(text)])
}

#[derive(Debug, Clone, Copy)]
enum ErasedBy {
    TakeBack,
    ForgetAll,
}

const CAUSES: [ErasedBy; 2] = [ErasedBy::TakeBack, ErasedBy::ForgetAll];

/// Has Zhou erase the message `id`, and waits until that is done.
async fn erase_zhous(sim: &Sim, id: &MessageId, cause: ErasedBy) {
    match cause {
        ErasedBy::TakeBack => sim.event(PlatformEvent::TakenBack { chat: GROUP, id: id.clone() }),
        ErasedBy::ForgetAll => _ = sim.chat(ZHOU, "/forget all"),
    }
    sim.pass(secs(70)).await;
}

async fn reset(sim: &Sim) {
    sim.bot().chats.control(&GROUP, Control::Reset).await.unwrap();
    sim.settle().await;
}

/// Has the group talk until a summary that repeats the secret stands for its start.
async fn summarise(sim: &Sim) {
    sim.load_built_in::<Compaction>(json!({ "compact_at": 3000 })).await;
    sim.model.script(|asked| match asked.task {
        Task::Utility if asked.text().contains(SECRET) => Turn::say(format!("someone lives on {SECRET}")),
        _ => Turn::say("ok"),
    });
    while !sim.model.last().text().contains("<abstract>someone") {
        exchange(sim, LIN, &"闲话".repeat(100), []).await;
    }
}

/// The secret is neither in the prompt, nor to be recalled, nor in the database.
async fn assert_gone(sim: &Sim) {
    let shown = prompt(sim).await;
    assert!(!shown.contains(SECRET), "{shown}");
    let recalled = result_of(sim, "recall", json!({ "query": "Street" })).await;
    assert!(!recalled.contains(SECRET), "{recalled}");
    let store = sim.database.store();
    let log =
        store.messages(MessageQuery { include_hidden: true, ..MessageQuery::latest(&GROUP, 1000) }).await.unwrap();
    assert!(!format!("{log:?}").contains(SECRET), "{log:#?}");
    let transcript = whole_transcript(sim).await;
    assert!(!format!("{transcript:?}").contains(SECRET), "{transcript:#?}");
}

/// Every stored entry of the group, in its view or not.
async fn whole_transcript(sim: &Sim) -> Vec<Arc<Entry>> {
    let store = sim.database.store();
    let state = store.load_chat(&GROUP).await.unwrap().state;
    let save = |state| store.commit(None, vec![Write::SaveState { chat: GROUP, state: Box::new(state) }]);
    save(ChatState { view_from: Seq(0), ..state.clone() }).await.unwrap();
    let entries = store.load_chat(&GROUP).await.unwrap().view;
    save(state).await.unwrap();
    entries
}

#[tokio::test(start_paused = true)]
async fn only_the_view_of_a_transcript_is_kept() {
    let sim = start().await;
    tell_secret(&sim).await;
    summarise(&sim).await;
    assert_eq!(whole_transcript(&sim).await.len(), sim.database.store().load_chat(&GROUP).await.unwrap().view.len());
    reset(&sim).await;
    assert_eq!(whole_transcript(&sim).await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_note_is_found_by_some_of_its_words_as_a_message_is() {
    let sim = start().await;
    for text in ["老周对海鲜严重过敏", "老周喜欢海鲜市场的热闹", "Plays the piano"] {
        exchange(&sim, ZHOU, "记一下", [Turn::call("remember", json!({ "about": ZHOU.short(), "text": text }))]).await;
    }
    let found = result_of(&sim, "recall", json!({ "query": "海鲜过敏" })).await;
    assert!(found.find("严重过敏").is_some_and(|best| Some(best) < found.find("市场")), "{found}");
    assert!(!found.contains("piano"));
    assert!(result_of(&sim, "recall", json!({ "query": "ＰＩＡＮＯ?" })).await.contains("Plays the piano"));
}

/// A gateway that hands out the secret for any id, but only as said in this chat.
struct Remembering(Arc<CastPlatform>, ChatKey);

#[async_trait]
impl Platform for Remembering {
    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        self.0.send(delivery).await
    }

    async fn message(&self, chat: &ChatKey, _: &MessageId) -> Result<Excerpt, PlatformError> {
        if *chat != self.1 {
            return Err(PlatformError::Refused("no such message".into()));
        }
        let sender = Sender { id: person(20009), ..Sender::default() };
        Ok(Excerpt { sender, segments: vec![Segment::text(SECRET)] })
    }
}

async fn connect_remembering(sim: &Sim, chat: ChatKey) {
    sim.engine().inbox().connected(BOT, Arc::new(Remembering(sim.platform.clone(), chat))).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_message_that_the_gateway_knows_from_another_chat_is_not_shown() {
    let sim = start().await;
    connect_remembering(&sim, private(ZHOU).key).await;
    sim.push(quoting(&sim, &MessageId::number(7), "what is this?"));
    sim.pass(secs(10)).await;
    assert!(!result_of(&sim, "query_qq_message_id", json!({ "message_id": 7 })).await.contains(SECRET));
    assert_gone(&sim).await;
}
