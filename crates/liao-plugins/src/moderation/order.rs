//! One measure against one member: checked against the group's ranks, carried out and logged.

use std::{sync::Arc, time::Duration};

use anyhow::bail;
use liao_core::{
    bot::Bot,
    ids::{ChatId, GroupId, MessageId},
    message::{MemberEvent, Role, Sender},
    platform::{Platform, PlatformError},
    tool::Denied,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Deed {
    /// For this many minutes.
    Mute(u32),
    Unmute,
    Remove,
    TakeBack(MessageId),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Order {
    pub chat: ChatId,
    pub asker: Sender,
    pub target: Sender,
    pub deed: Deed,
}

impl Order {
    /// Some gateways report success whatever happens, and a bot that owns a group must not lend its rank to an admin.
    pub async fn check_ranks(&self, bot: &Bot) -> anyhow::Result<()> {
        let (platform, group) = self.place(bot)?;
        let own_id = self.chat.account.as_user();
        let (own, target) = tokio::join!(platform.role(group, &own_id), platform.role(group, &self.target.id));
        let target = match target {
            // Their messages outlast those who have left.
            Err(PlatformError::Refused(_)) if matches!(self.deed, Deed::TakeBack(_)) => Role::Member,
            Err(PlatformError::Refused(_)) => bail!("they are not in this group"),
            target => target?,
        };
        let own = own?;
        if own == Role::Member {
            bail!("you are not an admin of this group");
        }
        if target >= own {
            bail!("their rank in the group is not below yours");
        }
        let is_own_message = self.asker.id == self.target.id && matches!(self.deed, Deed::TakeBack(_));
        if target >= self.asker.role && !is_own_message && !bot.settings().is_admin(&self.asker.id) {
            bail!(Denied("their rank in the group is not below the asker's".into()));
        }
        Ok(())
    }

    /// Does it and logs it, whatever becomes of the caller: taking a message back erases it, which interrupts the run.
    pub async fn carry_out(self, bot: Arc<Bot>) -> Result<(), PlatformError> {
        let task = tokio::spawn(async move {
            let done = self.act(&bot).await;
            self.log(&bot, &done).await;
            done
        });
        task.await.unwrap_or_else(|error| Err(PlatformError::Unconfirmed(error.to_string())))
    }

    async fn act(&self, bot: &Bot) -> Result<(), PlatformError> {
        let (platform, group) = self.place(bot)?;
        let target = &self.target.id;
        match &self.deed {
            Deed::Mute(minutes) => platform.mute_member(group, target, Duration::from_mins((*minutes).into())).await,
            Deed::Unmute => platform.mute_member(group, target, Duration::ZERO).await,
            Deed::Remove => platform.remove_member(group, target).await,
            Deed::TakeBack(id) => platform.delete(&self.chat.key, id).await,
        }
    }

    async fn log(&self, bot: &Bot, done: &Result<(), PlatformError>) {
        let Self { chat, target, .. } = self;
        let asked_by = self.asker.id.clone();
        let event = match self.deed {
            Deed::Mute(minutes) => MemberEvent::Muted { minutes, asked_by },
            Deed::Unmute => MemberEvent::Muted { minutes: 0, asked_by },
            Deed::Remove => MemberEvent::Removed { asked_by },
            Deed::TakeBack(_) => MemberEvent::TakenBack { asked_by },
        };
        match done {
            Ok(()) => tracing::info!(%chat, "{} {}", target.id, event.describe()),
            Err(error) => tracing::warn!(%chat, "failed: {} {}: {error}", target.id, event.describe()),
        }
        if matches!(done, Ok(()) | Err(PlatformError::Unconfirmed(_)))
            && let Err(error) = bot.chats.record(chat, target.clone(), event).await
        {
            tracing::error!(%chat, "cannot log a measure against a member: {error}");
        }
    }

    fn place(&self, bot: &Bot) -> Result<(Arc<dyn Platform>, &GroupId), PlatformError> {
        let platform = bot.accounts.platform(&self.chat.account).ok_or(PlatformError::NotConnected)?;
        Ok((platform, self.chat.key.group().ok_or(PlatformError::Unsupported)?))
    }
}
