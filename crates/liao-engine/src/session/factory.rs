//! The service that makes sessions.

use std::sync::Arc;

use liao_core::{Adapters, ChatCore, ChatId, Session, SessionError, SessionOptions};

use super::{ChatSession, Driver};
use crate::{adapters, runtime::Runtime};

pub const CHAT_CORE_PLUGIN: &str = "default_chatter";

pub struct Factory(pub Arc<Runtime>);

impl Factory {
    fn session(
        &self,
        chat: ChatId,
        options: SessionOptions,
        adapters: Adapters,
        driver: Driver,
    ) -> Result<Box<dyn Session>, SessionError> {
        options.validate().map_err(|error| SessionError::Options(error.to_string()))?;
        let session = ChatSession::new(self.0.clone(), chat, adapters, driver);
        Ok(Box::new(ChatSession { options: Some(Arc::new(options)), ..session }))
    }
}

impl ChatCore for Factory {
    fn default_adapters(&self) -> Adapters {
        adapters::defaults(&self.0)
    }

    fn create_session(
        &self,
        chat: ChatId,
        options: SessionOptions,
        adapters: Adapters,
    ) -> Result<Box<dyn Session>, SessionError> {
        let hold = self.0.hold(chat);
        self.session(chat, options, adapters, Driver::Embedder { woken: hold.woken.subscribe(), _hold: hold })
    }

    fn create_agent_session(
        &self,
        chat: ChatId,
        name: &str,
        options: SessionOptions,
        adapters: Adapters,
    ) -> Result<Box<dyn Session>, SessionError> {
        self.session(chat, options, adapters, Driver::Agent { name: name.to_owned(), memory: Box::default() })
    }
}
