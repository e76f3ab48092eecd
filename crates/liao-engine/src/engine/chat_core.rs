//! The service that makes sessions for someone else to drive.

use std::{sync::Arc, time::Duration};

use liao_core::{
    async_trait,
    ids::ChatId,
    session::{Adapters, ChatCore, Phase, Resume, Session, SessionError, SessionOptions, Step, Wait},
    store::StoredChat,
};
use tokio::sync::watch;

use super::{accounts::ServedAccounts, served::ServedAccount};
use crate::session::ChatSession;

pub struct SessionFactory(pub Arc<ServedAccounts>);

impl SessionFactory {
    fn session(&self, chat: ChatId, options: SessionOptions, adapters: Adapters) -> Result<ChatSession, SessionError> {
        options.validate().map_err(|error| SessionError::Options(error.to_string()))?;
        Ok(ChatSession::new(self.0.node.sessions.clone(), chat, Some(options), adapters))
    }
}

impl ChatCore for SessionFactory {
    fn default_adapters(&self) -> Adapters {
        self.0.node.sessions.adapters()
    }

    fn create_session(
        &self,
        chat: ChatId,
        options: SessionOptions,
        adapters: Adapters,
    ) -> Result<Box<dyn Session>, SessionError> {
        let session = self.session(chat, options, adapters)?;
        let woken = Some(self.0.node.holds.hold(&session.chat));
        Ok(Box::new(HeldSession { accounts: self.0.clone(), session, woken }))
    }

    fn create_agent_session(
        &self,
        chat: ChatId,
        name: &str,
        options: SessionOptions,
        adapters: Adapters,
    ) -> Result<Box<dyn Session>, SessionError> {
        let session = self.session(chat, options, adapters)?;
        Ok(Box::new(AgentSession {
            accounts: self.0.clone(),
            session,
            name: name.into(),
            memory: StoredChat::default(),
        }))
    }
}

/// The chat's own conversation, which the scheduler leaves alone while this exists.
struct HeldSession {
    accounts: Arc<ServedAccounts>,
    session: ChatSession,
    /// The hold. It is None only while the session is dropped.
    woken: Option<watch::Receiver<()>>,
}

impl HeldSession {
    async fn account(&self) -> Result<Arc<ServedAccount>, SessionError> {
        let id = &self.session.chat.account;
        match self.accounts.get(id) {
            Some(account) => Ok(account),
            None if id.is_local() => Ok(self.accounts.claim(id).await?),
            None => Err(SessionError::Offline(id.clone())),
        }
    }
}

#[async_trait]
impl Session for HeldSession {
    async fn step(&mut self, resume: Option<Resume>) -> Step {
        self.woken.iter_mut().for_each(watch::Receiver::mark_unchanged);
        match self.account().await {
            Ok(account) => self.session.step(&account.sessions, resume).await,
            Err(error) => Step::Failure(error),
        }
    }

    async fn wait(&mut self, wait: Wait) -> Resume {
        let Some(woken) = &mut self.woken else { return Resume::Timer };
        let timed = tokio::time::timeout(wait.at_most.unwrap_or(Duration::MAX), woken.changed()).await;
        timed.map_or(Resume::Timer, |_| Resume::Message)
    }

    async fn flush(&mut self) {
        let chat = &self.session.chat;
        if let Some(account) = self.accounts.get(&chat.account) {
            account.sessions.outbox.flush(chat).await;
        }
    }

    fn phase(&self) -> watch::Receiver<Phase> {
        self.session.phase.subscribe()
    }
}

impl Drop for HeldSession {
    fn drop(&mut self) {
        // The hold ends first, or the wake would come to it.
        self.woken = None;
        let chat = &self.session.chat;
        self.accounts.get(&chat.account).inspect(|account| account.sessions.alarms.wake(chat));
    }
}

/// A conversation apart from the chat's, which lives in memory.
struct AgentSession {
    accounts: Arc<ServedAccounts>,
    session: ChatSession,
    name: String,
    memory: StoredChat,
}

#[async_trait]
impl Session for AgentSession {
    async fn step(&mut self, resume: Option<Resume>) -> Step {
        let account = self.accounts.get(&self.session.chat.account);
        let sessions = account.as_ref().map(|account| &*account.sessions);
        self.session.step_apart(sessions, &self.name, &mut self.memory, resume).await
    }

    async fn wait(&mut self, wait: Wait) -> Resume {
        tokio::time::sleep(wait.at_most.unwrap_or(Duration::MAX)).await;
        Resume::Timer
    }

    /// It posts nothing.
    async fn flush(&mut self) {}

    fn phase(&self) -> watch::Receiver<Phase> {
        self.session.phase.subscribe()
    }
}
