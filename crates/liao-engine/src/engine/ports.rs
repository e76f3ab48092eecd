//! The parts of the `Bot` that need more than the dispatcher.

use std::sync::Arc;

use futures::future::BoxFuture;
use liao_core::{
    async_trait,
    bot::{Chats, Control, MeteredModels, PendingPicture, PinnedText, Wakeup},
    erasure::{Erased, ErasureCause},
    host::MediaRef,
    ids::{ChatId, Seq, UserId},
    message::{MemberEvent, Sender},
    model::{
        Embeddings, MEDIA_TOKENS, ModelError, ModelInfo, ModelRequest, Payer, PictureRequest, Reply, Task,
        estimate_tokens,
    },
    store::{StoreError, Write},
};

use super::{accounts::ServedAccounts, dispatch::Dispatcher};
use crate::{budgets::Budgets, erasure::Erasures, orders::Order};

pub struct ChatsPort {
    pub dispatcher: Arc<Dispatcher>,
    pub erasures: Arc<Erasures>,
}

#[async_trait]
impl Chats for ChatsPort {
    async fn wake(&self, chat: &ChatId, wakeup: Wakeup) -> Result<(), StoreError> {
        self.dispatcher.wake(chat, wakeup).await
    }

    async fn record(&self, chat: &ChatId, member: Sender, event: MemberEvent) -> Result<(), StoreError> {
        let services = self.dispatcher.services();
        let message = Arc::new(services.event_message(chat, member, event));
        let writes = vec![Write::Log { message, chat_title: None }];
        match self.dispatcher.0.get(&chat.account) {
            Some(account) => account.claim().commit(writes).await,
            None => services.store.commit(None, writes).await,
        }
    }

    async fn pin(&self, chat: &ChatId, name: &str, pinned: Option<PinnedText>) -> Result<(), StoreError> {
        self.dispatcher.order(chat, Order::Pin(name.to_owned(), pinned)).await.map(drop)
    }

    async fn control(&self, chat: &ChatId, control: Control) -> Result<(), StoreError> {
        let given = self.dispatcher.order_position(chat);
        match control {
            Control::Erase(person) => self.erase(chat, &person, given).await.map(drop),
            control => self.dispatcher.order(chat, Order::Control(control, given)).await.map(drop),
        }
    }

    async fn erase(&self, chat: &ChatId, person: &UserId, until: Seq) -> Result<BoxFuture<'static, ()>, StoreError> {
        self.erasures.order(Erased::new(chat.clone(), ErasureCause::Person(person.clone()), until)).await
    }

    fn stopped(&self, chat: &ChatId) -> BoxFuture<'static, ()> {
        self.dispatcher.0.node.order_news.stops.next(chat)
    }
}

pub struct ModelsPort {
    pub budgets: Arc<Budgets>,
    pub accounts: Arc<ServedAccounts>,
}

impl ModelsPort {
    /// Nothing is spent on a chat in which nothing can be said.
    fn check_not_muted(&self, payer: &Payer) -> Result<(), ModelError> {
        match self.accounts.get(&payer.chat.account).is_some_and(|account| account.sessions.mutes.is_muted(&payer.chat))
        {
            true => Err(ModelError::Failed("the bot is muted in this group".into())),
            false => Ok(()),
        }
    }
}

#[async_trait]
impl MeteredModels for ModelsPort {
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>> {
        self.budgets.models.model(task)
    }

    async fn complete(&self, payer: Payer, request: ModelRequest) -> Result<Reply, ModelError> {
        self.check_not_muted(&payer)?;
        self.budgets.complete(payer, request).await
    }

    async fn complete_for(&self, plugin: &str, payer: Payer, request: ModelRequest) -> Result<Reply, ModelError> {
        self.check_not_muted(&payer)?;
        self.budgets.complete_as(Task::Named(format!("plugin:{plugin}")), payer, request).await
    }

    async fn learn(&self, chat: &ChatId, request: ModelRequest) -> Result<Reply, ModelError> {
        let payer = Payer { chat: chat.clone(), person: None };
        self.check_not_muted(&payer)?;
        self.budgets.learn(payer, request).await
    }

    async fn embed(&self, payer: Payer, texts: &[String]) -> Result<Embeddings, ModelError> {
        self.check_not_muted(&payer)?;
        let meter = self.budgets.meter(payer, Task::Embedding, texts.iter().map(|text| estimate_tokens(text)).sum());
        self.budgets.models.embed(texts, &meter).await
    }

    async fn rerank(&self, payer: Payer, query: &str, texts: &[String]) -> Result<Vec<f32>, ModelError> {
        self.check_not_muted(&payer)?;
        // The model reads the query once with each text.
        let tokens = texts.iter().map(|text| estimate_tokens(query) + estimate_tokens(text)).sum();
        self.budgets.models.rerank(query, texts, &self.budgets.meter(payer, Task::Rerank, tokens)).await
    }

    async fn transcribe(&self, payer: Payer, voice: &MediaRef) -> Result<String, ModelError> {
        self.check_not_muted(&payer)?;
        self.budgets.models.transcribe(voice, &self.budgets.meter(payer, Task::Voice, MEDIA_TOKENS)).await
    }

    async fn draw(&self, payer: Payer, request: PictureRequest) -> Result<PendingPicture, ModelError> {
        self.check_not_muted(&payer)?;
        self.budgets.draw(payer, request).await
    }
}
