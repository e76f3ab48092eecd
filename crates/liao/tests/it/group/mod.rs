//! Looking after a group, on a platform that is not QQ and a paused clock. `qq::group` has the same on the wire.

mod confirmations;
mod requests;
mod signs;
mod welcome;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use liao_core::all::*;
use liao_plugins::{
    actions::Actions, memory::Memory, moderation::Moderation, reactions::Reactions, requests::Requests,
    welcome::WelcomePlugin,
};
use serde_json::json;

use crate::forum::sim::*;

/// The forum, with the bot as an admin of every group. It shows typing in private only.
struct Staffed {
    forum: Arc<Forum>,
    deeds: Mutex<Vec<String>>,
}

impl Staffed {
    fn note(&self, deed: String) -> Result<(), PlatformError> {
        self.deeds.lock().unwrap().push(deed);
        Ok(())
    }

    /// What was done beside sending, since this was last asked.
    fn take_deeds(&self) -> Vec<String> {
        std::mem::take(&mut self.deeds.lock().unwrap())
    }
}

#[async_trait]
impl Platform for Staffed {
    fn capabilities(&self) -> Capabilities {
        let measures = &[Measure::Mute, Measure::Remove];
        Capabilities { measures, reactions: &["👍", "❤", "👀"], ..self.forum.capabilities() }
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        self.forum.send(delivery).await
    }

    async fn member(&self, _: &GroupId, user: &UserId) -> Result<Sender, PlatformError> {
        let role = if BOT.is(user) { Role::Admin } else { Role::Member };
        Ok(Sender { id: user.clone(), name: "someone".into(), role })
    }

    async fn mute_member(&self, _: &GroupId, user: &UserId, length: Duration) -> Result<(), PlatformError> {
        self.note(format!("mute {user} {length:?}"))
    }

    async fn remove_member(&self, _: &GroupId, user: &UserId) -> Result<(), PlatformError> {
        self.note(format!("remove {user}"))
    }

    async fn answer_request(&self, answer: RequestAnswer<'_>) -> Result<(), PlatformError> {
        self.note(format!("answer {} {}", answer.handle, answer.accept))
    }

    async fn react(&self, _: &ChatKey, _: &MessageId, emoji: &str, on: bool) -> Result<(), PlatformError> {
        self.note(format!("react {emoji} {on}"))
    }

    async fn show_typing(&self, chat: &ChatKey) -> Result<(), PlatformError> {
        if chat.is_group() { Err(PlatformError::Unsupported) } else { self.note("typing".into()) }
    }
}

/// The bot as it is shipped, in English.
async fn start() -> (Sim, Arc<Staffed>) {
    let sim = Sim::as_shipped().await;
    sim.configure(|settings| settings.bot.language = Language::En);
    sim.load_built_in::<Actions>(json!({})).await;
    sim.load_built_in::<Memory>(json!({})).await;
    sim.load_built_in::<WelcomePlugin>(json!({})).await;
    sim.load_built_in::<Requests>(json!({})).await;
    sim.load_built_in::<Moderation>(json!({})).await;
    sim.load_built_in::<Reactions>(json!({})).await;
    let platform = Arc::new(Staffed { forum: sim.platform.clone(), deeds: Mutex::default() });
    sim.engine().inbox().connected(BOT, platform.clone()).await.unwrap();
    (sim, platform)
}

fn notice(sim: &Sim, chat: ChatId, person: UserId, name: &str, kind: NoticeKind) {
    let chat_title = chat.key.is_group().then(|| "Lounge".into());
    let notice = Notice { chat, at: sim.clock.now(), person, name: Some(name.into()), chat_title, kind };
    sim.event(PlatformEvent::Notice(notice));
}

/// All that a chat's log holds, as a model would read it.
async fn logged_text(sim: &Sim, chat: &ChatId) -> String {
    let query = MessageQuery { include_hidden: true, ..MessageQuery::latest(chat, 100) };
    let lines = sim.bot().log.messages(query).await.unwrap();
    lines.iter().map(|line| format!("{} {}\n", line.sender.name, describe(&line.segments))).collect()
}
