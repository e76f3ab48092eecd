//! The people who have asked that nothing be learned from them or kept about them.

use liao_core::{
    ids::{ChatId, Seq, UserId},
    plugin::{Kv, Registry},
    store::StoreError,
};

use super::settings::PLUGIN;

/// The name under which the plugin registers its [`OptOuts`].
pub(super) const SERVICE: &str = "opt_outs";
const UNTIL_FURTHER_NOTICE: Seq = Seq(i64::MAX);

/// For each such person, the position up to which their wish holds. It outlasts `/forget all`.
#[derive(Clone)]
pub(super) struct OptOuts(Kv);

/// A made-up id is theirs in one chat only.
fn key(chat: &ChatId, person: &UserId) -> String {
    if chat.account.is_local() { format!("opt-out/{person}/{chat}") } else { format!("opt-out/{person}") }
}

impl OptOuts {
    pub(super) fn new(kv: Kv) -> Self {
        Self(kv)
    }

    /// The position up to which `person` is left alone, if they ever asked.
    pub(super) async fn until(&self, chat: &ChatId, person: &UserId) -> Result<Option<Seq>, StoreError> {
        self.0.get(&key(chat, person)).await
    }

    pub(super) async fn covers(&self, chat: &ChatId, person: &UserId, message: Seq) -> Result<bool, StoreError> {
        Ok(self.until(chat, person).await? >= Some(message))
    }

    pub(super) async fn is_in_force(&self, chat: &ChatId, person: &UserId) -> Result<bool, StoreError> {
        self.covers(chat, person, UNTIL_FURTHER_NOTICE).await
    }

    pub(super) async fn begin(&self, chat: &ChatId, person: &UserId) -> Result<(), StoreError> {
        self.0.put(&key(chat, person), &UNTIL_FURTHER_NOTICE).await
    }

    /// What they said before `command` is still not read.
    pub(super) async fn end(&self, chat: &ChatId, person: &UserId, command: Seq) -> Result<(), StoreError> {
        if self.is_in_force(chat, person).await? { self.0.put(&key(chat, person), &command).await } else { Ok(()) }
    }
}

/// Whether `person` has opted out of learning with `/memory off`.
pub async fn has_opted_out(registry: &Registry, chat: &ChatId, person: &UserId) -> Result<bool, StoreError> {
    let opt_outs: Option<OptOuts> = registry.snapshot().service(&format!("{PLUGIN}:service:{SERVICE}"));
    match opt_outs {
        Some(opt_outs) => opt_outs.is_in_force(chat, person).await,
        None => Ok(false),
    }
}
