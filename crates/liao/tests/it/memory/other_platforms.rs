//! The plugins where ids are long text, and where there are no pictures.

use std::sync::Arc;

use liao_core::all::*;
use liao_plugins::{actions::Actions, memes::Memes, memory::Memory, schedules::Scheduling};
use serde_json::{Value, json};

use crate::forum::sim::*;

/// Has Lin ask for something for which the model calls `tool`, and returns what the model reads of that.
async fn call(sim: &Sim, tool: &str, args: Value) -> Value {
    sim.model.then([Turn::call(tool, args)]);
    sim.mention(LIN, "麻烦你了");
    sim.settle().await;
    serde_json::from_str(&sim.model.last().results()[0].content).unwrap()
}

#[tokio::test(start_paused = true)]
async fn notes_recall_and_schedules_take_and_show_short_ids() {
    let sim = Sim::start().await;
    sim.load_built_in::<Memory>(json!({})).await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim.chat(ZHOU, "周末去爬山");

    for (about, text) in [(ZHOU.short(), "喜欢户外"), (GROUP.key.group().unwrap().short(), "周五聚餐")] {
        assert_eq!(call(&sim, "remember", json!({ "about": about, "text": text })).await["status"], "ok");
    }
    let found = call(&sim, "recall", json!({ "query": "", "speaker": ZHOU.short() })).await["result"].to_string();
    assert!(found.contains("周末去爬山") && !found.contains("聚餐"), "{found}");
    assert!(found.contains(&format!("on {}, says {}: 喜欢户外", ZHOU.short(), LIN.short())), "{found}");
    assert_eq!(call(&sim, "recall", json!({ "query": "爬山", "speaker": 20002 })).await["result"], "Nothing found.");
    let refused = call(&sim, "remember", json!({ "about": 20002, "text": "喜欢户外" })).await;
    assert_eq!(refused["error"], "20002 has never written in this chat");

    call(&sim, "schedule", json!({ "when": "1m", "text": "查天气", "task": true })).await;
    assert_eq!(call(&sim, "list_schedules", json!({})).await["result"][0]["by"], json!(LIN.short()));
    sim.pass(secs(90)).await;
    let asked = sim.model.last();
    assert!(asked.text().contains(&format!("A task that {} scheduled", LIN.short())));
    assert!(asked.tail.contains("on this chat") && !asked.text().contains("forum:"));
}

#[tokio::test(start_paused = true)]
async fn stickers_are_offered_only_where_the_platform_takes_pictures() {
    let sim = Sim::start().await;
    sim.load_built_in::<Memes>(json!({})).await;
    let text_only = Arc::new(RecordingPlatform::new(Capabilities::named("a pager")));
    sim.engine().inbox().connected(account(2), text_only).await.unwrap();
    for (chat, is_offered) in [(GROUP, true), (ChatId::private(account(2), LIN), false)] {
        sim.address(chat, LIN, "来个表情");
        sim.settle().await;
        let asked = sim.model.last();
        assert_eq!(asked.tool_names().len(), if is_offered { 3 } else { 0 });
        assert_eq!(asked.system.contains("sticker"), is_offered);
    }
}

/// A platform of numeric ids, whose group has one member who never writes.
struct WithLurker(RecordingPlatform);

const LURKER: UserId = UserId::onebot(77);

#[async_trait]
impl Platform for WithLurker {
    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        self.0.send(delivery).await
    }

    async fn member(&self, _: &GroupId, user: &UserId) -> Result<Sender, PlatformError> {
        let lurker = Sender { id: LURKER, ..Sender::default() };
        (*user == LURKER).then_some(lurker).ok_or(PlatformError::Refused("no such member".into()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_number_in_at_is_a_members_id_before_it_is_anybodys_name() {
    let sim = Sim::start().await;
    sim.load_built_in::<Actions>(json!({})).await;
    sim.options(|options| options.mode = Mode::Companion);
    let chat = crate::cast::GROUP;
    let speaker = crate::cast::LIN;
    let platform = Arc::new(WithLurker(RecordingPlatform::new(Capabilities::named("Numbers"))));
    sim.engine().inbox().connected(chat.account.clone(), platform.clone()).await.unwrap();
    for (name, mentioned) in [("77", Some(&LURKER)), ("12345", Some(&speaker)), ("0", None)] {
        sim.model.then([Turn::call("send_text", json!({ "content": format!("你好 {name}"), "at": name }))]);
        let mut message = sim.incoming(&chat, &speaker, addressing(&chat, "叫我"));
        message.sender.name = name.into();
        sim.push(message);
        sim.pass(secs(30)).await;
        let posted = platform.0.posted().pop().unwrap();
        assert!(posted.text().ends_with(name));
        assert_eq!(posted.message.segments(&Sender::default()).iter().find_map(Segment::aimed_at), mentioned);
    }
}
