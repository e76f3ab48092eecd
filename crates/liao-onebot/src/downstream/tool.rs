//! A downstream bot's command as a tool. It is sent as if the person who asked had typed it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};
use async_trait::async_trait;
use liao_core::{
    ids::MessageId,
    message::{Message, Origin, clip},
    permissions::Rule,
    pipeline::{Ending, Scope, Update},
    platform::AnsweredBy,
    tool::{Denied, Tool, ToolKind, ToolOutput, ToolSpec},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    prompts::{Kind, Prompt},
    relays::Relays,
    settings::{DownstreamSettings, DownstreamTool},
};

/// The next run reads the whole answer as a line of the chat.
const ANSWER_CHARS: usize = 200;
const MOST_ARGUMENT_CHARS: usize = 2000;

pub(super) struct CommandTool {
    pub relays: Arc<Relays>,
    pub bot: DownstreamSettings,
    pub declared: DownstreamTool,
}

#[derive(Deserialize)]
pub(super) struct Args {
    #[serde(default)]
    argument: Value,
}

#[async_trait]
impl Tool for CommandTool {
    type Args = Args;

    fn spec(&self) -> ToolSpec {
        let DownstreamTool { description, argument, wait_seconds, .. } = &self.declared;
        let schema = match argument {
            Some(meaning) => json!({
                "type": "object", "required": ["argument"],
                "properties": {"argument": {"type": "string", "description": meaning}},
            }),
            None => json!({"type": "object", "properties": {}}),
        };
        let description = format!("{description} (It posts the result in the chat, as your whole answer.)");
        ToolSpec::with_schema(&self.declared.full_name(), description, &schema)
            .kind(ToolKind::Action)
            .allowed(Rule::ANYONE)
            .deadline(Duration::from_secs(wait_seconds + 5))
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.agent.is_none() && self.relays.get(&scope.chat.account).is_some() && self.bot.covers(&scope.chat.key)
    }

    async fn call(&self, scope: &Scope, args: Args) -> anyhow::Result<ToolOutput> {
        let text = self.line(args.argument)?;
        let asked = request(scope).ok_or_else(|| {
            Denied(format!("it runs only for one person who has just asked alone; they can send `{text}` themselves"))
        })?;
        let name = self.bot.name();
        let relay = self.relays.get(&scope.chat.account).context("the account is not connected")?;
        let bots = relay.listening(|bot| bot.name() == name);
        ensure!(!bots.is_empty(), "{name}, the program that has this command, is not connected");

        let id = relay.stand_ins.make(asked.id.as_ref().and_then(MessageId::as_number));
        let event = event(asked, id, &text, relay.parts.bot.clock.now().as_second());
        let wait = Duration::from_secs(self.declared.wait_seconds);
        let (waiter, answer) = oneshot::channel();
        let prompt = Prompt {
            chat: scope.chat.key.clone(),
            kind: Kind::Tool,
            bots,
            sender: Some(asked.sender.id.clone()),
            id: asked.id.clone(),
            seq: Some(asked.seq),
            wait,
            waiter: Some(waiter),
        };
        relay.prompt(prompt, &event.to_string().into());
        let answer = tokio::time::timeout(wait, answer).await.ok().and_then(Result::ok);
        let answer =
            answer.with_context(|| format!("{name} got `{text}` and has not answered; do not send it again"))?;
        let answer = answer.map_err(|why| anyhow!("the command ran, but its answer was not posted ({why})"))?;
        Ok(ToolOutput {
            updates: vec![Update::Attach(Arc::new(AnsweredBy(name.to_owned()))), Update::End(Ending::Wait(None))],
            ..ToolOutput::new(format!("Posted: {}", clip(&answer, ANSWER_CHARS)))
        })
    }
}

impl CommandTool {
    /// What the person would have typed.
    fn line(&self, argument: Value) -> anyhow::Result<String> {
        let argument = match argument {
            _ if self.declared.argument.is_none() => String::new(),
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        ensure!(
            argument.chars().count() <= MOST_ARGUMENT_CHARS,
            "`argument` may have {MOST_ARGUMENT_CHARS} characters"
        );
        Ok(format!("{} {}", self.declared.command.trim(), argument.trim()).trim_end().to_owned())
    }
}

/// The latest message of the one person who is behind the run. With several, nobody's rights are the run's.
fn request(scope: &Scope) -> Option<&Message> {
    let person = scope.authority.sole()?;
    let is_theirs = |message: &&Arc<Message>| message.origin == Origin::Person && message.sender.id == *person;
    scope.triggers.iter().rfind(is_theirs).map(|message| &**message)
}

/// A message of `asked`'s sender in the same chat. In a group it has an @ of the bot, which some commands need.
fn event(asked: &Message, id: i64, text: &str, time: i64) -> Value {
    let Message { chat, sender, .. } = asked;
    let escaped = text.replace('&', "&amp;").replace('[', "&#91;").replace(']', "&#93;");
    let mut event = json!({
        "time": time, "self_id": chat.account, "post_type": "message", "message_type": "private", "sub_type": "friend",
        "message_id": id, "message_seq": id, "user_id": sender.id, "font": 14, "message_format": "array",
        "sender": {"user_id": sender.id, "nickname": sender.name, "card": ""},
        "message": [{"type": "text", "data": {"text": text}}], "raw_message": escaped,
    });
    if let Some(group) = chat.key.group() {
        event["message_type"] = "group".into();
        event["sub_type"] = "normal".into();
        event["group_id"] = json!(group);
        event["sender"]["role"] = sender.role.as_str().into();
        event["message"] = json!([
            {"type": "at", "data": {"qq": chat.account.to_string()}},
            {"type": "text", "data": {"text": format!(" {text}")}},
        ]);
        event["raw_message"] = format!("[CQ:at,qq={}] {escaped}", chat.account).into();
    }
    event
}
