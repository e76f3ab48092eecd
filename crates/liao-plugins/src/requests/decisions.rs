//! Passes a decision on to the platform.

use std::sync::Arc;

use liao_core::{
    bot::Accounts,
    platform::{PlatformError, RequestAnswer},
    store::StoreError,
};
use tokio::sync::Mutex;

use super::waiting::{Request, Waiting};

/// What came of a decision.
pub(super) enum Decided {
    Done,
    NotFound,
    /// The request still waits.
    Failed(PlatformError),
}

pub(super) struct Decisions {
    pub waiting: Waiting,
    accounts: Arc<dyn Accounts>,
    deciding: Mutex<()>,
}

impl Decisions {
    pub fn new(waiting: Waiting, accounts: Arc<dyn Accounts>) -> Self {
        Self { waiting, accounts, deciding: Mutex::default() }
    }

    /// Decides a waiting request. `by` says for the log who did.
    pub async fn decide(&self, id: &str, accept: bool, by: &str) -> Result<Decided, StoreError> {
        let _alone = self.deciding.lock().await;
        let Some(request) = self.waiting.list().await?.into_iter().find(|request| request.id == id) else {
            return Ok(Decided::NotFound);
        };
        match self.answer(&request, accept, by).await {
            Ok(()) => {}
            // One that has expired, or was decided elsewhere, could otherwise never be got rid of.
            Err(PlatformError::Refused(_) | PlatformError::Unconfirmed(_) | PlatformError::Unsupported) if !accept => {}
            Err(error) => return Ok(Decided::Failed(error)),
        }
        self.waiting.drop_where(|request| request.id == id).await?;
        Ok(Decided::Done)
    }

    pub async fn answer(&self, request: &Request, accept: bool, by: &str) -> Result<(), PlatformError> {
        let Request { chat, person, asks, handle, .. } = request;
        let platform = self.accounts.platform(&chat.account).ok_or(PlatformError::NotConnected)?;
        let answer = RequestAnswer { chat: &chat.key, person, asks: *asks, handle, accept };
        let answered = platform.answer_request(answer).await;
        let verb = if accept { "accepted" } else { "rejected" };
        match &answered {
            Ok(()) => tracing::info!(%chat, "{by} {verb} the request of {person}"),
            Err(error) => tracing::warn!(%chat, "{by} {verb} the request of {person}, but {error}"),
        }
        answered
    }
}
