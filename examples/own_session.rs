//! Drives a companion's session with a scheduler and adapters of its own. It needs no QQ, no database file and no key.
//!
//! ```sh
//! cargo run --example own_session
//! ```

use std::{sync::Arc, time::Duration};

use liao::{
    Engine, EngineParts, Timestamp,
    bot::Clock,
    host,
    ids::{AccountId, ChatKey, MessageId, Seq},
    message::{Origin, Role, Segment, Sender},
    model::{AssistantEntry, CallObserver, ModelError, ModelRequest, Reply, ToolCall},
    models,
    outcome::Outcome,
    platform::{Capabilities, Delivery, Platform, PlatformError},
    plugins::actions::Actions,
    prelude::*,
    session::{Adapters, RequestAdapter, Resume, SessionOptions, Step, UnreadAdapter},
    settings::{Mode, Settings},
    store::{self, StoreError},
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::mpsc;

const CHAT: ChatId = ChatId { account: AccountId::LOCAL, key: ChatKey::Private(UserId::onebot(42)) };

/// The unread adapter: messages come from this list instead of the log.
#[derive(Default)]
struct Mailbox(Mutex<Vec<Arc<Message>>>);

impl Mailbox {
    fn post(&self, text: &str) {
        let now = Timestamp::now();
        self.0.lock().push(Arc::new(Message {
            chat: CHAT,
            seq: Seq(now.as_microsecond()),
            id: None,
            at: now,
            sender: Sender { id: UserId::onebot(42), name: "you".into(), role: Role::Member },
            origin: Origin::Simulated,
            segments: vec![Segment::text(text)],
            addressed: true,
            outcome: Outcome::Waiting,
            earlier: Vec::new(),
            run: None,
            sources: Default::default(),
        }));
    }
}

#[async_trait]
impl UnreadAdapter for Mailbox {
    async fn fetch(&self, _: &Scope, _: Seq) -> Result<Vec<Arc<Message>>, StoreError> {
        Ok(self.0.lock().clone())
    }

    async fn flush(&self, _: &Scope, read: &[Arc<Message>]) {
        self.0.lock().retain(|message| !read.contains(message));
    }
}

/// The request adapter: a stand-in for a model, which promises to come back and then does.
struct EggTimer;

#[async_trait]
impl RequestAdapter for EggTimer {
    async fn request(&self, request: &ModelRequest, _: &dyn CallObserver) -> Result<Reply, ModelError> {
        let call = |name: &str, args: serde_json::Value| ToolCall {
            id: name.into(),
            name: name.into(),
            arguments: args.to_string(),
        };
        let calls = match request.history.len() {
            1 => vec![
                call("send_text", json!({ "content": "Will do." })),
                call("pass_and_wait", json!({ "seconds": 1 })),
            ],
            _ => vec![call("send_text", json!({ "content": "Time is up!" })), call("stop_conversation", json!({}))],
        };
        Ok(Reply { said: AssistantEntry { calls, ..AssistantEntry::default() }, ..Reply::default() })
    }
}

/// Where the bot's words go.
struct Console;

#[async_trait]
impl Platform for Console {
    fn capabilities(&self) -> Capabilities {
        Capabilities::named("a console")
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        println!("bot: {}", delivery.message.texts().collect::<String>());
        Ok(None)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let host = host::host(&host::HostSettings::default(), folder.path(), None)?;
    let engine = Engine::start(EngineParts {
        settings: Settings::default(),
        store: store::Database::memory().store(),
        models: Arc::new(models::Router::new(&[], &models::TaskSettings::default(), host.media.clone())?),
        host,
        clock: Clock::system(),
        seed: None,
    });
    engine.plugins().load(Arc::new(Actions)).await?;
    engine.inbox().connected(CHAT.account, Arc::new(Console)).await?;

    let chat_core = engine.chat_core();
    let mailbox = Arc::new(Mailbox::default());
    let adapters = Adapters { unread: mailbox.clone(), request: Arc::new(EggTimer), ..chat_core.default_adapters() };
    let options = SessionOptions { mode: Mode::Companion, debounce_ms: 0, ..SessionOptions::default() };
    let mut session = chat_core.create_session(CHAT, options, adapters)?;

    // The scheduler: the next line of input, or the end of the wait, whichever comes first.
    let (typed, mut lines) = mpsc::channel(1);
    typed.send("Tell me when a second has passed.").await?;
    let mut resume = None;
    loop {
        let step = session.step(resume.take()).await;
        println!("step: {step:?}");
        match step {
            Step::Wait(wait) => match tokio::time::timeout(wait.at_most.unwrap_or(Duration::MAX), lines.recv()).await {
                Ok(Some(line)) => {
                    println!("you: {line}");
                    mailbox.post(line);
                    resume = Some(Resume::Message);
                }
                Ok(None) => break,
                Err(_) => resume = Some(Resume::Timer),
            },
            Step::Success(_) | Step::Stop(_) => break,
            Step::Failure(error) => return Err(error.into()),
        }
    }
    engine.shutdown().await;
    Ok(())
}
