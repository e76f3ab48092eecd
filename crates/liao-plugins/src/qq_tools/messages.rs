//! The tools that anyone may use in their own chat.

use std::{collections::VecDeque, time::Duration};

use anyhow::{bail, ensure};
use async_trait::async_trait;
use liao_core::{
    ChatId, ChatKey, Denied, Language, MessageId, Outcome, Outgoing, PlatformError, Rule, Scope, Timestamp, Tool,
    ToolKind, ToolOutput, ToolSpec, Update, UserId, describe, escape_lines, safe_name,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::reach::{Destination, Reach, check_reach, done, given, may_act};

/// Shorter than a tool's deadline, after which a model would send the message again.
const RECEIPT_WAIT: Duration = Duration::from_secs(40);
/// For each chat. Pokes do not pass the outbox, which paces all else.
const POKES_PER_MINUTE: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub struct SendArgs {
    plain_text: String,
    at_user_id: Option<UserId>,
    reply_message_id: Option<MessageId>,
    #[serde(flatten)]
    to: Destination,
}

pub struct SendMessage(pub Reach);

#[async_trait]
impl Tool for SendMessage {
    type Args = SendArgs;

    fn spec(&self) -> ToolSpec {
        let description = "Only to @ someone, quote, or write to another chat.";
        ToolSpec::new::<SendArgs>("send_message_to_qq", description).kind(ToolKind::Action).allowed(Rule::ANYONE)
    }

    /// Where `send_text` speaks, this is of use only for other chats.
    fn applies(&self, scope: &Scope) -> bool {
        let with_admin = matches!(scope.chat.key, ChatKey::Private(user) if scope.settings.is_admin(user));
        may_act(scope) && (with_admin || scope.options.policies().plain_text_answers)
    }

    async fn call(&self, scope: &Scope, args: SendArgs) -> anyhow::Result<ToolOutput> {
        let (chat, text) = (args.to.resolve(scope)?, args.plain_text.trim());
        ensure!(chat != scope.chat || scope.options.policies().plain_text_answers, "use send_text for this chat");
        ensure!(!text.is_empty(), "plain_text is empty");
        let reply_to = given(args.reply_message_id);
        if let Some(id) = reply_to {
            // The gateway would show a quote from any chat.
            let quoted_in = self.0.find(scope, chat, id).await?.chat;
            ensure!(quoted_in == Some(chat.key), "message #{id} is not from {}", chat.key);
        }
        let mentioned = args.at_user_id.filter(|user| user.0 > 0 && chat.key.is_group());
        let message = Outgoing::text(text).replying_to(reply_to).mentioning(mentioned);
        if chat == scope.chat {
            return Ok(ToolOutput::doing(Update::Say(message)));
        }
        let receipt = self.0.0.send(chat, message).await?;
        match tokio::time::timeout(RECEIPT_WAIT, receipt).await {
            Ok(Outcome::Sent) => done(Ok(())),
            Ok(Outcome::SendUnconfirmed) => done(Err(PlatformError::Unconfirmed(String::new()))),
            Ok(Outcome::Sending) | Err(_) => Ok(ToolOutput::new("Queued. Do not repeat it.")),
            Ok(outcome) => bail!(outcome.detail().unwrap_or_else(|| outcome.summary(Language::En).into())),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct MessageArgs {
    pub message_id: MessageId,
}

pub struct Query(pub Reach);

#[async_trait]
impl Tool for Query {
    type Args = MessageArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<MessageArgs>("query_qq_message_id", "Read a message.").allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        !scope.chat.account.is_local()
    }

    async fn call(&self, scope: &Scope, MessageArgs { message_id }: MessageArgs) -> anyhow::Result<ToolOutput> {
        let found = self.0.read(scope, message_id).await?;
        let (sender, text) = (&found.message.sender, escape_lines(&describe(&found.message.segments)));
        Ok(ToolOutput::new(
            json!({"chat": found.chat, "name": safe_name(&sender.name), "user_id": sender.id, "text": text}),
        )
        .citing(found.sources))
    }
}

pub struct Delete(pub Reach);

#[async_trait]
impl Tool for Delete {
    type Args = MessageArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<MessageArgs>("delete_qq_message", "Recall a message.")
            .kind(ToolKind::Action)
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        may_act(scope)
    }

    async fn call(&self, scope: &Scope, args: MessageArgs) -> anyhow::Result<ToolOutput> {
        let author = self.0.find(scope, scope.chat, args.message_id).await?.message.sender.id;
        if author != scope.chat.account && !scope.is_admin() {
            bail!(Denied("only an admin can have another person's message recalled".into()));
        }
        done(self.0.platform(scope)?.delete(args.message_id).await)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct PokeArgs {
    user_id: UserId,
}

pub struct Poke {
    reach: Reach,
    /// The pokes of the last minute, oldest first.
    recent: Mutex<VecDeque<(Timestamp, ChatId)>>,
}

impl Poke {
    pub fn new(reach: Reach) -> Self {
        Self { reach, recent: Mutex::default() }
    }

    fn take_turn(&self, chat: ChatId) -> anyhow::Result<()> {
        let (clock, mut recent) = (self.reach.0.clock(), self.recent.lock());
        recent.retain(|&(at, _)| clock.since(at) < Duration::from_secs(60));
        let made = recent.iter().filter(|&&(_, poked)| poked == chat).count();
        ensure!(made < POKES_PER_MINUTE, "a chat gets at most {POKES_PER_MINUTE} pokes a minute");
        recent.push_back((clock.now(), chat));
        Ok(())
    }
}

#[async_trait]
impl Tool for Poke {
    type Args = PokeArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<PokeArgs>("send_poke", "戳一戳").kind(ToolKind::Action).allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        may_act(scope)
    }

    async fn call(&self, scope: &Scope, PokeArgs { user_id }: PokeArgs) -> anyhow::Result<ToolOutput> {
        let chat = if scope.chat.key.is_group() { scope.chat.key } else { ChatKey::Private(user_id) };
        check_reach(scope, Some(chat))?;
        if scope.settings.limits.enable {
            self.take_turn(ChatId { key: chat, ..scope.chat })?;
        }
        done(self.reach.platform(scope)?.poke(chat, user_id).await)
    }
}
