//! The tools that anyone may use in their own chat.

use std::{collections::VecDeque, time::Duration};

use anyhow::{bail, ensure};
use async_trait::async_trait;
use liao_core::{
    Timestamp,
    ids::{ChatId, ChatKey, MessageId, ShortId, UserId},
    message::{MemberEvent, Outgoing, describe, escape_lines, safe_name},
    permissions::Rule,
    pipeline::{Scope, Update},
    tool::{Denied, Tool, ToolKind, ToolOutput, ToolSpec},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::access::{ChatAccess, Destination, chat_of, check_access, done, given, is_in_qq, may_act};
use crate::target::aim_at;

const RECEIPT_WAIT: Duration = Duration::from_secs(40);
/// For each chat. Pokes do not pass the outbox, which paces all else.
const POKES_PER_MINUTE: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub struct SendArgs {
    plain_text: String,
    at_user_id: Option<ShortId>,
    reply_message_id: Option<ShortId>,
    #[serde(flatten)]
    to: Destination,
}

pub struct SendMessage(pub ChatAccess);

#[async_trait]
impl Tool for SendMessage {
    type Args = SendArgs;

    fn spec(&self) -> ToolSpec {
        let description = "Only to @ someone, quote, or write to another chat.";
        ToolSpec::new::<SendArgs>("send_message_to_qq", description).kind(ToolKind::Action).allowed(Rule::ANYONE)
    }

    /// Where `send_text` speaks, this is of use only for other chats.
    fn applies(&self, scope: &Scope) -> bool {
        let with_admin = scope.chat.key.person().is_some_and(|user| scope.settings.is_admin(user));
        may_act(scope) && (with_admin || scope.options.policies().plain_text_answers)
    }

    async fn call(&self, scope: &Scope, args: SendArgs) -> anyhow::Result<ToolOutput> {
        let chat = args.to.resolve(scope)?;
        let text = args.plain_text.trim();
        ensure!(chat != scope.chat || scope.options.policies().plain_text_answers, "use send_text for this chat");
        ensure!(!text.is_empty(), "plain_text is empty");
        let reply_to = given(args.reply_message_id).map(MessageId::number);
        if let Some(id) = &reply_to {
            // The gateway would show a quote from any chat.
            let quoted_in = self.0.find(scope, &chat, id).await?.chat;
            ensure!(quoted_in.as_ref() == Some(&chat.key), "message #{id} is not from {}", chat.key);
        }
        let mentioned = given(args.at_user_id).filter(|&number| number > 0 && chat.key.is_group()).map(UserId::onebot);
        let message = Outgoing::text(text).replying_to(reply_to).mentioning(mentioned);
        if chat == scope.chat {
            return Ok(ToolOutput::doing(Update::Say(message)));
        }
        self.0.send(&chat, message, RECEIPT_WAIT).await
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct MessageArgs {
    message_id: ShortId,
}

impl MessageArgs {
    pub fn id(&self) -> MessageId {
        MessageId::number(self.message_id.0)
    }
}

pub struct Query(pub ChatAccess);

#[async_trait]
impl Tool for Query {
    type Args = MessageArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<MessageArgs>("query_qq_message_id", "Read a message when you see only its id.")
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        is_in_qq(scope)
    }

    async fn call(&self, scope: &Scope, args: MessageArgs) -> anyhow::Result<ToolOutput> {
        let found = self.0.read(scope, &args.id()).await?;
        let sender = &found.message.sender;
        let text = escape_lines(&describe(&found.message.segments));
        Ok(ToolOutput::new(
            json!({"chat": found.chat, "name": safe_name(&sender.name), "user_id": sender.id, "text": text}),
        )
        .citing(found.sources))
    }
}

pub struct Delete(pub ChatAccess);

#[async_trait]
impl Tool for Delete {
    type Args = MessageArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<MessageArgs>("delete_qq_message", "Unsend (撤回) a message when asked.")
            .kind(ToolKind::Action)
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        may_act(scope)
    }

    async fn call(&self, scope: &Scope, args: MessageArgs) -> anyhow::Result<ToolOutput> {
        let id = args.id();
        let found = self.0.find(scope, &scope.chat, &id).await?;
        let is_own = scope.chat.account.is(&found.message.sender.id);
        if !is_own && !scope.is_admin_in_private() {
            return self.as_moderation(scope, &id).await;
        }
        let chat = chat_of(scope, found.chat.unwrap_or_else(|| scope.chat.key.clone()));
        let output = done(self.0.platform(scope)?.delete(&chat.key, &id).await)?;
        if let Some(admin) = scope.authority.sole().filter(|_| !is_own) {
            let event = MemberEvent::TakenBack { asked_by: admin.clone() };
            tracing::info!(%chat, "{} {}", found.message.sender.id, event.describe());
            if chat.key.is_group() {
                self.0.bot.chats.record(&chat, found.message.sender, event).await?;
            }
        }
        Ok(output)
    }
}

impl Delete {
    /// In a group, another person's message is left to the tool that has the guards and the log for that.
    async fn as_moderation(&self, scope: &Scope, id: &MessageId) -> anyhow::Result<ToolOutput> {
        let components = self.0.bot.registry.snapshot();
        let tool = components.tools.iter().map(|tool| &tool.item).find(|tool| tool.spec.name == "take_back_message");
        let Some(tool) = tool.filter(|tool| tool.applies(scope) && scope.permits(&tool.spec)) else {
            bail!(Denied(
                "another person's message is unsent only for an admin, in a group of which you are one".into()
            ));
        };
        tool.call(scope, json!({"message_id": id})).await
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct PokeArgs {
    user_id: ShortId,
}

pub struct Poke {
    access: ChatAccess,
    /// The pokes of the last minute, oldest first.
    recent: Mutex<VecDeque<(Timestamp, ChatId)>>,
}

impl Poke {
    pub fn new(access: ChatAccess) -> Self {
        Self { access, recent: Mutex::default() }
    }

    fn take_turn(&self, chat: ChatId) -> anyhow::Result<()> {
        let clock = self.access.bot.clock;
        let mut recent = self.recent.lock();
        recent.retain(|&(at, _)| clock.since(at) < Duration::from_secs(60));
        let made = recent.iter().filter(|(_, poked)| *poked == chat).count();
        ensure!(made < POKES_PER_MINUTE, "a chat gets at most {POKES_PER_MINUTE} pokes a minute");
        recent.push_back((clock.now(), chat));
        Ok(())
    }
}

#[async_trait]
impl Tool for Poke {
    type Args = PokeArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<PokeArgs>("send_poke", "戳一戳, when asked or poked.")
            .kind(ToolKind::Action)
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        may_act(scope)
    }

    async fn call(&self, scope: &Scope, PokeArgs { user_id }: PokeArgs) -> anyhow::Result<ToolOutput> {
        let chat = if scope.chat.key.is_group() {
            scope.chat.key.clone()
        } else {
            ChatKey::Private(UserId::onebot(user_id.0))
        };
        check_access(scope, Some(&chat))?;
        let mut params = json!({"user_id": user_id});
        let action = aim_at(&chat, ["group_poke", "friend_poke"], &mut params)?;
        if scope.settings.limits.enable {
            self.take_turn(chat_of(scope, chat))?;
        }
        done(self.access.platform(scope)?.call(action, params).await.map(drop))
    }
}
