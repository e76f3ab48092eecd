//! Joins, leaves, requests and edits: logged, told to the plugins, and never a reason to run.

use std::{collections::VecDeque, sync::Arc};

use futures::future::{BoxFuture, OptionFuture};
use liao_core::{
    bot::BotEvent,
    ids::ChatId,
    message::{MemberEvent, Message, Notice, NoticeKind, RequestKind, Sender},
    plugin::Registered,
    settings::Settings,
    store::{StoreError, Write},
};

use crate::{
    account::{Claim, Lanes},
    services::contain::contained,
};

const MOST_WAITING: usize = 1000;

pub struct Notices {
    claim: Arc<Claim>,
    untold: Lanes<Untold>,
}

struct Untold {
    notice: Arc<Notice>,
    logged: Option<BoxFuture<'static, Result<(), StoreError>>>,
}

impl Notices {
    pub fn new(claim: Arc<Claim>) -> Self {
        Self { claim, untold: Lanes::default() }
    }

    /// Sends a notice on its way, without waiting for anything.
    pub fn receive(self: &Arc<Self>, notice: Notice) {
        let services = &self.claim.services;
        let chat = notice.chat.clone();
        if is_shut_out(&notice, &services.settings()) {
            return;
        }
        if self.untold.backlog(&chat) >= Some(MOST_WAITING) {
            return tracing::warn!(%chat, "dropped a notice, since {MOST_WAITING} are waiting");
        }
        let logged = self.log(&notice);
        let notice = Arc::new(notice);
        services.events.emit(BotEvent::Notice(notice.clone()));
        if self.untold.push(&chat, Untold { notice, logged }) {
            self.claim.spawn(&chat, self.clone().tell_hooks(chat.clone()));
        }
    }

    fn log(&self, notice: &Notice) -> Option<BoxFuture<'static, Result<(), StoreError>>> {
        let event = match notice.kind.clone() {
            NoticeKind::Joined { by } => MemberEvent::Joined { by },
            NoticeKind::Left { by } => MemberEvent::Left { by },
            NoticeKind::Request { .. } | NoticeKind::Edited { .. } => return None,
        };
        if notice.chat.account.is(&notice.person) {
            tracing::info!(chat = %notice.chat, "the bot {}", event.describe());
        }
        let name = notice.name.clone().unwrap_or_default();
        let member = Sender { id: notice.person.clone(), name, ..Sender::default() };
        let line = self.claim.services.event_message(&notice.chat, member, event);
        let message = Arc::new(Message { at: notice.at.min(line.at), ..line });
        Some(self.claim.commit(vec![Write::Log { message, chat_title: notice.chat_title.clone() }]))
    }

    async fn tell_hooks(self: Arc<Self>, chat: ChatId) -> Result<(), StoreError> {
        while let Some(batch) = self.untold.take(&chat, VecDeque::len) {
            for Untold { notice, logged } in batch {
                if let Some(Err(error)) = OptionFuture::from(logged).await {
                    tracing::error!(%chat, "cannot log a join or a leave: {error}");
                }
                let components = self.claim.services.registry.snapshot();
                for Registered { signature, item: (options, hook) } in &components.notice_hooks {
                    if let Err(error) = contained(options.deadline, hook.run(&notice)).await {
                        tracing::warn!(%chat, "{signature} failed: {error:#}");
                    }
                }
            }
        }
        Ok(())
    }
}

/// A request comes from a person or a group that no allow list has yet, so such a list does not hold it back.
fn is_shut_out(notice: &Notice, settings: &Settings) -> bool {
    let Notice { chat, person, .. } = notice;
    let limits = &settings.limits;
    match notice.kind {
        NoticeKind::Request { asks: RequestKind::Invitation, .. } => {
            limits.deny_users.contains(person) || chat.key.group().is_some_and(|id| limits.deny_groups.contains(id))
        }
        NoticeKind::Request { .. } => limits.shut_out_by(chat, person, true).is_some(),
        _ => limits.shut_out_by(chat, person, settings.is_admin(person) || chat.account.is(person)).is_some(),
    }
}
