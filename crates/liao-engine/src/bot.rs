//! The engine behind the `Bot` port.

use std::sync::Arc;

use futures::future::BoxFuture;
use liao_core::{
    AccountStatus, Archive, Authority, Bot, BotEvent, ChatId, Clock, Control, Embeddings, Erased, ErasureCause,
    MEDIA_TOKENS, MediaRef, Message, ModelError, ModelInfo, ModelRequest, Note, NoteSource, Origin, Outcome, Outgoing,
    Payer, Platform, Receipt, Registry, Reminder, Reply, Segment, Sender, Seq, Settings, Sources, StoreError, Task,
    Timer, UserId, Write, async_trait, estimate_tokens,
};
use tokio::sync::broadcast;

use crate::{erasure::Erasures, errands::Errand, orders::Order, runtime::Runtime};

pub struct Handle(pub Arc<Runtime>);

impl Runtime {
    /// A note as a message of the log, which makes it as durable as a mention.
    pub fn note_message(&self, chat: ChatId, note: Note) -> Arc<Message> {
        let name = match &note.source {
            NoteSource::Timer => "timer",
            NoteSource::SubAgent(name) | NoteSource::Plugin(name) => name,
        };
        Arc::new(Message {
            chat,
            seq: self.next_seq(),
            id: None,
            at: self.clock.now(),
            sender: Sender { id: chat.account, name: name.to_owned(), ..Sender::default() },
            segments: vec![Segment::text(note.text)],
            origin: Origin::Note { source: note.source, authority: note.authority },
            addressed: true,
            outcome: Outcome::Waiting,
            run: None,
            earlier: Vec::new(),
            sources: Sources::default(),
        })
    }

    /// A summary as a message of the log, where it can be searched.
    pub fn summary_message(&self, chat: ChatId, speakers: Vec<UserId>, sources: Sources, text: String) -> Arc<Message> {
        let note = Note { source: NoteSource::Plugin("summary".into()), text, authority: Authority::anonymous() };
        let message = Arc::unwrap_or_clone(self.note_message(chat, note));
        Arc::new(Message {
            origin: Origin::Summary { speakers },
            sources,
            addressed: false,
            outcome: Outcome::Passed,
            ..message
        })
    }
}

#[async_trait]
impl Bot for Handle {
    fn settings(&self) -> Arc<Settings> {
        self.0.settings()
    }

    fn clock(&self) -> Clock {
        self.0.clock
    }

    fn registry(&self) -> &Registry {
        &self.0.registry
    }

    fn archive(&self) -> &dyn Archive {
        &*self.0.store
    }

    fn accounts(&self) -> Vec<AccountStatus> {
        self.0.connections.statuses()
    }

    fn platform(&self, account: UserId) -> Option<Arc<dyn Platform>> {
        self.0.account(account)?.platform()
    }

    fn subscribe(&self) -> broadcast::Receiver<BotEvent> {
        self.0.events.subscribe()
    }

    fn stopped(&self, chat: ChatId) -> BoxFuture<'static, ()> {
        self.0.stops.next(chat)
    }

    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>> {
        self.0.models.model(task)
    }

    async fn complete(&self, payer: Payer, request: ModelRequest) -> Result<Reply, ModelError> {
        self.0.complete(payer, request).await
    }

    async fn embed(&self, payer: Payer, texts: &[String]) -> Result<Embeddings, ModelError> {
        let meter = self.0.meter(payer, Task::Embedding, texts.iter().map(|text| estimate_tokens(text)).sum())?;
        self.0.models.embed(texts, &meter).await
    }

    async fn transcribe(&self, payer: Payer, voice: &MediaRef) -> Result<String, ModelError> {
        self.0.models.transcribe(voice, &self.0.meter(payer, Task::Voice, MEDIA_TOKENS)?).await
    }

    async fn send(&self, chat: ChatId, message: Outgoing) -> Result<Receipt, StoreError> {
        self.0.send(chat, message).await
    }

    async fn reply(&self, to: &Message, messages: Vec<Outgoing>) -> Result<(), StoreError> {
        self.0.reply(to, messages).await
    }

    async fn wake(&self, chat: ChatId, note: Note) -> Result<(), StoreError> {
        let Some(account) = self.0.account(chat.account) else {
            return self.0.leave_errand(chat, &Errand::Wake(note)).await;
        };
        account.commit(vec![Write::Log { message: self.0.note_message(chat, note), chat_title: None }]).await?;
        account.wake_addressed(chat);
        Ok(())
    }

    async fn remind(&self, chat: ChatId, name: &str, reminder: Option<Reminder>) -> Result<(), StoreError> {
        self.0.order(chat, Order::Remind(name.to_owned(), reminder)).await.map(drop)
    }

    async fn control(&self, chat: ChatId, control: Control) -> Result<(), StoreError> {
        let given =
            self.0.account(chat.account).map_or_else(|| self.0.next_seq(), |account| account.order_position(chat));
        match control {
            Control::Erase(person) => self.erase(chat, person, given).await.map(drop),
            control => self.0.order(chat, Order::Control(control, given)).await.map(drop),
        }
    }

    async fn erase(&self, chat: ChatId, person: UserId, until: Seq) -> Result<BoxFuture<'static, ()>, StoreError> {
        Erasures(&self.0).order(Erased::new(chat, ErasureCause::Person(person), until)).await
    }

    async fn set_timer(&self, timer: Timer) -> Result<(), StoreError> {
        self.0.set_timer(timer).await
    }

    async fn cancel_timer(&self, chat: ChatId, plugin: &str, name: &str) -> Result<(), StoreError> {
        self.0.change_timer(chat, Write::DeleteTimer { chat, plugin: plugin.to_owned(), name: name.to_owned() }).await
    }
}
